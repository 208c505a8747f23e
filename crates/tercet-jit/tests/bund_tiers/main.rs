//! Register form and native code agree with plain form on output, stacks, fault, position and fuel.

mod edges;
mod generate;
mod unsteady;

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::collections::BTreeSet;

use tercet_bund::{Options, Program, Tuning, Vm, native};
use tercet_core::host::Capture;
use tercet_core::{Inspect, JitMode, Limits, Machine, Position, Progress, Section, Source, Stop, Usage};

#[derive(Clone, Copy, Debug)]
enum Tier {
    Plain,
    Register,
    Native,
    Always,
}

const OPTIMISED: [Tier; 3] = [Tier::Register, Tier::Native, Tier::Always];

#[derive(Debug, PartialEq)]
struct Observed {
    outcome: Result<Progress, Stop>,
    output: String,
    state: Vec<Section>,
    position: Option<Position>,
    fuel: u64,
}

fn start(program: &Program, tier: Tier, fuel: u64) -> Vm {
    let (register_after, jit) = match tier {
        Tier::Plain => (None, JitMode::Off),
        Tier::Register => (Some(2), JitMode::Off),
        Tier::Native => (Some(3), JitMode::Auto),
        Tier::Always => (Some(2), JitMode::Always),
    };
    let (tuning, limits) = (
        Tuning { youth: register_after.unwrap_or(0), register_after, native_after: 0, in_background: false },
        Limits { fuel: Some(fuel), ..Limits::default() },
    );
    Vm::new(
        program,
        Options { limits, jit, native: Some(&tercet_jit::bund::Compiler), tuning, ..Options::default() },
    )
}

/// Runs a machine to its end in slices of these sizes, the last again and again.
fn finish(vm: &mut Vm, slices: &[u64]) -> Observed {
    let mut host = Capture::default();
    let mut runs = (0..).map(|run| vm.run(&mut host, slices[slices.len().min(run + 1) - 1]));
    let outcome = runs.find(|outcome| *outcome != Ok(Progress::Paused)).unwrap();
    let output = String::from_utf8(host.output).unwrap();
    Observed { outcome, output, state: vm.state(), position: vm.position(), fuel: vm.usage().fuel }
}

fn load(text: &str) -> Program {
    let read = if text.starts_with("{\"") { Program::from_json } else { Program::from_source };
    read(Source::new("test", text)).unwrap_or_else(|errors| panic!("{}\n{text}", errors[0]))
}

/// Checks every tier against plain form, and gives what none of them reached.
#[track_caller]
fn compare(text: &str, tiers: &[Tier], fuel: u64, slice: u64) -> (Observed, BTreeSet<String>) {
    let program = load(text);
    let expected = finish(&mut start(&program, Tier::Plain, fuel), &[u64::MAX]);
    let unreached = tiers.iter().map(|&tier| {
        let mut vm = start(&program, tier, fuel);
        assert_eq!(
            finish(&mut vm, &[slice]),
            expected,
            "{tier:?}, with {fuel} fuel in slices of {slice}:\n{text}"
        );
        BTreeSet::from_iter(vm.unreached())
    });
    let unreached = unreached.reduce(|all, more| &all & &more).unwrap();
    (expected, unreached)
}

/// `TERCET_SEEDS=5000` makes the search for a disagreement longer.
fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TERCET_SEEDS").map_or(600, |seeds| seeds.parse().unwrap())
}

#[test]
fn generated_programs_agree_and_reach_every_opcode_and_exit() {
    let (mut never_reached, mut finished, mut faulted) = (None::<BTreeSet<_>>, 0, 0);
    for seed in seeds() {
        let text = if seed % 10 == 9 { generate::instructions(seed) } else { generate::source(seed) };
        // Cranelift checks its own work in tests, which is slow.
        let tiers = &OPTIMISED[..[3, 1, 2, 1][seed as usize / 10 % 4]];
        let (whole, unreached) = compare(&text, tiers, 300_000, if seed % 3 == 0 { 700 } else { u64::MAX });
        compare(&text, &tiers[..1], fastrand::Rng::with_seed(seed).u64(..=whole.fuel), u64::MAX);
        finished += u32::from(whole.outcome.is_ok());
        faulted += u32::from(matches!(whole.outcome, Err(Stop::Fault(_))));
        never_reached = Some(never_reached.map_or(unreached.clone(), |before| &before & &unreached));
    }
    assert_eq!(never_reached, Some(BTreeSet::new()));
    assert!(finished > 2 * faulted && faulted > 0, "{finished} finished and {faulted} faulted");
}

