//! Exit statuses.

use tercet::{Limit, Stop};

/// How the process ends. As an error, it has been reported already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit(pub u8);

impl Exit {
    pub const FINISHED: Self = Self(0);
    pub const FAULT: Self = Self(1);
    pub const USAGE: Self = Self(2);
    pub const REFUSED: Self = Self(3);
    pub const LIMIT: Self = Self(4);
    /// What a shell reports for SIGINT.
    pub const INTERRUPTED: Self = Self(130);
    /// What a shell reports for SIGPIPE.
    pub const CLOSED_PIPE: Self = Self(141);

    pub fn of(stop: &Stop) -> Self {
        match stop {
            Stop::Fault(_) => Self::FAULT,
            Stop::Limit(Limit::Cancelled, _) => Self::INTERRUPTED,
            Stop::Limit(Limit::ClosedPipe, _) => Self::CLOSED_PIPE,
            Stop::Limit(..) => Self::LIMIT,
        }
    }
}
