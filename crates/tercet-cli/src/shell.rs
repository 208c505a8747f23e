//! The course of the Lisp shell: a script, and then a conversation if there is a terminal.

use std::io::{self, IsTerminal};
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tercet::{HostError, Interrupt, Stop, Stream, Vm, bund, printable};
use tercet_shell::{Driver, Failure, Shell, Table};

use crate::console::Console;
use crate::editor::Editor;
use crate::error_log::Stage;
use crate::execute::{self, Ended};
use crate::exit::Exit;
use crate::options::Execution;
use crate::origin::Origin;
use crate::session::{self, Session};
use crate::tables;

const BANNER: &str = concat!(
    "Tercet ",
    env!("CARGO_PKG_VERSION"),
    ", Scheme shell. Try (full-status). Tab completes, Ctrl-D leaves.\n"
);

/// How long the prompt waits for the names to complete, which Scheme code that is stuck would hold up.
const NAMES_PATIENCE: Duration = Duration::from_secs(10);

/// The session, which Steel's thread uses during each command. It is taken out at the end.
struct Shared(Option<Session>);

impl Shared {
    fn session(&mut self) -> &mut Session {
        self.0.as_mut().expect("whoever takes the session keeps the lock")
    }
}

impl Driver for Shared {
    fn machine(&mut self) -> &mut bund::Vm {
        self.session().machine()
    }

    fn run(&mut self) -> Result<Option<u8>, Stop> {
        self.session().run()
    }

    fn show(&mut self, table: Table<'_>) -> Result<(), Stop> {
        let text = match table {
            Table::Pulled { text, raw } => tables::pulled(text, raw),
            Table::QuickStatus(status) => tables::quick_status(status),
            Table::FullStatus(status) => tables::full_status(status, "(full-status)"),
            Table::Column { title, rows } => tables::column(title, rows),
        };
        Ok(self.session().console.host.deliver(Stream::Output, &text)?)
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs the shell on a BUND machine.
pub fn enter(
    console: &mut Console,
    vm: ManuallyDrop<Vm>,
    script: Option<Origin>,
    execution: &Execution,
) -> Result<Ended, Exit> {
    let shared = Arc::new(Mutex::new(Shared(Some(Session::begin(console, vm, execution)?))));
    let exit = drive(&shared, script, execution).unwrap_or_else(|exit| exit);
    // The lock is never given back, so Scheme code that was left behind can start no other command.
    let mut session = ManuallyDrop::new(lock(&shared)).0.take().expect("nothing else takes the session");
    if exit != Exit::CLOSED_PIPE {
        session.machine().loose_ends().into_iter().for_each(|warning| session.console.warn(warning));
    }
    Ok(session.end(console, exit))
}

fn drive(shared: &Arc<Mutex<Shared>>, script: Option<Origin>, execution: &Execution) -> Result<Exit, Exit> {
    let is_terminal = io::stdin().is_terminal();
    let script = script.or((!is_terminal).then_some(Origin::Stdin));
    let script =
        script.map(|script| session::read(&mut lock(shared).session().console, &script)).transpose()?;
    // SAFETY: a download is the only other thread that reads the environment, and any has ended by now.
    let shell = unsafe { Shell::start(shared.clone()) }.map_err(|error| {
        let stop = HostError::Failed(format!("cannot start the shell: {error}")).into();
        lock(shared).session().console.stop(Stage::Environment, &stop)
    })?;
    let interrupt = lock(shared).session().console.host.interrupt().clone();
    let exit = match script.map(|script| shell.run(script, &interrupt)) {
        Some(Err(failure)) => report(&mut lock(shared).session().console, failure)?,
        _ => Exit::FINISHED,
    };
    if is_terminal {
        converse(shared, &shell, execution)?;
    }
    Ok(exit)
}

fn converse(shared: &Mutex<Shared>, shell: &Shell, execution: &Execution) -> Result<(), Exit> {
    let mut editor =
        Editor::open(&mut lock(shared).session().console, "history", tercet_shell::is_unfinished)?;
    lock(shared).session().console.print(&(editor.fresh_line() + BANNER))?;
    let mut is_idle = true;
    loop {
        if is_idle && let Ok(names) = shell.names(&Interrupt::after(NAMES_PATIENCE)) {
            editor.offer(names);
        }
        let Some(entry) = editor.read(&mut lock(shared).session().console, "[BUND > ")? else {
            return Ok(());
        };
        let interrupt = lock(shared).session().rearm(execution);
        let result = shell.evaluate(entry, &interrupt);
        is_idle = interrupt.check().is_ok();
        let mut shared = lock(shared);
        let console = &mut shared.session().console;
        console.print(&editor.fresh_line())?;
        match result {
            Ok(values) => {
                values.iter().try_for_each(|value| console.print(&format!("=> {}\n", printable(value))))?
            }
            Err(failure) => drop(report(console, failure)?),
        }
    }
}

/// Shows a failure and gives its status, as an error if it ends the shell.
fn report(console: &mut Console, failure: Failure) -> Result<Exit, Exit> {
    match failure {
        Failure::Refused(error) => Ok(execute::refuse(console, &[*error], 1)),
        Failure::Exited(status) => Err(Exit(status)),
        Failure::Stopped(stop) => match console.stop(Stage::Execution, &stop) {
            Exit::CLOSED_PIPE => Err(Exit::CLOSED_PIPE),
            exit => Ok(exit),
        },
    }
}