#[test]
fn loops_over_containers_agree_when_their_shapes_change() {
    for seed in seeds() {
        let tiers = &OPTIMISED[..if seed % 20 == 0 { 3 } else { 1 }];
        let (whole, _) = compare(&unsteady::source(seed), tiers, 300_000, u64::MAX);
        assert_eq!(whole.outcome, Ok(Progress::Finished(0)), "{seed}");
    }
}

#[test]
fn fast_paths_agree_with_their_words_at_the_edges() {
    for (index, text) in edges::sources().iter().enumerate() {
        let (whole, _) = compare(text, &OPTIMISED[..if index % 5 == 0 { 2 } else { 1 }], u64::MAX, u64::MAX);
        assert_eq!(whole.outcome, Ok(Progress::Finished(0)), "{text}");
    }
}

const SMALL_PROGRAMS: &[&str] = &[
    ":fib { :> n 2 n < { n } { 1 n - fib 2 n - fib + } if.else } register 8 fib println",
    "[ 0 0 0 ] :> xs 20 { :> i xs :> before xs 3 i % 1 + { i + } update := xs before println } times xs",
    "0 15 { :> i { 5 i % 60 / } try { + } { drop } if.else } times dup println",
    ":step { 1 } register 0 20 { 9 == { :step { 2 } register } if step + } times",
    "8 { :> i [ i ] dict :fuel 30 set { { dup 1 + } swap times } isolate println println } times",
    "0 { dup ?object nip not } { 1 + dup 30 == { break } if } while.do  \"\" { dup \"aaaaaaaaaaaa\" > } { :a + } while.do",
];

#[test]
fn a_program_that_is_paused_at_any_fuel_ends_in_the_same_state() {
    for text in SMALL_PROGRAMS {
        let program = load(text);
        let expected = finish(&mut start(&program, Tier::Plain, u64::MAX), &[u64::MAX]);
        assert_eq!(expected.outcome, Ok(Progress::Finished(0)), "{text}");
        for pause in 1..=expected.fuel {
            let tiers = if pause % 16 == 0 {
                &[Tier::Plain, Tier::Register, Tier::Native][..]
            } else {
                &[Tier::Plain, Tier::Register]
            };
            for &tier in tiers {
                assert_eq!(
                    finish(&mut start(&program, tier, u64::MAX), &[pause, u64::MAX]),
                    expected,
                    "{tier:?} at {pause}: {text}"
                );
            }
        }
    }
}

#[test]
fn every_budget_stops_each_tier_at_the_same_place() {
    for text in SMALL_PROGRAMS {
        let needed = compare(text, &OPTIMISED, u64::MAX, u64::MAX).0.fuel;
        for fuel in 0..needed {
            let (stopped, _) =
                compare(text, &OPTIMISED[..if fuel % 16 == 0 { 2 } else { 1 }], fuel, u64::MAX);
            assert!(
                matches!(stopped.outcome, Err(Stop::Limit(tercet_core::Limit::Fuel, _))),
                "{fuel}: {text}"
            );
        }
    }
}

#[test]
fn threads_share_a_program_in_native_code() {
    let program = load(&generate::source(4));
    let expected = finish(&mut start(&program, Tier::Plain, 300_000), &[u64::MAX]);
    std::thread::scope(|scope| {
        for mut vm in [Tier::Native, Tier::Always].map(|tier| start(&program, tier, 300_000)) {
            let expected = &expected;
            scope.spawn(move || assert_eq!(&finish(&mut vm, &[500]), expected));
        }
    });
}

/// The usage of one more machine of a program, which waits for its native code unless that is made
/// `in_background`.
fn usage_of_another(program: &Program, expected: &str, in_background: bool) -> Usage {
    let tuning = Tuning { in_background, ..Tuning::default() };
    let native = Some(&tercet_jit::bund::Compiler as _);
    let mut vm = Vm::new(program, Options { native, tuning, ..Options::default() });
    assert_eq!(finish(&mut vm, &[1 << 20]).output, expected);
    vm.usage()
}

