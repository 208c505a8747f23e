//! Advice on command lines that are written as for `awk`, `jq` or `python`.

use std::ffi::OsString;
use std::path::Path;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use tercet::Format;

/// Adds a tip to the error, if the `words` that led to it show what was meant.
pub fn advise(error: &mut clap::Error, words: &[OsString]) {
    if let Some(tip) = tip(error, words) {
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
    }
}

fn tip(error: &clap::Error, words: &[OsString]) -> Option<String> {
    let first = words.get(1)?.to_str()?;
    if first == "-e" || error.kind() == ErrorKind::InvalidSubcommand && Format::of(first).is_some() {
        return Some("to run a program, start with `tercet run`".into());
    }
    let is_stray = |kind| error.get(kind).is_some_and(|word| !word.to_string().starts_with('-'));
    let has_word_too_many = match error.kind() {
        ErrorKind::UnknownArgument => is_stray(ContextKind::InvalidArg),
        ErrorKind::ArgumentConflict => is_stray(ContextKind::InvalidArg) || is_stray(ContextKind::PriorArg),
        _ => false,
    };
    let last = Path::new(words.last()?);
    match first {
        _ if !has_word_too_many => None,
        "run" | "feed" if last.is_file() => {
            Some(format!("for the program to read that file, write `< {}`", last.display()))
        }
        "debug" if last.is_file() => {
            Some(format!("for the program to read that file, write `--input {}`", last.display()))
        }
        "run" | "feed" | "debug" => Some("the program's own arguments go after `--`".into()),
        _ => None,
    }
}
