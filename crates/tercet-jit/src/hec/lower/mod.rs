//! Lowers a region to one Cranelift function, with a block for each trace.

mod values;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{self, AbiParam, Block, BlockArg, InstBuilder, MemFlagsData, Signature};
use cranelift_codegen::isa::TargetIsa;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Switch};
use tercet_hec::register::{File, Slot};

use self::values::type_of;
use super::code::{self, Context, Outcome};
use super::region::{Part, Region};
use super::trace::{Edge, Route, Slots, Step, Store, Value};

/// An edge that is less likely than this is laid out of the way.
const RARE: f32 = 0.02;

/// The signature of [`code::Function`].
pub fn signature(isa: &dyn TargetIsa) -> Signature {
    function_of(isa, 4, I64)
}

fn function_of(isa: &dyn TargetIsa, parameters: usize, result: ir::Type) -> Signature {
    let (params, returns) = (vec![AbiParam::new(I64); parameters], vec![AbiParam::new(result)]);
    Signature { params, returns, call_conv: isa.default_call_conv() }
}

/// Fills in `function`. Its entries are numbered as the parts of `region` are.
pub fn lower(region: &Region, isa: &dyn TargetIsa, function: &mut ir::Function) {
    let mut scratch = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut scratch);
    let start = builder.create_block();
    builder.append_block_params_for_function_params(start);
    builder.switch_to_block(start);
    let [context, registers, memory, entry] = std::array::from_fn(|index| builder.block_params(start)[index]);
    let mut block_with = |types: &mut dyn Iterator<Item = ir::Type>| {
        let block = builder.create_block();
        types.for_each(|ty| _ = builder.append_block_param(block, ty));
        block
    };
    let held = |part: &Part| part.held.map(|slot| type_of(File::of(slot)));
    let heads =
        region.parts.iter().map(|part| block_with(&mut [I64].into_iter().chain(held(part)))).collect();
    let finish = block_with(&mut [I64, I64].into_iter());
    let interrupt = builder.import_signature(function_of(isa, 3, I8));
    let fuel = builder.ins().load(I64, MemFlagsData::trusted(), context, Context::FUEL);
    let (part, nodes, computed) = (&region.parts[0], Vec::new(), Vec::new());
    let mut lowering = Lowering {
        builder,
        region,
        heads,
        finish,
        interrupt,
        context,
        registers,
        memory,
        part,
        fuel,
        nodes,
        computed,
    };
    lowering.enter(entry);
    (0..region.parts.len()).for_each(|index| lowering.part(index));
    lowering.finish();
    lowering.builder.seal_all_blocks();
    lowering.builder.finalize(isa.frontend_config());
}

struct Lowering<'a> {
    builder: FunctionBuilder<'a>,
    region: &'a Region,
    /// The block of each part. It takes the fuel and the held registers.
    heads: Vec<Block>,
    /// Takes the fuel and an [`Outcome`], and returns.
    finish: Block,
    interrupt: ir::SigRef,
    context: ir::Value,
    registers: ir::Value,
    memory: ir::Value,
    /// The part in hand, and the fuel at its head.
    part: &'a Part,
    fuel: ir::Value,
    /// Those of its nodes that are computed, and their order.
    nodes: Vec<Option<ir::Value>>,
    computed: Vec<usize>,
}

