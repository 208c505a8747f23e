//! HEC as a target.

use std::ops::Range;

use tercet::hec::opcode::{Effect, Opcode};
use tercet::hec::register::{self, File, MASKED, SP};
use tercet::hec::{self, Hec};
use tercet::{Host, Machine, Progress, Source, Stop};

use super::{Instruction, Kind, Marks, Probe, Target, number};

/// The interrupt that asks for the debugger.
const BREAKPOINT: u64 = 3;

fn asks_for_debugger(machine: &Hec, pc: usize) -> bool {
    let program = machine.core().program();
    program.opcode(pc) == Some(Opcode::INT)
        && program.instruction(pc).is_some_and(|int| int.immediate == BREAKPOINT)
}

/// The symbols that have this name and that `fits` accepts.
fn lookup(machine: &Hec, name: &str, fits: fn(hec::Kind) -> bool) -> Result<Vec<hec::Symbol>, String> {
    let symbols = crate::hecvm::symbols(machine)?;
    Ok(symbols.iter().filter(|symbol| fits(symbol.kind) && symbols.name(symbol) == name).copied().collect())
}

impl Target for Hec {
    fn kind(&self) -> Kind<'_> {
        Kind::Hec(self)
    }

    fn replica(&self) -> Option<Box<dyn Target>> {
        Some(Box::new(self.replica()))
    }

    fn advance(&mut self, host: &mut dyn Host, most: u64) -> Result<Progress, Stop> {
        self.run(host, most)
    }

    fn set_marks(&mut self, Marks { spots, .. }: &Marks) {
        self.set_marks((!spots.is_empty()).then(|| hec::Marks::new(self.core().program(), spots)));
    }

    fn set_budget(&mut self, budget: u64) {
        self.set_budget(budget);
    }

    fn steps(&self) -> u64 {
        self.core().meter.fuel.steps()
    }

    fn spot(&self) -> Option<u64> {
        Some(self.core().register(register::IP))
    }

    fn traps(&self) -> Vec<u64> {
        let program = self.core().program();
        (0..program.end()).filter(|&pc| asks_for_debugger(self, pc)).map(|pc| program.address(pc)).collect()
    }

    fn is_trapped(&self) -> bool {
        asks_for_debugger(self, self.core().pc) && self.core().register(MASKED) == 0
    }

    /// Register code has no instruction for either. A call is a `JMP` that has its way back at hand, and a return
    /// is one to an address that no `LAD` has just loaded, right after another `JMP`.
    fn transfer(&self) -> i64 {
        let core = self.core();
        let (program, pc) = (core.program(), core.pc);
        let is_call =
            |pc| matches!(program.opcode(pc).map(Opcode::effect), Some(Effect::Jump | Effect::Call));
        match program.opcode(pc).map(Opcode::effect) {
            Some(Effect::Call) => 1,
            Some(Effect::Return) => -1,
            Some(Effect::Jump) if let Some(jump) = program.instruction(pc) => {
                let (target, next) = (core.register(jump.slots[0]), program.address(pc + 1));
                let top = self
                    .memory()
                    .get(core.register(SP) as usize..)
                    .and_then(|stack| stack.get(..8))
                    .map(number);
                let enters = program.procedure(target).is_some_and(|procedure| procedure.value == target);
                let is_linked = || File::Integer.slots().any(|slot| core.register(slot) == next);
                if target != next && (top == Some(next) || enters && is_linked()) {
                    return 1;
                }
                let follows_call = program.instruction_at(target).is_some_and(|pc| pc > 0 && is_call(pc - 1));
                -i64::from(follows_call && program.expected_target(pc) != program.instruction_at(target))
            }
            _ => 0,
        }
    }

    fn source(&self) -> Option<&Source> {
        self.core().program().origin().source().map(|source| &**source)
    }

    fn spots_on(&self, line: usize) -> Vec<u64> {
        let program = self.core().program();
        let line_of = |pc| program.origin().place(pc).map(|place| place.line);
        let first = Vec::from_iter(0..program.end()).partition_point(|&pc| line_of(pc) < Some(line));
        Vec::from_iter((line_of(first) == Some(line)).then(|| program.address(first)))
    }

    fn spots_named(&self, name: &str) -> Result<Vec<u64>, String> {
        let spots: Vec<_> =
            lookup(self, name, hec::Kind::is_code)?.iter().map(|symbol| symbol.value).collect();
        if spots.is_empty() { Err(format!("there is no procedure or label `{name}`")) } else { Ok(spots) }
    }

    fn memory(&self) -> &[u8] {
        self.core().cpu.memory.bytes()
    }

    fn disassemble(&self, address: u64, distances: Range<i64>) -> Vec<Option<Instruction>> {
        let program = self.core().program();
        let instruction = |distance| {
            let pc = program.instruction_at(address)?.checked_add_signed(distance as isize)?;
            let text = (pc < program.end()).then(|| program.instruction(pc))??.to_string();
            let [address, end] = [pc, pc + 1].map(|pc| program.address(pc));
            let label = program.symbols().and_then(|symbols| {
                let symbol =
                    symbols.iter().find(|symbol| symbol.kind.is_code() && symbol.value == address)?;
                Some(symbols.name(symbol).into_owned())
            });
            let (bytes, place) =
                (self.memory()[address as usize..end as usize].into(), program.origin().place(pc));
            Some(Instruction { address, bytes, text, label, line: place.map(|place| place.line) })
        };
        distances.map(instruction).collect()
    }

    fn probe(&self, name: &str) -> Result<Probe, String> {
        let globals = lookup(self, name, |kind| matches!(kind, hec::Kind::Global { .. })).unwrap_or_default();
        if let [hec::Symbol { kind: hec::Kind::Global { element_bytes, .. }, value, .. }] = globals[..]
            && let start = self.core().register(register::TOP).wrapping_add(value) as usize
            && self.memory().get(start..).is_some_and(|rest| rest.len() >= element_bytes.into())
        {
            return Ok(Probe::Memory(start..start + usize::from(element_bytes)));
        }
        let slot = register::parse(&format!("${}", name.trim_start_matches('$')));
        slot.map(Probe::Register).ok_or_else(|| format!("there is no register or global `{name}`"))
    }

    fn fingerprint(&self, probe: &Probe) -> u64 {
        match probe {
            Probe::Register(slot) => self.core().register(*slot),
            Probe::Memory(range) => number(&self.memory()[range.clone()]),
            Probe::Var(_) => 0,
        }
    }

    fn reading(&self, probe: &Probe) -> String {
        match probe {
            Probe::Register(slot) => self.core().reading(*slot),
            _ => self.fingerprint(probe).cast_signed().to_string(),
        }
    }
}
