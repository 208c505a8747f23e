//! Octopus programs. Each input is tried as an image and as assembly.

#![no_main]

use std::sync::Arc;
use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use tercet_core::{Limits, Source};
use tercet_fuzz::{LIMITS, Sealed, accepted, accepted_whole, finish, run, slice_for, source};
use tercet_octopus::{Octopus, Program, Setup, assemble};

/// A program comes back from its disassembly, and does the same whether or not it is traced.
fn exercise(program: Program) {
    program.listing();
    assert_eq!(assemble(Source::new("fuzz", program.disassemble())).unwrap().image(), program.image());
    let (slice, program) = (slice_for(program.image()), Arc::new(program));
    let start = |setup| Octopus::new(program.clone(), Limits { fuel: Some(300), ..LIMITS }, setup);
    let mut fast = run(&mut start(Setup::default()), Sealed::default());
    let mut traced = finish(&mut start(Setup { trace: true, ..Setup::default() }), Sealed::default(), slice);
    [&mut fast, &mut traced].into_iter().for_each(|observed| observed.printed[1].clear());
    assert_eq!(fast, traced);

    let wait = Duration::from_millis(1);
    let mut reporting = start(Setup { steps: Some(40), wait, record: true, report: true, trace: false });
    let outcome = finish(&mut reporting, Sealed::default(), slice).outcome;
    reporting.closing_report(outcome.as_ref().err(), program.image().len());
}

fuzz_target!(|bytes: &[u8]| {
    let assembled = source(bytes).and_then(|source| accepted(assemble(source)));
    accepted_whole(Program::read("fuzz", bytes)).into_iter().chain(assembled).for_each(exercise);
});
