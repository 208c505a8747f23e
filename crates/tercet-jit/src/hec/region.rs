//! A region: the traces that are compiled together, and what they agree on where they meet.

use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use tercet_hec::INTERRUPT_RESULTS;
use tercet_hec::register::{File, SLOTS, Slot};

use super::trace::{Constants, Edge, Route, Slots, Trace};
use super::tracer::{Guide, trace};

/// A trace that runs less often than this, for one run of a loop's head, is cold.
const COLD: f32 = 0.03;

/// A guest register is kept in a host register if it is this likely to be read soon.
const WORTH_HOLDING: f32 = 0.12;

/// What a 64-bit x86 has left for the guest.
const HOST_INTEGERS: usize = 10;
const HOST_REALS: usize = 13;

/// A trace, and what holds at its head. A register that is neither constant nor held is in memory.
pub struct Part {
    pub head: usize,
    pub trace: Trace,
    pub constants: Constants,
    /// The registers that arrive in host registers.
    pub held: Slots,
    /// Those constant or held whose place in memory may be out of date.
    pub stale: Slots,
    /// The most instructions that can run from here before fuel is looked at again.
    pub fuel_needed: u32,
    pub checks_fuel: bool,
    /// Whether the interpreter may hand over here.
    pub is_entry: bool,
}

pub struct Region {
    /// Each comes before its successors, but for loops.
    pub parts: Vec<Part>,
    indices: HashMap<usize, usize>,
}

impl Region {
    /// The hot code that can be reached from `root`, up to about `budget` in [`Trace::size`].
    pub fn plan(guide: &Guide<'_>, root: usize, budget: usize) -> Option<Self> {
        let mut region = Self::order(explore(guide, root, budget)?, root);
        region.drop_needless_root();
        let touched =
            region.parts.iter().fold(Slots::default(), |touched, part| touched | part.trace.touched);
        for part in &mut region.parts {
            part.constants.slots = part.constants.slots & touched;
        }
        region.count_fuel();
        region.choose_held();
        region.find_stale();
        Some(region)
    }

    /// The index of the part that `edge` leads to.
    pub fn successor(&self, edge: &Edge) -> Option<usize> {
        self.indices.get(&edge.successor()?).copied()
    }

    pub fn size(&self) -> usize {
        self.parts.iter().map(|part| part.trace.size()).sum()
    }

    fn new(parts: Vec<Part>) -> Self {
        Self { indices: parts.iter().enumerate().map(|(index, part)| (part.head, index)).collect(), parts }
    }

    /// Keeps what `root` leads to, in reverse post-order, so that every cycle has a backward edge.
    fn order(mut unvisited: HashMap<usize, Part>, root: usize) -> Self {
        let mut visit = |pc| {
            let part = unvisited.remove(&pc)?;
            let mut edges: Vec<_> =
                part.trace.edges().filter_map(|edge| Some((edge.probability, edge.successor()?))).collect();
            edges.sort_by(|x, y| x.0.total_cmp(&y.0));
            Some((part, edges))
        };
        let (mut path, mut parts) = (Vec::from_iter(visit(root)), Vec::new());
        while let Some((_, edges)) = path.last_mut() {
            match edges.pop() {
                Some((_, next)) => path.extend(visit(next)),
                None => parts.extend(path.pop().map(|(part, _)| part)),
            }
        }
        parts.reverse();
        let mut region = Self::new(parts);
        for index in 0..region.parts.len() {
            let edges = region.parts[index].trace.edges();
            let successors: Vec<_> =
                edges.filter_map(|edge| Some((region.successor(edge)?, edge.route))).collect();
            for (successor, route) in successors {
                let part = &mut region.parts[successor];
                part.is_entry |= successor <= index;
                // An interrupt may use any amount of fuel.
                part.checks_fuel |= successor <= index || route != Route::Native;
            }
        }
        region
    }

    /// A root in the middle of a loop is only how the loop was found. Any other is a way in.
    fn drop_needless_root(&mut self) {
        let root = self.parts[0].head;
        let mut reached: Vec<_> = self.parts.iter().map(|part| part.is_entry).collect();
        for (index, part) in self.parts.iter().enumerate() {
            for successor in part.trace.edges().filter_map(|edge| self.successor(edge)) {
                reached[successor] |= reached[index];
            }
        }
        if self.parts.iter().zip(&reached).any(|(part, &reached)| reached && part.trace.pcs.contains(&root)) {
            let parts = std::mem::take(&mut self.parts).into_iter().zip(reached);
            *self = Self::new(parts.filter_map(|(part, reached)| reached.then_some(part)).collect());
        } else {
            self.parts[0].is_entry = true;
        }
    }

    fn count_fuel(&mut self) {
        for index in (0..self.parts.len()).rev() {
            let needed = |edge: &Edge| {
                let next =
                    self.successor(edge).map(|next| &self.parts[next]).filter(|next| !next.checks_fuel);
                edge.fuel + next.map_or(u32::from(edge.route != Route::Native), |next| next.fuel_needed)
            };
            self.parts[index].fuel_needed = self.parts[index].trace.edges().map(needed).max().unwrap_or(0);
        }
    }

