//! HEC's native tier.
//!
//! The interpreter runs in short chains, and where they end is a sample of where time goes. At a hot spot
//! the tier watches some thousands of single steps, and compiles what they did:
//!
//! ```text
//! profile ─ tracer ─▶ traces ─ region ─▶ constants, held registers, fuel checks ─ lower ─▶ Cranelift
//! ```
//!
//! Native code never faults. Wherever an instruction might, or does something not seen before, it writes
//! the state back and returns. The tier watches that detour too, and compiles again if it becomes common.

mod cache;
mod code;
mod lower;
mod profile;
mod region;
mod trace;
mod tracer;

use std::sync::Arc;
use std::time::Instant;

use tercet_core::{Host, JitMode, Usage};
use tercet_hec::{Break, Core, NativeTier};

pub use self::cache::CodeCache;
use self::cache::{Spot, Table};
use self::code::{Entry, Outcome};

/// What a return from native code costs, and a watched step, in interpreted instructions.
const EXIT_COST: i64 = 60;
const STEP_COST: i64 = 20;

/// The most steps that are spent on getting back to native code: watched ones after an exit, and plain
/// ones from the middle of compiled code.
const LONGEST_DETOUR: i64 = 2000;
const LONGEST_SEARCH: u32 = 300;

/// An exit that has led to so many compilations, and still happens, is no longer watched.
const HOPELESS: u32 = 3;

/// When to compile.
#[derive(Clone, Copy, Debug)]
pub struct Policy {
    /// How many instructions are interpreted in one stretch of the text first.
    pub warm_up: i64,
    /// How much time, in instructions, an exit from native code may lose first.
    pub patience: i64,
    /// How many steps are watched before compiling.
    pub window: u32,
    /// Whether code is compiled even if it has never run.
    pub eager: bool,
    /// Whether compiling must wait until as much time was lost as the last region took.
    pub thrifty: bool,
}

impl Policy {
    /// Hot code only.
    pub const AUTO: Self =
        Self { warm_up: 400_000, patience: 100_000, window: 6_000, eager: false, thrifty: true };
    /// Everything, at its first use.
    pub const ALWAYS: Self = Self { warm_up: 0, window: 0, eager: true, ..Self::AUTO };

    /// None for no native code.
    pub fn of(mode: JitMode) -> Option<Self> {
        match mode {
            JitMode::Auto => Some(Self::AUTO),
            JitMode::Always => Some(Self::ALWAYS),
            JitMode::Off => None,
        }
    }
}

/// Runs the hot code of one machine natively.
pub struct Tier {
    cache: CodeCache,
    policy: Policy,
    table: Arc<Table>,
    /// The root of the next region, and how many steps are still to be watched before it is compiled.
    due: Option<(usize, u32)>,
    /// Whether the host has refused native code.
    is_refused: bool,
    usage: Usage,
}

impl Tier {
    /// A tier for a machine of the program that `cache` was made for.
    pub fn new(cache: CodeCache, policy: Policy) -> Self {
        Self { cache, policy, table: Arc::default(), due: None, is_refused: false, usage: Usage::default() }
    }

    fn entry(&self, pc: usize) -> Option<&Entry> {
        self.table.get(&pc)?.as_ref()
    }

    /// Runs one instruction, and adds it to the profile with this `weight`.
    fn watch(&self, core: &mut Core, host: &mut dyn Host, weight: u32) -> Result<(), Break> {
        let pc = core.pc;
        let can_jump = self.cache.lock().profile.before(core.program(), pc, &core.cpu);
        core.step(host)?;
        if can_jump {
            self.cache.lock().profile.after(core.program(), pc, core.pc, &core.cpu, weight);
        }
        Ok(())
    }

