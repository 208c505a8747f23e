//! Octopus's registers, its devices and all of its bytes.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use tercet::octopus::Octopus;

use super::Painter;
use crate::view::theme::{ACCENT, CHANGED, FAINT, NAME, NEXT, rule, span};

const REGISTERS: &str = "r0 r1 r2 r3 r4 sp ra pc r8 r9 10 11 12 13 14 15";
const SP: u8 = 5;
const PC: u8 = 7;

impl Painter<'_> {
    pub(super) fn octopus(&self, machine: &Octopus) -> Vec<Line<'static>> {
        let is_tall = self.height > 23;
        let value = |row @ (_, value): &(String, String)| {
            span(value, self.style("registers", row, if value == "00" { FAINT } else { Style::new() }))
        };
        let mut lines = vec![
            rule("registers", self.width, ACCENT),
            self.columns("  ", REGISTERS.split(' ').map(|name| span(name, NAME))),
            self.columns("  ", self.now.rows("registers").iter().take(16).map(value)),
            Line::from([vec![Span::raw("  "), self.gap()], self.signals()].concat()),
        ];
        lines.extend(is_tall.then(Line::default));
        lines.push(rule("memory", self.width, ACCENT));
        lines
            .extend(is_tall.then(|| self.columns("  ", (0..16).map(|low| span(format!(" {low:X}"), FAINT)))));

        let (pc, sp) = (machine.register(PC), usize::from(machine.register(SP)));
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
            (0..16).map(|high| self.columns(&format!("{high:X}0"), (16 * high..16 * high + 16).map(byte))),
        );
        lines
    }

    fn gap(&self) -> Span<'static> {
        Span::raw(if self.width >= 70 { "  " } else { " " })
    }

    fn columns(&self, margin: &str, cells: impl Iterator<Item = Span<'static>>) -> Line<'static> {
        std::iter::once(span(margin, FAINT)).chain(cells.flat_map(|cell| [self.gap(), cell])).collect()
    }

    /// The flag, the tone and the lamps.
    fn signals(&self) -> Vec<Span<'static>> {
        let flag = self.now.rows("registers").last().map(|flag| ("registers", flag));
        let devices = self.now.rows("devices").iter().map(|device| ("devices", device));
        let mut spans = Vec::new();
        for (title, row @ (name, value)) in flag.into_iter().chain(devices) {
            if name != "led" {
                let value = span(value, self.style(title, row, Style::new()));
                spans.extend([span(format!("{name} "), NAME), value, Span::raw("  ")]);
                continue;
            }
            for (light, state) in value.split(' ').filter_map(|light| light.split_once('=')) {
                let lamp =
                    if state == "on" { span("●", Style::new().light_green()) } else { span("○", FAINT) };
                spans.extend([
                    lamp,
                    Span::raw(" "),
                    span(light, self.style(title, row, NAME)),
                    Span::raw(" "),
                ]);
            }
        }
        spans
    }
}
