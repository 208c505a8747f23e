//! The core that all faces share: motions through the history, up to whatever stops them.

use std::time::{Duration, Instant};

use tercet::{Engine, Host, Interrupt, Limit, Stop};

use crate::history::{self, History};
use crate::points::Points;
use crate::target::{self, Marks, Target};

/// How long [`Debugger::poll`] runs before the face gets a turn.
const TURN: Duration = Duration::from_millis(5);

/// The most steps between two looks at the clock.
const LONGEST_STRIDE: u64 = 1 << 18;

/// Up to so many steps, pausing at each mark costs less than taking the marks out.
const SHORT_TRIP: u64 = 1000;

/// A way to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// So many steps, whatever lies on the way.
    Step(u64),
    Back(u64),
    /// One step, and on to the end of any call that it makes.
    Next,
    /// One step, which tells of any breakpoint or change that it meets.
    Beat,
    /// To the end of this call.
    Finish,
    Continue,
    Rewind,
}

/// Why a motion ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Halt {
    Arrived,
    /// There is no earlier step.
    Start,
    Breakpoint(usize),
    /// The program asks for the debugger.
    Trap,
    /// A watch, with what changed.
    Change(usize, String),
    Paused,
    Finished(u8),
    /// The next step fails.
    Fault(Stop),
}

/// A motion in progress.
enum Trip {
    /// To a step count, where it ends for this reason.
    To(u64, Halt),
    /// Until calls are nested no deeper than `floor`. `calls` sums the [`Target::transfer`]s so far.
    Out {
        floor: i64,
        calls: i64,
    },
    Onward,
    /// Through the steps from one checkpoint `until` the part that was searched before, for the last reason to stop.
    Search {
        from: u64,
        until: u64,
        found: Option<(u64, Halt)>,
    },
}

/// One run of a program, which can be walked in both directions.
pub struct Debugger {
    pub history: History,
    points: Points,
    traps: Vec<u64>,
    trip: Option<Trip>,
    /// How many steps fit in a fraction of a [`TURN`].
    stride: u64,
}

impl Debugger {
    /// Starts from a machine that has not run yet. Cancelling `interrupt` pauses, and should end the host's waits.
    pub fn new(engine: &Engine, host: Box<dyn Host>, interrupt: Interrupt) -> Result<Self, Stop> {
        let start = target::of(engine).ok_or_else(history::no_memory)?;
        let (traps, history) = (start.traps(), History::new(start, host, interrupt)?);
        Ok(Self { history, points: Points::default(), traps, trip: None, stride: 1 })
    }

    /// How many steps lie behind.
    pub fn steps(&self) -> u64 {
        self.target().steps()
    }

    pub fn target(&self) -> &dyn Target {
        self.history.target()
    }

    pub fn points(&self) -> &Points {
        &self.points
    }

