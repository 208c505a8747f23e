//! HEC's tiers agree on output, registers, memory, fault, position and fuel.
//!
//! `TERCET_SEEDS=5000` makes the search for a disagreement longer.

mod generate;

use std::sync::Arc;

use fastrand::Rng;
use tercet_core::host::Capture;
use tercet_core::{Host, HostError, Limits, Machine, Progress, Reply, Request, Source, Stop};
use tercet_hec::register::{IP, SLOTS, r};
use tercet_hec::{Hec, Layout, Program, Sizes, assemble};
use tercet_jit::hec::{CodeCache, Policy, Tier};

/// Compiles from the profile, as `AUTO` does, but early and often.
const HASTY: Policy = Policy { warm_up: 1, patience: 400, window: 300, eager: false, thrifty: false };

fn load(text: &str) -> Arc<Program> {
    let source = Source::new("test.asm", text.replace("; ", "\n"));
    let executable = assemble(&source).unwrap_or_else(|errors| panic!("{}", errors[0])).executable;
    let layout = Layout::new(&executable, Sizes { heap: 1024, stack: 2048 }, u64::MAX).unwrap();
    Arc::new(Program::verify("test".into(), executable, layout).unwrap())
}

/// All that can be seen of a machine.
#[derive(Debug, PartialEq)]
struct Seen {
    outcome: Result<Progress, Stop>,
    fuel: u64,
    pc: usize,
    registers: Vec<u64>,
    memory: Vec<u8>,
    output: Vec<u8>,
}

struct Run {
    machine: Hec,
    host: Capture,
}

impl Run {
    fn new(program: &Arc<Program>, tier: Option<Tier>, fuel: u64) -> Self {
        let mut machine =
            Hec::new(program.clone(), Limits { fuel: Some(fuel), ..Limits::default() }).unwrap();
        if let Some(tier) = tier {
            machine = machine.with_native_tier(Box::new(tier));
        }
        Self { machine, host: Capture::default() }
    }

    fn see(&self, outcome: Result<Progress, Stop>) -> Seen {
        let core = self.machine.core();
        Seen {
            outcome,
            fuel: self.machine.usage().fuel,
            pc: core.pc,
            registers: (0..SLOTS as u8).map(|slot| core.register(slot)).collect(),
            memory: core.cpu.memory.bytes()[core.program().layout().heap_start() as usize..].to_vec(),
            output: self.host.output.clone(),
        }
    }

    fn slice(&mut self, fuel: u64) -> Seen {
        let outcome = self.machine.run(&mut self.host, fuel);
        self.see(outcome)
    }

    /// To the end, in slices of `fuel`.
    fn finish(&mut self, fuel: u64) -> Seen {
        loop {
            match self.machine.run(&mut self.host, fuel) {
                Ok(Progress::Paused) => {}
                outcome => return self.see(outcome),
            }
        }
    }
}

fn tier(program: &Arc<Program>, policy: Policy) -> Option<Tier> {
    Some(Tier::new(CodeCache::new(program.clone()), policy))
}

#[test]
fn generated_programs_agree_after_every_slice() {
    const FUEL: u64 = 40_000;
    let seeds = std::env::var("TERCET_SEEDS").map_or(60, |seeds| seeds.parse().unwrap());
    let (mut native, mut total, mut faults) = ([0; 2], 0, 0);
    for seed in 0..seeds {
        let program = load(&generate::program(seed));
        let mut rng = Rng::with_seed(seed);
        let mut plain = Run::new(&program, None, FUEL);
        let mut compiled =
            [Policy::ALWAYS, HASTY].map(|policy| Run::new(&program, tier(&program, policy), FUEL));
        let last = loop {
            let slice = rng.u64(1..1500);
            let expected = plain.slice(slice);
            for run in &mut compiled {
                assert!(run.slice(slice) == expected, "seed {seed} differs at fuel {}", expected.fuel);
            }
            if expected.outcome != Ok(Progress::Paused) {
                break expected;
            }
        };
        assert!(Run::new(&program, None, FUEL).finish(1) == last, "seed {seed} differs by single steps");
        native = [0, 1].map(|index| native[index] + compiled[index].machine.usage().native_fuel);
        total += last.fuel;
        faults += u64::from(matches!(last.outcome, Err(Stop::Fault(_))));
    }
    assert!(native.iter().all(|&native| native > total / 3), "only {native:?} of {total} ran natively");
    assert!((1..seeds / 2).contains(&faults), "{faults} of {seeds} programs faulted");
}

