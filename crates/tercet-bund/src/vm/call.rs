//! An embedder's call of one word. It starts on a stack that holds only its arguments, and what it leaves there
//! is its result.

use std::time::Instant;

use serde_core::de::DeserializeOwned;
use tercet_core::{Host, Interrupt, Progress, Stop};

use super::session::{Stopped, stop};
use super::{Callee, Ring, Run, State, Vm};
use crate::embed::{Arguments, Stack, from_value};
use crate::meter::{self, Lent};
use crate::signal::{Kind, Result};
use crate::value::{List, Text, Value};

/// The call in progress, if there is one.
#[derive(Default)]
pub(super) struct Call {
    /// The word, until the program has run and it can start.
    pub queued: Option<Text>,
    /// The stack that it started on.
    home: Option<Text>,
    /// The arguments before it starts, and after that what its stack held earlier.
    aside: Ring,
}

impl State {
    /// Goes back to the stack that the call started on, and gives the results in place of its earlier values.
    #[inline]
    fn end_call(&mut self) -> Result {
        while self.world.open_contexts() > 0 {
            self.world.close_context();
        }
        if let Some(home) = self.call.home.take() {
            if *self.world.name() != home {
                self.world.enter(&home)?;
            }
            std::mem::swap(&mut self.world.stack, &mut self.call.aside);
        }
        Ok(())
    }

    #[inline]
    fn results<R: DeserializeOwned>(&mut self) -> Result<R> {
        self.end_call()?;
        let count = self.call.aside.len();
        let results = match count {
            0 | 1 => self.call.aside.pop().unwrap_or(Value::NONE),
            _ => List::collect(std::mem::take(&mut self.call.aside).drain().map(Ok))?.into(),
        };
        from_value(&results).map_err(|error| match count {
            1 => error.0.about("the result"),
            _ => error.0.about(&format!("the word left {count} values")),
        })
    }
}

impl Run<'_> {
    /// Starts the word that was queued.
    #[inline]
    pub(super) fn launch(&mut self, word: &Text) -> Result {
        let State { world, call, .. } = &mut *self.state;
        std::mem::swap(&mut world.stack, &mut call.aside);
        call.home = Some(world.name().clone());
        match self.dictionary.resolve(word)? {
            Callee::Lambda(lambda) => self.enter(lambda),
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
        if self.state.as_ref().is_some_and(|state| state.call.home.is_some() || !state.call.aside.is_empty())
        {
            self.give_up_call();
        }
        self.outcome = None;
        self.meter.fuel.begin_slice(slice);
        let mut entered = self.entered(host)?;
        let run = &mut entered.run;
        run.call.queued = None;
        let pushed = arguments.push_on(&mut Stack(&mut run.call.aside));
        pushed.map_err(|error| stop(error.0.about("an argument")))?;
        run.call.queued = Some(Text::new(word).map_err(stop)?);
        match run.run() {
            Ok(Progress::Finished(0)) if meter::slice() >= 0 => run.results().map(Some).map_err(stop),
            Ok(Progress::Paused | Progress::Waiting) => Ok(None),
            outcome => {
                drop(entered);
                self.outcome = Some(outcome);
                Ok(None)
            }
        }
    }

    /// A call that has not started leaves the program to go on.
    #[cold]
    fn give_up_call(&mut self) {
        let Some(state) = &mut self.state else { return };
        if state.call.home.is_some() {
            return self.abandon();
        }
        let _meter = Lent::new(&mut self.meter, &mut self.interrupt);
        state.call = Call::default();
    }

    /// Removes the top of the current stack, if it is a `T`.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Stopped<T> {
        self.metered(|state| Ok(Stack(&mut state.world.stack).pop()?))
    }

    /// Ends a call that has finished with `status`, and gives what it left: None, one value, or a List of several.
    pub fn results<R: DeserializeOwned>(&mut self, status: u8) -> Stopped<R> {
        self.metered(|state| match status {
            0 => state.results(),
            _ => {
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
                state.world.stack = Ring::default();
            }
            let ended = state.end_call();
            state.call = Call::default();
            ended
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
        self.interrupt = Some(interrupt);
    }

    /// Changes when the run's time is up.
    #[inline]
    pub fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.interrupt.iter_mut().for_each(|interrupt| interrupt.deadline = deadline);
    }
}
