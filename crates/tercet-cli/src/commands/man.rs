//! `tercet man`

use std::fs;
use std::path::PathBuf;

use clap::{Args, CommandFactory};

use crate::Cli;
use crate::console::Console;
use crate::exit::Exit;
use crate::save::{save, unwritten};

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
        fs::create_dir_all(&self.folder).map_err(|error| unwritten(console, &self.folder, &error))?;
        let mut tercet = Cli::command().disable_help_subcommand(true);
        tercet.build();
        for command in tercet.get_subcommands().chain([&tercet]) {
            let page =
                clap_mangen::Man::new(command.clone()).source(concat!("tercet ", env!("CARGO_PKG_VERSION")));
            let mut roff = Vec::new();
            page.render(&mut roff).expect("a vector takes any bytes");
            // The examples are laid out already, and filling would break their lines.
            let roff = String::from_utf8_lossy(&roff).replace(".SH EXTRA\n", ".SH USAGE\n.nf\n");
            save(console, &self.folder.join(page.get_filename()), roff.as_bytes())?;
        }
        Ok(Exit::FINISHED)
    }
}
