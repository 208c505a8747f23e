//! What a running guest reads, and what is shown of it.

use std::sync::Arc;

use tercet_core::host::Capture;
use tercet_core::{Inspect, Limits, Machine, Progress, Source, Stop};
use tercet_hec::register::r;
use tercet_hec::{Hec, Layout, Program, Sizes, assemble};

/// Runs statements that are separated by `; `.
fn run(statements: &str, input: &[u8]) -> (Result<Progress, Stop>, Hec) {
    let source = Source::new("test.asm", statements.replace("; ", "\n") + "\nHALT");
    let executable = assemble(&source).unwrap().executable;
    let layout = Layout::new(&executable, Sizes::default(), u64::MAX).unwrap();
    let program = Program::verify("test".into(), executable, layout).unwrap();
    let mut machine = Hec::new(Arc::new(program), Limits::default()).unwrap();
    (machine.run(&mut Capture { input: input.into(), ..Capture::default() }, 100), machine)
}

#[test]
fn a_byte_order_mark_is_dropped_only_before_a_text() {
    let read = |statements, input: &str| run(statements, input.as_bytes()).1.core().register(r(2));
    assert_eq!(read("LBI $R1,24; INT 0", "\u{FEFF}42\r\n"), 42);
    assert_eq!(read("LBI $R1,24; INT 0; INT 0", "1 \u{FEFF}2"), 1);
    assert_eq!(read("LBI $R1,22; MOV $R2,$HS; INT 0; LQ $R2,$HS", "\u{FEFF}a"), 97);
    assert_eq!(read("LBI $R1,13; LBI $R3,3; MOV $R4,$HS; INT 0; LQ $R2,$HS", "\u{FEFF}a"), 0xBF_BBEF);
}

#[test]
fn numbers_in_utf16_are_a_fault_that_names_the_cause() {
    for input in [b"\xFF\xFE4\x002\0", b"\xFE\xFF\x004\x002"] {
        let stop = run("LBI $R1,24; INT 0", input).0.unwrap_err();
        assert!(stop.diagnostic().message.contains("UTF-16"));
        assert_eq!(stop.diagnostic().notes[0].text, "$R1 asks for interrupt 0 function 24");
    }
}

#[test]
fn the_state_shows_a_stack_of_any_height() {
    for bytes in 1..=8 {
        let (_, machine) = run(&format!("LBI $R2,-1{}", "; PUSHB $R2".repeat(bytes)), b"");
        assert_eq!(machine.state().last().unwrap().rows[0].1, "-1", "{bytes} bytes");
    }
}
