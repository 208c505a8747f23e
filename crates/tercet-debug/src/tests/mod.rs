//! Every motion is compared with a machine that has only ever gone forward, a step at a time.
//!
//! `TERCET_SEEDS` widens the search.

mod generate;

use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use fastrand::Rng;
use tercet::{
    Format, Host, HostError, Interrupt, Limit, Limits, Options, Outcome, Program, Reply, Request, Stop, Vm,
};

use crate::commands::{self, Order};
use crate::{Debugger, Halt, Motion};

/// All that has reached a host.
#[derive(Debug, Default, PartialEq)]
struct Effects {
    requests: i64,
    printed: Vec<u8>,
}

/// A host that never gives the same answer twice. It may be interrupted once, in the request of some number.
#[derive(Clone, Default)]
struct World(Rc<RefCell<Effects>>, Option<i64>);

impl Host for World {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        let mut effects = self.0.borrow_mut();
        match request {
            Request::Write(_, bytes) => effects.printed.extend(bytes),
            Request::Flush(_) => {}
            _ if self.1.take_if(|number| *number == effects.requests).is_some() => {
                return Err(Limit::Cancelled.into());
            }
            _ => effects.requests += 1,
        }
        Ok(match request {
            Request::Read => Reply::Bytes(format!("{0}\n{0}", effects.requests).into()),
            Request::Now | Request::Random { .. } => Reply::Number(effects.requests * 1_234_567_891),
            Request::Interactive | Request::Verbosity => Reply::Number(0),
            _ => Reply::Done,
        })
    }
}

fn start(format: Format, text: &str, fuel: Option<u64>) -> Vm {
    let options = Options {
        limits: Limits { fuel, ..Limits::default() },
        jit: tercet::JitMode::Off,
        ..Options::default()
    };
    Program::load(format, "test", text.into())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .start(&options)
        .unwrap()
}

fn debug(format: Format, text: &str, world: &World) -> Debugger {
    Debugger::new(start(format, text, None).engine(), Box::new(world.clone()), Interrupt::default()).unwrap()
}

fn digest(machine: &dyn tercet::Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    format!("{:?}", (machine.position(), machine.frames(), machine.state())).hash(&mut hasher);
    hasher.finish()
}

fn say(debugger: &mut Debugger, command: &str) -> String {
    match commands::interpret(debugger, command).unwrap() {
        Order::Move(motion) => {
            let halt = debugger.travel(motion);
            commands::report(debugger, &halt).join("\n")
        }
        Order::Say(lines) => lines.join("\n"),
        _ => unreachable!(),
    }
}

/// A run in single steps: the state and the place before each, and how it ended.
struct Reference {
    states: Vec<(u64, Option<(usize, usize)>)>,
    /// What the BUND var `total` holds before each step.
    totals: Vec<Vec<String>>,
    /// How many calls are in progress then.
    depths: Vec<usize>,
    end: Result<Outcome, Stop>,
    world: World,
}

fn reference(format: Format, text: &str) -> Reference {
    let (mut vm, mut world, mut states) = (start(format, text, None), World::default(), Vec::new());
    let (mut totals, mut depths) = (Vec::new(), Vec::new());
    let end = vm.run_in_slices(&mut world, &mut |vm| {
        depths.push(vm.machine().frames().len());
        totals.push(if let tercet::Engine::Bund(machine) = vm.engine() {
            machine.var("total")
        } else {
            Vec::new()
        });
        let place = vm.machine().position().and_then(|next| next.place).filter(|place| place.file == "test");
        states.push((digest(vm.machine()), place.map(|place| (place.line, place.column))));
        1
    });
    states.extend(end.is_ok().then(|| (digest(vm.machine()), None)));
    Reference { states, totals, depths, end, world }
}

