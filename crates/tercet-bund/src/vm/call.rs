//! An embedder's call of one word. It starts on a stack that holds only its arguments, and what it leaves there
//! is its result.

use std::time::Instant;

use serde_core::de::DeserializeOwned;
use tercet_core::{Host, Interrupt, Progress, Stop};

use super::{Callee, Entered, Outcome, Ring, Run, State, Stopped, Vm, no_room_to_start};
use crate::embed::{Arguments, Stack, from_value};
use crate::meter::{self, Lent};
use crate::signal::{Kind, Result, Signal};
use crate::value::{List, Text, Value};

/// The call in progress, if there is one.
#[derive(Default)]
pub(super) struct Call {
    /// The word, until the program has run and it can start.
    pub queued: Option<Text>,
    /// The stack that it started on.
    home: Option<Text>,
    /// The arguments while it is queued, and after that what its stack held earlier.
    aside: Ring,
}

impl State {
    /// Closes the contexts that an `exit` or a fault has left open.
    #[inline(always)]
    fn close_contexts(&mut self) {
        while self.world.open_contexts() > 0 {
            std::hint::cold_path();
            self.world.close_context();
        }
    }

    /// Goes back to the stack that the call started on, which is made anew if the word has dropped it.
    #[inline(always)]
    fn return_home(&mut self) -> Result {
        self.close_contexts();
        match self.call.home.take() {
            Some(home) if self.world.name().as_ref().words() != home.as_ref().words() => {
                std::hint::cold_path();
                self.world.enter(&home).inspect_err(|_| self.call.aside = Ring::default())
            }
            _ => Ok(()),
        }
    }

    #[inline(always)]
    fn results<R: DeserializeOwned>(&mut self) -> Result<R> {
        self.return_home()?;
        let (stack, aside) = (&mut self.world.stack, &mut self.call.aside);
        let count = stack.len();
        let results = match count {
            0 | 1 => Ok(stack.pop().unwrap_or(Value::NONE)),
            _ => List::collect(std::mem::take(stack).drain().map(Ok)).map(Value::from),
        };
        if !aside.is_empty() {
            std::mem::swap(stack, aside);
        }
        from_value(&results?).map_err(|error| match count {
            1 => error.0.about("the result"),
            _ => error.0.about(&format!("the word left {count} values")),
        })
    }

    /// Forgets the call, and gives its stack back what that held before.
    #[cold]
    fn drop_call(&mut self) -> Result {
        if self.call.home.is_some() {
            self.return_home()?;
            self.world.stack = std::mem::take(&mut self.call.aside);
        }
        self.call = Call::default();
        Ok(())
    }
}

/// How far a call has got in its first slice.
enum Started {
    /// The word has returned, and the slice was enough to pay for it.
    Returned,
    /// It has paused, waits, or has ended in some other way.
    Otherwise,
}

impl Run<'_> {
    /// Runs what is left of the program, and then the word. A run that is over leaves its `outcome`.
    #[inline(always)]
    fn start_call(
        &mut self,
        word: &str,
        arguments: impl Arguments,
        outcome: &mut Outcome,
    ) -> Result<Started> {
        let push = |ring: &mut Ring| {
            arguments.push_on(&mut Stack(ring)).map_err(|error| error.0.about("an argument"))
        };
        self.skip_prelude();
        if !self.frames.is_empty() {
            match self.run() {
                Ok(Progress::Finished(0)) => {}
                Ok(Progress::Paused | Progress::Waiting) => {
                    push(&mut self.call.aside)?;
                    // Whether the word must wait is no choice of the caller's, so it costs no fuel.
                    self.call.queued = Some(meter::for_free(|| Text::new(word))?);
                    return Ok(Started::Otherwise);
                }
                ended => {
                    *outcome = Some(ended);
                    return Ok(Started::Otherwise);
                }
            }
        }
        self.close_contexts();
        let State { world, call, .. } = &mut *self.state;
        if !world.stack.is_empty() {
            std::mem::swap(&mut world.stack, &mut call.aside);
        }
        call.home = Some(world.name().clone());
        push(&mut world.stack)?;
        let launched = self.launch(word);
        if launched.is_ok() && self.frames.is_empty() && !self.has_loose_ends() && meter::slice() >= 0 {
            return Ok(Started::Returned);
        }
        Ok(self.go_on_with_call(launched, outcome))
    }

    #[inline(never)]
    fn go_on_with_call(&mut self, launched: Result, outcome: &mut Outcome) -> Started {
        match self.proceed(launched) {
            Ok(Progress::Finished(0)) if meter::slice() >= 0 => return Started::Returned,
            Ok(Progress::Paused | Progress::Waiting) => {}
            ended => *outcome = Some(ended),
        }
        Started::Otherwise
    }

    pub(super) fn launch_queued(&mut self, word: &str) -> Result {
        self.close_contexts();
        let State { world, call, .. } = &mut *self.state;
        std::mem::swap(&mut world.stack, &mut call.aside);
        call.home = Some(world.name().clone());
        self.launch(word)
    }

    #[inline(always)]
    fn launch(&mut self, word: &str) -> Result {
        match self.tiers.shortcut(word) {
            Some(shortcut) => self.start(shortcut),
            None => self.launch_by_name(word),
        }
    }

    #[inline(never)]
    fn launch_by_name(&mut self, word: &str) -> Result {
        let short = Text::short(word);
        match short
            .map_or_else(|| self.dictionary.resolve(word), |name| self.dictionary.resolve_text(&name))?
        {
            Callee::Lambda(lambda) => self.enter_and_remember(word, lambda),
            Callee::Builtin(word) => self.invoke(word, None).map(drop),
        }
    }
}

