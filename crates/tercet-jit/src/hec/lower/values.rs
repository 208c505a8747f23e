//! Nodes and tests as Cranelift values. Each is computed where it is first needed.

use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I32, I64};
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData};
use tercet_hec::opcode::{IntegerOp, RealOp};
use tercet_hec::register::File;

use super::super::trace::{Expr, Math, Node, Test, Value, ZERO};
use super::Lowering;

/// An access to guest memory has been checked, and need not be aligned.
pub const GUEST: MemFlagsData = MemFlagsData::new().with_notrap();

pub fn type_of(file: File) -> ir::Type {
    match file {
        File::Integer => I64,
        File::Float => F32,
        File::Double => F64,
    }
}

fn integer_of(width: u8) -> ir::Type {
    ir::Type::int_with_byte_size(width.into()).expect("widths are verified")
}

impl Lowering<'_> {
    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.builder.func.dfg.value_type(value)
    }

    /// The bits of `value`, in the type of `file`.
    pub(super) fn value(&mut self, value: Value, file: File) -> ir::Value {
        let Value { node, offset } = value;
        if node == ZERO {
            return match file {
                File::Integer => self.builder.ins().iconst(I64, offset.cast_signed()),
                File::Float => self.builder.ins().f32const(Ieee32::with_bits(offset as u32)),
                File::Double => self.builder.ins().f64const(Ieee64::with_bits(offset)),
            };
        }
        let mut bits = self.node(node);
        if self.type_of(bits) == type_of(file) && offset == 0 {
            return bits;
        }
        let plain = MemFlagsData::new();
        if self.type_of(bits) == F32 {
            bits = self.builder.ins().bitcast(I32, plain, bits);
            bits = self.builder.ins().uextend(I64, bits);
        } else if self.type_of(bits) == F64 {
            bits = self.builder.ins().bitcast(I64, plain, bits);
        }
        if offset != 0 {
            bits = self.builder.ins().iadd_imm_s(bits, offset.cast_signed());
        }
        if file == File::Float {
            bits = self.builder.ins().ireduce(I32, bits);
        }
        if file == File::Integer { bits } else { self.builder.ins().bitcast(type_of(file), plain, bits) }
    }

    /// The low `width` bytes of `value`, in whichever type of that size is nearest to hand.
    pub(super) fn bits(&mut self, value: Value, width: u8) -> ir::Value {
        if value.node != ZERO && value.offset == 0 {
            let own = self.node(value.node);
            if self.type_of(own).bytes() == u32::from(width) {
                return own;
            }
        }
        let whole = self.value(value, File::Integer);
        if width == 8 { whole } else { self.builder.ins().ireduce(integer_of(width), whole) }
    }

    /// A guest's address as one of the host.
    pub(super) fn address(&mut self, address: Value) -> (ir::Value, i32) {
        let (index, offset) = match i32::try_from(address.offset.cast_signed()) {
            Ok(offset) if address.node == ZERO => return (self.memory, offset),
            Ok(offset) => (address.base(), offset),
            Err(_) => (address, 0),
        };
        let index = self.value(index, File::Integer);
        (self.builder.ins().iadd(self.memory, index), offset)
    }

    /// A condition, and whether `test` holds when that is nonzero or when it is zero.
    pub(super) fn test(&mut self, test: Test) -> (ir::Value, bool) {
        let (condition, x, y) = match test {
            Test::Equal(equal, x, y) => {
                let (variable, other) = if x.node == ZERO { (y, x) } else { (x, y) };
                let (expr, other) =
                    (self.part.trace.nodes[variable.node as usize], other.minus(variable.offset));
                if let Some(bit @ (0 | 1)) = other.known().filter(|_| expr.is_truth()) {
                    return self.compare(expr, equal == (bit == 1));
                }
                (if equal { IntCC::Equal } else { IntCC::NotEqual }, variable, other.plus(variable.offset))
            }
            Test::Above(value, limit) => (IntCC::UnsignedGreaterThan, value, Value::constant(limit)),
            Test::AtMost(value, limit) => (IntCC::UnsignedLessThanOrEqual, value, Value::constant(limit)),
        };
        // Against a constant, an offset can move to the other side and save an addition.
        let is_equality = matches!(test, Test::Equal(..)) && y.node == ZERO;
        let (x, y) = if is_equality { (x.base(), y.minus(x.offset)) } else { (x, y) };
        let [x, y] = [x, y].map(|operand| self.value(operand, File::Integer));
        (self.builder.ins().icmp(condition, x, y), true)
    }

    /// As [`Lowering::test`], for whether a comparison `holds`.
    fn compare(&mut self, comparison: Expr, holds: bool) -> (ir::Value, bool) {
        match comparison {
            Expr::Integer(operation, x, y) => {
                let less = if operation == IntegerOp::Less {
                    IntCC::SignedLessThan
                } else {
                    IntCC::UnsignedLessThan
                };
                let [x, y] = [x, y].map(|operand| self.value(operand, File::Integer));
                (self.builder.ins().icmp(if holds { less } else { less.complement() }, x, y), true)
            }
            // Not every back end has the complement, which must hold for NaN.
            Expr::Real(file, _, x, y) => {
                let [x, y] = [x, y].map(|operand| self.value(operand, file));
                (self.builder.ins().fcmp(FloatCC::LessThan, x, y), holds)
            }
            _ => unreachable!("only comparisons are truths"),
        }
    }

    pub(super) fn node(&mut self, node: Node) -> ir::Value {
        let index = node as usize;
        self.nodes[index].unwrap_or_else(|| {
            let value = self.compute(self.part.trace.nodes[index]);
            self.nodes[index] = Some(value);
            self.computed.push(index);
            value
        })
    }

    fn compute(&mut self, expr: Expr) -> ir::Value {
        match expr {
            Expr::Zero => self.builder.ins().iconst(I64, 0),
            Expr::Input(slot) => self.load_register(slot),
            Expr::Integer(IntegerOp::Below | IntegerOp::Less, ..) | Expr::Real(_, RealOp::Less, ..) => {
                let (truth, _) = self.compare(expr, true);
                self.builder.ins().uextend(I64, truth)
            }
            Expr::Integer(operation, x, y) => {
                let [x, y] = [x, y].map(|operand| self.value(operand, File::Integer));
                let ins = self.builder.ins();
                match operation {
                    IntegerOp::Add => ins.iadd(x, y),
                    IntegerOp::Sub => ins.isub(x, y),
                    IntegerOp::Mul => ins.imul(x, y),
                    IntegerOp::And => ins.band(x, y),
                    IntegerOp::Or => ins.bor(x, y),
                    IntegerOp::Xor => ins.bxor(x, y),
                    IntegerOp::ShiftLeft => ins.ishl(x, y),
                    IntegerOp::ShiftRight => ins.ushr(x, y),
                    IntegerOp::ShiftRightSigned => ins.sshr(x, y),
                    IntegerOp::Below | IntegerOp::Less => unreachable!("matched above"),
                }
            }
            Expr::Quotient(x, y) => {
                let [x, y] = [x, y].map(|operand| self.value(operand, File::Integer));
                self.builder.ins().sdiv(x, y)
            }
            Expr::Extend(value, width) => {
                let whole = self.value(value, File::Integer);
                let low = self.builder.ins().ireduce(integer_of(width), whole);
                self.builder.ins().sextend(I64, low)
            }
            Expr::Real(file, operation, x, y) => {
                let [x, y] = [x, y].map(|operand| self.value(operand, file));
                let ins = self.builder.ins();
                match operation {
                    RealOp::Add => ins.fadd(x, y),
                    RealOp::Sub => ins.fsub(x, y),
                    RealOp::Mul => ins.fmul(x, y),
                    RealOp::Div => ins.fdiv(x, y),
                    RealOp::Less => unreachable!("matched above"),
                }
            }
            Expr::Flag(file, truth) => self.cast(file, File::Integer, truth),
            Expr::Cast(to, from, value) => self.cast(to, from, value),
            Expr::Math(function, x) => {
                let x = self.value(x, File::Double);
                let ins = self.builder.ins();
                match function {
                    Math::Abs => ins.fabs(x),
                    Math::Ceiling => ins.ceil(x),
                    Math::Floor => ins.floor(x),
                    Math::SquareRoot => ins.sqrt(x),
                }
            }
            Expr::Load { address, width, file } => {
                let (base, offset) = self.address(address);
                let ins = self.builder.ins();
                match (file, width) {
                    (File::Integer, 1) => ins.sload8(I64, GUEST, base, offset),
                    (File::Integer, 2) => ins.sload16(I64, GUEST, base, offset),
                    (File::Integer, 4) => ins.sload32(GUEST, base, offset),
                    _ => ins.load(type_of(file), GUEST, base, offset),
                }
            }
            Expr::Select(test, x, y) => {
                let (condition, holds_if) = self.test(test);
                let [x, y] = (if holds_if { [x, y] } else { [y, x] })
                    .map(|operand| self.value(operand, File::Integer));
                self.builder.ins().select(condition, x, y)
            }
        }
    }

    fn cast(&mut self, to: File, from: File, value: Value) -> ir::Value {
        let x = self.value(value, from);
        match (to, from) {
            (_, File::Integer) => self.builder.ins().fcvt_from_sint(type_of(to), x),
            (File::Float, _) => self.builder.ins().fdemote(F32, x),
            (File::Double, _) => self.builder.ins().fpromote(F64, x),
            (File::Integer, _) => {
                let limit = -(i64::MIN as f64);
                let limit =
                    if from == File::Float { (limit as f32).to_bits().into() } else { limit.to_bits() };
                // Saturation gives the right answer below the range; above it and for NaN it does not.
                let (limit, lowest) =
                    (self.value(Value::constant(limit), from), self.builder.ins().iconst(I64, i64::MIN));
                let fits = self.builder.ins().fcmp(FloatCC::LessThan, x, limit);
                let cut = self.builder.ins().fcvt_to_sint_sat(I64, x);
                self.builder.ins().select(fits, cut, lowest)
            }
        }
    }
}
