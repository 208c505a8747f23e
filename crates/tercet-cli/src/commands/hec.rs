//! `tercet hec`: the command line of `hecvm`, which is not of a kind that clap can parse alone.

use std::ffi::OsString;
use std::path::Path;

use clap::{Args, CommandFactory, Parser};
use tercet::hec::Sizes;
use tercet::{Diagnostic, Format};
#[cfg(feature = "debug")]
use tercet_debug::prompt;

use crate::console::{Console, Level};
use crate::error_log;
use crate::execute::Job;
use crate::exit::Exit;
use crate::options::Execution;
use crate::origin::Origin;

const USAGE: &str = "tercet hec [-h=KB] [-s=KB] [-d] [OPTIONS] FILE.RUN [ARGS]...";

const AFTER_HELP: &str = "\
Options of hecvm, whose letters may be upper case:
  -h=KB  The size of the heap, in units of 1024 bytes [default: 64]
  -s=KB  The size of the stack, likewise [default: 64]
  -d     Start in the debugger, whose commands `?` lists
  -?     Print this text

Example:
  tercet hec -h=128 -s=32 factorial.RUN";

#[derive(Args)]
#[command(disable_help_flag = true, override_usage = USAGE, after_help = AFTER_HELP)]
pub struct Hec {
    /// Options, the executable, and its own arguments
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

/// Run a HEC executable. Errors are recorded in ERRORS.XML
#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true, override_usage = USAGE, after_help = AFTER_HELP)]
struct LongOptions {
    #[command(flatten)]
    execution: Execution,
}

impl Hec {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let (short, long, rest) = self.sort();
        console.open_log(error_log::named_in(&long).unwrap_or(Path::new("ERRORS.XML")), Level::Error);

        let (mut sizes, mut debug) = (Sizes::default(), false);
        for option in short {
            let lower = option.to_ascii_lowercase();
            match lower.split_at_checked(3).unwrap_or((&lower, "")) {
                ("-?", "") => {
                    return console
                        .print(&LongOptions::command().render_help().to_string())
                        .map(|()| Exit::FINISHED);
                }
                ("-d", "") => debug = true,
                ("-h=", size) if let Some(bytes) = kilobytes(size) => sizes.heap = bytes,
                ("-s=", size) if let Some(bytes) = kilobytes(size) => sizes.stack = bytes,
                ("-h=" | "-s=", _) => {
                    return Err(misuse(
                        console,
                        format!("the size in `{option}` is not a decimal number above 0"),
                    ));
                }
                _ => return Err(misuse(console, format!("unknown option `{option}`"))),
            }
        }
        let LongOptions { execution } =
            LongOptions::try_parse_from(long).map_err(|error| console.usage(&error))?;
        let Some((file, arguments)) = rest.split_first() else {
            return Err(misuse(console, "the name of a .RUN file is missing".into()));
        };
        if !file.as_encoded_bytes().ends_with(b".RUN") {
            return Err(misuse(console, format!("`{}` does not end in .RUN, in upper case", file.display())));
        }
        let arguments = arguments
            .iter()
            .map(|word| word.to_str().map(String::from).ok_or(word))
            .collect::<Result<_, _>>();
        let arguments = arguments
            .map_err(|word| misuse(console, format!("the argument `{}` is not UTF-8", word.display())))?;
        let (origin, format) = (Origin::File(file.into()), Some(Format::Run));
        let job =
            Job { origin, format, arguments, sizes, octopus: Default::default(), execution: &execution };
        match debug {
            #[cfg(feature = "debug")]
            true => job.debug(console, None, |launch| prompt::run(launch, prompt::Manner::Hecvm)),
            #[cfg(not(feature = "debug"))]
            true => Err(misuse(console, "this tercet was built without the `debug` feature".into())),
            false => Ok(job.execute(console)?.exit),
        }
    }

    /// The short options, the long ones with their values, and all from the file name on.
    fn sort(&self) -> (Vec<String>, Vec<OsString>, &[OsString]) {
        let known = LongOptions::command();
        let takes_value = |name| {
            known.get_arguments().any(|arg| arg.get_long() == Some(name) && arg.get_action().takes_values())
        };
        let (mut short, mut long, mut rest) = (Vec::new(), Vec::new(), &self.words[..]);
        while let Some((word, later)) =
            rest.split_first().filter(|(word, _)| word.as_encoded_bytes().starts_with(b"-"))
        {
            rest = later;
            if word.as_encoded_bytes().starts_with(b"--") {
                long.push(word.clone());
                if word.to_str().is_some_and(|word| takes_value(&word[2..])) {
                    long.extend(rest.split_off_first().cloned());
                }
            } else {
                short.push(word.to_string_lossy().into_owned());
            }
        }
        (short, long, rest)
    }
}

/// The bytes in so many units of 1024. A number past all counting is too much memory, not a bad option.
fn kilobytes(digits: &str) -> Option<u64> {
    let is_positive =
        digits.bytes().all(|byte| byte.is_ascii_digit()) && digits.contains(|digit| digit != '0');
    is_positive.then(|| digits.parse().unwrap_or(u64::MAX).saturating_mul(1024))
}

fn misuse(console: &mut Console, message: String) -> Exit {
    console.misuse(&Diagnostic::error("usage", message).help(format!("the usage is: {USAGE}")))
}
