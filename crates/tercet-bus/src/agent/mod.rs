//! An agent: takes jobs from the bus, and runs each in a machine of its own.

mod cache;
mod queue;
mod streams;
mod work;

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use tercet::host::{Grants, wait};
use tercet::{Host, Interrupt, JitMode, Stop, Vm, Watch};
use zenoh::query::Query;
use zenoh::sample::SampleKind;
use zenoh::{Session, Wait};

use self::cache::Cache;
use self::queue::{Queue, Ticket};
use crate::network::plainly;
use crate::wire::{self, AGENTS, CALLERS, End, Info, Job, Limits, Reason, Refusal, Reply};
use crate::{Network, Trouble, trouble};

/// How often the queue is searched for jobs that have waited as long as they would.
const TICK: Duration = Duration::from_millis(50);

/// As much as a main thread has.
const WORKER_STACK: usize = 8 << 20;

/// The most bytes of a name, and of the reason for a refusal, which may quote the request.
const LONGEST_TEXT: usize = 4096;

pub struct Settings {
    /// None has one made up.
    pub name: Option<String>,
    pub workers: usize,
    pub limits: Limits,
    pub max_request: u64,
    pub grants: Grants,
    pub jit: JitMode,
}

impl Settings {
    /// The most that the agent holds by its own count: machines, their requests, the queue and the cache.
    pub fn most_memory(&self) -> u64 {
        let each = self.limits.of_machine().memory.saturating_add(self.max_request);
        let shared = 3 * self.max_request + cache::MOST_BYTES;
        each.saturating_mul(self.workers as u64).saturating_add(shared)
    }
}

/// What the process around an agent does for it.
pub trait Process: Send + Sync + 'static {
    /// Runs a job's machine to its end.
    fn run(&self, vm: &mut Vm, host: &mut dyn Host, job: &Job) -> Result<u8, Stop>;

    /// A guard of the real memory, for one job.
    fn watch(&self) -> Box<dyn Watch>;

    /// Hears what the agent does. It must not block, and the texts are the callers' own.
    fn log(&self, event: Event<'_>);
}

pub enum Event<'a> {
    Ready { name: &'a str },
    Ended { job: &'a Job, end: &'a End },
    Refused(&'a Refusal),
    Stopping,
}

struct Agent {
    name: String,
    /// The key of its liveliness token.
    key: String,
    settings: Settings,
    process: Box<dyn Process>,
    queue: Queue,
    cache: Cache,
}

/// Serves jobs until `stop`, and then finishes those that it has.
pub fn serve(
    network: &Network,
    settings: Settings,
    process: impl Process,
    stop: &Interrupt,
) -> Result<(), Trouble> {
    let Some(session) = network.open(stop)? else { return Ok(()) };
    let id = session.zid().to_string();
    let name = settings.name.clone().unwrap_or_else(|| format!("agent-{id:.6}"));
    let agent = Arc::new(Agent {
        key: format!("{AGENTS}/{name}/{id}"),
        name,
        queue: Queue::new(settings.workers, settings.max_request),
        settings,
        process: Box::new(process),
        cache: Cache::new(),
    });
    let result = agent.attend(&session, stop);
    // Whoever is still there notices the end of the connection.
    let _ = session.close().wait();
    result.map_err(|error| trouble(format!("cannot serve: {}", plainly(&error)), "try a smaller -n"))
}

impl Agent {
    fn attend(self: &Arc<Self>, session: &Session, stop: &Interrupt) -> zenoh::Result<()> {
        for _ in 0..self.settings.workers {
            let agent = self.clone();
            thread::Builder::new().stack_size(WORKER_STACK).spawn(move || agent.work())?;
        }
        let agent = self.clone();
        let callers = session.liveliness().declare_subscriber(format!("{CALLERS}/*")).history(true);
        let _callers = callers
            .callback(move |token| {
                let caller = token.key_expr().rsplit('/').next().unwrap_or_default();
                if token.kind() == SampleKind::Delete {
                    agent.queue.cancel(caller);
                }
            })
            .wait()?;
        let answer = |verb: &str, answer: fn(&Self, Query)| {
            let agent = self.clone();
            let queryable = session.declare_queryable(format!("{}/{verb}", self.key));
            queryable.callback(move |query| answer(&agent, query)).wait()
        };
        let _queryables = [answer("run", Self::admit)?, answer("info", Self::describe)?];
        let token = session.liveliness().declare_token(&self.key).wait()?;
        // Once the router has answered this, it has also heard all of the above.
        session.liveliness().get(&self.key).timeout(20 * TICK).wait()?.iter().count();
        self.process.log(Event::Ready { name: &self.name });

        while wait::sleep(stop, TICK).is_ok() {
            self.turn_away_impatient();
        }
        self.queue.close();
        drop(token);
        self.process.log(Event::Stopping);
        // The first pause lets a job that is on its way hear "busy".
        loop {
            thread::sleep(TICK);
            self.turn_away_impatient();
            if self.queue.load() == (0, 0) {
                return Ok(());
            }
        }
    }

    fn describe(&self, query: Query) {
        let Settings { workers, limits, max_request, .. } = self.settings;
        let (name, version, (running, queued)) =
            (self.name.clone(), env!("CARGO_PKG_VERSION").into(), self.queue.load());
        let info = Info { name, version, workers, running, queued, max_request, limits };
        let _ = query.reply(format!("{}/info", self.key), wire::encode(&info)).wait();
    }

    fn admit(&self, mut query: Query) {
        let payload = query.payload_mut().map(std::mem::take).unwrap_or_default();
        let (size, most) = (payload.len() as u64, self.settings.max_request);
        let job = if size > most {
            Err(Reason::Oversized
                .because(format!("the request has {size} bytes, and the agent takes {most}")))
        } else {
            parse(&payload.to_bytes())
        };
        if let Err(refusal) = job.and_then(|job| self.queue.offer(Ticket::new(query.clone(), job, size))) {
            self.refuse(&query, refusal);
        }
    }

    fn turn_away_impatient(&self) {
        for ticket in self.queue.take_impatient() {
            self.refuse(&ticket.query, Reason::Busy.because("no worker came free in time"));
        }
    }

    fn refuse(&self, query: &Query, refusal: Refusal) {
        self.process.log(Event::Refused(&refusal));
        self.reply(query, &Reply::Refused(refusal));
    }

    /// A reply that cannot be sent has nobody left to wait for it.
    fn reply(&self, query: &Query, reply: &Reply) {
        let _ = query.reply(format!("{}/run", self.key), wire::encode(reply)).wait();
    }
}

fn parse(request: &[u8]) -> Result<Job, Refusal> {
    let job: Job = serde_json::from_slice(request).map_err(|error| malformed(&error.to_string()))?;
    let texts = [Some(&job.name), Some(&job.format), job.sha256.as_ref(), job.caller.as_ref()];
    if texts.into_iter().flatten().any(|text| text.len() > LONGEST_TEXT) {
        return Err(malformed(&format!("a name has more than {LONGEST_TEXT} bytes")));
    }
    Ok(job)
}

fn malformed(cause: &str) -> Refusal {
    Reason::Malformed
        .because(format!("the request is no job: {}", &cause[..cause.floor_char_boundary(LONGEST_TEXT)]))
}
