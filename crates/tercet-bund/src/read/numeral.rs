//! Decimal numerals of any length.

use std::str::FromStr;

use crate::signal::Result;
use crate::strides;

/// Beyond 768 digits, it only matters to a Float whether all the others are 0.
const DECISIVE: usize = 800;

/// As [`str::parse`] for an `i64` or `f64`, which cannot be interrupted and so gets only short numerals.
#[inline]
pub fn parse<T: FromStr>(numeral: &str) -> Result<Option<T>> {
    if numeral.len() <= DECISIVE {
        return Ok(numeral.parse().ok());
    }
    Ok(if is_well_formed(numeral)? { shortened(numeral)?.parse().ok() } else { None })
}

/// Where the first such byte is, or the length of the text.
fn position(text: &str, is_sought: impl Fn(u8) -> bool) -> Result<usize> {
    strides::seek(text, |part| part.bytes().position(&is_sought))
}

/// Asks the library about the same text with one digit for each run of them.
#[cold]
fn is_well_formed(mut rest: &str) -> Result<bool> {
    let mut outline = String::new();
    while let Some(next) = rest.chars().next().filter(|_| outline.len() < "-0.0e-0".len()) {
        outline.push(next);
        rest = &rest[position(rest, |byte| !byte.is_ascii_digit())?.max(next.len_utf8())..];
    }
    Ok(rest.is_empty() && outline.parse::<f64>().is_ok())
}

/// A short numeral that gives the same number as a well-formed one, or fails as that does.
#[cold]
fn shortened(numeral: &str) -> Result<String> {
    let significant = |digits| position(digits, |byte| matches!(byte, b'1'..=b'9'));
    let (digits, exponent) = numeral.split_at(position(numeral, |byte| byte | 0x20 == b'e')?);
    let (first, point) = (significant(digits)?, position(digits, |byte| byte == b'.')?);
    let (kept, rest) = digits[first..].split_at(DECISIVE.min(digits.len() - first));
    let sign = if numeral.starts_with('-') { "-" } else { "" };
    if point == numeral.len() && rest.is_empty() {
        return Ok(format!("{sign}0{kept}"));
    }
    let last = u8::from(significant(rest)? < rest.len());
    let power = &exponent[significant(exponent)?..];
    let power: i64 = power[..power.len().min(18)].parse().unwrap_or(0);
    let power = if exponent.get(1..2) == Some("-") { -power } else { power };
    let power = power + point as i64 - first as i64 + i64::from(first > point);
    Ok(format!("{sign}0.{}{last}e{power}", kept.replace('.', "")))
}

#[cfg(test)]
#[test]
fn long_numerals_are_read_as_the_library_reads_them() {
    let (mut random, zeros, ones) = (fastrand::Rng::with_seed(1), "0".repeat(900), "1".repeat(900));
    let parts = [&zeros, &zeros, &ones, "7", "9007199254740993", ".", "e", "E", "-", "+", "é"];
    for _ in 0..5000 {
        let numeral: String = (0..random.usize(1..8)).filter_map(|_| random.choice(parts)).collect();
        assert_eq!(parse::<i64>(&numeral).ok(), Some(numeral.parse().ok()), "{numeral}");
        let bits = |number: Option<f64>| number.map(f64::to_bits);
        assert_eq!(parse(&numeral).ok().map(bits), Some(bits(numeral.parse().ok())), "{numeral}");
    }
}
