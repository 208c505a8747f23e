//! `tercet dap`

use clap::Args;
use tercet::host::System;
use tercet::{Diagnostic, Environment, HostError, Interrupt, Program, Stop};
use tercet_debug::Launch;
use tercet_debug::dap::{self, Configuration};

use crate::console::Console;
use crate::debug;
use crate::error_log::Stage;
use crate::execute::ERRORS_SHOWN;
use crate::exit::Exit;
use crate::options::{self, Execution, HecSizes};
use crate::origin::Origin;

const EXAMPLE: &str = "\
An editor starts this command, and names the program in its `launch` request.

Example, as the editor's adapter:
  tercet dap --allow-read data";

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = EXAMPLE,
    mut_args(options::hide(&["jit", "error_log", "log_level", "trace", "stats"])),
)]
pub struct Dap {
    #[command(flatten)]
    execution: Execution,
    #[command(flatten)]
    hec: HecSizes,
}

impl Dap {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let explain = |errors: Vec<Diagnostic>| {
            errors.iter().take(ERRORS_SHOWN).map(|error| error.render(false)).collect()
        };
        let served =
            dap::serve(&|configuration, interrupt| self.launch(configuration, interrupt).map_err(explain));
        served
            .map(|()| Exit::FINISHED)
            .map_err(|error| console.stop(Stage::Execution, &HostError::from(error).into()))
    }

    fn launch(
        &self,
        configuration: &Configuration,
        mut interrupt: Interrupt,
    ) -> Result<Launch, Vec<Diagnostic>> {
        let (execution, origin) = (&self.execution, Origin::File(configuration.program.clone()));
        let (name, format) = (origin.name(), origin.format(None).map_err(|error| vec![*error])?);
        interrupt.deadline = execution.timeout.and_then(|time| Interrupt::after(time).deadline);
        let mut system = System::new(interrupt, execution.grants(), configuration.args.clone());
        let environment = Environment { hec: self.hec.sizes(), memory: execution.memory };
        let bytes = origin.read_within(&mut system, environment.loading_memory());
        let bytes =
            bytes.map_err(|error| vec![*origin.unreadable(&Stop::from(error).diagnostic().message)])?;
        let program = Program::load_for(environment, format, &name, bytes)
            .map_err(|error| error.diagnostics().to_vec())?;
        let input = configuration
            .input
            .as_deref()
            .map(debug::open_input)
            .transpose()
            .map_err(|error| vec![*error])?;
        debug::ready(name, &program, execution, system, input).map_err(|stop| vec![stop.diagnostic().clone()])
    }
}
