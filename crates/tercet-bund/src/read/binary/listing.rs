//! Records to text, for `disasm` and for the places in messages.

use std::fmt::{self, Display, Write};

use tercet_core::Source;

use super::records::{Group, Record, Records, Role};
use super::{Dialect, File};
use crate::term::At;

/// A file as text of its dialect. Source keeps its lines, and JSON has an instruction on each.
pub struct Listing {
    pub source: Source,
    /// Where each record starts in the file and in the text, and then where both end.
    starts: Vec<(At, u32)>,
}

impl Listing {
    pub(super) fn of(file: &File) -> Self {
        let (mut records, mut text, mut starts) = (Records::of(file), String::new(), Vec::new());
        let (mut lists, mut previous) = (0, Record::Line(0));
        while let Some(record) = records.next() {
            text.push_str(match (file.dialect, previous, record) {
                (Dialect::Source, Record::Line(_), _) | (_, _, Record::Line(_)) => "",
                (Dialect::Source, ..) => " ",
                (_, Record::Open(_), _) | (_, _, Record::Close(_)) => "",
                _ if lists > 0 => ", ",
                _ => "",
            });
            starts.push((records.at, text.len() as u32));
            let written = match file.dialect {
                Dialect::Source => term(&mut text, record),
                Dialect::Instructions => instruction(&mut text, record, &mut lists),
            };
            written.expect("a String takes any text");
            previous = record;
        }
        starts.push((records.at, text.len() as u32));
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        // Source text would skip a first line that starts so.
        if text.starts_with("#!") {
            text.insert(0, ' ');
            starts.iter_mut().for_each(|start| start.1 += 1);
        }
        Self { source: Source::new(&file.name, text), starts }
    }

    /// Where the record at `at` starts in the text.
    pub fn offset(&self, at: At) -> usize {
        let index = self.starts.partition_point(|start| start.0 < at);
        self.starts.get(index).map_or(usize::MAX, |start| start.1 as usize)
    }
}

impl File {
    /// A line for each record: its offset, its bytes and its text.
    pub fn table(&self) -> String {
        let Listing { source, starts } = self.listing();
        let row = |&[(at, from), (end, to)]: &[(At, u32); 2]| {
            let bytes = self.bytes[at as usize..end as usize].iter();
            let bytes: String = bytes.map(|byte| format!("{byte:02X} ")).collect();
            let row = format!("{at:8}  {bytes:24} {}", source.text()[from as usize..to as usize].trim());
            row.trim_end().to_owned() + "\n"
        };
        starts.array_windows().map(row).collect()
    }
}

fn term(text: &mut String, record: Record<'_>) -> fmt::Result {
    let is_word = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    match record {
        Record::String(atom) if is_word(atom) => write!(text, ":{atom}"),
        Record::Name(Role::Call(_), _, name) => text.write_str(name),
        Record::Name(Role::Pointer(_), _, name) => write!(text, "`{name}"),
        Record::Name(Role::Bind, _, name) => write!(text, ":> {name}"),
        Record::Name(Role::Assign, _, name) => write!(text, ":= {name}"),
        Record::Name(Role::Enter, _, name) => write!(text, "@{name}"),
        Record::Open(group) => text.write_char(['{', '[', '(', ':'][group as usize]),
        Record::Close(Some(group)) => text.write_char(['}', ']', ')', ';'][group as usize]),
        Record::Line(indent) => write!(text, "\n{}", " ".repeat(indent)),
        _ => write!(text, "{}", Literal(record)),
    }
}

/// Writes a record of JSON, inside so many `lists`.
fn instruction(text: &mut String, record: Record<'_>, lists: &mut usize) -> fmt::Result {
    if *lists == 0 {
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
    match record {
        Record::Open(_) => *lists += 1,
        Record::Close(Some(Group::List)) => *lists -= 1,
        _ => {}
    }
    write!(text, "{}{}", Literal(record), if *lists == 0 { "}\n" } else { "" })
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
