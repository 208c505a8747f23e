//! What every Tercet machine shares. This crate knows no machine.

#![warn(missing_docs)]

mod diagnostic;
pub mod host;
mod inspect;
mod interrupt;
mod machine;
mod meter;
mod render;
mod source;

pub use diagnostic::{Diagnostic, Note, Severity};
pub use host::{Host, HostError, Input, Reply, Request, Stream};
pub use inspect::{Frame, Inspect, Position, Section};
pub use interrupt::{Interrupt, Watch};
pub use machine::{JitMode, Machine, Progress, Stop, Usage};
pub use meter::{Fuel, Gauge, Limit, Limits, Meter};
pub use render::{printable, spelled};
pub use source::{MAX_NESTING, MAX_PROGRAM_BYTES, Place, Source, Span, decode_in_pieces};
