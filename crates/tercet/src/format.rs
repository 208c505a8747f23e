//! The forms in which programs are stored.

use std::path::Path;

/// A machine, and one form of its programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// BUND source text.
    Bund,
    /// BUND instructions as JSON objects.
    Json,
    /// BUND terms in compact binary form.
    Bundc,
    /// A HEC executable.
    Run,
    /// HEC assembly.
    Asm,
    /// Octopus assembly.
    Oct,
    /// An Octopus memory image.
    Bin,
}

/// Each format with its file extensions. The first is also its name.
const EXTENSIONS: &[(Format, &[&str])] = &[
    (Format::Bund, &["bund"]),
    (Format::Json, &["json", "jsonl"]),
    (Format::Bundc, &["bundc"]),
    (Format::Run, &["run"]),
    (Format::Asm, &["asm"]),
    (Format::Oct, &["oct"]),
    (Format::Bin, &["bin"]),
];

impl Format {
    /// The name of every format.
    pub fn names() -> impl Iterator<Item = &'static str> {
        EXTENSIONS.iter().map(|(_, extensions)| extensions[0])
    }

    /// The name that [`Format::named`] takes back.
    pub fn name(self) -> &'static str {
        EXTENSIONS.iter().find(|(format, _)| *format == self).expect("every format is listed").1[0]
    }

    /// The format with this name or extension, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let matches = |extension: &&str| extension.eq_ignore_ascii_case(name);
        EXTENSIONS.iter().find(|(_, extensions)| extensions.iter().any(matches)).map(|&(format, _)| format)
    }

    /// The format that the extension of `path` stands for.
    ///
    /// ```
    /// # use tercet::Format;
    /// assert_eq!(Format::of("rules/Discount.JSONL"), Some(Format::Json));
    /// assert_eq!(Format::of("notes.txt"), None);
    /// ```
    pub fn of(path: impl AsRef<Path>) -> Option<Self> {
        Self::named(path.as_ref().extension()?.to_str()?)
    }
}
