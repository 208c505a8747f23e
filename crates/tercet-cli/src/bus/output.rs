//! Writes what the jobs of a feed print.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use tercet::host::System;
use tercet::{Host, HostError, Request, Stream};
use tercet_bus::feed::{Progress, Sink};

use crate::console::obeys_escapes;

/// The least time between two reports of progress.
const PERIOD: Duration = Duration::from_millis(100);

/// Returns to the start of a terminal's line, and clears it.
const ERASE: &str = "\r\x1b[K";

fn send(host: &mut System, stream: Stream, bytes: &[u8]) -> Result<(), HostError> {
    host.call(Request::Write(stream, bytes))?;
    host.call(Request::Flush(stream)).map(drop)
}

/// Passes output on as it is, and shows a map's progress beneath it on a terminal.
pub struct Plain<'a> {
    host: &'a mut System,
    /// None if no terminal would show it.
    next_report: Option<Instant>,
    shares_terminal: bool,
    is_reporting: bool,
    is_mid_line: bool,
}

impl<'a> Plain<'a> {
    pub fn new(host: &'a mut System) -> Self {
        let next_report = obeys_escapes(io::stderr()).then(Instant::now);
        Self {
            host,
            next_report,
            shares_terminal: io::stdout().is_terminal(),
            is_reporting: false,
            is_mid_line: false,
        }
    }

    fn erase_report(&mut self) {
        if std::mem::take(&mut self.is_reporting) {
            let _ = self.host.deliver(Stream::Error, ERASE);
        }
    }
}

impl Sink for Plain<'_> {
    fn write(&mut self, _: usize, stream: Stream, bytes: &[u8]) -> Result<(), HostError> {
        if stream == Stream::Error || self.shares_terminal {
            self.erase_report();
            self.is_mid_line = !bytes.ends_with(b"\n");
        }
        send(self.host, stream, bytes)
    }

    fn advance(&mut self, Progress { lines, batches, agents }: &Progress) {
        let now = Instant::now();
        if self.next_report.is_some_and(|next| next <= now || !self.is_reporting) && !self.is_mid_line {
            (self.next_report, self.is_reporting) = (Some(now + PERIOD), true);
            let report = format!("{ERASE}lines: {lines}, batches: {batches}, agents: {agents}");
            let _ = self.host.deliver(Stream::Error, &report);
        }
    }
}

impl Drop for Plain<'_> {
    fn drop(&mut self) {
        self.erase_report();
    }
}

/// Heads each line with the name of its agent, and keeps the lines of different agents apart.
pub struct Headed<'a> {
    host: &'a mut System,
    /// For each job: the name, and the unfinished lines of its output and its errors.
    jobs: Vec<(&'a str, [Vec<u8>; 2])>,
}

impl<'a> Headed<'a> {
    pub fn new(host: &'a mut System, names: impl Iterator<Item = &'a str>) -> Self {
        Self { host, jobs: names.map(|name| (name, Default::default())).collect() }
    }

    /// Ends the lines that a job has left unfinished.
    pub fn finish(&mut self, job: usize) -> Result<(), HostError> {
        for stream in [Stream::Output, Stream::Error] {
            if !self.jobs[job].1[stream as usize].is_empty() {
                self.write(job, stream, b"\n")?;
            }
        }
        Ok(())
    }
}

impl Sink for Headed<'_> {
    fn write(&mut self, job: usize, stream: Stream, bytes: &[u8]) -> Result<(), HostError> {
        let (name, unfinished) = &mut self.jobs[job];
        let (line, mut lines) = (&mut unfinished[stream as usize], Vec::new());
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                lines.extend(name.bytes().chain(*b": ").chain(line.drain(..)));
            }
        }
        send(self.host, stream, &lines)
    }
}
