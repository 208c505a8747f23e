//! `tercet shell`: Scheme that drives a BUND machine.

use clap::Args;
use tercet::Diagnostic;

use crate::console::Console;
use crate::error_log::Stage;
use crate::exit::Exit;
use crate::options::{Bus, Execution, Given};
use crate::origin::Origin;
use crate::{session, shell};

const EXAMPLES: &str = "\
Examples:
  tercet shell
  tercet shell --eval '(push-integer 42) (vm-exec \"print\")'";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Shell {
    #[command(flatten)]
    given: Given,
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
        let script = self.given.origin();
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
