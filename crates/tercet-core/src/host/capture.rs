//! A host that touches nothing outside the process.

use super::{Host, HostError, Reply, Request, Stream};

/// Feeds a guest from memory and keeps what it prints. It grants nothing, and a sleep returns at once.
#[derive(Clone, Debug, Default)]
pub struct Capture {
    /// Standard input not yet read.
    pub input: Vec<u8>,
    pub arguments: Vec<String>,
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

impl Host for Capture {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        Ok(match request {
            Request::Write(stream, bytes) => {
                let sink = if stream == Stream::Output { &mut self.output } else { &mut self.errors };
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
