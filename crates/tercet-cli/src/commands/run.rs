//! `tercet run`

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use tercet::Format;

use crate::console::Console;
use crate::execute::Job;
use crate::exit::Exit;
use crate::octopus::{Settings, Sound};
use crate::options::{self, Execution, HecSizes};
use crate::origin::Origin;

#[derive(Args)]
#[command(group = ArgGroup::new("program").required(true), args_override_self = true)]
pub struct Run {
    /// A path, - for standard input, or an http(s) URL
    #[arg(group = "program")]
    source: Option<PathBuf>,
    /// Run this BUND source text
    #[arg(short, long, value_name = "TEXT", group = "program", allow_hyphen_values = true)]
    eval: Option<String>,
    /// The machine and form, where the extension does not say
    #[arg(long, value_name = "NAME", value_parser = options::format(), ignore_case = true)]
    format: Option<Format>,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<String>,
    #[command(flatten)]
    execution: Execution,
    #[cfg(feature = "debug")]
    #[command(flatten)]
    profiling: crate::profile::Profiling,
    #[command(flatten)]
    hec: HecSizes,
    #[command(flatten)]
    sound: Sound,
}

impl Run {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let origin = self.source.map_or_else(|| Origin::Text(self.eval.unwrap_or_default()), Origin::named);
        let job = Job {
            origin,
            format: self.format,
            arguments: self.arguments,
            sizes: self.hec.sizes(),
            octopus: Settings { sound: self.sound, report: None },
            execution: &self.execution,
        };
        #[cfg(feature = "debug")]
        if self.profiling.is_wanted() {
            return self.profiling.execute(job, console);
        }
        Ok(job.execute(console)?.exit)
    }
}
