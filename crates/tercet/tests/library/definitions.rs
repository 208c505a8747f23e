//! What a program defines means the same on a new machine, on a warm one, and after a change.

use tercet::{Config, Program};

use crate::{observe, sandbox, start};

const OPENING: &str = r#"
:f { 1 } register
:a.name.that.is.long.enough.to.cost.some.fuel { 2 } register
:sum { 3 } register
:f { 4 } register
"#;

#[test]
fn opening_definitions_are_as_if_they_had_run() {
    let register_in_isolation = "[ ] dict { :g { 5 } register g } isolate drop println";
    for (rest, printed) in [
        ("", ""),
        ("f println sum println a.name.that.is.long.enough.to.cost.some.fuel println", "4 3 2"),
        (":g { 5 } register :f unregister g println f", "5 <undefined: there is no word `f`>"),
        (&format!("{register_in_isolation} {register_in_isolation} f println"), "[ 5 :: ] [ 5 :: ] 4"),
        (":register { println println } register :g 6 register", "6 g"),
        (":if { } register", "<protected: `register`: `if` is a control word, and cannot be redefined>"),
    ] {
        let program = Program::bund(&[OPENING, rest].concat()).unwrap();
        // Twice, since no machine may change what the next one starts with.
        assert_eq!([(); 2].map(|()| observe(&Config::new(), &program)), [printed; 2]);
    }
}

#[test]
fn a_host_word_may_hide_register() {
    let config = Config::new().word("register", |_: serde::de::IgnoredAny| ());
    assert_eq!(start(&config, ":f { 1 } register").call::<i64>("f", ()).unwrap_err().kind(), "undefined");
}

#[test]
fn a_hot_word_follows_its_name() {
    let mut sandbox = sandbox(
        ":rule { 1 + } register  :rule :other alias
         :change { :> by  :rule { by + } register } register
         :remove { :rule unregister } register",
    );
    for by in 1..6 {
        for (number, word) in (0..500).zip(["rule", "other"].into_iter().cycle()) {
            assert_eq!(sandbox.call(word, (number,)), Ok(number + by));
        }
        sandbox.call::<()>("change", (by + 1,)).unwrap();
    }
    sandbox.call::<()>("remove", ()).unwrap();
    assert_eq!(sandbox.call::<i64>("rule", (1,)).unwrap_err().kind(), "undefined");
}

#[test]
fn many_hot_words_keep_their_meanings() {
    let words: String = (0..40).map(|word| format!(":w{word} {{ {word} * }} register ")).collect();
    let mut sandbox = sandbox(&words);
    for (number, word) in (0..8000).zip((0..40).cycle()) {
        assert_eq!(sandbox.call(&format!("w{word}"), (number,)), Ok(number * word));
    }
}

#[test]
#[cfg(feature = "jit")]
fn native_code_that_calls_host_words_and_routines_serves_every_machine() {
    let config = Config::new().jit(tercet::JitMode::Always).word("double", |number: i64| number * 2);
    let program = Program::bund(":rule { { double } try drop } register").unwrap();
    let mut sandboxes = [(); 2].map(|()| config.start(&program).unwrap());
    let [first, second] = sandboxes.each_mut().map(|sandbox| {
        assert_eq!(sandbox.call("rule", (21,)), Ok(42));
        sandbox.usage()
    });
    assert!(first.compiled_units > 0 && second.compiled_units == 0 && second.native_fuel > 0, "{second:?}");
}
