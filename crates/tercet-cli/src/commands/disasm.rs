//! `tercet disasm`

use std::path::PathBuf;

use clap::Args;
use tercet::{Diagnostic, Format};

use crate::console::Console;
use crate::execute::{read, refuse};
use crate::exit::Exit;
use crate::options;
use crate::origin::Origin;

const EXAMPLE: &str = "\
Example:
  tercet disasm factorial.RUN";

#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Disasm {
    /// A path, - for standard input, or an http(s) URL
    #[arg(value_name = "FILE")]
    source: PathBuf,
    /// The machine and form, where the extension does not say
    #[arg(long, value_name = "NAME", value_parser = options::format(), ignore_case = true)]
    format: Option<Format>,
}

impl Disasm {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let origin = Origin::named(self.source);
        let (name, format) =
            (origin.name(), origin.format(self.format).map_err(|error| console.misuse(&error))?);
        if !format.is_binary() {
            let error =
                Diagnostic::error("usage", format!("{name} is taken for text, not for a binary form"));
            return Err(console.misuse(&error.help("give the file that `tercet asm` wrote, or add --format")));
        }
        let text = tercet::disassemble(format, &name, &read(console, &origin)?)
            .map_err(|error| refuse(console, error.diagnostics(), usize::MAX))?;
        console.print(&text).map(|()| Exit::FINISHED)
    }
}
