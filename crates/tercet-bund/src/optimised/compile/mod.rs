//! Plain form to register form, by running the code on values that stand for registers.
//!
//! Stack shuffles and locals vanish, since they only move such values about. What a loop carries, and what a
//! function takes and gives, is not known until its end. So a pass guesses, widens each guess that proves too
//! narrow, and is repeated until none does.

mod calls;
mod carry;
mod cells;
mod containers;
mod counts;
mod dispatch;
mod drafts;
mod emit;
mod flow;
mod guards;
mod loops;
mod numbers;
mod stacks;
mod state;
mod words;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, Weak};

pub use calls::MOST_FRAMES;
use calls::{Shortcut, Signature, Taken};
use flow::Edge;
use foldhash::HashMap;
use loops::{LoopGuess, OpenLoop};
use state::{Fact, Frame, Hold, Val, Virtual};

use super::exit::{Image, Reason};
use super::ir::{BlockId, End, Function, Reg, Register, Test, Unit};
use super::refine::{Notes, refine};
use super::runtime::SPILL_WORDS;
use super::{Profile, Site};
use crate::plain::{Code, Flat, Op, Pc, Slot};
use crate::term::nested;
use crate::value::{Tag, Tags};
use crate::vm::Run;

/// The instructions that one unit may cover. Native compilation grows faster than that number.
const MOST_INSTRUCTIONS: usize = 4000;

/// The values that may be in registers at once, so that every exit fits the spill area.
const MOST_VALUES: usize = SPILL_WORDS / 2 - 16;

/// The locals, bound or not, that one function's frames may have. An exit makes room for those of every call at
/// once, beyond the memory cap.
const MOST_LOCALS: usize = 1024;
/// The registers, jump arguments and values in exits that a unit may have, so that it compiles quickly.
const MOST_WEIGHT: usize = 24_000;

/// What a jump's argument weighs. Cranelift's register allocator finds those the hardest.
const ARGUMENT_WEIGHT: usize = 6;

const MOST_PASSES: usize = 40;

pub struct Compiled {
    /// One for each exit.
    pub images: Box<[Image]>,
    /// Whether it goes on in the frame of a loop. The unit of a word runs before that has a frame.
    pub has_frame: bool,
    /// Whether it exits at a name that may have settled by the time it is compiled again.
    pub provisional: bool,
    /// The locals that the unit takes from its frame, with the tags that they may have.
    pub locals: Vec<(Slot, Tags)>,
    /// Its size, as so many operations.
    pub ops: usize,
    /// The unit tells code by its address, which these keep from being used again.
    _identities: Vec<Weak<Code>>,
}

/// The block has been ended, so nothing can follow on this path.
#[derive(Clone, Copy)]
struct Ended;

type Step<T = ()> = Result<T, Ended>;

/// Code that the unit covers.
#[derive(Clone)]
struct Known {
    code: Arc<Code>,
    profile: Rc<Profile>,
}

impl Known {
    fn flat(&self) -> &Flat {
        self.code.assembled().expect("only assembled code becomes known")
    }

    /// Whether its loops and functions may still take and test values ahead of need.
    fn may_prefetch(&self) -> bool {
        !self.profile.distrusts_prefetch.get()
    }

    /// The reason to exit if that fails.
    fn failed_prefetch(&self) -> Reason {
        Reason::Prefetch(Rc::downgrade(&self.profile))
    }
}

/// What passes hand on to one another.
#[derive(Default)]
struct Guesses {
    known: Vec<Known>,
    /// By the function, and the code and position of each frame.
    loops: HashMap<Vec<usize>, LoopGuess>,
    signatures: Vec<Signature>,
}

/// One pass.
struct Compiler<'a> {
    vm: Run<'a>,
    guesses: &'a mut Guesses,
    /// Whether code that has never run is compiled too.
    blind: bool,
    /// Whether a guess was widened.
    unstable: bool,
    unit: Unit,
    images: Vec<Image>,
    has_frame: bool,
    provisional: bool,
    /// The signature of each function after the first.
    called: Vec<usize>,
    /// For each function so far, and for the one being compiled.
    notes: Vec<Notes>,
    instructions: usize,
    weight: usize,
    next_id: u32,
    // The function being compiled:
    signature: Option<usize>,
    function: Function,
    block: BlockId,
    state: Virtual,
    constants: HashMap<u64, Reg>,
    /// The test that each Bool came from.
    tests: HashMap<Reg, Test>,
    loops: Vec<OpenLoop>,
    /// Where the current word's fast path gives up, if that is expected to happen.
    detours: Option<Vec<Edge>>,
    shortcut: Option<Shortcut>,
}

