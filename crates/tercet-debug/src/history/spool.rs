//! Bytes that only grow, of which all but the newest lie in a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

/// The most that stays in memory while the disk has room.
const TAIL: usize = 1 << 20;

/// The least that is read from the file at one time.
const WINDOW: u64 = 64 << 10;

#[derive(Default)]
pub struct Spool {
    file: Option<File>,
    /// How many bytes lie in the file.
    spilled: u64,
    tail: Vec<u8>,
    /// What was last read, after its offset.
    window: (u64, Vec<u8>),
}

impl Spool {
    pub fn end(&self) -> u64 {
        self.spilled + self.tail.len() as u64
    }

    pub fn append(&mut self, bytes: &[u8]) {
        let before = self.tail.len() / TAIL;
        self.tail.extend_from_slice(bytes);
        // After a failure the bytes stay here, and the next mebibyte tries again.
        if self.tail.len() / TAIL > before && self.spill().is_ok() {
            self.spilled += std::mem::take(&mut self.tail).len() as u64;
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            absent => absent.insert(tempfile::tempfile()?),
        };
        file.seek(SeekFrom::Start(self.spilled))?;
        file.write_all(&self.tail)
    }

    /// The bytes in a range that ends by [`Spool::end`].
    pub fn read(&mut self, Range { start, end }: Range<u64>) -> io::Result<&[u8]> {
        let in_tail = |offset: u64| offset.saturating_sub(self.spilled) as usize;
        let Some(file) = self.file.as_mut().filter(|_| start < self.spilled) else {
            return Ok(&self.tail[in_tail(start)..in_tail(end)]);
        };
        let (from, bytes) = &mut self.window;
        if start < *from || end > *from + bytes.len() as u64 {
            let mut fresh = vec![0; (end.max(start + WINDOW).min(self.spilled) - start) as usize];
            file.seek(SeekFrom::Start(start))?;
            file.read_exact(&mut fresh)?;
            fresh.extend(&self.tail[..in_tail(end)]);
            (*from, *bytes) = (start, fresh);
        }
        Ok(&bytes[(start - *from) as usize..(end - *from) as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_range_reads_back_while_little_stays_in_memory() {
        let all: Vec<_> = (0..7 * TAIL / 2).map(|index| (index % 251) as u8).collect();
        let mut spool = Spool::default();
        all.chunks(1000).for_each(|piece| spool.append(piece));
        assert!(spool.tail.len() < TAIL);
        let edge = spool.spilled as usize;
        for range in [0..9, 9..TAIL + 9, 3..4, edge - 5..edge + 5, edge..all.len(), 0..all.len()] {
            assert!(spool.read(range.start as u64..range.end as u64).unwrap() == &all[range]);
        }
    }
}
