//! What people and spreadsheets put around a table, and what they put between its cells.
//!
//! RFC 4180 makes every line a row, so a title or a total earns a warning, and only a slot leaves it out.

use super::rows::{LINE_ENDS, OTHER_SEPARATORS, Rows, announcement, lines_in};
use crate::meter;
use crate::signal::Result;
use crate::strides;
use crate::value::{Map, Text};

/// The most lines, and bytes, that are looked at from either end.
const LINES: usize = 10;
const REACH: usize = 1 << 16;

const TOTALS: [&str; 3] = ["total", "totals", "grand total"];

/// Splits where no quote is open.
fn split<'a>(text: &'a str, ends: &[char]) -> impl Iterator<Item = &'a str> {
    let mut is_quoted = false;
    text.split(move |next| {
        is_quoted ^= next == '"';
        !is_quoted && ends.contains(&next)
    })
}

fn is_written(line: &&str) -> bool {
    !line.trim_start_matches(' ').is_empty()
}

fn first_lines<'a>(rows: &Rows<'a>) -> Vec<&'a str> {
    split(&rows.rest[..rows.rest.floor_char_boundary(REACH)], &LINE_ENDS)
        .filter(is_written)
        .take(LINES)
        .collect()
}

/// The cells of a line that are not empty, without their quotes.
fn filled(line: &str, separator: char) -> Vec<&str> {
    split(line, &[separator])
        .map(|cell| cell.trim_matches([' ', '"']))
        .filter(|cell| !cell.is_empty())
        .collect()
}

/// Refuses a table that has another separator than the default: in its first line, or in two under a title.
pub fn check_separator(rows: &Rows<'_>) -> Result {
    if rows.table.slot("separator").is_some() || announcement(rows.text).is_some() {
        return Ok(());
    }
    let (lines, has) =
        (first_lines(rows), |line: &str, wanted: char| split(line, &[wanted]).nth(1).is_some());
    for (index, line) in lines.iter().enumerate().take_while(|(_, line)| !has(line, ',')) {
        let goes_on = |other| index == 0 || lines.get(index + 1).is_some_and(|next| has(next, other));
        if let Some(found) = OTHER_SEPARATORS.into_iter().find(|&other| has(line, other) && goes_on(other)) {
            return Err(rows.wrong_separator(line, found));
        }
    }
    Ok(())
}

/// A warning, if the first line is sparse beside a later one that could be headers, having no numbers.
pub fn title(rows: &Rows<'_>) -> Result<Option<String>> {
    if rows.table.slot("skip").is_some() || !rows.has_headers()? {
        return Ok(None);
    }
    let lines = first_lines(rows);
    let cells: Vec<_> = lines.iter().map(|line| filled(line, rows.separator)).collect();
    let Some(fullest) = (0..cells.len()).rev().max_by_key(|&index| cells[index].len()) else {
        return Ok(None);
    };
    let has_numbers = cells[fullest].iter().any(|cell| cell.parse().is_ok_and(f64::is_finite));
    if fullest == 0 || has_numbers || cells[fullest].len() < 2 * cells[0].len() {
        return Ok(None);
    }
    let place = rows.place(lines[fullest])?;
    Ok(Some(format!("{place} seems to hold the headers: add `:skip {fullest} set`, or `:skip 0 set` if not")))
}

/// A warning, if the last lines are totals or have only separators.
pub fn footer(rows: &Rows<'_>) -> Result<Option<String>> {
    if rows.table.slot("footer").is_some() {
        return Ok(None);
    }
    let is_total =
        |cell: &&str| TOTALS.iter().any(|total| total.eq_ignore_ascii_case(cell.trim_end_matches(':')));
    let end = &rows.rest[rows.rest.ceil_char_boundary(rows.rest.len().saturating_sub(REACH))..];
    // The first line may be cut off, or be the headers.
    let body = &end[end.find(LINE_ENDS).unwrap_or(end.len())..];
    let last = body.rsplit(LINE_ENDS).filter(is_written).take(LINES);
    let is_no_data = |line: &&str| {
        line.contains(rows.separator) && filled(line, rows.separator).first().is_none_or(is_total)
    };
    let Some((count, first)) = (1..).zip(last.take_while(is_no_data)).last() else { return Ok(None) };
    let place = rows.place(first)?;
    Ok(Some(format!(
        "{place} seems to be a total or an empty row, and no data: add `:footer {count} set`, or `:footer 0 set`"
    )))
}

/// The text without the lines that the slot `footer` leaves out.
pub fn without_footer(table: &Map, text: Text) -> Result<Text> {
    let mut kept = text.as_str();
    for _ in 0..lines_in(table, "footer")?.min(text.len()) {
        meter::work(1)?;
        kept = &kept[..strides::final_run(kept, |last| last == ' ' || LINE_ENDS.contains(&last))?];
        kept = &kept[..strides::final_run(kept, |last| !LINE_ENDS.contains(&last))?];
    }
    if kept.len() == text.len() { Ok(text) } else { Text::new(kept) }
}
