//! Every motion is compared with a machine that has only ever gone forward, a step at a time.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use fastrand::Rng;
use tercet::{Format, Interrupt, Outcome, Stop};

use super::{World, debug, generate, say, seeds, start};
use crate::{Debugger, Halt, Motion};

const FORMATS: [Format; 3] = [Format::Bund, Format::Asm, Format::Oct];

fn digest(machine: &dyn tercet::Machine) -> u64 {
    let mut hasher = DefaultHasher::new();
    format!("{:?}", (machine.position(), machine.frames(), machine.state())).hash(&mut hasher);
    hasher.finish()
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
    assert!(say(&mut debugger, &format!("break {line}")).starts_with("breakpoint"));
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

#[test]
fn any_walk_finds_the_same_states_and_repeats_no_effect() {
    for format in FORMATS {
        seeds().for_each(|seed| walk(format, seed));
    }
}

#[test]
fn fuel_runs_out_where_it_does_without_the_debugger() {
    for (format, seed) in FORMATS.into_iter().flat_map(|format| seeds().map(move |seed| (format, seed))) {
        let text = generate::program(format, &mut Rng::with_seed(seed));
        let (mut stepped, mut totals) = (start(format, &text, Some(1000)), Vec::new());
        drop(stepped.run_in_slices(&mut World::default(), &mut |vm| {
            totals.push(vm.machine().usage().fuel);
            1
        }));
        for fuel in (20 * (seed % 16)..).take(20) {
            let affordable = totals.partition_point(|&total| total <= fuel) as u64 - 1;
            let (mut expected, world) = (World::default(), World::default());
            let stop = start(format, &text, Some(fuel)).run(&mut expected).unwrap_err();
            let vm = start(format, &text, Some(fuel));
            let mut debugger =
                Debugger::new(vm.engine(), Box::new(world.clone()), Interrupt::default()).unwrap();
            say(&mut debugger, "break 5");
            for _ in 0..2 {
                assert_eq!(debugger.travel(Motion::Step(u64::MAX)), Halt::Fault(stop.clone()));
                assert_eq!(debugger.steps(), affordable, "fuel {fuel}\n{text}");
                assert!(matches!(debugger.travel(Motion::Rewind), Halt::Start | Halt::Breakpoint(_)));
            }
            assert_eq!(world.0, expected.0, "fuel {fuel}\n{text}");
        }
    }
}

#[test]
fn optimised_code_counts_steps_as_plain_form_does_in_every_style() {
    const STEPS: u64 = 40_000;
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/styles")).unwrap() {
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
