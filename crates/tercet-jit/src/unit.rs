//! Executable memory: functions that are compiled together and freed together.

use std::sync::{Mutex, OnceLock, PoisonError};

use cranelift_codegen::Context;
use cranelift_codegen::ir::{FuncRef, Function, Signature, UserFuncName};
use cranelift_codegen::isa::{OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleError, default_libcall_names};

/// Cranelift's back end for this processor, made at first use; none if it has none.
fn host_isa() -> Option<&'static OwnedTargetIsa> {
    static ISA: OnceLock<Option<OwnedTargetIsa>> = OnceLock::new();
    let make = || {
        let mut flags = settings::builder();
        for (name, value) in [
            ("opt_level", "speed"),
            ("regalloc_algorithm", "backtracking"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            // No panic unwinds through native code.
            ("unwind_info", "false"),
            // A large frame must touch the guard page, not step over it.
            ("enable_probestack", "true"),
            ("probestack_strategy", "inline"),
        ] {
            flags.set(name, value).ok()?;
        }
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        // The lowerings take addresses for 64-bit integers, and guest memory for little-endian.
        cfg!(all(target_pointer_width = "64", target_endian = "little")).then_some(isa)
    };
    ISA.get_or_init(make).as_ref()
}

/// The value of a step that may fail for want of memory or of leave to execute it.
///
/// Malformed IR is a bug in a lowering. A release falls back to the interpreter; a test must not.
fn unless_refused<T>(result: Result<T, ModuleError>) -> Option<T> {
    if let Err(ModuleError::Compilation(cranelift_codegen::CodegenError::Verifier(errors))) = &result {
        debug_assert!(false, "malformed IR: {errors}");
    }
    result.ok()
}

/// A module that unmaps its code when dropped. Cranelift's own leaks it.
struct Mapping(Option<JITModule>);

impl Mapping {
    fn module(&mut self) -> &mut JITModule {
        self.0.as_mut().expect("only `drop` takes the module")
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: Nothing may run or call this code any more. Its addresses come only from
            // `Unit::address`, whose callers keep the unit alive for as long as they use one.
            unsafe { module.free_memory() }
        }
    }
}

/// A [`Unit`] in the making. Wherever a step gives `None`, the interpreter must run alone.
pub struct UnitBuilder {
    isa: &'static dyn TargetIsa,
    mapping: Mapping,
    context: Context,
    /// Whether each declared function has its body yet.
    defined: Vec<bool>,
    code_bytes: usize,
}

impl UnitBuilder {
    /// An empty unit, if Cranelift knows this processor.
    pub fn new() -> Option<Self> {
        let isa = host_isa()?;
        let module = JITModule::new(JITBuilder::with_isa(isa.clone(), default_libcall_names()));
        let mapping = Mapping(Some(module));
        Some(Self { isa: &**isa, mapping, context: Context::new(), defined: Vec::new(), code_bytes: 0 })
    }

    /// The processor, for its calling convention and front-end configuration.
    pub fn isa(&self) -> &'static dyn TargetIsa {
        self.isa
    }

    /// Adds a function, and gives its empty body for [`UnitBuilder::define`].
    pub fn declare(&mut self, signature: Signature) -> Option<(FuncId, Function)> {
        let id = unless_refused(self.mapping.module().declare_anonymous_function(&signature))?;
        self.defined.push(false);
        Some((id, Function::with_name_signature(UserFuncName::user(0, id.as_u32()), signature)))
    }

    /// Lets `caller` call a function of this unit, itself included.
    pub fn import(&mut self, callee: FuncId, caller: &mut Function) -> FuncRef {
        let reference = self.mapping.module().declare_func_in_func(callee, caller);
        // Two functions may be mapped further apart than a relative call reaches.
        caller.dfg.ext_funcs[reference].colocated = caller.name == UserFuncName::user(0, callee.as_u32());
        reference
    }

    /// Compiles the body of a declared function.
    pub fn define(&mut self, id: FuncId, body: Function) -> Option<()> {
        self.context.clear();
        self.context.func = body;
        // Unoptimised, as in an embedder's debug build, Cranelift needs more stack than a small thread has.
        let define = || unless_refused(self.mapping.module().define_function(id, &mut self.context));
        stacker::maybe_grow(512 << 10, 2 << 20, define)?;
        self.code_bytes += self.context.compiled_code()?.code_buffer().len();
        *self.defined.get_mut(id.as_u32() as usize)? = true;
        Some(())
    }

    /// Makes the code executable, if every function has a body and the system allows it.
    pub fn finish(mut self) -> Option<Unit> {
        if self.defined.contains(&false) {
            return None;
        }
        unless_refused(self.mapping.module().finalize_definitions())?;
        Some(Unit { mapping: Mutex::new(self.mapping), code_bytes: self.code_bytes })
    }
}

/// Native code, mapped read-only and executable until this is dropped. Threads may share it.
pub struct Unit {
    mapping: Mutex<Mapping>,
    code_bytes: usize,
}

impl Unit {
    /// Where a function starts. Whoever calls it must keep the unit alive meanwhile.
    pub fn address(&self, id: FuncId) -> *const u8 {
        self.mapping.lock().unwrap_or_else(PoisonError::into_inner).module().get_finalized_function(id)
    }

    /// The size of the machine code.
    pub fn code_bytes(&self) -> usize {
        self.code_bytes
    }
}

#[cfg(test)]
mod tests {
    use cranelift_codegen::ir::{AbiParam, InstBuilder, types};
    use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

    use super::*;

    fn declare(unit: &mut UnitBuilder) -> (FuncId, Function) {
        let mut signature = Signature::new(unit.isa().default_call_conv());
        signature.params.push(AbiParam::new(types::I64));
        signature.returns.push(AbiParam::new(types::I64));
        unit.declare(signature).unwrap()
    }

    /// Defines `x -> 2 * inner(x)`, or `x -> 2 * x`.
    fn define_doubling(unit: &mut UnitBuilder, inner: Option<FuncId>) -> FuncId {
        let (id, mut body) = declare(unit);
        let inner = inner.map(|inner| unit.import(inner, &mut body));
        let mut context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut body, &mut context);
        let block = builder.create_block();
        builder.append_block_params_for_function_params(block);
        builder.switch_to_block(block);
        let mut value = builder.block_params(block)[0];
        if let Some(inner) = inner {
            let call = builder.ins().call(inner, &[value]);
            value = builder.inst_results(call)[0];
        }
        let doubled = builder.ins().iadd(value, value);
        builder.ins().return_(&[doubled]);
        builder.seal_all_blocks();
        builder.finalize(unit.isa().frontend_config());
        unit.define(id, body).unwrap();
        id
    }

    #[test]
    fn functions_call_one_another_on_any_thread() {
        let mut unit = UnitBuilder::new().unwrap();
        let inner = define_doubling(&mut unit, None);
        let outer = define_doubling(&mut unit, Some(inner));
        let unit = unit.finish().unwrap();
        assert!(unit.code_bytes() > 0);
        // SAFETY: `unit` outlives the call, and `declare` gave the function this signature.
        let run =
            || unsafe { std::mem::transmute::<*const u8, extern "C" fn(i64) -> i64>(unit.address(outer))(5) };
        assert_eq!(std::thread::scope(|scope| scope.spawn(run).join().unwrap()), 20);
    }

    #[test]
    fn a_function_without_a_body_gives_no_unit() {
        let mut unit = UnitBuilder::new().unwrap();
        let (missing, _) = declare(&mut unit);
        define_doubling(&mut unit, Some(missing));
        assert!(unit.finish().is_none());
    }
}
