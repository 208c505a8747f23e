//! Ending a run from another thread.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Waker;

use crate::Interrupt;

/// Cancels the runs of one [`Sandbox`](crate::Sandbox), from any thread.
///
/// ```
/// use tercet::{Limit, Program, Sandbox};
///
/// let mut sandbox = Sandbox::new(&Program::bund("{ true } for")?)?;
/// let canceller = sandbox.canceller();
/// std::thread::spawn(move || canceller.cancel());
/// assert_eq!(sandbox.run().unwrap_err().limit(), Some(Limit::Cancelled));
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(Arc<Mutex<Target>>);

#[derive(Debug)]
pub(super) struct Target {
    /// An interrupt fires once, so each cancel is followed by a new one.
    pub interrupt: Interrupt,
    pub waker: Option<Waker>,
}

impl Canceller {
    pub(super) fn new(interrupt: Interrupt) -> Self {
        Self(Arc::new(Mutex::new(Target { interrupt, waker: None })))
    }

    pub(super) fn target(&self) -> MutexGuard<'_, Target> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the run or call that is in progress or paused or, if there is none, the next one. Later ones go ahead.
    pub fn cancel(&self) {
        let mut target = self.target();
        target.interrupt.cancel();
        let waker = target.waker.take();
        drop(target);
        waker.into_iter().for_each(Waker::wake);
    }
}
