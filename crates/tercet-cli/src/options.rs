//! Options that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args};
use tercet::hec::Sizes;
use tercet::host::Grants;
use tercet::{Format, JitMode, Limits};

use crate::console::Level;
use crate::execute::Job;
use crate::octopus;
use crate::origin::Origin;

/// The ways in which `bundvm` is given a program or a script. At most one of the group `program` may be used.
#[derive(Args)]
#[group(skip)]
pub struct Given {
    /// Read the program from this file
    #[arg(short, long, value_name = "PATH", group = "program")]
    file: Option<PathBuf>,
    /// Read it from standard input
    #[arg(long, group = "program")]
    pub stdin: bool,
    /// Read it from an http, https or file URL. Scheme from the network needs --allow-run
    #[arg(short, long, group = "program")]
    url: Option<String>,
    /// Take this text for it
    #[arg(long, value_name = "TEXT", group = "program", allow_hyphen_values = true)]
    eval: Option<String>,
}

impl Given {
    pub fn origin(&self) -> Option<Origin> {
        (self.file.clone().map(Origin::File))
            .or(self.url.as_deref().map(Origin::url))
            .or(self.eval.clone().map(Origin::Text))
            .or(self.stdin.then_some(Origin::Stdin))
    }
}

/// The options of the commands that take one program of any machine.
#[derive(Args)]
#[group(skip)]
#[command(group = ArgGroup::new("program").required(true))]
pub struct JobOptions {
    /// A path, - for standard input, or an http(s) URL
    #[arg(group = "program")]
    source: Option<PathBuf>,
    /// Take this BUND source text for the program
    #[arg(short = 'e', long = "eval", value_name = "TEXT", group = "program", allow_hyphen_values = true)]
    text: Option<String>,
    /// The machine and form, where the extension does not say
    #[arg(long, value_name = "NAME", value_parser = format(), ignore_case = true)]
    pub format: Option<Format>,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<String>,
    #[command(flatten)]
    pub execution: Execution,
    #[command(flatten)]
    pub hec: HecSizes,
}

impl JobOptions {
    /// None only if the command has added another way to the group `program`.
    pub fn origin(&self) -> Option<Origin> {
        self.source.clone().map(Origin::named).or(self.text.clone().map(Origin::Text))
    }

    pub fn job(&self, octopus: octopus::Settings) -> Job<'_> {
        Job {
            origin: self.origin().expect("the command line must name a program"),
            format: self.format,
            arguments: self.arguments.clone(),
            sizes: self.hec.sizes(),
            octopus,
            execution: &self.execution,
        }
    }
}

/// The options of every command that executes.
#[derive(Args)]
#[group(skip)]
pub struct Execution {
    /// Compile hot code to native code, nothing, or everything at first use
    #[arg(long, env = "TERCET_JIT", value_name = "MODE", default_value = "auto", value_parser = jit_mode())]
    pub jit: JitMode,

    /// Stop after N units of work
    #[arg(long, value_name = "N", help_heading = "Limits")]
    pub fuel: Option<u64>,
    /// The most that the program may hold
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = size, help_heading = "Limits")]
    pub memory: u64,
    /// Stop after this much wall-clock time, such as 200ms or 2s
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, help_heading = "Limits")]
    pub timeout: Option<Duration>,
    /// The most that the program may print, such as 16MiB or 500000
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = "Limits")]
    pub max_output: Option<u64>,

    /// Let the program read in this folder (repeatable)
    #[arg(long, value_name = "DIR", value_parser = folder(), help_heading = "Grants")]
    pub allow_read: Vec<PathBuf>,
    /// Let the program write in this folder (repeatable)
    #[arg(long, value_name = "DIR", value_parser = folder(), help_heading = "Grants")]
    pub allow_write: Vec<PathBuf>,
    /// Let the program start others, which gives up the sandbox
    #[arg(long, help_heading = "Grants")]
    pub allow_run: bool,
    /// Let the program see the environment
    #[arg(long, help_heading = "Grants")]
    pub allow_env: bool,
    /// Let the program reach this host and port (repeatable)
    #[arg(long, value_name = "HOST:PORT", value_parser = endpoint, help_heading = "Grants")]
    pub allow_net: Vec<(String, u16)>,

    /// Keep an XML record of every error in this file
    #[arg(long, value_name = "FILE", help_heading = "Reports")]
    pub error_log: Option<PathBuf>,
    /// What the error log records: errors, also stages, also calls, or also instructions
    #[arg(long, value_name = "LEVEL", default_value = "error", ignore_case = true, help_heading = "Reports")]
    pub log_level: Level,
    /// Show each instruction on standard error
    #[arg(long, help_heading = "Reports")]
    pub trace: bool,
    /// Show fuel, memory, time and what was compiled on standard error
    #[arg(long, help_heading = "Reports")]
    pub stats: bool,
}

