//! A BUND machine that takes its code piece by piece, for the shell and the prompt.

use std::mem::ManuallyDrop;
use std::time::Instant;

use signal_hook::SigId;
use tercet::{Engine, Format, Interrupt, Options, Program, Source, Stop, Stream, Vm, bund};

use crate::console::Console;
use crate::error_log::Stage;
use crate::execute;
use crate::exit::Exit;
use crate::options::Execution;
use crate::origin::Origin;
use crate::stats;

pub struct Session {
    pub console: Console,
    pub vm: ManuallyDrop<Vm>,
    trace: bool,
    /// The handler that cancels the current entry on Ctrl-C.
    handler: Option<SigId>,
}

/// Gives `work` a machine that has run nothing.
pub fn with_new_machine(
    console: &mut Console,
    execution: &Execution,
    name: &str,
    work: impl FnOnce(&mut Console, ManuallyDrop<Vm>) -> Result<execute::Ended, Exit>,
) -> Result<Exit, Exit> {
    execute::name_log(console, execution, name);
    execute::arm(console, execution, Vec::new());
    let began = Instant::now();
    let program = Program::load(Format::Json, name, Vec::new())
        .map_err(|error| execute::refuse(console, error.diagnostics(), 1))?;
    let options = Options { limits: execution.limits(), jit: execution.jit, ..Options::default() };
    let vm = program.start(&options).map_err(|stop| console.stop(Stage::Environment, &stop))?;
    let started = Instant::now();
    let ended = work(console, ManuallyDrop::new(vm))?;
    if execution.stats {
        console.remark(&stats::report(&ended.vm.machine().usage(), started - began, started.elapsed()));
    }
    Ok(ended.exit)
}

/// Reads a text whole.
pub fn read(console: &mut Console, origin: &Origin) -> Result<Source, Exit> {
    let bytes = execute::read(console, origin)?;
    Source::decode(origin.name(), bytes).map_err(|error| execute::refuse(console, &[*error], 1))
}

impl Session {
    /// Takes over the console until [`Session::end`].
    pub fn begin(
        console: &mut Console,
        mut vm: ManuallyDrop<Vm>,
        execution: &Execution,
    ) -> Result<Self, Exit> {
        vm.keep_open(console.host.interrupt());
        let concluded = Self::machine_of(&mut vm).conclude();
        concluded.map_err(|stop| console.stop(Stage::Environment, &stop))?;
        Ok(Self {
            console: std::mem::replace(console, Console::new()),
            vm,
            trace: execution.trace,
            handler: None,
        })
    }

    pub fn end(self, console: &mut Console, exit: Exit) -> execute::Ended {
        *console = self.console;
        execute::Ended { exit, vm: self.vm }
    }

    fn machine_of(vm: &mut Vm) -> &mut bund::Vm {
        let Engine::Bund(machine) = vm.engine_mut() else {
            unreachable!("only BUND programs start a session")
        };
        machine
    }

    pub fn machine(&mut self) -> &mut bund::Vm {
        Self::machine_of(&mut self.vm)
    }

    /// Starts the time of `--timeout` again, and forgets any Ctrl-C.
    pub fn rearm(&mut self, execution: &Execution) -> Interrupt {
        let handler = execute::arm(&mut self.console, execution, Vec::new());
        std::mem::replace(&mut self.handler, handler).map(signal_hook::low_level::unregister);
        self.vm.keep_open(self.console.host.interrupt());
        self.console.host.interrupt().clone()
    }

    /// Runs what the machine was given, and gives the status if that called `exit`.
    pub fn run(&mut self) -> Result<Option<u8>, Stop> {
        let Console { host, verbosity, log, .. } = &mut self.console;
        let result = execute::run(&mut self.vm, host, *verbosity, log.as_mut(), self.trace);
        let reached_end = self.machine().conclude();
        let delivered = self.console.host.deliver(Stream::Output, "");
        let status = result?;
        delivered?;
        Ok((!reached_end?).then_some(status))
    }
}
