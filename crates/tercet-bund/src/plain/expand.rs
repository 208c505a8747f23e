//! What a control word uses to write itself out as jumps and hidden locals.

use super::{Assembler, Catch, Catcher, NO_BLOCKS, Op, Pc, Slot};
use crate::signal::Result;
use crate::term::{Form, Term, Terms};
use crate::value::Value;
use crate::words::{self, Action, Breaks, EntryId};

/// Jumps whose target lies ahead.
#[derive(Default)]
pub struct Label(Vec<Pc>);

impl Label {
    pub(super) fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}

/// What stands between a `break` and the end of its lambda.
pub(super) enum Exit {
    Loop(Label),
    Context,
    Barrier,
}

/// A lambda operand.
#[derive(Clone)]
enum Operand {
    Block(Terms),
    Local(Slot),
}

/// One use of a control word. Its operands are checked, its lambdas put aside, and the others on the stack.
pub struct Expansion<'a, 'b> {
    assembler: &'a mut Assembler<'b>,
    word: EntryId,
    lambdas: Vec<Operand>,
}

impl Assembler<'_> {
    fn here(&self) -> Pc {
        self.body.flat.instructions.len() as Pc
    }

    pub(super) fn jump(&mut self, op: Op, to: &mut Label) -> Result {
        to.0.push(self.here());
        self.emit(op, 0)
    }

    /// Expands a control word, with its lambdas as `blocks` or on the stack.
    pub(super) fn control(&mut self, word: EntryId, blocks: &[Term]) -> Result {
        let entry = word.entry();
        let Action::Expand(expand) = entry.word.action else { return self.emit(Op::Builtin(word), 1) };
        let first = if blocks.is_empty() { NO_BLOCKS } else { self.body.flat.blocks.len() as u32 };
        let mut lambdas = Vec::new();
        for block in blocks {
            if let Form::Lambda(terms) = &block.form {
                self.body.flat.blocks.push(terms.clone())?;
                lambdas.push(Operand::Block(terms.clone()));
            }
        }
        let mut this = Expansion { assembler: self, word, lambdas };
        this.emit(Op::Operands(word, first), 1)?;
        let count = entry.word.takes.len();
        for operand in (count - entry.word.lambdas()..count).rev().filter(|_| blocks.is_empty()) {
            this.fetch(entry.takes_from_bench(operand))?;
            let slot = this.bind()?;
            this.lambdas.insert(0, Operand::Local(slot));
        }
        this.fetch((0..count - entry.word.lambdas()).any(|operand| entry.takes_from_bench(operand)))?;
        let barrier = entry.word.breaks == Breaks::Refused;
        this.assembler.body.exits.extend(barrier.then_some(Exit::Barrier));
        expand(&mut this)?;
        this.assembler.body.exits.pop_if(|_| barrier);
        if entry.gives_to_bench(0) { this.word("return") } else { Ok(()) }
    }
}

impl Expansion<'_, '_> {
    fn emit(&mut self, op: Op, cost: u16) -> Result {
        self.assembler.emit(op, cost)?;
        if let Some(emitted) = self.assembler.body.flat.instructions.last_mut() {
            emitted.word = Some(self.word);
        }
        Ok(())
    }

    /// Whether this is the word's `.` form.
    pub fn is_dotted(&self) -> bool {
        self.word.entry().dotted
    }

    /// Calls the built-in word of this name.
    pub fn word(&mut self, name: &str) -> Result {
        self.call(words::lookup(name).expect("control words use only words that exist"))
    }

    pub fn call(&mut self, word: EntryId) -> Result {
        self.emit(Op::Builtin(word), 0)
    }

    /// Brings a value from the workbench, if it is there.
    pub fn fetch(&mut self, from_bench: bool) -> Result {
        if from_bench { self.word("take") } else { Ok(()) }
    }

    /// Pushes a value that holds no count.
    pub fn push(&mut self, value: impl Into<Value>) -> Result {
        self.assembler.push(value.into(), 0)
    }

    /// Pops into a new hidden local.
    pub fn bind(&mut self) -> Result<Slot> {
        let slot = self.assembler.new_slot();
        self.assign(slot).map(|()| slot)
    }

    pub fn assign(&mut self, slot: Slot) -> Result {
        self.emit(Op::Bind(slot), 0)
    }

    /// Pushes hidden locals.
    pub fn read(&mut self, slots: &[Slot]) -> Result {
        slots.iter().try_for_each(|&slot| self.emit(Op::Local(slot), 0))
    }

    /// Runs a lambda operand, counted from the deepest. A block may be run in one place only.
    pub fn run(&mut self, lambda: usize) -> Result {
        match self.lambdas[lambda].clone() {
            Operand::Block(terms) => self.assembler.scope(&terms),
            Operand::Local(slot) => self.read(&[slot]).and_then(|()| self.emit(Op::Run, 0)),
        }
    }

    /// Pops a Bool, and jumps ahead if it is `when`.
    pub fn branch(&mut self, when: bool, to: &mut Label) -> Result {
        to.0.push(self.assembler.here());
        self.emit(Op::Branch(when, 0), 0)?;
        self.emit(Op::Forget(0), 0)
    }

    fn land(&mut self, label: Label) -> Result {
        let here = self.assembler.here();
        for jump in label.0 {
            if let Op::Jump(to) | Op::Branch(_, to) =
                &mut self.assembler.body.flat.instructions[jump as usize].op
            {
                *to = here;
            }
        }
        self.emit(Op::Forget(0), 0)
    }

    /// Pops a Bool, and does `then` if it is `when`.
    pub fn only_if(&mut self, when: bool, then: impl FnOnce(&mut Self) -> Result) -> Result {
        let mut end = Label::default();
        self.branch(!when, &mut end)?;
        then(self)?;
        self.land(end)
    }

    /// Pops a Bool, and does `then` if it is `when`, else `otherwise`.
    pub fn either(
        &mut self,
        when: bool,
        then: impl FnOnce(&mut Self) -> Result,
        otherwise: impl FnOnce(&mut Self) -> Result,
    ) -> Result {
        let mut end = Label::default();
        self.only_if(when, |this| {
            then(this)?;
            this.assembler.jump(Op::Jump(0), &mut end)
        })?;
        otherwise(self)?;
        self.land(end)
    }

    /// Repeats `turn`, which leaves the loop by the label that it is given. Each turn costs a unit of fuel.
    pub fn repeat(&mut self, turn: impl FnOnce(&mut Self, &mut Label) -> Result) -> Result {
        let (head, mut end) = (self.assembler.here(), Label::default());
        let breaks = self.word.entry().word.breaks == Breaks::Caught;
        self.emit(Op::Loop(0), 1)?;
        self.assembler.body.exits.extend(breaks.then(|| Exit::Loop(Label::default())));
        turn(self, &mut end)?;
        if let Some(Exit::Loop(jumps)) = self.assembler.body.exits.pop_if(|_| breaks) {
            end.absorb(jumps);
        }
        self.emit(Op::Jump(head), 0)?;
        self.assembler.body.flat.instructions[head as usize].op = Op::Loop(self.assembler.here());
        self.land(end)
    }

    /// Catches what goes wrong in `attempt`. The routine then ends with the error and `false`.
    pub fn catch(&mut self, catcher: Catcher, attempt: impl FnOnce(&mut Self) -> Result) -> Result {
        let start = self.assembler.here();
        attempt(self)?;
        self.assembler.body.flat.catch = Some(Catch { during: start + 1..=self.assembler.here(), catcher });
        Ok(())
    }
}