/// Compiles the word or loop at whose start the innermost frame stands. `seen` is widened by its locals.
pub fn compile(
    vm: &mut Run<'_>,
    start: Pc,
    seen: &mut Vec<(Slot, Tags)>,
    blind: bool,
) -> Option<(Unit, Compiled)> {
    let frame = vm.frames.last()?;
    let root = Known { code: frame.lambda.code().clone(), profile: frame.profile.clone()? };
    let end = if let Op::Loop(end) = root.flat().instructions[start as usize].op { end } else { Pc::MAX };
    let mut locals = Vec::new();
    for slot in mentioned(root.flat(), start, end) {
        let tag = vm.locals[frame.base + slot as usize].tag();
        let earlier =
            seen.iter().find(|earlier| earlier.0 == slot).map_or_else(Tags::default, |earlier| earlier.1);
        locals.extend((tag != Tag::Vacant).then(|| (slot, earlier.or(Fact::of(tag).loosened().tags))));
        if locals.len() > MOST_VALUES / 2 {
            return None;
        }
    }
    seen.clone_from(&locals);
    let mut guesses = Guesses { known: vec![root], ..Guesses::default() };
    let (unit, compiled, weight) =
        (0..MOST_PASSES).take_while(|_| crate::meter::poll().is_ok()).find_map(|_| {
            nested(|| {
                Compiler::new(vm.reborrow(), &mut guesses, blind, end != Pc::MAX).pass(start, end, &locals)
            })
        })?;
    // Paths that were under way when the limit was reached have added to the weight.
    let is_light = weight <= 2 * MOST_WEIGHT;
    // Native code writes an exit's registers unchecked, so that must not rest on `MOST_VALUES` alone.
    let exits_fit = unit.exits.iter().all(|exit| exit.registers.len() <= SPILL_WORDS);
    (is_light && exits_fit).then_some((unit, compiled))
}

/// The locals that the instructions from `start` up to `end` use. The others can stay in their frame.
fn mentioned(flat: &Flat, start: Pc, end: Pc) -> Vec<Slot> {
    let mut slots = Vec::new();
    // No local is bound at the start of a lambda.
    let covered = if start == 0 { &[] } else { &flat.instructions[start as usize..end as usize] };
    for instruction in covered {
        match instruction.op {
            Op::Local(slot) | Op::Move(slot) | Op::Bind(slot) => slots.push(slot),
            Op::Forget(run) => slots.extend(flat.dying(run)),
            _ => {}
        }
    }
    slots.sort_unstable();
    slots.dedup();
    slots
}

impl<'a> Compiler<'a> {
    fn new(vm: Run<'a>, guesses: &'a mut Guesses, blind: bool, has_frame: bool) -> Self {
        let (unit, called, function, state, constants, tests, loops) = Default::default();
        Self {
            vm,
            guesses,
            blind,
            unstable: false,
            unit,
            images: Vec::new(),
            has_frame,
            provisional: false,
            called,
            notes: Vec::new(),
            instructions: 0,
            weight: 0,
            next_id: 0,
            signature: None,
            function,
            block: 0,
            state,
            constants,
            tests,
            loops,
            detours: None,
            shortcut: None,
        }
    }

