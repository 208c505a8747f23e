//! What an embedder's Rust meets of the machine. Data crosses only as a copy, so no value leaves its machine.

mod error;
mod from_value;
mod signature;
pub(crate) mod table;
mod to_value;
pub(crate) mod word;

pub use error::WordError;
pub(crate) use from_value::from_value;
pub use signature::{Arguments, Data, IntoWord, Results, Serde};
pub use table::HostWords;
pub use word::{Stack, Word};
