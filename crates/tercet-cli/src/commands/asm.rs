//! `tercet asm`

use std::collections::HashSet;
use std::path::PathBuf;

use clap::Args;
use tercet::{AssemblyOptions, Diagnostic, Format};

use crate::console::Console;
use crate::execute::{read, refuse};
use crate::exit::Exit;
use crate::options;
use crate::origin::Origin;
use crate::save::{resolve, save};

const EXAMPLES: &str = "\
Examples:
  tercet asm factorial.asm
  tercet asm hello.oct -o hello.bin --listing hello.lst";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Asm {
    /// A path, - for standard input, or an http(s) URL
    #[arg(value_name = "FILE")]
    source: PathBuf,
    /// The file to write [default: FILE, with the extension of its binary form]
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,
    /// Leave out the symbols, or the lines of BUND source
    #[arg(long)]
    strip: bool,
    /// Also write each statement beside its address and bytes to this file
    #[arg(long, value_name = "FILE")]
    listing: Option<PathBuf>,
    /// The machine and form, where the extension does not say
    #[arg(long, value_name = "NAME", value_parser = options::format(), ignore_case = true)]
    format: Option<Format>,
    /// Keep an XML record of every error in this file
    #[arg(long, value_name = "FILE")]
    error_log: Option<PathBuf>,
}

impl Asm {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        if let Some(path) = &self.error_log {
            console.open_log(path, crate::console::Level::Error);
        }
        let origin = Origin::named(self.source.clone());
        let (format, output) = self.plan(&origin).map_err(|error| console.misuse(&error))?;
        let options = AssemblyOptions { strip: self.strip, listing: self.listing.is_some() };
        let assembled = tercet::assemble(format, &origin.name(), read(console, &origin)?, options)
            .map_err(|error| refuse(console, error.diagnostics(), usize::MAX))?;
        let listing = self.listing.zip(assembled.listing.map(String::into_bytes));
        for (path, bytes) in listing.into_iter().chain([(output, assembled.bytes)]) {
            save(console, &path, &bytes)?;
        }
        Ok(Exit::FINISHED)
    }

    /// The format to read and the file to write.
    fn plan(&self, origin: &Origin) -> Result<(Format, PathBuf), Box<Diagnostic>> {
        let misuse = |message: String, help: &str| Box::new(Diagnostic::error("usage", message).help(help));
        let (name, format) = (origin.name(), origin.format(self.format)?);
        let Some(extension) = format.assembled_extension() else {
            let help = "`tercet disasm` reads binary forms; --format names the form of a text";
            return Err(misuse(format!("{name} is in no format that can be assembled"), help));
        };
        let output = match (&self.output, origin) {
            (Some(output), _) => output.clone(),
            (None, Origin::File(path)) => path.with_extension(extension),
            (None, _) => return Err(misuse(format!("{name} gives no name for the output"), "add -o OUT")),
        };
        let files = [&self.source, &output].into_iter().chain(&self.listing);
        let mut seen = HashSet::new();
        if let Some(twice) = files.map(|path| resolve(path)).find(|path| !seen.insert(path.clone())) {
            let message = format!("{} would be overwritten", twice.display());
            return Err(misuse(message, "give the source, the output and the listing different names"));
        }
        Ok((format, output))
    }
}