impl Lowering<'_> {
    fn enter(&mut self, entry: ir::Value) {
        let entries = self.region.parts.iter().enumerate().filter(|(_, part)| part.is_entry);
        let blocks: Vec<_> = entries.map(|(index, _)| (index, self.builder.create_block())).collect();
        let mut switch = Switch::new();
        blocks[1..].iter().for_each(|&(index, block)| switch.set_entry(index as u128, block));
        switch.emit(&mut self.builder, entry, blocks[0].1);
        for (index, block) in blocks {
            self.builder.switch_to_block(block);
            self.resume(index, self.fuel);
        }
    }

    /// Goes to part `index` with all registers in memory.
    fn resume(&mut self, index: usize, fuel: ir::Value) {
        let held = self.region.parts[index].held.map(|slot| self.load_register(slot));
        let arguments: Vec<BlockArg> = [fuel].into_iter().chain(held).map(Into::into).collect();
        self.builder.ins().jump(self.heads[index], &arguments);
    }

    fn finish(&mut self) {
        self.builder.switch_to_block(self.finish);
        self.builder.set_cold_block(self.finish);
        let [fuel, outcome] = std::array::from_fn(|index| self.builder.block_params(self.finish)[index]);
        self.builder.ins().store(MemFlagsData::trusted(), fuel, self.context, Context::FUEL);
        self.builder.ins().return_(&[outcome]);
    }

    fn part(&mut self, index: usize) {
        let (part, head) = (&self.region.parts[index], self.heads[index]);
        self.builder.switch_to_block(head);
        let parameters = self.builder.block_params(head);
        (self.part, self.fuel, self.nodes) = (part, parameters[0], vec![None; part.trace.nodes.len()]);
        for (slot, &value) in part.held.zip(&parameters[1..]) {
            self.nodes[Value::input(slot).node as usize] = Some(value);
        }
        if part.checks_fuel {
            let enough = self.builder.ins().icmp_imm_s(
                IntCC::SignedGreaterThanOrEqual,
                self.fuel,
                i64::from(part.fuel_needed),
            );
            self.side((enough, true), true, |lowering| {
                lowering.write_back(&[], Slots::default());
                lowering.leave(lowering.fuel, Outcome::OutOfFuel(part.head));
            });
        }
        for step in &part.trace.steps {
            match step {
                Step::Pin(node) => _ = self.node(*node),
                Step::Store(store) => self.store(store),
                Step::Leave(test, edge) => {
                    let stays = self.test(!*test);
                    self.side(stays, edge.probability < RARE, |lowering| lowering.edge(edge));
                }
                Step::Switch(value, cases) => self.switch(*value, cases),
                Step::Nothing => {}
            }
        }
        self.edge(&part.trace.end);
    }

    /// Goes on if `condition` is nonzero or zero, as `stays_if` says; otherwise runs what `emit` makes.
    fn side(
        &mut self,
        (condition, stays_if): (ir::Value, bool),
        is_cold: bool,
        emit: impl FnOnce(&mut Self),
    ) {
        let [onward, side] = [(); 2].map(|()| self.builder.create_block());
        let [if_true, if_false] = if stays_if { [onward, side] } else { [side, onward] };
        self.builder.ins().brif(condition, if_true, &[], if_false, &[]);
        if is_cold {
            self.builder.set_cold_block(side);
        }
        self.aside(side, emit);
        self.builder.switch_to_block(onward);
    }

    /// Fills a block that leaves the trace. What it computes is not there for the rest.
    fn aside(&mut self, block: Block, emit: impl FnOnce(&mut Self)) {
        let computed = self.computed.len();
        self.builder.switch_to_block(block);
        emit(self);
        for node in self.computed.drain(computed..) {
            self.nodes[node] = None;
        }
    }

    fn switch(&mut self, value: Value, cases: &[(u64, Edge)]) {
        let (value, otherwise, mut switch) =
            (self.value(value, File::Integer), self.builder.create_block(), Switch::new());
        let blocks: Vec<_> = cases.iter().map(|_| self.builder.create_block()).collect();
        cases.iter().zip(&blocks).for_each(|((number, _), &block)| switch.set_entry((*number).into(), block));
        switch.emit(&mut self.builder, value, otherwise);
        for ((_, edge), block) in cases.iter().zip(blocks) {
            self.aside(block, |lowering| lowering.edge(edge));
        }
        self.builder.switch_to_block(otherwise);
    }

    fn edge(&mut self, edge: &Edge) {
        edge.stores.iter().for_each(|store| self.store(store));
        let spent = self.value(edge.refund.minus(edge.fuel.into()), File::Integer);
        let fuel = self.builder.ins().iadd(self.fuel, spent);
        let next = self.region.successor(edge);
        if let (Route::Native, Some(next)) = (edge.route, next) {
            let part = &self.region.parts[next];
            let held = part.held.map(|slot| self.value(self.register(&edge.registers, slot), File::of(slot)));
            let arguments: Vec<BlockArg> = [fuel].into_iter().chain(held).map(Into::into).collect();
            self.write_back(&edge.registers, part.carried());
            self.builder.ins().jump(self.heads[next], &arguments);
            return;
        }
        self.write_back(&edge.registers, Slots::default());
        match (edge.route, next) {
            (Route::Interrupt(vector), Some(next)) => self.call_interrupt(edge.pc, vector, fuel, next),
            _ => self.leave(fuel, Outcome::Exit(edge.pc)),
        }
    }

    fn call_interrupt(&mut self, pc: usize, vector: u8, fuel: ir::Value, next: usize) {
        self.builder.ins().store(MemFlagsData::trusted(), fuel, self.context, Context::FUEL);
        let [callee, pc, vector] = [code::interrupt as *const () as usize, pc, vector.into()]
            .map(|number| self.builder.ins().iconst(I64, number as i64));
        let call = self.builder.ins().call_indirect(self.interrupt, callee, &[self.context, pc, vector]);
        let completed = self.builder.inst_results(call)[0];
        let fuel = self.builder.ins().load(I64, MemFlagsData::trusted(), self.context, Context::FUEL);
        self.side((completed, true), true, |lowering| lowering.leave(fuel, Outcome::Broken));
        self.resume(next, fuel);
    }

    fn leave(&mut self, fuel: ir::Value, outcome: Outcome) {
        let outcome = self.builder.ins().iconst(I64, outcome.encode().cast_signed());
        self.builder.ins().jump(self.finish, &[fuel.into(), outcome.into()]);
    }

    /// The value of `slot` after the `changes` of an edge.
    fn register(&self, changes: &[(Slot, Value)], slot: Slot) -> Value {
        let changed = changes.iter().find(|change| change.0 == slot).map(|change| change.1);
        changed.or(self.part.constants.get(slot).map(Value::constant)).unwrap_or(Value::input(slot))
    }

    /// Brings the registers in memory up to date, but for those that are `carried` on.
    fn write_back(&mut self, changes: &[(Slot, Value)], carried: Slots) {
        let outdated = self.part.stale | changes.iter().map(|change| change.0).collect();
        // A value may come from a register in memory, so all are computed before any is written.
        let values: Vec<_> = (outdated.filter(|&slot| !carried.contains(slot)))
            .map(|slot| {
                (
                    slot,
                    self.bits(
                        self.register(changes, slot),
                        if File::of(slot) == File::Float { 4 } else { 8 },
                    ),
                )
            })
            .collect();
        for (slot, value) in values {
            self.builder.ins().store(MemFlagsData::trusted(), value, self.registers, 8 * i32::from(slot));
        }
    }

    fn load_register(&mut self, slot: Slot) -> ir::Value {
        self.builder.ins().load(
            type_of(File::of(slot)),
            MemFlagsData::trusted(),
            self.registers,
            8 * i32::from(slot),
        )
    }

    fn store(&mut self, store: &Store) {
        let (value, (base, offset)) = (self.bits(store.value, store.width), self.address(store.address));
        self.builder.ins().store(values::GUEST, value, base, offset);
    }
}
