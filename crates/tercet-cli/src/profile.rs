//! The options of the profiler.

use std::path::PathBuf;

use clap::Args;
use tercet_debug::profile::Profile;

use crate::console::Console;
use crate::execute::Job;
use crate::exit::Exit;
use crate::save::save;

#[derive(Args)]
#[group(skip)]
pub struct Profiling {
    /// Show on standard error where the fuel went
    #[arg(long, conflicts_with = "trace", help_heading = "Reports")]
    profile: bool,
    /// Write the profile to this file as folded stacks, for a flame graph
    #[arg(long, value_name = "FILE", conflicts_with = "trace", help_heading = "Reports")]
    folded: Option<PathBuf>,
}

impl Profiling {
    pub fn is_wanted(&self) -> bool {
        self.profile || self.folded.is_some()
    }

    /// Runs the job, and reports on as much of it as ran.
    pub fn execute(&self, job: Job<'_>, console: &mut Console) -> Result<Exit, Exit> {
        let mut profile = Profile::default();
        let exit = job.execute_by(console, false, |vm, console| profile.run(vm, &mut console.host))?.exit;
        if self.profile && exit != Exit::CLOSED_PIPE {
            console.remark(&profile.table());
        }
        self.folded
            .as_ref()
            .map_or(Ok(()), |path| save(console, path, profile.folded().as_bytes()))
            .map(|()| exit)
    }
}
