//! What may be written for each kind of operand.

use std::ops::RangeInclusive;

use super::error::{Error, quote};
use super::token::{Literal, Token, is_name};
use crate::Kind;
use crate::opcode::Operand;
use crate::register::{self, File, Slot};

pub(super) enum Immediate {
    Bits(u64),
    /// Its value is known once every line is read.
    Name,
}

pub(super) fn description(operand: Operand) -> &'static str {
    match operand {
        Operand::In(file) | Operand::Out(file) => file.description(),
        Operand::Signed(_) => "an integer or a character",
        Operand::Byte | Operand::Width => "an integer",
        Operand::Real(_) => "a float such as 1.0",
        Operand::Address | Operand::Target => "a procedure or a label",
        Operand::Offset => "a global, a return slot, an argument or a local",
        Operand::FrameOffset => "a return slot, an argument or a local",
        Operand::Cell => "an integer, a character, a float or a name",
    }
}

/// Whether a name of this `kind` may stand for `operand`.
pub(super) fn takes(operand: Operand, kind: Kind) -> bool {
    match operand {
        Operand::Address | Operand::Target => kind.is_code(),
        Operand::Offset => !kind.is_code(),
        Operand::FrameOffset => kind.is_slot(),
        Operand::Cell => true,
        _ => false,
    }
}

pub(super) fn register(token: Token<'_>, file: File) -> Result<Slot, Error> {
    register::parse(token.text)
        .filter(|slot| file.slots().contains(slot))
        .ok_or_else(|| unfit(token, file.description()))
}

pub(super) fn immediate(token: Token<'_>, operand: Operand) -> Result<Immediate, Error> {
    let bits = 8 * operand.bytes();
    let range = -(1 << (bits - 1))..=(1 << bits) - 1;
    Ok(Immediate::Bits(match (operand, token.literal()) {
        (Operand::Real(File::Float), Some(Literal::Real(real))) => (real as f32).to_bits().into(),
        (Operand::Real(_) | Operand::Cell, Some(Literal::Real(real))) => real.to_bits(),
        (Operand::Signed(_) | Operand::Cell, Some(Literal::Character(character))) => character.into(),
        (Operand::Real(_), Some(Literal::Decimal(_))) => return Err(unfit(token, description(operand))),
        (_, Some(Literal::Decimal(number) | Literal::Hexadecimal(number))) => within(token, number, range)?,
        _ if is_name(token.text) && (takes(operand, Kind::Label) || takes(operand, Kind::Local)) => {
            return Ok(Immediate::Name);
        }
        _ => return Err(unfit(token, description(operand))),
    }))
}

/// The number of a directive.
pub(super) fn integer(token: Token<'_>, range: RangeInclusive<i128>) -> Result<u64, Error> {
    match token.literal() {
        Some(Literal::Decimal(number) | Literal::Hexadecimal(number)) => within(token, number, range),
        _ => Err(unfit(token, "an integer")),
    }
}

fn within(token: Token<'_>, number: i128, range: RangeInclusive<i128>) -> Result<u64, Error> {
    if range.contains(&number) {
        return Ok(number as u64);
    }
    Err(Error::at(
        token,
        format!("{} is out of the range {} to {}", quote(token), range.start(), range.end()),
    ))
}

fn unfit(token: Token<'_>, wanted: &str) -> Error {
    let error = Error::at(token, format!("expected {wanted}, found {}", quote(token)));
    match token.text.trim_start_matches(['+', '-']).as_bytes() {
        [b'0', b'0'..=b'9', ..] => error.help("an integer has no leading zero"),
        [b'\'' | b'"', ..] if token.literal().is_none() => error.help(
            "a character is one ASCII character between single quotes, with no escapes; write others as numbers",
        ),
        _ => error,
    }
}
