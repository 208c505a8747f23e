//! The blocks, registers and exits of one function.

use std::collections::BTreeMap;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::{
    AliasRegionData, Block, BlockArg, InstBuilder, MemFlagsData, Type, Value, types,
};
use cranelift_frontend::{FunctionBuilder, Variable};
use tercet_bund::native::{self, Context, EXITED, End, ExitId, Reg, Region, Relation, Test};

use super::{Module, WORD, call_rust, type_of};

/// The most operations at the head of a loop that are repeated at its end.
const MOST_REPEATED: usize = 4;

#[derive(Clone, Copy)]
enum Place {
    Value(Value),
    /// It is written in both copies of the head of a loop.
    Variable(Variable),
}

pub struct Lowering<'a> {
    pub module: &'a mut Module,
    pub builder: FunctionBuilder<'a>,
    pub unit: &'a native::Unit,
    pub function: &'a native::Function,
    pub context: Value,
    pub fuel: Variable,
    values: Vec<Option<Place>>,
    exits: BTreeMap<ExitId, Block>,
}

pub fn lower<'a>(
    module: &'a mut Module,
    unit: &'a native::Unit,
    index: usize,
    mut builder: FunctionBuilder<'a>,
) -> Option<()> {
    let (function, entry) = (&unit.functions[index], builder.create_block());
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let arguments = builder.block_params(entry).to_vec();
    let (fuel, values) = (builder.declare_var(WORD), vec![None; function.registers.len()]);
    builder.def_var(fuel, arguments[1]);
    let mut this = Lowering {
        module,
        builder,
        unit,
        function,
        context: arguments[0],
        fuel,
        values,
        exits: BTreeMap::new(),
    };
    for (position, &parameter) in function.blocks[0].parameters.iter().enumerate() {
        let value = if index == 0 {
            this.load_context(this.type_of(parameter), Context::SPILL + 8 * position as i32)
        } else {
            arguments[2 + position]
        };
        this.set(parameter, value);
    }
    let repeated = repeated_heads(function);
    let blocks = this.create_blocks(entry, &repeated);
    for &id in function.order.iter().filter(|&&id| !repeated[id]) {
        if id != 0 {
            this.builder.switch_to_block(blocks[id]);
        }
        let mut block = &function.blocks[id];
        block.ops.iter().try_for_each(|op| this.op(op))?;
        if let &End::Jump(head, ref arguments) = &block.end
            && repeated[head]
        {
            block = &function.blocks[head];
            let values = this.arguments(arguments, &block.parameters);
            block.parameters.iter().zip(values).for_each(|(&parameter, value)| this.set(parameter, value));
            block.ops.iter().try_for_each(|op| this.op(op))?;
        }
        this.end(&block.end, &blocks);
    }
    this.emit_exits();
    this.builder.seal_all_blocks();
    this.builder.finalize(this.module.unit.isa().frontend_config());
    Some(())
}

/// Whether each block is a short head of a loop, which is lowered in place of each jump to it. A loop that tests
/// at its end takes one jump in each turn, not two.
fn repeated_heads(function: &native::Function) -> Vec<bool> {
    let (mut seen, mut repeated) = (vec![false; function.blocks.len()], vec![false; function.blocks.len()]);
    for &id in &function.order {
        seen[id] = true;
        if let End::Jump(head, _) = function.blocks[id].end {
            let native::Block { ops, end, .. } = &function.blocks[head];
            repeated[head] = seen[head] && ops.len() <= MOST_REPEATED && matches!(end, End::Branch(..));
        }
    }
    repeated
}

