//! Makes a local that can no longer be read hold nothing, so that a container in it can change in place.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Flat, Op, Slot};
use crate::meter::{self, Held};
use crate::signal::Result;

/// A run of instructions that is entered only at its start and left only at its end.
#[derive(Default)]
struct Block {
    start: usize,
    predecessors: Vec<usize>,
    successors: Vec<usize>,
    /// The chain that it belongs to. See [`chains`].
    chain: usize,
    /// Each of these says, by holding a slot, that it is true of the slot being looked at.
    live_in: Option<Slot>,
    live_out: Option<Slot>,
    binds: Option<Slot>,
    dying: Vec<Slot>,
}

/// Turns each last read into a move and each useless binder into a drop, and fills in the `Forget`s.
pub fn release_dead_locals(flat: &mut Flat) -> Result {
    flat.dying.push(0)?;
    if flat.locals == 0 {
        return Ok(());
    }
    let mut scratch = Held::new(flat.instructions.len() * size_of::<Block>())?;
    let mut blocks = blocks(flat);
    let chains = chains(&mut blocks);
    let mut mentions = Vec::new();
    for (pc, instruction) in flat.instructions.iter().enumerate() {
        if let Op::Local(slot) | Op::Bind(slot) = instruction.op {
            mentions.push((slot, pc, blocks.partition_point(|block| block.start <= pc) - 1));
        }
    }
    mentions.sort_unstable();
    for mentions in mentions.chunk_by(|left, right| left.0 == right.0) {
        let slot = mentions[0].0;
        let is_read = |flat: &Flat, pc: usize| matches!(flat.instructions[pc].op, Op::Local(_));
        let mut unvisited = Vec::new();
        for in_block in mentions.chunk_by(|left, right| left.2 == right.2) {
            let (_, first, block) = in_block[0];
            if in_block.iter().any(|&(_, pc, _)| !is_read(flat, pc)) {
                blocks[block].binds = Some(slot);
            }
            if is_read(flat, first) {
                blocks[block].live_in = Some(slot);
                unvisited.push(block);
            }
        }
        let mentioned_before = |block: usize| {
            mentions[..mentions.partition_point(|mention| mention.2 < block)].last().map(|mention| mention.2)
        };
        let left_alive = spread(&mut blocks, &chains, slot, unvisited, mentioned_before)?;
        for (index, &(_, pc, block)) in mentions.iter().enumerate() {
            let read_again = match mentions.get(index + 1).filter(|next| next.2 == block) {
                Some(&(_, next, _)) => is_read(flat, next),
                None => blocks[block].live_out == Some(slot),
            };
            if !read_again {
                flat.instructions[pc].op = if is_read(flat, pc) { Op::Move(slot) } else { Op::Discard };
            }
        }
        for block in left_alive {
            for index in 0..blocks[block].successors.len() {
                let successor = blocks[block].successors[index];
                let successor = &mut blocks[successor];
                if successor.live_in != Some(slot) && successor.dying.last() != Some(&slot) {
                    scratch.add(size_of::<Slot>())?;
                    successor.dying.push(slot);
                }
            }
        }
    }
    // A local can die only on an edge of a branch, and the assembler starts both of its ways with a `Forget`.
    for block in blocks.iter().filter(|block| !block.dying.is_empty()) {
        debug_assert_eq!(flat.instructions[block.start].op, Op::Forget(0));
        flat.instructions[block.start].op = Op::Forget(flat.dying.len() as u32);
        flat.dying.push(block.dying.len() as u32)?;
        block.dying.iter().try_for_each(|&slot| flat.dying.push(slot))?;
    }
    Ok(())
}

/// Walks back from the blocks that read `slot` to those that bind it, and lists the blocks it outlives.
///
/// It skips what lies between two blocks of a chain unless that mentions the slot, which then lives throughout.
/// So many locals that live across many branches take linear time.
fn spread(
    blocks: &mut [Block],
    chains: &[Vec<usize>],
    slot: Slot,
    mut unvisited: Vec<usize>,
    mentioned_before: impl Fn(usize) -> Option<usize>,
) -> Result<Vec<usize>> {
    let mut left_alive = Vec::new();
    while let Some(reached) = unvisited.pop() {
        let (chain, mention) = (&chains[blocks[reached].chain], mentioned_before(reached));
        let earliest = chain[chain.partition_point(|&block| Some(block) <= mention)];
        if earliest < reached {
            unvisited.extend((blocks[earliest].live_in.replace(slot) != Some(slot)).then_some(earliest));
            continue;
        }
        for index in 0..blocks[reached].predecessors.len() {
            let predecessor = blocks[reached].predecessors[index];
            let block = &mut blocks[predecessor];
            if block.live_out.replace(slot) != Some(slot) {
                left_alive.push(predecessor);
                if block.binds != Some(slot) && block.live_in.replace(slot) != Some(slot) {
                    unvisited.push(predecessor);
                }
            }
        }
    }
    meter::work(left_alive.len() / 8)?;
    Ok(left_alive)
}

