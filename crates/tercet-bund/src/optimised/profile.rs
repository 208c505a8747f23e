//! What plain form sees while code warms up: the types at each instruction, and how often each gate is passed.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Arc, Weak};

use super::Gate;
use crate::meter::Held;
use crate::plain::{Code, Pc};
use crate::value::{Key, Lambda, List, Map, Tag, Tags, Value};
use crate::vm::State;
use crate::words::{Inline, Slots, near_member};

/// How many different lambdas one instruction may run and still stay in optimised code.
const MOST_CALLEES: usize = 32;

/// What one machine knows of one piece of code.
#[derive(Default)]
pub struct Profile {
    /// Code that runs once is not worth watching.
    pub(super) ran_before: Cell<bool>,
    sites: OnceCell<(Box<[Site]>, Held)>,
    /// Whether taking values from the stack ahead of need has failed here.
    pub(super) distrusts_prefetch: Cell<bool>,
}

/// What was seen before one instruction.
#[derive(Default)]
pub struct Site {
    /// The tags of the top three values of the stack and the top two of the workbench.
    seen: [Cell<Tags>; 5],
    position: Cell<Position>,
    /// Whether a container was shared, or lacked the key.
    pub(super) slow: Cell<bool>,
    pub(super) caution: Cell<Caution>,
    rare: OnceCell<Box<Rare>>,
}

/// Which of a loop's checks have proved to fail if they are made ahead of it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Caution {
    #[default]
    None,
    /// Those of the positions that its counter may reach.
    Ranges,
    All,
}

/// What only a few instructions need.
#[derive(Default)]
struct Rare {
    gate: Gate,
    callees: RefCell<Vec<Weak<Code>>>,
    /// The tags of the members that objects had.
    members: Cell<Tags>,
}

/// Where in their Maps the keys were found, or how long the Lists were that `unfold` had.
#[derive(Clone, Copy, Default, PartialEq)]
enum Position {
    #[default]
    Unseen,
    Always(u16),
    Varies,
}

impl Profile {
    #[inline]
    pub fn site(&self, pc: Pc) -> Option<&Site> {
        self.sites.get()?.0.get(pc as usize)
    }

    /// Starts watching, unless memory is short.
    pub(super) fn watch(&self, code: &Code) {
        let length = code.assembled().map_or(0, |flat| flat.instructions.len());
        let bytes = length * size_of::<Site>();
        if self.sites.get().is_none()
            && bytes < crate::meter::room() / 2
            && let Ok(held) = Held::new(bytes)
        {
            self.sites.get_or_init(|| (std::iter::repeat_with(Site::default).take(length).collect(), held));
        }
    }

    pub(super) fn gates(&self) -> impl Iterator<Item = &Gate> {
        self.sites
            .get()
            .into_iter()
            .flat_map(|sites| &sites.0)
            .filter_map(|site| Some(&site.rare.get()?.gate))
    }
}

impl Site {
    pub(super) fn was_reached(&self) -> bool {
        self.seen[0].get() != Tags::default()
    }

    /// The tags seen at a depth of the stack or the workbench.
    pub(super) fn seen(&self, bench: bool, depth: usize) -> Tags {
        let watched = if bench { &self.seen[3..] } else { &self.seen[..3] };
        watched.get(depth).filter(|_| self.was_reached()).map_or(Tags::ANY, Cell::get)
    }

    pub(super) fn position(&self) -> Option<u32> {
        if let Position::Always(position) = self.position.get() { Some(position.into()) } else { None }
    }

    #[inline]
    pub(super) fn gate(&self) -> &Gate {
        &self.rare.get_or_init(Box::default).gate
    }

    pub(super) fn members(&self) -> Tags {
        self.rare.get().map_or_else(Tags::default, |rare| rare.members.get())
    }

    /// The lambdas that were run from here, and whether that is all of them.
    pub(super) fn callees(&self) -> (Vec<Arc<Code>>, bool) {
        let Some(rare) = self.rare.get() else { return (Vec::new(), true) };
        let callees = rare.callees.borrow();
        (callees.iter().take(MOST_CALLEES).filter_map(Weak::upgrade).collect(), callees.len() <= MOST_CALLEES)
    }
}

