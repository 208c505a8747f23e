//! BUND, a concatenative machine with a ring of isolated stacks.
//!
//! A reader turns text into terms, and the assembler turns those into plain form, which defines what a
//! program means. Code that repeats is compiled to register form, and from there by a [`native`] tier.

#![expect(clippy::arc_with_non_send_sync, reason = "a program's code is shared by threads; see `Program`")]

pub mod bundc;
mod check;
pub mod embed;
mod meter;
mod optimised;
mod plain;
mod program;
mod read;
mod signal;
mod strides;
mod term;
mod value;
mod vm;
mod words;

pub use optimised::{Tuning, native};
pub use program::{Loader, Program};
pub use vm::{Claim, Datum, Options, Order, Status, Vm, is_unfinished};
pub use words::{Article, nearest};
