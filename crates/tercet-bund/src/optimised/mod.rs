//! When code is optimised, entered, and thrown away.
//!
//! A *gate* is the start of a lambda or the head of a loop. Plain form counts how often it passes each, and
//! then compiles the word or loop to register form on the types that it has seen. That is interpreted until
//! it has used enough fuel to be worth native code. Code that keeps guessing wrong is compiled again.

mod compile;
#[cfg(feature = "coverage")]
mod coverage;
mod encode;
mod exit;
mod interpret;
mod ir;
pub mod native;
mod profile;
mod refine;
mod runtime;
mod shared;

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use compile::Compiled;
use encode::Encoded;
use exit::Reason;
pub use profile::{Profile, Site};
use runtime::Context;
use shared::Shared;
pub use shared::Units;
use tercet_core::{JitMode, Usage};

use crate::meter;
use crate::plain::{Code, Home, Pc, Slot};
use crate::signal::Result;
use crate::value::{Tag, Tags};
use crate::vm::{MAX_FRAMES, Options, Run, State};

/// More frames than one run of optimised code can add, so that it need not count them.
const FRAME_ALLOWANCE: usize = (Context::MOST_CALLS + 2) * compile::MOST_FRAMES;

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
    /// How often a word or loop runs in plain form first. With none, plain form runs alone.
    pub register_after: Option<u32>,
    /// The fuel that register form uses, for each of its operations, before native code is made of it.
    pub native_after: u64,
    /// Whether another thread makes it, while the machine goes on.
    pub in_background: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { register_after: Some(60), native_after: 5_000, in_background: true }
    }
}

/// One machine's tiers.
pub struct Tiers {
    tuning: Tuning,
    always: bool,
    compiler: Option<Arc<dyn native::Compiler>>,
    /// The profiles of the program's code, by its index.
    shared: Vec<Option<Rc<Profile>>>,
    /// The profiles whose gates have optimised code, and how much of that has been made.
    optimised: Vec<Weak<Profile>>,
    ops: usize,
    most_ops: usize,
    /// Grows whenever a profile learns something.
    knowledge: u64,
    usage: Usage,
    /// Buffers that each run borrows.
    record: Vec<u64>,
    registers: Vec<u64>,
    #[cfg(feature = "coverage")]
    pub coverage: coverage::Coverage,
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
    encoded: OnceCell<Encoded>,
    /// Absent if no native code will be made.
    shared: Option<Arc<Shared>>,
    /// Whether this machine has ordered native code, and not yet counted it.
    has_ordered: Cell<bool>,
    pc: Pc,
    blind: bool,
    /// [`Tiers::knowledge`] when it was compiled.
    knowledge: u64,
    runs: Cell<u64>,
    fuel: Cell<u64>,
    misses: Cell<u32>,
}

impl Optimised {
    #[inline]
    fn native(&self) -> Option<&dyn native::Code> {
        Some(&*self.shared.as_ref()?.native.get()?.as_ref()?.code)
    }
}

impl Tiers {
    pub fn new(options: &Options) -> Self {
        let (shared, optimised, record, registers) = Default::default();
        Self {
            tuning: options.tuning,
            always: options.jit == JitMode::Always,
            compiler: options.native.clone().filter(|_| options.jit != JitMode::Off),
            shared,
            optimised,
            ops: 0,
            most_ops: cache_ops(options.limits.memory),
            knowledge: 0,
            usage: Usage::default(),
            record,
            registers,
            #[cfg(feature = "coverage")]
            coverage: coverage::Coverage::default(),
        }
    }

    /// Adds what the tiers have done to the meter's totals.
    pub fn complete(&self, totals: Usage) -> Usage {
        let Usage { native_fuel, compiled_units, compiled_bytes, compile_time, .. } = self.usage;
        Usage { native_fuel, compiled_units, compiled_bytes, compile_time, ..totals }
    }

    #[inline]
    pub fn profile(&mut self, code: &Code) -> Rc<Profile> {
        match &code.home {
            Home::Own(profile) => profile.get_or_init(Rc::default).clone(),
            &Home::Shared(index) => {
                if index >= self.shared.len() {
                    self.shared.resize(index + 1, None);
                }
                self.shared[index].get_or_insert_default().clone()
            }
        }
    }

