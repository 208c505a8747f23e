//! What ends a run from outside.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering, fence};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::Limit;

/// A deadline, and a flag that any thread may raise. Clones share the flag.
#[derive(Clone, Debug)]
pub struct Interrupt {
    flag: Option<Arc<Flag>>,
    /// When the run's time is up.
    pub deadline: Option<Instant>,
    /// Whether the process ends with the run, so that an interrupted machine may leave a huge value unfreed.
    pub ends_process: bool,
}

/// A further reason to end a run, which is asked wherever the deadline is.
pub trait Watch: Send + std::fmt::Debug {
    /// Fails if the run should end. It is called often, so it must be quick.
    fn check(&mut self) -> Result<(), Limit>;
}

#[derive(Debug, Default)]
struct Flag {
    raised: AtomicBool,
    /// Whether the alarm holds a byte.
    rung: AtomicBool,
    /// Wakes whoever waits in the kernel. The first wait opens it.
    alarm: OnceLock<(PipeReader, PipeWriter)>,
    /// A run that never had a watch takes no lock.
    watch: OnceLock<Mutex<Option<Box<dyn Watch>>>>,
}

impl Default for Interrupt {
    fn default() -> Self {
        Self::NO_FLAG.with_flag()
    }
}

impl Interrupt {
    /// An interrupt that costs nothing to make or clone, but has only a deadline: it ignores a cancel and a watch.
    pub const NO_FLAG: Self = Self { flag: None, deadline: None, ends_process: false };

    /// A clone, with a new flag if this has none.
    #[must_use]
    pub fn with_flag(&self) -> Self {
        Self { flag: Some(self.flag.clone().unwrap_or_default()), ..*self }
    }

    /// An interrupt whose deadline is `time` from now.
    pub fn after(time: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(time), ..Self::default() }
    }

    /// Asks the run to end. It neither locks nor allocates, so a signal handler may call it.
    pub fn cancel(&self) {
        let Some(flag) = self.flag.as_ref().filter(|flag| !flag.raised.swap(true, Ordering::Relaxed)) else {
            return;
        };
        // With the fence in `alarm`: either we see the pipe, or the waiter sees the flag.
        fence(Ordering::SeqCst);
        if let Some((_, writer)) = flag.alarm.get() {
            // One byte always fits an empty pipe whose other end we hold.
            let _ = (&mut &*writer).write(&[1]);
            flag.rung.store(true, Ordering::SeqCst);
        }
    }

    /// Takes a [`Interrupt::cancel`] back, for a debugger that goes on after a pause.
    pub fn resume(&self) {
        let Some(flag) = &self.flag else { return };
        if let Some((reader, _)) = flag.alarm.get().filter(|_| flag.rung.swap(false, Ordering::SeqCst)) {
            // A cancel that raced with the last call may have left its byte too.
            let _ = (&mut &*reader).read(&mut [0; 8]);
        }
        flag.raised.store(false, Ordering::SeqCst);
    }

    /// Whether the run was asked to end.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.flag.as_ref().is_some_and(|flag| flag.raised.load(Ordering::Relaxed))
    }

    /// Fails if the run should end. It may read the clock, so call it between pieces of real work.
    #[inline]
    pub fn check(&self) -> Result<(), Limit> {
        if self.is_cancelled() {
            Err(Limit::Cancelled)
        } else if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            Err(Limit::Timeout)
        } else {
            let Some(watch) = self.flag.as_ref().and_then(|flag| flag.watch.get()) else { return Ok(()) };
            let mut watch = watch.lock().unwrap_or_else(PoisonError::into_inner);
            watch.as_mut().map_or(Ok(()), |watch| watch.check())
        }
    }

    /// Replaces or removes the watch, which clones share.
    pub fn set_watch(&self, watch: Option<Box<dyn Watch>>) {
        let Some(flag) = &self.flag else { return };
        *flag.watch.get_or_init(Mutex::default).lock().unwrap_or_else(PoisonError::into_inner) = watch;
    }

    /// A descriptor that turns readable if the run is cancelled after the next [`Interrupt::check`].
    #[cfg_attr(not(unix), expect(dead_code))]
    pub(crate) fn alarm(&self) -> io::Result<Option<&PipeReader>> {
        let Some(flag) = &self.flag else { return Ok(None) };
        let (reader, _) = match flag.alarm.get() {
            Some(pipe) => pipe,
            None => io::pipe().map(|pipe| flag.alarm.get_or_init(|| pipe))?,
        };
        fence(Ordering::SeqCst);
        Ok(Some(reader))
    }
}
