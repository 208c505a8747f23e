#![doc = include_str!("../embedding.md")]
#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod bund;
mod error;
mod format;
pub mod hec;
pub mod octopus;
mod options;
mod program;
mod sandbox;
pub mod status;
mod translate;
mod vm;

/// Runs the README's example as a test.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

pub use error::{Cause, Error, Result};
pub use format::Format;
pub use options::{Environment, Options};
pub use program::Program;
pub use sandbox::{Canceller, Config, PortReply, Sandbox};
/// Lets a host word return a type of your own.
///
/// ```
/// use tercet::{Config, Data, Program, Serde};
///
/// #[derive(serde::Serialize)]
/// struct Point { x: i64 }
/// impl Data for Point {}
///
/// let config = Config::new().word("point", || Point { x: 3 }).word("span", || Serde(1..5));
/// let mut sandbox = config.start(&Program::bund(":sum { point :x get span :end get + } register")?)?;
/// assert_eq!(sandbox.call("sum", ()), Ok(8));
/// # Ok::<(), tercet::Error>(())
/// ```
pub use tercet_bund::embed::Serde;
/// A host word, for what a plain closure cannot say.
///
/// ```
/// use tercet::{Config, Program, Word, WordError};
///
/// let config = Config::new()
///     .word("negate", Word::just_one(|top: i64| -top))
///     .word("minus", Word::just_two(|top: i64, beneath: i64| top - beneath))
///     .word("count", Word::take_all(|all: Vec<i64>| all.len()))
///     .word("unpack", Word::no_extra(|stack| {
///         let text: String = stack.pop()?;
///         stack.charge(text.len())?;
///         text.split(',').try_for_each(|part| stack.push(part.parse::<i64>().map_err(WordError::new)?))
///     }));
/// let mut sandbox = config.start(&Program::bund(r#""1,2,10" unpack minus negate println count println"#)?)?;
/// sandbox.run()?;
/// assert_eq!(sandbox.output(), "-8\n1\n");
/// # Ok::<(), tercet::Error>(())
/// ```
pub use tercet_bund::embed::Word;
pub use tercet_bund::embed::{Arguments, Data, IntoWord, Results, Stack, WordError};
pub use tercet_core::{
    Diagnostic, Frame, Host, HostError, Inspect, Interrupt, JitMode, Limit, Limits, MAX_PROGRAM_BYTES,
    Machine, Note, Place, Position, Progress, Reply, Request, Section, Severity, Source, Stop, Stream, Usage,
    Watch, host, printable, spelled,
};
pub use translate::{Assembled, AssemblyOptions, assemble, disassemble};
pub use vm::{Engine, Observer, Outcome, Vm};
