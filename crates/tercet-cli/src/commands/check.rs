//! `tercet check`

use std::path::PathBuf;

use clap::Args;
use tercet::{Environment, Format, Limits, Program, Severity};

use crate::console::{Console, Level};
use crate::execute::{load, refuse};
use crate::exit::Exit;
use crate::options::{self, HecSizes};
use crate::origin::Origin;

const EXAMPLE: &str = "\
Example:
  tercet check report.bund factorial.asm hello.oct";

#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Check {
    /// Paths, - for standard input, or http(s) URLs
    #[arg(required_unless_present = "eval", value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// Check this BUND source text
    #[arg(short, long, value_name = "TEXT", conflicts_with = "sources", allow_hyphen_values = true)]
    eval: Option<String>,
    /// The machine and form, where the extension does not say
    #[arg(long, value_name = "NAME", value_parser = options::format(), ignore_case = true)]
    format: Option<Format>,
    /// Keep an XML record of every error in this file
    #[arg(long, value_name = "FILE")]
    error_log: Option<PathBuf>,
    #[command(flatten)]
    hec: HecSizes,
}

impl Check {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        if let Some(path) = &self.error_log {
            console.open_log(path, Level::Error);
        }
        // Nothing runs, so heap and stack take no memory.
        let hec = self.hec.sizes();
        let memory = Limits::default().memory.saturating_add(hec.heap).saturating_add(hec.stack);
        let mut exit = Exit::FINISHED;
        for origin in self.sources.into_iter().map(Origin::named).chain(self.eval.map(Origin::Text)) {
            if let Some(log) = &mut console.log {
                log.program = origin.name();
            }
            let format = origin.format(self.format).map_err(|error| console.misuse(&error));
            let failure = format
                .and_then(|format| load(console, &origin, format, Environment { hec, memory }, usize::MAX))
                .and_then(|program| analyse(console, &program))
                .err();
            exit = exit.max(failure.unwrap_or(Exit::FINISHED));
        }
        Ok(exit)
    }
}

fn analyse(console: &mut Console, program: &Program) -> Result<(), Exit> {
    let (errors, warnings): (Vec<_>, _) =
        program.check().into_iter().partition(|found| found.severity == Severity::Error);
    warnings.into_iter().for_each(|warning| console.warn(warning));
    if errors.is_empty() { Ok(()) } else { Err(refuse(console, &errors, usize::MAX)) }
}
