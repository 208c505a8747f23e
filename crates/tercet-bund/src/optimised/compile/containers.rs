//! Fast paths on Lists and Maps. They read without counting, and change only what nothing else refers to.

use super::cells::{Cell, shift, storage};
use super::drafts::MOST_PARTS;
use super::state::{ANY_INTEGER, Fact, Field, Hold, Val};
use super::words::{Operand, Outcome};
use super::{Compiler, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{Arithmetic, IntegerOp, Kind, Region, Register, Relation, Test, Width};
use crate::optimised::runtime::Runtime;
use crate::value::{Tag, Tags, layout};
use crate::words::{Entry, Inline};

/// No block has more items than this.
const LONGEST: i64 = 1 << 56;

/// The keys that are found by their two words, at no cost in fuel.
const SMALL_KEYS: Tags = Tags::of(&[Tag::Integer, Tag::Short]);

/// Whether a List can store the item as it is.
fn admits(list: Tag, item: Val) -> bool {
    list.item().is_none_or(|bare| item.fact.is(bare))
}

/// The test that a search has given a position.
fn is_found(position: Val) -> Test {
    Test::new(Relation::Less, position.bits, Val::NONE.bits).not()
}

impl Compiler<'_> {
    /// The result of a word on a List or a Map, if it has a fast path for this one.
    pub(super) fn on_containers(
        &mut self,
        entry: &Entry,
        word: Inline,
        operands: &[Operand],
    ) -> Step<Option<Outcome>> {
        let values: Vec<_> = operands.iter().map(|operand| operand.value).collect();
        let to_bench = entry.gives_to_bench(0);
        Ok(match (word, &values[..]) {
            (Inline::Length, &[container]) => {
                let is_list = operands[0].seen.within(Tags::LISTS);
                if !is_list && !container.fact.is(Tag::Map) {
                    return Ok(None);
                }
                let container = if is_list { self.require(container, Tags::LISTS)? } else { container };
                let length = self.load(
                    Region::Shape,
                    container.bits,
                    if is_list { layout::LEN } else { layout::EXTRA },
                );
                Some(Outcome {
                    results: vec![container, self.value(None, length, Fact::integer((0, LONGEST)))],
                    stored: 0,
                })
            }
            (Inline::Unfold, &[list]) => self.unfold(list)?,
            (Inline::At, &[position, list]) => {
                self.item(list, position).map(|cell| self.fetch_cell(cell, list.lend(), to_bench).into())
            }
            (Inline::First, &[list]) => {
                let first = self.literal(1);
                self.item(list, first).map(|cell| self.fetch_cell(cell, list.lend(), to_bench).into())
            }
            (Inline::SetVar, _) if self.vm.world.is_watched => None,
            (Inline::GetVar | Inline::SetVar, &[name, ..]) if operands[0].seen == Tag::Short.into() => {
                Some(self.var(name, &values[1..])?)
            }
            (Inline::Mark, _) => Some(self.mark()?),
            (Inline::Append, &[list, item]) => self.append(list, item)?,
            (_, &[map, ..]) if map.fact.is(Tag::Map) => self.on_map(word, operands)?,
            (_, &[list, ..]) if let Some(tag) = storage(list) => self.change_list(word, tag, &values)?,
            _ => None,
        })
    }

    /// Reads a var that exists, or sets it if there is a value.
    fn var(&mut self, name: Val, value: &[Val]) -> Step<Outcome> {
        let name = self.require(name, Tag::Short.into())?;
        let vars = self.runtime(Runtime::Vars, &[]);
        let usable = self.nonzero(vars);
        self.expect(usable)?;
        let vars = self.value(None, vars, Fact::of(Tag::Map));
        let position = self.locate(vars, name);
        self.expect_found(position)?;
        let cell = self.entry(vars, position);
        let &[value] = value else {
            let found = self.fetch_cell(cell, Hold::Owned, false);
            self.count(Kind::Retain, found);
            return Ok(found.into());
        };
        self.replace_cell(cell, value);
        Ok(Outcome { results: Vec::new(), stored: 0b10 })
    }

    /// The name of the current stack, if that is short, and the number of open contexts.
    fn mark(&mut self) -> Step<Outcome> {
        let [name, contexts] =
            [Runtime::StackName, Runtime::Contexts].map(|function| self.runtime(function, &[]));
        let name = self.load_value(name, 0, Hold::Free);
        let is_short = self.has_tag(name, Tag::Short.into());
        self.expect(is_short)?;
        let name = Val { fact: Fact::of(Tag::Short), ..name };
        Ok(Outcome {
            results: vec![name, self.value(None, contexts, Fact::integer((0, LONGEST)))],
            stored: 0,
        })
    }

    fn change_list(&mut self, word: Inline, tag: Tag, operands: &[Val]) -> Step<Option<Outcome>> {
        let list = operands[0];
        let fits = match (word, operands) {
            (Inline::Put | Inline::Restore, &[_, position, item]) => {
                position.fact.is(Tag::Integer) && admits(tag, item)
            }
            (Inline::Lift, &[_, position]) => position.fact.is(Tag::Integer),
            _ => word == Inline::Pop,
        };
        if !fits || !self.make_exclusive(list, word)? {
            return Ok(None);
        }
        let position = operands.get(1).copied().unwrap_or_else(|| {
            let length = self.load(Region::Shape, list.bits, layout::LEN);
            self.value(None, length, Fact::integer((0, LONGEST)))
        });
        let Some(cell) = self.item(list, position) else { return Ok(None) };
        if word != Inline::Pop {
            return Ok(Some(self.change_cell(word, cell, list, position, operands)));
        }
        let (last, one) = (self.fetch_cell(cell, Hold::Owned, false), self.constant(1));
        let length =
            self.integer(IntegerOp::Arithmetic(Arithmetic::Subtract), [position.bits, one], ANY_INTEGER);
        self.store(Width::Word, Region::Shape, list.bits, layout::LEN, length.bits);
        Ok(Some(Outcome { results: vec![list.unique(), last], stored: 0 }))
    }

    fn on_map(&mut self, word: Inline, operands: &[Operand]) -> Step<Option<Outcome>> {
        let values: Vec<_> = operands.iter().map(|operand| operand.value).collect();
        let (map, Some(&key)) = (values[0], operands.get(1)) else { return Ok(None) };
        let changes = matches!(word, Inline::Set | Inline::Lift | Inline::LiftOr | Inline::Restore);
        let reads = matches!(word, Inline::Get | Inline::GetOr | Inline::HasKey);
        if !key.seen.within(SMALL_KEYS) || !(reads || changes && self.make_exclusive(map, word)?) {
            return Ok(None);
        }
        let key =
            self.require(key.value, if word == Inline::Restore { Tag::Integer.into() } else { SMALL_KEYS })?;
        let position = if word == Inline::Restore { key } else { self.locate(map, key) };
        if word == Inline::HasKey {
            return Ok(Some(Outcome { results: vec![map, self.boolean(is_found(position))], stored: 0 }));
        } else if word != Inline::Restore {
            self.expect_found(position)?;
        }
        let cell = self.entry(map, position);
        Ok(Some(if reads {
            self.fetch_cell(cell, map.lend(), false).into()
        } else {
            self.change_cell(word, cell, map, position, &values)
        }))
    }

    fn expect_found(&mut self, position: Val) -> Step {
        if self.decide(is_found(position)) == Some(true) { Ok(()) } else { self.expect(is_found(position)) }
    }

    /// Takes an entry out of a container or puts one in, once nothing but the entry's type can fail.
    fn change_cell(
        &mut self,
        word: Inline,
        cell: Cell,
        container: Val,
        position: Val,
        operands: &[Val],
    ) -> Outcome {
        if matches!(word, Inline::Lift | Inline::LiftOr) {
            let entry = self.fetch_cell(cell, Hold::Owned, false);
            if entry.hold == Hold::Owned {
                // The entry's count leaves the container. `refine` needs this store too: it is all that shows
                // that the entry may now change. An entry without a block stays, as it does in plain form.
                let mut head = self.constant(Tag::Vacant as u64);
                if entry.fact.tag().is_none() {
                    let [low_byte, first_block] = [0xFF, Tag::Long as u64].map(|word| self.constant(word));
                    let tag = self.integer(IntegerOp::And, [entry.head, low_byte], ANY_INTEGER);
                    let stays = self.boolean(Test::new(Relation::Less, tag.bits, first_block));
                    head = self.compute(Kind::Select, &[stays.bits, entry.head, head], Register::Word);
                }
                self.store(Width::Word, Region::Items, cell.address, cell.offset, head);
            }
            return Outcome { results: vec![container.unique(), position, entry], stored: 0 };
        }
        // What `lift` has left behind holds no count.
        if word == Inline::Restore {
            self.store_cell(cell, operands[2])
        } else {
            self.replace_cell(cell, operands[2])
        }
        Outcome { results: vec![container.unique()], stored: 0b100 }
    }

    /// Goes on only if the container can change in place. False if other places are known to hold it.
    fn make_exclusive(&mut self, container: Val, word: Inline) -> Step<bool> {
        if container.hold != Hold::Owned || self.state.holders(container.id) > 1 {
            return Ok(false);
        }
        // A container that `lift` has put aside is out of everyone's reach, and `Append` has a test of its own.
        if !container.fact.unique
            && word != Inline::Restore
            && (word != Inline::Append || self.detours.is_some())
        {
            let unique = self.has_one_count(container);
            self.expect(unique)?;
            if self.detours.is_none() {
                self.wish_unique(container);
            }
        }
        self.free_borrowers(container);
        Ok(true)
    }

    pub(super) fn has_one_count(&mut self, container: Val) -> Test {
        let count = self.load(Region::Count, container.bits, layout::COUNT);
        self.equals(count, 1)
    }

    /// The position of a small key in a Map, or −1.
    pub(super) fn locate(&mut self, map: Val, key: Val) -> Val {
        let words = self.words(key);
        let of_this_map = || self.state.fields.iter().filter(|field| field.map == map.id);
        if let Some(&field) = of_this_map().find(|field| field.key == words) {
            return self.literal(field.position.into());
        }
        let Some(position) = self.site(0).and_then(|site| site.position()) else {
            let position = self.runtime(Runtime::Find, &[map.bits, words[0], words[1]]);
            return self.value(None, position, Fact::integer((-1, LONGEST)));
        };
        let known_to_exist = of_this_map().any(|field| field.position > position);
        let exit = self.snapshot(Reason::Guard);
        self.push_op(Kind::Field { position, known_to_exist }, &[map.bits, words[0], words[1]], &[], &[exit]);
        self.state.fields.push(Field { map: map.id, key: words, position });
        self.literal(position.into())
    }

    fn append(&mut self, list: Val, item: Val) -> Step<Option<Outcome>> {
        let is_new = list.fact.is(Tag::Empty);
        // An item that may be stored bare must not decide for a new List that none will be.
        let bare = Tags::of(&[Tag::Bool, Tag::Integer, Tag::Float]);
        let first = item
            .fact
            .tag()
            .map(Tag::list)
            .or_else(|| (!item.fact.tags.and(self.seen(false, 0)).within(bare)).then_some(Tag::Values));
        let Some(tag) = (if is_new { first } else { storage(list) }).filter(|&tag| admits(tag, item)) else {
            return Ok(None);
        };
        if !is_new && !self.make_exclusive(list, Inline::Append)? {
            return Ok(None);
        }
        let (head, exit) = (self.constant(tag as u64), self.snapshot(Reason::Guard));
        let ((longer, registers), address) =
            (self.fresh(Fact::of(tag), false), self.register(Register::Word));
        self.push_op(
            Kind::Append { shift: shift(tag) },
            &[list.bits, head],
            &[registers[0], address],
            &[exit],
        );
        self.store_cell(Cell { address, offset: 0, bare: tag.item() }, item);
        Ok(Some(Outcome { results: vec![longer.unique()], stored: if is_new { 0b10 } else { 0b11 } }))
    }

    /// The items of a List that has always had the same few.
    fn unfold(&mut self, list: Val) -> Step<Option<Outcome>> {
        let length =
            self.site(0).and_then(|site| site.position()).filter(|&length| length as usize <= MOST_PARTS);
        let Some(length) = storage(list).and(length) else { return Ok(None) };
        let actual = self.load(Region::Shape, list.bits, layout::LEN);
        let is_as_long = self.equals(actual, length.into());
        self.guard(is_as_long)?;
        self.surcharge(length);
        let results = (0..length as i32).map(|index| self.borrow_item(list, index)).collect();
        Ok(Some(Outcome { results, stored: 0 }))
    }
}
