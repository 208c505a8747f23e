//! Where a run stops.

use std::time::Duration;

use super::*;

fn cause(result: &Result<(), Stop>) -> &str {
    result.as_ref().map_or_else(|stop| stop.diagnostic().kind, |()| "hlt")
}

#[test]
fn hlt_and_faults_need_no_fuel() {
    for (source, fuel, expected) in
        [("nop\nnop", 2, "hlt"), ("nop\nnop", 1, "fuel"), ("nop\ndivi 0, r1", 1, "division"), ("", 0, "hlt")]
    {
        let (result, machine, _) =
            run(source, Limits { fuel: Some(fuel), ..Limits::default() }, Setup::default(), b"");
        assert_eq!((cause(&result), machine.usage().fuel), (expected, fuel));
    }
}

#[test]
fn output_is_cut_at_its_cap() {
    let limits = Limits { output: Some(1000), ..Limits::default() };
    let (result, _, host) = run("mov 123, r0\nout r0, [19]\njmp 2", limits, Setup::default(), b"");
    assert_eq!((cause(&result), &host.output[..]), ("output", &b"123".repeat(334)[..1000]));
}

#[test]
fn sound_past_the_cap_or_the_format_is_refused_whole() {
    for (wait, memory, kept) in [(Duration::from_secs(1), 200_000, 2 * 88_200), (Duration::MAX, u64::MAX, 0)]
    {
        let setup = Setup { wait, record: true, ..Setup::default() };
        let (result, machine, _) = run("nop\njmp 0", Limits { memory, ..Limits::default() }, setup, b"");
        assert_eq!((cause(&result), machine.wav().unwrap().len()), ("memory", 44 + kept));
    }
}

#[test]
fn a_fault_in_rewritten_code_says_so() {
    let (result, ..) =
        run("mov r0, [ half + 1 ]\nhalf: divi 2, r1", Limits::default(), Setup::default(), b"");
    let stop = result.unwrap_err();
    assert_eq!(stop.to_string(), "test.oct:2:7: division: Division by zero");
    assert!(stop.diagnostic().notes[0].text.contains("at 0x02 is `divi 0x00, r1`; it was `divi 0x02, r1`"));
}

#[test]
fn a_program_that_has_lost_its_way_is_told_so() {
    let limits = Limits { fuel: Some(5), ..Limits::default() };
    let stop = run("jmp 0x80", limits, Setup::default(), b"").0.unwrap_err();
    assert!(stop.diagnostic().notes[0].text.contains("0x84 is `nop`, past the end of the program"));
}
