//! The machine as a trace or a debugger sees it.

use tercet_core::{Frame, Inspect, Position, Section};

use crate::opcode::Opcode;
use crate::register::{self, FP, File, MASKED, SP, TOP};
use crate::{Core, Hec, sign_extend};

/// How many cells of the stack a state shows.
const SHOWN_CELLS: u64 = 16;

impl Inspect for Hec {
    fn position(&self) -> Option<Position> {
        let core = self.core();
        let (program, pc) = (core.program(), core.pc);
        let instruction = program.instruction(pc).filter(|_| !core.halted)?;
        let (place, address) = (program.origin().place(pc), Some(program.address(pc)));
        Some(Position { place, address, text: instruction.to_string(), call: core.next_call() })
    }

    /// Follows the frames that `S_CALL` builds, as register code does by convention: `$FP` points at the
    /// caller's `$FP`, with the return address above it.
    fn frames(&self) -> Vec<Frame> {
        let core = self.core();
        let (program, memory) = (core.program(), &core.cpu.memory);
        let mut sp = core.cpu[SP];
        let mut pcs = vec![core.pc];
        while let Some((above, call)) = frameless_call(core, sp, pcs[pcs.len() - 1]) {
            pcs.push(call);
            sp = above;
        }
        let mut lowest = memory.layout().stack_start();
        let mut fp = core.cpu[FP];
        while fp >= lowest
            && let Ok([back, outer]) = memory.pop_cells(&mut { fp })
            && let Some(call) = program.instruction_at(back).and_then(|pc| pc.checked_sub(1))
        {
            pcs.push(call);
            (lowest, fp) = (fp + 16, outer);
        }
        let frame = |pc| {
            let address = program.address(pc);
            Frame {
                name: program.procedure_name(address),
                place: program.origin().place(pc),
                address: Some(address),
            }
        };
        pcs.into_iter().map(frame).collect()
    }

    fn state(&self) -> Vec<Section> {
        let core = self.core();
        let mut integers = registers(core, "registers", File::Integer);
        let interrupts = if core.cpu[MASKED] == 0 { "enabled" } else { "disabled" };
        integers.rows.push(("interrupts".into(), interrupts.into()));
        let addresses = (0..SHOWN_CELLS).filter_map(|cell| core.cpu[SP].checked_add(8 * cell));
        let cells = addresses.take_while(|&address| address < core.cpu[TOP]).filter_map(|address| {
            // After narrow pushes the last cell may have any width.
            let bytes = core.cpu.memory.slice(address, (core.cpu[TOP] - address).min(8)).ok()?;
            let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            Some((address.to_string(), sign_extend(bits, bytes.len() as u8).cast_signed().to_string()))
        });
        vec![
            integers,
            registers(core, "floats", File::Float),
            registers(core, "doubles", File::Double),
            Section { title: "stack".into(), rows: cells.collect() },
        ]
    }
}

fn registers(core: &Core, title: &str, file: File) -> Section {
    let rows = file.slots().map(|slot| (register::name(slot).to_string(), core.reading(slot)));
    Section { title: title.into(), rows: rows.collect() }
}

/// The call of the procedure at `pc`, if that has not set `$FP`, after the address above its return address.
///
/// That lies between `sp` and `$FP`, and follows a jump to the procedure.
fn frameless_call(core: &Core, sp: u64, pc: usize) -> Option<(u64, usize)> {
    /// How many instructions may lie between the push of a return address and its jump.
    const LEAD: usize = 3;
    let program = core.program();
    let start =
        program.procedure(program.address(pc)).map_or(Some(pc), |found| program.instruction_at(found.value));
    let cells = (0..SHOWN_CELLS).map_while(|cell| sp.checked_add(8 * cell));
    cells.take_while(|&cell| cell != core.cpu[FP]).find_map(|cell| {
        let call = program.instruction_at(core.cpu.memory.load(cell, 8).ok()?)?.checked_sub(1)?;
        let is_ahead = cell == core.cpu[SP] && Some(pc) != start && (pc..=pc + LEAD).contains(&call);
        let leads_here =
            program.opcode(call) == Some(Opcode::JMP) && program.expected_target(call)? == start?;
        (leads_here && !is_ahead).then_some((cell + 8, call))
    })
}
