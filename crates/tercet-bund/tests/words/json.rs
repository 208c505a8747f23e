//! The JSON reader beside a library's, and streams of JSON lines.

use fastrand::Rng;
use serde_json::Value;
use tercet_bund::{Options, Vm};
use tercet_core::host::Capture;

use crate::{check, finish, load, observe};

/// What each line gives when it is read and written again, or `!` if it is refused.
fn rewritten(lines: &[String]) -> Vec<String> {
    let program =
        load("{ :> line { line json.parse json.dump } try not { drop '!' } if println } stdin.lines");
    let mut host = Capture { input: (lines.join("\n") + "\n").into(), ..Capture::default() };
    finish(&mut Vm::new(&program, Options::default()), &mut host).unwrap();
    let written: Vec<_> = String::from_utf8(host.output).unwrap().lines().map(str::to_owned).collect();
    assert_eq!(written.len(), lines.len());
    written
}

fn pick<'a>(rng: &mut Rng, choices: &'a str) -> &'a str {
    rng.choice(choices.split('|').collect::<Vec<_>>()).unwrap()
}

fn digits(rng: &mut Rng, most: usize) -> String {
    (0..rng.usize(1..=most)).map(|_| rng.digit(10)).collect()
}

fn number(rng: &mut Rng) -> String {
    let whole = if rng.u8(..5) == 0 { "0".to_owned() } else { (rng.u64(..) >> rng.u8(..64)).to_string() };
    let fraction = if rng.bool() { format!(".{}", digits(rng, 18)) } else { String::new() };
    let exponent =
        if rng.u8(..5) == 0 { pick(rng, "e|E|e+|e-").to_owned() + &digits(rng, 2) } else { String::new() };
    [pick(rng, "|-"), &whole, &fraction, &exponent].concat()
}

fn string(rng: &mut Rng) -> String {
    let rare = r#"é|語|😀|\n|\"|\\|\/|\b|\f|\r|\t|\u0000|\u00E9|\ud83d\ude00"#;
    let length = if rng.u8(..100) == 0 { 1100 } else { rng.usize(..20) };
    let part = |_| if rng.u8(..12) == 0 { pick(rng, rare) } else { pick(rng, "a|b| |!|#|]|\x7f") };
    format!("\"{}\"", (0..length).map(part).collect::<String>())
}

fn value(rng: &mut Rng, depth: u32) -> String {
    let count = if depth == 0 && rng.u8(..8) == 0 { rng.usize(..150) } else { rng.usize(..5) };
    let mut several =
        |item: &dyn Fn(&mut Rng) -> String| (0..count).map(|_| item(rng)).collect::<Vec<_>>().join(",");
    let member = |rng: &mut Rng| {
        let key = if rng.bool() {
            string(rng)
        } else {
            format!("\"{}{}\"", pick(rng, "|a rather long key "), rng.u8(..9))
        };
        [pick(rng, "|| "), &key, pick(rng, ":|:| :"), &value(rng, depth + 1)].concat()
    };
    let text = match (count + depth as usize) % 3 {
        0 if depth < 3 => format!("{{{}}}", several(&member)),
        1 if depth < 2 => format!("[{}]", several(&|rng| value(rng, depth + 1))),
        _ => match rng.u8(..5) {
            0 => pick(rng, "true|false|null").to_owned(),
            1 | 2 => number(rng),
            _ => string(rng),
        },
    };
    [pick(rng, "||| |\t\r "), &text, pick(rng, "||| ")].concat()
}

fn damaged(rng: &mut Rng, text: &str) -> String {
    let start = text.floor_char_boundary(rng.usize(..=text.len()));
    let end = if rng.u8(..5) == 0 { text.len() } else { text.ceil_char_boundary(start + rng.usize(..2)) };
    [
        &text[..start],
        pick(rng, "||\"|\\|,|:|{|}|[|]|0|-|.|e|\0|\x1f|\x0c|é|\\ud800|\\udc00|\\u"),
        &text[end..],
    ]
    .concat()
}

/// Equal but for the last bits of a Float, which the library does not round exactly.
fn agree(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Number(ours), Value::Number(theirs)) if !theirs.is_i64() => {
            let [ours, theirs] = [ours, theirs].map(|number| number.as_f64().unwrap());
            (ours - theirs).abs() <= theirs.abs() * 1e-15 + f64::MIN_POSITIVE
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, theirs)| agree(ours, theirs))
        }
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.len() == theirs.len() && ours.iter().all(|(key, ours)| agree(ours, &theirs[key]))
        }
        _ => ours == theirs,
    }
}

