//! What a native tier needs: register form, the runtime that it calls, and the layout of values.

pub use super::ir::*;
pub use super::runtime::{Context, EXITED, Runtime};
pub use crate::value::layout;

/// The heads from this one up are those of values with a block, if the head is cut to its low byte.
pub const FIRST_BLOCK_TAG: u8 = crate::value::Tag::Long as u8;

/// Turns register form into native code.
///
/// # Safety
///
/// The code must do exactly what [`Kind`] and [`End`] say, and use the host's stack no further than
/// [`Context::STACK_LIMIT`] allows. Machines share it, so it must keep no state of its own.
pub unsafe trait Compiler: Send + Sync {
    /// Gives nothing where no native code can be made, and the interpreter then runs alone.
    fn compile(&self, unit: &Unit) -> Option<Box<dyn Code>>;
}

/// Runs a unit's first function with this much fuel, until it exits.
pub type Entry = unsafe extern "C" fn(context: *mut Context, fuel: i64);

/// The native code of one [`Unit`].
pub trait Code: Send + Sync {
    /// Valid for as long as this lives.
    fn entry(&self) -> Entry;

    /// The size of the machine code.
    fn bytes(&self) -> usize;
}

/// Whether two keys are equal whenever their heads are, given that one has this head.
pub fn head_is_whole_key(head: u64) -> bool {
    head as u8 == crate::value::Tag::Short as u8 && (head >> 8) as u8 <= 6
}
