//! A machine that can be put at any step of its run: from a checkpoint, with the host's replies replayed.

mod checkpoints;
mod spool;
mod tape;

use std::time::{Duration, Instant};

use checkpoints::{Checkpoint, Checkpoints};
use tape::Tape;
use tercet::{Host, Interrupt, Limit, Progress, Request, Stop, Stream};

use crate::Halt;
use crate::target::{Marks, Target};

/// The least running time between two checkpoints.
const INTERVAL: Duration = Duration::from_millis(10);

/// How many times longer the machine runs between two checkpoints than it takes to make one.
const RUN_PER_COPY: u32 = 3;

pub struct History {
    machine: Box<dyn Target>,
    tape: Tape,
    checkpoints: Checkpoints,
    marks: Marks,
    furthest: u64,
    /// The exit status, while the machine stands at its end.
    finished: Option<u8>,
    /// The step count before the failing step, once it is known.
    failure: Option<(u64, Stop)>,
    /// The budget for going over the run again, once it has run out of fuel. A machine says so as soon as its
    /// last unit is spent, so it takes one unit more to stand still after that step.
    budget: Option<u64>,
    /// The running time since the last checkpoint, and that at which the next is due.
    unsaved: Duration,
    interval: Duration,
}

pub fn no_memory() -> Stop {
    Stop::Limit(Limit::Memory, Box::new(Limit::Memory.diagnostic()))
}

impl History {
    pub fn new(start: Box<dyn Target>, host: Box<dyn Host>, interrupt: Interrupt) -> Result<Self, Stop> {
        let mut history = Self {
            machine: start.replica().ok_or_else(no_memory)?,
            tape: Tape::new(host, interrupt),
            checkpoints: Checkpoints::new(Checkpoint { machine: start, cursor: Default::default() }),
            marks: Marks::default(),
            furthest: 0,
            finished: None,
            failure: None,
            budget: None,
            unsaved: Duration::ZERO,
            interval: INTERVAL,
        };
        history.restore(0).map(|()| history).or(Err(no_memory()))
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

    /// Makes [`History::advance`] end at these.
    pub fn set_marks(&mut self, marks: Marks) {
        if self.marks != marks {
            self.machine.set_marks(&marks);
            self.marks = marks;
        }
    }

    /// Goes on with another machine.
    fn adopt(&mut self, machine: Box<dyn Target>, cursor: tape::Cursor) {
        // Time runs out only between new steps, so that the old ones can always be made again.
        let mut patient = self.tape.interrupt.clone();
        patient.deadline = None;
        (self.machine, self.tape.cursor, self.finished) = (machine, cursor, None);
        self.machine.set_marks(&self.marks);
        self.machine.set_interrupt(patient);
    }

    /// Makes [`History::advance`] pause once before each wait of the program's, so that a face can be drawn first.
    pub fn announce_waits(&mut self) {
        self.tape.announces = true;
    }

    /// Whether the next step is such a wait.
    pub fn is_about_to_wait(&self) -> bool {
        self.tape.has_announced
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
        let is_cut_short = !self.tape.turned_away
            && self.interrupt().is_cancelled()
            && matches!(stop, Stop::Limit(Limit::Cancelled, _));
        let was_paused = self.tape.turned_away || is_cut_short;
        if matches!(stop, Stop::Limit(Limit::Fuel, _)) {
            self.budget = Some(self.machine.machine().usage().fuel + 1);
        }
        // A long step that was cut short must not be tried again.
        let mut goal = self.machine.steps().saturating_sub(is_cut_short.into());
        loop {
            if let Some((machine, cursor)) = self.revisit(goal) {
                self.adopt(machine, cursor);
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

    /// A copy of the last checkpoint at or before `step`, unless memory runs out.
    fn copy_before(&self, step: u64) -> Option<(Box<dyn Target>, tape::Cursor)> {
        let checkpoint = self.checkpoints.before(step);
        let mut machine = checkpoint.machine.replica()?;
        if let Some(budget) = self.budget {
            machine.set_budget(budget);
        }
        Some((machine, checkpoint.cursor))
    }

    /// Another machine, at a step that has been reached before.
    pub fn revisit(&mut self, step: u64) -> Option<(Box<dyn Target>, tape::Cursor)> {
        let (mut machine, cursor) = self.copy_before(step)?;
        let own = std::mem::replace(&mut self.tape.cursor, cursor);
        let mut progress = Ok(Progress::Paused);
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
        let (machine, cursor) = self.copy_before(step).ok_or_else(|| Halt::Fault(no_memory()))?;
        self.adopt(machine, cursor);
        self.unsaved = Duration::ZERO;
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
