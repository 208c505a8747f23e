//! The `tercet` command.

mod allocator;
#[cfg(feature = "bus")]
mod bus;
mod commands;
mod console;
#[cfg(feature = "debug")]
mod debug;
mod editor;
mod error_log;
mod execute;
mod exit;
mod grading;
#[cfg(feature = "http")]
mod http;
mod octopus;
mod options;
mod origin;
#[cfg(feature = "debug")]
mod profile;
mod resident;
mod save;
mod session;
#[cfg(feature = "shell")]
mod shell;
mod stats;
mod tables;
mod tips;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{ArgAction, Parser};

use commands::Command;
use console::Console;
use exit::Exit;
use options::Bus;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

const EXAMPLES: &str = "\
Examples:
  tercet run hello.bund
  tercet help run";

/// A fast, sandboxed runtime for BUND, HEC and Octopus programs
#[derive(Parser)]
#[command(name = "tercet", bin_name = "tercet", version, after_help = EXAMPLES)]
struct Cli {
    /// Log on standard error: -d what is loaded, -dd each call, -ddd each instruction
    #[arg(short, long, action = ArgAction::Count)]
    debug: u8,
    #[command(flatten)]
    bus: Bus,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let mut console = Console::new();
    let exit = match Cli::try_parse_from(&words) {
        Ok(cli) => {
            console.set_verbosity(cli.debug);
            cli.command.execute(&mut console, cli.bus).unwrap_or_else(|exit| exit)
        }
        Err(mut error) => {
            tips::advise(&mut error, &words);
            if let Some(path) = error_log::named_in(&words).filter(|_| error.use_stderr()) {
                console.open_log(path, console::Level::Error);
            }
            console.usage(&error)
        }
    };
    let Exit(status) = console.close(exit);
    status.into()
}
