//! Fast paths on Integers, Floats and Bools, and the ranges that make checks needless.

use super::state::{ANY_INTEGER, Fact, Range, Val};
use super::words::Operand;
use super::{Compiler, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{IntegerOp, Kind, Reg, Register, Relation, Test, UnaryOp};
use crate::value::{Tag, Tags};
use crate::words::{Arithmetic, Comparison, Inline};

/// Integers no further from 0 than this are Floats too.
const EXACT: i64 = 1 << 53;

/// What `op` gives for operands in these ranges, unless it may overflow or divide by less than 1.
fn bounds(op: Arithmetic, (a, b): Range, (c, d): Range) -> Option<Range> {
    match op {
        Arithmetic::Add => a.checked_add(c).zip(b.checked_add(d)),
        Arithmetic::Subtract => a.checked_sub(d).zip(b.checked_sub(c)),
        Arithmetic::Multiply => {
            let corners = [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
            corners.into_iter().min().zip(corners.into_iter().max())
        }
        Arithmetic::Divide => (c > 0).then(|| (a.min(0) / c, b.max(0) / c)),
        Arithmetic::Remainder => (c > 0).then(|| (a.clamp(1 - d, 0), b.clamp(0, d - 1))),
    }
}

impl Compiler<'_> {
    /// What is known of the Integer in a register.
    fn range(&mut self, register: Reg) -> Range {
        if let Some(word) = self.known_word(register) {
            return (word.cast_signed(), word.cast_signed());
        }
        let holder =
            self.state.values_mut().find(|value| value.bits == register && value.fact.is(Tag::Integer));
        holder.map_or(ANY_INTEGER, |value| value.fact.range)
    }

    /// Whether a test holds, if that is known already.
    pub(super) fn decide(&mut self, test: Test) -> Option<bool> {
        let [(a, b), (c, d)] = test.operands.map(|operand| self.range(operand));
        let holds = match test.relation {
            Relation::Equal if b < c || d < a => false,
            Relation::Equal if a == b && c == d => true,
            Relation::Less if b < c => true,
            Relation::Less if a >= d => false,
            _ => return None,
        };
        Some(holds != test.negated)
    }

    /// Narrows the ranges of the operands of a test that holds.
    pub(super) fn assume(&mut self, test: Test) {
        let ([left, right], strict) = match (test.relation, test.negated, test.operands) {
            (Relation::Less, false, operands) => (operands, 1),
            (Relation::Less, true, [left, right]) => ([right, left], 0),
            _ => return,
        };
        let (least, most) =
            (self.range(left).0.saturating_add(strict), self.range(right).1.saturating_sub(strict));
        for value in self.state.values_mut().filter(|value| value.fact.is(Tag::Integer)) {
            let (low, high) = &mut value.fact.range;
            if value.bits == left {
                *high = most.clamp(*low, *high);
            } else if value.bits == right {
                *low = least.clamp(*low, *high);
            }
        }
    }

    /// The test that a Bool is true.
    pub(super) fn truth(&mut self, condition: Val) -> Test {
        self.tests.get(&condition.bits).copied().unwrap_or_else(|| self.nonzero(condition.bits))
    }

    pub(super) fn boolean(&mut self, test: Test) -> Val {
        let bits = match self.decide(test) {
            Some(known) => self.constant(known.into()),
            None => {
                let bits =
                    self.compute(Kind::Test(test.relation, test.negated), &test.operands, Register::Word);
                self.tests.insert(bits, test);
                bits
            }
        };
        self.value(None, bits, Fact::of(Tag::Bool))
    }

    pub(super) fn literal(&mut self, number: i64) -> Val {
        let bits = self.constant(number.cast_unsigned());
        self.value(None, bits, Fact::integer((number, number)))
    }

    /// An operation that cannot fail, and is known to give a result in `range`.
    pub(super) fn integer(&mut self, op: IntegerOp, operands: [Reg; 2], range: Range) -> Val {
        if range.0 == range.1 {
            return self.literal(range.0);
        }
        let bits = self.compute(Kind::Integer(op), &operands, Register::Word);
        self.value(None, bits, Fact::integer(range))
    }

    fn float(&mut self, kind: Kind, inputs: &[Reg]) -> Val {
        let bits = self.compute(kind, inputs, Register::Float);
        self.value(None, bits, Fact::of(Tag::Float))
    }

    fn float_literal(&mut self, number: f64) -> Reg {
        self.constant(number.to_bits())
    }

    /// An operand that has only been seen as a number, as a Float.
    fn as_float(&mut self, operand: Operand) -> Step<Reg> {
        let number = self.require(operand.value, Tags::NUMBERS)?;
        if number.fact.is(Tag::Float) {
            return Ok(number.bits);
        } else if let Some(word) = self.known_word(number.bits).filter(|_| number.fact.is(Tag::Integer)) {
            return Ok(self.float_literal(word.cast_signed() as f64));
        }
        let converted = self.compute(Kind::Unary(UnaryOp::ToFloat), &[number.bits], Register::Float);
        if number.fact.is(Tag::Integer) {
            return Ok(converted);
        }
        let test = self.equals(number.head, Tag::Float as u64);
        let is_float = self.boolean(test).bits;
        Ok(self.compute(Kind::Select, &[is_float, number.bits, converted], Register::Float))
    }

    pub(super) fn guard_range(&mut self, value: Val, (least, most): Range, reason: &Reason) -> Step {
        let [least, most] = [least, most].map(|bound| self.constant(bound.cast_unsigned()));
        self.guard_for(Test::new(Relation::Less, value.bits, least).not(), reason.clone())?;
        self.guard_for(Test::new(Relation::Less, most, value.bits).not(), reason.clone())
    }

    fn integer_arithmetic(&mut self, op: Arithmetic, left: Val, right: Val) -> Val {
        let (ranges, operands) = ([left.fact.range, right.fact.range], [left.bits, right.bits]);
        let Some(range) = bounds(op, ranges[0], ranges[1]) else {
            let stays_positive = op != Arithmetic::Subtract && ranges.iter().all(|range| range.0 >= 0);
            let bits = self.attempt(Kind::Checked(op), &operands, Register::Word);
            let least = if op == Arithmetic::Add { ranges[0].0.saturating_add(ranges[1].0) } else { 0 };
            return self.value(
                None,
                bits,
                Fact::integer(if stays_positive { (least, i64::MAX) } else { ANY_INTEGER }),
            );
        };
        let power =
            self.known_word(right.bits).filter(|divisor| divisor.is_power_of_two() && ranges[0].0 >= 0);
        let (op, right) = match (op, power) {
            (Arithmetic::Divide, Some(power)) => (IntegerOp::ShiftRight, self.constant(power.ilog2().into())),
            (Arithmetic::Remainder, Some(power)) => (IntegerOp::And, self.constant(power - 1)),
            (Arithmetic::Divide | Arithmetic::Remainder, None) if ranges[0].0 >= 0 => {
                (IntegerOp::Unsigned(op), right.bits)
            }
            _ => (IntegerOp::Arithmetic(op), right.bits),
        };
        self.integer(op, [left.bits, right], range)
    }

    fn float_arithmetic(&mut self, op: Arithmetic, left: Operand, right: Operand) -> Step<Val> {
        let operands = [self.as_float(left)?, self.as_float(right)?];
        if op == Arithmetic::Divide
            && self.known_word(operands[1]).is_none_or(|divisor| f64::from_bits(divisor) == 0.0)
        {
            let zero = self.float_literal(0.0);
            self.guard(Test::new(Relation::FloatEqual, operands[1], zero).not())?;
        }
        Ok(self.float(Kind::Float(op), &operands))
    }

    fn compare(&mut self, comparison: Comparison, left: Operand, right: Operand) -> Step<Option<Val>> {
        use Comparison::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
        let both = |tags: Tags| left.seen.within(tags) && right.seen.within(tags);
        let test = if both(Tag::Integer.into()) {
            let (x, y) = (left.value.bits, right.value.bits);
            [left, right]
                .iter()
                .try_for_each(|operand| self.require(operand.value, Tag::Integer.into()).map(drop))?;
            match comparison {
                Equal | Unequal => Test::new(Relation::Equal, x, y),
                Less => Test::new(Relation::Less, x, y),
                Greater => Test::new(Relation::Less, y, x),
                AtMost => Test::new(Relation::Less, y, x).not(),
                AtLeast => Test::new(Relation::Less, x, y).not(),
            }
        } else if both(Tags::NUMBERS)
            && [left, right].iter().all(|operand| operand.value.fact.tag().is_some())
        {
            for integer in [left.value, right.value].into_iter().filter(|value| value.fact.is(Tag::Integer)) {
                self.guard_range(integer, (-EXACT, EXACT), &Reason::Guard)?;
            }
            let (x, y) = (self.as_float(left)?, self.as_float(right)?);
            match comparison {
                Equal | Unequal => Test::new(Relation::FloatEqual, x, y),
                Less => Test::new(Relation::FloatLess, x, y),
                Greater => Test::new(Relation::FloatLess, y, x),
                AtMost => Test::new(Relation::FloatAtMost, x, y),
                AtLeast => Test::new(Relation::FloatAtMost, y, x),
            }
        } else {
            // A value of these kinds equals only what has the same words.
            let exact = Tags::of(&[Tag::None, Tag::NoData, Tag::Bool, Tag::Short]);
            let plain =
                [left, right].into_iter().min_by_key(|operand| !operand.value.fact.tags.within(exact));
            let plain = plain.into_iter().chain([left, right]).find(|operand| operand.seen.within(exact));
            let Some(plain) = plain.filter(|_| matches!(comparison, Equal | Unequal)) else {
                return Ok(None);
            };
            self.require(plain.value, exact)?;
            let (x, y) = (self.words(left.value), self.words(right.value));
            let [heads, bits] =
                [0, 1].map(|word| self.integer(IntegerOp::Xor, [x[word], y[word]], ANY_INTEGER).bits);
            let difference = self.integer(IntegerOp::Or, [heads, bits], ANY_INTEGER);
            self.nonzero(difference.bits).not()
        };
        Ok(Some(self.boolean(if comparison == Unequal { test.not() } else { test })))
    }

    /// The result of a word on scalars, if it has a fast path for these.
    pub(super) fn on_numbers(&mut self, word: Inline, operands: &[Operand]) -> Step<Option<Val>> {
        let all = |tag: Tag| operands.iter().all(|operand| operand.value.fact.is(tag));
        let numbers = operands.iter().all(|operand| operand.seen.within(Tags::NUMBERS));
        Ok(match (word, operands) {
            (Inline::Compare(comparison), &[y, x]) => self.compare(comparison, x, y)?,
            (_, &[y, x]) if all(Tag::Integer) => self.on_two_integers(word, x.value, y.value)?,
            (Inline::Arithmetic(op), &[y, x]) if numbers && op != Arithmetic::Remainder => {
                let has_float = x.value.fact.is(Tag::Float) || y.value.fact.is(Tag::Float);
                has_float.then(|| self.float_arithmetic(op, x, y)).transpose()?
            }
            (Inline::Minimum | Inline::Maximum, &[y, x]) if all(Tag::Float) => {
                let (x, y) = (x.value.bits, y.value.bits);
                let [less, more] = if word == Inline::Minimum { [y, x] } else { [x, y] };
                let takes_y = self.boolean(Test::new(Relation::FloatLess, less, more)).bits;
                Some(self.float(Kind::Select, &[takes_y, y, x]))
            }
            (Inline::And | Inline::Or, &[y, x]) if all(Tag::Bool) => {
                let op = if word == Inline::And { IntegerOp::And } else { IntegerOp::Or };
                let bits = self.integer(op, [x.value.bits, y.value.bits], ANY_INTEGER).bits;
                Some(self.value(None, bits, Fact::of(Tag::Bool)))
            }
            (Inline::Not, &[x]) if all(Tag::Bool) => {
                let test = self.truth(x.value).not();
                Some(self.boolean(test))
            }
            (Inline::ToFloat | Inline::SquareRoot, &[x]) if numbers => {
                let bits = self.as_float(x)?;
                let float = self.value(None, bits, Fact::of(Tag::Float));
                Some(if word == Inline::ToFloat {
                    float
                } else {
                    self.float(Kind::Unary(UnaryOp::SquareRoot), &[bits])
                })
            }
            (_, &[x]) if all(Tag::Integer) => self.on_integer(word, x.value),
            (_, &[x]) if all(Tag::Float) => self.on_float(word, x.value.bits)?,
            _ => None,
        })
    }

    fn on_two_integers(&mut self, word: Inline, x: Val, y: Val) -> Step<Option<Val>> {
        let ((a, b), (c, d)) = (x.fact.range, y.fact.range);
        let wrapping = |op| (IntegerOp::Arithmetic(op), bounds(op, (a, b), (c, d)).unwrap_or(ANY_INTEGER));
        let within_bits = if a >= 0 && c >= 0 {
            (0, i64::MAX >> (b | d | 1).leading_zeros().saturating_sub(1))
        } else {
            ANY_INTEGER
        };
        let (op, range) = match word {
            Inline::Arithmetic(op) => return Ok(Some(self.integer_arithmetic(op, x, y))),
            Inline::WrappingAdd => wrapping(Arithmetic::Add),
            Inline::WrappingMultiply => wrapping(Arithmetic::Multiply),
            Inline::Minimum => (IntegerOp::Minimum, (a.min(c), b.min(d))),
            Inline::Maximum => (IntegerOp::Maximum, (a.max(c), b.max(d))),
            Inline::BitAnd => {
                let most =
                    [(a, b), (c, d)].into_iter().filter(|range| range.0 >= 0).map(|range| range.1).min();
                (IntegerOp::And, most.map_or(ANY_INTEGER, |most| (0, most)))
            }
            Inline::BitOr => (IntegerOp::Or, within_bits),
            Inline::BitXor => (IntegerOp::Xor, within_bits),
            Inline::ShiftLeft => {
                self.guard_range(y, (0, 63), &Reason::Guard).map(|()| (IntegerOp::ShiftLeft, ANY_INTEGER))?
            }
            Inline::ShiftRight => {
                self.guard_range(y, (0, 63), &Reason::Guard)?;
                let most = if a >= 0 { b.cast_unsigned() } else { u64::MAX } >> c.clamp(0, 63);
                (IntegerOp::ShiftRight, i64::try_from(most).map_or(ANY_INTEGER, |most| (0, most)))
            }
            _ => return Ok(None),
        };
        Ok(Some(self.integer(op, [x.bits, y.bits], range)))
    }

    fn on_integer(&mut self, word: Inline, x: Val) -> Option<Val> {
        Some(match word {
            Inline::Floor | Inline::Ceiling | Inline::ToInteger => x,
            Inline::BitNot => {
                let ones = self.constant(u64::MAX);
                self.integer(IntegerOp::Xor, [x.bits, ones], (!x.fact.range.1, !x.fact.range.0))
            }
            Inline::Negate | Inline::Absolute => {
                let zero = self.literal(0);
                let negated = self.integer_arithmetic(Arithmetic::Subtract, zero, x);
                if word == Inline::Negate {
                    negated
                } else {
                    self.integer(IntegerOp::Maximum, [x.bits, negated.bits], (0, i64::MAX))
                }
            }
            _ => return None,
        })
    }

    fn on_float(&mut self, word: Inline, x: Reg) -> Step<Option<Val>> {
        let op = match word {
            Inline::Negate => UnaryOp::Negate,
            Inline::Absolute => UnaryOp::Absolute,
            Inline::Floor => UnaryOp::Floor,
            Inline::Ceiling => UnaryOp::Ceiling,
            Inline::ToInteger => {
                let (size, limit) =
                    (self.float(Kind::Unary(UnaryOp::Absolute), &[x]), self.float_literal(i64::MAX as f64));
                self.guard(Test::new(Relation::FloatLess, size.bits, limit))?;
                let bits = self.compute(Kind::Unary(UnaryOp::Truncate), &[x], Register::Word);
                return Ok(Some(self.value(None, bits, Fact::of(Tag::Integer))));
            }
            _ => return Ok(None),
        };
        Ok(Some(self.float(Kind::Unary(op), &[x])))
    }
}
