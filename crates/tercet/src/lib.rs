#![doc = include_str!("../embedding.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod bund;
mod error;
mod format;
pub mod hec;
pub mod octopus;
mod options;
mod program;
mod sandbox;
pub mod status;
mod translate;
mod vm;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub use error::{Cause, Error, Result};
pub use format::Format;
pub use options::{Environment, Options};
pub use program::Program;
pub use sandbox::{Canceller, Config, PortReply, Sandbox};
pub use tercet_bund::embed::{Arguments, Data, IntoWord, Results, Serde, Stack, Word, WordError};
pub use tercet_core::{
    Diagnostic, Frame, Host, HostError, Inspect, Interrupt, JitMode, Limit, Limits, MAX_PROGRAM_BYTES,
    Machine, Note, Place, Position, Progress, Reply, Request, Section, Severity, Source, Stop, Stream, Usage,
    Watch, host, printable, spelled,
};
pub use translate::{Assembled, AssemblyOptions, assemble, disassemble};
pub use vm::{Engine, Observer, Outcome, Vm};
