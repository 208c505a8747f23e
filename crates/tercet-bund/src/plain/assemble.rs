//! Terms to plain form: it settles which names are locals and what each lambda captures.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::expand::{Exit, Label};
use super::{Code, Flat, Instruction, Op, Slot, liveness};
use crate::meter::{self, Metered};
use crate::signal::{Result, abridged};
use crate::term::{At, Complaints, Form, NOWHERE, Origin, Term, Terms, mentions, nested};
use crate::value::{Binding, Constants, Lambda, List, Text, Value, View, bucket};
use crate::words::{self, EntryId, glue};

/// Items of a literal, captures or locals that one unit of fuel pays for.
const PARTS_PER_UNIT: usize = 4;

/// The code of one lambda while it is being assembled.
#[derive(Default)]
pub(super) struct Body {
    pub flat: Flat,
    /// The index of each name that it captures.
    captures: HashMap<Text, u32>,
    /// What a `break` would have to leave, innermost last.
    pub exits: Vec<Exit>,
    /// Whether the parts of one term are being emitted, which cost nothing each.
    within_term: bool,
}

pub struct Assembler<'a> {
    origin: &'a Origin,
    pub constants: &'a mut Constants,
    /// Without these, as for terms that were put together while running, a mistake faults when it is reached.
    complaints: Option<&'a mut Complaints>,
    pub(super) body: Body,
    /// How many lambdas surround `body`.
    depth: usize,
    /// For each name, the locals in scope with the depth of their lambda, innermost last.
    locals: HashMap<Text, Vec<(usize, Slot)>>,
    /// The names in `locals`, in the order bound.
    bound: Vec<Text>,
    /// The locals of the file that a registered word has captured.
    in_words: HashSet<Slot>,
    /// Where some recent constants may lie, by a hash of their words.
    recent: [u32; 64],
    pub(super) at: At,
}

impl<'a> Assembler<'a> {
    pub fn new(
        origin: &'a Origin,
        constants: &'a mut Constants,
        complaints: Option<&'a mut Complaints>,
    ) -> Self {
        let (body, locals, bound, in_words) = Default::default();
        Self {
            origin,
            constants,
            complaints,
            body,
            depth: 0,
            locals,
            bound,
            in_words,
            recent: [0; _],
            at: NOWHERE,
        }
    }

    /// Makes room for a long text. Growing by doubling would need half as much memory again.
    pub fn reserve(&mut self, terms: usize) -> Result {
        self.body.flat.constants.reserve(terms)?;
        self.body.flat.instructions.reserve(terms + 1)
    }

    /// What has been assembled, as a lambda that is only ever run.
    pub fn into_main(mut self) -> Result<Lambda> {
        let flat = self.finish()?;
        self.wrap(Arc::default(), flat)
    }

    pub(super) fn alone(mut self, terms: &[Term]) -> Result<Flat> {
        meter::work(terms.len())?;
        self.sequence(terms)?;
        self.finish()
    }

    fn finish(&mut self) -> Result<Flat> {
        self.at = NOWHERE;
        self.emit(Op::End, 0)?;
        let mut flat = std::mem::take(&mut self.body.flat);
        flat.constants.settle();
        liveness::release_dead_locals(&mut flat)?;
        let first = &mut flat.instructions[0];
        first.cost = first.cost.saturating_add(cost_of(flat.locals as usize / PARTS_PER_UNIT));
        Ok(flat)
    }

    fn wrap(&mut self, terms: Terms, flat: Flat) -> Result<Lambda> {
        let code = Code::new(terms, self.origin.clone(), flat.into(), self.constants.next_shared_index())?;
        Ok(self.constants.keep(Lambda::new(code, std::iter::empty())?))
    }

    #[inline(always)]
    pub(super) fn emit(&mut self, op: Op, cost: u16) -> Result {
        meter::tick(1)?;
        let cost = if self.body.within_term { 0 } else { cost };
        self.body.flat.instructions.push(Instruction { op, at: self.at, cost, word: None })
    }

    #[inline(always)]
    fn constant(&mut self, value: Value) -> Result<u32> {
        let constants = &mut self.body.flat.constants;
        let recent = &mut self.recent[bucket(value.words()) / 4];
        // The items of a literal need places of their own, from which `list` takes them.
        if self.body.within_term
            || constants.get(*recent as usize).is_none_or(|same| same.words() != value.words())
        {
            *recent = constants.len() as u32;
            constants.push(value)?;
        }
        Ok(*recent)
    }

