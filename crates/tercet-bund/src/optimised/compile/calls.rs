//! Running lambdas: inlined where they are small, and as functions of the unit where they are not.

use std::rc::Rc;
use std::sync::Arc;

use super::flow::{Edge, MOST_PREFETCHED, OpenLoop};
use super::state::{Fact, Frame, Hold, Val, Virtual};
use super::{Compiler, Ended, Known, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{End, Kind, Reg, Region, Register, Relation, Test};
use crate::optimised::runtime::Runtime;
use crate::plain::{Code, Pc};
use crate::value::{Lambda, Tag, Value, layout};
use crate::vm::Callee;

/// The frames that one function may have.
pub const MOST_FRAMES: usize = 16;

/// Once a unit covers so many instructions, only tiny words are inlined.
const INLINING_BUDGET: usize = 1500;

/// The values that a function gives in registers, which is what every processor has room for.
const MOST_RESULTS: usize = 3;

/// What a function takes and gives in registers, deepest first. All else goes by the real stack.
pub struct Signature {
    lambda: Lambda,
    parameters: Vec<Option<Fact>>,
    /// None while no way to return is known.
    results: Option<Vec<Fact>>,
    /// Whether callers must have all their values on the real stacks.
    touches: bool,
    /// Whether it has touched those in this pass.
    pub touched_now: bool,
}

/// A call whose base case is being inlined.
pub struct Shortcut {
    /// The state before the call.
    before: Virtual,
    /// The paths that have gone back to that state, in order to make the call after all.
    abandoned: Vec<Edge>,
}

impl Compiler<'_> {
    /// The index of some code among the known, if it has been assembled.
    pub(super) fn know(&mut self, code: &Arc<Code>) -> Option<usize> {
        code.assembled()?;
        let known = &mut self.guesses.known;
        known.iter().position(|known| Arc::ptr_eq(&known.code, code)).or_else(|| {
            known.push(Known { code: code.clone(), profile: self.vm.tiers.profile(code) });
            Some(known.len() - 1)
        })
    }

    pub(super) fn call_named(&mut self, name: &str) -> Step {
        match self.vm.dictionary.assume(name) {
            Some(Callee::Builtin(word)) => self.builtin(word.entry()),
            Some(Callee::Lambda(lambda)) => self.run_pinned(&lambda, None),
            None => {
                self.unit.provisional = true;
                Err(self.exit(Reason::Unsupported))
            }
        }
    }

    /// Runs a lambda that outlives the unit, in place of the top of the stack or workbench, if that is given.
    pub(super) fn run_pinned(&mut self, lambda: &Lambda, instead_of: Option<bool>) -> Step {
        let lambda = self.constant_of(lambda.as_ref(), Hold::Pinned);
        self.run(lambda, instead_of)
    }

    /// Pops a Lambda and runs it. One that is not known is tested against those that were seen here.
    pub(super) fn run_top(&mut self, bench: bool) -> Step {
        self.need(bench, 1)?;
        let lambda = self.require(self.state.peek(bench, 0), Tag::Lambda.into())?;
        if lambda.fact.code.is_some() {
            return self.run(lambda, Some(bench));
        }
        let (callees, complete) = self.site(0).map_or((Vec::new(), false), |site| site.callees());
        let identity = self.load(Region::Shape, lambda.bits, layout::EXTRA);
        let mut returned = Vec::new();
        for (index, callee) in callees.iter().enumerate() {
            let test = Test::new(Relation::Equal, identity, self.constant(Arc::as_ptr(callee).addr() as u64));
            let is_only_one_left = complete && index + 1 == callees.len();
            let other =
                if is_only_one_left { self.guard(test).map(|()| None)? } else { Some(self.fork(test)) };
            let code = self.know(callee);
            self.state.update(lambda.id, |lambda| lambda.fact.code = code);
            if self.run(self.state.peek(bench, 0), Some(bench)).is_ok() {
                returned.push(self.suspend());
            }
            let Some(other) = other else { return self.merge(returned) };
            self.resume(other);
        }
        self.exit(Reason::Unsupported);
        self.merge(returned)
    }

    /// Runs a lambda, in place of the top of the stack or workbench if that is given.
    fn run(&mut self, lambda: Val, instead_of: Option<bool>) -> Step {
        self.abandon_shortcut()?;
        let Some(code) = lambda.fact.code else { return Err(self.exit(Reason::Unsupported)) };
        let Known { code: body, profile } = &self.guesses.known[code];
        profile.watch(body);
        let length = self.guesses.known[code].flat().instructions.len();
        let constant = self.known_value(lambda).filter(|_| matches!(lambda.hold, Hold::Free | Hold::Pinned));
        let constant = constant.and_then(|value| value.get::<Lambda>().cloned());
        let nesting = self.state.frames.iter().filter(|frame| frame.code == code).count();
        let worthwhile = match nesting {
            // A word that calls itself gains most from a few copies in the function that it becomes.
            1.. => {
                self.signature.is_some()
                    && length << nesting <= 160
                    && self.instructions < INLINING_BUDGET / 2
            }
            0 => length <= 24 || length <= 400 && self.instructions < INLINING_BUDGET,
        };
        // A function cannot be specialised on the lambdas that it takes, which is all that a routine works on.
        let is_routine = body_is_routine(&self.guesses.known[code]);
        let inline = self.state.frames.len() < MOST_FRAMES
            && (worthwhile || is_routine || constant.is_none() && nesting == 0);
        if !inline {
            let constant = constant.ok_or_else(|| self.exit(Reason::Unsupported))?;
            let has_base_case = nesting > 0 && length <= 80 && instead_of.is_none();
            if has_base_case && self.shortcut.is_none() && self.state.frames.len() < MOST_FRAMES {
                return self.call_unless_trivial(constant, lambda, code);
            }
            return self.call(constant, instead_of);
        }
        self.inline_frame(lambda, code, instead_of)
    }

    /// Inlines the paths through a recursive word that call nothing, and calls it on the others.
    fn call_unless_trivial(&mut self, constant: Lambda, lambda: Val, code: usize) -> Step {
        self.shortcut = Some(Shortcut { before: self.state.clone(), abandoned: Vec::new() });
        let mut paths = Vec::from_iter(self.inline_frame(lambda, code, None).is_ok().then(|| self.suspend()));
        let abandoned = self.shortcut.take().map(|shortcut| shortcut.abandoned).unwrap_or_default();
        if self.merge(abandoned).and_then(|()| self.call(constant, None)).is_ok() {
            paths.push(self.suspend());
        }
        self.merge(paths)
    }

    /// Ends a path of a [`Shortcut`] that has turned out not to be short, if it has changed nothing yet.
    pub(super) fn abandon_shortcut(&mut self) -> Step {
        let Some(mut shortcut) = self.shortcut.take() else { return Ok(()) };
        let is_untouched = shortcut.before.effects == self.state.effects;
        if is_untouched {
            self.state = shortcut.before.clone();
            shortcut.abandoned.push(self.suspend());
        }
        self.shortcut = Some(shortcut);
        if is_untouched { Err(Ended) } else { Ok(()) }
    }

    fn inline_frame(&mut self, lambda: Val, code: usize, instead_of: Option<bool>) -> Step {
        self.state.hand.push(lambda);
        instead_of.into_iter().for_each(|bench| self.drop_top(bench));
        self.commit();
        let lambda = self.state.hand.pop().unwrap_or(lambda);
        self.state.frames.push(Frame::new(lambda, code, 0));
        crate::term::nested(|| self.frame(Pc::MAX))?;
        self.end_frame();
        Ok(())
    }

    /// Runs the innermost frame's `End`.
    fn end_frame(&mut self) {
        let (known, pc) = self.here();
        self.state.cost = known.flat().instructions[pc as usize].cost.into();
        self.commit();
        while let Some((_, local)) = self.innermost().locals.pop_first() {
            self.discard(local);
        }
        if let Some(frame) = self.state.frames.pop() {
            self.discard(frame.lambda);
        }
    }

    /// Calls the function of a lambda that outlives the unit.
    fn call(&mut self, lambda: Lambda, instead_of: Option<bool>) -> Step {
        let signatures = &mut self.guesses.signatures;
        let index =
            signatures.iter().position(|known| known.lambda.as_ref().words() == lambda.as_ref().words());
        let index = index.unwrap_or_else(|| {
            signatures.push(Signature {
                lambda: lambda.clone(),
                parameters: Vec::new(),
                results: None,
                touches: false,
                touched_now: false,
            });
            signatures.len() - 1
        });
        let (count, touches) = (signatures[index].parameters.len(), signatures[index].touches);
        let extra = [false, true].map(|bench| usize::from(instead_of == Some(bench)));
        let profile = self.vm.tiers.profile(lambda.code());
        self.fetch(false, count + extra[0], &Reason::Prefetch(Rc::downgrade(&profile)))?;
        if touches {
            self.flush_all([count + extra[0], extra[1]])?;
        }
        instead_of.into_iter().for_each(|bench| self.drop_top(bench));
        self.state.expect_to_share();
        let mut arguments = Vec::new();
        for parameter in (0..count).rev() {
            let value = self.pop(false);
            let known = &mut self.guesses.signatures[index].parameters[parameter];
            let fact = known.unwrap_or(value.fact).join(value.fact).loosened();
            self.unstable |= known.replace(fact).is_some_and(|known| known != fact);
            arguments.splice(..0, self.argument(value, fact));
        }
        let function = 1 + self.called.iter().position(|&called| called == index).unwrap_or_else(|| {
            self.called.push(index);
            self.called.len() - 1
        });
        let results = self.guesses.signatures[index].results.clone();
        let facts: Vec<_> = results.iter().flatten().map(|&fact| (fact, false)).collect();
        self.call_out(|cost| Kind::Call { function, cost }, &arguments, &facts, Reason::Unwind);
        if results.is_none() { Err(self.exit(Reason::Unreached)) } else { Ok(()) }
    }

    /// Emits a call of a word or a function, whose operands are gone. Each result goes to the stack or workbench.
    pub(super) fn call_out(
        &mut self,
        kind: impl Fn(u32) -> Kind,
        inputs: &[Reg],
        results: &[(Fact, bool)],
        failure: Reason,
    ) {
        self.commit();
        let kind = kind(std::mem::take(&mut self.state.owed));
        let (failed, mut outputs) = (self.snapshot(failure), Vec::new());
        for &(fact, bench) in results {
            let (result, registers) = self.fresh(fact, matches!(kind, Kind::Word { .. }));
            self.state.piles[usize::from(bench)].values.push(result);
            outputs.extend(registers);
        }
        let low = self.snapshot(Reason::Fuel);
        self.push_op(kind, inputs, &outputs, &[failed, low]);
        self.state.unchecked = 0;
    }

    /// Prepares for code that uses the real stacks, to which all but so many operands go.
    pub(super) fn flush_all(&mut self, operands: [usize; 2]) -> Step {
        self.flush(false, operands[0])?;
        self.flush(true, operands[1])?;
        self.flush_delayed()?;
        self.note_real_stacks();
        self.begin_epoch();
        Ok(())
    }

    /// Compiles the function with this signature.
    pub(super) fn callee(&mut self, index: usize) {
        self.begin_function(Some(index));
        let signature = &mut self.guesses.signatures[index];
        signature.touched_now = false;
        let (lambda, parameters) = (signature.lambda.clone(), signature.parameters.clone());
        for fact in parameters.into_iter().flatten() {
            let parameter = self.parameter(0, fact, false);
            self.state.piles[0].values.push(parameter);
        }
        let lambda = self.constant_of(lambda.as_ref(), Hold::Pinned);
        let code = lambda.fact.code.expect("only known code is called");
        self.state.frames.push(Frame::new(lambda, code, 0));
        let too_deep = self.snapshot(Reason::Depth);
        self.push_op(Kind::CheckDepth, &[], &[], &[too_deep]);
        self.check_fuel();
        self.loops.push(OpenLoop::for_function(&self.state));
        let _: Step = self.frame(Pc::MAX).and_then(|()| self.give_results(index));

        let deficit = self.loops.first().map_or(0, |function| function.deficit(0));
        let signature = &mut self.guesses.signatures[index];
        let may_take_more = signature.parameters.len() + deficit <= MOST_PREFETCHED
            && !self.guesses.known[code].profile.distrusts_prefetch.get();
        if deficit > 0 && may_take_more {
            signature.parameters.splice(..0, vec![None; deficit]);
            (signature.results, signature.touches, self.unstable) = (None, false, true);
        } else if signature.touched_now && !signature.touches {
            (signature.touches, self.unstable) = (true, true);
        }
        let results = signature.results.iter().flatten();
        let registers = |fact: &Fact| match fact.tag() {
            Some(Tag::Float) => &[Register::Float][..],
            Some(_) => &[Register::Word],
            None => &[Register::Word; 2],
        };
        self.function.results = results.flat_map(registers).copied().collect();
        self.end_function();
    }

    fn give_results(&mut self, index: usize) -> Step {
        let guessed = self.guesses.signatures[index].results.clone();
        let count = self.state.piles[0].values.len().min(guessed.as_ref().map_or(MOST_RESULTS, Vec::len));
        self.flush(false, count)?;
        self.flush(true, 0)?;
        self.flush_delayed()?;
        self.end_frame();
        self.state.expect_to_share();
        let (mut facts, mut results) = (Vec::new(), Vec::new());
        for depth in 0..count {
            let value = self.pop(false);
            let earlier = guessed.as_ref().map_or(value.fact, |guessed| guessed[guessed.len() - 1 - depth]);
            facts.insert(0, earlier.join(value.fact).loosened());
            results.splice(..0, self.argument(value, facts[0]));
        }
        self.unstable |= guessed.as_ref() != Some(&facts);
        self.guesses.signatures[index].results = Some(facts);
        self.spend(self.state.owed);
        Err::<(), Ended>(self.end_block(End::Return(results)))
    }

    /// Pops what a constant lambda captures, and pushes the closure.
    pub(super) fn closure(&mut self, prototype: &Value) -> Step {
        let prototype = self.constant_of(prototype, Hold::Pinned);
        let code = prototype.fact.code.ok_or_else(|| self.exit(Reason::Unsupported))?;
        let captures = self.guesses.known[code].flat().captures.len();
        self.need(false, captures)?;
        let count = self.constant(captures as u64);
        let closure = self.allocate(Runtime::NewClosure, [prototype.bits, count], prototype.fact)?;
        for index in (0..captures).rev() {
            let value = self.pop(false);
            let words = self.give(value);
            self.store_value(closure.bits, layout::CAPTURES + index as i32 * layout::VALUE, words);
        }
        self.state.piles[0].values.push(closure);
        Ok(())
    }

    pub(super) fn captured(&mut self, lambda: Val, index: u32) -> Step {
        let value = match self.known_value(lambda).as_deref().and_then(Value::get::<Lambda>) {
            Some(constant) => self.constant_of(&constant.captures()[index as usize], lambda.lend()),
            None => {
                self.read(lambda.bits, layout::CAPTURES + index as i32 * layout::VALUE, lambda.lend(), false)
            }
        };
        self.state.piles[0].values.push(value);
        Ok(())
    }
}

fn body_is_routine(known: &Known) -> bool {
    known.flat().instructions[0].word.is_some()
}
