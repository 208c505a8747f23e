//! What an agent needs of its process: a way to run a machine, a guard of its memory, and a log.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};

use clap::ValueEnum;
use tercet::{Host, Stop, Vm, Watch};
use tercet_bus::agent::{Event, Process, Settings};
use tercet_bus::wire::{End, Job};

use crate::console::Level;
use crate::execute;
use crate::resident::Ceiling;

/// So many lines may wait for a slow reader of the log. Further ones are counted and dropped.
const BACKLOG: usize = 8192;

/// The most characters of a caller's text in a line of the log.
const QUOTED: usize = 200;

pub struct ThisProcess {
    log: SyncSender<String>,
    dropped: AtomicU64,
    logs_jobs: bool,
    memory: u64,
    place: String,
}

/// The lines that have been logged, and not yet shown.
pub struct Log(Receiver<String>);

impl Log {
    pub fn take_lines(&self) -> String {
        self.0.try_iter().take(BACKLOG).collect()
    }
}

impl ThisProcess {
    pub fn new(settings: &Settings, place: &impl ToString, verbosity: Level) -> (Self, Log) {
        let (log, lines) = mpsc::sync_channel(BACKLOG);
        let process = Self {
            log,
            dropped: AtomicU64::new(0),
            logs_jobs: verbosity >= Level::Warn,
            memory: settings.most_memory(),
            place: place.to_string(),
        };
        (process, Log(lines))
    }
}

impl Process for ThisProcess {
    fn run(&self, vm: &mut Vm, host: &mut dyn Host, job: &Job) -> Result<u8, Stop> {
        let verbosity =
            Level::value_variants().get(usize::from(job.verbosity)).copied().unwrap_or(Level::Trace);
        execute::run(vm, host, verbosity, None, job.trace)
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
