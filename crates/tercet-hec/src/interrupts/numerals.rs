//! Numbers as text, in the manner of C.

/// Gives the byte at an index of some text, or none past its end. Looking may mean waiting for input, so
/// nothing here looks further than it must.
pub(super) trait Peek<E>: FnMut(usize) -> Result<Option<u8>, E> {}

impl<E, F: FnMut(usize) -> Result<Option<u8>, E>> Peek<E> for F {}

pub(super) fn is_space(byte: u8) -> bool {
    matches!(byte, 9..=13 | b' ')
}

/// The index after one of `bytes`, in either case, if that stands at `index`.
fn after<E>(peek: &mut impl Peek<E>, index: usize, bytes: &[u8]) -> Result<Option<usize>, E> {
    Ok(peek(index)?.filter(|byte| bytes.contains(&byte.to_ascii_lowercase())).map(|_| index + 1))
}

fn after_sign<E>(peek: &mut impl Peek<E>, index: usize) -> Result<usize, E> {
    Ok(after(peek, index, b"+-")?.unwrap_or(index))
}

/// The index after one digit or more.
fn after_digits<E>(peek: &mut impl Peek<E>, start: usize) -> Result<Option<usize>, E> {
    let mut index = start;
    while peek(index)?.is_some_and(|byte| byte.is_ascii_digit()) {
        index += 1;
    }
    Ok((index > start).then_some(index))
}

fn after_word<E>(peek: &mut impl Peek<E>, start: usize, word: &[u8]) -> Result<Option<usize>, E> {
    for (offset, &letter) in word.iter().enumerate() {
        if after(peek, start + offset, &[letter])?.is_none() {
            return Ok(None);
        }
    }
    Ok(Some(start + word.len()))
}

/// The length of the longest prefix that is an integer.
pub(super) fn integer_length<E>(peek: &mut impl Peek<E>) -> Result<usize, E> {
    let start = after_sign(peek, 0)?;
    Ok(after_digits(peek, start)?.unwrap_or(0))
}

/// The length of the longest prefix that is a double.
pub(super) fn double_length<E>(peek: &mut impl Peek<E>) -> Result<usize, E> {
    let start = after_sign(peek, 0)?;
    if let Some(end) = after_word(peek, start, b"inf")? {
        return Ok(after_word(peek, end, b"inity")?.unwrap_or(end));
    }
    if let Some(end) = after_word(peek, start, b"nan")? {
        return Ok(end);
    }
    let whole = after_digits(peek, start)?;
    let mantissa = match after(peek, whole.unwrap_or(start), b".")? {
        Some(point) => after_digits(peek, point)?.or(whole.and(Some(point))),
        None => whole,
    };
    let Some(end) = mantissa else { return Ok(0) };
    let Some(exponent) = after(peek, end, b"e")? else { return Ok(end) };
    let digits = after_sign(peek, exponent)?;
    Ok(after_digits(peek, digits)?.unwrap_or(end))
}

/// The value of what [`integer_length`] measured; 0 of nothing.
pub(super) fn integer(text: &[u8], unsigned: bool) -> u64 {
    let mut digits = text.iter().filter(|byte| byte.is_ascii_digit());
    let magnitude =
        digits.try_fold(0_u64, |number, digit| number.checked_mul(10)?.checked_add((digit - b'0').into()));
    let sign = if text.starts_with(b"-") { -1 } else { 1 };
    match magnitude {
        None if unsigned => u64::MAX,
        Some(magnitude) if unsigned => (sign * i128::from(magnitude)) as u64,
        _ => {
            (sign * i128::from(magnitude.unwrap_or(u64::MAX))).clamp(i64::MIN.into(), i64::MAX.into()) as u64
        }
    }
}

/// The value of what [`double_length`] measured; 0 of nothing.
pub(super) fn double(text: &[u8]) -> f64 {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0)
}

/// As C's `%e`.
pub(super) fn scientific(value: f64) -> String {
    let text = format!("{value:.6e}");
    let Some((mantissa, exponent)) = text.split_once('e') else { return text.to_ascii_lowercase() };
    let (sign, digits) = exponent.strip_prefix('-').map_or(('+', exponent), |digits| ('-', digits));
    format!("{mantissa}e{sign}{digits:0>2}")
}
