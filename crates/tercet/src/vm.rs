//! A running program of any machine, and the one loop that drives it.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use tercet_core::Progress;

use crate::{Diagnostic, Host, HostError, Interrupt, Machine, Position, Request, Stop, Stream};

/// The least and the most fuel between two looks at the interrupt.
const SLICE: RangeInclusive<u64> = 1 << 17..=1 << 21;

/// About the longest that a slice lasts, and that output waits in the host's buffer.
const PERIOD: Duration = Duration::from_millis(10);

/// The machine inside a [`Vm`], for what only one kind of machine offers.
pub enum Engine {
    /// The BUND machine.
    Bund(Box<crate::bund::Vm>),
    /// The HEC machine.
    Hec(Box<crate::hec::Hec>),
    /// The Octopus machine.
    Octopus(Box<crate::octopus::Octopus>),
}

/// A program with its state. [`Program::start`](crate::Program::start) makes one.
pub struct Vm {
    pub(crate) engine: Engine,
    pub(crate) interrupt: Interrupt,
}

/// Why a run returned without an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The program ended, with this exit status.
    Finished(u8),
    /// The host answered [`HostError::Pending`]. The next run repeats the request.
    Waiting,
}

/// Sees each instruction before it runs. It may write through the host, and its error ends the run.
pub type Observer<'a> = &'a mut dyn FnMut(&Position, &mut dyn Host) -> Result<(), HostError>;

impl Vm {
    /// The machine as its own type.
    pub fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The machine as its own type, to change it.
    pub fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Lets a BUND machine take more code after its program, under `interrupt` from now on.
    pub fn keep_open(&mut self, interrupt: &Interrupt) {
        if let Engine::Bund(machine) = &mut self.engine {
            machine.keep_open(interrupt.clone());
            self.interrupt = interrupt.clone();
        }
    }

    /// The machine's usage, position, frames and state.
    pub fn machine(&self) -> &dyn Machine {
        match &self.engine {
            Engine::Bund(machine) => &**machine,
            Engine::Hec(machine) => &**machine,
            Engine::Octopus(machine) => &**machine,
        }
    }

    fn machine_mut(&mut self) -> &mut dyn Machine {
        match &mut self.engine {
            Engine::Bund(machine) => &mut **machine,
            Engine::Hec(machine) => &mut **machine,
            Engine::Octopus(machine) => &mut **machine,
        }
    }

    /// Runs until the program ends, faults, meets a limit or waits for the host.
    pub fn run(&mut self, host: &mut dyn Host) -> Result<Outcome, Stop> {
        self.drive(host, None)
    }

    /// The same as [`Vm::run`], one instruction at a time.
    pub fn trace(&mut self, host: &mut dyn Host, observer: Observer<'_>) -> Result<Outcome, Stop> {
        self.drive(host, Some(observer))
    }

    fn drive(&mut self, host: &mut dyn Host, mut observer: Option<Observer<'_>>) -> Result<Outcome, Stop> {
        let mut slice = *SLICE.start();
        let mut flushed = Instant::now();
        loop {
            self.interrupt.check().map_err(|limit| self.stop(limit.into()))?;
            if let Some(observer) = &mut observer
                && let Some(position) = self.machine().position()
            {
                observer(&position, host).map_err(|error| self.stop(error))?;
            }
            let started = Instant::now();
            match self.machine_mut().run(host, if observer.is_some() { 1 } else { slice })? {
                Progress::Finished(status) => return Ok(Outcome::Finished(status)),
                Progress::Waiting => return Ok(Outcome::Waiting),
                Progress::Paused => {}
            }
            let ended = Instant::now();
            // A unit of fuel lasts a hundred times longer in some code than in other.
            slice = if ended - started < PERIOD { slice * 2 } else { slice / 2 };
            slice = slice.clamp(*SLICE.start(), *SLICE.end());
            // A program that prints and then computes for an hour shows its output now.
            if ended - flushed >= PERIOD {
                flush(host).map_err(|error| self.stop(error))?;
                flushed = ended;
            }
        }
    }

    /// Ends the run between two instructions, and says where.
    fn stop(&self, error: HostError) -> Stop {
        let Position { place, address, .. } = self.machine().position().unwrap_or_default();
        let mut stop = Stop::from(error);
        match &self.engine {
            Engine::Bund(_) => {}
            Engine::Hec(machine) => machine.core().locate(&mut stop),
            Engine::Octopus(machine) => return machine.locate(stop),
        }
        let (Stop::Fault(diagnostic) | Stop::Limit(_, diagnostic)) = &mut stop;
        **diagnostic = Diagnostic { place, address, ..std::mem::take(diagnostic) };
        stop
    }
}

fn flush(host: &mut dyn Host) -> Result<(), HostError> {
    [Stream::Output, Stream::Error].into_iter().try_for_each(|stream| {
        match host.call(Request::Flush(stream)) {
            Ok(_) | Err(HostError::Pending) => Ok(()),
            Err(error) => Err(error),
        }
    })
}
