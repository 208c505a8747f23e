//! Records to text, for `disasm` and for the places in messages.

use std::fmt::{self, Display, Write};

use super::records::{Group, Known, Record, Records, Role};
use super::{Dialect, File, HEADER};
use crate::term::At;

/// A record in a file's listing, which is text of its dialect. Source keeps its lines, and JSON has an
/// instruction on each.
#[derive(Clone, Copy)]
pub struct Piece<'a> {
    pub at: At,
    /// What parts it from the piece before.
    pub gap: &'static str,
    pub record: Record<'a>,
    /// In JSON, how many lists are open before it and after it.
    lists: Option<[usize; 2]>,
}

/// How many bytes of a name, a string or an indent to write, and from which end.
#[derive(Clone, Copy)]
pub enum Part {
    Head(usize),
    Tail(usize),
}

impl Part {
    pub const WHOLE: Self = Self::Head(usize::MAX);

    fn of(self, record: Record<'_>) -> Record<'_> {
        match (record, self) {
            (Record::String(text), _) => Record::String(self.of_text(text)),
            (Record::Name(role, number, text), _) => Record::Name(role, number, self.of_text(text)),
            (Record::Line(indent), Self::Head(most) | Self::Tail(most)) => Record::Line(indent.min(most)),
            _ => record,
        }
    }

    fn of_text(self, text: &str) -> &str {
        match self {
            Self::Head(most) => &text[..text.floor_char_boundary(most)],
            Self::Tail(most) => &text[text.floor_char_boundary(text.len().saturating_sub(most))..],
        }
    }
}

/// A point between two pieces, from which they can be read again.
pub struct Bookmark {
    pub at: At,
    brackets: Box<[Group]>,
    needs_gap: bool,
}

impl Bookmark {
    /// For reading a term as if nothing stood around it.
    pub fn outermost(at: At) -> Self {
        Self { at, brackets: Box::default(), needs_gap: false }
    }
}

pub struct Pieces<'a> {
    pub records: Records<'a>,
    is_source: bool,
    needs_gap: bool,
}

impl<'a> Pieces<'a> {
    pub fn of(file: &'a File) -> Self {
        Self { records: Records::of(file), is_source: file.dialect == Dialect::Source, needs_gap: false }
    }

    /// Goes on from a bookmark, with the `names` that are spelled before it.
    pub fn resume(file: &'a File, from: &Bookmark, names: &'a [Known<Box<str>>]) -> Self {
        let records = Records::resume(file, from.at, &from.brackets, names);
        Self { records, needs_gap: from.needs_gap, ..Self::of(file) }
    }

    pub fn bookmark(&self) -> Bookmark {
        Bookmark {
            at: self.records.offset(),
            brackets: self.records.brackets().into(),
            needs_gap: self.needs_gap,
        }
    }
}

impl<'a> Iterator for Pieces<'a> {
    type Item = Piece<'a>;

    fn next(&mut self) -> Option<Piece<'a>> {
        let before = self.records.brackets().len();
        let (record, at) = (self.records.next()?, self.records.at);
        let gap = match (self.is_source, record) {
            // Source text would skip a first line that starts so.
            (true, Record::Name(Role::Call(_), _, name)) if at == HEADER as At && name.starts_with("#!") => {
                " "
            }
            _ if !self.needs_gap => "",
            (true, Record::Line(_)) | (false, Record::Close(_)) => "",
            (true, _) => " ",
            (false, _) if before > 0 => ", ",
            (false, _) => "",
        };
        self.needs_gap =
            !matches!((self.is_source, record), (true, Record::Line(_)) | (false, Record::Open(_)));
        let lists = (!self.is_source).then(|| [before, self.records.brackets().len()]);
        Some(Piece { at, gap, record, lists })
    }
}

impl Piece<'_> {
    pub fn ends_instruction(self) -> bool {
        matches!(self.lists, Some([_, 0]))
    }

    /// Writes it without its gap.
    pub fn write(self, text: &mut impl Write, part: Part) -> fmt::Result {
        let is_word = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
        match (self.lists, self.record) {
            (Some(lists), record) => instruction(text, part.of(record), lists),
            (None, Record::String(atom)) if is_word(atom) => write!(text, ":{}", part.of_text(atom)),
            (None, record) => term(text, part.of(record)),
        }
    }

    /// Writes it with its gap.
    pub fn append_to(self, text: &mut String, part: Part) {
        text.push_str(self.gap);
        self.write(text, part).expect("a String takes any text");
    }
}

