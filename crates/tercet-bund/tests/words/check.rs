//! What `Program::check` finds.

use fastrand::Rng;
use tercet_bund::{Options, Program};
use tercet_core::{Diagnostic, Limits, Severity, Source};

use crate::{load, observe};

/// Each finding as its kind and the term that it marks, with `!` before an error.
fn findings(program: &Program) -> String {
    let brief = |found: &Diagnostic| {
        let (place, mark) =
            (found.place.clone().unwrap(), if found.severity == Severity::Error { "!" } else { "" });
        format!("{mark}{} {}", found.kind, &place.excerpt[place.marked])
    };
    program.check().iter().map(brief).collect::<Vec<_>>().join(", ")
}

#[track_caller]
fn expect(cases: &[(&str, &str)]) {
    let outcomes = cases.iter().map(|&(source, expected)| (source, findings(&load(source)), expected));
    let wrong: Vec<_> = outcomes.filter(|(_, found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "each program, what was found and what should be: {wrong:#?}");
}

#[test]
fn unknown_words() {
    expect(&[
        ("1 prinln 2 oops", "!undefined prinln, undefined oops"),
        (":sq { dup * } register 3 sq 2 { drop } times prinln", "!undefined prinln"),
        ("f :f { } register", "!undefined f"),
        (":g { f } register :f { } register g", ""),
        ("1 :> n :f { n } register f", ""),
        (":f { oops } register", "undefined oops"),
        ("false { oops } if", "undefined oops"),
        ("{ oops } try", "undefined oops"),
        ("0 exit oops", "undefined oops"),
        (":quit { 0 exit } register quit oops", "undefined oops"),
        (":+ :plus alias 1 2 plus", ""),
        (":b :a + { } register ab", "undefined ab"),
        ("':f { } register' bund.eval f", ""),
        ("[ data ] `later", ""),
    ]);
    let help = load(":square { } register sqare").check()[0].help.clone();
    assert_eq!(help.unwrap(), "did you mean `square`?");
}

#[test]
fn underflows() {
    expect(&[
        ("1 +", "!underflow +"),
        ("1 . take take", "!underflow take"),
        ("1 2 +.", "!underflow +."),
        (":> x x", "!underflow :>"),
        ("{ } if", "!underflow if"),
        (":sq { dup * } register 2 sq drop sq", "!underflow sq"),
        (":f { { drop } if } register false f", "branches if"),
        ("3 { println } times drop", "!underflow drop"),
        ("3 { } times drop", ""),
        ("true { 1 } { 2 } if.else +", "!underflow +"),
        ("false { 1 + } if", "underflow +"),
        (":+ { } register +", ""),
        ("[ 1 2 ] unfold +", ""),
        ("'1 2' bund.eval +", ""),
        ("{ + } try", ""),
    ]);
}

#[test]
fn branches_and_locals() {
    expect(&[
        ("true { 1 } if", "branches if"),
        (":f { { 1 } { 1 2 } if.else } register", "branches if.else"),
        (":f { { 1 } { :no raise } if.else } register", ""),
        ("9 { dup 2 == { 1 break } if drop } times", ""),
        ("[ 1 ] { 0 < } filter", ""),
        ("1 :> x 2 := x 3 :> _y 4 :> z { z }", "unused :>"),
    ]);
    assert!(load("1 :> a 2 := a 3 :> b a").check()[0].message.contains("`b`"));
}

#[test]
fn delayed_calls() {
    let json = |terms: &str| {
        let line = |term: &str| match term.parse::<i64>() {
            Ok(_) => format!("{{\"type\": \"INTEGER\", \"value\": {term}}}\n"),
            Err(_) => format!("{{\"type\": \"CALL\", \"value\": \"{term}\"}}\n"),
        };
        let program = Program::from_json(Source::new("test", terms.split(' ').map(line).collect::<String>()));
        program.unwrap().check().iter().map(|found| (found.kind, found.severity)).collect::<Vec<_>>()
    };
    assert_eq!(json("+ 1 2 done print"), []);
    assert_eq!(json("1 2 + done print print"), [("underflow", Severity::Error)]);
    assert_eq!(json("1 oops done"), [("undefined", Severity::Error)]);
    assert_eq!(json("oops 1 done"), [("undefined", Severity::Warning)]);
}

fn generated(random: &mut Rng, depth: u32) -> String {
    const TERMS: &str =
        "1 1 2 0 true false dup drop swap + . take f g clear exit @b :f :drop ! unregister alias";
    const CONTROL: [&str; 8] = ["if", "if.false", "times", "for", "try", "!", "register", "?."];
    let term = |random: &mut Rng| match random.u8(..if depth == 0 { 6 } else { 10 }) {
        0..6 => random.choice(TERMS.split(' ').collect::<Vec<_>>()).unwrap().to_owned(),
        6 => format!(
            ":{} {{ {} }} register",
            random.choice(["f", "g", "drop"]).unwrap(),
            generated(random, depth - 1)
        ),
        7 => format!("{} {{ {} }} times", random.u8(..3), generated(random, depth - 1)),
        8 => format!("{} {{ {} }} if", random.bool(), generated(random, depth - 1)),
        _ => format!("{{ {} }} {}", generated(random, depth - 1), random.choice(CONTROL).unwrap()),
    };
    (0..random.u8(..6)).map(|_| term(random) + " ").collect()
}

#[test]
fn a_refused_program_always_faults() {
    let mut refused = 0;
    for seed in 0..20_000 {
        let source = generated(&mut Rng::with_seed(seed), 2);
        if load(&source).check().iter().any(|found| found.severity == Severity::Error) {
            let limits = Limits { fuel: Some(100_000), ..Limits::default() };
            assert!(
                observe(&source, b"", Options { limits, ..Options::default() }).ends_with('>'),
                "{source}"
            );
            refused += 1;
        }
    }
    assert!(refused > 2_000, "{refused}");
}

#[test]
fn the_benchmarks_and_examples_pass() {
    let mut checked = 0;
    for folder in ["bench/bund", "bench/events", "examples/bund"] {
        for entry in std::fs::read_dir(format!("{}/../../{folder}", env!("CARGO_MANIFEST_DIR"))).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "bund") {
                let found = load(&std::fs::read_to_string(&path).unwrap()).check();
                assert!(found.iter().all(|found| found.severity == Severity::Warning), "{path:?}: {found:?}");
                checked += 1;
            }
        }
    }
    assert!(checked > 10);
}
