//! Programs that have been read and verified.

use crate::{Diagnostic, Engine, Environment, Format, Options, Stop, Vm, bund, hec, octopus};

/// A verified program of any machine. It is cheap to clone, and threads may share it.
#[derive(Clone)]
pub enum Program {
    /// A program of the BUND machine.
    Bund(bund::Program),
    /// A program of the HEC machine.
    Hec(hec::Program),
    /// A program of the Octopus machine.
    Octopus(octopus::Program),
}

impl Program {
    /// Reads and verifies the contents of a file, or lists every fault found in it. Messages call it `name`.
    pub fn load(format: Format, name: &str, bytes: Vec<u8>) -> Result<Self, Vec<Diagnostic>> {
        Self::load_for(Environment::default(), format, name, bytes)
    }

    /// The same as [`Program::load`], for an environment other than the default.
    pub fn load_for(
        environment: Environment,
        format: Format,
        name: &str,
        bytes: Vec<u8>,
    ) -> Result<Self, Vec<Diagnostic>> {
        let source = |bytes| tercet_core::Source::decode(name, bytes).map_err(|error| vec![*error]);
        let Some(memory) = environment.loading_memory().checked_sub(bytes.len() as u64) else {
            return Err(vec![crate::Limit::Memory.diagnostic()]);
        };
        let loader = tercet_bund::Loader { memory };
        match format {
            Format::Bund => loader.source(source(bytes)?).map(Self::Bund),
            Format::Json => loader.json(source(bytes)?).map(Self::Bund),
            Format::Bundc => loader.binary(name, bytes).map(Self::Bund),
            Format::Run => hec::Program::read(name, &bytes, environment).map(Self::Hec),
            Format::Asm => hec::Program::assemble(source(bytes)?, environment, memory).map(Self::Hec),
            Format::Oct => octopus::assemble(source(bytes)?, memory).map(Self::Octopus),
            Format::Bin => octopus::read(name, &bytes).map(Self::Octopus),
        }
    }

    /// What the program is allowed to say, but probably does not mean.
    pub fn warnings(&self) -> &[Diagnostic] {
        if let Self::Bund(program) = self { program.warnings() } else { &[] }
    }

    /// What analysis finds, beyond what loading does: warnings, and as errors the faults that no run can avoid.
    pub fn check(&self) -> Vec<Diagnostic> {
        if let Self::Bund(program) = self { program.check() } else { Vec::new() }
    }

    /// A fresh machine at the start of this program, unless that alone passes a limit.
    pub fn start(&self, options: &Options) -> Result<Vm, Stop> {
        let engine = match self {
            Self::Bund(program) => Engine::Bund(Box::new(bund::start(program, options))),
            Self::Hec(program) => Engine::Hec(Box::new(program.start(options)?)),
            Self::Octopus(program) => Engine::Octopus(Box::new(octopus::Octopus::new(
                program.clone(),
                options.limits,
                options.octopus,
            ))),
        };
        Ok(Vm { engine, interrupt: options.interrupt.clone() })
    }
}