#[test]
fn a_program_stopped_at_any_fuel_goes_on_to_the_same_end() {
    let program = load(
        "LBI $R20,1; LBI $R10,40; .PB again; PUSHQ $R10; S_CALL parity; POPQ $R2; LBI $R1,20; INT 0; \
         SUB $R10,$R10,$R20; LAD $R9,again; JNE $R10,$R23,$R9; LQ $R2,$TOP; .PE; \
         .PB parity; S_GET 16; S_PUSH 1; S_AND; S_JZ even; S_PUSH 7; NOP; S_RET 1; .PL even; S_GET 16; S_RET 1",
    );
    let end = Run::new(&program, None, 10_000).finish(u64::MAX);
    assert!(end.output.starts_with(b"40738736") && matches!(end.outcome, Err(Stop::Fault(_))));
    for policy in [Policy::ALWAYS, HASTY] {
        let (cache, mut native) = (CodeCache::new(program.clone()), 0);
        let run = |fuel| Run::new(&program, Some(Tier::new(cache.clone(), policy)), fuel);
        for fuel in 0..=end.fuel {
            assert_eq!(run(fuel).finish(u64::MAX), Run::new(&program, None, fuel).finish(u64::MAX));
            let mut resumed = run(10_000);
            assert_eq!(resumed.slice(fuel).fuel, fuel);
            assert_eq!(resumed.finish(u64::MAX), end);
            native += resumed.machine.usage().native_fuel;
        }
        assert!(native > end.fuel * end.fuel / 3);
    }
}

/// Adds 7 to `$R2` a million times.
const HOT_LOOP: &str = "LBI $R20,1; LBI $R5,7; LDI $R4,1000000; LAD $R9,again; .PB again; \
                        ADD $R2,$R2,$R5; SUB $R4,$R4,$R20; JNE $R4,$R23,$R9; LBI $R1,20; INT 0; HALT";

#[test]
fn machines_on_other_threads_reuse_native_code() {
    let program = load(HOT_LOOP);
    let cache = CodeCache::new(program.clone());
    let run = || {
        let mut run = Run::new(&program, Some(Tier::new(cache.clone(), Policy::AUTO)), u64::MAX);
        assert_eq!(run.finish(100_000).output, b"7000000");
        run.machine.usage()
    };
    assert_eq!(run().compiled_units, 1);
    let second = std::thread::scope(|scope| scope.spawn(run).join().unwrap());
    assert_eq!(second.compiled_units, 0);
    assert!(second.native_fuel > second.fuel / 100 * 99);
}

#[test]
fn code_that_runs_once_is_not_compiled() {
    let program = load(&("ADD $R2,$R2,$HS; ".repeat(500_000) + "HALT"));
    let mut run = Run::new(&program, tier(&program, Policy::AUTO), u64::MAX);
    assert_eq!(run.finish(u64::MAX).outcome, Ok(Progress::Finished(0)));
    assert_eq!(run.machine.usage().compiled_units, 0);
}

#[test]
fn a_host_function_gets_registers_and_checked_memory() {
    let program = load(
        "INT 12; LBI $R20,8; MOV $R10,$HS; LAD $R9,again; .PB again; \
         LBI $R2,0; INT 9; LQ $R11,$R10; ADD $R12,$R12,$R11; ADD $R13,$R13,$R2; ADD $R10,$R10,$R20; JMP $R9",
    );
    let [plain, eager, hasty] = [None, tier(&program, Policy::ALWAYS), tier(&program, HASTY)].map(|tier| {
        let mut run = Run::new(&program, tier, u64::MAX);
        run.machine.register_function(9, |guest| {
            guest.set_register(r(2), guest.register(IP));
            guest.write(guest.register(r(10)), &3_u64.to_le_bytes())
        });
        run.finish(u64::MAX)
    });
    assert!(matches!(&plain.outcome, Err(Stop::Fault(fault)) if fault.kind == "address"));
    // Heap and stack have 384 cells, and the call stands at address 21.
    assert_eq!([2, 12, 13].map(|number| plain.registers[usize::from(r(number))]), [0, 384 * 3, 384 * 21]);
    assert!(plain == eager && plain == hasty);
}

/// Prints 0 to 499.
const COUNTING: &str = "LBI $R20,1; LWI $R10,500; LAD $R9,again; .PB again; \
                        LBI $R1,20; LBI $R3,0; INT 0; ADD $R2,$R2,$R20; JNE $R2,$R10,$R9; HALT";

/// Asks `hesitate` before each request, and answers only if that says no.
struct Hesitant<F>(Capture, F);

impl<F: FnMut() -> bool> Host for Hesitant<F> {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        if self.1() { Err(HostError::Pending) } else { self.0.call(request) }
    }
}

#[test]
fn native_code_waits_for_the_host() {
    let (program, mut rng) = (load(COUNTING), Rng::with_seed(1));
    let mut host = Hesitant(Capture::default(), || rng.u8(..20) == 0);
    let mut run = Run::new(&program, tier(&program, Policy::ALWAYS), u64::MAX);
    while run.machine.run(&mut host, u64::MAX) == Ok(Progress::Waiting) {}
    run.host = host.0;
    assert_eq!(run.finish(1), Run::new(&program, None, u64::MAX).finish(u64::MAX));
    assert!(run.machine.usage().native_fuel > 2000);
}

#[test]
#[should_panic = "the host gave up"]
fn a_panic_of_the_host_gets_past_native_code() {
    let (program, mut calls) = (load(COUNTING), 0);
    let mut host = Hesitant(Capture::default(), || {
        calls += 1;
        assert!(calls < 400, "the host gave up");
        false
    });
    let _ = Run::new(&program, tier(&program, Policy::ALWAYS), u64::MAX).machine.run(&mut host, u64::MAX);
}
