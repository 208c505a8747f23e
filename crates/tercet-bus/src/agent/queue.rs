//! The jobs that an agent has taken, waiting or running.

use std::collections::{HashMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tercet::Interrupt;
use zenoh::query::Query;

use crate::wire::{Job, Reason, Refusal};

/// So many jobs may wait for each worker.
const DEPTH: usize = 64;

/// The news that a caller has left may overtake its last jobs, though not by this much.
const OVERTAKING: Duration = Duration::from_secs(2);

pub struct Ticket {
    pub query: Query,
    pub job: Job,
    pub interrupt: Interrupt,
    size: u64,
    arrived: Instant,
}

impl Ticket {
    pub fn new(query: Query, job: Job, size: u64) -> Self {
        Self { query, job, interrupt: Interrupt::default(), size, arrived: Instant::now() }
    }

    fn is_impatient(&self) -> bool {
        let patience = self.job.queue_ms.map_or(Duration::MAX, Duration::from_millis);
        self.interrupt.is_cancelled() || self.arrived.elapsed() >= patience
    }
}

/// Nothing is sent, and no query is dropped, under its lock: either may block.
pub struct Queue {
    workers: usize,
    most_bytes: u64,
    state: Mutex<State>,
    filled: Condvar,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Ticket>,
    /// The caller and the interrupt of each job that a worker has, by the number of its turn.
    running: HashMap<u64, (Option<String>, Interrupt)>,
    turns: u64,
    /// Workers whose job is over but for its last replies.
    replying: usize,
    departed: VecDeque<(String, Instant)>,
    is_closed: bool,
}

/// A worker's hold on a job.
pub struct Turn<'a> {
    queue: &'a Queue,
    number: u64,
}

impl Queue {
    pub fn new(workers: usize, most_bytes: u64) -> Self {
        Self { workers, most_bytes, state: Mutex::default(), filled: Condvar::new() }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn offer(&self, ticket: Ticket) -> Result<(), Refusal> {
        let mut state = self.state();
        let has_left = |(caller, when): &(String, Instant)| {
            ticket.job.caller.as_ref() == Some(caller) && when.elapsed() < OVERTAKING
        };
        let free = self.workers - state.running.len();
        let bytes = || state.waiting.iter().skip(free).map(|ticket| ticket.size).sum::<u64>() + ticket.size;
        let obstacle = match state.waiting.len().checked_sub(free) {
            _ if state.is_closed => "the agent is stopping",
            _ if state.departed.iter().any(has_left) => "the caller has just left",
            Some(_) if ticket.is_impatient() => "no worker is free",
            Some(ahead) if ahead >= DEPTH * self.workers || bytes() > self.most_bytes => "the queue is full",
            _ => {
                state.waiting.push_back(ticket);
                drop(state);
                self.filled.notify_one();
                return Ok(());
            }
        };
        Err(Reason::Busy.because(obstacle))
    }

    /// Waits for the next job.
    pub fn take(&self) -> (Ticket, Turn<'_>) {
        let mut state = self.state();
        loop {
            if let Some(ticket) = state.waiting.pop_front() {
                state.turns += 1;
                let number = state.turns;
                state.running.insert(number, (ticket.job.caller.clone(), ticket.interrupt.clone()));
                return (ticket, Turn { queue: self, number });
            }
            state = self.filled.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Removes the jobs that would wait no longer, but for those that a free worker is about to take.
    pub fn take_impatient(&self) -> Vec<Ticket> {
        let mut state = self.state();
        let spoken_for = (self.workers - state.running.len()).min(state.waiting.len());
        let (impatient, patient): (Vec<_>, Vec<_>) =
            state.waiting.drain(spoken_for..).partition(Ticket::is_impatient);
        state.waiting.extend(patient);
        impatient
    }

    /// Ends the jobs of a caller who has left.
    pub fn cancel(&self, caller: &str) {
        let mut state = self.state();
        let running = state.running.values().map(|(owner, interrupt)| (owner, interrupt));
        let waiting = state.waiting.iter().map(|ticket| (&ticket.job.caller, &ticket.interrupt));
        for (owner, interrupt) in running.chain(waiting) {
            if owner.as_deref() == Some(caller) {
                interrupt.cancel();
            }
        }
        state.departed.retain(|(_, when)| when.elapsed() < OVERTAKING);
        state.departed.push_back((caller.to_owned(), Instant::now()));
    }

    /// Takes no more jobs.
    pub fn close(&self) {
        self.state().is_closed = true;
    }

    /// How many jobs run, and how many wait.
    pub fn load(&self) -> (usize, usize) {
        let state = self.state();
        (state.running.len() + state.replying, state.waiting.len())
    }
}

impl Turn<'_> {
    /// Frees the worker before the caller hears of the end, so that the caller's next job never finds it busy.
    pub fn finish(self, reply: impl FnOnce()) {
        let mut state = self.queue.state();
        state.running.remove(&self.number);
        state.replying += 1;
        drop(state);
        reply();
        self.queue.state().replying -= 1;
    }
}
