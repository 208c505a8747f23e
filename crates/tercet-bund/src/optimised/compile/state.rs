//! The machine as the compiler sees it: frames, stacks and calls that exist only in registers.

use std::collections::BTreeMap;

use crate::optimised::exit::Form;
use crate::optimised::ir::{ExitId, Reg};
use crate::plain::{Pc, Slot};
use crate::term::{At, NOWHERE};
use crate::value::{Tag, Tags};

/// The least and the most that an Integer can be.
pub type Range = (i64, i64);

pub const ANY_INTEGER: Range = (i64::MIN, i64::MAX);

/// What the bounds of a counting loop are expected to lie within. Sums of such numbers can still be multiplied.
pub const MODEST: Range = (-(1 << 30), 1 << 30);

/// What is known of a value.
#[derive(Clone, Copy, PartialEq)]
pub struct Fact {
    pub tags: Tags,
    pub range: Range,
    /// A Lambda's code, as an index of the known code.
    pub code: Option<usize>,
    /// Whether the function's count is known to be the only one.
    pub unique: bool,
}

impl Fact {
    pub fn of(tag: Tag) -> Self {
        Self::among(tag.into())
    }

    /// A List with no items fits every way of storing them, so it adds nothing to one of those.
    pub fn among(tags: Tags) -> Self {
        let others = tags.without(Tag::Empty.into());
        let tags = if others.single().is_some() && others.within(Tags::LISTS) { others } else { tags };
        Self { tags, range: ANY_INTEGER, code: None, unique: false }
    }

    pub fn integer(range: Range) -> Self {
        Self { range, ..Self::of(Tag::Integer) }
    }

    /// The tag, if it is known and is all of the head.
    pub fn tag(self) -> Option<Tag> {
        self.tags.single().filter(|&tag| tag != Tag::Short)
    }

    pub fn is(self, tag: Tag) -> bool {
        self.tags == tag.into()
    }

    pub fn join(self, other: Self) -> Self {
        let range = (self.range.0.min(other.range.0), self.range.1.max(other.range.1));
        Self {
            range,
            code: self.code.filter(|_| self.code == other.code),
            unique: self.unique && other.unique,
            ..Self::among(self.tags.or(other.tags))
        }
    }

    /// The same, with only so much detail as is likely to hold next time too.
    pub fn loosened(self) -> Self {
        let range =
            ([1, 0, MODEST.0].into_iter().find(|&least| self.range.0 >= least).unwrap_or(i64::MIN), i64::MAX);
        Self {
            range,
            tags: if self.tags.meets(Tags::TEXTS) { self.tags.or(Tags::TEXTS) } else { self.tags },
            ..self
        }
    }
}

/// Who has the count that keeps a value alive.
#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// It needs none.
    Free,
    /// Something that outlives the run, such as a definition.
    Pinned,
    /// A container that the owned value with this id is, or holds.
    Borrowed(u32),
    /// The function has one count, however many places hold the value.
    Owned,
    /// It has no block yet, but is one of [`Virtual::drafts`].
    Draft,
}

/// A value in registers.
#[derive(Clone, Copy)]
pub struct Val {
    pub id: u32,
    /// Stale where the fact has the tag.
    pub head: Reg,
    pub bits: Reg,
    pub fact: Fact,
    pub hold: Hold,
}

impl Val {
    /// Stands where a value has been taken away.
    pub const NONE: Self = Self {
        id: u32::MAX,
        head: Reg(0),
        bits: Reg(0),
        fact: Fact { tags: Tags::of(&[Tag::Vacant]), range: ANY_INTEGER, code: None, unique: false },
        hold: Hold::Free,
    };

    /// The same value, just made or changed in place, so that nothing else refers to it.
    pub fn unique(self) -> Self {
        Self { fact: Fact { unique: true, ..self.fact }, ..self }
    }

    /// How a part of this value is held.
    pub fn lend(self) -> Hold {
        match self.hold {
            Hold::Owned => Hold::Borrowed(self.id),
            // Only a closure lends as a draft: the constants of its code.
            Hold::Draft => Hold::Pinned,
            other => other,
        }
    }

    pub fn is_same(self, other: Self) -> bool {
        self.id == other.id
            || [self.hold, other.hold] == [Hold::Free; 2]
                && (self.head, self.bits) == (other.head, other.bits)
    }
}

/// The contents of a value that has no block yet.
#[derive(Clone)]
pub struct Draft {
    pub id: u32,
    pub form: Form,
    pub parts: Vec<Val>,
}

#[derive(Clone)]
pub struct Frame {
    pub lambda: Val,
    /// An index of the known code.
    pub code: usize,
    pub pc: Pc,
    pub locals: BTreeMap<Slot, Val>,
    pub delayed_at: At,
}

impl Frame {
    pub fn new(lambda: Val, code: usize, pc: Pc) -> Self {
        Self { lambda, code, pc, locals: BTreeMap::new(), delayed_at: NOWHERE }
    }
}

/// What lies on top of the real stack or workbench.
#[derive(Clone, Default)]
pub struct Pile {
    pub values: Vec<Val>,
    /// How many values the real one has gained since the epoch began.
    pub base: isize,
}

impl Pile {
    pub fn height(&self) -> isize {
        self.base + self.values.len().cast_signed()
    }
}

