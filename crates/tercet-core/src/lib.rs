//! What every Tercet machine shares. This crate knows no machine.

mod diagnostic;
pub mod host;
mod inspect;
mod machine;
mod meter;
mod source;

pub use diagnostic::{Diagnostic, Note, Severity};
pub use host::{Host, HostError, Input, Reply, Request, Stream};
pub use inspect::{Frame, Inspect, Position, Section};
pub use machine::{JitMode, Machine, Progress, Stop, Usage};
pub use meter::{Fuel, Gauge, Interrupt, Limit, Limits, Meter};
pub use source::{MAX_NESTING, MAX_PROGRAM_BYTES, Place, Source, Span};
