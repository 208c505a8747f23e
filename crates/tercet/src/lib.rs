//! Loads, checks and runs the programs of Tercet's machines.
//!
//! A [`Program`] is read and verified once, and may then be shared between threads. Each
//! [`Program::start`] makes a [`Vm`] with a state and [`Limits`] of its own, whose every effect goes
//! through the [`Host`] that it is run with.
//!
//! ```
//! use tercet::{Format, Options, Outcome, Program, host::Capture};
//!
//! let program = Program::load(Format::Bund, "answer", "42 println".into()).expect("valid source");
//! let mut host = Capture::default();
//! assert_eq!(program.start(&Options::default())?.run(&mut host)?, Outcome::Finished(0));
//! assert_eq!(host.output, b"42\n");
//! # Ok::<(), tercet::Stop>(())
//! ```

#![warn(missing_docs)]

pub mod bund;
mod format;
pub mod hec;
pub mod octopus;
mod options;
mod program;
mod translate;
mod vm;

pub use format::Format;
pub use options::{Environment, Options};
pub use program::Program;
pub use tercet_core::{
    Diagnostic, Frame, Host, HostError, Inspect, Interrupt, JitMode, Limit, Limits, MAX_PROGRAM_BYTES,
    Machine, Note, Place, Position, Reply, Request, Section, Severity, Source, Stop, Stream, Usage, Watch,
    host, printable, spelled,
};
pub use translate::{Assembled, AssemblyOptions, assemble, disassemble};
pub use vm::{Engine, Observer, Outcome, Vm};