impl Execution {
    pub fn limits(&self) -> Limits {
        Limits { fuel: self.fuel, memory: self.memory, output: self.max_output }
    }

    pub fn grants(&self) -> Grants {
        Grants {
            read: self.allow_read.clone(),
            write: self.allow_write.clone(),
            run: self.allow_run,
            env: self.allow_env,
            net: self.allow_net.clone(),
        }
    }
}

/// The sizes of a HEC program's heap and stack.
#[derive(Args)]
#[group(skip)]
pub struct HecSizes {
    /// The size of the heap
    #[arg(long, value_name = "SIZE", default_value = "64KiB", value_parser = positive_size, help_heading = "HEC")]
    heap: u64,
    /// The size of the stack
    #[arg(long, value_name = "SIZE", default_value = "64KiB", value_parser = positive_size, help_heading = "HEC")]
    stack: u64,
}

impl HecSizes {
    pub fn sizes(&self) -> Sizes {
        Sizes { heap: self.heap, stack: self.stack }
    }
}

/// The bus options of `bundvm`, so that its command lines keep working. Only `agent` and `feed` use them.
#[derive(Args)]
#[group(skip)]
pub struct Bus {
    #[arg(long, value_name = "ADDRESS", hide = true)]
    pub bus: Vec<String>,
    #[arg(long, value_name = "ADDRESS", hide = true)]
    pub listen: Vec<String>,
    #[arg(long, hide = true)]
    disable_multicast_scout: bool,
    #[arg(long, hide = true)]
    set_connect_mode: bool,
    #[arg(short = 'n', value_name = "N", hide = true)]
    pub workers: Option<usize>,
}

/// Hides the options of these names, which a command shares with `run` but has no use for.
#[cfg(any(feature = "bus", feature = "debug"))]
pub fn hide(names: &'static [&str]) -> impl Fn(clap::Arg) -> clap::Arg {
    |option| if names.contains(&option.get_id().as_str()) { option.hide(true) } else { option }
}

/// Parses the value of `--format`.
pub fn format() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::names()).try_map(|name| Format::named(&name).ok_or("no such format"))
}

/// Parses a SIZE.
pub fn size(text: &str) -> Result<u64, &'static str> {
    text.parse().map(|bytesize::ByteSize(bytes)| bytes).map_err(|_| "write a size like 16MiB or 500000")
}

fn positive_size(text: &str) -> Result<u64, &'static str> {
    Some(size(text)?).filter(|&bytes| bytes > 0).ok_or("the size must be above 0")
}

fn jit_mode() -> impl TypedValueParser<Value = JitMode> {
    PossibleValuesParser::new(["auto", "off", "always"]).map(|mode| match mode.as_str() {
        "off" => JitMode::Off,
        "always" => JitMode::Always,
        _ => JitMode::Auto,
    })
}

/// Parses the path of a folder that exists.
pub fn folder() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new()
        .try_map(|path| if path.is_dir() { Ok(path) } else { Err("there is no such folder") })
}

fn endpoint(text: &str) -> Result<(String, u16), &'static str> {
    let parts = text.rsplit_once(':').filter(|(host, _)| !host.is_empty() && !host.contains('/'));
    parts
        .and_then(|(host, port)| Some((host.trim_matches(['[', ']']).to_owned(), port.parse().ok()?)))
        .ok_or("write a host and a port, like example.org:443")
}
