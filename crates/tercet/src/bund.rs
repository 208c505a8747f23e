//! BUND programs.

pub use tercet_bund::{Article, Claim, Program, Status, Vm, nearest};

use crate::Options;

pub(crate) fn start(program: &Program, options: &Options) -> Vm {
    let Options { limits, interrupt, jit, .. } = options.clone();
    #[cfg(feature = "jit")]
    let native = Some(std::sync::Arc::new(tercet_jit::bund::Compiler) as _);
    #[cfg(not(feature = "jit"))]
    let native = None;
    Vm::new(program, tercet_bund::Options { limits, interrupt, jit, native, tuning: Default::default() })
}
