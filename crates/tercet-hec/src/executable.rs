//! The `.RUN` file. Every number in it is big-endian.
//!
//! ```text
//! ┌───────┬─────────────┬─────────────┬───────────────┬─────────┬─────────┬──────────┐
//! │ DE ED │ size of the │ size of the │ size of the   │ symbols │ strings │ bytecode │
//! │       │ symbols: 8  │ strings: 8  │ bytecode: 8   │         │         │          │
//! └───────┴─────────────┴─────────────┴───────────────┴─────────┴─────────┴──────────┘
//! ```

use tercet_core::Diagnostic;

use crate::Symbols;

const MAGIC: [u8; 2] = [0xDE, 0xED];
const HEADER_BYTES: usize = 26;

/// The contents of a `.RUN` file, not yet verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executable {
    /// None in a stripped file.
    pub symbols: Option<Symbols>,
    pub bytecode: Vec<u8>,
}

impl Executable {
    /// Reads the file called `name`.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self, Box<Diagnostic>> {
        let refuse = |kind, problem: String| {
            let help = "make the file again with `tercet asm`";
            Box::new(Diagnostic::error(kind, format!("{name} {problem}")).help(help))
        };
        let Some((header, body)) = bytes.split_first_chunk::<HEADER_BYTES>() else {
            let problem = format!("has {} bytes, too few for the header of {HEADER_BYTES}", bytes.len());
            return Err(refuse("header", problem));
        };
        if header[..2] != MAGIC {
            let problem =
                format!("starts with {:02X} {:02X}, not with the magic number DE ED", header[0], header[1]);
            return Err(refuse("magic", problem));
        }
        let sizes: [u64; 3] =
            std::array::from_fn(|index| u64::from_be_bytes(header[2..].as_chunks().0[index]));
        if sizes[2] == 0 {
            return Err(refuse("bytecode", "has no bytecode".into()));
        }
        let promised: u128 = sizes.into_iter().map(u128::from).sum();
        if promised > body.len() as u128 {
            let problem =
                format!("is truncated: {} bytes follow a header that promises {promised}", body.len());
            return Err(refuse("truncated", problem));
        }
        let (records, body) = body.split_at(sizes[0] as usize);
        let (strings, body) = body.split_at(sizes[1] as usize);
        let symbols = (!records.is_empty() || !strings.is_empty())
            .then(|| Symbols::read(records, strings))
            .transpose()
            .map_err(|problem| refuse("symbol", format!("has a damaged symbol table: {problem}")))?;
        Ok(Self { symbols, bytecode: body[..sizes[2] as usize].to_vec() })
    }

    /// The file's header, symbol table, string table and bytecode.
    pub fn parts(&self) -> [Vec<u8>; 4] {
        let tables = self.symbols.as_ref().map(|symbols| (symbols.records(), symbols.strings.clone()));
        let (records, strings) = tables.unwrap_or_default();
        let sizes = [&records, &strings, &self.bytecode].map(|part| (part.len() as u64).to_be_bytes());
        [[&MAGIC, sizes.as_flattened()].concat(), records, strings, self.bytecode.clone()]
    }

    /// The bytes of the file.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.parts().concat()
    }
}
