//! The standard streams.

use tercet_core::Stream;

use super::declare::words;
use crate::meter;
use crate::signal::{Kind, Result};
use crate::value::{Text, Value};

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

    /// The next line of standard input without its line end, and whether there was one.
    [] "-- s b" .closed().waits();
    fn read_line(&mut vm) -> Result<(Text, bool)> {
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
        let whole = &vm.input.buffered()[..length];
        let line = whole.strip_suffix(b"\n").map_or(whole, |line| line.strip_suffix(b"\r").unwrap_or(line));
        let text = str::from_utf8(line).map(Text::new);
        vm.input.consume(length);
        Ok((text.map_err(|_| Kind::Value.fault("a line of standard input is not UTF-8"))??, length > 0))
    }
}
