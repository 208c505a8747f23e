//! What the prompt keeps between entries.

use assert_cmd::assert::Assert;

use crate::{PATIENCE, assert_has, assert_steers_no_terminal, stderr, tercet};

fn repl(options: &[&str], entries: &str) -> Assert {
    let command = tercet(&[&["repl"], options].concat());
    assert_cmd::Command::from_std(command).write_stdin(entries).timeout(PATIENCE).assert()
}

#[test]
fn locals_last_and_can_be_assigned_captured_and_hidden() {
    let entries = "1 :> x ( 2 :> y )\n1000 { x + := x } times\n{ x y + } :> f\n5 :> x\nf ! x\n";
    for jit in ["off", "always"] {
        repl(&["--jit", jit], entries).success().stdout("main <0>\n".repeat(4) + "main <2> 499503 5\n");
    }
}

#[test]
fn an_entry_that_fails_changes_no_stack_and_no_local() {
    for (failing, status) in [("nothing", 1), ("]", 3)] {
        let entries =
            format!("1 @b 2 [ 3 ] :> x\ndrop 9 := x 8 :> new @main drop ( {failing} )\nx @main\n@b\n");
        let shown = "b <1> 2\nb <1> 2\nmain <1> 1\nb <2> 2 [ 3 :: ]\n";
        repl(&[], &entries).code(status).stdout(shown);
    }
    assert_has(stderr(&repl(&[], "1 :> new drop\nnew\n").code(1)), &["underflow", "there is no word `new`"]);
}

#[test]
fn an_entry_goes_on_until_its_brackets_close() {
    repl(&[], "\u{feff}:twice {\r\n2 *\r\n} register\r\n\r\n4 twice")
        .success()
        .stdout("main <0>\nmain <1> 8\n");
    assert_has(stderr(&repl(&[], "1\n{ 2\n").code(3)), &["never closed", "line 2"]);
}

#[test]
fn a_deep_stack_is_abridged_and_its_text_stays_text() {
    let shown = repl(&[], "100 { } times \"\u{1b}[2J\u{9b}\"\n").success();
    let shown = str::from_utf8(&shown.get_output().stdout).unwrap();
    assert!(shown.starts_with("main <101> … 81 82 "), "{shown}");
    assert_steers_no_terminal(shown);
}

#[test]
fn the_limits_bind_it() {
    assert_has(
        stderr(&repl(&["--memory", "1MiB"], "{ 1 true } for\n").code(4).stdout("main <0>\n")),
        &["memory"],
    );
    assert_has(stderr(&repl(&["--fuel", "999"], "{ true } for\n").code(4)), &["fuel"]);
}
