//! Lowers the hot code of Tercet's machines to native code.

mod unit;

pub use unit::{Unit, UnitBuilder};
