//! Whether an output is the expected one, and how it differs.

use std::borrow::Cow;

use clap::ValueEnum;
use encoding_rs::UTF_8;
use similar::{Algorithm, ChangeTag};
use tercet::{printable, spelled};

/// Unchanged lines shown on each side of a change.
const CONTEXT: usize = 2;
/// The most lines, and about the most bytes of one line, that a difference shows.
const ROWS: usize = 20;
const WIDTH: usize = 160;
/// How many lines after the first wrong one are matched up, which bounds the work.
const WINDOW: usize = 500;

/// How closely an output must match.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Comparison {
    /// As text: CRLF is LF, and a byte-order mark only picks the encoding
    Text,
    /// As text, without white space at the ends of lines or blank lines at the end
    Trimmed,
    /// Byte for byte, and the input is passed on untouched
    Exact,
}

/// How an output is wrong.
pub struct Mismatch {
    /// The first line that differs, from 1.
    pub line: usize,
    /// A cause that is easy to overlook.
    pub hint: Option<&'static str>,
    /// Lines that are safe to show: `-` expected, `+` printed.
    pub difference: String,
}

impl Comparison {
    /// What a program reads from an input file. Bytes that are no text stay as they are.
    pub fn input(self, file: Vec<u8>) -> Vec<u8> {
        match UTF_8.decode(&file) {
            (text, _, false) if self != Self::Exact => text.replace("\r\n", "\n").into(),
            _ => file,
        }
    }

    pub fn mismatch(self, expected: &[u8], printed: &[u8]) -> Option<Mismatch> {
        let (old, new) = (self.canonical(expected), self.canonical(printed));
        if old == new {
            return None;
        }
        let hint = if Self::Trimmed.canonical(expected) == Self::Trimmed.canonical(printed) {
            Some("only line ends or trailing white space differ, which --compare trimmed accepts")
        } else if old.contains(&b'\r') && !old.contains(&b'\n') {
            Some("the expected file ends its lines with CR alone; save it with LF or CRLF")
        } else if old.is_empty() {
            Some("the expected file is empty")
        } else if str::from_utf8(&old).is_err() && str::from_utf8(&new).is_ok() {
            Some("the expected file is not UTF-8")
        } else {
            None
        };
        let same = lines(&old).zip(lines(&new)).take_while(|(old, new)| old == new).count();
        Some(Mismatch { line: same + 1, hint, difference: difference(&old, &new, same) })
    }

    /// The form in which outputs that match are equal.
    fn canonical(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Exact {
            return bytes.into();
        }
        let (text, _, malformed) = UTF_8.decode(bytes);
        let mut plain = Vec::with_capacity(bytes.len());
        for line in lines(if malformed { bytes } else { text.as_bytes() }) {
            let content =
                if self == Self::Trimmed { Some(line.trim_ascii_end()) } else { line.strip_suffix(b"\r\n") };
            plain.extend_from_slice(content.unwrap_or(line));
            plain.extend(content.map(|_| b'\n'));
        }
        if self == Self::Trimmed {
            plain.truncate(plain.trim_ascii_end().len());
            plain.extend((!plain.is_empty()).then_some(b'\n'));
        }
        plain.into()
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

/// The first changes between two texts, which start with `same` equal lines.
fn difference(old: &[u8], new: &[u8], same: usize) -> String {
    let skipped = same.saturating_sub(CONTEXT);
    // Lines near the cut may have lost their partners, so only the first half is shown.
    let [old, new] = [old, new].map(|text| lines(text).skip(skipped).take(2 * WINDOW).collect::<Vec<_>>());
    let first_wrong = old.get(same - skipped).zip(new.get(same - skipped));
    let column =
        first_wrong.map_or(0, |(old, new)| old.iter().zip(*new).take_while(|(old, new)| old == new).count());

    let mut operations = similar::capture_diff_slices(Algorithm::Myers, &old, &new);
    operations.retain(|operation| operation.old_range().start.max(operation.new_range().start) < WINDOW);
    let mut rows = Vec::new();
    for operation in similar::group_diff_ops(operations, CONTEXT).concat() {
        // A long run of expected lines must leave room for what was printed instead.
        let changes: Vec<_> = operation.iter_changes(&old, &new).collect();
        for run in changes.chunk_by(|left, right| left.tag() == right.tag()) {
            rows.extend(run.iter().take(ROWS / 4).map(|change| {
                let index =
                    if change.tag() == ChangeTag::Delete { change.old_index() } else { change.new_index() };
                let number = skipped + index.unwrap_or_default() + 1;
                format!("{}{number:>5} | {}\n", change.tag(), excerpt(change.value(), column))
            }));
            rows.extend((run.len() > ROWS / 4).then(|| format!("{}      …\n", run[0].tag())));
        }
    }
    if rows.len() > ROWS {
        rows.splice(ROWS.., ["       …\n".into()]);
    }
    rows.concat()
}

/// A line, or the part of a long one that lies around `column`.
fn excerpt(line: &[u8], column: usize) -> String {
    let (content, end) = line.strip_suffix(b"\n").map_or((line, " (no line end)"), |content| (content, ""));
    let text = spelled(content);
    let start =
        text.floor_char_boundary(column.saturating_sub(WIDTH / 2).min(text.len().saturating_sub(WIDTH)));
    let stop = text.floor_char_boundary(start + WIDTH + 3);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    format!("{}{}{}{end}", cut(start > 0), printable(&text[start..stop]), cut(stop < text.len()))
}
