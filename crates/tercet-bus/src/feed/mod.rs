//! A feed: runs one program on one agent, on each, or on the batches of a stream.

mod batches;
mod dispatch;
mod link;
mod map;

use tercet::{Diagnostic, HostError, Stop, Stream, status};

pub use self::dispatch::Feed;
use self::dispatch::{News, Task};
pub use self::map::{Mapped, Progress};
use crate::wire::{Bytes, End, Info};
use crate::{Trouble, trouble};

/// Why a feed ended before its jobs did.
#[derive(Debug)]
pub struct Failure {
    pub status: u8,
    pub error: Box<Diagnostic>,
}

impl Failure {
    fn new(status: u8, error: Diagnostic) -> Self {
        Self { status, error: Box::new(error) }
    }

    fn oversized(what: &str, most: u64, help: &str) -> Self {
        let message = format!("{what} is too large for one job, which may carry {most} bytes");
        Self::new(status::REFUSED, Diagnostic::error("size", message).help(help))
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        let stop = Stop::from(error);
        Self::new(status::of_stop(&stop), stop.diagnostic().clone())
    }
}

impl From<Trouble> for Failure {
    fn from(error: Trouble) -> Self {
        Self { status: status::FAULT, error }
    }
}

/// Takes what jobs print. Its error ends the feed.
pub trait Sink {
    /// `job` counts from 0.
    fn write(&mut self, job: usize, stream: Stream, bytes: &[u8]) -> Result<(), HostError>;

    /// Hears how far a map has come, after each batch.
    fn advance(&mut self, _: &Progress) {}
}

/// The agents that are to run a job each. With none, one job goes to any agent.
#[derive(Default)]
pub struct Crew(Vec<(String, Info)>);

impl Crew {
    /// In the order of their names, and of their jobs.
    pub fn agents(&self) -> impl Iterator<Item = &Info> {
        self.0.iter().map(|(_, info)| info)
    }
}

impl Feed {
    /// Waits for an agent, and gives all that are there.
    pub fn everyone(&mut self) -> Result<Crew, Failure> {
        self.gather(true)?;
        let mut crew: Vec<_> = self.known().map(|(key, info)| (key.clone(), info.clone())).collect();
        crew.sort_by(|(_, one), (_, other)| one.name.cmp(&other.name));
        Ok(Crew(crew))
    }

    /// Waits until one agent is there.
    pub fn await_agent(&mut self) -> Result<(), Failure> {
        self.gather(false)
    }

    /// Takes pieces from `read` up to an empty one, unless they are more than the agents take.
    pub fn read_whole(
        &mut self,
        mut read: impl FnMut() -> Result<Vec<u8>, HostError>,
    ) -> Result<Bytes, Failure> {
        let (most, mut input) = (self.most_input()?, Vec::new());
        loop {
            let piece = read()?;
            if piece.is_empty() {
                return Ok(input.into());
            }
            input.extend(piece);
            if input.len() as u64 > most {
                return Err(Failure::oversized("the input", most, "use --map, which sends it in batches"));
            }
        }
    }

    /// Runs the jobs of a crew, and gives how each ended. Output is passed on as it comes, so none is run again.
    pub fn run(
        &mut self,
        crew: &Crew,
        input: &Bytes,
        sink: &mut dyn Sink,
    ) -> Result<Vec<Result<End, Trouble>>, Failure> {
        let count = crew.0.len().max(1);
        for number in 0..count {
            let agent = crew.0.get(number).map(|(key, _)| key.clone());
            self.submit(Task { number: number as u64, input: input.clone(), agent, ..Task::default() });
        }
        let mut ends = std::collections::BTreeMap::new();
        while ends.len() < count {
            match self.next()? {
                Some(News::Output(job, stream, bytes)) => {
                    sink.write(job as usize, stream, &bytes)?;
                }
                Some(News::Ended(task, end, _)) => drop(ends.insert(task.number, Ok(end))),
                Some(News::Lost(task, agent)) => {
                    let message = format!("the agent {agent} was lost before the job ended");
                    ends.insert(
                        task.number,
                        Err(trouble(message, "part of the job may have run; feed it again if that is safe")),
                    );
                }
                None => {}
            }
        }
        Ok(ends.into_values().collect())
    }
}
