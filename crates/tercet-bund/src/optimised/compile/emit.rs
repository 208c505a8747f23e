//! The small steps: operations, guards, exits, counts, and moving values to and from the real stacks.

use std::mem::ManuallyDrop;

use super::state::{Fact, Hold, Val};
use super::{Compiler, Ended, Step};
use crate::optimised::exit::{FrameImage, Image, Pair, Reason, Source};
use crate::optimised::ir::{
    BlockId, End, Exit, ExitId, Kind, Op, Reg, Region, Register, Relation, Test, Width,
};
use crate::optimised::runtime::Runtime;
use crate::plain::Slot;
use crate::value::{Tag, Tags, Value, View};

impl Test {
    pub(crate) fn new(relation: Relation, left: Reg, right: Reg) -> Self {
        Self { relation, operands: [left, right], negated: false }
    }

    pub(crate) fn not(self) -> Self {
        Self { negated: !self.negated, ..self }
    }
}

impl Compiler<'_> {
    pub(super) fn constant(&mut self, word: u64) -> Reg {
        if let Some(&known) = self.constants.get(&word) {
            return known;
        }
        let register = self.register(Register::Constant(word));
        self.constants.insert(word, register);
        register
    }

    pub(super) fn known_word(&self, register: Reg) -> Option<u64> {
        if let Register::Constant(word) = self.function.registers[register.0 as usize] {
            Some(word)
        } else {
            None
        }
    }

    pub(super) fn push_op(&mut self, kind: Kind, inputs: &[Reg], outputs: &[Reg], exits: &[ExitId]) {
        if !kind.is_pure() {
            self.state.checkpoint = None;
            self.state.effects += 1;
        }
        let op = Op { kind, inputs: inputs.to_vec(), outputs: outputs.to_vec(), exits: exits.to_vec() };
        self.function.blocks[self.block].ops.push(op);
    }

    /// Emits an operation with one output.
    pub(super) fn compute(&mut self, kind: Kind, inputs: &[Reg], output: Register) -> Reg {
        let output = self.register(output);
        self.push_op(kind, inputs, &[output], &[]);
        output
    }

    /// Emits an operation with one output, which may leave the current instruction to plain form.
    pub(super) fn attempt(&mut self, kind: Kind, inputs: &[Reg], output: Register) -> Reg {
        let (output, exit) = (self.register(output), self.snapshot(Reason::Guard));
        self.push_op(kind, inputs, &[output], &[exit]);
        output
    }

    pub(super) fn runtime(&mut self, function: Runtime, inputs: &[Reg]) -> Reg {
        let inputs = [0, 1, 2].map(|index| inputs.get(index).copied().unwrap_or(Val::NONE.bits));
        self.compute(Kind::Runtime(function), &inputs, Register::Word)
    }

    pub(super) fn load(&mut self, region: Region, address: Reg, offset: i32) -> Reg {
        self.compute(Kind::Load(Width::Word, region, offset), &[address], Register::Word)
    }

    /// A value in the given registers, which is owned if it may need a count.
    pub(super) fn value(&mut self, head: Option<Reg>, bits: Reg, fact: Fact) -> Val {
        self.next_id += 1;
        let head = head.unwrap_or_else(|| self.constant(fact.tag().map_or(0, |tag| tag as u64)));
        Val {
            id: self.next_id,
            head,
            bits,
            fact,
            hold: if fact.tags.meets(Tags::COUNTED) { Hold::Owned } else { Hold::Free },
        }
    }

    /// A value in new registers: the bits, and the head if `whole` or if the fact lacks it.
    pub(super) fn fresh(&mut self, fact: Fact, whole: bool) -> (Val, Vec<Reg>) {
        let head = (whole || fact.tag().is_none()).then(|| self.register(Register::Word));
        let bits = self.register(if fact.is(Tag::Float) { Register::Float } else { Register::Word });
        (self.value(head, bits, fact), head.into_iter().chain([bits]).collect())
    }

    pub(super) fn parameter(&mut self, block: BlockId, fact: Fact, whole: bool) -> Val {
        let (value, registers) = self.fresh(fact, whole);
        self.function.blocks[block].parameters.extend(registers);
        value
    }

    /// A value that is known now, and is kept alive as `hold` says.
    pub(super) fn constant_of(&mut self, value: &Value, hold: Hold) -> Val {
        let [head, bits] = value.words().map(|word| self.constant(word));
        let fact = match value.view() {
            View::Integer(number) => Fact::integer((number, number)),
            View::Lambda(lambda) => Fact { code: self.know(lambda.code()), ..Fact::of(Tag::Lambda) },
            _ => Fact::of(value.tag()),
        };
        Val {
            hold: if value.is_uncounted() { Hold::Free } else { hold },
            ..self.value(Some(head), bits, fact)
        }
    }

    /// A constant of the innermost frame's code, or a capture of its lambda if that is a constant.
    pub(super) fn constant_in(&mut self, lambda: Val, value: &Value) -> Val {
        let constant = self.constant_of(value, lambda.lend());
        let (is_outermost, is_constant) =
            (self.state.frames.len() == 1, self.known_word(lambda.bits).is_some());
        let mortal = &mut self.notes[self.unit.functions.len()].mortal;
        let lambda_lives = is_outermost || is_constant && !mortal.contains(&lambda.bits);
        if constant.hold != Hold::Free && !lambda_lives {
            mortal.push(constant.bits);
        }
        constant
    }

    /// The value itself, if it is a constant.
    pub(super) fn known_value(&mut self, value: Val) -> Option<ManuallyDrop<Value>> {
        let [head, bits] = self.words(Some(value).filter(|value| value.hold != Hold::Draft)?);
        let (head, bits) = (self.known_word(head)?, self.known_word(bits)?);
        // SAFETY: constants come from definitions and known code, which outlive the compilation.
        Some(ManuallyDrop::new(unsafe { Value::from_words(head, bits) }))
    }

    /// The head and the bits.
    pub(super) fn words(&mut self, value: Val) -> [Reg; 2] {
        [value.fact.tag().map_or(value.head, |tag| self.constant(tag as u64)), value.bits]
    }

    /// An exit to the present state.
    pub(super) fn snapshot(&mut self, reason: Reason) -> ExitId {
        let id = self.unit.exits.len();
        self.weight += self.state.size();
        let earliest = if matches!(reason, Reason::Guard | Reason::Unreached) {
            *self.state.checkpoint.get_or_insert(id)
        } else {
            id
        };
        let mut owned: Vec<_> =
            self.state.values().into_iter().filter(|value| value.hold == Hold::Owned).collect();
        owned.sort_unstable_by_key(|value| value.id);
        owned.dedup_by_key(|value| value.id);
        let (function, mut registers) = (&self.function, Vec::new());
        let mut pair = |value: &Val| -> Pair {
            let mut source = |register: Reg| match function.registers[register.0 as usize] {
                Register::Constant(word) => Source::Constant(word),
                _ => Source::Spilled(registers.iter().position(|&known| known == register).unwrap_or_else(
                    || {
                        registers.push(register);
                        registers.len() - 1
                    },
                )),
            };
            match self.state.drafts.iter().position(|draft| draft.id == value.id) {
                Some(index) => Pair::Draft(index),
                None => Pair::Words([
                    value.fact.tag().map_or_else(|| source(value.head), |tag| Source::Constant(tag as u64)),
                    source(value.bits),
                ]),
            }
        };
        let mut frames = Vec::with_capacity(self.state.frames.len());
        for (depth, frame) in self.state.frames.iter().enumerate() {
            // The frame that a loop was entered from still has its lambda.
            let lambda = pair(if depth == 0 && self.signature.is_none() && self.has_frame {
                &Val::NONE
            } else {
                &frame.lambda
            });
            let locals = frame.locals.iter().map(|(&slot, value)| (slot, pair(value))).collect();
            frames.push(FrameImage { lambda, pc: frame.pc, delayed_at: frame.delayed_at, locals });
        }
        let piles = self.state.piles.each_ref().map(|pile| pile.values.iter().map(&mut pair).collect());
        let delayed = self.state.delayed.iter().map(|(name, at)| (pair(name), *at)).collect();
        let drafts = self.state.drafts.iter();
        let drafts = drafts.map(|draft| (draft.form, draft.parts.iter().map(&mut pair).collect())).collect();
        let owned = owned.iter().filter(|value| value.fact.tags.meets(Tags::COUNTED)).map(pair).collect();
        let (owed, spilled) = (self.state.owed, registers.len());
        self.images.push(Image { reason, frames, piles, delayed, drafts, owned, owed, spilled });
        self.unit.exits.push(Exit { registers, earliest });
        id
    }

    pub(super) fn exit(&mut self, reason: Reason) -> Ended {
        let exit = self.snapshot(reason);
        self.end_block(End::Exit(exit))
    }

    /// Goes on only if the test holds.
    pub(super) fn guard(&mut self, test: Test) -> Step {
        self.guard_for(test, Reason::Guard)
    }

    pub(super) fn guard_for(&mut self, test: Test, reason: Reason) -> Step {
        self.guard_tag(test, reason, None)
    }

    /// As [`Compiler::guard_for`], where the test may show what the `bits` of a value are.
    pub(super) fn guard_tag(&mut self, test: Test, reason: Reason, bits: Option<Reg>) -> Step {
        match self.decide(test) {
            Some(true) => {}
            Some(false) => return Err(self.exit(reason)),
            None => {
                let exit = self.snapshot(reason);
                let inputs: Vec<_> = test.operands.into_iter().chain(bits).collect();
                self.push_op(Kind::Guard(test.relation, test.negated), &inputs, &[], &[exit]);
                self.assume(test);
            }
        }
        Ok(())
    }

    pub(super) fn nonzero(&mut self, word: Reg) -> Test {
        Test::new(Relation::Equal, word, Val::NONE.bits).not()
    }

    /// Goes on only if the value has one of these tags, and gives it with what is then known.
    pub(super) fn require(&mut self, value: Val, tags: Tags) -> Step<Val> {
        let possible = Tags(value.fact.tags.0 & tags.0);
        if value.fact.tags.within(tags) {
            return Ok(value);
        } else if possible == Tags::default() {
            return Err(self.exit(Reason::Guard));
        }
        let test = match possible.single().filter(|&tag| tag != Tag::Short) {
            Some(tag) => Test::new(Relation::Equal, value.head, self.constant(tag as u64)),
            None => Test::new(Relation::TagIn, value.head, self.constant(possible.0.into())),
        };
        self.guard_tag(
            test,
            Reason::Guard,
            possible.meets(Tags::COUNTED.or(Tags::LISTS)).then_some(value.bits),
        )?;
        let fact = Fact { tags: Fact::among(possible).tags, ..value.fact };
        self.state.update(value.id, |value| value.fact = fact);
        Ok(Val { fact, ..value })
    }

    /// The one tag that a value is likely to have, if knowing it is of use.
    pub(super) fn likely(seen: Tags) -> Option<Tag> {
        Fact::among(seen).tag().filter(|tag| !matches!(tag, Tag::Vacant | Tag::Long | Tag::Empty))
    }

    /// Guards that the value at a depth, if it is in registers, has the one tag that was seen there.
    pub(super) fn speculate(&mut self, bench: bool, depth: usize) -> Step {
        if depth < self.state.piles[usize::from(bench)].values.len() {
            let value = self.state.peek(bench, depth);
            let seen = Tags(self.seen(bench, depth).0 & value.fact.tags.0 & !Tags::from(Tag::Vacant).0);
            if value.fact.tag().is_none() && Self::likely(seen).is_some() {
                self.require(value, seen)?;
            }
        }
        Ok(())
    }

    /// Has the top `count` values of the stack or the workbench in registers.
    pub(super) fn need(&mut self, bench: bool, count: usize) -> Step {
        self.fetch(bench, count, &Reason::Guard)
    }

    pub(super) fn fetch(&mut self, bench: bool, count: usize, reason: &Reason) -> Step {
        let pile = usize::from(bench);
        while self.state.piles[pile].values.len() < count {
            let which = self.constant(pile as u64);
            let address = self.runtime(Runtime::Pull, &[which]);
            let found = self.nonzero(address);
            self.guard_for(found, reason.clone())?;
            // The exit of that guard lacks the value, which has left the real stack by now.
            self.state.checkpoint = None;
            let value = self.load_value(address, 0, Hold::Owned);
            self.state.piles[pile].values.insert(0, value);
            self.state.piles[pile].base -= 1;
            self.note_real_stacks();
        }
        (0..count).try_for_each(|depth| self.speculate(bench, depth))
    }

    /// Moves all but the top `kept` values to the real stack or workbench.
    pub(super) fn flush(&mut self, bench: bool, kept: usize) -> Step {
        let pile = usize::from(bench);
        while self.state.piles[pile].values.len() > kept {
            self.realise(self.state.piles[pile].values[0])?;
            let value = self.state.piles[pile].values.remove(0);
            self.state.piles[pile].base += 1;
            self.hand_to(Runtime::Push, value, pile as u64)?;
        }
        Ok(())
    }

    /// Moves the delayed calls to the real call stack, but for one that is being run.
    pub(super) fn flush_delayed(&mut self) -> Step {
        while self.state.delayed.len() > usize::from(self.state.runs_delayed) {
            let (name, at) = self.state.delayed.remove(0);
            self.hand_to(Runtime::Delay, name, at.into())?;
        }
        Ok(())
    }

    fn hand_to(&mut self, function: Runtime, value: Val, detail: u64) -> Step {
        let ([head, bits], detail) = (self.give(value), self.constant(detail));
        let fitted = self.runtime(function, &[head, bits, detail]);
        self.note_real_stacks();
        let fitted = self.nonzero(fitted);
        self.guard(fitted)
    }

    pub(super) fn pop(&mut self, bench: bool) -> Val {
        self.state.piles[usize::from(bench)].values.pop().expect("`need` comes first")
    }

    pub(super) fn drop_top(&mut self, bench: bool) {
        let value = self.pop(bench);
        self.discard(value);
    }

    pub(super) fn forget(&mut self, frame: usize, slot: Slot) {
        if let Some(value) = self.state.frames[frame].locals.remove(&slot) {
            self.discard(value);
        }
    }

    pub(super) fn count(&mut self, change: fn(bool) -> Kind, value: Val) {
        if value.hold != Hold::Free && value.fact.tags.meets(Tags::COUNTED) {
            let has_block = value.fact.tags.within(Tags::COUNTED.or(Tags::LISTS));
            let words = self.words(value);
            self.push_op(change(has_block), &words, &[], &[]);
            self.state.update(value.id, |value| value.fact.unique = false);
        }
    }

    /// Takes a count of a value that was borrowed or pinned.
    pub(super) fn own(&mut self, value: Val) {
        self.count(Kind::Retain, value);
        self.state.update(value.id, |value| value.hold = Hold::Owned);
    }

    /// Makes the parts of a value independent of it, since it is about to change or go.
    pub(super) fn free_borrowers(&mut self, owner: Val) {
        while let Some(&mut borrower) =
            { self.state.values_mut().find(|value| value.hold == Hold::Borrowed(owner.id)) }
        {
            self.own(borrower);
        }
    }

    /// Whether the count of a value that has just left its place is no longer needed by any other.
    fn was_last(&mut self, value: Val) -> bool {
        let last = value.hold == Hold::Owned && self.state.holders(value.id) == 0;
        if last {
            self.free_borrowers(value);
        }
        last
    }

    /// Lets go of a value that has just left its place.
    pub(super) fn discard(&mut self, value: Val) {
        if value.hold == Hold::Draft && self.state.holders(value.id) == 0 {
            self.scrap(value.id);
        } else if self.was_last(value) {
            let words = self.words(value);
            // A release treats freeing as rare.
            if value.fact.unique {
                self.runtime(Runtime::Free, &words);
            } else {
                self.count(Kind::Release, value)
            }
        }
    }

    /// The words of a value that has just left its place, with a count for whoever gets them.
    pub(super) fn give(&mut self, value: Val) -> [Reg; 2] {
        assert!(value.hold != Hold::Draft, "a draft gets its block before it is given away");
        if !self.was_last(value) {
            self.count(Kind::Retain, value);
        }
        self.words(value)
    }

    pub(super) fn spend(&mut self, fuel: u32) {
        if fuel > 0 {
            self.push_op(Kind::Spend(fuel), &[], &[], &[]);
            self.state.owed -= fuel;
        }
    }

    /// Exits here if the fuel may not last to the next check.
    pub(super) fn check_fuel(&mut self) {
        let exit = self.snapshot(Reason::Fuel);
        self.push_op(Kind::CheckFuel, &[], &[], &[exit]);
        self.state.unchecked = 0;
    }
}
