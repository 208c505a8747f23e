//! What the debugger needs of a machine beyond [`Machine`].
//!
//! A *spot* names an instruction: its address, or for BUND its offset in the program.

mod bund;
mod hec;
mod octopus;

use std::ops::Range;

use tercet::{Engine, Host, Interrupt, Machine, Progress, Section, Source, Stop};

/// Something whose value can be watched.
#[derive(Clone)]
pub enum Probe {
    Register(u8),
    /// At most eight bytes.
    Memory(Range<usize>),
    Var(String),
}

/// What ends a run early.
#[derive(Default, PartialEq, Eq)]
pub struct Marks {
    pub spots: Vec<u64>,
    /// The [`Target::depth`] at which to stop, or 0.
    pub floor: usize,
    pub has_watches: bool,
}

/// One line of a disassembly.
pub struct Instruction {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub text: String,
    /// A name for its address.
    pub label: Option<String>,
    /// In the source.
    pub line: Option<usize>,
}

/// The machine behind a [`Target`], for what only one kind offers.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    Bund(&'a tercet::bund::Vm),
    Hec(&'a tercet::hec::Hec),
    Octopus(&'a tercet::octopus::Octopus),
}

pub trait Target {
    fn kind(&self) -> Kind<'_>;

    fn machine(&self) -> &dyn Machine {
        match self.kind() {
            Kind::Bund(machine) => machine,
            Kind::Hec(machine) => machine,
            Kind::Octopus(machine) => machine,
        }
    }

    /// A machine in the same state and without marks, unless memory runs out.
    fn replica(&self) -> Option<Box<dyn Target>>;

    /// Makes at least one step and at `most` so many, and none from a marked spot but the first.
    fn advance(&mut self, host: &mut dyn Host, most: u64) -> Result<Progress, Stop>;

    fn set_marks(&mut self, marks: &Marks);

    /// Changes the most fuel that it may ever use.
    fn set_budget(&mut self, budget: u64);

    /// Lets a cancel cut a long step short.
    fn set_interrupt(&mut self, _: Interrupt) {}

    /// Whether it ends a run by itself after each step that may change what is watched.
    fn notices_changes(&self) -> bool {
        false
    }

    fn steps(&self) -> u64;

    /// The spot of the next step.
    fn spot(&self) -> Option<u64>;

    /// The spots at which the program itself may ask for the debugger.
    fn traps(&self) -> Vec<u64> {
        Vec::new()
    }

    /// Whether it does so now.
    fn is_trapped(&self) -> bool {
        false
    }

    /// How deep calls are nested, if the machine keeps count.
    fn depth(&self) -> i64 {
        0
    }

    /// If it does not, 1 before a call and -1 before a return.
    fn transfer(&self) -> i64 {
        0
    }

    fn source(&self) -> Option<&Source>;

    /// The spots at which a line of the source starts.
    fn spots_on(&self, line: usize) -> Vec<u64>;

    /// The line of the source on which a spot lies.
    fn line_of(&self, spot: u64) -> Option<usize> {
        self.disassemble(spot, 0..1).pop()??.line
    }

    /// The spots of a word or label.
    fn spots_named(&self, name: &str) -> Result<Vec<u64>, String>;

    /// Empty on a machine without addresses.
    fn memory(&self) -> &[u8] {
        &[]
    }

    /// The instructions at these distances from the one at `address`, where there are any.
    fn disassemble(&self, _address: u64, distances: Range<i64>) -> Vec<Option<Instruction>> {
        distances.map(|_| None).collect()
    }

    /// The register, global or var of this name.
    fn probe(&self, name: &str) -> Result<Probe, String>;

    /// A number that is quick to get, and changes whenever the value does.
    fn fingerprint(&self, probe: &Probe) -> u64;

    /// The value as text.
    fn reading(&self, probe: &Probe) -> String {
        self.fingerprint(probe).cast_signed().to_string()
    }

    /// The state, with at `most` so many rows of what can grow.
    fn sections(&self, _most: usize) -> Vec<Section> {
        self.machine().state()
    }
}

/// A machine for the debugger, in the state of one that has not run yet.
pub fn of(engine: &Engine) -> Option<Box<dyn Target>> {
    match engine {
        Engine::Bund(machine) => Target::replica(&**machine),
        Engine::Hec(machine) => Target::replica(&**machine),
        Engine::Octopus(machine) => Some(Box::new(octopus::Marked::new((**machine).clone()))),
    }
}

/// The little-endian number in at most eight bytes.
pub fn number(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
