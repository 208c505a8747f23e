//! What went wrong, where, and what to do about it.

use std::fmt;

use crate::{Place, printable};

/// A message for the user. Its texts may hold anything that a guest wrote; whoever shows them escapes them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it stops the program.
    pub severity: Severity,
    /// One word for the class of error, such as `syntax`, `underflow` or `fuel`.
    pub kind: &'static str,
    /// What went wrong.
    pub message: String,
    /// Where in the source.
    pub place: Option<Place>,
    /// The address of the instruction, on machines that have addresses.
    pub address: Option<u64>,
    /// The call chain, innermost first, and other places that matter.
    pub notes: Vec<Note>,
    /// What to do.
    pub help: Option<String>,
    /// The registers as they were before the instruction, for the error log alone.
    pub registers: Option<String>,
}

/// Whether a [`Diagnostic`] stops the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Severity {
    /// It does.
    #[default]
    Error,
    /// It does not.
    Warning,
}

/// A further line of a [`Diagnostic`], such as "in `fib`, called from here" with its place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// What the note says.
    pub text: String,
    /// The place that it is about.
    pub place: Option<Place>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(kind: &'static str, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), ..Self::default() }
    }

    /// Says where.
    #[must_use]
    pub fn at(self, place: Place) -> Self {
        Self { place: Some(place), ..self }
    }

    /// Says what to do.
    #[must_use]
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// Writes one line, in which a program's own text is escaped. `{:#}` leaves that to the caller.
fn write_line(f: &mut fmt::Formatter<'_>, place: Option<&Place>, text: &str) -> fmt::Result {
    let line = place.map(|place| format!("{place}: ")).unwrap_or_default() + text;
    if f.alternate() { f.write_str(&line) } else { f.write_str(&printable(&line)) }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_line(f, self.place.as_ref(), &format!("{}: {}", self.kind, self.message))
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_line(f, self.place.as_ref(), &self.text)
    }
}

impl std::error::Error for Diagnostic {}
