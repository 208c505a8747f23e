//! The spelling of names, numbers and strings.

use unicode_general_category::get_general_category;

use crate::meter;
use crate::signal::Result;
use crate::value::{Text, Value};

/// What is wrong with a token, and what to do.
pub type Mistake = (&'static str, &'static str);

pub fn is_name_character(character: char) -> bool {
    if character.is_ascii() {
        character.is_ascii_alphanumeric() || ".,-?!/*&#%_$+<=>^|~".contains(character)
    } else {
        get_general_category(character).abbreviation().starts_with(['L', 'S'])
    }
}

pub fn starts_number(token: &str) -> bool {
    token.strip_prefix(['+', '-']).unwrap_or(token).starts_with(|first: char| first.is_ascii_digit())
}

pub fn is_name(token: &str) -> bool {
    !token.is_empty() && !starts_number(token) && token.chars().all(is_name_character)
}

/// Reads a token that [`starts_number`].
pub fn number(token: &str) -> std::result::Result<Value, Mistake> {
    if token.contains(',') {
        return Err(("is no number", "separate items with spaces alone, and write a fraction with a point"));
    }
    const MALFORMED: Mistake =
        ("is no number", "write a number such as 42, -7, 0xFF or 2.5e3, and put a space after it");
    const TOO_LARGE: Mistake = ("does not fit in 64 bits", "write it as a Float, with a decimal point");
    let radix = [("0x", 16), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((token.strip_prefix(prefix)?, radix)));
    let (spelled, radix) = radix.unwrap_or((token, 10));
    let is_digit = |character: char| character.is_digit(radix);
    let joined;
    let digits = if spelled.contains('_') {
        let between = |(at, _)| spelled[..at].ends_with(is_digit) && spelled[at + 1..].starts_with(is_digit);
        if !spelled.match_indices('_').all(between) {
            return Err(MALFORMED);
        }
        joined = spelled.replace('_', "");
        &joined
    } else {
        spelled
    };
    if radix != 10 {
        if digits.is_empty() || !digits.chars().all(is_digit) {
            return Err(MALFORMED);
        }
        return Ok(u64::from_str_radix(digits, radix).or(Err(TOO_LARGE))?.cast_signed().into());
    }
    let unsigned = digits.strip_prefix(['+', '-']).unwrap_or(digits);
    if unsigned.strip_prefix('0').is_some_and(|rest| rest.starts_with(is_digit)) {
        Err(("has a leading zero", "leave the zero out"))
    } else if unsigned.chars().all(is_digit) {
        Ok(digits.parse::<i64>().or(Err(TOO_LARGE))?.into())
    } else {
        let float = digits.parse::<f64>().or(Err(MALFORMED))?;
        if float.is_finite() {
            Ok(float.into())
        } else {
            Err(("is too large for a Float", "infinity is `float.+Inf`"))
        }
    }
}

/// The length of the string literal that starts `text`, with its quotes; none if it is never closed.
pub fn string_length(text: &str) -> Result<Option<usize>> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    if bytes[0] == b'\'' {
        return Ok(memchr::memchr(b'\'', &bytes[1..]).map(|end| end + 2));
    }
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if bytes[at + found] == b'"' {
            return Ok(Some(at + found + 1));
        }
        meter::tick(1)?;
        at += found + 2;
    }
    Ok(None)
}

/// The text of a string literal, or the offset of a lone surrogate in it.
pub fn string(literal: &str) -> Result<std::result::Result<Text, usize>> {
    let raw = literal.starts_with('\'');
    let (mut text, mut rest) = (Text::EMPTY, &literal[1..literal.len() - 1]);
    while let Some(at) = memchr::memchr2(b'\r', if raw { b'\r' } else { b'\\' }, rest.as_bytes()) {
        meter::tick(1)?;
        text.push_str(&rest[..at])?;
        rest = &rest[at..];
        let (character, length) = match rest.as_bytes() {
            [b'\r', b'\n', ..] => ('\n', 2),
            [b'\r', ..] => ('\r', 1),
            [_, b'n', ..] => ('\n', 2),
            [_, b't', ..] => ('\t', 2),
            [_, b'r', ..] => ('\r', 2),
            [_, same @ (b'"' | b'\\'), ..] => (char::from(*same), 2),
            _ => {
                match char::decode_utf16([rest, rest.get(6..).unwrap_or("")].into_iter().map_while(code_unit))
                    .next()
                {
                    Some(Ok(character)) => (character, 6 * character.len_utf16()),
                    Some(Err(_)) => return Ok(Err(literal.len() - 1 - rest.len())),
                    None => ('\\', 1),
                }
            }
        };
        text.push(character)?;
        rest = &rest[length..];
    }
    text.push_str(rest)?;
    Ok(Ok(text))
}

/// The value of a `\uXXXX` at the start of `text`.
fn code_unit(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.get(..4).filter(|digits| !digits.starts_with('+'))?;
    u16::from_str_radix(digits, 16).ok()
}
