//! The instruction set, declared once. Decoder, assembler, disassembler, verifier, both engines and the
//! reference page all read this table.

use std::fmt::Write;

use crate::register::File::{self, Double, Float, Integer};

/// What an operand is, which decides its size, its syntax and its checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operand {
    /// A register that is only read.
    In(File),
    /// A register that is written.
    Out(File),
    /// An integer or character of this many bytes, sign-extended.
    Signed(u8),
    /// An interrupt vector, or a count.
    Byte,
    /// 1, 2, 4 or 8.
    Width,
    /// A float or a double.
    Real(File),
    /// An address, at most `$TOP`.
    Address,
    /// The address of an instruction.
    Target,
    /// A distance from a register: that of a global or a frame slot.
    Offset,
    /// A distance from `$FP`.
    FrameOffset,
    /// Any 8 bytes.
    Cell,
}

impl Operand {
    /// Its size in bytecode.
    pub const fn bytes(self) -> usize {
        match self {
            Self::In(_) | Self::Out(_) | Self::Byte | Self::Width => 1,
            Self::Signed(bytes) => bytes as usize,
            Self::Real(Float) | Self::FrameOffset => 4,
            Self::Real(_) | Self::Address | Self::Target | Self::Offset | Self::Cell => 8,
        }
    }

    /// The register file, if it names a register.
    pub const fn file(self) -> Option<File> {
        match self {
            Self::In(file) | Self::Out(file) => Some(file),
            _ => None,
        }
    }

    /// Its short form in the reference, such as `r` or `i4`.
    pub fn notation(self) -> String {
        match (self.file(), self) {
            (Some(Integer), _) => "r".into(),
            (Some(Float), _) => "f".into(),
            (Some(Double), _) => "d".into(),
            (None, Self::Real(_)) => format!("f{}", self.bytes()),
            (None, _) => format!("i{}", self.bytes()),
        }
    }
}

/// An operation on two integers that cannot fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerOp {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    Below,
    Less,
}

impl IntegerOp {
    #[inline(always)]
    pub fn apply(self, x: u64, y: u64) -> u64 {
        match self {
            Self::Add => x.wrapping_add(y),
            Self::Sub => x.wrapping_sub(y),
            Self::Mul => x.wrapping_mul(y),
            Self::And => x & y,
            Self::Or => x | y,
            Self::Xor => x ^ y,
            Self::ShiftLeft => x.wrapping_shl(y as u32),
            Self::ShiftRight => x.wrapping_shr(y as u32),
            Self::ShiftRightSigned => x.cast_signed().wrapping_shr(y as u32).cast_unsigned(),
            Self::Below => u64::from(x < y),
            Self::Less => u64::from(x.cast_signed() < y.cast_signed()),
        }
    }
}

/// An operation on two floats or two doubles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RealOp {
    Add,
    Sub,
    Mul,
    Div,
    Less,
}

/// What an instruction does. Engines match on this, so opcodes that differ only in a register file or in
/// the size of an immediate share their code. Numbers are widths in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Constant,
    Offset,
    Load(u8),
    Store(u8),
    Push(u8),
    Pop(u8),
    Move,
    Jump,
    /// Jumps if it is so that the two are equal.
    JumpIfEqual(bool),
    Interrupt,
    Mask(bool),
    Halt,
    Nothing,
    Compute(IntegerOp),
    Not,
    BitTest,
    BitSet,
    Divide,
    /// To the first, from the second.
    Cast(File, File),
    ComputeReal(File, RealOp),
    CellPush,
    CellDup,
    CellDrop,
    CellSwap,
    CellOver,
    CellCompute(IntegerOp),
    CellDivide,
    CellComputeReal(RealOp),
    CellLoad,
    CellStore,
    FrameGet,
    FrameSet,
    Goto,
    GotoIfZero,
    Call,
    Return,
}

impl Effect {
    /// Whether the next instruction in the text never follows directly.
    pub const fn always_leaves(self) -> bool {
        matches!(self, Self::Jump | Self::Goto | Self::Call | Self::Return | Self::Halt)
    }

