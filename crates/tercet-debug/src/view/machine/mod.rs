//! The pane of the machine's state, in which what the last step changed is marked.

mod bund;
mod hec;
mod octopus;

use ratatui::style::Style;
use ratatui::text::Line;
use tercet::Section;
use tercet::hec::register::HS;

use super::theme::{CHANGED, FAINT};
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
}
