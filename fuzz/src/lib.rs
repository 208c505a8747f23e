//! What the fuzz targets share. Each check panics when it fails.

pub mod bund;
pub mod hec;
pub mod mutate;

use libfuzzer_sys::Corpus;
use tercet_core::host::{Capture, Power};
use tercet_core::{
    Diagnostic, Host, HostError, Limits, Machine, Position, Progress, Reply, Request, Section, Source, Stop,
};

pub const FUEL: u64 = 10_000;
pub const LIMITS: Limits = Limits { fuel: Some(FUEL), memory: 4 << 20, output: Some(64 << 10) };

/// A host that reaches nothing outside the process, and gives every run the same clock and random numbers.
#[derive(Clone)]
pub struct Sealed {
    pub streams: Capture,
    /// What any file holds. Without it, reading is denied like every other power.
    pub file: Option<Vec<u8>>,
}

impl Default for Sealed {
    fn default() -> Self {
        let (input, arguments) = ("42 -7 2.5\nsécond line\r\n".into(), vec!["--key=1".into(), "é".into()]);
        Self { streams: Capture { input, arguments, ..Capture::default() }, file: None }
    }
}

impl Host for Sealed {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        match (request, &self.file) {
            (Request::Now | Request::Random { .. }, _) => Ok(Reply::Number(1_700_000_000_123_456_789)),
            (Request::Power(Power::ZoneOffset { .. }), _) => Ok(Reply::Number(0)),
            (Request::Power(Power::ReadFile(..)), Some(bytes)) => Ok(Reply::Bytes(bytes.clone())),
            (Request::Power(_), _) => Err(HostError::Denied("nothing is granted".into())),
            _ => self.streams.call(request),
        }
    }
}

/// What must not depend on the tier that ran a program, or on its slices.
#[derive(Debug, PartialEq)]
pub struct Observed {
    pub outcome: Result<Progress, Stop>,
    pub fuel: u64,
    /// Standard output and standard error, escaped.
    pub printed: [String; 2],
    pub position: Option<Position>,
    pub state: Vec<Section>,
}

/// Runs a machine to its end, in slices of this size, and sees that it kept within [`LIMITS`].
pub fn finish(machine: &mut dyn Machine, mut host: Sealed, slice: u64) -> Observed {
    let outcome = loop {
        match machine.run(&mut host, slice) {
            Ok(Progress::Paused) => {}
            outcome => break outcome,
        }
    };
    let (Capture { output, errors, .. }, fuel) = (host.streams, machine.usage().fuel);
    assert!(fuel <= FUEL && Some(output.len() as u64) <= LIMITS.output, "a limit was passed");
    let printed = [output, errors].map(|bytes| bytes.escape_ascii().to_string());
    Observed { outcome, fuel, printed, position: machine.position(), state: machine.state() }
}

/// The same as [`finish`], and then shows what a user would be shown.
pub fn run(machine: &mut dyn Machine, host: Sealed) -> Observed {
    let observed = finish(machine, host, u64::MAX);
    if let Err(stop) = &observed.outcome {
        render(stop.diagnostic());
    }
    machine.frames();
    observed
}

fn render(diagnostic: &Diagnostic) {
    let text = diagnostic.render(false);
    assert!(!text.contains(|next: char| next.is_control() && next != '\n'), "{text:?} can steer a terminal");
}

/// Renders the first and the last, since a list can be long.
pub fn render_some(diagnostics: &[Diagnostic]) {
    diagnostics.iter().take(1).chain(diagnostics.iter().skip(1).last()).for_each(render);
}

/// What a loader accepted. A refusal must give reasons that can be shown.
pub fn accepted<T>(result: Result<T, Vec<Diagnostic>>) -> Option<T> {
    let explain = |errors: &Vec<_>| {
        assert!(!errors.is_empty(), "refused for no reason");
        render_some(errors);
    };
    result.inspect_err(explain).ok()
}

/// [`accepted`], for a loader that stops at its first error.
pub fn accepted_whole<T>(result: Result<T, Box<Diagnostic>>) -> Option<T> {
    accepted(result.map_err(|error| vec![*error]))
}

pub fn source(bytes: &[u8]) -> Option<Source> {
    accepted_whole(Source::decode("fuzz", bytes.to_vec()))
}

/// A slice size for an input. It is not read from the input, so that each input is an ordinary program file.
pub fn slice_for(bytes: &[u8]) -> u64 {
    [u64::MAX, 7, 130, 1100][crc32fast::hash(bytes) as usize % 4]
}

/// Keeps a tier target's search to programs that reach native code.
pub fn keep_if_native(native_fuel: Option<u64>) -> Corpus {
    if native_fuel > Some(0) { Corpus::Keep } else { Corpus::Reject }
}
