//! BUND words written in Rust.

use tercet::{Cause, Config, Format, JitMode, Program, Serde, Word, WordError};

use crate::{observe, start};

#[derive(serde::Serialize)]
struct Point {
    x: i64,
}

fn config() -> Config {
    let repeat = Word::no_extra(|stack| {
        let count: usize = stack.pop()?;
        stack.charge(count)?;
        let text: String = stack.peek()?;
        if text.is_empty() {
            return Err(WordError::new("nothing to repeat"));
        }
        (0..count).try_for_each(|_| stack.push(&text))
    });
    Config::new()
        .word("seven", || 7)
        .word("ignore", |_: String| ())
        .word("minus", |a: i64, b: i64| a - b)
        .word("turn", |a: String, b: Vec<i64>, c: f64| (b, c, a))
        .word("digits", |a: u8, b: u8, c: u8, d: u8, e: u8| format!("{a}{b}{c}{d}{e}"))
        .word("point", |x| Serde(Point { x }))
        .word("small", |n: i64| u8::try_from(n).map_err(|_| "too large"))
        .word("boom", |n: i64| assert!(n < 200, "at {n}"))
        .word("repeat", repeat)
        .word("negate", Word::just_one(|top: i64| -top))
        .word("top.minus", Word::just_two(|top: i64, next: i64| top - next))
        .applicative("all", Word::take_all(|all: Vec<u8>| format!("{all:?}")))
}

#[track_caller]
fn check(source: &str, expected: &str) {
    assert_eq!(observe(&config(), &Program::bund(source).unwrap()), expected);
}

#[test]
fn types_give_the_stack_effect() {
    check("seven 2 minus :x ignore println", "5");
    check(":a [ 1 ] 2 turn printall", "a 2.0 [ 1 :: ]");
    check("1 2 3 4 5 digits println  3 point :x get println", "12345 3");
    check(":seven ! println :seven ?word println", "7 true");
}

#[test]
fn the_four_signatures_take_the_top_first() {
    check(":a 2 repeat printall", "a a a");
    check("2 10 top.minus negate println", "-8");
    check("9 | 1 2 all printall", "[2, 1] 9");
    check("| negate", "<type: `negate`: needs plain data, but got a separator (NODATA)>");
    check("all", "<underflow: `all`: needs 1 value on the stack, which holds 0>");
    check("\"\" 1 repeat", "<host: `repeat`: nothing to repeat>");
}

#[test]
fn faults_name_the_word_and_are_caught() {
    check("1 minus", "<underflow: `minus`: needs 2 values on the stack, which holds 1>");
    check("1 { minus } try drop drop printall", "1");
    check("1 digits", "<underflow: `digits`: needs 5 values on the stack, which holds 1>");
    check("1 :b minus", "<type: `minus`: needs i64, but got the String \"b\">");
    check("300 { small drop } times", "<host: `small`: too large>");
    check("0 300 { :> n { n small } try { drop 1 + } { drop } if.else } times println", "256");
    check("[ ] dict { seven } isolate drop :kind get println", "denied");
}

#[test]
fn a_host_word_hides_a_built_in_one_and_the_program_hides_it() {
    let program =
        Program::bund(":f { 1 len } register  f println  :len { 3 + } register  f println").unwrap();
    assert_eq!(observe(&Config::new().word("len", |n: i64| n * 10), &program), "10 4");
}

#[test]
fn hot_code_calls_host_words_and_leaks_nothing() {
    let source = r#":work { 0 swap { "a text that is not short" [ 1 ] seven turn ignore drop drop minus } times } register"#;
    check(&format!("{source} 1000 work println"), "-499500");
    let mut sandbox = start(&config().jit(JitMode::Always), source);
    let [before, after] = [(); 2].map(|()| {
        assert_eq!(sandbox.call("work", (100_000,)), Ok(-4_999_950_000_i64));
        sandbox.usage()
    });
    assert_eq!(before.memory, after.memory);
    let (fuel, native) = (after.fuel - before.fuel, after.native_fuel - before.native_fuel);
    assert!(!cfg!(feature = "jit") || native > fuel / 100 * 99, "{native} of {fuel}");
}

