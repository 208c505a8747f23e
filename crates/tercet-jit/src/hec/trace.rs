//! The form in which guest code reaches Cranelift.
//!
//! A *trace* is straight code with one way in and many ways out. It follows the likely direction of each
//! branch, through calls and returns and round a short loop several times. Registers and stack cells are
//! not written as it goes: each way out lists what must be written there.

use tercet_hec::opcode::{IntegerOp, RealOp};
use tercet_hec::register::{File, SLOTS, Slot};

/// An index into [`Trace::nodes`]. Node 0 is zero, and then come the registers at the head of the trace.
pub type Node = u32;

pub const ZERO: Node = 0;

/// The 64 bits of a node, plus a constant. Addresses near one another thus have the same node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub node: Node,
    pub offset: u64,
}

impl Value {
    pub const fn constant(offset: u64) -> Self {
        Self { node: ZERO, offset }
    }

    pub const fn of(node: Node) -> Self {
        Self { node, offset: 0 }
    }

    /// What `slot` holds at the head of a trace.
    pub const fn input(slot: Slot) -> Self {
        Self::of(slot as Node + 1)
    }

    pub fn known(self) -> Option<u64> {
        (self.node == ZERO).then_some(self.offset)
    }

    #[must_use]
    pub fn plus(self, offset: u64) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }

    #[must_use]
    pub fn minus(self, offset: u64) -> Self {
        self.plus(offset.wrapping_neg())
    }

    /// Its node alone.
    #[must_use]
    pub fn base(self) -> Self {
        Self::of(self.node)
    }
}

/// The functions of `INT 8` that are single instructions, and exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Math {
    Abs,
    Ceiling,
    Floor,
    SquareRoot,
}

/// How a node is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    Zero,
    Input(Slot),
    Integer(IntegerOp, Value, Value),
    /// Signed. The divisor is neither 0 nor −1.
    Quotient(Value, Value),
    /// The sign extension of so many bytes.
    Extend(Value, u8),
    /// [`RealOp::Less`] gives the integer 0 or 1.
    Real(File, RealOp, Value, Value),
    /// 0.0 or 1.0 for the integer 0 or 1.
    Flag(File, Value),
    /// To the first, from the second.
    Cast(File, File, Value),
    Math(Math, Value),
    /// The address has been checked. `file` is only the kind of host register that suits the value.
    Load {
        address: Value,
        width: u8,
        file: File,
    },
    /// The first value if the test holds, else the second.
    Select(Test, Value, Value),
}

impl Expr {
    /// Whether it is a comparison, and so 0 or 1.
    pub fn is_truth(self) -> bool {
        matches!(
            self,
            Self::Integer(IntegerOp::Below | IntegerOp::Less, ..) | Self::Real(_, RealOp::Less, ..)
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Whether it is so that the two are equal.
    Equal(bool, Value, Value),
    /// Whether the value, unsigned, is above the limit.
    Above(Value, u64),
    /// Whether it is at most the limit.
    AtMost(Value, u64),
}

impl std::ops::Not for Test {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::Equal(equal, x, y) => Self::Equal(!equal, x, y),
            Self::Above(value, limit) => Self::AtMost(value, limit),
            Self::AtMost(value, limit) => Self::Above(value, limit),
        }
    }
}

/// A write to guest memory, at an address that has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Store {
    pub address: Value,
    pub width: u8,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// On to the trace with this head; to the interpreter if the region has none.
    Native,
    /// The interpreter must run the next instruction.
    Exit,
    /// This interrupt is called, and the trace after it follows.
    Interrupt(u8),
}

/// A way out of a trace.
#[derive(Clone, Debug)]
pub struct Edge {
    pub route: Route,
    pub pc: usize,
    /// The instructions that have run since the head, counting the longer way of each selection.
    pub fuel: u32,
    /// How many fewer they really were.
    pub refund: Value,
    /// The registers that they changed.
    pub registers: Vec<(Slot, Value)>,
    /// Their writes that have not been made yet. No two overlap.
    pub stores: Vec<Store>,
    /// How likely a run of the trace is to leave here.
    pub probability: f32,
}

impl Edge {
    /// The head of the trace that would come next.
    pub fn successor(&self) -> Option<usize> {
        match self.route {
            Route::Native => Some(self.pc),
            Route::Interrupt(_) => Some(self.pc + 1),
            Route::Exit => None,
        }
    }

    pub fn changed(&self) -> Slots {
        self.registers.iter().map(|&(slot, _)| slot).collect()
    }
}

#[derive(Clone, Debug)]
pub enum Step {
    /// Computes a node that must not be computed earlier or later: a load, or a quotient.
    Pin(Node),
    Store(Store),
    /// Takes the edge if the test holds.
    Leave(Test, Edge),
    /// Takes the edge, if any, whose number is the value.
    Switch(Value, Vec<(u64, Edge)>),
    /// A check that turned out needless.
    Nothing,
}

#[derive(Clone, Debug)]
pub struct Trace {
    pub nodes: Vec<Expr>,
    pub steps: Vec<Step>,
    pub end: Edge,
    /// The instructions in it.
    pub pcs: Vec<usize>,
    /// For each register, how likely a run of the trace is to read what it held at the head.
    pub reads: [f32; SLOTS],
    /// The registers that it reads or writes.
    pub touched: Slots,
}

impl Trace {
    pub fn edges(&self) -> impl Iterator<Item = &Edge> {
        let sides = self.steps.iter().flat_map(|step| {
            let (single, cases) = match step {
                Step::Leave(_, edge) => (Some(edge), &[][..]),
                Step::Switch(_, cases) => (None, &cases[..]),
                _ => (None, &[][..]),
            };
            single.into_iter().chain(cases.iter().map(|(_, edge)| edge))
        });
        sides.chain([&self.end])
    }

    /// In proportion to the time that it takes to compile.
    pub fn size(&self) -> usize {
        self.pcs.len() + 2 * self.edges().count()
    }
}

/// A set of registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slots(u64);

impl Slots {
    pub fn contains(self, slot: Slot) -> bool {
        self.0 >> slot & 1 == 1
    }

    pub fn insert(&mut self, slot: Slot) {
        self.0 |= 1 << slot;
    }

    pub fn remove(&mut self, slot: Slot) {
        self.0 &= !(1 << slot);
    }
}

impl Iterator for Slots {
    type Item = Slot;

    fn next(&mut self) -> Option<Slot> {
        let slot = (self.0 != 0).then(|| self.0.trailing_zeros() as Slot)?;
        self.remove(slot);
        Some(slot)
    }
}

impl FromIterator<Slot> for Slots {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        Self(slots.into_iter().fold(0, |bits, slot| bits | 1 << slot))
    }
}

impl std::ops::BitOr for Slots {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Slots {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The registers whose values are constant at some instruction.
#[derive(Clone, Debug)]
pub struct Constants {
    pub slots: Slots,
    pub values: [u64; SLOTS],
}

impl Constants {
    pub fn get(&self, slot: Slot) -> Option<u64> {
        self.slots.contains(slot).then(|| self.values[usize::from(slot)])
    }

    /// Keeps only what also holds for `other`, and tells whether anything was dropped.
    pub fn meet(&mut self, other: impl Fn(Slot) -> Option<u64>) -> bool {
        let before = self.slots;
        self.slots = before.filter(|&slot| other(slot) == self.get(slot)).collect();
        self.slots != before
    }
}
