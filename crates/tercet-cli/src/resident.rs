//! The last guard of `--memory`: the real memory of this process.
//!
//! The meter counts what a guest holds. A guest that keeps one value on each of the allocator's pages, and
//! drops the rest, takes many times that.

use std::time::{Duration, Instant};

use tercet::{Limit, Watch};

/// The least time between two measurements.
const PERIOD: Duration = Duration::from_millis(3);

/// Ends a run before the process passes one and a half times the cap, and 40 MiB.
#[derive(Debug)]
pub struct Ceiling {
    bytes: u64,
    measured: Instant,
}

impl Ceiling {
    pub fn over(cap: u64) -> Self {
        // The rest is for the executable's own pages, and for what the guest takes between two measurements.
        let spare = cap / 2 - (cap / 6).min(96 << 20) + (24 << 20);
        Self { bytes: cap.saturating_add(spare), measured: Instant::now() }
    }

    fn is_passed(&self) -> bool {
        anonymous_bytes().is_some_and(|bytes| bytes > self.bytes)
    }
}

impl Watch for Ceiling {
    fn check(&mut self) -> Result<(), Limit> {
        if self.measured.elapsed() < PERIOD {
            return Ok(());
        }
        if self.is_passed() {
            // The allocator keeps free pages for a while, which is no fault of the guest's.
            mimalloc::collect(true);
            if self.is_passed() {
                return Err(Limit::Memory);
            }
        }
        self.measured = Instant::now();
        Ok(())
    }
}

/// The resident memory that no file backs, where the system tells.
fn anonymous_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    Some(status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
