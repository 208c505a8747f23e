//! Lowers the hot code of Tercet's machines to native code.

pub mod bund;
pub mod hec;
mod unit;

pub use unit::{Unit, UnitBuilder};