impl Vm {
    /// Calls a word, once the program has run to its end. An earlier call that is paused is given up.
    ///
    /// It gives the result if one slice is enough. Otherwise the caller goes on with
    /// [`Machine::run`](tercet_core::Machine::run), and then takes the [`Vm::results`].
    #[inline]
    pub fn call<R: DeserializeOwned>(
        &mut self,
        host: &mut dyn Host,
        slice: u64,
        word: &str,
        arguments: impl Arguments,
    ) -> Stopped<Option<R>> {
        match self.state.as_deref().map(|state| &state.call) {
            Some(Call { home: Some(_), .. }) => self.abandon(),
            Some(Call { queued: Some(_), .. }) => self.metered(State::drop_call)?,
            _ => {}
        }
        self.outcome = None;
        let Entered { run, outcome, .. } = &mut self.entered(host)?;
        meter::begin_slice(slice);
        match run.start_call(word, arguments, outcome) {
            Ok(Started::Returned) => run.results().map(Some).map_err(Signal::into_stop),
            Ok(Started::Otherwise) => Ok(None),
            Err(refusal) => Err(run.drop_call().err().unwrap_or(refusal).into_stop()),
        }
    }

    /// Removes the top of the current stack, if it is a `T`. That is no part of a run, so nothing interrupts it.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Stopped<T> {
        let (state, never) = (self.state.as_mut().ok_or_else(no_room_to_start)?, Interrupt::NO_FLAG);
        let _meter = Lent::new(&mut self.meter.fuel, &mut self.meter.memory, &never);
        Stack(&mut state.world.stack).pop().map_err(|error| error.0.into_stop())
    }

    /// Ends a call that has finished with `status`, and gives what it left: None, one value, or a List of several.
    pub fn results<R: DeserializeOwned>(&mut self, status: u8) -> Stopped<R> {
        self.metered(|state| match status {
            0 => state.results(),
            _ => {
                state.drop_call()?;
                Err(Kind::Value.fault(format!("the program gave no result, but exited with status {status}")))
            }
        })
    }

    /// Gives up the run or call that has failed or is paused, and frees its stack and frames.
    pub fn abandon(&mut self) {
        self.outcome = None;
        // Only a machine with no memory for a state, or for a stack that its call dropped, can fail here.
        let _: Stopped<()> = self.metered(|state| {
            state.leave_all();
            state.frames.shrink_to(0);
            state.locals.shrink_to(0);
            state.world.calls = Default::default();
            if state.call.home.is_none() {
                state.close_contexts();
                state.world.stack = Ring::default();
            }
            state.drop_call()
        });
    }

    /// Adds the place and the call chain to what stops the machine between two instructions.
    pub fn locate(&mut self, stop: &mut Stop) {
        let (Stop::Fault(diagnostic) | Stop::Limit(_, diagnostic)) = stop;
        if let Some(state) = &mut self.state {
            *diagnostic = state.report(std::mem::take(diagnostic));
        }
    }

    /// Changes the most fuel that the machine may ever use. The budgets of `isolate` stay within it.
    #[inline]
    pub fn set_budget(&mut self, budget: u64) {
        self.meter.fuel.set_budget(self.state.as_mut().map_or(budget, |state| state.rebudget(budget)));
    }

    /// The fuel used so far.
    #[inline]
    pub fn fuel_used(&self) -> u64 {
        self.meter.fuel.used()
    }

    /// Changes what ends the run from outside.
    pub fn set_interrupt(&mut self, interrupt: Interrupt) {
        self.interrupt = interrupt;
    }

    /// Changes when the run's time is up.
    #[inline]
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.interrupt.deadline = deadline;
    }
}
