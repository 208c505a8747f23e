//! BUND as its users meet it, where the conformance cases say nothing.

mod binary;
mod check;
mod embedding;
mod json;
mod json_path;
mod language;
mod limits;
mod manual;
mod messages;
mod models;
mod objects;
mod sweeps;

use tercet_bund::{Options, Program, Vm};
use tercet_core::host::Capture;
use tercet_core::{Host, Machine, Progress, Source, Stop};

#[track_caller]
fn load(source: &str) -> Program {
    Program::from_source(Source::new("test", source)).unwrap_or_else(|errors| panic!("{source}: {errors:?}"))
}

/// Runs until the program ends or waits.
fn finish(vm: &mut Vm, host: &mut dyn Host) -> Result<Progress, Stop> {
    loop {
        match vm.run(host, 1 << 20) {
            Ok(Progress::Paused) => {}
            outcome => return outcome,
        }
    }
}

/// What a program prints, with spaces for line ends, and then the kind of whatever stopped it.
fn observe(source: &str, input: &[u8], options: Options) -> String {
    let program = match Program::from_source(Source::new("test", source)) {
        Ok(program) => program,
        Err(errors) => return format!("<refused {}>", errors[0].kind),
    };
    let mut host = Capture { input: input.into(), ..Capture::default() };
    let stop = finish(&mut Vm::new(&program, options), &mut host).err();
    let stop = stop.map(|stop| format!("<{}>", stop.diagnostic().kind)).unwrap_or_default();
    (String::from_utf8(host.output).unwrap().replace('\n', " ") + &stop).trim_end().to_owned()
}

fn run(source: &str) -> String {
    observe(source, b"", Options::default())
}

/// Checks programs against what [`observe`] gives, and reports all that differ.
#[track_caller]
fn check(cases: &[(&str, &str)]) {
    let outcomes = cases.iter().map(|&(source, expected)| (source, run(source), expected));
    let wrong: Vec<_> = outcomes.filter(|(_, found, expected)| found != expected).collect();
    assert!(wrong.is_empty(), "each program, what it gave and what it should: {wrong:#?}");
}
