//! What every program may ask of the host besides the streams: arguments, the clock, chance, and its own end.

use std::time::Duration;

use tercet_core::Request;

use super::declare::{Operand, words};
use super::queues;
use crate::signal::{Cause, Kind, Result};
use crate::value::{List, Map, Role, Text, Value, View, characters};

/// Gives an option its place among the others.
fn mention(options: &mut Map, name: &str) -> Result<Text> {
    if options.slot(name).is_none() {
        options.set_slot(name, List::default())?;
    }
    Text::new(name)
}

words! {
    /// The Strings after `--` on the command line.
    ["args"] "-- l" .closed().waits();
    fn arguments(&mut vm) -> Result<List> {
        vm.needs_the_host("the command line")?;
        let arguments = vm.host.call(Request::Arguments)?.texts()?;
        List::collect(arguments.iter().map(|argument| Text::new(argument).map(Value::from)))
    }

    /// The arguments as a Map: each option with a List of its values, and last `args` with the others. It reads
    /// `--k=v`, `--k v`, `-k v` and `-ab`, and `--` ends the options. A negative number is no option.
    ["args.parse"] "-- m" .closed().waits()
    example "args.parse" => "{ args=[] :: }";
    fn options(&mut vm) -> Result<Map> {
        let (mut options, mut others) = (Map::new(Role::Plain)?, List::default());
        let (mut open, mut ended) = (None, false);
        for argument in arguments(vm)?.iter() {
            let argument = Text::accept(argument)?;
            let is_option = |rest: &&str| !ended && rest.starts_with(|first: char| !first.is_ascii_digit());
            let value = match argument.strip_prefix('-').filter(is_option) {
                None => Some(argument.as_str()),
                Some("-") => {
                    (open, ended) = (None, true);
                    None
                }
                Some(option) => {
                    let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
                    if let Some(long) = name.strip_prefix('-') {
                        open = Some(mention(&mut options, long)?);
                    } else {
                        for letter in characters(name) {
                            open = Some(mention(&mut options, letter?.encode_utf8(&mut [0; 4]))?);
                        }
                    }
                    value
                }
            };
            let Some(value) = value.map(Text::new).transpose()? else { continue };
            match open.take() {
                Some(name) => queues::append(&mut options, name, value.into()),
                None => others.push(value.into()),
            }?;
        }
        // The values of an option `--args` join the other arguments, so that none is lost.
        let mut last = options.remove(Text::new("args")?.as_key())?.map_or(Ok(List::default()), List::accept)?;
        last.extend(&others)?;
        options.set_slot("args", last).map(|()| options)
    }

    /// Nanoseconds since the start of 1970 in UTC.
    ["time.now"] "-- n" .closed().waits();
    fn now(&mut vm) -> Result<i64> {
        Ok(vm.host.call(Request::Now)?.number()?)
    }

    /// Leaves the Integer as it is, since a time is an Integer already.
    ["time.timestamp"] "n -- n"
    example "7 time.timestamp" => "7";
    fn timestamp(time: i64) -> i64 {
        time
    }

    /// Waits for so many seconds.
    ["sleep.seconds", "sleep"] "x --" .closed().waits();
    fn sleep(&mut vm, seconds: f64) -> Result {
        vm.needs_the_host("sleeping")?;
        if seconds.is_nan() || seconds < 0.0 {
            return Err(Kind::Value.fault(format!("cannot sleep for {seconds} seconds")));
        }
        vm.host.call(Request::Sleep(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)))?;
        Ok(())
    }

    /// Tercet's version.
    ["sysinfo.version", "version"] "-- s"
    example r#""." version string.split len nip"# => "3";
    fn version() -> Result<Text> {
        Text::new(env!("CARGO_PKG_VERSION"))
    }

    /// A random Integer from 0 to 2⁶³−1, unfit for secrets.
    ["math.random.int"] "-- n" .closed().waits();
    fn random(&mut vm) -> Result<i64> {
        if vm.generator.is_none() {
            let seed = vm.host.call(Request::Random { secure: false })?.number()?;
            vm.generator = Some(fastrand::Rng::with_seed(seed.cast_unsigned()));
        }
        Ok(vm.generator.as_mut().map_or(0, |generator| generator.i64(..) & i64::MAX))
    }

    /// A random Integer from 0 to 2⁶³−1 that is fit for secrets.
    ["math.securerandom.int"] "-- n" .closed().waits();
    fn secure_random(&mut vm) -> Result<i64> {
        Ok(vm.host.call(Request::Random { secure: true })?.number()? & i64::MAX)
    }

    /// Ends the run with status n, from 0 to 255; with 0 if the top is no Integer or there is none.
    ["bund.exit", "exit"] "n --"
    example "1 0 exit 2" => "1" example "true exit 2" => "true";
    fn exit(&mut vm) -> Result {
        let status = match vm.world.stack.top().map(Value::view) {
            Some(View::Integer(status)) => vm.pop().map(|_| status)?,
            _ => 0,
        };
        vm.needs_the_host("ending the run")?;
        Err(match u8::try_from(status) {
            Ok(status) => Cause::Exit(status).into(),
            Err(_) => Kind::Value.fault(format!("needs a status from 0 to 255, but got {status}")),
        })
    }
}
