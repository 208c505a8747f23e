//! A verified program that any number of machines can share.

use std::sync::Arc;

use tercet_core::{Diagnostic, Limit, Limits, MAX_PROGRAM_BYTES, Meter, Source};

use crate::check::check;
use crate::embed::HostWords;
use crate::embed::table::Hosted;
use crate::meter::{self, Held, Installed};
use crate::optimised::Units;
use crate::read::binary::{self, File};
use crate::read::{self, Scaffolding};
use crate::signal::Result;
use crate::term::{Complaints, Origin};
use crate::value::{Constants, Lambda};
use crate::vm::Prelude;

/// A program that is ready to run. Clones share it, across threads too.
#[derive(Clone)]
pub struct Program(pub(crate) Arc<Loaded>);

pub(crate) struct Loaded {
    pub main: Lambda,
    pub prelude: Option<Prelude>,
    /// The lambdas that a JSON program opens and never closes.
    pub unfinished: Scaffolding,
    /// The memory that the code takes, which each machine counts as its own.
    pub bytes: usize,
    pub units: Units,
    warnings: Vec<Diagnostic>,
    /// Last, so that it outlives the fields above.
    _constants: Constants,
}

// SAFETY: every value in a program was kept by its shared `Constants`, so no thread counts or changes it.
// Its code comes only from `Assembler::wrap`, so it is assembled already and keeps its profiles in each machine.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`.
unsafe impl Sync for Loaded {}

impl Drop for Loaded {
    /// Its parts give their bytes back to the thread's meter. Inside a host word, that is some machine's.
    fn drop(&mut self) {
        let mut totals = meter::get();
        totals.memory.held += self.bytes as u64;
        meter::set(totals);
    }
}

fn origin_of(source: Source) -> std::result::Result<Origin, Vec<Diagnostic>> {
    if source.text().len() as u64 > MAX_PROGRAM_BYTES {
        return Err(vec![Diagnostic::error("size", format!("{} is larger than 256 MiB", source.name()))]);
    }
    Ok(Origin::new(source, Held::default()))
}

impl Program {
    /// Reads BUND source text.
    pub fn from_source(source: Source) -> std::result::Result<Self, Vec<Diagnostic>> {
        Loader::UNLIMITED.source(source)
    }

    /// Reads JSON instructions.
    pub fn from_json(source: Source) -> std::result::Result<Self, Vec<Diagnostic>> {
        Loader::UNLIMITED.json(source)
    }

    /// Reads and verifies a `.bundc` file. Messages call it `name`.
    pub fn from_binary(name: &str, bytes: Vec<u8>) -> std::result::Result<Self, Vec<Diagnostic>> {
        Loader::UNLIMITED.binary(name, bytes)
    }

    pub(crate) fn from_file(file: &Arc<File>) -> std::result::Result<Self, Vec<Diagnostic>> {
        Loader::UNLIMITED.file(file)
    }

    /// What the text is allowed to say, but probably does not mean.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// Analyses the program, and gives all findings in the order of the text, [`Program::warnings`] among them.
    /// An error is a fault that no run can avoid.
    pub fn check(&self) -> Vec<Diagnostic> {
        self.check_with(None)
    }

    /// As [`Program::check`], for machines that have these host words.
    pub fn check_with(&self, words: Option<Arc<HostWords>>) -> Vec<Diagnostic> {
        let _meter = Installed::new(meter::UNLIMITED, None);
        let mut found = [self.warnings(), &check(&self.0.main, &Hosted { shared: words })].concat();
        found.sort_by_key(|found| found.place.as_ref().map(|place| (place.line, place.column)));
        found
    }
}

/// Reads programs within a cap on memory. One that passes it is refused with the kind `memory`.
#[derive(Clone, Copy, Debug)]
pub struct Loader {
    /// The most bytes that reading may take, besides the text.
    pub memory: u64,
}

impl Loader {
    const UNLIMITED: Self = Self { memory: meter::UNLIMITED.memory.cap };

    /// As [`Program::from_source`].
    pub fn source(self, source: Source) -> std::result::Result<Program, Vec<Diagnostic>> {
        self.load(&origin_of(source)?, |origin, constants, complaints| {
            Ok((read::source(origin, constants, complaints)?, Scaffolding::default()))
        })
    }

    /// As [`Program::from_json`].
    pub fn json(self, source: Source) -> std::result::Result<Program, Vec<Diagnostic>> {
        self.load(&origin_of(source)?, read::instructions)
    }

    /// As [`Program::from_binary`].
    pub fn binary(self, name: &str, bytes: Vec<u8>) -> std::result::Result<Program, Vec<Diagnostic>> {
        self.file(&Arc::new(File::open(name, bytes).map_err(|error| vec![*error])?))
    }

    fn file(self, file: &Arc<File>) -> std::result::Result<Program, Vec<Diagnostic>> {
        self.load(&Origin::binary(file.clone()), |origin, constants, complaints| {
            binary::load(file, origin, constants, complaints)
        })
    }

    fn load(
        self,
        origin: &Origin,
        reader: impl FnOnce(&Origin, &mut Constants, &mut Complaints) -> Result<(Lambda, Scaffolding)>,
    ) -> std::result::Result<Program, Vec<Diagnostic>> {
        let _meter = Installed::new(Meter::new(Limits { memory: self.memory, ..Limits::default() }), None);
        // SAFETY: it is declared before, and so dropped after, all that holds copies: here, in `Loaded`, and
        // in a `Vm`, which keeps its program.
        let mut constants = unsafe { Constants::shared() };
        let mut complaints = Complaints::new(origin);
        let read = reader(origin, &mut constants, &mut complaints);
        let warnings = complaints.verdict()?;
        let too_large = |_| vec![Limit::Memory.diagnostic()];
        let (main, unfinished) = read.map_err(too_large)?;
        let prelude = Prelude::of(&main, &mut constants).map_err(too_large)?;
        let bytes = meter::get().memory.held as usize;
        Ok(Program(Arc::new(Loaded {
            main,
            prelude,
            unfinished,
            bytes,
            units: Units::default(),
            warnings,
            _constants: constants,
        })))
    }
}
