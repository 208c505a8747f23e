//! Loads, checks and runs the programs of Tercet's machines.
//!
//! A [`Program`] is read and verified once, and may then be shared between threads. Each
//! [`Program::start`] makes a [`Vm`] with a state and [`Limits`] of its own, whose every effect goes
//! through the [`Host`] that it is run with.

#![warn(missing_docs)]

mod format;
pub mod hec;
mod options;
mod program;
mod translate;
mod vm;

pub use format::Format;
pub use options::{Environment, Options};
pub use program::Program;
pub use tercet_core::{
    Diagnostic, Frame, Host, HostError, Inspect, Interrupt, JitMode, Limit, Limits, MAX_PROGRAM_BYTES,
    Machine, Note, Place, Position, Reply, Request, Section, Severity, Stop, Stream, Usage, host, printable,
};
pub use translate::{Assembled, AssemblyOptions, assemble, disassemble};
pub use vm::{Engine, Observer, Outcome, Vm};
