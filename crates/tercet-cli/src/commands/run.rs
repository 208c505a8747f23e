//! `tercet run`

use std::path::PathBuf;

use clap::{ArgGroup, Args};

use crate::console::Console;
use crate::exit::Exit;
use crate::octopus::{Settings, Sound};
use crate::options::JobOptions;
use crate::origin::Origin;

const EXAMPLES: &str = "\
Examples:
  tercet run hello.bund
  tercet run -e '2 10 - println'
  tercet run --fuel 100000 --memory 16MiB --timeout 1s filter.bund < events.jsonl
  tercet run --allow-read . count.bund -- notes.txt";

#[derive(Args)]
#[command(group = ArgGroup::new("program").required(true), args_override_self = true, after_help = EXAMPLES)]
pub struct Run {
    /// A path, - for standard input, or an http(s) URL
    #[arg(group = "program")]
    source: Option<PathBuf>,
    /// Run this BUND source text
    #[arg(short, long, value_name = "TEXT", group = "program", allow_hyphen_values = true)]
    eval: Option<String>,
    #[command(flatten)]
    options: JobOptions,
    #[cfg(feature = "debug")]
    #[command(flatten)]
    profiling: crate::profile::Profiling,
    #[command(flatten)]
    sound: Sound,
}

impl Run {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let origin = self.source.map_or_else(|| Origin::Text(self.eval.unwrap_or_default()), Origin::named);
        let job = self.options.job(origin, Settings { sound: self.sound, report: None });
        #[cfg(feature = "debug")]
        if self.profiling.is_wanted() {
            return self.profiling.execute(job, console);
        }
        Ok(job.execute(console)?.exit)
    }
}
