//! What a test file leaves on its stack.

use super::Vm;
use super::inspect::shown;
use crate::value::{Style, View};

/// The current stack, read as the result of a test.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// Whether the top is the Bool `true`.
    pub holds: bool,
    /// The top, as `dump` shows it.
    pub top: Option<String>,
    /// The value beneath it, as `print` shows it.
    pub description: Option<String>,
    /// How many values lie beneath those two.
    pub leftovers: usize,
}

impl Vm {
    /// Reads the current stack as the result of a test.
    pub fn claim(&self) -> Claim {
        let Some(state) = &self.state else { return Claim::default() };
        let stack = &state.world.stack;
        Claim {
            holds: stack.top().is_some_and(|top| matches!(top.view(), View::Bool(true))),
            top: stack.top().map(|top| shown(top, Style::Dump)),
            description: stack.peek(1).map(|value| shown(value, Style::Plain)),
            leftovers: stack.len().saturating_sub(2),
        }
    }
}