    /// The unit and its weight, if no guess had to change.
    fn pass(mut self, start: Pc, end: Pc, locals: &[(Slot, Tags)]) -> Option<(Unit, Compiled, usize)> {
        self.begin_function(None);
        let lambda = self.parameter(0, Fact { code: Some(0), ..Fact::of(Tag::Lambda) }, false);
        let mut frame = Frame::new(Val { hold: Hold::Pinned, ..lambda }, 0, start);
        for &(slot, tags) in locals {
            frame.locals.insert(slot, self.parameter(0, Fact::among(tags), true));
        }
        self.state.frames.push(frame);
        let _: Step<Ended> = self.frame(end).and_then(|()| {
            if self.has_frame {
                return Ok(self.exit(Reason::Finished));
            }
            self.flush_all([0, 0])?;
            self.end_frame();
            Ok(self.exit(Reason::Returned))
        });
        self.end_function();
        while let Some(&signature) = self.called.get(self.unit.functions.len() - 1) {
            self.callee(signature);
        }
        if self.unstable {
            return None;
        }
        for (function, notes) in self.unit.functions.iter_mut().zip(&self.notes) {
            refine(function, &mut self.unit.exits, notes);
        }
        self.unit.margin = self.unit.margin.max(1);
        let blocks = self.unit.functions.iter().flat_map(|function| &function.blocks);
        let compiled = Compiled {
            images: self.images.into(),
            has_frame: self.has_frame,
            provisional: self.provisional,
            locals: locals.to_vec(),
            ops: blocks.map(|block| block.ops.len() + 1).sum::<usize>() + self.weight / 16,
            _identities: self.guesses.known.iter().map(|known| Arc::downgrade(&known.code)).collect(),
        };
        Some((self.unit, compiled, self.weight))
    }

    fn begin_function(&mut self, signature: Option<usize>) {
        (self.signature, self.state) = (signature, Virtual::default());
        self.notes.push(Notes { exits: self.unit.exits.len()..0, ..Notes::default() });
        self.constants.clear();
        self.tests.clear();
        self.loops.clear();
        // The first register is a constant, so that a value can stand in for none.
        self.constant(0);
        self.block = self.new_block();
        self.function.order.push(self.block);
    }

    fn end_function(&mut self) {
        self.notes[self.unit.functions.len()].exits.end = self.unit.exits.len();
        self.unit.functions.push(std::mem::take(&mut self.function));
    }

    fn innermost(&mut self) -> &mut Frame {
        self.state.frames.last_mut().expect("code runs in a frame")
    }

    /// The innermost frame's code, and its next instruction.
    fn here(&self) -> (&Known, Pc) {
        let frame = self.state.frames.last().expect("code runs in a frame");
        (&self.guesses.known[frame.code], frame.pc)
    }

    /// What was seen before the next instruction, or `ahead` of it.
    fn site(&self, ahead: Pc) -> Option<&Site> {
        let (known, pc) = self.here();
        known.profile.site(pc + ahead).filter(|site| site.was_reached())
    }

    fn seen(&self, bench: bool, depth: usize) -> Tags {
        self.site(0).map_or(Tags::ANY, |site| site.seen(bench, depth))
    }

    /// Compiles the innermost frame until it stands before its `End`, or at `end`.
    fn frame(&mut self, end: Pc) -> Step {
        let (known, outer_loops) = (self.here().0.clone(), self.loops.len());
        let mut ahead: BTreeMap<Pc, Vec<Edge>> = BTreeMap::new();
        let mut path = Ok(());
        let result = loop {
            let next = path.is_ok().then(|| self.here().1);
            if let Some(joining) =
                ahead.first_entry().filter(|first| next.is_none_or(|next| *first.key() <= next))
            {
                let (target, mut edges) = joining.remove_entry();
                edges.extend(self.suspend_after(path));
                self.close_loops(outer_loops, target);
                path = self.merge(edges);
                continue;
            }
            let Some(pc) = next else { break Err(Ended) };
            if pc >= end || known.flat().instructions[pc as usize].op == Op::End {
                break Ok(());
            }
            path = self.instruction(&known, pc, &mut ahead);
        };
        self.loops.truncate(outer_loops);
        result
    }

