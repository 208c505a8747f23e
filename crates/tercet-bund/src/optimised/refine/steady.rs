//! Finds the block parameters that only ever get one register, such as a List that a loop changes in place.

use super::Refiner;
use crate::optimised::ir::{End, Reg};

impl Refiner<'_> {
    /// For each register, the one that can take its place.
    pub(super) fn steady_parameters(&self) -> Vec<Reg> {
        let blocks = &self.function.blocks;
        let mut arguments = vec![Vec::<Reg>::new(); self.function.registers.len()];
        for &block in &self.function.order {
            if let End::Jump(target, passed) = &blocks[block].end {
                for (&parameter, &argument) in blocks[*target].parameters.iter().zip(passed) {
                    arguments[parameter].push(argument);
                }
            }
        }
        // Each starts as its first argument, and stands for itself once another differs.
        let mut steady: Vec<Reg> =
            self.function.order[1..].iter().flat_map(|&block| &blocks[block].parameters).copied().collect();
        loop {
            let (mut standing, before) = (self.function.each_register(), steady.len());
            steady.iter().for_each(|&parameter| standing[parameter] = standing[arguments[parameter][0]]);
            steady.retain(|&parameter| {
                arguments[parameter].iter().all(|&argument| standing[argument] == standing[parameter])
            });
            if steady.len() == before {
                return standing;
            }
        }
    }
}