    /// Changes breakpoints or watches, also during a motion.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Points, &dyn Target) -> T) -> T {
        let result = change(&mut self.points, self.history.target());
        match self.trip {
            None | Some(Trip::To(..)) => {}
            Some(Trip::Out { floor, .. }) => self.heed_points(floor),
            Some(_) => self.heed_points(0),
        }
        result
    }

    fn heed_points(&mut self, floor: i64) {
        let spots = self.points.spots().chain(self.traps.iter().copied()).collect();
        self.history.set_marks(Marks {
            spots,
            floor: floor.max(0) as usize,
            has_watches: !self.points.watches.is_empty(),
        });
        self.points.change(self.history.target());
    }

    pub fn is_moving(&self) -> bool {
        self.trip.is_some()
    }

    /// Begins a motion, which [`Debugger::poll`] carries out.
    pub fn start(&mut self, motion: Motion) {
        self.history.interrupt().resume();
        let (here, depth) = (self.steps(), self.target().depth());
        match motion {
            Motion::Step(_) | Motion::Back(_) => {}
            Motion::Next => self.heed_points(depth),
            Motion::Finish => self.heed_points(depth - 1),
            _ => self.heed_points(0),
        }
        let trip = match motion {
            Motion::Step(count) => self.trip_to(here.saturating_add(count), Halt::Arrived),
            Motion::Back(count) if count >= here => self.trip_to(0, Halt::Start),
            Motion::Back(count) => self.trip_to(here - count, Halt::Arrived),
            Motion::Next => Ok(Trip::Out { floor: depth, calls: 0 }),
            Motion::Beat => Ok(Trip::Out { floor: i64::MAX, calls: 0 }),
            Motion::Finish => Ok(Trip::Out { floor: depth - 1, calls: 0 }),
            Motion::Continue => Ok(Trip::Onward),
            Motion::Rewind => self.search_before(here),
        };
        (self.trip, self.stride) = (Some(trip.unwrap_or_else(|halt| Trip::To(0, halt))), 1);
    }

    fn trip_to(&mut self, step: u64, reason: Halt) -> Result<Trip, Halt> {
        if step < self.steps() || step - self.steps() > SHORT_TRIP {
            self.history.set_marks(Marks::default());
        }
        if step < self.steps() {
            self.history.restore(step)?;
        }
        Ok(Trip::To(step, reason))
    }

    fn search_before(&mut self, until: u64) -> Result<Trip, Halt> {
        if until == 0
            || self.points.watches.is_empty() && self.points.breakpoints.is_empty() && self.traps.is_empty()
        {
            return self.trip_to(0, Halt::Start);
        }
        self.history.restore(until - 1)?;
        self.points.change(self.history.target());
        let from = self.steps();
        Ok(Trip::Search { from, until, found: self.points.hit(self.target()).map(|halt| (from, halt)) })
    }

    /// Moves for a few milliseconds, and says why the motion ended if it has.
    pub fn poll(&mut self) -> Option<Halt> {
        let (mut trip, started) = (self.trip.take()?, Instant::now());
        let mut now = started;
        let halt = loop {
            let result = match self.history.interrupt().check() {
                Err(Limit::Cancelled) => Err(Halt::Paused),
                Err(limit) if self.breaks_new_ground(&trip) => Err(self
                    .history
                    .ending()
                    .unwrap_or_else(|| self.history.fail(tercet::HostError::from(limit).into()))),
                _ => self.go_on(&mut trip),
            };
            let time = now.elapsed();
            self.stride =
                if time < TURN / 2 { LONGEST_STRIDE.min(2 * self.stride) } else { self.stride.div_ceil(4) };
            self.history.account(time);
            now = Instant::now();
            if result == Err(Halt::Paused)
                && self.history.is_about_to_wait()
                && !self.history.interrupt().is_cancelled()
            {
                break None;
            } else if result.is_err() || now - started > TURN {
                break result.err();
            }
        };
        self.history.flush();
        self.trip = halt.is_none().then_some(trip);
        if halt.is_some() {
            self.points.change(self.history.target());
        }
        halt
    }

    /// Time does not run out for steps that have been made before.
    fn breaks_new_ground(&self, trip: &Trip) -> bool {
        let is_back =
            matches!(trip, Trip::Search { .. }) || matches!(trip, Trip::To(step, _) if *step <= self.steps());
        !is_back && self.steps() >= self.history.furthest()
    }

    /// Makes about one stride.
    fn go_on(&mut self, trip: &mut Trip) -> Result<(), Halt> {
        let (here, end) = (self.steps(), self.steps().saturating_add(self.stride));
        match trip {
            Trip::To(step, reason) if *step <= here => Err(reason.clone()),
            Trip::To(step, _) => self.history.advance(end.min(*step) - here),
            Trip::Onward => {
                while self.steps() < end {
                    self.advance_heeding(self.leap(end))?;
                }
                Ok(())
            }
            Trip::Out { floor, calls } => {
                while self.steps() < end {
                    *calls += self.target().transfer();
                    // A machine that keeps count of its calls stops at the floor by itself.
                    let is_inside = self.target().depth() > (*floor).max(0);
                    self.advance_heeding(if is_inside { self.leap(end) } else { 1 })?;
                    if *calls + self.target().depth() <= *floor {
                        return Err(Halt::Arrived);
                    }
                }
                Ok(())
            }
            Trip::Search { from, until, found } if here >= *until => {
                *trip = match found.take() {
                    Some((step, reason)) => self.trip_to(step, reason),
                    None => self.search_before(*from),
                }?;
                Ok(())
            }
            Trip::Search { until, found, .. } => self.search(end.min(*until), *until, found),
        }
    }

    /// How many steps towards `end` can be made without missing a change.
    fn leap(&self, end: u64) -> u64 {
        if self.points.watches.is_empty() || self.target().notices_changes() { end - self.steps() } else { 1 }
    }

    /// Makes at `most` so many steps, and fails if there is a reason to stop after them.
    #[inline]
    fn advance_heeding(&mut self, most: u64) -> Result<(), Halt> {
        self.history.advance(most)?;
        let target = self.history.target();
        self.points.change(target).or_else(|| self.points.hit(target)).map_or(Ok(()), Err)
    }

    /// Runs to the step `end`, and keeps the last reason to stop before the step `until`.
    fn search(&mut self, end: u64, until: u64, found: &mut Option<(u64, Halt)>) -> Result<(), Halt> {
        while self.steps() < end {
            let before = self.steps();
            match self.history.advance(self.leap(end)) {
                Ok(()) | Err(Halt::Finished(_)) if self.steps() > before => {}
                other => return other,
            }
            let target = self.history.target();
            // Going backwards, a change is undone, so the place to stop is the instruction that makes it.
            let change = self.points.change(target).map(|halt| (target.steps() - 1, halt));
            let hit =
                self.points.hit(target).filter(|_| target.steps() < until).map(|halt| (target.steps(), halt));
            if let Some(reason) = hit.or(change) {
                *found = Some(reason);
            }
        }
        Ok(())
    }
}
