//! `tercet feed`

use std::io::{self, IsTerminal};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

use clap::Args;
use tercet::host::{Grants, System};
use tercet::{
    Diagnostic, Environment, Format, Host, Interrupt, Limits, Note, Request, Stream, printable, status,
};
use tercet_bus::Trouble;
use tercet_bus::feed::{self, Crew, Failure, Mapped, Sink};
use tercet_bus::wire::{self, Bytes, End, Info, Job, Report};

use crate::bus::output::{Headed, Plain};
use crate::bus::{self, Connection};
use crate::console::Console;
use crate::error_log::Stage;
use crate::exit::Exit;
use crate::options::{self, Bus, Given, JobOptions};
use crate::origin::Origin;
use crate::{execute, stats};

const EXAMPLES: &str = "\
A limit can only ask for less than the agent gives. With --map it holds for each batch.

Examples:
  tercet feed hello.bund                           run it on one agent
  tercet feed --map filter.bund < events.jsonl     run it on all, with the output in order
  tercet feed --list                               show the agents";

/// More memory than any agent gives.
const ALL_MEMORY: &str = "1EiB";

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = EXAMPLES,
    mut_arg("bus", bus::endpoint("An agent or Zenoh router; repeat it for a spare [env: ZENOH_ADDRESS] [default: tcp/127.0.0.1:7447]")),
    // Here `--eval` is the option of `bundvm`.
    mut_arg("text", |option| option.long(None)),
    mut_arg("memory", |option| option.default_value(ALL_MEMORY).hide_default_value(true)),
    mut_args(options::hide(&["jit", "allow_read", "allow_write", "allow_run", "allow_env", "allow_net"])),
)]
pub struct Feed {
    /// Use only the agent of this name
    #[arg(long, value_name = "NAME", value_parser = wire::agent_name)]
    to: Option<String>,
    /// Run it on every agent, and head each line with the agent's name
    #[arg(long, conflicts_with_all = ["to", "map"])]
    all: bool,
    /// Run nothing, and show the agents
    #[arg(long, group = "program", conflicts_with = "map")]
    list: bool,
    /// Run it on batches of the lines of standard input, and write the outputs in order
    #[arg(long)]
    map: bool,
    /// With --map, put so many lines in each batch [default: what takes about 100 ms]
    #[arg(long, value_name = "LINES", requires = "map")]
    batch: Option<NonZeroUsize>,
    /// How long to wait for an agent
    #[arg(long, value_name = "DURATION", default_value = "5s", value_parser = humantime::parse_duration)]
    wait: Duration,

    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    options: JobOptions,
    #[command(flatten, next_help_heading = "A program of JSON instructions")]
    given: Given,
}

impl Feed {
    pub fn execute(self, console: &mut Console, before: Bus) -> Result<Exit, Exit> {
        let program = self.origin();
        let name = program.as_ref().map(|(origin, _)| origin.name()).unwrap_or_default();
        execute::name_log(console, &self.options.execution, &name);
        if self.options.execution.grants() != Grants::default() {
            let error = Diagnostic::error("usage", "a job cannot ask for a grant");
            return Err(console.misuse(&error.help("give the --allow-… option to `tercet agent`")));
        }
        if self.map && matches!(program, Some((Origin::Stdin, _))) {
            let error =
                Diagnostic::error("usage", "standard input cannot be both the program and what --map cuts");
            return Err(console.misuse(&error.help("put the program in a file")));
        }
        let network = self.connection.topology(before).for_feed().map_err(|error| console.misuse(&error))?;
        let interrupt = console.host.interrupt().clone();
        execute::cancel_on_ctrl_c(console, interrupt.clone());
        let untimed =
            std::mem::replace(&mut console.host, own_host(&interrupt, self.options.execution.timeout));
        let job = program.map(|(origin, format)| self.job(console, &origin, format)).transpose()?;
        console.host = untimed;

        let mut feed =
            feed::Feed::new(network, self.to.clone(), self.wait, interrupt, job.unwrap_or_default());
        let result = match self {
            Self { list: true, .. } => list(console, &mut feed),
            Self { map: true, .. } => self.map(console, &mut feed),
            Self { all: true, .. } => self.run_everywhere(console, &mut feed),
            _ => self.run(console, &mut feed),
        };
        // The agents hear at once that their work is not wanted, even if the message has to wait.
        drop(feed);
        result.map_err(|Failure { status, error }| {
            if Exit(status) != Exit::CLOSED_PIPE {
                console.report(Stage::Execution, &error);
            }
            Exit(status)
        })
    }

    fn origin(&self) -> Option<(Origin, Option<Format>)> {
        let format = self.options.format;
        let instructions = self.given.origin().map(|origin| (origin, format.or(Some(Format::Json))));
        self.options.origin().map(|origin| (origin, format)).or(instructions)
    }

