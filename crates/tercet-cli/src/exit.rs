//! Exit statuses.

use tercet::{Stop, status};

/// How the process ends. As an error, it has been reported already.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exit(pub u8);

impl Exit {
    pub const FINISHED: Self = Self(0);
    pub const FAULT: Self = Self(status::FAULT);
    pub const USAGE: Self = Self(2);
    pub const REFUSED: Self = Self(status::REFUSED);
    pub const CLOSED_PIPE: Self = Self(status::CLOSED_PIPE);

    pub fn of(stop: &Stop) -> Self {
        Self(status::of_stop(stop))
    }
}
