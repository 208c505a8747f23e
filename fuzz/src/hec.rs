//! HEC programs, in each of their forms and tiers.

#[path = "../../crates/tercet-jit/tests/hec/generate.rs"]
pub mod generate;

use std::sync::Arc;

use tercet_core::{Machine, Source};
use tercet_hec::{Executable, Hec, Layout, Origin, Program, Sizes, assemble, disassemble};
use tercet_jit::hec::{CodeCache, Policy, Tier};

use crate::{LIMITS, Sealed, accepted, accepted_whole, finish, run, slice_for, source};

/// Reads a `.RUN` file, which no text starts like, or else assembly.
fn read(bytes: &[u8]) -> Option<(Origin, Executable)> {
    if bytes.starts_with(&[0xDE, 0xED]) {
        return Some(("fuzz".into(), accepted_whole(Executable::read("fuzz", bytes))?));
    }
    let source = source(bytes)?;
    let assembly = accepted(assemble(&source))?;
    assembly.listing(&source);
    if !assembly.executable.bytecode.is_empty() {
        let file = assembly.executable.to_bytes();
        assert_eq!(Executable::read("fuzz", &file).unwrap().to_bytes(), file);
    }
    Some((Arc::new(source).into(), assembly.executable))
}

fn verify(origin: Origin, executable: Executable) -> Option<Arc<Program>> {
    let layout = accepted_whole(Layout::new(&executable, Sizes { heap: 1024, stack: 2048 }, LIMITS.memory))?;
    accepted(Program::verify(origin, executable, layout)).map(Arc::new)
}

/// What decodes comes back from its disassembly, and what verifies runs.
pub fn file(bytes: &[u8]) -> Option<()> {
    let (origin, executable) = read(bytes)?;
    if let Some(text) = accepted_whole(disassemble("fuzz", &executable)) {
        let again =
            assemble(&Source::new("fuzz", &text)).unwrap_or_else(|errors| panic!("{text}\n{errors:?}"));
        assert_eq!(again.executable.bytecode, executable.bytecode, "{text}");
    }
    run(&mut Hec::new(verify(origin, executable)?, LIMITS).ok()?, Sealed::default());
    Some(())
}

/// Threaded code and native code do as single steps do. Gives the fuel that was spent in native code.
pub fn compare_tiers(bytes: &[u8]) -> Option<u64> {
    const HASTY: Policy = Policy { warm_up: 1, patience: 400, window: 300, eager: false, thrifty: false };
    let (origin, executable) = read(bytes)?;
    let (program, slice) = (verify(origin, executable)?, slice_for(bytes));
    let mut plain = Hec::new(program.clone(), LIMITS).ok()?;
    let (expected, mut native) = (finish(&mut plain, Sealed::default(), 1), 0);
    for policy in [None, Some(Policy::ALWAYS), Some(HASTY)] {
        let mut machine = Hec::new(program.clone(), LIMITS).unwrap();
        if let Some(policy) = policy {
            machine = machine.with_native_tier(Box::new(Tier::new(CodeCache::new(program.clone()), policy)));
        }
        let how = format!("{policy:?}, in slices of {slice}");
        assert_eq!(finish(&mut machine, Sealed::default(), slice), expected, "{how}");
        assert!(machine.core().cpu.memory.bytes() == plain.core().cpu.memory.bytes(), "memory under {how}");
        native += machine.usage().native_fuel;
    }
    Some(native)
}
