//! Drafts where paths meet. Those of one outline in one place stay drafts, and their parts are carried instead.

use std::rc::Rc;

use foldhash::HashMap;

use super::state::{Fact, Hold, Place, Val};
use super::{Compiler, MOST_VALUES, Step};
use crate::optimised::exit::{Form, Reason};
use crate::optimised::ir::{Kind, Region, Register, Relation, Test, Width};
use crate::optimised::profile::Profile;
use crate::value::{Role, Tags, layout};

/// All of a draft but the values in it.
#[derive(Clone, PartialEq)]
pub struct Outline {
    form: Form,
    tags: Tags,
    parts: usize,
    keys: Vec<[u64; 2]>,
}

/// For each place of a loop, the outline that it has in every turn, with the tags of the parts; or none.
pub type Outlines = HashMap<Place, Option<(Outline, Vec<Tags>)>>;

impl Compiler<'_> {
    /// The outline of a draft that only one place holds.
    pub(super) fn outline(&mut self, value: Val) -> Option<Outline> {
        let draft = self.state.drafts.iter().find(|draft| draft.id == value.id)?.clone();
        let keys = draft.parts.iter().step_by(2).filter(|_| draft.form == Form::Map);
        let keys = keys.map(|&key| self.known_value(key).map(|key| key.words())).collect::<Option<_>>()?;
        let outline = Outline { form: draft.form, tags: value.fact.tags, parts: draft.parts.len(), keys };
        (self.state.holders(value.id) == 1).then_some(outline)
    }

    /// Has a draft stand for its twin on another path.
    pub(super) fn equate(&mut self, draft: Val, twin: Val) {
        self.state
            .drafts
            .iter_mut()
            .filter(|known| known.id == draft.id)
            .for_each(|known| known.id = twin.id);
        self.state.update(draft.id, |value| *value = twin);
    }

    /// Puts the drafts in the order of their places, so that their parts line up with those of another path.
    pub(super) fn sort_drafts(&mut self) {
        let values = self.state.values();
        self.state.drafts.sort_by_key(|draft| values.iter().position(|value| value.id == draft.id));
    }

    /// Gives a new name to every draft, so that none is mistaken for a twin's.
    pub(super) fn rename_drafts(&mut self) {
        for draft in self.state.values().into_iter().filter(|value| value.hold == Hold::Draft) {
            self.next_id += 1;
            self.equate(draft, Val { id: self.next_id, ..draft });
        }
    }

    fn guess_outline(&mut self, value: Val) -> Option<(Outline, Vec<Tags>)> {
        Some((self.outline(value)?, self.parts(value)?.iter().map(|part| part.fact.tags).collect()))
    }

    /// Leaves drafts in just those places of a loop that have outlines.
    pub(super) fn enter_with_drafts(&mut self, outlines: &mut Outlines, profile: &Rc<Profile>) -> Step {
        for (place, value) in self.state.places().into_iter().zip(self.state.values()) {
            let present = self.guess_outline(value);
            let wanted = match outlines.get(&place) {
                None if value.hold != Hold::Draft => continue,
                None => present.clone(),
                Some(guessed) => guessed.clone(),
            };
            let kept = match (wanted, present) {
                (Some(wanted), Some(present)) => Some(wanted).filter(|wanted| wanted.0 == present.0),
                (Some(wanted), None)
                    if self.can_take_apart(value, &wanted.0) && !profile.distrusts_prefetch.get() =>
                {
                    self.take_apart(value, &wanted, &Reason::Prefetch(Rc::downgrade(profile)))?;
                    Some(wanted)
                }
                _ => None,
            };
            if kept.is_none() {
                self.realise(value)?;
            }
            outlines.insert(place, kept);
        }
        self.sort_drafts();
        Ok(())
    }

    /// Makes the drafts at the end of a turn those at its `head`, and says whether `outlines` could stay as it was.
    pub(super) fn repeat_with_drafts(
        &mut self,
        outlines: &mut Outlines,
        head: &[(Place, Val)],
    ) -> Step<bool> {
        self.rename_drafts();
        let now: HashMap<_, _> = self.state.places().into_iter().zip(self.state.values()).collect();
        let mut fits = true;
        for &(place, before) in head.iter().filter(|(place, _)| !matches!(place, Place::Part(_))) {
            let Some(&value) = now.get(&place) else { continue };
            match (outlines.get(&place), self.guess_outline(value)) {
                (Some(Some(wanted)), Some(present)) if wanted.0 == present.0 => self.equate(value, before),
                (Some(None), _) | (None, None) => self.realise(value)?,
                (guessed, present) => {
                    outlines.insert(place, present.filter(|_| guessed.is_none()));
                    fits = false;
                }
            }
        }
        self.sort_drafts();
        Ok(fits)
    }

    fn can_take_apart(&mut self, value: Val, outline: &Outline) -> bool {
        value.hold == Hold::Owned
            && value.fact.tags == outline.tags
            && self.state.size() + outline.parts <= MOST_VALUES
            && !matches!(outline.form, Form::Closure(_))
            && self.state.holders(value.id) == 1
            && self.state.drafts.iter().all(|draft| draft.parts.iter().all(|part| part.id != value.id))
    }

    /// Turns a container that nothing else refers to into a draft.
    fn take_apart(&mut self, real: Val, (outline, tags): &(Outline, Vec<Tags>), failure: &Reason) -> Step {
        let is_map = outline.form == Form::Map;
        let length = if is_map { outline.keys.len() } else { outline.parts } as u64;
        let mut expected = vec![
            (Width::Word, Region::Count, layout::COUNT, 1),
            (Width::Word, Region::Shape, layout::LEN, length),
        ];
        expected.extend(is_map.then_some((Width::Byte, Region::Shape, layout::ROLE, Role::Plain as u64)));
        for (key, offset) in outline.keys.iter().zip((layout::ENTRIES..).step_by(2 * layout::VALUE as usize))
        {
            expected.extend(
                [(offset, key[0]), (offset + layout::BITS, key[1])]
                    .map(|(offset, word)| (Width::Word, Region::Shape, offset, word)),
            );
        }
        for (width, region, offset, word) in expected {
            let found = self.compute(Kind::Load(width, region, offset), &[real.bits], Register::Word);
            let is_so = Test::new(Relation::Equal, found, self.constant(word));
            self.guard_for(is_so, failure.clone())?;
        }
        let mut parts = Vec::new();
        for (index, &tags) in (0..).zip(tags) {
            let mut part = match outline.keys.get(index as usize / 2) {
                Some(key) if index % 2 == 0 => {
                    let [head, bits] = key.map(|word| self.constant(word));
                    self.value(Some(head), bits, Fact::among(tags))
                }
                Some(_) => self.load_value(real.bits, layout::ENTRIES + index * layout::VALUE, real.lend()),
                None => self.borrow_item(real, index),
            };
            if let Some(tag) = tags
                .single()
                .filter(|_| part.fact.tags == Tags::ANY)
                .filter(|&tag| Self::likely(tag.into()).is_some() && !Tags::LISTS.has(tag))
            {
                let has_tag = Test::new(Relation::Equal, part.head, self.constant(tag as u64));
                self.guard_tag(has_tag, failure.clone(), Some(part.bits))?;
                part.fact = Fact::of(tag);
            }
            parts.push(part);
        }
        let draft = self.draft(outline.form, parts, real.fact);
        self.state.update(real.id, |value| *value = draft);
        self.discard(real);
        Ok(())
    }
}
