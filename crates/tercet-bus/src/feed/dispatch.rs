//! Gives tasks to the agents that are free, and follows them to their end.

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use tercet::{HostError, Interrupt, Limit, Stream, status};

use super::Failure;
use super::link::{BRIEFLY, Call, Event, Link};
use crate::wire::{self, Bytes, End, Info, Job, Limits, Reason, Reply};
use crate::{Network, trouble};

/// How often the interrupt and the clock are looked at.
const TICK: Duration = Duration::from_millis(10);

/// What a call may take beyond the job's own time: to travel, to load and to be freed.
const MARGIN: Duration = Duration::from_secs(60);

/// Stands for no timeout, which a Zenoh query cannot have.
const AGES: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// The most bytes that a task adds to the JSON of the shared job, beside its program and input.
const TASK_FIELDS: u64 = 128;

/// One run of the feed's program.
#[derive(Default)]
pub struct Task {
    /// Lower numbers go first.
    pub number: u64,
    pub input: Bytes,
    pub lines_before: u64,
    /// The key of the one agent that may run it.
    pub agent: Option<String>,
    /// How often it has been lost.
    pub losses: u32,
    /// How often it has found an agent busy.
    pub rebuffs: u32,
}

pub enum News {
    Output(u64, Stream, Bytes),
    /// It ran to an end, under these limits.
    Ended(Task, End, Limits),
    /// The agent of this name fell silent. Any part of the task may have run.
    Lost(Task, String),
}

#[derive(Default)]
struct Agent {
    /// None until it has answered.
    info: Option<Info>,
    /// Our calls that it has not ended.
    calls: usize,
    has_program: bool,
    /// When it last failed us, unless it has served since, and how often in a row.
    failed: Option<(Instant, u32)>,
}

impl Agent {
    fn fail(&mut self) {
        self.failed = Some((Instant::now(), self.failed.map_or(0, |(_, times)| times + 1)));
    }

    /// How many more calls it should get now. One that has failed gets a rest, and then one call.
    fn room(&self) -> usize {
        let room = self.info.as_ref().map_or(1, |info| info.workers).saturating_sub(self.calls);
        match self.failed {
            Some((when, times)) if when.elapsed() < TICK * (1 << times.min(4)) => 0,
            Some(_) => room.min(1),
            None => room,
        }
    }
}

/// A call that is under way.
struct Flight {
    agent: String,
    /// None asks for the agent's [`Info`].
    task: Option<Task>,
    limits: Limits,
    received: u64,
}

/// The agents that a feed knows, and the tasks that it has for them.
pub struct Feed {
    network: Network,
    /// The name of the only agents to use.
    to: Option<String>,
    wait: Duration,
    interrupt: Interrupt,
    link: Link,
    events: Receiver<Event>,
    /// Cuts the wait for an event short.
    pub(super) waker: Sender<Event>,
    /// What all tasks share. It has the program's hash, and not the program.
    pub(super) job: Job,
    program: Bytes,
    agents: BTreeMap<String, Agent>,
    is_surveyed: bool,
    waiting: BTreeMap<u64, Task>,
    flights: HashMap<u64, Flight>,
    /// The number of the latest call.
    last_call: u64,
    /// Since when an agent has been needed, with none there.
    alone_since: Option<Instant>,
}

/// The `NAME` of the key `AGENTS/NAME/ID`.
fn name_in(key: &str) -> &str {
    key.rsplit('/').nth(1).unwrap_or_default()
}

impl Feed {
    /// Starts to connect. Whenever it needs an agent, it will `wait` so long for one.
    pub fn new(
        network: Network,
        to: Option<String>,
        wait: Duration,
        interrupt: Interrupt,
        mut job: Job,
    ) -> Self {
        let (waker, events) = mpsc::channel();
        let program = job.program.take().unwrap_or_default();
        job.sha256 = Some(wire::sha256(&program));
        Self {
            link: Link::open(network.clone(), waker.clone()),
            network,
            to,
            wait,
            interrupt,
            events,
            waker,
            job,
            program,
            agents: BTreeMap::new(),
            is_surveyed: false,
            waiting: BTreeMap::new(),
            flights: HashMap::new(),
            last_call: 0,
            alone_since: None,
        }
    }

    /// The agents that have answered, with their keys.
    pub(super) fn known(&self) -> impl Iterator<Item = (&String, &Info)> {
        self.agents.iter().filter_map(|(key, agent)| Some((key, agent.info.as_ref()?)))
    }

