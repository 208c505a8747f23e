//! Pipes, terminals and signals.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions};
use rustix::pty::{self, OpenptFlags};

use crate::{PATIENCE, assert_has, folder_with, run, tercet};

/// A run whose input stays open and whose output is read only on demand. A drop kills it.
pub struct Process {
    child: Child,
    output: Option<BufReader<ChildStdout>>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { output: child.stdout.take().map(BufReader::new), child }
    }

    pub fn expect_line(&mut self, expected: &str) {
        let mut line = String::new();
        self.output.as_mut().unwrap().read_line(&mut line).unwrap();
        assert_eq!(line.trim_end(), expected);
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn await_stop(&self) {
        rustix::process::waitpid(Some(Pid::from_child(&self.child)), WaitOptions::UNTRACED).unwrap();
    }

    /// Waits for the run to end with `status`, and gives its standard error.
    #[track_caller]
    fn ends_with(mut self, status: i32) -> String {
        let start = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "the run does not end");
            thread::sleep(Duration::from_millis(5));
        }
        let errors = io::read_to_string(self.child.stderr.take().unwrap()).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(status), "{errors}");
        errors
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Programs, with their formats, that print `0` and then compute, write or read without end.
const ENDLESS: [[&str; 2]; 3] = [
    ["bund", "0 println { true } for"],
    ["bund", "{ 0 println true } for"],
    ["asm", ".PB main\nLBI $R1,20\nINT 0\nLBI $R1,16\nLBI $R2,10\nINT 0\nLBI $R1,24\nINT 0\nHALT\n.PE"],
];

#[test]
fn ctrl_c_ends_whatever_the_program_does() {
    for [format, source] in ENDLESS {
        let mut process = Process::start(&mut tercet(&["run", "--format", format, "-e", source]));
        process.expect_line("0");
        process.signal(Signal::INT);
        assert_has(&process.ends_with(130), &["interrupted"]);
    }
}

#[test]
fn a_timeout_ends_whatever_the_program_does() {
    for [format, source] in ENDLESS {
        let process =
            Process::start(&mut tercet(&["run", "--timeout", "100ms", "--format", format, "-e", source]));
        assert_has(&process.ends_with(4), &["timeout"]);
    }
}

#[test]
fn a_timeout_ends_the_wait_for_a_program() {
    for source in ["-", "/dev/stdin"] {
        let process = Process::start(&mut tercet(&["run", "--timeout", "100ms", "--format", "bund", source]));
        assert_has(&process.ends_with(4), &["timeout"]);
    }
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let mut process = Process::start(&mut tercet(&["run", "--stats", "-e", "{ 0 println true } for"]));
    process.expect_line("0");
    process.output = None;
    assert_eq!(process.ends_with(141), "");
}

#[test]
fn output_larger_than_every_buffer_arrives_whole() {
    let expected: String = (0..100_000).map(|number| format!("{number}\n")).collect();
    run(&["run", "-e", "100000 { println } times"]).success().stdout(expected);
}

#[test]
fn output_and_errors_keep_their_order() {
    let (reader, writer) = io::pipe().unwrap();
    let status = tercet(&["run", "--trace", "-e", "1 println drop"])
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .status();
    assert_eq!(status.unwrap().code(), Some(1));
    let both = io::read_to_string(reader).unwrap();
    assert!(both.contains("println\n1\n<eval>:1:11: CALL drop\nerror[underflow]"), "{both}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_a_fault() {
    let full = File::create("/dev/full").unwrap();
    let failed = tercet(&["run", "-e", "1 println"]).stdout(full).output().unwrap();
    assert_eq!(failed.status.code(), Some(1));
    assert_has(&String::from_utf8_lossy(&failed.stderr), &["cannot write"]);
}

#[test]
fn colour_needs_a_terminal_and_no_objection() {
    let is_coloured = |options: &[&str], no_color| {
        let (mut screen, terminal) = open_terminal();
        let mut command = tercet(&[&["vm", "--eval", "?"], options].concat());
        assert_eq!(command.env("NO_COLOR", no_color).stderr(terminal).status().unwrap().code(), Some(3));
        let mut first = [0];
        screen.read_exact(&mut first).unwrap();
        first == [0x1b]
    };
    assert!(is_coloured(&[], ""));
    assert!(!is_coloured(&[], "1"));
    assert!(!is_coloured(&["--nocolor"], ""));
}

/// What shows on a new terminal, and the terminal itself.
fn open_terminal() -> (File, File) {
    let screen = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
    pty::grantpt(&screen).and_then(|()| pty::unlockpt(&screen)).unwrap();
    let path = pty::ptsname(&screen, []).unwrap().into_string().unwrap();
    let terminal = File::options().write(true).open(path).unwrap();
    (screen.into(), terminal)
}

#[test]
fn tests_are_counted_on_a_terminal() {
    let (folder, (mut screen, terminal)) = (folder_with(&[("a.bund", "true")]), open_terminal());
    let run = tercet(&["test", "a.bund"]).current_dir(&folder).stderr(terminal).output().unwrap();
    assert_eq!(run.stdout, b"PASS a.bund\n1 passed, 0 failed\n");
    let mut shown = [0; 12];
    screen.read_exact(&mut shown).unwrap();
    assert_eq!(&shown, b"\r0 of 1 done");
}

#[test]
fn ctrl_c_ends_every_test() {
    let folder = folder_with(&[("a.bund", "true"), ("b.bund", "{ true } for"), ("c.bund", "{ true } for")]);
    let mut process = Process::start(tercet(&["test", "--timeout", "1h", "."]).current_dir(&folder));
    process.expect_line("PASS ./a.bund");
    process.signal(Signal::INT);
    assert_has(&process.ends_with(130), &["interrupted"]);
}
