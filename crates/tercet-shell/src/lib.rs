//! The Lisp shell: Steel Scheme, with commands that drive one BUND machine.
//!
//! Scheme code has all the powers of the process, so it must come from the user and never from a guest.

mod commands;
mod scheme;

use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{env, io, thread};

use steel::steel_vm::ThreadStateController;
use tercet::bund::{self, Status};
use tercet::{Diagnostic, HostError, Interrupt, Source, Stop};

use scheme::Scheme;
pub use scheme::is_unfinished;

/// The time between two looks at the interrupt.
const POLL: Duration = Duration::from_millis(5);

/// How long Scheme code may take to notice an interrupt before it is left behind.
const GRACE: Duration = Duration::from_millis(50);

/// Steel's compiler recurses on the nesting of its input.
const STACK_BYTES: usize = 256 << 20;

/// The machine that the commands act on, and the place where their output goes.
pub trait Driver: Send {
    fn machine(&mut self) -> &mut bund::Vm;

    /// Runs what the machine was given, and gives the status if that called `exit`.
    fn run(&mut self) -> Result<Option<u8>, Stop>;

    fn show(&mut self, table: Table<'_>) -> Result<(), Stop>;
}

/// What a command displays.
pub enum Table<'a> {
    Pulled { text: &'a str, raw: bool },
    QuickStatus(&'a Status),
    FullStatus(&'a Status),
    Column { title: &'a str, rows: &'a [String] },
}

/// Why Scheme code did not reach its end.
#[derive(Debug)]
pub enum Failure {
    /// The text does not parse, and none of it ran.
    Refused(Box<Diagnostic>),
    Stopped(Stop),
    /// The machine ran `exit`.
    Exited(u8),
}

impl From<Stop> for Failure {
    fn from(stop: Stop) -> Self {
        Self::Stopped(stop)
    }
}

type Task = Box<dyn FnOnce(&mut Scheme) + Send>;

/// Steel, on a thread of its own: an interrupt must not wait for Scheme code that sleeps or reads.
pub struct Shell {
    tasks: Sender<Task>,
    /// Empty until Steel has started.
    controller: Arc<OnceLock<ThreadStateController>>,
}

impl Shell {
    /// Starts Steel.
    ///
    /// # Safety
    ///
    /// This changes the environment for a moment, so no other thread may be reading that through C.
    pub unsafe fn start(driver: Arc<Mutex<dyn Driver>>) -> io::Result<Self> {
        // Steel creates its usual folder unless it is told where that is.
        let has_folder = env::home_dir().is_some_and(|home| home.join(".steel").exists());
        if env::var_os("STEEL_HOME").is_none() && !has_folder {
            let folder = dirs::data_dir().unwrap_or_default().join("steel");
            // SAFETY: the caller's promise.
            unsafe {
                env::set_var("STEEL_HOME", &*folder.to_string_lossy());
                steel::compiler::modules::steel_home();
                env::remove_var("STEEL_HOME");
            }
        }
        let (tasks, queue) = mpsc::channel::<Task>();
        let shell = Self { tasks, controller: Arc::default() };
        let controller = shell.controller.clone();
        thread::Builder::new().name("scheme".into()).stack_size(STACK_BYTES).spawn(move || {
            let mut scheme = Scheme::new(&driver);
            controller.get_or_init(|| scheme.controller());
            queue.into_iter().for_each(|task| task(&mut scheme));
        })?;
        Ok(shell)
    }

    /// Runs a script, whose values nobody sees.
    pub fn run(&self, source: Source, interrupt: &Interrupt) -> Result<(), Failure> {
        self.ask(interrupt, move |scheme| scheme.run(&source).map(drop))
    }

    /// Runs an entry, and gives the text of each value that it has.
    pub fn evaluate(&self, source: Source, interrupt: &Interrupt) -> Result<Vec<String>, Failure> {
        self.ask(interrupt, move |scheme| Ok(scheme.run(&source)?.iter().map(ToString::to_string).collect()))
    }

    /// Every name that is defined now.
    pub fn names(&self, interrupt: &Interrupt) -> Result<Vec<String>, Failure> {
        self.ask(interrupt, |scheme| Ok(scheme.names()))
    }

    /// Puts a question to Steel's thread, and waits for the answer or the interrupt.
    fn ask<T: Send + 'static>(
        &self,
        interrupt: &Interrupt,
        question: impl FnOnce(&mut Scheme) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let ((reply, answer), own) = (mpsc::channel(), interrupt.clone());
        // If the thread is gone, so is `reply`, which the loop below notices.
        let _ = self.tasks.send(Box::new(move |scheme| {
            scheme.controller().resume();
            if own.check().is_ok() {
                let _ = reply.send(question(scheme));
            }
        }));
        loop {
            let received = answer.recv_timeout(POLL);
            match (received, interrupt.check()) {
                (Ok(Ok(value)), _) => return Ok(value),
                (Ok(Err(failure)), Ok(())) => return Err(failure),
                (Err(RecvTimeoutError::Timeout), Ok(())) => {}
                (Err(RecvTimeoutError::Disconnected), Ok(())) => {
                    return Err(Stop::from(HostError::Failed("Steel has crashed".into())).into());
                }
                (_, Err(limit)) => {
                    if let Some(controller) = self.controller.get() {
                        controller.interrupt();
                    }
                    drop(answer.recv_timeout(GRACE));
                    return Err(Stop::from(HostError::Limit(limit)).into());
                }
            }
        }
    }
}
