//! Running lambdas: inlined where they are small, and as functions of the unit where they are not.

use std::sync::Arc;

use super::flow::Edge;
use super::loops::{MOST_PREFETCHED, OpenLoop};
use super::state::{Fact, Frame, Hold, Val, Virtual};
use super::{Compiler, Ended, Known, Step};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{End, Kind, Reg, Register};
use crate::plain::{Code, Pc};
use crate::value::{Lambda, Tag, Value, layout};
use crate::vm::Callee;

/// The frames that one function may have.
pub const MOST_FRAMES: usize = 16;

/// Each may need a pass or two to settle what it takes and gives.
const MOST_FUNCTIONS: usize = 16;

/// Once a unit covers so many instructions, only tiny words are inlined.
const INLINING_BUDGET: usize = 1500;

/// The values that a function gives in registers, which is what every processor has room for.
const MOST_RESULTS: usize = 3;

/// What a function takes and gives in registers, deepest first. All else goes by the real stack.
#[derive(Default)]
pub struct Signature {
    code: usize,
    /// Absent if it takes any closure of that code.
    lambda: Option<Lambda>,
    parameters: Vec<Option<Fact>>,
    /// None while no way to return is known.
    results: Option<Vec<Fact>>,
    /// Whether callers must have all their values on the real stacks.
    touches: bool,
    /// Whether it has touched those in this pass.
    pub touched_now: bool,
}

impl Signature {
    fn take_more(&mut self, count: usize) {
        self.parameters.splice(..0, vec![None; count]);
        (self.results, self.touches) = (None, false);
    }
}