    /// Liveness by degrees: how likely each register is to be read soon, before it is written.
    fn choose_held(&mut self) {
        const ROUNDS: usize = 12;
        const FADING: f32 = 0.9;
        let mut scores: Vec<[f32; SLOTS]> = self.parts.iter().map(|part| part.trace.reads).collect();
        for _ in 0..ROUNDS {
            for (index, part) in self.parts.iter().enumerate().rev() {
                let mut onward = [0.0; SLOTS];
                for edge in part.trace.edges().filter(|edge| edge.route == Route::Native) {
                    let (Some(next), changed) = (self.successor(edge), edge.changed()) else { continue };
                    for slot in (0..SLOTS).filter(|&slot| !changed.contains(slot as Slot)) {
                        onward[slot] += FADING * edge.probability * scores[next][slot];
                    }
                }
                scores[index] = std::array::from_fn(|slot| onward[slot].max(part.trace.reads[slot]));
            }
        }
        for (part, scores) in self.parts.iter_mut().zip(scores) {
            let score = |slot: &Slot| scores[usize::from(*slot)];
            let mut wanted: Vec<Slot> =
                (0..SLOTS as Slot).filter(|slot| score(slot) >= WORTH_HOLDING).collect();
            wanted.retain(|&slot| !part.constants.slots.contains(slot));
            wanted.sort_by(|x, y| score(y).total_cmp(&score(x)));
            let (integers, reals): (Vec<_>, Vec<_>) =
                wanted.into_iter().partition(|&slot| File::of(slot) == File::Integer);
            part.held =
                integers.into_iter().take(HOST_INTEGERS).chain(reals.into_iter().take(HOST_REALS)).collect();
        }
    }

    fn find_stale(&mut self) {
        let mut stale = vec![Slots::default(); self.parts.len()];
        let mut unsettled: Vec<usize> = (0..self.parts.len()).rev().collect();
        while let Some(index) = unsettled.pop() {
            for edge in self.parts[index].trace.edges().filter(|edge| edge.route == Route::Native) {
                let Some(next) = self.successor(edge) else { continue };
                let grown = stale[next] | (stale[index] | edge.changed()) & self.parts[next].carried();
                if std::mem::replace(&mut stale[next], grown) != grown {
                    unsettled.push(next);
                }
            }
        }
        self.parts.iter_mut().zip(stale).for_each(|(part, stale)| part.stale = stale);
    }
}

impl Part {
    /// The registers that need not be in memory at the head.
    pub fn carried(&self) -> Slots {
        self.held | self.constants.slots
    }
}

/// What is constant after `edge`, if `constants` were at the head of its trace.
fn constants_after(edge: &Edge, constants: &Constants) -> Constants {
    let mut after = constants.clone();
    for &(slot, value) in &edge.registers {
        after.slots.remove(slot);
        if let Some(bits) = value.known().filter(|_| File::of(slot) == File::Integer) {
            after.slots.insert(slot);
            after.values[usize::from(slot)] = bits;
        }
    }
    if edge.route != Route::Native {
        INTERRUPT_RESULTS.into_iter().for_each(|slot| after.slots.remove(slot));
    }
    after
}

/// Traces from `root`, the likeliest heads first, and again wherever a constant turns out not to be one.
fn explore(guide: &Guide<'_>, root: usize, budget: usize) -> Option<HashMap<usize, Part>> {
    let mut heads =
        HashMap::from_iter([(root, (guide.profile.observation(root)?.constants.clone(), 1.0_f32))]);
    let mut parts: HashMap<usize, Part> = HashMap::default();
    // The bits of positive floats are in the same order as they.
    let mut queue = BinaryHeap::from([(1.0_f32.to_bits(), root)]);
    let (mut outdated, mut size) = (HashSet::from_iter([root]), 0);
    while let Some((_, head)) = queue.pop() {
        if !outdated.remove(&head) || size >= budget && !parts.contains_key(&head) {
            continue;
        }
        let (constants, weight) = heads[&head].clone();
        let trace = trace(guide, head, &constants, weight < COLD);
        for edge in trace.edges() {
            let Some(next) = edge.successor() else { continue };
            let mut after = constants_after(edge, &constants);
            let is_loop = guide.loop_heads.contains(&next);
            // The interpreter will hand over at a loop, with whatever it has been seen to have there.
            if let Some(observation) = guide.profile.observation(next).filter(|_| is_loop) {
                after.meet(|slot| observation.constants.get(slot));
            }
            let arriving = if is_loop { 1.0 } else { weight * edge.probability };
            let is_new = !heads.contains_key(&next);
            let (known, weight) = heads.entry(next).or_insert_with(|| (after.clone(), arriving));
            let warms = *weight < COLD && arriving >= COLD;
            *weight = weight.max(arriving);
            if known.meet(|slot| after.get(slot)) || is_new || warms {
                outdated.insert(next);
                queue.push((weight.to_bits(), next));
            }
        }
        size += trace.size();
        let [held, stale] = [Slots::default(); 2];
        let part =
            Part { head, trace, constants, held, stale, fuel_needed: 0, checks_fuel: false, is_entry: false };
        size -= parts.insert(head, part).map_or(0, |old| old.trace.size());
    }
    Some(parts)
}
