//! Files, downloads, commands and the environment. The host checks each grant.

use std::path::Path;

use tercet_core::host::{KILLED, PathQuery, Power, address};
use tercet_core::{HostError, Reply, Request, decode_in_pieces};

use super::declare::words;
use super::table::{built_in, part};
use crate::meter::{self, Held};
use crate::read;
use crate::signal::{Cause, Kind, Result, abridged};
use crate::strides;
use crate::value::{List, Text, Value};
use crate::vm::Run;

/// The longest path, address, command or name. No system takes nearly as much.
const LONGEST_OPERAND: usize = 512 << 10;

/// A path or address for a message. Its end says the most, so only an outlandish one is cut.
pub fn shown(subject: &str) -> String {
    if subject.len() <= 256 { subject.to_owned() } else { abridged(subject) }
}

/// Asks the host. A failure's message starts with `subject`.
fn ask(vm: &mut Run<'_>, subject: &str, power: Power<'_>) -> Result<Reply> {
    vm.needs_the_host("the host")?;
    vm.host.call(Request::Power(power)).map_err(|error| match error {
        HostError::Failed(cause) => Kind::Io.fault(format!("`{}`: {cause}", shown(subject))),
        other => other.into(),
    })
}

/// How many bytes to ask for: one more than leaves room for a copy, so that no text is ever cut short.
fn most() -> u64 {
    meter::room() as u64 / 2 + 1
}

/// Pays for a path, address, command or name. The host makes copies of those, which no meter sees.
fn pay_for(operand: &str) -> Result {
    meter::work_on_text(operand.len())?;
    if operand.len() > LONGEST_OPERAND {
        return Err(Kind::Io.fault(format!(
            "`{}`: it is longer than {} KiB",
            abridged(operand),
            LONGEST_OPERAND >> 10
        )));
    }
    Ok(())
}

/// UTF-8, or UTF-16 with a byte-order mark, as a program's text is, but in pieces that can be interrupted.
fn decode(name: &str, bytes: Vec<u8>) -> Result<Text> {
    drop(Held::new(2 * bytes.len())?);
    let _bytes = Held::new(bytes.len())?;
    let mut text = Text::EMPTY;
    let is_whole = decode_in_pieces(&bytes, |piece, ahead| {
        text.push_str(piece).and_then(|()| if ahead > 0 { text.reserve(ahead) } else { Ok(()) })
    })?;
    if is_whole {
        return Ok(text);
    }
    let message = format!("line {} of `{}` is not UTF-8", strides::last_line(&text)?, shown(name));
    Err(Kind::Value.fault(message).help("convert it first, as with `iconv -t UTF-8`"))
}

/// The lines of a text. One that has no LF at all may end them with CR, as some spreadsheets save it.
fn lines(text: &str) -> Result<List> {
    let find = |end: u8, text: &str| strides::seek(text, |part| memchr::memchr(end, part.as_bytes()));
    let (end, mut rest) = (if find(b'\n', text)? < text.len() { b'\n' } else { b'\r' }, text);
    let mut lines = List::default();
    while !rest.is_empty() {
        let (line, after) = rest.split_at(find(end, rest)?);
        let line = line.strip_suffix('\r').filter(|_| !after.is_empty()).unwrap_or(line);
        lines.push(Text::new(line)?.into())?;
        meter::work(1)?;
        rest = after.get(1..).unwrap_or("");
    }
    Ok(lines)
}

pub fn read_file(vm: &mut Run<'_>, path: &str) -> Result<Text> {
    pay_for(path)?;
    decode(path, ask(vm, path, Power::ReadFile(Path::new(path), most()))?.bytes()?)
}

fn download(vm: &mut Run<'_>, url: &str) -> Result<Text> {
    pay_for(url)?;
    let name = address::without_credentials(url);
    decode(&name, ask(vm, &name, Power::Download(url, most()))?.bytes()?)
}

fn run_source(name: &str, text: &str) -> Result {
    Err(Cause::Run(read::at_run_time(name, text, read::source)?).into())
}

/// The path or http address that `use` means by `target`, in the text called `holder`.
fn locate(holder: &str, target: &str) -> String {
    let (path, holder) = match address::after("file://", target) {
        Some(rest) => {
            let path = address::after("localhost", rest).filter(|path| path.starts_with('/')).unwrap_or(rest);
            let holder = if address::is_http(holder) { "" } else { holder };
            (percent_encoding::percent_decode_str(path).decode_utf8_lossy(), holder)
        }
        None if address::is_http(target) => return target.to_owned(),
        None if address::is_http(holder) => return address::resolve(holder, target),
        None => (target.into(), holder),
    };
    Path::new(holder).parent().unwrap_or(Path::new("")).join(&*path).to_string_lossy().into_owned()
}

