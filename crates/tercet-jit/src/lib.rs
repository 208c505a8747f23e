//! Lowers the hot code of Tercet's machines to native code.

pub mod bund;
pub mod hec;
mod unit;

use unit::{Unit, UnitBuilder};
