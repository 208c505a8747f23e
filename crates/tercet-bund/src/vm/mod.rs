//! The machine, as its host sees it.

mod advice;
mod assumptions;
mod call;
mod claim;
mod debug;
mod dictionary;
mod inspect;
mod prelude;
mod replica;
mod report;
mod ring;
mod session;
mod state;
mod step;
mod unwind;
mod world;

use std::sync::Arc;

pub use advice::advice_on_name;
pub use claim::Claim;
pub use dictionary::{Callee, Dictionary};
pub use inspect::Status;
pub(crate) use prelude::Prelude;
pub use ring::Ring;
pub use session::{Datum, Order, is_unfinished};
pub use state::{Frame, MAX_FRAMES, Run, State};
use tercet_core::{Host, Interrupt, JitMode, Limit, Limits, Machine, Meter, Progress, Stop, Usage};
pub use world::{Delayed, World};

use crate::embed::HostWords;
use crate::embed::table::Hosted;
use crate::meter::{self, Installed, Lent};
use crate::optimised::{Tuning, native};
use crate::program::Program;
use crate::signal::{Result, Signal};

/// How to run a program.
#[derive(Clone, Default)]
pub struct Options {
    pub limits: Limits,
    pub interrupt: Interrupt,
    pub jit: JitMode,
    /// What turns hot code into native code. Without it the interpreter runs alone.
    pub native: Option<&'static dyn native::Compiler>,
    pub tuning: Tuning,
    /// The embedder's words.
    pub words: Option<Arc<HostWords>>,
}

type Stopped<T> = std::result::Result<T, Stop>;

/// How a run has ended, once it has.
type Outcome = Option<Stopped<Progress>>;

/// A running BUND program.
pub struct Vm {
    /// Absent if the memory limit leaves no room even to start.
    state: Option<Box<State>>,
    meter: Meter,
    interrupt: Interrupt,
    outcome: Outcome,
    /// The state points into this, so it goes last.
    program: Program,
}

// SAFETY: counts and profiles are not atomic, but all that share one lie inside this machine, which hands out
// no value. What it shares with other machines is the program, which is `Sync`.
unsafe impl Send for Vm {}

impl Vm {
    /// A machine before the first term of `program`.
    #[inline]
    pub fn new(program: &Program, mut options: Options) -> Self {
        let (mut meter, hosted) = (Meter::new(options.limits), Hosted { shared: options.words.take() });
        let lent = Lent::new(&mut meter.fuel, &mut meter.memory, &options.interrupt);
        let state = State::new(program, &options, hosted).ok();
        drop(lent);
        Self { state, meter, interrupt: options.interrupt, outcome: None, program: program.clone() }
    }

    /// Fails if the memory limit leaves no room even to start.
    #[inline]
    pub fn check_room(&self) -> Stopped<()> {
        self.state.as_ref().map(drop).ok_or_else(no_room_to_start)
    }

    /// The program that it started with.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Says that standard input goes on from `lines` earlier lines, so that messages number its lines as in the whole.
    pub fn continue_input(&mut self, lines: u64) {
        if let Some(state) = &mut self.state {
            state.lines_read = lines;
        }
    }

    /// Makes the machine's meter the thread's, so that it can run.
    #[inline]
    fn entered<'a>(&'a mut self, host: &'a mut dyn Host) -> Stopped<Entered<'a>> {
        let state = self.state.as_mut().ok_or_else(no_room_to_start)?;
        let Meter { fuel, memory, output } = &mut self.meter;
        let _meter = Lent::new(fuel, memory, &self.interrupt);
        Ok(Entered {
            run: Run { state, output, host, program: &self.program },
            outcome: &mut self.outcome,
            _meter,
        })
    }

    /// Does something to the state with the machine's meter installed.
    fn metered<T>(&mut self, action: impl FnOnce(&mut State) -> Result<T>) -> Stopped<T> {
        let state = self.state.as_mut().ok_or_else(no_room_to_start)?;
        let _meter = Lent::new(&mut self.meter.fuel, &mut self.meter.memory, &self.interrupt);
        action(state).map_err(Signal::into_stop)
    }

    /// The register opcodes and kinds of exit that this machine has not reached.
    #[cfg(feature = "coverage")]
    pub fn unreached(&self) -> Vec<String> {
        self.state.as_ref().map(|state| state.tiers.coverage.unreached()).unwrap_or_default()
    }
}

#[cold]
fn no_room_to_start() -> Stop {
    Signal::from(Limit::Memory).into_stop()
}

/// A machine whose meter is the thread's.
struct Entered<'a> {
    run: Run<'a>,
    outcome: &'a mut Outcome,
    _meter: Lent<'a>,
}

impl Machine for Vm {
    fn run(&mut self, host: &mut dyn Host, slice: u64) -> Stopped<Progress> {
        if let Some(outcome) = &self.outcome {
            return outcome.clone();
        }
        self.meter.fuel.begin_slice(slice);
        let result = self.entered(host)?.run.run();
        if !matches!(result, Ok(Progress::Paused | Progress::Waiting)) {
            self.outcome = Some(result.clone());
        }
        result
    }

    fn usage(&self) -> Usage {
        let usage = self.meter.usage();
        self.state.as_ref().map_or(usage, |state| state.tiers.complete(usage))
    }
}

impl Drop for Vm {
    fn drop(&mut self) {
        let _meter = Installed::new(meter::UNLIMITED, None);
        self.state = None;
    }
}
