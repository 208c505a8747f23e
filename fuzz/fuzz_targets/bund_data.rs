//! The words that read data. An input is a digit that picks the reader, a pattern, a newline and a text.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use serde_json::value::{RawValue, Value};
use tercet_bund::Program;
use tercet_core::{Progress, Source, Stop};
use tercet_fuzz::bund::{Tier, start};
use tercet_fuzz::{Sealed, run};

/// Each has the locals `pattern` and `text`, and the text as a file and as standard input. One that sees a
/// wrong result exits with 1.
const READERS: [&str; 9] = [
    "text json.parse json.dump :> once  once json.parse json.dump once != { 1 exit } if",
    "pattern text json json.path println",
    ":file csv :lambda { println } set !",
    ":file csv :separator pattern set :is_header false set :raw true set :lambda { println } set !",
    ":file csv :column pattern set :lambda { println } set !",
    "pattern text string.regex.captures pattern text string.regex.split drop drop
     pattern text string.regex.matches len nip 0 != pattern text string.regex != { 1 exit } if",
    "1 2.5 :three [ 4 ] none true text format println",
    "{ text convert.to_int } try { text convert.to_float } try { text convert.to_bool } try args.parse",
    "{ json.dump println } stdin.json",
];

const JSON: usize = 0;

static PROGRAMS: LazyLock<[Program; READERS.len()]> = LazyLock::new(|| {
    let prelude = "args car :> pattern  args cdr car :> text ";
    READERS.map(|reader| Program::from_source(Source::new("reader", [prelude, reader].concat())).unwrap())
});

fuzz_target!(|bytes: &[u8]| {
    let [choice, rest @ ..] = bytes else { return };
    let mut parts = rest.splitn(2, |&byte| byte == b'\n');
    let [pattern, text] = [(); 2].map(|()| parts.next().unwrap_or_default());
    let mut host = Sealed { file: Some(text.to_vec()), ..Sealed::default() };
    host.streams.input = text.to_vec();
    let [pattern, text] = [pattern, text].map(|part| String::from_utf8_lossy(part).into_owned());
    host.streams.arguments = vec![pattern, text.clone()];
    let reader = usize::from(choice.wrapping_sub(b'0')) % READERS.len();
    let outcome = run(&mut start(&PROGRAMS[reader], Tier::Plain), host).outcome;
    assert_ne!(outcome, Ok(Progress::Finished(1)));
    match (reader, outcome) {
        // A raw value is checked for its grammar alone, and may be deeper than a `Value`.
        (JSON, Ok(_)) => assert!(serde_json::from_str::<&RawValue>(&text).is_ok(), "this is not JSON"),
        (JSON, Err(Stop::Fault(fault))) => assert!(serde_json::from_str::<Value>(&text).is_err(), "{fault}"),
        _ => {}
    }
});
