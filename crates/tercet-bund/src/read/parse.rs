//! Source text to terms. It goes on after a mistake, so that `check` can list them all.

use tercet_core::MAX_NESTING;

use super::line_end;
use super::token::{self, is_name};
use crate::meter::{self, Metered};
use crate::signal::{Result, abridged};
use crate::strides;
use crate::term::{At, Complaints, Form, Origin, Term, Terms, seal};
use crate::value::{Binding, Constants, Name, Text};

const BRACKETS: [(char, char); 4] = [('{', '}'), ('[', ']'), ('(', ')'), (':', ';')];

/// The longest name or number. Each is read in one go.
const LONGEST_TOKEN: usize = 1 << 20;

/// A bracket that is not closed yet, with the terms that came before it.
struct Open {
    bracket: (char, char),
    at: usize,
    before: Metered<Term>,
}

struct Parser<'a> {
    text: &'a str,
    next: usize,
    terms: Metered<Term>,
    open: Vec<Open>,
    constants: &'a mut Constants,
    complaints: &'a mut Complaints,
}

pub fn parse(origin: &Origin, constants: &mut Constants, complaints: &mut Complaints) -> Result<Terms> {
    let text = origin.text();
    let next = if text.starts_with("#!") { line_end(text.as_bytes()) } else { 0 };
    let mut parser =
        Parser { text, next, terms: Metered::default(), open: Vec::new(), constants, complaints };
    while let Some(first) = parser.skip_blanks()?.filter(|_| !parser.complaints.is_full()) {
        meter::work(1)?;
        let start = parser.next;
        if let Some((start, form)) = parser.term(first)?.map(|(opened, form)| (opened.unwrap_or(start), form))
        {
            parser.add(start, form)?;
        }
    }
    for Open { bracket: (open, close), at, .. } in parser.open {
        parser.complaints.add(at as At, format!("this `{open}` is never closed"), format!("add a `{close}`"));
    }
    Ok(seal(parser.terms))
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.next..]
    }

    /// Passes white space and comments, and gives the character after them.
    fn skip_blanks(&mut self) -> Result<Option<char>> {
        let trimmed = |text: &'a str| {
            strides::seek(text, |piece| piece.find(|next: char| !next.is_whitespace())).map(|at| &text[at..])
        };
        let mut rest = trimmed(self.rest())?;
        while rest.starts_with("//") {
            meter::tick(1)?;
            rest = trimmed(&rest[line_end(rest.as_bytes())..])?;
        }
        self.next = self.text.len() - rest.len();
        Ok(rest.chars().next())
    }

    /// Takes everything up to white space, a bracket or a comment, but little more than [`LONGEST_TOKEN`].
    fn token(&mut self) -> &'a str {
        let rest = &self.rest()[..self.rest().ceil_char_boundary(LONGEST_TOKEN + 1)];
        let ends = |&(at, next): &(usize, char)| {
            next.is_whitespace()
                || matches!(next, '{' | '}' | '[' | ']' | '(' | ')' | ';')
                || next == '/' && rest[at..].starts_with("//")
        };
        let length = rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
        self.next += length;
        &rest[..length]
    }

    fn complain<T>(
        &mut self,
        at: usize,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Result<Option<T>> {
        self.complaints.add(at as At, message, help);
        Ok(None)
    }

    /// Gives up on the rest of the text, which could only cause misleading complaints.
    fn abandon<T>(&mut self, at: usize, message: impl Into<String>, help: &str) -> Result<Option<T>> {
        self.next = self.text.len();
        self.open.clear();
        self.complain(at, message, help)
    }

    fn add(&mut self, start: usize, form: Form) -> Result {
        let in_data = self.open.last().is_some_and(|open| matches!(open.bracket.0, '[' | ':'));
        if in_data && matches!(form, Form::Bind(_) | Form::Assign(_) | Form::Context(_) | Form::Collector(_))
        {
            let message = "a group or binder cannot stand directly inside a list or collector";
            return self.complain::<()>(start, message, "move it out, or put it in `{ }`").map(drop);
        }
        self.terms.push(Term { form, at: start as At, end: self.next as At })
    }

    /// Reads what starts with `first`. A closing bracket gives its group, and where that was opened.
    fn term(&mut self, first: char) -> Result<Option<(Option<usize>, Form)>> {
        let start = self.next;
        if BRACKETS.iter().any(|&(_, close)| close == first) {
            self.next += 1;
            return self.close(start, first);
        }
        let token = match first {
            '"' | '\'' => return Ok(self.string()?.map(|form| (None, form))),
            '{' | '[' | '(' => {
                self.next += 1;
                &self.text[start..self.next]
            }
            _ => self.token(),
        };
        if token.len() > LONGEST_TOKEN {
            return self.abandon(start, "this name or number is longer than 1 MiB", "put text in quotes");
        }
        meter::tick(token.len() / 4)?;
        let Some(&bracket) = BRACKETS.iter().find(|&&(open, _)| token.len() == 1 && open == first) else {
            return Ok(self.word(start, token)?.map(|form| (None, form)));
        };
        if self.open.len() == MAX_NESTING {
            return self.abandon(
                start,
                "the nesting of brackets is deeper than 1,000",
                "build so deep a value while running",
            );
        }
        self.open.push(Open { bracket, at: start, before: std::mem::take(&mut self.terms) });
        Ok(None)
    }

    fn close(&mut self, at: usize, close: char) -> Result<Option<(Option<usize>, Form)>> {
        let Some(open) = self.open.pop() else {
            return self.complain(
                at,
                format!("this `{close}` closes nothing"),
                "remove it, or add the opening bracket",
            );
        };
        let (opened, expected) = open.bracket;
        if expected != close {
            self.complain::<()>(
                at,
                format!("this `{close}` does not match the `{opened}` before it"),
                format!("close that with `{expected}` first"),
            )?;
        }
        let terms = seal(std::mem::replace(&mut self.terms, open.before));
        let form = match opened {
            '{' => Form::Lambda(terms),
            '[' => Form::List(terms),
            '(' => Form::Context(terms),
            _ => Form::Collector(terms),
        };
        Ok(Some((Some(open.at), form)))
    }

    fn string(&mut self) -> Result<Option<Form>> {
        let start = self.next;
        let Some(length) = token::string_length(self.rest())? else {
            return self.abandon(
                start,
                "this string is never closed",
                "end it with the quote that starts it",
            );
        };
        self.next += length;
        match token::string(&self.text[start..self.next])? {
            Ok(text) => Ok(Some(Form::Value(self.constants.keep_text(text).into()))),
            Err(offset) => self.complain(
                start + offset,
                "this is half of a surrogate pair",
                "write both halves, or the character itself",
            ),
        }
    }

    fn keep(&mut self, text: &str) -> Result<Text> {
        Ok(self.constants.keep_text(Text::new(text)?))
    }

    /// Reads a token that is no bracket or string.
    fn word(&mut self, start: usize, token: &str) -> Result<Option<Form>> {
        let (sigil, name) = token.split_at(token.ceil_char_boundary(1));
        let is_atom = !name.starts_with(['>', '=']) && name.chars().all(token::is_name_character);
        Ok(Some(match sigil {
            _ if token::starts_number(token) => match token::number(token) {
                Ok(number) => Form::Value(number),
                Err((problem, help)) => {
                    return self.complain(start, format!("`{}` {problem}", abridged(token)), help);
                }
            },
            _ if is_name(token) => Form::Call(self.keep(token)?, Binding::Late),
            ":" if name == ">" || name == "=" => {
                self.skip_blanks()?;
                let local = self.token();
                if !is_name(local) || local.len() > LONGEST_TOKEN {
                    return self.complain(
                        start,
                        format!("`{token}` needs the name of a local"),
                        format!("write `{token} x`"),
                    );
                }
                if name == ">" { Form::Bind(self.keep(local)?) } else { Form::Assign(self.keep(local)?) }
            }
            ":" if is_atom => Form::Value(self.keep(name)?.into()),
            "@" if !name.is_empty() && name.chars().all(token::is_name_character) => {
                Form::Enter(self.keep(name)?)
            }
            "`" if is_name(name) => {
                let pointer = Name::pointer(self.keep(name)?, Binding::Late)?;
                Form::Value(self.constants.keep(pointer).into())
            }
            _ => return self.complain(start, format!("`{}` is no term", abridged(token)), advice(token)),
        }))
    }
}

fn advice(token: &str) -> String {
    let name = token.strip_prefix([':', '@', '`']).unwrap_or(token);
    match name.chars().find(|&character| !token::is_name_character(character)) {
        Some('“' | '”' | '‘' | '’' | '„') => {
            "write strings in straight quotes, as in \"text\"".to_owned()
        }
        Some('"' | '\'' | ':' | '@' | '`') => "put a space between terms".to_owned(),
        Some(odd) => format!("a name cannot hold {odd:?} (U+{:04X})", u32::from(odd)),
        None if token.starts_with(':') => format!("put a space after `{}`", &token[..2]),
        None => "a name must follow at once, and cannot start with a digit".to_owned(),
    }
}
