//! `tercet test`

use serde_json::{Value, json};

use crate::{assert_has, assert_steers_no_terminal, folder_with, run_in, stderr, stdout};

const SHOUT: &str = "{ string.upper println } stdin.lines";

#[test]
fn results_come_in_sorted_order_after_what_each_test_prints() {
    let folder = folder_with(&[
        ("t/a.bund", "0 300000 { + } times drop :slow print :first true"),
        ("t/b.bund", ":second false"),
        ("t/c/d.bund", "1 2 :untidy true 0 exit"),
        ("t/e.bund", "true 3 exit"),
        ("t/f.bund", ":true"),
        ("t/library.asm", "not a test"),
    ]);
    let run = run_in(&folder, &["test", "-j4", "t"]).code(1).stdout(
        "slow\n\
         PASS t/a.bund: first\n\
         FAIL t/b.bund: second: result: the top of the stack is BOOLEAN false, not true\n\
         PASS t/c/d.bund: untidy\n\
         FAIL t/e.bund: exit: the program ended with status 3\n\
         FAIL t/f.bund: result: the top of the stack is STRING \"true\", not true\n\
         2 passed, 3 failed\n",
    );
    assert_eq!(stderr(&run), "warning[test]: t/c/d.bund: 2 values are left beneath the description\n");
}

#[test]
fn every_machine_is_graded_against_the_files_beside_it() {
    let folder = folder_with(&[
        ("shout.bund", SHOUT),
        ("shout.in", "a\nb\n"),
        ("shout.out", "A\nB\n"),
        ("ZERO.ASM", ".PB main\nLBI $R1,20\nINT 0\nHALT\n.PE"),
        ("ZERO.OUT", "0"),
        ("echo.oct", include_str!("../../../../examples/octopus/echo.oct")),
        ("echo.in", "12\n"),
        ("echo.out", "12\n"),
        ("hello.json", crate::HELLO_JSON),
        ("hello.out", "hello\n"),
    ]);
    assert_has(stdout(&run_in(&folder, &["test", "."]).success()), &["4 passed, 0 failed"]);
}

#[test]
fn each_program_meets_each_pair_and_a_failure_shows_its_difference() {
    let folder = folder_with(&[
        ("cases/1.in", "A\nb\nC\n"),
        ("cases/1.out", "A\nB\nC\n"),
        ("cases/2.out", ""),
        ("work/ann.bund", SHOUT),
        ("work/bob.bund", "{ println } stdin.lines"),
    ]);
    let expected = "\
PASS work/ann.bund against cases/1.out
PASS work/ann.bund against cases/2.out
FAIL work/bob.bund against cases/1.out: mismatch: the output differs at line 2
       1 | A
  -    2 | B
  +    2 | b
       3 | C
PASS work/bob.bund against cases/2.out
3 passed, 1 failed
";
    run_in(&folder, &["test", "work", "--expect", "cases"]).code(1).stdout(expected);

    let run = run_in(&folder, &["test", "work", "--expect", "cases", "--json"]).code(1);
    let report: Value = serde_json::from_str(stdout(&run)).unwrap();
    assert_eq!([&report["passed"], &report["failed"]], [3, 1]);
    let result = &report["results"][2];
    assert_eq!(
        json!([result["program"], result["expected"], result["passed"], result["failure"]["kind"]]),
        json!(["work/bob.bund", "cases/1.out", false, "mismatch"])
    );
}

#[test]
fn the_way_that_a_pair_was_saved_fails_no_right_program() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for save in [|text: &str| Vec::from(text), |text: &str| format!("\u{feff}{text}").into(), utf16] {
        let folder = folder_with(&[("a.bund", SHOUT)]);
        std::fs::write(folder.path().join("a.in"), save("é\r\nb\r\n")).unwrap();
        std::fs::write(folder.path().join("a.out"), save("É\r\nB\r\n")).unwrap();
        run_in(&folder, &["test", "a.bund"]).success();
        run_in(&folder, &["test", "a.bund", "--compare", "exact"]).code(1);
    }
}

#[test]
fn trailing_white_space_is_named_and_can_be_ignored() {
    for expected in ["1", "1 \n", "1\n\n"] {
        let folder = folder_with(&[("a.bund", "1 println"), ("a.out", expected)]);
        assert_has(stdout(&run_in(&folder, &["test", "."]).code(1)), &["--compare trimmed"]);
        run_in(&folder, &["test", ".", "--compare", "trimmed"]).success();
    }
}

