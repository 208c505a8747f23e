//! Arithmetic on Integers and Floats.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types};
use tercet_bund::native::{Arithmetic, ExitId, IntegerOp, Kind, Op, Reg, UnaryOp};

use super::WORD;
use super::function::Lowering;

impl Lowering<'_> {
    pub fn integer(&mut self, op: IntegerOp, inputs: &[Reg]) -> Value {
        let [a, b] = self.two_words(inputs);
        let emit = self.builder.ins();
        match op {
            IntegerOp::Arithmetic(Arithmetic::Add) => emit.iadd(a, b),
            IntegerOp::Arithmetic(Arithmetic::Subtract) => emit.isub(a, b),
            IntegerOp::Arithmetic(Arithmetic::Multiply) => emit.imul(a, b),
            IntegerOp::Arithmetic(Arithmetic::Divide) => emit.sdiv(a, b),
            IntegerOp::Arithmetic(Arithmetic::Remainder) => emit.srem(a, b),
            IntegerOp::Unsigned(Arithmetic::Divide) => emit.udiv(a, b),
            IntegerOp::Unsigned(_) => emit.urem(a, b),
            IntegerOp::And => emit.band(a, b),
            IntegerOp::Or => emit.bor(a, b),
            IntegerOp::Xor => emit.bxor(a, b),
            IntegerOp::ShiftLeft => emit.ishl(a, b),
            IntegerOp::ShiftRight => emit.ushr(a, b),
            IntegerOp::Minimum => emit.smin(a, b),
            IntegerOp::Maximum => emit.smax(a, b),
        }
    }

    pub fn checked(&mut self, op: Arithmetic, inputs: &[Reg], exit: ExitId) -> Value {
        let [a, b] = self.two_words(inputs);
        let known = [0, 1].map(|input| self.function.constant(inputs[input]).map(u64::cast_signed));
        let step = match (op, known) {
            (Arithmetic::Add, [Some(step), _]) => Some((b, step)),
            (Arithmetic::Add, [_, Some(step)]) => Some((a, step)),
            (Arithmetic::Subtract, [_, Some(step)]) => step.checked_neg().map(|step| (a, step)),
            _ => None,
        };
        let (result, overflowed) = match op {
            // Cranelift fuses a comparison with its branch, but not the flag of an overflow.
            _ if let Some((start, step)) = step => {
                let sum = self.builder.ins().iadd_imm_s(start, step);
                let wrong_way = if step < 0 { IntCC::SignedGreaterThan } else { IntCC::SignedLessThan };
                (sum, self.builder.ins().icmp(wrong_way, sum, start))
            }
            Arithmetic::Add => self.builder.ins().sadd_overflow(a, b),
            Arithmetic::Subtract => self.builder.ins().ssub_overflow(a, b),
            Arithmetic::Multiply => self.builder.ins().smul_overflow(a, b),
            Arithmetic::Divide | Arithmetic::Remainder => {
                let next = self.builder.ins().iadd_imm_s(b, 1);
                let is_special = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, next, 1);
                self.exit_if(is_special, true, exit);
                return self.integer(IntegerOp::Arithmetic(op), inputs);
            }
        };
        self.exit_if(overflowed, true, exit);
        result
    }

    pub fn reciprocal(&mut self, divisor: Reg) -> Value {
        let (divisor, ones) = (self.word(divisor), self.builder.ins().iconst(WORD, -1));
        let one = self.builder.ins().iconst(WORD, 1);
        let nonzero = self.builder.ins().umax(divisor, one);
        let quotient = self.builder.ins().udiv(ones, nonzero);
        self.builder.ins().iadd(quotient, one)
    }

    /// Divides by multiplying, which is exact below 2³² (Lemire, Kaser and Kurz, 2019).
    pub fn divide_often(&mut self, op: &Op) -> Option<Value> {
        let [number, divisor, reciprocal] = [0, 1, 2].map(|input| self.word(op.inputs[input]));
        let (slow, done) = (self.cold_block(), self.builder.create_block());
        let result = self.builder.append_block_param(done, WORD);
        let above_one = self.builder.ins().iadd_imm_s(divisor, -2);
        let fits = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, above_one, (1 << 32) - 2);
        let [most, none] = [1 << 32, 0].map(|limit| self.builder.ins().iconst(WORD, limit));
        let limit = self.builder.ins().select(fits, most, none);
        let is_small = self.builder.ins().icmp(IntCC::UnsignedLessThan, number, limit);
        self.leave_if(is_small, false, slow);
        let fast = if op.kind.divides()? == Arithmetic::Divide {
            self.builder.ins().umulhi(reciprocal, number)
        } else {
            let fraction = self.builder.ins().imul(reciprocal, number);
            self.builder.ins().umulhi(fraction, divisor)
        };
        self.builder.ins().jump(done, &[fast.into()]);
        self.builder.switch_to_block(slow);
        let exact = match op.kind {
            Kind::Integer(integer) => self.integer(integer, &op.inputs),
            _ => self.checked(op.kind.divides()?, &op.inputs, op.exits[0]),
        };
        self.builder.ins().jump(done, &[exact.into()]);
        self.builder.switch_to_block(done);
        Some(result)
    }

    pub fn float(&mut self, op: Arithmetic, inputs: &[Reg]) -> Value {
        let [a, b] = [inputs[0], inputs[1]].map(|input| self.get(input, types::F64));
        match op {
            Arithmetic::Add => self.builder.ins().fadd(a, b),
            Arithmetic::Subtract => self.builder.ins().fsub(a, b),
            Arithmetic::Multiply => self.builder.ins().fmul(a, b),
            Arithmetic::Divide | Arithmetic::Remainder => self.builder.ins().fdiv(a, b),
        }
    }

    pub fn unary(&mut self, op: UnaryOp, input: Reg) -> Value {
        let a = self.get(input, if op == UnaryOp::ToFloat { WORD } else { types::F64 });
        let emit = self.builder.ins();
        match op {
            UnaryOp::Negate => emit.fneg(a),
            UnaryOp::Absolute => emit.fabs(a),
            UnaryOp::SquareRoot => emit.sqrt(a),
            UnaryOp::Floor => emit.floor(a),
            UnaryOp::Ceiling => emit.ceil(a),
            UnaryOp::ToFloat => emit.fcvt_from_sint(types::F64, a),
            UnaryOp::Truncate => emit.fcvt_to_sint_sat(WORD, a),
        }
    }
}
