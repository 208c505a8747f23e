//! Octopus programs.

use std::sync::Arc;

use tercet_core::Source;
pub use tercet_octopus::{Octopus, SIZE, Setup};

use crate::{Assembled, AssemblyOptions, Diagnostic};

/// The memory image of an Octopus program.
pub type Program = Arc<tercet_octopus::Program>;

pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Program, Vec<Diagnostic>> {
    tercet_octopus::Program::read(name, bytes).map(Arc::new).map_err(|error| vec![*error])
}

pub(crate) fn assemble(source: Source, memory: u64) -> Result<Program, Vec<Diagnostic>> {
    tercet_octopus::assemble_within(source, memory).map(Arc::new)
}

/// The `.bin` file for `source`.
pub(crate) fn assemble_file(source: Source, options: AssemblyOptions) -> Result<Assembled, Vec<Diagnostic>> {
    let program = tercet_octopus::assemble(source)?;
    Ok(Assembled {
        bytes: program.image().into(),
        listing: options.listing.then(|| program.listing()).flatten(),
    })
}
