//! What a worker does with a job: load it, run it, and say how it ended.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use tercet::hec::Sizes;
use tercet::host::System;
use tercet::{Diagnostic, Engine, Environment, Format, Options, Program, Stop, octopus, status};

use super::cache::Key;
use super::queue::Ticket;
use super::streams::Streams;
use super::{Agent, Event, malformed};
use crate::wire::{self, End, Job, Reason, Refusal, Reply};

/// Of the errors that refuse a program, so many are sent.
const MOST_ERRORS: usize = 20;

impl End {
    fn failed(status: u8, errors: &[Diagnostic]) -> Self {
        let errors = errors.iter().take(MOST_ERRORS).map(|error| error.clone().into()).collect();
        Self { status, errors, ..Self::default() }
    }

    fn stopped(stop: &Stop) -> Self {
        Self::failed(status::of_stop(stop), std::slice::from_ref(stop.diagnostic()))
    }
}

impl Agent {
    pub(super) fn work(&self) {
        loop {
            let (mut ticket, turn) = self.queue.take();
            let result = catch_unwind(AssertUnwindSafe(|| self.perform(&mut ticket))).unwrap_or_else(|_| {
                let error = Diagnostic::error("panic", "the job met a fault in Tercet itself");
                Ok(End::failed(status::FAULT, &[error]))
            });
            turn.finish(move || {
                let Ticket { query, job, .. } = ticket;
                match result {
                    Ok(end) => {
                        self.process.log(Event::Ended { job: &job, end: &end });
                        self.reply(&query, &Reply::End(end));
                    }
                    Err(refusal) => self.refuse(&query, refusal),
                }
            });
        }
    }

    fn perform(&self, ticket: &mut Ticket) -> Result<End, Refusal> {
        let (started, job) = (Instant::now(), &mut ticket.job);
        job.limits = job.limits.within(self.settings.limits);
        ticket.interrupt.deadline = job.limits.timeout().and_then(|time| started.checked_add(time));
        let format =
            Format::named(&job.format).ok_or_else(|| malformed(&format!("no format is `{}`", job.format)))?;
        let key = key_of(job, format)?;

        let (program, text_bytes) = match (self.cache.get(&key), job.program.take()) {
            (Some(program), _) => (Ok(program), None),
            (None, Some(text)) => {
                let environment =
                    Environment { hec: Sizes { heap: key.heap, stack: key.stack }, memory: key.memory };
                let size = text.len() as u64;
                (Program::load_for(environment, format, &key.name, text.into()), Some(size))
            }
            (None, None) => {
                return Err(Reason::UnknownProgram.because("the agent does not hold this program"));
            }
        };
        let load_us = started.elapsed().as_micros() as u64;
        let end = match program {
            Ok(program) => self.execute(ticket, &program, &key, text_bytes),
            Err(error) => End::failed(status::of_refusal(error.diagnostics()), error.diagnostics()),
        };
        Ok(End { sha256: key.sha256, load_us, run_us: started.elapsed().as_micros() as u64 - load_us, ..end })
    }

    /// A program that is new to the cache comes with the size of its text.
    fn execute(&self, ticket: &Ticket, program: &Program, key: &Key, text_bytes: Option<u64>) -> End {
        let Ticket { query, job, interrupt, .. } = ticket;
        interrupt.set_watch(Some(self.process.watch()));
        let options = Options {
            limits: job.limits.of_machine(),
            interrupt: interrupt.clone(),
            jit: self.settings.jit,
            octopus: octopus::Setup { trace: job.trace, ..Default::default() },
        };
        let mut vm = match program.start(&options) {
            Ok(vm) => vm,
            Err(stop) => return End::stopped(&stop),
        };
        if let Some(bytes) = text_bytes {
            // A machine that has done nothing holds little but its program.
            self.cache.insert(key, program, bytes + vm.machine().usage().memory);
        }
        if let Engine::Bund(machine) = vm.engine_mut() {
            machine.continue_input(job.lines_before);
        }

        let mut system = System::new(interrupt.clone(), self.settings.grants.clone(), job.args.clone());
        system.verbosity = job.verbosity;
        let (input, send) = (job.input.as_deref().unwrap_or_default(), |reply| self.reply(query, &reply));
        let mut streams = Streams::new(system, input, job.limits.max_output.unwrap_or(u64::MAX), &send);
        let end = match self.process.run(&mut vm, &mut streams, job) {
            Ok(status) => End { status, ..End::default() },
            Err(stop) => End::stopped(&stop),
        };
        let usage = vm.machine().usage();
        if usage.compiled_bytes > 0 {
            self.cache.charge(key, usage.compiled_bytes);
        }
        End { sent: streams.close(), usage: Some(usage.into()), ..end }
    }
}

fn key_of(job: &Job, format: Format) -> Result<Key, Refusal> {
    let sha256 = match (&job.program, &job.sha256) {
        (Some(program), None) => wire::sha256(program),
        (None, Some(sha256)) => sha256.to_ascii_lowercase(),
        _ => return Err(malformed("it needs either `program` or `sha256`")),
    };
    if job.heap == 0 || job.stack == 0 || job.lines_before > i64::MAX as u64 {
        return Err(malformed("`heap`, `stack` or `lines_before` is out of range"));
    }
    let (name, memory) = (job.name.clone(), job.limits.of_machine().memory);
    Ok(Key { sha256, format: format.name(), name, heap: job.heap, stack: job.stack, memory })
}
