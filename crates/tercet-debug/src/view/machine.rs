//! The pane of the machine's state, in which what the last step changed is marked.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tercet::Section;
use tercet::hec::Hec;
use tercet::hec::register::{self, FP, HS, SP};
use tercet::octopus::Octopus;

use super::theme::{ACCENT, CHANGED, FAINT, NAME, NEXT, rule, span};
use crate::hecvm;
use crate::target::{Kind, Target};

/// More rows than any terminal shows.
const ROWS: usize = 128;

/// How far a key scrolls memory, in bytes.
const PAGE: usize = 64;

/// What can be seen of a machine at one step.
pub struct Snapshot {
    pub step: u64,
    sections: Vec<Section>,
    /// The address of the part of memory that is shown, and its bytes.
    start: usize,
    memory: Vec<u8>,
}

impl Snapshot {
    pub fn first(target: &dyn Target) -> Self {
        let start = if let Kind::Hec(machine) = target.kind() { machine.core().register(HS) } else { 0 };
        Self::at(target, start as usize)
    }

    /// The same parts of a machine at another step.
    pub fn again(&self, target: &dyn Target) -> Self {
        Self::at(target, self.start)
    }

    fn at(target: &dyn Target, start: usize) -> Self {
        let memory = target.memory()[start..].iter().take(16 * ROWS).copied().collect();
        Self { step: target.steps(), sections: target.sections(ROWS), start, memory }
    }

    /// Moves through HEC's memory, and round its ends.
    pub fn scroll(&mut self, target: &dyn Target, down: bool) {
        if let (Kind::Hec(_), size) = (target.kind(), target.memory().len()) {
            *self = Self::at(target, (self.start + if down { PAGE } else { size - PAGE % size }) % size);
        }
    }

    fn rows(&self, title: &str) -> &[(String, String)] {
        self.sections.iter().find(|section| section.title == title).map_or(&[], |section| &section.rows)
    }
}

/// Draws a state against the one a step earlier.
pub struct Painter<'a> {
    pub now: &'a Snapshot,
    pub before: Option<&'a Snapshot>,
    pub width: u16,
    pub height: usize,
}

