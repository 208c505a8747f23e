//! Drafts where paths meet. Those of one outline in one place stay drafts, and their parts are carried instead.

use foldhash::HashMap;

use super::flow::Edge;
use super::state::{Fact, Hold, Place, Val};
use super::{Compiler, Known, MOST_VALUES, Step};
use crate::optimised::exit::{Form, Reason};
use crate::optimised::ir::{Kind, Region, Register, Width};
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

/// What each of the paths that meet holds in each place.
struct Paths(Vec<Vec<(Val, Option<Outline>)>>);

impl Paths {
    /// Whether each path has a draft of one outline in this place, or else each has the very same value.
    fn are_alike(&self, place: usize) -> bool {
        let (first, outline) = &self.0[0][place];
        let mut all = self.0.iter().map(|path| &path[place]);
        all.all(|(value, other)| other == outline && (outline.is_some() || value.id == first.id))
    }

    /// Whether a draft can stay one. If several places hold it, each path must have it in the same ones.
    fn can_keep(&self, place: usize, draft: Val) -> bool {
        let held = self.0.iter().flat_map(|path| path.iter().enumerate());
        let mut holders = held.filter(|(_, (value, _))| value.id == draft.id).map(|(place, _)| place);
        self.are_alike(place) && (self.0[0][place].1.is_some() || holders.all(|place| self.are_alike(place)))
    }
}

impl Compiler<'_> {
    /// The outline of a draft that only one place holds.
    fn outline(&mut self, value: Val) -> Option<Outline> {
        let draft = self.state.drafts.iter().find(|draft| draft.id == value.id)?.clone();
        let keys = draft.parts.iter().step_by(2).filter(|_| draft.form == Form::Map);
        let keys = keys.map(|&key| self.known_value(key).map(|key| key.words())).collect::<Option<_>>()?;
        let outline = Outline { form: draft.form, tags: value.fact.tags, parts: draft.parts.len(), keys };
        (self.state.holders(value.id) == 1).then_some(outline)
    }

    /// Has a draft stand for its twin on another path.
    fn equate(&mut self, draft: Val, twin: Val) {
        self.state
            .drafts
            .iter_mut()
            .filter(|known| known.id == draft.id)
            .for_each(|known| known.id = twin.id);
        self.state.update(draft.id, |value| *value = twin);
    }

    /// Puts the drafts in the order of their places, so that their parts line up with those of another path.
    fn sort_drafts(&mut self) {
        let values = self.state.values();
        self.state.drafts.sort_by_key(|draft| values.iter().position(|value| value.id == draft.id));
    }

    /// Gives a new name to every draft, so that none is mistaken for a twin's.
    fn rename_drafts(&mut self) {
        for draft in self.state.values().into_iter().filter(|value| value.hold == Hold::Draft) {
            self.next_id += 1;
            self.equate(draft, Val { id: self.next_id, ..draft });
        }
    }

    /// Leaves the same drafts in the same places on paths that meet, and gives each other draft its block.
    pub(super) fn merge_drafts(&mut self, edges: Vec<Edge>) -> Vec<Edge> {
        let mut paths = Paths(Vec::new());
        let edges = self.on_each(edges, |this| {
            paths.0.push(this.state.values().into_iter().map(|value| (value, this.outline(value))).collect());
            Ok(())
        });
        let mut remaining = paths.0.iter();
        self.on_each(edges, |this| {
            let values = remaining.next().expect("each edge has its path").iter().map(|held| held.0);
            let drafts = values.enumerate().filter(|(_, value)| value.hold == Hold::Draft);
            let (kept, others): (Vec<_>, Vec<_>) =
                drafts.partition(|&(place, draft)| paths.can_keep(place, draft));
            others.into_iter().try_for_each(|(_, draft)| this.realise(draft))?;
            this.rename_drafts();
            for (place, _) in kept {
                let draft = this.state.values()[place];
                this.equate(draft, paths.0[0][place].0);
            }
            this.sort_drafts();
            this.state.expect_to_share();
            Ok(())
        })
    }

    fn guess_outline(&mut self, value: Val) -> Option<(Outline, Vec<Tags>)> {
        Some((self.outline(value)?, self.parts(value)?.iter().map(|part| part.fact.tags).collect()))
    }

    /// Leaves drafts in just those places of a loop that have outlines.
    pub(super) fn enter_with_drafts(&mut self, outlines: &mut Outlines, known: &Known) -> Step {
        for (place, value) in self.state.placed() {
            let present = self.guess_outline(value);
            let wanted = match outlines.get(&place) {
                None if value.hold != Hold::Draft => continue,
                None => present.clone(),
                Some(guessed) => guessed.clone(),
            };
            let kept = match (wanted, present) {
                (Some(wanted), Some(present)) => Some(wanted).filter(|wanted| wanted.0 == present.0),
                (Some(wanted), None) if self.can_take_apart(value, &wanted.0) && known.may_prefetch() => {
                    self.take_apart(value, &wanted, &known.failed_prefetch())?;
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
        let now: HashMap<_, _> = self.state.placed().into_iter().collect();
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

    /// Goes on only if nothing else refers to a container, and it has this outline.
    fn guard_outline(&mut self, container: Val, outline: &Outline, failure: &Reason) -> Step {
        let mut expect = |width, region, offset, word| {
            let found = self.compute(Kind::Load(width, region, offset), &[container.bits], Register::Word);
            let is_so = self.equals(found, word);
            self.guard_for(is_so, failure.clone())
        };
        expect(Width::Word, Region::Count, layout::COUNT, 1)?;
        if outline.form != Form::Map {
            return expect(Width::Word, Region::Shape, layout::LEN, outline.parts as u64);
        }
        expect(Width::Word, Region::Shape, layout::LEN, outline.keys.len() as u64)?;
        expect(Width::Byte, Region::Shape, layout::ROLE, Role::Plain as u64)?;
        for (position, &[head, bits]) in (0..).zip(&outline.keys) {
            let key = layout::ENTRIES + position * 2 * layout::VALUE;
            expect(Width::Word, Region::Shape, key, head)?;
            expect(Width::Word, Region::Shape, key + layout::BITS, bits)?;
        }
        Ok(())
    }

    /// Turns a container that nothing else refers to into a draft.
    fn take_apart(&mut self, real: Val, (outline, tags): &(Outline, Vec<Tags>), failure: &Reason) -> Step {
        self.guard_outline(real, outline, failure)?;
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
            if part.fact.tags == Tags::ANY
                && let Some(tag) = Self::likely(tags).filter(|&tag| !Tags::LISTS.has(tag))
            {
                let has_tag = self.has_tag(part, tag.into());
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
