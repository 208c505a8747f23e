//! BUND programs, in each of their forms and tiers.

#[path = "../../crates/tercet-jit/tests/bund_tiers/generate.rs"]
pub mod generate;

use std::sync::LazyLock;

use fastrand::Rng;
use tercet_bund::bundc::{self, Dialect};
use tercet_bund::{Article, Options, Program, Tuning, Vm};
use tercet_core::{JitMode, Limit, Machine, Source, Stop};

use crate::{LIMITS, Sealed, accepted, finish, render_some, run, slice_for, source};

#[derive(Clone, Copy, Debug)]
pub enum Tier {
    Plain,
    Register,
    Native,
}

pub fn start(program: &Program, tier: Tier) -> Vm {
    let (register_after, jit) = match tier {
        Tier::Plain => (None, JitMode::Off),
        Tier::Register => (Some(2), JitMode::Off),
        Tier::Native => (Some(3), JitMode::Auto),
    };
    let tuning =
        Tuning { youth: register_after.unwrap_or(0), register_after, native_after: 0, in_background: false };
    let native = Some(&tercet_jit::bund::Compiler as _);
    Vm::new(program, Options { limits: LIMITS, jit, native, tuning, ..Options::default() })
}

fn load(bytes: &[u8], dialect: Dialect) -> Option<Program> {
    accepted(match dialect {
        Dialect::Source => Program::from_source(source(bytes)?),
        Dialect::Instructions => Program::from_json(source(bytes)?),
    })
}

fn check_and_run(program: &Program) {
    render_some(&program.check());
    let mut vm = start(program, Tier::Register);
    run(&mut vm, Sealed::default());
    vm.status();
}

/// Text that loads has a binary form, which comes back from its disassembly.
pub fn text(bytes: &[u8], dialect: Dialect) -> Option<()> {
    check_and_run(&load(bytes, dialect)?);
    let file = bundc::assemble(source(bytes)?, dialect, false).unwrap();
    assert_eq!(reassembled(&file, dialect), file);
    Some(())
}

/// A file that loads has a disassembly, which loads too.
pub fn binary(file: &[u8], dialect: Dialect) -> Option<()> {
    check_and_run(&accepted(Program::from_binary("fuzz", file.to_vec()))?);
    bundc::listing("fuzz", file).unwrap();
    let tidy = reassembled(file, dialect);
    assert_eq!(reassembled(&tidy, dialect), tidy);
    Some(())
}

fn reassembled(file: &[u8], dialect: Dialect) -> Vec<u8> {
    let text = bundc::disassemble("fuzz", file).unwrap();
    bundc::assemble(Source::new("fuzz", &text), dialect, false)
        .unwrap_or_else(|errors| panic!("{text}\n{errors:?}"))
}

/// Register form and native code do as plain form does. Gives the fuel that was spent in native code.
pub fn compare_tiers(bytes: &[u8]) -> Option<u64> {
    let dialect = if bytes.starts_with(b"{\"") { Dialect::Instructions } else { Dialect::Source };
    let (program, slice) = (load(bytes, dialect)?, slice_for(bytes));
    let observe = |tier, slice| {
        let mut vm = start(&program, tier);
        let observed = finish(&mut vm, Sealed::default(), slice);
        // Optimised code keeps fewer values, so tiers need not run out of memory at the same term.
        // That holds for the budget of an `isolate` too, which the run outlives.
        let had_room = !matches!(observed.outcome, Err(Stop::Limit(Limit::Memory, _)))
            && !bytes.windows(6).any(|word| word == b"memory");
        had_room.then(|| (observed, vm.usage().native_fuel))
    };
    let (expected, mut native) = observe(Tier::Plain, u64::MAX)?;
    for tier in [Tier::Register, Tier::Native] {
        let (observed, native_fuel) = observe(tier, slice)?;
        assert_eq!(observed, expected, "{tier:?}, in slices of {slice}");
        native += native_fuel;
    }
    Some(native)
}

fn any_word(rng: &mut Rng) -> &'static Article {
    static WORDS: LazyLock<Vec<Article>> = LazyLock::new(Article::all);
    &WORDS[rng.usize(..WORDS.len())]
}

pub fn any_name(rng: &mut Rng) -> &'static str {
    let word = any_word(rng);
    rng.choice([word.names, &word.dotted_names].concat()).unwrap()
}

const EDGES: &str = r#"0 1 -1 63 64 4294967296 9223372036854775807 -9223372036854775808 0.0 -0.0 0.5 1e308
    "" "é" "fifteen-bytes-é" true none nodata dict list"#;

/// Source text to splice into a program: a word, its example, a value at some edge, or generated code.
pub fn donor(rng: &mut Rng) -> String {
    let examples = any_word(rng).examples;
    let example = rng.choice(examples).map_or("", |(program, _)| program);
    match rng.u8(..8) {
        0..3 => any_name(rng).into(),
        3 => example.into(),
        4 => format!("6 {{ drop {example} }} times"),
        5 | 6 => rng.choice(Vec::from_iter(EDGES.split_whitespace())).unwrap().into(),
        _ => generate::source(rng.u64(..)),
    }
}