    /// The fuel that `code` may still use before native code is due. If that is none, the code is ordered.
    fn warm_up(&mut self, code: &Optimised) -> u64 {
        let Some((compiler, shared)) = self.compiler.as_ref().zip(code.shared.as_ref()) else {
            return u64::MAX;
        };
        let due = self.tuning.native_after.saturating_mul((code.compiled.ops + SETUP_OPS) as u64);
        let left = if self.always { 0 } else { due.saturating_sub(shared.fuel.load(Relaxed)) };
        if left > 0 || meter::poll().is_err() {
            return left;
        }
        let ordered = shared.order(compiler, self.tuning.in_background && !self.always);
        code.has_ordered.update(|earlier| earlier || ordered);
        match shared.native.get() {
            None => return WAITING_FUEL,
            Some(None) => self.compiler = None,
            Some(Some(native)) if code.has_ordered.take() => {
                self.usage.compiled_units += 1;
                self.usage.compiled_bytes += native.code.bytes() as u64;
                self.usage.compile_time += native.compile_time;
            }
            Some(Some(_)) => {}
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
            << (gate.compilations.get().min(16) + if code.native().is_some() { 3 } else { 0 });
        let may_improve = code.knowledge != self.knowledge || code.compiled.unit.provisional;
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
        self.tiers.ops = 0;
        self.dictionary.forget_assumptions();
    }
}

impl Run<'_> {
    /// Counts that the innermost frame is at a gate, and gives the optimised code that can take over.
    #[inline]
    pub fn arrive(&mut self, profile: &Rc<Profile>, pc: Pc) -> Option<Rc<Optimised>> {
        let after = self.tiers.tuning.register_after?;
        if profile.site(pc).is_none() {
            let code = self.frames.last()?.lambda.code();
            // Code that is made while running is often run just once, even where all else is compiled at once.
            let at_first_use = self.tiers.always && matches!(code.home, Home::Shared(_));
            if !(profile.ran_before.replace(true) || at_first_use) {
                return None;
            }
            profile.watch(code);
        }
        let gate = profile.site(pc)?.gate();
        let existing = gate.code.borrow().clone();
        let code = existing.or_else(|| {
            let heat = gate.heat.replace(gate.heat.get().saturating_add(1));
            let blind = self.tiers.always && heat == 0;
            ((blind || heat >= after) && heat != Gate::CLOSED)
                .then(|| self.optimise(profile, gate, pc, blind))?
        })?;
        if meter::slice() < code.compiled.unit.margin || self.frames.len() > MAX_FRAMES - FRAME_ALLOWANCE {
            return None;
        }
        let locals = &self.locals[self.frames.last()?.base..];
        let fits = |&(slot, tags): &(Slot, Tags)| {
            let tag = locals[slot as usize].tag();
            tags.has(tag) || tag == Tag::Empty && tags.meets(Tags::LISTS)
        };
        if code.compiled.locals.iter().all(fits) {
            return Some(code);
        }
        gate.reset(after.saturating_sub(1).max(1));
        None
    }

    #[cold]
    fn optimise(&mut self, profile: &Rc<Profile>, gate: &Gate, pc: Pc, blind: bool) -> Option<Rc<Optimised>> {
        // A compilation takes time that no fuel pays for.
        meter::poll().ok()?;
        if self.tiers.ops > self.tiers.most_ops {
            self.discard_optimised_code();
        }
        let Some(compiled) = compile::compile(self, pc, &mut gate.locals.borrow_mut(), blind) else {
            gate.reset(if blind { 1 } else { Gate::CLOSED });
            return None;
        };
        gate.compilations.set(gate.compilations.get().saturating_add(1));
        self.tiers.ops += compiled.ops + SETUP_OPS;
        self.tiers.optimised.push(Rc::downgrade(profile));
        let units = self.tiers.compiler.as_ref().map(|_| &self.program.0.units);
        let shared = units
            .map(|units| units.find((&compiled.unit).into(), compiled.ops + SETUP_OPS, self.tiers.most_ops));
        let (encoded, has_ordered, runs, fuel, misses) = Default::default();
        let code = Optimised {
            compiled,
            encoded,
            shared,
            has_ordered,
            pc,
            blind,
            knowledge: self.tiers.knowledge,
            runs,
            fuel,
            misses,
        };
        Some(gate.code.borrow_mut().insert(Rc::new(code)).clone())
    }

    /// Runs the code that [`Run::arrive`] gave, and goes back to plain form.
    pub fn run_optimised(&mut self, code: &Optimised, profile: &Profile) -> Result {
        let warmup = if code.native().is_none() || code.has_ordered.get() {
            self.tiers.warm_up(code)
        } else {
            u64::MAX
        };
        let native = code.native();
        let Compiled { unit, locals, .. } = &code.compiled;
        let Some(frame) = self.frames.last() else { return Ok(()) };
        let (base, lambda) = (frame.base, frame.lambda.as_ref().words()[1]);
        let (record, mut registers) =
            (std::mem::take(&mut self.tiers.record), std::mem::take(&mut self.tiers.registers));
        let mut context = Context::new(self, &unit.exits, record);
        context.spill[0].write(lambda);
        for (index, &(slot, _)) in locals.iter().enumerate() {
            let [head, bits] = ManuallyDrop::new(context.run().locals[base + slot as usize].take()).words();
            context.spill[1 + 2 * index].write(head);
            context.spill[2 + 2 * index].write(bits);
        }
        let (fuel, used) = (meter::slice(), meter::get().fuel.used());
        // SAFETY: the parameters are in the spill area with the tags that `arrive` checked, there is fuel for the
        // margin, and all that the code points to is alive: it is discarded when a definition changes.
        unsafe {
            match native {
                Some(native) => native.entry()(&mut context, fuel),
                None => {
                    let floor = fuel.saturating_sub_unsigned(warmup).max(unit.margin);
                    code.encoded.get_or_init(|| Encoded::new(unit)).run(
                        &mut context,
                        &mut registers,
                        fuel,
                        floor,
                    );
                }
            }
        }
        let restored = self.restore(&unit.exits, &context.record);
        let used = meter::get().fuel.used() - used;
        code.fuel.set(code.fuel.get().saturating_add(used));
        if native.is_some() {
            self.tiers.usage.native_fuel += used;
        } else if let Some(shared) = &code.shared {
            shared.fuel.fetch_add(used, Relaxed);
        }
        #[cfg(feature = "coverage")]
        for reason in exit::reasons(&unit.exits, &context.record) {
            self.tiers.coverage.exit(reason, native.is_some());
        }
        if let Some((site, reason)) =
            profile.site(code.pc).zip(exit::reasons(&unit.exits, &context.record).last())
        {
            self.tiers.review(site.gate(), code, reason);
        }
        context.record.clear();
        (self.tiers.record, self.tiers.registers) = (std::mem::take(&mut context.record), registers);
        if let Some(panic) = context.panic.take() {
            std::panic::resume_unwind(panic);
        }
        context.signal.take().map_or(restored, Err)
    }
}