impl State {
    fn learn<T: Copy + PartialEq>(&mut self, known: &Cell<T>, now: T) {
        self.tiers.knowledge += u64::from(known.replace(now) != now);
    }

    #[inline]
    pub fn observe(&mut self, site: &Site) {
        let (stack, bench) = (&self.world.stack, &self.world.bench);
        let tags = [stack.peek(0), stack.peek(1), stack.peek(2), bench.peek(0), bench.peek(1)];
        for (seen, tag) in site.seen.iter().zip(tags.map(|value| value.map_or(Tag::Vacant, Value::tag))) {
            if !seen.get().has(tag) {
                self.learn(seen, seen.get().or(tag.into()));
            }
        }
    }

    /// Notes the lambda that the innermost frame's last instruction runs.
    pub fn observe_callee(&mut self, callee: &Lambda) {
        let Some(site) =
            self.frames.last().and_then(|frame| frame.profile.as_ref()?.site(frame.pc.checked_sub(1)?))
        else {
            return;
        };
        let mut callees = site.rare.get_or_init(Box::default).callees.borrow_mut();
        if callees.len() <= MOST_CALLEES
            && !callees.iter().any(|known| known.as_ptr() == Arc::as_ptr(callee.code()))
        {
            callees.push(Arc::downgrade(callee.code()));
            self.tiers.knowledge += 1;
        }
    }

    /// Notes whether a word's container needs a copy, and where it has the key.
    pub fn observe_container(&mut self, site: &Site, word: Inline, [container, key, ..]: &Slots) {
        let (changes, searches) = match word {
            Inline::Put | Inline::Pop => (true, false),
            Inline::Append => (container.get::<List>().is_some_and(|list| !list.is_empty()), false),
            Inline::Set | Inline::Lift | Inline::LiftOr => (true, true),
            Inline::Get | Inline::GetOr | Inline::HasKey => (false, true),
            Inline::GetVar | Inline::SetVar => (false, true),
            Inline::Mark => {
                return self
                    .learn(&site.slow, site.slow.get() || self.world.name().as_ref().tag() != Tag::Short);
            }
            Inline::Unfold => return self.observe_position(site, container.get::<List>().map(List::len)),
            Inline::Execute => return self.observe_member(site, container),
            _ => return,
        };
        let mut slow = changes && !container.is_unique();
        let (map, key) = match word {
            Inline::GetVar | Inline::SetVar => (Some(self.world.vars().as_ref()), container),
            _ => (container.get::<Map>().map(Some), key),
        };
        if let Some((map, key)) = map.zip(key.get::<Key>()).filter(|_| searches) {
            let found = map.and_then(|map| map.position(key));
            slow |= found.is_none()
                || matches!(word, Inline::GetVar | Inline::SetVar)
                    && map.is_some_and(|vars| !vars.as_ref().is_unique());
            self.observe_position(site, found);
        }
        self.learn(&site.slow, slow || site.slow.get());
    }

    fn observe_member(&mut self, site: &Site, object: &Value) {
        let Some(object) = object.get::<Map>() else { return };
        let key = self.world.stack.top().filter(|key| key.tag() == Tag::Short).and_then(Value::get::<Key>);
        let Some((key, member)) = key.and_then(|key| Some((key, near_member(object, key)?.tag()))) else {
            return self.learn(&site.slow, true);
        };
        self.observe_position(site, object.position(key));
        let members = &site.rare.get_or_init(Box::default).members;
        self.learn(members, members.get().or(member.into()));
    }

    fn observe_position(&mut self, site: &Site, found: Option<usize>) {
        let position = match (site.position.get(), found.and_then(|position| position.try_into().ok())) {
            (Position::Unseen, Some(position)) => Position::Always(position),
            (Position::Always(known), Some(position)) if known == position => Position::Always(known),
            _ => Position::Varies,
        };
        self.learn(&site.position, position);
    }
}
