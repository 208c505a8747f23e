//! Compiled regions, and the calls into and out of them.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use tercet_core::Host;
use tercet_hec::register::Slot;
use tercet_hec::{Break, Core, Cpu, Program};

use super::lower::{lower, signature};
use super::region::Region;
use crate::{Unit, UnitBuilder};

/// Takes the context, the registers, guest memory and the number of an entry, and gives an [`Outcome`].
pub type Function = unsafe extern "C" fn(*mut Context<'_>, *mut u64, *mut u8, u64) -> u64;

/// Why native code returned. Registers and memory are then as the interpreter would have left them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has no code for this instruction, or not for this case of it.
    Exit(usize),
    /// The rest of the slice may not last from this instruction to the next check.
    OutOfFuel(usize),
    /// An interrupt did not complete.
    Broken,
}

impl Outcome {
    pub fn encode(self) -> u64 {
        match self {
            Self::Exit(pc) => (pc as u64) << 2,
            Self::OutOfFuel(pc) => (pc as u64) << 2 | 1,
            Self::Broken => 2,
        }
    }

    fn decode(bits: u64) -> Self {
        match (bits & 3, (bits >> 2) as usize) {
            (0, pc) => Self::Exit(pc),
            (1, pc) => Self::OutOfFuel(pc),
            _ => Self::Broken,
        }
    }
}

/// What native code needs for an interrupt, and where it leaves the fuel.
pub struct Context<'a> {
    fuel: i64,
    core: *mut Core,
    host: &'a mut dyn Host,
    /// What kept an interrupt from completing; a panic must not unwind through native code.
    broken: Option<Result<Break, Box<dyn Any + Send>>>,
}

impl Context<'_> {
    pub const FUEL: i32 = std::mem::offset_of!(Self, fuel) as i32;
}

/// Runs `INT vector` at `pc` for native code, which has written everything back.
pub extern "C" fn interrupt(context: &mut Context<'_>, pc: usize, vector: usize) -> bool {
    // SAFETY: `Entry::run` made the pointer from its own exclusive borrow, which it leaves alone during the
    // call; native code touches the core again only once this has returned.
    let core = unsafe { &mut *context.core };
    (core.pc, core.meter.fuel.slice) = (pc, context.fuel);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| core.interrupt(vector as u8, context.host)));
    context.fuel = core.meter.fuel.slice;
    context.broken = match outcome {
        Ok(Ok(())) => return true,
        Ok(Err(cause)) => Some(Ok(cause)),
        Err(payload) => Some(Err(payload)),
    };
    false
}

/// The native code of one region.
struct Code {
    /// Keeps `function` mapped.
    _unit: Unit,
    function: Function,
    program: Arc<Program>,
}

/// An instruction at which the interpreter can hand over.
#[derive(Clone)]
pub struct Entry {
    code: Arc<Code>,
    number: u64,
    /// What the code takes the registers to be.
    assumptions: Box<[(Slot, u64)]>,
    pub fuel_needed: i64,
}

/// The entries of `region` by their instructions, and the size of its code.
pub fn compile(program: &Arc<Program>, region: &Region) -> Option<(Vec<(usize, Entry)>, usize)> {
    let mut builder = UnitBuilder::new()?;
    let (id, mut body) = builder.declare(signature(builder.isa()))?;
    lower(region, builder.isa(), &mut body);
    builder.define(id, body)?;
    let unit = builder.finish()?;
    // SAFETY: `signature` is that of `Function`, in the host's calling convention.
    let function = unsafe { std::mem::transmute::<*const u8, Function>(unit.address(id)) };
    let bytes = unit.code_bytes();
    let code = Arc::new(Code { _unit: unit, function, program: program.clone() });
    let entries = (0..).zip(&region.parts).filter(|(_, part)| part.is_entry).map(|(number, part)| {
        let assumptions =
            part.constants.slots.map(|slot| (slot, part.constants.values[usize::from(slot)])).collect();
        (part.head, Entry { code: code.clone(), number, assumptions, fuel_needed: part.fuel_needed.into() })
    });
    Some((entries.collect(), bytes))
}

impl Entry {
    pub fn admits(&self, cpu: &Cpu) -> bool {
        self.assumptions.iter().all(|&(slot, value)| cpu[slot] == value)
    }

    /// Runs `core` on. For the right result it must stand at this entry, be admitted, and have the fuel needed.
    pub fn run(&self, core: &mut Core, host: &mut dyn Host) -> Result<Outcome, Break> {
        assert_eq!(core.cpu.memory.layout(), self.code.program.layout(), "this code is another program's");
        let (fuel, memory) = (core.meter.fuel.slice, core.cpu.memory.as_mut_ptr());
        let mut context = Context { fuel, core, host, broken: None };
        // SAFETY:
        // - The code is mapped: `self` shares in its unit.
        // - It uses the registers by slot, and there are more registers than slots.
        // - It stays inside guest memory: `Tracer::check` tests every address against the layout, which is
        //   that of this memory, and no interrupt moves or resizes memory.
        // - Nothing else uses the core meanwhile: we hold the only borrow.
        let bits = unsafe {
            let registers = (&raw mut (*context.core).cpu.registers).cast();
            (self.code.function)(&raw mut context, registers, memory, self.number)
        };
        core.meter.fuel.slice = context.fuel;
        if let Some(broken) = context.broken {
            return Err(broken.unwrap_or_else(|payload| panic::resume_unwind(payload)));
        }
        let outcome = Outcome::decode(bits);
        if let Outcome::Exit(pc) | Outcome::OutOfFuel(pc) = outcome {
            core.pc = pc;
        }
        Ok(outcome)
    }
}
