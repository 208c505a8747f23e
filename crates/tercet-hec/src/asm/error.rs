//! An error in the source, before it has a line and a column.

use tercet_core::{Diagnostic, Source, Span};

use super::advice;
use super::token::Token;

pub(super) struct Error {
    pub span: Span,
    pub message: String,
    pub help: Option<String>,
}

impl Error {
    /// A character that is not what it seems is the likeliest cause, so it is named.
    pub fn at(token: Token<'_>, message: impl Into<String>) -> Self {
        Self { span: token.span(), message: message.into(), help: advice::on_characters(token.text) }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Adds `advice`, unless there is some.
    pub fn or_help(self, advice: Option<String>) -> Self {
        Self { help: self.help.or(advice), ..self }
    }

    pub fn diagnostic(self, source: &Source) -> Diagnostic {
        Diagnostic { help: self.help, ..Diagnostic::error("syntax", self.message) }
            .at(source.place(self.span))
    }
}

/// A token in quotes, cut short if it is very long.
pub(super) fn quote(token: Token<'_>) -> String {
    let shown = &token.text[..token.text.floor_char_boundary(60)];
    format!("`{shown}{}`", if shown.len() < token.text.len() { "…" } else { "" })
}

pub(super) fn missing(after: Token<'_>, what: &str, form: &str) -> Error {
    Error::at(after, format!("missing operand: {what} must follow {}", quote(after)))
        .help(format!("the form is `{form}`"))
}

pub(super) fn no_more(rest: &[Token<'_>], form: &str) -> Result<(), Error> {
    let Some(&extra) = rest.iter().find(|token| token.text != ",").or(rest.first()) else { return Ok(()) };
    let help = advice::on_comment(extra.text).unwrap_or_else(|| format!("the form is `{form}`"));
    Err(Error::at(extra, format!("extra operand {}", quote(extra))).or_help(Some(help)))
}
