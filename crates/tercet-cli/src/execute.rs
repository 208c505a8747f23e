//! The one way that every program takes: error log, command line, environment, verification, execution.

use std::mem::ManuallyDrop;
use std::time::Instant;

use signal_hook::SigId;
use tercet::hec::Sizes;
use tercet::host::{System, wait};
use tercet::{
    Diagnostic, Engine, Environment, Format, Host, HostError, Interrupt, Options, Outcome, Position, Program,
    Request, Stop, Stream, Vm, printable,
};

use crate::console::{Console, Level};
use crate::error_log::{ErrorLog, Stage};
use crate::exit::Exit;
use crate::options::Execution;
use crate::origin::Origin;
use crate::resident::Ceiling;
use crate::{octopus, stats};

/// A run shows this many of the errors that refuse its program. `check` shows them all.
pub const ERRORS_SHOWN: usize = 20;

/// A larger program is read on a thread, so that a timeout or Ctrl-C need not wait for the reader.
const QUICK_TO_READ: usize = 256 << 10;

/// A program to run, and how.
pub struct Job<'a> {
    pub origin: Origin,
    /// None leaves it to the extension.
    pub format: Option<Format>,
    pub arguments: Vec<String>,
    /// Only HEC uses them.
    pub sizes: Sizes,
    pub octopus: octopus::Settings,
    pub execution: &'a Execution,
}

/// A run that got as far as executing.
pub struct Ended {
    pub exit: Exit,
    /// The process is about to end, which frees a large heap far sooner than a drop would.
    pub vm: ManuallyDrop<Vm>,
}

impl Job<'_> {
    /// Takes the program through every stage, and reports whatever goes wrong.
    pub fn execute(self, console: &mut Console) -> Result<Ended, Exit> {
        self.execute_open(console, false)
    }

    /// The same, on a machine that may be kept `open` for a shell.
    pub fn execute_open(self, console: &mut Console, open: bool) -> Result<Ended, Exit> {
        let trace = self.execution.trace;
        self.execute_by(console, open, |vm, console| {
            run(vm, &mut console.host, console.verbosity, console.log.as_mut(), trace)
        })
    }

    /// The same, with another way to `drive` the machine.
    pub fn execute_by(
        self,
        console: &mut Console,
        open: bool,
        drive: impl FnOnce(&mut Vm, &mut Console) -> Result<u8, Stop>,
    ) -> Result<Ended, Exit> {
        let (execution, name) = (self.execution, self.origin.name());
        name_log(console, execution, &name);
        let format = self.origin.format(self.format).map_err(|error| console.misuse(&error))?;
        let octopus = self
            .octopus
            .setup(&self.origin, format, execution.trace)
            .map_err(|error| console.misuse(&error))?;
        console.info(Stage::CommandLine, format_args!("running {name} as {format:?}"));

        let started = Instant::now();
        arm(console, execution, self.arguments);
        let mut interrupt = console.host.interrupt().clone();
        interrupt.ends_process = !open;
        // A shell's own memory is not the guest's.
        interrupt.set_watch((!open).then(|| Box::new(Ceiling::over(execution.memory)) as _));
        let environment = Environment { hec: self.sizes, memory: execution.memory };
        let program = load(console, &self.origin, format, environment, ERRORS_SHOWN)?;
        let options = Options { limits: execution.limits(), interrupt, jit: execution.jit, octopus };
        let vm = program.start(&options).map_err(|stop| console.stop(Stage::Environment, &stop))?;
        let mut vm = ManuallyDrop::new(vm);
        if let Engine::Hec(_) = vm.engine() {
            // Its native code has a cache of its own, whose size does not depend on the cap.
            let ceiling = Ceiling::over(execution.memory.saturating_add(32 << 20));
            options.interrupt.set_watch(Some(Box::new(ceiling)));
        }
        if open {
            vm.keep_open(&options.interrupt);
        }

        let loaded = Instant::now();
        let mut result = drive(&mut vm, console);
        options.interrupt.set_watch(None);
        if let Engine::Octopus(machine) = vm.engine() {
            result = self.octopus.close_report(console, machine, result);
        }
        let delivered = console.host.deliver(Stream::Output, "");
        let running = loaded.elapsed();
        let mut exit = match result.and_then(|status| Ok(delivered.map(|()| status)?)) {
            Ok(status) => Exit(status),
            Err(stop) => console.stop(Stage::Execution, &stop),
        };
        if let Engine::Octopus(machine) = vm.engine()
            && let Err(failure) = self.octopus.save_sound(console, machine)
        {
            exit = exit.max(failure);
        }
        console.info(Stage::Execution, format_args!("{name} ended with status {}", exit.0));
        if execution.stats && exit != Exit::CLOSED_PIPE {
            console.remark(&stats::report(&vm.machine().usage(), loaded - started, running));
        }
        Ok(Ended { exit, vm })
    }
}

/// Opens the error log, if one is asked for, and says which program it is about.
pub fn name_log(console: &mut Console, execution: &Execution, name: &str) {
    if let Some(path) = execution.error_log.as_ref().filter(|_| console.log.is_none()) {
        console.open_log(path, execution.log_level);
    }
    if let Some(log) = &mut console.log {
        (log.program, log.level) = (name.to_owned(), execution.log_level);
    }
}

