//! Copies of the machine, which thin out to stay within a budget.

use super::tape::Cursor;
use crate::target::Target;

/// The bytes that all may take, unless the machine is so large that [`FEWEST`] need more.
const BUDGET: u64 = 160 << 20;

/// What a copy may take that its meter does not show, such as buffered input.
const UNMETERED: u64 = 256 << 10;

const FEWEST: usize = 3;

pub struct Checkpoint {
    pub machine: Box<dyn Target>,
    pub cursor: Cursor,
}

/// In the order of their steps, and never without the start.
pub struct Checkpoints(Vec<Checkpoint>);

impl Checkpoints {
    pub fn new(start: Checkpoint) -> Self {
        Self(vec![start])
    }

    /// How many lie at or before `step`.
    fn up_to(&self, step: u64) -> usize {
        self.0.partition_point(|checkpoint| checkpoint.machine.steps() <= step)
    }

    /// The last at or before `step`.
    pub fn before(&self, step: u64) -> &Checkpoint {
        &self.0[self.up_to(step) - 1]
    }

    /// Adds one where the user is, in a history that reaches to the step `furthest`.
    pub fn add(&mut self, new: Checkpoint, furthest: u64) {
        let here = new.machine.steps();
        self.0.insert(self.up_to(here), new);
        let bytes = |checkpoint: &Checkpoint| checkpoint.machine.machine().usage().memory + UNMETERED;
        while self.0.len() > FEWEST && self.0.iter().map(bytes).sum::<u64>() > BUDGET {
            let step =
                |index: usize| self.0.get(index).map_or(furthest, |checkpoint| checkpoint.machine.steps());
            // Gaps may grow with their distance from here, but only so far that any step stays quick to reach.
            let loss = |&index: &usize| {
                let distance = step(index).abs_diff(here).min(furthest / 4);
                (step(index + 1) - step(index - 1)) as f64 / distance as f64
            };
            let Some(least) = (1..self.0.len()).min_by(|one, other| loss(one).total_cmp(&loss(other))) else {
                break;
            };
            self.0.remove(least);
        }
    }
}
