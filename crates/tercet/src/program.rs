//! Programs that have been read and verified.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use tercet_bund::embed::HostWords;

use crate::error::refusal;
use crate::{
    Diagnostic, Engine, Environment, Format, MAX_PROGRAM_BYTES, Options, Result, Stop, Vm, bund, hec, octopus,
};

/// A verified program of any machine. It is cheap to clone, and threads may share it.
///
/// Its machines share its code, native code too, and nothing else.
///
/// ```
/// use tercet::{Cause, Program};
///
/// assert!(Program::bund("1 2 +").is_ok());
/// assert_eq!(Program::bund("{ 1 2 +").unwrap_err().cause(), Cause::Load);
/// ```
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
    /// Reads BUND source text.
    pub fn bund(source: &str) -> Result<Self> {
        Self::load(Format::Bund, "<source>", source.into())
    }

    /// Assembles and verifies HEC assembly.
    pub fn hec(source: &str) -> Result<Self> {
        Self::load(Format::Asm, "<source>", source.into())
    }

    /// Assembles Octopus assembly.
    pub fn octopus(source: &str) -> Result<Self> {
        Self::load(Format::Oct, "<source>", source.into())
    }

    /// Reads and verifies a file, in the [`Format`] that its extension stands for.
    ///
    /// ```
    /// # use tercet::{Program};
    /// assert_eq!(Program::open("no/such/rule.bund").unwrap_err().kind(), "io");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let (path, mut bytes) = (path.as_ref(), Vec::new());
        let name = crate::spelled(path.as_os_str().as_encoded_bytes());
        let refuse = |kind, message| refusal(vec![Diagnostic::error(kind, message)]);
        let format = Format::of(path)
            .ok_or_else(|| refuse("format", format!("{name} has no extension of a program")))?;
        File::open(path)
            .and_then(|file| file.take(MAX_PROGRAM_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| refuse("io", format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > MAX_PROGRAM_BYTES {
            return Err(refuse("size", format!("{name} is larger than 256 MiB")));
        }
        Self::load(format, &name, bytes)
    }

    /// Reads and verifies the contents of a file, or lists every fault found in it. Messages call it `name`.
    ///
    /// ```
    /// # use tercet::{Format, Program};
    /// let error = Program::load(Format::Bund, "rule.bund", "1 2 ]".into()).unwrap_err();
    /// assert!(error.to_string().starts_with("rule.bund:1:5: syntax:"));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn load(format: Format, name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::load_for(Environment::default(), format, name, bytes)
    }

    /// The same as [`Program::load`], for an environment other than the default.
    ///
    /// ```
    /// # use tercet::{Environment, Format, Program};
    /// let small = Environment { memory: 1 << 20, ..Environment::default() };
    /// let upload = "[ 1 ] ".repeat(1 << 20);
    /// assert_eq!(Program::load_for(small, Format::Bund, "upload", upload.into()).unwrap_err().kind(), "memory");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn load_for(environment: Environment, format: Format, name: &str, bytes: Vec<u8>) -> Result<Self> {
        Self::read(environment, format, name, bytes).map_err(refusal)
    }

    fn read(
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
    /// It knows no host words; [`Config::check`](crate::Config::check) does.
    ///
    /// ```
    /// # use tercet::{Program};
    /// assert_eq!(Program::bund("1 +")?.check()[0].kind, "underflow");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn check(&self) -> Vec<Diagnostic> {
        if let Self::Bund(program) = self { program.check() } else { Vec::new() }
    }

    /// A bare machine at the start of this program, unless that alone passes a limit. It is for those who bring a
    /// [`Host`](crate::Host) of their own; others use a [`Sandbox`](crate::Sandbox). A BUND machine that has no room
    /// says so when it is run.
    pub fn start(&self, options: &Options) -> Result<Vm, Stop> {
        self.start_with(options.clone(), None)
    }

    #[inline(always)]
    pub(crate) fn start_with(&self, options: Options, words: Option<Arc<HostWords>>) -> Result<Vm, Stop> {
        let interrupt = options.interrupt.clone();
        let engine = match self {
            Self::Bund(program) => Engine::Bund(Box::new(bund::start(program, options, words))),
            Self::Hec(program) => Engine::Hec(Box::new(program.start(&options)?)),
            Self::Octopus(program) => Engine::Octopus(Box::new(octopus::Octopus::new(
                program.clone(),
                options.limits,
                options.octopus,
            ))),
        };
        Ok(Vm { engine, interrupt })
    }
}

impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let machine = match self {
            Self::Bund(_) => "Bund",
            Self::Hec(_) => "Hec",
            Self::Octopus(_) => "Octopus",
        };
        f.debug_tuple(machine).finish_non_exhaustive()
    }
}
