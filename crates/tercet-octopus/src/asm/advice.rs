//! What to write here, for those who come with the habits of other assemblers.

use crate::opcode::Form;

/// Mnemonics that Octopus lacks, with what takes their place.
const HABITS: [(&[&str], &str); 10] = [
    (&["inc", "dec"], "write `addi 1, r1` or `subi 1, r1`"),
    (
        &["cmp", "cmpi"],
        "subtract from a copy, which sets the flag if they are equal: `mov r1, r0`, `subi 5, r0`",
    ),
    (&["je", "jeq", "jne", "beq", "bne"], "`jz` jumps if the last result was 0, and `jnz` if it was not"),
    (&["shl", "shr", "lsl", "lsr"], "shift with `muli 2, r1` and `divi 2, r1`"),
    (&["neg"], "negate with `muli -1, r1`"),
    (&["ld", "ldr", "load", "st", "str", "store"], "`mov [ r1 ], r2` loads, and `mov r2, [ r1 ]` stores"),
    (&["print"], "`out r0, [ 19 ]` prints a number, and `out r0, [ 16 ]` a character"),
    (&["halt", "stop", "exit"], "write `hlt`"),
    (&["db", "byte", "ascii"], "write data as `.byte 1, 2` or `.ascii \"text\"`"),
    (&["org"], "write `.org`"),
];

/// For a `word` that is no mnemonic.
pub(super) fn on_mnemonic(word: &str) -> String {
    let word = word.to_ascii_lowercase();
    let mut known = Form::ALL.map(|form| form.row().mnemonic).to_vec();
    known.dedup();
    if let Some((_, advice)) = HABITS.iter().find(|(words, _)| words.contains(&&*word)) {
        (*advice).into()
    } else if let Some(mnemonic) = known.iter().find(|known| known.strip_suffix('i') == Some(&word)) {
        on_two_registers(mnemonic, 1, 2)
    } else {
        format!("the instructions are {}; a label is `name:`, a constant `NAME = 1`", known.join(", "))
    }
}

/// How to make `mnemonic`, which takes a constant, work on two registers.
pub(super) fn on_two_registers(mnemonic: &str, source: u8, destination: u8) -> String {
    let copy = if source == 0 { String::new() } else { format!("`mov r{source}, r0`, ") };
    format!(
        "`{mnemonic} 5, r{destination}` takes a constant. To use r{source} instead, overwrite that constant: \
         {copy}`mov r0, [ $ + 3 ]`, `{mnemonic} 0, r{destination}`"
    )
}

/// For a `character` that starts no token.
pub(super) fn on_character(character: char) -> &'static str {
    match character {
        '‘' | '’' | '“' | '”' => "use straight quotes: '*' or \"text\"",
        '–' | '—' | '−' => "use the plain minus sign: -",
        _ => "a line looks like `next: addi 1, r2 ; comment`",
    }
}
