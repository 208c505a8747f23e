//! The standard streams of this process.

use std::io::{self, ErrorKind, IsTerminal};

use super::{HostError, Stream};
use crate::{Interrupt, Limit};

/// The most that is buffered, and read at one time.
pub(super) const CAPACITY: usize = 64 << 10;

/// Standard output and error behind one buffer, which keeps them in order.
#[derive(Debug)]
pub(super) struct Outlet {
    buffer: Vec<u8>,
    /// Where the buffered bytes go.
    stream: Stream,
    /// What that stream is; none before its first write.
    sink: Option<Sink>,
    /// The same for the other stream.
    other_sink: Option<Sink>,
    /// Whether the last byte that went out was no line end.
    mid_line: bool,
}

/// What an output stream leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sink {
    /// It never blocks.
    File,
    /// Someone is watching, so each line goes out at once.
    Terminal,
    /// Or a socket, or a device.
    Pipe,
}

impl Outlet {
    pub fn new() -> Self {
        Self { buffer: Vec::new(), stream: Stream::Output, sink: None, other_sink: None, mid_line: false }
    }

    /// Takes `bytes` if buffering them is all there is to do.
    #[inline]
    pub fn absorb(&mut self, stream: Stream, bytes: &[u8]) -> bool {
        let unwatched = matches!(self.sink, Some(Sink::File | Sink::Pipe));
        let fits = unwatched && stream == self.stream && self.buffer.len() + bytes.len() <= CAPACITY;
        if fits {
            self.buffer.extend_from_slice(bytes);
        }
        fits
    }

    pub fn write(&mut self, interrupt: &Interrupt, stream: Stream, bytes: &[u8]) -> Result<(), HostError> {
        for (index, piece) in bytes.chunks(CAPACITY).enumerate() {
            if index > 0 {
                interrupt.check()?;
            }
            if stream != self.stream || self.buffer.len() + piece.len() > CAPACITY {
                self.flush(interrupt)?;
            }
            self.hold(stream, piece);
        }
        if self.sink == Some(Sink::Terminal) && bytes.contains(&b'\n') {
            self.flush(interrupt)
        } else {
            Ok(())
        }
    }

    /// Adds to the buffer, which must hold nothing for the other stream.
    pub fn hold(&mut self, stream: Stream, bytes: &[u8]) {
        if stream != self.stream {
            self.stream = stream;
            std::mem::swap(&mut self.sink, &mut self.other_sink);
        }
        self.sink.get_or_insert_with(|| Sink::of(stream));
        self.buffer.extend_from_slice(bytes);
    }

    /// Ends the last line of output on standard error, if that would go on with it. The buffer must be empty.
    pub fn end_line(&mut self) {
        if self.stream == Stream::Output && self.mid_line && raw::are_merged() {
            self.hold(Stream::Error, b"\n");
        }
    }

    /// Empties the buffer. What an interrupt kept from going out stays in it.
    pub fn flush(&mut self, interrupt: &Interrupt) -> Result<(), HostError> {
        let Some(sink) = self.sink else { return Ok(()) };
        self.mid_line = self.buffer.last().map_or(self.mid_line, |&last| last != b'\n');
        let mut sent = 0;
        while sent < self.buffer.len() {
            match raw::write(interrupt, self.stream, sink, &self.buffer[sent..]) {
                Ok(Ok(count)) => sent += count,
                Ok(Err(error)) if is_passing(&error) => {}
                Ok(Err(error)) => {
                    self.discard();
                    return Err(match error.kind() {
                        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => Limit::ClosedPipe.into(),
                        _ => HostError::Failed(format!("cannot write the output: {error}")),
                    });
                }
                Err(error) => {
                    self.buffer.drain(..sent);
                    return Err(error);
                }
            }
        }
        self.discard();
        Ok(())
    }

    pub fn discard(&mut self) {
        self.buffer.clear();
    }
}