    fn compile(&mut self, root: usize) {
        let started = Instant::now();
        // Without this copy the table can be changed in place.
        self.table = Arc::default();
        let mut shared = self.cache.lock();
        let bytes = shared.compile(root, self.policy.eager, self.policy.thrifty);
        self.table = shared.table.clone();
        self.is_refused = bytes.is_none();
        self.usage.compiled_units += u64::from(bytes.is_some());
        self.usage.compiled_bytes += bytes.unwrap_or(0) as u64;
        self.usage.compile_time += started.elapsed();
    }

    /// Goes on where native code gave up or would not start, until it can start again.
    fn detour(&mut self, core: &mut Core, host: &mut dyn Host) -> Result<(), Break> {
        let (origin, fuel) = (core.pc, core.meter.fuel.slice);
        let is_hopeless = {
            let mut shared = self.cache.lock();
            shared.profile.observe(origin, &core.cpu);
            shared.profile.miss(origin);
            shared.attempts(origin) >= HOPELESS
        };
        let mut lost = EXIT_COST;
        if is_hopeless {
            core.interpret(host)?;
            lost += fuel - core.meter.fuel.slice;
        } else {
            for step in 0..LONGEST_DETOUR {
                if core.meter.fuel.slice <= 0
                    || step > 0 && self.entry(core.pc).is_some_and(|entry| entry.admits(&core.cpu))
                {
                    break;
                }
                // The usual way of the first branch goes uncounted, in native code; so must this one.
                self.watch(core, host, u32::from(step > 0))?;
                lost += STEP_COST;
            }
        }
        if self.cache.lock().lose(Spot::Exit(origin), origin, lost, self.policy.patience) {
            self.due = Some((origin, self.policy.window));
        }
        Ok(())
    }

    /// Goes on where there is no entry.
    fn interpret(&mut self, core: &mut Core, host: &mut dyn Host) -> Result<(), Break> {
        for _ in 0..LONGEST_SEARCH {
            match self.table.get(&core.pc) {
                Some(None) if core.meter.fuel.slice > 0 => core.step(host)?,
                Some(_) => return Ok(()),
                None => break,
            }
        }
        let fuel = core.meter.fuel.slice;
        let is_first_use = self.policy.warm_up == 0 && !self.table.contains_key(&core.pc);
        if !is_first_use {
            core.interpret(host)?;
        }
        let (pc, mut shared) = (core.pc, self.cache.lock());
        let threshold = self.policy.warm_up.max(self.policy.patience);
        if is_first_use || shared.lose(Spot::near(pc), pc, fuel - core.meter.fuel.slice, threshold) {
            shared.profile.observe(pc, &core.cpu);
            self.due = Some((pc, self.policy.window));
        }
        Ok(())
    }
}

impl NativeTier for Tier {
    fn run(&mut self, core: &mut Core, host: &mut dyn Host) -> Result<(), Break> {
        if let Some(table) = self.cache.table() {
            self.table = table;
        }
        while core.meter.fuel.slice > 0 && !self.is_refused {
            if let Some((root, steps)) = self.due.take() {
                if steps == 0 {
                    self.compile(root);
                } else {
                    self.due = Some((root, steps - 1));
                    self.watch(core, host, 1)?;
                }
                continue;
            }
            let fuel = core.meter.fuel.slice;
            match self.entry(core.pc) {
                None => self.interpret(core, host)?,
                Some(entry) if fuel < entry.fuel_needed => break,
                Some(entry) if !entry.admits(&core.cpu) => self.detour(core, host)?,
                Some(entry) => {
                    let outcome = entry.run(core, host);
                    self.usage.native_fuel += fuel.abs_diff(core.meter.fuel.slice);
                    match outcome? {
                        Outcome::Exit(_) => self.detour(core, host)?,
                        Outcome::OutOfFuel(_) | Outcome::Broken => break,
                    }
                }
            }
        }
        Ok(())
    }

    fn report(&self, usage: &mut Usage) {
        let Usage { native_fuel, compiled_units, compiled_bytes, compile_time, .. } = self.usage;
        *usage = Usage { native_fuel, compiled_units, compiled_bytes, compile_time, ..*usage };
    }
}
