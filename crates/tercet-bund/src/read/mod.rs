//! The readers: source text, JSON instructions, the binary form of both, and JSON values.

pub mod binary;
mod instructions;
pub mod json;
pub mod numeral;
mod parse;
mod token;

pub use instructions::{Scaffolding, binding, instructions};
pub use parse::parse;
use tercet_core::Source;

use crate::meter::{self, Held};
use crate::plain::Assembler;
use crate::signal::{Kind, Result};
use crate::term::{Complaints, Origin, Terms};
use crate::value::{Constants, Lambda, pieces};

/// Where the first line ends. A lone CR counts, or one comment would silently swallow a file saved that way.
fn line_end(text: &[u8]) -> usize {
    memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len())
}

/// Reads and assembles a whole source text. The result is unfit to run if there are complaints.
pub fn source(origin: &Origin, constants: &mut Constants, complaints: &mut Complaints) -> Result<Lambda> {
    assemble(parse(origin, constants, complaints)?, origin, constants, complaints)
}

fn assemble(
    terms: Terms,
    origin: &Origin,
    constants: &mut Constants,
    complaints: &mut Complaints,
) -> Result<Lambda> {
    let mut assembler = Assembler::new(origin, constants, Some(complaints));
    assembler.sequence(&terms)?;
    // Freeing the terms and finishing are a pass each.
    let len = terms.len();
    drop(terms);
    meter::tick(len)?;
    let main = assembler.into_main()?;
    meter::tick(len).map(|()| main)
}

/// Reads text for a running program, to which a complaint is a `syntax` fault.
pub fn at_run_time<T>(
    name: &str,
    text: &str,
    reader: impl FnOnce(&Origin, &mut Constants, &mut Complaints) -> Result<T>,
) -> Result<T> {
    if text.len() as u64 > tercet_core::MAX_PROGRAM_BYTES {
        return Err(Kind::Value.fault("the text is larger than 256 MiB"));
    }
    let held = Held::new(text.len() + size_of::<Source>())?;
    let mut copy = String::with_capacity(text.len());
    pieces(text).try_for_each(|piece| piece.map(|piece| copy.push_str(piece)))?;
    let origin = Origin::new(Source::new(name, copy), held);
    let mut complaints = Complaints::new(&origin);
    let read = reader(&origin, &mut Constants::owned(), &mut complaints)?;
    match complaints.verdict().err().and_then(|all| all.into_iter().next()) {
        None => Ok(read),
        Some(first) => {
            let place = first.place.map(|place| format!(" at {place}")).unwrap_or_default();
            Err(Kind::Syntax.fault(first.message + &place).help(first.help.unwrap_or_default()))
        }
    }
}