impl Sink {
    fn of(stream: Stream) -> Self {
        let terminal = match stream {
            Stream::Output => io::stdout().is_terminal(),
            Stream::Error => io::stderr().is_terminal(),
        };
        match terminal {
            true => Self::Terminal,
            false if raw::is_file(stream) => Self::File,
            false => Self::Pipe,
        }
    }
}

/// The next piece of standard input, empty at its end.
pub(super) fn read(interrupt: &Interrupt) -> Result<Vec<u8>, HostError> {
    loop {
        interrupt.check()?;
        match raw::read(interrupt)? {
            Err(error) if is_passing(&error) => {}
            piece => {
                return piece.map_err(|error| HostError::Failed(format!("cannot read the input: {error}")));
            }
        }
    }
}

/// Whether the same call may work next time.
fn is_passing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::WouldBlock)
}

/// One read or write each. The outer error is the wait's, the inner one the stream's.
#[cfg(unix)]
mod raw {
    use std::io;
    use std::os::fd::BorrowedFd;

    use rustix::fs::FileType;
    use rustix::stdio::{stderr, stdin, stdout};

    use super::{CAPACITY, HostError, Interrupt, Sink, Stream};
    use crate::host::wait;

    fn descriptor(stream: Stream) -> BorrowedFd<'static> {
        if stream == Stream::Output { stdout() } else { stderr() }
    }

    pub fn is_file(stream: Stream) -> bool {
        rustix::fs::fstat(descriptor(stream))
            .is_ok_and(|stat| FileType::from_raw_mode(stat.st_mode).is_file())
    }

    /// Whether both output streams lead to one terminal, pipe or file.
    pub fn are_merged() -> bool {
        let identity = |stream| rustix::fs::fstat(stream).map(|stat| (stat.st_dev, stat.st_ino));
        identity(stdout()).is_ok_and(|output| identity(stderr()) == Ok(output))
    }

    pub fn write(
        interrupt: &Interrupt,
        stream: Stream,
        sink: Sink,
        mut bytes: &[u8],
    ) -> Result<io::Result<usize>, HostError> {
        // Other processes share the descriptor, so it must stay blocking: write no more than surely fits.
        if sink != Sink::File {
            wait::writable(interrupt, descriptor(stream))?;
            bytes = &bytes[..bytes.len().min(rustix::pipe::PIPE_BUF)];
        }
        Ok(rustix::io::write(descriptor(stream), bytes).map_err(Into::into))
    }

    pub fn read(interrupt: &Interrupt) -> Result<io::Result<Vec<u8>>, HostError> {
        wait::readable(interrupt, stdin())?;
        let mut piece = Vec::with_capacity(CAPACITY);
        let count = rustix::io::read(stdin(), rustix::buffer::spare_capacity(&mut piece));
        Ok(count.map(|_| piece).map_err(Into::into))
    }
}

/// Without `poll`, a read waits on a thread, and a blocked write cannot be cut short.
#[cfg(not(unix))]
mod raw {
    use std::io::{self, IsTerminal, Read, Write};

    use super::{CAPACITY, HostError, Interrupt, Sink, Stream};
    use crate::host::wait;

    pub fn is_file(_: Stream) -> bool {
        false
    }

    pub fn are_merged() -> bool {
        io::stdout().is_terminal() && io::stderr().is_terminal()
    }

    pub fn write(
        _: &Interrupt,
        stream: Stream,
        _: Sink,
        bytes: &[u8],
    ) -> Result<io::Result<usize>, HostError> {
        let sink: &mut dyn Write =
            if stream == Stream::Output { &mut io::stdout() } else { &mut io::stderr() };
        Ok(sink.write_all(bytes).and_then(|()| sink.flush()).map(|()| bytes.len()))
    }

    pub fn read(interrupt: &Interrupt) -> Result<io::Result<Vec<u8>>, HostError> {
        wait::on_thread(interrupt, || {
            let mut piece = vec![0; CAPACITY];
            let count = io::stdin().read(&mut piece)?;
            piece.truncate(count);
            Ok(piece)
        })
    }
}
