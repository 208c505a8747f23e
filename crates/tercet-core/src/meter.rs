//! Limits, and the one meter that enforces them. Everything is charged before the work is done.

use crate::{Diagnostic, Usage};

/// The most that a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Units of work.
    pub fuel: Option<u64>,
    /// Bytes held at one time.
    pub memory: u64,
    /// Bytes printed.
    pub output: Option<u64>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { fuel: None, memory: 1 << 30, output: None }
    }
}

/// Something outside the program that ends it. No guest can catch one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Too much work.
    Fuel,
    /// Too many bytes held.
    Memory,
    /// Too much wall-clock time.
    Timeout,
    /// Too many bytes printed.
    Output,
    /// Calls nested too deeply.
    Depth,
    /// Ctrl-C, or a call of [`Interrupt::cancel`](crate::Interrupt::cancel).
    Cancelled,
    /// Nobody reads the program's output any more.
    ClosedPipe,
}

impl Limit {
    /// The word by which messages know this limit.
    pub fn name(self) -> &'static str {
        self.wording().0
    }

    /// The message for this limit, to which a machine adds the place.
    pub fn diagnostic(self) -> Diagnostic {
        let (name, message, help) = self.wording();
        Diagnostic { help: help.map(String::from), ..Diagnostic::error(name, message) }
    }

    fn wording(self) -> (&'static str, &'static str, Option<&'static str>) {
        match self {
            Self::Fuel => ("fuel", "the program used all its fuel", Some("raise --fuel if it needs more")),
            Self::Memory => {
                ("memory", "the program needs more memory than it may hold", Some("raise --memory"))
            }
            Self::Timeout => {
                ("timeout", "the program ran out of time", Some("raise --timeout if it needs more"))
            }
            Self::Output => ("output", "the program printed as much as it may", Some("raise --max-output")),
            Self::Depth => ("depth", "calls are nested too deeply", Some("look for a recursion with no end")),
            Self::Cancelled => ("interrupted", "the run was cancelled", None),
            Self::ClosedPipe => ("pipe", "the output was closed", None),
        }
    }
}

/// The running totals of one machine.
#[derive(Clone, Copy, Debug)]
pub struct Meter {
    /// Work done.
    pub fuel: Fuel,
    /// Bytes held.
    pub memory: Gauge,
    /// Bytes printed.
    pub output: Gauge,
}

impl Meter {
    /// A meter that has counted nothing yet.
    #[inline]
    pub const fn new(limits: Limits) -> Self {
        const fn or_endless(cap: Option<u64>) -> u64 {
            match cap {
                Some(cap) => cap,
                None => u64::MAX,
            }
        }
        Self {
            fuel: Fuel {
                slice: 0,
                reserve: or_endless(limits.fuel),
                budget: or_endless(limits.fuel),
                surplus: 0,
            },
            memory: Gauge::new(Limit::Memory, limits.memory),
            output: Gauge::new(Limit::Output, or_endless(limits.output)),
        }
    }

    /// The totals, without those that only a native tier knows.
    pub fn usage(&self) -> Usage {
        Usage {
            fuel: self.fuel.used(),
            memory: self.memory.held,
            peak_memory: self.memory.peak,
            output: self.output.held,
            ..Usage::default()
        }
    }
}

/// A budget of work, handed out in slices.
#[derive(Clone, Copy, Debug)]
pub struct Fuel {
    /// What is left of the current slice; negative once overdrawn. An engine counts this down itself, and
    /// never below zero: only [`Fuel::charge`] may overdraw.
    pub slice: i64,
    /// The budget beyond the current slice.
    reserve: u64,
    budget: u64,
    /// What steps have cost beyond one unit each.
    surplus: u64,
}

impl Fuel {
    /// Units spent so far.
    #[inline]
    pub fn used(&self) -> u64 {
        self.budget - self.left()
    }

    /// Steps made so far, if the engine counts down one unit for each and charges the rest.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.used() - self.surplus
    }

    /// Units that the budget still holds.
    #[inline]
    pub fn left(&self) -> u64 {
        self.reserve.wrapping_add_signed(self.slice)
    }

    /// The most that [`Fuel::used`] may reach.
    pub fn budget(&self) -> u64 {
        self.budget
    }

    /// Changes the budget, though not to less than is used, and keeps as much of the slice as still fits.
    pub fn set_budget(&mut self, budget: u64) {
        let used = self.used();
        self.budget = budget.max(used);
        self.cut(self.budget - used, self.slice.max(0).unsigned_abs());
    }

    /// Starts a slice of `units`, or of what is left if that is less.
    #[inline]
    pub fn begin_slice(&mut self, units: u64) {
        self.cut(self.left(), units);
    }

    #[inline]
    fn cut(&mut self, left: u64, units: u64) {
        let slice = units.min(left).min(1 << 62);
        (self.slice, self.reserve) = (slice.cast_signed(), left - slice);
    }

    /// Pays for work that cannot be split. It may overdraw the slice, never the budget.
    #[inline]
    pub fn charge(&mut self, units: u64) -> Result<(), Limit> {
        if units > self.left() {
            return Err(Limit::Fuel);
        }
        self.slice = self.slice.checked_sub_unsigned(units).ok_or(Limit::Fuel)?;
        self.surplus += units;
        Ok(())
    }

    /// Counts a step, whose whole cost has just been charged.
    #[inline]
    pub fn count_step(&mut self) {
        self.surplus -= 1;
    }
}

/// A count of bytes with a cap.
#[derive(Clone, Copy, Debug)]
pub struct Gauge {
    /// The count now.
    pub held: u64,
    /// The highest count so far.
    pub peak: u64,
    /// The most that it may reach.
    pub cap: u64,
    limit: Limit,
}

impl Gauge {
    const fn new(limit: Limit, cap: u64) -> Self {
        Self { held: 0, peak: 0, cap, limit }
    }

    /// Bytes that still fit.
    #[inline]
    pub fn room(&self) -> u64 {
        self.cap.saturating_sub(self.held)
    }

    /// Counts `bytes`, if they fit.
    #[inline]
    pub fn charge(&mut self, bytes: u64) -> Result<(), Limit> {
        if bytes > self.room() {
            return Err(self.limit);
        }
        self.force(bytes);
        Ok(())
    }

    /// Counts a few `bytes` that cannot be refused. The next charge fails if they passed the cap.
    #[inline]
    pub fn force(&mut self, bytes: u64) {
        self.held += bytes;
        self.peak = self.peak.max(self.held);
    }

    /// Gives back `bytes` that were counted.
    #[inline]
    pub fn release(&mut self, bytes: u64) {
        self.held = self.held.saturating_sub(bytes);
    }
}
