//! The listing: a source beside the bytes that it became.

use std::fmt::Write;

use tercet_core::Source;

use super::{Assembly, token, without_returns};
use crate::opcode::Opcode;

impl Assembly {
    /// Each statement of `source`, which this was assembled from, and then every name.
    pub fn listing(&self, source: &Source) -> String {
        let mut listing = format!("{:>6} {:>8}  {:33} statement\n", "line", "address", "bytes");
        let mut address = 0;
        for (number, line) in (1..).zip(without_returns(source.text()).split('\n')) {
            let mut tokens = token::split(line, 0);
            let Some(head) = tokens.next() else { continue };
            let statement = &line[head.start..tokens.last().unwrap_or(head).span().end];
            let _ = match Opcode::from_mnemonic(head.text) {
                Some(opcode) => {
                    let mut bytes = String::new();
                    for byte in self.executable.bytecode.iter().skip(address).take(opcode.bytes()) {
                        let _ = write!(bytes, "{byte:02X} ");
                    }
                    let start = address;
                    address += opcode.bytes();
                    writeln!(listing, "{number:6} {start:8}  {bytes:33}     {statement}")
                }
                None => writeln!(listing, "{number:6} {:43} {statement}", ""),
            };
        }
        let _ = writeln!(listing, "\n{:>6} {:>8}  {:12} name", "line", "value", "kind");
        if let Some(symbols) = &self.executable.symbols {
            for symbol in symbols.iter() {
                let (value, kind) = (symbol.value.cast_signed(), symbol.kind.description());
                let _ = writeln!(listing, "{:6} {value:8}  {kind:12} {}", symbol.line, symbols.name(symbol));
            }
        }
        listing
    }
}
