//! Waits that an [`Interrupt`] cuts short.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{panic, thread};

#[cfg(unix)]
pub use unix::{readable, writable};

use super::HostError;
use crate::Interrupt;

/// How often a wait that has no descriptor to poll looks at the interrupt.
const TICK: Duration = Duration::from_millis(10);

/// Lets `time` pass.
pub fn sleep(interrupt: &Interrupt, time: Duration) -> Result<(), HostError> {
    let end = Instant::now().checked_add(time);
    while end.is_none_or(|end| Instant::now() < end) {
        #[cfg(unix)]
        unix::poll(interrupt, None, end)?;
        #[cfg(not(unix))]
        {
            interrupt.check()?;
            thread::sleep(end.map_or(TICK, |end| TICK.min(end - Instant::now())));
        }
    }
    Ok(())
}

/// Does `work` that cannot be polled on a thread of its own, which an interrupt abandons.
pub fn on_thread<T: Send + 'static>(
    interrupt: &Interrupt,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, HostError> {
    /// As much as a main thread has.
    const STACK: usize = 8 << 20;
    let (working, done) = mpsc::channel::<()>();
    let worker = thread::Builder::new().stack_size(STACK).spawn(move || {
        let _until_it_ends = working;
        work()
    })?;
    while done.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
        interrupt.check()?;
    }
    Ok(worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload)))
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::AsFd;
    use std::time::{Duration, Instant};

    use rustix::event::{PollFd, PollFlags, Timespec};
    use rustix::io::Errno;

    use crate::{HostError, Interrupt};

    /// Returns once a read of `fd` will not block.
    pub fn readable(interrupt: &Interrupt, fd: impl AsFd) -> Result<(), HostError> {
        ready(interrupt, PollFd::new(&fd, PollFlags::IN))
    }

    /// Returns once a write of up to `PIPE_BUF` bytes to `fd` will not block.
    pub fn writable(interrupt: &Interrupt, fd: impl AsFd) -> Result<(), HostError> {
        ready(interrupt, PollFd::new(&fd, PollFlags::OUT))
    }

    /// A descriptor that is ready at once passes even when time is up: that is no wait.
    fn ready(interrupt: &Interrupt, fd: PollFd<'_>) -> Result<(), HostError> {
        if rustix::event::poll(&mut [fd.clone()], Some(&Timespec::default())) != Ok(1) {
            while !poll(interrupt, Some(fd.clone()), None)? {}
        }
        Ok(())
    }

    /// Waits for `fd`, the interrupt, a signal or `end`, and tells whether `fd` is ready.
    pub(super) fn poll(
        interrupt: &Interrupt,
        fd: Option<PollFd<'_>>,
        end: Option<Instant>,
    ) -> Result<bool, HostError> {
        /// Some systems count a timeout in 32 bits of milliseconds.
        const LONGEST: Duration = Duration::from_secs(24 * 60 * 60);
        let mut fds = Vec::from_iter(interrupt.alarm()?.map(|alarm| PollFd::new(alarm, PollFlags::IN)));
        let awaited = fds.len();
        fds.extend(fd);
        interrupt.check()?;
        let ends = [end, interrupt.deadline].into_iter().flatten();
        let time = ends.map(|end| end - Instant::now()).fold(LONGEST, Duration::min);
        match rustix::event::poll(&mut fds, Timespec::try_from(time).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => Ok(fds.get(awaited).is_some_and(|fd| !fd.revents().is_empty())),
            Err(error) => Err(io::Error::from(error).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limit;

    /// Asserts that both a deadline and another thread end a `wait` that would otherwise never end.
    fn is_cut_short(wait: impl Fn(&Interrupt) -> Result<(), HostError>) {
        assert_eq!(wait(&Interrupt::after(TICK)), Err(Limit::Timeout.into()));
        let interrupt = Interrupt::default();
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(TICK);
                interrupt.cancel();
            });
            assert_eq!(wait(&interrupt), Err(Limit::Cancelled.into()));
        });
        assert_eq!(wait(&interrupt), Err(Limit::Cancelled.into()));
    }

    #[test]
    fn a_sleep_lasts_its_time() {
        let start = Instant::now();
        assert_eq!(sleep(&Interrupt::default(), TICK), Ok(()));
        assert!(start.elapsed() >= TICK);
    }

    #[test]
    fn a_sleep_is_cut_short() {
        is_cut_short(|interrupt| sleep(interrupt, Duration::MAX));
    }

    #[test]
    fn a_thread_is_abandoned() {
        assert_eq!(on_thread(&Interrupt::default(), || 7), Ok(7));
        is_cut_short(|interrupt| on_thread(interrupt, || thread::sleep(Duration::from_secs(3600))));
    }

    #[test]
    #[cfg(unix)]
    fn a_wait_for_a_pipe_is_cut_short() {
        let (reader, writer) = std::io::pipe().unwrap();
        is_cut_short(|interrupt| readable(interrupt, &reader));
        is_cut_short(|interrupt| {
            loop {
                writable(interrupt, &writer)?;
                rustix::io::write(&writer, &[0; rustix::pipe::PIPE_BUF]).unwrap();
            }
        });
        assert_eq!(readable(&Interrupt::default(), &reader), Ok(()));
    }
}
