//! Counting references as seldom as possible.
//!
//! A function has one count of a value however many places hold it, and none of a part that it has borrowed. So a
//! block's count may be lower than in plain form, where a copy on write costs fuel. Three rules hide that:
//!
//! - Whatever leaves the function's places, for a word, a container or a block parameter, takes a count along.
//! - Before a value changes or gives up its count, each part that was borrowed from it gets a count of its own.
//! - A container changes in place only if one place holds it and its count is 1.

use super::Compiler;
use super::state::{Hold, Val};
use crate::optimised::ir::{Kind, Reg};
use crate::optimised::runtime::Runtime;
use crate::plain::Slot;
use crate::value::Tags;

impl Compiler<'_> {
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
}
