//! From text to the compact binary form, and back. [`Program::from_binary`] runs that form.

use std::sync::Arc;

use tercet_core::{Diagnostic, Limit, Source};

use crate::Program;
use crate::meter::{self, Installed};
pub use crate::read::binary::Dialect;
use crate::read::binary::{self, File};

/// The contents of a `.bundc` file, or every error in the text. With `strip`, it keeps no line numbers.
pub fn assemble(source: Source, dialect: Dialect, strip: bool) -> Result<Vec<u8>, Vec<Diagnostic>> {
    let read = match dialect {
        Dialect::Source => Program::from_source,
        Dialect::Instructions => Program::from_json,
    };
    let origin = read(source)?.0.main.code().origin.clone();
    let _meter = Installed::new(meter::UNLIMITED, None);
    let bytes = binary::write(&origin, dialect, strip).map_err(|_| vec![Limit::Memory.diagnostic()])?;
    // A few terms, such as short Floats, grow, and so can take a file past the limit on size.
    open("the binary form", &bytes).map(|_| bytes)
}

/// Text of the file's own dialect, which [`assemble`] turns into the same file again.
pub fn disassemble(name: &str, bytes: &[u8]) -> Result<String, Vec<Diagnostic>> {
    verified(name, bytes).map(|file| file.text())
}

/// A line for each record of a file: its offset, its bytes and its text.
pub fn listing(name: &str, bytes: &[u8]) -> Result<String, Vec<Diagnostic>> {
    verified(name, bytes).map(|file| file.table())
}

fn open(name: &str, bytes: &[u8]) -> Result<Arc<File>, Vec<Diagnostic>> {
    File::open(name, bytes.to_vec()).map(Arc::new).map_err(|error| vec![*error])
}

fn verified(name: &str, bytes: &[u8]) -> Result<Arc<File>, Vec<Diagnostic>> {
    let file = open(name, bytes)?;
    Program::from_file(&file).map(|_| file)
}
