//! What the interpreter was seen to do. It decides what is compiled and assumed, and nothing else: native
//! code checks every assumption.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use tercet_hec::opcode::Effect;
use tercet_hec::register::{self, FP, File, MASKED, SP, Slot};
use tercet_hec::{Cpu, Program};

use super::trace::Constants;

/// A profile that grows past this many instructions starts again.
const MOST_SITES: usize = 1 << 16;

/// The most targets that are remembered for one jump.
const MOST_TARGETS: usize = 512;

/// After so many exits before an instruction, nothing more is guessed there.
const MISSES_FORGIVEN: u32 = 24;

/// A set of the three zones of memory: text and heap, stack frames, globals. Accesses that are checked to
/// lie in different zones cannot overlap.
type Zones = u8;

/// What one instruction did.
#[derive(Debug, Default)]
struct Site {
    /// Where it jumped, and how often.
    targets: Vec<(usize, u32)>,
    /// How often it did not jump.
    fell: u32,
    zones: Zones,
    /// How often native code gave up before it.
    misses: u32,
}

/// What has held whenever execution was seen to reach an instruction.
#[derive(Debug)]
pub struct Observation {
    pub constants: Constants,
    /// `$SP` − `$FP`.
    pub frame: Option<u64>,
}

#[derive(Debug)]
pub struct Profile {
    sites: HashMap<usize, Site>,
    observations: HashMap<usize, Observation>,
    /// Where each zone starts, and where the last ends.
    bounds: [u64; 4],
    /// Whether `$SP` was seen among the globals.
    stack_overlaps_globals: bool,
}

/// The registers that a trace may take for constants. Reals are better kept in the host's registers.
fn variable_slots() -> impl Iterator<Item = Slot> {
    File::Integer.slots().filter(|&slot| register::is_writable(slot)).chain([MASKED])
}

impl Profile {
    pub fn new(program: &Program) -> Self {
        let layout = program.layout();
        let lowest_global = program.symbols().and_then(|symbols| symbols.globals.last());
        let globals = lowest_global.map_or(layout.end(), |global| layout.top().wrapping_add(global.value));
        Self {
            sites: HashMap::default(),
            observations: HashMap::default(),
            bounds: [
                0,
                layout.stack_start(),
                globals.clamp(layout.stack_start(), layout.end()),
                layout.end(),
            ],
            stack_overlaps_globals: false,
        }
    }

    fn site(&mut self, pc: usize) -> &mut Site {
        self.sites.entry(pc).or_default()
    }

    /// Notes the registers with which `pc` is reached.
    pub fn observe(&mut self, pc: usize, cpu: &Cpu) {
        if self.sites.len() + self.observations.len() > MOST_SITES {
            self.sites.clear();
            self.observations.clear();
        }
        let frame = Some(cpu[SP].wrapping_sub(cpu[FP]));
        let observation = self.observations.entry(pc).or_insert_with(|| {
            let values = std::array::from_fn(|slot| cpu.registers[slot]);
            Observation { constants: Constants { slots: variable_slots().collect(), values }, frame }
        });
        observation.constants.meet(|slot| Some(cpu[slot]));
        observation.frame = frame.filter(|_| observation.frame == frame);
    }

    /// Notes the memory that the instruction at `pc` is about to use, and tells whether it can jump.
    pub fn before(&mut self, program: &Program, pc: usize, cpu: &Cpu) -> bool {
        let Some(effect) = program.opcode(pc).map(|opcode| opcode.effect()) else { return false };
        let address = match effect {
            Effect::Load(_) | Effect::Store(_) => program.instruction(pc).map(|access| cpu[access.slots[1]]),
            Effect::FrameGet | Effect::FrameSet => {
                program.instruction(pc).map(|access| cpu[FP].wrapping_add(access.immediate))
            }
            Effect::CellLoad | Effect::CellStore => {
                let top = cpu.memory.bytes().get(cpu[SP] as usize..).and_then(<[u8]>::first_chunk);
                top.copied().map(u64::from_le_bytes)
            }
            _ => None,
        };
        if let Some(address) = address {
            // The widest access stands for all, since one may straddle two zones.
            let zone =
                |address: u64| 1 << self.bounds[1..3].iter().filter(|&&start| start <= address).count();
            let width = if let Effect::Load(width) | Effect::Store(width) = effect { width } else { 8 };
            self.site(pc).zones |= zone(address) | zone(address.saturating_add(u64::from(width) - 1));
        }
        self.stack_overlaps_globals |= cpu[SP] > self.bounds[2];
        effect.always_leaves() || matches!(effect, Effect::JumpIfEqual(_) | Effect::GotoIfZero)
    }

