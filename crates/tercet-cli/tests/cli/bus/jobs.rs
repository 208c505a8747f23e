//! Single jobs.

use super::*;
use crate::{HELLO_JSON, assert_has, assert_steers_no_terminal, folder_with, stderr, stdout};

#[test]
fn feed_gives_what_run_gives() {
    let bus = Bus::new(&[]);
    let cases: [(&[u8], u8, &[&str]); 13] = [
        (b"", 0, &["examples/bund/hello.json"]),
        (b"", 0, &["examples/hec/factorial.asm"]),
        (b"text \xff\0\n", 0, &["examples/octopus/echo.oct"]),
        (b"2 10 - println", 0, &["-"]),
        (b"", 7, &["-e", r#"args println "aside" eprintln 7 exit"#, "--", "a", "é"]),
        (b"one\n", 1, &["-e", ":f { 0 1 / } register { println f } stdin.lines"]),
        (b"", 3, &["-e", "{ 1 ] 2"]),
        (b"", 3, &["missing.bund"]),
        (b"", 2, &["README.md"]),
        (b"", 4, &["--fuel", "1000", "-e", "true { true } while"]),
        (b"", 4, &["--max-output", "10", "-e", "true { 123 println true } while"]),
        (b"", 4, &["--heap", "64MiB", "--memory", "1MiB", "examples/hec/hello.asm"]),
        (b"", 0, &["--trace", "-e", "1 2 + println"]),
    ];
    for (input, status, arguments) in cases {
        let local = finish_with(input, tercet(&[&["run"], arguments].concat())).code(i32::from(status));
        assert_eq!(bus.feed_with(input, arguments).get_output(), local.get_output(), "{arguments:?}");
    }
    assert_has(stderr(&bus.feed(&["--stats", "-e", "1 2 +"])), &["fuel         3\n"]);
}

#[test]
fn the_command_line_of_bundvm_works() {
    let (bus, folder) = (Bus::new(&[]), folder_with(&[("hello.txt", HELLO_JSON)]));
    let path = folder.path().join("hello.txt").display().to_string();
    for source in
        [&["--eval", HELLO_JSON][..], &["--stdin"], &["--file", &path], &["--url", &format!("file://{path}")]]
    {
        let before = [
            "--bus",
            &bus.endpoint,
            "--disable-multicast-scout",
            "--set-connect-mode",
            "feed",
            "--wait",
            "50s",
        ];
        finish_with(HELLO_JSON, tercet(&[&before, source].concat())).success().stdout("hello\n");
    }
    let mut command = tercet(&["feed", "--wait", "50s", "--eval", HELLO_JSON]);
    command.env("ZENOH_ADDRESS", &bus.endpoint);
    finish_with("", command).success().stdout("hello\n");
}

#[test]
fn no_job_gets_more_than_the_agent_gives_or_harms_the_next() {
    let bus = Bus::new(&["--memory", "1MiB", "--max-output", "1MiB", "--max-request", "4MiB"]);
    let more = ["--memory", "1GiB", "--max-output", "1GiB"];
    for (input, status, word, arguments) in [
        (String::new(), 4, "timeout", &["--timeout", "100ms", "-e", "true { true } while"][..]),
        (String::new(), 4, "output", &["-e", r#"true { "many many words" println true } while"#]),
        (String::new(), 4, "memory", &["-e", r#""x" true { dup + true } while"#]),
        ("[ 1 ] drop ".repeat(200_000), 4, "memory", &["-"]),
        (String::new(), 1, "--allow-read", &["-e", r#""/no/such/file" file"#]),
        (String::new(), 2, "tercet agent", &["--allow-env", "-e", "1"]),
        ("x".repeat(4 << 20), 3, "--map", &["-e", "1"]),
        (" ".repeat(4 << 20), 3, "--max-request", &["-"]),
        (String::new(), 1, "leak", &["-e", "leak"]),
    ] {
        let failed = bus.feed_with(input, &[&more, arguments].concat()).code(status);
        assert_has(stderr(&failed), &[word]);
        assert!(stdout(&failed).len() <= 1 << 20);
        bus.feed(&["-e", ":leak { 42 } register leak println"]).success().stdout("42\n");
    }
    let brief = Bus::new(&["--timeout", "100ms"]);
    assert_has(stderr(&brief.feed(&["--timeout", "1h", "-e", "600 sleep"]).code(4)), &["timeout"]);
}

#[test]
fn agents_are_listed_chosen_or_all_used() {
    let bus = Bus::new(&[]);
    let other = bus.join("b");
    other.create("mark");
    let listed = bus.feed(&["--list"]).success();
    assert_eq!(
        stdout(&listed).lines().map(|line| line.split(' ').next().unwrap()).collect::<Vec<_>>(),
        ["b", "hub"]
    );
    let is_marked = r#""mark" fs.is_file println"#;
    bus.feed(&["--to", "b", "-e", is_marked]).stdout("true\n");
    bus.feed(&["--to", "hub", "-e", is_marked]).stdout("false\n");
    assert_has(stderr(&bus.feed(&["--to", "c", "--wait", "1ms", "-e", "1"]).code(1)), &["no agent named c"]);

    let all = bus.feed(&["--all", "-e", r#"1 println 2 print "mark" fs.is_file { oops } if"#]).code(1);
    let mut lines: Vec<_> = stdout(&all).lines().collect();
    lines.sort_unstable();
    assert_eq!(lines, ["b: 1", "b: 2", "hub: 1", "hub: 2"]);
    assert!(stderr(&all).contains("oops") && stderr(&all).lines().all(|line| line.starts_with("b: ")));
}

#[test]
fn a_job_goes_round_a_busy_agent_or_waits_its_turn() {
    let bus = Bus::new(&[]);
    let mut first = Running::closed(bus.command(&["-e", GATED]));
    until(|| bus.hub.has("started"));
    let mut second = Running::closed(bus.command(&["--to", "hub", "-e", "2 println"]));
    bus.hub.await_log("no worker came free");
    let _other = bus.join("b");
    bus.feed_with("x\ny\n", &["--map", "-e", "{ println } stdin.lines"]).success().stdout("x\ny\n");
    bus.hub.create("go");
    assert_eq!((first.status(), second.status()), (Some(0), Some(0)));
    assert_eq!(second.read("stdout"), "2\n");
}

#[test]
fn a_feed_that_ends_cancels_its_job() {
    let bus = Bus::new(&["--timeout", "1h"]);
    for (signal, status) in [(Signal::INT, Some(130)), (Signal::KILL, None)] {
        let mut feed = Running::closed(bus.command(&["-e", "1 println true { true } while"]));
        until(|| feed.read("stdout") == "1\n");
        feed.signal(signal);
        assert_eq!(feed.status(), status);
        bus.feed(&["-e", "2 println"]).success().stdout("2\n");
    }
}

#[test]
fn a_job_whose_agent_dies_is_not_run_again() {
    let bus = Bus::new(&[]);
    let doomed = bus.join("b");
    let mut feed = Running::closed(bus.command(&["--to", "b", "-e", GATED]));
    until(|| doomed.has("started"));
    doomed.signal(Signal::KILL);
    assert_eq!(feed.status(), Some(1));
    assert_has(&feed.read("stderr"), &["the agent b was lost"]);
}

#[test]
fn the_log_has_one_line_of_plain_text_for_each_job() {
    let name = "a\n\u{1b}[2J\" status=0.bund";
    let (bus, folder) = (Bus::new(&[]), folder_with(&[(name, "5 exit")]));
    bus.feed(&[folder.path().join(name).to_str().unwrap()]).code(5);
    bus.hub.await_log("status=5");
    let log = bus.hub.read("stderr");
    assert_steers_no_terminal(&log);
    assert_eq!(log.lines().count(), 2, "{log}");
    assert_has(&log, &[r#"a\n\u{1b}[2J\" status=0.bund" sha256="#]);
}
