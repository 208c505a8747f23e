//! Replaces an unpredictable branch: runs both of its arms, and selects the results.

use tercet_hec::opcode::{Effect, IntegerOp};
use tercet_hec::register::{FP, File, SP};

use super::super::trace::{Expr, Step, Store, Test, Value};
use super::memory::Cell;
use super::{State, Tracer};

/// The most instructions in an arm, and the most values in which the arms may differ.
const LONGEST_ARM: usize = 8;
const MOST_SELECTIONS: usize = 6;

impl Tracer<'_> {
    /// Tells whether the branch to `destination` could be replaced. If not, nothing has changed.
    pub(super) fn select(&mut self, taken: Test, destination: usize) -> bool {
        let starts = [destination, self.state.pc];
        let [jumped, fell] = starts.map(|start| self.clone().arm(start, LONGEST_ARM));
        let meeting = jumped
            .iter()
            .enumerate()
            .find_map(|(x, pc)| Some([x, fell.iter().position(|other| other == pc)?]));
        let Some(lengths) = meeting else { return false };
        let mut trial = self.clone();
        let arms = [0, 1].map(|arm| {
            trial.state = self.state.clone();
            let reached = trial.arm(starts[arm], lengths[arm]);
            (reached.len() > lengths[arm]).then(|| trial.state.clone())
        });
        let [Some(x), Some(y)] = arms else { return false };
        let succeeded = trial.merge(taken, [x, y]).is_some() && trial.has_only_loaded(self.steps.len());
        if succeeded {
            trial.pcs.extend(jumped[..lengths[0]].iter().chain(&fell[..lengths[1]]));
            *self = trial;
        }
        succeeded
    }

    /// Whether the steps from `start` on may run even if the guest would not have got to them.
    fn has_only_loaded(&self, start: usize) -> bool {
        let is_load = |node: u32| matches!(self.nodes[node as usize], Expr::Load { .. });
        self.steps[start..].iter().all(|step| matches!(*step, Step::Pin(node) if is_load(node)))
    }

    /// Runs up to `most` harmless instructions from `start`, and gives each place that it reached.
    fn arm(&mut self, start: usize, most: usize) -> Vec<usize> {
        let (steps, mut reached) = (self.steps.len(), vec![start]);
        self.state.pc = start;
        while reached.len() <= most {
            let pc = self.state.pc;
            let effect = self.guide.program.opcode(pc).map(|opcode| opcode.effect());
            let branches = matches!(effect, Some(Effect::JumpIfEqual(_) | Effect::GotoIfZero));
            let loops = pc == self.head || self.guide.loop_heads.contains(&pc);
            if branches || loops || self.take().is_err() || !self.has_only_loaded(steps) {
                break;
            }
            reached.push(self.state.pc);
        }
        reached
    }

    /// Makes the state that is the first of `arms` if `taken` holds, and else the second.
    fn merge(&mut self, taken: Test, mut arms: [State; 2]) -> Option<()> {
        // What one arm writes, the other writes back unchanged.
        for (arm, other) in [(0, 1), (1, 0)] {
            self.state = arms[other].clone();
            for Cell { store, zone, .. } in arms[arm].cells.iter().filter(|cell| cell.is_pending) {
                self.read_cell((store.address, zone.clone()), store.width, File::Integer);
            }
            arms[other] = self.state.clone();
        }
        let [x, y] = arms;
        let nodes = self.nodes.len();
        self.state = State { cells: Vec::new(), fuel: x.fuel.max(y.fuel), ..x.clone() };
        for (slot, (x, y)) in (0..).zip(x.registers.into_iter().zip(y.registers)) {
            // A selection of reals is a branch again, and one of stack pointers hides every cell.
            if x != y && (File::of(slot) != File::Integer || matches!(slot, SP | FP)) {
                return None;
            }
            self.state.registers[usize::from(slot)] = self.either(taken, x, y);
        }
        for cell in &x.cells {
            let Some(other) = y.cells.iter().find(|other| other.is_at(cell.store.address, cell.store.width))
            else {
                continue;
            };
            let store =
                Store { value: self.either(taken, cell.store.value, other.store.value), ..cell.store };
            self.state.cells.push(Cell {
                store,
                is_pending: cell.is_pending || other.is_pending,
                ..cell.clone()
            });
        }
        let [x_spared, y_spared] = [&x, &y].map(|arm| Value::constant((self.state.fuel - arm.fuel).into()));
        let spared = self.either(taken, x_spared, y_spared);
        self.state.refund = self.integer(IntegerOp::Add, x.refund, spared);
        (self.nodes.len() - nodes <= MOST_SELECTIONS + 2).then_some(())
    }

    fn either(&mut self, test: Test, x: Value, y: Value) -> Value {
        if x == y { x } else { self.pure(Expr::Select(test, x, y)) }
    }
}
