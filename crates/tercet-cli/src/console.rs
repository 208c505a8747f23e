//! Everything that the command tells its user: results, messages, log lines and the error log.

use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::time::SystemTime;

use clap::ValueEnum;
use tercet::host::{Grants, System};
use tercet::{Diagnostic, HostError, Interrupt, Severity, Stop, Stream, printable};

use crate::error_log::{ErrorLog, Stage};
use crate::exit::Exit;

/// How much is logged. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum Level {
    Error,
    #[value(alias = "warning")]
    Warn,
    Info,
    Debug,
    Trace,
}

impl Level {
    /// A line of the log on standard error.
    pub fn line(self, text: &str) -> String {
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        format!("{time} {:5} {}\n", format!("{self:?}").to_uppercase(), printable(text))
    }
}

/// Whether colour, and progress that redraws its line, may be written there.
pub fn obeys_escapes(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// The command's side of the standard streams. It writes through the guest's host, which keeps the order.
pub struct Console {
    pub host: System,
    pub verbosity: Level,
    pub log: Option<ErrorLog>,
    /// Whether the user has not turned colour off.
    pub colour: bool,
}

impl Console {
    pub fn new() -> Self {
        Self {
            host: System::new(Interrupt::default(), Grants::default(), Vec::new()),
            verbosity: Level::Warn,
            log: None,
            colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        }
    }

    /// Takes the number of `-d` options, which `BUND_LOG_LEVEL` overrides.
    pub fn set_verbosity(&mut self, count: u8) {
        self.verbosity = [Level::Warn, Level::Info, Level::Debug, Level::Trace][usize::from(count.min(3))];
        if let Some(name) = std::env::var("BUND_LOG_LEVEL").ok().filter(|name| !name.is_empty()) {
            match Level::from_str(&name, true) {
                Ok(level) => self.verbosity = level,
                Err(_) => self.warn(
                    Diagnostic::error("usage", format!("BUND_LOG_LEVEL is `{name}`, which is no level"))
                        .help("use error, warn, info, debug or trace"),
                ),
            }
        }
    }

    /// Starts the error log. Without one the run goes on.
    pub fn open_log(&mut self, path: &Path, level: Level) {
        match ErrorLog::create(path, level) {
            Ok(log) => self.log = Some(log),
            Err(error) => self.warn(Diagnostic::error(
                "io",
                format!("cannot create the error log {}: {error}", path.display()),
            )),
        }
    }

    /// Writes the command's result on standard output.
    pub fn print(&mut self, text: &str) -> Result<(), Exit> {
        self.host.deliver(Stream::Output, text).map_err(|error| self.stop(Stage::Execution, &error.into()))
    }

    /// Writes on standard error, where a failure has nobody to be told to.
    pub fn remark(&mut self, text: &str) {
        let _: Result<(), HostError> = self.host.remark(text);
    }

    /// Logs the progress of a stage.
    pub fn info(&mut self, stage: Stage, text: impl Display) {
        if self.verbosity >= Level::Info {
            self.remark(&Level::Info.line(&text.to_string()));
        }
        if let Some(log) = self.log.as_mut().filter(|log| log.level >= Level::Info) {
            log.note(stage, None, &text.to_string());
        }
    }

    pub fn warn(&mut self, warning: Diagnostic) {
        if self.verbosity >= Level::Warn {
            self.show(&Diagnostic { severity: Severity::Warning, ..warning });
        }
    }

    /// Shows an error and logs it.
    pub fn report(&mut self, stage: Stage, error: &Diagnostic) {
        self.record(stage, error);
        self.show(error);
    }

    /// Logs an error without showing it.
    pub fn record(&mut self, stage: Stage, error: &Diagnostic) {
        if let Some(log) = &mut self.log {
            log.error(stage, error);
        }
    }

    fn show(&mut self, diagnostic: &Diagnostic) {
        self.remark(&self.render(diagnostic));
    }

    /// A message as standard error would show it.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        diagnostic.render(self.colour && obeys_escapes(io::stderr()))
    }

    /// Reports why a run ended early. A closed pipe ends it quietly.
    pub fn stop(&mut self, stage: Stage, stop: &Stop) -> Exit {
        // The run is over, and nothing may keep its last words back.
        self.host.interrupt().set_watch(None);
        let exit = Exit::of(stop);
        if exit != Exit::CLOSED_PIPE {
            self.report(stage, stop.diagnostic());
        }
        exit
    }

    /// Reports a command line that parses but makes no sense.
    pub fn misuse(&mut self, error: &Diagnostic) -> Exit {
        self.report(Stage::CommandLine, error);
        Exit::USAGE
    }

    /// Reports a command line that does not parse, or shows the help that it asks for.
    pub fn usage(&mut self, error: &clap::Error) -> Exit {
        let text = error.to_string();
        if !error.use_stderr() {
            return self.print(&text).err().unwrap_or(Exit::FINISHED);
        }
        let complaint = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        self.record(Stage::CommandLine, &Diagnostic::error("usage", complaint));
        self.remark(&text.lines().map(|line| printable(line).into_owned() + "\n").collect::<String>());
        Exit::USAGE
    }

    /// Completes the error log, and passes the status on.
    pub fn close(mut self, exit: Exit) -> Exit {
        if let Some(Err(error)) = self.log.take().map(ErrorLog::close) {
            self.warn(Diagnostic::error("io", format!("cannot write the error log: {error}")));
        }
        exit
    }
}
