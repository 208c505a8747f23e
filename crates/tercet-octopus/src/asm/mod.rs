//! The assembler. One pass over the lines lays the bytes out, and then their values are computed.

mod advice;
mod encode;
mod expression;
mod names;
mod token;

use std::ops::Range;

use tercet_core::{Diagnostic, Limit, Note, Source, Span};

use crate::{Program, SIZE};
use encode::Argument;
use expression::Expression;
use names::{Meaning, Names};
use token::{Kind, Token};

/// After so many errors, a text is probably of another kind.
const MOST_ERRORS: usize = 1000;

/// About the most bytes that a token takes, with the name, expression or error that comes of it.
const TOKEN_BYTES: u64 = 256;

/// The program for `source`, or every error in it.
pub fn assemble(source: Source) -> Result<Program, Vec<Diagnostic>> {
    assemble_within(source, u64::MAX)
}

/// The same as [`assemble`], unless the work takes more than so many bytes.
pub fn assemble_within(source: Source, memory: u64) -> Result<Program, Vec<Diagnostic>> {
    let tokens_left = usize::try_from(memory / TOKEN_BYTES).unwrap_or(usize::MAX);
    let mut assembler = Assembler { tokens_left, ..Assembler::default() };
    let mut offset = 0;
    for line in source.text().split_inclusive('\n') {
        assembler.line(line.trim_end(), offset);
        offset += line.len();
        if assembler.tokens_left == 0 {
            return Err(vec![Limit::Memory.diagnostic()]);
        } else if assembler.errors.len() >= MOST_ERRORS {
            break;
        }
    }
    // The names in lines that were left unread would seem to be missing.
    let image = if offset == source.text().len() { assembler.image() } else { Vec::new() };
    let Assembler { mut errors, statements, labels, .. } = assembler;
    if errors.is_empty() {
        return Ok(Program { image, source: Some(source), statements, labels });
    }
    errors.sort_by_key(|error| error.span.start);
    errors.dedup_by_key(|error| (error.span.start, error.kind));
    Err(errors.into_iter().take(MOST_ERRORS).map(|error| error.diagnostic(&source)).collect())
}

struct Error {
    kind: &'static str,
    span: Span,
    message: String,
    help: String,
    first_definition: Option<usize>,
}

impl Error {
    fn new(kind: &'static str, span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { kind, span, message: message.into(), help: help.into(), first_definition: None }
    }

    fn overflow(span: Span) -> Self {
        Self::new("range", span, "this has no value in 64 bits", "use smaller numbers, and shift by 0 to 63")
    }

    fn diagnostic(self, source: &Source) -> Diagnostic {
        let note = |at| Note { text: "first defined here".into(), place: Some(source.place(at..at)) };
        let error = Diagnostic::error(self.kind, self.message).at(source.place(self.span)).help(self.help);
        Diagnostic { notes: Vec::from_iter(self.first_definition.map(note)), ..error }
    }
}

enum Byte<'a> {
    Fixed(u8),
    Computed(Expression<'a>),
}

#[derive(Default)]
struct Assembler<'a> {
    /// Where the next byte goes. After an error it may be past the end of memory.
    address: usize,
    bytes: Vec<(usize, Byte<'a>)>,
    statements: Vec<(Range<usize>, Span)>,
    labels: Vec<(String, u8)>,
    names: Names<'a>,
    errors: Vec<Error>,
    tokens_left: usize,
}

impl<'a> Assembler<'a> {
    fn line(&mut self, line: &'a str, offset: usize) {
        let indent = line.len() - line.trim_start().len();
        if let Some(at) = line[indent..].find('\r').map(|at| offset + indent + at) {
            let (message, help) = ("this line ends in CR alone", "save the file with LF or CRLF line ends");
            return self.errors.push(Error::new("syntax", at..at, message, help));
        }
        let mut tokens = Vec::new();
        let scanned = token::scan(line, offset, &mut tokens, self.tokens_left);
        self.tokens_left -= tokens.len();
        if self.tokens_left == 0 {
            return;
        }
        // Names are defined even in a bad line, so that their uses are not reported too.
        let mut rest = &tokens[..];
        while let [name, Token { kind: Kind::Sign(":"), .. }, later @ ..] = rest {
            self.define(name, Meaning::Known(self.address as i64));
            if let (Kind::Name(name), Ok(address)) = (&name.kind, self.address.try_into()) {
                self.labels.push(((*name).into(), address));
            }
            rest = later;
        }
        if let [name, Token { kind: Kind::Sign("="), span }, value @ ..] = rest {
            let value = scanned.and_then(|()| Expression::parse(value, span, self.address));
            let meaning =
                value.map_err(|error| self.errors.push(error)).map_or(Meaning::Broken, Meaning::Unsolved);
            self.define(name, meaning);
        } else if let Err(mut error) = scanned.and_then(|()| self.statement(rest)) {
            let comment = tokens.last().map_or("", |last| line[last.span.end - offset..].trim_start());
            if matches!(comment.as_bytes(), [b'#', b'0'..=b'9' | b'-' | b'\'', ..]) {
                error.help = format!("`#` starts a comment, so write the number without it; {}", error.help);
            }
            self.errors.push(error);
        }
    }

