//! Scripts of the Lisp shell.

use assert_cmd::assert::Assert;

use crate::{PATIENCE, assert_has, finish, folder_with, run, stderr, tercet};

fn script(options: &[&str], text: &str) -> Assert {
    run(&[&["shell", "--eval", text], options].concat())
}

fn after(option: &str, program: &str, script: &str) -> Assert {
    let command = tercet(&["vm", option, "--eval", program]);
    assert_cmd::Command::from_std(command).write_stdin(script).timeout(PATIENCE).assert()
}

#[test]
fn a_script_leaves_the_home_folder_alone() {
    let home = folder_with(&[]);
    let mut command = tercet(&["shell", "--eval", "(println (answer))"]);
    command.env("HOME", home.path()).env("XDG_DATA_HOME", home.path());
    finish(command).success().stdout("42\n").stderr("");
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn values_come_back_as_scheme_s_own() {
    let text = r#"(push-list) (push-ptr "+") (push-string "a") (push-float 2) (push-true) (push-list)
        (push-integer 1) (vm-exec "done") (vm-exec "swap") (vm-exec "drop")
        (println (equal? (peek) '(1))) (vm-exec "drop") (println (peek)) (vm-exec "drop") (vm-exec "done")
        (println (equal? (peek) '("a" "PTR +"))) (push-separator) (println (peek))
        (push-integer -9223372036854775808) (println (peek)) (vm-clear) (println (void? (peek)))"#;
    script(&[], text).success().stdout("#true\n2.0\n#true\nSEPARATOR\n-9223372036854775808\n#true\n");
}

#[test]
fn a_recorded_push_call_stays_delayed_in_hot_code() {
    let text = r#"(push-string "say") (push-lambda) (push-call "print") (vm-call) (vm-exec "endlambda")
        (for-each (lambda (n) (push-integer n) (vm-exec "say")) (range 0 300))"#;
    let lines: String = (0..300).map(|number| format!("{number}\n")).collect();
    script(&["--jit", "always"], text).success().stdout(lines);
}

#[test]
fn a_handler_catches_a_fault_and_an_uncaught_one_has_its_place() {
    let text = "(with-handler (lambda (error) (println \"caught\")) (vm-call))\n(display-vm-lambda \"f\")";
    assert_has(stderr(&script(&[], text).code(1).stdout("caught\n")), &["error[undefined]", "<eval>:2:"]);
    assert_has(stderr(&script(&[], "(push-integer 1.5)").code(1)), &["`push-integer` takes one integer"]);
}

#[test]
fn line_ends_do_not_matter_but_a_malformed_form_refuses_the_script() {
    for end in ["\r\n", "\r"] {
        script(&[], &format!("; note{end}(display \"a{end}b\"){end}")).success().stdout("a\nb");
    }
    assert_has(stderr(&script(&[], "(println 1)\n(define)").code(3).stdout("")), &["<eval>:2:1"]);
}

#[test]
fn no_handler_catches_a_limit_or_an_exit() {
    let guarded = |code| format!("(let retry () (with-handler (lambda (error) 0) {code}) (retry))");
    assert_has(stderr(&script(&["--fuel", "99"], &guarded("(push-true)")).code(4)), &["fuel"]);
    script(&[], &guarded(r#"(begin (push-integer 9) (vm-exec "exit"))"#)).code(9).stderr("");
}

#[test]
fn a_timeout_ends_scheme_code_that_computes_or_sleeps() {
    for text in ["(let spin () (spin))", "(require-builtin steel/time) (time/sleep-ms 999999)"] {
        assert_has(stderr(&script(&["--timeout", "3s"], text).code(4)), &["timeout"]);
    }
}

#[test]
fn a_script_from_the_network_is_not_even_fetched_unasked() {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let refused = run(&["shell", "--url", &format!("http://{}/a.scm", server.local_addr().unwrap())]).code(1);
    assert_has(stderr(&refused), &["--allow-run"]);
    assert!(server.set_nonblocking(true).is_ok() && server.accept().is_err());
}

#[test]
fn the_shell_finishes_what_a_program_began() {
    let program = r#"[{"type": "CALL", "value": "f"}, {"type": "STRING", "value": "f"}, {"type": "LAMBDA"},
        {"type": "STRING", "value": "from the program"}]"#;
    let rest = r#"(vm-exec "print") (vm-exec "endlambda") (vm-call)"#;
    after("--shell", program, rest).success().stdout("from the program\n").stderr("");
    after("--shell-if-error", program, rest).code(1).stdout("from the program\n");
    assert_has(stderr(&after("--shell", program, "").success()), &["warning", "pending", "unfinished"]);
}

#[test]
fn shell_if_error_needs_a_fault() {
    after("--shell-if-error", "", "(println 1)").success().stdout("");
    let faulty = r#"[{"type": "INTEGER", "value": 7}, {"type": "CALL", "value": "swap"}]"#;
    for option in ["--shell", "--shell-if-error"] {
        let shown = after(option, faulty, "(full-status)").code(1);
        assert_has(str::from_utf8(&shown.get_output().stdout).unwrap(), &["CALL swap", "INTEGER 7"]);
    }
}
