//! When code is optimised, entered, and thrown away.
//!
//! A *gate* is the start of a lambda or the head of a loop. Plain form counts how often it passes each, and
//! then compiles the word or loop to register form on the types that it has seen. That is interpreted until
//! it has used enough fuel to be worth native code. Code that keeps guessing wrong is compiled again.

mod compile;
#[cfg(feature = "coverage")]
mod coverage;
mod encode;
mod enter;
mod exit;
mod interpret;
mod ir;
pub mod native;
mod profile;
mod refine;
mod runtime;
mod shared;
mod shortcuts;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use compile::Compiled;
use exit::Reason;
pub use profile::{Profile, Site};
use shared::Shared;
pub use shared::Units;
use shortcuts::Shortcuts;
use tercet_core::{JitMode, Usage};

use crate::meter;
use crate::plain::{Code, Home, Pc, Slot};
use crate::value::Tags;
use crate::vm::{Options, State};

/// The operations that a machine may compile before it throws all its optimised code away. Each takes some
/// hundreds of bytes that are not counted, so a small cap on memory gets fewer.
fn cache_ops(memory: u64) -> usize {
    (memory >> 10).clamp(25_000, 100_000) as usize
}

/// What any unit costs to compile and to keep, as so many operations.
const SETUP_OPS: usize = 40;

/// The fuel after which code that was compiled before it had ever run makes way for better code.
const BLIND_FUEL: u64 = 50_000;

/// The fuel between two looks at whether native code is ready.
const WAITING_FUEL: u64 = 100_000;

/// When code moves up a tier. Results never depend on it.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// How many gates a new machine passes before it keeps profiles: about as many as take the time of a compilation.
    pub youth: u32,
    /// How often a word or loop then runs in plain form. With none, plain form runs alone.
    pub register_after: Option<u32>,
    /// The fuel that register form uses, for each of its operations, before native code is made of it.
    pub native_after: u64,
    /// Whether another thread makes it, while the machine goes on.
    pub in_background: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { youth: 300, register_after: Some(60), native_after: 5_000, in_background: true }
    }
}

/// One machine's tiers.
pub struct Tiers {
    tuning: Tuning,
    always: bool,
    compiler: Option<&'static dyn native::Compiler>,
    /// What is left of [`Tuning::youth`]. Many a machine runs one rule and is dropped.
    youth: u32,
    /// The profiles of the program's code and of the process's, by their [`Home`].
    shared: [Vec<Option<Rc<Profile>>>; 2],
    /// The profiles whose gates have optimised code, and how much of that has been made.
    optimised: Vec<Weak<Profile>>,
    ops: usize,
    most_ops: usize,
    /// How many compilations have come to nothing. The more, the longer the next must wait.
    failures: u32,
    /// Optimised code leaves some work to plain form, and must not be entered again before that is done.
    pub just_exited: bool,
    /// Grows whenever a profile learns something.
    knowledge: u64,
    native: NativeUsage,
    shortcuts: Shortcuts,
    /// For each function that has just exited, innermost first: its registers, and then the number of its exit.
    record: Vec<u64>,
    /// The interpreter's frames.
    registers: Vec<u64>,
    #[cfg(feature = "coverage")]
    pub coverage: coverage::Coverage,
}

/// The part of a machine's [`Usage`] that its meter does not know.
#[derive(Default)]
struct NativeUsage {
    fuel: u64,
    units: u64,
    bytes: u64,
    compile_time: Duration,
}

#[derive(Default)]
struct Gate {
    heat: Cell<u32>,
    code: RefCell<Option<Rc<Optimised>>>,
    compilations: Cell<u32>,
    /// The tags that the locals have had here.
    locals: RefCell<Vec<(Slot, Tags)>>,
}

/// The optimised code of one gate.
pub struct Optimised {
    compiled: Compiled,
    shared: Arc<Shared>,
    /// Whether this machine has ordered native code, and not yet counted it.
    has_ordered: Cell<bool>,
    /// Where its native code starts, once that is ready and counted.
    native: Cell<Option<native::Entry>>,
    /// The fuel that a slice must hold for the unit to start.
    margin: i64,
    pc: Pc,
    blind: bool,
    /// [`Tiers::knowledge`] when it was compiled.
    knowledge: u64,
    runs: Cell<u64>,
    fuel: Cell<u64>,
    misses: Cell<u32>,
}

impl Tiers {
    #[inline]
    pub fn new(options: &Options) -> Self {
        let (shared, optimised, record, registers) = Default::default();
        let always = options.jit == JitMode::Always;
        Self {
            tuning: options.tuning,
            always,
            youth: if always { 0 } else { options.tuning.youth },
            compiler: options.native.filter(|_| options.jit != JitMode::Off),
            shared,
            optimised,
            ops: 0,
            most_ops: cache_ops(options.limits.memory),
            failures: 0,
            just_exited: false,
            knowledge: 0,
            native: NativeUsage::default(),
            shortcuts: Shortcuts::default(),
            record,
            registers,
            #[cfg(feature = "coverage")]
            coverage: coverage::Coverage::default(),
        }
    }

