//! Seeded words whose loops read nested containers, and that are now and then given values of other shapes.
//!
//! Such a call is harmless while its loop makes no turn or leaves early, unless a load has moved ahead of its check.

use fastrand::Rng;

/// The first six are the containers that the word is usually given.
const VALUES: &[&str] = &[
    "[ [ 1 2 ] [ 3 4 ] ]",
    "2 1 3 range list.new",
    "dict :b [ 7 ] set :a [ [ 5 ] 6 ] set",
    "dict :a 1 4 range set :b 2 set",
    "[ 1 2 3 ]",
    "1 5 range",
    "dict :a 12345 set",
    "[ 12345 [ 1 ] ]",
    "3 true list.new",
    "[ 0.5 1.5 ]",
    "dict",
    "list",
    "12345",
    "none",
    "{ t }",
];

/// The first fourteen hold no others.
const STATEMENTS: &[&str] = &[
    "%P drop",
    "%P len nip s + := s",
    "%P size s + := s",
    "%P := %V",
    "q %I %P put := q",
    "p %K { 1 i put } update := p",
    "q %I { :> w 2 { drop w 1 1 w at put := w } times w } update := q",
    "u pop drop := u",
    "p %I i put := p",
    "%C { break } if",
    ":g %P var 1 :g var? at drop",
    "k s / s + := s",
    "%V unfold drop drop",
    "j 1 + := j :b := key",
    "%N { :> i %S } times",
    "n { :> i %S %S } times",
    "%C { %S } if",
    "%C { %= } { %= } if.else %=",
    "%C { %S } { %S } if.else",
];

/// `%X` stands for one of these, `%S` for statements, and `%=` for one that is the same throughout its form.
fn choices(hole: char) -> &'static [&'static str] {
    match hole {
        'P' => &["%V", "%I %V at", "%I %I %V at at", "%V %K get", "%I %V %K get at", "%V car"],
        'V' => &["p", "q", "u"],
        'I' => &["1", "1", "2", "i 1 +", "k", "j"],
        'K' => &[":a", ":a", ":b", "key"],
        'N' => &["2", "k", "n"],
        _ => &["i 1 ==", "i k ==", "t 9 >", "%V none ==", "%V type nip :List ==", "k 0 <"],
    }
}

fn fill(rng: &mut Rng, form: &str, depth: u32) -> String {
    let statement = |rng: &mut Rng| {
        let form = STATEMENTS[rng.usize(..if depth == 0 { 14 } else { STATEMENTS.len() })];
        fill(rng, form, depth.saturating_sub(1))
    };
    let (mut text, mut characters, mut same) = (String::new(), form.chars(), None);
    while let Some(character) = characters.next() {
        match (character == '%').then(|| characters.next()).flatten() {
            None => text.push(character),
            Some('S') => (0..rng.u32(1..3)).for_each(|_| text += &(statement(rng) + " ")),
            Some('=') => text += same.get_or_insert_with(|| statement(rng)),
            Some(hole) => {
                let form = choices(hole)[rng.usize(..choices(hole).len())];
                text += &fill(rng, form, depth);
            }
        }
    }
    text
}

pub fn source(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let usual = if rng.bool() { [rng.usize(..3); 3] } else { [(); 3].map(|()| rng.usize(..6)) };
    let mut call = |is_odd: bool| {
        let values = usual
            .map(|value| VALUES[if is_odd && rng.u32(..3) > 0 { rng.usize(..VALUES.len()) } else { value }]);
        let (k, turns) = if is_odd { (rng.u32(..3), rng.u32(..4) / 3 * 2) } else { (1, 2) };
        format!("{{ {} {k} {turns} t f }} try drop size print clear", values.join(" "))
    };
    let calls = [false, true, true].map(&mut call).join("\n");
    let body = fill(&mut rng, "%S %S", 2);
    format!(
        ":size {{ convert.to_string len nip }} register  :g [ 1 ] var
         :f {{ :> t :> n :> k :> u :> q :> p  1 :> s 1 :> j :a :> key  n {{ :> i {body} }} times  s p size + }} register
         24 {{ :> t {calls} }} times"
    )
}
