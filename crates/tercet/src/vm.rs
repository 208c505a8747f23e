//! A running program of any machine, and the one loop that drives it.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use crate::{Diagnostic, Host, HostError, Interrupt, Machine, Position, Progress, Request, Stop, Stream};

/// The least and the most fuel between two looks at the interrupt.
const SLICE: RangeInclusive<u64> = 1 << 17..=1 << 21;

pub(crate) const FIRST_SLICE: u64 = *SLICE.start();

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

/// A bare machine, which is handed its [`Host`] for each run. [`Program::start`](crate::Program::start) makes one.
///
/// ```
/// use tercet::{Options, Outcome, Program, host::Capture};
///
/// let mut host = Capture::default();
/// let mut vm = Program::bund("42 println")?.start(&Options::default())?;
/// assert_eq!(vm.run(&mut host)?, Outcome::Finished(0));
/// assert_eq!(host.output, b"42\n");
/// # Ok::<(), tercet::Error>(())
/// ```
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
        self.drive(host, |_, _| Ok(u64::MAX))
    }

    /// The same as [`Vm::run`], one instruction at a time.
    ///
    /// ```
    /// # use tercet::{Options, Program, host::Capture};
    /// let mut steps = Vec::new();
    /// let mut vm = Program::bund("1 2 +")?.start(&Options::default())?;
    /// vm.trace(&mut Capture::default(), &mut |position, _| Ok(steps.push(position.text.clone())))?;
    /// assert_eq!((steps.len(), &*steps[2]), (3, "CALL +"));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn trace(&mut self, host: &mut dyn Host, observer: Observer<'_>) -> Result<Outcome, Stop> {
        self.drive(host, |vm, host| {
            if let Some(position) = vm.machine().position() {
                vm.interrupt.check()?;
                observer(&position, host)?;
            }
            Ok(1)
        })
    }

    /// The same as [`Vm::run`], but `slicer` sizes each slice of fuel, and so sees the machine between any two.
    ///
    /// ```
    /// # use tercet::{Options, Program, host::Capture};
    /// let mut samples = Vec::new();
    /// let mut vm = Program::bund("1 2 + 3 *")?.start(&Options::default())?;
    /// vm.run_in_slices(&mut Capture::default(), &mut |vm| {
    ///     samples.push(vm.machine().usage().fuel);
    ///     2
    /// })?;
    /// assert_eq!(samples, [0, 2, 4]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn run_in_slices(
        &mut self,
        host: &mut dyn Host,
        slicer: &mut dyn FnMut(&Self) -> u64,
    ) -> Result<Outcome, Stop> {
        self.drive(host, |vm, _| Ok(slicer(vm)))
    }

    /// Runs slices, each as long as `before` says.
    fn drive(
        &mut self,
        host: &mut dyn Host,
        mut before: impl FnMut(&Self, &mut dyn Host) -> Result<u64, HostError>,
    ) -> Result<Outcome, Stop> {
        let mut pace = Pace::default();
        loop {
            let most = before(self, host).map_err(|error| self.stop(error))?;
            match self.slice(host, &mut pace, most)? {
                Progress::Finished(status) => return Ok(Outcome::Finished(status)),
                Progress::Waiting => return Ok(Outcome::Waiting),
                Progress::Paused => {}
            }
        }
    }

    /// Looks at the interrupt, and runs one slice of at `most` so much fuel.
    pub(crate) fn slice(
        &mut self,
        host: &mut dyn Host,
        pace: &mut Pace,
        most: u64,
    ) -> Result<Progress, Stop> {
        self.interrupt.check().map_err(|limit| self.stop(limit.into()))?;
        let progress = self.machine_mut().run(host, pace.slice.min(most))?;
        if progress == Progress::Paused && pace.keep() {
            flush(host).map_err(|error| self.stop(error))?;
        }
        Ok(progress)
    }

    /// Ends the run between two instructions, and says where.
    fn stop(&mut self, error: HostError) -> Stop {
        let mut stop = Stop::from(error);
        let (Stop::Fault(diagnostic) | Stop::Limit(_, diagnostic)) = &mut stop;
        self.locate(diagnostic);
        stop
    }

    /// Says where the machine stands.
    pub(crate) fn locate(&mut self, diagnostic: &mut Diagnostic) {
        let mut stop = Stop::Fault(Box::new(std::mem::take(diagnostic)));
        match &mut self.engine {
            Engine::Bund(machine) => machine.locate(&mut stop),
            Engine::Hec(machine) => machine.core().locate(&mut stop),
            Engine::Octopus(machine) => stop = machine.locate(stop),
        }
        diagnostic.clone_from(stop.diagnostic());
    }

    #[inline]
    pub(crate) fn bund(&mut self) -> Result<&mut crate::bund::Vm, Stop> {
        match &mut self.engine {
            Engine::Bund(machine) => Ok(machine),
            _ => Err(Stop::Fault(Box::new(Diagnostic::error(
                "type",
                "only a BUND program has words and values",
            )))),
        }
    }

    #[inline]
    pub(crate) fn fuel_used(&self) -> u64 {
        if let Engine::Bund(machine) = &self.engine {
            machine.fuel_used()
        } else {
            self.machine().usage().fuel
        }
    }

    pub(crate) fn set_budget(&mut self, budget: u64) {
        match &mut self.engine {
            Engine::Bund(machine) => machine.set_budget(budget),
            Engine::Hec(machine) => machine.set_budget(budget),
            Engine::Octopus(machine) => machine.set_budget(budget),
        }
    }

    pub(crate) fn set_interrupt(&mut self, interrupt: &Interrupt) {
        self.interrupt = interrupt.clone();
        if let Engine::Bund(machine) = &mut self.engine {
            machine.set_interrupt(interrupt.clone());
        }
    }

    pub(crate) fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.interrupt.deadline = deadline;
        if let Engine::Bund(machine) = &mut self.engine {
            machine.set_deadline(deadline);
        }
    }
}

/// The size of slices. A run that ends within its first never reads the clock.
pub(crate) struct Pace {
    slice: u64,
    /// When the last slice ended, and when output was last flushed.
    times: Option<(Instant, Instant)>,
}

impl Default for Pace {
    fn default() -> Self {
        Self { slice: FIRST_SLICE, times: None }
    }
}

impl Pace {
    /// Sizes the next slice, and says whether to flush: a program that prints and then computes for an hour shows
    /// its output now.
    fn keep(&mut self) -> bool {
        let now = Instant::now();
        let (started, flushed) = self.times.unwrap_or((now - PERIOD, now));
        // A unit of fuel lasts a hundred times longer in some code than in other.
        let slice = if now - started < PERIOD { self.slice * 2 } else { self.slice / 2 };
        self.slice = slice.clamp(*SLICE.start(), *SLICE.end());
        let is_due = now - flushed >= PERIOD;
        self.times = Some((now, if is_due { now } else { flushed }));
        is_due
    }
}

pub(crate) fn flush(host: &mut dyn Host) -> Result<(), HostError> {
    [Stream::Output, Stream::Error].into_iter().try_for_each(|stream| {
        match host.call(Request::Flush(stream)) {
            Ok(_) | Err(HostError::Pending) => Ok(()),
            Err(error) => Err(error),
        }
    })
}
