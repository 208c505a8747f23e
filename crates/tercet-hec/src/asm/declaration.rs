//! The directives that declare names.

use std::collections::hash_map::Entry;

use super::error::{Error, missing, no_more, quote};
use super::token::{Token, is_name};
use super::{Assembler, operand};
use crate::symbols::MEMBERS;
use crate::{Kind, Symbol};

/// What `directive` declares.
pub(super) fn kind_of(directive: &str) -> Option<Kind> {
    let globals = [1, 2, 4, 8].map(|element_bytes| Kind::Global { element_bytes, count: 1 });
    let mut kinds = MEMBERS.into_iter().map(|member| member.0).chain([Kind::Procedure]).chain(globals);
    kinds.find(|kind| kind.directive() == directive)
}

impl<'a> Assembler<'a> {
    /// Declares the name even if the rest of its line is wrong, so that its uses add no further errors.
    pub(super) fn declaration(
        &mut self,
        kind: Kind,
        head: Token<'a>,
        rest: &[Token<'a>],
    ) -> Result<(), Error> {
        let tail = match kind {
            Kind::Global { .. } => " [count]",
            _ if kind.is_slot() => " offset",
            _ => "",
        };
        let form = || format!("{} name{tail}", kind.directive());
        let placed = self.count(kind, head);
        let (&name, mut rest) = rest.split_first().ok_or_else(|| missing(head, "a name", &form()))?;
        if !is_name(name.text) {
            return Err(Error::at(name, format!("{} is not a name", quote(name))).or_help(Some(
                "a name has letters, digits and @ _ ? . and does not start with a digit".into(),
            )));
        }
        let number = if tail.is_empty() { None } else { rest.split_off_first().copied() };
        let mut symbol = Symbol {
            kind,
            name: self.symbols.strings.len(),
            value: self.bytecode.len() as u64,
            line: self.line,
        };
        let valued = match kind {
            Kind::Global { element_bytes, .. } => self.place_global(&mut symbol, element_bytes, name, number),
            _ if kind.is_slot() => number
                .ok_or_else(|| missing(name, "an offset", &form()))
                .and_then(|offset| operand::integer(offset, i32::MIN.into()..=i32::MAX.into()))
                .map(|offset| symbol.value = offset),
            _ => Ok(()),
        };
        match self.declared.entry(name.text) {
            Entry::Vacant(entry) => entry.insert(symbol),
            Entry::Occupied(first) => {
                let message =
                    format!("{} is declared twice, first on line {}", quote(name), first.get().line);
                return Err(Error::at(name, message).help("all names share one scope, the whole file"));
            }
        };
        self.symbols.strings.extend(name.text.bytes().chain([0]));
        let is_global = matches!(kind, Kind::Global { .. });
        if is_global { &mut self.symbols.globals } else { &mut self.symbols.procedures }.push(symbol);
        placed.and(valued)?;
        if rest.is_empty() { Ok(()) } else { no_more(rest, &form()) }
    }

    /// Checks that a `kind` may stand here, and counts it.
    fn count(&mut self, kind: Kind, head: Token<'a>) -> Result<(), Error> {
        if kind == Kind::Procedure {
            self.members = Some([0; 4]);
            if std::mem::replace(&mut self.in_procedure, true) {
                return Err(Error::at(head, "procedures do not nest").help("end the one before with .PE"));
            }
        }
        let Some(index) = MEMBERS.iter().position(|member| member.0 == kind) else { return Ok(()) };
        let Some(counts) = &mut self.members else {
            let message = format!("{} stands before the first procedure", head.text);
            return Err(Error::at(head, message).help("begin one with `.PB name`"));
        };
        counts[index] += 1;
        match MEMBERS[index].1 {
            most if counts[index] <= most => Ok(()),
            most => {
                Err(Error::at(head, format!("too many {}s: a procedure may have {most}", kind.description())))
            }
        }
    }

    /// Puts a global beneath all earlier ones.
    fn place_global(
        &self,
        symbol: &mut Symbol,
        element_bytes: u8,
        name: Token<'a>,
        count: Option<Token<'a>>,
    ) -> Result<(), Error> {
        let above = self.symbols.globals.last().map_or(0, |global| global.value.cast_signed());
        symbol.value = above.cast_unsigned();
        let count = count.map_or(Ok(1), |count| operand::integer(count, 0..=i64::MAX.into()))?;
        let offset =
            count.checked_mul(element_bytes.into()).and_then(|size| above.checked_sub_unsigned(size));
        let offset = offset.ok_or_else(|| Error::at(name, "the size of the globals is out of range"))?;
        (symbol.kind, symbol.value) = (Kind::Global { element_bytes, count }, offset.cast_unsigned());
        Ok(())
    }
}
