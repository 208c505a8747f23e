//! The thorough search, which finds groups and copes with every pattern: Pike's simulation of the NFA.
//!
//! The library has one too, which can neither be interrupted nor say how much work it did.

use regex_automata::nfa::thompson::{NFA, State};
use regex_automata::util::primitives::StateID;

use crate::meter::{self, Metered};
use crate::signal::Result;

/// The edge of a group that took no part.
pub const UNSET: usize = usize::MAX;

/// Steps that a unit of fuel pays for.
const STEPS_PER_UNIT: usize = 4;

/// The ways that a match may still go, the preferred first, each with the edges of its groups.
#[derive(Default)]
struct Threads {
    states: Metered<StateID>,
    edges: Metered<usize>,
}

enum Task {
    Visit(StateID),
    /// Puts an edge back as it was before a way that has been followed to its end.
    Restore(usize, usize),
}

pub struct Simulator {
    nfa: NFA,
    /// For each state, the last round in which it was reached.
    reached: Vec<u64>,
    round: u64,
    tasks: Vec<Task>,
    steps: usize,
}

impl Simulator {
    pub fn new(nfa: NFA) -> Self {
        Self { reached: vec![0; nfa.states().len()], nfa, round: 0, tasks: Vec::new(), steps: 0 }
    }

    pub fn nfa(&self) -> &NFA {
        &self.nfa
    }

    pub fn bytes(&self) -> usize {
        self.nfa.memory_usage() + size_of_val(&*self.reached) + self.tasks.capacity() * size_of::<Task>()
    }

    /// Finds the leftmost match in `text[from..]`, and fills `found` with the edges of so many of its groups.
    pub fn search(&mut self, text: &str, from: usize, found: &mut [usize]) -> Result<bool> {
        let (nfa, mut matched) = (self.nfa.clone(), false);
        let (mut now, mut next, mut edges) = (Threads::default(), Threads::default(), found.to_vec());
        (self.round, self.steps) = (self.round + 1, 0);
        for at in from..=text.len() {
            let may_start = !matched && (at == from || !nfa.is_always_start_anchored());
            if may_start && text.is_char_boundary(at) {
                edges.fill(UNSET);
                self.follow(nfa.start_anchored(), text, at, &mut edges, &mut now)?;
            } else if !may_start && now.states.is_empty() {
                break;
            }
            self.round += 1;
            let byte = text.as_bytes().get(at).copied();
            for (&state, own) in now.states.iter().zip(now.edges.chunks_exact_mut(found.len())) {
                let to = match (nfa.state(state), byte) {
                    (State::Match { .. }, _) => {
                        found.copy_from_slice(own);
                        matched = true;
                        break;
                    }
                    (State::ByteRange { trans }, Some(byte)) => {
                        trans.matches_byte(byte).then_some(trans.next)
                    }
                    (State::Sparse(ways), Some(byte)) => ways.matches_byte(byte),
                    (State::Dense(ways), Some(byte)) => ways.matches_byte(byte),
                    _ => None,
                };
                if let Some(to) = to {
                    self.follow(to, text, at + 1, own, &mut next)?;
                }
            }
            now.states.truncate(0);
            now.edges.truncate(0);
            std::mem::swap(&mut now, &mut next);
            meter::work(self.steps / STEPS_PER_UNIT)?;
            self.steps %= STEPS_PER_UNIT;
        }
        Ok(matched)
    }

    /// Adds a thread for each state that reads a byte, or accepts, and is reached from `first` without reading.
    fn follow(
        &mut self,
        first: StateID,
        text: &str,
        at: usize,
        edges: &mut [usize],
        into: &mut Threads,
    ) -> Result {
        self.tasks.clear();
        self.tasks.push(Task::Visit(first));
        while let Some(task) = self.tasks.pop() {
            let mut state = match task {
                Task::Visit(state) => state,
                Task::Restore(edge, earlier) => {
                    edges[edge] = earlier;
                    continue;
                }
            };
            while std::mem::replace(&mut self.reached[state], self.round) != self.round {
                self.steps += 1;
                match *self.nfa.state(state) {
                    State::Look { look, next }
                        if self.nfa.look_matcher().matches(look, text.as_bytes(), at) =>
                    {
                        state = next;
                    }
                    State::Look { .. } | State::Fail => {}
                    State::Union { ref alternates } => {
                        self.tasks.extend(alternates.iter().rev().copied().map(Task::Visit));
                    }
                    State::BinaryUnion { alt1, alt2 } => {
                        self.tasks.push(Task::Visit(alt2));
                        state = alt1;
                    }
                    State::Capture { next, slot, .. } => {
                        if let Some(edge) = edges.get_mut(slot.as_usize()) {
                            self.tasks.push(Task::Restore(slot.as_usize(), std::mem::replace(edge, at)));
                        }
                        state = next;
                    }
                    _ => {
                        self.steps += edges.len() / 16;
                        into.states.push(state)?;
                        into.edges.extend(edges.iter().copied())?;
                    }
                }
            }
        }
        Ok(())
    }
}
