//! Octopus, an 8-bit teaching CPU whose code, data and stack share 256 bytes.
//!
//! ```
//! use std::sync::Arc;
//! use tercet_core::{Limits, Machine, Progress, Source, host::Capture};
//! use tercet_octopus::{Octopus, Setup, assemble};
//!
//! let program = assemble(Source::new("answer.oct", "mov 6 * 7, r0\nout r0, [ 19 ]")).unwrap();
//! let mut machine = Octopus::new(Arc::new(program), Limits::default(), Setup::default());
//! let mut host = Capture::default();
//! assert_eq!(machine.run(&mut host, 100), Ok(Progress::Finished(0)));
//! assert_eq!(host.output, b"42");
//! ```

#![forbid(unsafe_code)]

mod asm;
mod cpu;
mod debug;
mod devices;
mod fault;
mod inspect;
mod instruction;
mod machine;
pub mod opcode;
mod program;
mod report;
mod sound;
mod threaded;

pub use asm::{assemble, assemble_within};
pub use machine::{Octopus, Setup};
pub use program::Program;

/// The number of bytes of memory, and of ports.
pub const SIZE: usize = 256;
