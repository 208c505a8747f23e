//! The real host: this process and the computer that it runs on.

use std::io::IsTerminal;
use std::time::Duration;

use super::powers::Powers;
use super::stdio::{self, Outlet};
use super::{Grants, Host, HostError, Reply, Request, Stream, wait};
use crate::{Interrupt, Limit};

/// How long the last output may still wait for a slow reader once the run is interrupted.
const GRACE: Duration = Duration::from_millis(25);

/// Gives a guest the standard streams, the clock and what its [`Grants`] allow.
///
/// Output is buffered until the guest waits or the host is dropped. Every wait ends with the [`Interrupt`].
#[derive(Debug)]
pub struct System {
    /// The answer to [`Request::Verbosity`]. At first errors and warnings are logged.
    pub verbosity: u8,
    /// Whether standard error carries a trace, whose lines must not begin amid a line of output.
    pub tracing: bool,
    interrupt: Interrupt,
    powers: Powers,
    arguments: Vec<String>,
    outlet: Outlet,
    /// Runs from the first wait for a reader after an interrupt.
    grace: Option<Interrupt>,
}

impl System {
    /// A host for one run. It opens nothing until the guest asks.
    pub fn new(interrupt: Interrupt, grants: Grants, arguments: Vec<String>) -> Self {
        let powers = Powers::new(interrupt.clone(), grants);
        Self {
            verbosity: 1,
            tracing: false,
            interrupt,
            powers,
            arguments,
            outlet: Outlet::new(),
            grace: None,
        }
    }

    /// What ends this host's waits.
    pub fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    /// What the guest may use.
    pub fn grants(&self) -> &Grants {
        &self.powers.grants
    }

    /// Writes what is buffered and then `text`, even after an interrupt: these are the last words of a run.
    ///
    /// After an interrupt, what a stalled reader does not take promptly is dropped.
    pub fn deliver(&mut self, stream: Stream, text: &str) -> Result<(), HostError> {
        let earlier = self.drain();
        for piece in text.as_bytes().chunks(stdio::CAPACITY) {
            self.outlet.hold(stream, piece);
            self.drain()?;
        }
        earlier
    }

    /// Delivers `text` on standard error, on a line of its own even if both streams lead to one place.
    pub fn remark(&mut self, text: &str) -> Result<(), HostError> {
        let earlier = self.drain();
        self.outlet.end_line();
        self.deliver(Stream::Error, text).and(earlier)
    }

    /// Leaves the buffer empty, whatever happens.
    fn drain(&mut self) -> Result<(), HostError> {
        let mut result = self.outlet.flush(&self.interrupt);
        if let Err(HostError::Limit(Limit::Timeout | Limit::Cancelled)) = result {
            let grace = self.grace.get_or_insert_with(|| Interrupt::after(GRACE));
            result = self.outlet.flush(grace).or(result);
        }
        self.outlet.discard();
        result
    }

    /// What the guest has printed goes out before it waits.
    #[inline(never)]
    fn serve(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        // A request costs the guest little fuel, so a slice may hold seconds of them.
        self.interrupt.check()?;
        match request {
            Request::Write(Stream::Error, bytes) if self.tracing => {
                self.outlet.flush(&self.interrupt)?;
                self.outlet.end_line();
                self.outlet.write(&self.interrupt, Stream::Error, bytes)?;
            }
            Request::Write(stream, bytes) => self.outlet.write(&self.interrupt, stream, bytes)?,
            Request::Flush(_) => self.outlet.flush(&self.interrupt)?,
            Request::Read => {
                self.outlet.flush(&self.interrupt)?;
                return stdio::read(&self.interrupt).map(Reply::Bytes);
            }
            Request::Sleep(time) => {
                self.outlet.flush(&self.interrupt)?;
                wait::sleep(&self.interrupt, time)?;
            }
            Request::Arguments => return Ok(Reply::Texts(self.arguments.clone())),
            Request::Verbosity => return Ok(Reply::Number(self.verbosity.into())),
            Request::Interactive => return Ok(Reply::Number(std::io::stdin().is_terminal().into())),
            Request::Now => return Ok(super::now()),
            Request::Random { secure } => return super::random(secure),
            Request::Power(power) => {
                if power.yields() {
                    self.outlet.flush(&self.interrupt)?;
                }
                return self.powers.serve(power);
            }
        }
        Ok(Reply::Done)
    }
}

impl Host for System {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        match request {
            // A guest may print millions of lines, so this case pays for no other's stack frame.
            Request::Write(stream, bytes) if self.outlet.absorb(stream, bytes) => Ok(Reply::Done),
            _ => self.serve(request),
        }
    }
}

impl Drop for System {
    fn drop(&mut self) {
        // Nobody is left to tell. A caller who cares has called `deliver`.
        let _ = self.drain();
    }
}
