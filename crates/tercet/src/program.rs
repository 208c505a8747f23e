//! Programs that have been read and verified.

use crate::{Diagnostic, Format, Options, Stop, Vm};

/// A verified program of any machine. It is cheap to clone, and threads may share it.
#[derive(Clone)]
pub enum Program {}

impl Program {
    /// Reads and verifies the contents of a file, or lists every fault found in it. Messages call it `name`.
    pub fn load(format: Format, name: &str, bytes: Vec<u8>) -> Result<Self, Vec<Diagnostic>> {
        let source = tercet_core::Source::decode(name, bytes).map_err(|error| vec![*error]);
        match format {
            Format::Bund | Format::Json => {
                Err(vec![Diagnostic::error("format", format!("no machine reads {}", source?.name()))])
            }
        }
    }

    /// A fresh machine at the start of this program, unless that alone passes a limit.
    pub fn start(&self, _options: &Options) -> Result<Vm, Stop> {
        match *self {}
    }
}
