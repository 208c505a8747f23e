//! The fast way of running: threaded code, in which each handler calls the next one.
//!
//! An optimising build turns those calls into jumps, but nothing depends on it: a chain ends after
//! [`CHAIN`] steps. It also ends *before* an instruction that stalls, which the machine then deals with.
//!
//! Each address has a handler, chosen when it is first reached, for the *group* of instructions that starts
//! there. The choice rests only on bytes that name operations and registers, and those are *watched*.
//! Numbers and addresses are read from memory each time, so rewriting one costs nothing. The first write to
//! a watched byte drops all handlers and makes the byte *volatile*: from then on its instruction is decoded
//! each time it runs. So there are at most 256 such upsets, whatever the program does.

use crate::SIZE;
use crate::cpu::{Cpu, Flow, Operands, SLACK};
use crate::instruction::Register::{self, Pc, R0};
use crate::opcode::Form;

/// The most steps in one chain.
const CHAIN: u64 = if cfg!(debug_assertions) { 128 } else { 4096 };

/// The most instructions in a group.
const GROUP: usize = 3;

/// In place of a form's number: the group has ended.
const NONE: usize = Form::ALL.len();

/// Runs from `at` on, with the last `result` in hand, and gives the fuel that is left.
type Handler = fn(&mut Threaded, at: u8, fuel: u32, result: u8) -> u32;

/// A processor, with what is known of its code.
#[derive(Clone)]
pub(crate) struct Threaded {
    pub cpu: Cpu,
    handlers: [Handler; SIZE],
    /// The source and the destination of the instruction at each address, if it is in a group.
    registers: [[Register; SIZE + SLACK]; 2],
    volatile: [bool; SIZE],
}

impl Threaded {
    pub fn new(cpu: Cpu) -> Self {
        Self { cpu, handlers: [choose; SIZE], registers: [[R0; SIZE + SLACK]; 2], volatile: [false; SIZE] }
    }

    /// Runs one chain of at most `most` steps, and says how many it made. It prints only what surely fits `room`.
    pub fn run(&mut self, most: u64, room: u64) -> u64 {
        let fuel = most.min(CHAIN) as u32;
        self.cpu.devices.room = room;
        let left = self.go(self.cpu.get(Pc), fuel, self.cpu.result);
        self.cpu.devices.room = u64::MAX;
        (fuel - left).into()
    }

    /// Lets the program write to a watched address.
    pub fn release(&mut self, address: u8) {
        self.volatile[usize::from(address)] = true;
        self.handlers.fill(choose);
        self.cpu.watched.fill(false);
    }

    #[inline(always)]
    fn go(&mut self, at: u8, fuel: u32, result: u8) -> u32 {
        self.handlers[usize::from(at)](self, at, fuel, result)
    }

    #[cold]
    #[inline(never)]
    fn stop(&mut self, at: u8, fuel: u32, result: u8) -> u32 {
        self.cpu.set(Pc, at);
        self.cpu.result = result;
        // Were the result known to be `fuel`, handlers would keep a frame for it and call, not jump.
        std::hint::black_box(fuel)
    }

    /// The form at `address`, if it can be in a group. Its bytes are watched from now on.
    fn admit(&mut self, address: usize) -> Option<Form> {
        let instruction = self.cpu.fetch(address.try_into().ok()?);
        let form = instruction.form()?;
        let registers = instruction.registers(form);
        let decisive = address..address + 1 + usize::from(form.has_register_pair());
        let wraps = address + usize::from(form.length()) > SIZE;
        if wraps || registers.contains(&Pc) || self.volatile[decisive.clone()].contains(&true) {
            return None;
        }
        self.cpu.watched[decisive].fill(true);
        [self.registers[0][address], self.registers[1][address]] = registers;
        Some(form)
    }

    fn handler_for(&mut self, at: u8) -> Handler {
        let Some(first) = self.admit(at.into()) else { return decode };
        let after_first = usize::from(at) + usize::from(first.length());
        let Some(second) = goes_on(first as usize).then(|| self.admit(after_first)).flatten() else {
            return SINGLES[first as usize];
        };
        let after_second = after_first + usize::from(second.length());
        let ending = match second.sets_flag().then(|| self.admit(after_second)).flatten() {
            Some(Form::Jz) => 1,
            Some(Form::Jnz) => 2,
            _ => 0,
        };
        GROUPS[first as usize][second as usize][ending]
    }
}