    /// The same tiers, before they have learnt anything.
    pub fn afresh(&self) -> Self {
        let Self { tuning, always, most_ops, compiler, .. } = *self;
        Self { tuning, always, youth: 0, most_ops, compiler, ..Self::new(&Options::default()) }
    }

    /// Adds what the tiers have done to the meter's totals.
    pub fn complete(&self, totals: Usage) -> Usage {
        let NativeUsage { fuel: native_fuel, units: compiled_units, bytes: compiled_bytes, compile_time } =
            self.native;
        Usage { native_fuel, compiled_units, compiled_bytes, compile_time, ..totals }
    }

    /// Whether the machine has run so little that it keeps no profiles yet.
    #[inline]
    pub fn is_young(&self) -> bool {
        self.youth > 0
    }

    #[inline]
    pub fn profile(&mut self, code: &Code) -> Rc<Profile> {
        let (table, index) = match code.home {
            Home::Own(ref profile) => return profile.get_or_init(Rc::default).clone(),
            Home::Program(index) => (&mut self.shared[0], index),
            Home::Process(index) => (&mut self.shared[1], index),
        };
        if index >= table.len() {
            table.resize(index + 1, None);
        }
        table[index].get_or_insert_default().clone()
    }

    /// The fuel that `code` may still use before native code is due. If that is none, the code is ordered.
    fn warm_up(&mut self, code: &Optimised) -> u64 {
        let (Some(compiler), shared) = (self.compiler, &code.shared) else {
            return u64::MAX;
        };
        let due = self.tuning.native_after.saturating_mul((code.compiled.ops + SETUP_OPS) as u64);
        let left = if self.always { 0 } else { due.saturating_sub(shared.fuel.load(Relaxed)) };
        if shared.native.get().is_none() && (left > 0 || meter::poll().is_err()) {
            return left;
        }
        let ordered = shared.order(compiler, self.tuning.in_background && !self.always);
        code.has_ordered.update(|earlier| earlier || ordered);
        match shared.native.get() {
            None => return WAITING_FUEL,
            Some(None) => self.compiler = None,
            Some(Some(native)) => {
                code.native.set(Some(native.code.entry()));
                if code.has_ordered.take() {
                    self.native.units += 1;
                    self.native.bytes += native.code.bytes() as u64;
                    self.native.compile_time += native.compile_time;
                }
            }
        }
        u64::MAX
    }

    /// Decides after a run whether its code stays.
    fn review(&mut self, gate: &Gate, code: &Optimised, reason: &Reason) {
        /// So many runs of so little fuel each show that entering costs more than it saves.
        const TRIAL: (u64, u64) = (1000, 6);
        code.runs.set(code.runs.get() + 1);
        if let Reason::Prefetch(profile) = reason
            && let Some(profile) = profile.upgrade()
        {
            self.knowledge += u64::from(!profile.distrusts_prefetch.replace(true));
        }
        if let &Reason::Hoisted(ref profile, pc, caution) = reason
            && let Some(site) = profile.upgrade().as_ref().and_then(|profile| profile.site(pc))
            && site.caution.get() < caution
        {
            site.caution.set(caution);
            self.knowledge += 1;
        }
        let missed = matches!(
            reason,
            Reason::Guard
                | Reason::Unreached
                | Reason::Prefetch(_)
                | Reason::Hoisted(..)
                | Reason::Unsupported
        );
        code.misses.set(code.misses.get().saturating_add(missed.into()));
        let after = self.tuning.register_after.unwrap_or(0);
        let patience = (after / 8 + 1)
            << (gate.compilations.get().min(16) + if code.native.get().is_some() { 3 } else { 0 });
        let may_improve = code.knowledge != self.knowledge || code.compiled.provisional;
        let outdated = code.misses.get() >= patience && may_improve;
        if outdated || code.blind && code.fuel.get() + 1000 * code.runs.get() > BLIND_FUEL {
            gate.reset(if code.blind { 1 } else { after - after / 4 });
        } else if code.runs.get() == TRIAL.0 && code.fuel.get() < TRIAL.0 * TRIAL.1 && !missed {
            gate.reset(Gate::CLOSED);
        }
    }
}

impl Gate {
    /// The heat of a gate that is not worth compiling.
    const CLOSED: u32 = u32::MAX;

    fn reset(&self, heat: u32) {
        self.code.take();
        self.heat.set(heat);
    }
}

impl State {
    pub fn discard_optimised_code(&mut self) {
        for profile in self.tiers.optimised.drain(..).filter_map(|profile| profile.upgrade()) {
            profile.gates().filter(|gate| gate.code.borrow().is_some()).for_each(|gate| gate.reset(1));
        }
        (self.tiers.ops, self.tiers.shortcuts) = (0, Shortcuts::default());
        self.dictionary.forget_assumptions();
    }
}