    /// Waits for an agent, and if `all` are wanted, for each that is said to be there.
    pub(super) fn gather(&mut self, all: bool) -> Result<(), Failure> {
        let began = Instant::now();
        loop {
            let known = self.known().count();
            let is_complete = !all || (self.is_surveyed && known == self.agents.len());
            if known > 0 && (is_complete || began.elapsed() > self.wait) {
                return Ok(());
            }
            self.step(true)?;
        }
    }

    /// The most input that a task may have, if each agent is to take it.
    pub(super) fn most_input(&self) -> Result<u64, Failure> {
        let most = self.known().map(|(_, info)| info.max_request).min().unwrap_or(wire::MOST_REQUEST_BYTES);
        let other_fields = wire::encode(&self.job).len() as u64 + TASK_FIELDS;
        // Base64 writes three bytes as four.
        let room = (most.saturating_sub(other_fields) / 4 * 3).checked_sub(self.program.len() as u64);
        room.ok_or_else(|| Failure::oversized("the program", most / 4 * 3, "raise the agent's --max-request"))
    }

    /// How many jobs the agents run at once.
    pub(super) fn workers(&self) -> usize {
        self.known().fold(0, |sum, (_, info)| sum.saturating_add(info.workers))
    }

    /// Whether a new task should be made: one would start at once, or else the wait for an agent would.
    pub(super) fn is_hungry(&self) -> bool {
        let has_room = |agent: &Agent| agent.info.is_some() && agent.room() > 0;
        self.waiting.is_empty() && (self.workers() == 0 || self.agents.values().any(has_room))
    }

    pub(super) fn submit(&mut self, task: Task) {
        self.waiting.insert(task.number, task);
        self.place_tasks();
    }

    /// Waits a moment for whatever happens next.
    pub(super) fn next(&mut self) -> Result<Option<News>, Failure> {
        // An agent that is stopping is no longer known, but may still finish our tasks.
        self.step(!self.waiting.is_empty() && !self.is_served())
    }

    fn is_served(&self) -> bool {
        self.flights.values().any(|flight| flight.task.is_some())
    }

