//! How a machine is set up.

use crate::{Interrupt, JitMode, Limits};

/// The settings of one machine. The default has finite memory, and no limit on work or time.
///
/// ```
/// use tercet::{Limit, Limits, Options, Program, Stop, host::Capture};
///
/// let options = Options { limits: Limits { fuel: Some(1000), ..Limits::default() }, ..Options::default() };
/// let stopped = Program::bund("{ true } for")?.start(&options)?.run(&mut Capture::default());
/// assert!(matches!(stopped, Err(Stop::Limit(Limit::Fuel, _))));
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The most that the program may use.
    pub limits: Limits,
    /// Ends the run from outside. Give the host a clone, so that it ends the host's waits too.
    pub interrupt: Interrupt,
    /// When to compile to native code. Without the `jit` feature it has no effect.
    pub jit: JitMode,
    /// How an Octopus machine is watched and heard.
    pub octopus: crate::octopus::Setup,
}

/// What a program is verified for, and so cannot change from one of its machines to the next.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// The sizes of a HEC program's heap and stack.
    pub hec: crate::hec::Sizes,
    /// A program that alone needs more bytes than this is refused, with a diagnostic of the kind `memory`.
    pub memory: u64,
}

impl Environment {
    /// The most that a program may take while it is read, with its text and the reader's scratch space.
    pub fn loading_memory(&self) -> u64 {
        self.memory.saturating_add(self.memory / 4 + (8 << 20))
    }
}

impl Default for Environment {
    fn default() -> Self {
        Self { hec: Default::default(), memory: Limits::default().memory }
    }
}
