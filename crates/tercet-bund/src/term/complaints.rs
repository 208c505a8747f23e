//! The errors and warnings of one reading of a text.

use tercet_core::{Diagnostic, Severity};

use super::{At, Origin};

/// What a reader found wrong with a text.
pub struct Complaints {
    origin: Origin,
    found: Vec<Diagnostic>,
    /// What is allowed, but probably not meant.
    warnings: Vec<Diagnostic>,
}

impl Complaints {
    /// After so many, a text is probably of another kind.
    const MOST: usize = 100;

    pub fn new(origin: &Origin) -> Self {
        Self { origin: origin.clone(), found: Vec::new(), warnings: Vec::new() }
    }

    pub fn add(&mut self, at: At, message: impl Into<String>, help: impl Into<String>) {
        if !self.is_full() {
            let complaint = Diagnostic::error("syntax", message).help(help);
            self.found.push(Diagnostic { place: self.origin.place(at), ..complaint });
        }
    }

    /// Complains of the file as a whole.
    pub fn refuse(&mut self, refusal: Diagnostic) {
        self.found.push(refusal);
    }

    pub fn warn(&mut self, at: At, kind: &'static str, message: String, help: &str) {
        if self.warnings.len() < Self::MOST {
            let warning =
                Diagnostic { severity: Severity::Warning, ..Diagnostic::error(kind, message).help(help) };
            self.warnings.push(Diagnostic { place: self.origin.place(at), ..warning });
        }
    }

    pub fn is_full(&self) -> bool {
        self.found.len() >= Self::MOST
    }

    /// All of them in the order of the text, or the warnings if the text is sound.
    pub fn verdict(mut self) -> std::result::Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        self.found.sort_by_key(|found| found.place.as_ref().map(|place| (place.line, place.column)));
        if self.found.is_empty() { Ok(self.warnings) } else { Err(self.found) }
    }
}
