//! Makes a [`Trace`] by running guest code on symbols instead of numbers.

mod algebra;
mod control;
mod effects;
mod memory;
mod select;

use foldhash::{HashMap, HashSet};
use tercet_hec::Program;
use tercet_hec::register::{BE, FP, HE, HS, IP, SLOTS, SP, SS, Slot, TOP};

use self::memory::{Cell, Check};
use super::profile::Profile;
use super::trace::{Constants, Edge, Expr, Node, Route, Slots, Step, Test, Trace, Value};

/// No trace has more instructions.
const LONGEST: usize = 400;

/// A trace that is this long, or this unlikely to have got so far, ends where other code joins it.
const LONG: usize = 72;
const UNLIKELY: f32 = 0.2;

/// A loop is unrolled up to so many laps and so much work, if it is this likely to complete a lap.
const MOST_LAPS: usize = 8;
const MOST_UNROLLED: usize = 72;
const LIKELY_LAP: f32 = 0.8;

/// What all the traces of a region are made from.
pub struct Guide<'a> {
    pub program: &'a Program,
    pub profile: &'a Profile,
    pub loop_heads: HashSet<usize>,
    /// Whether to follow branches that were never seen taken.
    pub eager: bool,
}

/// The guest's state in terms of nodes.
#[derive(Clone)]
struct State {
    pc: usize,
    /// As in an [`Edge`].
    fuel: u32,
    refund: Value,
    registers: [Value; SLOTS],
    cells: Vec<Cell>,
}

/// The trace ends with this edge.
struct End(Edge);

#[derive(Clone)]
struct Tracer<'a> {
    guide: &'a Guide<'a>,
    head: usize,
    /// The registers at the head.
    initial: [Value; SLOTS],
    state: State,
    /// The state before the instruction in hand, which an exit goes back to.
    before: State,
    /// How likely a run is to get this far.
    probability: f32,
    nodes: Vec<Expr>,
    numbering: HashMap<Expr, Node>,
    steps: Vec<Step>,
    checks: Vec<Check>,
    /// How many branches have been passed.
    branches: u32,
    /// Two values, those of `$SP` and of `$FP` plus the usual size of the frame, that are probably equal.
    frame_hint: Option<(Value, Value)>,
    pcs: Vec<usize>,
    /// Where in `pcs` the current lap began.
    lap_start: usize,
    laps: usize,
    reads: [f32; SLOTS],
    touched: Slots,
}

/// The trace from `head`, where `constants` hold. A `cold` one copies no code that other traces have.
pub fn trace(guide: &Guide<'_>, head: usize, constants: &Constants, cold: bool) -> Trace {
    let layout = guide.program.layout();
    let initial = std::array::from_fn(|slot| match slot as Slot {
        BE => Value::constant(layout.heap_start() - 1),
        HS => Value::constant(layout.heap_start()),
        HE => Value::constant(layout.stack_start() - 1),
        SS => Value::constant(layout.stack_start()),
        TOP => Value::constant(layout.top()),
        slot => constants.get(slot).map_or(Value::input(slot), Value::constant),
    });
    let state =
        State { pc: head, fuel: 0, refund: Value::constant(0), registers: initial, cells: Vec::new() };
    let mut tracer = Tracer {
        guide,
        head,
        initial,
        before: state.clone(),
        state,
        probability: 1.0,
        nodes: [Expr::Zero].into_iter().chain((0..SLOTS as Slot).map(Expr::Input)).collect(),
        numbering: HashMap::default(),
        steps: Vec::new(),
        checks: Vec::new(),
        branches: 0,
        frame_hint: None,
        pcs: Vec::new(),
        lap_start: 0,
        laps: 0,
        reads: [0.0; SLOTS],
        touched: Slots::default(),
    };
    let End(end) = loop {
        if let Err(end) = tracer.advance(cold) {
            break end;
        }
    };
    tracer.settle_checks();
    let Tracer { nodes, steps, pcs, reads, touched, .. } = tracer;
    Trace { nodes, steps, end, pcs, reads, touched }
}