    fn step(&mut self, needs_agent: bool) -> Result<Option<News>, Failure> {
        self.interrupt.check().map_err(HostError::from)?;
        if !needs_agent || self.known().next().is_some() {
            self.alone_since = None;
        } else if self.alone_since.get_or_insert_with(Instant::now).elapsed() > self.wait.max(20 * TICK) {
            return Err(self.no_agent());
        }
        let is_orphan =
            |_: &u64, task: &mut Task| task.agent.as_ref().is_some_and(|key| !self.agents.contains_key(key));
        if let Some((_, task)) = self.waiting.extract_if(.., is_orphan).next() {
            let name = task.agent.as_deref().map(name_in).unwrap_or_default().to_owned();
            return Ok(Some(News::Lost(task, name)));
        }
        let news = match self.events.recv_timeout(TICK) {
            Ok(event) => self.hear(event)?,
            Err(_) => None,
        };
        let is_unasked = |(_, agent): &(&String, &Agent)| agent.info.is_none() && agent.room() > 0;
        for key in self.agents.iter().filter(is_unasked).map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            self.call(key, None);
        }
        self.place_tasks();
        Ok(news)
    }

    fn no_agent(&self) -> Failure {
        let (who, option) = match &self.to {
            Some(name) => (format!("no agent named {name}"), format!(" --name {name}")),
            None => ("no agent".into(), String::new()),
        };
        let help = match (self.is_surveyed, self.network.uses_tls()) {
            (true, _) => {
                format!("start one with `tercet agent{option}`, or raise --wait; --list shows who is there")
            }
            (false, true) => "start `tercet agent` there, and check that one CA signed both certificates, \
                              and that the agent's certificate names its host"
                .into(),
            (false, false) => format!(
                "start one with `tercet agent{option}`, name another place with --bus, or raise --wait"
            ),
        };
        trouble(format!("{who} answered at {} within {:?}", self.network, self.wait), help).into()
    }

    fn place_tasks(&mut self) {
        for number in self.waiting.keys().copied().collect::<Vec<_>>() {
            let wanted = &self.waiting[&number].agent;
            let suits = |(key, agent): &(&String, &Agent)| {
                agent.info.is_some()
                    && agent.room() > 0
                    && wanted.as_ref().is_none_or(|wanted| wanted == *key)
            };
            let best = self.agents.iter().filter(suits).min_by_key(|(_, agent)| (agent.failed, agent.calls));
            if let Some(key) = best.map(|(key, _)| key.clone()) {
                let task = self.waiting.remove(&number);
                self.call(key, task);
            }
        }
    }

    /// A task waits in a queue only if no agent has been free for it, and none is about to be.
    fn queue_ms(&self, task: &Task) -> u64 {
        match task.rebuffs.checked_sub(self.known().count() as u32) {
            _ if task.agent.is_some() => 5000,
            Some(surplus) if !self.is_served() => 200 << surplus.min(4),
            _ => 0,
        }
    }

    fn call(&mut self, key: String, task: Option<Task>) {
        let queue_ms = task.as_ref().map(|task| self.queue_ms(task));
        let Some(agent) = self.agents.get_mut(&key) else { return };
        agent.calls += 1;
        self.last_call += 1;
        let limits = agent.info.as_ref().map_or(self.job.limits, |info| info.limits.within(self.job.limits));
        let job = task.as_ref().map(|task| {
            let job = Job {
                input: Some(task.input.clone()),
                lines_before: task.lines_before,
                queue_ms,
                ..self.job.clone()
            };
            if agent.has_program {
                job
            } else {
                Job { program: Some(self.program.clone()), sha256: None, ..job }
            }
        });
        let (verb, timeout) = match job {
            Some(_) => ("run", limits.timeout().unwrap_or(AGES).min(AGES) + MARGIN),
            None => ("info", BRIEFLY),
        };
        self.link.call(Call { number: self.last_call, key: format!("{key}/{verb}"), job, timeout });
        self.flights.insert(self.last_call, Flight { agent: key, task, limits, received: 0 });
    }

    fn hear(&mut self, event: Event) -> Result<Option<News>, Failure> {
        match event {
            Event::Failed(trouble) => return Err(trouble.into()),
            Event::Joined(key) => {
                let name = name_in(&key);
                if wire::agent_name(name).is_ok() && self.to.as_ref().is_none_or(|to| to == name) {
                    self.agents.entry(key).or_default();
                }
            }
            Event::Left(key) => drop(self.agents.remove(&key)),
            Event::Surveyed => self.is_surveyed = true,
            Event::Answered(call, answer) => return self.hear_answer(call, &answer),
            Event::Closed(call) => return self.conclude(call, None),
            Event::Input => {}
        }
        Ok(None)
    }

    fn hear_answer(&mut self, call: u64, answer: &[u8]) -> Result<Option<News>, Failure> {
        let Some(flight) = self.flights.get_mut(&call) else { return Ok(None) };
        let Some(task) = &flight.task else {
            if let (Some(agent), Ok(info)) =
                (self.agents.get_mut(&flight.agent), serde_json::from_slice(answer))
            {
                let info = Info { name: name_in(&flight.agent).into(), ..info };
                *agent = Agent { info: Some(info), ..Agent::default() };
                self.flights.remove(&call);
            }
            return Ok(None);
        };
        let (stream, bytes) = match serde_json::from_slice(answer) {
            Ok(Reply::Stdout(bytes)) => (Stream::Output, bytes),
            Ok(Reply::Stderr(bytes)) => (Stream::Error, bytes),
            last => return self.conclude(call, last.ok()),
        };
        flight.received += bytes.len() as u64;
        Ok(Some(News::Output(task.number, stream, bytes)))
    }

    fn conclude(&mut self, call: u64, last: Option<Reply>) -> Result<Option<News>, Failure> {
        let Some(flight) = self.flights.remove(&call) else { return Ok(None) };
        let (name, mut departed) = (name_in(&flight.agent), Agent::default());
        let agent = self.agents.get_mut(&flight.agent).unwrap_or(&mut departed);
        agent.calls = agent.calls.saturating_sub(1);
        // An agent cancels our jobs if it loses sight of us for a moment.
        let is_whole = |end: &End| {
            end.sent == flight.received
                && !end.errors.iter().any(|error| error.kind == Limit::Cancelled.name())
        };
        let task = match (flight.task, last) {
            (Some(task), Some(Reply::End(end))) if is_whole(&end) => {
                (agent.has_program, agent.failed) = (true, None);
                return Ok(Some(News::Ended(task, end, flight.limits)));
            }
            (Some(task), Some(Reply::Refused(refusal))) => match refusal.reason {
                Reason::Busy => {
                    agent.fail();
                    Task { rebuffs: task.rebuffs.saturating_add(1), ..task }
                }
                Reason::UnknownProgram => {
                    agent.has_program = false;
                    task
                }
                Reason::Malformed | Reason::Oversized => {
                    let message = format!("{name} refused the job: {}", refusal.message);
                    return Err(Failure::new(status::REFUSED, tercet::Diagnostic::error("bus", message)));
                }
            },
            (task, _) => {
                agent.fail();
                return Ok(task.map(|task| News::Lost(Task { losses: task.losses + 1, ..task }, name.into())));
            }
        };
        self.waiting.insert(task.number, task);
        Ok(None)
    }
}
