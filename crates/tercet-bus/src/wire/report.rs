//! A [`Diagnostic`] in JSON.

use serde::{Deserialize, Serialize};
use tercet::{Diagnostic, Note, Place, printable};

/// An error of a program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub kind: String,
    pub message: String,
    place: Option<Spot>,
    address: Option<u64>,
    notes: Vec<Remark>,
    help: Option<String>,
    registers: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Spot {
    file: String,
    line: u32,
    column: u32,
    excerpt: String,
    marked: [usize; 2],
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Remark {
    text: String,
    place: Option<Spot>,
}

impl From<Diagnostic> for Report {
    fn from(Diagnostic { kind, message, place, address, notes, help, registers, .. }: Diagnostic) -> Self {
        let remark = |Note { text, place }| Remark { text, place: place.map(Spot::from) };
        let (place, notes) = (place.map(Spot::from), notes.into_iter().map(remark).collect());
        Self { kind: kind.into(), message, place, address, notes, help, registers }
    }
}

impl Report {
    /// The error, to be shown. This leaks its kind, so it is for the few errors that end a command.
    pub fn into_diagnostic(self) -> Diagnostic {
        let Self { kind, message, place, address, notes, help, registers } = self;
        let note = |Remark { text, place }| Note { text, place: place.map(Place::from) };
        let (place, notes) = (place.map(Place::from), notes.into_iter().map(note).collect());
        let error = Diagnostic::error(printable(&kind).into_owned().leak(), message);
        Diagnostic { place, address, notes, help, registers, ..error }
    }
}

impl From<Place> for Spot {
    fn from(Place { file, line, column, excerpt, marked }: Place) -> Self {
        Self { file, line: line as u32, column: column as u32, excerpt, marked: [marked.start, marked.end] }
    }
}

impl From<Spot> for Place {
    fn from(Spot { file, line, column, excerpt, marked: [start, end] }: Spot) -> Self {
        Self { file, line: line as usize, column: column as usize, excerpt, marked: start..end.max(start) }
    }
}
