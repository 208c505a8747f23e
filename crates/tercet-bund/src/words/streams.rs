//! The standard streams and the log.

use std::time::{Duration, SystemTime};

use tercet_core::{Request, Stream, printable};

use super::control::each_line;
use super::declare::Breaks::Caught;
use super::declare::{routines, words};
use super::strings::trim;
use super::table::part;
use crate::meter;
use crate::signal::{Kind, Result};
use crate::value::{Builder, Lambda, Text, Value, pieces};
use crate::vm::Run;

/// The levels of the log, in the order of [`Request::Verbosity`].
#[derive(Clone, Copy, Debug)]
pub(super) enum Level {
    Error,
    Warn,
    Info,
    Debug,
    Trace,
}

pub(super) fn log(vm: &mut Run<'_>, level: Level, message: &Text) -> Result {
    if vm.host.call(Request::Verbosity)?.number()? < level as i64 {
        return Ok(());
    }
    let now = SystemTime::UNIX_EPOCH + Duration::from_nanos(super::system::now(vm)?.max(0).unsigned_abs());
    let (time, level) = (humantime::format_rfc3339_millis(now), format!("{level:?}").to_uppercase());
    let mut line = Builder::new();
    line.push_str(&format!("{time} {level:5} "))?;
    pieces(message).try_for_each(|piece| line.push_str(&printable(piece?)))?;
    vm.write(Stream::Error, &line.finish()?, "\n")
}

/// Takes the next line of standard input, if there is one, and lends it out with its number and no line end.
#[inline]
fn with_line<T>(vm: &mut Run<'_>, read: impl FnOnce(&str, u64) -> Result<T>) -> Result<Option<T>> {
    vm.needs_the_host("standard input")?;
    let mut searched = 0;
    let length = loop {
        let buffered = vm.input.buffered();
        if let Some(end) = memchr::memchr(b'\n', &buffered[searched..]) {
            break searched + end + 1;
        }
        searched = buffered.len();
        if !vm.fill_input()? {
            break searched;
        }
        meter::poll()?;
    };
    vm.lines_read += u64::from(length > 0);
    let number = vm.lines_read;
    let whole = &vm.input.buffered()[..length];
    let whole = whole.strip_prefix("\u{feff}".as_bytes()).filter(|_| number == 1).unwrap_or(whole);
    let line = whole.strip_suffix(b"\n").map_or(whole, |line| line.strip_suffix(b"\r").unwrap_or(line));
    let result = match simdutf8::basic::from_utf8(line) {
        Ok(_) if whole.is_empty() => Ok(None),
        Ok(line) => read(line, number).map(Some),
        Err(_) => Err(Kind::Value
            .fault(format!("line {number} of standard input is not UTF-8"))
            .help("convert the input first, as with `iconv -t UTF-8`")),
    };
    vm.input.consume(length);
    result
}

words! {
    /// Writes x to standard output.
    ["print"] "x --" .bench(S).closed().waits();
    fn print(&mut vm, value: Value) -> Result {
        vm.write(Stream::Output, &value.printed()?, "")
    }

    /// Writes x and a line end to standard output.
    ["println"] "x --" .bench(S).closed().waits();
    fn println(&mut vm, value: Value) -> Result {
        vm.write(Stream::Output, &value.printed()?, "\n")
    }

    /// Writes a space to standard output.
    ["space"] "--" .closed().waits();
    fn space(&mut vm) -> Result {
        vm.write(Stream::Output, " ", "")
    }

    /// Writes a line end to standard output.
    ["nl"] "--" .closed().waits();
    fn line_end(&mut vm) -> Result {
        vm.write(Stream::Output, "\n", "")
    }

    /// Writes x and a line end to standard error.
    ["eprintln"] "x --" .closed().waits();
    fn eprintln(&mut vm, value: Value) -> Result {
        vm.write(Stream::Error, &value.printed()?, "\n")
    }

    /// Logs an error.
    ["log.error"] "s --" .closed().waits();
    fn log_error(&mut vm, message: Text) -> Result {
        log(vm, Level::Error, &message)
    }

    /// Logs a warning.
    ["log.warning"] "s --" .closed().waits();
    fn log_warning(&mut vm, message: Text) -> Result {
        log(vm, Level::Warn, &message)
    }

    /// Logs a message that `-d` shows.
    ["log.info"] "s --" .closed().waits();
    fn log_info(&mut vm, message: Text) -> Result {
        log(vm, Level::Info, &message)
    }

    /// Logs a message that `-dd` shows.
    ["log.debug"] "s --" .closed().waits();
    fn log_debug(&mut vm, message: Text) -> Result {
        log(vm, Level::Debug, &message)
    }

    /// Logs a message that `-ddd` shows.
    ["log.trace"] "s --" .closed().waits();
    fn log_trace(&mut vm, message: Text) -> Result {
        log(vm, Level::Trace, &message)
    }

    /// The next line of standard input without its line end, and whether there was one.
    [] "-- s b" .closed().waits();
    fn read_line(&mut vm) -> Result<(Text, bool)> {
        let line = with_line(vm, |line, _| Text::new(line))?;
        Ok(line.map_or((Text::EMPTY, false), |line| (line, true)))
    }

    /// The JSON value on the next line that is not blank, and whether there was one.
    [] "-- x b" .closed().waits();
    fn read_record(&mut vm) -> Result<(Value, bool)> {
        loop {
            match with_line(vm, super::json::record)? {
                Some(Some(record)) => return Ok((record, true)),
                Some(None) => meter::work(1)?,
                None => return Ok((Value::NONE, false)),
            }
        }
    }

    /// As `read_line`, but trimmed.
    [] "-- s b" .closed().waits();
    fn read_answer(&mut vm) -> Result<(Text, bool)> {
        let (line, found) = read_line(vm)?;
        Ok((trim(line)?, found))
    }

    /// Shows a prompt, if someone is typing.
    [] "prompt --" .closed().waits();
    fn show_prompt(&mut vm, prompt: Text) -> Result {
        vm.needs_the_host("standard input")?;
        if vm.host.call(Request::Interactive)?.number()? == 0 { Ok(()) } else { vm.write(Stream::Error, &prompt, "") }
    }
}

routines! {
    /// One line of standard input, trimmed, or None at its end. The prompt shows only on a terminal.
    ["input"] "prompt -- s" .waits();
    fn input(code, Text) {
        code.call(part!(show_prompt))?;
        code.call(part!(read_answer))?;
        code.only_if(false, |code| code.word("drop").and_then(|()| code.push(Value::NONE)))
    }

    /// Pushes each line that `input` reads, and runs λ.
    ["input*"] "prompt λ --" .control(Caught).waits();
    fn each_input(code, Text, Lambda) {
        let prompt = code.bind()?;
        each_line(code, |code| {
            code.read(&[prompt])?;
            code.call(part!(show_prompt))?;
            code.call(part!(read_answer))
        })
    }

    /// Pushes each line of standard input as it arrives, without its line end, and runs λ.
    ["stdin.lines"] "λ --" .control(Caught).waits();
    fn stdin_lines(code, Lambda) {
        each_line(code, |code| code.call(part!(read_line)))
    }

    /// Pushes the JSON value on each line of standard input as it arrives, and runs λ. It skips blank lines.
    ["stdin.json"] "λ --" .control(Caught).waits();
    fn stdin_json(code, Lambda) {
        each_line(code, |code| code.call(part!(read_record)))
    }
}
