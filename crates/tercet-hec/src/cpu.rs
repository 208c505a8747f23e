//! What each instruction does to registers and memory, written once for both loops of the interpreter.

use crate::fault::Fault;
use crate::opcode::{Effect, RealOp};
use crate::register::{BE, FP, File, HE, HS, MASKED, SP, SS, Slot, TOP};
use crate::threaded::Op;
use crate::{Memory, Program};

/// Registers and memory.
#[derive(Clone, Debug)]
pub struct Cpu {
    /// By [`Slot`]. Any byte is an index, so none needs a check. `$IP` is filled in only for an instruction
    /// that names it.
    pub registers: [u64; 256],
    pub memory: Memory,
}

/// Where an instruction leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Flow {
    Next,
    /// To the target that its [`Op`] holds.
    Expected,
    /// To the instruction of this number.
    To(usize),
    Interrupt,
    Halt,
}

impl std::ops::Index<Slot> for Cpu {
    type Output = u64;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &u64 {
        &self.registers[usize::from(slot)]
    }
}

impl std::ops::IndexMut<Slot> for Cpu {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut u64 {
        &mut self.registers[usize::from(slot)]
    }
}

impl Cpu {
    pub(crate) fn new(memory: Memory) -> Self {
        let layout = *memory.layout();
        let mut cpu = Self { registers: [0; 256], memory };
        (cpu[BE], cpu[HS]) = (layout.heap_start() - 1, layout.heap_start());
        (cpu[HE], cpu[SS]) = (layout.stack_start() - 1, layout.stack_start());
        (cpu[SP], cpu[TOP]) = (layout.top(), layout.top());
        cpu
    }

    /// What a register holds, without the unused half of a float's slot.
    pub(crate) fn bits(&self, slot: Slot) -> u64 {
        if File::of(slot) == File::Float { self[slot] & u64::from(u32::MAX) } else { self[slot] }
    }

