//! BUND's native tier. Register form is typed and guarded already, so it is lowered operation by operation.

mod calls;
mod containers;
mod function;
mod numbers;
mod op;

use cranelift_codegen::ir::{
    AbiParam, FuncRef, Function, InstBuilder, MemFlagsData, Signature, Type, Value, types,
};
use cranelift_codegen::isa::CallConv;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use cranelift_module::FuncId;
use foldhash::HashMap;
use tercet_bund::native::{self, Context, Entry, Register, Runtime};

use crate::{Unit, UnitBuilder};

const WORD: Type = types::I64;

/// Compiles BUND's register form with Cranelift.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compiler;

struct Code {
    unit: Unit,
    entry: Entry,
}

impl native::Code for Code {
    fn entry(&self) -> Entry {
        self.entry
    }

    fn bytes(&self) -> usize {
        self.unit.code_bytes()
    }
}

// SAFETY: `op` lowers each kind as its documentation says, which tests check against the interpreter, and every
// function but the first starts with the check of the stack pointer that the compiler puts there.
unsafe impl native::Compiler for Compiler {
    fn compile(&self, source: &native::Unit) -> Option<Box<dyn native::Code>> {
        let mut module =
            Module { unit: UnitBuilder::new()?, functions: Vec::new(), stubs: HashMap::default() };
        let mut bodies = Vec::new();
        for (index, function) in source.functions.iter().enumerate() {
            let (id, body) = module.unit.declare(module.signature(function, index == 0))?;
            module.functions.push(id);
            bodies.push(body);
        }
        let mut scratch = FunctionBuilderContext::new();
        for (index, mut body) in bodies.into_iter().enumerate() {
            function::lower(&mut module, source, index, FunctionBuilder::new(&mut body, &mut scratch))?;
            module.unit.define(module.functions[index], body)?;
        }
        let unit = module.unit.finish()?;
        // SAFETY: `signature` gave the first function that of an `Entry`, and `Code` keeps the unit alive.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(unit.address(module.functions[0])) };
        Some(Box::new(Code { unit, entry }))
    }
}

fn type_of(register: Register) -> Type {
    if register == Register::Float { types::F64 } else { WORD }
}

/// A signature of words alone.
fn words(convention: CallConv, parameters: usize, results: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(WORD); parameters],
        returns: vec![AbiParam::new(WORD); results],
        call_conv: convention,
    }
}

/// Calls a Rust function of words.
fn call_rust(
    builder: &mut FunctionBuilder<'_>,
    convention: CallConv,
    address: *const (),
    arguments: &[Value],
    results: usize,
) -> Option<Value> {
    let signature = builder.import_signature(words(convention, arguments.len(), results));
    let address = builder.ins().iconst(WORD, address.expose_provenance() as i64);
    let call = builder.ins().call_indirect(signature, address, arguments);
    builder.inst_results(call).first().copied()
}

/// The functions of one unit while they are being made.
struct Module {
    unit: UnitBuilder,
    functions: Vec<FuncId>,
    stubs: HashMap<Runtime, FuncId>,
}

impl Module {
    fn host_convention(&self) -> CallConv {
        self.unit.isa().default_call_conv()
    }

    /// Each function takes the context and its fuel first, and a called one gives its fuel first.
    fn signature(&self, function: &native::Function, is_entry: bool) -> Signature {
        if is_entry {
            return words(self.host_convention(), 2, 0);
        }
        // This is the convention with the most registers for results.
        let mut signature = words(CallConv::Tail, 2, 1);
        signature.params.extend(function.parameters().map(type_of).map(AbiParam::new));
        signature.returns.extend(function.results.iter().map(|&result| AbiParam::new(type_of(result))));
        signature
    }

    /// A way to call a runtime function of two words that keeps every register, so that a call on a rare path
    /// costs the loop around it nothing. The result is left at the start of the spill area.
    fn stub(&mut self, function: Runtime, caller: &mut Function) -> Option<FuncRef> {
        if !self.stubs.contains_key(&function) {
            let (id, mut body) = self.unit.declare(words(CallConv::PreserveAll, 3, 0))?;
            let mut scratch = FunctionBuilderContext::new();
            let mut builder = FunctionBuilder::new(&mut body, &mut scratch);
            let block = builder.create_block();
            builder.append_block_params_for_function_params(block);
            builder.switch_to_block(block);
            let &[context, a, b] = builder.block_params(block) else { return None };
            let result = call_rust(
                &mut builder,
                self.host_convention(),
                function.function() as _,
                &[context, a, b, b],
                1,
            )?;
            builder.ins().store(MemFlagsData::trusted(), result, context, Context::SPILL);
            builder.ins().return_(&[]);
            builder.seal_all_blocks();
            builder.finalize(self.unit.isa().frontend_config());
            self.unit.define(id, body)?;
            self.stubs.insert(function, id);
        }
        Some(self.unit.import(self.stubs[&function], caller))
    }
}
