//! The verifier, which alone makes the [`Program`] that engines accept.

use std::sync::OnceLock;

use tercet_core::Diagnostic;

use crate::fault::{MOST_FAULTS, capped, stray_jump};
use crate::instruction::{Malformed, decode_all};
use crate::opcode::{Opcode, Operand};
use crate::threaded::{self, Op};
use crate::{Executable, Instruction, Kind, Layout, Origin, Symbol, Symbols, register};

/// Marks a byte of the text at which no instruction starts.
const INSIDE: u32 = u32::MAX;

/// Verified and decoded text, for one [`Layout`]. Any number of machines can share it.
///
/// Instructions are numbered from 0, and such a number is called a `pc`. The one after the last stands for
/// the end of the text.
#[derive(Clone, Debug)]
pub struct Program {
    origin: Origin,
    executable: Executable,
    layout: Layout,
    /// The address of each `pc`.
    addresses: Vec<u32>,
    /// The `pc` of each address.
    numbers: Vec<u32>,
    /// The text as a guest reads it, with little-endian immediates.
    pub(crate) text: Vec<u8>,
    pub(crate) ops: Vec<Op>,
    /// Whether the text calls the interrupt that can tell how long the run has lasted.
    pub(crate) reads_clock: bool,
    /// The procedures by address.
    procedures: OnceLock<Vec<Symbol>>,
}

/// The size of the [`Program`] for `bytecode`, without verifying it.
pub(crate) fn decoded_bytes(bytecode: &[u8]) -> u64 {
    let (mut address, mut instructions) = (0, 0);
    while let Some(opcode) = bytecode.get(address).and_then(|&byte| Opcode::from_byte(byte)) {
        (address, instructions) = (address + opcode.bytes(), instructions + 1);
    }
    (instructions * (size_of::<Op>() + size_of::<u32>()) + bytecode.len() * (size_of::<u32>() + 2)) as u64
}

pub(crate) fn no_instructions(name: &str) -> Diagnostic {
    Diagnostic::error("bytecode", format!("{name} has no instructions, so no bytecode"))
        .help("the shortest program is HALT")
}

impl Program {
    /// Checks every instruction, and gives all the faults that can be found.
    ///
    /// # Panics
    ///
    /// If `layout` was made for another executable.
    pub fn verify(origin: Origin, executable: Executable, layout: Layout) -> Result<Self, Vec<Diagnostic>> {
        let bytecode = &executable.bytecode;
        assert_eq!(layout.heap_start(), bytecode.len() as u64, "the layout is that of another executable");
        if bytecode.is_empty() {
            return Err(vec![no_instructions(origin.name())]);
        }
        let (mut addresses, mut numbers) = (Vec::new(), vec![INSIDE; bytecode.len()]);
        // Nothing is known of the boundaries from here on.
        let mut understood = u64::MAX;
        for (address, decoded) in decode_all(bytecode) {
            numbers[address] = addresses.len() as u32;
            addresses.push(address as u32);
            if matches!(decoded, Err(Malformed::Opcode(_))) {
                understood = address as u64;
            }
        }
        addresses.push(bytecode.len() as u32);
        let (text, ops, procedures) = (bytecode.clone(), Vec::new(), OnceLock::new());
        let mut program = Self {
            origin,
            executable,
            layout,
            addresses,
            numbers,
            text,
            ops,
            reads_clock: false,
            procedures,
        };

        let mut faults = Vec::new();
        for (pc, (address, decoded)) in decode_all(&program.executable.bytecode).enumerate() {
            let found = match decoded {
                Ok(instruction) => {
                    let end = address + instruction.opcode.bytes();
                    program.text[end - instruction.immediate_kind().map_or(0, Operand::bytes)..end].reverse();
                    program.reads_clock |= instruction.opcode == Opcode::INT && instruction.immediate == 4;
                    program.check(&instruction, understood)
                }
                Err(Malformed::Register(opcode, ..)) => program.check_registers(opcode, address, understood),
                Err(malformed) => vec![malformed.diagnostic()],
            };
            faults.extend(found.into_iter().map(|fault| program.locate(fault, pc)));
            if faults.len() > MOST_FAULTS {
                break;
            }
        }
        if !faults.is_empty() {
            return Err(capped(faults));
        }
        program.ops = threaded::thread(&program);
        Ok(program)
    }

