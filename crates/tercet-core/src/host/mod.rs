//! Every effect of a guest is a [`Request`] to its [`Host`], which alone checks grants.

pub mod address;
mod capture;
mod grants;
mod powers;
mod stdio;
mod streams;
mod system;
pub mod wait;

use std::task::Waker;
use std::time::{Duration, SystemTime};

pub use capture::Capture;
pub use grants::Grants;
#[cfg(feature = "http")]
pub use powers::http::client as http_client;
pub use powers::{Handle, KILLED, OpenMode, PathChange, PathQuery, Power};
pub use streams::{Input, print};
pub use system::System;

use crate::Limit;

/// The world outside a machine.
pub trait Host {
    /// Does what the guest asks, or says why not.
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError>;

    /// Comes before each call of an embedder's function, which may take any time. It fails if the run should end,
    /// and otherwise gives what to wake once an answer that comes later is ready.
    fn admit_function(&mut self) -> Result<&Waker, HostError> {
        Ok(Waker::noop())
    }
}

/// An output stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Output,
    /// Standard error.
    Error,
}

/// What a guest asks for. Each comment names the [`Reply`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// `Done`. Machines use [`print()`], which counts the bytes.
    Write(Stream, &'a [u8]),
    /// `Done`.
    Flush(Stream),
    /// `Bytes`: the next piece of standard input, empty at its end. Machines use [`Input`].
    Read,
    /// `Texts`: the guest's arguments.
    Arguments,
    /// `Number`: nanoseconds since 1970 UTC.
    Now,
    /// `Done`, once the time has passed.
    Sleep(Duration),
    /// `Number`: 64 random bits.
    Random {
        /// Whether the bits must be fit for secrets.
        secure: bool,
    },
    /// `Number`: how much is logged, from 0 for errors alone to 4 for traces too.
    Verbosity,
    /// `Number`: 1 if standard input is a terminal, else 0.
    Interactive,
    /// Whatever needs a grant.
    Power(Power<'a>),
}

/// A host's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    /// It was done, and there is nothing to tell.
    Done,
    /// A count, a time, a handle or the like.
    Number(i64),
    /// What was read.
    Bytes(Vec<u8>),
    /// Arguments or addresses.
    Texts(Vec<String>),
    /// A number, and bytes that go with it.
    Both(i64, Vec<u8>),
}

impl Reply {
    /// The `Number` that the request promised.
    pub fn number(self) -> Result<i64, HostError> {
        if let Self::Number(number) = self { Ok(number) } else { Err(Self::unfit()) }
    }

    /// The `Bytes` that the request promised.
    pub fn bytes(self) -> Result<Vec<u8>, HostError> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err(Self::unfit()) }
    }

    /// The `Texts` that the request promised.
    pub fn texts(self) -> Result<Vec<String>, HostError> {
        if let Self::Texts(texts) = self { Ok(texts) } else { Err(Self::unfit()) }
    }

    /// The `Both` that the request promised.
    pub fn both(self) -> Result<(i64, Vec<u8>), HostError> {
        if let Self::Both(number, bytes) = self { Ok((number, bytes)) } else { Err(Self::unfit()) }
    }

    fn unfit() -> HostError {
        HostError::Failed("the host's reply does not fit the request".into())
    }
}

/// Why a host gave no [`Reply`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HostError {
    /// The power was not granted. The text names the option that grants it.
    Denied(String),
    /// The host tried and failed.
    Failed(String),
    /// The answer comes later. Nothing was done, and the machine will repeat the request.
    Pending,
    /// The run must end.
    Limit(Limit),
}

impl From<Limit> for HostError {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl From<std::io::Error> for HostError {
    fn from(error: std::io::Error) -> Self {
        Self::Failed(error.to_string())
    }
}

/// The answer to [`Request::Now`].
fn now() -> Reply {
    Reply::Number(SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_nanos() as i64))
}

/// The answer to [`Request::Random`].
fn random(secure: bool) -> Result<Reply, HostError> {
    let bits = if secure { getrandom::u64() } else { Ok(fastrand::u64(..)) };
    let bits = bits.map_err(|error| HostError::Failed(error.to_string()))?;
    Ok(Reply::Number(bits.cast_signed()))
}
