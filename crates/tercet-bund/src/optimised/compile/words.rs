//! Built-in words: a fast path where one fits the types, and otherwise a call.

use std::rc::Rc;

use super::calls::Taken;
use super::state::{Fact, Hold, MODEST, Val};
use super::{Compiler, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::Kind;
use crate::optimised::profile::Caution;
use crate::optimised::runtime::FOLLOWED;
use crate::plain::NO_BLOCKS;
use crate::value::{Tag, Tags, Value};
use crate::words::{Action, Arithmetic, Entry, Inline};

/// What a fast path has done: its results, and which operands it has stored, one bit each.
pub struct Outcome {
    pub results: Vec<Val>,
    pub stored: u8,
}

impl From<Val> for Outcome {
    fn from(result: Val) -> Self {
        Self { results: vec![result], stored: 0 }
    }
}

/// An operand, which stays in its place until the word can no longer exit.
#[derive(Clone, Copy)]
pub struct Operand {
    pub value: Val,
    /// The tags that it can have and has been seen with. Only a guard makes them certain.
    pub seen: Tags,
}

/// Where each of a word's `count` deepest operands is: on the workbench or not, and at what depth.
fn places(entry: &Entry, count: usize) -> impl DoubleEndedIterator<Item = (bool, usize)> + ExactSizeIterator {
    (0..count).map(move |operand| {
        let bench = entry.takes_from_bench(operand);
        (bench, (operand + 1..count).filter(|&above| entry.takes_from_bench(above) == bench).count())
    })
}

impl Compiler<'_> {
    fn operands(&mut self, entry: &Entry, count: usize) -> Step<Vec<Operand>> {
        let [on_stack, on_bench] = entry.depths(count);
        self.need(false, on_stack)?;
        self.need(true, on_bench)?;
        let operand = |(bench, depth)| {
            let value = self.state.peek(bench, depth);
            let seen = self.seen_of(value, bench, depth);
            Operand { value, seen: if seen == Tags::default() { value.fact.tags } else { seen } }
        };
        Ok(places(entry, count).map(operand).collect())
    }

    pub(super) fn check_operands(&mut self, entry: &Entry, first_block: u32) -> Step {
        let count = entry.word.takes.len() - if first_block == NO_BLOCKS { 0 } else { entry.blocks() };
        self.operands(entry, count)?;
        for ((bench, depth), accepts) in places(entry, count).zip(entry.word.takes) {
            let operand = self.require(self.state.peek(bench, depth), accepts.tags)?;
            if accepts.tags == Tag::Integer.into()
                && self.site(0).is_some_and(|site| site.caution.get() == Caution::None)
            {
                let (known, pc) = self.here();
                self.guard_range(
                    operand,
                    MODEST,
                    &Reason::Hoisted(Rc::downgrade(&known.profile), pc, Caution::All),
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn builtin(&mut self, entry: &'static Entry) -> Step {
        if let Action::Expand(_) = entry.word.action {
            let routine = crate::plain::routine(entry.id);
            return self.run_pinned(&routine, Taken::Nothing);
        }
        let operands = self.operands(entry, entry.word.takes.len())?;
        match entry.word.inline {
            Some(Inline::Execute) => self.execute(entry, operands[0]),
            Some(Inline::Done) => self.done(entry),
            Some(inline @ (Inline::ToBench | Inline::FromBench)) => {
                let from_bench = inline == Inline::FromBench;
                self.need(from_bench, 1)?;
                let value = self.pop(from_bench);
                self.state.push(!from_bench, value);
                self.commit();
                Ok(())
            }
            Some(Inline::Shuffle(order)) => {
                let results = order.iter().map(|&from| operands[from].value).collect();
                self.finish(entry, Outcome { results, stored: 0 })
            }
            Some(inline) => self.inline(entry, inline, &operands),
            None => self.call_word(entry),
        }
    }

    fn inline(&mut self, entry: &'static Entry, inline: Inline, operands: &[Operand]) -> Step {
        if let Some(mixed) = Self::mixed_number(inline, operands) {
            return self.for_each_kind(entry, mixed);
        }
        // What is put into a draft needs its block first.
        if matches!(inline, Inline::Set | Inline::Pair) {
            self.realise(operands[operands.len() - 1].value)?;
        }
        let values: Vec<_> =
            self.operands(entry, operands.len())?.iter().map(|operand| operand.value).collect();
        if let Some(outcome) = self.on_drafts(inline, &values) {
            return self.finish(entry, outcome);
        }
        values.into_iter().try_for_each(|value| self.realise(value))?;
        let operands = &self.operands(entry, operands.len())?;
        self.detours = self.site(0).is_none_or(|site| site.slow.get()).then(Vec::new);
        let outcome = match inline {
            Inline::Constant => {
                let mut slots = [const { Value::VACANT }; 4];
                Ok(entry
                    .call(&mut self.vm, &mut slots)
                    .ok()
                    .map(|()| self.constant_of(&slots[0], Hold::Free).into()))
            }
            _ => self.on_numbers(inline, operands).and_then(|result| match result {
                Some(result) => Ok(Some(result.into())),
                None => self.on_containers(entry, inline, operands),
            }),
        };
        let detours = self.detours.take().unwrap_or_default();
        let fast = outcome.and_then(|outcome| match outcome {
            Some(outcome) => self.finish(entry, outcome),
            None => self.call_word(entry),
        });
        if detours.is_empty() {
            return fast;
        }
        let mut paths = Vec::from_iter(self.suspend_after(fast));
        if self.merge(detours).is_ok() {
            self.function.blocks[self.block].cold = true;
            let slow = self.call_word(entry);
            paths.extend(self.suspend_after(slow));
        }
        self.merge(paths)
    }

    /// An operand that has been an Integer and a Float, where a fast path must know which it is.
    fn mixed_number(inline: Inline, operands: &[Operand]) -> Option<Val> {
        let needs_kinds = match inline {
            Inline::Arithmetic(op) => {
                op != Arithmetic::Remainder
                    && !operands.iter().any(|operand| operand.value.fact.is(Tag::Float))
            }
            _ => matches!(inline, Inline::Compare(_) | Inline::Negate | Inline::Absolute | Inline::Floor),
        };
        let are_numbers = operands.iter().all(|operand| operand.seen.within(Tags::NUMBERS));
        let mixed = operands.iter().find(|operand| operand.seen == Tags::NUMBERS)?;
        (needs_kinds && are_numbers).then_some(mixed.value)
    }

    /// Compiles a word once for an Integer and once for a Float.
    fn for_each_kind(&mut self, entry: &'static Entry, number: Val) -> Step {
        let number = self.require(number, Tags::NUMBERS)?;
        let is_integer = self.equals(number.head, Tag::Integer as u64);
        let (float, mut paths) = (self.fork(is_integer), Vec::new());
        for (path, tag) in [(self.suspend(), Tag::Integer), (float, Tag::Float)] {
            self.resume(path);
            self.state.update(number.id, |number| number.fact = Fact::of(tag));
            let done = self.builtin(entry);
            paths.extend(self.suspend_after(done));
        }
        self.merge(paths)
    }

    /// Replaces a word's operands by the results of its fast path.
    fn finish(&mut self, entry: &Entry, outcome: Outcome) -> Step {
        self.state.hand = outcome.results;
        for operand in (0..entry.word.takes.len()).rev() {
            let value = self.pop(entry.takes_from_bench(operand));
            if outcome.stored >> operand & 1 == 0 {
                self.discard(value);
            } else {
                self.give(value);
            }
        }
        for (index, result) in std::mem::take(&mut self.state.hand).into_iter().enumerate() {
            self.state.push(entry.gives_to_bench(index), result);
        }
        self.commit();
        Ok(())
    }

    pub(super) fn call_word(&mut self, entry: &'static Entry) -> Step {
        let count = entry.word.takes.len();
        let depths = entry.depths(count);
        self.realise_top(false, depths[0])?;
        self.realise_top(true, depths[1])?;
        if entry.word.open {
            self.flush_all(depths)?;
        }
        let (callees, _) = self.callees();
        let is_followed = entry.word.open && entry.word.gives.is_empty() && !callees.is_empty();
        let address = std::ptr::from_ref(entry).expose_provenance() | if is_followed { FOLLOWED } else { 0 };
        let mut inputs = vec![self.constant(address as u64)];
        for operand in (0..count).rev() {
            let value = self.pop(entry.takes_from_bench(operand));
            inputs.splice(1..1, self.give(value));
        }
        let results = entry.word.gives.iter().enumerate();
        let results: Vec<_> =
            results.map(|(index, &tags)| (Fact::among(tags), entry.gives_to_bench(index))).collect();
        self.call_out(|cost| Kind::Word { cost }, &inputs, &results, Reason::Signal);
        if is_followed { self.follow_up(callees) } else { Ok(()) }
    }
}
