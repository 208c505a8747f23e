//! Strings. Positions and counts are in code points.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Inline;
use super::declare::{Operand, words};
use crate::meter::{self, Metered};
use crate::signal::{Kind, Result};
use crate::value::{Builder, List, Text, Value, pieces};

/// Bytes that are trimmed, encoded or decoded between two looks at the meter. Base64 needs a multiple of 12.
const CHUNK: usize = 12 << 10;

/// The byte at which a text goes on after `skipped` characters, or its length.
pub fn offset(text: &str, mut skipped: usize) -> Result<usize> {
    let mut start = 0;
    for piece in pieces(&text[..text.ceil_char_boundary(skipped.saturating_mul(4))]) {
        let piece = piece?;
        let Some(further) = skipped.checked_sub(piece.chars().count()) else {
            return Ok(start + piece.char_indices().nth(skipped).map_or(0, |(at, _)| at));
        };
        (start, skipped) = (start + piece.len(), further);
    }
    Ok(start)
}

/// A text without the white space at its ends.
pub fn trimmed(mut text: &str) -> Result<&str> {
    loop {
        let head = &text[..text.floor_char_boundary(CHUNK)];
        let rest = &text[head.len() - head.trim_start().len()..];
        let tail = &rest[rest.ceil_char_boundary(rest.len().saturating_sub(CHUNK))..];
        let rest = &rest[..rest.len() - (tail.len() - tail.trim_end().len())];
        meter::work_on_text(text.len() - rest.len())?;
        if rest.len() == text.len() || text.len() <= CHUNK {
            return Ok(rest);
        }
        text = rest;
    }
}

/// Changes the case of each character. A text has few different ones, and the library searches a table for each.
fn push_changed<C>(result: &mut Builder, text: &str, change: impl Fn(char) -> C) -> Result
where
    C: ExactSizeIterator<Item = char>,
{
    let mut recent = [('\0', '\0'); 64];
    text.chars().try_for_each(|character| {
        let known = &mut recent[character as usize % 64];
        if known.0 == character {
            return result.push(known.1);
        }
        let mut changed = change(character);
        let is_single = changed.len() == 1;
        changed.try_for_each(|part| {
            if is_single {
                *known = (character, part);
            }
            result.push(part)
        })
    })
}

fn push_upper(result: &mut Builder, text: &str) -> Result {
    pieces(text).try_for_each(|piece| push_changed(result, piece?, char::to_uppercase))
}

fn push_lower(result: &mut Builder, text: &str) -> Result {
    /// How Σ is written depends on its neighbours, so each piece is converted with so many bytes around it.
    const MARGIN: usize = 256;
    let mut end = 0;
    pieces(text).try_for_each(|piece| {
        let (start, piece) = (end, piece?);
        end += piece.len();
        if !piece.contains('Σ') {
            return push_changed(result, piece, char::to_lowercase);
        }
        let (from, to) =
            (text.floor_char_boundary(start.saturating_sub(MARGIN)), text.ceil_char_boundary(end + MARGIN));
        let [before, after] = [from..start, end..to].map(|margin| text[margin].to_lowercase().len());
        let lower = text[from..to].to_lowercase();
        result.push_str(&lower[before..lower.len() - after])
    })
}

#[inline]
fn in_case(value: Value, upper: bool) -> Result<Text> {
    let text = value.cast::<Text>().or_else(|other| other.printed())?;
    text.to_ascii_case(upper).unwrap_or_else(|| {
        let mut result = Builder::new();
        if upper { push_upper(&mut result, &text) } else { push_lower(&mut result, &text) }?;
        result.finish()
    })
}

/// Whether a word starts at `this`, with no separator before it.
fn starts_word(previous: char, this: char, next: Option<char>) -> bool {
    let ends_capitals = previous.is_uppercase() && next.is_some_and(char::is_lowercase);
    this.is_uppercase() && (previous.is_lowercase() || ends_capitals)
        || previous.is_alphabetic() && this.is_numeric()
        || previous.is_numeric() && this.is_alphabetic()
}

/// Splits x as printed into words, and joins them in lower case. Those from number `capitals` on get a capital.
fn rejoin_words(value: &Value, joint: &str, capitals: usize) -> Result<Text> {
    let (text, mut result, mut written) = (value.printed()?, Builder::new(), 0);
    let mut write = |word: &str| {
        if word.is_empty() {
            return Ok(());
        }
        let (initial, rest) = word.split_at(if written < capitals { 0 } else { word.ceil_char_boundary(1) });
        result.push_str(if written == 0 { "" } else { joint })?;
        written += 1;
        push_upper(&mut result, initial).and_then(|()| push_lower(&mut result, rest))
    };
    let (mut start, mut previous, mut rest) = (0, ' ', text.char_indices().peekable());
    while let Some((at, this)) = rest.next() {
        meter::work(1)?;
        let separates = matches!(this, ' ' | '_' | '-');
        if separates || starts_word(previous, this, rest.peek().map(|&(_, next)| next)) {
            write(&text[start..at])?;
            start = at + usize::from(separates);
        }
        previous = this;
    }
    write(&text[start..])?;
    result.finish()
}

