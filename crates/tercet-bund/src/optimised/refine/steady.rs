//! Finds the block parameters that only ever get one register, such as a List that a loop changes in place.

use super::Refiner;
use crate::optimised::ir::{End, Reg};

impl Refiner<'_> {
    /// For each register, the one that can take its place.
    pub(super) fn steady_parameters(&self) -> Vec<Reg> {
        let blocks = &self.function.blocks;
        let mut arguments = vec![Vec::new(); self.function.registers.len()];
        for &block in &self.function.order {
            if let End::Jump(target, passed) = &blocks[block].end {
                for (parameter, &argument) in blocks[*target].parameters.iter().zip(passed) {
                    arguments[parameter.0 as usize].push(argument);
                }
            }
        }
        // Each starts as its first argument, and stands for itself once another differs.
        let mut varies = vec![false; arguments.len()];
        loop {
            let mut standing: Vec<_> = (0..arguments.len() as u32).map(Reg).collect();
            let parameters = self.function.order[1..].iter().flat_map(|&block| &blocks[block].parameters);
            let steady: Vec<_> =
                parameters.map(|parameter| parameter.0 as usize).filter(|&at| !varies[at]).collect();
            steady.iter().for_each(|&at| standing[at] = standing[arguments[at][0].0 as usize]);
            let differs = |at: usize| {
                arguments[at].iter().any(|argument| standing[argument.0 as usize] != standing[at])
            };
            if steady.into_iter().filter(|&at| differs(at)).map(|at| varies[at] = true).count() == 0 {
                return standing;
            }
        }
    }
}
