//! Each operation of register form as Cranelift's instructions.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};
use tercet_bund::native::{
    self, Arithmetic, Context, EXITED, ExitId, IntegerOp, Kind, Op, Reg, Region, Runtime, UnaryOp, Width,
    layout,
};

use super::function::Lowering;
use super::{WORD, call_rust};

impl Lowering<'_> {
    pub fn op(&mut self, op: &Op) -> Option<()> {
        let Op { kind, inputs, outputs, exits } = op;
        let results = match *kind {
            _ if kind.divides().is_some() && inputs.len() == 3 => vec![self.divide_often(op)?],
            Kind::Reciprocal => vec![self.reciprocal(inputs[0])],
            Kind::Integer(op) => vec![self.integer(op, inputs)],
            Kind::Checked(op) => vec![self.checked(op, inputs, exits[0])],
            Kind::Float(op) => vec![self.float(op, inputs)],
            Kind::Unary(op) => vec![self.unary(op, inputs[0])],
            Kind::Test(relation, negated) => {
                let holds = self.relate(relation, [inputs[0], inputs[1]]);
                let holds = self.builder.ins().uextend(WORD, holds);
                vec![self.builder.ins().bxor_imm_u(holds, i64::from(negated))]
            }
            Kind::Guard(relation, negated) => {
                let holds = self.relate(relation, [inputs[0], inputs[1]]);
                self.exit_if(holds, negated, exits[0]);
                vec![]
            }
            Kind::Select => {
                let (condition, wanted) = (self.word(inputs[0]), self.type_of(outputs[0]));
                let [then, otherwise] = [inputs[1], inputs[2]].map(|input| self.get(input, wanted));
                vec![self.builder.ins().select(condition, then, otherwise)]
            }
            Kind::Load(width, region, offset) => {
                let (address, flags, wanted) =
                    (self.word(inputs[0]), self.flags(region), self.type_of(outputs[0]));
                vec![match width {
                    Width::Byte => self.builder.ins().uload8(WORD, flags, address, offset),
                    Width::Word => self.builder.ins().load(wanted, flags, address, offset),
                }]
            }
            Kind::Store(width, region, offset) => {
                let (address, flags) = (self.word(inputs[0]), self.flags(region));
                // On a path that a guard always ends, what is taken for a Bool may be a Float.
                let value =
                    self.get(inputs[1], if width == Width::Byte { WORD } else { self.type_of(inputs[1]) });
                match width {
                    Width::Byte => self.builder.ins().istore8(flags, value, address, offset),
                    Width::Word => self.builder.ins().store(flags, value, address, offset),
                };
                vec![]
            }
            Kind::Read(offset) => {
                let (address, flags, wanted) =
                    (self.word(inputs[0]), self.flags(Region::Items), self.type_of(outputs[0]));
                self.expect_word(Region::Items, address, offset, inputs[1], exits[0]);
                vec![self.builder.ins().load(wanted, flags, address, offset + layout::BITS)]
            }
            Kind::Item { shift } => {
                let [list, position] = [inputs[0], inputs[1]].map(|input| self.word(input));
                if let &[exit] = &exits[..] {
                    let length = self.load(Region::Shape, list, layout::LEN);
                    let index = self.builder.ins().iadd_imm_s(position, -1);
                    let inside = self.builder.ins().icmp(IntCC::UnsignedLessThan, index, length);
                    self.exit_if(inside, false, exit);
                }
                vec![self.item_address(list, position, shift)]
            }
            Kind::Field { position, known_to_exist } => {
                self.field(inputs, position, known_to_exist, exits[0]);
                vec![]
            }
            Kind::Append { shift } => self.append(inputs, shift, exits[0])?,
            Kind::Retain(has_block) | Kind::Release(has_block) => {
                self.count(inputs, has_block, matches!(kind, Kind::Retain(_)))?;
                vec![]
            }
            Kind::Runtime(function) => {
                let arguments =
                    [self.context, self.word(inputs[0]), self.word(inputs[1]), self.word(inputs[2])];
                // Fuel that stayed in a register across the call would be spilled in the loops around it too.
                let fuel = self.builder.use_var(self.fuel);
                self.builder.ins().store(MemFlagsData::trusted(), fuel, self.context, Context::SPILL);
                let convention = self.module.host_convention();
                let result =
                    call_rust(&mut self.builder, convention, function.function() as _, &arguments, 1)?;
                let fuel =
                    self.builder.ins().load(WORD, MemFlagsData::trusted(), self.context, Context::SPILL);
                self.builder.def_var(self.fuel, fuel);
                vec![result]
            }
            Kind::Word { cost } => {
                self.store_context(&inputs[1..], Context::SLOTS);
                let arguments = [self.context, self.word(inputs[0]), self.spend(cost)];
                let fuel = call_rust(
                    &mut self.builder,
                    self.module.host_convention(),
                    Context::call_word as _,
                    &arguments,
                    1,
                )?;
                let results = outputs.iter().zip((Context::SLOTS..).step_by(8));
                let results = results.map(|(&output, offset)| self.load_context(output, offset)).collect();
                self.after_call(fuel, op, results);
                vec![]
            }
            Kind::Call { function, cost } => {
                let callee = self.module.unit.import(self.module.functions[function], self.builder.func);
                let source = &self.unit.functions[function];
                let classes = source.blocks[0]
                    .parameters
                    .iter()
                    .map(|parameter| source.registers[parameter.0 as usize]);
                let mut arguments = vec![self.context, self.spend(cost)];
                arguments.extend(
                    inputs.iter().zip(classes).map(|(&input, class)| self.get(input, super::type_of(class))),
                );
                let call = self.builder.ins().call(callee, &arguments);
                let mut results = self.builder.inst_results(call).to_vec();
                self.after_call(results.remove(0), op, results);
                vec![]
            }
            Kind::Spend(fuel) => {
                self.spend(fuel);
                vec![]
            }
            Kind::CheckFuel => {
                let low = self.is_low();
                self.exit_if(low, true, exits[0]);
                vec![]
            }
            Kind::CheckDepth => {
                let limit = self.builder.ins().load(
                    WORD,
                    MemFlagsData::trusted(),
                    self.context,
                    Context::STACK_LIMIT,
                );
                let top = self.builder.ins().get_stack_pointer(WORD);
                let too_deep = self.builder.ins().icmp(IntCC::UnsignedLessThan, top, limit);
                self.exit_if(too_deep, true, exits[0]);
                vec![]
            }
        };
        outputs.iter().zip(results).for_each(|(&output, result)| self.set(output, result));
        Some(())
    }

    fn integer(&mut self, op: IntegerOp, inputs: &[Reg]) -> Value {
        let [a, b] = [inputs[0], inputs[1]].map(|input| self.word(input));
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

    fn checked(&mut self, op: Arithmetic, inputs: &[Reg], exit: ExitId) -> Value {
        let [a, b] = [inputs[0], inputs[1]].map(|input| self.word(input));
        let known = [0, 1].map(|input| self.constant(inputs[input]).map(u64::cast_signed));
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

    fn reciprocal(&mut self, divisor: Reg) -> Value {
        let (divisor, ones) = (self.word(divisor), self.builder.ins().iconst(WORD, -1));
        let one = self.builder.ins().iconst(WORD, 1);
        let nonzero = self.builder.ins().umax(divisor, one);
        let quotient = self.builder.ins().udiv(ones, nonzero);
        self.builder.ins().iadd(quotient, one)
    }

    /// Divides by multiplying, which is exact below 2³² (Lemire, Kaser and Kurz, 2019).
    fn divide_often(&mut self, op: &Op) -> Option<Value> {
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

    fn float(&mut self, op: Arithmetic, inputs: &[Reg]) -> Value {
        let [a, b] = [inputs[0], inputs[1]].map(|input| self.get(input, types::F64));
        match op {
            Arithmetic::Add => self.builder.ins().fadd(a, b),
            Arithmetic::Subtract => self.builder.ins().fsub(a, b),
            Arithmetic::Multiply => self.builder.ins().fmul(a, b),
            Arithmetic::Divide | Arithmetic::Remainder => self.builder.ins().fdiv(a, b),
        }
    }

    fn unary(&mut self, op: UnaryOp, input: Reg) -> Value {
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

    fn load(&mut self, region: Region, address: Value, offset: i32) -> Value {
        let flags = self.flags(region);
        self.builder.ins().load(WORD, flags, address, offset)
    }

    fn store(&mut self, region: Region, value: Value, address: Value, offset: i32) {
        let flags = self.flags(region);
        self.builder.ins().store(flags, value, address, offset);
    }

    fn expect_word(&mut self, region: Region, address: Value, offset: i32, expected: Reg, exit: ExitId) {
        let (found, expected) = (self.load(region, address, offset), self.word(expected));
        let same = self.builder.ins().icmp(IntCC::Equal, found, expected);
        self.exit_if(same, false, exit);
    }

    fn item_address(&mut self, list: Value, position: Value, shift: u8) -> Value {
        let distance = self.builder.ins().ishl_imm_u(position, i64::from(shift));
        let address = self.builder.ins().iadd(list, distance);
        self.builder.ins().iadd_imm_s(address, i64::from(layout::ITEMS - (1 << shift)))
    }

    fn field(&mut self, inputs: &[Reg], position: u32, known_to_exist: bool, exit: ExitId) {
        let (map, key) = (self.word(inputs[0]), layout::ENTRIES + position as i32 * 2 * layout::VALUE);
        if !known_to_exist {
            let length = self.load(Region::Shape, map, layout::LEN);
            let exists =
                self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, length, i64::from(position));
            self.exit_if(exists, false, exit);
        }
        self.expect_word(Region::Shape, map, key, inputs[1], exit);
        if !self.constant(inputs[1]).is_some_and(native::head_is_whole_key) {
            self.expect_word(Region::Shape, map, key + layout::BITS, inputs[2], exit);
        }
    }

    fn append(&mut self, inputs: &[Reg], shift: u8, exit: ExitId) -> Option<Vec<Value>> {
        let (list, grow, ready) = (self.word(inputs[0]), self.cold_block(), self.builder.create_block());
        let roomy = self.builder.append_block_param(ready, WORD);
        let count = self.load(Region::Count, list, layout::COUNT);
        let [length, capacity] =
            [layout::LEN, layout::CAPACITY].map(|offset| self.load(Region::Shape, list, offset));
        let unique = self.builder.ins().icmp_imm_u(IntCC::Equal, count, 1);
        self.leave_if(unique, false, grow);
        let full = self.builder.ins().icmp(IntCC::Equal, length, capacity);
        self.builder.ins().brif(full, grow, &[], ready, &[list.into()]);

        self.builder.switch_to_block(grow);
        let (stub, head) = (self.module.stub(Runtime::Grow, self.builder.func)?, self.word(inputs[1]));
        self.builder.ins().call(stub, &[self.context, list, head]);
        let (grown, exit) = (
            self.builder.ins().load(WORD, MemFlagsData::trusted(), self.context, Context::SPILL),
            self.exit(exit),
        );
        self.builder.ins().brif(grown, ready, &[grown.into()], exit, &[]);

        self.builder.switch_to_block(ready);
        let longer = self.builder.ins().iadd_imm_s(length, 1);
        self.store(Region::Shape, longer, roomy, layout::LEN);
        Some(vec![roomy, self.item_address(roomy, longer, shift)])
    }

    /// Adds a count to a value or takes one away. A count of 0 stays as it is.
    fn count(&mut self, inputs: &[Reg], has_block: bool, more: bool) -> Option<()> {
        let ([head, block], done) =
            ([inputs[0], inputs[1]].map(|input| self.word(input)), self.builder.create_block());
        if !has_block {
            let tag = self.builder.ins().ireduce(types::I8, head);
            let is_bare = self.builder.ins().icmp_imm_u(
                IntCC::UnsignedLessThan,
                tag,
                i64::from(native::FIRST_BLOCK_TAG),
            );
            self.leave_if(is_bare, true, done);
        }
        let count = self.load(Region::Count, block, layout::COUNT);
        self.leave_if(count, false, done);
        let changed = self.builder.ins().iadd_imm_s(count, if more { 1 } else { -1 });
        let free = (!more).then(|| self.cold_block());
        free.into_iter().for_each(|free| self.leave_if(changed, false, free));
        self.store(Region::Count, changed, block, layout::COUNT);
        self.builder.ins().jump(done, &[]);
        if let Some(free) = free {
            self.builder.switch_to_block(free);
            let stub = self.module.stub(Runtime::Free, self.builder.func)?;
            self.builder.ins().call(stub, &[self.context, head, block]);
            self.builder.ins().jump(done, &[]);
        }
        self.builder.switch_to_block(done);
        Some(())
    }

    fn spend(&mut self, cost: u32) -> Value {
        let fuel = self.builder.use_var(self.fuel);
        let left = self.builder.ins().iadd_imm_s(fuel, -i64::from(cost));
        self.builder.def_var(self.fuel, left);
        left
    }

    fn is_low(&mut self) -> Value {
        let fuel = self.builder.use_var(self.fuel);
        self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, fuel, self.unit.margin)
    }

    /// One comparison notices both that a call has exited and that it has left too little fuel.
    fn after_call(&mut self, fuel: Value, Op { outputs, exits, .. }: &Op, results: Vec<Value>) {
        // The second exit sees the outputs, so they are written before the way to it parts.
        outputs.iter().zip(results).for_each(|(&output, result)| self.set(output, result));
        self.builder.def_var(self.fuel, fuel);
        let (low, which, next) = (self.is_low(), self.cold_block(), self.builder.create_block());
        self.builder.ins().brif(low, which, &[], next, &[]);
        self.builder.switch_to_block(which);
        let (exited, [failed, low]) = (
            self.builder.ins().icmp_imm_s(IntCC::Equal, fuel, EXITED),
            [exits[0], exits[1]].map(|exit| self.exit(exit)),
        );
        self.builder.ins().brif(exited, failed, &[], low, &[]);
        self.builder.switch_to_block(next);
    }
}
