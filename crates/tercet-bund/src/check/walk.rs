//! One pass through some code, which follows the depths of the stack and the workbench.

use foldhash::HashMap;
use tercet_core::Diagnostic;

use super::Checker;
use super::depth::{Both, Depth, Effect, PILES};
use super::survey::{Call, is_opaque, may_not_return};
use super::traits::Traits;
use crate::plain::{Code, Flat, Instruction, NO_BLOCKS, Op};
use crate::signal::abridged;
use crate::value::{Lambda, Text};
use crate::words::Breaks;

struct Walk<'a, 'b> {
    checker: &'a mut Checker<'b>,
    flat: &'a Flat,
    is_main: bool,
    pc: usize,
    /// None where no run gets to.
    depths: Option<Both<Depth>>,
    /// The depths with which jumps reach instructions that lie ahead.
    arrivals: HashMap<usize, Vec<Both<Depth>>>,
    /// For each open loop, the depths before it and at its head.
    loops: Vec<[Option<Both<Depth>>; 2]>,
    /// A jump may pass over the instructions before this one.
    skipped_until: usize,
    /// Whether all that ran so far is known, and lets the run go on.
    is_clear: bool,
    needs: Both<i64>,
}

impl Checker<'_> {
    /// The main code starts with empty stacks, and a lambda with any.
    pub(super) fn walk(&mut self, code: &Code, is_main: bool) -> Effect {
        let Some(flat) = code.assembled() else { return Effect::default() };
        let start = Both::<Depth>::default();
        let (arrivals, loops, needs) = Default::default();
        let mut walk = Walk {
            checker: self,
            flat,
            is_main,
            pc: 0,
            depths: Some(start),
            arrivals,
            loops,
            skipped_until: 0,
            is_clear: true,
            needs,
        };
        for (pc, instruction) in flat.instructions.iter().enumerate() {
            walk.pc = pc;
            walk.join(instruction);
            walk.step(instruction);
        }
        Effect { needs: walk.needs, change: [0, 1].map(|pile| walk.depths?[pile].above(start[pile])) }
    }
}

impl Walk<'_, '_> {
    /// Whether every run of this code gets here, unless it faults before.
    fn is_inevitable(&self) -> bool {
        self.is_clear && self.pc >= self.skipped_until
    }

    /// Whether a fault here is an error. A run has only one.
    fn claim_error(&mut self) -> bool {
        let certain = self.is_main && self.is_inevitable();
        self.is_clear &= !certain;
        certain
    }

    #[inline(always)]
    fn step(&mut self, instruction: &Instruction) {
        self.is_clear &= !may_not_return(instruction);
        let (takes, gives) = match instruction.op {
            Op::Push(_) | Op::Integer(_) | Op::Local(_) | Op::Move(_) | Op::Captured(_) => {
                return self.depths.iter_mut().for_each(|[stack, _]| *stack = stack.plus(1));
            }
            Op::Closure(index) => {
                let lambda = self.flat.constants[index as usize].get::<Lambda>();
                (lambda.and_then(|lambda| lambda.code().assembled()).map_or(0, |flat| flat.captures.len()), 1)
            }
            Op::List(length) => (length as usize, 1),
            Op::Bind(_) | Op::Discard | Op::Branch(..) => (1, 0),
            Op::Run => return self.apply(Effect::default(), ""),
            Op::Operands(word, first_block) => {
                let entry = word.entry();
                let blocks = if first_block == NO_BLOCKS { 0 } else { entry.blocks() };
                let operands = entry.depths(entry.word.takes.len() - blocks);
                return self.apply(Effect::of(operands, operands), &entry.name);
            }
            Op::Loop(_) => {
                let head = self.depths.map(|_| [Depth::unknown(self.pc); 2]);
                return self.loops.push([std::mem::replace(&mut self.depths, head), head]);
            }
            Op::Jump(to) if to as usize <= self.pc => return self.close_loop(),
            Op::Jump(to) => {
                self.jump(to as usize);
                self.depths = None;
                return;
            }
            Op::Delay(_) => return self.delay(),
            Op::Word(_) | Op::Builtin(_) | Op::Call(_) => return self.call(),
            Op::Forget(_) | Op::Block | Op::End => return,
        };
        self.apply(Effect::of([takes, 0], [gives, 0]), "");
        if let Op::Branch(_, to) = instruction.op {
            self.jump(to as usize);
        }
    }

    #[inline(always)]
    fn apply(&mut self, effect: Effect, name: &str) {
        self.apply_to(0, effect, name);
        self.apply_to(1, effect, name);
    }

    #[inline(always)]
    fn apply_to(&mut self, pile: usize, effect: Effect, name: &str) {
        let Some(depth) = self.depths.as_ref().map(|depths| depths[pile]) else { return };
        let (needed, mut change) = (effect.needs[pile], effect.change[pile]);
        match depth.above(Depth::default()).filter(|&held| held < needed) {
            Some(held) if self.is_main => {
                self.underflow(name, PILES[pile], needed, held);
                change = None;
            }
            Some(held) if self.is_inevitable() => {
                self.needs[pile] = self.needs[pile].max(needed.saturating_sub(held));
            }
            _ => {}
        }
        if let Some(depths) = &mut self.depths {
            depths[pile] = change.map_or(Depth::unknown(self.pc), |change| depth.plus(change));
        }
    }

