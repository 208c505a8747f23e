//! `tercet shell`: Scheme that drives a BUND machine.

use std::path::PathBuf;

use clap::Args;
use tercet::Diagnostic;

use crate::console::Console;
use crate::error_log::Stage;
use crate::exit::Exit;
use crate::options::{Bus, Execution};
use crate::origin::Origin;
use crate::{session, shell};

const EXAMPLES: &str = "\
Examples:
  tercet shell
  tercet shell --eval '(push-integer 42) (vm-exec \"print\")'";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Shell {
    /// Run the script in this file
    #[arg(short, long, value_name = "PATH", group = "script")]
    file: Option<PathBuf>,
    /// Read the script from standard input
    #[arg(long, group = "script")]
    stdin: bool,
    /// Read it from a file URL or, with --allow-run, from an http or https URL
    #[arg(short, long, group = "script")]
    url: Option<String>,
    /// Take this text for it
    #[arg(long, value_name = "TEXT", group = "script", allow_hyphen_values = true)]
    eval: Option<String>,
    /// Use no colour
    #[arg(long)]
    nocolor: bool,
    #[command(flatten)]
    bus: Bus,
    #[command(flatten)]
    execution: Execution,
}

impl Shell {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        console.colour &= !self.nocolor;
        let script = (self.file.map(Origin::File))
            .or(self.url.as_deref().map(Origin::url))
            .or(self.eval.map(Origin::Text))
            .or(self.stdin.then_some(Origin::Stdin));
        let name = script.as_ref().unwrap_or(&Origin::Stdin).name();
        session::with_new_machine(console, &self.execution, &name, |console, vm| {
            if matches!(script, Some(Origin::Url(_))) && !self.execution.allow_run {
                let message = "a script from the network needs --allow-run";
                let error = Diagnostic::error("denied", message).help("Scheme code has all of your powers");
                console.report(Stage::Environment, &error);
                return Err(Exit::FAULT);
            }
            shell::enter(console, vm, script, &self.execution)
        })
    }
}
