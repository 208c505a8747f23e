//! JSON text to values, as RFC 8259 has it.
//!
//! It reads a `str`, so nothing is validated twice, and makes a short String from the very words that it
//! searched for the closing quote. A parser library can do neither.

use tercet_core::MAX_NESTING;

use super::numeral;

use crate::meter;
use crate::signal::Signal;
use crate::strides;
use crate::term::nested;
use crate::value::{Builder, Entries, List, Text, Value};

/// Why there is no value.
pub enum Failure {
    /// The offset of a mistake in the text, and what it is.
    Malformed(usize, &'static str),
    Limit(Signal),
}

impl From<Signal> for Failure {
    fn from(signal: Signal) -> Self {
        Self::Limit(signal)
    }
}

type Read<T> = Result<T, Failure>;

/// From so many bytes on, a token is read with looks at the interrupt.
const LONG: usize = 1 << 16;

/// Reads a text that holds one value.
#[inline]
pub fn document(text: &str) -> Read<Value> {
    meter::work(1 + meter::text_cost(text.len()))?;
    let mut reader = Reader::new(text, 0);
    let document = reader.value(0)?;
    reader.peek()?;
    if reader.at < text.len() { Err(reader.mistake("more text follows the value")) } else { Ok(document) }
}

/// A place in a text. Each value inside a container costs a unit of fuel.
#[derive(Clone, Copy)]
pub struct Reader<'a> {
    text: &'a str,
    pub at: usize,
}

/// Sets the top bit of the first `"`, `\` or control character in a word, and of no byte before it.
#[inline(always)]
fn stops(word: u64) -> u64 {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    // Flipping one bit puts the quote next to the control characters.
    let quote_or_control = (word ^ each(2)).wrapping_sub(each(0x21));
    let backslash = (word ^ each(b'\\')).wrapping_sub(each(1));
    (quote_or_control | backslash) & !word & each(0x80)
}

