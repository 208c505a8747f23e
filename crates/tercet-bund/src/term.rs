//! Terms as they were written, before names are resolved.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::Arc;

use foldhash::HashSet;
use tercet_core::{Diagnostic, Place, Severity, Source};

use crate::meter::{self, Held, Metered};
use crate::plain::Code;
use crate::read::binary::File;
use crate::signal::Result;
use crate::value::{Binding, Lambda, List, Name, Text, Value, View};

/// A byte offset in a source, or in a binary file.
pub type At = u32;

/// The offset of a term that was made while running.
pub const NOWHERE: At = At::MAX;

/// A sequence that a lambda shares with the terms around it.
pub type Terms = Arc<Metered<Term>>;

#[derive(Clone)]
pub struct Term {
    pub form: Form,
    pub at: At,
    pub end: At,
}

#[derive(Clone)]
pub enum Form {
    Value(Value),
    /// A word or a local.
    Call(Text, Binding),
    /// A Context value that became a term again.
    Run(Lambda),
    Bind(Text),
    Assign(Text),
    /// `@name`
    Enter(Text),
    Lambda(Terms),
    List(Terms),
    Context(Terms),
    Collector(Terms),
}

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

/// Runs one level of a recursion that only the nesting limit bounds.
pub fn nested<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}

/// Seals a sequence of terms.
pub fn seal(mut terms: Metered<Term>) -> Terms {
    terms.shrink_to(0);
    Arc::new(terms)
}

/// Adds the names that terms read or assign, at any depth.
pub fn mentions<'a>(terms: &'a [Term], names: &mut HashSet<&'a Text>) -> Result {
    meter::work(terms.len())?;
    terms.iter().try_for_each(|term| match &term.form {
        Form::Call(name, _) | Form::Assign(name) => name.as_key().pay().map(|()| names.extend([name])),
        Form::Lambda(inner) | Form::List(inner) | Form::Context(inner) | Form::Collector(inner) => {
            nested(|| mentions(inner, names))
        }
        _ => Ok(()),
    })
}

impl Term {
    /// A value as a term: a Call is called, a Context entered or run, and anything else pushed.
    pub fn of_value(value: Value) -> Self {
        let form = match value.view() {
            View::Call(name) => Form::Call(name.text().clone(), name.binding()),
            View::Context(context) => Form::Run(context.runnable()),
            _ => Form::Value(value),
        };
        Self { form, at: NOWHERE, end: NOWHERE }
    }

    /// The term as data.
    pub fn to_value(&self, origin: &Origin) -> Result<Value> {
        let quote = |terms| Lambda::new(Code::of_terms(terms, origin.clone())?, std::iter::empty());
        Ok(match &self.form {
            Form::Value(value) => value.clone(),
            Form::Call(name, binding) => Name::call(name.clone(), *binding)?.into(),
            Form::Run(context) => context.clone().into_context(),
            Form::Lambda(terms) => quote(terms.clone())?.into(),
            Form::List(items) => {
                nested(|| List::collect(items.iter().map(|item| item.to_item(origin))))?.into()
            }
            _ => {
                let mut alone = Metered::default();
                alone.push(self.clone())?;
                meter::work(1)?;
                quote(seal(alone))?.into_context()
            }
        })
    }

    /// The term as an item of a list literal, where `true` and `false` are Bools.
    pub fn to_item(&self, origin: &Origin) -> Result<Value> {
        match &self.form {
            Form::Call(name, _) if let Ok(truth) = name.parse::<bool>() => Ok(truth.into()),
            _ => self.to_value(origin),
        }
    }
}
