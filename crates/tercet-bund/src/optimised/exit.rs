//! The way back: each exit has an image, which says how to write the plain state from registers.

use std::mem::ManuallyDrop;
use std::rc::Weak;

use super::profile::{Caution, Profile};
use crate::meter::beyond_the_cap;
use crate::plain::{Pc, Slot};
use crate::signal::Result;
use crate::term::At;
use crate::value::{Key, Lambda, List, Map, Role, Tag, Text, Value};
use crate::vm::{Delayed, State};
use crate::words::declare::Operand;

#[derive(Clone)]
pub enum Reason {
    /// A guess was wrong, or a term is about to fault.
    Guard,
    /// This code had never run when the unit was compiled.
    Unreached,
    /// A value that was wanted ahead of need is not there.
    Prefetch(Weak<Profile>),
    /// A check that was moved ahead of the loop at this place has failed, so that needs more caution.
    Hoisted(Weak<Profile>, Pc, Caution),
    Fuel,
    Depth,
    /// A word gave a signal.
    Signal,
    /// A callee exited, so its caller does too.
    Unwind,
    /// Only plain form can run this term.
    Unsupported,
    /// The loop has ended.
    Finished,
    /// The word has ended, and nothing is left to write back.
    Returned,
}

/// One word of a value.
#[derive(Clone, Copy)]
pub enum Source {
    Constant(u64),
    /// The index among the exit's registers.
    Spilled(usize),
}

#[derive(Clone, Copy)]
pub enum Pair {
    /// The head and the bits of a value.
    Words([Source; 2]),
    /// The index among the exit's drafts.
    Draft(usize),
}

/// What is to be made of a draft's parts.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    List,
    /// Of each key and then its value.
    Map,
    /// Of the same code as the Lambda at this address.
    Closure(u64),
}

pub struct FrameImage {
    pub lambda: Pair,
    pub pc: Pc,
    pub delayed_at: At,
    pub locals: Vec<(Slot, Pair)>,
}

/// The plain state of one function's frames at one point.
pub struct Image {
    pub(super) reason: Reason,
    /// Outermost first.
    pub(super) frames: Vec<FrameImage>,
    /// What lies on top of the real stack and workbench.
    pub(super) piles: [Vec<Pair>; 2],
    pub(super) delayed: Vec<(Pair, At)>,
    /// The values that have no block yet.
    pub(super) drafts: Vec<(Form, Vec<Pair>)>,
    /// The counts that the function holds, however many places hold each value.
    pub(super) owned: Vec<Pair>,
    /// Fuel for terms that have run and are not yet paid for.
    pub(super) owed: u32,
    /// How many registers its exit has.
    pub(super) spilled: usize,
}

/// An exit that was taken.
struct Taken<'a> {
    image: &'a Image,
    registers: &'a [u64],
    /// Empty until they are made.
    drafts: Vec<Value>,
}

impl Taken<'_> {
    fn borrow(&self, pair: Pair) -> ManuallyDrop<Value> {
        let [head, bits] = match pair {
            Pair::Words(sources) => sources.map(|source| match source {
                Source::Constant(word) => word,
                Source::Spilled(index) => self.registers[index],
            }),
            Pair::Draft(index) => self.drafts[index].words(),
        };
        // SAFETY: the compiler lists only live values, and no count is given up before all are copied.
        ManuallyDrop::new(unsafe { Value::from_words(head, bits) })
    }

    fn make(&self, form: Form, parts: &[Pair]) -> Result<Value> {
        let mut parts = parts.iter().map(|&part| self.copy(part));
        Ok(match form {
            Form::List => List::literal(parts)?.into(),
            Form::Map => {
                let mut map = Map::new(Role::Plain)?;
                while let Some((key, value)) = parts.next().zip(parts.next()) {
                    map.insert(Key::accept(key)?, value)?;
                }
                map.into()
            }
            Form::Closure(address) => {
                let prototype = self.copy(Pair::Words([Tag::Lambda as u64, address].map(Source::Constant)));
                Lambda::new(Lambda::accept(prototype)?.code().clone(), parts)?.into()
            }
        })
    }

    fn copy(&self, pair: Pair) -> Value {
        Value::clone(&self.borrow(pair))
    }
}

/// The exits in a record of [`Context::leave`](super::runtime::Context::leave), outermost first.
fn taken<'a>(exits: &'a [Image], mut record: &'a [u64]) -> impl Iterator<Item = Taken<'a>> {
    std::iter::from_fn(move || {
        let (&exit, rest) = record.split_last()?;
        let image = &exits[exit as usize];
        let (inner, registers) = rest.split_at(rest.len() - image.spilled);
        record = inner;
        Some(Taken { image, registers, drafts: Vec::new() })
    })
}

/// Why each function in a record exited, outermost first.
pub fn reasons<'a>(exits: &'a [Image], record: &'a [u64]) -> impl Iterator<Item = &'a Reason> {
    taken(exits, record).map(|taken| &taken.image.reason)
}

impl State {
    /// Writes back the frames of every function that exited. The first is there already if the unit `has_frame`.
    ///
    /// It fails if a limit stops it half way. Otherwise it gives whether all has fitted under the memory cap.
    pub(super) fn restore(&mut self, exits: &[Image], record: &[u64], has_frame: bool) -> Result<Result> {
        let mut is_whole = false;
        let written = beyond_the_cap(|| {
            taken(exits, record)
                .enumerate()
                .try_for_each(|(depth, taken)| self.write_back(taken, depth == 0 && has_frame))
                .inspect(|()| is_whole = true)
        });
        for taken in taken(exits, record) {
            taken.image.owned.iter().for_each(|&pair| drop(ManuallyDrop::into_inner(taken.borrow(pair))));
        }
        if is_whole { Ok(written) } else { written.map(Ok) }
    }

    fn write_back(&mut self, mut taken: Taken<'_>, has_frame: bool) -> Result {
        taken.drafts =
            taken.image.drafts.iter().map(|(form, parts)| taken.make(*form, parts)).collect::<Result<_>>()?;
        for (depth, image) in taken.image.frames.iter().enumerate() {
            if depth > 0 || !has_frame {
                self.enter(Lambda::accept(taken.copy(image.lambda))?)?;
            }
            let Some(frame) = self.frames.last_mut() else { continue };
            (frame.pc, frame.delayed_at) = (image.pc, image.delayed_at);
            for &(slot, value) in &image.locals {
                self.locals[frame.base + slot as usize] = taken.copy(value);
            }
        }
        for (bench, values) in [false, true].into_iter().zip(&taken.image.piles) {
            values.iter().try_for_each(|&value| self.world.pile(bench).push(taken.copy(value)))?;
        }
        let mut delayed = taken.image.delayed.iter();
        delayed.try_for_each(|&(name, at)| {
            self.world.calls.push(Delayed { name: Text::accept(taken.copy(name))?, at })
        })
    }
}