    #[inline(always)]
    pub(super) fn push(&mut self, value: Value, cost: u16) -> Result {
        if let View::Integer(number) = value.view()
            && let Ok(small) = number.try_into()
            && !self.body.within_term
        {
            return self.emit(Op::Integer(small), cost);
        }
        let constant = self.constant(value)?;
        self.emit(Op::Push(constant), cost)
    }

    pub(super) fn new_slot(&mut self) -> Slot {
        self.body.flat.locals += 1;
        self.body.flat.locals - 1
    }

    fn complain(&mut self, message: String, help: &str) -> Result {
        if let Some(complaints) = &mut self.complaints {
            complaints.add(self.at, message, help);
            return Ok(());
        }
        self.push(Text::new(&message)?.into(), 1)?;
        self.emit(Op::Builtin(glue::misplaced()), 0)
    }

    /// Assembles terms whose locals end with them.
    pub(super) fn scope(&mut self, terms: &[Term]) -> Result {
        let (outer, at) = (self.bound.len(), self.at);
        nested(|| self.sequence(terms))?;
        for name in self.bound.split_off(outer) {
            self.locals.get_mut(&name).map(Vec::pop);
        }
        self.at = at;
        Ok(())
    }

    pub fn sequence(&mut self, mut terms: &[Term]) -> Result {
        while let [first, ..] = terms {
            let literals =
                terms.iter().take(2).take_while(|term| matches!(term.form, Form::Lambda(_))).count();
            let control =
                terms.get(literals).and_then(control_word).filter(|word| word.entry().blocks() == literals);
            let length = match control {
                Some(word) if literals > 0 => {
                    for block in &terms[..literals] {
                        self.at = block.at;
                        self.emit(Op::Block, 1)?;
                    }
                    self.at = terms[literals].at;
                    self.control(word, &terms[..literals])?;
                    literals + 1
                }
                _ => self.term(first).map(|()| 1)?,
            };
            terms = &terms[length..];
        }
        Ok(())
    }

    /// A term, and a hidden word that belongs to it.
    pub fn term_then(&mut self, term: &Term, word: EntryId) -> Result {
        self.term(term)?;
        self.emit(Op::Builtin(word), 0)
    }

    /// A term that pushes a value.
    #[inline(always)]
    pub fn value(&mut self, at: At, value: Value) -> Result {
        self.at = at;
        self.push(value, 1)
    }

    /// A term that calls a word or reads a local.
    #[inline(always)]
    pub fn call(&mut self, at: At, name: &Text, binding: Binding) -> Result {
        self.at = at;
        match binding {
            Binding::Fixed(word) => self.emit(Op::Builtin(word), 1),
            // Optimised code would take an `Op::Delay` of this name for the language's word.
            Binding::Delayed if at == NOWHERE && words::applicative(name).is_some() => {
                self.push(name.clone().into(), 1).and_then(|()| self.emit(Op::Builtin(glue::delay()), 0))
            }
            Binding::Delayed => {
                let name = self.constant(name.clone().into())?;
                self.emit(Op::Delay(name), 1)
            }
            Binding::Late => self.name(name),
        }
    }

    fn term(&mut self, term: &Term) -> Result {
        self.at = term.at;
        match &term.form {
            Form::Value(value) => self.value(term.at, value.clone()),
            Form::Call(name, binding) => self.call(term.at, name, *binding),
            Form::Run(context) => self.push(context.clone().into(), 1).and_then(|()| self.emit(Op::Run, 0)),
            Form::Bind(name) => self.bind(name),
            Form::Assign(name) => self.assign(name),
            Form::Enter(name) => {
                self.push(name.clone().into(), 1).and_then(|()| self.emit(Op::Builtin(glue::enter()), 0))
            }
            Form::Lambda(_) | Form::List(_) => self.as_one_term(|this| this.item(term)),
            Form::Collector(items) => {
                self.as_one_term(|this| this.list(items))?;
                self.emit(Op::Builtin(glue::collect()), 0)
            }
            Form::Context(terms) => {
                self.emit(Op::Builtin(glue::open_context()), 1)?;
                self.body.exits.push(Exit::Context);
                nested(|| self.sequence(terms))?;
                self.body.exits.pop();
                self.at = term.end.wrapping_sub(1);
                self.emit(Op::Builtin(glue::close_context()), 0)
            }
        }
    }