/// Whether the instruction after one of this form may run next.
const fn goes_on(form: usize) -> bool {
    use Form::*;
    !matches!(Form::ALL[form], Jmp | JmpRegister | Jsr | JsrRegister | Call | CallRegister | Ret | Hlt)
}

/// The handler of an address that has not been reached yet.
fn choose(core: &mut Threaded, at: u8, fuel: u32, result: u8) -> u32 {
    core.handlers[usize::from(at)] = core.handler_for(at);
    core.go(at, fuel, result)
}

/// The handler of an instruction that can be in no group.
fn decode(core: &mut Threaded, at: u8, fuel: u32, result: u8) -> u32 {
    const BY_BYTE: [Handler; 256] = {
        let (mut table, mut first) = ([Threaded::stop as Handler; 256], 0);
        while first < table.len() {
            if let Some(form) = Form::of(first as u8) {
                table[first] = DECODED[form as usize];
            }
            first += 1;
        }
        table
    };
    BY_BYTE[usize::from(core.cpu.fetch(at).first)](core, at, fuel, result)
}

fn decoded<const FORM: usize>(core: &mut Threaded, at: u8, fuel: u32, mut result: u8) -> u32 {
    if fuel > 0
        && let Ok(next) = core.cpu.run_at(at, const { Form::ALL[FORM] }, &mut result)
    {
        return core.go(next, fuel - 1, result);
    }
    core.stop(at, fuel, result)
}

fn group<const A: usize, const B: usize, const C: usize>(
    core: &mut Threaded,
    at: u8,
    fuel: u32,
    mut result: u8,
) -> u32 {
    if fuel < GROUP as u32 {
        return core.stop(at, fuel, result);
    }
    let (mut at, mut fuel) = (usize::from(at), fuel);
    macro_rules! run {
        ($($form:ident)*) => {$(
            if $form != NONE {
                let form = const { Form::ALL[$form % NONE] };
                let next = at + usize::from(const { Form::ALL[$form % NONE].length() });
                let registers = [core.registers[0][at], core.registers[1][at]];
                let operands = Operands { registers, n: core.cpu.memory[at + 1], next: next as u8 };
                match core.cpu.execute(form, operands, &mut result) {
                    Ok(Flow::Next) => (at, fuel) = (next, fuel - 1),
                    Ok(Flow::Jump(target)) => return core.go(target, fuel - 1, result),
                    Err(_) => return core.stop(at as u8, fuel, result),
                }
            }
        )*};
    }
    run!(A B C);
    core.go(at as u8, fuel, result)
}

/// The handlers of `A` and `B` alone, before `jz`, and before `jnz`. Only those that can be chosen are built.
const fn endings<const A: usize, const B: usize>() -> [Handler; 3] {
    match (goes_on(A), Form::ALL[B].sets_flag()) {
        (false, _) => [decode; 3],
        (true, false) => [group::<A, B, NONE>; 3],
        (true, true) => {
            [group::<A, B, NONE>, group::<A, B, { Form::Jz as usize }>, group::<A, B, { Form::Jnz as usize }>]
        }
    }
}

/// An array of `$item` for each `$form`. Its type checks that the numbers here are all of them.
macro_rules! each_form {
    ($form:ident => $item:expr) => {
        each_form!($form => $item; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31)
    };
    ($form:ident => $item:expr; $($number:literal)*) => {
        [$({ const $form: usize = $number; $item }),*]
    };
}

const fn row<const A: usize>() -> [[Handler; 3]; NONE] {
    each_form!(B => endings::<A, B>())
}

const DECODED: [Handler; NONE] = each_form!(A => decoded::<A>);
static SINGLES: [Handler; NONE] = each_form!(A => group::<A, NONE, NONE>);
static GROUPS: [[[Handler; 3]; NONE]; NONE] = each_form!(A => row::<A>());