/// A place that holds a value, named so that it stays the same from pass to pass.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    Lambda(usize),
    Local(usize, Slot),
    /// On the stack (0) or the workbench (1), at a depth.
    Pile(usize, usize),
    Delayed(usize),
    /// Among the parts of all drafts.
    Part(usize),
}

/// Where a key was found in a Map. It stays there, since any word that adds or removes one gives a new value.
#[derive(Clone, Copy, PartialEq)]
pub struct Field {
    /// The id of the Map.
    pub map: u32,
    pub key: [Reg; 2],
    pub position: u32,
}

#[derive(Clone, Default)]
pub struct Virtual {
    /// Outermost first.
    pub frames: Vec<Frame>,
    /// The stack and the workbench.
    pub piles: [Pile; 2],
    /// The top of the call stack.
    pub delayed: Vec<(Val, At)>,
    pub drafts: Vec<Draft>,
    /// A word's results, while its operands are given up.
    pub hand: Vec<Val>,
    /// Changes whenever the real stacks change by an unknown amount.
    pub epoch: u32,
    /// The fuel of the current instruction.
    pub cost: u32,
    /// Whether that is a `done`, which removes the newest delayed call once it can no longer exit.
    pub runs_delayed: bool,
    /// Fuel for finished instructions that has not been spent yet.
    pub owed: u32,
    /// The most fuel that may have been used since the last check.
    pub unchecked: u32,
    /// A guard's exit since which nothing has been changed.
    pub checkpoint: Option<ExitId>,
    /// Grows with each operation that changes something, and where paths meet.
    pub effects: u32,
    pub fields: Vec<Field>,
}

impl Virtual {
    /// Every value, in the order of [`Virtual::places`].
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Val> {
        let frames = self
            .frames
            .iter_mut()
            .flat_map(|frame| std::iter::once(&mut frame.lambda).chain(frame.locals.values_mut()));
        let piles = self.piles.iter_mut().flat_map(|pile| &mut pile.values);
        let delayed = self.delayed.iter_mut().map(|(name, _)| name);
        let parts = self.drafts.iter_mut().flat_map(|draft| &mut draft.parts);
        frames.chain(piles).chain(delayed).chain(parts).chain(&mut self.hand)
    }

    pub fn values(&mut self) -> Vec<Val> {
        self.values_mut().map(|value| *value).collect()
    }

    pub fn places(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for (depth, frame) in self.frames.iter().enumerate() {
            places.push(Place::Lambda(depth));
            places.extend(frame.locals.keys().map(|&slot| Place::Local(depth, slot)));
        }
        for (which, pile) in self.piles.iter().enumerate() {
            places.extend((0..pile.values.len()).rev().map(|depth| Place::Pile(which, depth)));
        }
        places.extend((0..self.delayed.len()).map(Place::Delayed));
        places.extend((0..self.part_count()).map(Place::Part));
        places
    }

    /// Each place with its value.
    pub fn placed(&mut self) -> Vec<(Place, Val)> {
        self.places().into_iter().zip(self.values()).collect()
    }

    /// The values of which the function holds a count, each once.
    pub fn counted(&mut self) -> Vec<Val> {
        let mut owned = self.values();
        owned.retain(|value| value.hold == Hold::Owned);
        owned.sort_unstable_by_key(|value| value.id);
        owned.dedup_by_key(|value| value.id);
        owned.retain(|value| value.fact.tags.meets(Tags::COUNTED));
        owned
    }

    /// How many values of the stack and of the workbench are in registers.
    pub fn depths(&self) -> [usize; 2] {
        self.piles.each_ref().map(|pile| pile.values.len())
    }

    pub fn has_same_delayed(&self, other: &Self) -> bool {
        let same = |(one, other): (&(Val, _), &(Val, _))| one.0.is_same(other.0) && one.1 == other.1;
        self.delayed.len() == other.delayed.len() && self.delayed.iter().zip(&other.delayed).all(same)
    }

    fn part_count(&self) -> usize {
        self.drafts.iter().map(|draft| draft.parts.len()).sum()
    }

    pub fn size(&self) -> usize {
        let locals: usize = self.frames.iter().map(|frame| 1 + frame.locals.len()).sum();
        locals + self.depths().iter().sum::<usize>() + self.delayed.len() + self.part_count()
    }

    /// How many places hold the value.
    pub fn holders(&mut self, id: u32) -> usize {
        self.values_mut().filter(|value| value.id == id).count()
    }

    /// Prepares for places to part ways, after which a value that several hold has a count for each.
    pub fn expect_to_share(&mut self) {
        for value in self.values() {
            if value.fact.unique && self.holders(value.id) > 1 {
                self.update(value.id, |value| value.fact.unique = false);
            }
        }
    }

    /// Changes every copy of a value.
    pub fn update(&mut self, id: u32, change: impl Fn(&mut Val)) {
        self.values_mut().filter(|value| value.id == id).for_each(change);
    }

    pub fn push(&mut self, bench: bool, value: Val) {
        self.piles[usize::from(bench)].values.push(value);
    }

    /// The value at a depth of the stack or the workbench, which must be in registers.
    pub fn peek(&self, bench: bool, depth: usize) -> Val {
        let values = &self.piles[usize::from(bench)].values;
        values[values.len() - 1 - depth]
    }
}