    /// Emits the parts of a literal, and puts the cost of all on the first.
    fn as_one_term(&mut self, parts: impl FnOnce(&mut Self) -> Result) -> Result {
        let start = self.body.flat.instructions.len();
        self.body.within_term = true;
        parts(self)?;
        self.body.within_term = false;
        let emitted = &mut self.body.flat.instructions[start..];
        emitted[0].cost = cost_of(1 + emitted.len() / PARTS_PER_UNIT);
        Ok(())
    }

    fn name(&mut self, name: &Text) -> Result {
        if let Some(read) = self.local(name) {
            return self.emit(read, 1);
        }
        if self.depth == 0 && name.as_str() == "register" {
            self.note_captures();
        }
        match words::lookup(name) {
            Some(_) if name.as_str() == "break" => self.leave_loop(),
            Some(word) if word.entry().is_control() => self.control(word, &[]),
            Some(word) => self.emit(Op::Word(word), 1),
            None => match name.strip_prefix('$').and_then(words::lookup) {
                Some(word) => self.emit(Op::Builtin(word), 1),
                None => self.constant(name.clone().into()).and_then(|name| self.emit(Op::Call(name), 1)),
            },
        }
    }

    /// Remembers what the closure that was just emitted captures, if one was.
    fn note_captures(&mut self) {
        if let [earlier @ .., closure @ Instruction { op: Op::Closure(_), .. }] =
            &*self.body.flat.instructions
        {
            let reads = earlier.iter().rev().map_while(|part| match part.op {
                Op::Local(slot) if part.at == closure.at => Some(slot),
                _ => None,
            });
            self.in_words.extend(reads);
        }
    }

    /// The instruction that reads the local of this name, which is captured if it belongs to an outer lambda.
    fn local(&mut self, name: &Text) -> Option<Op> {
        let &(depth, slot) = self.locals.get(name)?.last()?;
        let next = self.body.captures.len() as u32;
        Some(if depth == self.depth {
            Op::Local(slot)
        } else {
            let index = *self.body.captures.entry(name.clone()).or_insert(next);
            self.body.flat.captures.extend((index == next).then(|| name.clone()));
            Op::Captured(index)
        })
    }

    fn bind(&mut self, name: &Text) -> Result {
        if words::lookup(name).is_some_and(|word| word.entry().is_control()) {
            return self.complain(
                format!("`{name}` is a control word, and cannot be a local"),
                "choose another name",
            );
        }
        let slot = self.new_slot();
        self.locals.entry(name.clone()).or_default().push((self.depth, slot));
        self.bound.push(name.clone());
        self.body.flat.names.push((slot, name.clone()))?;
        self.emit(Op::Bind(slot), 1)
    }

    fn assign(&mut self, name: &Text) -> Result {
        let shown = abridged(name);
        match self.locals.get(name).and_then(|locals| locals.last()) {
            Some(&(depth, slot)) if depth == self.depth => {
                if let Some(complaints) = self.complaints.as_mut().filter(|_| depth == 0)
                    && self.in_words.remove(&slot)
                {
                    let message =
                        format!("a word defined above has captured `{shown}`, and keeps its earlier value");
                    complaints.warn(
                        self.at,
                        "capture",
                        message,
                        "pass it to the word as an operand, or use a var",
                    );
                }
                self.emit(Op::Bind(slot), 1)
            }
            Some(_) => self.complain(
                format!("`{shown}` is captured by value here, and cannot be assigned"),
                "only a block, a lambda written directly before a control word, shares the locals around it",
            ),
            None => {
                self.complain(format!("there is no local `{shown}` to assign"), "make one with `:>` first")
            }
        }
    }