fn walk(format: Format, seed: u64) {
    let mut rng = Rng::with_seed(seed);
    let text = generate::program(format, &mut rng);
    let Reference { states, totals, depths, end, world: expected } = reference(format, &text);
    let (last, world) = (states.len() as u64 - 1, World(Rc::default(), Some(rng.i64(0..60))));
    assert!(last > 500, "{end:?}\n{text}");
    let mut debugger = debug(format, &text, &world);
    // The last line of the loop's body, or in BUND that of a word that it may call.
    let line = if format == Format::Bund { [1, 12][rng.usize(..2)] } else { 9 };
    say(&mut debugger, &format!("break {line}"));
    let target = debugger.target();
    let column = |spot| {
        if let crate::target::Kind::Bund(machine) = target.kind() {
            machine.place(spot).unwrap().column
        } else {
            1
        }
    };
    let places: Vec<_> = debugger.points().spots().map(|spot| Some((line, column(spot)))).collect();
    let is_hit = |step: &u64| places.contains(&states[*step as usize].1);
    let is_watched = format == Format::Bund && rng.bool() && !say(&mut debugger, "watch total").is_empty();
    let changes = |step: u64| {
        is_watched && totals[step as usize..].first_chunk().is_some_and(|[before, after]| before != after)
    };
    for turn in 0..=60 {
        let (here, distance) = (debugger.steps(), rng.u64(1..=[3, 100, last][turn % 3]));
        let (motion, goal) = match rng.u8(..9) {
            _ if turn == 60 => (Motion::Step(u64::MAX), last),
            0 | 1 => (Motion::Step(distance), last.min(here + distance)),
            2 | 3 => (Motion::Back(distance / 2), here.saturating_sub(distance / 2)),
            4 => (
                Motion::Continue,
                (here + 1..last).find(|step| is_hit(step) || changes(step - 1)).unwrap_or(last),
            ),
            choice @ 5..=7 if here < last => {
                let floor = depths[here as usize] - usize::from(choice == 7);
                let stops = |step: &u64| is_hit(step) || changes(step - 1) || depths[*step as usize] <= floor;
                (
                    if choice == 7 { Motion::Finish } else { Motion::Next },
                    (here + 1..last).find(stops).unwrap_or(last),
                )
            }
            _ => (Motion::Rewind, (0..here).rfind(|step| is_hit(step) || changes(*step)).unwrap_or(0)),
        };
        let mut halt = debugger.travel(motion);
        if halt == Halt::Paused {
            assert_eq!(digest(debugger.target().machine()), states[debugger.steps() as usize].0);
            halt = debugger.travel(if turn == 60 { motion } else { Motion::Step(goal - debugger.steps()) });
        }
        let story = format!("seed {seed}: {motion:?} from {here} gave {halt:?}\n{text}");
        assert_eq!(debugger.steps(), goal, "{story}");
        assert_eq!(digest(debugger.target().machine()), states[goal as usize].0, "{story}");
        if turn == 60 {
            assert_eq!(halt, end.clone().map_or_else(Halt::Fault, |_| Halt::Finished(0)), "{story}");
        } else if rng.bool() {
            debugger.history.save();
        }
    }
    assert_eq!(world.0, expected.0, "seed {seed}\n{text}");
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TERCET_SEEDS").map_or(16, |count| count.parse().unwrap())
}

#[test]
fn any_walk_through_bund_finds_the_same_states_and_repeats_no_effect() {
    seeds().for_each(|seed| walk(Format::Bund, seed));
}

#[test]
fn any_walk_through_hec_finds_the_same_states_and_repeats_no_effect() {
    seeds().for_each(|seed| walk(Format::Asm, seed));
}

#[test]
fn any_walk_through_octopus_finds_the_same_states_and_repeats_no_effect() {
    seeds().for_each(|seed| walk(Format::Oct, seed));
}