fn run_module(vm: &mut Run<'_>, target: &str) -> Result {
    pay_for(target)?;
    let holder = vm.frames.iter().rev().find_map(|frame| frame.lambda.code().origin.name());
    let target = locate(holder.unwrap_or(""), target);
    if address::is_http(&target) {
        run_source(&address::without_credentials(&target), &download(vm, &target)?)
    } else {
        run_source(&target, &read_file(vm, &target)?)
    }
}

words! {
    /// The whole text of a file. It needs `--allow-read`.
    ["file"] "path -- s" .bench(W).closed().waits();
    fn file(&mut vm, path: Text) -> Result<Text> {
        read_file(vm, &path)
    }

    /// The lines of a file, untrimmed and without their ends. It needs `--allow-read`.
    ["io.textfile"] "path -- l" .bench(W).closed().waits();
    fn file_lines(&mut vm, path: Text) -> Result<List> {
        lines(&read_file(vm, &path)?)
    }

    /// Whether the path leads to a regular file. It needs `--allow-read`.
    ["fs.is_file"] "path -- b" .closed().waits();
    fn is_file(&mut vm, path: Text) -> Result<bool> {
        vm.needs_the_host("the host")?;
        meter::work_on_text(path.len())?;
        match vm.host.call(Request::Power(Power::Query(Path::new(&*path), PathQuery::IsFile))) {
            Err(HostError::Failed(_)) => Ok(false),
            reply => Ok(reply?.number()? != 0),
        }
    }

    /// The working folder. It needs an `--allow-read` that covers it.
    ["fs.cwd", "cwd"] "-- s" .closed().waits();
    fn working_folder(&mut vm) -> Result<Text> {
        decode(".", ask(vm, ".", Power::Query(Path::new("."), PathQuery::Absolute))?.bytes()?)
    }

    /// Creates or replaces a file. It needs `--allow-write`. The `.` form takes s from the workbench.
    ["file.write"] "s path --" .bench(S.taking(0b01)).closed().waits();
    fn write_file(&mut vm, text: Text, path: Text) -> Result {
        meter::work_on_text(text.len()).and_then(|()| pay_for(&path))?;
        ask(vm, &path, Power::WriteFile(Path::new(&*path), text.as_bytes())).map(drop)
    }

    /// The body of an http or https GET. It needs `--allow-net`, also for where each redirect leads.
    ["url"] "address -- s" .bench(W).closed().waits();
    fn url(&mut vm, url: Text) -> Result<Text> {
        download(vm, &url)
    }

    /// Runs the source text in a file. It needs `--allow-read`.
    ["bund.eval-file"] "path --" .bench(S).waits();
    fn evaluate_file(&mut vm, path: Text) -> Result {
        run_source(&path, &read_file(vm, &path)?)
    }

    /// Runs the source text at a path or a file, http or https address. A relative path starts at the folder of
    /// the file that holds the `use`. It needs `--allow-read` or `--allow-net`.
    ["use"] "address --" .bench(S).waits();
    fn use_module(&mut vm, target: Text) -> Result {
        vm.then_call([target.into()], part!(load_module))
    }

    /// `use`, once optimised code has exited, so that the frames say whose `use` it is.
    [] "address --" .waits();
    fn load_module(&mut vm, target: Text) -> Result {
        run_module(vm, &target).map_err(|signal| signal.within(built_in("use")))
    }

    /// Runs a command with `sh -c`, and gives its output without final line ends. It needs `--allow-run`.
    ["system.shell", "sh"] "s -- s" .bench(W).closed().waits();
    fn shell(&mut vm, command: Text) -> Result<Text> {
        pay_for(&command)?;
        let (status, output) = ask(vm, &command, Power::Run { command: command.as_str().as_ref(), capture: Some(most()) })?.both()?;
        // A command that was cut off for want of memory has not failed by itself.
        drop(Held::new(2 * output.len())?);
        match status {
            0 => {
                let output = decode("the output", output)?;
                Text::new(&output[..strides::final_run(&output, |last| matches!(last, '\n' | '\r'))?])
            }
            KILLED => Err(Kind::Io.fault(format!("a signal ended `{}`", abridged(&command)))),
            _ => Err(Kind::Io.fault(format!("`{}` ended with status {status}", abridged(&command)))),
        }
    }

    /// The value of an environment variable, or None if it is not set. It needs `--allow-env`.
    ["env.get"] "name -- s" .closed().waits();
    fn variable(&mut vm, name: Text) -> Result<Value> {
        pay_for(&name)?;
        let (is_set, value) = ask(vm, &name, Power::Variable(&name))?.both()?;
        if is_set == 0 { Ok(Value::NONE) } else { decode(&name, value).map(Value::from) }
    }
}
