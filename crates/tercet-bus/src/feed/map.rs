//! Runs the program on each batch of a stream, and writes the outputs in order, once each.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use tercet::{HostError, Stream};

use super::batches::{Lines, MOST_BYTES, Pace};
use super::dispatch::{News, Task};
use super::link::Event;
use super::{Failure, Feed, Sink};
use crate::trouble;
use crate::wire::End;

/// For each worker, so many batches may be started and not yet written. This is what bounds the memory.
const WINDOW: usize = 4;

/// The least time between batches that are short of input, so that a trickle does not make a job of each line.
const LINGER: Duration = Duration::from_millis(10);

/// A batch that is lost so often may be what ends its agents.
const MOST_LOSSES: u32 = 8;

#[derive(Default)]
pub struct Progress {
    /// The lines of input whose output is written.
    pub lines: u64,
    pub batches: u64,
    pub agents: usize,
}

/// How a map ended.
pub struct Mapped {
    /// The status and errors of the last batch, with the figures of all.
    pub end: End,
    /// The lines of the input, from 1, of the first batch whose status was not 0.
    pub failed: Option<RangeInclusive<u64>>,
}

struct Batch {
    lines: usize,
    output: Vec<(Stream, Vec<u8>)>,
    end: Option<End>,
}

type Piece = Result<Vec<u8>, HostError>;

struct Map<'a> {
    feed: &'a mut Feed,
    pieces: Receiver<Piece>,
    input: Lines,
    /// The lines of a batch, if the user has chosen.
    size: Option<usize>,
    pace: Pace,
    lines_cut: u64,
    last_cut: Option<Instant>,
    /// The batches that follow those of `progress`.
    window: VecDeque<Batch>,
    progress: Progress,
    /// After a batch has failed, only those before it matter.
    has_failed: bool,
}

impl Feed {
    /// Maps the stream that `read` gives, up to an empty piece, in batches of `size` lines or of a size that suits.
    pub fn map(
        &mut self,
        mut read: impl FnMut() -> Piece + Send + 'static,
        size: Option<usize>,
        sink: &mut dyn Sink,
    ) -> Result<Mapped, Failure> {
        let ((sender, pieces), waker) = (mpsc::sync_channel(32), self.waker.clone());
        thread::spawn(move || {
            loop {
                let piece = read();
                let is_last = !piece.as_ref().is_ok_and(|piece| !piece.is_empty());
                if sender.send(piece).is_err() || waker.send(Event::Input).is_err() || is_last {
                    return;
                }
            }
        });
        self.await_agent()?;
        Map {
            feed: self,
            pieces,
            input: Lines::default(),
            size,
            pace: Pace::new(),
            lines_cut: 0,
            last_cut: None,
            window: VecDeque::new(),
            progress: Progress::default(),
            has_failed: false,
        }
        .run(sink)
    }
}

