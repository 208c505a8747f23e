//! Cuts a stream into batches of whole lines, sized by how earlier batches went.

use std::time::Duration;

use crate::wire::{End, Limits};

/// The most input of a batch with several lines, and about the most output.
pub const MOST_BYTES: usize = 2 << 20;

/// Long enough to hide the cost of a job, and short enough to share the work evenly.
const IDEAL_TIME: Duration = Duration::from_millis(100);

/// Input that is not yet in a batch.
#[derive(Default)]
pub struct Lines {
    buffer: Vec<u8>,
    taken: usize,
    /// The whole lines after `taken`.
    count: usize,
    pub has_ended: bool,
}

impl Lines {
    /// Adds a piece of the stream. An empty one is its end.
    pub fn push(&mut self, piece: &[u8]) {
        if self.taken >= self.buffer.len() / 2 {
            self.buffer.drain(..std::mem::take(&mut self.taken));
        }
        self.buffer.extend_from_slice(piece);
        self.count += memchr::memchr_iter(b'\n', piece).count();
        self.has_ended = piece.is_empty();
        self.count += usize::from(self.has_ended && self.buffer.last().is_some_and(|&last| last != b'\n'));
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn bytes(&self) -> usize {
        self.buffer.len() - self.taken
    }

    /// Takes one line, and as many more as the bounds allow. It gives their bytes and their number.
    pub fn cut(&mut self, most_lines: usize, most_bytes: usize) -> (Vec<u8>, usize) {
        let rest = &self.buffer[self.taken..];
        let ends = memchr::memchr_iter(b'\n', rest).map(|at| at + 1).chain([rest.len()]);
        let fitting = ends
            .zip(1..=self.count.min(most_lines))
            .take_while(|&(end, lines)| lines == 1 || end <= most_bytes);
        let (end, lines) = fitting.last().unwrap_or_default();
        self.taken += end;
        self.count -= lines;
        (rest[..end].into(), lines)
    }
}

/// How many lines the next batch should have. A line may take a microsecond or a minute, so it starts with one.
pub struct Pace {
    pub lines: usize,
    /// The quickest batch so far, which bounds what the program takes to start.
    quickest: Duration,
}

impl Pace {
    pub fn new() -> Self {
        Self { lines: 1, quickest: Duration::MAX }
    }

    /// Learns from a batch of so many `lines`. Batches stay well within the limits, which hold for each.
    pub fn learn(&mut self, lines: usize, end: &End, limits: Limits) {
        let time = Duration::from_micros(end.run_us);
        self.quickest = self.quickest.min(time);
        let ideal_us = IDEAL_TIME.max(self.quickest * 8).as_micros() as u64;
        let share = |used: u64, ideal: u64, limit: Option<u64>| {
            used as f64 / limit.map_or(ideal, |limit| ideal.min(limit / 4)).max(1) as f64
        };
        let fullness = share(end.run_us, ideal_us, limits.timeout_ms.map(|time| time.saturating_mul(1000)))
            .max(share(end.sent, MOST_BYTES as u64, limits.max_output))
            .max(share(end.usage.map_or(0, |usage| usage.fuel), u64::MAX, limits.fuel));
        let fitting = (lines as f64 / fullness.max(0.25)) as usize;
        // A batch that was short of input, or cut earlier, is no reason to shrink.
        self.lines = if fullness < 1.0 { fitting.max(self.lines) } else { fitting.max(1) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_are_whole_lines_however_the_stream_arrives() {
        for text in ["", "\n", "a", "one\r\n\ntwo two two\nthree\n", "one\n\n\nlast has no end"] {
            for (piece, most_lines, most_bytes) in [(1, 1, 99), (3, 2, 99), (99, 9, 5), (99, 9, 99)] {
                let (mut lines, mut joined) = (Lines::default(), Vec::new());
                for piece in text.as_bytes().chunks(piece).chain([&[][..]]) {
                    lines.push(piece);
                    while lines.count() > 0 {
                        let (batch, count) = lines.cut(most_lines, most_bytes);
                        assert_eq!(batch.split_inclusive(|&byte| byte == b'\n').count(), count);
                        assert!(count <= most_lines && (count == 1 || batch.len() <= most_bytes));
                        joined.extend(batch);
                        assert!(joined.ends_with(b"\n") || joined.len() == text.len());
                    }
                }
                assert_eq!(joined, text.as_bytes());
            }
        }
    }

    #[test]
    fn the_pace_finds_the_size_that_suits_the_program() {
        let settled = |start_us: u64, line_us: u64, line_bytes: u64, limits| {
            let mut pace = Pace::new();
            for _ in 0..30 {
                let lines = pace.lines as u64;
                let end =
                    End { run_us: start_us + lines * line_us, sent: lines * line_bytes, ..End::default() };
                pace.learn(pace.lines, &end, limits);
            }
            pace.lines
        };
        let none = Limits::default();
        assert!((990..=1000).contains(&settled(0, 100, 0, none)));
        assert!(settled(500_000, 100, 0, none) > 30_000, "a slow start is spread over many lines");
        assert_eq!(settled(0, 100, 1 << 20, none), 2);
        assert_eq!(settled(0, 20_000_000, 0, Limits { timeout_ms: Some(60_000), ..none }), 1);
    }
}
