//! `agent` and `feed` as real processes. Each test has loopback ports of its own.

mod agents;
mod jobs;
mod map;

use std::fs::{self, File};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use assert_cmd::assert::Assert;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::{PATIENCE, tercet};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// Says that it has started, in the folder of its agent, and waits there for the file `go`.
const GATED: &str =
    r#""" "started" file.write  true { 0.01 sleep "go" fs.is_file not } while  "done" println"#;

fn free_endpoint(protocol: &str) -> String {
    format!("{protocol}/{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

#[track_caller]
fn until(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        sleep(Duration::from_millis(10));
    }
}

/// A process in a folder of its own, which also holds what it prints. It ends with the test.
struct Running {
    child: Child,
    folder: TempDir,
}

impl Running {
    fn start(mut command: Command) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let file = |name| File::create(folder.path().join(name)).unwrap();
        command.current_dir(&folder).stdin(Stdio::piped()).stdout(file("stdout")).stderr(file("stderr"));
        Self { child: command.spawn().unwrap(), folder }
    }

    /// The same, with no input.
    fn closed(command: Command) -> Self {
        let mut running = Self::start(command);
        running.child.stdin = None;
        running
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn has(&self, name: &str) -> bool {
        self.folder.path().join(name).exists()
    }

    fn create(&self, name: &str) {
        fs::write(self.folder.path().join(name), "").unwrap();
    }

    #[track_caller]
    fn await_log(&self, text: &str) {
        until(|| self.read("stderr").contains(text));
    }

    fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    fn status(&mut self) -> Option<i32> {
        until(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
        if std::thread::panicking() {
            eprintln!("{:.3000}", self.read("stderr"));
        }
    }
}

/// An agent with one worker, whose jobs may use its folder. None if it ends before it is ready.
fn agent(name: &str, options: &[&str]) -> Option<Running> {
    let own = ["agent", "--name", name, "-n", "1", "--allow-read", ".", "--allow-write", "."];
    let mut agent = Running::closed(tercet(&[&own, options].concat()));
    until(|| agent.read("stderr").contains("ready") || agent.child.try_wait().unwrap().is_some());
    agent.read("stderr").contains("ready").then_some(agent)
}

/// An endpoint, and the agent named `hub` that listens there.
struct Bus {
    endpoint: String,
    hub: Running,
}

impl Bus {
    fn new(options: &[&str]) -> Self {
        let protocol = if options.contains(&"--tls-ca") { "tls" } else { "tcp" };
        // Another test may take the port first.
        let attempt = |_| {
            let endpoint = free_endpoint(protocol);
            Some(Self { hub: agent("hub", &[&["--listen", &endpoint], options].concat())?, endpoint })
        };
        (0..5).find_map(attempt).expect("the agent starts")
    }

    fn join(&self, name: &str) -> Running {
        agent(name, &["--bus", &self.endpoint]).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        tercet(&[&["feed", "--bus", &self.endpoint, "--wait", "50s"], arguments].concat())
    }

    fn feed(&self, arguments: &[&str]) -> Assert {
        self.feed_with("", arguments)
    }

    fn feed_with(&self, input: impl Into<Vec<u8>>, arguments: &[&str]) -> Assert {
        finish_with(input, self.command(arguments))
    }
}

fn finish_with(input: impl Into<Vec<u8>>, command: Command) -> Assert {
    assert_cmd::Command::from_std(command).current_dir(ROOT).timeout(PATIENCE).write_stdin(input).assert()
}
