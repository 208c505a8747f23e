//! One line of assembly as tokens.

use tercet_core::Span;

use super::{Error, advice};
use crate::instruction::Register;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Kind<'a> {
    Name(&'a str),
    /// With its dot.
    Directive(&'a str),
    Register(Register),
    Number(i64),
    Text(Vec<u8>),
    Sign(&'a str),
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind<'a>,
    pub span: Span,
}

/// From the first of `tokens` to the last.
pub(super) fn span(tokens: &[Token<'_>]) -> Option<Span> {
    Some(tokens.first()?.span.start..tokens.last()?.span.end)
}

/// Adds the tokens of `line`, which starts at `offset`, up to its comment, its first error or the `most`.
pub(super) fn scan<'a>(
    line: &'a str,
    offset: usize,
    tokens: &mut Vec<Token<'a>>,
    most: usize,
) -> Result<(), Error> {
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next().filter(|first| !matches!(first, ';' | '#'))
        && tokens.len() < most
    {
        let start = offset + line.len() - rest.len();
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let (kind, length) = if matches!(first, '"' | '\'') {
            quoted(rest, first, start)?
        } else if in_word(first) || first == '.' {
            let after = rest[first.len_utf8()..].trim_start_matches(in_word);
            let length = rest.len() - after.len();
            (word(&rest[..length], start..start + length)?, length)
        } else if rest.starts_with("<<") || rest.starts_with(">>") {
            (Kind::Sign(&rest[..2]), 2)
        } else if rest.starts_with("//") {
            return Err(Error::new("syntax", start..start + 2, "`//` starts no comment", "write `;` or `#`"));
        } else if matches!(rest.as_bytes(), [b'$', next, ..] if next.is_ascii_hexdigit()) {
            let help = "write a hexadecimal number as 0x2A";
            return Err(Error::new("syntax", start..start + 1, "`$` is the address of the statement", help));
        } else if ":,=[]()+-*/%&^|~$".contains(first) {
            (Kind::Sign(&rest[..1]), 1)
        } else {
            let message = format!("{first:?} has no meaning here");
            return Err(Error::new(
                "syntax",
                start..start + first.len_utf8(),
                message,
                advice::on_character(first),
            ));
        };
        tokens.push(Token { kind, span: start..start + length });
        rest = rest[length..].trim_start();
    }
    Ok(())
}

fn word(word: &str, span: Span) -> Result<Kind<'_>, Error> {
    if word.starts_with('.') {
        return Ok(Kind::Directive(word));
    }
    if !word.starts_with(char::is_numeric) {
        return Ok(Register::named(word).map_or(Kind::Name(word), Kind::Register));
    }
    let (digits, radix) = match word.split_at_checked(2) {
        Some(("0x" | "0X", digits)) => (digits, 16),
        Some(("0b" | "0B", digits)) => (digits, 2),
        _ => (word, 10),
    };
    if digits.is_empty() || !digits.chars().all(|digit| digit.is_digit(radix)) {
        return Err(Error::new(
            "syntax",
            span,
            "this is not a number",
            "write a number as 42, 0x2A or 0b101010",
        ));
    }
    i64::from_str_radix(digits, radix).map(Kind::Number).map_err(|_| Error::overflow(span))
}

/// The token at the start of `text`, which is a `quote`, and its length.
fn quoted(text: &str, quote: char, start: usize) -> Result<(Kind<'_>, usize), Error> {
    let (mut bytes, mut at) = (Vec::new(), 1);
    loop {
        let (byte, length) = match text.as_bytes()[at..] {
            [] => {
                let help = format!("end it with {quote} on the same line");
                return Err(Error::new("syntax", start..start + at, "this quote is not closed", help));
            }
            [byte, ..] if char::from(byte) == quote => break,
            [b'\\', ref escape @ ..] => unescape(escape).ok_or_else(|| {
                let help = r#"the escapes are \n \r \t \0 \\ \' \" and \xNN"#;
                Error::new("syntax", start + at..start + at + 2, "there is no such escape", help)
            })?,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    let refuse = |kind, message| {
        Error::new(
            kind,
            start..start + at + 1,
            message,
            "the syntax is '*' for one byte, and `.ascii \"text\"` for more",
        )
    };
    match bytes[..] {
        _ if quote == '"' => Ok((Kind::Text(bytes), at + 1)),
        [byte] => Ok((Kind::Number(byte.into()), at + 1)),
        _ if text[1..at].chars().count() == 1 => {
            Err(refuse("range", "this character takes several bytes in UTF-8"))
        }
        _ => Err(refuse("syntax", "single quotes hold exactly one byte")),
    }
}

/// The byte for what follows a backslash, and the length of the whole escape.
fn unescape(escape: &[u8]) -> Option<(u8, usize)> {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|digit| digit as u8);
    let byte = match *escape {
        [b'x', high, low, ..] => return Some((digit(high)? << 4 | digit(low)?, 4)),
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        [b'0', ..] => 0,
        [byte @ (b'\\' | b'\'' | b'"'), ..] => byte,
        _ => return None,
    };
    Some((byte, 2))
}