impl Map<'_> {
    fn run(&mut self, sink: &mut dyn Sink) -> Result<Mapped, Failure> {
        let mut total = End::default();
        loop {
            // Agents get their work before the output, which may block, is written.
            self.start_batches()?;
            if let Some(Batch { lines, output, end: Some(end) }) =
                self.window.pop_front_if(|batch| batch.end.is_some())
            {
                for (stream, bytes) in output {
                    sink.write(0, stream, &bytes)?;
                }
                let lines = self.progress.lines + 1..=self.progress.lines + lines as u64;
                total = end.after(&total);
                if total.status != 0 {
                    return Ok(Mapped { end: total, failed: Some(lines) });
                }
                let agents = self.feed.known().count();
                self.progress = Progress { lines: *lines.end(), batches: self.progress.batches + 1, agents };
                sink.advance(&self.progress);
            } else if self.window.is_empty() && self.input.has_ended && self.input.count() == 0 {
                return Ok(Mapped { end: total, failed: None });
            } else if let Some(news) = self.feed.next()? {
                self.hear(news)?;
            }
        }
    }

    fn start_batches(&mut self) -> Result<(), Failure> {
        let (workers, least) = (self.feed.workers().max(1), self.size.unwrap_or(1));
        loop {
            self.read_ahead(least)?;
            if !self.is_due()
                || self.has_failed
                || self.window.len() / WINDOW >= workers
                || !self.feed.is_hungry()
            {
                return Ok(());
            }
            let most = self.feed.most_input()?;
            let (input, lines) = match self.size {
                Some(lines) => self.input.cut(lines, usize::MAX),
                None => {
                    // Towards the end batches shrink, so that the workers finish together.
                    let is_ending = self.input.has_ended && workers > 1;
                    let share = if is_ending { self.input.count().div_ceil(2 * workers) } else { usize::MAX };
                    self.input.cut(self.pace.lines.min(share), MOST_BYTES.min(most as usize))
                }
            };
            self.check_size(input.len())?;
            let number = self.progress.batches + self.window.len() as u64;
            self.feed.submit(Task {
                number,
                input: input.into(),
                lines_before: self.lines_cut,
                ..Task::default()
            });
            self.window.push_back(Batch { lines, output: Vec::new(), end: None });
            (self.lines_cut, self.last_cut) = (self.lines_cut + lines as u64, Some(Instant::now()));
        }
    }

    /// Whether there is enough input for a batch.
    fn is_due(&self) -> bool {
        let count = self.input.count();
        let is_full = count >= self.size.unwrap_or(self.pace.lines);
        let has_lingered = self.last_cut.is_none_or(|cut| cut.elapsed() >= LINGER);
        let may_be_short = self.size.is_none() && (has_lingered || self.input.bytes() >= MOST_BYTES);
        count > 0 && (is_full || may_be_short || self.input.has_ended)
    }

    /// Takes what has arrived, up to two full batches, and more if that is not yet the `least` lines of one.
    fn read_ahead(&mut self, least: usize) -> Result<(), Failure> {
        while self.input.count() < least || self.input.bytes() < 2 * MOST_BYTES {
            let Ok(piece) = self.pieces.try_recv() else { break };
            self.input.push(&piece?);
            if self.input.count() < least {
                self.check_size(self.input.bytes())?;
            }
        }
        Ok(())
    }

    fn check_size(&self, bytes: usize) -> Result<(), Failure> {
        let most = self.feed.most_input()?;
        if bytes as u64 <= most {
            return Ok(());
        }
        let what = format!("the batch that starts at line {} of the input", self.lines_cut + 1);
        Err(Failure::oversized(&what, most, "use shorter lines, or fewer with --batch"))
    }

    fn batch(&mut self, number: u64) -> &mut Batch {
        &mut self.window[(number - self.progress.batches) as usize]
    }

    fn hear(&mut self, news: News) -> Result<(), Failure> {
        match news {
            News::Output(number, stream, bytes) => match self.batch(number).output.last_mut() {
                Some((last, earlier)) if *last == stream => earlier.extend_from_slice(&bytes),
                _ => self.batch(number).output.push((stream, bytes.into())),
            },
            News::Ended(task, end, limits) => {
                let lines = self.batch(task.number).lines;
                self.pace.learn(lines, &end, limits);
                self.has_failed |= end.status != 0;
                self.batch(task.number).end = Some(end);
            }
            News::Lost(task, agent) if task.losses >= MOST_LOSSES => {
                let (first, last) =
                    (task.lines_before + 1, task.lines_before + self.batch(task.number).lines as u64);
                let message =
                    format!("input lines {first} to {last} were lost {MOST_LOSSES} times, last by {agent}");
                return Err(trouble(message, "look at the agents' logs, and at the network").into());
            }
            News::Lost(task, _) => {
                self.batch(task.number).output.clear();
                self.feed.submit(task);
            }
        }
        Ok(())
    }
}
