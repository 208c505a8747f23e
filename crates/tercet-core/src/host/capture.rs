//! A host that touches nothing outside the process.

use super::{Host, HostError, Reply, Request, Stream};
use crate::Limit;

/// The most that is kept of each stream, so that an endless printer ends.
const MOST_BYTES: usize = 256 << 20;

/// Feeds a guest from memory and keeps what it prints. It grants nothing, and a sleep returns at once.
///
/// A stream that would hold more than 256 MiB ends the run with [`Limit::Output`].
#[derive(Clone, Debug, Default)]
pub struct Capture {
    /// Standard input not yet read.
    pub input: Vec<u8>,
    /// The guest's arguments.
    pub arguments: Vec<String>,
    /// Standard output.
    pub output: Vec<u8>,
    /// Standard error.
    pub errors: Vec<u8>,
}

impl Capture {
    /// What has been written to a stream.
    pub fn sink(&mut self, stream: Stream) -> &mut Vec<u8> {
        if stream == Stream::Output { &mut self.output } else { &mut self.errors }
    }
}

impl Host for Capture {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        Ok(match request {
            Request::Write(stream, bytes) => {
                let sink = self.sink(stream);
                if sink.len() + bytes.len() > MOST_BYTES {
                    return Err(Limit::Output.into());
                }
                sink.extend_from_slice(bytes);
                Reply::Done
            }
            Request::Flush(_) | Request::Sleep(_) => Reply::Done,
            Request::Read => Reply::Bytes(std::mem::take(&mut self.input)),
            Request::Arguments => Reply::Texts(self.arguments.clone()),
            Request::Verbosity => Reply::Number(1),
            Request::Interactive => Reply::Number(0),
            Request::Now => super::now(),
            Request::Random { secure } => super::random(secure)?,
            Request::Power(power) => super::powers::Powers::default().serve(power)?,
        })
    }
}