    fn define(&mut self, Token { kind, span }: &Token<'a>, meaning: Meaning<'a>) {
        let refuse = |message| {
            let help = "a name is a letter or `_`, then letters, digits and `_`, such as `next_1`";
            Err(Error::new("syntax", span.clone(), message, help))
        };
        let defined = match kind {
            Kind::Name(name) => self.names.define(name, span.clone(), meaning),
            Kind::Register(_) => refuse("a register's name cannot be defined"),
            _ => refuse("this is not a name"),
        };
        self.errors.extend(defined.err());
    }

    fn statement(&mut self, tokens: &[Token<'a>]) -> Result<(), Error> {
        let (Some(span), [head, rest @ ..]) = (token::span(tokens), tokens) else { return Ok(()) };
        let bytes = match head.kind {
            Kind::Name(mnemonic) => {
                let forms = encode::forms(mnemonic, &head.span)?;
                let arguments =
                    operands(tokens).map(|(before, operand)| Argument::parse(operand, before, self.address));
                encode::encode(&forms, arguments.collect::<Result<_, _>>()?, span.clone())?
            }
            Kind::Directive(name) => {
                let misfit = |takes, example| {
                    Error::new(
                        "operand",
                        span.clone(),
                        format!("`{name}` takes {takes}"),
                        format!("write `{example}`"),
                    )
                };
                match (name.to_ascii_lowercase().as_str(), rest) {
                    (".org", _) if operands(tokens).count() != 1 => {
                        return Err(misfit("one address", ".org 0x80"));
                    }
                    (".org", _) => return self.org(&Expression::parse(rest, &head.span, self.address)?),
                    (".byte", []) => return Err(misfit("at least one value", ".byte 1, 2, 3")),
                    (".byte", _) => self.values(tokens),
                    (".ascii", [Token { kind: Kind::Text(text), .. }]) => {
                        text.iter().copied().map(Byte::Fixed).collect()
                    }
                    (".ascii", _) => return Err(misfit("one text in double quotes", ".ascii \"Hello\"")),
                    _ => {
                        let (message, help) = (
                            format!("there is no directive `{name}`"),
                            "the directives are .org, .byte and .ascii",
                        );
                        return Err(Error::new("unknown", head.span.clone(), message, help));
                    }
                }
            }
            _ => {
                let help = "write an instruction, a directive, or a constant such as `SIZE = 8`";
                return Err(Error::new("syntax", head.span.clone(), "no statement starts like this", help));
            }
        };
        self.emit(bytes, span)
    }

    /// The operands of a `.byte` statement. A bad one still takes its place.
    fn values(&mut self, statement: &[Token<'a>]) -> Vec<Byte<'a>> {
        let values =
            operands(statement).map(|(before, operand)| Expression::parse(operand, before, self.address));
        values
            .map(|value| {
                value.map_err(|error| self.errors.push(error)).map_or(Byte::Fixed(0), Byte::Computed)
            })
            .collect()
    }

    fn org(&mut self, target: &Expression<'a>) -> Result<(), Error> {
        let Some(value) = self.names.value(target, &mut self.errors) else { return Ok(()) };
        let (message, help) = match usize::try_from(value) {
            Ok(address) if address > SIZE => {
                (format!("address {value} is past the {SIZE} bytes of memory"), "addresses are 0 to 255")
            }
            Ok(address) if address >= self.address => {
                self.address = address;
                return Ok(());
            }
            _ => (
                format!("`.org` cannot go back from {} to {value}", self.address),
                "put the parts in the order of their addresses",
            ),
        };
        Err(Error::new("range", target.span.clone(), message, help))
    }

    fn emit(&mut self, bytes: Vec<Byte<'a>>, span: Span) -> Result<(), Error> {
        let filled = self.address..self.address + bytes.len();
        self.address = filled.end;
        self.bytes.extend(
            filled.clone().zip(bytes).filter(|(at, byte)| *at < SIZE || matches!(byte, Byte::Computed(_))),
        );
        if filled.contains(&SIZE) {
            let message = format!("with this the program has more than {SIZE} bytes");
            return Err(Error::new("size", span, message, "code, data and stack must all fit in the memory"));
        }
        if !filled.is_empty() && filled.end <= SIZE {
            self.statements.push((filled, span));
        }
        Ok(())
    }

    fn image(&mut self) -> Vec<u8> {
        self.names.complete(&mut self.errors);
        let mut image = Vec::new();
        for (address, byte) in &self.bytes {
            image.resize(*address, 0);
            image.push(match byte {
                Byte::Fixed(byte) => *byte,
                Byte::Computed(expression) => {
                    let value = self.names.value(expression, &mut self.errors).unwrap_or(0);
                    if !(-128..=255).contains(&value) {
                        let help =
                            "a byte is -128 to 255; `& 0xFF` keeps the low byte, and `>> 8` the high one";
                        self.errors.push(Error::new(
                            "range",
                            expression.span.clone(),
                            format!("{value} is no byte"),
                            help,
                        ));
                    }
                    value as u8
                }
            });
        }
        image
    }
}

/// The tokens of each operand of `statement`, with the span of the token before them.
fn operands<'t, 'a>(statement: &'t [Token<'a>]) -> impl Iterator<Item = (&'t Span, &'t [Token<'a>])> {
    let pieces = statement.chunk_by(|_, next| next.kind != Kind::Sign(",")).filter(|_| statement.len() > 1);
    pieces.map(|piece| (&piece[0].span, &piece[1..]))
}