    /// Notes where an instruction that can jump has led.
    pub fn after(&mut self, program: &Program, pc: usize, next: usize, cpu: &Cpu, weight: u32) {
        let site = self.site(pc);
        let count =
            if next == pc + 1 && !program.opcode(pc).is_some_and(|opcode| opcode.effect().always_leaves()) {
                &mut site.fell
            } else {
                self.observe(next, cpu);
                let targets = &mut self.site(pc).targets;
                let index = targets.iter().position(|target| target.0 == next).unwrap_or(targets.len());
                if index == targets.len() && index < MOST_TARGETS {
                    targets.push((next, 0));
                }
                let Some((_, count)) = targets.get_mut(index) else { return };
                count
            };
        *count = count.saturating_add(weight).max(1);
    }

    pub fn miss(&mut self, pc: usize) {
        let site = self.site(pc);
        site.misses = site.misses.saturating_add(1);
    }

    /// Whether a check before `pc` may ask for more than that instruction needs.
    pub fn may_guess(&self, pc: usize) -> bool {
        self.sites.get(&pc).is_none_or(|site| site.misses < MISSES_FORGIVEN)
    }

    pub fn observation(&self, pc: usize) -> Option<&Observation> {
        self.observations.get(&pc)
    }

    /// Where `pc` jumped, and how often: the commonest first.
    pub fn targets(&self, pc: usize) -> Vec<(usize, u32)> {
        let mut targets = self.sites.get(&pc).map(|site| site.targets.clone()).unwrap_or_default();
        targets.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        targets
    }

    /// How often `pc` jumped, and how often not.
    pub fn outcomes(&self, pc: usize) -> (f32, f32) {
        let count = |site: &Site| (site.targets.iter().map(|target| target.1 as f32).sum(), site.fell as f32);
        self.sites.get(&pc).map_or((0.0, 0.0), count)
    }

    /// The addresses that the load or store at `pc` is expected to use.
    pub fn data_zone(&self, pc: usize) -> Range<u64> {
        match self.sites.get(&pc).map_or(0, |site| site.zones) {
            0 => 0..self.bounds[3],
            zones => self.bounds[zones.trailing_zeros() as usize]..self.bounds[zones.ilog2() as usize + 1],
        }
    }

    /// The addresses that a push or a pop at `pc` is expected to use.
    pub fn stack_zone(&self, pc: usize) -> Range<u64> {
        self.bounds[1]..self.bounds[if self.stack_overlaps_globals || !self.may_guess(pc) { 3 } else { 2 }]
    }

    /// The targets of backward jumps, other than calls and returns.
    pub fn loop_heads(&self, program: &Program) -> HashSet<usize> {
        let jumps = || {
            self.sites.iter().flat_map(|(&from, site)| site.targets.iter().map(move |&(to, _)| (from, to)))
        };
        let always_leaves = |pc| program.opcode(pc).is_some_and(|opcode| opcode.effect().always_leaves());
        // Register code has no call instruction. A return lands just after a jump to the code that it ends.
        let is_return = |from: usize, to: usize| {
            let callees =
                self.sites.get(&to.wrapping_sub(1)).filter(|_| always_leaves(from) && always_leaves(to - 1));
            callees.is_some_and(|site| site.targets.iter().any(|&(callee, _)| callee <= from && callee != to))
        };
        let calls: HashSet<usize> =
            jumps().filter(|&(from, to)| is_return(from, to)).map(|(_, to)| to - 1).collect();
        jumps()
            .filter(|&(from, to)| to <= from && !calls.contains(&from) && !is_return(from, to))
            .map(|(_, to)| to)
            .collect()
    }
}
