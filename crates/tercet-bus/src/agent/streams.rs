//! The host of a job: the real one, but with standard streams that lead to the caller.

use tercet::host::System;
use tercet::{Host, HostError, Limit, Reply, Request, Stream};

use crate::wire;

/// The most input that a program gets, and the most output that is sent, at one time.
const PIECE: usize = 64 << 10;

pub struct Streams<'a> {
    system: System,
    input: &'a [u8],
    send: &'a dyn Fn(wire::Reply),
    /// Output that is not yet sent, all of one stream.
    buffer: Vec<u8>,
    stream: Stream,
    written: u64,
    /// No machine counts a trace as output, so the limit is kept here too.
    most: u64,
}

impl<'a> Streams<'a> {
    pub fn new(system: System, input: &'a [u8], most: u64, send: &'a dyn Fn(wire::Reply)) -> Self {
        Self { system, input, send, buffer: Vec::new(), stream: Stream::Output, written: 0, most }
    }

    /// Sends the rest, and gives the number of bytes in all.
    pub fn close(mut self) -> u64 {
        self.flush();
        self.written
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<(), HostError> {
        if bytes.len() as u64 > self.most - self.written {
            return Err(Limit::Output.into());
        }
        for piece in bytes.chunks(PIECE) {
            if stream != self.stream || self.buffer.len() + piece.len() > PIECE {
                self.system.interrupt().check()?;
                self.flush();
                self.stream = stream;
            }
            self.buffer.extend_from_slice(piece);
            self.written += piece.len() as u64;
        }
        Ok(())
    }

    fn flush(&mut self) {
        if !self.buffer.is_empty() {
            let reply = if self.stream == Stream::Output { wire::Reply::Stdout } else { wire::Reply::Stderr };
            (self.send)(reply(std::mem::take(&mut self.buffer).into()));
        }
    }
}

impl Host for Streams<'_> {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        match request {
            Request::Write(stream, bytes) => self.write(stream, bytes).map(|()| Reply::Done),
            Request::Read => {
                self.system.interrupt().check()?;
                let piece;
                (piece, self.input) = self.input.split_at(self.input.len().min(PIECE));
                Ok(Reply::Bytes(piece.into()))
            }
            Request::Interactive => Ok(Reply::Number(0)),
            // What the guest has printed goes out before it waits.
            Request::Flush(_) | Request::Sleep(_) | Request::Power(_) => {
                self.flush();
                self.system.call(request)
            }
            _ => self.system.call(request),
        }
    }
}
