//! `tercet run`

use clap::Args;

use crate::console::Console;
use crate::exit::Exit;
use crate::octopus::{Settings, Sound};
use crate::options::JobOptions;

const EXAMPLES: &str = "\
Examples:
  tercet run hello.bund
  tercet run -e '2 10 - println'
  tercet run --fuel 100000 --memory 16MiB --timeout 1s filter.bund < events.jsonl
  tercet run --allow-read . count.bund -- notes.txt";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Run {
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
        let job = self.options.job(Settings { sound: self.sound, report: None });
        #[cfg(feature = "debug")]
        if self.profiling.is_wanted() {
            return self.profiling.execute(job, console);
        }
        Ok(job.execute(console)?.exit)
    }
}