/// How many bytes a JSON string can hold as they are, from the start of `bytes`.
#[inline(always)]
pub fn unescaped_run(bytes: &[u8]) -> usize {
    let (words, rest) = bytes.as_chunks();
    for (index, &word) in words.iter().enumerate() {
        let stops = stops(u64::from_le_bytes(word));
        if stops != 0 {
            return index * 8 + stops.trailing_zeros() as usize / 8;
        }
    }
    words.len() * 8 + rest.iter().take_while(|&&byte| stops(byte.into()) & 0x80 == 0).count()
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(text: &'a str, at: usize) -> Self {
        Self { text, at }
    }

    #[inline(always)]
    fn rest(self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The text up to where a token that starts here would be long.
    #[inline(always)]
    fn near(self) -> &'a [u8] {
        &self.text.as_bytes()[..self.text.len().min(self.at + LONG)]
    }

    /// The next byte. At the end it is 0, which JSON allows nowhere.
    #[inline(always)]
    fn byte(self) -> u8 {
        self.text.as_bytes().get(self.at).copied().unwrap_or(0)
    }

    /// The next byte after white space.
    #[inline(always)]
    fn peek(&mut self) -> Read<u8> {
        loop {
            let byte = self.byte();
            if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\r' | b'\t') {
                return Ok(byte);
            }
            self.at += 1;
            if self.at.is_multiple_of(LONG) {
                meter::poll()?;
            }
        }
    }

    /// Passes `byte`, if it is next after white space.
    #[inline(always)]
    fn skip(&mut self, byte: u8) -> Read<bool> {
        let found = self.byte() == byte || self.peek()? == byte;
        if found {
            self.at += 1;
        }
        Ok(found)
    }

    #[cold]
    fn mistake(self, wording: &'static str) -> Failure {
        Failure::Malformed(self.at, if self.rest().is_empty() { "the text ends too soon" } else { wording })
    }

    /// Calls a function that is not inlined on a copy, so that the place can stay in a register.
    #[inline(always)]
    fn apart<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let mut copy = *self;
        let result = read(&mut copy);
        self.at = copy.at;
        result
    }

    /// Reads a value that lies inside `depth` brackets.
    #[inline(always)]
    pub fn value(&mut self, depth: usize) -> Read<Value> {
        if self.skip(b'"')? {
            return self.string().map(Value::from);
        }
        match self.byte() {
            b'0'..=b'9' | b'-' => self.number(),
            b'{' | b'[' => self.apart(|this| this.container(depth)),
            b't' => self.literal(b"true", true.into()),
            b'f' => self.literal(b"false", false.into()),
            _ => self.literal(b"null", Value::NONE),
        }
    }

    #[inline(always)]
    fn literal<const N: usize>(&mut self, spelling: &[u8; N], value: Value) -> Read<Value> {
        if self.rest().first_chunk() != Some(spelling) {
            return Err(self.no_value());
        }
        self.at += N;
        Ok(value)
    }

    #[cold]
    fn no_value(self) -> Failure {
        self.mistake(match self.rest() {
            [b'\'', ..] => "a string needs double quotes",
            [b'N', b'a', b'N', ..] | [b'I', b'n', b'f', ..] => "JSON has no NaN or Infinity",
            [b'#', ..] | [b'/', b'/' | b'*', ..] => "JSON has no comments",
            [0xEF, 0xBB, 0xBF, ..] => "expected a value, but found a byte order mark",
            [b']', ..] if self.follows_a_comma() => "trailing comma",
            _ => "expected a value",
        })
    }

    fn follows_a_comma(self) -> bool {
        let before = &self.text.as_bytes()[self.at.saturating_sub(LONG)..self.at];
        before.trim_ascii_end().ends_with(b",")
    }

    #[cold]
    fn no_digit(self) -> Failure {
        if self.rest().starts_with(b"Inf") { self.no_value() } else { self.mistake("expected a digit") }
    }

    /// Passes one digit or more, and appends them to `sum`, which may wrap.
    #[inline(always)]
    fn digits(&mut self, mut sum: u64) -> Read<u64> {
        let (start, near) = (self.at, self.near());
        while let Some(digit @ 0..=9) = near.get(self.at).map(|byte| byte.wrapping_sub(b'0')) {
            sum = sum.wrapping_mul(10).wrapping_add(digit.into());
            self.at += 1;
        }
        if !(1..LONG).contains(&(self.at - start)) {
            self.at = self.end_of_odd_digits(start)?;
        }
        Ok(sum)
    }

    /// Where the digits from `start` end, if they are none or very many.
    #[cold]
    fn end_of_odd_digits(self, start: usize) -> Read<usize> {
        if self.at == start {
            return Err(self.no_digit());
        }
        let end = |part: &str| part.bytes().position(|byte| !byte.is_ascii_digit());
        Ok(self.at + strides::seek(&self.text[self.at..], end)?)
    }

    #[inline(always)]
    fn number(&mut self) -> Read<Value> {
        const POWERS_OF_TEN: [f64; 15] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
        let (start, is_negative) = (*self, self.byte() == b'-');
        if is_negative {
            // A branch, so that reading the digits need not wait for the sign.
            std::hint::cold_path();
            self.at += 1;
        }
        let first = *self;
        let mut sum = self.digits(0)?;
        let point = self.at;
        if first.byte() == b'0' && point > first.at + 1 {
            return Err(first.mistake("a number cannot start with a needless 0"));
        }
        if self.byte() == b'.' {
            self.at += 1;
            sum = self.digits(sum)?;
        }
        let (length, sum) = (self.at - first.at, sum.cast_signed());
        if self.byte() | 0x20 == b'e' {
            self.at += 1;
            self.at += usize::from(matches!(self.byte(), b'+' | b'-'));
            self.digits(0)?;
        } else if self.at == point && length <= 18 {
            return Ok(if is_negative { -sum } else { sum }.into());
        } else if length <= 16 {
            // Both operands are exact, so the quotient is rounded once.
            let size = sum as f64 / POWERS_OF_TEN[self.at - point - 1];
            return Ok(if is_negative { -size } else { size }.into());
        }
        start.long_number(self.at, self.at == point)
    }

    #[inline(never)]
    fn long_number(self, end: usize, is_whole: bool) -> Read<Value> {
        let number = &self.text[self.at..end];
        if is_whole && let Ok(integer) = number.parse::<i64>() {
            return Ok(integer.into());
        }
        let float = numeral::parse::<f64>(number)?.filter(|float| float.is_finite());
        float.map(Value::from).ok_or_else(|| self.mistake("this number is too large for a Float"))
    }

    /// Reads what follows an opening quote.
    #[inline(always)]
    fn string(&mut self) -> Read<Text> {
        if let Some(window) = self.rest().first_chunk::<16>() {
            let length = unescaped_run(window);
            if window.get(length) == Some(&b'"') {
                // SAFETY: the bytes lie between two quotes in a `str`, so they are whole characters.
                if let Some(short) = unsafe { Text::short_prefix(window, length) } {
                    self.at += length + 1;
                    return Ok(short);
                }
            }
        }
        self.apart(Self::any_string)
    }

    #[inline(never)]
    fn any_string(&mut self) -> Read<Text> {
        let run = self.run()?;
        if self.byte() != b'"' {
            return self.escaped_string(run);
        }
        self.at += 1;
        Ok(Text::new(run)?)
    }

    /// Passes the characters of a string that stand for themselves.
    #[inline(always)]
    fn run(&mut self) -> Read<&'a str> {
        let start = self.at;
        self.at += unescaped_run(&self.near()[start..]);
        if self.at - start == LONG {
            self.at = self.end_of_long_run()?;
        }
        Ok(&self.text[start..self.at])
    }

    #[cold]
    fn end_of_long_run(self) -> Read<usize> {
        let from = self.text.floor_char_boundary(self.at);
        let stop = |piece: &str| Some(unescaped_run(piece.as_bytes())).filter(|&run| run < piece.len());
        Ok(from + strides::seek(&self.text[from..], stop)?)
    }

    #[inline(never)]
    fn escaped_string(&mut self, start: &str) -> Read<Text> {
        let (mut text, mut this) = (Builder::new(), *self);
        text.push_str(start)?;
        while this.byte() == b'\\' {
            text.push(this.escape()?)?;
            if this.byte() != b'\\' {
                text.push_str(this.run()?)?;
            }
        }
        self.at = this.at;
        if self.byte() != b'"' {
            return Err(self.mistake("a line end or other control character in a string must be escaped"));
        }
        self.at += 1;
        Ok(text.finish()?)
    }

    #[inline(always)]
    fn escape(&mut self) -> Read<char> {
        let start = *self;
        self.at += 1;
        let character = match self.byte() {
            byte @ (b'"' | b'\\' | b'/') => byte.into(),
            b'b' => '\x08',
            b'f' => '\x0C',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => {
                let first = self.code_unit()?;
                if let Some(character) = char::from_u32(first.into()) {
                    return Ok(character);
                }
                let has_second = self.rest().starts_with(b"\\u");
                self.at += 1;
                let pair = [first, if has_second { self.code_unit()? } else { 0 }];
                let character = char::decode_utf16(pair).next().and_then(Result::ok);
                return character.ok_or_else(|| start.mistake("this escape is half of a surrogate pair"));
            }
            _ => return Err(self.mistake(r"there is no such escape, and a backslash is written `\\`")),
        };
        self.at += 1;
        Ok(character)
    }

    /// Reads a `u` and its digits.
    #[inline(always)]
    fn code_unit(&mut self) -> Read<u16> {
        // Anything else is a value that no four digits reach.
        const DIGITS: [u32; 256] = {
            let (mut values, mut byte) = ([1 << 16; 256], 0);
            while byte < 128 {
                if let Some(value) = (byte as u8 as char).to_digit(16) {
                    values[byte] = value;
                }
                byte += 1;
            }
            values
        };
        let &[_, a, b, c, d] = self.rest().first_chunk().unwrap_or(&[0; 5]);
        let digit = |byte: u8| DIGITS[usize::from(byte)];
        let unit = u16::try_from(digit(a) << 12 | digit(b) << 8 | digit(c) << 4 | digit(d));
        let unit = unit.map_err(|_| self.mistake(r"`\u` needs four hexadecimal digits"))?;
        self.at += 5;
        Ok(unit)
    }

    #[inline(always)]
    fn container(&mut self, depth: usize) -> Read<Value> {
        if depth == MAX_NESTING {
            return Err(self.mistake("the nesting of brackets is deeper than 1,000"));
        }
        let mut read = || if self.byte() == b'[' { self.array(depth + 1) } else { self.object(depth + 1) };
        // Few documents are deep enough to be worth a look at the host's stack.
        if depth % 8 == 7 { nested(read) } else { read() }
    }

    #[inline(never)]
    fn array(&mut self, depth: usize) -> Read<Value> {
        let (mut list, mut this) = (List::default(), Self::new(self.text, self.at + 1));
        let mut has_more = !this.skip(b']')?;
        while has_more {
            meter::work(1)?;
            list.push(this.value(depth)?)?;
            has_more = this.has_more(b']', "expected `,` or `]`")?;
        }
        self.at = this.at;
        Ok(list.into())
    }

    #[inline(never)]
    fn object(&mut self, depth: usize) -> Read<Value> {
        let (mut entries, mut this) = (Entries::new(), *self);
        let mut has_more = this.open_object()?;
        while has_more {
            let key = this.key()?;
            entries.add(key.into(), this.value(depth)?)?;
            has_more = this.has_more_members()?;
        }
        self.at = this.at;
        Ok(entries.finish()?.into())
    }

    /// Passes a `{`, and says whether a member follows.
    #[inline(always)]
    pub fn open_object(&mut self) -> Read<bool> {
        self.at += 1;
        Ok(!self.skip(b'}')?)
    }

    /// Reads a key and its colon.
    #[inline(always)]
    pub fn key(&mut self) -> Read<Text> {
        if !self.skip(b'"')? {
            let is_closed = self.byte() == b'}';
            return Err(self.mistake(if is_closed {
                "trailing comma"
            } else {
                "expected a key in double quotes"
            }));
        }
        let key = self.string()?;
        if self.skip(b':')? { Ok(key) } else { Err(self.mistake("expected `:`")) }
    }

    #[inline(always)]
    pub fn has_more_members(&mut self) -> Read<bool> {
        self.has_more(b'}', "expected `,` or `}`")
    }

    /// Passes a comma, or else the closing bracket.
    #[inline(always)]
    fn has_more(&mut self, bracket: u8, otherwise: &'static str) -> Read<bool> {
        let has_more = self.skip(b',')?;
        if has_more || self.skip(bracket)? { Ok(has_more) } else { Err(self.mistake(otherwise)) }
    }
}
