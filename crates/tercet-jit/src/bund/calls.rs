//! Calls of the runtime, of words and of the unit's own functions, and the fuel that they pass on.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value};
use tercet_bund::native::{Context, EXITED, Op, Reg, Runtime};

use super::function::Lowering;
use super::{WORD, call_rust, type_of};

impl Lowering<'_> {
    pub fn call_runtime(&mut self, function: Runtime, inputs: &[Reg]) -> Option<Value> {
        let arguments = [self.context, self.word(inputs[0]), self.word(inputs[1]), self.word(inputs[2])];
        // Fuel that stayed in a register across the call would be spilled in the loops around it too.
        let fuel = self.builder.use_var(self.fuel);
        self.builder.ins().store(MemFlagsData::trusted(), fuel, self.context, Context::SPILL);
        let convention = self.module.host_convention();
        let result = call_rust(&mut self.builder, convention, function.function() as _, &arguments, 1);
        let fuel = self.load_context(WORD, Context::SPILL);
        self.builder.def_var(self.fuel, fuel);
        result
    }

    pub fn call_word(&mut self, op: &Op, cost: u32) -> Option<()> {
        self.store_context(&op.inputs[1..], Context::SLOTS);
        let arguments = [self.context, self.word(op.inputs[0]), self.spend(cost)];
        let convention = self.module.host_convention();
        let fuel = call_rust(&mut self.builder, convention, Context::call_word as _, &arguments, 1)?;
        let slots = op.outputs.iter().zip((Context::SLOTS..).step_by(8));
        let results =
            slots.map(|(&output, offset)| self.load_context(self.type_of(output), offset)).collect();
        self.after_call(fuel, op, results);
        Some(())
    }

    pub fn call_function(&mut self, op: &Op, function: usize, cost: u32) {
        let callee = self.module.unit.import(self.module.functions[function], self.builder.func);
        let mut arguments = vec![self.context, self.spend(cost)];
        let inputs = op.inputs.iter().zip(self.unit.functions[function].parameters());
        arguments.extend(inputs.map(|(&input, parameter)| self.get(input, type_of(parameter))));
        let call = self.builder.ins().call(callee, &arguments);
        let mut results = self.builder.inst_results(call).to_vec();
        self.after_call(results.remove(0), op, results);
    }

    pub fn spend(&mut self, cost: u32) -> Value {
        let fuel = self.builder.use_var(self.fuel);
        let left = self.builder.ins().iadd_imm_s(fuel, -i64::from(cost));
        self.builder.def_var(self.fuel, left);
        left
    }

    pub fn is_low(&mut self) -> Value {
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
