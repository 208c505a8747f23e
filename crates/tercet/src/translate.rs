//! From the text of a program to its binary form, and back.

use tercet_bund::bundc::{self, Dialect};
use tercet_core::Source;

use crate::error::refusal;
use crate::{Diagnostic, Format, Result, bund, hec, octopus};

/// What [`assemble`] is to make.
#[derive(Clone, Copy, Debug, Default)]
pub struct AssemblyOptions {
    /// Leave out what only messages and debuggers use.
    pub strip: bool,
    /// Make a listing too.
    pub listing: bool,
}

/// A program in binary form.
#[derive(Clone, Debug)]
pub struct Assembled {
    /// The contents of its file, whose extension is [`Format::assembled_extension`].
    pub bytes: Vec<u8>,
    /// Each statement beside its bytes, if that was asked for.
    pub listing: Option<String>,
}

impl Format {
    /// The extension of the file that [`assemble`] makes of this format; none if it does not take it.
    pub fn assembled_extension(self) -> Option<&'static str> {
        match self {
            Self::Bund | Self::Json => Some("bundc"),
            Self::Asm => Some("RUN"),
            Self::Oct => Some("bin"),
            _ => None,
        }
    }

    /// Whether [`disassemble`] takes this format.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Bundc | Self::Run | Self::Bin)
    }
}

/// Assembles the contents of a file, or lists every error in it. Messages call it `name`.
///
/// ```
/// use tercet::{AssemblyOptions, Format, Program, Sandbox};
///
/// let stored = tercet::assemble(Format::Bund, "rule.bund", "6 7 *".into(), AssemblyOptions::default())?;
/// let mut sandbox = Sandbox::new(&Program::load(Format::Bundc, "rule.bundc", stored.bytes)?)?;
/// sandbox.run()?;
/// assert_eq!(sandbox.pop(), Ok(42));
/// # Ok::<(), tercet::Error>(())
/// ```
pub fn assemble(format: Format, name: &str, bytes: Vec<u8>, options: AssemblyOptions) -> Result<Assembled> {
    let source = || Source::decode(name, bytes).map_err(|error| refusal(vec![*error]));
    let assembled = match format {
        Format::Bund => bund::assemble_file(source()?, Dialect::Source, options),
        Format::Json => bund::assemble_file(source()?, Dialect::Instructions, options),
        Format::Asm => hec::assemble_file(&source()?, options),
        Format::Oct => octopus::assemble_file(source()?, options),
        _ => Err(vec![Diagnostic::error("format", format!("{name} is in no format that can be assembled"))]),
    };
    assembled.map_err(refusal)
}

/// Text that [`assemble`] turns into the same program again.
///
/// ```
/// use tercet::Format;
///
/// let assemble = |text: &str| tercet::assemble(Format::Oct, "sum.oct", text.into(), Default::default());
/// let image = assemble("muli 2, r0")?.bytes;
/// assert_eq!(assemble(&tercet::disassemble(Format::Bin, "sum.bin", &image)?)?.bytes, image);
/// # Ok::<(), tercet::Error>(())
/// ```
pub fn disassemble(format: Format, name: &str, bytes: &[u8]) -> Result<String> {
    let text = match format {
        Format::Bundc => bundc::disassemble(name, bytes),
        Format::Run => hec::disassemble_file(name, bytes),
        Format::Bin => octopus::read(name, bytes).map(|program| program.disassemble()),
        _ => {
            Err(vec![Diagnostic::error("format", format!("{name} is in no format that can be disassembled"))])
        }
    };
    text.map_err(refusal)
}
