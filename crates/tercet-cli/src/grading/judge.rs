//! Runs one case in a machine of its own, and says whether it passed.

use std::fmt::Display;
use std::io::{Cursor, Read};
use std::path::Path;
use std::time::Instant;

use tercet::hec::Sizes;
use tercet::host::{System, wait};
use tercet::octopus::Setup;
use tercet::{
    Diagnostic, Engine, Environment, Host, HostError, Interrupt, Options, Program, Reply, Request, Stop,
    Stream, bund,
};

use super::cases::{Case, name};
use super::compare::Comparison;
use crate::console::Level;
use crate::options::Execution;
use crate::origin::Origin;
use crate::{execute, stats};

/// How much input a program gets at a time. What it has been given counts against its memory.
const PIECE: u64 = 64 << 10;

/// What holds for every case.
pub struct Judge<'a> {
    pub execution: &'a Execution,
    pub sizes: Sizes,
    pub comparison: Comparison,
    pub verbosity: Level,
    /// Ends every run at once.
    pub cancel: Interrupt,
}

#[derive(Default)]
pub struct Verdict {
    /// None if the case passed.
    pub failure: Option<Box<Diagnostic>>,
    /// What a test file says that it tests.
    pub description: Option<String>,
    pub warning: Option<String>,
    pub difference: Option<String>,
    /// What a test file printed. A graded program's output is compared instead.
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

type Judged<T = ()> = Result<T, Box<Diagnostic>>;

impl Judge<'_> {
    pub fn judge(&self, case: &Case) -> Verdict {
        let mut verdict = Verdict::default();
        verdict.failure = self.examine(case, &mut verdict).err();
        verdict
    }

    fn examine(&self, case: &Case, verdict: &mut Verdict) -> Judged {
        let read = |path: &Path| std::fs::read(path).map_err(|error| unreadable(path, error));
        let input = case.input.as_deref().map(read).transpose()?.unwrap_or_default();
        let (execution, started) = (self.execution, Instant::now());
        let mut interrupt = self.cancel.clone();
        interrupt.deadline = execution.timeout.and_then(|time| started.checked_add(time));
        let mut system = System::new(interrupt.clone(), execution.grants(), Vec::new());
        system.verbosity = self.verbosity as u8;

        let program = self.load(case, &mut system)?;
        if case.expected.is_none() && !matches!(program, Program::Bund(_)) {
            let message = format!("there is no {}", name(&case.program.with_extension("out")));
            return Err(Diagnostic::error("test", message).help("write it, or add --expect DIR").into());
        }
        let octopus = Setup { trace: execution.trace, ..Setup::default() };
        let options = Options { limits: execution.limits(), interrupt, jit: execution.jit, octopus };
        let mut vm = program.start(&options).map_err(diagnostic)?;

        let (loaded, mut output) = (Instant::now(), Vec::new());
        let mut host = Booth {
            system,
            input: Cursor::new(self.comparison.input(input)),
            output: if case.expected.is_some() { &mut output } else { &mut verdict.output },
            errors: &mut verdict.errors,
            most_errors: execution.max_output.unwrap_or(u64::MAX),
        };
        let result = execute::run(&mut vm, &mut host, self.verbosity, None, execution.trace);
        if execution.stats {
            verdict
                .errors
                .extend(stats::report(&vm.machine().usage(), loaded - started, loaded.elapsed()).bytes());
        }
        let status = result.map_err(diagnostic)?;
        if status != 0 {
            return Err(Diagnostic::error("exit", format!("the program ended with status {status}")).into());
        }
        match (&case.expected, vm.engine()) {
            (Some(path), _) => self.check_output(&read(path)?, &output, verdict),
            (None, Engine::Bund(machine)) => check_claim(machine.claim(), verdict),
            (None, _) => unreachable!("only BUND programs run without an expected output"),
        }
    }

    fn load(&self, case: &Case, host: &mut System) -> Judged<Program> {
        let format = case.format.clone().map_err(|cause| unreadable(&case.program, cause))?;
        let environment = Environment { hec: self.sizes, memory: self.execution.memory };
        let bytes = Origin::File(case.program.clone()).read_within(host, environment.loading_memory());
        let bytes = bytes.map_err(|error| match error {
            HostError::Failed(cause) => unreadable(&case.program, cause),
            error => diagnostic(error),
        })?;
        let name = name(&case.program);
        let verified =
            wait::on_thread(host.interrupt(), move || Program::load_for(environment, format, &name, bytes));
        verified.map_err(diagnostic)?.map_err(|error| error.diagnostic().clone().into())
    }

    fn check_output(&self, expected: &[u8], printed: &[u8], verdict: &mut Verdict) -> Judged {
        let Some(mismatch) = self.comparison.mismatch(expected, printed) else { return Ok(()) };
        verdict.difference = Some(mismatch.difference);
        let error = Diagnostic::error("mismatch", format!("the output differs at line {}", mismatch.line));
        Err(Diagnostic { help: mismatch.hint.map(String::from), ..error }.into())
    }
}

fn check_claim(claim: bund::Claim, verdict: &mut Verdict) -> Judged {
    verdict.description = claim.description;
    verdict.warning = match claim.leftovers {
        0 => None,
        1 => Some("1 value is left beneath the description".into()),
        count => Some(format!("{count} values are left beneath the description")),
    };
    let error = match claim.top {
        _ if claim.holds => return Ok(()),
        Some(top) => Diagnostic::error("result", format!("the top of the stack is {top}, not true")),
        None => Diagnostic::error("result", "the stack is empty")
            .help("leave true on top, or put the expected output in a .out file"),
    };
    Err(error.into())
}

fn unreadable(path: &Path, cause: impl Display) -> Box<Diagnostic> {
    Origin::File(path.into()).unreadable(cause)
}

fn diagnostic(stop: impl Into<Stop>) -> Box<Diagnostic> {
    let (Stop::Fault(diagnostic) | Stop::Limit(_, diagnostic)) = stop.into();
    diagnostic
}

/// The real host, but with standard streams that no other case shares.
struct Booth<'a> {
    system: System,
    input: Cursor<Vec<u8>>,
    output: &'a mut Vec<u8>,
    errors: &'a mut Vec<u8>,
    /// No machine counts a trace as output, so it is cut off here.
    most_errors: u64,
}

impl Host for Booth<'_> {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        match request {
            Request::Write(Stream::Output, bytes) => self.output.extend_from_slice(bytes),
            Request::Write(Stream::Error, bytes) if (self.errors.len() as u64) < self.most_errors => {
                self.errors.extend_from_slice(bytes);
            }
            Request::Write(..) | Request::Flush(_) => {}
            Request::Read => {
                let mut piece = Vec::new();
                self.input.by_ref().take(PIECE).read_to_end(&mut piece)?;
                return Ok(Reply::Bytes(piece));
            }
            Request::Interactive => return Ok(Reply::Number(0)),
            _ => return self.system.call(request),
        }
        Ok(Reply::Done)
    }
}
