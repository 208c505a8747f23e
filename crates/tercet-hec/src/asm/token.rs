//! The words of one line of assembly.

use tercet_core::Span;

/// A word or a comma, with its place in the source.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub text: &'a str,
    pub start: usize,
}

/// A number, however it was written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Literal {
    /// Saturated, so that too large a one is merely out of range.
    Decimal(i128),
    Hexadecimal(i128),
    Character(u8),
    Real(f64),
}

/// Splits `line`, which lies at `start` in its source, up to its end or its comment.
pub(super) fn split(line: &str, start: usize) -> impl Iterator<Item = Token<'_>> {
    let (bytes, mut at) = (line.as_bytes(), 0);
    std::iter::from_fn(move || {
        at += bytes[at..].iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        let quoted = match bytes[at..] {
            [] | [b'#', ..] => return None,
            [b'\'', _, b'\'', ..] => 3,
            _ => 0,
        };
        let plain =
            bytes[at + quoted..].iter().take_while(|byte| !matches!(byte, b' ' | b'\t' | b',' | b'#'));
        let from = at;
        // Only a comma ends a word before it has begun.
        at += (quoted + plain.count()).max(1);
        Some(Token { text: &line[from..at], start: start + from })
    })
}

/// Whether `text` can be declared.
pub(crate) fn is_name(text: &str) -> bool {
    text.bytes().next().is_some_and(|first| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"@_?.".contains(&byte))
}

impl Token<'_> {
    pub fn span(self) -> Span {
        self.start..self.start + self.text.len()
    }

    pub fn literal(self) -> Option<Literal> {
        if let [b'\'', character @ 32..=126, b'\''] = *self.text.as_bytes() {
            return Some(Literal::Character(character));
        }
        let unsigned = self.text.strip_prefix(['+', '-']).unwrap_or(self.text);
        let integer = |digits: &str, radix: u32| {
            let magnitude = digits.chars().try_fold(0_i128, |number, digit| {
                Some(number.saturating_mul(radix.into()).saturating_add(digit.to_digit(radix)?.into()))
            });
            let sign = if self.text.starts_with('-') { -1 } else { 1 };
            magnitude.filter(|_| !digits.is_empty()).map(|magnitude| sign * magnitude)
        };
        if let Some(digits) = unsigned.strip_prefix("0x").or_else(|| unsigned.strip_prefix("0X")) {
            return integer(digits, 16).map(Literal::Hexadecimal);
        }
        if let Some(number) = integer(unsigned, 10) {
            return (unsigned == "0" || !unsigned.starts_with('0')).then_some(Literal::Decimal(number));
        }
        // Rust also reads `1.`, `.5` and `inf`, which are not floats here.
        let mantissa = unsigned.split(['e', 'E']).next()?;
        let has_digits = mantissa.split('.').all(|digits| integer(digits, 10).is_some());
        self.text.parse().ok().filter(|_| has_digits).map(Literal::Real)
    }
}