impl Painter<'_> {
    pub fn paint(&self, target: &dyn Target) -> Vec<Line<'static>> {
        match target.kind() {
            Kind::Bund(_) => self.bund(),
            Kind::Hec(machine) => self.hec(machine),
            Kind::Octopus(machine) => self.octopus(machine),
        }
    }

    fn style(&self, title: &str, row: &(String, String), usual: Style) -> Style {
        if self.before.is_some_and(|before| !before.rows(title).contains(row)) { CHANGED } else { usual }
    }

    fn byte_style(&self, index: usize) -> Style {
        match self.now.memory[index] {
            byte if self.before.is_some_and(|before| before.memory.get(index) != Some(&byte)) => CHANGED,
            0 => FAINT,
            _ => Style::new(),
        }
    }

    fn bund(&self) -> Vec<Line<'static>> {
        let is_shown = |section: &&Section| !section.rows.is_empty() || section.title != "call stack";
        let mut sections: Vec<_> = self.now.sections.iter().filter(is_shown).collect();
        // However many stacks there are, the locals and the workbench stay in view.
        let others = sections.iter().rposition(|section| section.title == "workbench").unwrap_or(0);
        let omitted = sections.drain(others.min((self.height / 2).saturating_sub(4).max(1))..others).count();
        // The current stack keeps some room, so that the rest does not jump about at each step.
        let wanted = |(index, section): (usize, &&Section)| {
            section.rows.len().max(if index == 0 { self.height / 3 } else { 1 })
        };
        let wanted: Vec<_> = sections.iter().enumerate().map(wanted).collect();
        let fits = |most: &usize| {
            wanted.iter().map(|rows| 1 + rows.min(most)).sum::<usize>() + omitted.min(1) <= self.height
        };
        let most = (1..=self.height).rev().find(fits).unwrap_or(1);
        let mut lines = Vec::new();
        for (index, (Section { title, rows }, room)) in sections.into_iter().zip(wanted).enumerate() {
            if title == "workbench" && omitted > 0 {
                lines.push(span("… and more of the ring", FAINT).into());
            }
            let is_new = index == 0
                && self
                    .before
                    .is_some_and(|before| before.sections.first().is_some_and(|first| first.title != *title));
            let is_resting = index > 0 && (title.starts_with("stack ") || title.starts_with("vars "));
            lines.push(rule(
                title,
                self.width,
                if is_new {
                    CHANGED
                } else if is_resting {
                    NAME
                } else {
                    ACCENT
                },
            ));
            let (end, margin) = (
                lines.len() + room.min(most),
                rows.iter().map(|(name, _)| name.chars().count().min(16)).max(),
            );
            for row in rows.iter().take(most) {
                let name = format!(" {:>1$}  ", row.0, margin.unwrap_or(0));
                let is_height = row.0.bytes().all(|byte| byte.is_ascii_digit());
                let value = String::from_iter(row.1.chars().take(self.width.into()));
                lines.push(Line::from(vec![
                    span(name, if is_height { FAINT } else { NAME }),
                    span(value, self.style(title, row, Style::new())),
                ]));
            }
            lines.extend(rows.is_empty().then(|| span(" empty", FAINT).into()));
            lines.resize(end, Line::default());
        }
        lines
    }

    fn hec(&self, machine: &Hec) -> Vec<Line<'static>> {
        let mut lines = vec![rule("registers", self.width, ACCENT)];
        lines.extend(self.registers());
        let masked = self.now.rows("registers").last().filter(|row| row.1 == "disabled");
        lines.extend(
            masked.map(|row| span("interrupts disabled", self.style("registers", row, FAINT)).into()),
        );
        lines.push(rule("frame", self.width, ACCENT));
        let room = (self.height.saturating_sub(lines.len() + 1) * 3 / 5).min(16);
        let end = lines.len() + room;
        let (core, members) = (machine.core(), hecvm::members(machine));
        for row in self.now.rows("stack").iter().take(room) {
            let is_here = |address: u64| address.to_string() == row.0;
            let pointers = [SP, FP]
                .into_iter()
                .filter(|&slot| is_here(core.register(slot)))
                .map(|slot| register::name(slot).to_string());
            let slots = members
                .iter()
                .filter(|slot| slot.kind.is_slot() && is_here(core.register(FP).wrapping_add(slot.value)));
            let names = pointers
                .chain(slots.filter_map(|slot| Some(core.program().symbols()?.name(slot).into_owned())));
            let names = String::from_iter(names.map(|name| format!("  {name}")));
            let value = span(&row.1, self.style("stack", row, Style::new()));
            lines.push(Line::from(vec![span(format!("{:>6}  ", row.0), FAINT), value, span(names, NAME)]));
        }
        lines.extend(self.now.rows("stack").is_empty().then(|| span(" empty", FAINT).into()));
        lines.resize(end, Line::default());
        lines.push(rule("memory", self.width, ACCENT));
        let in_a_row = if self.width >= 73 { 16 } else { 8 };
        for (bytes, first) in self.now.memory.chunks(in_a_row).zip((0..).step_by(in_a_row)).take(self.height)
        {
            let mut spans = vec![span(format!("{:>6} ", self.now.start + first), FAINT)];
            spans.extend((first..).zip(bytes).flat_map(|(index, byte)| {
                [Span::raw(" "), span(format!("{byte:02X}"), self.byte_style(index))]
            }));
            spans.push(span(
                format!("{:1$}{2}", "", 3 * (in_a_row - bytes.len()) + 2, hecvm::characters(bytes)),
                FAINT,
            ));
            lines.push(spans.into());
        }
        lines
    }

    /// HEC's registers in columns. Where room is short, the fixed ones and those at 0 beyond `$R9` are left out.
    fn registers(&self) -> Vec<Line<'static>> {
        const CELL: usize = 14;
        let all = ["registers", "floats", "doubles"]
            .into_iter()
            .flat_map(|title| self.now.rows(title).iter().map(move |row| (title, row)));
        let mut lines: Vec<Line<'_>> = Vec::new();
        for (title, row) in all {
            let (Some(slot), is_zero) = (register::parse(&row.0), matches!(row.1.as_str(), "0" | "0.0"))
            else {
                continue;
            };
            let style = self.style(title, row, if is_zero { FAINT } else { Style::new() });
            let is_dull = (FP + 1..=register::TOP).contains(&slot) || slot > register::r(9) && style == FAINT;
            if is_dull && self.height < 36 {
                continue;
            }
            let cells = (row.1.len() + 6).div_ceil(CELL) * CELL;
            let spans = [
                span(format!("{:5}", row.0), NAME),
                span(&row.1, style),
                span(" ".repeat(cells - 5 - row.1.len()), FAINT),
            ];
            match lines.last_mut().filter(|line| line.width() + cells <= usize::from(self.width) + 1) {
                Some(line) => line.spans.extend(spans),
                None => lines.push(Vec::from(spans).into()),
            }
        }
        lines
    }

    fn octopus(&self, machine: &Octopus) -> Vec<Line<'static>> {
        const NAMES: &str = "r0 r1 r2 r3 r4 sp ra pc r8 r9 10 11 12 13 14 15";
        let is_roomy = self.width >= 70;
        let gap = || Span::raw(if is_roomy { "  " } else { " " });
        let row = |margin: String, cells: &mut dyn Iterator<Item = Span<'static>>| {
            Line::from_iter(std::iter::once(span(margin, FAINT)).chain(cells.flat_map(|cell| [gap(), cell])))
        };
        let (registers, devices) = (self.now.rows("registers"), self.now.rows("devices"));
        let value = |row: &(String, String)| {
            span(&row.1, self.style("registers", row, if row.1 == "00" { FAINT } else { Style::new() }))
        };
        let mut signals = Vec::new();
        for row in registers
            .last()
            .into_iter()
            .map(|flag| ("registers", flag))
            .chain(devices.iter().map(|device| ("devices", device)))
        {
            let (style, (name, value)) = (self.style(row.0, row.1, Style::new()), row.1);
            if name != "led" {
                signals.extend([span(format!("{name} "), NAME), span(value, style), Span::raw("  ")]);
                continue;
            }
            for (light, state) in value.split(' ').filter_map(|light| light.split_once('=')) {
                let lamp =
                    if state == "on" { span("●", Style::new().light_green()) } else { span("○", FAINT) };
                signals.extend([
                    lamp,
                    Span::raw(" "),
                    span(light, if style == CHANGED { CHANGED } else { NAME }),
                    Span::raw(" "),
                ]);
            }
        }
        let mut lines = vec![
            rule("registers", self.width, ACCENT),
            row("  ".into(), &mut NAMES.split(' ').map(|name| span(name, NAME))),
            row("  ".into(), &mut registers.iter().take(16).map(value)),
            Line::from([vec![Span::raw("  "), gap()], signals].concat()),
        ];
        lines.extend((self.height > 23).then(Line::default));
        lines.push(rule("memory", self.width, ACCENT));
        lines.extend(
            (self.height > 23)
                .then(|| row("  ".into(), &mut (0..16).map(|column| span(format!(" {column:X}"), FAINT)))),
        );
        let (pc, sp) = (machine.register(7), usize::from(machine.register(5)));
        let length = if machine.has_ended() { 0 } else { machine.decode(pc).1 };
        let byte = |index: usize| {
            let style = match self.byte_style(index) {
                CHANGED => CHANGED,
                _ if (index as u8).wrapping_sub(pc) < length => NEXT,
                style if index == sp && sp > 0 => style.underlined(),
                style => style,
            };
            span(format!("{:02X}", self.now.memory[index]), style)
        };
        lines.extend(
            (0..16).map(|high| row(format!("{high:X}0"), &mut (16 * high..16 * high + 16).map(byte))),
        );
        lines
    }
}
