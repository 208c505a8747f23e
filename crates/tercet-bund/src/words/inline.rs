//! The words whose common cases optimised code does without a call.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inline {
    /// The results are these operands, counted from the deepest.
    Shuffle(&'static [usize]),
    ToBench,
    FromBench,
    /// The word gives the same uncounted value every time.
    Constant,
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Not,
    And,
    Or,
    Negate,
    Absolute,
    Minimum,
    Maximum,
    BitAnd,
    BitOr,
    BitXor,
    BitNot,
    ShiftLeft,
    ShiftRight,
    WrappingAdd,
    WrappingMultiply,
    SquareRoot,
    Floor,
    Ceiling,
    ToInteger,
    ToFloat,
    Length,
    At,
    First,
    Put,
    Append,
    Pop,
    Pair,
    Unfold,
    NewMap,
    Get,
    GetOr,
    HasKey,
    Set,
    Lift,
    LiftOr,
    Restore,
    GetVar,
    SetVar,
    Mark,
    Execute,
    Done,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Unequal,
    Less,
    Greater,
    AtMost,
    AtLeast,
}
