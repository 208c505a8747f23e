//! `tercet test`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;

use clap::Args;
use tercet::host::{Grants, System};
use tercet::{Diagnostic, Format, Interrupt};

use crate::console::Console;
use crate::execute::cancel_on_ctrl_c;
use crate::exit::Exit;
use crate::grading::{self, Comparison, Judge, Report};
use crate::options::{self, Execution, HecSizes};

const EXAMPLES: &str = "\
Examples:
  tercet test sums.bund
  tercet test work --expect cases";

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = EXAMPLES,
    mut_arg("timeout", |option| option.default_value("10s")),
    mut_arg("max_output", |option| option.default_value("16MiB")),
)]
pub struct Test {
    /// Programs, and folders to search for them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Grade every program against each NAME.out in this folder, with NAME.in as its input
    #[arg(long, value_name = "DIR", value_parser = options::folder())]
    expect: Option<PathBuf>,
    /// How closely the output must match
    #[arg(long, value_name = "MODE", default_value = "text")]
    compare: Comparison,
    /// Write the results as one JSON object
    #[arg(long)]
    json: bool,
    /// How many tests run at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// The machine and form of the files named, where the extension does not say
    #[arg(long, value_name = "NAME", value_parser = options::format(), ignore_case = true)]
    format: Option<Format>,
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    hec: HecSizes,
}

impl Test {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        if let Some(path) = &self.execution.error_log {
            console.open_log(path, self.execution.log_level);
        }
        let cases = grading::find_cases(&self.paths, self.format, self.expect.as_deref(), |warning| {
            console.warn(warning)
        })
        .map_err(|error| console.misuse(&error))?;
        if cases.is_empty() {
            let help = "a test is a .bund file, or any program with a .out file beside it";
            console.warn(Diagnostic::error("test", "there is nothing to test").help(help));
        }

        let cancel = Interrupt::default();
        cancel_on_ctrl_c(console, cancel.clone());
        console.host = System::new(cancel.clone(), Grants::default(), Vec::new());
        let judge = Judge {
            execution: &self.execution,
            sizes: self.hec.sizes(),
            comparison: self.compare,
            verbosity: console.verbosity,
            cancel,
        };
        let jobs = self.jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
        grading::run_all(&cases, &judge, jobs, Report::new(console, cases.len(), self.json))
    }
}
