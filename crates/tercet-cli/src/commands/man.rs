//! `tercet man`

use std::fs;
use std::path::PathBuf;

use clap::{Args, CommandFactory};

use crate::Cli;
use crate::console::Console;
use crate::exit::Exit;
use crate::save::unwritten;

const EXAMPLE: &str = "\
Example:
  tercet man ~/.local/share/man/man1";

#[derive(Args)]
#[command(after_help = EXAMPLE)]
pub struct Man {
    /// Where tercet.1 and a page for each command go; it is made if need be
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Man {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map(|()| Exit::FINISHED)
            .map_err(|error| unwritten(console, &self.folder, &error))
    }
}