impl File {
    /// The whole listing.
    pub fn text(&self) -> String {
        let mut text = String::new();
        Pieces::of(self).for_each(|piece| piece.append_to(&mut text, Part::WHOLE));
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text
    }

    /// A line for each record: its offset, its bytes and its text.
    pub fn table(&self) -> String {
        let (mut pieces, mut table) = (Pieces::of(self).peekable(), String::new());
        while let Some(piece) = pieces.next() {
            let (end, gap) =
                pieces.peek().map_or((self.bytes.len(), ""), |next| (next.at as usize, next.gap));
            let bytes = self.bytes[piece.at as usize..end].iter();
            let bytes: String = bytes.map(|byte| format!("{byte:02X} ")).collect();
            let mut text = String::new();
            Piece { gap: "", ..piece }.append_to(&mut text, Part::WHOLE);
            table += format!("{:8}  {bytes:24} {}{gap}", piece.at, text.trim()).trim_end();
            table.push('\n');
        }
        table
    }
}

fn term(text: &mut impl Write, record: Record<'_>) -> fmt::Result {
    const BLANKS: &str = "                                                                ";
    match record {
        Record::Name(Role::Call(_), _, name) => text.write_str(name),
        Record::Name(Role::Pointer(_), _, name) => write!(text, "`{name}"),
        Record::Name(Role::Bind, _, name) => write!(text, ":> {name}"),
        Record::Name(Role::Assign, _, name) => write!(text, ":= {name}"),
        Record::Name(Role::Enter, _, name) => write!(text, "@{name}"),
        Record::Open(group) => text.write_char(['{', '[', '(', ':'][group as usize]),
        Record::Close(Some(group)) => text.write_char(['}', ']', ')', ';'][group as usize]),
        Record::Line(indent) => {
            write!(text, "\n{}", &BLANKS[..indent % BLANKS.len()])?;
            (0..indent / BLANKS.len()).try_for_each(|_| text.write_str(BLANKS))
        }
        _ => write!(text, "{}", Literal(record)),
    }
}

/// Writes a record of JSON, with so many lists open before and after it.
fn instruction(text: &mut impl Write, record: Record<'_>, [before, after]: [usize; 2]) -> fmt::Result {
    if before == 0 {
        let kind = match record {
            Record::Separator => return text.write_str("{\"type\": \"SEPARATOR\"}\n"),
            Record::Open(Group::Lambda) => return text.write_str("{\"type\": \"LAMBDA\"}\n"),
            Record::Integer(_) => "INTEGER",
            Record::Float(_) => "FLOAT",
            Record::String(_) => "STRING",
            Record::Bool(_) => "BOOLEAN",
            Record::Open(_) => "LIST",
            Record::Name(Role::Pointer(_), ..) => "PTR",
            _ => "CALL",
        };
        write!(text, r#"{{"type": "{kind}", "value": "#)?;
    }
    write!(text, "{}{}", Literal(record), if after == 0 { "}\n" } else { "" })
}

/// A record as a JSON value. Source text reads numbers and strings the same way.
struct Literal<'a>(Record<'a>);

impl Display for Literal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Record::Integer(number) => write!(f, "{number}"),
            Record::Float(number) => write!(f, "{number:?}"),
            Record::Bool(truth) => write!(f, "{truth}"),
            Record::String(text) | Record::Name(_, _, text) => quote(f, text),
            Record::Open(_) => f.write_char('['),
            Record::Close(Some(Group::List)) => f.write_char(']'),
            Record::Close(_) => quote(f, "endlambda"),
            Record::Separator | Record::Line(_) => Ok(()),
        }
    }
}

/// Escapes whatever could steer a terminal, too.
fn quote(f: &mut fmt::Formatter<'_>, text: &str) -> fmt::Result {
    f.write_char('"')?;
    text.chars().try_for_each(|character| match character {
        '"' | '\\' | '\n' | '\r' | '\t' => write!(f, "{}", character.escape_default()),
        '\0'..' ' | '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {
            write!(f, "\\u{:04x}", u32::from(character))
        }
        _ => f.write_char(character),
    })?;
    f.write_char('"')
}
