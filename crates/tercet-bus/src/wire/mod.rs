//! The keys, and the JSON that travels under them.

mod bytes;
mod report;

use std::time::Duration;

pub use bytes::Bytes;
pub use report::Report;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use tercet::Usage;

/// The largest request that any agent takes.
pub const MOST_REQUEST_BYTES: u64 = 256 << 20;

const MOST_ARGUMENTS: usize = 1 << 16;

/// An agent holds the liveliness token `AGENTS/NAME/ID`, and answers queries at `/info` and `/run` below it.
pub(crate) const AGENTS: &str = "tercet/v1/agents";

/// A caller holds the liveliness token `CALLERS/ID`. Its jobs are cancelled when that goes.
pub(crate) const CALLERS: &str = "tercet/v1/callers";

/// Parses the name of an agent, which is part of a key and heads lines of output.
pub fn agent_name(text: &str) -> Result<String, &'static str> {
    let fits = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
    if (1..=64).contains(&text.chars().count()) && text.chars().all(fits) {
        Ok(text.to_owned())
    } else {
        Err("a name has 1 to 64 letters, digits, dots, hyphens and underscores")
    }
}

/// What a request calls a program that it does not carry.
pub(crate) fn sha256(program: &[u8]) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, program);
    digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn encode(message: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(message).expect("messages have only keys that are text")
}

/// What an agent says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Info {
    pub name: String,
    pub version: String,
    pub workers: usize,
    pub running: usize,
    pub queued: usize,
    pub max_request: u64,
    pub limits: Limits,
}

/// The most that a job gets, or asks for.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub fuel: Option<u64>,
    pub memory: Option<u64>,
    pub max_output: Option<u64>,
    pub timeout_ms: Option<u64>,
}

impl Limits {
    pub fn new(limits: tercet::Limits, timeout: Option<Duration>) -> Self {
        let timeout_ms = timeout.map(|time| time.as_millis().try_into().unwrap_or(u64::MAX));
        Self { fuel: limits.fuel, memory: Some(limits.memory), max_output: limits.output, timeout_ms }
    }

    /// The tighter of each pair.
    pub(crate) fn within(self, other: Self) -> Self {
        let least = |one: Option<u64>, other| one.into_iter().chain(other).min();
        Self {
            fuel: least(self.fuel, other.fuel),
            memory: least(self.memory, other.memory),
            max_output: least(self.max_output, other.max_output),
            timeout_ms: least(self.timeout_ms, other.timeout_ms),
        }
    }

    pub(crate) fn of_machine(self) -> tercet::Limits {
        let memory = self.memory.unwrap_or(tercet::Limits::default().memory);
        tercet::Limits { fuel: self.fuel, memory, output: self.max_output }
    }

    pub(crate) fn timeout(self) -> Option<Duration> {
        self.timeout_ms.map(Duration::from_millis)
    }
}

/// A request to run a program.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Job {
    #[serde(serialize_with = "bytes::encoded")]
    pub program: Option<Bytes>,
    /// Stands for a program that the agent has been sent before.
    pub sha256: Option<String>,
    pub format: String,
    /// What messages call the program.
    pub name: String,
    #[serde(deserialize_with = "arguments")]
    pub args: Vec<String>,
    #[serde(serialize_with = "bytes::encoded")]
    pub input: Option<Bytes>,
    /// How many lines of a longer stream came before the input.
    pub lines_before: u64,
    pub limits: Limits,
    pub heap: u64,
    pub stack: u64,
    /// From 0 for errors alone to 4 for traces too.
    pub verbosity: u8,
    pub trace: bool,
    /// How long the job may wait for a worker.
    pub queue_ms: Option<u64>,
    pub caller: Option<String>,
}

impl Default for Job {
    fn default() -> Self {
        let sizes = tercet::hec::Sizes::default();
        Self {
            program: None,
            sha256: None,
            format: tercet::Format::Bund.name().into(),
            name: "<job>".into(),
            args: Vec::new(),
            input: None,
            lines_before: 0,
            limits: Limits::default(),
            heap: sizes.heap,
            stack: sizes.stack,
            verbosity: 1,
            trace: false,
            queue_ms: None,
            caller: None,
        }
    }
}

/// Stops early, since a list of empty texts takes eight times the room of its JSON.
fn arguments<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    struct List;
    impl<'de> Visitor<'de> for List {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            write!(f, "a list of at most {MOST_ARGUMENTS} texts")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
            let mut list = Vec::new();
            while let Some(item) = items.next_element()? {
                list.push(item);
                if list.len() > MOST_ARGUMENTS {
                    return Err(Error::invalid_length(list.len(), &self));
                }
            }
            Ok(list)
        }
    }
    deserializer.deserialize_seq(List)
}

/// A job gets either one refusal, or any pieces of output and then an end.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reply {
    Stdout(Bytes),
    Stderr(Bytes),
    End(End),
    Refused(Refusal),
}

/// How a job ended.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct End {
    /// The exit status that `run` would give.
    pub status: u8,
    pub errors: Vec<Report>,
    pub sha256: String,
    /// The bytes of all pieces of output, by which a caller knows that it has missed none.
    pub sent: u64,
    pub load_us: u64,
    pub run_us: u64,
    /// None if the program never started.
    pub usage: Option<Used>,
}

impl End {
    /// This end, with the figures of `earlier` jobs counted in.
    pub(crate) fn after(mut self, earlier: &Self) -> Self {
        let add = |sum: &mut u64, more| *sum = sum.saturating_add(more);
        add(&mut self.load_us, earlier.load_us);
        add(&mut self.run_us, earlier.run_us);
        if let (Some(usage), Some(earlier)) = (&mut self.usage, earlier.usage) {
            add(&mut usage.fuel, earlier.fuel);
            add(&mut usage.native_fuel, earlier.native_fuel);
            add(&mut usage.compiled_units, earlier.compiled_units);
            add(&mut usage.compiled_bytes, earlier.compiled_bytes);
            add(&mut usage.compile_us, earlier.compile_us);
            usage.peak_memory = usage.peak_memory.max(earlier.peak_memory);
        }
        self
    }
}

/// The [`Usage`] of a job's machine.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Used {
    pub fuel: u64,
    native_fuel: u64,
    peak_memory: u64,
    compiled_units: u64,
    compiled_bytes: u64,
    compile_us: u64,
}

impl From<Usage> for Used {
    fn from(usage: Usage) -> Self {
        let Usage { fuel, native_fuel, peak_memory, compiled_units, compiled_bytes, .. } = usage;
        let compile_us = usage.compile_time.as_micros() as u64;
        Self { fuel, native_fuel, peak_memory, compiled_units, compiled_bytes, compile_us }
    }
}

impl From<Used> for Usage {
    fn from(used: Used) -> Self {
        let Used { fuel, native_fuel, peak_memory, compiled_units, compiled_bytes, .. } = used;
        let compile_time = Duration::from_micros(used.compile_us);
        Self {
            fuel,
            native_fuel,
            peak_memory,
            compiled_units,
            compiled_bytes,
            compile_time,
            ..Self::default()
        }
    }
}

/// Why nothing of a job was run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Busy,
    UnknownProgram,
    Malformed,
    Oversized,
}

impl Reason {
    pub(crate) fn because(self, message: impl Into<String>) -> Refusal {
        Refusal { reason: self, message: message.into() }
    }
}
