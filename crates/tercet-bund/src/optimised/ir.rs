//! Register form: typed, in single assignment, and unable to fault.
//!
//! A register is one untagged word. A value whose tag is known needs one register and any other value two.
//! Whatever an operation cannot do, it leaves to plain form through an [`Exit`].

use std::ops::{Index, IndexMut};

use super::runtime::Runtime;
pub use crate::words::Arithmetic;

/// The index of a [`Register`] in its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg(pub u32);

/// Lets a table with an entry for each register be indexed by one.
macro_rules! index_by_register {
    ($($table:ty),*) => {$(
        impl<T> Index<Reg> for $table {
            type Output = T;

            fn index(&self, register: Reg) -> &T {
                &self[register.0 as usize]
            }
        }

        impl<T> IndexMut<Reg> for $table {
            fn index_mut(&mut self, register: Reg) -> &mut T {
                &mut self[register.0 as usize]
            }
        }
    )*};
}

index_by_register!([T], Vec<T>);

/// The index of a [`Block`] in its function.
pub type BlockId = usize;

/// The index of an [`Exit`] in its unit.
pub type ExitId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    Word,
    /// A word that is best kept where the processor has its Floats.
    Float,
    Constant(u64),
}

/// The code for one hot word or loop. Nothing in it belongs to one machine.
#[derive(Default, PartialEq, Eq, Hash)]
pub struct Unit {
    /// The first is the one to enter. It takes its parameters from the context's spill area and never returns.
    pub functions: Vec<Function>,
    pub exits: Vec<Exit>,
    /// The most fuel that any path uses between two checks. With less than this left, the code exits.
    pub margin: i64,
}

