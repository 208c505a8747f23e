//! The text that some code came from, and places in it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use tercet_core::{Place, Source};

use super::{At, Term};
use crate::meter::Held;
use crate::read::binary::File;
use crate::signal::Result;

/// The text that some code came from, if any.
#[derive(Clone, Default)]
pub struct Origin(Option<Arc<Written>>);

enum Written {
    Text {
        source: Source,
        _held: Held,
    },
    /// Its text is its listing.
    Binary(Arc<File>),
}

impl Origin {
    pub fn new(source: Source, held: Held) -> Self {
        Self(Some(Arc::new(Written::Text { source, _held: held })))
    }

    pub fn binary(file: Arc<File>) -> Self {
        Self(Some(Arc::new(Written::Binary(file))))
    }

    pub fn is_written(&self) -> bool {
        self.0.is_some()
    }

    /// Whether both are the very same text.
    pub fn is(&self, other: &Self) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    /// The same text for another machine, which counts it as its own.
    pub fn rebuild(&self) -> Result<Self> {
        let Some(Written::Text { source, _held }) = self.0.as_deref() else { return Ok(self.clone()) };
        Ok(Self::new(Source::new(source.name(), source.text()), _held.again()?))
    }

    /// Its text. That of a binary file is its listing, which is kept in `listing`.
    pub fn source<'a>(&'a self, listing: &'a OnceCell<Source>) -> Option<&'a Source> {
        self.0.as_deref().map(|written| match written {
            Written::Text { source, .. } => source,
            Written::Binary(file) => listing.get_or_init(|| Source::new(file.name(), file.text())),
        })
    }

    /// What messages call it.
    pub fn name(&self) -> Option<&str> {
        self.0.as_deref().map(|written| match written {
            Written::Text { source, .. } => source.name(),
            Written::Binary(file) => file.name(),
        })
    }

    /// The text for a reader. A binary file has none.
    pub fn text(&self) -> &str {
        if let Some(Written::Text { source, .. }) = self.0.as_deref() { source.text() } else { "" }
    }

    fn file(&self) -> Option<&File> {
        if let Some(Written::Binary(file)) = self.0.as_deref() { Some(file) } else { None }
    }

    /// Whether the term at `at` is a `:>`.
    pub fn binds_at(&self, at: At) -> bool {
        self.file().map_or_else(|| self.text_from(at).starts_with(":>"), |file| file.binds_at(at))
    }

    /// As much of the text from `at` on as a message can show, or more.
    pub fn text_from(&self, at: At) -> Cow<'_, str> {
        match self.file().and_then(|file| file.excerpt(at)) {
            Some((excerpt, start, _)) => excerpt.text()[start..].to_owned().into(),
            None => self.text().get(at as usize..).unwrap_or("").into(),
        }
    }

    /// The text of a term, and the memory that it takes if it had to be written.
    pub fn quote(&self, term: &Term) -> Result<(Cow<'_, str>, Held)> {
        if let Some(file) = self.file() {
            return file.quote(term.at, term.end).map(|(text, held)| (text.into(), held));
        }
        let text = self.text().get(term.at as usize..term.end as usize).map_or("", str::trim_end);
        Ok((text.into(), Held::default()))
    }

    /// The place of the term or JSON instruction that starts at `at`.
    pub fn place(&self, at: At) -> Option<Place> {
        match self.0.as_deref()? {
            Written::Text { source, .. } => place_of_term(source, at as usize),
            Written::Binary(file) => {
                let (excerpt, start, cursor) = file.excerpt(at)?;
                Some(Place {
                    line: cursor.line + 1,
                    column: cursor.column + 1,
                    ..place_of_term(&excerpt, start)?
                })
            }
        }
    }
}

fn place_of_term(source: &Source, start: usize) -> Option<Place> {
    let rest = source.text().get(start..)?;
    let rest = &rest[..rest.floor_char_boundary(1 << 10)];
    let end = match rest.strip_prefix("{\"") {
        Some(_) => rest.find(['}', '\n']).map(|end| end + 1),
        None => rest.find(|next: char| next.is_whitespace() || "[]{}()".contains(next)).map(|end| end.max(1)),
    };
    Some(source.place(start..start + end.unwrap_or(rest.len())))
}
