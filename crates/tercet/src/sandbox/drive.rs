//! How a sandbox starts, pauses and ends its runs and calls.
//!
//! Fuel has two marks. Slices end at the *allowance*, where the machine pauses. Its own budget lies an overdraft
//! beyond that, so an instruction that straddles the allowance completes, as it would have with more fuel.

use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use futures_timer::Delay;
use serde_core::de::value::U8Deserializer;
use serde_core::de::{self, DeserializeOwned};
use tercet_core::Progress;

use super::{Config, Sandbox, surroundings};
use crate::vm::{FIRST_SLICE, Pace, flush};
use crate::{
    Arguments, Cause, Diagnostic, Engine, Error, HostError, Interrupt, Limit, Limits, Options, Program,
    Result, Stop, Vm,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Phase {
    /// The program has not run.
    Fresh,
    Running,
    Calling,
    Idle,
}

/// A machine with its host functions.
#[inline(always)]
pub(super) fn start(program: &Program, config: &Config, interrupt: &Interrupt, allowance: u64) -> Result<Vm> {
    let settings = &config.0;
    let limits =
        Limits { fuel: allowance.checked_add(settings.overdraft), memory: settings.memory, output: None };
    let options =
        Options { limits, interrupt: interrupt.clone(), jit: settings.jit, octopus: Default::default() };
    let mut vm = program.start_with(options, settings.words.clone())?;
    if let Engine::Bund(machine) = &vm.engine {
        machine.check_room()?;
    }
    settings.attachments.iter().for_each(|attach| attach(&mut vm.engine));
    Ok(vm)
}

#[cold]
fn cancelled() -> Error {
    Stop::from(HostError::Limit(Limit::Cancelled)).into()
}

impl Sandbox {
    pub(super) fn begin_run(&mut self) -> Result {
        match self.phase {
            Phase::Running => return Ok(()),
            Phase::Fresh => {}
            Phase::Calling | Phase::Idle => {
                let allowance = self.fuel().unwrap_or(u64::MAX);
                let program = match &self.program {
                    Some(program) => program.clone(),
                    None => Program::Bund(self.vm.bund()?.program().clone()),
                };
                self.vm = start(&program, &self.host.config, &self.host.interrupt, allowance)?;
                (self.allowance, self.phase) = (allowance, Phase::Fresh);
            }
        }
        self.begin(Phase::Running)
    }

    /// Gives the result if the first slice is enough.
    #[inline]
    pub(super) fn begin_call<R: DeserializeOwned>(
        &mut self,
        word: &str,
        arguments: impl Arguments,
    ) -> Result<Option<R>> {
        self.vm.bund()?;
        self.begin(Phase::Calling)?;
        let slice = self.allowance.saturating_sub(self.vm.fuel_used()).min(FIRST_SLICE);
        let called = self.contain(|vm, host| vm.bund()?.call(host, slice, word, arguments))?;
        if matches!(called, Ok(None)) { Ok(None) } else { self.conclude(called) }
    }

    /// Starts the clock, unless a cancel is waiting.
    #[inline(always)]
    fn begin(&mut self, phase: Phase) -> Result {
        self.heed_canceller();
        if self.host.interrupt.is_cancelled() {
            return Err(self.refuse_to_begin());
        }
        if self.phase != Phase::Idle {
            self.host.release();
        }
        if self.timeout.is_some() || self.host.interrupt.deadline.is_some() {
            self.start_clock();
        }
        self.phase = phase;
        Ok(())
    }

    /// A waiting cancel also ends the run or call that is paused.
    #[cold]
    fn refuse_to_begin(&mut self) -> Error {
        match self.phase {
            Phase::Running | Phase::Calling => self.fail(cancelled()),
            Phase::Fresh | Phase::Idle => self.rearm_after(cancelled()),
        }
    }

    fn start_clock(&mut self) {
        self.host.interrupt.deadline = self.timeout.and_then(|time| Instant::now().checked_add(time));
        self.vm.set_deadline(self.host.interrupt.deadline);
    }

    #[inline]
    fn end(&mut self) {
        self.phase = Phase::Idle;
        self.host.release();
    }

    /// Ends a run or call that has its `result`. A cancel that came meanwhile was meant for this one, not the next.
    #[inline(always)]
    fn conclude<T>(&mut self, result: Result<T, Stop>) -> Result<T> {
        self.end();
        match result {
            Ok(_) if self.host.interrupt.is_cancelled() => Err(self.rearm_after(cancelled())),
            result => result.map_err(|stop| self.rearm_after(stop.into())),
        }
    }

    /// Does `work`, in which the embedder's code may panic.
    #[inline]
    fn contain<T>(&mut self, work: impl FnOnce(&mut Vm, &mut surroundings::Surroundings) -> T) -> Result<T> {
        catch_unwind(AssertUnwindSafe(|| work(&mut self.vm, &mut self.host))).map_err(|panic| {
            let error = self.located(Error::of_panic(&*panic));
            self.fail(error)
        })
    }

    #[cold]
    fn located(&mut self, mut error: Error) -> Error {
        self.vm.locate(error.diagnostic_mut());
        error
    }

    /// Ends the run or call for good.
    #[cold]
    fn fail(&mut self, error: Error) -> Error {
        if let Engine::Bund(machine) = &mut self.vm.engine {
            machine.abandon();
        }
        self.end();
        self.rearm_after(error)
    }

    #[inline(always)]
    fn heed_canceller(&mut self) {
        if self.canceller.get().is_some() && !self.heeds_canceller {
            self.take_cancellers_interrupt();
        }
    }

    #[cold]
    fn take_cancellers_interrupt(&mut self) {
        let Some(canceller) = self.canceller.get() else { return };
        let mut interrupt = canceller.target().interrupt.clone();
        interrupt.deadline = self.host.interrupt.deadline;
        self.vm.set_interrupt(&interrupt);
        (self.host.interrupt, self.heeds_canceller) = (interrupt, true);
    }

    /// A cancel is spent once a run or call has ended with an error.
    #[cold]
    fn rearm_after(&mut self, error: Error) -> Error {
        if let Some(canceller) = self.canceller.get().filter(|_| self.host.interrupt.is_cancelled()) {
            canceller.target().interrupt = Interrupt::default();
            self.take_cancellers_interrupt();
        }
        error
    }

    #[cold]
    fn pause(&mut self, error: Error) -> Error {
        match flush(&mut self.host) {
            Ok(()) => self.located(error).resumable(),
            Err(failure) => self.fail(Stop::from(failure).into()),
        }
    }

    /// Runs one slice. Nothing, not even the end, is reported while the machine is in debt.
    fn advance(&mut self, pace: &mut Pace) -> Result<Progress> {
        if !matches!(self.phase, Phase::Running | Phase::Calling) {
            return Err(Error::new(Cause::Fault, Diagnostic::error("value", "no run or call is paused")));
        }
        self.heed_canceller();
        let left = self.allowance.checked_sub(self.vm.fuel_used());
        let progress = match left {
            Some(left) => self.contain(|vm, host| vm.slice(host, pace, left))?,
            None => Ok(Progress::Paused),
        };
        let progress = progress.map_err(|stop| self.fail(stop.into()))?;
        // A slice of no fuel still does what is free, such as ending.
        if self.vm.fuel_used() > self.allowance || left == Some(0) && progress == Progress::Paused {
            return Err(self.pause(Stop::from(HostError::Limit(Limit::Fuel)).into()));
        }
        Ok(progress)
    }

    /// Runs to the end, and gives the exit status.
    pub(super) fn drive(&mut self) -> Result<u8> {
        let mut pace = Pace::default();
        self.host.waker = None;
        loop {
            match self.advance(&mut pace)? {
                Progress::Finished(status) => return Ok(status),
                Progress::Paused => {}
                Progress::Waiting => {
                    let waiting = Diagnostic::error("waiting", "a host function has not answered yet")
                        .help("resume later, or use `run_async` or `call_async`");
                    return Err(self.pause(Error::new(Cause::Waiting, waiting)));
                }
            }
        }
    }

    /// As [`Sandbox::drive`], with one slice for each poll.
    pub(super) async fn drive_async(&mut self) -> Result<u8> {
        let (mut pace, mut alarm) = (Pace::default(), None);
        poll_fn(|task| {
            self.host.waker = Some(task.waker().clone());
            if let Some(canceller) = self.canceller.get() {
                canceller.target().waker = Some(task.waker().clone());
            }
            match self.advance(&mut pace)? {
                Progress::Finished(status) => return Poll::Ready(Ok(status)),
                Progress::Paused => task.waker().wake_by_ref(),
                Progress::Waiting => {
                    flush(&mut self.host).map_err(|failure| self.fail(Stop::from(failure).into()))?;
                    self.wake_at_deadline(&mut alarm, task);
                }
            }
            Poll::Pending
        })
        .await
    }

    fn wake_at_deadline(&self, alarm: &mut Option<Delay>, task: &mut Context<'_>) {
        let Some(deadline) = self.host.interrupt.deadline else { return };
        let timer = alarm.get_or_insert_with(|| surroundings::timer(deadline - Instant::now()));
        if Pin::new(timer).poll(task).is_ready() {
            task.waker().wake_by_ref();
        }
    }

    /// Ends a run or call that has finished, and gives its result.
    pub(super) fn deliver<R: DeserializeOwned>(&mut self, status: u8) -> Result<R> {
        let flushed = flush(&mut self.host);
        let result = match self.phase {
            Phase::Calling => self.contain(|vm, _| vm.bund()?.results(status))?,
            _ => R::deserialize(U8Deserializer::new(status)).map_err(|error: de::value::Error| {
                Stop::Fault(Box::new(Diagnostic::error(
                    "type",
                    format!("a run gives its exit status: {error}"),
                )))
            }),
        };
        self.conclude(flushed.map_err(Stop::from).and(result))
    }
}
