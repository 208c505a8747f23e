//! Tables in the format of RFC 4180.

use super::conditionals::{self, conditional, optional, required};
use super::convert::numeral;
use super::declare::{routines, words};
use super::host;
use super::table::part;
use crate::meter;
use crate::signal::{Kind, Result, Signal, abridged};
use crate::value::{Builder, List, Map, Text, Value};

const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// What spreadsheets put between cells in the place of a comma.
const OTHER_SEPARATORS: [char; 3] = [';', '\t', '|'];

/// The separator that a first line such as `sep=;` names, and where that line ends.
fn announcement(text: &str) -> Option<(char, usize)> {
    let mut rest = text.strip_prefix("sep=")?.chars();
    let separator = rest.next()?;
    rest.as_str().starts_with(LINE_ENDS).then_some((separator, text.len() - rest.as_str().len()))
}

/// The rows of a text from some offset on. The offset is all its state, so it can rest in a local between rows.
#[derive(Clone, Copy)]
struct Rows<'a> {
    table: &'a Map,
    text: &'a str,
    rest: &'a str,
    separator: char,
    raw: bool,
}

impl<'a> Rows<'a> {
    fn new(table: &'a Map, text: &'a str, offset: usize) -> Result<Self> {
        let (announced, start) = announcement(text).unwrap_or((',', 0));
        let separator = optional::<Text>(table, "separator")?.map_or(Ok(announced), |text| text.parse());
        let Some(separator) = separator.ok().filter(|separator| !matches!(separator, '"' | '\n' | '\r'))
        else {
            return Err(
                Kind::Value.fault("the slot `separator` needs one character, but no quote or line end")
            );
        };
        Ok(Self {
            table,
            text,
            rest: &text[offset.max(start)..],
            separator,
            raw: optional(table, "raw")?.unwrap_or(false),
        })
    }