    fn instruction(&mut self, known: &Known, pc: Pc, ahead: &mut BTreeMap<Pc, Vec<Edge>>) -> Step {
        let (flat, instruction) = (known.flat(), known.flat().instructions[pc as usize]);
        self.instructions += 1;
        if !self.blind && self.site(0).is_none() {
            return Err(self.exit(Reason::Unreached));
        } else if self.instructions > MOST_INSTRUCTIONS
            || self.weight > MOST_WEIGHT
            || self.state.size() > MOST_VALUES
            || self.added_locals() > MOST_LOCALS
            || self.vm.keeps_plain(&known.code, instruction)
        {
            return Err(self.exit(Reason::Unsupported));
        }
        self.state.cost = instruction.cost.min(1).into();
        self.surcharge(instruction.cost.saturating_sub(1).into());
        self.speculate(false, 0)?;
        let lambda = self.innermost().lambda;
        let name =
            |index: u32| flat.constants[index as usize].get::<crate::value::Text>().map_or("", |name| name);
        match instruction.op {
            Op::Push(index) => {
                let constant = self.constant_in(lambda, &flat.constants[index as usize]);
                self.state.push(false, constant);
            }
            Op::Integer(number) => {
                let constant = self.literal(number.into());
                self.state.push(false, constant);
            }
            Op::Closure(index) => self.closure(&flat.constants[index as usize])?,
            Op::List(length) => self.list_literal(length as usize)?,
            Op::Local(slot) | Op::Move(slot) => {
                let locals = &mut self.innermost().locals;
                let value = if instruction.op == Op::Move(slot) {
                    locals.remove(&slot)
                } else {
                    locals.get(&slot).copied()
                };
                let value = value.ok_or_else(|| self.exit(Reason::Unsupported))?;
                self.state.push(false, value);
            }
            Op::Bind(slot) => {
                self.need(false, 1)?;
                let value = self.pop(false);
                let earlier = self.innermost().locals.insert(slot, value);
                earlier.into_iter().for_each(|earlier| self.discard(earlier));
            }
            Op::Discard => {
                self.need(false, 1)?;
                self.drop_top(false);
            }
            Op::Captured(index) => self.captured(lambda, index)?,
            Op::Forget(run) => {
                flat.dying(run).iter().for_each(|&slot| self.forget(self.state.frames.len() - 1, slot))
            }
            Op::Word(word) => return self.call_named(&word.entry().name),
            Op::Builtin(word) => return self.builtin(word.entry()),
            Op::Call(index) => return self.call_named(name(index)),
            Op::Delay(index) if let Some(word) = self.vm.dictionary.hosted.applicative(name(index)) => {
                let callee = self.vm.dictionary.hosted.lambda(word);
                return self.run_pinned(&callee, Taken::Nothing);
            }
            Op::Delay(index) => {
                let name = self.constant_in(lambda, &flat.constants[index as usize]);
                self.state.delayed.push((name, instruction.at));
            }
            Op::Block | Op::End => {}
            Op::Operands(word, blocks) => self.check_operands(word.entry(), blocks)?,
            Op::Run => return self.run_top(false),
            Op::Jump(to) => {
                self.advance(to);
                if to <= pc {
                    return Err(self.repeat());
                }
                ahead.entry(to).or_default().push(self.suspend());
                return Err(Ended);
            }
            Op::Branch(when, to) => return self.branch(when, to, ahead),
            Op::Loop(end) => self.begin_loop(end)?,
        }
        self.commit();
        Ok(())
    }

    /// The locals of this function's frames, but for the one that the unit starts in.
    fn added_locals(&self) -> usize {
        let added = self.state.frames.iter().skip(self.signature.is_none().into());
        added.map(|frame| self.guesses.known[frame.code].flat().locals as usize).sum()
    }

    /// Adds to the fuel of the current instruction. A debugger's machine counts one unit for each step instead.
    fn surcharge(&mut self, units: u32) {
        self.state.cost += if self.vm.marks.is_some() { 0 } else { units };
    }

    /// Counts the current instruction as done. Exits after this go on with the next one.
    fn commit(&mut self) {
        self.advance(self.here().1 + 1);
    }

    fn advance(&mut self, to: Pc) {
        let cost = std::mem::take(&mut self.state.cost);
        self.state.owed += cost;
        self.state.unchecked += cost;
        self.unit.margin = self.unit.margin.max(self.state.unchecked.into());
        self.innermost().pc = to;
        if std::mem::take(&mut self.state.runs_delayed)
            && let Some((name, at)) = self.state.delayed.pop()
        {
            self.innermost().delayed_at = at;
            self.discard(name);
        }
    }

    fn new_block(&mut self) -> BlockId {
        self.function.blocks.push(Default::default());
        self.function.blocks.len() - 1
    }

    fn end_block(&mut self, end: End) -> Ended {
        self.function.blocks[self.block].end = end;
        Ended
    }

    fn register(&mut self, register: Register) -> Reg {
        self.weight += 1;
        self.function.registers.push(register);
        Reg(self.function.registers.len() as u32 - 1)
    }
}
