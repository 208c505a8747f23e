//! A feed's connection. Any call of Zenoh may block, so a thread of its own makes them all.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use tercet::Interrupt;
use zenoh::query::{ConsolidationMode, Reply};
use zenoh::sample::{Sample, SampleKind};
use zenoh::{Session, Wait};

use crate::network::plainly;
use crate::wire::{self, AGENTS, CALLERS, Job};
use crate::{Network, Trouble, trouble};

/// How long the answer to a question about agents may take before it is asked again.
pub const BRIEFLY: Duration = Duration::from_secs(5);

/// Agents are known by their keys, and calls by their numbers.
pub enum Event {
    Failed(Trouble),
    Joined(String),
    Left(String),
    /// Every agent that was there at the start has joined.
    Surveyed,
    Answered(u64, Vec<u8>),
    /// No more answers will come.
    Closed(u64),
    /// There is more of the feed's own input.
    Input,
}

pub struct Call {
    pub number: u64,
    pub key: String,
    pub job: Option<Job>,
    pub timeout: Duration,
}

pub struct Link {
    /// Dropping it ends the thread.
    calls: Option<Sender<Call>>,
    connecting: Interrupt,
    ended: Receiver<()>,
}

impl Link {
    pub fn open(network: Network, events: Sender<Event>) -> Self {
        let ((calls, wanted), (alive, ended)) = (mpsc::channel(), mpsc::channel());
        let connecting = Interrupt::default();
        let interrupt = connecting.clone();
        thread::spawn(move || {
            let _until_it_ends = alive;
            let failure = match network.open(&interrupt) {
                Ok(None) => None,
                Ok(Some(session)) => relay(&session, &wanted, &events)
                    .err()
                    .map(|error| trouble(format!("the bus failed: {}", plainly(&error)), "try again")),
                Err(trouble) => Some(trouble),
            };
            if let Some(trouble) = failure {
                let _ = events.send(Event::Failed(trouble));
            }
        });
        Self { calls: Some(calls), connecting, ended }
    }

    pub fn call(&self, call: Call) {
        if let Some(calls) = &self.calls {
            // A thread that has ended has said why.
            let _ = calls.send(call);
        }
    }
}

impl Drop for Link {
    /// Takes leave if that is quick. Agents also notice a connection that just ends.
    fn drop(&mut self) {
        self.calls = None;
        self.connecting.cancel();
        let _ = self.ended.recv_timeout(Duration::from_millis(200));
    }
}

/// Tells of a call's answers, and of its end when Zenoh drops it.
struct Listener {
    call: u64,
    events: Sender<Event>,
}

impl Listener {
    fn hear(&self, reply: &Reply) {
        if let Ok(sample) = reply.result() {
            let _ = self.events.send(Event::Answered(self.call, sample.payload().to_bytes().into()));
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let _ = self.events.send(Event::Closed(self.call));
    }
}

fn relay(session: &Session, calls: &Receiver<Call>, events: &Sender<Event>) -> zenoh::Result<()> {
    let (caller, agents) = (session.zid().to_string(), format!("{AGENTS}/*/*"));
    let _presence = session.liveliness().declare_token(format!("{CALLERS}/{caller}")).wait()?;
    let news = events.clone();
    let tell = move |token: Sample| {
        let event = if token.kind() == SampleKind::Put { Event::Joined } else { Event::Left };
        let _ = news.send(event(token.key_expr().to_string()));
    };
    let _watch =
        session.liveliness().declare_subscriber(&agents).history(true).callback(tell.clone()).wait()?;
    let present = session.liveliness().get(&agents).timeout(BRIEFLY).wait()?;
    present.iter().filter_map(|reply| reply.into_result().ok()).for_each(tell);
    let _ = events.send(Event::Surveyed);

    for Call { number, key, job, timeout } in calls {
        let listener = Listener { call: number, events: events.clone() };
        let payload = job.map(|job| wire::encode(&Job { caller: Some(caller.clone()), ..job }));
        // Answers are never held back here: that would stall the router, and with it other callers.
        let get = session.get(key).consolidation(ConsolidationMode::None).timeout(timeout);
        get.payload(payload.unwrap_or_default()).callback(move |reply| listener.hear(&reply)).wait()?;
    }
    Ok(())
}
