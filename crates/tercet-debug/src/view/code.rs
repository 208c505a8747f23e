//! The pane of source text, or of disassembly where there is none.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tercet::{Frame, Place, Position};

use super::theme::{ALARM, FAINT, NAME, NEXT, NUMBER, TEXT, span};
use crate::points::Breakpoint;
use crate::target::{Instruction, Kind, Target};
use crate::{Debugger, hecvm};

/// Where the machine stands.
enum Here {
    Source(Place),
    Address(u64),
}

pub struct Code {
    /// The bytes of each line of the source.
    lines: Vec<Range<usize>>,
    here: Here,
    has_ended: bool,
    /// How many rows the chosen one lies below the current one.
    pub cursor: i64,
}

impl Code {
    pub fn new(target: &dyn Target) -> Self {
        let lines = target.source().into_iter().flat_map(|source| source.text().split_inclusive('\n'));
        let lines = lines.scan(0, |end, line| {
            Some(std::mem::replace(end, *end + line.len())).map(|start| start..start + line.trim_end().len())
        });
        let here = target.source().map_or(Here::Address(0), |source| Here::Source(source.place(0..0)));
        Self { lines: lines.collect(), here, has_ended: false, cursor: 0 }
    }

    /// Moves to the next instruction or, if that is not in the program's text, to the call that led there.
    pub fn follow(&mut self, next: Option<&Position>, frames: &[Frame]) {
        self.has_ended = next.is_none();
        let file = frames.last().and_then(|outermost| outermost.place.as_ref()).map(|place| &place.file);
        let mut places = frames.iter().filter_map(|frame| frame.place.as_ref());
        match next {
            Some(&Position { place: None, address: Some(address), .. }) => self.here = Here::Address(address),
            Some(Position { place: Some(place), address: Some(_), .. }) => {
                self.here = Here::Source(place.clone())
            }
            Some(_) if let Some(place) = places.find(|place| Some(&place.file) == file) => {
                self.here = Here::Source(place.clone())
            }
            _ => {}
        }
    }

    pub fn title(&self) -> &'static str {
        if matches!(self.here, Here::Source(_)) { "source" } else { "disassembly" }
    }

    /// What `break` calls the row at this distance from the current one, if there is such a row.
    fn place_at(&self, target: &dyn Target, distance: i64) -> Option<String> {
        match &self.here {
            Here::Source(place) => {
                let line = place.line.checked_add_signed(distance as isize);
                line.filter(|line| (1..=self.lines.len()).contains(line)).map(|line| line.to_string())
            }
            &Here::Address(address) => {
                Some(format!("*{}", target.disassemble(address, distance..distance + 1).pop()??.address))
            }
        }
    }

    pub fn move_cursor(&mut self, target: &dyn Target, by: i64) {
        self.cursor += if self.place_at(target, self.cursor + by).is_some() { by } else { 0 };
    }

    fn breakpoint_at<'a>(&self, debugger: &'a Debugger, distance: i64) -> Option<&'a Breakpoint> {
        let place = self.place_at(debugger.target(), distance)?;
        debugger.points().breakpoints.iter().find(|breakpoint| match place.strip_prefix('*') {
            Some(address) => breakpoint.spots.iter().any(|spot| spot.to_string() == address),
            None => breakpoint.line == place.parse().ok(),
        })
    }

    /// The command that sets or clears a breakpoint on the chosen row.
    pub fn toggle(&self, debugger: &Debugger) -> String {
        match self.breakpoint_at(debugger, self.cursor) {
            Some(breakpoint) => format!("delete {}", breakpoint.id),
            None => format!("break {}", self.place_at(debugger.target(), self.cursor).unwrap_or_default()),
        }
    }

    /// The rows around the chosen one.
    pub fn rows(&self, debugger: &Debugger, width: u16, height: u16) -> Vec<Line<'static>> {
        let (target, height) = (debugger.target(), i64::from(height));
        let exists = |distance: &i64| self.place_at(target, *distance).is_some();
        let below = (self.cursor + 1..).take(height as usize).take_while(exists).count() as i64;
        let above = (1..=(height / 2).max(height - 1 - below))
            .take_while(|up| exists(&(self.cursor - up)))
            .count() as i64;
        let row = |distance: i64| {
            let is_current = distance == 0 && !self.has_ended;
            let dot = span(if self.breakpoint_at(debugger, distance).is_some() { "●" } else { " " }, ALARM);
            let arrow = span(if is_current { "▶ " } else { "  " }, Style::new().cyan());
            let margin = if distance == self.cursor && distance != 0 {
                Style::new().reversed()
            } else if is_current {
                Style::new().bold()
            } else {
                FAINT
            };
            let (number, text) = match &self.here {
                Here::Source(place) => self.source_row(target, place, distance, width),
                &Here::Address(address) => disassembled(
                    target,
                    target.disassemble(address, distance..distance + 1).pop()??,
                    is_current,
                    width,
                ),
            };
            Some(Line::from([vec![dot, span(number, margin), arrow], text].concat()))
        };
        (self.cursor - above..).take(height as usize).take_while(exists).filter_map(row).collect()
    }

    fn source_row(
        &self,
        target: &dyn Target,
        place: &Place,
        distance: i64,
        width: u16,
    ) -> (String, Vec<Span<'static>>) {
        let line = place.line.saturating_add_signed(distance as isize);
        let text = target.source().map_or("", |source| &source.text()[self.lines[line - 1].clone()]);
        let number = format!("{line:>0$}", self.lines.len().to_string().len());
        let length = place.excerpt[place.marked.clone()].chars().count().max(1);
        let next =
            if distance == 0 && !self.has_ended { place.column - 1..place.column - 1 + length } else { 0..0 };
        let room = usize::from(width).saturating_sub(number.len() + 3);
        // A term that lies beyond the edge is brought into view.
        let hidden = next.end.saturating_sub(room).min(next.start);
        let characters = coloured(text, target.kind()).enumerate().skip(hidden).take(room);
        let spans = characters.map(|(column, (character, style))| {
            let text = if character == '\t' { "  ".into() } else { character.to_string() };
            span(text, if next.contains(&column) { NEXT } else { style })
        });
        (number, spans.collect())
    }
}

