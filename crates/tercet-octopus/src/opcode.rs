//! The opcode table. Decoder, assembler, disassembler and manual all derive from it.
//!
//! ```text
//!  first byte        operand byte n
//! +-----+------+    +----+----+
//! | code| mode |    | s  | d  |
//! +-----+------+    +----+----+
//!    5     3          4    4     bits
//! ```

use std::ops::RangeInclusive;

/// What a form makes of the mode bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Ignored,
    Exactly(u8),
    /// They name a register, from this one to r7.
    RegisterFrom(u8),
}

impl Mode {
    pub const fn range(self) -> RangeInclusive<u8> {
        match self {
            Self::Ignored => 0..=7,
            Self::Exactly(mode) => mode..=mode,
            Self::RegisterFrom(lowest) => lowest..=7,
        }
    }
}

/// How an operand is written, and where it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    /// `0xNN`
    N,
    /// `[ 0xNN ]`
    AtN,
    /// `[ N ]`
    AtDecimalN,
    R0,
    /// The register that the mode names.
    M,
    S,
    D,
    AtS,
    AtD,
}

impl Operand {
    fn pattern(self) -> &'static str {
        match self {
            Self::N => "0xNN",
            Self::AtN => "[ 0xNN ]",
            Self::AtDecimalN => "[ N ]",
            Self::R0 => "r0",
            Self::M => "rM",
            Self::S => "rS",
            Self::D => "rD",
            Self::AtS => "[ rS ]",
            Self::AtD => "[ rD ]",
        }
    }
}

/// A row of the table.
pub(crate) struct Row {
    pub code: u8,
    pub mode: Mode,
    pub mnemonic: &'static str,
    pub operands: &'static [Operand],
    effect: &'static str,
}

macro_rules! forms {
    ($(#[doc = $effect:literal] $code:literal $mode:expr, $mnemonic:literal $operands:tt $name:ident;)*) => {
        /// An instruction with one way of giving its operands.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Form {
            $(#[doc = $effect] $name,)*
        }

        impl Form {
            pub const ALL: [Self; [$($code),*].len()] = [$(Self::$name),*];

            #[inline(always)]
            pub const fn row(self) -> &'static Row {
                use {Mode::*, Operand::*};
                const ROWS: &[Row] =
                    &[$(Row { code: $code, mode: $mode, mnemonic: $mnemonic, operands: &$operands, effect: $effect }),*];
                &ROWS[self as usize]
            }
        }
    };
}

forms! {
    /// one unit of time passes
    0 Ignored, "nop" [] Nop;
    /// r0 = n
    1 Exactly(2), "mov" [N, R0] Set;
    /// rd = rs
    1 Exactly(3), "mov" [S, D] Copy;
    /// memory(n) = r0
    1 Exactly(4), "mov" [R0, AtN] StoreAt;
    /// r0 = memory(n)
    1 Exactly(5), "mov" [AtN, R0] LoadAt;
    /// rd = memory(rs)
    1 Exactly(6), "mov" [AtS, D] Load;
    /// memory(rd) = rs
    1 Exactly(7), "mov" [S, AtD] Store;
    /// r0 = port n
    2 Ignored, "in" [AtN, R0] In;
    /// port n = r0
    3 Ignored, "out" [R0, AtDecimalN] Out;
    /// rm = n
    4 RegisterFrom(0), "movi" [N, M] Movi;
    /// rm = rm + n
    5 RegisterFrom(0), "addi" [N, M] Addi;
    /// rm = rm − n
    6 RegisterFrom(0), "subi" [N, M] Subi;
    /// rm = rm AND n
    7 RegisterFrom(0), "andi" [N, M] Andi;
    /// rm = rm OR n
    8 RegisterFrom(0), "ori" [N, M] Ori;
    /// rm = rm × n
    9 RegisterFrom(0), "muli" [N, M] Muli;
    /// rm = rm ÷ n, rounded down; n = 0 is a fault
    10 RegisterFrom(0), "divi" [N, M] Divi;
    /// computes rm AND n, and stores nothing
    11 RegisterFrom(0), "testi" [N, M] Testi;
    /// r7 = n
    12 Exactly(0), "jmp" [N] Jmp;
    /// r7 = rm
    12 RegisterFrom(1), "jmp" [M] JmpRegister;
    /// r7 = n if the flag is set
    13 Exactly(0), "jz" [N] Jz;
    /// r7 = rm if the flag is set
    13 RegisterFrom(1), "jz" [M] JzRegister;
    /// r7 = n if the flag is clear
    14 Exactly(0), "jnz" [N] Jnz;
    /// r7 = rm if the flag is clear
    14 RegisterFrom(1), "jnz" [M] JnzRegister;
    /// r6 = r7, then r7 = n
    15 Exactly(0), "jsr" [N] Jsr;
    /// r6 = r7, then r7 = the old rm
    15 RegisterFrom(1), "jsr" [M] JsrRegister;
    /// r5 = r5 − 1, then memory(r5) = n
    16 Exactly(0), "push" [N] Push;
    /// r5 = r5 − 1, then memory(r5) = the old rm
    16 RegisterFrom(1), "push" [M] PushRegister;
    /// reads memory(r5), r5 = r5 + 1, then rm = the byte read
    17 RegisterFrom(1), "pop" [M] Pop;
    /// pushes r7, then r7 = n
    18 Exactly(0), "call" [N] Call;
    /// pushes r7, then r7 = the old rm
    18 RegisterFrom(1), "call" [M] CallRegister;
    /// pops into r7
    19 Exactly(0), "ret" [] Ret;
    /// stops the machine
    31 Ignored, "hlt" [] Hlt;
}

