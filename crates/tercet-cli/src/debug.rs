//! The way from a command line to the debugger.

use std::fs::File;
use std::path::Path;

use tercet::host::System;
use tercet::{Diagnostic, Environment, JitMode, Options, Program, Stop};
use tercet_debug::Launch;

use crate::console::Console;
use crate::error_log::Stage;
use crate::execute::{self, ERRORS_SHOWN, Job};
use crate::exit::Exit;
use crate::options::Execution;
use crate::origin::Origin;

/// Opens the file that a debugged program reads as its standard input.
pub fn open_input(path: &Path) -> Result<File, Box<Diagnostic>> {
    let opened = if path.is_dir() { Err(std::io::ErrorKind::IsADirectory.into()) } else { File::open(path) };
    opened.map_err(|error| Origin::File(path.into()).unreadable(error))
}

/// Readies a program, which `system` will serve. The debugger travels through the interpreters.
pub fn ready(
    name: String,
    program: &Program,
    execution: &Execution,
    system: System,
    input: Option<File>,
) -> Result<Launch, Stop> {
    let vm =
        program.start(&Options { limits: execution.limits(), jit: JitMode::Off, ..Options::default() })?;
    Ok(Launch { name, vm, system, input })
}

impl Job<'_> {
    /// Takes the program through the stages before execution, and hands it to a `face` of the debugger.
    pub fn debug(
        self,
        console: &mut Console,
        input: Option<&Path>,
        face: impl FnOnce(Launch) -> Result<u8, Stop>,
    ) -> Result<Exit, Exit> {
        let (execution, name) = (self.execution, self.origin.name());
        execute::name_log(console, execution, &name);
        let format = self.origin.format(self.format).map_err(|error| console.misuse(&error))?;
        let input = input.map(open_input).transpose().map_err(|error| console.misuse(&error))?;
        execute::arm(console, execution, self.arguments);
        let environment = Environment { hec: self.sizes, memory: execution.memory };
        let program = execute::load(console, &self.origin, format, environment, ERRORS_SHOWN)?;
        let system = std::mem::replace(&mut console.host, Console::new().host);
        let launch = ready(name, &program, execution, system, input)
            .map_err(|stop| console.stop(Stage::Environment, &stop))?;
        face(launch).map(Exit).map_err(|stop| console.stop(Stage::Execution, &stop))
    }
}