words! {
    /// The empty String.
    ["text"] "-- s" .inline(Inline::Constant)
    example "text len nip" => "0";
    fn empty() -> Text {
        Text::EMPTY
    }

    /// x as printed, in upper case.
    ["string.upper"] "x -- s"
    example ":straße string.upper" => "STRASSE";
    fn upper(value: Value) -> Result<Text> {
        in_case(value, true)
    }

    /// x as printed, in lower case.
    ["string.lower"] "x -- s"
    example ":ΟΔΟΣ string.lower" => "οδος";
    fn lower(value: Value) -> Result<Text> {
        in_case(value, false)
    }

    /// The words of x as printed, joined as `a_b`. Words end at spaces, `_`, `-`, and changes of case or between
    /// letters and digits.
    ["string.snake"] "x -- s"
    example ":parseHTTPReply2 string.snake" => "parse_http_reply_2";
    fn snake(value: Value) -> Result<Text> {
        rejoin_words(&value, "_", usize::MAX)
    }

    /// The words that `string.snake` finds, joined as `A B`.
    ["string.title"] "x -- s"
    example ":hello_big-world string.title" => "Hello Big World";
    fn title(value: Value) -> Result<Text> {
        rejoin_words(&value, " ", 0)
    }

    /// The words that `string.snake` finds, joined as `aB`.
    ["string.camel"] "x -- s"
    example r#""Hello big world" string.camel"# => "helloBigWorld";
    fn camel(value: Value) -> Result<Text> {
        rejoin_words(&value, "", 1)
    }

    /// Drops the white space at both ends.
    ["string.trim"] "s -- s"
    example r#""  a b\n" string.trim"# => "a b";
    fn trim(text: Text) -> Result<Text> {
        let inner = trimmed(&text)?;
        if inner.len() == text.len() { Ok(text) } else { Text::new(inner) }
    }

    /// So many characters from position `from` on, or all that are left.
    ["string.slice"] "from count s -- s"
    example "2 3 :héllo string.slice 4 9 :héllo string.slice" => "éll lo";
    fn slice(from: i64, count: i64, text: Text) -> Result<Text> {
        if from < 1 || count < 0 {
            let message = format!("cannot take {count} characters from position {from}");
            return Err(Kind::Index.fault(message).help("the first character is 1, and a count is 0 or more"));
        }
        let is_ascii = text.char_count() == text.len();
        let skip = |text: &str, count: i64| {
            if is_ascii { Ok(text.len().min(count as usize)) } else { offset(text, count as usize) }
        };
        let rest = &text[skip(&text, from - 1)?..];
        Text::new(&rest[..skip(rest, count)?])
    }

    /// The items as printed, with the separator between them.
    ["string.join"] "sep l -- s"
    example r#"", " [ 1 :a ] string.join"# => "1, a";
    fn join(separator: Text, list: List) -> Result<Text> {
        let mut result = Builder::new();
        for (index, item) in list.iter().enumerate() {
            meter::work(1)?;
            if index > 0 {
                result.push_text(&separator)?;
            }
            result.push_printed(&item)?;
        }
        result.finish()
    }

    /// The code point of each character.
    ["string.codepoints"] "s -- l"
    example ":aé string.codepoints" => "[ 97 ::  233 :: ]";
    fn codepoints(text: Text) -> Result<List> {
        let mut rest = text.chars();
        List::of((0..text.char_count()).map(|_| rest.next().map_or(0, |one| i64::from(u32::from(one)))))
    }

    /// The String of these code points.
    ["string.from_codepoints"] "l -- s"
    example "[ 97 233 ] string.from_codepoints" => "aé";
    fn from_codepoints(list: List) -> Result<Text> {
        let mut result = Builder::new();
        for item in list.iter() {
            meter::work(1)?;
            let number = i64::accept(item)?;
            result.push(u32::try_from(number).ok().and_then(char::from_u32).ok_or_else(|| {
                Kind::Value
                    .fault(format!("{number} is not the code point of a character"))
                    .help("they run from 0 to 0x10FFFF, without 0xD800 to 0xDFFF")
            })?)?;
        }
        result.finish()
    }

    /// The UTF-8 of s in Base64, with padding.
    ["encode.base64"] "s -- s" .bench(W)
    example ":hé encode.base64" => "aMOp";
    fn encode_base64(text: Text) -> Result<Text> {
        let mut result = Text::EMPTY;
        text.as_bytes().chunks(CHUNK).try_for_each(|chunk| result.push_str(&STANDARD.encode(chunk)))?;
        Ok(result)
    }

    /// The text whose UTF-8 this is in Base64, with padding.
    ["decode.base64"] "s -- s" .bench(W)
    example r#""aGk=" decode.base64"# => "hi";
    fn decode_base64(text: Text) -> Result<Text> {
        let (mut bytes, chunks) = (Metered::default(), text.as_bytes().chunks(CHUNK));
        bytes.reserve(text.len() / 4 * 3)?;
        for (later, chunk) in (0..chunks.len()).rev().zip(chunks) {
            meter::work_on_text(chunk.len())?;
            let decoded = STANDARD.decode(chunk).ok().filter(|_| later == 0 || !chunk.ends_with(b"="));
            bytes.extend(decoded.ok_or_else(|| {
                Kind::Value
                    .fault("the text is not Base64")
                    .help("it must be groups of four of A-Z, a-z, 0-9, + and /, padded with =, and no white space")
            })?.into_iter())?;
        }
        Text::new(simdutf8::basic::from_utf8(&bytes).map_err(|_| Kind::Value.fault("the decoded bytes are not UTF-8"))?)
    }
}