/// A way back to plain form.
#[derive(PartialEq, Eq, Hash)]
pub struct Exit {
    /// What must be in the context's spill area when [`Context::leave`](super::runtime::Context::leave) is called.
    pub registers: Vec<Reg>,
    /// An exit that will do as well, since nothing has changed since. Sharing it saves code.
    pub earliest: ExitId,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub registers: Vec<Register>,
    /// The first is the entry, and its parameters are the function's.
    pub blocks: Vec<Block>,
    /// The blocks in the order of the source, in which a register is written before it is read.
    pub order: Vec<BlockId>,
    pub results: Vec<Register>,
}

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Block {
    pub parameters: Vec<Reg>,
    pub ops: Vec<Op>,
    pub end: End,
    /// Whether it is seldom run.
    pub cold: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum End {
    Jump(BlockId, Vec<Reg>),
    /// To the first block if the test holds, else to the second. Neither has parameters.
    Branch(Test, [BlockId; 2]),
    Exit(ExitId),
    Return(Vec<Reg>),
}

impl Default for End {
    fn default() -> Self {
        Self::Return(Vec::new())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub relation: Relation,
    pub operands: [Reg; 2],
    pub negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    Equal,
    Less,
    FloatEqual,
    FloatLess,
    FloatAtMost,
    /// The low byte of the first is the number of a bit that is set in the second.
    TagIn,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub kind: Kind,
    pub inputs: Vec<Reg>,
    pub outputs: Vec<Reg>,
    /// Where it goes if it cannot be done, in which case it has changed nothing. A call has two.
    pub exits: Vec<ExitId>,
}

/// Inputs `a b c`, and what comes out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// `a ∘ b` modulo 2⁶⁴. A divisor is positive, and a count of bits below 64.
    Integer(IntegerOp),
    /// `a ∘ b`. Exits on overflow, and on a divisor of 0 or −1.
    Checked(Arithmetic),
    /// Whatever helps a tier to divide by `a` again and again. Such a division takes it as `c`.
    Reciprocal,
    /// `a ∘ b`, but for the remainder.
    Float(Arithmetic),
    Unary(UnaryOp),
    /// 1 if `a` and `b` are so related (or, if negated, are not), else 0.
    Test(Relation, bool),
    /// Exits unless `a` and `b` are so related (or, if negated, are not). A test of a tag has the value's bits as
    /// `c`, since reading their block relies on it.
    Guard(Relation, bool),
    /// `b` if `a` is not 0, else `c`.
    Select,
    /// What lies at `a + offset`.
    Load(Width, Region, i32),
    /// Writes `b` at `a + offset`.
    Store(Width, Region, i32),
    /// The bits of the value at `a + offset`. Exits unless its head is `b`.
    Read(i32),
    /// The address of item `b`, from 1, of the List `a`, whose items have `1 << shift` bytes. Exits if there
    /// is none, and has no exit if there surely is.
    Item {
        shift: u8,
    },
    /// Exits unless the Map `a` has the key `b c` at this position.
    Field {
        position: u32,
        known_to_exist: bool,
    },
    /// Makes the List `a`, tagged `b`, one item longer. Gives the List, which may have moved, and the address of
    /// that item. Exits if the List is shared or memory is short.
    Append {
        shift: u8,
    },
    /// Adds a count to the value `a b`. With `true`, it is known to have a block.
    Retain(bool),
    /// Gives up a count of the value `a b`, likewise.
    Release(bool),
    /// Calls a function of the runtime with `a b c`.
    Runtime(Runtime),
    /// Spends fuel, then calls the word whose entry is at `a` on the values in the other inputs.
    /// The first exit is for a signal, the second, which sees the outputs, for too little fuel afterwards.
    Word {
        cost: u32,
    },
    /// Spends fuel, then calls a function of this unit. Its exits are those of `Word`: the first is taken when
    /// the callee has exited.
    Call {
        function: usize,
        cost: u32,
    },
    Spend(u32),
    /// Exits if there is less fuel than the unit's margin.
    CheckFuel,
    /// Exits if calls have used up their share of the host's stack.
    CheckDepth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntegerOp {
    Arithmetic(Arithmetic),
    /// A quotient or a remainder, of a number that is not negative.
    Unsigned(Arithmetic),
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Minimum,
    Maximum,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnaryOp {
    Negate,
    Absolute,
    SquareRoot,
    Floor,
    Ceiling,
    /// From an Integer.
    ToFloat,
    /// From a Float that fits.
    Truncate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    Byte,
    Word,
}

/// A part of blocks. A store to one changes no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Count,
    /// The rest of a header, and the keys of a Map.
    Shape,
    Items,
}

impl Function {
    /// The word in a register, if that is a constant.
    pub fn constant(&self, register: Reg) -> Option<u64> {
        if let Register::Constant(word) = self.registers[register] { Some(word) } else { None }
    }

    /// A table in which each register stands for itself.
    pub(super) fn each_register(&self) -> Vec<Reg> {
        (0..self.registers.len() as u32).map(Reg).collect()
    }

    /// What it takes, after the context and its fuel.
    pub fn parameters(&self) -> impl Iterator<Item = Register> {
        self.blocks[0].parameters.iter().map(|&parameter| self.registers[parameter])
    }
}

impl Test {
    pub(super) fn new(relation: Relation, left: Reg, right: Reg) -> Self {
        Self { relation, operands: [left, right], negated: false }
    }

    pub(super) fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

impl Kind {
    /// Whether running it twice, or not at all, makes no difference beyond its outputs and exits.
    pub(super) fn is_pure(self) -> bool {
        !matches!(
            self,
            Self::Store(..)
                | Self::Append { .. }
                | Self::Retain(_)
                | Self::Release(_)
                | Self::Word { .. }
                | Self::Call { .. }
                | Self::Spend(_)
        ) && !matches!(self, Self::Runtime(function) if !function.only_reads())
    }

    /// Which part of a division of Integers it gives, if any.
    pub fn divides(self) -> Option<Arithmetic> {
        match self {
            Self::Integer(IntegerOp::Arithmetic(op) | IntegerOp::Unsigned(op)) | Self::Checked(op) => {
                matches!(op, Arithmetic::Divide | Arithmetic::Remainder).then_some(op)
            }
            _ => None,
        }
    }
}

impl End {
    /// The registers that it reads, but for the arguments of a jump.
    pub(super) fn inputs<'a>(&'a self, exits: &'a [Exit]) -> &'a [Reg] {
        match self {
            Self::Jump(..) => &[],
            Self::Branch(test, _) => &test.operands,
            Self::Exit(exit) => &exits[*exit].registers,
            Self::Return(results) => results,
        }
    }
}

impl Op {
    /// The registers that it reads, with those of its exits.
    pub(super) fn reads<'a>(&'a self, exits: &'a [Exit]) -> impl Iterator<Item = Reg> + 'a {
        self.inputs.iter().chain(self.exits.iter().flat_map(|&exit| &exits[exit].registers)).copied()
    }
}
