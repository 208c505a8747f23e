//! HEC programs.

use std::sync::Arc;

use tercet_core::Source;
pub use tercet_hec::{CallError, Guest, Hec, Kind, Marks, Sizes, Symbol, Symbols, opcode, register};
use tercet_hec::{Executable, Layout, Origin, assemble, assemble_within};
#[cfg(feature = "jit")]
use tercet_jit::hec::{CodeCache, Policy, Tier};

use crate::{Assembled, Diagnostic, Environment, Limit, Options, Stop};

/// A verified HEC program, with the native code that its machines share.
#[derive(Clone)]
pub struct Program {
    verified: Arc<tercet_hec::Program>,
    #[cfg(feature = "jit")]
    native: CodeCache,
}

impl Program {
    pub(crate) fn read(name: &str, bytes: &[u8], environment: Environment) -> Result<Self, Vec<Diagnostic>> {
        Self::verify(name.into(), Executable::read(name, bytes).map_err(|error| vec![*error])?, environment)
    }

    pub(crate) fn assemble(
        source: Source,
        environment: Environment,
        memory: u64,
    ) -> Result<Self, Vec<Diagnostic>> {
        let executable = assemble_within(&source, memory)?.executable;
        Self::verify(Arc::new(source).into(), executable, environment)
    }

    fn verify(
        origin: Origin,
        executable: Executable,
        environment: Environment,
    ) -> Result<Self, Vec<Diagnostic>> {
        let layout =
            Layout::new(&executable, environment.hec, environment.memory).map_err(|error| vec![*error])?;
        let verified = Arc::new(tercet_hec::Program::verify(origin, executable, layout)?);
        Ok(Self {
            #[cfg(feature = "jit")]
            native: CodeCache::new(verified.clone()),
            verified,
        })
    }

    pub(crate) fn start(&self, options: &Options) -> Result<Hec, Stop> {
        check_host_memory(self.verified.layout().footprint())?;
        let machine = Hec::new(self.verified.clone(), options.limits)?;
        #[cfg(feature = "jit")]
        if let Some(policy) = Policy::of(options.jit) {
            return Ok(machine.with_native_tier(Box::new(Tier::new(self.native.clone(), policy))));
        }
        Ok(machine)
    }
}

/// Linux promises more memory than it has, and kills the process that then touches it.
fn check_host_memory(needed: u64) -> Result<(), Stop> {
    const SURELY_THERE: u64 = 64 << 20;
    let available = || {
        let report = std::fs::read_to_string("/proc/meminfo").ok()?;
        let kib = |field| report.split_once(field)?.1.split_whitespace().next()?.parse::<u64>().ok();
        Some((kib("MemAvailable:")? + kib("SwapFree:")?) << 10)
    };
    match (needed > SURELY_THERE).then(available).flatten() {
        Some(available) if needed > available => {
            let message = format!(
                "text, heap and stack need {needed} bytes of memory, but the host has {available} free"
            );
            let diagnostic =
                Diagnostic::error(Limit::Memory.name(), message).help("ask for a smaller heap or stack");
            Err(Stop::Limit(Limit::Memory, Box::new(diagnostic)))
        }
        _ => Ok(()),
    }
}

/// The `.RUN` file for `source`.
pub(crate) fn assemble_file(
    source: &Source,
    options: crate::AssemblyOptions,
) -> Result<Assembled, Vec<Diagnostic>> {
    let mut assembly = assemble(source)?;
    let listing = options.listing.then(|| assembly.listing(source));
    assembly.executable.symbols.take_if(|_| options.strip);
    Ok(Assembled { bytes: assembly.executable.to_bytes(), listing })
}

/// The source for a `.RUN` file.
pub(crate) fn disassemble_file(name: &str, bytes: &[u8]) -> Result<String, Vec<Diagnostic>> {
    let text =
        Executable::read(name, bytes).and_then(|executable| tercet_hec::disassemble(name, &executable));
    text.map_err(|error| vec![*error])
}
