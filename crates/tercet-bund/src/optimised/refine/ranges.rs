//! Checks the first and the last position that a counting loop can reach, in place of each one.
//!
//! The counter must never go back or wrap, and only what follows its test in every turn loses its check. The two
//! ends are summed with a check for overflow, so no position between them can overflow either.

use super::Refiner;
use super::hoist::Loop;
use crate::optimised::ir::{
    Arithmetic, BlockId, End, IntegerOp, Kind, Reg, Region, Register, Relation, Test, Width,
};
use crate::value::layout;

/// Two numbers below this have a sum that fits.
const HALF: i64 = 1 << 62;

/// A parameter that only grows, once this turn has tested it against a bound.
pub struct Counter {
    register: Reg,
    first: Reg,
    bound: Reg,
    /// Whether it can equal the bound.
    inclusive: bool,
    /// The register of its next value, and what that adds.
    next: Reg,
    step: Reg,
    /// Whether the approach has checked that the step neither goes back nor overflows.
    steady: bool,
    /// Each sum or difference of the counter and a fixed register.
    offsets: Vec<(Reg, Arithmetic, Reg)>,
}

fn arithmetic(kind: Kind) -> Option<Arithmetic> {
    if let Kind::Checked(op) | Kind::Integer(IntegerOp::Arithmetic(op)) = kind { Some(op) } else { None }
}

/// What is added to `register` or taken from it, if these are the inputs of such an operation.
fn offset(op: Arithmetic, inputs: &[Reg], register: Reg) -> Option<Reg> {
    match (op, inputs) {
        (Arithmetic::Add | Arithmetic::Subtract, &[left, right]) if left == register => Some(right),
        (Arithmetic::Add, &[left, right]) if right == register => Some(left),
        _ => None,
    }
}

impl Refiner<'_> {
    /// Notes a test that holds for the rest of the turn.
    pub(super) fn note_bound(&self, this: &mut Loop, test: Test) {
        if this.counter.is_none() && this.approach.runs_through && test.relation == Relation::Less {
            let [register, bound] =
                if test.negated { [test.operands[1], test.operands[0]] } else { test.operands };
            this.counter = self.counter(this, register, bound, test.negated);
        }
    }

    fn counter(&self, this: &Loop, register: Reg, bound: Reg, inclusive: bool) -> Option<Counter> {
        let (blocks, header) = (&self.function.blocks, this.approach.header);
        let place = blocks[header].parameters.iter().position(|&parameter| parameter == register)?;
        let passed = |block: BlockId| match &blocks[block].end {
            End::Jump(target, arguments) if *target == header => Some(arguments[place]),
            _ => None,
        };
        let (first, next) =
            (passed(*blocks[this.approach.block].end.successors().first()?)?, passed(*this.body.last()?)?);
        let sum = this.body.iter().flat_map(|&block| &blocks[block].ops).find(|op| op.outputs == [next])?;
        let step = offset(arithmetic(sum.kind).filter(|&op| op == Arithmetic::Add)?, &sum.inputs, register)?;
        let steady = !inclusive && self.constant(step) == Some(1);
        let counts_up = self.constant(step).is_none_or(|step| (0..HALF).contains(&step));
        let counter = Counter { register, first, bound, inclusive, next, step, steady, offsets: Vec::new() };
        (counts_up && this.is_fixed(bound) && this.is_fixed(step)).then_some(counter)
    }

    /// Frees an operation that every turn does from its check, if that can be made for the whole range.
    pub(super) fn check_range_ahead(&mut self, this: &mut Loop, block: BlockId, index: usize) {
        let Some(mut counter) = this.counter.take() else { return };
        let op = &self.function.blocks[block].ops[index];
        if let Some(sum) = arithmetic(op.kind)
            && let Some(other) =
                offset(sum, &op.inputs, counter.register).filter(|&other| this.is_fixed(other))
        {
            counter.offsets.push((op.outputs[0], sum, other));
            if op.outputs == [counter.next] && counter.steady {
                self.trust_sum(this, counter.next);
            }
        } else if let (Kind::Item { .. }, &[list, position]) = (op.kind, &op.inputs[..])
            && !op.exits.is_empty()
            && this.is_fixed(list)
            && this.may_read_ahead((self.root(list), Region::Shape))
        {
            let shift =
                counter.offsets.iter().find(|sum| sum.0 == position).map(|&(_, op, other)| (op, other));
            if shift.is_some() || position == counter.register {
                self.function.blocks[block].ops[index].exits.clear();
                self.check_ends(this, &mut counter, list, shift);
                self.trust_sum(this, position);
            }
        }
        this.counter = Some(counter);
    }

    fn check_ends(
        &mut self,
        this: &Loop,
        counter: &mut Counter,
        list: Reg,
        shift: Option<(Arithmetic, Reg)>,
    ) {
        let [zero, one, half] =
            [0, 1, HALF].map(|number| self.new_register(Register::Constant(number as u64)));
        if !std::mem::replace(&mut counter.steady, true) {
            self.require_at_most(this, zero, counter.step);
            self.require_less(this, counter.step, half);
            self.require_less(this, counter.bound, half);
        }
        let mut ends = [counter.first, counter.bound];
        if !counter.inclusive {
            ends[1] = self.compute_ahead(this, Kind::Checked(Arithmetic::Subtract), vec![counter.bound, one]);
        }
        if let Some((op, other)) = shift {
            ends = ends.map(|end| self.compute_ahead(this, Kind::Checked(op), vec![end, other]));
        }
        let length =
            self.compute_ahead(this, Kind::Load(Width::Word, Region::Shape, layout::LEN), vec![list]);
        self.require_less(this, zero, ends[0]);
        self.require_at_most(this, ends[1], length);
    }

    /// Drops the check for overflow from the operation that gives `sum`.
    fn trust_sum(&mut self, this: &Loop, sum: Reg) {
        for &block in &this.body {
            for op in self.function.blocks[block].ops.iter_mut().filter(|op| op.outputs == [sum]) {
                if let Kind::Checked(arithmetic) = op.kind {
                    (op.kind, op.exits) = (Kind::Integer(IntegerOp::Arithmetic(arithmetic)), Vec::new());
                }
            }
        }
    }

    fn new_register(&mut self, register: Register) -> Reg {
        let registers = &mut self.function.registers;
        let existing = registers.iter().position(|&known| known == register && register != Register::Word);
        Reg(existing.unwrap_or_else(|| {
            registers.push(register);
            registers.len() - 1
        }) as u32)
    }

    pub(super) fn compute_ahead(&mut self, this: &Loop, kind: Kind, inputs: Vec<Reg>) -> Reg {
        let output = self.new_register(Register::Word);
        self.put_ahead(this, kind, inputs, vec![output], matches!(kind, Kind::Checked(_)));
        output
    }

    fn require_less(&mut self, this: &Loop, left: Reg, right: Reg) {
        self.put_ahead(this, Kind::Guard(Relation::Less, false), vec![left, right], Vec::new(), true);
    }

    fn require_at_most(&mut self, this: &Loop, left: Reg, right: Reg) {
        self.put_ahead(this, Kind::Guard(Relation::Less, true), vec![right, left], Vec::new(), true);
    }
}