    /// Which operand is the register that holds the address to jump to.
    pub const fn target_operand(self) -> Option<usize> {
        match self {
            Self::Jump => Some(0),
            Self::JumpIfEqual(_) => Some(2),
            _ => None,
        }
    }
}

macro_rules! opcodes {
    ($(#[doc = $summary:literal] $byte:literal $name:ident [$($operand:expr),*] $effect:expr;)*) => {
        /// The first byte of an instruction. In the summaries a, b, c and e are the operands in order.
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "the mnemonics, as written")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Opcode {
            $(#[doc = $summary] $name = $byte,)*
        }

        impl Opcode {
            /// Every opcode, at the index of its byte.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            pub fn from_mnemonic(mnemonic: &str) -> Option<Self> {
                match mnemonic {
                    $(stringify!($name) => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub const fn mnemonic(self) -> &'static str {
                const TABLE: &[&str] = &[$(stringify!($name)),*];
                TABLE[self as usize]
            }

            pub const fn summary(self) -> &'static str {
                const TABLE: &[&str] = &[$($summary),*];
                TABLE[self as usize].trim_ascii()
            }

            /// Registers come first; an immediate, if there is one, is last.
            #[inline]
            pub const fn operands(self) -> &'static [Operand] {
                use Operand::*;
                const TABLE: &[&[Operand]] = &[$(&[$($operand),*]),*];
                TABLE[self as usize]
            }

            #[inline]
            pub const fn effect(self) -> Effect {
                use {Effect::*, IntegerOp::*};
                const TABLE: &[Effect] = &[$($effect),*];
                TABLE[self as usize]
            }

            /// The size of the whole instruction.
            #[inline]
            pub const fn bytes(self) -> usize {
                use Operand::*;
                const TABLE: &[u8] = &[$((1 $(+ $operand.bytes())*) as u8),*];
                TABLE[self as usize] as usize
            }
        }

        /// Gives an array with `$each!(BYTE)` for every opcode.
        macro_rules! for_each_opcode {
            ($each:ident) => { [$($each!($byte)),*] };
        }
        pub(crate) use for_each_opcode;
    };
}

const R: Operand = Operand::In(Integer);
const F: Operand = Operand::In(Float);
const D: Operand = Operand::In(Double);
const TO_R: Operand = Operand::Out(Integer);
const TO_F: Operand = Operand::Out(Float);
const TO_D: Operand = Operand::Out(Double);

