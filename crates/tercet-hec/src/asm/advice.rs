//! What to write here, for those who come with the habits of other assemblers.

use super::declaration::kind_of;
use super::token::{Token, is_name};
use crate::Kind;
use crate::opcode::Opcode;
use crate::register::{self, File};

/// Mnemonics that HEC lacks, with what takes their place.
const HABITS: [(&[&str], &str); 12] = [
    (&["MUL", "IMUL"], "write MULT"),
    (&["MOD", "REM"], "`DIV $R1,$R2,$R3,$R4` leaves the remainder of $R3 / $R4 in $R2"),
    (&["INC", "DEC", "ADDI", "SUBI"], "load the number first: `LBI $R9,1`, then `ADD $R2,$R2,$R9`"),
    (&["SHL", "SHR", "SLL", "SAR"], "the shifts are SL, SRL and SRA"),
    (&["LI", "MOVI"], "LBI, LWI, LDI and LQI load a number of 1, 2, 4 or 8 bytes"),
    (&["LOAD", "STORE", "ST"], "LB, LW, LD and LQ load 1, 2, 4 or 8 bytes; SB, SW, SD and SQ store them"),
    (&["PUSH", "POP"], "add the size: PUSHQ and POPQ move a whole register"),
    (&["CMP", "JEQ", "JZ", "JNZ", "BEQ", "BNE"], "JE and JNE compare two registers, and jump to a third"),
    (
        &["JL", "JG", "JLE", "JGE", "JLT", "JGT", "BLT"],
        "SLT compares (unsigned); then test its result with JE or JNE",
    ),
    (&["CALL", "RET"], "use S_CALL and S_RET, or push a return address and JMP to it later"),
    (&["PRINT", "OUT"], "`LBI $R1,20` and then `INT 0` print $R2"),
    (&["HLT", "STOP", "EXIT", "END"], "write HALT"),
];

/// For the first `word` of a line, which is no mnemonic or directive.
pub(super) fn on_head(word: &str) -> Option<String> {
    let upper = word.to_ascii_uppercase();
    if Opcode::from_mnemonic(&upper).is_some() || kind_of(&upper).is_some() || upper == ".PE" {
        Some(format!("write it in upper case: {upper}"))
    } else if word.ends_with(':') {
        Some("a label is declared with `.PL name`".into())
    } else if word.starts_with('.') {
        Some(
            "the directives are .GB .GW .GD .GQ for globals, and .PB .PR .PA .PV .PL .PE for procedures"
                .into(),
        )
    } else {
        let habit = HABITS.iter().find(|(words, _)| words.contains(&&*upper));
        habit.map(|&(_, advice)| advice.into()).or_else(|| on_comment(word))
    }
}

/// For a `word` that starts a comment elsewhere.
pub(super) fn on_comment(word: &str) -> Option<String> {
    word.starts_with([';', '/']).then(|| "a comment starts with #".into())
}

/// For a `word` with a character that is invisible, or only looks like ASCII.
pub(super) fn on_characters(word: &str) -> Option<String> {
    let odd = word.chars().find(|character| !matches!(character, ' '..='~'))?;
    let what = match odd {
        '‘' | '’' | '“' | '”' => "a curly quote",
        '–' | '—' | '−' => "a dash",
        _ if odd.is_whitespace() => "no ordinary space",
        _ => "no printable ASCII character",
    };
    Some(format!("this holds U+{:04X}, which is {what}; type it again", u32::from(odd)))
}

/// For a `token` that stands where a register of `file` must.
pub(super) fn on_register(token: Token<'_>, file: File, is_target: bool) -> Option<String> {
    let text = token.text;
    let advice = match file {
        _ if register::parse(&format!("${text}")).is_some() => return Some(format!("write ${text}")),
        _ if register::parse(text).is_some() => {
            "the CAST_ instructions convert between the kinds of register"
        }
        _ if text.starts_with(['[', '(']) => "an address is a register with no brackets: `LQ $R1,$R2`",
        _ if is_target => "a jump takes its target from a register: load `LAD $R9,label` before it",
        File::Integer if is_name(text) => "load its address first: `LAI $R9,$TOP,global` or `LAD $R9,label`",
        _ if token.literal().is_none() => return None,
        File::Integer => "only LBI, LWI, LDI and LQI take a number: load it into a register first",
        File::Float | File::Double => "only LF1I and LF2I take a number: load it into a register first",
    };
    Some(advice.into())
}

/// How a name of this `kind` is used.
pub(super) fn on_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Global { .. } => "`LAI $R9,$TOP,name` gives the address of a global",
        _ if kind.is_slot() => "`LAI $R9,$FP,name` gives the address of a slot",
        _ => "`LAD $R9,name` gives the address of a procedure or a label",
    }
}
