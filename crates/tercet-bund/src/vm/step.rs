//! The plain interpreter.

use std::ops::ControlFlow::{Break, Continue};

use tercet_core::Progress;

use super::{Callee, Delayed, Run, Stopped};
use crate::meter;
use crate::optimised::Site;
use crate::plain::{Code, Flat, Instruction, NO_BLOCKS, Op, Pc, routine};
use crate::signal::{Result, underflow, wrong_type};
use crate::term::NOWHERE;
use crate::value::{Lambda, List, Text, Value};
use crate::words::declare::{Accepts, Operand};
use crate::words::{Action, Entry, EntryId, Slots};

/// Where the interpreter goes after an instruction.
enum Flow {
    Next,
    Jump(Pc),
    /// On with whichever frame is innermost now.
    Switch,
}

impl Run<'_> {
    pub(super) fn run(&mut self) -> Stopped<Progress> {
        self.skip_prelude();
        let resumed = self.resume_waiting_word();
        self.proceed(resumed)
    }

    /// Goes on from the `result` of a word.
    pub(super) fn proceed(&mut self, mut result: Result) -> Stopped<Progress> {
        loop {
            let next = match result.and_then(|()| self.interpret()) {
                Ok(()) if self.frames.is_empty() => Break(self.finish()),
                Ok(()) => return Ok(Progress::Paused),
                Err(signal) => self.obey(signal),
            };
            result = match next {
                Continue(next) => next,
                Break(Ok(Progress::Finished(0))) if let Some(word) = self.call.queued.take() => {
                    self.launch_queued(&word)
                }
                Break(outcome) => return outcome,
            };
        }
    }

    fn resume_waiting_word(&mut self) -> Result {
        let Some((word, operands)) = self.waiting.take() else { return Ok(()) };
        let mut operands = operands.into_iter();
        self.call_with(word.entry(), &mut std::array::from_fn(|_| operands.next().unwrap_or(Value::VACANT)))
    }

    /// Runs until the program ends, the slice is used up, or there is a signal.
    #[inline(never)]
    fn interpret(&mut self) -> Result {
        while let Some(frame) = self.frames.last() {
            let (lambda, profile, base, mut pc) =
                (frame.lambda.clone(), frame.profile.clone(), frame.base, frame.pc);
            let flat = lambda.code().assemble()?;
            let (instructions, has_marks) = (&*flat.instructions, self.marks.is_some());
            let mut just_exited = std::mem::take(&mut self.tiers.just_exited);
            loop {
                let instruction = &instructions[pc as usize];
                let is_gate = pc == 0 || matches!(instruction.op, Op::Loop(_));
                if !std::mem::take(&mut just_exited) && is_gate && self.pass_gate(&lambda, pc)? {
                    break;
                }
                self.innermost().pc = pc + 1;
                match (instruction.cost, meter::slice()) {
                    (0, _) => {}
                    (1, slice @ 1..) if !has_marks => meter::set_slice(slice - 1),
                    _ if self.pay_or_pause(lambda.code(), instruction, pc)? => return Ok(()),
                    _ => {}
                }
                let site = profile.as_ref().and_then(|profile| profile.site(pc));
                if let Some(site) = site {
                    self.observe(site);
                }
                match self.step(&instruction.op, &lambda, flat, base, site)? {
                    Flow::Next => pc += 1,
                    Flow::Jump(to) => pc = to,
                    Flow::Switch => break,
                }
            }
        }
        Ok(())
    }

    /// Pays for the instruction at `pc`, or goes back before it and says that the run pauses there.
    #[inline(never)]
    fn pay_or_pause(&mut self, code: &Code, instruction: &Instruction, pc: Pc) -> Result<bool> {
        let slice = meter::slice();
        if self.stops_at_mark(code, instruction.at) || slice <= 0 && meter::get().fuel.left() > 0 {
            self.innermost().pc = pc;
            return Ok(true);
        }
        if instruction.cost == 1 && slice > 0 {
            meter::set_slice(slice - 1);
        } else {
            self.innermost().delayed_at = NOWHERE;
            meter::work_on_term(instruction.cost)?;
        }
        Ok(false)
    }

    #[inline(always)]
    fn step(
        &mut self,
        op: &Op,
        lambda: &Lambda,
        flat: &Flat,
        base: usize,
        site: Option<&Site>,
    ) -> Result<Flow> {
        let constant = |index: u32| &flat.constants[index as usize];
        let name = |index: u32| constant(index).get::<Text>().expect("the assembler stores names as Strings");
        let local = |slot: u32| base + slot as usize;
        match *op {
            Op::Push(index) => self.push(constant(index).clone())?,
            Op::Integer(number) => self.push(i64::from(number))?,
            Op::Closure(index) => {
                let code = Lambda::accept(constant(index).clone())?.code().clone();
                let captures = code.assemble()?.captures.len();
                let closure = Lambda::new(code, self.world.stack.drain_top(captures))?;
                self.push(closure)?;
            }
            Op::List(length) => {
                let list = List::literal(self.world.stack.drain_top(length as usize))?;
                self.push(list)?;
            }
            Op::Local(slot) => self.state.push(self.state.locals[local(slot)].clone())?,
            Op::Move(slot) => {
                let value = self.locals[local(slot)].take();
                self.push(value)?;
            }
            Op::Bind(slot) => self.locals[local(slot)] = self.pop()?,
            Op::Discard => drop(self.pop()?),
            Op::Captured(index) => self.push(lambda.captures()[index as usize].clone())?,
            Op::Forget(run) => {
                flat.dying(run).iter().for_each(|&slot| self.locals[local(slot)] = Value::VACANT)
            }
            Op::Word(word) if self.dictionary.hides_builtins => {
                return self.call_resolved(self.dictionary.resolve(&word.entry().name)?, site);
            }
            Op::Word(word) | Op::Builtin(word) => {
                return self
                    .invoke(word, site)
                    .map(|switched| if switched { Flow::Switch } else { Flow::Next });
            }
            Op::Call(index) => return self.call_resolved(self.dictionary.resolve_text(name(index))?, site),
            Op::Delay(index) if let Some(word) = self.dictionary.hosted.applicative(name(index)) => {
                let callee = self.dictionary.hosted.lambda(word);
                return self.enter(callee).map(|()| Flow::Switch);
            }
            Op::Delay(index) => {
                let at = flat.instructions[self.innermost().pc as usize - 1].at;
                self.world.calls.push(Delayed { name: name(index).clone(), at })?;
            }
            Op::Block | Op::Loop(_) => {}
            Op::Operands(word, blocks) => self.check_operands(word.entry(), blocks, lambda)?,
            Op::Run => {
                let callee = Lambda::accept(self.pop()?)?;
                self.run_lambda(callee)?;
                return Ok(Flow::Switch);
            }
            Op::Jump(to) => return Ok(Flow::Jump(to)),
            Op::Branch(when, to) => {
                if bool::accept(self.pop()?)? == when {
                    return Ok(Flow::Jump(to));
                }
            }
            Op::End => {
                let depth = self.frames.len() - 1;
                self.leave_to(depth);
                return Ok(Flow::Switch);
            }
        }
        Ok(Flow::Next)
    }

    fn call_resolved(&mut self, callee: Callee, site: Option<&Site>) -> Result<Flow> {
        let switched = match callee {
            Callee::Lambda(lambda) => self.run_lambda(lambda).map(|()| true),
            Callee::Builtin(word) => self.invoke(word, site),
        }?;
        Ok(if switched { Flow::Switch } else { Flow::Next })
    }

    /// Starts a frame for a lambda that the innermost frame's last instruction runs.
    pub(super) fn run_lambda(&mut self, lambda: Lambda) -> Result {
        self.observe_callee(&lambda);
        self.enter(lambda)
    }

    /// Calls a built-in word on the stacks, and says whether that started a frame.
    #[inline]
    pub fn invoke(&mut self, word: EntryId, site: Option<&Site>) -> Result<bool> {
        let entry = word.entry();
        if let Action::Expand(_) = entry.word.action {
            return self.run_lambda(routine(word)).map(|()| true);
        }
        let count = entry.word.takes.len();
        self.check_depths(entry, count).map_err(|fault| self.host_word_underflow(entry).unwrap_or(fault))?;
        let mut slots = [const { Value::VACANT }; 4];
        for operand in (0..count).rev() {
            let value = self.world.pile(entry.takes_from_bench(operand)).pop().unwrap_or(Value::VACANT);
            // The slot is vacant, so there is nothing to drop.
            std::mem::forget(std::mem::replace(&mut slots[operand], value));
        }
        if let Some((site, inline)) = site.zip(entry.word.inline) {
            self.observe_container(site, inline, &slots);
        }
        self.call_with(entry, &mut slots)?;
        // The operands and the results have all been taken out.
        std::mem::forget(slots);
        Ok(false)
    }

    #[inline(always)]
    fn call_with(&mut self, entry: &Entry, slots: &mut Slots) -> Result {
        entry.call(self, slots)?;
        for (index, result) in slots[..entry.word.gives.len()].iter_mut().enumerate() {
            self.world.pile(entry.gives_to_bench(index)).push(result.take())?;
        }
        Ok(())
    }

    #[inline]
    fn check_depths(&self, entry: &Entry, operands: usize) -> Result {
        let [on_stack, on_bench] = entry.depths(operands);
        if self.world.stack.len() < on_stack {
            Err(entry.blame(underflow(on_stack, self.world.stack.len(), "stack")))
        } else if self.world.bench.len() < on_bench {
            Err(entry.blame(underflow(on_bench, self.world.bench.len(), "workbench")))
        } else {
            Ok(())
        }
    }

    /// Leaves a control word's operands where they are if they fit, and otherwise faults as any word does.
    #[inline]
    fn check_operands(&mut self, entry: &Entry, first_block: u32, lambda: &Lambda) -> Result {
        let blocks = if first_block == NO_BLOCKS { 0 } else { entry.blocks() };
        let mut operands = entry.word.takes.iter().rev().skip(blocks).enumerate();
        let fits = |(depth, accepts): (usize, &Accepts)| {
            self.world.stack.peek(depth).is_some_and(|value| accepts.tags.has(value.tag()))
        };
        if !entry.dotted && operands.all(fits) {
            return Ok(());
        }
        self.check_operands_with_care(entry, first_block, blocks, lambda)
    }

    #[inline(never)]
    fn check_operands_with_care(
        &mut self,
        entry: &Entry,
        first_block: u32,
        blocks: usize,
        lambda: &Lambda,
    ) -> Result {
        let (count, base) = (entry.word.takes.len() - blocks, self.innermost().base);
        if let Err(underflow) = self.check_depths(entry, count) {
            // A word that underflows pops nothing, not even the lambdas that were never really pushed.
            for terms in lambda.code().assemble()?.blocks.iter().skip(first_block as usize).take(blocks) {
                let block = lambda.reopen(terms, &self.locals[base..], &List::default())?;
                self.push(block)?;
            }
            return self.check_depths(entry, count + blocks).and(Err(underflow));
        }
        let (mut depths, mut misfit) = ([0, 0], None);
        for (operand, accepts) in entry.word.takes[..count].iter().enumerate().rev() {
            let on_bench = entry.takes_from_bench(operand);
            let value = self.world.pile(on_bench).peek(depths[usize::from(on_bench)]);
            depths[usize::from(on_bench)] += 1;
            if let Some(value) = value.filter(|value| !accepts.tags.has(value.tag())) {
                misfit = Some(wrong_type(accepts.name, value));
            }
        }
        let Some(fault) = misfit else { return Ok(()) };
        drop(self.world.stack.drain_top(depths[0]));
        drop(self.world.bench.drain_top(depths[1]));
        Err(entry.blame(fault))
    }
}
