//! BUND's ring of stacks, its workbench and the locals.

use ratatui::style::Style;
use ratatui::text::Line;
use tercet::Section;

use super::Painter;
use crate::view::theme::{ACCENT, CHANGED, FAINT, NAME, rule, span};

impl Painter<'_> {
    pub(super) fn bund(&self) -> Vec<Line<'static>> {
        let is_shown = |section: &&Section| !section.rows.is_empty() || section.title != "call stack";
        let mut sections: Vec<_> = self.now.sections.iter().filter(is_shown).collect();
        // However many stacks there are, the locals and the workbench stay in view.
        let ring = sections.iter().rposition(|section| section.title == "workbench").unwrap_or(0);
        let kept = ring.min((self.height / 2).saturating_sub(4).max(1));
        sections.drain(kept..ring);
        let heights = self.share_out(&sections, self.height.saturating_sub(usize::from(kept < ring)));
        let mut lines = Vec::new();
        for (index, (section, height)) in sections.into_iter().zip(heights).enumerate() {
            if index == kept && kept < ring {
                lines.push(span("… and more of the ring", FAINT).into());
            }
            lines.push(rule(&section.title, self.width, self.title_style(&section.title, index == 0)));
            lines.extend(self.values(section, height));
        }
        lines
    }

    /// How many rows each section gets, so that all fit in `room` lines with their titles.
    fn share_out(&self, sections: &[&Section], room: usize) -> Vec<usize> {
        // The current stack keeps some room, so that the rest does not jump about at each step.
        let least = std::iter::once(self.height / 3).chain(std::iter::repeat(1));
        let wanted: Vec<_> =
            sections.iter().zip(least).map(|(section, least)| section.rows.len().max(least)).collect();
        let fits = |most: &usize| wanted.iter().map(|rows| 1 + rows.min(most)).sum::<usize>() <= room;
        let most = (1..=self.height).rev().find(fits).unwrap_or(1);
        wanted.into_iter().map(|rows| rows.min(most)).collect()
    }

    fn title_style(&self, title: &str, is_current: bool) -> Style {
        let earlier = self.before.and_then(|before| before.sections.first());
        match is_current {
            true if earlier.is_some_and(|earlier| earlier.title != title) => CHANGED,
            false if title.starts_with("stack ") || title.starts_with("vars ") => NAME,
            _ => ACCENT,
        }
    }

    /// Exactly `height` lines.
    fn values(&self, Section { title, rows }: &Section, height: usize) -> Vec<Line<'static>> {
        let margin = rows.iter().map(|(name, _)| name.chars().count().min(16)).max().unwrap_or(0);
        let line = |row @ (name, value): &(String, String)| {
            let is_height = name.bytes().all(|byte| byte.is_ascii_digit());
            Line::from(vec![
                span(format!(" {name:>margin$}  "), if is_height { FAINT } else { NAME }),
                span(
                    String::from_iter(value.chars().take(self.width.into())),
                    self.style(title, row, Style::new()),
                ),
            ])
        };
        let mut lines: Vec<_> = rows.iter().take(height).map(line).collect();
        lines.extend(rows.is_empty().then(|| span(" empty", FAINT).into()));
        lines.resize(height, Line::default());
        lines
    }
}
