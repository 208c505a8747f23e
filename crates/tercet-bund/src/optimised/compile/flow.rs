//! Branches, and the places where paths meet.

use std::collections::BTreeMap;

use super::state::{Fact, Hold, Place, Val, Virtual};
use super::{ARGUMENT_WEIGHT, Compiler, Ended, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{BlockId, End, Reg, Test};
use crate::plain::Pc;
use crate::value::Tag;

/// A path whose block is not ended yet.
pub struct Edge {
    pub block: BlockId,
    pub state: Virtual,
}

/// How a place's value gets to where paths meet.
#[derive(Clone, Copy, PartialEq)]
pub enum Carry {
    /// It is the same on every path.
    Same,
    /// The same, but not borrowed on every path.
    Owned,
    /// In a block parameter.
    Varies(Fact),
}

/// How each place is carried where paths of one shape meet, and what is then known of its value.
fn plan_merge(edges: &mut [Edge]) -> (Vec<Carry>, Vec<Fact>) {
    let paths: Vec<_> = edges.iter_mut().map(|edge| edge.state.values()).collect();
    let (first, places) = (&paths[0], 0..paths[0].len());
    let all = |place: usize| paths.iter().map(move |values| values[place]);
    let is_same = |place: usize| all(place).all(|value| value.is_same(first[place]));
    let stays = |owner| places.clone().any(|place| first[place].id == owner && is_same(place));
    let carry = |place: usize| {
        let fact = all(place).map(|value| value.fact).reduce(Fact::join).expect("there are paths");
        let carry = match first[place].hold {
            _ if !is_same(place) => Carry::Varies(fact),
            hold if all(place).any(|other| other.hold != hold) => Carry::Owned,
            Hold::Borrowed(owner) if !stays(owner) => Carry::Owned,
            _ => Carry::Same,
        };
        (carry, fact)
    };
    places.clone().map(carry).unzip()
}

impl Compiler<'_> {
    pub(super) fn suspend(&mut self) -> Edge {
        Edge { block: self.block, state: self.state.clone() }
    }

    /// The path after a step, unless that has ended it.
    pub(super) fn suspend_after(&mut self, step: Step) -> Option<Edge> {
        step.ok().map(|()| self.suspend())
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
        taken.state.frames.last_mut().expect("code runs in a frame").pc = to;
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
        let (plan, facts) = plan_merge(&mut edges);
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
        let depths = [0, 1].map(|pile| edges.iter().map(|edge| edge.state.depths()[pile]).min().unwrap_or(0));
        let keeps_delayed = edges.iter().all(|edge| edge.state.has_same_delayed(&edges[0].state));
        let places: Vec<_> = edges.iter().map(|edge| edge.state.places()).collect();
        let is_live = |place: &Place| places.iter().all(|places| places.contains(place));
        let edges = self.on_each(edges, |this| this.trim(depths, keeps_delayed, is_live));
        self.merge_drafts(edges)
    }

    /// Takes a step on each path, and gives those that go on.
    pub(super) fn on_each(&mut self, edges: Vec<Edge>, mut step: impl FnMut(&mut Self) -> Step) -> Vec<Edge> {
        let go_on = |edge| {
            self.resume(edge);
            let stepped = step(self);
            self.suspend_after(stepped)
        };
        edges.into_iter().filter_map(go_on).collect()
    }

    /// Gives up the locals that are dead, and moves what is not to be kept to the real stacks.
    pub(super) fn trim(
        &mut self,
        depths: [usize; 2],
        keeps_delayed: bool,
        is_live: impl Fn(&Place) -> bool,
    ) -> Step {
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
    pub(super) fn jump(&mut self, target: BlockId, plan: &[Carry], owed: u32) -> Ended {
        for (place, _) in plan.iter().enumerate().filter(|&(_, &carry)| carry == Carry::Owned) {
            let value = self.state.values()[place];
            if !matches!(value.hold, Hold::Owned | Hold::Free) {
                self.own(value);
            }
        }
        let mut arguments = Vec::new();
        for (place, carry) in plan.iter().enumerate() {
            if let Carry::Varies(fact) = *carry {
                let held = self.state.values_mut().nth(place).expect("the plan is of this state's places");
                let value = std::mem::replace(held, Val::NONE);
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
    pub(super) fn land(&mut self, block: BlockId, plan: &[Carry]) {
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
}
