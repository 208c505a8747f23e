//! The words that read data. An input is a byte that picks the reader, a pattern, a newline and a text.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::fuzz_target;
use tercet_bund::Program;
use tercet_core::{Progress, Source};
use tercet_fuzz::bund::{Tier, start};
use tercet_fuzz::{Sealed, run};

/// Each has the locals `pattern` and `text`, and the text as a file. One that sees a wrong result exits with 1.
const READERS: [&str; 8] = [
    "text json.parse json.dump :> once  once json.parse json.dump once != { 1 exit } if",
    "pattern text json json.path println",
    ":file csv :lambda { println } set !",
    ":file csv :separator pattern set :is_header false set :raw true set :lambda { println } set !",
    ":file csv :column pattern set :lambda { println } set !",
    "pattern text string.regex.captures pattern text string.regex.split drop drop
     pattern text string.regex.matches len nip 0 != pattern text string.regex != { 1 exit } if",
    "1 2.5 :three [ 4 ] none true text format println",
    "{ text convert.to_int } try { text convert.to_float } try { text convert.to_bool } try args.parse",
];

static PROGRAMS: LazyLock<[Program; READERS.len()]> = LazyLock::new(|| {
    let prelude = "args car :> pattern  args cdr car :> text ";
    READERS.map(|reader| Program::from_source(Source::new("reader", [prelude, reader].concat())).unwrap())
});

fuzz_target!(|bytes: &[u8]| {
    let [choice, rest @ ..] = bytes else { return };
    let mut parts = rest.splitn(2, |&byte| byte == b'\n');
    let [pattern, text] = [(); 2].map(|()| parts.next().unwrap_or_default());
    let mut host = Sealed { file: Some(text.to_vec()), ..Sealed::default() };
    host.streams.arguments = [pattern, text].map(|part| String::from_utf8_lossy(part).into_owned()).into();
    let program = &PROGRAMS[usize::from(*choice) % READERS.len()];
    assert_ne!(run(&mut start(program, Tier::Plain), host).outcome, Ok(Progress::Finished(1)));
});