fn disassembled(
    target: &dyn Target,
    instruction: Instruction,
    is_next: bool,
    width: u16,
) -> (String, Vec<Span<'static>>) {
    let Instruction { address, bytes, text, label, .. } = instruction;
    let is_octopus = matches!(target.kind(), Kind::Octopus(_));
    let padding = " ".repeat(if is_octopus { 17_usize } else { 24 }.saturating_sub(text.len()) + 1);
    let mut spans = if is_next {
        vec![span(&text, NEXT)]
    } else {
        coloured(&text, target.kind()).map(|(character, style)| span(character.to_string(), style)).collect()
    };
    spans.push(span(padding, FAINT));
    spans.extend(label.map(|label| span(label + " ", NAME)));
    spans.extend((is_octopus || width > 70).then(|| span(hecvm::hex(&bytes), FAINT)));
    (if is_octopus { format!("{address:02X}") } else { format!("{address:5}") }, spans)
}

/// Each character of a line, with a style for the kind of token that it seems to be in.
fn coloured<'a>(line: &'a str, kind: Kind<'_>) -> impl Iterator<Item = (char, Style)> + use<'a> {
    let comment = match kind {
        Kind::Bund(_) => "//",
        Kind::Hec(_) => "#",
        Kind::Octopus(_) => ";",
    };
    let is_gap = |character: char| character.is_whitespace() || "[]{}(),".contains(character);
    let (mut end, mut style) = (0, Style::new());
    line.char_indices().map(move |(at, character)| {
        if at >= end {
            let rest = &line[at..];
            let token = &rest[..rest.find(is_gap).unwrap_or(rest.len())];
            let (length, its_style) = match character {
                _ if rest.starts_with(comment) => (rest.len(), FAINT),
                '"' | '\'' => (rest[1..].find(character).map_or(rest.len(), |close| close + 2), TEXT),
                _ if token.trim_start_matches('-').starts_with(|first: char| first.is_ascii_digit()) => {
                    (token.len(), NUMBER)
                }
                _ if token.starts_with([':', '.', '@']) || token.ends_with(':') => (token.len(), NAME),
                _ => (token.len(), Style::new()),
            };
            (end, style) = (at + length, its_style);
        }
        (character, style)
    })
}
