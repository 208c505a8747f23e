//! Small Lists, Maps and closures that stay in registers, until something needs their block or an exit makes it.

use super::state::{Draft, Fact, Field, Hold, Val};
use super::words::Outcome;
use super::{Compiler, Step};
use crate::optimised::exit::{Form, Reason};
use crate::optimised::ir::{Reg, Region, Width};
use crate::optimised::runtime::Runtime;
use crate::value::{Tag, Tags, Value, layout};
use crate::words::Inline;

/// The most items, entries or captures of a draft.
pub const MOST_PARTS: usize = 8;

impl Compiler<'_> {
    /// A new value of these parts, none of which is a draft. Places hold them, so they need no further count.
    pub(super) fn draft(&mut self, form: Form, parts: Vec<Val>, fact: Fact) -> Val {
        let value = Val { hold: Hold::Draft, ..self.value(None, Val::NONE.bits, fact).unique() };
        self.state.drafts.push(Draft { id: value.id, form, parts });
        value
    }

    fn draft_list(&mut self, items: Vec<Val>) -> Val {
        let common = items.iter().map(|item| item.fact).reduce(Fact::join).and_then(Fact::tag);
        self.draft(Form::List, items, Fact::of(common.map_or(Tag::Values, Tag::list)))
    }

    pub(super) fn parts(&self, value: Val) -> Option<&[Val]> {
        self.state.drafts.iter().find(|draft| draft.id == value.id).map(|draft| &draft.parts[..])
    }

    /// Replaces the top `count` values by what `make` makes of them. It gets its block now unless it `may_wait`.
    fn gather(
        &mut self,
        count: usize,
        may_wait: bool,
        make: impl FnOnce(&mut Self, Vec<Val>) -> Val,
    ) -> Step {
        self.need(false, count)?;
        self.realise_top(false, count)?;
        let parts = (0..count).rev().map(|depth| self.state.peek(false, depth)).collect();
        let made = make(self, parts);
        self.state.hand.push(made);
        if !may_wait || count > MOST_PARTS {
            self.realise(made)?;
        }
        (0..count).for_each(|_| self.drop_top(false));
        self.state.piles[0].values.extend(self.state.hand.pop());
        Ok(())
    }

    /// Pops so many values, and pushes them as a List.
    pub(super) fn list_literal(&mut self, length: usize) -> Step {
        self.gather(length, true, Self::draft_list)
    }

    /// Pops what a constant lambda captures, and pushes the closure.
    pub(super) fn closure(&mut self, prototype: &Value) -> Step {
        let outlives_unit = prototype.is_uncounted();
        let (address, prototype) = (prototype.words()[1], self.constant_of(prototype, Hold::Pinned));
        let code = prototype.fact.code.ok_or_else(|| self.exit(Reason::Unsupported))?;
        let captures = self.guesses.known[code].flat().captures.len();
        self.gather(captures, outlives_unit, |this, parts| {
            this.draft(Form::Closure(address), parts, prototype.fact)
        })
    }

    /// The result of a word that makes a draft, or can do without the block of one.
    pub(super) fn on_drafts(&mut self, word: Inline, operands: &[Val]) -> Option<Outcome> {
        match (word, operands) {
            (Inline::NewMap, _) => Some(self.draft(Form::Map, Vec::new(), Fact::of(Tag::Map)).into()),
            (Inline::Pair, &[y, x]) if y.hold != Hold::Draft && x.hold != Hold::Draft => {
                Some(self.draft_list(vec![x, y]).into())
            }
            (Inline::At, &[position, list]) if position.fact.is(Tag::Integer) => {
                let index = usize::try_from(self.known_word(position.bits)?).ok()?.checked_sub(1)?;
                self.items(list)?.get(index).map(|&item| item.into())
            }
            (Inline::First, &[list]) => self.items(list)?.first().map(|&item| item.into()),
            (Inline::Length, &[list]) => {
                let length = self.items(list)?.len();
                Some(Outcome { results: vec![list, self.literal(length as i64)], stored: 0 })
            }
            (Inline::Unfold, &[list]) => {
                let results = self.items(list)?.to_vec();
                self.surcharge(results.len() as u32);
                Some(Outcome { results, stored: 0 })
            }
            (Inline::Get | Inline::GetOr | Inline::Set, &[map, key, ..]) if map.fact.is(Tag::Map) => {
                self.on_map_draft(word, map, key, operands.get(2).copied())
            }
            _ => None,
        }
    }

    fn items(&self, list: Val) -> Option<&[Val]> {
        self.parts(list).filter(|_| list.fact.tags.within(Tags::LISTS))
    }

    /// The parts of a Map are each key, which is a short constant, and then its value.
    fn on_map_draft(&mut self, word: Inline, map: Val, key: Val, third: Option<Val>) -> Option<Outcome> {
        let mut parts = self.parts(map)?.to_vec();
        self.known_value(key).filter(|key| matches!(key.tag(), Tag::Short | Tag::Integer))?;
        parts.iter().step_by(2).try_for_each(|&key| self.known_value(key).map(drop))?;
        let words = self.words(key);
        let found = (0..parts.len()).step_by(2).find(|&place| self.words(parts[place]) == words);
        if word != Inline::Set {
            return found.map(|place| parts[place + 1]).or(third).map(Outcome::from);
        }
        // To change a Map that two places hold costs a copy.
        let value = third.filter(|value| value.hold != Hold::Draft && self.state.holders(map.id) == 1)?;
        match found {
            Some(place) => parts[place + 1] = value,
            None if parts.len() < 2 * MOST_PARTS => parts.extend([key, value]),
            None => return None,
        }
        Some(self.draft(Form::Map, parts, map.fact).into())
    }

    /// Gives a block to each draft among the top values of the stack or the workbench.
    pub(super) fn realise_top(&mut self, bench: bool, count: usize) -> Step {
        (0..count).try_for_each(|depth| self.realise(self.state.peek(bench, depth)))
    }

    /// Gives a draft its block, in every place that holds it.
    pub(super) fn realise(&mut self, value: Val) -> Step {
        let Some(index) = self.state.drafts.iter().position(|draft| draft.id == value.id) else {
            return Ok(());
        };
        let Draft { form, parts, .. } = self.state.drafts[index].clone();
        let tag = value.fact.tag().expect("a draft has one tag");
        let length = self.constant(if form == Form::Map { parts.len() / 2 } else { parts.len() } as u64);
        let (function, detail) = match form {
            Form::List => (Runtime::NewList, tag as u64),
            Form::Map => (Runtime::NewMap, 0),
            Form::Closure(prototype) => (Runtime::NewClosure, prototype),
        };
        let detail = self.constant(detail);
        let real = self.allocate(function, [detail, length], value.fact)?;
        self.state.update(value.id, |value| *value = real);
        while let Some(part) = self.state.drafts[index].parts.pop() {
            let place = self.state.drafts[index].parts.len() as i32;
            let words = self.give(part);
            match form {
                Form::List => self.store_item(real.bits, tag, place, part),
                Form::Closure(_) => self.store_value(
                    Region::Items,
                    real.bits,
                    layout::CAPTURES + place * layout::VALUE,
                    words,
                ),
                Form::Map => {
                    let is_key = place % 2 == 0;
                    let region = if is_key { Region::Shape } else { Region::Items };
                    self.store_value(region, real.bits, layout::ENTRIES + place * layout::VALUE, words);
                    if is_key {
                        self.state.fields.push(Field {
                            map: real.id,
                            key: words,
                            position: place as u32 / 2,
                        });
                    }
                }
            }
        }
        self.state.drafts.remove(index);
        if form == Form::Map {
            self.store(Width::Word, Region::Shape, real.bits, layout::EXTRA, length);
        }
        self.store(Width::Word, Region::Shape, real.bits, layout::LEN, length);
        Ok(())
    }

    fn allocate(&mut self, function: Runtime, inputs: [Reg; 2], fact: Fact) -> Step<Val> {
        let block = self.runtime(function, &inputs);
        let made = self.nonzero(block);
        self.guard(made)?;
        // The exit of that guard does not know of the block.
        self.state.checkpoint = None;
        Ok(self.value(None, block, fact).unique())
    }

    /// Lets go of the parts of a draft that no place holds any more.
    pub(super) fn scrap(&mut self, id: u32) {
        let Some(index) = self.state.drafts.iter().position(|draft| draft.id == id) else { return };
        while let Some(part) = self.state.drafts[index].parts.pop() {
            self.discard(part);
        }
        self.state.drafts.remove(index);
    }
}
