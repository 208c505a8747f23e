//! A checkpoint changes nothing that the program could notice.

use fastrand::Rng;
use tercet::{Format, Interrupt};

use super::{World, debug, generate, say, seeds, start};
use crate::{Debugger, Halt, Motion};

#[test]
fn checkpoints_leave_the_fuel_and_the_memory_of_a_run_as_they_are() {
    for seed in seeds() {
        let text = generate::program(Format::Bund, &mut Rng::with_seed(seed));
        let mut plain = start(Format::Bund, &text, Some(1 << 40));
        let mut debugger =
            Debugger::new(plain.engine(), Box::new(World::default()), Interrupt::default()).unwrap();
        while debugger.travel(Motion::Step(97)) == Halt::Arrived {
            let (usage, state) = (debugger.target().machine().usage(), say(&mut debugger, "state"));
            debugger.history.save();
            assert_eq!(debugger.target().machine().usage(), usage);
            debugger.history.restore(debugger.steps()).unwrap();
            assert_eq!(
                (debugger.target().machine().usage().memory, say(&mut debugger, "state")),
                (usage.memory, state),
                "{text}"
            );
        }
        if plain.run(&mut World::default()).is_ok() {
            assert_eq!(debugger.target().machine().usage().fuel, plain.machine().usage().fuel, "{text}");
        }
    }
}

#[test]
fn a_checkpoint_copies_values_of_any_depth_and_keeps_them_shared() {
    let text = "list :> a  0 100000 { drop [ a a ] := a } for.range  1 :> b  0 20000 { drop { b } := b } for.range\na b";
    let mut debugger = debug(Format::Bund, text, &World::default());
    say(&mut debugger, "break 2");
    say(&mut debugger, "continue");
    let held = debugger.target().machine().usage().memory;
    debugger.history.save();
    debugger.history.restore(debugger.steps()).unwrap();
    assert!((held - held / 100..=held).contains(&debugger.target().machine().usage().memory));
}
