//! Branches, the places where paths meet, and loops.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::state::{Fact, Hold, Place, Val, Virtual};
use super::{ARGUMENT_WEIGHT, Compiler, Ended, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{BlockId, End, Reg, Test};
use crate::optimised::profile::{Caution, Profile};
use crate::optimised::refine::Approach;
use crate::plain::{Op, Pc};
use crate::value::{Tag, Tags};

/// The most values that a loop or a function takes from the real stack ahead of need.
pub const MOST_PREFETCHED: usize = 8;

/// A path whose block is not ended yet.
pub struct Edge {
    block: BlockId,
    state: Virtual,
}

/// How a place's value gets to where paths meet.
#[derive(Clone, Copy, PartialEq)]
enum Carry {
    /// It is the same on every path.
    Same,
    /// The same, but not borrowed on every path.
    Owned,
    /// In a block parameter.
    Varies(Fact),
}

#[derive(Clone)]
pub struct LoopGuess {
    /// The fewest and the most values of the stack and of the workbench to keep in registers.
    depths: [(usize, usize); 2],
    keeps_delayed: bool,
    carried: HashMap<Place, Carry>,
    /// The containers that it changes in place. They are tested once before it, not at each change.
    changed: Vec<Place>,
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
    pub(super) fn suspend(&mut self) -> Edge {
        Edge { block: self.block, state: self.state.clone() }
    }

    pub(super) fn resume(&mut self, edge: Edge) {
        (self.block, self.state) = (edge.block, edge.state);
        if !self.function.order.contains(&edge.block) {
            self.function.order.push(edge.block);
        }
    }

    /// Goes on where the test holds, and gives the other path, if there can be one.
    pub(super) fn fork(&mut self, test: Test) -> Edge {
        let blocks = [self.new_block(), self.new_block()];
        let (cold, state) = (self.function.blocks[self.block].cold, self.state.clone());
        blocks.iter().for_each(|&block| self.function.blocks[block].cold = cold);
        self.end_block(End::Branch(test, blocks));
        self.assume(test.not());
        let other = Edge { block: blocks[1], state: std::mem::take(&mut self.state) };
        self.resume(Edge { block: blocks[0], state });
        self.assume(test);
        other
    }

    /// Goes on only if the test holds. Otherwise the current word takes a detour if it has any, or exits.
    pub(super) fn expect(&mut self, test: Test) -> Step {
        if self.detours.is_none() {
            return self.guard(test);
        }
        let detour = self.fork(test);
        self.detours.get_or_insert_default().push(detour);
        Ok(())
    }

    pub(super) fn branch(&mut self, when: bool, to: Pc, ahead: &mut BTreeMap<Pc, Vec<Edge>>) -> Step {
        self.need(false, 1)?;
        let condition = self.require(self.state.peek(false, 0), Tag::Bool.into())?;
        let is_true = self.truth(condition);
        let stays = if when { is_true.not() } else { is_true };
        let (decided, (known, pc)) = (self.decide(stays), self.here());
        let was_reached = |pc| self.blind || known.profile.site(pc).is_some_and(|site| site.was_reached());
        let only_way = decided.or((was_reached(pc + 1) != was_reached(to)).then(|| was_reached(pc + 1)));
        self.drop_top(false);
        self.commit();
        // A way that was never taken is only a guard, whose exit no later guard can share.
        if let Some(stayed) = only_way {
            let checkpoint = self.state.checkpoint;
            self.innermost().pc = if stayed { to } else { pc + 1 };
            self.guard_for(if stayed { stays } else { stays.not() }, Reason::Unreached)?;
            (self.innermost().pc, self.state.checkpoint) = (pc + 1, checkpoint);
        }
        let mut taken = match only_way {
            Some(true) => return Ok(()),
            Some(false) => self.suspend(),
            None => self.fork(stays),
        };
        taken.state.frames.last_mut().into_iter().for_each(|frame| frame.pc = to);
        ahead.entry(to).or_default().push(taken);
        if only_way.is_none() { Ok(()) } else { Err(Ended) }
    }

    /// Joins paths that stand at the same instruction, and goes on from there.
    pub(super) fn merge(&mut self, mut edges: Vec<Edge>) -> Step {
        if edges.len() > 1 {
            edges = self.give_one_shape(edges);
        }
        if edges.len() <= 1 {
            return edges.pop().map(|edge| self.resume(edge)).ok_or(Ended);
        }
        let columns: Vec<_> = edges.iter_mut().map(|edge| edge.state.values()).collect();
        let all = |place: usize| columns.iter().map(move |values| values[place]);
        let is_same = |place: usize| all(place).all(|value| value.is_same(columns[0][place]));
        let facts: Vec<_> = (0..columns[0].len())
            .filter_map(|place| all(place).map(|value| value.fact).reduce(Fact::join))
            .collect();
        let carry = |(place, value): (usize, &Val)| {
            let owner_stays =
                |owner| (0..facts.len()).any(|other| columns[0][other].id == owner && is_same(other));
            match value.hold {
                _ if !is_same(place) => Carry::Varies(facts[place]),
                hold if all(place).any(|other| other.hold != hold) => Carry::Owned,
                Hold::Borrowed(owner) if !owner_stays(owner) => Carry::Owned,
                _ => Carry::Same,
            }
        };
        let plan: Vec<_> = columns[0].iter().enumerate().map(carry).collect();
        let states = || edges.iter().map(|edge| &edge.state);
        let owed = states().map(|state| state.owed).min().unwrap_or(0);
        let unchecked = states().map(|state| state.unchecked).max().unwrap_or(0);
        let ground = |state: &Virtual| (state.epoch, state.piles[0].base, state.piles[1].base);
        let level = states().all(|state| ground(state) == ground(&edges[0].state));
        let mut fields = edges[0].state.fields.clone();
        fields.retain(|field| states().all(|state| state.fields.contains(field)));
        let (joined, cold) =
            (self.new_block(), edges.iter().all(|edge| self.function.blocks[edge.block].cold));
        self.function.blocks[joined].cold = cold;
        for edge in edges {
            self.resume(edge);
            self.jump(joined, &plan, owed);
        }
        self.land(joined, &plan);
        self.state.values_mut().zip(facts).for_each(|(value, fact)| value.fact = fact);
        (self.state.unchecked, self.state.fields) = (unchecked, fields);
        if !level {
            self.begin_epoch();
        }
        Ok(())
    }

    /// Leaves each path with the same places: the locals that all have, and as few values as any has.
    fn give_one_shape(&mut self, edges: Vec<Edge>) -> Vec<Edge> {
        let depths = [0, 1]
            .map(|pile| edges.iter().map(|edge| edge.state.piles[pile].values.len()).min().unwrap_or(0));
        let keeps_delayed = edges.iter().all(|edge| same_delayed(&edge.state, &edges[0].state));
        let places: Vec<_> = edges.iter().map(|edge| edge.state.places()).collect();
        let is_live = |place: &Place| places.iter().all(|places| places.contains(place));
        let mut edges = self.on_each(edges, |this| this.trim(depths, keeps_delayed, is_live));
        let columns: Vec<_> = edges.iter_mut().map(|edge| edge.state.values()).collect();
        let differs = |&(place, value): &(usize, &Val)| {
            value.hold == Hold::Draft && columns.iter().any(|other| other[place].id != value.id)
        };
        let apart: Vec<_> =
            columns.iter().flat_map(|values| values.iter().enumerate()).filter(differs).collect();
        self.on_each(edges, |this| {
            apart
                .iter()
                .try_for_each(|&(_, &draft)| this.realise(draft))
                .map(|()| this.state.expect_to_share())
        })
    }

    /// Takes a step on each path, and gives those that go on.
    fn on_each(&mut self, edges: Vec<Edge>, mut step: impl FnMut(&mut Self) -> Step) -> Vec<Edge> {
        let go_on = |edge| {
            self.resume(edge);
            step(self).is_ok().then(|| self.suspend())
        };
        edges.into_iter().filter_map(go_on).collect()
    }

    /// Gives up the locals that are dead, and moves what is not to be kept to the real stacks.
    fn trim(&mut self, depths: [usize; 2], keeps_delayed: bool, is_live: impl Fn(&Place) -> bool) -> Step {
        for place in self.state.places().into_iter().filter(|place| !is_live(place)) {
            if let Place::Local(frame, slot) = place {
                self.forget(frame, slot);
            }
        }
        self.state.expect_to_share();
        self.flush(false, depths[0])?;
        self.flush(true, depths[1])?;
        if keeps_delayed { Ok(()) } else { self.flush_delayed() }
    }

    /// Ends the block with a jump that carries each value as planned, and leaves `owed` fuel unpaid.
    fn jump(&mut self, target: BlockId, plan: &[Carry], owed: u32) -> Ended {
        for (place, _) in plan.iter().enumerate().filter(|&(_, &carry)| carry == Carry::Owned) {
            let value = self.state.values()[place];
            if !matches!(value.hold, Hold::Owned | Hold::Free) {
                self.own(value);
            }
        }
        let mut arguments = Vec::new();
        for (place, carry) in plan.iter().enumerate() {
            if let Carry::Varies(fact) = *carry {
                let value = self
                    .state
                    .values_mut()
                    .nth(place)
                    .map_or(Val::NONE, |value| std::mem::replace(value, Val::NONE));
                arguments.extend(self.argument(value, fact));
            }
        }
        self.weight += ARGUMENT_WEIGHT * arguments.len();
        self.spend(self.state.owed - owed);
        self.end_block(End::Jump(target, arguments))
    }

    /// The registers that pass a value, which has just left its place, to a parameter with this fact.
    pub(super) fn argument(&mut self, value: Val, parameter: Fact) -> Vec<Reg> {
        self.give(value)[usize::from(parameter.tag().is_some())..].to_vec()
    }

    /// Goes on in the block that [`Compiler::jump`] went to.
    fn land(&mut self, block: BlockId, plan: &[Carry]) {
        let mut state = std::mem::take(&mut self.state);
        for (value, carry) in state.values_mut().zip(plan) {
            if let Carry::Varies(fact) = *carry {
                *value = self.parameter(block, fact, false);
            }
        }
        state.checkpoint = None;
        state.effects += 1;
        self.resume(Edge { block, state });
    }

    /// Notes that the real stacks have changed by an unknown amount.
    pub(super) fn begin_epoch(&mut self) {
        self.next_id += 1;
        self.state.epoch = self.next_id;
    }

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
        let unknown = || LoopGuess {
            depths: [(0, usize::MAX); 2],
            keeps_delayed: true,
            carried: HashMap::default(),
            changed: Vec::new(),
        };
        let guess = self.guesses.loops.entry(key.clone()).or_insert_with(unknown).clone();
        let (known, start) = (self.here().0.clone(), self.here().1);
        for (bench, (least, most)) in [false, true].into_iter().zip(guess.depths) {
            self.fetch(bench, least.min(most), &Reason::Prefetch(Rc::downgrade(&known.profile)))?;
        }
        self.realise_all()?;
        self.trim(guess.depths.map(|(_, most)| most), guess.keeps_delayed, |_| true)?;
        for (place, value) in self.state.places().into_iter().zip(self.state.values()) {
            let is_container = value.hold == Hold::Owned
                && self.state.holders(value.id) == 1
                && value.fact.tags.within(Tags::LISTS.or(Tag::Map.into()));
            if is_container
                && !value.fact.unique
                && guess.changed.contains(&place)
                && !known.profile.distrusts_prefetch.get()
            {
                let unique = self.has_one_count(value);
                self.guard_for(unique, Reason::Prefetch(Rc::downgrade(&known.profile)))?;
                self.state.update(value.id, |value| *value = value.unique());
                self.wish_unique(value);
            }
        }
        let body = &known.flat().instructions[start as usize..end as usize];
        let innermost = self.state.frames.len() - 1;
        let carry = |(place, value): (Place, Val)| match (guess.carried.get(&place), place) {
            (Some(&Carry::Varies(fact)), _) => Carry::Varies(fact.join(value.fact).loosened()),
            // This saves a pass, in which a first value would be taken for a constant.
            (_, Place::Local(frame, slot))
                if frame == innermost && body.iter().any(|part| part.op == Op::Bind(slot)) =>
            {
                Carry::Varies(value.fact.loosened())
            }
            (carry, _) => carry.copied().unwrap_or(Carry::Same),
        };
        let plan: Vec<_> = self.state.places().into_iter().zip(self.state.values()).map(carry).collect();
        let header = self.new_block();
        self.approach(header, &known.profile, start);
        self.jump(header, &plan, 0);
        self.land(header, &plan);
        self.check_fuel();
        let (header, lowest) = (self.suspend(), [0, 1].map(|pile| self.state.piles[pile].base));
        self.loops.push(OpenLoop { key, end, header, plan, lowest, outdated: false });
        Ok(())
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
        let mut places = open.header.state.places().into_iter().zip(open.header.state.values());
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
        let (places, depths) =
            (open.header.state.places(), open.header.state.piles.each_ref().map(|pile| pile.values.len()));
        let trimmed = self.trim(depths, guess.keeps_delayed, |place| places.contains(place));
        if trimmed.and_then(|()| self.realise_all()).is_ok() {
            self.state.expect_to_share();
            let now: HashMap<_, _> = self.state.places().into_iter().zip(self.state.values()).collect();
            for ((place, before), &planned) in places.iter().zip(open.header.state.values()).zip(&open.plan) {
                let carry = match (now.get(place), planned) {
                    (None, _) => planned,
                    (Some(after), Carry::Varies(fact)) => Carry::Varies(fact.join(after.fact).loosened()),
                    (Some(after), _)
                        if !after.is_same(before) || before.fact.unique && !after.fact.unique =>
                    {
                        Carry::Varies(before.fact.join(after.fact).loosened())
                    }
                    (Some(after), _) if after.hold != before.hold => Carry::Owned,
                    _ => planned,
                };
                fits &= carry == planned && now.contains_key(place);
                guess.carried.insert(*place, carry);
            }
            if fits {
                self.jump(open.header.block, &open.plan, 0);
            }
        }
        if open.outdated {
            guess.carried.clear();
        }
        self.unstable |= !fits;
        self.guesses.loops.insert(open.key, guess);
        Ended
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
                && !self.here().0.profile.distrusts_prefetch.get()
            {
                *least = wanted;
            }
        }
        guess.keeps_delayed &= same_delayed(header, &self.state);
        earlier == (guess.depths, guess.keeps_delayed)
    }
}

fn same_delayed(one: &Virtual, other: &Virtual) -> bool {
    let same = |(one, other): (&(Val, _), &(Val, _))| one.0.is_same(other.0) && one.1 == other.1;
    one.delayed.len() == other.delayed.len() && one.delayed.iter().zip(&other.delayed).all(same)
}
