//! The symbol table, which serves messages and debuggers. No program's behaviour depends on it.
//!
//! ```text
//! table      globals:4 procedures:4, each global, then each procedure with its slots and labels
//! global     name:8 element size:1 count:8 size:8 offset:8 line:4
//! procedure  name:8 address:8 line:4 return slots:1 arguments:1 locals:1 labels:2
//! slot       name:8 offset:4 line:4
//! label      name:8 address:8 line:4
//! ```

use std::borrow::Cow;

use tercet_core::spelled;

use crate::memory::sign_extend;

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Global { element_bytes: u8, count: u64 },
    Procedure,
    ReturnSlot,
    Argument,
    Local,
    Label,
}

/// What a procedure holds, in the table's order, with the most of each and the bytes of their count.
pub(crate) const MEMBERS: [(Kind, u64, usize); 4] =
    [(Kind::ReturnSlot, 1, 1), (Kind::Argument, 255, 1), (Kind::Local, 255, 1), (Kind::Label, 65535, 2)];

impl Kind {
    pub fn description(self) -> &'static str {
        match self {
            Self::Global { .. } => "global",
            Self::Procedure => "procedure",
            Self::ReturnSlot => "return slot",
            Self::Argument => "argument",
            Self::Local => "local",
            Self::Label => "label",
        }
    }

    /// The directive that declares it.
    pub fn directive(self) -> &'static str {
        match self {
            Self::Global { element_bytes: 1, .. } => ".GB",
            Self::Global { element_bytes: 2, .. } => ".GW",
            Self::Global { element_bytes: 4, .. } => ".GD",
            Self::Global { .. } => ".GQ",
            Self::Procedure => ".PB",
            Self::ReturnSlot => ".PR",
            Self::Argument => ".PA",
            Self::Local => ".PV",
            Self::Label => ".PL",
        }
    }

    /// Whether its value is an address in the text.
    pub fn is_code(self) -> bool {
        matches!(self, Self::Procedure | Self::Label)
    }

    /// Whether its value is an offset from `$FP`.
    pub fn is_slot(self) -> bool {
        matches!(self, Self::ReturnSlot | Self::Argument | Self::Local)
    }

    fn value_bytes(self) -> usize {
        if self.is_slot() { 4 } else { 8 }
    }
}

/// A declared name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub kind: Kind,
    /// Where its name starts in the string table.
    pub(crate) name: usize,
    /// An address, or a signed offset from `$TOP` or `$FP`.
    pub value: u64,
    /// The source line of its directive.
    pub line: u32,
}

/// Every name of a program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Symbols {
    pub globals: Vec<Symbol>,
    /// Each procedure, followed by its slots and labels.
    pub procedures: Vec<Symbol>,
    /// Names, each followed by a 0.
    pub(crate) strings: Vec<u8>,
}

/// The part of a table that is not read yet.
struct Records<'a> {
    rest: &'a [u8],
    /// Names that start before this end inside the string table.
    names_end: u64,
}

impl Records<'_> {
    fn number(&mut self, bytes: usize) -> Result<u64, String> {
        let field = self.rest.split_off(..bytes).ok_or("its records need more bytes than it has")?;
        Ok(field.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn name(&mut self) -> Result<usize, String> {
        match self.number(8)? {
            name if name < self.names_end => Ok(name as usize),
            name => Err(format!("the name at {name} does not lie inside the string table")),
        }
    }

    /// The fields with which every record ends.
    fn symbol(&mut self, name: usize, kind: Kind) -> Result<Symbol, String> {
        let value = sign_extend(self.number(kind.value_bytes())?, kind.value_bytes() as u8);
        Ok(Symbol { kind, name, value, line: self.number(4)? as u32 })
    }
}

impl Symbols {
    pub(crate) fn read(records: &[u8], strings: &[u8]) -> Result<Self, String> {
        let names_end = memchr::memrchr(0, strings).map_or(0, |last| last as u64 + 1);
        let mut records = Records { rest: records, names_end };
        let mut symbols = Self { strings: strings.to_vec(), ..Self::default() };
        let (globals, procedures) = (records.number(4)?, records.number(4)?);
        for _ in 0..globals {
            let (name, element_bytes) = (records.name()?, records.number(1)? as u8);
            let (count, _size) = (records.number(8)?, records.number(8)?);
            if !matches!(element_bytes, 1 | 2 | 4 | 8) {
                return Err(format!("a global has elements of {element_bytes} bytes"));
            }
            symbols.globals.push(records.symbol(name, Kind::Global { element_bytes, count })?);
        }
        for _ in 0..procedures {
            let name = records.name()?;
            symbols.procedures.push(records.symbol(name, Kind::Procedure)?);
            let counts = MEMBERS.map(|(.., bytes)| records.number(bytes));
            for ((kind, most, _), count) in MEMBERS.into_iter().zip(counts) {
                let count = count?;
                if count > most {
                    return Err(format!("a procedure has {count} {}s", kind.description()));
                }
                for _ in 0..count {
                    let name = records.name()?;
                    symbols.procedures.push(records.symbol(name, kind)?);
                }
            }
        }
        match records.rest.len() {
            0 => Ok(symbols),
            extra => Err(format!("{extra} bytes follow its last record")),
        }
    }

    /// The symbol table as a file holds it.
    pub(crate) fn records(&self) -> Vec<u8> {
        fn put(table: &mut Vec<u8>, number: u64, bytes: usize) {
            table.extend(&number.to_be_bytes()[8 - bytes..]);
        }
        fn put_symbol(table: &mut Vec<u8>, symbol: &Symbol) {
            put(table, symbol.name as u64, 8);
            if let Kind::Global { element_bytes, count } = symbol.kind {
                put(table, element_bytes.into(), 1);
                put(table, count, 8);
                put(table, count.wrapping_mul(element_bytes.into()), 8);
            }
            put(table, symbol.value, symbol.kind.value_bytes());
            put(table, symbol.line.into(), 4);
        }
        let mut table = Vec::new();
        put(&mut table, self.globals.len() as u64, 4);
        put(&mut table, self.by_procedure().count() as u64, 4);
        self.globals.iter().for_each(|global| put_symbol(&mut table, global));
        for (procedure, members) in self.by_procedure() {
            let of_kind = |kind| members.iter().filter(move |member| member.kind == kind);
            put_symbol(&mut table, procedure);
            for (kind, _, bytes) in MEMBERS {
                put(&mut table, of_kind(kind).count() as u64, bytes);
            }
            for (kind, ..) in MEMBERS {
                of_kind(kind).for_each(|member| put_symbol(&mut table, member));
            }
        }
        table
    }

    /// Each procedure with its slots and labels.
    pub fn by_procedure(&self) -> impl Iterator<Item = (&Symbol, &[Symbol])> {
        self.procedures.chunk_by(|_, next| next.kind != Kind::Procedure).filter_map(<[_]>::split_first)
    }

    /// Every symbol.
    pub fn iter(&self) -> impl Iterator<Item = &Symbol> {
        self.globals.iter().chain(&self.procedures)
    }

    /// The name of one of these symbols.
    pub fn name(&self, symbol: &Symbol) -> Cow<'_, str> {
        let rest = &self.strings[symbol.name..];
        spelled(&rest[..memchr::memchr(0, rest).unwrap_or(rest.len())])
    }
}
