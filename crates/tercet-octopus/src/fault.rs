//! Instructions that cannot run, and how to mend them.

use tercet_core::Diagnostic;

use crate::instruction::Instruction;
use crate::opcode::Form;

/// What is wrong with `instruction`, if anything. No fault depends on a register.
pub(crate) fn of(instruction: Instruction) -> Option<Diagnostic> {
    let Instruction { first, n } = instruction;
    let (kind, message, help) = match (instruction.form(), Form::mnemonic_of(first)) {
        (Some(Form::Divi), _) if n == 0 => {
            ("division", "Division by zero", "the operand of `divi` must be 1 to 255".into())
        }
        (Some(_), _) => return None,
        (None, Some(mnemonic)) => {
            let modes = || (0..8).filter(|mode| Form::of(first & !7 | mode).is_some());
            let legal = match (modes().next().unwrap_or(0), modes().next_back().unwrap_or(0)) {
                (low, high) if low == high => format!("only mode {low}"),
                (low, high) => format!("modes {low} to {high}"),
            };
            let help = format!("0x{first:02X} is `{mnemonic}` in mode {}, but it has {legal}", first & 7);
            ("illegal", "Illegal operation mode", help)
        }
        (None, None) => {
            let help =
                "no instruction starts with 0xA0 to 0xF7; if this is data, put `hlt` or `jmp` before it";
            ("illegal", "Illegal operation code", help.into())
        }
    };
    Some(Diagnostic::error(kind, message).help(help))
}
