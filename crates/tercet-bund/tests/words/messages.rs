use tercet_bund::{Options, Vm};
use tercet_core::host::Capture;

use crate::{finish, load};

#[test]
fn typical_mistakes_get_advice() {
    for (source, advice) in [
        ("1 prinln", "did you mean `println`?"),
        (":a upper", "did you mean `string.upper`?"),
        ("x", "define it first"),
        (":x 1 var x", "`:x var?`"),
        ("1 2 mod", "`%`"),
        (".5", "write 0.5"),
        ("[ 1 ] 1 at", "`at` is `i l -- x`, as in `2 [ :a :b ] at`"),
        ("[ 1 ] { drop } map", "what the lambda leaves"),
        ("1 2 +.", "uses the workbench"),
    ] {
        let stop =
            finish(&mut Vm::new(&load(source), Options::default()), &mut Capture::default()).unwrap_err();
        let help = stop.diagnostic().help.as_deref().unwrap_or_default();
        assert!(help.contains(advice), "{source}: {help}");
    }
}

#[test]
fn assigning_to_a_local_that_a_word_has_captured_earns_a_warning() {
    let columns = |source| -> Vec<_> {
        load(source).warnings().iter().map(|warning| warning.place.as_ref().unwrap().column).collect()
    };
    assert_eq!(columns("1 :> x :f { x } register 2 := x"), [28]);
    assert_eq!(columns("1 :> x 2 := x :f { x } register"), [0_usize; 0]);
    assert_eq!(columns(":f :> name 1 :> x name { x } register :g := name"), [0_usize; 0]);
}

#[test]
fn the_log_keeps_a_message_on_one_line_and_drops_what_is_below_its_level() {
    let mut host = Capture::default();
    finish(&mut Vm::new(&load(r#""a\nb" log.warning :c log.info"#), Options::default()), &mut host).unwrap();
    let log = String::from_utf8(host.errors).unwrap();
    assert_eq!(log.split_once('Z').unwrap().1, " WARN  a\\nb\n");
}

#[test]
fn a_fault_says_how_far_the_input_was_read() {
    let mut host = Capture { input: b"1\n{\n3\n".into(), ..Capture::default() };
    let stop = finish(&mut Vm::new(&load("{ json.parse } stdin.lines"), Options::default()), &mut host);
    assert_eq!(stop.unwrap_err().diagnostic().notes[0].text, "standard input had been read up to line 2");
}