impl Tracer<'_> {
    /// Takes in the next instruction, unless the trace should end before it.
    fn advance(&mut self, cold: bool) -> Result<(), End> {
        let pc = self.state.pc;
        if !self.pcs.is_empty() && self.ends_before(pc, cold) {
            return Err(End(self.edge(&self.state, Route::Native, self.probability)));
        }
        if let Some(frame) = self.guide.profile.observation(pc).and_then(|observation| observation.frame) {
            let [sp, fp] = [SP, FP].map(|slot| self.state.registers[usize::from(slot)]);
            self.frame_hint = Some((sp, fp.plus(frame)));
        }
        self.forget_old_cells();
        self.pcs.push(pc);
        self.take()
    }

    fn take(&mut self) -> Result<(), End> {
        self.before.clone_from(&self.state);
        let instruction = self.guide.program.instruction(self.state.pc).ok_or_else(|| self.give_up())?;
        self.state.fuel += 1;
        self.state.pc += 1;
        self.execute(&instruction)
    }

    fn ends_before(&mut self, pc: usize, cold: bool) -> bool {
        let length = self.pcs.len();
        if pc == self.head {
            (self.laps, self.lap_start) = (self.laps + 1, length);
            // Many instructions, above all those that only shuffle the stack, leave no work.
            let work = (self.nodes.len() - SLOTS + self.steps.len()).max(length / 3);
            let is_likely =
                self.probability >= LIKELY_LAP.powi(self.laps as i32) && self.probability > UNLIKELY;
            return !is_likely || self.laps == MOST_LAPS || work + work / self.laps > MOST_UNROLLED;
        }
        let has_jumped = self.pcs.last() != Some(&pc.wrapping_sub(1));
        let is_join = has_jumped || self.guide.profile.observation(pc).is_some();
        let has_had_enough = || self.laps == 0 && (cold || length >= LONG || self.probability < UNLIKELY);
        // A procedure may be inlined twice.
        let visits = || self.pcs[self.lap_start..].iter().filter(|&&earlier| earlier == pc).count();
        length >= LONGEST
            || is_join && (self.guide.loop_heads.contains(&pc) || has_had_enough() || visits() >= 2)
    }

    fn read(&mut self, slot: Slot) -> Value {
        if slot == IP {
            return Value::constant(self.guide.program.address(self.before.pc));
        }
        self.touched.insert(slot);
        let value = self.state.registers[usize::from(slot)];
        if let Expr::Input(input) = self.nodes[value.node as usize] {
            let read = &mut self.reads[usize::from(input)];
            *read = read.max(self.probability);
        }
        value
    }

    fn write(&mut self, slot: Slot, value: Value) {
        self.touched.insert(slot);
        self.state.registers[usize::from(slot)] = value;
    }

    fn edge(&self, state: &State, route: Route, probability: f32) -> Edge {
        let registers =
            (0..).zip(state.registers).filter(|&(slot, value)| value != self.initial[usize::from(slot)]);
        let stores = state.cells.iter().filter(|cell| cell.is_pending).map(|cell| cell.store);
        Edge {
            route,
            pc: state.pc,
            fuel: state.fuel,
            refund: state.refund,
            registers: registers.collect(),
            stores: stores.collect(),
            probability,
        }
    }

    /// Leaves the instruction in hand to the interpreter.
    fn give_up(&self) -> End {
        End(self.edge(&self.before, Route::Exit, 0.0))
    }

    /// Leaves the instruction in hand to the interpreter if `test` holds.
    fn give_up_if(&mut self, test: Test) -> Result<(), End> {
        match self.decide(test) {
            Some(true) => return Err(self.give_up()),
            Some(false) => {}
            None => {
                self.steps.push(Step::Leave(test, self.give_up().0));
                self.state = self.assuming(!test);
            }
        }
        Ok(())
    }
}