    /// Reads the program. One that no agent would take is refused here, with no need of an agent or of input.
    fn job(&self, console: &mut Console, origin: &Origin, format: Option<Format>) -> Result<Job, Exit> {
        let format = origin.format(format).map_err(|error| console.misuse(&error))?;
        let JobOptions { arguments, execution, hec, .. } = &self.options;
        let (program, sizes) = (execute::read(console, origin)?, hec.sizes());
        let environment = Environment { hec: sizes, memory: execution.memory.min(Limits::default().memory) };
        if let Err(error) = execute::verify(console, origin.name(), program.clone(), format, environment)?
            // Only the agent knows how much memory there is.
            && status::of_refusal(error.diagnostics()) != status::LIMIT
        {
            return Err(execute::refuse(console, error.diagnostics(), execute::ERRORS_SHOWN));
        }
        Ok(Job {
            program: Some(program.into()),
            format: format.name().into(),
            name: origin.name(),
            args: arguments.clone(),
            limits: wire::Limits::new(execution.limits(), execution.timeout),
            heap: sizes.heap,
            stack: sizes.stack,
            verbosity: console.verbosity as u8,
            trace: execution.trace,
            ..Job::default()
        })
    }

    /// All of standard input, unless that is a terminal.
    fn input(&self, console: &Console, feed: &mut feed::Feed) -> Result<Bytes, Failure> {
        feed.await_agent()?;
        let mut host = own_host(console.host.interrupt(), self.options.execution.timeout);
        let is_terminal = io::stdin().is_terminal();
        feed.read_whole(|| if is_terminal { Ok(Vec::new()) } else { host.call(Request::Read)?.bytes() })
    }

    fn run(&self, console: &mut Console, feed: &mut feed::Feed) -> Result<Exit, Failure> {
        let input = self.input(console, feed)?;
        let end = feed.run(&Crew::default(), &input, &mut Plain::new(&mut console.host))?.remove(0);
        let (exit, words) = self.conclude(console, end, None);
        console.remark(&words);
        Ok(exit)
    }

    fn run_everywhere(&self, console: &mut Console, feed: &mut feed::Feed) -> Result<Exit, Failure> {
        let (input, crew) = (self.input(console, feed)?, feed.everyone()?);
        let mut host = own_host(console.host.interrupt(), None);
        let mut output = Headed::new(&mut host, crew.agents().map(|agent| agent.name.as_str()));
        let mut worst = Exit::FINISHED;
        for (job, end) in feed.run(&crew, &input, &mut output)?.into_iter().enumerate() {
            let (exit, words) = self.conclude(console, end, None);
            output.finish(job)?;
            output.write(job, Stream::Error, words.as_bytes())?;
            worst = worst.max(exit);
        }
        Ok(worst)
    }

    fn map(&self, console: &mut Console, feed: &mut feed::Feed) -> Result<Exit, Failure> {
        let mut host = own_host(console.host.interrupt(), None);
        let read = move || host.call(Request::Read)?.bytes();
        let mapped = feed.map(read, self.batch.map(usize::from), &mut Plain::new(&mut console.host))?;
        let (exit, words) = match mapped {
            Mapped { end, failed: None } => self.conclude(console, Ok(end), None),
            Mapped { mut end, failed: Some(lines) } => {
                if end.errors.is_empty() {
                    end.errors.push(
                        Diagnostic::error("exit", format!("the program ended with status {}", end.status))
                            .into(),
                    );
                }
                let text = format!("in the batch of input lines {} to {}", lines.start(), lines.end());
                self.conclude(console, Ok(end), Some(Note { text, place: None }))
            }
        };
        console.remark(&words);
        Ok(exit)
    }

    /// Logs how a job ended, and gives its status and what to show on standard error.
    fn conclude(
        &self,
        console: &mut Console,
        end: Result<End, Trouble>,
        note: Option<Note>,
    ) -> (Exit, String) {
        let (mut errors, end) = match end {
            Ok(mut end) => (end.errors.drain(..).map(Report::into_diagnostic).collect(), end),
            Err(trouble) => (vec![*trouble], End { status: status::FAULT, ..End::default() }),
        };
        let (stage, mut words) =
            (if end.usage.is_some() { Stage::Execution } else { Stage::Environment }, String::new());
        for error in &mut errors {
            error.notes.extend(note.clone());
            console.record(stage, error);
            words += &console.render(error);
        }
        if let Some(usage) = end.usage.filter(|_| self.options.execution.stats) {
            words += &stats::report(
                &usage.into(),
                Duration::from_micros(end.load_us),
                Duration::from_micros(end.run_us),
            );
        }
        (Exit(end.status), words)
    }
}

/// The standard streams once more, with waits that also end after a `timeout`.
fn own_host(interrupt: &Interrupt, timeout: Option<Duration>) -> System {
    let mut interrupt = interrupt.clone();
    interrupt.deadline = timeout.and_then(|time| Instant::now().checked_add(time));
    System::new(interrupt, Grants::default(), Vec::new())
}

fn list(console: &mut Console, feed: &mut feed::Feed) -> Result<Exit, Failure> {
    let crew = feed.everyone()?;
    let width = crew.agents().map(|agent| agent.name.chars().count()).max().unwrap_or(0);
    let line = |Info { name, version, workers, running, queued, .. }: &Info| {
        format!(
            "{name:width$}  workers={workers} running={running} queued={queued} version={}\n",
            printable(version)
        )
    };
    Ok(console.print(&crew.agents().map(line).collect::<String>()).err().unwrap_or(Exit::FINISHED))
}
