//! Program text, and places in it.

use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::sync::OnceLock;

use encoding_rs::{DecoderResult, Encoding, UTF_8};

use crate::Diagnostic;

/// The largest program file or download.
pub const MAX_PROGRAM_BYTES: u64 = 256 << 20;

/// How deep brackets may nest in any text.
pub const MAX_NESTING: usize = 1000;

/// The most bytes that are scanned to find a line and column, so that many places stay cheap.
const BLOCK: usize = 1024;

/// A range of bytes in a [`Source`].
pub type Span = Range<usize>;

/// A named text. Line ends stay as they were written, so readers take CR for white space.
#[derive(Debug)]
pub struct Source {
    name: String,
    text: String,
    /// Where each [`BLOCK`] starts. Most programs never need it.
    cursors: OnceLock<Vec<Cursor>>,
}

impl Source {
    /// Text that is decoded already.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self { name: name.into(), text: text.into(), cursors: OnceLock::new() }
    }

    /// Decodes UTF-8, or UTF-16 with a byte-order mark, and drops the mark.
    pub fn decode(name: impl Into<String>, bytes: Vec<u8>) -> Result<Self, Box<Diagnostic>> {
        let bytes = match Encoding::for_bom(&bytes) {
            Some(_) => bytes,
            // Takes over the buffer, which halves the memory that a large program needs.
            None => match String::from_utf8(bytes) {
                Ok(text) => return Ok(Self::new(name, text)),
                Err(error) => error.into_bytes(),
            },
        };
        let mut text = String::new();
        let Ok(is_whole) = decode_in_pieces::<Infallible>(&bytes, |piece, ahead| {
            text.reserve(piece.len() + ahead);
            text.push_str(piece);
            Ok(())
        });
        if is_whole {
            return Ok(Self::new(name, text));
        }
        let at = text.len();
        text.push(char::REPLACEMENT_CHARACTER);
        let error = Diagnostic::error("encoding", "these bytes are not UTF-8").help("save the file as UTF-8");
        Err(Box::new(error.at(Self::new(name, text).place(at..at))))
    }

    /// What messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The place where `span` starts.
    pub fn place(&self, span: Span) -> Place {
        /// Bytes kept on each side of a place in a very long line.
        const REACH: usize = 200;
        let text = self.text();
        let start = text.floor_char_boundary(span.start);
        let Cursor { line, column } = self.cursor(start);
        let (from, to) =
            (text.floor_char_boundary(start.saturating_sub(REACH)), text.floor_char_boundary(start + REACH));
        let from = text[from..start].rfind('\n').map_or(from, |end| from + end + 1);
        let to = text[start..to].find('\n').map_or(to, |end| start + end);
        let excerpt = text[from..to].trim_end_matches('\r');
        let within = |at: usize| excerpt.floor_char_boundary(at.max(start) - from);
        Place {
            file: self.name.clone(),
            line: line + 1,
            column: column + 1,
            excerpt: excerpt.to_owned(),
            marked: within(start)..within(span.end),
        }
    }

    fn cursor(&self, at: usize) -> Cursor {
        let bytes = self.text.as_bytes();
        let cursors = || {
            let running = bytes.chunks(BLOCK).scan(Cursor::default(), |cursor, block| {
                *cursor = cursor.after(block);
                Some(*cursor)
            });
            std::iter::once(Cursor::default()).chain(running).collect()
        };
        let near = if at < BLOCK { Cursor::default() } else { self.cursors.get_or_init(cursors)[at / BLOCK] };
        near.after(&bytes[at - at % BLOCK..at])
    }
}

/// How many lines end before a point, and how many characters of its own line.
#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    line: usize,
    column: usize,
}

impl Cursor {
    fn after(self, bytes: &[u8]) -> Self {
        let (column, last_line) =
            memchr::memrchr(b'\n', bytes).map_or((self.column, bytes), |end| (0, &bytes[end + 1..]));
        // Every byte but those of the form 10xxxxxx starts a character. A narrow sum is the quickest.
        let starts = |bytes: &[u8]| bytes.iter().map(|&byte| u8::from(byte >> 6 != 0b10)).sum::<u8>();
        Self {
            line: self.line + memchr::memchr_iter(b'\n', bytes).count(),
            column: column + last_line.chunks(128).map(|bytes| usize::from(starts(bytes))).sum::<usize>(),
        }
    }
}

/// A point in a text, with enough of its line to show it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The name of the text.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// In characters, from 1.
    pub column: usize,
    /// The line, or the part of a very long one that lies around the place.
    pub excerpt: String,
    /// The bytes of `excerpt` that are meant.
    pub marked: Span,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

/// Decodes as [`Source::decode`] does, up to the first bytes that are malformed, and says whether there were none.
///
/// Each piece comes with about how many bytes of text are still ahead.
pub fn decode_in_pieces<E>(
    mut bytes: &[u8],
    mut take: impl FnMut(&str, usize) -> Result<(), E>,
) -> Result<bool, E> {
    const PIECE: usize = 1 << 16;
    let mut decoder = UTF_8.new_decoder();
    let mut piece = String::with_capacity(PIECE.min(2 * bytes.len() + char::MAX_LEN_UTF8));
    loop {
        piece.clear();
        let (outcome, read) = decoder.decode_to_string_without_replacement(bytes, &mut piece, true);
        bytes = &bytes[read..];
        if outcome != DecoderResult::OutputFull {
            return take(&piece, 0).map(|()| outcome == DecoderResult::InputEmpty);
        }
        take(&piece, if decoder.encoding() == UTF_8 { bytes.len() } else { bytes.len() / 2 })?;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_characters_however_long_the_line() {
        let line = "aé€😀".repeat(BLOCK / 2);
        let source = Source::new("wide", format!("é\r\n{line}"));
        for (column, (at, _)) in (1..).zip(line.char_indices().chain([(line.len(), ' ')])) {
            let place = source.place(at + 4..at + 4);
            assert_eq!((place.line, place.column), (2, column));
        }
    }

    #[test]
    fn a_byte_order_mark_picks_the_encoding_and_is_dropped() {
        let utf16 = "\u{feff}é 1".encode_utf16();
        for bytes in [
            "\u{feff}é 1".into(),
            utf16.clone().flat_map(u16::to_le_bytes).collect(),
            utf16.flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(Source::decode("marked", bytes).unwrap().text(), "é 1");
        }
    }

    #[test]
    fn bytes_that_do_not_decode_are_located() {
        let error = Source::decode("latin", b"1\n\"caf\xe9\"".to_vec()).unwrap_err();
        assert_eq!(error.to_string(), "latin:2:5: encoding: these bytes are not UTF-8");
        let error = Source::decode("mixed", b"\xef\xbf\xbd\n\xe9".to_vec()).unwrap_err();
        assert_eq!(error.place.map(|place| place.line), Some(2));
    }
}
