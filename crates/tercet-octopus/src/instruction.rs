//! An instruction as it lies in memory.

use std::fmt;

use crate::opcode::{Form, Mode, Operand};

/// The number of a register. As an enum it indexes the registers without a check.
#[rustfmt::skip]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Register { R0, R1, R2, R3, R4, Sp, Ra, Pc, R8, R9, R10, R11, R12, R13, R14, R15 }

impl Register {
    /// The register that the low four bits name.
    #[inline(always)]
    pub const fn new(bits: u8) -> Self {
        use Register::*;
        match bits & 15 {
            0 => R0,
            1 => R1,
            2 => R2,
            3 => R3,
            4 => R4,
            5 => Sp,
            6 => Ra,
            7 => Pc,
            8 => R8,
            9 => R9,
            10 => R10,
            11 => R11,
            12 => R12,
            13 => R13,
            14 => R14,
            _ => R15,
        }
    }

    /// `r0` to `r15`, `sp`, `ra` or `pc`, in any case.
    pub fn named(word: &str) -> Option<Self> {
        let number = match word.as_bytes() {
            [b'r' | b'R', digit @ b'0'..=b'9'] => digit - b'0',
            [b'r' | b'R', b'1', digit @ b'0'..=b'5'] => digit - b'0' + 10,
            _ => (5..8).zip(["sp", "ra", "pc"]).find(|(_, alias)| alias.eq_ignore_ascii_case(word))?.0,
        };
        Some(Self::new(number))
    }
}

/// A first byte, and the byte after it whether or not that is its operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Instruction {
    pub first: u8,
    pub n: u8,
}

impl Instruction {
    pub fn form(self) -> Option<Form> {
        Form::of(self.first)
    }

    /// In bytes.
    pub fn length(self) -> u8 {
        self.form().map_or(1, Form::length)
    }

    /// The source and the destination. Where the mode names a register, it is both.
    #[inline(always)]
    pub fn registers(self, form: Form) -> [Register; 2] {
        match form.row().mode {
            _ if form.has_register_pair() => [Register::new(self.n >> 4), Register::new(self.n)],
            Mode::RegisterFrom(_) => [Register::new(self.first & 7); 2],
            _ => [Register::R0; 2],
        }
    }

    /// Whether the assembler makes this first byte of the instruction's text.
    pub fn is_canonical(self) -> bool {
        self.form().is_some_and(|form| form.row().mode != Mode::Ignored || self.first & 7 == 0)
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(form) = self.form() else {
            return match Form::mnemonic_of(self.first) {
                Some(mnemonic) => write!(f, "{mnemonic} ???"),
                None => write!(f, ".byte 0x{:02X}", self.first),
            };
        };
        let (n, [s, d]) = (self.n, self.registers(form).map(|register| register as u8));
        f.pad(&form.text(|operand| match operand {
            Operand::N => format!("0x{n:02X}"),
            Operand::AtN => format!("[ 0x{n:02X} ]"),
            Operand::AtDecimalN => format!("[ {n} ]"),
            Operand::R0 | Operand::M | Operand::S => format!("r{s}"),
            Operand::D => format!("r{d}"),
            Operand::AtS => format!("[ r{s} ]"),
            Operand::AtD => format!("[ r{d} ]"),
        }))
    }
}

/// `bytes` in hexadecimal, with spaces between.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(" ")
}
