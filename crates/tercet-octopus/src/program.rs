//! A memory image, with the source that it came from.

use std::fmt::Write;
use std::ops::Range;

use tercet_core::{Diagnostic, Place, Source, Span};

use crate::SIZE;
use crate::instruction::{Instruction, hex};

/// At most 256 bytes, to be loaded from address 0.
#[derive(Debug)]
pub struct Program {
    pub(crate) image: Vec<u8>,
    pub(crate) source: Option<Source>,
    /// The addresses that each statement filled.
    pub(crate) statements: Vec<(Range<usize>, Span)>,
    pub(crate) labels: Vec<(String, u8)>,
}

impl Program {
    /// The program in a `.bin` file. Any byte may be data, so only its length can be wrong.
    pub fn read(name: &str, image: &[u8]) -> Result<Self, Box<Diagnostic>> {
        if image.len() > SIZE {
            let message = format!("{name} has {} bytes, but the memory of Octopus holds {SIZE}", image.len());
            let help = "an image is the bare bytes, as `tercet asm FILE.oct` writes them";
            return Err(Box::new(Diagnostic::error("size", message).help(help)));
        }
        Ok(Self { image: image.into(), source: None, statements: Vec::new(), labels: Vec::new() })
    }

    /// The contents of its `.bin` file.
    pub fn image(&self) -> &[u8] {
        &self.image
    }

    /// The text that it was assembled from, if it was.
    pub fn source(&self) -> Option<&Source> {
        self.source.as_ref()
    }

    /// Each label with its address, in the order of the source.
    pub fn labels(&self) -> &[(String, u8)] {
        &self.labels
    }

    /// The statement that filled `address`.
    pub fn place(&self, address: u8) -> Option<Place> {
        let (_, span) = self.statements.iter().find(|(filled, _)| filled.contains(&address.into()))?;
        Some(self.source.as_ref()?.place(span.clone()))
    }

    /// Each line of the source, after its address and bytes.
    pub fn listing(&self) -> Option<String> {
        const BYTES_IN_A_ROW: usize = 4;
        let (mut listing, mut end) = (String::new(), 0);
        let mut statements = self.statements.iter().peekable();
        for line in self.source.as_ref()?.text().split_inclusive('\n') {
            end += line.len();
            let filled =
                statements.next_if(|(_, span)| span.start < end).map_or(0..0, |(filled, _)| filled.clone());
            let rows = self.image[filled.clone()].chunks(BYTES_IN_A_ROW).zip(filled.step_by(BYTES_IN_A_ROW));
            let mut rows = rows.map(|(bytes, address)| format!("{address:02X}: {}", hex(bytes)));
            let first = format!("{:17}{line}", rows.next().unwrap_or_default());
            for row in std::iter::once(first).chain(rows) {
                listing.extend([row.trim_end(), "\n"]);
            }
        }
        Some(listing)
    }

    /// Text that assembles to the same image.
    pub fn disassemble(&self) -> String {
        let (mut text, mut address) = (String::new(), 0);
        while let [first, rest @ ..] = &self.image[address..] {
            let instruction = Instruction { first: *first, n: rest.first().copied().unwrap_or(0) };
            let (statement, length) = match usize::from(instruction.length()) {
                length if instruction.is_canonical() && length <= 1 + rest.len() => {
                    (instruction.to_string(), length)
                }
                _ => (format!(".byte 0x{first:02X}"), 1),
            };
            let _ =
                writeln!(text, "{statement:24}; {address:02X}: {}", hex(&self.image[address..][..length]));
            address += length;
        }
        text
    }
}
