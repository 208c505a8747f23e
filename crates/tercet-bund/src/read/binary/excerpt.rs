//! Parts of a file's listing, for messages and quoted terms. Indents and reused names can make the whole
//! millions of times larger than the file, so it is only measured, and never written.

use std::fmt::{self, Write};

use tercet_core::Source;

use super::listing::{Bookmark, Part, Piece, Pieces};
use super::records::{Known, Record, kind};
use super::{File, HEADER};
use crate::meter::{self, Held};
use crate::signal::{Result, Signal};
use crate::term::At;

/// Bytes of records between two marks. A mark may hold 1,000 open brackets.
const STRIDE: At = 4096;

/// Bytes of text on each side of a place, which is more than a message looks at.
const REACH: usize = 1100;

/// What it takes to list a file from the middle.
pub struct Index {
    names: Vec<Known<Box<str>>>,
    /// Where each name is spelled, and how many characters it has.
    spellings: Vec<(At, u32)>,
    marks: Vec<(Bookmark, Cursor)>,
    /// Where the sound records end.
    end: At,
}

/// How many lines end before a point of the listing, and how many characters of its own line.
#[derive(Clone, Copy, Default)]
pub struct Cursor {
    pub line: usize,
    pub column: usize,
}

impl Cursor {
    fn pass(&mut self, piece: Piece<'_>, spellings: &[(At, u32)]) {
        self.column += piece.gap.len();
        match piece.record {
            Record::Line(indent) => *self = Self { line: self.line + 1, column: indent },
            _ if piece.ends_instruction() => *self = Self { line: self.line + 1, column: 0 },
            Record::Name(_, number, _) => {
                self.column += spellings[number].1 as usize;
                piece.write(self, Part::Head(0)).expect("counting cannot fail");
            }
            _ => piece.write(self, Part::WHOLE).expect("counting cannot fail"),
        }
    }
}

/// For text within one line.
impl Write for Cursor {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.column += text.chars().count();
        Ok(())
    }
}

impl Index {
    fn of(file: &File) -> Self {
        let (mut pieces, mut cursor, mut spellings) = (Pieces::of(file), Cursor::default(), Vec::new());
        let mut marks = vec![(pieces.bookmark(), cursor)];
        while let Some(piece) = pieces.next() {
            if let Record::Name(_, number, name) = piece.record
                && number == spellings.len()
            {
                spellings.push((piece.at, name.chars().count() as u32));
            }
            cursor.pass(piece, &spellings);
            if pieces.records.offset() / STRIDE > piece.at / STRIDE {
                marks.push((pieces.bookmark(), cursor));
            }
        }
        Self { end: pieces.records.at, names: pieces.records.into_names(), spellings, marks }
    }

    /// The marks up to `at`.
    fn marks_to(&self, at: At) -> &[(Bookmark, Cursor)] {
        &self.marks[..self.marks.partition_point(|(mark, _)| mark.at <= at)]
    }
}

impl File {
    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::of(self))
    }

    /// The pieces from a bookmark that start before `end`.
    fn pieces(&self, from: &Bookmark, end: At) -> impl Iterator<Item = Piece<'_>> + use<'_> {
        let index = self.index();
        let names = &index.names[..index.spellings.partition_point(|spelling| spelling.0 < from.at)];
        let (mut pieces, end) = (Pieces::resume(self, from, names), end.min(index.end));
        std::iter::from_fn(move || if pieces.records.offset() < end { pieces.next() } else { None })
    }

    /// Whether the record at `at` is a `:>`.
    pub fn binds_at(&self, at: At) -> bool {
        self.bytes.get(at as usize).is_some_and(|tag| tag & 0xF == kind::BIND)
    }

    /// The listing around the record at `at`, where that starts in it, and where in the whole listing.
    pub fn excerpt(&self, at: At) -> Option<(Source, usize, Cursor)> {
        let index = self.index();
        let marks = index.marks_to(at);
        let (mark, cursor) = marks.last().filter(|_| at <= index.end)?;
        let mut cursor = *cursor;
        let mut pieces = self.pieces(mark, At::MAX).peekable();
        while let Some(piece) = pieces.next_if(|piece| piece.at < at) {
            cursor.pass(piece, &index.spellings);
        }
        let gap = pieces.peek().map_or("", |piece| piece.gap);
        cursor.column += gap.len();
        let mut text = self.text_before(at, marks);
        let start = text.len() + gap.len();
        while text.len() < start + REACH
            && let Some(piece) = pieces.next()
        {
            piece.append_to(&mut text, Part::Head(REACH));
        }
        Some((Source::new(&self.name, text), start, cursor))
    }

    fn text_before(&self, mut at: At, marks: &[(Bookmark, Cursor)]) -> String {
        let mut earlier = marks.iter().rev().flat_map(|(mark, _)| {
            let end = std::mem::replace(&mut at, mark.at);
            self.pieces(mark, end).collect::<Vec<_>>().into_iter().rev()
        });
        let mut text = String::new();
        while text.len() < REACH
            && !text.contains('\n')
            && let Some(piece) = earlier.next()
        {
            let mut longer = String::new();
            piece.append_to(&mut longer, Part::Tail(REACH));
            text = longer + &text;
        }
        text
    }

    /// The text of the term from `at` to `end`, and the memory that it takes.
    pub fn quote(&self, at: At, end: At) -> Result<(String, Held)> {
        let mut quoted = Quoted::default();
        if (HEADER..self.bytes.len()).contains(&(at as usize)) {
            for piece in self.pieces(&Bookmark::outermost(at), end) {
                // The reason for a failure is kept in `refusal`.
                if quoted.write_str(piece.gap).and_then(|()| piece.write(&mut quoted, Part::WHOLE)).is_err() {
                    break;
                }
            }
        }
        quoted.refusal.map_or(Ok((quoted.text, quoted.held)), Err)
    }
}

/// Text that grows under the meter.
#[derive(Default)]
struct Quoted {
    text: String,
    held: Held,
    refusal: Option<Signal>,
}

impl Quoted {
    fn push(&mut self, part: &str) -> Result {
        let Self { text, held, .. } = self;
        if text.capacity() - text.len() < part.len() {
            text.reserve_exact(held.grow::<u8>(text.len(), text.capacity(), part.len())?);
        }
        text.push_str(part);
        meter::tick(1 + meter::text_cost(part.len()))
    }
}

impl Write for Quoted {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        self.push(part).map_err(|signal| {
            self.refusal = Some(signal);
            fmt::Error
        })
    }
}