impl Lowering<'_> {
    /// Cranelift's block for each of the function's, with its parameters.
    fn create_blocks(&mut self, entry: Block, repeated: &[bool]) -> Vec<Block> {
        let function = self.function;
        let mut blocks = vec![entry; function.blocks.len()];
        for &id in &function.order[1..] {
            let block = &function.blocks[id];
            blocks[id] = if block.cold { self.cold_block() } else { self.builder.create_block() };
            if repeated[id] {
                for &register in block.parameters.iter().chain(block.ops.iter().flat_map(|op| &op.outputs)) {
                    let variable = self.builder.declare_var(self.type_of(register));
                    self.values[register] = Some(Place::Variable(variable));
                }
            } else {
                for &parameter in &block.parameters {
                    let value = self.builder.append_block_param(blocks[id], self.type_of(parameter));
                    self.set(parameter, value);
                }
            }
        }
        blocks
    }

    pub fn type_of(&self, register: Reg) -> Type {
        type_of(self.function.registers[register])
    }

    pub fn set(&mut self, register: Reg, value: Value) {
        match &mut self.values[register] {
            Some(Place::Variable(variable)) => self.builder.def_var(*variable, value),
            place => *place = Some(Place::Value(value)),
        }
    }

    fn arguments(&mut self, arguments: &[Reg], parameters: &[Reg]) -> Vec<Value> {
        let pass = |(&argument, &parameter)| self.get(argument, self.type_of(parameter));
        arguments.iter().zip(parameters).map(pass).collect()
    }

    /// A register as the type that is wanted, which a value's bits may have either of.
    pub fn get(&mut self, register: Reg, wanted: Type) -> Value {
        match self.function.constant(register) {
            Some(word) if wanted == types::F64 => self.builder.ins().f64const(f64::from_bits(word)),
            Some(word) => self.builder.ins().iconst(WORD, word.cast_signed()),
            None => {
                let value = match self.values[register].expect("a register is written before it is read") {
                    Place::Value(value) => value,
                    Place::Variable(variable) => self.builder.use_var(variable),
                };
                let fits = self.builder.func.dfg.value_type(value) == wanted;
                if fits { value } else { self.builder.ins().bitcast(wanted, MemFlagsData::new(), value) }
            }
        }
    }

    pub fn word(&mut self, register: Reg) -> Value {
        self.get(register, WORD)
    }

    /// The first two inputs of an operation.
    pub fn two_words(&mut self, inputs: &[Reg]) -> [Value; 2] {
        [inputs[0], inputs[1]].map(|input| self.word(input))
    }

    /// How to reach a part of a block.
    pub fn flags(&mut self, region: Region) -> MemFlagsData {
        let data = AliasRegionData { user_id: region as u32, description: "part of a block".into() };
        MemFlagsData::trusted().with_alias_region(Some(self.builder.func.dfg.alias_regions.insert(data)))
    }

    pub fn load_context(&mut self, wanted: Type, offset: i32) -> Value {
        self.builder.ins().load(wanted, MemFlagsData::trusted(), self.context, offset)
    }

    /// Writes registers one after another into the context.
    pub fn store_context(&mut self, registers: &[Reg], offset: i32) {
        for (&register, offset) in registers.iter().zip((offset..).step_by(8)) {
            let value = self.get(register, self.type_of(register));
            self.builder.ins().store(MemFlagsData::trusted(), value, self.context, offset);
        }
    }

    pub fn cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    pub fn exit(&mut self, exit: ExitId) -> Block {
        let exit = self.unit.exits[exit].earliest;
        self.exits.get(&exit).copied().unwrap_or_else(|| {
            let block = self.cold_block();
            self.exits.insert(exit, block);
            block
        })
    }

    /// Goes to `target` if the condition is `when`, and on in a new block otherwise.
    pub fn leave_if(&mut self, condition: Value, when: bool, target: Block) {
        let next = self.builder.create_block();
        if self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block)) {
            self.builder.set_cold_block(next);
        }
        let (then, otherwise) = if when { (target, next) } else { (next, target) };
        self.builder.ins().brif(condition, then, &[], otherwise, &[]);
        self.builder.seal_block(next);
        self.builder.switch_to_block(next);
    }

    pub fn exit_if(&mut self, condition: Value, when: bool, exit: ExitId) {
        let exit = self.exit(exit);
        self.leave_if(condition, when, exit);
    }

    /// Whether a relation holds, leaving its negation to the caller.
    pub fn relate(&mut self, relation: Relation, operands: [Reg; 2]) -> Value {
        let is_float = matches!(relation, Relation::FloatEqual | Relation::FloatLess | Relation::FloatAtMost);
        let [a, b] = operands.map(|operand| self.get(operand, if is_float { types::F64 } else { WORD }));
        match relation {
            Relation::Equal => self.builder.ins().icmp(IntCC::Equal, a, b),
            Relation::Less => self.builder.ins().icmp(IntCC::SignedLessThan, a, b),
            Relation::FloatEqual => self.builder.ins().fcmp(FloatCC::Equal, a, b),
            Relation::FloatLess => self.builder.ins().fcmp(FloatCC::LessThan, a, b),
            Relation::FloatAtMost => self.builder.ins().fcmp(FloatCC::LessThanOrEqual, a, b),
            Relation::TagIn => {
                let shifted = self.builder.ins().ushr(b, a);
                self.builder.ins().band_imm_u(shifted, 1)
            }
        }
    }

    fn end(&mut self, end: &End, blocks: &[Block]) {
        match end {
            End::Jump(target, arguments) => {
                let arguments = self.arguments(arguments, &self.function.blocks[*target].parameters);
                let arguments: Vec<_> = arguments.into_iter().map(BlockArg::Value).collect();
                self.builder.ins().jump(blocks[*target], &arguments);
            }
            &End::Branch(Test { relation, operands, negated }, [then, otherwise]) => {
                let mut holds = self.relate(relation, operands);
                let (mut then, mut otherwise) = if negated { (otherwise, then) } else { (then, otherwise) };
                // Cranelift lays the second target out first, so that must be the one that the source has first.
                if !negated && matches!(relation, Relation::Equal | Relation::Less) {
                    holds = self.builder.ins().icmp_imm_u(IntCC::Equal, holds, 0);
                    (then, otherwise) = (otherwise, then);
                }
                self.builder.ins().brif(holds, blocks[then], &[], blocks[otherwise], &[]);
            }
            End::Exit(exit) => {
                let exit = self.exit(*exit);
                self.builder.ins().jump(exit, &[]);
            }
            End::Return(results) => {
                let mut values = vec![self.builder.use_var(self.fuel)];
                values.extend(
                    results
                        .iter()
                        .zip(&self.function.results)
                        .map(|(&result, &class)| self.get(result, type_of(class))),
                );
                self.builder.ins().return_(&values);
            }
        }
    }

    /// Each exit spills its registers, and all share the call that records it.
    fn emit_exits(&mut self) {
        let shared = self.cold_block();
        let number = self.builder.append_block_param(shared, WORD);
        for (exit, block) in std::mem::take(&mut self.exits) {
            self.builder.switch_to_block(block);
            self.store_context(&self.unit.exits[exit].registers, Context::SPILL);
            let number = self.builder.ins().iconst(WORD, exit as i64);
            self.builder.ins().jump(shared, &[number.into()]);
        }
        self.builder.switch_to_block(shared);
        let arguments = [self.context, number, self.builder.use_var(self.fuel)];
        call_rust(&mut self.builder, self.module.host_convention(), Context::leave as _, &arguments, 0);
        let exited = self.builder.ins().iconst(WORD, EXITED);
        let returns = self.builder.func.signature.returns.clone();
        let results: Vec<_> = returns
            .iter()
            .map(|result| if result.value_type == WORD { exited } else { self.builder.ins().f64const(0.0) })
            .collect();
        self.builder.ins().return_(&results);
    }
}
