//! HEC interrupts and Octopus ports.

use tercet::hec::CallError;
use tercet::hec::register::r;
use tercet::{Config, Program};

use crate::observe;

#[test]
fn an_interrupt_answers_fails_or_panics() {
    let config = Config::new().interrupt(9, |guest| match guest.register(r(2)) {
        0 => Err(CallError::new("no such item")),
        1 => panic!("broken"),
        item => {
            guest.set_register(r(2), item + 1);
            Ok(())
        }
    });
    let run = |item| {
        observe(&config, &Program::hec(&format!("LBI $R2,{item}\nINT 9\nLBI $R1,20\nINT 0\nHALT")).unwrap())
    };
    assert_eq!(run(41), "42");
    assert_eq!(run(0), "<host: no such item (<source>): INT 9>");
    assert_eq!(run(1), "<panic: a host function panicked: broken (<source>): INT 9>");
}

#[test]
fn a_port_answers_or_fails() {
    let refuse = |byte| if byte < 9 { Ok(()) } else { Err(format!("{byte} is too much")) };
    let config = Config::new().input_port(17, || 7).output_port(40, refuse);
    let program = "in [ 17 ], r0\nagain: out r0, [ 40 ]\nout r0, [ 19 ]\naddi 1, r0\njmp again";
    assert_eq!(observe(&config, &Program::octopus(program).unwrap()), "78<host: 9 is too much>");
}
