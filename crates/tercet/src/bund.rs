//! BUND programs.

use std::sync::Arc;

use tercet_bund::bundc::{self, Dialect};
use tercet_bund::embed::HostWords;
pub use tercet_bund::{Article, Claim, Datum, Order, Program, Status, Vm, is_unfinished, nearest};
use tercet_core::Source;

use crate::{Assembled, AssemblyOptions, Diagnostic, Options};

pub(crate) fn assemble_file(
    source: Source,
    dialect: Dialect,
    options: AssemblyOptions,
) -> Result<Assembled, Vec<Diagnostic>> {
    let name = source.name().to_owned();
    let bytes = bundc::assemble(source, dialect, options.strip)?;
    let listing = options.listing.then(|| bundc::listing(&name, &bytes)).transpose()?;
    Ok(Assembled { bytes, listing })
}

#[inline]
pub(crate) fn start(program: &Program, options: Options, words: Option<Arc<HostWords>>) -> Vm {
    let Options { limits, interrupt, jit, .. } = options;
    #[cfg(feature = "jit")]
    let native = Some(&tercet_jit::bund::Compiler as _);
    #[cfg(not(feature = "jit"))]
    let native = None;
    Vm::new(
        program,
        tercet_bund::Options { limits, interrupt, jit, native, tuning: Default::default(), words },
    )
}
