//! The machine and its assembler, as an embedder uses them.

mod assembler;
mod devices;
mod limits;
mod properties;

use std::sync::Arc;

use tercet_core::host::Capture;
use tercet_core::{Host, Limits, Machine, Progress, Source, Stop};
use tercet_octopus::{Octopus, Program, Setup, assemble, opcode};

#[track_caller]
fn program(source: &str) -> Arc<Program> {
    Arc::new(assemble(Source::new("test.oct", source)).unwrap())
}

/// Runs to the end, by slices of this size.
fn finish(machine: &mut Octopus, host: &mut dyn Host, slice: u64) -> Result<(), Stop> {
    while machine.run(host, slice)? != Progress::Finished(0) {}
    Ok(())
}

fn run(source: &str, limits: Limits, setup: Setup, input: &[u8]) -> (Result<(), Stop>, Octopus, Capture) {
    let mut machine = Octopus::new(program(source), limits, setup);
    let mut host = Capture { input: input.into(), ..Capture::default() };
    (finish(&mut machine, &mut host, 10_000), machine, host)
}

#[test]
fn the_examples_print_what_they_say() {
    for (source, input, output) in [
        (include_str!("../../../../examples/octopus/calls.oct"), "", "19"),
        (include_str!("../../../../examples/octopus/hello.oct"), "", "Hello, world!\n"),
        (include_str!("../../../../examples/octopus/echo.oct"), "`az{ \0é\n", "`AZ{ \0é\n"),
        (include_str!("../../../../examples/octopus/multiply.oct"), "", "221\n"),
    ] {
        let (result, _, host) = run(source, Limits::default(), Setup::default(), input.as_bytes());
        assert_eq!((result, host.output), (Ok(()), output.into()));
    }
}

/// `TERCET_BLESS=1` brings the page up to date.
#[test]
fn the_manual_lists_the_opcode_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/octopus.md");
    let page = std::fs::read_to_string(path).unwrap();
    let listed = page.split("\n\n").find(|block| block.starts_with("| first byte |")).unwrap();
    match (opcode::reference(), std::env::var_os("TERCET_BLESS")) {
        (table, Some(_)) => std::fs::write(path, page.replace(listed, table.trim_end())).unwrap(),
        (table, None) => assert_eq!(listed, table.trim_end(), "run again with TERCET_BLESS=1"),
    }
}