    /// Runs one instruction. One that faults has changed nothing.
    // Unoptimised, each copy keeps the locals of every effect, and a chain of them overflows a thread's stack.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn execute(&mut self, effect: Effect, op: &Op, program: &Program) -> Result<Flow, Fault> {
        let [a, b, c, e] = [op.slots[0], op.slots[1], op.slots[2], op.slots[3]];
        let jump = |target: u64| match target == op.immediate {
            true => Ok(Flow::Expected),
            false => {
                std::hint::cold_path();
                program.instruction_at(target).map(Flow::To).ok_or(Fault::Jump(target))
            }
        };
        match effect {
            Effect::Constant => self[a] = op.immediate,
            Effect::Offset => {
                let address = self[b].wrapping_add(op.immediate);
                if address > self[TOP] {
                    return Err(Fault::Address { address, count: 1 });
                }
                self[a] = address;
            }
            Effect::Load(width) => self[a] = self.memory.load(self[b], width)?,
            Effect::Store(width) => self.memory.store(self[b], width, self[a])?,
            Effect::Push(width) => {
                let mut sp = self[SP];
                let value = if a == SP { sp.wrapping_sub(width.into()) } else { self[a] };
                self.memory.push(&mut sp, width, value)?;
                self[SP] = sp;
            }
            Effect::Pop(width) => {
                let mut sp = self[SP];
                let value = self.memory.pop(&mut sp, width)?;
                if a == SP {
                    std::hint::cold_path();
                    sp = value.wrapping_add(width.into());
                    self.memory.shrink(&mut sp, 0)?;
                }
                (self[a], self[SP]) = (value, sp);
            }
            Effect::Move => self[a] = self[b],
            Effect::Jump => return jump(self[a]),
            Effect::JumpIfEqual(equal) if (self[a] == self[b]) == equal => return jump(self[c]),
            Effect::JumpIfEqual(_) | Effect::Nothing => {}
            Effect::Interrupt => return Ok(Flow::Interrupt),
            Effect::Mask(masked) => self[MASKED] = masked.into(),
            Effect::Halt => return Ok(Flow::Halt),
            Effect::Compute(operation) => self[a] = operation.apply(self[b], self[c]),
            Effect::Not => self[a] = !self[b],
            Effect::BitTest => self[a] = self[b] >> bit(self[c])? & 1,
            Effect::BitSet => self[a] |= 1 << bit(self[b])?,
            Effect::Divide => [self[a], self[b]] = divide(self[c], self[e])?,
            Effect::Cast(to, from) => self[a] = cast(to, from, self[b]),
            Effect::ComputeReal(file, operation) => self[a] = compute_real(file, operation, self[b], self[c]),
            Effect::CellPush => self.cells(|_, []| Ok([op.immediate]))?,
            Effect::CellDup => self.cells(|_, [x]| Ok([x, x]))?,
            Effect::CellDrop => self.cells(|_, [_]| Ok([]))?,
            Effect::CellSwap => self.cells(|_, [x, y]| Ok([y, x]))?,
            Effect::CellOver => self.cells(|_, [x, y]| Ok([x, y, x]))?,
            Effect::CellCompute(operation) => self.cells(|_, [x, y]| Ok([operation.apply(x, y)]))?,
            Effect::CellDivide => self.cells(|_, [x, y]| divide(x, y))?,
            Effect::CellComputeReal(RealOp::Less) => {
                self.cells(|_, [x, y]| Ok([u64::from(f64::from_bits(x) < f64::from_bits(y))]))?;
            }
            Effect::CellComputeReal(operation) => {
                self.cells(|_, [x, y]| Ok([compute_real(File::Double, operation, x, y)]))?;
            }
            Effect::CellLoad => {
                self.cells(|cpu, [address]| Ok([cpu.memory.load(address, op.immediate as u8)?]))?
            }
            Effect::CellStore => {
                self.cells(|cpu, [x, address]| {
                    cpu.memory.store(address, op.immediate as u8, x).map(|()| [])
                })?;
            }
            Effect::FrameGet => {
                self.cells(|cpu, []| Ok([cpu.memory.load(cpu[FP].wrapping_add(op.immediate), 8)?]))?;
            }
            Effect::FrameSet => {
                self.cells(|cpu, [x]| {
                    cpu.memory.store(cpu[FP].wrapping_add(op.immediate), 8, x).map(|()| [])
                })?;
            }
            Effect::Goto => return Ok(Flow::Expected),
            Effect::GotoIfZero => {
                let mut sp = self[SP];
                let [x] = self.memory.pop_cells(&mut sp)?;
                self[SP] = sp;
                if x == 0 {
                    return Ok(Flow::Expected);
                }
            }
            Effect::Call => {
                self.cells(|cpu, []| Ok([op.immediate, cpu[FP]]))?;
                self[FP] = self[SP];
                return Ok(Flow::Expected);
            }
            Effect::Return => {
                let [result] = self.memory.pop_cells(&mut { self[SP] })?;
                let mut sp = self[FP];
                let [target, fp] = self.memory.pop_cells(&mut sp)?;
                self.memory.shrink(&mut sp, 8 * op.immediate)?;
                let next = program.instruction_at(target).ok_or(Fault::Jump(target))?;
                self.memory.push_cells(&mut sp, [result])?;
                (self[SP], self[FP]) = (sp, fp);
                return Ok(Flow::To(next));
            }
        }
        Ok(Flow::Next)
    }

    /// Replaces the top cells of the stack with what `work` makes of them.
    #[inline(always)]
    fn cells<const POPPED: usize, const PUSHED: usize>(
        &mut self,
        work: impl FnOnce(&mut Self, [u64; POPPED]) -> Result<[u64; PUSHED], Fault>,
    ) -> Result<(), Fault> {
        let mut sp = self[SP];
        let popped = if POPPED > 0 { self.memory.pop_cells(&mut sp)? } else { [0; POPPED] };
        let pushed = work(self, popped)?;
        if PUSHED > 0 {
            self.memory.push_cells(&mut sp, pushed)?;
        }
        self[SP] = sp;
        Ok(())
    }
}

#[inline(always)]
fn bit(number: u64) -> Result<u64, Fault> {
    if number < 64 { Ok(number) } else { Err(Fault::Bit(number)) }
}

/// Quotient and remainder.
#[inline(always)]
fn divide(dividend: u64, divisor: u64) -> Result<[u64; 2], Fault> {
    match (dividend.cast_signed(), divisor.cast_signed()) {
        (_, 0) => Err(Fault::Zero),
        (x, y) => Ok([x.wrapping_div(y).cast_unsigned(), x.wrapping_rem(y).cast_unsigned()]),
    }
}

#[inline(always)]
fn cast(to: File, from: File, bits: u64) -> u64 {
    let double = match from {
        // Going through a double would round twice.
        File::Integer if to == File::Float => return (bits.cast_signed() as f32).to_bits().into(),
        File::Integer => bits.cast_signed() as f64,
        File::Float => f32::from_bits(bits as u32).into(),
        File::Double => f64::from_bits(bits),
    };
    match to {
        File::Integer if double.abs() < -(i64::MIN as f64) => (double as i64).cast_unsigned(),
        File::Integer => i64::MIN.cast_unsigned(),
        File::Float => (double as f32).to_bits().into(),
        File::Double => double.to_bits(),
    }
}

#[inline(always)]
fn compute_real(file: File, operation: RealOp, x: u64, y: u64) -> u64 {
    macro_rules! in_type {
        ($real:ty) => {{
            let (x, y) = (<$real>::from_bits(x as _), <$real>::from_bits(y as _));
            match operation {
                RealOp::Add => x + y,
                RealOp::Sub => x - y,
                RealOp::Mul => x * y,
                RealOp::Div => x / y,
                RealOp::Less => u8::from(x < y).into(),
            }
            .to_bits()
        }};
    }
    if file == File::Float { in_type!(f32).into() } else { in_type!(f64) }
}
