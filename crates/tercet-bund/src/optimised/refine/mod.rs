//! Passes over finished register form, which remove the checks and loads that repeat.
//!
//! They rest on what makes containers values: one changes only while a single register refers to it, and a part
//! changes only after a store has lifted it out. So a store spoils what is known of its own *root*, the register
//! of its container, and of no other. A word, a call or an `Append` that changes a container gives it back in a
//! new register, so it spoils nothing but the vars.

mod dead;
mod hoist;
mod ranges;
mod reuse;
mod steady;

use std::ops::Range;

use super::ir::{Arithmetic, BlockId, End, Exit, ExitId, Function, IntegerOp, Kind, Op, Reg, Region};
use super::runtime::Runtime;

/// The root of the current stack's vars and name, which words and calls can change too.
const VARS: Reg = Reg(u32::MAX);

/// What the passes must be told of a function.
#[derive(Default)]
pub struct Notes {
    pub exits: Range<ExitId>,
    pub approaches: Vec<Approach>,
    /// The addresses of constants that may have been freed with their code, which was made while running. Only
    /// the test of a lambda's identity shows that they have not.
    pub mortal: Vec<Reg>,
}

/// Where a loop's checks can be made ahead of it.
#[derive(Clone, Copy)]
pub struct Approach {
    pub header: BlockId,
    /// They go at the end of this block, and fail to this exit.
    pub block: BlockId,
    pub exit: ExitId,
    /// Whether the loop can be expected to reach the bound of its counter.
    pub runs_through: bool,
}

struct Refiner<'a> {
    function: &'a mut Function,
    /// Those of the whole unit.
    exits: &'a mut [Exit],
    notes: &'a Notes,
    /// The place of each block in the function's order.
    rank: Vec<usize>,
    /// The container that each register points into, or else the register itself.
    roots: Vec<Reg>,
}

pub fn refine(function: &mut Function, exits: &mut [Exit], notes: &Notes) {
    let mut rank = vec![0; function.blocks.len()];
    function.order.iter().enumerate().for_each(|(place, &block)| rank[block] = place);
    let mut refiner = Refiner { function, exits, notes, rank, roots: Vec::new() };
    refiner.rename(&refiner.steady_parameters());
    refiner.reuse();
    if refiner.hoist() {
        refiner.reuse();
    }
    dead::remove(function, exits);
}

fn rename(registers: &mut [Reg], replacing: &[Reg]) {
    registers.iter_mut().for_each(|register| *register = replacing[*register]);
}

impl End {
    fn registers_mut(&mut self) -> &mut [Reg] {
        match self {
            Self::Jump(_, registers) | Self::Return(registers) => registers,
            Self::Branch(test, _) => &mut test.operands,
            Self::Exit(_) => &mut [],
        }
    }

    fn successors(&self) -> &[BlockId] {
        match self {
            Self::Jump(target, _) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Exit(_) | Self::Return(_) => &[],
        }
    }
}

/// A part of a container, which is given as its root.
type Area = (Reg, Region);

impl Refiner<'_> {
    fn root(&self, register: Reg) -> Reg {
        self.roots.get(register.0 as usize).copied().unwrap_or(register)
    }

    /// Has every reader take these registers in place of those at their indices.
    fn rename(&mut self, replacing: &[Reg]) {
        for block in &mut self.function.blocks {
            block.ops.iter_mut().for_each(|op| rename(&mut op.inputs, replacing));
            rename(block.end.registers_mut(), replacing);
        }
        self.exits[self.notes.exits.clone()]
            .iter_mut()
            .for_each(|exit| rename(&mut exit.registers, replacing));
    }

    fn find_roots(&mut self) {
        self.roots = self.function.each_register();
        for op in self.function.order.iter().flat_map(|&block| &self.function.blocks[block].ops) {
            let (address, root) = match op.kind {
                Kind::Item { .. } | Kind::Integer(IntegerOp::Arithmetic(Arithmetic::Add)) => {
                    (op.outputs[0], self.root(op.inputs[0]))
                }
                Kind::Append { .. } => (op.outputs[1], op.outputs[0]),
                Kind::Runtime(Runtime::Vars | Runtime::StackName) => (op.outputs[0], VARS),
                _ => continue,
            };
            self.roots[address] = root;
        }
    }

    /// What a pure operation reads, given its first input.
    fn source(&self, kind: Kind, address: Reg) -> Option<Area> {
        let region = match kind {
            Kind::Load(_, region, _) => region,
            Kind::Read(_) | Kind::Runtime(Runtime::Member) => Region::Items,
            Kind::Item { .. } | Kind::Field { .. } | Kind::Runtime(Runtime::Find) => Region::Shape,
            Kind::Runtime(Runtime::Vars | Runtime::StackName | Runtime::Contexts) => {
                return Some((VARS, Region::Shape));
            }
            _ => return None,
        };
        Some((self.root(address), region))
    }

    /// What an operation may write.
    fn changes(&self, op: &Op) -> impl Iterator<Item = Area> + use<> {
        let areas = match op.kind {
            Kind::Store(_, region, _) => [Some((self.root(op.inputs[0]), region)), None],
            Kind::Word { .. } | Kind::Call { .. } => {
                [Some((VARS, Region::Shape)), Some((VARS, Region::Items))]
            }
            _ => [None; 2],
        };
        areas.into_iter().flatten()
    }

    /// The blocks on the ways from a loop's header to its one jump back, in order. None if it heads no loop.
    fn body(&self, header: BlockId) -> Option<Vec<BlockId>> {
        let ways = |block: BlockId| self.function.blocks[block].end.successors();
        let rest = &self.function.order[self.rank[header]..];
        let span = &rest[..=rest.iter().rposition(|&block| ways(block) == [header])?];
        let mut inside = vec![false; self.function.blocks.len()];
        for &block in span.iter().rev() {
            // A jump back is this loop's or an inner one's.
            inside[block] = ways(block).iter().any(|&way| inside[way] || self.rank[way] <= self.rank[block]);
        }
        Some(span.iter().copied().filter(|&block| inside[block]).collect())
    }

    fn changes_in(&self, body: &[BlockId]) -> Vec<Area> {
        body.iter()
            .flat_map(|&block| &self.function.blocks[block].ops)
            .flat_map(|op| self.changes(op))
            .collect()
    }
}

/// Whether an operation gives the same again for as long as its source stays. Counts change unseen.
fn is_repeatable(kind: Kind) -> bool {
    kind.is_pure() && !matches!(kind, Kind::CheckFuel | Kind::CheckDepth | Kind::Load(_, Region::Count, _))
}
