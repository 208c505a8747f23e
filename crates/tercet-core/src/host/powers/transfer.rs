//! Whole reads and writes on descriptors that never block, so that an interrupt can end them.

use std::io::{self, ErrorKind, Read, Write};

#[cfg(not(unix))]
pub(super) use self::unpolled::{AsFd, readable, writable};
#[cfg(unix)]
pub(super) use {
    crate::host::wait::{readable, writable},
    std::os::fd::AsFd,
};

use crate::{HostError, Interrupt};

/// The most that moves between two looks at the interrupt.
const PIECE: usize = 1 << 20;

/// Repeats `attempt` on `source` until it does not find that it would block.
pub(super) fn retry<S: AsFd, T>(
    source: &mut S,
    wait: impl Fn(&S) -> Result<(), HostError>,
    mut attempt: impl FnMut(&mut S) -> io::Result<T>,
) -> Result<T, HostError> {
    loop {
        match attempt(source) {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                wait(source)?
            }
            done => return Ok(done?),
        }
    }
}

/// Appends what one read gives, at most `count` bytes. Returns how many, which is 0 at the end.
pub(super) fn read_some(
    interrupt: &Interrupt,
    source: &mut (impl Read + AsFd),
    bytes: &mut Vec<u8>,
    count: u64,
) -> Result<usize, HostError> {
    let before = bytes.len();
    // Room grows with what has come, so a generous count costs nothing.
    bytes.resize(before + count.min(before.clamp(16 << 10, PIECE) as u64) as usize, 0);
    let read =
        retry(source, |source| readable(interrupt, source), |source| source.read(&mut bytes[before..]));
    bytes.truncate(before + read.as_ref().map_or(0, |&count| count));
    read
}

/// `count` bytes; fewer only at the end.
pub(super) fn read(
    interrupt: &Interrupt,
    source: &mut (impl Read + AsFd),
    count: u64,
) -> Result<Vec<u8>, HostError> {
    let mut bytes = Vec::new();
    while let missing @ 1.. = count - bytes.len() as u64
        && read_some(interrupt, source, &mut bytes, missing)? > 0
    {
        interrupt.check()?;
    }
    Ok(bytes)
}

pub(super) fn write(
    interrupt: &Interrupt,
    sink: &mut (impl Write + AsFd),
    mut bytes: &[u8],
) -> Result<(), HostError> {
    while !bytes.is_empty() {
        let piece = &bytes[..bytes.len().min(PIECE)];
        match retry(sink, |sink| writable(interrupt, sink), |sink| sink.write(piece))? {
            0 => return Err(io::Error::from(ErrorKind::WriteZero).into()),
            written => bytes = &bytes[written..],
        }
        if bytes.len() >= PIECE {
            interrupt.check()?;
        }
    }
    Ok(())
}

/// Without `poll`, a wait is a short sleep before the next attempt.
#[cfg(not(unix))]
mod unpolled {
    pub use readable as writable;

    use crate::{HostError, Interrupt};

    pub trait AsFd {}

    impl<T> AsFd for T {}

    pub fn readable(interrupt: &Interrupt, _: impl AsFd) -> Result<(), HostError> {
        crate::host::wait::sleep(interrupt, std::time::Duration::from_millis(1))
    }
}
