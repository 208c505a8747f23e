//! Loops: what they carry from turn to turn, which each pass guesses better.

use std::rc::Rc;

use foldhash::HashMap;

use super::carry::Outlines;
use super::flow::{Carry, Edge};
use super::state::{Hold, Place, Val, Virtual};
use super::{Compiler, Ended, Known, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{BlockId, End};
use crate::optimised::profile::{Caution, Profile};
use crate::optimised::refine::Approach;
use crate::plain::{Instruction, Op, Pc};
use crate::value::{Tag, Tags};

/// The most values that a loop or a function takes from the real stack ahead of need.
pub const MOST_PREFETCHED: usize = 8;

#[derive(Clone)]
pub struct LoopGuess {
    /// The fewest and the most values of the stack and of the workbench to keep in registers.
    depths: [(usize, usize); 2],
    keeps_delayed: bool,
    carried: HashMap<Place, Carry>,
    /// The containers that it changes in place. They are tested once before it, not at each change.
    changed: Vec<Place>,
    outlines: Outlines,
}

impl Default for LoopGuess {
    fn default() -> Self {
        let (carried, changed, outlines) = Default::default();
        Self { depths: [(0, usize::MAX); 2], keeps_delayed: true, carried, changed, outlines }
    }
}

/// A loop or a function that is being compiled.
pub struct OpenLoop {
    key: Vec<usize>,
    end: Pc,
    header: Edge,
    plan: Vec<Carry>,
    /// How far down the real stack and workbench have been reached.
    lowest: [isize; 2],
    /// Whether the next pass will enter it knowing more, so that what this one finds it to carry is void.
    outdated: bool,
}

impl OpenLoop {
    /// Watches how far a function reaches beneath its parameters.
    pub fn for_function(state: &Virtual) -> Self {
        let header = Edge { block: 0, state: state.clone() };
        Self { key: Vec::new(), end: Pc::MAX, header, plan: Vec::new(), lowest: [0; 2], outdated: false }
    }

    /// How many values beneath those in registers it has needed.
    pub fn deficit(&self, pile: usize) -> usize {
        (self.header.state.piles[pile].base - self.lowest[pile]).unsigned_abs()
    }
}

impl Compiler<'_> {
    /// Notes that the real stacks were used, and how far down.
    pub(super) fn note_real_stacks(&mut self) {
        for open in self.loops.iter_mut().filter(|open| open.header.state.epoch == self.state.epoch) {
            open.lowest = [0, 1].map(|pile| open.lowest[pile].min(self.state.piles[pile].base));
        }
        if let Some(signature) = self.signature {
            self.guesses.signatures[signature].touched_now = true;
        }
    }

    pub(super) fn begin_loop(&mut self, end: Pc) -> Step {
        self.abandon_shortcut()?;
        let frames = self.state.frames.iter().flat_map(|frame| [frame.code, frame.pc as usize]);
        let key: Vec<_> = self.signature.into_iter().chain(frames).collect();
        let mut guess = self.guesses.loops.entry(key.clone()).or_default().clone();
        let (known, start) = (self.here().0.clone(), self.here().1);
        for (bench, (least, most)) in [false, true].into_iter().zip(guess.depths) {
            self.fetch(bench, least.min(most), &known.failed_prefetch())?;
        }
        self.trim(guess.depths.map(|(_, most)| most), guess.keeps_delayed, |_| true)?;
        let outlines = guess.outlines.clone();
        self.enter_with_drafts(&mut guess.outlines, &known)?;
        if guess.outlines != outlines {
            guess.carried.retain(|place, _| !matches!(place, Place::Part(_)));
        }
        self.state.expect_to_share();
        self.guesses.loops.insert(key.clone(), guess.clone());
        if known.may_prefetch() {
            self.guard_unique(&guess.changed, &known)?;
        }
        let plan = self.plan_loop(&guess, &known.flat().instructions[start as usize..end as usize]);
        let header = self.new_block();
        self.approach(header, &known.profile, start);
        self.jump(header, &plan, 0);
        self.land(header, &plan);
        self.check_fuel();
        let (header, lowest) = (self.suspend(), [0, 1].map(|pile| self.state.piles[pile].base));
        self.loops.push(OpenLoop { key, end, header, plan, lowest, outdated: false });
        Ok(())
    }

    /// Goes on only if nothing else refers to the containers in these places.
    fn guard_unique(&mut self, places: &[Place], known: &Known) -> Step {
        for (place, value) in self.state.placed() {
            let may_be_unique = value.hold == Hold::Owned
                && self.state.holders(value.id) == 1
                && value.fact.tags.within(Tags::LISTS.or(Tag::Map.into()));
            if may_be_unique && !value.fact.unique && places.contains(&place) {
                let unique = self.has_one_count(value);
                self.guard_for(unique, known.failed_prefetch())?;
                self.state.update(value.id, |value| *value = value.unique());
                self.wish_unique(value);
            }
        }
        Ok(())
    }

    /// How each place is to be carried from turn to turn.
    fn plan_loop(&mut self, guess: &LoopGuess, body: &[Instruction]) -> Vec<Carry> {
        let innermost = self.state.frames.len() - 1;
        let carry = |(place, value): (Place, Val)| match (guess.carried.get(&place), place) {
            _ if value.hold == Hold::Draft => Carry::Same,
            (Some(&Carry::Varies(fact)), _) => Carry::Varies(fact.join(value.fact).loosened()),
            // This saves a pass, in which a first value would be taken for a constant.
            (_, Place::Local(frame, slot))
                if frame == innermost && body.iter().any(|part| part.op == Op::Bind(slot)) =>
            {
                Carry::Varies(value.fact.loosened())
            }
            (carry, _) => carry.copied().unwrap_or(Carry::Same),
        };
        self.state.placed().into_iter().map(carry).collect()
    }

    /// Ends a block to which the checks of the loop at `start` can move, unless that has failed before.
    fn approach(&mut self, header: BlockId, profile: &Rc<Profile>, start: Pc) {
        let next_caution = match profile.site(start).map(|site| site.caution.get()) {
            Some(Caution::None) => Caution::Ranges,
            Some(Caution::Ranges) => Caution::All,
            Some(Caution::All) | None => return,
        };
        let exit = self.snapshot(Reason::Hoisted(Rc::downgrade(profile), start, next_caution));
        let approach =
            Approach { header, block: self.block, exit, runs_through: next_caution == Caution::Ranges };
        self.notes[self.unit.functions.len()].approaches.push(approach);
        let (block, state) = (self.new_block(), std::mem::take(&mut self.state));
        self.end_block(End::Jump(block, Vec::new()));
        self.resume(Edge { block, state });
    }

    /// Has the next pass test a container before the innermost loop, if that loop starts with it.
    pub(super) fn wish_unique(&mut self, container: Val) {
        let Some(open) = self.loops.last_mut() else { return };
        let Some(guess) = self.guesses.loops.get_mut(&open.key) else { return };
        let mut places = open.header.state.placed().into_iter();
        if let Some((place, _)) =
            places.find(|(place, value)| value.id == container.id && !guess.changed.contains(place))
        {
            guess.changed.push(place);
            open.outdated = true;
            self.unstable = true;
        }
    }

    /// Forgets this frame's loops that end by `pc`.
    pub(super) fn close_loops(&mut self, outer_loops: usize, pc: Pc) {
        while self.loops.len() > outer_loops && self.loops.pop_if(|open| open.end <= pc).is_some() {}
    }

    /// Jumps back to the head of the innermost loop, or widens the guesses that stand in the way.
    pub(super) fn repeat(&mut self) -> Ended {
        let Some(mut open) = self.loops.pop() else { return self.exit(Reason::Unsupported) };
        let Some(mut guess) = self.guesses.loops.remove(&open.key) else {
            return self.exit(Reason::Unsupported);
        };
        let mut fits = self.fits_depths(&open, &mut guess);
        let head = open.header.state.placed();
        let is_live = |place: &Place| head.iter().any(|(live, _)| live == place);
        let trimmed = self.trim(open.header.state.depths(), guess.keeps_delayed, is_live);
        match trimmed.and_then(|()| self.repeat_with_drafts(&mut guess.outlines, &head)) {
            Ok(true) => {
                fits &= self.fits_plan(&head, &open.plan, &mut guess);
                if fits {
                    self.jump(open.header.block, &open.plan, 0);
                }
            }
            Ok(false) => (fits, open.outdated) = (false, true),
            Err(Ended) => {}
        }
        if open.outdated {
            guess.carried.clear();
        }
        self.unstable |= !fits;
        self.guesses.loops.insert(open.key, guess);
        Ended
    }

    /// Whether a turn ends with values of which all holds that was assumed at its `head`.
    fn fits_plan(&mut self, head: &[(Place, Val)], plan: &[Carry], guess: &mut LoopGuess) -> bool {
        self.state.expect_to_share();
        let (now, mut fits) = (HashMap::from_iter(self.state.placed()), true);
        for (&(place, before), &planned) in head.iter().zip(plan) {
            let carry = match (now.get(&place), planned) {
                (Some(after), Carry::Varies(fact)) => Carry::Varies(fact.join(after.fact).loosened()),
                (Some(after), _) if !after.is_same(before) || before.fact.unique && !after.fact.unique => {
                    Carry::Varies(before.fact.join(after.fact).loosened())
                }
                (Some(after), _) if after.hold != before.hold => Carry::Owned,
                _ => planned,
            };
            fits &= carry == planned && now.contains_key(&place);
            guess.carried.insert(place, carry);
        }
        fits
    }

    /// Whether a turn leaves as many values in registers as it found there, and needed no others.
    fn fits_depths(&self, open: &OpenLoop, guess: &mut LoopGuess) -> bool {
        let (header, earlier) = (&open.header.state, (guess.depths, guess.keeps_delayed));
        for (pile, (least, most)) in guess.depths.iter_mut().enumerate() {
            let (before, after) = (&header.piles[pile], &self.state.piles[pile]);
            let balanced = header.epoch == self.state.epoch && before.height() == after.height();
            let wanted = before.values.len() + open.deficit(pile);
            if after.values.len() < before.values.len() {
                *most = after.values.len();
            } else if balanced
                && open.deficit(pile) > 0
                && wanted <= MOST_PREFETCHED.min(*most)
                && self.here().0.may_prefetch()
            {
                *least = wanted;
            }
        }
        guess.keeps_delayed &= header.has_same_delayed(&self.state);
        earlier == (guess.depths, guess.keeps_delayed)
    }
}
