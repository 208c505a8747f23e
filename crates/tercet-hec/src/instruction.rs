//! One instruction: its bytes and its text.
//!
//! ```text
//! ┌────────┬────────────────────┬────────────────────────────────────┐
//! │ opcode │ 0 to 4 registers,  │ an immediate of 1, 2, 4 or 8 bytes │
//! │ 1 byte │ a byte each        │ or none; big-endian in a file      │
//! └────────┴────────────────────┴────────────────────────────────────┘
//! ```

use std::fmt;

use tercet_core::Diagnostic;

use crate::memory::sign_extend;
use crate::opcode::{Opcode, Operand};
use crate::register::{self, File, Slot};

/// A decoded instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// The register operands in order; the rest are 0.
    pub slots: [Slot; 4],
    /// The immediate, extended as its [`Operand`] says; 0 if there is none.
    pub immediate: u64,
}

/// Why some bytes are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Malformed {
    Opcode(u8),
    Incomplete(Opcode),
    Register(Opcode, File, u8),
}

impl Malformed {
    pub fn diagnostic(self) -> Diagnostic {
        match self {
            Self::Opcode(byte) => Diagnostic::error("opcode", format!("byte {byte} is not an opcode")),
            Self::Incomplete(opcode) => {
                let message = format!("the bytecode ends in an incomplete {}", opcode.mnemonic());
                Diagnostic::error("incomplete", message)
            }
            Self::Register(opcode, file, number) => {
                let (mnemonic, last) = (opcode.mnemonic(), file.slots().len() - 1);
                Diagnostic::error(
                    "register",
                    format!("{mnemonic} names register {number}, but the last is {last}"),
                )
            }
        }
        .help("the file is damaged; assemble it again")
    }
}

/// Each instruction of `bytecode` with its address, for as long as their boundaries are known.
pub(crate) fn decode_all(bytecode: &[u8]) -> impl Iterator<Item = (usize, Result<Instruction, Malformed>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let address = next;
        let decoded = Instruction::decode(bytecode.get(address..).filter(|rest| !rest.is_empty())?);
        next = match decoded {
            Ok(Instruction { opcode, .. }) | Err(Malformed::Register(opcode, ..)) => address + opcode.bytes(),
            Err(_) => bytecode.len(),
        };
        Some((address, decoded))
    })
}

impl Instruction {
    /// Decodes the start of `bytes`, which is not empty.
    #[inline]
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let opcode = Opcode::from_byte(bytes[0]).ok_or(Malformed::Opcode(bytes[0]))?;
        let rest = bytes.get(1..opcode.bytes()).ok_or(Malformed::Incomplete(opcode))?;
        let mut instruction = Self { opcode, slots: [0; 4], immediate: 0 };
        for (index, operand) in opcode.operands().iter().enumerate() {
            if let Some(file) = operand.file() {
                let number = rest[index];
                instruction.slots[index] =
                    file.slot(number).ok_or(Malformed::Register(opcode, file, number))?;
            } else {
                let bits = rest[index..].iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
                let signed = matches!(operand, Operand::Signed(_) | Operand::FrameOffset);
                instruction.immediate = if signed { sign_extend(bits, operand.bytes() as u8) } else { bits };
            }
        }
        Ok(instruction)
    }

    /// Appends its bytes, as a file holds them.
    pub fn encode(&self, bytecode: &mut Vec<u8>) {
        bytecode.push(self.opcode as u8);
        for (operand, slot) in self.opcode.operands().iter().zip(self.slots) {
            match operand.file() {
                Some(file) => bytecode.push(slot - file.slots().start),
                None => bytecode.extend(&self.immediate.to_be_bytes()[8 - operand.bytes()..]),
            }
        }
    }

    /// The kind of its immediate.
    #[inline]
    pub fn immediate_kind(&self) -> Option<Operand> {
        self.opcode.operands().last().copied().filter(|operand| operand.file().is_none())
    }

    /// The registers that it names.
    pub fn named(&self) -> impl Iterator<Item = Slot> {
        self.opcode
            .operands()
            .iter()
            .zip(self.slots)
            .filter_map(|(operand, slot)| operand.file().map(|_| slot))
    }

    /// The registers that it names as destinations.
    pub fn written(&self) -> impl Iterator<Item = Slot> {
        let operands = self.opcode.operands().iter().zip(self.slots);
        operands.filter_map(|(operand, slot)| matches!(operand, Operand::Out(_)).then_some(slot))
    }

    /// Its text, with `name` in place of the immediate.
    pub(crate) fn with_name(&self, name: Option<&str>) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            f.write_str(self.opcode.mnemonic())?;
            for (index, (&operand, slot)) in self.opcode.operands().iter().zip(self.slots).enumerate() {
                f.write_str(if index == 0 { " " } else { "," })?;
                match (operand.file(), name) {
                    (Some(_), _) => write!(f, "{}", register::name(slot))?,
                    (None, Some(name)) => f.write_str(name)?,
                    (None, None) => write_immediate(f, operand, self.immediate)?,
                }
            }
            Ok(())
        })
    }
}

/// Writes `bits` so that the assembler reads the same bits back.
fn write_immediate(f: &mut fmt::Formatter<'_>, operand: Operand, bits: u64) -> fmt::Result {
    let (float, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    // The assembler rounds twice, first to a double, which a float's shortest text does not always survive.
    let survives = |float: f32| format!("{float:?}").parse().is_ok_and(|read: f64| read as f32 == float);
    let is_everyday = |double: f64| (1e-9..1e15).contains(&double.abs()) && format!("{double:?}").len() < 12;
    match operand {
        Operand::Real(File::Float) if float.is_finite() && survives(float) => write!(f, "{float:?}"),
        Operand::Real(File::Double) if double.is_finite() => write!(f, "{double:?}"),
        Operand::Real(_) => write!(f, "{bits:#X}"),
        Operand::Cell if is_everyday(double) => write!(f, "{double:?}"),
        _ => write!(f, "{}", bits.cast_signed()),
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_name(None).fmt(f)
    }
}
