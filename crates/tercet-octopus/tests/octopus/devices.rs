//! Sound, events and the console.

use std::time::Duration;

use tercet_core::{HostError, Reply, Request};

use super::*;

/// The samples of a program whose every `nop` lasts 0.1 s.
fn samples(source: &str) -> Vec<i16> {
    let setup = Setup { wait: Duration::from_millis(100), record: true, ..Setup::default() };
    let (result, machine, _) = run(source, Limits::default(), setup, b"");
    result.unwrap();
    machine.wav().unwrap()[44..].as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
}

#[test]
fn samples_follow_the_formula() {
    for divisor in [1, 54, 55, 56, 2712, 65535, 65536_u64] {
        let tune = format!("mov {divisor} >> 8 & 255, r0\nout r0, [1]\nmov {divisor} & 255, r0\nout r0, [2]");
        let expected = (0..3 * 4410).map(|k| match k * 2 * 1_193_182 / (44_100 * divisor) % 2 {
            _ if k < 4410 || divisor < 55 => 0,
            0 => 8192,
            _ => -8192,
        });
        assert!(
            samples(&(tune + "\nnop\nmov 1, r0\nout r0, [0]\nnop\nnop")).into_iter().eq(expected),
            "{divisor}"
        );
    }
}

#[test]
fn the_tune_has_its_pitches() {
    let samples = samples(include_str!("../../../../examples/octopus/tune.oct"));
    let notes = Vec::from_iter(samples.split(|&sample| sample == 0).filter(|note| !note.is_empty()));
    let pitches = [262, 262, 392, 392, 440, 440, 392, 349, 349, 330, 330, 294, 294, 262];
    assert_eq!(notes.len(), pitches.len());
    for (note, pitch) in notes.iter().zip(pitches) {
        let half_waves = note.chunk_by(|a, b| a == b).count();
        assert!((half_waves * 22_050 / note.len()).abs_diff(pitch) <= 4, "{pitch}");
    }
}

#[test]
fn events_show_changes_and_escape_bytes() {
    let writes =
        [(0, 0), (3, 8), (0, 1), (0, 2), (1, 255), (1, 0), (2, 0), (16, 13), (16, 39), (16, 92), (16, 200)];
    let source = writes.map(|(port, value)| format!("mov {value}, r0\nout r0, [{port}]\n")).concat();
    let (_, _, host) = run(&source, Limits::default(), Setup { trace: true, ..Setup::default() }, b"");
    let events = str::from_utf8(&host.errors).unwrap().lines().filter_map(|line| line.strip_prefix("    * "));
    let prints = [r#"print "\x0D""#, r#"print "'""#, r#"print "\\""#, r#"print "\xC8""#];
    assert_eq!(Vec::from_iter(events), [&["tone 18 Hz", "tone 4679 Hz", "tone 18 Hz"][..], &prints].concat());
}

#[test]
fn a_host_may_put_off_any_request() {
    struct Reluctant(Capture, bool);
    impl Host for Reluctant {
        fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
            self.1 = !self.1;
            if self.1 { Err(HostError::Pending) } else { self.0.call(request) }
        }
    }
    let source = concat!("nop\n", include_str!("../../../../examples/octopus/echo.oct"));
    for (report, trace) in [(false, false), (false, true), (true, true)] {
        let setup = Setup { report, trace, wait: Duration::from_secs(1), ..Setup::default() };
        let (_, prompt, expected) = run(source, Limits::default(), setup, b"one");
        let mut machine = Octopus::new(program(source), Limits::default(), setup);
        let mut host = Reluctant(Capture { input: b"one".into(), ..Capture::default() }, false);
        finish(&mut machine, &mut host, 1000).unwrap();
        assert_eq!(
            (host.0.output, host.0.errors, machine.usage()),
            (expected.output, expected.errors, prompt.usage())
        );
    }
}
