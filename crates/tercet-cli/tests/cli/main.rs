//! What the conformance cases cannot express: signals, pipes, terminals, servers and exact messages.

mod bund_host;
#[cfg(all(unix, feature = "bus"))]
mod bus;
mod command_line;
#[cfg(feature = "debug")]
mod debug;
#[cfg(feature = "http")]
mod download;
mod grading;
mod hec;
mod help;
#[cfg(all(unix, feature = "debug"))]
mod manual;
mod octopus;
mod repl;
mod reports;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(feature = "shell")]
mod shell;
#[cfg(unix)]
mod streams;
#[cfg(unix)]
mod terminal;
mod words;

use std::fs;
use std::process::Command;
use std::time::Duration;

use assert_cmd::assert::Assert;
use tempfile::TempDir;

/// Only a run that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(60);

const HELLO_JSON: &str = r#"{"type": "STRING", "value": "hello"}
{"type": "CALL", "value": "print"}"#;

/// The binary, with nothing in its environment.
fn tercet(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tercet"));
    command.args(arguments).env_clear();
    command
}

/// Runs `command` to its end, with no input.
fn finish(command: Command) -> Assert {
    assert_cmd::Command::from_std(command).timeout(PATIENCE).assert()
}

fn run(arguments: &[&str]) -> Assert {
    finish(tercet(arguments))
}

fn run_in(folder: &TempDir, arguments: &[&str]) -> Assert {
    let mut command = tercet(arguments);
    command.current_dir(folder);
    finish(command)
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn stdout(run: &Assert) -> &str {
    str::from_utf8(&run.get_output().stdout).unwrap()
}

fn stderr(run: &Assert) -> &str {
    str::from_utf8(&run.get_output().stderr).unwrap()
}

#[track_caller]
fn assert_has(text: &str, pieces: &[&str]) {
    for piece in pieces {
        assert!(text.contains(piece), "{piece:?} is not in:\n{text}");
    }
}

#[track_caller]
fn assert_steers_no_terminal(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}
