//! A machine that can be put at any step of its run: from a checkpoint, with the host's replies replayed.

mod checkpoints;
mod spool;
mod tape;

use std::time::{Duration, Instant};

use checkpoints::{Checkpoint, Checkpoints};
use tape::Tape;
use tercet::{Host, Interrupt, Limit, Progress, Request, Stop, Stream};

use crate::Halt;
use crate::target::Target;

/// The least running time between two checkpoints.
const INTERVAL: Duration = Duration::from_millis(10);

/// How many times longer the machine runs between two checkpoints than it takes to make one.
const RUN_PER_COPY: u32 = 2;

pub struct History {
    machine: Box<dyn Target>,
    tape: Tape,
    checkpoints: Checkpoints,
    marks: Vec<u64>,
    furthest: u64,
    /// The exit status, while the machine stands at its end.
    finished: Option<u8>,
    /// The step count before the failing step, once it is known.
    failure: Option<(u64, Stop)>,
    /// The running time since the last checkpoint, and that at which the next is due.
    unsaved: Duration,
    interval: Duration,
}

pub fn no_memory() -> Stop {
    Stop::Limit(Limit::Memory, Box::new(Limit::Memory.diagnostic()))
}

impl History {
    pub fn new(start: Box<dyn Target>, host: Box<dyn Host>, interrupt: Interrupt) -> Result<Self, Stop> {
        Ok(Self {
            machine: start.replica().ok_or_else(no_memory)?,
            tape: Tape::new(host, interrupt),
            checkpoints: Checkpoints::new(Checkpoint { machine: start, cursor: Default::default() }),
            marks: Vec::new(),
            furthest: 0,
            finished: None,
            failure: None,
            unsaved: Duration::ZERO,
            interval: INTERVAL,
        })
    }

    pub fn target(&self) -> &dyn Target {
        &*self.machine
    }

    pub fn interrupt(&self) -> &Interrupt {
        &self.tape.interrupt
    }

    /// The highest step count so far.
    pub fn furthest(&self) -> u64 {
        self.furthest
    }

    /// The last `most` bytes that the program had printed by now.
    pub fn printed(&mut self, most: u64) -> &[u8] {
        self.tape.printed(most)
    }

    /// Why no step can follow, if that is known.
    pub fn ending(&self) -> Option<Halt> {
        let failure = self.failure.as_ref().filter(|(step, _)| *step == self.machine.steps());
        self.finished.map(Halt::Finished).or_else(|| failure.map(|(_, stop)| Halt::Fault(stop.clone())))
    }

    /// Makes [`History::advance`] end before these spots.
    pub fn set_marks(&mut self, marks: &[u64]) {
        if self.marks != marks {
            self.marks = marks.into();
            self.machine.set_marks(marks);
        }
    }

    /// Makes at least one step and at `most` so many.
    #[inline]
    pub fn advance(&mut self, mut most: u64) -> Result<(), Halt> {
        if self.finished.is_some() || self.failure.is_some() {
            self.ending().map_or(Ok(()), Err)?;
            most = self.failure.as_ref().map_or(most, |(step, _)| most.min(step - self.machine.steps()));
        }
        match self.machine.advance(&mut self.tape, most) {
            Ok(Progress::Finished(status)) => Err(Halt::Finished(*self.finished.insert(status))),
            Ok(_) => Ok(()),
            Err(stop) => Err(self.recover(stop)),
        }
    }

    /// A failing step leaves the machine half changed, so this finds the last state that can be reached whole.
    #[cold]
    fn recover(&mut self, stop: Stop) -> Halt {
        let (was_paused, mut goal) = (self.tape.turned_away, self.machine.steps());
        loop {
            if let Some((mut machine, cursor)) = self.revisit(goal) {
                machine.set_marks(&self.marks);
                (self.machine, self.tape.cursor) = (machine, cursor);
                break;
            }
            // Only a lack of memory keeps the start from being reached.
            let Some(earlier) = goal.checked_sub(1).filter(|&earlier| earlier + 16 > self.machine.steps())
            else {
                break;
            };
            goal = earlier;
        }
        self.tape.turned_away = false;
        if was_paused {
            return Halt::Paused;
        }
        self.fail(stop)
    }

    /// Ends the run where the machine stands.
    pub fn fail(&mut self, stop: Stop) -> Halt {
        self.failure = Some((self.machine.steps(), stop.clone()));
        Halt::Fault(stop)
    }

    /// Another machine, at a step that has been reached before.
    pub fn revisit(&mut self, step: u64) -> Option<(Box<dyn Target>, tape::Cursor)> {
        let checkpoint = self.checkpoints.before(step);
        let mut machine = checkpoint.machine.replica()?;
        let (own, mut progress) =
            (std::mem::replace(&mut self.tape.cursor, checkpoint.cursor), Ok(Progress::Paused));
        self.tape.sealed = true;
        while progress == Ok(Progress::Paused) && machine.steps() < step {
            progress = machine.advance(&mut self.tape, step - machine.steps());
        }
        self.tape.sealed = false;
        let cursor = std::mem::replace(&mut self.tape.cursor, own);
        (progress == Ok(Progress::Paused)).then_some((machine, cursor))
    }

    /// Goes back to the last checkpoint at or before `step`.
    pub fn restore(&mut self, step: u64) -> Result<(), Halt> {
        let checkpoint = self.checkpoints.before(step);
        self.machine = checkpoint.machine.replica().ok_or_else(|| Halt::Fault(no_memory()))?;
        self.machine.set_marks(&self.marks);
        (self.tape.cursor, self.finished, self.unsaved) = (checkpoint.cursor, None, Duration::ZERO);
        Ok(())
    }

    /// Notes that the machine has run for some `time`, and makes a checkpoint if one is due.
    pub fn account(&mut self, time: Duration) {
        let step = self.machine.steps();
        (self.furthest, self.unsaved) = (self.furthest.max(step), self.unsaved + time);
        if self.unsaved >= self.interval {
            let started = Instant::now();
            self.save();
            self.interval = INTERVAL.max(RUN_PER_COPY * started.elapsed());
        }
    }

    /// Makes a checkpoint now.
    pub fn save(&mut self) {
        let step = self.machine.steps();
        self.unsaved = Duration::ZERO;
        if self.finished.is_none()
            && self.checkpoints.before(step).machine.steps() < step
            && let Some(machine) = self.machine.replica()
        {
            self.checkpoints.add(Checkpoint { machine, cursor: self.tape.cursor }, self.furthest);
        }
    }

    /// Has the face show what it holds of the program's output.
    pub fn flush(&mut self) {
        drop(self.tape.host.call(Request::Flush(Stream::Output)));
    }
}
