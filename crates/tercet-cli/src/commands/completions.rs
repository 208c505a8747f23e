//! `tercet completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::Cli;
use crate::console::Console;
use crate::exit::Exit;

const EXAMPLES: &str = "\
Examples:
  tercet completions bash > ~/.local/share/bash-completion/completions/tercet
  tercet completions fish > ~/.config/fish/completions/tercet.fish";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        // Written straight to a closed pipe, the generator would panic.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "tercet", &mut script);
        console.print(&String::from_utf8_lossy(&script)).map(|()| Exit::FINISHED)
    }
}