impl Form {
    /// The form that starts with this byte; none if its code or mode is illegal.
    #[inline]
    pub const fn of(first: u8) -> Option<Self> {
        const BY_BYTE: [Option<Form>; 256] = {
            let (mut table, mut index) = ([None; 256], 0);
            while index < Form::ALL.len() {
                let Row { code, mode, .. } = Form::ALL[index].row();
                let mut bits = *mode.range().start();
                while bits <= *mode.range().end() {
                    table[(*code * 8 + bits) as usize] = Some(Form::ALL[index]);
                    bits += 1;
                }
                index += 1;
            }
            table
        };
        BY_BYTE[first as usize]
    }

    /// The mnemonic of the code in this byte, whatever its mode.
    pub fn mnemonic_of(first: u8) -> Option<&'static str> {
        Self::ALL.iter().map(|form| form.row()).find(|row| row.code == first >> 3).map(|row| row.mnemonic)
    }

    /// In bytes.
    #[inline(always)]
    pub const fn length(self) -> u8 {
        if matches!(self.row().operands, [] | [Operand::M]) { 1 } else { 2 }
    }

    /// Whether the operand byte names registers.
    #[inline(always)]
    pub const fn has_register_pair(self) -> bool {
        matches!(self.row().operands, [Operand::S | Operand::AtS, _])
    }

    pub const fn is_call(self) -> bool {
        matches!(self, Self::Call | Self::CallRegister | Self::Jsr | Self::JsrRegister)
    }

    pub const fn sets_flag(self) -> bool {
        matches!(self.row().operands, [Operand::N, Operand::M])
    }

    /// The text, with each operand as `show` writes it.
    pub fn text(self, show: impl Fn(Operand) -> String) -> String {
        let Row { mnemonic, operands, .. } = self.row();
        let operands: Vec<_> = operands.iter().copied().map(show).collect();
        format!("{mnemonic} {}", operands.join(", ")).trim_end().to_owned()
    }

    /// The text with letters for the operands, such as `addi 0xNN, rM`.
    pub fn pattern(self) -> String {
        self.text(|operand| operand.pattern().into())
    }
}

/// The manual's table of instructions.
pub fn reference() -> String {
    let rows = Form::ALL.map(|form| {
        let Row { code, mode, effect, .. } = form.row();
        let (low, high) = (code * 8 + mode.range().start(), code * 8 + mode.range().end());
        let first = if low == high { format!("{low:02X}") } else { format!("{low:02X} to {high:02X}") };
        let flag = if form.sets_flag() { "result " } else { "" };
        format!("| {first} | {} | `{}` |{effect} | {flag}|\n", form.length(), form.pattern())
    });
    "| first byte | length | text | effect | flag |\n| --- | --- | --- | --- | --- |\n".to_owned()
        + &rows.concat()
}
