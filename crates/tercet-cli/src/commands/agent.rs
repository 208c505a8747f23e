//! `tercet agent`

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;
use std::{io, thread};

use clap::Args;
use signal_hook::consts::{SIGINT, SIGTERM};
use tercet::{Diagnostic, Interrupt};
use tercet_bus::agent::{self, Settings};
use tercet_bus::wire;

use crate::bus::process::ThisProcess;
use crate::bus::{self, Connection};
use crate::console::{Console, Level};
use crate::error_log::Stage;
use crate::execute;
use crate::exit::Exit;
use crate::options::{self, Bus, Execution};

const EXAMPLES: &str = "\
The limits are the most that a job gets, and the grants are all that it gets.

Examples:
  tercet agent                                     listen on tcp/127.0.0.1:7447
  tercet agent --bus tcp/127.0.0.1:7447 --name b   join that agent";

const MOST_WORKERS: usize = 1024;

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = EXAMPLES,
    mut_arg("listen", bus::endpoint("Accept connections, and route between them [default without --bus: tcp/127.0.0.1:7447]")),
    mut_arg("bus", bus::endpoint("Join another agent or a Zenoh router (repeatable) [env: ZENOH_ADDRESS]")),
    mut_arg("workers", |option| option.hide(false).help("Run so many jobs at once [default: the number of cores]")),
    mut_arg("timeout", |option| option.default_value("60s")),
    mut_arg("memory", |option| option.default_value("256MiB")),
    mut_arg("max_output", |option| option.default_value("64MiB")),
    mut_args(options::hide(&["error_log", "log_level", "trace", "stats"])),
)]
pub struct Agent {
    /// What feeds call this agent [default: made up]
    #[arg(long, value_parser = wire::agent_name)]
    name: Option<String>,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    execution: Execution,
    /// The largest request, with its program and input
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = request_size, help_heading = "Limits")]
    max_request: u64,
}

fn request_size(text: &str) -> Result<u64, &'static str> {
    let sizes = 1024..=wire::MOST_REQUEST_BYTES;
    Some(options::size(text)?).filter(|size| sizes.contains(size)).ok_or("write a size from 1KiB to 256MiB")
}

impl Agent {
    pub fn execute(self, console: &mut Console, before: Bus) -> Result<Exit, Exit> {
        let execution = &self.execution;
        if execution.error_log.is_some() || execution.trace || execution.stats {
            let error = Diagnostic::error("usage", "--error-log, --trace and --stats are about one run");
            return Err(console.misuse(&error.help("give them to `tercet feed`")));
        }
        let cores = || thread::available_parallelism().map_or(1, usize::from).min(MOST_WORKERS);
        let workers = self.connection.bus.workers.or(before.workers).unwrap_or_else(cores);
        if !(1..=MOST_WORKERS).contains(&workers) {
            return Err(
                console.misuse(&Diagnostic::error("usage", format!("-n must be from 1 to {MOST_WORKERS}")))
            );
        }
        let network = self.connection.topology(before).for_agent().map_err(|error| console.misuse(&error))?;
        let settings = Settings {
            name: self.name,
            workers,
            limits: wire::Limits::new(execution.limits(), execution.timeout),
            max_request: self.max_request,
            grants: execution.grants(),
            jit: execution.jit,
        };

        let stop = console.host.interrupt().clone();
        if let Err(error) = stop_on_signals(&stop) {
            console.warn(Diagnostic::error("io", format!("a signal will not let jobs finish: {error}")));
        }
        if network.joins() {
            console.remark(&Level::Info.line(&format!("connecting: {network}")));
        }
        let (process, log) = ThisProcess::new(&settings, &network, console.verbosity);
        let serving = thread::spawn(move || agent::serve(&network, settings, process, &stop));
        loop {
            // One write for many lines, and no worker has to wake this thread.
            thread::sleep(Duration::from_millis(20));
            let is_over = serving.is_finished();
            console.remark(&log.take_lines());
            if is_over {
                break;
            }
        }
        let result = serving.join().unwrap_or_else(|payload| std::panic::resume_unwind(payload));
        result.map(|()| Exit::FINISHED).map_err(|error| {
            console.report(Stage::Environment, &error);
            Exit::FAULT
        })
    }
}

/// The first signal raises `stop`, and the second ends the process.
fn stop_on_signals(stop: &Interrupt) -> io::Result<()> {
    let is_stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 128 + signal, is_stopping.clone())?;
        signal_hook::flag::register(signal, is_stopping.clone())?;
        execute::cancel_on(signal, stop.clone())?;
    }
    Ok(())
}
