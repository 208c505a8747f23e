//! Plain form: one instruction for each term, on the real stacks. It defines results, faults and fuel.
//!
//! A control word is not an instruction. It expands in place to jumps and hidden locals, which cost no
//! fuel, so that no tier needs to know any control word.

mod assemble;
mod expand;
mod lasting;
mod liveness;
mod replica;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::RangeInclusive;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};

pub use assemble::Assembler;
pub use expand::Expansion;
pub use lasting::{Lasting, routine};

use self::assemble::restore_blocks;
use crate::meter::{self, Held, Metered};
use crate::optimised::Profile;
use crate::signal::Result;
use crate::term::{At, Origin, Term, Terms, seal};
use crate::value::{Constants, List, Text, Value};
use crate::words::EntryId;

/// The index of an instruction.
pub type Pc = u32;

/// The index of a local in its frame.
pub type Slot = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Pushes a constant.
    Push(u32),
    /// Pushes a small Integer, which saves a long program the room of a constant.
    Integer(i32),
    /// Pops what a constant lambda captures, and pushes the closure.
    Closure(u32),
    /// Pops so many items, and pushes them as a List.
    List(u32),
    /// Pushes a copy of a local.
    Local(Slot),
    /// Pushes a local that is never read again.
    Move(Slot),
    /// Pops into a local.
    Bind(Slot),
    /// Pops into a local that is never read.
    Discard,
    Captured(u32),
    /// Empties the locals that die on the way here: a run in [`Flat::dying`].
    Forget(u32),
    /// Calls a built-in word, unless the program has defined its name.
    Word(EntryId),
    /// Calls a built-in word.
    Builtin(EntryId),
    /// Calls the word that a constant names.
    Call(u32),
    /// Puts the name in a constant on the call stack.
    Delay(u32),
    /// Stands for a block, whose terms run where the control word needs them.
    Block,
    /// Checks the operands of a control word. With blocks, it has the index of the first in [`Flat::blocks`].
    Operands(EntryId, u32),
    /// Pops a Lambda and runs it.
    Run,
    Jump(Pc),
    /// Pops a Bool, and jumps if it is this one.
    Branch(bool, Pc),
    /// Starts a turn of a loop whose one jump back stands just before this `Pc`.
    Loop(Pc),
    End,
}

/// An [`Op::Operands`] whose lambdas are on the stack.
pub const NO_BLOCKS: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub struct Instruction {
    pub op: Op,
    pub at: At,
    /// Fuel. An instruction that costs none is part of the term before it, and no run pauses there.
    pub cost: u16,
    /// The control word that this is part of.
    pub word: Option<EntryId>,
}

/// The instructions of a `try` or an `isolate` during which it catches, by the `Pc` that follows each.
#[derive(Clone)]
pub struct Catch {
    pub during: RangeInclusive<Pc>,
    pub catcher: Catcher,
}

#[derive(Clone, Copy)]
pub enum Catcher {
    /// With the locals that hold the stack and the number of contexts to return to.
    Try([Slot; 2]),
    Isolate,
}

/// Assembled code.
#[derive(Default)]
pub struct Flat {
    pub instructions: Metered<Instruction>,
    pub constants: Metered<Value>,
    pub blocks: Metered<Terms>,
    /// Runs of slots, each after its length.
    dying: Metered<Slot>,
    pub locals: u32,
    /// The names that it captures, in the order of their indices.
    pub captures: Vec<Text>,
    /// The locals that have names.
    pub names: Metered<(Slot, Text)>,
    pub catch: Option<Catch>,
}

impl Flat {
    #[inline]
    pub fn dying(&self, run: u32) -> &[Slot] {
        match &self.dying[run as usize..] {
            [length, slots @ ..] => &slots[..*length as usize],
            [] => &[],
        }
    }
}

/// Where a machine keeps what it has learnt about some code.
pub enum Home {
    /// In its table for the program's code, at this index, since other machines run that too.
    Program(usize),
    /// Likewise, in its table for [`Lasting`] code.
    Process(usize),
    /// In the code, with which it dies.
    Own(OnceCell<Rc<Profile>>),
}

/// The body of a lambda, or a whole text.
pub struct Code {
    pub terms: Terms,
    pub origin: Origin,
    pub home: Home,
    /// Code that is only data is never assembled.
    flat: OnceLock<Flat>,
    _held: Held,
}

impl Code {
    fn new(terms: Terms, origin: Origin, flat: OnceLock<Flat>, shared: Option<usize>) -> Result<Arc<Self>> {
        let _held = Held::new(size_of::<Self>() + size_of::<Metered<Term>>() + size_of::<Profile>())?;
        let home = match shared {
            Some(index) if origin.is_written() => Home::Program(index),
            Some(index) => Home::Process(index),
            None => Home::Own(OnceCell::new()),
        };
        Ok(Arc::new(Self { terms, origin, home, flat, _held }))
    }

    /// Code of the running machine's own.
    pub fn of_terms(terms: Terms, origin: Origin) -> Result<Arc<Self>> {
        Self::new(terms, origin, OnceLock::new(), None)
    }

    /// Code whose terms are these values.
    pub fn of_values(values: &List) -> Result<Arc<Self>> {
        let mut terms = Metered::default();
        terms.reserve(values.len())?;
        values
            .iter()
            .try_for_each(|value| meter::work(1).and_then(|()| terms.push(Term::of_value(value))))?;
        restore_blocks(&mut terms)?;
        Self::of_terms(seal(terms), Origin::default())
    }

    /// The plain form, if the code has been run or was part of a text that was.
    #[inline]
    pub fn assembled(&self) -> Option<&Flat> {
        self.flat.get()
    }

    /// The plain form, which is made, and paid for, at the first call.
    #[inline]
    pub fn assemble(&self) -> Result<&Flat> {
        match self.flat.get() {
            Some(flat) => Ok(flat),
            None => self.assemble_now(),
        }
    }

    #[cold]
    fn assemble_now(&self) -> Result<&Flat> {
        let flat = Assembler::new(&self.origin, &mut Constants::owned(), None).alone(&self.terms)?;
        Ok(self.flat.get_or_init(|| flat))
    }

    /// The source text of a Context's one term, as [`Origin::quote`] gives it.
    pub fn quoted_text(&self) -> Result<(Cow<'_, str>, Held)> {
        self.terms.first().map_or_else(|| Ok(Default::default()), |term| self.origin.quote(term))
    }
}
