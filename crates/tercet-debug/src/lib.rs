//! One debugger for all three machines, which runs backwards too, and a profiler.
//!
//! `debugger.rs` is the core. Its three faces are a [`prompt`], a full-screen [`view`], and the [`dap`] server.

#![forbid(unsafe_code)]

mod commands;
pub mod dap;
mod debugger;
mod hecvm;
mod history;
mod launch;
mod live;
mod points;
pub mod profile;
pub mod prompt;
mod target;
pub mod view;

use debugger::{Debugger, Halt, Motion};
pub use launch::Launch;

#[cfg(test)]
mod tests;
