//! What a debugger asks of the machine beyond its state.

use crate::instruction::Register::{self, Pc, Ra, Sp};
use crate::opcode::Form;
use crate::{Octopus, Program, SIZE};

impl Octopus {
    /// The program that it started with.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// All 256 bytes.
    pub fn memory(&self) -> &[u8] {
        &self.cpu().memory[..SIZE]
    }

    /// The value of r0 to r15.
    #[inline]
    pub fn register(&self, number: u8) -> u8 {
        self.cpu().get(Register::new(number))
    }

    /// Whether the zero flag is set.
    pub fn flag(&self) -> bool {
        self.cpu().result == 0
    }

    /// The number of the register that assembly calls `name`.
    pub fn register_number(name: &str) -> Option<u8> {
        Register::named(name).map(|register| register as u8)
    }

    /// Whether the program has reached a `hlt` or a fault.
    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// The text and the length of the instruction that lies at `address` now.
    pub fn decode(&self, address: u8) -> (String, u8) {
        let instruction = self.cpu().fetch(address);
        (instruction.to_string(), instruction.length())
    }

    /// 1 if the next instruction is a call, -1 if it is a return, else 0.
    pub fn transfer(&self) -> i8 {
        let address = self.cpu().get(Pc);
        match self.cpu().fetch(address).form() {
            Some(form) if form.is_call() => 1,
            form => -i8::from(form == Some(Form::Ret) || self.leaves_by_r6(address)),
        }
    }

    fn leaves_by_r6(&self, address: u8) -> bool {
        let instruction = self.cpu().fetch(address);
        match instruction.form() {
            Some(form @ Form::JmpRegister) => instruction.registers(form)[1] == Ra,
            Some(form @ Form::Copy) => instruction.registers(form) == [Ra, Pc],
            _ => false,
        }
    }

    /// The address of the instruction of one of these forms that ends just before `back`.
    fn call_before(&self, back: u8, forms: [Form; 2]) -> Option<u8> {
        let starts = forms.map(|form| (back.wrapping_sub(form.length()), form));
        starts.into_iter().find(|&(at, form)| self.cpu().fetch(at).form() == Some(form)).map(|(at, _)| at)
    }

    /// The addresses of the calls in progress, innermost first.
    pub(crate) fn calls(&self) -> Vec<u8> {
        let cpu = self.cpu();
        // r6 keeps its value after a return, so a `jsr` counts only between its target and the way back.
        let is_under_way = |&call: &u8| {
            let next = |&at: &u8| at.checked_add(cpu.fetch(at).length()).filter(|_| !self.leaves_by_r6(at));
            let body: Vec<_> = std::iter::successors(self.target(call), next).collect();
            body.contains(&cpu.get(Pc)) && !body.contains(&call)
        };
        let linked = self.call_before(cpu.get(Ra), [Form::Jsr, Form::JsrRegister]).filter(is_under_way);
        let stack = (cpu.get(Sp)..=u8::MAX).filter(|_| cpu.get(Sp) != 0).map(usize::from);
        let pushed = stack.filter(|&at| cpu.links[at] != 0 && cpu.links[at] == cpu.memory[at]);
        let called =
            pushed.filter_map(|at| self.call_before(cpu.links[at], [Form::Call, Form::CallRegister]));
        linked.into_iter().chain(called).collect()
    }

    /// Where the call at this address leads, if it says so itself.
    fn target(&self, call: u8) -> Option<u8> {
        Some(self.cpu().fetch(call)).filter(|call| call.length() == 2).map(|call| call.n)
    }

    /// The name of the subroutine that `call` entered, and which has got to `address`.
    pub(crate) fn callee(&self, call: u8, address: u8) -> String {
        let (start, labels) = (self.target(call), self.program.labels().iter());
        let fitting = labels.filter(|&&(_, at)| start.map_or(at <= address, |start| at == start));
        let nearest = fitting.max_by_key(|(_, at)| at).map(|(name, _)| name.clone());
        nearest.unwrap_or_else(|| format!("0x{:02X}", start.unwrap_or(address)))
    }
}