    fn offset(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    #[cold]
    fn malformed(&self, problem: &str) -> Signal {
        let line = memchr::memchr_iter(b'\n', &self.text.as_bytes()[..self.offset()]).count() + 1;
        let path = self.table.slot("name").and_then(Value::get).map_or("", Text::as_str);
        Kind::Value.fault(format!("line {line} of `{}` {problem}", abridged(path)))
    }

    #[cold]
    fn wrong_separator(&self, found: char) -> Signal {
        let (found, expected) = (found.to_string(), self.separator.to_string());
        self.malformed(&format!(
            "seems to have {found:?} between its cells, but the slot `separator` means {expected:?}"
        ))
        .help(format!("add `:separator {found:?} set`, or set it to {expected:?} if this is one column"))
    }

    fn unindented(&self, text: &'a str) -> &'a str {
        text.trim_start_matches(|next| next == ' ' && next != self.separator)
    }

    /// Skips blank lines, and says whether a row follows.
    fn has_row(&mut self) -> Result<bool> {
        let start = self.offset();
        while let after = self.unindented(self.rest)
            && !self.rest.is_empty()
            && (after.is_empty() || after.starts_with(LINE_ENDS))
        {
            self.rest =
                &after[crate::strides::seek(after, |piece| piece.find(|next| !LINE_ENDS.contains(&next)))?..];
            meter::tick(1)?;
        }
        meter::work_on_text(self.offset() - start).map(|()| !self.rest.is_empty())
    }

    /// Refuses a table that has another separator than the default: in its first line, or in two under a title.
    fn check_separator(&self) -> Result {
        /// The most lines, and bytes, that are looked at.
        const LEADING: usize = 10;
        const REACH: usize = 1 << 20;
        if self.table.slot("separator").is_some() || announcement(self.text).is_some() {
            return Ok(());
        }
        let has =
            |line: &str, wanted: char| line.split('"').step_by(2).any(|unquoted| unquoted.contains(wanted));
        let start = &self.rest[..self.rest.floor_char_boundary(REACH)];
        let lines: Vec<_> = start.split(LINE_ENDS).filter(|line| !line.is_empty()).take(LEADING).collect();
        for (index, line) in lines.iter().enumerate().take_while(|(_, line)| !has(line, ',')) {
            let goes_on = |other| index == 0 || lines.get(index + 1).is_some_and(|next| has(next, other));
            if let Some(found) =
                OTHER_SEPARATORS.into_iter().find(|&other| has(line, other) && goes_on(other))
            {
                let start = line.as_ptr().addr() - self.text.as_ptr().addr();
                return Err(Self { rest: &self.text[start..], ..*self }.wrong_separator(found));
            }
        }
        Ok(())
    }

    fn cell(&mut self) -> Result<Text> {
        let ends_cell = |next| next == self.separator || LINE_ENDS.contains(&next);
        let Some(mut rest) = self.unindented(self.rest).strip_prefix('"') else {
            let cell;
            (cell, self.rest) =
                self.rest.split_at(crate::strides::seek(self.rest, |piece| piece.find(ends_cell))?);
            return Text::new(cell);
        };
        let mut cell = Builder::new();
        loop {
            meter::work(1)?;
            let piece;
            (piece, rest) =
                rest.split_once('"').ok_or_else(|| self.malformed("has a quote that is never closed"))?;
            cell.push_str(piece)?;
            let Some(more) = rest.strip_prefix('"') else { break };
            cell.push('"')?;
            rest = more;
        }
        let after = self.unindented(rest);
        meter::work_on_text(self.rest.len() - after.len())?;
        let stray = after.chars().next().filter(|&next| !ends_cell(next));
        self.rest = after;
        match stray {
            None => cell.finish(),
            Some(found) if found == ',' || OTHER_SEPARATORS.contains(&found) => {
                Err(self.wrong_separator(found))
            }
            Some(_) => {
                Err(self.malformed("has text after a closing quote").help("double each quote inside a cell"))
            }
        }
    }

    fn value(&self, cell: Text) -> Result<Value> {
        let bare = cell.trim_ascii();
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
    fn row(&mut self) -> Result<List> {
        let mut more = self.has_row()?;
        List::collect(std::iter::from_fn(|| {
            let cell = more.then(|| self.cell().and_then(|cell| self.value(cell)))?;
            more = self.rest.strip_prefix(self.separator).map(|rest| self.rest = rest).is_some();
            Some(cell)
        }))
    }

    /// Reads the first row, unless the table has no headers.
    fn headers(&mut self) -> Result<List> {
        self.has_row()?;
        self.check_separator()?;
        if !optional(self.table, "is_header")?.unwrap_or(true) {
            return Ok(List::default());
        }
        let mut as_text = Self { raw: true, ..*self };
        as_text.row().inspect(|_| self.rest = as_text.rest)
    }

    fn column(&mut self, name: &Value) -> Result<List> {
        let (headers, name) = (self.headers()?, name.printed()?);
        let find = |tidy: fn(&str) -> &str| {
            headers
                .iter()
                .position(|header| header.get::<Text>().is_some_and(|header| tidy(header) == &*name))
        };
        let Some(index) = find(|header| header).or_else(|| find(str::trim)) else {
            let (name, headers) =
                (abridged(&name), abridged(&super::strings::join(Text::new(", ")?, headers)?));
            return Err(
                Kind::Key.fault(format!("the table has no column {name:?}; its headers are {headers:?}"))
            );
        };
        let rows =
            std::iter::from_fn(|| Some(self.row()).filter(|row| !row.as_ref().is_ok_and(List::is_empty)));
        List::collect(rows.map(|row| Ok(row?.get(index).unwrap_or(Value::NONE))))
    }
}

words! {
    /// A Conditional on which `!` reads a CSV file, and runs the slot `lambda` on each row as a List; or once, on
    /// the column whose header is in `column`. It also reads the slots `separator`, `is_header` and `raw`, and
    /// needs `--allow-read`.
    ["csv"] "path -- m"
    example r#""sales.csv" csv :separator ";" set"# => "{ type=csv ::  name=sales.csv ::  separator=; :: }";
    fn table(path: Text) -> Result<Map> {
        conditional("csv", Some(path))
    }

    /// The text of a table's file.
    [] "m -- s" .closed().waits();
    fn read_table(&mut vm, table: Map) -> Result<Text> {
        host::read_file(vm, &required::<Text>(&table, "name")?)
    }

    /// The next List for the lambda, the offset after it, and whether there was one. It starts from −1.
    [] "m s offset -- l offset b";
    fn next_list(table: Map, text: Text, offset: i64) -> Result<(List, i64, bool)> {
        let mut rows = Rows::new(&table, &text, offset.max(0) as usize)?;
        if offset < 0 {
            if let Some(name) = table.slot("column") {
                return Ok((rows.column(name)?, text.len() as i64, true));
            }
            rows.headers()?;
        }
        let row = rows.row()?;
        let found = !row.is_empty();
        Ok((row, rows.offset() as i64, found))
    }
}

routines! {
    /// `!` on `csv`.
    [] "m --";
    fn run_table(code, Map) {
        let table = code.bind()?;
        code.read(&[table])?;
        code.call(part!(read_table))?;
        code.push(-1)?;
        let (offset, text) = (code.bind()?, code.bind()?);
        code.repeat(|code, end| {
            code.read(&[table, text, offset])?;
            code.call(part!(next_list))?;
            let found = code.bind()?;
            code.assign(offset)?;
            code.read(&[found])?;
            code.branch(false, end)?;
            conditionals::run(code, table, "lambda")
        })?;
        code.word("drop")
    }
}