#[test]
fn optimised_code_counts_steps_as_plain_form_does_in_every_style() {
    const STEPS: u64 = 40_000;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../bench/styles")).unwrap() {
        let path = entry.unwrap().path();
        if Format::of(&path) == Some(Format::Bund) {
            let text = std::fs::read_to_string(&path).unwrap();
            let [mut quick, mut slow] = [(); 2].map(|()| debug(Format::Bund, &text, &World::default()));
            assert_eq!(quick.travel(Motion::Step(STEPS)), Halt::Arrived);
            (0..STEPS).for_each(|_| slow.history.advance(1).unwrap());
            assert_eq!(say(&mut quick, "state"), say(&mut slow, "state"), "{path:?}");
        }
    }
}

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

#[track_caller]
fn converse(format: Format, text: &str, talk: &[(&str, &str)]) {
    let mut debugger = debug(format, text, &World::default());
    for (command, expected) in talk {
        let reply = say(&mut debugger, command);
        assert!(reply.contains(expected), "`{command}` should give {expected:?}, not:\n{reply}");
    }
}

#[test]
fn next_and_finish_follow_the_calls_of_each_machine() {
    let bund = ":down { :> n\n  0 n > { 1 n - down } if\n} register\n3 down\n2 down";
    let talk = [
        ("step 4", "4:3"),
        ("next", "5:1"),
        ("break down", "line 1"),
        ("continue", "1:9"),
        ("continue", "1:9"),
        ("where", "#2 <top> at test:5:3"),
        ("delete", "all"),
        ("finish", "finished"),
    ];
    converse(Format::Bund, bund, &talk);
    let hec = include_str!("../../samples/hec/factorial.asm");
    let talk = [
        ("step 6", "PUSHQ"),
        ("where", "#1 main at test:15:"),
        ("back", "JMP"),
        ("next", "test:17:"),
        ("back", "test:54:"),
        ("rewind", "step 0"),
        ("break multiply", "line 46"),
        ("continue", "test:46:"),
        ("delete 1", "deleted"),
        ("finish", "test:46:"),
        ("l n", "argument n"),
    ];
    converse(Format::Asm, hec, &talk);
    let octopus = include_str!("../../samples/octopus/calls.oct");
    let talk = [
        ("step 2", "call"),
        ("next", "test:8:"),
        ("break second", "line 16"),
        ("rewind", "breakpoint 1"),
        ("where", "#1 first at test:13"),
        ("finish", "test:14:"),
        ("finish", "test:8:"),
    ];
    converse(Format::Oct, octopus, &talk);
    converse(
        Format::Oct,
        "jsr sub\nhlt\nsub: nop\njmp r6",
        &[("step", "nop"), ("where", "#1 <top>"), ("finish", "hlt"), ("where", "#0 <top>")],
    );
}

#[test]
fn a_watch_stops_after_a_change_and_on_the_way_back_before_it() {
    let talk = [
        ("watch x", "unset"),
        ("continue", "unset → 1\nstep 3"),
        ("continue", "1 → 2\nstep 9"),
        ("rewind", "1 → 2\nstep 8"),
        ("rewind", "step 2"),
    ];
    converse(Format::Bund, ":x 1 var  :x 1 var  :x 2 var  0", &talk);
    let talk = [
        ("watch $r2", "is 0"),
        ("continue", "0 → 7\nstep 2"),
        ("continue", "INT 3\nstep 3"),
        ("watch *30 2", "watch 2"),
        ("continue", "finished"),
    ];
    converse(Format::Asm, "NOP\nLBI $R2,7\nNOP\nINT 3\nDI\nINT 3\nHALT", &talk);
    converse(
        Format::Oct,
        "mov 5, r0\nmov r0, [ 99 ]\nnop",
        &[("watch *99", "0x00"), ("continue", "0x00 → 0x05\nstep 2")],
    );
}

#[test]
fn a_fault_stops_before_its_instruction_with_the_operands_in_place() {
    let talk = [
        ("continue", "fault: "),
        ("state", "step 2 at test:1:5: CALL /\nstack main:\n  2 = 7\n  1 = 0"),
        ("step", "fault: "),
        ("back", "step 1"),
    ];
    converse(Format::Bund, "0 7 /", &talk);
}