    /// Every fault of the instruction at `address`, which names a register that does not exist.
    #[cold]
    fn check_registers(&self, opcode: Opcode, address: usize, understood: u64) -> Vec<Diagnostic> {
        let mut bytes = self.executable.bytecode[address..][..opcode.bytes()].to_vec();
        let mut faults = Vec::new();
        for (operand, number) in opcode.operands().iter().zip(&mut bytes[1..]) {
            if let Some(file) = operand.file().filter(|file| file.slot(*number).is_none()) {
                faults.push(Malformed::Register(opcode, file, *number).diagnostic());
                // Any instruction may name the last register, which leaves only the other operands' faults.
                *number = file.slots().len() as u8 - 1;
            }
        }
        faults.extend(Instruction::decode(&bytes).iter().flat_map(|mended| self.check(mended, understood)));
        faults
    }

    fn check(&self, instruction: &Instruction, understood: u64) -> Vec<Diagnostic> {
        let mut faults = Vec::new();
        for slot in instruction.written().filter(|&slot| !register::is_writable(slot)) {
            let message = format!("{} is read-only", register::name(slot));
            faults.push(Diagnostic::error("read-only", message).help("write to $R1 to $R24, $SP or $FP"));
        }
        let (value, top) = (instruction.immediate, self.layout.top());
        let is_unknown = || (understood..self.layout.heap_start()).contains(&value);
        faults.extend(match instruction.immediate_kind() {
            Some(Operand::Address) if value > top => Some(
                Diagnostic::error("address", format!("address {value} lies outside memory (0 to {top})"))
                    .help("ask for a larger heap or stack"),
            ),
            Some(Operand::Target) if self.instruction_at(value).is_none() && !is_unknown() => {
                Some(Diagnostic::error("jump", stray_jump(value)).help("put an instruction after the label"))
            }
            Some(Operand::Width) if !matches!(value, 1 | 2 | 4 | 8) => {
                Some(Diagnostic::error("width", format!("a width of {value} bytes")).help("use 1, 2, 4 or 8"))
            }
            _ => None,
        });
        faults
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub fn executable(&self) -> &Executable {
        &self.executable
    }

    pub fn symbols(&self) -> Option<&Symbols> {
        self.executable.symbols.as_ref()
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The `pc` of the end of the text, which is the number of instructions.
    pub fn end(&self) -> usize {
        self.addresses.len() - 1
    }

    #[inline]
    pub fn address(&self, pc: usize) -> u64 {
        self.addresses[pc].into()
    }

    /// The `pc` of the instruction that starts at `address`.
    #[inline(always)]
    pub fn instruction_at(&self, address: u64) -> Option<usize> {
        let number = *self.numbers.get(usize::try_from(address).ok()?)?;
        (number != INSIDE).then_some(number as usize)
    }

    /// None at the end of the text.
    #[inline]
    pub fn opcode(&self, pc: usize) -> Option<Opcode> {
        Opcode::from_byte(*self.text.get(self.address(pc) as usize)?)
    }

    /// None at the end of the text.
    pub fn instruction(&self, pc: usize) -> Option<Instruction> {
        let rest = &self.executable.bytecode[self.address(pc) as usize..];
        rest.first().and_then(|_| Instruction::decode(rest).ok())
    }

    /// Where the jump at `pc` leads. For one through a register this is a guess, from the `LAD` before it.
    pub fn expected_target(&self, pc: usize) -> Option<usize> {
        let target = self.ops[pc].target(pc);
        let is_fixed = self.instruction(pc)?.immediate_kind() == Some(Operand::Target);
        (is_fixed || target != pc).then_some(target)
    }

    /// The last procedure that begins at or before `address`.
    pub fn procedure(&self, address: u64) -> Option<&Symbol> {
        let symbols = self.symbols()?;
        let procedures = self.procedures.get_or_init(|| {
            let mut all: Vec<_> =
                symbols.iter().filter(|symbol| symbol.kind == Kind::Procedure).copied().collect();
            all.sort_by_key(|procedure| procedure.value);
            all
        });
        procedures[..procedures.partition_point(|procedure| procedure.value <= address)].last()
    }

    /// The name of [`Program::procedure`], cut short if it is very long.
    pub(crate) fn procedure_name(&self, address: u64) -> Option<String> {
        Some(self.symbols()?.name(self.procedure(address)?).chars().take(200).collect())
    }

    /// Adds the procedure, the file, the instruction and its place to a message about `pc`.
    pub(crate) fn locate(&self, mut diagnostic: Diagnostic, pc: usize) -> Diagnostic {
        let address = self.address(pc);
        if let Some(name) = self.procedure_name(address) {
            diagnostic.message += &format!(" in {name}");
        }
        diagnostic.message += &format!(" ({})", self.origin.name());
        if let Some(instruction) = self.instruction(pc) {
            diagnostic.message += &format!(": {instruction}");
        }
        let place = self.origin.place(pc.min(self.end() - 1));
        Diagnostic { address: Some(address), place, ..diagnostic }
    }
}
