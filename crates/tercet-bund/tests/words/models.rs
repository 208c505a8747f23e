//! Words with clever insides, against simple models on seeded random input.

use fastrand::Rng;

use crate::run;

fn text(random: &mut Rng, alphabet: &[char], most: usize) -> String {
    (0..random.usize(..=most)).map(|_| alphabet[random.usize(..alphabet.len())]).collect()
}

#[test]
fn edit_distance() {
    let mut random = Rng::with_seed(1);
    for _ in 0..300 {
        let [first, second] = [(); 2].map(|()| text(&mut random, &['a', 'b', 'é'], 200));
        let expected = strsim::levenshtein(&first, &second).to_string();
        assert_eq!(run(&format!("'{first}' '{second}' string.distance print")), expected, "{first} {second}");
    }
}

#[test]
fn wildcards() {
    fn matches(pattern: &[char], text: &[char]) -> bool {
        match (pattern, text) {
            (['*', rest @ ..], _) => (0..=text.len()).any(|skipped| matches(rest, &text[skipped..])),
            ([wanted, rest @ ..], [found, others @ ..]) => {
                [found, &'?'].contains(&wanted) && matches(rest, others)
            }
            _ => pattern.is_empty() && text.is_empty(),
        }
    }
    let mut random = Rng::with_seed(2);
    for _ in 0..3000 {
        let (pattern, text) =
            (text(&mut random, &['a', 'é', '*', '?'], 6), text(&mut random, &['a', 'é'], 7));
        let expected = matches(&Vec::from_iter(pattern.chars()), &Vec::from_iter(text.chars())).to_string();
        assert_eq!(run(&format!("'{pattern}' '{text}' string.wildcard print")), expected, "{pattern} {text}");
    }
}

/// Sorts the positions of keys, which shows stability too.
fn check_sort<K: Ord>(keys: &[K], spell: impl Fn(&K) -> String) {
    let mut positions: Vec<_> = (1..=keys.len()).collect();
    positions.sort_by_key(|position| &keys[position - 1]);
    let spelled = keys.iter().map(spell).collect::<Vec<_>>().join(" ");
    let source =
        format!("[ {spelled} ] len 1 + :> end :> keys 1 end range {{ keys at }} sort.by json.dump print");
    assert_eq!(run(&source), format!("{positions:?}").replace(' ', ""), "{spelled}");
}

#[test]
fn sorting() {
    let mut random = Rng::with_seed(3);
    for len in 0..100 {
        // Neighbours this large are one Float, and Strings this alike have one summary.
        let numbers: Vec<_> = (0..len).map(|_| random.i64(-2..3) * (1 << 60) + random.i64(-3..3)).collect();
        let texts: Vec<_> =
            (0..len).map(|_| "prefix".to_owned() + &text(&mut random, &['è', 'é'], 7)).collect();
        let lists: Vec<Vec<_>> =
            (0..len).map(|_| (0..random.u8(len % 2..3)).map(|_| random.i8(-1..2)).collect()).collect();
        check_sort(&numbers, i64::to_string);
        check_sort(&texts, |text| format!("'{text}'"));
        check_sort(&lists, |list| format!("{list:?}").replace(',', ""));
    }
}

#[test]
fn sorting_more_than_one_run() {
    // Multiplying by 7 modulo a number prime to it shuffles the range.
    assert_eq!(run("0 600001 range dup { 7 * 600001 swap % } map sort == print"), "true");
}

#[test]
fn maps_that_grow_and_shrink() {
    let mut random = Rng::with_seed(4);
    for keys in [5, 40, 400] {
        let (mut model, mut source) = (Vec::<(String, i64)>::new(), "dict".to_owned());
        for step in 0..3000 {
            let number = random.usize(..keys);
            let key = ["", "short", "longer_than_fourteen"][number % 3].to_owned() + &number.to_string();
            source += &format!(" {}{key}", if number.is_multiple_of(3) { "" } else { ":" });
            let position = model.iter().position(|entry| entry.0 == key);
            // Spells of adding and of removing take turns, and some changes go to a copy.
            if random.u8(..10) < [9, 1][step as usize / 600 % 2] {
                source += &format!(" {step} set");
                match position {
                    Some(position) => model[position].1 = step,
                    None => model.push((key, step)),
                }
            } else {
                source += if random.bool() { " remove" } else { " over swap remove nip" };
                position.map(|position| model.remove(position));
            }
        }
        let entries: Vec<_> = model.iter().map(|(key, value)| format!("\"{key}\":{value}")).collect();
        assert_eq!(run(&(source + " json.dump print")), format!("{{{}}}", entries.join(",")));
    }
}

#[test]
fn unique_numbers() {
    let source =
        "[ 0 -0.0 2.0 2 2.5 2.5 9223372036854775807 9223372036854775808.0 '2' ] unique json.dump print";
    assert_eq!(run(source), r#"[0,2.0,2.5,9223372036854775807,9223372036854776000.0,"2"]"#);
}

#[test]
fn letter_case() {
    let mut random = Rng::with_seed(5);
    for _ in 0..300 {
        // `é`, `)` and `ũ` are remembered in one place.
        let text = text(&mut random, &['é', 'É', ')', 'ũ', 'ß', 'İ', 'Σ', 'a', '-'], 12);
        let expected = text.to_uppercase() + &text.to_lowercase();
        assert_eq!(run(&format!("'{text}' dup string.upper print string.lower print")), expected);
    }
}
