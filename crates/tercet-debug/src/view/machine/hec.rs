//! HEC's registers, the current frame and a part of memory.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tercet::hec::Hec;
use tercet::hec::register::{self, FP, SP};

use super::Painter;
use crate::hecvm;
use crate::view::theme::{ACCENT, FAINT, NAME, rule, span};

impl Painter<'_> {
    pub(super) fn hec(&self, machine: &Hec) -> Vec<Line<'static>> {
        let mut lines = vec![rule("registers", self.width, ACCENT)];
        lines.extend(self.registers());
        let masked = self.now.rows("registers").last().filter(|row| row.1 == "disabled");
        lines.extend(
            masked.map(|row| span("interrupts disabled", self.style("registers", row, FAINT)).into()),
        );
        lines.push(rule("frame", self.width, ACCENT));
        lines.extend(self.frame(machine, (self.height.saturating_sub(lines.len() + 1) * 3 / 5).min(16)));
        lines.push(rule("memory", self.width, ACCENT));
        lines.extend(self.dump());
        lines
    }

    /// The top of the stack in exactly `height` lines, with the names that lead to each place.
    fn frame(&self, machine: &Hec, height: usize) -> Vec<Line<'static>> {
        let (core, members) = (machine.core(), hecvm::members(machine));
        let pointers = [SP, FP].map(|slot| (core.register(slot), register::name(slot).to_string()));
        let slots = members.iter().filter(|slot| slot.kind.is_slot()).filter_map(|slot| {
            Some((
                core.register(FP).wrapping_add(slot.value),
                core.program().symbols()?.name(slot).into_owned(),
            ))
        });
        let names: Vec<_> = pointers.into_iter().chain(slots).collect();
        let line = |row @ (address, value): &(String, String)| {
            let here = names.iter().filter(|(place, _)| address.parse() == Ok(*place));
            Line::from(vec![
                span(format!("{address:>6}  "), FAINT),
                span(value, self.style("stack", row, Style::new())),
                span(String::from_iter(here.map(|(_, name)| format!("  {name}"))), NAME),
            ])
        };
        let mut lines: Vec<_> = self.now.rows("stack").iter().take(height).map(line).collect();
        lines.extend(lines.is_empty().then(|| span(" empty", FAINT).into()));
        lines.resize(height, Line::default());
        lines
    }

    fn dump(&self) -> Vec<Line<'static>> {
        let in_a_row = if self.width >= 73 { 16 } else { 8 };
        let line = |(bytes, first): (&[u8], usize)| {
            let mut spans = vec![span(format!("{:>6} ", self.now.start + first), FAINT)];
            for (index, byte) in (first..).zip(bytes) {
                spans.extend([Span::raw(" "), span(format!("{byte:02X}"), self.byte_style(index))]);
            }
            let gap = " ".repeat(3 * (in_a_row - bytes.len()) + 2);
            spans.push(span(gap + &hecvm::characters(bytes), FAINT));
            Line::from(spans)
        };
        self.now.memory.chunks(in_a_row).zip((0..).step_by(in_a_row)).take(self.height).map(line).collect()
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
}
