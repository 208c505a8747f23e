//! The guest's side of the standard streams.

use super::{Host, HostError, Request, Stream};
use crate::{Gauge, Limit};

/// Prints `bytes` and counts them. What still fits under the cap is delivered before the limit strikes.
#[inline]
pub fn print(host: &mut dyn Host, output: &mut Gauge, stream: Stream, bytes: &[u8]) -> Result<(), HostError> {
    let fitting = &bytes[..bytes.len().min(usize::try_from(output.room()).unwrap_or(usize::MAX))];
    host.call(Request::Write(stream, fitting))?;
    output.force(fitting.len() as u64);
    if fitting.len() < bytes.len() { Err(Limit::Output.into()) } else { Ok(()) }
}

/// Standard input that the host has handed over and the guest has not yet taken.
#[derive(Clone, Debug, Default)]
pub struct Input {
    buffer: Vec<u8>,
    taken: usize,
    ended: bool,
}

impl Input {
    /// The bytes that can be taken without asking the host.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.taken..]
    }

    /// Takes `count` of the [`Input::buffered`] bytes.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.taken = (self.taken + count).min(self.buffer.len());
    }

    /// Adds the next piece to the buffered bytes; false at the end of input.
    ///
    /// A guest that hoards input may not buffer more than the `room` left under its memory cap.
    pub fn fill(&mut self, host: &mut dyn Host, room: u64) -> Result<bool, HostError> {
        if self.buffered().len() as u64 > room {
            return Err(Limit::Memory.into());
        }
        if !self.ended {
            let piece = host.call(Request::Read)?.bytes()?;
            self.ended = piece.is_empty();
            self.buffer.drain(..std::mem::take(&mut self.taken));
            self.buffer.extend(piece);
        }
        Ok(!self.ended)
    }
}
