//! `tercet vm`: the command line of `bundvm`.

use clap::{ArgGroup, Args};
use tercet::{Engine, Format};

use crate::console::Console;
use crate::execute::{Ended, Job};
use crate::exit::Exit;
use crate::options::{Bus, Execution, Given};
use crate::origin::Origin;
use crate::tables;

const EXAMPLES: &str = "\
Examples:
  tercet vm --file hello.json
  tercet vm --stdin --vmstatus-at-exit < hello.json";

#[derive(Args)]
#[command(group = ArgGroup::new("program").required(true), args_override_self = true, after_help = EXAMPLES)]
pub struct Vm {
    #[command(flatten)]
    given: Given,
    /// Run no program
    #[arg(long, group = "program")]
    none: bool,
    /// With --none, read standard input after all
    #[arg(long)]
    inst_from_stdin: bool,
    /// The form of the instructions
    #[arg(long, value_name = "TYPE", value_parser = ["json"], ignore_case = true)]
    instruction_type: Option<String>,
    /// Afterwards, enter the Scheme shell on the machine as the program left it
    #[cfg(feature = "shell")]
    #[arg(long)]
    shell: bool,
    /// The same, but only after a fault
    #[cfg(feature = "shell")]
    #[arg(long)]
    shell_if_error: bool,
    /// Print the stacks and pending calls at the end, also after a fault
    #[arg(long)]
    vmstatus_at_exit: bool,
    /// Use no colour
    #[arg(long)]
    nocolor: bool,
    #[command(flatten)]
    bus: Bus,
    #[command(flatten)]
    execution: Execution,
}

impl Vm {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        console.colour &= !self.nocolor;
        let reads_anyway = self.none && self.inst_from_stdin;
        let origin = self.given.origin().or(reads_anyway.then_some(Origin::Stdin));
        let origin = origin.unwrap_or(Origin::Text(String::new()));
        let job = Job {
            origin,
            format: Some(Format::Json),
            arguments: Vec::new(),
            sizes: Default::default(),
            octopus: Default::default(),
            execution: &self.execution,
        };
        #[cfg(not(feature = "shell"))]
        let Ended { exit, vm } = job.execute(console)?;
        #[cfg(feature = "shell")]
        let Ended { exit, vm } = {
            let ended = job.execute_open(console, self.shell)?;
            let Engine::Bund(machine) = ended.vm.engine() else { return Ok(ended.exit) };
            let wanted = match machine.outcome() {
                Some(Ok(_)) => self.shell,
                Some(Err(tercet::Stop::Fault(_))) => self.shell || self.shell_if_error,
                _ => false,
            };
            if wanted {
                let after = crate::shell::enter(console, ended.vm, None, &self.execution)?;
                Ended { exit: if ended.exit == Exit::FINISHED { after.exit } else { ended.exit }, ..after }
            } else {
                ended
            }
        };
        if let (true, Engine::Bund(machine)) = (self.vmstatus_at_exit, vm.engine()) {
            console.print(&tables::full_status(&machine.status(), "VM exiting"))?;
        }
        Ok(exit)
    }
}
