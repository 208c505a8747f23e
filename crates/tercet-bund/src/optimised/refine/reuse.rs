//! Drops each operation whose outcome is known from an earlier one on every path.
//!
//! What was read is known until something writes its area, and is not known in a loop that writes its region.
//! A part of a [mortal](super::Notes::mortal) constant is read anew each time, so that no loop takes it for fixed.

use super::{Area, Refiner, is_repeatable, rename};
use crate::optimised::ir::{End, Kind, Op, Reg, Region, Relation, Test, Width};
use crate::value::layout;

/// How much is remembered. More would keep values in registers for longer than a processor has room.
const MEMORY: usize = 64;

const NONE: Reg = Reg(0);

#[derive(Clone, Copy, PartialEq)]
struct Question {
    kind: Kind,
    inputs: [Reg; 3],
}

impl Question {
    fn load(region: Region, address: Reg, offset: i32) -> Self {
        Self { kind: Kind::Load(Width::Word, region, offset), inputs: [address, NONE, NONE] }
    }

    fn guard(Test { relation, operands: [left, right], negated }: Test) -> Self {
        Self { kind: Kind::Guard(relation, negated), inputs: [left, right, NONE] }
    }
}

/// Operations that have been done, oldest first, each with its output.
#[derive(Clone, Default)]
struct Known(Vec<(Question, Reg)>);

impl Known {
    fn answer(&self, question: Question) -> Option<Reg> {
        self.0.iter().rfind(|known| known.0 == question).map(|known| known.1)
    }

    fn learn(&mut self, question: Question, answer: Reg) {
        if self.0.len() == MEMORY {
            self.0.remove(0);
        }
        self.0.push((question, answer));
    }

    fn keep(&mut self, still_holds: impl Fn(Question) -> bool) {
        self.0.retain(|known| still_holds(known.0));
    }
}

/// For each register, an earlier one with the same content.
struct Twins {
    /// It takes the register's place.
    replacing: Vec<Reg>,
    /// The address of an item is found anew each time, since that is cheaper than keeping it.
    equal: Vec<Reg>,
}

impl Refiner<'_> {
    pub(super) fn reuse(&mut self) {
        self.find_roots();
        let all = self.function.each_register();
        let mut twins = Twins { replacing: all.clone(), equal: all };
        let mut arriving: Vec<Option<Known>> = vec![None; self.function.blocks.len()];
        for block in self.function.order.clone() {
            let mut known = arriving[block].take().unwrap_or_default();
            if let Some(body) = self.body(block) {
                // The loop's registers are not renamed yet, so their roots tell nothing.
                let changed: Vec<_> = self.changes_in(&body).into_iter().map(|(_, region)| region).collect();
                known.keep(|question| self.source_of(question).is_none_or(|area| !changed.contains(&area.1)));
            }
            let mut ops = std::mem::take(&mut self.function.blocks[block].ops);
            ops.retain_mut(|op| self.is_needed(op, &mut known, &mut twins));
            let block = &mut self.function.blocks[block];
            block.ops = ops;
            rename(block.end.registers_mut(), &twins.replacing);
            for (way, &next) in block.end.successors().iter().enumerate() {
                let mut known = known.clone();
                if let End::Branch(test, _) = block.end {
                    known.learn(Question::guard(if way == 0 { test } else { test.not() }), NONE);
                }
                match &mut arriving[next] {
                    Some(earlier) => earlier.0.retain(|fact| known.0.contains(fact)),
                    first => *first = Some(known),
                }
            }
        }
        self.rename(&twins.replacing);
    }

    /// Learns from a store, and says whether it changes anything.
    fn is_store_needed(
        &self,
        (width, region, offset): (Width, Region, i32),
        [address, word]: [Reg; 2],
        known: &mut Known,
    ) -> bool {
        let (cell, is_word) = (Question::load(region, address, offset), width == Width::Word);
        if is_word && known.answer(cell) == Some(word) {
            return false;
        }
        let same_head = Question { kind: Kind::Read(offset), inputs: [address, word, NONE] };
        let is_needed = known.answer(same_head).is_none();
        let lies_beside = |Question { kind, inputs }| {
            let is_elsewhere = match kind {
                Kind::Load(_, _, at) => at != offset,
                Kind::Read(at) => at != offset && at + layout::BITS != offset,
                _ => false,
            };
            is_word && inputs[0] == address && is_elsewhere
        };
        let written = Some((self.root(address), region));
        known.keep(|question| self.source_of(question) != written || lies_beside(question));
        if is_word {
            known.learn(cell, word);
        }
        is_needed
    }

    fn source_of(&self, question: Question) -> Option<Area> {
        self.source(question.kind, question.inputs[0])
    }

    /// Learns from an operation, and simplifies it if it must stay.
    fn is_needed(&mut self, op: &mut Op, known: &mut Known, twins: &mut Twins) -> bool {
        rename(&mut op.inputs, &twins.replacing);
        let inputs = [0, 1, 2].map(|index| op.inputs.get(index).map_or(NONE, |&input| twins.equal[input]));
        let (output, [address, operand, _]) = (op.outputs.first().copied().unwrap_or(NONE), inputs);
        let question = match op.kind {
            Kind::Store(width, region, offset) => {
                return self.is_store_needed((width, region, offset), [address, operand], known);
            }
            // Only a store tells the head. To learn it from a `Read` would let bits that were loaded unchecked pass
            // for checked, and a loop would then use them ahead of the check.
            Kind::Read(offset)
                if known.answer(Question::load(Region::Items, address, offset)) == Some(operand) =>
            {
                let bits = Question::load(Region::Items, address, offset + layout::BITS);
                (op.kind, op.exits) = (bits.kind, Vec::new());
                op.inputs.truncate(1);
                bits
            }
            Kind::Guard(Relation::Equal, false) if address == operand => return false,
            Kind::Field { position, .. } => {
                Question { kind: Kind::Field { position, known_to_exist: true }, inputs }
            }
            kind if is_repeatable(kind) => Question { kind, inputs },
            _ => {
                for area in self.changes(op) {
                    known.keep(|question| self.source_of(question) != Some(area));
                }
                return true;
            }
        };
        // The first input may have been replaced since the roots were found.
        if matches!(op.kind, Kind::Item { .. } | Kind::Integer(_)) && self.root(output) != output {
            self.roots[output] = self.root(address);
        }
        if self.source_of(question).is_some_and(|(root, _)| self.notes.mortal.contains(&root)) {
            return true;
        }
        let Some(answer) = known.answer(question) else {
            known.learn(question, output);
            return true;
        };
        twins.equal[output] = answer;
        if matches!(op.kind, Kind::Item { .. }) {
            op.exits.clear();
            return true;
        }
        twins.replacing[output] = answer;
        false
    }
}
