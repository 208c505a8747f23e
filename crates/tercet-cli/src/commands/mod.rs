//! One file a command. Each only parses options and calls the code that they share.

#[cfg(feature = "bus")]
mod agent;
mod asm;
mod check;
#[cfg(feature = "debug")]
mod dap;
#[cfg(feature = "debug")]
mod debug;
mod disasm;
#[cfg(feature = "bus")]
mod feed;
mod hec;
mod octopus;
mod repl;
mod run;
#[cfg(feature = "shell")]
mod shell;
mod test;
mod vm;
mod words;

use clap::Subcommand;

use crate::console::Console;
use crate::exit::Exit;
use crate::options::Bus;

#[derive(Subcommand)]
pub enum Command {
    /// Load, verify and execute a program
    Run(run::Run),
    /// Load and verify programs, and report every fault found
    Check(check::Check),
    /// Run BUND test files, or grade programs against expected output
    Test(test::Test),
    /// Step through a program, forwards and backwards
    #[cfg(feature = "debug")]
    Debug(debug::Debug),
    /// Serve the debugger to an editor, by the Debug Adapter Protocol
    #[cfg(feature = "debug")]
    Dap(dap::Dap),
    /// Explain the built-in words of BUND
    Words(words::Words),
    /// Turn the text of a program into its binary form
    Asm(asm::Asm),
    /// Show a binary program as text that `asm` takes back
    Disasm(disasm::Disasm),
    /// Run a HEC executable, with the command line of hecvm
    Hec(hec::Hec),
    /// Run bytes on the Octopus CPU and report each step, with the command line of octopus.pl
    Octopus(octopus::Octopus),
    /// Run BUND JSON instructions, with the command line of bundvm
    Vm(vm::Vm),
    /// Try BUND source at a prompt
    Repl(repl::Repl),
    /// Drive a BUND machine from Scheme
    #[cfg(feature = "shell")]
    Shell(shell::Shell),
    /// Take programs from a Zenoh bus, and run each in a sandbox
    #[cfg(feature = "bus")]
    Agent(agent::Agent),
    /// Run a program on the agents of a Zenoh bus
    #[cfg(feature = "bus")]
    Feed(feed::Feed),
    /// Show the version
    Version,
}

impl Command {
    /// `bus` holds the bus options that stood before the command.
    #[cfg_attr(not(feature = "bus"), expect(unused_variables))]
    pub fn execute(self, console: &mut Console, bus: Bus) -> Result<Exit, Exit> {
        match self {
            Self::Run(command) => command.execute(console),
            Self::Check(command) => command.execute(console),
            Self::Test(command) => command.execute(console),
            #[cfg(feature = "debug")]
            Self::Debug(command) => command.execute(console),
            #[cfg(feature = "debug")]
            Self::Dap(command) => command.execute(console),
            Self::Words(command) => command.execute(console),
            Self::Asm(command) => command.execute(console),
            Self::Disasm(command) => command.execute(console),
            Self::Hec(command) => command.execute(console),
            Self::Octopus(command) => command.execute(console),
            Self::Vm(command) => command.execute(console),
            Self::Repl(command) => command.execute(console),
            #[cfg(feature = "shell")]
            Self::Shell(command) => command.execute(console),
            #[cfg(feature = "bus")]
            Self::Agent(command) => command.execute(console, bus),
            #[cfg(feature = "bus")]
            Self::Feed(command) => command.execute(console, bus),
            Self::Version => {
                console.print(concat!("tercet ", env!("CARGO_PKG_VERSION"), "\n")).map(|()| Exit::FINISHED)
            }
        }
    }
}
