//! The processor, and the one place that says what each instruction does.

use crate::SIZE;
use crate::devices::Devices;
use crate::instruction::Register::{Pc, R0, Ra, Sp};
use crate::instruction::{Instruction, Register};
use crate::opcode::Form;

/// Unused bytes after memory, so that threaded code reads a few bytes on from any address unchecked.
pub(crate) const SLACK: usize = 16;

/// Where to go on after an instruction.
#[derive(Clone, Copy)]
pub(crate) enum Flow {
    Next,
    Jump(u8),
}

/// Why an instruction did not run. It has changed nothing.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Stall {
    Halt,
    Fault,
    /// A `nop` that has to take time.
    Time,
    /// The console must ask the host for more.
    Input,
    /// The console must pass on what it holds.
    Output,
    /// A write to this address, which threaded code relies on.
    Watched(u8),
}

/// What an instruction works on.
#[derive(Clone, Copy)]
pub(crate) struct Operands {
    pub registers: [Register; 2],
    pub n: u8,
    /// The address of the next instruction.
    pub next: u8,
}

#[derive(Clone, Debug)]
pub(crate) struct Cpu {
    /// Each holds a byte. Hosts pass a whole word from a store to the next load sooner.
    registers: [u32; 16],
    pub memory: [u8; SIZE + SLACK],
    pub watched: [bool; SIZE],
    /// What a call last pushed at each address, by which a debugger tells a return address from data.
    pub links: [u8; SIZE],
    /// The last result. The flag is set if it is 0.
    pub result: u8,
    pub nop_takes_time: bool,
    pub devices: Devices,
}

impl Cpu {
    pub fn new(image: &[u8], nop_takes_time: bool) -> Self {
        let mut memory = [0; SIZE + SLACK];
        memory[..image.len()].copy_from_slice(image);
        memory[image.len()] = Form::Hlt.row().code * 8;
        let (registers, watched) = ([0; 16], [false; SIZE]);
        Self {
            registers,
            memory,
            watched,
            links: [0; SIZE],
            result: 1,
            nop_takes_time,
            devices: Devices::default(),
        }
    }

    #[inline(always)]
    pub fn get(&self, register: Register) -> u8 {
        self.registers[register as usize] as u8
    }

    #[inline(always)]
    pub fn set(&mut self, register: Register, value: u8) {
        self.registers[register as usize] = value.into();
    }

    pub fn registers(&self) -> [u8; 16] {
        self.registers.map(|value| value as u8)
    }

    pub fn flag(&self) -> &'static str {
        if self.result == 0 { "Z" } else { "NZ" }
    }

    #[inline(always)]
    pub fn fetch(&self, address: u8) -> Instruction {
        Instruction { first: self.load(address), n: self.load(address.wrapping_add(1)) }
    }

    #[inline(always)]
    fn load(&self, address: u8) -> u8 {
        self.memory[usize::from(address)]
    }

    #[inline(always)]
    fn store(&mut self, address: u8, value: u8) -> Result<(), Stall> {
        if self.watched[usize::from(address)] {
            std::hint::cold_path();
            return Err(Stall::Watched(address));
        }
        self.memory[usize::from(address)] = value;
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, value: u8) -> Result<(), Stall> {
        let top = self.get(Sp).wrapping_sub(1);
        self.store(top, value)?;
        self.set(Sp, top);
        Ok(())
    }

    #[inline(always)]
    fn pop(&mut self) -> u8 {
        let top = self.get(Sp);
        self.set(Sp, top.wrapping_add(1));
        self.load(top)
    }

    /// Runs the instruction at r7. If it stalls, r7 stays there.
    pub fn step(&mut self) -> Result<(), Stall> {
        let (at, mut result) = (self.get(Pc), self.result);
        let form = self.fetch(at).form().ok_or(Stall::Fault);
        let next = form.and_then(|form| self.run_at(at, form, &mut result));
        self.set(Pc, next.unwrap_or(at));
        self.result = result;
        next.map(drop)
    }

    /// Runs the instruction at `at`, which has this `form`, and gives the address to go on at.
    #[inline(always)]
    pub fn run_at(&mut self, at: u8, form: Form, result: &mut u8) -> Result<u8, Stall> {
        let (instruction, next) = (self.fetch(at), at.wrapping_add(form.length()));
        let operands = Operands { registers: instruction.registers(form), n: instruction.n, next };
        self.set(Pc, next);
        Ok(match self.execute(form, operands, result)? {
            Flow::Jump(target) => target,
            // A branch, so that the host need not wait for the register to know what comes next.
            Flow::Next if operands.registers[1] == Pc => {
                std::hint::cold_path();
                self.get(Pc)
            }
            Flow::Next => next,
        })
    }

    /// Does what an instruction means. Only one that names r7 reads or writes it here.
    #[inline(always)]
    pub fn execute(&mut self, form: Form, operands: Operands, result: &mut u8) -> Result<Flow, Stall> {
        let Operands { registers: [s, d], n, next } = operands;
        let mut compute = |cpu: &mut Self, value| {
            cpu.set(d, value);
            *result = value;
        };
        let jump_if = |taken, target| Ok(if taken { Flow::Jump(target) } else { Flow::Next });
        // Read before anything changes.
        let x = if form.length() == 2 { n } else { self.get(d) };
        match form {
            Form::Nop if self.nop_takes_time => return Err(Stall::Time),
            Form::Nop => {}
            Form::Set => self.set(R0, n),
            Form::Copy => self.set(d, self.get(s)),
            Form::StoreAt => self.store(n, self.get(R0))?,
            Form::LoadAt => self.set(R0, self.load(n)),
            Form::Load => self.set(d, self.load(self.get(s))),
            Form::Store => self.store(self.get(d), self.get(s))?,
            Form::In => {
                let value = self.devices.read(n).ok_or(Stall::Input)?;
                self.set(R0, value);
            }
            Form::Out => self.devices.write(n, self.get(R0)).ok_or(Stall::Output)?,
            Form::Movi => compute(self, n),
            Form::Addi => compute(self, self.get(d).wrapping_add(n)),
            Form::Subi => compute(self, self.get(d).wrapping_sub(n)),
            Form::Andi => compute(self, self.get(d) & n),
            Form::Ori => compute(self, self.get(d) | n),
            Form::Muli => compute(self, self.get(d).wrapping_mul(n)),
            Form::Divi => compute(self, self.get(d).checked_div(n).ok_or(Stall::Fault)?),
            Form::Testi => *result = self.get(d) & n,
            Form::Jmp | Form::JmpRegister => return Ok(Flow::Jump(x)),
            Form::Jz | Form::JzRegister => return jump_if(*result == 0, x),
            Form::Jnz | Form::JnzRegister => return jump_if(*result != 0, x),
            Form::Jsr | Form::JsrRegister => {
                self.set(Ra, next);
                return Ok(Flow::Jump(x));
            }
            Form::Push | Form::PushRegister => self.push(x)?,
            Form::Pop => {
                let value = self.pop();
                self.set(d, value);
            }
            Form::Call | Form::CallRegister => {
                self.push(next)?;
                self.links[usize::from(self.get(Sp))] = next;
                return Ok(Flow::Jump(x));
            }
            Form::Ret => return Ok(Flow::Jump(self.pop())),
            Form::Hlt => return Err(Stall::Halt),
        }
        Ok(Flow::Next)
    }
}
