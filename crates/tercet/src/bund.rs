//! BUND programs.

pub use tercet_bund::{Program, Status, Vm};

use crate::Options;

pub(crate) fn start(program: &Program, options: &Options) -> Vm {
    let Options { limits, interrupt, jit } = options.clone();
    Vm::new(program, tercet_bund::Options { limits, interrupt, jit, ..Default::default() })
}