opcodes! {
    /// a = b, sign-extended
    0 LBI [TO_R, Signed(1)] Constant;
    /// a = b, sign-extended
    1 LWI [TO_R, Signed(2)] Constant;
    /// a = b, sign-extended
    2 LDI [TO_R, Signed(4)] Constant;
    /// a = b
    3 LQI [TO_R, Signed(8)] Constant;
    /// a = b
    4 LF1I [TO_F, Real(Float)] Constant;
    /// a = b
    5 LF2I [TO_D, Real(Double)] Constant;
    /// a = the address b
    6 LAD [TO_R, Address] Constant;
    /// a = b + c, which must be at most `$TOP`
    7 LAI [TO_R, R, Offset] Offset;
    /// a = the byte at address b, sign-extended
    8 LB [TO_R, R] Load(1);
    /// a = the 2 bytes at address b, sign-extended
    9 LW [TO_R, R] Load(2);
    /// a = the 4 bytes at address b, sign-extended
    10 LD [TO_R, R] Load(4);
    /// a = the 8 bytes at address b
    11 LQ [TO_R, R] Load(8);
    /// a = the 4 bytes at address b
    12 LF1 [TO_F, R] Load(4);
    /// a = the 8 bytes at address b
    13 LF2 [TO_D, R] Load(8);
    /// store the low byte of a at address b
    14 SB [R, R] Store(1);
    /// store the low 2 bytes of a at address b
    15 SW [R, R] Store(2);
    /// store the low 4 bytes of a at address b
    16 SD [R, R] Store(4);
    /// store a at address b
    17 SQ [R, R] Store(8);
    /// store a at address b
    18 SF1 [F, R] Store(4);
    /// store a at address b
    19 SF2 [D, R] Store(8);
    /// push the low byte of a
    20 PUSHB [R] Push(1);
    /// push the low 2 bytes of a
    21 PUSHW [R] Push(2);
    /// push the low 4 bytes of a
    22 PUSHD [R] Push(4);
    /// push a
    23 PUSHQ [R] Push(8);
    /// push the 4 bytes of a
    24 PUSHF1 [F] Push(4);
    /// push the 8 bytes of a
    25 PUSHF2 [D] Push(8);
    /// pop a byte into a, sign-extended
    26 POPB [TO_R] Pop(1);
    /// pop 2 bytes into a, sign-extended
    27 POPW [TO_R] Pop(2);
    /// pop 4 bytes into a, sign-extended
    28 POPD [TO_R] Pop(4);
    /// pop 8 bytes into a
    29 POPQ [TO_R] Pop(8);
    /// pop 4 bytes into a
    30 POPF1 [TO_F] Pop(4);
    /// pop 8 bytes into a
    31 POPF2 [TO_D] Pop(8);
    /// a = b
    32 MOV [TO_R, R] Move;
    /// a = b
    33 MOVF [TO_F, F] Move;
    /// a = b
    34 MOVD [TO_D, D] Move;
    /// go to address a
    35 JMP [R] Jump;
    /// go to address c if a = b
    36 JE [R, R, R] JumpIfEqual(true);
    /// go to address c if a ≠ b
    37 JNE [R, R, R] JumpIfEqual(false);
    /// a = 1 if b < c, unsigned, else 0
    38 SLT [TO_R, R, R] Compute(Below);
    /// call function `$R1` of interrupt vector a
    39 INT [Byte] Interrupt;
    /// disable interrupts: `INT` does nothing
    40 DI [] Mask(true);
    /// enable interrupts
    41 EI [] Mask(false);
    /// finish
    42 HALT [] Halt;
    /// nothing
    43 NOP [] Nothing;
    /// a = b and c, bit by bit
    44 AND [TO_R, R, R] Compute(And);
    /// a = b or c, bit by bit
    45 OR [TO_R, R, R] Compute(Or);
    /// a = b xor c, bit by bit
    46 XOR [TO_R, R, R] Compute(Xor);
    /// a = b with every bit flipped
    47 NOT [TO_R, R] Not;
    /// a = bit c of b; c must be 0 to 63
    48 BT [TO_R, R, R] BitTest;
    /// set bit b of a; b must be 0 to 63
    49 BS [TO_R, R] BitSet;
    /// a = b shifted right, with its sign, by the low 6 bits of c
    50 SRA [TO_R, R, R] Compute(ShiftRightSigned);
    /// a = b shifted right, with zeros, by the low 6 bits of c
    51 SRL [TO_R, R, R] Compute(ShiftRight);
    /// a = b shifted left by the low 6 bits of c
    52 SL [TO_R, R, R] Compute(ShiftLeft);
    /// a = b + c
    53 ADD [TO_R, R, R] Compute(Add);
    /// a = b − c
    54 SUB [TO_R, R, R] Compute(Sub);
    /// a = b × c
    55 MULT [TO_R, R, R] Compute(Mul);
    /// a = c / e, signed, toward zero; then b = the remainder; e must not be 0
    56 DIV [TO_R, TO_R, R, R] Divide;
    /// a = b cut toward zero; −2⁶³ for NaN or out of range
    57 CAST_IF [TO_R, F] Cast(Integer, Float);
    /// a = b cut toward zero; −2⁶³ for NaN or out of range
    58 CAST_ID [TO_R, D] Cast(Integer, Double);
    /// a = b, signed, rounded to the nearest
    59 CAST_FI [TO_F, R] Cast(Float, Integer);
    /// a = b, rounded to the nearest
    60 CAST_FD [TO_F, D] Cast(Float, Double);
    /// a = b, signed, rounded to the nearest
    61 CAST_DI [TO_D, R] Cast(Double, Integer);
    /// a = b
    62 CAST_DF [TO_D, F] Cast(Double, Float);
    /// a = b + c
    63 FADD [TO_F, F, F] ComputeReal(Float, RealOp::Add);
    /// a = b − c
    64 FSUB [TO_F, F, F] ComputeReal(Float, RealOp::Sub);
    /// a = b × c
    65 FMULT [TO_F, F, F] ComputeReal(Float, RealOp::Mul);
    /// a = b / c
    66 FDIV [TO_F, F, F] ComputeReal(Float, RealOp::Div);
    /// a = 1.0 if b < c, else 0.0
    67 FSLT [TO_F, F, F] ComputeReal(Float, RealOp::Less);
    /// a = b + c
    68 DADD [TO_D, D, D] ComputeReal(Double, RealOp::Add);
    /// a = b − c
    69 DSUB [TO_D, D, D] ComputeReal(Double, RealOp::Sub);
    /// a = b × c
    70 DMULT [TO_D, D, D] ComputeReal(Double, RealOp::Mul);
    /// a = b / c
    71 DDIV [TO_D, D, D] ComputeReal(Double, RealOp::Div);
    /// a = 1.0 if b < c, else 0.0
    72 DSLT [TO_D, D, D] ComputeReal(Double, RealOp::Less);
    /// → a
    73 S_PUSH [Cell] CellPush;
    /// x → x x
    74 S_DUP [] CellDup;
    /// x →
    75 S_DROP [] CellDrop;
    /// x y → y x
    76 S_SWAP [] CellSwap;
    /// x y → x y x
    77 S_OVER [] CellOver;
    /// x y → x + y
    78 S_ADD [] CellCompute(Add);
    /// x y → x − y
    79 S_SUB [] CellCompute(Sub);
    /// x y → x × y
    80 S_MULT [] CellCompute(Mul);
    /// x y → quotient remainder, as `DIV` gives them
    81 S_DIV [] CellDivide;
    /// x y → x and y, bit by bit
    82 S_AND [] CellCompute(And);
    /// x y → x or y, bit by bit
    83 S_OR [] CellCompute(Or);
    /// x y → x xor y, bit by bit
    84 S_XOR [] CellCompute(Xor);
    /// x y → 1 if x < y, signed, else 0
    85 S_LT [] CellCompute(Less);
    /// x y → x + y, as doubles
    86 S_DADD [] CellComputeReal(RealOp::Add);
    /// x y → x − y, as doubles
    87 S_DSUB [] CellComputeReal(RealOp::Sub);
    /// x y → x × y, as doubles
    88 S_DMULT [] CellComputeReal(RealOp::Mul);
    /// x y → x / y, as doubles
    89 S_DDIV [] CellComputeReal(RealOp::Div);
    /// x y → the integer 1 if x < y as doubles, else 0
    90 S_DLT [] CellComputeReal(RealOp::Less);
    /// address → the a bytes there (1, 2, 4 or 8), sign-extended
    91 S_LOAD [Width] CellLoad;
    /// x address → ; stores the low a bytes of x (1, 2, 4 or 8)
    92 S_STORE [Width] CellStore;
    /// → the 8 bytes at `$FP` + a
    93 S_GET [FrameOffset] FrameGet;
    /// x → ; stores x at `$FP` + a
    94 S_SET [FrameOffset] FrameSet;
    /// go to address a
    95 S_JMP [Target] Goto;
    /// x → ; go to address a if x is 0
    96 S_JZ [Target] GotoIfZero;
    /// push the next address; push `$FP`; `$FP` = `$SP`; go to address a
    97 S_CALL [Target] Call;
    /// pop x; `$SP` = `$FP`; pop `$FP`, an address and a cells; push x; go to that address
    98 S_RET [Byte] Return;
}

impl Opcode {
    #[inline]
    pub fn from_byte(byte: u8) -> Option<Self> {
        Self::ALL.get(usize::from(byte)).copied()
    }

    /// The operands in short, such as `r, r, i8`.
    pub fn notation(self) -> String {
        self.operands().iter().map(|operand| operand.notation()).collect::<Vec<_>>().join(", ")
    }
}

/// The instruction set as a Markdown table.
pub fn reference() -> String {
    let mut table = String::from("| opcode | mnemonic | operands | effect |\n| --- | --- | --- | --- |\n");
    for &opcode in Opcode::ALL {
        let (mnemonic, operands, summary) = (opcode.mnemonic(), opcode.notation(), opcode.summary());
        let _ = writeln!(table, "| {} | `{mnemonic}` | {operands} | {summary} |", opcode as u8);
    }
    table
}