#[test]
fn it_reads_and_refuses_what_a_library_does() {
    let rng = &mut Rng::with_seed(1);
    let sound: Vec<_> = (0..3000).map(|_| value(rng, 0)).collect();
    let lines: Vec<_> =
        sound.iter().flat_map(|text| [text.clone(), damaged(rng, text), damaged(rng, text)]).collect();
    let mut refused = 0;
    for (line, ours) in lines.iter().zip(rewritten(&lines)) {
        match serde_json::from_str::<Value>(line) {
            Ok(theirs) => {
                assert!(serde_json::from_str(&ours).is_ok_and(|ours| agree(&ours, &theirs)), "{line}\n{ours}")
            }
            Err(error) => assert_eq!(ours, "!", "{line}: {error}"),
        }
        refused += usize::from(ours == "!");
    }
    assert!((2000..6000).contains(&refused), "{refused}");
}

#[test]
fn numbers_are_exact() {
    let rng = &mut Rng::with_seed(2);
    let numbers: Vec<_> = (0..20_000).map(|_| number(rng)).collect();
    for (number, ours) in numbers.iter().zip(rewritten(&numbers)) {
        assert_eq!(ours.parse::<i64>().ok(), number.parse().ok(), "{number}");
        assert_eq!(ours.parse::<f64>(), number.parse(), "{number}");
    }
}

#[test]
fn a_repeated_key_keeps_its_first_place_and_last_value_in_an_object_of_any_size() {
    let object = |members: &[(usize, usize)]| {
        let members: Vec<_> =
            members.iter().map(|(key, value)| format!(r#""{key:0key$}":{value}"#)).collect();
        format!("{{{}}}", members.join(","))
    };
    for size in 1..80 {
        let mut members: Vec<_> = (0..size).map(|key| (key, 0)).collect();
        let line = object(&[&members[..], &[(size / 2, 1), (size, 2), (size, 3)]].concat());
        members[size / 2].1 = 1;
        members.push((size, 3));
        assert_eq!(rewritten(&[line]), [object(&members)]);
    }
}

#[test]
fn a_wide_record_can_be_read_and_changed() {
    let members: Vec<_> = (0..40).map(|key| format!(r#""k{key}":{key}"#)).collect();
    let job = "json.parse :k1 0 set :new 7 set :> m m :k39 get println m :new get println m len println";
    check(&[(&format!("'{{{}}}' {job}", members.join(",")), "39 7 41")]);
}

#[test]
fn a_stream_of_records_may_have_blank_lines() {
    let input = "\u{feff}\n{\"a\":1}\r\n \t\r\n\nnull\n[2]\n\n  ";
    let shown = observe("{ json.dump println } stdin.json", input.as_bytes(), Options::default());
    assert_eq!(shown, r#"{"a":1} null [2]"#);
}

#[test]
fn a_bad_record_is_named_with_its_cause() {
    for (line, place_and_cause, help) in [
        (r#"{"é":NaN}"#, "column 6 of standard input: JSON has no NaN", "`null`"),
        (r#"{"a":1,}"#, "column 8 of standard input: trailing comma", "correct"),
        ("{},", "column 3 of standard input: more text follows", "no commas"),
        ("{}\r{}", "column 4 of standard input: more text follows", "CR"),
        ("[", "column 2 of standard input: the text ends too soon", "array"),
        ("# note", "column 1 of standard input: JSON has no comments", "comment"),
    ] {
        let mut host = Capture { input: format!("1\n\n{line}\n2\n").into(), ..Capture::default() };
        let stop = finish(&mut Vm::new(&load("{ drop } stdin.json"), Options::default()), &mut host);
        let fault = stop.unwrap_err().diagnostic().clone();
        assert!(fault.message.contains(&format!("line 3, {place_and_cause}")), "{}", fault.message);
        assert!(fault.help.unwrap().contains(help), "{line}");
    }
}

#[test]
fn very_long_tokens_keep_their_values() {
    let zeros = "0".repeat(70_000);
    for (long, short) in [
        (format!("-0.{zeros}25e70001"), "-2.5".to_owned()),
        (format!("12{zeros}.5E-{zeros}70001"), "1.2".into()),
        (format!("0.{zeros}"), "0.0".into()),
        (format!("1e-1{zeros}"), "0.0".into()),
        // Halfway between two Floats, and just above.
        (format!("9007199254740993.{zeros}"), "9007199254740992.0".into()),
        (format!("9007199254740993.{zeros}1"), "9007199254740994.0".into()),
        (format!("\"{0}\\n{0}\"", "€".repeat(400_000)), format!("{0}\n{0}", "€".repeat(400_000))),
    ] {
        let program = load("{ json.parse print } stdin.lines");
        let mut host = Capture { input: (long + "\n").into(), ..Capture::default() };
        finish(&mut Vm::new(&program, Options::default()), &mut host).unwrap();
        assert!(host.output == short.as_bytes(), "{short:.20}");
    }
}
