//! The exit statuses that the `tercet` command gives to a program that did not finish.

use crate::{Diagnostic, Limit, Stop};

/// The program faulted.
pub const FAULT: u8 = 1;
/// The program was refused before it ran.
pub const REFUSED: u8 = 3;
/// A limit stopped the program.
pub const LIMIT: u8 = 4;
/// What a shell reports for SIGINT.
pub const INTERRUPTED: u8 = 130;
/// What a shell reports for SIGPIPE.
pub const CLOSED_PIPE: u8 = 141;

/// The status of a run that ended early.
pub fn of_stop(stop: &Stop) -> u8 {
    match stop {
        Stop::Fault(_) => FAULT,
        Stop::Limit(Limit::Cancelled, _) => INTERRUPTED,
        Stop::Limit(Limit::ClosedPipe, _) => CLOSED_PIPE,
        Stop::Limit(..) => LIMIT,
    }
}

/// The status of a program that these errors kept from loading.
///
/// ```
/// # use tercet::{Program, status};
/// let error = Program::bund("{").unwrap_err();
/// assert_eq!(status::of_refusal(error.diagnostics()), status::REFUSED);
/// # Ok::<(), tercet::Error>(())
/// ```
pub fn of_refusal(errors: &[Diagnostic]) -> u8 {
    if errors.iter().any(|error| error.kind == Limit::Memory.name()) { LIMIT } else { REFUSED }
}
