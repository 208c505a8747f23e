//! One file a command. Each only parses options and calls the code that they share.

mod check;
mod run;
mod vm;

use clap::Subcommand;

use crate::console::Console;
use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Command {
    /// Load, verify and execute a program
    Run(run::Run),
    /// Load and verify programs, and report every fault found
    Check(check::Check),
    /// Run BUND JSON instructions, with the command line of bundvm
    Vm(vm::Vm),
    /// Show the version
    Version,
}

impl Command {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        match self {
            Self::Run(command) => command.execute(console),
            Self::Check(command) => command.execute(console),
            Self::Vm(command) => command.execute(console),
            Self::Version => {
                console.print(concat!("tercet ", env!("CARGO_PKG_VERSION"), "\n")).map(|()| Exit::FINISHED)
            }
        }
    }
}
