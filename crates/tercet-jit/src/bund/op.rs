//! Each operation of register form as Cranelift's instructions.

use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use tercet_bund::native::{Context, Kind, Op, Width};

use super::WORD;
use super::function::Lowering;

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
            Kind::Read(offset) => vec![self.read(op, offset)],
            Kind::Item { shift } => vec![self.item(op, shift)],
            Kind::Field { position, known_to_exist } => {
                self.field(inputs, position, known_to_exist, exits[0]);
                vec![]
            }
            Kind::Append { shift } => self.append(inputs, shift, exits[0])?,
            Kind::Retain(has_block) | Kind::Release(has_block) => {
                self.count(inputs, has_block, matches!(kind, Kind::Retain(_)))?;
                vec![]
            }
            Kind::Runtime(function) => vec![self.call_runtime(function, inputs)?],
            Kind::Word { cost } => return self.call_word(op, cost),
            Kind::Call { function, cost } => {
                self.call_function(op, function, cost);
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
                let limit = self.load_context(WORD, Context::STACK_LIMIT);
                let top = self.builder.ins().get_stack_pointer(WORD);
                let too_deep = self.builder.ins().icmp(IntCC::UnsignedLessThan, top, limit);
                self.exit_if(too_deep, true, exits[0]);
                vec![]
            }
        };
        outputs.iter().zip(results).for_each(|(&output, result)| self.set(output, result));
        Some(())
    }
}
