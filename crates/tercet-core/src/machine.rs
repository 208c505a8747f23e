//! A machine is plain data that runs in slices.

use std::time::Duration;

use crate::{Diagnostic, Host, HostError, Inspect, Limit};

/// A loaded program with its state.
pub trait Machine: Inspect + Send {
    /// Runs until the program ends, waits for the host, or has used `slice` units of fuel.
    ///
    /// One long instruction may overdraw the slice, so a slice of 1 is a single step. The caller looks at
    /// the [`Interrupt`](crate::Interrupt) between slices; the machine does so only inside long instructions.
    fn run(&mut self, host: &mut dyn Host, slice: u64) -> Result<Progress, Stop>;

    /// What the program has used so far.
    fn usage(&self) -> Usage;
}

/// Why [`Machine::run`] returned without an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The program ended, with this exit status.
    Finished(u8),
    /// The slice is used up.
    Paused,
    /// The host answered [`Pending`](crate::HostError::Pending). The next run repeats the request.
    Waiting,
}

/// Why a program ended early.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Stop {
    /// The program did something that its machine forbids.
    #[error("{0}")]
    Fault(Box<Diagnostic>),
    /// Something outside the program ended it.
    #[error("{1}")]
    Limit(Limit, Box<Diagnostic>),
}

impl Stop {
    /// What happened, and where.
    pub fn diagnostic(&self) -> &Diagnostic {
        let (Self::Fault(diagnostic) | Self::Limit(_, diagnostic)) = self;
        diagnostic
    }
}

/// For an error of the host that no instruction caused, such as a failure to write buffered output.
impl From<HostError> for Stop {
    fn from(error: HostError) -> Self {
        let (kind, message) = match error {
            HostError::Limit(limit) => return Self::Limit(limit, Box::new(limit.diagnostic())),
            HostError::Denied(message) => ("denied", message),
            HostError::Failed(message) => ("io", message),
            HostError::Pending => ("io", "the host put off an answer that cannot wait".into()),
        };
        Self::Fault(Box::new(Diagnostic::error(kind, message)))
    }
}

/// When a machine turns its program into native code. Results never depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum JitMode {
    /// Once the code is hot.
    #[default]
    Auto,
    /// Never.
    Off,
    /// At first use.
    Always,
}

/// The running totals of one machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Units of work done.
    pub fuel: u64,
    /// The part of `fuel` spent in native code, and in what that code called.
    pub native_fuel: u64,
    /// Bytes held now.
    pub memory: u64,
    /// The most bytes held at one time.
    pub peak_memory: u64,
    /// Bytes printed.
    pub output: u64,
    /// Words, loops or regions compiled to native code.
    pub compiled_units: u64,
    /// The size of that code in bytes.
    pub compiled_bytes: u64,
    /// The time it took to compile.
    pub compile_time: Duration,
}
