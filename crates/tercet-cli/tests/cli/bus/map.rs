//! `feed --map`

use std::io::Write;

use super::*;
use crate::{assert_has, stderr, stdout};

/// Copies its input. On an agent whose folder has the file `trap`, it prints half an answer and hangs.
const COPY: &str = r#""trap" fs.is_file { "half" println "" "trapped" file.write 600 sleep } if
    "" "used" file.write  { println } stdin.lines"#;

/// Gives a map more lines until `condition` holds, does `then`, and expects each line back once and in order.
fn copies_every_line(mut feed: Running, mut condition: impl FnMut() -> bool, then: impl FnOnce()) {
    let (mut input, mut sent) = (feed.child.stdin.take().unwrap(), String::new());
    until(|| {
        let lines: String = (0..20).map(|line| format!("{} {line}\n", sent.len())).collect();
        input.write_all(lines.as_bytes()).unwrap();
        sent += &lines;
        condition()
    });
    then();
    drop(input);
    assert_eq!(feed.status(), Some(0));
    assert!(feed.read("stdout") == sent && feed.read("stderr").is_empty());
}

#[test]
fn two_agents_filter_events_as_one_run_does() {
    let bus = Bus::new(&[]);
    let other = bus.join("b");
    let event = |id| {
        let (status, latency) = (200 + id % 4 * 100, id % 1100);
        let request = format!(r#""request":{{"status":{status},"path":"/é"}}"#);
        format!(r#"{{"id":{id},"source":{{"host":"h"}},{request},"metrics":{{"latency_ms":{latency}}}}}"#)
    };
    let events = format!("\u{feff}{}", (0..30_000).map(event).collect::<Vec<_>>().join("\r\n"));
    let local = finish_with(&*events, tercet(&["run", "bench/events/filter.bund"])).success();
    let mapped = bus.feed_with(events, &["--map", "bench/events/filter.bund"]).success();
    assert!(stdout(&mapped) == stdout(&local) && stdout(&local).lines().count() > 7500);
    other.await_log("status=0");
    bus.hub.await_log("status=0");
    bus.feed(&["--map", "-e", "1 println"]).success().stdout("");
}

#[test]
fn the_readmes_map_prints_what_one_run_does() {
    let root = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
    let line = readme.lines().find(|line| line.starts_with("tercet feed ")).unwrap();
    let [_, _, option, program, "<", input, "#", ..] = line.split_whitespace().collect::<Vec<_>>()[..] else {
        panic!("{line}")
    };
    let input = std::fs::read_to_string(root.join(input)).unwrap();
    let local = finish_with(&*input, tercet(&["run", program])).success();
    let mapped = Bus::new(&[]).feed_with(input, &[option, program]).success();
    assert!(stdout(&mapped) == stdout(&local) && !stdout(&local).is_empty());
}

fn outlives(signal: Signal) {
    let bus = Bus::new(&["--timeout", "1h"]);
    let victim = bus.join("b");
    victim.create("trap");
    let feed = Running::start(bus.command(&["--map", "-e", COPY]));
    copies_every_line(feed, || victim.has("trapped"), || victim.signal(signal));
}

#[test]
fn the_batch_of_a_killed_agent_goes_to_another() {
    outlives(Signal::KILL);
}

#[test]
fn the_batch_of_a_suspended_agent_goes_to_another() {
    outlives(Signal::STOP);
}

#[test]
fn an_agent_that_joins_late_gets_work() {
    let bus = Bus::new(&[]);
    let (feed, mut late) = (Running::start(bus.command(&["--map", "-e", COPY])), None);
    let is_used = || bus.hub.has("used") && late.get_or_insert_with(|| bus.join("b")).has("used");
    copies_every_line(feed, is_used, || ());
}

#[test]
fn a_feed_turns_to_its_spare_endpoint() {
    let (first, spare) = (Bus::new(&[]), Bus::new(&[]));
    first.hub.create("trap");
    let feed = Running::start(first.command(&["--bus", &spare.endpoint, "--map", "-e", COPY]));
    copies_every_line(feed, || first.hub.has("trapped"), || first.hub.signal(Signal::KILL));
}

#[test]
fn a_batch_that_fails_ends_the_run_and_names_its_lines() {
    let bus = Bus::new(&[]);
    let _other = bus.join("b");
    let input = "1\n2\n3\n4\n5\n}\n7\n8\n9\n";
    let failed = bus.feed_with(input, &["--map", "--batch", "4", "-e", "{ println } stdin.json"]).code(1);
    assert_eq!(stdout(&failed), "1\n2\n3\n4\n5\n");
    assert_has(stderr(&failed), &["line 6", "input lines 5 to 8"]);
    assert_has(stderr(&bus.feed_with(input, &["--map", "-e", "9 exit"]).code(9)), &["input lines 1 to 1"]);
    bus.feed(&["--map", "-"]).code(2);
}

#[test]
fn an_endless_line_is_refused() {
    let bus = Bus::new(&["--max-request", "64KiB"]);
    let failed = bus.feed_with("x".repeat(1 << 20), &["--map", "-e", "1"]).code(3);
    assert_has(stderr(&failed), &["line 1", "too large"]);
}