#[test]
fn native_code_is_compiled_once_for_all_machines_of_a_program() {
    let program = load(
        "3 :> step  :next { step + } register  { next } :> f  [ 1 2 ] :> xs
         0 500000 { drop xs f map car + } times println",
    );
    assert!(usage_of_another(&program, "2000000\n", false).compiled_units > 0);
    let second = usage_of_another(&program, "2000000\n", false);
    assert!(second.compiled_units == 0 && second.native_fuel > second.fuel / 100 * 99, "{second:?}");
}

#[test]
fn machines_that_each_run_briefly_make_their_program_hot_together() {
    let program = load("0 10000 { + } times println");
    let usages: Vec<_> = (0..200).map(|_| usage_of_another(&program, "49995000\n", false)).collect();
    assert_eq!(usages.iter().map(|usage| usage.compiled_units).sum::<u64>(), 1);
    assert!(usages[0].native_fuel == 0 && usages[199].native_fuel > 0);
}

#[test]
fn machines_take_up_native_code_that_another_thread_has_made() {
    let program = load("0 400000 { + } times println");
    let mut usages = (0..5000).map(|_| usage_of_another(&program, "79999800000\n", true));
    assert!(usages.any(|usage| usage.native_fuel > usage.fuel / 2));
}

#[test]
fn deep_recursion_needs_little_of_the_hosts_stack() {
    let deep = || {
        compare(
            ":down { dup 0 < { -1 + down 1 + } if } register 3 { drop 100000 down } times",
            &OPTIMISED,
            u64::MAX,
            u64::MAX,
        )
        .0
    };
    let observed = std::thread::Builder::new().stack_size(256 << 10).spawn(deep).unwrap().join().unwrap();
    assert_eq!(observed.outcome, Ok(Progress::Finished(0)));
}

#[test]
fn the_depth_limit_strikes_at_the_same_call_in_each_tier() {
    let cycle: String =
        (0..16).map(|word| format!(":w{word} {{ w{} }} register ", (word + 1) % 16)).collect();
    let (stopped, _) = compare(&(cycle + "w0"), &OPTIMISED, u64::MAX, u64::MAX);
    assert_eq!(stopped.outcome.unwrap_err().diagnostic().kind, "depth");
}

#[test]
fn a_loop_with_too_many_values_for_one_unit_still_runs() {
    let body = "7 ".repeat(200) + &"b { i } if ".repeat(400);
    let (ended, _) =
        compare(&format!("8 {{ :> i 2 i % 0 == :> b {body} clear }} times"), &OPTIMISED, u64::MAX, u64::MAX);
    assert_eq!(ended.outcome, Ok(Progress::Finished(0)));
}

#[test]
fn the_interpreter_runs_alone_where_no_native_code_can_be_made() {
    struct Refused;
    // SAFETY: it makes no code.
    unsafe impl native::Compiler for Refused {
        fn compile(&self, _: &native::Unit) -> Option<Box<dyn native::Code>> {
            None
        }
    }
    let options = Options { jit: JitMode::Always, native: Some(&Refused), ..Options::default() };
    let mut vm = Vm::new(&load(SMALL_PROGRAMS[0]), options);
    assert_eq!(finish(&mut vm, &[u64::MAX]).output, "21\n");
    assert_eq!(vm.usage().native_fuel, 0);
}

#[test]
fn a_word_that_has_stopped_changing_runs_natively_again() {
    let text =
        "5 { :> k :f { k + } register 0 100 { drop f } times drop } times 0 2000000 { drop f } times println";
    let mut vm = start(&load(text), Tier::Native, u64::MAX);
    assert_eq!(finish(&mut vm, &[1 << 20]).output, "8000000\n");
    assert!(vm.usage().native_fuel > vm.usage().fuel / 4 * 3, "{:?}", vm.usage());
}

