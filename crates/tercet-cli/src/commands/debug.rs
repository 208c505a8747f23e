//! `tercet debug`

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Args;
use signal_hook::consts::TERM_SIGNALS;
use tercet::{HostError, Stop};
use tercet_debug::prompt::{self, Manner};
use tercet_debug::{Launch, view};

use crate::console::{Console, obeys_escapes};
use crate::exit::Exit;
use crate::options::{self, JobOptions};

const EXAMPLES: &str = "\
Examples:
  tercet debug examples/bund/primes.bund
  tercet debug --input events.jsonl -e '{ :ms get println } stdin.json'
  printf 'break factorial\\ncontinue\\nback 2\\nstate\\n' | tercet debug examples/hec/factorial.asm";

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = EXAMPLES,
    mut_args(options::hide(&["jit", "trace", "stats"])),
)]
pub struct Debug {
    /// The program's standard input, which is otherwise empty
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    options: JobOptions,
}

impl Debug {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let job = self.options.job(Default::default());
        let has_screen = io::stdin().is_terminal() && obeys_escapes(io::stdout());
        let colour = console.colour;
        job.debug(console, self.input.as_deref(), |launch| match has_screen {
            true => show(launch, colour),
            false => prompt::run(launch, Manner::Tercet),
        })
    }
}

/// Runs the terminal view. A signal ends it the usual way, so that the terminal is restored.
fn show(launch: Launch, colour: bool) -> Result<u8, Stop> {
    let must_end = Arc::new(AtomicBool::new(false));
    for &signal in TERM_SIGNALS {
        signal_hook::flag::register(signal, must_end.clone()).map_err(HostError::from)?;
    }
    view::run(launch, colour, must_end).map(|()| 0)
}
