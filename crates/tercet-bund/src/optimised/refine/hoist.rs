//! Moves what is the same in every turn of a loop to its approach.
//!
//! What moves runs even if the loop makes no turn, or leaves before it. That is harmless for a check, which then
//! exits, and for arithmetic other than division. But a load is unchecked, so it must stay behind whatever shows
//! that its block is there and large enough:
//!
//! - A test of a tag, a key or a length that stays in the loop holds back all that reads that container.
//! - Any other test of fixed registers that stays holds back every later load, since one may rely on it.
//! - A [mortal](super::Notes::mortal) constant is never read ahead. The block of any other fixed register is
//!   alive, since some place holds it or its container.

use super::ranges::Counter;
use super::{Approach, Area, Refiner, is_repeatable};
use crate::optimised::ir::{BlockId, End, Kind, Op, Reg, Region, Test};

/// A loop, while its operations are gone through in order.
pub struct Loop {
    pub approach: Approach,
    pub body: Vec<BlockId>,
    /// Whether each register is written inside it. Those that were made since are not.
    varies: Vec<bool>,
    /// What it changes, or may read only after a check that stays in it.
    held_back: Vec<Area>,
    /// Whether a check that stays behind may be what makes any later load safe.
    blocked: bool,
    pub counter: Option<Counter>,
}

impl Loop {
    pub fn is_fixed(&self, register: Reg) -> bool {
        self.varies.get(register.0 as usize) != Some(&true)
    }

    /// Whether what the operations so far have left behind allows an area to be read ahead.
    pub fn may_read_ahead(&self, area: Area) -> bool {
        !self.blocked && !self.held_back.contains(&area)
    }
}