thread_local! {
    static LIVE_BYTES: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: it only counts, and leaves the rest to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.set(LIVE_BYTES.get() + layout.size().cast_signed());
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.set(LIVE_BYTES.get() - layout.size().cast_signed());
        // SAFETY: as above. The block is spoilt first, so that a use after this shows.
        unsafe {
            block.write_bytes(0x55, layout.size());
            System.dealloc(block, layout);
        }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_dropped_machine_leaves_nothing_behind() {
    for seed in seeds() {
        let (text, tier) =
            (generate::source(seed), if seed % 8 == 0 { Tier::Native } else { Tier::Register });
        let leaked = || {
            let before = LIVE_BYTES.get();
            drop(finish(&mut start(&load(&text), tier, 100_000), &[900]));
            LIVE_BYTES.get() - before
        };
        // Tables that are made once for the process do not show a second time.
        assert!(leaked() == 0 || leaked() == 0, "{tier:?} leaves {} bytes: {text}", leaked());
    }
}

#[test]
fn nothing_moves_out_of_a_loop_ahead_of_what_makes_it_right() {
    for (text, expected) in [
        (
            ":f { :> m  1 m :xs get at drop
                  m :xs { :> xs  5 { drop  xs 1  1 xs at 1 +  put := xs } times  xs } update } register
             dict :xs 0 3 range set  200 { drop f } times  :xs get car print",
            "1000",
        ),
        (
            ":fill { :> n :> xs  n { drop  xs 1 7 put := xs } times  xs } register
             100 { drop  0 3 range 3 fill drop  12345 0 fill drop } times  :done print",
            "done",
        ),
        (
            ":f { :d var? :> d  0 :> s  d { d 100 / + s + := s } times  s } register
             0 200 { drop  :d 3 var f +  :d 0 var f + } times print",
            "20400",
        ),
        (
            ":f { :> k :> m  0  4 { :> i  m :a get drop  i k == { break } if
                  i 1 == { m :a get drop } { m :a get drop } if.else  m :a get len nip + } times } register
             0 200 { drop  dict :a [ 1 2 ] set 9 f +  dict :a 5 set 0 f + } times print",
            "1600",
        ),
        (
            ":f { 0 :> s  0 :> x  2 { drop  [ x x ] :> a  dict :k 1 set :> m
                  3 { :> i  m :k 1000 get.or s + := s  a drop  [ i i ] := a  dict :k 1 set := m } times
                  0.5 := x } times s } register
             0 200 { drop f + } times print",
            "1200",
        ),
    ] {
        assert_eq!(compare(text, &OPTIMISED, u64::MAX, u64::MAX).0.output, expected, "{text}");
    }
}

#[test]
fn a_loop_reads_no_constant_of_a_lambda_that_has_been_freed() {
    // The system unmaps so large a block, so that a stray read cannot pass unseen.
    let table = "40000000 true list.new :> table";
    let whole = format!(
        ":count {{ :> lambdas  0 lambdas {{ ! {{ 1 + }} if }} loop }} register
         {table}  9 [ 1 table at ] lambda! list.new count print  [ {{ true }} ] count print"
    );
    let part = format!(
        ":count {{ :> k :> lambdas  1 swap ! drop  0 lambdas {{ k swap ! {{ 1 + }} if }} loop }} register
         {table}  [ 1 [ table ] at at ] lambda! :> f  {}  f [ {{ drop true }} ] 2 count print",
        "f [ f ] 2 count print ".repeat(6)
    );
    for (text, expected) in [(whole, "91"), (part, "1111111")] {
        assert_eq!(compare(&text, &OPTIMISED, u64::MAX, u64::MAX).0.output, expected, "{text}");
    }
}

#[test]
fn nested_loops_take_no_more_lists_apart_than_an_exit_can_hold() {
    let for_each = |name: char, form: &str| -> String {
        (0..20).map(|index| form.replace('%', &format!("{name}{index}")) + " ").collect()
    };
    let (bind, assign) = ("[ x y x y x y x y ] :> %", "[ x y x y x y x y ] := %");
    let inner = for_each('a', "% car drop") + &for_each('a', assign);
    let outer = for_each('a', "% 1 x put := %") + &for_each('b', "% car drop") + &for_each('b', assign);
    let text = format!(
        "[ 1 :a none 2.5 ] :> any  1 :> x  :a :> y  {} {}
         12 {{ :> t  4 t % 1 + any at := x  3 t % 1 + any at := y  2 {{ drop {inner} }} times {outer} }} times
         a0 car print",
        for_each('a', bind),
        for_each('b', bind),
    );
    assert_eq!(compare(&text, &OPTIMISED[..2], u64::MAX, u64::MAX).0.output, "2.5");
}

