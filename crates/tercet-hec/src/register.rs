//! The registers. All three files are numbered in one row of *slots*, so an engine needs only one array.

use std::fmt;

/// A place in the row of registers.
pub type Slot = u8;

/// `$IP`, the address of the running instruction.
pub const IP: Slot = 0;
/// `$SP`, the stack pointer.
pub const SP: Slot = 1;
/// `$FP`, the frame pointer.
pub const FP: Slot = 2;
/// `$BE`, the last address of the text.
pub const BE: Slot = 3;
/// `$HS`, the first address of the heap.
pub const HS: Slot = 4;
/// `$HE`, the last address of the heap.
pub const HE: Slot = 5;
/// `$SS`, the first address of the stack.
pub const SS: Slot = 6;
/// `$TOP`, the last address of memory.
pub const TOP: Slot = 7;
/// Not a register that a guest can name: 1 between `DI` and `EI`, else 0.
pub const MASKED: Slot = 52;
/// How many slots there are.
pub const SLOTS: usize = MASKED as usize + 1;

const SPECIAL: [&str; 8] = ["IP", "SP", "FP", "BE", "HS", "HE", "SS", "TOP"];

/// The slot of `$R1` to `$R24`.
pub const fn r(number: u8) -> Slot {
    TOP + number
}

/// The slot of `$D1` to `$D10`.
pub const fn d(number: u8) -> Slot {
    File::Double.slots().start + number - 1
}

/// Whether a program may name `slot` as a destination.
pub const fn is_writable(slot: Slot) -> bool {
    matches!(slot, SP | FP) || slot > TOP
}

/// A register file, and so the type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// The special registers, and `$R1` to `$R24`.
    Integer,
    /// Only the low 32 bits of these slots mean anything.
    Float,
    /// `$D1` to `$D10`.
    Double,
}

impl File {
    /// The slots of its registers.
    pub const fn slots(self) -> std::ops::Range<Slot> {
        match self {
            Self::Integer => 0..32,
            Self::Float => 32..42,
            Self::Double => 42..MASKED,
        }
    }

    /// The file that `slot` belongs to.
    pub fn of(slot: Slot) -> Self {
        [Self::Float, Self::Double]
            .into_iter()
            .find(|file| file.slots().contains(&slot))
            .unwrap_or(Self::Integer)
    }

    /// The slot of the register that bytecode calls `number`.
    pub(crate) fn slot(self, number: u8) -> Option<Slot> {
        self.slots().nth(number.into())
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Integer => "an integer register ($R1 to $R24, $SP, $FP and the like)",
            Self::Float => "a float register ($F1 to $F10)",
            Self::Double => "a double register ($D1 to $D10)",
        }
    }
}

/// The slot that a name such as `$r7` stands for.
pub fn parse(name: &str) -> Option<Slot> {
    let name = name.strip_prefix('$')?;
    let (letter, digits) = name.split_at_checked(1)?;
    if !matches!(digits.as_bytes().first(), Some(b'1'..=b'9')) {
        return (0..)
            .zip(SPECIAL)
            .find(|(_, special)| special.eq_ignore_ascii_case(name))
            .map(|(slot, _)| slot);
    }
    let number: u8 = digits.parse().ok()?;
    match letter {
        "R" | "r" => File::Integer.slot(number.checked_add(TOP)?),
        "F" | "f" => File::Float.slot(number - 1),
        "D" | "d" => File::Double.slot(number - 1),
        _ => None,
    }
}

/// The name of a register, such as `$R7`.
pub fn name(slot: Slot) -> impl fmt::Display {
    fmt::from_fn(move |f| match (SPECIAL.get(usize::from(slot)), File::of(slot)) {
        (Some(special), _) => write!(f, "${special}"),
        (None, File::Integer) => write!(f, "$R{}", slot - TOP),
        (None, file @ File::Float) => write!(f, "$F{}", slot - file.slots().start + 1),
        (None, file @ File::Double) => write!(f, "$D{}", slot - file.slots().start + 1),
    })
}
