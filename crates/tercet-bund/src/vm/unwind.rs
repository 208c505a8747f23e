//! Obeying signals: calls, waits, and the faults and limits that `try` and `isolate` catch.

use std::ops::ControlFlow::{self, Break, Continue};

use tercet_core::{Limit, Progress, Stop};

use super::{Frame, Ring, Run, State, Stopped, World};
use crate::meter;
use crate::plain::Catcher;
use crate::signal::{Cause, Fault, Kind, Result, Signal};
use crate::value::{List, Map, Role, Text, Value, View};
use crate::words::declare::Operand;

/// An `isolate` in progress, with all that it puts back.
pub struct Isolation {
    outside: World,
    definitions: Map,
    classes: Option<Map>,
    /// The capacity of the frames and of the locals, which its own calls must not leave larger.
    capacities: [usize; 2],
    outer_fuel: u64,
    outer_memory: u64,
    /// The totals at which its own budgets end.
    fuel: u64,
    memory: u64,
}

/// A caught error, as the program sees it.
pub fn error_value(kind: &str, message: Text) -> Result<Value> {
    let mut error = Map::new(Role::Conditional)?;
    error.set_slot("type", Text::new("error")?)?;
    error.set_slot("kind", Text::new(kind)?)?;
    error.set_slot("context", message)?;
    Ok(error.into())
}

impl Frame {
    fn catcher(&self) -> Option<Catcher> {
        let catch = self.lambda.code().assembled()?.catch.as_ref()?;
        catch.during.contains(&self.pc).then_some(catch.catcher)
    }
}

impl State {
    /// Hides the world behind a new one that holds `arguments`, and narrows the budgets to `limits`.
    pub fn isolate(&mut self, arguments: &List, limits: &Map) -> Result {
        let (mut fuel, mut memory) = (u64::MAX, u64::MAX);
        for (key, value) in limits.iter() {
            match (key.as_ref().get::<Text>().map(Text::as_str), value.view()) {
                (Some("fuel"), View::Integer(units @ 1..)) => fuel = units.unsigned_abs(),
                (Some("memory"), View::Integer(bytes @ 1..)) => memory = bytes.unsigned_abs(),
                _ => {
                    let message =
                        format!("{} is no limit that can be {}", key.as_ref().describe(), value.describe());
                    return Err(Kind::Value
                        .fault(message)
                        .help("the limits are `fuel` and `memory`, each a positive Integer"));
                }
            }
        }
        let definitions = self.dictionary.own_words()?.clone();
        let mut inside = World::new(Ring::with_capacity(arguments.len() + 4)?);
        inside.stack.extend(arguments.iter())?;
        self.isolations.reserve(1)?;
        let mut totals = meter::get();
        let (outer_fuel, outer_memory) = (totals.fuel.budget(), totals.memory.cap);
        let (fuel, memory) =
            (totals.fuel.used().saturating_add(fuel), totals.memory.held.saturating_add(memory));
        totals.fuel.set_budget(outer_fuel.min(fuel));
        totals.memory.cap = outer_memory.min(memory);
        meter::set(totals);
        let outside = std::mem::replace(&mut self.world, inside);
        // Room for a few calls stays, so that a small isolate in a loop allocates none.
        let capacities = [self.frames.capacity(), self.locals.capacity()].map(|capacity| capacity.max(64));
        self.isolations.push(Isolation {
            capacities,
            outside,
            definitions,
            classes: self.classes.clone(),
            outer_fuel,
            outer_memory,
            fuel,
            memory,
        })
    }

    /// Ends the innermost isolation. The only signal that it can give is `Redefined`.
    pub fn rejoin(&mut self) -> Result {
        let Some(isolation) = self.isolations.pop() else { return Ok(()) };
        let mut totals = meter::get();
        totals.fuel.set_budget(isolation.outer_fuel);
        totals.memory.cap = isolation.outer_memory;
        meter::set(totals);
        self.world = isolation.outside;
        self.classes = isolation.classes;
        self.frames.shrink_to(isolation.capacities[0]);
        self.locals.shrink_to(isolation.capacities[1]);
        self.dictionary.restore(isolation.definitions)
    }

    /// Puts the isolations inside a new budget of fuel, and gives the budget of the innermost.
    #[inline]
    pub(super) fn rebudget(&mut self, budget: u64) -> u64 {
        self.isolations.iter_mut().fold(budget, |outer, isolation| {
            isolation.outer_fuel = outer;
            outer.min(isolation.fuel)
        })
    }

