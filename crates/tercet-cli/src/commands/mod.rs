//! One file a command. Each only parses options and calls the code that they share.

#[cfg(feature = "bus")]
mod agent;
mod asm;
mod check;
mod completions;
#[cfg(feature = "debug")]
mod dap;
#[cfg(feature = "debug")]
mod debug;
mod disasm;
#[cfg(feature = "bus")]
mod feed;
mod hec;
mod man;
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
    /// Print a script that completes these commands in your shell
    Completions(completions::Completions),
    /// Write the manual pages into a folder
    Man(man::Man),
    /// Show the version
    #[command(after_help = "Example:\n  tercet version")]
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
            Self::Completions(command) => command.execute(console),
            Self::Man(command) => command.execute(console),
            Self::Version => {
                console.print(concat!("tercet ", env!("CARGO_PKG_VERSION"), "\n")).map(|()| Exit::FINISHED)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::error::ErrorKind;
    use clap::{CommandFactory, Parser};

    use crate::Cli;

    #[test]
    fn the_help_of_every_command_has_examples_that_parse() {
        let tercet = Cli::command();
        let commands =
            tercet.get_subcommands().map(|command| (format!("tercet {}", command.get_name()), command));
        for (start, command) in commands.chain([("tercet run".into(), &tercet)]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let (_, lines) = help.split_once("Example").unwrap_or_default();
            let examples: Vec<_> =
                lines.lines().filter_map(|line| Some(&line[line.find(&start)?..])).collect();
            assert!(!examples.is_empty(), "`{start} --help` has no example");
            for example in examples {
                // A remark or a redirection may follow.
                let typed = example.split("  ").flat_map(|rest| rest.split(['<', '>'])).next().unwrap();
                if let Err(error) = Cli::try_parse_from(shlex::split(typed).unwrap()) {
                    let lacks_folder = error.kind() == ErrorKind::ValueValidation
                        && error.to_string().contains("no such folder");
                    assert!(lacks_folder, "{example}\n{error}");
                }
            }
        }
    }
}
