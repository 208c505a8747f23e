//! `tercet agent`

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;
use std::{io, thread};

use clap::{Args, ValueEnum};
use signal_hook::consts::{SIGINT, SIGTERM};
use tercet::{Diagnostic, Engine, Host, Interrupt, Stop, Vm, Watch};
use tercet_bus::agent::{self, Event, Process, Settings};
use tercet_bus::wire::{self, End, Job};

use crate::bus::{self, Connection};
use crate::console::{Console, Level};
use crate::error_log::Stage;
use crate::execute;
use crate::exit::Exit;
use crate::options::{self, Bus, Execution};
use crate::resident::Ceiling;

const EXAMPLES: &str = "\
The limits are the most that a job gets, and the grants are all that it gets.

Examples:
  tercet agent                                     listen on tcp/127.0.0.1:7447
  tercet agent --bus tcp/127.0.0.1:7447 --name b   join that agent";

const MOST_WORKERS: usize = 1024;

/// So many lines may wait for a slow reader of the log. Further ones are counted and dropped.
const BACKLOG: usize = 8192;

/// The most characters of a caller's text in a line of the log.
const QUOTED: usize = 200;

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
    mut_args(bus::hide(&["error_log", "log_level", "trace", "stats"])),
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
        let (log, lines) = mpsc::sync_channel(BACKLOG);
        let (memory, place) = (settings.most_memory(), network.to_string());
        let logs_jobs = console.verbosity >= Level::Warn;
        let process = ThisProcess { log, dropped: AtomicU64::new(0), logs_jobs, memory, place };
        let serving = thread::spawn(move || agent::serve(&network, settings, process, &stop));
        loop {
            // One write for many lines, and no worker has to wake this thread.
            thread::sleep(Duration::from_millis(20));
            let is_over = serving.is_finished();
            console.remark(&lines.try_iter().take(BACKLOG).collect::<String>());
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

struct ThisProcess {
    log: SyncSender<String>,
    dropped: AtomicU64,
    logs_jobs: bool,
    memory: u64,
    place: String,
}

impl Process for ThisProcess {
    fn run(&self, vm: &mut Vm, host: &mut dyn Host, job: &Job) -> Result<u8, Stop> {
        let verbosity =
            Level::value_variants().get(usize::from(job.verbosity)).copied().unwrap_or(Level::Trace);
        // Octopus writes its own trace.
        let trace = job.trace && !matches!(vm.engine(), Engine::Octopus(_));
        execute::run(vm, host, verbosity, None, trace)
    }

    fn watch(&self) -> Box<dyn Watch> {
        Box::new(Ceiling::over(self.memory))
    }

    fn log(&self, event: Event<'_>) {
        let mut text = match event {
            Event::Ready { name } => format!("{name} is ready at {}", self.place),
            Event::Stopping => "stopping once the jobs have ended; a second signal stops at once".into(),
            _ if !self.logs_jobs => return,
            Event::Ended { job, end } => summary(job, end),
            Event::Refused(refusal) => format!("refused a job: {:.QUOTED$}", refusal.message),
        };
        let dropped = self.dropped.swap(0, Ordering::Relaxed);
        if dropped > 0 {
            text += &format!(" ({dropped} earlier lines found no reader)");
        }
        if self.log.try_send(Level::Info.line(&text)).is_err() {
            self.dropped.fetch_add(dropped + 1, Ordering::Relaxed);
        }
    }
}

fn summary(job: &Job, end: &End) -> String {
    let name: String = job.name.chars().take(QUOTED).collect();
    let (milliseconds, fuel) =
        ((end.load_us + end.run_us) as f64 / 1e3, end.usage.map_or(0, |usage| usage.fuel));
    let (input, status) = (job.input.as_ref().map_or(0, |input| input.len()), end.status);
    let error = end.errors.first().map(|error| format!(" error={}", error.kind)).unwrap_or_default();
    format!(
        "job {name:?} sha256={:.12} status={status} ms={milliseconds:.3} fuel={fuel} in={input} out={}{error}",
        end.sha256, end.sent
    )
}