#[test]
#[cfg(feature = "jit")]
fn machines_share_native_code_that_calls_host_words() {
    let (config, program) =
        (config().jit(JitMode::Always), Program::bund("0 1000000 { minus } times").unwrap());
    let sandboxes = [(); 3].map(|()| {
        let mut sandbox = config.start(&program).unwrap();
        sandbox.run().unwrap();
        sandbox
    });
    assert!(sandboxes.iter().all(|sandbox| sandbox.usage().native_fuel > 0));
    assert_eq!(sandboxes.map(|sandbox| sandbox.usage().compiled_units > 0), [true, false, false]);
}

#[test]
fn a_host_word_may_run_a_sandbox_of_its_own() {
    let evaluate = |source: String| {
        let mut inner = tercet::Sandbox::new(&Program::bund(&source)?)?;
        inner.run().and_then(|_| inner.pop::<i64>())
    };
    let mut sandbox = start(&Config::new().word("evaluate", evaluate), "");
    let held = [(); 3].map(|()| {
        assert_eq!(sandbox.call("evaluate", (":f { 6 7 * } register f",)), Ok(42));
        sandbox.usage().memory
    });
    assert_eq!(held[1], held[2]);
}

#[test]
fn json_delays_a_functor_and_runs_an_applicative_at_once() {
    let instruction = |term: &str| match term {
        "|" => r#"{"type": "SEPARATOR"}"#.to_owned(),
        "LAMBDA" => r#"{"type": "LAMBDA"}"#.to_owned(),
        _ if term.parse::<i64>().is_ok() => format!(r#"{{"type": "INTEGER", "value": {term}}}"#),
        _ => format!(r#"{{"type": "CALL", "value": "{term}"}}"#),
    };
    let run = |terms: &str| {
        let json: String = terms.split(' ').map(instruction).collect();
        observe(&config(), &Program::load(Format::Json, "test", json.into()).unwrap())
    };
    assert_eq!(run("minus 10 2 done print"), "8");
    assert_eq!(run("1 2 all print"), "[2, 1]");
    assert_eq!(run("200 | LAMBDA all drop endlambda times done 1 print"), "1");
}

#[test]
fn a_sandbox_outlives_a_panic_in_any_tier() {
    for mode in [JitMode::Off, JitMode::Always] {
        let source = r#":count { "some text that is counted" 2 * swap { :> n { n boom } try drop } times len nip } register"#;
        let mut sandbox = start(&config().jit(mode), source);
        let held = [(); 3].map(|()| {
            let error = sandbox.call::<i64>("count", (300,)).unwrap_err();
            assert_eq!((error.cause(), error.message()), (Cause::Panic, "a host function panicked: at 200"));
            assert_eq!(error.place().map(|place| place.column), Some(58));
            assert_eq!(sandbox.call("count", (100,)), Ok(50));
            sandbox.usage().memory
        });
        assert_eq!(held[1], held[2]);
    }
}

#[test]
fn checking_knows_the_host_words() {
    let config = Config::new()
        .word("rate", |_: String| 1.5)
        .word("later", async |number: i64| number)
        .word("dup", || 1)
        .applicative("seven", || 7);
    let findings = |format, source: &str| {
        let found = config.check(&Program::load(format, "rule", source.into()).unwrap());
        found
            .iter()
            .map(|found| format!("{:?} {}", found.severity, found.kind))
            .collect::<Vec<_>>()
            .join(", ")
    };
    for (source, expected) in [
        (":EUR rate println  :f { rate } register  1 later println  dup println", ""),
        ("rate", "Error underflow"),
        ("later", "Error underflow"),
        (":EUR rate +", "Error underflow"),
        (":EUR rate rat", "Error undefined"),
        (":EUR rate drop  :rate { 2 } register  rate println", ""),
        (":f { rat } register", "Warning undefined"),
    ] {
        assert_eq!(findings(Format::Bund, source), expected, "{source}");
    }
    let json = r#"{"type": "CALL", "value": "seven"} {"type": "CALL", "value": "print"}
                  {"type": "CALL", "value": "rate"} {"type": "STRING", "value": "EUR"} {"type": "CALL", "value": "done"}"#;
    assert_eq!(findings(Format::Json, json), "");
}
