//! Running at full speed up to a breakpoint.

use tercet_core::{Host, Usage};

use crate::{Break, Core, NativeTier, Program, threaded};

/// A copy of a program's threaded code, which ends before each marked instruction.
pub struct Marks {
    program: Program,
    /// Sorted.
    pcs: Vec<usize>,
}

impl Marks {
    /// Marks the instructions that start at these addresses.
    pub fn new(program: &Program, addresses: &[u64]) -> Self {
        let mut pcs: Vec<_> =
            addresses.iter().filter_map(|&address| program.instruction_at(address)).collect();
        pcs.sort_unstable();
        let mut program = program.clone();
        threaded::stop_before(&mut program.ops, &pcs);
        Self { program, pcs }
    }
}

impl NativeTier for Marks {
    fn run(&mut self, core: &mut Core, host: &mut dyn Host) -> Result<(), Break> {
        while core.meter.fuel.slice > 0 {
            core.step(host)?;
            while threaded::run(&self.program, &mut core.cpu, &mut core.pc, &mut core.meter.fuel.slice) {}
            if self.pcs.binary_search(&core.pc).is_ok() {
                core.meter.fuel.begin_slice(0);
            }
        }
        Ok(())
    }

    fn report(&self, _: &mut Usage) {}
}
