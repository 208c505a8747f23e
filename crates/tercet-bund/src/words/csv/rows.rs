//! Rows and cells.

use crate::meter;
use crate::signal::{Kind, Result, Signal, abridged};
use crate::strides;
use crate::value::{Builder, List, Map, Text, Value};
use crate::words::conditionals::optional;
use crate::words::convert::numeral;
use crate::words::{host, lists, strings};

pub const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// What spreadsheets put between cells in the place of a comma.
pub const OTHER_SEPARATORS: [char; 3] = [';', '\t', '|'];

/// The separator that a first line such as `sep=;` names, and where that line ends.
pub fn announcement(text: &str) -> Option<(char, usize)> {
    let mut rest = text.strip_prefix("sep=")?.chars();
    let separator = rest.next()?;
    rest.as_str().starts_with(LINE_ENDS).then_some((separator, text.len() - rest.as_str().len()))
}

/// The number of lines in a slot, or 0.
pub fn lines_in(table: &Map, slot: &str) -> Result<usize> {
    optional(table, slot)?.map_or(Ok(0), |lines| lists::count(lines).map_err(|fault| fault.about(slot)))
}

/// The rows of a text from some offset on. The offset is all its state, so it can rest in a local between rows.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub table: &'a Map,
    pub text: &'a str,
    pub rest: &'a str,
    pub separator: char,
    raw: bool,
}

impl<'a> Rows<'a> {
    pub fn new(table: &'a Map, text: &'a str, offset: usize) -> Result<Self> {
        let (announced, start) = announcement(text).unwrap_or((',', 0));
        let separator = optional::<Text>(table, "separator")?.map_or(Ok(announced), |text| text.parse());
        let Some(separator) = separator.ok().filter(|separator| !matches!(separator, '"' | '\n' | '\r'))
        else {
            return Err(
                Kind::Value.fault("the slot `separator` needs one character, but no quote or line end")
            );
        };
        let raw = optional(table, "raw")?.unwrap_or(false);
        Ok(Self { table, text, rest: &text[offset.max(start)..], separator, raw })
    }

    /// The rows from the first on, after the lines that the slot `skip` leaves out.
    pub fn first(table: &'a Map, text: &'a str) -> Result<Self> {
        let (mut rows, mut skipped) = (Self::new(table, text, 0)?, 0..lines_in(table, "skip")?);
        while rows.has_row()? && skipped.next().is_some() {
            let end = strides::seek(rows.rest, |part| part.find(LINE_ENDS))?;
            meter::work(1 + meter::text_cost(end))?;
            rows.rest = &rows.rest[end..];
        }
        Ok(rows)
    }

    pub fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    /// What a message calls the line in which a part of the text starts.
    pub fn place(&self, part: &str) -> Result<String> {
        let line = strides::last_line(&self.text[..part.as_ptr().addr() - self.text.as_ptr().addr()])?;
        let path = self.table.slot("name").and_then(Value::get).map_or("", Text::as_str);
        Ok(format!("line {line} of `{}`", host::shown(path)))
    }

    #[cold]
    fn malformed(&self, part: &str, problem: &str) -> Signal {
        self.place(part).map_or_else(|limit| limit, |place| Kind::Value.fault(format!("{place} {problem}")))
    }

    #[cold]
    pub fn wrong_separator(&self, part: &str, found: char) -> Signal {
        let (found, expected) = (found.to_string(), self.separator.to_string());
        let problem =
            format!("seems to have {found:?} between its cells, but the slot `separator` means {expected:?}");
        self.malformed(part, &problem)
            .help(format!("add `:separator {found:?} set`, or set it to {expected:?} if this is one column"))
    }