/// Gives the console a host with the grants, whose timeout starts now and which Ctrl-C interrupts.
pub fn arm(console: &mut Console, execution: &Execution, arguments: Vec<String>) -> Option<SigId> {
    let interrupt = execution.timeout.map(Interrupt::after).unwrap_or_default();
    console.host = System::new(interrupt.clone(), execution.grants(), arguments);
    console.host.verbosity = console.verbosity as u8;
    console.host.tracing = execution.trace || console.verbosity >= Level::Debug;
    cancel_on_ctrl_c(console, interrupt)
}

pub fn cancel_on(signal: std::ffi::c_int, interrupt: Interrupt) -> std::io::Result<SigId> {
    // SAFETY: A signal handler must not lock, allocate or panic. `cancel` only sets an atomic flag and
    // writes one byte to a pipe.
    unsafe { signal_hook::low_level::register(signal, move || interrupt.cancel()) }
}

pub fn cancel_on_ctrl_c(console: &mut Console, interrupt: Interrupt) -> Option<SigId> {
    let handler = cancel_on(signal_hook::consts::SIGINT, interrupt);
    if let Err(error) = &handler {
        console.warn(Diagnostic::error("io", format!("Ctrl-C may lose buffered output: {error}")));
    }
    handler.ok()
}

/// The bytes of a program.
pub fn read(console: &mut Console, origin: &Origin) -> Result<Vec<u8>, Exit> {
    read_within(console, origin, u64::MAX)
}

fn read_within(console: &mut Console, origin: &Origin, memory: u64) -> Result<Vec<u8>, Exit> {
    let name = origin.name();
    let bytes = origin.read_within(&mut console.host, memory).map_err(|error| match error {
        HostError::Failed(cause) => {
            console.report(Stage::Environment, &origin.unreadable(cause));
            Exit::REFUSED
        }
        error => console.stop(Stage::Environment, &error.into()),
    })?;
    console.info(Stage::Environment, format_args!("loaded {} bytes from {name}", bytes.len()));
    Ok(bytes)
}

/// Reads and verifies a program. Of the errors that refuse it, the first `shown` go to standard error.
pub fn load(
    console: &mut Console,
    origin: &Origin,
    format: Format,
    environment: Environment,
    shown: usize,
) -> Result<Program, Exit> {
    let bytes = read_within(console, origin, environment.loading_memory())?;
    let verified = verify(console, origin.name(), bytes, format, environment)?;
    let program = verified.map_err(|error| refuse(console, error.diagnostics(), shown))?;
    console.info(Stage::Verification, format_args!("verified {}", origin.name()));
    Ok(program)
}

/// Verifies a program, unless the console's interrupt comes first.
pub fn verify(
    console: &mut Console,
    name: String,
    bytes: Vec<u8>,
    format: Format,
    environment: Environment,
) -> Result<tercet::Result<Program>, Exit> {
    let quick = bytes.len() <= QUICK_TO_READ;
    let verify = move || Program::load_for(environment, format, &name, bytes);
    let verified = if quick { Ok(verify()) } else { wait::on_thread(console.host.interrupt(), verify) };
    verified.map_err(|error| console.stop(Stage::Verification, &error.into()))
}

/// Reports why a program cannot run.
pub fn refuse(console: &mut Console, errors: &[Diagnostic], shown: usize) -> Exit {
    for (index, error) in errors.iter().enumerate() {
        // An error with no position is about the file as a whole.
        let placed = error.place.is_some() || error.address.is_some();
        let stage = if placed { Stage::Verification } else { Stage::Environment };
        if index < shown { console.report(stage, error) } else { console.record(stage, error) }
    }
    if errors.len() > shown {
        console.remark(&format!("and {} more, which `tercet check` lists\n", errors.len() - shown));
    }
    Exit(tercet::status::of_refusal(errors))
}

/// Runs to the end, by single steps if anyone wants to hear of each.
pub fn run(
    vm: &mut Vm,
    host: &mut dyn Host,
    verbosity: Level,
    log: Option<&mut ErrorLog>,
    trace: bool,
) -> Result<u8, Stop> {
    // Octopus writes its own trace, with events.
    let trace = trace && !matches!(vm.engine(), Engine::Octopus(_));
    let mut log = log.filter(|log| log.level >= Level::Debug);
    let stepping = trace || verbosity >= Level::Debug || log.is_some();
    let mut observer = |position: &Position, host: &mut dyn Host| {
        let mut say = |line: String| host.call(Request::Write(Stream::Error, line.as_bytes()));
        if trace {
            say(printable(&located(position, &position.text)).into_owned() + "\n")?;
        }
        for (level, text) in [(Level::Trace, Some(&position.text)), (Level::Debug, position.call.as_ref())] {
            let Some(text) = text else { continue };
            if verbosity >= level {
                say(level.line(&located(position, text)))?;
            }
            if let Some(log) = log.as_mut().filter(|log| log.level >= level) {
                log.note(Stage::Execution, position.address, &located(position, text));
            }
        }
        Ok(())
    };
    loop {
        let outcome = if stepping { vm.trace(host, &mut observer) } else { vm.run(host) };
        if let Outcome::Finished(status) = outcome? {
            return Ok(status);
        }
    }
}

/// `text` after the address of `position`, or else after its place.
fn located(position: &Position, text: &str) -> String {
    match (position.address, &position.place) {
        (Some(address), _) => format!("{address}: {text}"),
        (None, Some(place)) => format!("{place}: {text}"),
        (None, None) => text.to_owned(),
    }
}
