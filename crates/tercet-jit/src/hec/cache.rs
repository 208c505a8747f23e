//! What the machines of one program share: its profile, its native code, and the reckoning of when
//! compiling pays.
//!
//! Time is reckoned, not measured, in units of one interpreted instruction. Compiling may take as long as
//! has been lost for want of it, so it can never more than double a run.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use tercet_hec::Program;

use super::code::{self, Entry};
use super::profile::Profile;
use super::region::Region;
use super::tracer::Guide;

/// Past this much native code, all of it is dropped and what is still hot is compiled again.
const MOST_CODE_BYTES: usize = 32 << 20;

/// What compiling costs: for a region, and for each unit of its size.
const REGION_COST: i64 = 300_000;
const SIZE_COST: i64 = 8_000;

/// The size to which a region may grow, with no time in hand and with plenty.
const SMALLEST_BUDGET: i64 = 1_200;
const LARGEST_BUDGET: i64 = 6_000;

/// Each instruction that has native code, with its entry if it is one.
pub(super) type Table = HashMap<usize, Option<Entry>>;

/// The native code of one program. Clones share it.
#[derive(Clone)]
pub struct CodeCache {
    shared: Arc<Mutex<Shared>>,
}

pub(super) struct Shared {
    program: Arc<Program>,
    pub profile: Profile,
    /// Machines run from copies of this pointer, which keep their code mapped.
    pub table: Arc<Table>,
    code_bytes: usize,
    /// The time lost at each spot since it last led to a compilation.
    heat: HashMap<Spot, i64>,
    /// How many regions were planned from each instruction.
    attempts: HashMap<usize, u32>,
    /// The time lost in all, less the time spent compiling.
    credit: i64,
}

/// Where time is lost.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Spot {
    /// The interpreter was found in this stretch of the text.
    Stretch(usize),
    /// Native code gave up at this instruction.
    Exit(usize),
}

impl Spot {
    pub fn near(pc: usize) -> Self {
        Self::Stretch(pc / 128)
    }
}

impl CodeCache {
    /// An empty cache. It costs nothing until code is hot.
    pub fn new(program: Arc<Program>) -> Self {
        let (profile, table) = (Profile::new(&program), Arc::default());
        let (heat, attempts) = Default::default();
        Self {
            shared: Arc::new(Mutex::new(Shared {
                program,
                profile,
                table,
                code_bytes: 0,
                heat,
                attempts,
                credit: 0,
            })),
        }
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The latest table, unless another machine is busy with it.
    pub(super) fn table(&self) -> Option<Arc<Table>> {
        Some(self.shared.try_lock().ok()?.table.clone())
    }
}

impl Shared {
    pub fn attempts(&self, pc: usize) -> u32 {
        self.attempts.get(&pc).copied().unwrap_or(0)
    }

    /// Counts `time` as lost at `spot`, and tells whether to compile from `pc` now.
    pub fn lose(&mut self, spot: Spot, pc: usize, time: i64, threshold: i64) -> bool {
        self.credit = self.credit.saturating_add(time);
        // Where compiling has not helped, wait ever longer.
        let threshold = threshold << (2 * self.attempts(pc)).min(30);
        let heat = self.heat.entry(spot).or_default();
        *heat = heat.saturating_add(time);
        let is_due = *heat >= threshold && self.credit >= 0;
        if is_due {
            *heat = 0;
        }
        is_due
    }

    /// Compiles the region from `root`, and gives the size of its code; none if the host runs no native code.
    pub fn compile(&mut self, root: usize, eager: bool, is_charged: bool) -> Option<usize> {
        *self.attempts.entry(root).or_default() += 1;
        let (program, profile) = (&self.program, &self.profile);
        let guide = Guide { program, profile, loop_heads: profile.loop_heads(program), eager };
        let budget = (self.credit / SIZE_COST).clamp(SMALLEST_BUDGET, LARGEST_BUDGET);
        let Some(region) = Region::plan(&guide, root, budget as usize) else { return Some(0) };
        if is_charged {
            let cost = REGION_COST + SIZE_COST * region.size() as i64;
            // Time that was lost long ago pays for one more region of this size, not for any number.
            self.credit = (self.credit - cost).min(2 * cost);
        }
        let (entries, bytes) = code::compile(program, &region)?;
        self.code_bytes += bytes.next_multiple_of(4096);
        if self.code_bytes > MOST_CODE_BYTES {
            (self.table, self.code_bytes) = (Arc::default(), bytes);
        }
        let table = Arc::make_mut(&mut self.table);
        table.extend(region.parts.iter().flat_map(|part| &part.trace.pcs).map(|&pc| (pc, None)));
        table.extend(entries.into_iter().map(|(pc, entry)| (pc, Some(entry))));
        Some(bytes)
    }
}
