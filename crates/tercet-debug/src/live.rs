//! The real host of a debugged program. The standard streams belong to the face, so the program gets others.

use std::io::Read;

use tercet::host::System;
use tercet::{Host, HostError, Reply, Request, Stream, printable, spelled};

/// Where the program's standard input comes from.
pub type Feed = Box<dyn FnMut() -> Result<Vec<u8>, HostError>>;

/// Feeds the program from a file or the like.
pub fn feed(mut source: impl Read + 'static) -> Feed {
    Box::new(move || {
        let mut piece = vec![0; 64 << 10];
        let count = source.read(&mut piece)?;
        piece.truncate(count);
        Ok(piece)
    })
}

/// What a program has printed, as text that steers no terminal. Tabs and line ends stay.
pub fn harmless(bytes: &[u8]) -> String {
    if bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return spelled(bytes).into();
    }
    let line = |line: &str| Vec::from_iter(line.split('\t').map(printable)).join("\t");
    Vec::from_iter(spelled(bytes).replace("\r\n", "\n").split('\n').map(line)).join("\n")
}

/// Shows a piece of the program's output.
pub type Screen = Box<dyn FnMut(Stream, String)>;

pub struct Live {
    system: System,
    feed: Feed,
    screen: Screen,
    /// Output that has not been shown yet.
    held: (Stream, Vec<u8>),
}

impl Live {
    pub fn new(system: System, feed: Feed, screen: Screen) -> Self {
        Self { system, feed, screen, held: (Stream::Output, Vec::new()) }
    }

    /// Shows what is held. Unless that must be `all`, the first bytes of a character wait for the rest.
    fn show(&mut self, all: bool) {
        let (stream, bytes) = &mut self.held;
        let is_begun = |&start: &usize| {
            str::from_utf8(&bytes[start..])
                .is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        };
        let end = (bytes.len().saturating_sub(3)..bytes.len())
            .find(is_begun)
            .filter(|_| !all)
            .unwrap_or(bytes.len());
        if end > 0 {
            (self.screen)(*stream, harmless(bytes.drain(..end).as_slice()));
        }
    }
}

impl Host for Live {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        match request {
            Request::Write(stream, bytes) => {
                if stream != self.held.0 || self.held.1.len() > 64 << 10 {
                    self.show(stream != self.held.0);
                }
                self.held.0 = stream;
                self.held.1.extend_from_slice(bytes);
                return Ok(Reply::Done);
            }
            Request::Flush(_) | Request::Read | Request::Sleep(_) | Request::Power(_) => self.show(false),
            _ => {}
        }
        match request {
            Request::Flush(_) => Ok(Reply::Done),
            Request::Read => (self.feed)().map(Reply::Bytes),
            Request::Interactive => Ok(Reply::Number(0)),
            _ => self.system.call(request),
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.show(true);
    }
}
