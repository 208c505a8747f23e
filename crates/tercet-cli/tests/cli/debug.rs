//! The debugger's commands, and the profiler.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use tempfile::TempDir;

use crate::{
    PATIENCE, assert_has, assert_steers_no_terminal, folder_with, run, run_in, stderr, stdout, tercet,
};

const GREETER: &str = "\
.GQ count 2
.PB main
  LBI $R3,0
  LBI $R1,24
  INT 0
  INT 3
  LBI $R3,0
  LBI $R1,20
  INT 0
  HALT
.PE";

fn converse(folder: &TempDir, arguments: &[&str], commands: &str) -> assert_cmd::assert::Assert {
    let mut command = tercet(arguments);
    command.current_dir(folder);
    assert_cmd::Command::from_std(command).timeout(PATIENCE).write_stdin(commands).assert()
}

#[test]
fn input_files_and_output_are_used_once_however_often_they_are_passed() {
    let program = "'' input println\n'note' file println\n'changed' 'note' file.write\n'\u{1b}[2J' println";
    let folder = folder_with(&[("a.bund", program), ("in", "first\nsecond\n"), ("note", "original")]);
    let arguments = ["debug", "a.bund", "--input", "in", "--allow-read", ".", "--allow-write", "."];
    let session = converse(&folder, &arguments, "continue\nrewind\nstep 6\nstate\ncontinue\n").success();
    assert_eq!(["first\n", "original\n", "[2J\n"].map(|text| stdout(&session).matches(text).count()), [1; 3]);
    assert_has(stdout(&session), &["1 = \"original\"", "finished with status 0"]);
    assert_steers_no_terminal(stdout(&session));
}

#[test]
fn the_program_gets_its_arguments() {
    let folder = folder_with(&[("a.bund", "args json.dump println")]);
    let session = converse(&folder, &["debug", "a.bund", "--", "one"], "continue\n").success();
    assert_has(stdout(&session), &["[\"one\"]"]);
}

#[test]
fn a_mistake_gets_a_message_and_debugging_goes_on() {
    let folder = folder_with(&[("a.asm", GREETER)]);
    let commands = "contnue\nstep x\nbreak 1\nbreak 99\nbreak b.asm:3\nbreak *1\nwatch r99\nwatch *999999\ndelete 4\nd 9 1\nstep\n";
    let messages = [
        "mean `continue`",
        "`x` is not",
        "no code on line 1",
        "no line 99",
        "not b.asm",
        "at address 1",
        "`r99`",
        "memory ends",
        "watch 4",
        "no range",
        "step 1 at a.asm:4",
    ];
    assert_has(stdout(&converse(&folder, &["debug", "a.asm"], commands).success()), &messages);
    run_in(&folder, &["asm", "--strip", "a.asm"]).success();
    let session = converse(&folder, &["debug", "a.RUN"], "break main\nbreak 3\np\nstep\n").success();
    assert_has(stdout(&session), &["stripped", "has no lines", "step 1 at address 3"]);
}

#[test]
fn a_script_may_have_comments_and_what_is_no_script_is_told_so() {
    let (folder, arguments) = (folder_with(&[]), ["debug", "-e", "7 :> n n"]);
    let session = converse(&folder, &arguments, "# to the end\r\nstep 2\r\nprint n\r\n").success();
    assert!(stdout(&session).ends_with("\nn = 7\n") && !stdout(&session).contains("error"));
    assert_has(stdout(&converse(&folder, &arguments, "{\"ms\": 1}\n")), &["--input FILE"]);
    let mut utf16 = assert_cmd::Command::from_std(tercet(&arguments));
    assert_has(stdout(&utf16.write_stdin(*b"\xff\xfes\0\n\0").assert()), &["not UTF-8"]);
}

#[test]
fn hec_takes_the_letters_of_hecvm_shares_its_input_and_runs_on_at_the_end() {
    let folder = folder_with(&[("a.asm", GREETER)]);
    run_in(&folder, &["asm", "a.asm"]).success();
    let session =
        converse(&folder, &["hec", "-d", "a.RUN"], "T\np\nl count\nf\nd 0 2\ns 0 9 x\nq\n4711\nRi\n")
            .success();
    let replies = [
        "0: LBI $R3,0  [00 0A 00]",
        "$SP = ",
        "procedure main",
        "count 2, size 16",
        "heap 65536",
        "nowhere",
        "INT 3",
        "$R2 = 4711",
    ];
    assert_has(stdout(&session), &replies);
    assert!(stdout(&session).ends_with("\n4711"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_pauses_a_loop_and_a_sleep() {
    for rest in ["{ true } for", "1000 sleep"] {
        let folder = folder_with(&[("a.bund", &format!(":running println {rest}"))]);
        let mut command = tercet(&["debug", "a.bund"]);
        let mut child =
            command.current_dir(&folder).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(b"continue\nrewind\n").unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
        assert!(lines.any(|line| line == "running"));
        rustix::process::kill_process(rustix::process::Pid::from_child(&child), rustix::process::Signal::INT)
            .unwrap();
        assert_has(&Vec::from_iter(lines).join("\n"), &["paused", "step 0"]);
        assert!(child.wait().unwrap().success());
    }
}

#[test]
fn a_profile_accounts_for_all_fuel() {
    let folder = folder_with(&[(
        "a.bund",
        ":inner { 1 drop } register  :outer { inner inner } register  outer 7 println",
    )]);
    let profiled =
        run_in(&folder, &["run", "a.bund", "--profile", "--folded", "out"]).success().stdout("7\n");
    assert_has(
        stderr(&profiled),
        &["15 units of fuel, counted exactly", "2  13.3%             6  40.0%  outer"],
    );
    assert_eq!(
        fs::read_to_string(folder.path().join("out")).unwrap(),
        "<top> 9\n<top>;outer 2\n<top>;outer;inner 4\n"
    );
    let endless =
        run(&["run", "--profile", "--fuel", "200000", "-e", ":spin { { true } for } register spin"]).code(4);
    assert_has(stderr(&endless), &["200000 units of fuel, sampled", "100.0%  spin"]);
}

#[test]
fn registers_go_by_the_names_that_assembly_gives_them() {
    let folder = folder_with(&[("a.oct", "push 1\nmovi 0, r1"), ("a.asm", "LBI $R2,65\nPUSHB $R2\nHALT")]);
    let session = converse(&folder, &["debug", "a.oct"], "watch sp\nwatch flag\ncontinue\ncontinue\n");
    assert_has(stdout(&session), &["sp: 0x00 → 0xFF", "flag: NZ → Z", "address 0x04: hlt"]);
    assert_has(stdout(&converse(&folder, &["debug", "a.asm"], "step 2\nd $SP $TOP\n")), &[": 41 00 "]);
}