#[test]
fn a_float_that_is_expected_to_be_a_bool_still_compiles() {
    let text = ":mark { car :> v :> go  go { 2 false list.new 1 v put car print } if } register
         4 { drop  true [ true :a ] mark  false [ :b 1 ] mark } times
         [ false false false false false false true ] { [ :a :b ] reverse 1 0.25 math.sqrt put mark } loop";
    assert_eq!(compare(text, &OPTIMISED, u64::MAX, u64::MAX).0.output, "true".repeat(4) + "0.5");
}

#[test]
fn a_lambda_from_a_constant_list_is_not_taken_for_one_that_has_been_freed() {
    // `bund.eval` has `count` compiled by itself, once `apply` has seen `f` and no other lambda.
    let text = r#":apply { ! } register
        :count { 0 swap { 1 + [ { true } { true } ] at apply { 1 + } if } times } register
        40000000 true list.new :> table  [ 1 table at ] lambda! :> f  200 { drop f apply drop } times
        "0 count" bund.eval print  f apply print  "2 count" bund.eval print"#;
    assert_eq!(compare(text, &OPTIMISED, u64::MAX, u64::MAX).0.output, "0true2");
}

/// What a program prints in each tier, which may meet a memory limit at different moments.
fn outputs(text: &str) -> [String; 3] {
    let program = load(text);
    OPTIMISED.map(|tier| finish(&mut start(&program, tier, u64::MAX), &[u64::MAX]).output)
}

#[test]
fn a_word_that_is_removed_as_memory_runs_out_leaves_no_code_behind() {
    // The last removal is the one that has the dictionary move to a smaller block.
    for ballast in (0..100_000).step_by(2500) {
        let text = format!(
            ":f {{ g }} register
            [ ] dict :memory 100000 set {{
                200 {{ convert.to_string {{ }} register }} times  101 {{ convert.to_string unregister }} times
                :g [ 7 ] lambda! register  {}  {ballast} true list.new  :g unregister
            }} isolate clear  {{ f }} try print",
            "\"f drop\" bund.eval ".repeat(8)
        );
        assert_eq!(outputs(&text), ["false"; 3], "{ballast}");
    }
}

#[test]
fn calls_whose_frames_would_not_fit_in_memory_are_not_cut_short() {
    let text = format!(
        ":down {{ dup 0 > {{ {} }} if  dup 0 < {{ -1 + down 1 + }} {{ drop \"0\" bund.eval }} if.else }} register
        20 {{ drop 2 down drop }} times  [ 600 ] dict :memory 8000000 set {{ down }} isolate print",
        "1 :> unused ".repeat(60_000)
    );
    assert_eq!(outputs(&text), ["false"; 3]);
}

#[test]
fn use_sees_the_frames_of_inlined_words() {
    let text = r#"":apply { ! } register" bund.eval  [ { drop } `drop `use ] :> actions
        200 { :> i  "lib.bund"  2 i % 199 i / + 1 + actions at apply } times"#;
    let program = Program::from_source(Source::new("folder/main", text)).unwrap();
    let fault = |tier| finish(&mut start(&program, tier, u64::MAX), &[u64::MAX]).outcome.unwrap_err();
    let expected = fault(Tier::Plain);
    assert!(expected.diagnostic().message.contains("`lib.bund`"), "{expected:?}");
    for tier in OPTIMISED {
        assert_eq!(fault(tier), expected, "{tier:?}");
    }
}

#[test]
fn a_constant_lambda_that_has_never_run_is_not_taken_for_another() {
    // `maybe` has only run a closure, whose capture `unrun` lacks.
    let text = ":maybe { swap { ! } { drop 0 } if.else } register
        :make { :> n { n } } register  1 make :> f  200 { drop true f maybe drop } times
        [ 7 ] lambda! :> unrun  :g { unrun maybe } register
        0 500 { 490 == g + } times print";
    assert_eq!(compare(text, &OPTIMISED, u64::MAX, u64::MAX).0.output, "7");
}
