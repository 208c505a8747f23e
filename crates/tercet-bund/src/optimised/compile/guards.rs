//! Guards, and the exits that they take.
//!
//! An exit restores the state as it stands, and plain form then runs the current instruction from its start. So
//! an instruction leaves its operands in their places, and changes no block, until it can no longer exit.

use super::state::{Draft, Fact, Val};
use super::{Compiler, Ended, Step};
use crate::optimised::exit::{FrameImage, Image, Pair, Reason, Source};
use crate::optimised::ir::{End, Exit, ExitId, Function, Kind, Reg, Test};
use crate::value::{Tag, Tags};

/// The registers that one exit spills, gathered while its image is drawn up.
struct Spill<'a> {
    function: &'a Function,
    drafts: &'a [Draft],
    registers: Vec<Reg>,
}

impl Spill<'_> {
    fn source(&mut self, register: Reg) -> Source {
        if let Some(word) = self.function.constant(register) {
            return Source::Constant(word);
        }
        Source::Spilled(self.registers.iter().position(|&known| known == register).unwrap_or_else(|| {
            self.registers.push(register);
            self.registers.len() - 1
        }))
    }

    fn pair(&mut self, value: Val) -> Pair {
        if let Some(index) = self.drafts.iter().position(|draft| draft.id == value.id) {
            return Pair::Draft(index);
        }
        let head =
            value.fact.tag().map_or_else(|| self.source(value.head), |tag| Source::Constant(tag as u64));
        Pair::Words([head, self.source(value.bits)])
    }

    fn pairs(&mut self, values: &[Val]) -> Vec<Pair> {
        values.iter().map(|&value| self.pair(value)).collect()
    }
}

impl Compiler<'_> {
    /// An exit to the present state.
    pub(super) fn snapshot(&mut self, reason: Reason) -> ExitId {
        let id = self.unit.exits.len();
        self.weight += self.state.size();
        let can_share = matches!(reason, Reason::Guard | Reason::Unreached);
        let earliest = if can_share { *self.state.checkpoint.get_or_insert(id) } else { id };
        let (owned, state) = (self.state.counted(), &self.state);
        let mut spill = Spill { function: &self.function, drafts: &state.drafts, registers: Vec::new() };
        let mut frames = Vec::with_capacity(state.frames.len());
        for frame in &state.frames {
            // The frame that a loop was entered from still has its lambda.
            let is_real = frames.is_empty() && self.signature.is_none() && self.has_frame;
            let lambda = spill.pair(if is_real { Val::NONE } else { frame.lambda });
            let locals = frame.locals.iter().map(|(&slot, &value)| (slot, spill.pair(value))).collect();
            frames.push(FrameImage { lambda, pc: frame.pc, delayed_at: frame.delayed_at, locals });
        }
        self.images.push(Image {
            reason,
            frames,
            piles: state.piles.each_ref().map(|pile| spill.pairs(&pile.values)),
            delayed: state.delayed.iter().map(|&(name, at)| (spill.pair(name), at)).collect(),
            drafts: state.drafts.iter().map(|draft| (draft.form, spill.pairs(&draft.parts))).collect(),
            owned: spill.pairs(&owned),
            owed: state.owed,
            spilled: spill.registers.len(),
        });
        self.unit.exits.push(Exit { registers: spill.registers, earliest });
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

    /// Goes on only if the value has one of these tags, and gives it with what is then known.
    pub(super) fn require(&mut self, value: Val, tags: Tags) -> Step<Val> {
        let possible = value.fact.tags.and(tags);
        if value.fact.tags.within(tags) {
            return Ok(value);
        } else if possible == Tags::default() {
            return Err(self.exit(Reason::Guard));
        }
        let test = self.has_tag(value, possible);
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

    /// The tags that the value at a depth can have and has been seen with.
    pub(super) fn seen_of(&self, value: Val, bench: bool, depth: usize) -> Tags {
        self.seen(bench, depth).and(value.fact.tags).without(Tag::Vacant.into())
    }

    /// Guards that the value at a depth, if it is in registers, has the one tag that was seen there.
    pub(super) fn speculate(&mut self, bench: bool, depth: usize) -> Step {
        if depth < self.state.piles[usize::from(bench)].values.len() {
            let value = self.state.peek(bench, depth);
            let seen = self.seen_of(value, bench, depth);
            if value.fact.tag().is_none() && Self::likely(seen).is_some() {
                self.require(value, seen)?;
            }
        }
        Ok(())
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
