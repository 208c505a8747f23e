//! The host of a sandbox.

use std::pin::Pin;
use std::task::{Context, Waker};
use std::time::Duration;

use futures_timer::Delay;

use super::Config;
use crate::error::in_library_terms;
use crate::host::{Capture, System, wait};
use crate::{Host, HostError, Interrupt, Limit, Reply, Request};

/// The longest that a timer is set for. Adding more to the clock could overflow.
const AGES: Duration = Duration::from_secs(1 << 32);

pub(super) struct Surroundings {
    pub config: Config,
    pub interrupt: Interrupt,
    pub capture: Capture,
    /// The task to wake, while the run is async.
    pub waker: Option<Waker>,
    /// Serves one run or call, from its first need of the real system.
    system: Option<Box<System>>,
    /// The guest's sleep in an async run.
    sleep: Option<Delay>,
}

impl Surroundings {
    pub fn new(config: Config, interrupt: Interrupt) -> Self {
        Self { config, interrupt, capture: Capture::default(), waker: None, system: None, sleep: None }
    }

    /// Closes what the run or call has opened.
    #[inline]
    pub fn release(&mut self) {
        if self.system.is_some() || self.sleep.is_some() {
            std::hint::cold_path();
            (self.system, self.sleep) = (None, None);
        }
    }

    #[inline(never)]
    fn check_interrupt(&self) -> Result<(), Limit> {
        self.interrupt.check()
    }

    fn ask_system(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        let new = || {
            // A canceller that is made while the run is paused takes this flag.
            self.interrupt = self.interrupt.with_flag();
            Box::new(System::new(self.interrupt.clone(), self.config.0.grants.clone(), Vec::new()))
        };
        self.system.get_or_insert_with(new).call(request).map_err(|error| match error {
            HostError::Denied(message) => HostError::Denied(in_library_terms(message)),
            other => other,
        })
    }

    fn sleep(&mut self, time: Duration) -> Result<Reply, HostError> {
        crate::vm::flush(self)?;
        let Some(waker) = &self.waker else {
            return wait::sleep(&self.interrupt, time).map(|()| Reply::Done);
        };
        let mut timer = self.sleep.take().unwrap_or_else(|| timer(time));
        if Pin::new(&mut timer).poll(&mut Context::from_waker(waker)).is_ready() {
            return Ok(Reply::Done);
        }
        self.sleep = Some(timer);
        Err(HostError::Pending)
    }
}

/// A timer that works on any executor.
pub(super) fn timer(time: Duration) -> Delay {
    Delay::new(time.min(AGES))
}

impl Host for Surroundings {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        let settings = &self.config.0;
        match request {
            Request::Power(_) => self.ask_system(request),
            Request::Write(..) | Request::Flush(_) | Request::Read | Request::Interactive
                if settings.inherits_streams =>
            {
                self.ask_system(request)
            }
            Request::Write(stream, bytes) => {
                let room = settings.max_output - self.capture.output.len() - self.capture.errors.len();
                self.capture.sink(stream).extend_from_slice(&bytes[..bytes.len().min(room)]);
                if bytes.len() <= room { Ok(Reply::Done) } else { Err(Limit::Output.into()) }
            }
            Request::Sleep(time) => self.sleep(time),
            Request::Arguments => Ok(Reply::Texts(settings.arguments.clone())),
            _ => self.capture.call(request),
        }
    }

    #[inline]
    fn admit_function(&mut self) -> Result<&Waker, HostError> {
        if self.interrupt.is_cancelled() || self.interrupt.deadline.is_some() {
            self.check_interrupt()?;
        }
        Ok(self.waker.as_ref().unwrap_or(Waker::noop()))
    }
}