impl Refiner<'_> {
    /// Says whether anything has moved.
    pub(super) fn hoist(&mut self) -> bool {
        self.find_roots();
        let dominators = self.dominators();
        let mut moved = false;
        // Inner loops come first, so that what leaves one can leave the next too.
        for &approach in self.notes.approaches.iter().rev() {
            let before = self.function.blocks[approach.block].ops.len();
            if let Some(body) = self.body(approach.header) {
                self.hoist_from(approach, body, &dominators);
            }
            moved |= self.function.blocks[approach.block].ops.len() > before;
        }
        moved
    }

    /// For each block, the last one that every path to it passes.
    fn dominators(&self) -> Vec<BlockId> {
        let mut dominators = vec![None; self.function.blocks.len()];
        for &block in &self.function.order {
            let ahead = self.function.blocks[block].end.successors().iter();
            for &next in ahead.filter(|&&next| self.rank[next] > self.rank[block]) {
                let mut pair = [block, dominators[next].unwrap_or(block)];
                while pair[0] != pair[1] {
                    let later = usize::from(self.rank[pair[1]] > self.rank[pair[0]]);
                    pair[later] = dominators[pair[later]].unwrap_or(0);
                }
                dominators[next] = Some(pair[0]);
            }
        }
        dominators.into_iter().map(|dominator| dominator.unwrap_or(0)).collect()
    }

    fn hoist_from(&mut self, approach: Approach, body: Vec<BlockId>, dominators: &[BlockId]) {
        let mut varies = vec![false; self.function.registers.len()];
        for block in body.iter().map(|&block| &self.function.blocks[block]) {
            let written = block.parameters.iter().chain(block.ops.iter().flat_map(|op| &op.outputs));
            written.for_each(|&register| varies[register] = true);
        }
        let earlier = |&block: &BlockId| (block != approach.header).then(|| dominators[block]);
        let every_turn: Vec<_> = std::iter::successors(body.last().copied(), earlier).collect();
        let mut held_back = self.changes_in(&body);
        held_back.extend(
            self.notes.mortal.iter().flat_map(|&block| [(block, Region::Shape), (block, Region::Items)]),
        );
        let mut this =
            Loop { approach, body: body.clone(), varies, held_back, blocked: false, counter: None };
        for block in body {
            let (always, mut index) = (every_turn.contains(&block), 0);
            while let Some(op) = self.function.blocks[block].ops.get(index) {
                let fixed = op.inputs.iter().all(|&input| this.is_fixed(input));
                if always && fixed && self.can_move(op, &this) {
                    let op = self.function.blocks[block].ops.remove(index);
                    op.outputs.iter().for_each(|&output| this.varies[output] = false);
                    self.put_ahead(&this, op.kind, op.inputs, op.outputs, !op.exits.is_empty());
                    continue;
                }
                self.leave_behind(op, &mut this);
                if always && let Kind::Guard(relation, negated) = op.kind {
                    self.note_bound(
                        &mut this,
                        Test { relation, operands: [op.inputs[0], op.inputs[1]], negated },
                    );
                } else if always {
                    self.check_range_ahead(&mut this, block, index);
                }
                self.prepare_division(&this, block, index);
                index += 1;
            }
            if let End::Branch(test, ways) = self.function.blocks[block].end {
                this.blocked |= test.operands.iter().all(|&operand| this.is_fixed(operand));
                if let Some(way) = ways.iter().position(|way| every_turn.contains(way)) {
                    self.note_bound(&mut this, if way == 0 { test } else { test.not() });
                }
            }
        }
    }

    /// Keeps in the loop whatever may rely on an operation that stays there.
    fn leave_behind(&self, op: &Op, this: &mut Loop) {
        let vouched_for = match (op.kind, &op.inputs[..]) {
            (Kind::Guard(..), &[left, right, ref bits @ ..]) => {
                this.blocked |= this.is_fixed(left) && this.is_fixed(right);
                bits.first()
            }
            (Kind::Field { .. } | Kind::Read(_) | Kind::Load(_, Region::Shape, _), [address, ..]) => {
                Some(address)
            }
            _ => None,
        };
        if let Some(&register) = vouched_for.filter(|&&register| this.is_fixed(register)) {
            let regions = if let Kind::Read(_) = op.kind {
                &[Region::Items][..]
            } else {
                &[Region::Shape, Region::Items]
            };
            this.held_back.extend(regions.iter().map(|&region| (self.root(register), region)));
        }
    }

    fn prepare_division(&mut self, this: &Loop, block: BlockId, index: usize) {
        let op = &self.function.blocks[block].ops[index];
        if let (Some(_), &[_, divisor]) = (op.kind.divides(), &op.inputs[..])
            && this.is_fixed(divisor)
            && self.constant(divisor).is_none()
        {
            let reciprocal = self.compute_ahead(this, Kind::Reciprocal, vec![divisor]);
            self.function.blocks[block].ops[index].inputs.push(reciprocal);
        }
    }

    fn can_move(&self, op: &Op, this: &Loop) -> bool {
        match self.source(op.kind, op.inputs.first().copied().unwrap_or(Reg(0))) {
            _ if !is_repeatable(op.kind) => false,
            Some(area) => this.may_read_ahead(area),
            // Only the loop's own tests may have shown that a divisor is not 0.
            None if op.kind.divides().is_some() => {
                !op.exits.is_empty() || self.constant(op.inputs[1]).is_some_and(|divisor| divisor > 0)
            }
            // All other arithmetic gives some result for any input.
            None => true,
        }
    }

    pub(super) fn constant(&self, register: Reg) -> Option<i64> {
        self.function.constant(register).map(u64::cast_signed)
    }

    pub(super) fn put_ahead(
        &mut self,
        this: &Loop,
        kind: Kind,
        inputs: Vec<Reg>,
        outputs: Vec<Reg>,
        checked: bool,
    ) {
        // What showed an item to be there may have stayed behind.
        let checked = checked || matches!(kind, Kind::Item { .. });
        let exits = Vec::from_iter(checked.then_some(this.approach.exit));
        self.function.blocks[this.approach.block].ops.push(Op { kind, inputs, outputs, exits });
    }
}
