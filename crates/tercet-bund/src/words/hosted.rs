//! The hidden words that call an embedder's. The topmost operand of each is the index of the host word.

use std::task::{Context, Poll};

use super::declare::{Accepts, Manual, Operand};
use super::table::part;
use super::{Action, Entry, EntryId, Slots, Word, entries};
use crate::embed::word::{Body, Products};
use crate::embed::{self, Stack};
use crate::signal::{Cause, Result, Signal, underflow};
use crate::value::{Tags, Value};
use crate::vm::{Run, State};

const fn hidden(function: &'static str, call: fn(&mut Run<'_>, &mut Slots) -> Result, takes: usize) -> Word {
    static OPERANDS: [Accepts; 4] = [Value::ACCEPTS; 4];
    let manual = Manual { module: module_path!(), effect: "", meaning: "", examples: &[] };
    Word { takes: OPERANDS.split_at(takes).0, ..Word::new(&[], function, manual, Action::Call(call)) }
}

/// A closed word for each effect that fits the slots, so that optimised code calls it from its registers.
macro_rules! closed {
    ($($takes:literal $gives:literal),*) => {
        [
            $(Word {
                gives: &[Tags::ANY; $gives],
                ..hidden(concat!("call_closed_", $takes, $gives), call_closed::<$takes, $gives>, $takes + 1).closed()
            },)*
            hidden("call_open", call_open, 1),
            hidden("await_answer", await_answer, 1).waits(),
        ]
    };
}

pub static WORDS: &[Word] =
    &closed!(0 0, 0 1, 0 2, 0 3, 1 0, 1 1, 1 2, 1 3, 2 0, 2 1, 2 2, 2 3, 3 0, 3 1, 3 2, 3 3);

/// The hidden word that calls a host word.
pub fn caller_of(word: &embed::Word) -> EntryId {
    match *word.0 {
        Body::Typed { takes: takes @ 0..=3, gives, .. } => {
            entries()[part!(call_closed_00).index() + 4 * takes + gives].id
        }
        _ => part!(call_open),
    }
}

#[inline]
fn index_in(slot: &mut Value) -> Result<usize> {
    Ok(i64::accept(slot.take())? as usize)
}

impl State {
    /// Names the host word that a fault came from.
    #[cold]
    fn blame_host_word(&self, index: usize, signal: impl Into<Signal>) -> Signal {
        signal.into().about(&format!("`{}`", self.dictionary.hosted.get(index).name))
    }

    /// If the word that lacks operands calls a host word, takes the index back and gives that word's fault.
    #[cold]
    pub fn host_word_underflow(&mut self, entry: &Entry) -> Option<Signal> {
        if entry.word.manual.module != module_path!() {
            return None;
        }
        let index = index_in(&mut self.world.stack.pop()?).ok()?;
        Some(
            self.blame_host_word(
                index,
                underflow(entry.word.takes.len() - 1, self.world.stack.len(), "stack"),
            ),
        )
    }
}

fn call_closed<const TAKES: usize, const GIVES: usize>(vm: &mut Run<'_>, slots: &mut Slots) -> Result {
    let mut operands = [const { Value::VACANT }; TAKES];
    (0..TAKES).for_each(|operand| shift(&mut slots[operand], &mut operands[operand]));
    let (index, mut products) = (index_in(&mut slots[TAKES])?, Products::NONE);
    admit(vm, index)?;
    let Body::Typed { run, .. } = &*vm.dictionary.hosted.get(index).word.0 else {
        unreachable!("`caller_of` chose this word")
    };
    run(&operands, &mut products).map_err(|error| vm.blame_host_word(index, error))?;
    (0..GIVES).for_each(|result| shift(&mut products.0[result], &mut slots[result]));
    std::mem::forget(products);
    Ok(())
}

/// Moves a value to a place that is vacant or was never written, and so has nothing to drop.
#[inline(always)]
fn shift(from: &mut Value, to: &mut Value) {
    to.fill(from.take());
}

#[inline(always)]
fn admit(vm: &mut Run<'_>, index: usize) -> Result {
    vm.needs_the_host("a host word").map_err(|denied| vm.blame_host_word(index, denied))?;
    Ok(vm.host.admit_function().map(drop)?)
}

fn call_open(vm: &mut Run<'_>, slots: &mut Slots) -> Result {
    let index = index_in(&mut slots[0])?;
    admit(vm, index)?;
    run_open(vm, index).map_err(|signal| vm.blame_host_word(index, signal))
}

fn run_open(state: &mut State, index: usize) -> Result {
    let stack = &mut state.world.stack;
    let mut operands = |takes| match stack.len() {
        held if held < takes => Err(underflow(takes, held, "stack")),
        _ => Ok(stack.drain_top(takes).collect::<Vec<_>>()),
    };
    match &*state.dictionary.hosted.get(index).word.0 {
        Body::Open(run) => Ok(run(&mut Stack(stack))?),
        Body::Typed { takes, gives, run } => {
            let mut products = Products::NONE;
            run(&operands(*takes)?, &mut products)?;
            Ok(Stack(stack).put(products, *gives)?)
        }
        Body::Async { takes, start } => {
            state.answer = Some(start(&operands(*takes)?)?);
            state.then_call([(index as i64).into()], part!(await_answer))
        }
    }
}

fn await_answer(vm: &mut Run<'_>, slots: &mut Slots) -> Result {
    let index = index_in(&mut slots[0])?;
    let mut answer = vm.answer.take().expect("`call_open` has started the word");
    match answer.0.as_mut().poll(&mut Context::from_waker(vm.host.admit_function()?)) {
        Poll::Ready(deliver) => {
            deliver(&mut Stack(&mut vm.world.stack)).map_err(|error| vm.blame_host_word(index, error))
        }
        Poll::Pending => {
            vm.answer = Some(answer);
            Err(Cause::Pending.into())
        }
    }
}
