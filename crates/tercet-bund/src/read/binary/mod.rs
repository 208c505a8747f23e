//! `.bundc`: a program's terms in binary form. It holds no instruction of plain form and no number of a word,
//! since those change between releases, and what version 1 writes must always open.
//!
//! ```text
//! 0            6         7         8      12       16
//! ┌────────────┬─────────┬─────────┬──────┬────────┬───────────┬────────┐
//! │ 89 "BUNDC" │ version │ dialect │ room │ length │ records … │ CRC-32 │
//! └────────────┴─────────┴─────────┴──────┴────────┴───────────┴────────┘
//! ```
//!
//! Numbers are little-endian. `length` is that of the records, `room` says how many terms to make room for,
//! and the checksum covers all before it. `records.rs` draws a record.

mod excerpt;
mod listing;
mod load;
mod records;
mod write;

use std::sync::OnceLock;

pub use load::load;
use tercet_core::{Diagnostic, MAX_PROGRAM_BYTES};
pub use write::write;

use self::excerpt::Index;

const MAGIC: &[u8] = b"\x89BUNDC";
const VERSION: u8 = 1;
const HEADER: usize = 16;
const CHECKSUM: usize = 4;

/// The kind of text that a program was written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// BUND source text.
    Source = 0,
    /// JSON instructions.
    Instructions = 1,
}

/// A file whose header and checksum are sound. The place of a term in it is the offset of its record.
pub struct File {
    name: String,
    /// The header and the records.
    bytes: Vec<u8>,
    dialect: Dialect,
    room: usize,
    /// Only messages and quoted terms need the program as text.
    index: OnceLock<Index>,
}

fn refusal(message: String) -> Box<Diagnostic> {
    Box::new(Diagnostic::error("format", message).help("make the file again with `tercet asm`"))
}

impl File {
    pub fn open(name: &str, mut bytes: Vec<u8>) -> Result<Self, Box<Diagnostic>> {
        let refuse = |problem: &str| Err(refusal(format!("{name} {problem}")));
        let size = bytes.len();
        if !MAGIC.starts_with(&bytes[..size.min(MAGIC.len())]) {
            return refuse("is no .bundc file: it does not start as one");
        } else if size < HEADER + CHECKSUM {
            return refuse("is truncated: it ends before its header and checksum do");
        } else if size as u64 > MAX_PROGRAM_BYTES {
            return refuse("is larger than 256 MiB");
        } else if bytes[6] != VERSION {
            let version = bytes[6];
            return refuse(&format!("has format version {version}, and this Tercet reads only {VERSION}"));
        }
        let field = |at: usize| u32::from_le_bytes(std::array::from_fn(|index| bytes[at + index]));
        let (room, promised) = (field(8) as usize, u64::from(field(12)) + (HEADER + CHECKSUM) as u64);
        if size as u64 != promised {
            let cause = if (size as u64) < promised { "truncated" } else { "damaged" };
            return refuse(&format!("is {cause}: it has {size} bytes, and its header says {promised}"));
        } else if crc32fast::hash(&bytes[..size - CHECKSUM]) != field(size - CHECKSUM) {
            return refuse("is damaged: its checksum does not match");
        } else if room > size {
            return refuse("is damaged: its header counts more terms than it can hold");
        }
        let dialect = match bytes[7] {
            0 => Dialect::Source,
            1 => Dialect::Instructions,
            _ => return refuse("is damaged: its header names no dialect"),
        };
        bytes.truncate(size - CHECKSUM);
        Ok(Self { name: name.to_owned(), bytes, dialect, room, index: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

/// Puts the header and the checksum around records.
fn wrap(dialect: Dialect, room: usize, records: &[u8]) -> Vec<u8> {
    let [room, length] = [room, records.len()].map(|count| (count as u32).to_le_bytes());
    let mut bytes = [MAGIC, &[VERSION, dialect as u8], &room, &length, records].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}