    #[inline(always)]
    fn unindented(&self, text: &'a str) -> Result<&'a str> {
        if text.as_bytes().first() != Some(&b' ') || self.separator == ' ' {
            return Ok(text);
        }
        Ok(&text[strides::seek(text, |part| part.bytes().position(|byte| byte != b' '))?..])
    }

    /// Skips blank lines, and says whether a row follows.
    fn has_row(&mut self) -> Result<bool> {
        let start = self.offset();
        while let after = self.unindented(self.rest)?
            && !self.rest.is_empty()
            && (after.is_empty() || after.starts_with(LINE_ENDS))
        {
            self.rest = &after[strides::seek(after, |part| part.find(|next| !LINE_ENDS.contains(&next)))?..];
            meter::tick(1)?;
        }
        meter::work_on_text(self.offset() - start).map(|()| !self.rest.is_empty())
    }

    fn cell(&mut self) -> Result<Text> {
        let ends_cell = |next| next == self.separator || LINE_ENDS.contains(&next);
        let Some(mut rest) = self.unindented(self.rest)?.strip_prefix('"') else {
            let cell;
            (cell, self.rest) = self.rest.split_at(strides::seek(self.rest, |part| part.find(ends_cell))?);
            return Text::new(cell);
        };
        let mut cell = Builder::new();
        loop {
            meter::work(1)?;
            let (piece, after) = rest.split_at(strides::seek(rest, |part| part.find('"'))?);
            rest = after
                .get(1..)
                .ok_or_else(|| self.malformed(self.rest, "has a quote that is never closed"))?;
            cell.push_str(piece)?;
            let Some(more) = rest.strip_prefix('"') else { break };
            cell.push('"')?;
            rest = more;
        }
        let after = self.unindented(rest)?;
        meter::work_on_text(self.rest.len() - after.len())?;
        let stray = after.chars().next().filter(|&next| !ends_cell(next));
        self.rest = after;
        match stray {
            None => cell.finish(),
            Some(found) if found == ',' || OTHER_SEPARATORS.contains(&found) => {
                Err(self.wrong_separator(after, found))
            }
            Some(_) => Err(self
                .malformed(after, "has text after a closing quote")
                .help("double each quote inside a cell")),
        }
    }

    fn value(&self, cell: Text) -> Result<Value> {
        let bare = strides::trim_ascii(&cell)?;
        Ok(if self.raw {
            cell.into()
        } else if cell.is_empty() {
            Value::NONE
        } else if let Some(number) = numeral::<i64>(bare)? {
            number.into()
        } else if let Some(number) = numeral::<f64>(bare)?.filter(|number| number.is_finite()) {
            number.into()
        } else if bare.eq_ignore_ascii_case("true") || bare.eq_ignore_ascii_case("false") {
            bare.eq_ignore_ascii_case("true").into()
        } else {
            cell.into()
        })
    }

    /// The next row, which is empty only at the end.
    pub fn row(&mut self) -> Result<List> {
        let mut more = self.has_row()?;
        List::collect(std::iter::from_fn(|| {
            let cell = more.then(|| self.cell().and_then(|cell| self.value(cell)))?;
            more = self.rest.strip_prefix(self.separator).map(|rest| self.rest = rest).is_some();
            Some(cell)
        }))
    }

    pub fn has_headers(&self) -> Result<bool> {
        Ok(optional(self.table, "is_header")?.unwrap_or(true))
    }

    /// Reads the first row, unless the table has no headers.
    pub fn headers(&mut self) -> Result<List> {
        if !self.has_headers()? {
            return Ok(List::default());
        }
        let mut as_text = Self { raw: true, ..*self };
        as_text.row().inspect(|_| self.rest = as_text.rest)
    }

    pub fn column(&mut self, name: &Value) -> Result<List> {
        let (headers, name) = (self.headers()?, name.printed()?);
        let Some(index) = position_of(&name, &headers)? else {
            let (name, headers) = (abridged(&name), abridged(&strings::join(Text::new(", ")?, headers)?));
            return Err(Kind::Key
                .fault(format!("the table has no column {name:?}; its headers are {headers:?}"))
                .help("name one of those, or leave out lines above the headers with the slot `skip`"));
        };
        let rows =
            std::iter::from_fn(|| Some(self.row()).filter(|row| !row.as_ref().is_ok_and(List::is_empty)));
        List::collect(rows.map(|row| Ok(row?.get(index).unwrap_or(Value::NONE))))
    }
}

/// The first header that is `name`, spaces around it aside if need be, or else the only one but for case.
fn position_of(name: &Text, headers: &List) -> Result<Option<usize>> {
    let (mut padded, mut recased, mut is_ambiguous) = (None, None, false);
    for (index, header) in headers.iter().enumerate() {
        let Some(header) = header.get::<Text>() else { continue };
        meter::tick(1 + meter::text_cost(header.len()))?;
        let bare = strings::trimmed(header)?;
        if header.is_same(name)? {
            return Ok(Some(index));
        } else if bare == name.as_str() {
            padded.get_or_insert(index);
        } else if bare.eq_ignore_ascii_case(name) {
            is_ambiguous |= recased.replace(index).is_some();
        }
    }
    Ok(padded.or(recased.filter(|_| !is_ambiguous)))
}