/// Groups the blocks that the same jumps pass over. The code between two blocks of such a chain is entered only
/// at the first, and leads only to the second.
fn chains(blocks: &mut [Block]) -> Vec<Vec<usize>> {
    // The jumps that pass over the block in hand, each as the first block that it passes and its source.
    let mut passing = BTreeSet::new();
    let (mut chains, mut by_jumps) = (Vec::<Vec<usize>>::new(), HashMap::default());
    for (index, block) in blocks.iter_mut().enumerate() {
        for &from in block.predecessors.iter().filter(|&&from| from + 1 != index) {
            if from < index {
                passing.remove(&(from + 1, from))
            } else {
                passing.insert((index, from))
            };
        }
        // Jumps are added in order, so two sets of one size with the same newest are the same.
        let chain = *by_jumps.entry((passing.len(), passing.last().copied())).or_insert(chains.len());
        chains.resize_with(chains.len().max(chain + 1), Vec::new);
        chains[chain].push(index);
        block.chain = chain;
        for &to in block.successors.iter().filter(|&&to| to != index + 1) {
            if to > index {
                passing.insert((index + 1, index))
            } else {
                passing.remove(&(to, index))
            };
        }
    }
    chains
}

fn blocks(flat: &Flat) -> Vec<Block> {
    let ops = || flat.instructions.iter().map(|instruction| instruction.op).enumerate();
    let mut starts = vec![0];
    for (pc, op) in ops() {
        if let Op::Jump(to) | Op::Branch(_, to) = op {
            starts.extend([pc + 1, to as usize]);
        }
    }
    starts.sort_unstable();
    starts.dedup();
    let mut blocks: Vec<_> = starts.iter().map(|&start| Block { start, ..Block::default() }).collect();
    for (from, end) in starts.iter().skip(1).enumerate() {
        let block_at = |pc: u32| starts.partition_point(|&start| start < pc as usize);
        blocks[from].successors = match flat.instructions[end - 1].op {
            Op::Jump(to) => vec![block_at(to)],
            Op::Branch(_, to) => vec![from + 1, block_at(to)],
            _ => vec![from + 1],
        };
        for to in blocks[from].successors.clone() {
            blocks[to].predecessors.push(from);
        }
    }
    blocks
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use tercet_core::Source;

    use super::*;
    use crate::Program;

    /// Terms that read and assign three locals, among branches, loops and breaks. They are never run.
    fn terms(random: &mut Rng, depth: u32, in_loop: bool) -> String {
        let term = |random: &mut Rng| {
            let local = random.char('a'..='c');
            match random.u32(..if depth == 0 { 3 } else { 8 }) {
                0 => format!("{local} "),
                1 => format!(":= {local} "),
                2 => if in_loop && random.bool() { "break " } else { "" }.to_owned(),
                3 | 4 => format!("{{ {} }} if ", terms(random, depth - 1, in_loop)),
                5 => format!(
                    "{{ {} }} {{ {} }} if.else ",
                    terms(random, depth - 1, in_loop),
                    terms(random, depth - 1, in_loop)
                ),
                6 => format!("{{ {} }} for ", terms(random, depth - 1, true)),
                _ => format!("{{ {} }} times ", terms(random, depth - 1, true)),
            }
        };
        (0..random.u32(..5)).map(|_| term(random)).collect()
    }

    #[test]
    fn locals_die_where_the_plain_equations_say() {
        for seed in 0..400 {
            let text = format!(":> a :> b :> c {}", terms(&mut Rng::with_seed(seed), 3, false));
            let program = Program::from_source(Source::new("generated", &text)).unwrap();
            let flat = program.0.main.code().assembled().unwrap();
            let ops: Vec<_> = flat.instructions.iter().map(|instruction| instruction.op).collect();
            let successors = |pc: usize| match ops[pc] {
                Op::End => vec![],
                Op::Jump(to) => vec![to as usize],
                Op::Branch(_, to) => vec![pc + 1, to as usize],
                _ => vec![pc + 1],
            };
            let after = |live: &[BTreeSet<Slot>], pc| -> BTreeSet<Slot> {
                successors(pc).into_iter().flat_map(|next| live[next].clone()).collect()
            };
            let (mut live, mut earlier) = (vec![BTreeSet::new(); ops.len()], Vec::new());
            while live != earlier {
                earlier = live.clone();
                for pc in (0..ops.len()).rev() {
                    live[pc] = after(&live, pc);
                    match ops[pc] {
                        Op::Local(slot) | Op::Move(slot) => live[pc].insert(slot),
                        Op::Bind(slot) => live[pc].remove(&slot),
                        _ => false,
                    };
                }
            }
            assert!(live[0].is_empty(), "{text}");
            for (pc, &op) in ops.iter().enumerate() {
                let later = after(&live, pc);
                match op {
                    Op::Local(slot) | Op::Bind(slot) => assert!(later.contains(&slot), "{text}"),
                    Op::Move(slot) => assert!(!later.contains(&slot), "{text}"),
                    _ => {}
                }
                for next in successors(pc) {
                    let forgotten = if let Op::Forget(run) = ops[next] { flat.dying(run) } else { &[] };
                    assert!(later.difference(&live[next]).all(|slot| forgotten.contains(slot)), "{text}");
                    assert!(forgotten.iter().all(|slot| !live[next].contains(slot)), "{text}");
                }
            }
        }
    }
}