    #[cold]
    fn underflow(&mut self, name: &str, pile: &str, needed: i64, held: i64) {
        let (Instruction { at, word, .. }, certain) = (self.flat.instructions[self.pc], self.claim_error());
        self.checker.report(at, certain, |_| {
            let name = word.map_or(name, |word| &word.entry().name);
            let subject = if name.is_empty() { "this".to_owned() } else { format!("`{}`", abridged(name)) };
            let values = if needed == 1 { "value" } else { "values" };
            let message = format!("{subject} needs {needed} {values} on the {pile}, which holds {held} here");
            Diagnostic::error("underflow", message).help("operands come before their word")
        });
    }

    #[inline(always)]
    fn call(&mut self) {
        let survey = self.checker.survey;
        let (name, builtin) = match Call::at(self.flat, self.pc) {
            Some(Call::Named(name, builtin)) => (name, builtin),
            Some(Call::Builtin(entry)) => return self.builtin(entry),
            None => return,
        };
        let is_certain = self.is_main && self.is_inevitable();
        let is_defined = survey.definition(name).is_some_and(|word| !is_certain || word.from < self.pc);
        let is_unsure = !is_certain && survey.may_define(name);
        let (mut effect, hosted) = (None, self.checker.host_effect(name));
        if is_defined {
            // A built-in or host word of the same name may still be in force.
            let is_sure = builtin.is_none() && hosted.is_none() && !is_unsure;
            effect = self.checker.effects.get(name).copied().filter(|_| is_sure);
        } else if let Some(effect) = hosted {
            self.apply(if is_unsure { Effect::default() } else { effect }, name);
            return self.is_clear &= !is_unsure;
        } else if let Some(entry) = builtin {
            return self.builtin(entry);
        } else if !is_unsure {
            let certain = self.claim_error();
            self.checker.unknown_word(self.flat.instructions[self.pc].at, name, certain);
        }
        self.apply(effect.unwrap_or_default(), name);
        self.is_clear &= is_defined && builtin.is_none() && !survey.has_opaque_lambda;
    }

    #[inline(always)]
    fn builtin(&mut self, word: &Traits) {
        self.apply(word.effect, word.name);
        self.is_clear &= !is_opaque(word, self.flat, self.pc);
        if word.never_returns {
            self.depths = None;
        }
    }

    #[inline(always)]
    fn delay(&mut self) {
        let Checker { survey, hosted, .. } = *self.checker;
        if let Op::Delay(name) = self.flat.instructions[self.pc].op
            && let Some(name) = self.flat.constants[name as usize].get::<Text>()
            && hosted.applicative(name).is_some()
        {
            // It runs at once, so a `done` after it runs some other call.
            self.is_clear = false;
            self.apply(Effect::default(), name);
        } else if let Some(Call::Named(name, None)) = Call::delayed(self.flat, self.pc)
            && hosted.index(name).is_none()
            && survey.definition(name).is_none()
            && !survey.may_define(name)
        {
            self.checker.unknown_word(self.flat.instructions[self.pc].at, name, false);
        }
    }

    fn jump(&mut self, to: usize) {
        self.skipped_until = self.skipped_until.max(to);
        self.arrivals.entry(to).or_default().extend(self.depths);
    }

    /// If a turn changes no depth, then whatever leaves the loop is measured from before it.
    fn close_loop(&mut self) {
        let (end, ends) = (self.depths.take(), self.loops.pop());
        let Some([Some(before), Some(head)]) = ends else { return };
        for exit in self.arrivals.get_mut(&(self.pc + 1)).into_iter().flatten() {
            for pile in (0..2).filter(|&pile| end.is_none_or(|end| end[pile] == head[pile])) {
                exit[pile] =
                    exit[pile].above(head[pile]).map_or(exit[pile], |change| before[pile].plus(change));
            }
        }
    }

    /// Merges the ways that lead to an instruction.
    #[inline(always)]
    fn join(&mut self, instruction: &Instruction) {
        let (Op::Forget(_), Some(word)) = (instruction.op, instruction.word) else { return };
        for arrival in self.arrivals.remove(&self.pc).unwrap_or_default() {
            let depths = self.depths.unwrap_or(arrival);
            let (entry, difference) =
                (word.entry(), depths[0].above(arrival[0]).map_or(0, i64::unsigned_abs));
            if difference > 0 && entry.is_control() && entry.word.breaks == Breaks::PassThrough {
                self.checker.report(instruction.at, false, |_| {
                    let message = format!(
                        "the branches of `{}` leave stacks whose depths differ by {difference}",
                        entry.name
                    );
                    Diagnostic::error("branches", message)
                        .help("the words after it find different values in each case")
                });
            }
            let merge = |pile: usize| {
                if depths[pile] == arrival[pile] { depths[pile] } else { Depth::unknown(self.pc) }
            };
            self.depths = Some([0, 1].map(merge));
        }
    }
}
