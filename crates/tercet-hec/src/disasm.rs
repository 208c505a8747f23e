//! The disassembler. Its text assembles to the same bytecode, whatever the symbol table says.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

use tercet_core::Diagnostic;

use crate::asm::is_name;
use crate::instruction::decode_all;
use crate::opcode::Operand;
use crate::register::TOP;
use crate::symbols::MEMBERS;
use crate::{Executable, Instruction, Kind, Symbol, Symbols};

/// The assembly text of the file called `name`. It need not pass verification, only decode.
pub fn disassemble(name: &str, executable: &Executable) -> Result<String, Box<Diagnostic>> {
    let bytecode = &executable.bytecode;
    let mut starts = vec![false; bytecode.len() + 1];
    starts[bytecode.len()] = true;
    for (address, decoded) in decode_all(bytecode) {
        starts[address] = true;
        decoded.map_err(|malformed| {
            let mut error = malformed.diagnostic();
            error.message += &format!(" ({name})");
            Diagnostic { address: Some(address as u64), ..error }
        })?;
    }
    let instructions =
        || decode_all(bytecode).filter_map(|(address, decoded)| Some((address as u64, decoded.ok()?)));
    let is_start =
        |address: u64| usize::try_from(address).is_ok_and(|address| starts.get(address) == Some(&true));

    let mut names = Names::default();
    match &executable.symbols {
        Some(symbols) if !symbols.procedures.is_empty() || !symbols.globals.is_empty() => {
            names.adopt(symbols, is_start);
        }
        _ => names.invent(instructions().filter_map(|(_, instruction)| {
            let is_code = matches!(instruction.immediate_kind(), Some(Operand::Address | Operand::Target));
            (is_code && is_start(instruction.immediate)).then_some(instruction.immediate)
        })),
    }

    let mut printer =
        Printer { names: &names, text: names.global_directives.clone(), scope: None, labels: 0 };
    for (address, instruction) in instructions() {
        printer.directives(address);
        let statement = instruction.with_name(printer.name_in(&instruction)).to_string();
        let _ = writeln!(printer.text, "    {statement:35} # {address}");
    }
    printer.directives(bytecode.len() as u64);
    printer.end_procedure();
    Ok(printer.text)
}

/// A procedure or a label.
struct Mark {
    name: String,
    /// A procedure's slots, with their names.
    slots: Option<Vec<(Symbol, String)>>,
}

/// The names that the text declares.
#[derive(Default)]
struct Names {
    global_directives: String,
    globals: HashMap<u64, String>,
    marks: BTreeMap<u64, Vec<Mark>>,
}

impl Names {
    /// Takes those symbols that the assembler would give the same value again.
    fn adopt(&mut self, symbols: &Symbols, is_start: impl Fn(u64) -> bool) {
        let mut taken = HashSet::new();
        // Names may overlap in a hand-made string table; a sound one holds each byte once.
        let mut room = symbols.strings.len();
        let mut claim = |symbol: &Symbol| {
            let name = (room > 0).then(|| symbols.name(symbol))?;
            room = room.saturating_sub(name.len() + 1);
            (is_name(&name) && taken.insert(name.clone())).then(|| name.into_owned())
        };
        let mut offset = 0_i64;
        for global in &symbols.globals {
            let Kind::Global { element_bytes, count } = global.kind else { continue };
            let size = count.checked_mul(element_bytes.into()).filter(|&size| i64::try_from(size).is_ok());
            if size.and_then(|size| offset.checked_sub_unsigned(size)) == Some(global.value.cast_signed())
                && let Some(name) = claim(global)
            {
                offset = global.value.cast_signed();
                let _ = writeln!(self.global_directives, "{} {name} {count}", global.kind.directive());
                self.globals.entry(global.value).or_insert(name);
            }
        }
        for (procedure, members) in symbols.by_procedure() {
            let slots = members.iter().filter(|member| member.kind.is_slot());
            let mut slots = Some(slots.filter_map(|slot| Some((*slot, claim(slot)?))).collect());
            for code in [procedure].into_iter().chain(members).filter(|symbol| symbol.kind.is_code()) {
                let slots = slots.take();
                if let Some(name) = claim(code).filter(|_| is_start(code.value)) {
                    self.marks.entry(code.value).or_default().push(Mark { name, slots });
                }
            }
        }
    }

    /// Names each of `targets` after its address.
    fn invent(&mut self, targets: impl Iterator<Item = u64>) {
        for address in targets {
            self.marks
                .entry(address)
                .or_insert_with(|| vec![Mark { name: format!("at_{address}"), slots: None }]);
        }
    }
}

struct Printer<'a> {
    names: &'a Names,
    text: String,
    /// The slots of the procedure that is open.
    scope: Option<&'a [(Symbol, String)]>,
    /// How many labels that procedure has.
    labels: u64,
}

impl<'a> Printer<'a> {
    fn directives(&mut self, address: u64) {
        let [.., (_, most_labels, _)] = MEMBERS;
        for Mark { name, slots } in self.names.marks.get(&address).into_iter().flatten() {
            // A label needs a procedure with room for it; failing that, it becomes one.
            if slots.is_none() && self.scope.is_some() && self.labels < most_labels {
                self.labels += 1;
                let _ = writeln!(self.text, ".PL {name}");
                continue;
            }
            self.end_procedure();
            let slots = slots.as_deref().unwrap_or_default();
            (self.scope, self.labels) = (Some(slots), 0);
            let _ = writeln!(self.text, "{}.PB {name}", if self.text.is_empty() { "" } else { "\n" });
            for (slot, name) in slots {
                let _ = writeln!(self.text, "{} {name} {}", slot.kind.directive(), slot.value.cast_signed());
            }
        }
    }

    fn end_procedure(&mut self) {
        if self.scope.take().is_some() {
            self.text += ".PE\n";
        }
    }

    /// A name with the value of the immediate, of a kind that suits the instruction.
    fn name_in(&self, instruction: &Instruction) -> Option<&'a str> {
        let value = instruction.immediate;
        match instruction.immediate_kind()? {
            Operand::Address | Operand::Target => Some(&self.names.marks.get(&value)?.last()?.name),
            Operand::Offset if instruction.slots[1] == TOP => Some(self.names.globals.get(&value)?),
            Operand::Offset | Operand::FrameOffset => {
                Some(&self.scope?.iter().find(|(slot, _)| slot.value == value)?.1)
            }
            _ => None,
        }
    }
}