#[test]
fn an_odd_expected_file_is_named_as_the_cause() {
    let folder = folder_with(&[("a.bund", ":é println :b println")]);
    for (expected, cause) in
        [(&b"\xe9\nb\n"[..], "not UTF-8"), ("é\rb\r".as_bytes(), "CR alone"), (b"", "is empty")]
    {
        std::fs::write(folder.path().join("a.out"), expected).unwrap();
        assert_has(stdout(&run_in(&folder, &["test", "."]).code(1)), &[cause]);
    }
}

#[test]
fn a_difference_is_short_and_shows_the_place() {
    let wide = format!("{}X{}\n", "é".repeat(5000), "é".repeat(5000));
    let long: String = (0..50_000).filter(|&n| n != 30_000).map(|n| format!("{n}\n")).collect();
    let folder = folder_with(&[
        ("long.bund", "50000 { println } times"),
        ("long.out", &long),
        ("wide.bund", "{ println } stdin.lines"),
        ("wide.in", &wide.replace('X', "Y")),
        ("wide.out", &wide),
    ]);
    let run = run_in(&folder, &["test", "."]).code(1);
    assert_has(stdout(&run), &["at line 30001", "+30001 | 30000\n", "éXé", "éYé"]);
    assert!(stdout(&run).lines().count() == 10 && stdout(&run).len() < 1000, "{}", stdout(&run));
}

#[test]
fn limits_hold_for_each_test_alone() {
    let flood = format!("{{ :{} println true }} for", "x".repeat(10_000));
    let folder = folder_with(&[
        ("flood.bund", &flood),
        ("flood.out", ""),
        ("spin.bund", "{ true } for"),
        ("z.bund", "true"),
    ]);
    assert_has(stdout(&run_in(&folder, &["test", "flood.bund"]).code(1)), &["output: ", "--max-output"]);
    let run = run_in(&folder, &["test", "-j1", "--timeout", "500ms", "spin.bund", "z.bund"]).code(1);
    assert_has(stdout(&run), &["timeout: ", "PASS z.bund"]);
    assert_has(stdout(&run_in(&folder, &["test", "--help"])), &["[default: 10s]"]);
}

#[test]
fn guest_text_stays_text() {
    let noisy = r#""\u001b[2J\u009b\r!" dup println dup eprintln "\nPASS forged" + false"#;
    let folder = folder_with(&[("a\u{7}.bund", noisy), ("b.bund", noisy), ("b.out", "\u{1b}[0m")]);
    for arguments in [&["test", "."][..], &["test", ".", "--json"]] {
        let run = run_in(&folder, arguments).code(1);
        assert_steers_no_terminal(&[stdout(&run), stderr(&run)].concat());
        assert!(!stdout(&run).contains("\nPASS"));
    }
}

#[test]
fn what_cannot_be_tested_is_named() {
    let folder = folder_with(&[("a.oct", "hlt"), ("a.txt", "true"), ("half/1.in", ""), ("none/notes", "")]);
    let run = run_in(&folder, &["test", "missing", "a.oct"]).code(1);
    assert_has(stdout(&run), &["cannot read missing", "there is no a.out", "0 passed, 2 failed"]);
    for (arguments, status, cause) in [
        (&["test", "a.txt"][..], 2, "--format"),
        (&["test", "a.oct", "--expect", "half"], 2, "1.in has no .out"),
        (&["test", "a.oct", "--expect", "none"], 2, "holds no .out"),
        (&["test", "none"], 0, "nothing to test"),
    ] {
        assert_has(stderr(&run_in(&folder, arguments).code(status)), &[cause]);
    }
    run_in(&folder, &["test", "a.txt", "--format", "bund"]).success();
}

#[test]
fn a_misnamed_submission_is_named_and_what_macos_adds_is_not_graded() {
    let folder = folder_with(&[
        ("ann.oct", "out r0, [ 19 ]"),
        ("bob.oct.txt", "out r0, [ 19 ]"),
        ("__MACOSX/._ann.oct", "\0\u{5}"),
        (".git/HEAD", ""),
        ("cases/1.out", "0"),
        ("cases/._1.out", "\0\u{5}"),
    ]);
    let run = run_in(&folder, &["test", ".", "--expect", "cases"]).success();
    assert_has(stdout(&run), &["1 passed, 0 failed"]);
    assert_has(stderr(&run), &["bob.oct.txt is not graded"]);
    assert_eq!(stderr(&run).matches("warning").count(), 1);
}
