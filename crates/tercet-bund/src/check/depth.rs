//! What is known of how many values there are.

/// The depths of the stack and of the workbench, or anything else that each of them has.
pub type Both<T> = [T; 2];

pub const PILES: Both<&str> = ["stack", "workbench"];

/// A depth, relative to what it was at some point. Depths with different bases cannot be compared.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Depth {
    /// The instruction after which the count starts, from 1; 0 for the start of the code.
    pub base: usize,
    pub change: i64,
}

impl Depth {
    /// A depth of which nothing is known after the instruction at `pc`.
    #[inline]
    pub fn unknown(pc: usize) -> Self {
        Self { base: pc + 1, change: 0 }
    }

    /// How much deeper this is than `other`.
    #[inline]
    pub fn above(self, other: Self) -> Option<i64> {
        (self.base == other.base).then(|| self.change.saturating_sub(other.change))
    }

    #[inline]
    pub fn plus(self, change: i64) -> Self {
        Self { change: self.change.saturating_add(change), ..self }
    }
}

/// What some code does to the depths.
#[derive(Clone, Copy, Default)]
pub struct Effect {
    /// With fewer values than these, it is sure to underflow.
    pub needs: Both<i64>,
    pub change: Both<Option<i64>>,
}

impl Effect {
    #[inline]
    pub fn of(takes: Both<usize>, gives: Both<usize>) -> Self {
        let change = |pile: usize| Some(gives[pile] as i64 - takes[pile] as i64);
        Self { needs: [takes[0] as i64, takes[1] as i64], change: [change(0), change(1)] }
    }
}