    /// Which isolation a limit stops, if it is not the whole run.
    fn owner(&self, limit: Limit) -> Option<usize> {
        self.isolations.iter().rposition(|isolation| match limit {
            Limit::Fuel => meter::refused_total() > isolation.fuel,
            Limit::Memory => meter::refused_total() > isolation.memory,
            _ => limit == Limit::Depth,
        })
    }

    /// Ends the frames down to and with the innermost that catches, and undoes what that one began.
    fn unwind(&mut self, depth: usize, catcher: Catcher) -> Result {
        match catcher {
            Catcher::Try(mark) => {
                let [stack, contexts] =
                    mark.map(|slot| self.locals[self.frames[depth].base + slot as usize].clone());
                for _ in i64::accept(contexts)? as usize..self.world.open_contexts() {
                    self.world.close_context();
                }
                self.world.return_to(&Text::accept(stack)?);
                self.leave_to(depth);
            }
            Catcher::Isolate => {
                self.leave_to(depth);
                if self.rejoin().is_err() {
                    self.discard_optimised_code();
                }
            }
        }
        Ok(())
    }

    /// The innermost frame that catches, as `wanted` says.
    fn find_catcher(&self, wanted: impl Fn(Catcher) -> bool) -> Option<(usize, Catcher)> {
        let mut frames = self.frames.iter().enumerate().rev();
        frames.find_map(|(depth, frame)| Some((depth, frame.catcher().filter(|&catcher| wanted(catcher))?)))
    }

    fn hand_over(&mut self, kind: &str, message: Text) -> Result {
        self.push(error_value(kind, message)?)?;
        self.push(false)
    }

    fn catch_fault(&mut self, fault: &Fault, depth: usize, catcher: Catcher) -> Result {
        let message = self.wording(fault);
        self.unwind(depth, catcher)?;
        self.hand_over(fault.kind.name(), fault.context.clone().map_or_else(|| Text::new(&message), Ok)?)
    }

    fn catch_limit(&mut self, limit: Limit, owner: usize) -> Result {
        while self.isolations.len() > owner
            && let Some((depth, catcher)) = self.find_catcher(|catcher| matches!(catcher, Catcher::Isolate))
        {
            self.unwind(depth, catcher)?;
        }
        self.hand_over(limit.name(), Text::new(&limit.diagnostic().message)?)
    }
}

impl Run<'_> {
    /// Does what a signal asks. That may give another one, or end the run.
    pub(super) fn obey(&mut self, signal: Signal) -> ControlFlow<Stopped<Progress>, Result> {
        if let Some((at, frame)) = self.delayed_at.take().zip(self.frames.last_mut()) {
            frame.delayed_at = at;
        }
        Continue(match *signal.0 {
            Cause::Run(lambda) => self.run_lambda(lambda),
            Cause::Call(word) => self.invoke(word, None).map(drop),
            Cause::Redefined(_) => {
                self.discard_optimised_code();
                Ok(())
            }
            Cause::Wait(word, operands) => {
                self.waiting = Some((word, operands));
                return Break(Ok(Progress::Waiting));
            }
            Cause::Pending => Err(Kind::Io.fault("the host did not answer")),
            Cause::Exit(status) => {
                self.leave_to(0);
                return Break(Ok(Progress::Finished(status)));
            }
            Cause::Fault(fault) => match self.find_catcher(|_| true) {
                Some((depth, catcher)) => self.catch_fault(&fault, depth, catcher),
                None => return Break(Err(Stop::Fault(self.report_fault(fault)))),
            },
            Cause::Limit(limit) => match self.owner(limit) {
                Some(owner) => self.catch_limit(limit, owner),
                None => return Break(Err(Stop::Limit(limit, self.report(limit.diagnostic())))),
            },
        })
    }
}

crate::value::replicate!(
    Isolation { outside, definitions, classes } and { capacities, outer_fuel, outer_memory, fuel, memory }
);

impl State {
    /// The program's own world, which an `isolate` may be hiding.
    pub(super) fn own_world(&self) -> &World {
        self.isolations.first().map_or(&self.world, |isolation| &isolation.outside)
    }

    pub(super) fn own_world_mut(&mut self) -> &mut World {
        self.isolations.first_mut().map_or(&mut self.world, |isolation| &mut isolation.outside)
    }

    /// Lowers the isolations' budgets by `bytes` that are no longer held, and gives the cap of the innermost.
    pub(super) fn forgive(&mut self, bytes: u64, cap: u64) -> u64 {
        let outermost = self.isolations.first().map_or(cap, |isolation| isolation.outer_memory);
        self.isolations.iter_mut().fold(outermost, |outer, isolation| {
            (isolation.outer_memory, isolation.memory) = (outer, isolation.memory.saturating_sub(bytes));
            outer.min(isolation.memory)
        })
    }
}