/// What an instruction takes away as it runs a lambda.
#[derive(Clone, Copy, PartialEq)]
pub enum Taken {
    Nothing,
    /// The top of the stack or, if true, of the workbench.
    Top(bool),
    /// The short key beneath an object.
    Key,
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
            Some(Callee::Lambda(lambda)) => self.run_pinned(&lambda, Taken::Nothing),
            None => {
                self.provisional = true;
                Err(self.exit(Reason::Unsupported))
            }
        }
    }

    /// Runs a lambda that outlives the unit.
    pub(super) fn run_pinned(&mut self, lambda: &Lambda, taken: Taken) -> Step {
        let lambda = self.constant_of(lambda.as_ref(), Hold::Pinned);
        self.run(lambda, taken)
    }

    fn nesting(&self, code: usize) -> usize {
        self.state.frames.iter().filter(|frame| frame.code == code).count()
    }

    /// Whether code may be inlined where it cannot be called.
    pub(super) fn can_nest(&self, code: usize) -> bool {
        self.state.frames.len() < MOST_FRAMES && self.nesting(code) < 2
    }

    pub(super) fn run(&mut self, lambda: Val, taken: Taken) -> Step {
        self.abandon_shortcut()?;
        let Some(code) = lambda.fact.code else { return Err(self.exit(Reason::Unsupported)) };
        let known = &self.guesses.known[code];
        known.profile.watch(&known.code);
        let (length, nesting) = (known.flat().instructions.len(), self.nesting(code));
        let worthwhile = match nesting {
            // A function cannot be specialised on the lambdas that it takes, which is all that a routine works on.
            0 | 1 if body_is_routine(known) => true,
            // A word that calls itself gains most from a few copies in the function that it becomes.
            1.. => {
                self.signature.is_some()
                    && length << nesting <= 160
                    && self.instructions < INLINING_BUDGET / 2
                    && self.callees().0.len() <= 1
            }
            0 => length <= 24 || length <= 400 && self.instructions < INLINING_BUDGET,
        };
        let has_room = self.state.frames.len() < MOST_FRAMES;
        let has_base_case = nesting > 0 && length <= 80 && taken == Taken::Nothing;
        if has_room && worthwhile {
            self.inline_frame(lambda, code, taken)
        } else if has_room && has_base_case && self.shortcut.is_none() {
            self.call_unless_trivial(lambda, code)
        } else {
            self.call(lambda, code, taken)
        }
    }

    /// Inlines the paths through a recursive word that call nothing, and calls it on the others.
    fn call_unless_trivial(&mut self, lambda: Val, code: usize) -> Step {
        self.shortcut = Some(Shortcut { before: self.state.clone(), abandoned: Vec::new() });
        let inlined = self.inline_frame(lambda, code, Taken::Nothing);
        let mut paths = Vec::from_iter(self.suspend_after(inlined));
        let abandoned = self.shortcut.take().map(|shortcut| shortcut.abandoned).unwrap_or_default();
        let called = self.merge(abandoned).and_then(|()| self.call(lambda, code, Taken::Nothing));
        paths.extend(self.suspend_after(called));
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

    pub(super) fn take(&mut self, taken: Taken) {
        match taken {
            Taken::Nothing => {}
            Taken::Top(bench) => self.drop_top(bench),
            Taken::Key => {
                let values = &mut self.state.piles[0].values;
                values.remove(values.len() - 2);
            }
        }
    }

    fn inline_frame(&mut self, lambda: Val, code: usize, taken: Taken) -> Step {
        // In hand, the lambda keeps its count when its place is taken away.
        self.state.hand.push(lambda);
        self.take(taken);
        self.commit();
        let lambda = self.state.hand.pop().expect("it was put there above");
        self.enter(lambda, code)
    }

    /// Inlines a lambda's frame.
    pub(super) fn enter(&mut self, lambda: Val, code: usize) -> Step {
        let known = &self.guesses.known[code];
        known.profile.watch(&known.code);
        self.state.frames.push(Frame::new(lambda, code, 0));
        crate::term::nested(|| self.frame(Pc::MAX))?;
        self.end_frame();
        Ok(())
    }

    /// Runs the innermost frame's `End`.
    pub(super) fn end_frame(&mut self) {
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

    /// Calls the function of a lambda. Unless the lambda outlives the unit, it is the first argument.
    fn call(&mut self, lambda: Val, code: usize, taken: Taken) -> Step {
        let constant = self.known_value(lambda).filter(|_| matches!(lambda.hold, Hold::Free | Hold::Pinned));
        let constant = constant.and_then(|value| value.get::<Lambda>().cloned());
        let (is_closure, index) = (constant.is_none(), self.signature_of(code, constant));
        if index >= MOST_FUNCTIONS {
            return Err(self.exit(Reason::Unsupported));
        }
        let signature = &mut self.guesses.signatures[index];
        // The object lies above the key, so it cannot go to the real stack before the key is gone.
        if taken == Taken::Key && signature.parameters.is_empty() {
            signature.take_more(1);
            self.unstable = true;
        }
        let (count, touches) = (signature.parameters.len(), signature.touches);
        let on_stack = count + usize::from(matches!(taken, Taken::Top(false) | Taken::Key));
        self.state.hand.push(lambda);
        self.realise(lambda)?;
        self.fetch(false, on_stack, &self.guesses.known[code].failed_prefetch())?;
        self.realise_top(false, on_stack)?;
        if touches {
            self.flush_all([on_stack, usize::from(taken == Taken::Top(true))])?;
        }
        self.take(taken);
        self.state.expect_to_share();
        let lambda = self.state.hand.pop().expect("it was put there above");
        let mut arguments = if is_closure { self.argument(lambda, lambda.fact) } else { Vec::new() };
        let first = arguments.len();
        for parameter in (0..count).rev() {
            let value = self.pop(false);
            let known = &mut self.guesses.signatures[index].parameters[parameter];
            let fact = known.unwrap_or(value.fact).join(value.fact).loosened();
            self.unstable |= known.replace(fact).is_some_and(|known| known != fact);
            arguments.splice(first..first, self.argument(value, fact));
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

    fn signature_of(&mut self, code: usize, lambda: Option<Lambda>) -> usize {
        let words = |lambda: &Option<Lambda>| lambda.as_ref().map(|lambda| lambda.as_ref().words());
        let signatures = &mut self.guesses.signatures;
        let index =
            signatures.iter().position(|known| known.code == code && words(&known.lambda) == words(&lambda));
        index.unwrap_or_else(|| {
            signatures.push(Signature { code, lambda, ..Signature::default() });
            signatures.len() - 1
        })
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
            self.state.push(bench, result);
            outputs.extend(registers);
        }
        let low = self.snapshot(Reason::Fuel);
        self.push_op(kind, inputs, &outputs, &[failed, low]);
        self.state.unchecked = 0;
    }

    /// Compiles the function with this signature.
    pub(super) fn callee(&mut self, index: usize) {
        self.begin_function(Some(index));
        let signature = &mut self.guesses.signatures[index];
        signature.touched_now = false;
        let (code, lambda, parameters) =
            (signature.code, signature.lambda.clone(), signature.parameters.clone());
        let lambda = match lambda {
            Some(lambda) => self.constant_of(lambda.as_ref(), Hold::Pinned),
            None => self.parameter(0, Fact { code: Some(code), ..Fact::of(Tag::Lambda) }, false),
        };
        for fact in parameters.into_iter().flatten() {
            let parameter = self.parameter(0, fact, false);
            self.state.push(false, parameter);
        }
        self.state.frames.push(Frame::new(lambda, code, 0));
        let too_deep = self.snapshot(Reason::Depth);
        self.push_op(Kind::CheckDepth, &[], &[], &[too_deep]);
        self.check_fuel();
        self.loops.push(OpenLoop::for_function(&self.state));
        let _: Step = self.frame(Pc::MAX).and_then(|()| self.give_results(index));

        let deficit = self.loops.first().map_or(0, |function| function.deficit(0));
        let signature = &mut self.guesses.signatures[index];
        let may_take_more = signature.parameters.len() + deficit <= MOST_PREFETCHED
            && self.guesses.known[code].may_prefetch();
        if deficit > 0 && may_take_more {
            signature.take_more(deficit);
            self.unstable = true;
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
        self.realise_top(false, count)?;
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
        Err(self.end_block(End::Return(results)))
    }

    pub(super) fn captured(&mut self, lambda: Val, index: u32) -> Step {
        let value = match self.known_value(lambda).as_deref().and_then(Value::get::<Lambda>) {
            Some(constant) => self.constant_in(lambda, &constant.captures()[index as usize]),
            None if let Some(captures) = self.parts(lambda) => captures[index as usize],
            None => {
                self.read(lambda.bits, layout::CAPTURES + index as i32 * layout::VALUE, lambda.lend(), false)
            }
        };
        self.state.push(false, value);
        Ok(())
    }
}

fn body_is_routine(known: &Known) -> bool {
    known.flat().instructions[0].word.is_some()
}