    fn leave_loop(&mut self) -> Result {
        let contexts = self.body.exits.iter().rev().take_while(|exit| matches!(exit, Exit::Context)).count();
        let Some(Exit::Loop(_)) = self.body.exits.iter().rev().nth(contexts) else {
            let help = "`break` must stand in the block of a loop, or in the block of an `if` inside it";
            return self.complain("this `break` is in no loop that it can leave".into(), help);
        };
        self.emit(Op::Block, 1)?;
        (0..contexts).try_for_each(|_| self.emit(Op::Builtin(glue::close_context()), 0))?;
        let mut jump = Label::default();
        self.jump(Op::Jump(0), &mut jump)?;
        if let Some(Exit::Loop(end)) = self.body.exits.iter_mut().rev().nth(contexts) {
            end.absorb(jump);
        }
        Ok(())
    }

    /// Emits what pushes a term as an item of a list literal.
    fn item(&mut self, term: &Term) -> Result {
        match &term.form {
            Form::Call(name, _) if let Some(read) = self.local(name) => self.emit(read, 1),
            Form::List(items) => nested(|| self.list(items)),
            Form::Lambda(terms) => self.closure(terms),
            Form::Enter(_) => {
                let mut alone = Metered::default();
                alone.push(term.clone())?;
                let context = self.lambda(&Arc::new(alone))?.into_context();
                self.push(context, 1)
            }
            _ => {
                let value = self.constants.keep(term.to_item(self.origin)?);
                self.push(value, 1)
            }
        }
    }

    fn list(&mut self, items: &[Term]) -> Result {
        let start = self.body.flat.instructions.len();
        items.iter().try_for_each(|item| self.item(item))?;
        let Flat { instructions, constants, .. } = &mut self.body.flat;
        if !instructions[start..].iter().all(|instruction| matches!(instruction.op, Op::Push(_))) {
            return self.emit(Op::List(items.len() as u32), 1);
        }
        let first = constants.len() - items.len();
        let list = List::collect(constants[first..].iter_mut().map(|item| Ok(item.take())))?;
        instructions.truncate(start);
        constants.truncate(first);
        let list = self.constants.keep(list);
        self.push(list.into(), 1)
    }

    /// Assembles a lambda, whose captures are still to be read.
    pub fn lambda(&mut self, terms: &Terms) -> Result<Lambda> {
        let (outer, at) = (std::mem::take(&mut self.body), self.at);
        self.depth += 1;
        self.scope(terms)?;
        self.depth -= 1;
        let flat = self.finish()?;
        (self.body, self.at) = (outer, at);
        self.wrap(terms.clone(), flat)
    }

    fn closure(&mut self, terms: &Terms) -> Result {
        let lambda = self.lambda(terms)?;
        let captures = lambda.code().assemble()?.captures.clone();
        captures.iter().try_for_each(|name| self.name(name))?;
        let constant = self.constant(lambda.into())?;
        self.emit(if captures.is_empty() { Op::Push(constant) } else { Op::Closure(constant) }, 1)
    }
}

fn cost_of(units: usize) -> u16 {
    units.try_into().unwrap_or(u16::MAX)
}

/// Makes the Lambdas before control words blocks again, where a `break` in them needs that.
///
/// Only those that came from a text qualify, so the nesting of terms stays bounded.
pub(super) fn restore_blocks(terms: &mut [Term]) -> Result {
    for at in 0..terms.len() {
        meter::tick(1)?;
        let Some(first) = control_word(&terms[at]).and_then(|word| at.checked_sub(word.entry().blocks()))
        else {
            continue;
        };
        let written = terms[first..at].iter().map(|term| match &term.form {
            Form::Value(value) => value
                .get::<Lambda>()
                .filter(|lambda| lambda.captures().is_empty() && lambda.code().origin.is_written())
                .map(|lambda| lambda.code().terms.clone()),
            _ => None,
        });
        let Some(blocks) = written.collect::<Option<Vec<_>>>() else { continue };
        let mut names = HashSet::default();
        blocks.iter().try_for_each(|block| mentions(block, &mut names))?;
        if names.iter().any(|name| name.as_str() == "break") {
            terms[first..].iter_mut().zip(blocks).for_each(|(term, block)| term.form = Form::Lambda(block));
        }
    }
    Ok(())
}

/// The control word that a term spells.
fn control_word(term: &Term) -> Option<EntryId> {
    let Form::Call(name, Binding::Late) = &term.form else { return None };
    words::lookup(name).filter(|word| word.entry().is_control())
}
