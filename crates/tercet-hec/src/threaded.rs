//! The interpreter's fast loop: threaded code, in which each instruction's handler calls the next one's.
//!
//! An optimising build turns those calls into jumps, but nothing depends on it: a chain ends after
//! [`CHAIN`] instructions. It also ends *before* whatever is rare (a fault, an interrupt, `HALT`, the last
//! units of fuel), which [`Core::step`](crate::Core::step) then deals with.
//!
//! Fuel costs nothing along straight code. A chain carries its *horizon*, the place where the fuel would
//! end if no jump were taken. A jump moves the horizon with it, and checks that it is still far enough.

use crate::cpu::{Cpu, Flow};
use crate::opcode::IntegerOp::{Add, And, Mul, Xor};
use crate::opcode::{Effect, Opcode, Operand, for_each_opcode};
use crate::register::{IP, SLOTS, Slot};
use crate::{Instruction, Program};

/// The most instructions in one chain.
pub(crate) const CHAIN: i64 = if cfg!(debug_assertions) { 256 } else { 4096 };

/// The most instructions that run between two looks at the horizon.
pub(crate) const STRAIGHT: usize = if cfg!(debug_assertions) { 32 } else { 128 };

/// Jumps are stored in units that a processor's addressing can scale.
const UNITS_PER_OP: isize = (size_of::<Op>() / size_of::<u64>()).cast_signed();

/// Runs from `at` on, and gives the first instruction that it did not run.
type Handler = for<'a> fn(at: Cursor<'a>, &mut Cpu, horizon: usize, &mut Chain<'a>) -> Cursor<'a>;

/// An instruction as the interpreter runs it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Op {
    handler: Handler,
    /// For a jump through a register, the address that it is expected to hold; for `S_CALL`, the return
    /// address.
    pub immediate: u64,
    pub slots: [Slot; 4],
    /// How far away the expected target is.
    distance: i32,
}

impl Op {
    /// The expected target of the instruction, which is number `pc`.
    pub fn target(&self, pc: usize) -> usize {
        pc.wrapping_add_signed(self.distance as isize / UNITS_PER_OP)
    }
}

/// Points at one of a program's ops.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Cursor<'a>(*const Op, std::marker::PhantomData<&'a [Op]>);

impl<'a> Cursor<'a> {
    /// `pc` must be that of an instruction, or of the end.
    #[inline(always)]
    fn new(program: &'a Program, pc: usize) -> Self {
        Self(program.ops.as_ptr().wrapping_add(pc), std::marker::PhantomData)
    }

    #[inline(always)]
    fn op(self) -> &'a Op {
        // SAFETY: A cursor stays inside `Program::ops`, which lives for `'a`.
        // - `new` gets a `pc` that `run` checked, or one from `Program::instruction_at`.
        // - `expected` adds a distance that `thread` took from `Program::instruction_at`.
        // - `next` is used only by the handlers of instructions, and the last op is not one: it is `stop`.
        unsafe { &*self.0 }
    }

    #[inline(always)]
    fn next(self) -> Self {
        Self(self.0.wrapping_add(1), self.1)
    }

    #[inline(always)]
    fn expected(self) -> Self {
        Self(self.0.cast::<u64>().wrapping_offset(self.op().distance as isize).cast(), self.1)
    }

    fn pc(self, program: &Program) -> usize {
        (self.0.addr() - program.ops.as_ptr().addr()) / size_of::<Op>()
    }

    /// The bytes of ops that lie between here and `horizon`.
    #[inline(always)]
    fn room(self, horizon: usize) -> usize {
        horizon.wrapping_sub(self.0.addr())
    }
}

struct Chain<'a> {
    program: &'a Program,
    /// Where the horizon was when the chain ended.
    horizon: usize,
}

/// Runs one chain from `pc`, and counts `fuel` down. Returns whether it ended merely for its length.
#[inline]
pub(crate) fn run(program: &Program, cpu: &mut Cpu, pc: &mut usize, fuel: &mut i64) -> bool {
    let granted = (*fuel).min(CHAIN);
    if granted < STRAIGHT as i64 || *pc >= program.ops.len() {
        return false;
    }
    let start = Cursor::new(program, *pc);
    let mut chain = Chain { program, horizon: 0 };
    let end = (start.op().handler)(
        start,
        cpu,
        start.0.addr().wrapping_add(granted as usize * size_of::<Op>()),
        &mut chain,
    );
    let left = end.room(chain.horizon) / size_of::<Op>();
    *pc = end.pc(program);
    *fuel -= granted - left as i64;
    left < STRAIGHT
}

/// Makes every chain end before these instructions.
pub(crate) fn stop_before(ops: &mut [Op], pcs: &[usize]) {
    // The op before may have taken one in as the second of a pair.
    pcs.iter().filter_map(|pc| pc.checked_sub(1)).for_each(|before| ops[before].handler = careful);
    pcs.iter().for_each(|&pc| ops[pc].handler = stop);
}

/// Ends the chain before `at`.
#[inline(always)]
fn stop<'a>(at: Cursor<'a>, _: &mut Cpu, horizon: usize, chain: &mut Chain<'a>) -> Cursor<'a> {
    chain.horizon = horizon;
    at
}

/// Goes on with `handler` if the horizon is far enough.
#[inline(always)]
fn look_ahead<'a>(
    handler: Handler,
    at: Cursor<'a>,
    cpu: &mut Cpu,
    horizon: usize,
    chain: &mut Chain<'a>,
) -> Cursor<'a> {
    if at.room(horizon) < STRAIGHT * size_of::<Op>() {
        std::hint::cold_path();
        return stop(at, cpu, horizon, chain);
    }
    handler(at, cpu, horizon, chain)
}

/// Runs the instruction at `$at`, whose opcode is `$byte`, and moves `$at` on, unless the chain leaves.
macro_rules! perform {
    ($byte:expr, $op:expr, $at:ident, $cpu:ident, $horizon:ident, $chain:ident) => {
        let jump = |to: Cursor<'a>, cpu: &mut Cpu, chain: &mut Chain<'a>| {
            look_ahead(to.op().handler, to, cpu, to.0.addr().wrapping_add($at.next().room($horizon)), chain)
        };
        match $cpu.execute(const { Opcode::ALL[$byte as usize].effect() }, $op, $chain.program) {
            Ok(Flow::Next) => $at = $at.next(),
            Ok(Flow::Expected) => return jump($at.expected(), $cpu, $chain),
            Ok(Flow::To(pc)) => return jump(Cursor::new($chain.program, pc), $cpu, $chain),
            Ok(Flow::Interrupt | Flow::Halt) | Err(_) => {
                std::hint::cold_path();
                return stop($at, $cpu, $horizon, $chain);
            }
        }
    };
}

fn single<'a, const BYTE: u8>(
    mut at: Cursor<'a>,
    cpu: &mut Cpu,
    horizon: usize,
    chain: &mut Chain<'a>,
) -> Cursor<'a> {
    perform!(BYTE, at.op(), at, cpu, horizon, chain);
    (at.op().handler)(at, cpu, horizon, chain)
}

/// Two instructions for one dispatch. The second keeps its own op, so a jump may land on it.
///
/// If `LINKED`, the second reads what the first wrote. The compiler then sees one register, and passes the
/// value on without the wait for memory.
fn pair<'a, const FIRST: u8, const SECOND: u8, const LINKED: bool>(
    mut at: Cursor<'a>,
    cpu: &mut Cpu,
    horizon: usize,
    chain: &mut Chain<'a>,
) -> Cursor<'a> {
    let first = *at.op();
    perform!(FIRST, &first, at, cpu, horizon, chain);
    let mut second = *at.op();
    if LINKED {
        second.slots[const { link(Opcode::ALL[SECOND as usize]) }] = first.slots[0];
    }
    perform!(SECOND, &second, at, cpu, horizon, chain);
    (at.op().handler)(at, cpu, horizon, chain)
}

/// The operand of `opcode` that is likeliest to come from the instruction before.
const fn link(opcode: Opcode) -> usize {
    match opcode.effect() {
        Effect::Push(_) | Effect::Jump | Effect::JumpIfEqual(_) => 0,
        _ => 1,
    }
}

/// Whether the two have the operands for a link. Where they have not, no handler is made for one.
const fn can_link(first: Opcode, second: Opcode) -> bool {
    matches!(first.operands().first(), Some(Operand::Out(_)))
        && !matches!(first.effect(), Effect::Constant)
        && link(second) < second.operands().len()
        && second.operands()[link(second)].file().is_some()
}

/// For an instruction that names `$IP`, or lies deep in straight code.
fn careful<'a>(at: Cursor<'a>, cpu: &mut Cpu, horizon: usize, chain: &mut Chain<'a>) -> Cursor<'a> {
    let pc = at.pc(chain.program);
    cpu[IP] = chain.program.address(pc);
    look_ahead(
        chain.program.opcode(pc).map_or(stop, |opcode| SINGLES[opcode as usize]),
        at,
        cpu,
        horizon,
        chain,
    )
}

macro_rules! single_handler {
    ($byte:literal) => {
        single::<$byte>
    };
}
static SINGLES: [Handler; Opcode::ALL.len()] = for_each_opcode!(single_handler);

/// Defines `paired`, with a handler for each opcode of a first list before each of the second.
macro_rules! pairs {
    ($([$($first:ident)*] then $seconds:tt;)*) => {
        fn paired(first: Opcode, second: Opcode, linked: bool) -> Option<Handler> {
            let (first, second) = (REPRESENTATIVES[first as usize], REPRESENTATIVES[second as usize]);
            $($(if first == Opcode::$first { pairs!(@after $first, second, linked, $seconds); })*)*
            None
        }
    };
    (@after $first:ident, $actual:ident, $linked:ident, [$($second:ident)*]) => {
        $(if $actual == Opcode::$second {
            const FIRST: u8 = Opcode::$first as u8;
            const SECOND: u8 = Opcode::$second as u8;
            const CAN_LINK: bool = can_link(Opcode::$first, Opcode::$second);
            return Some(if $linked { pair::<FIRST, SECOND, CAN_LINK> } else { pair::<FIRST, SECOND, false> });
        })*
    };
}

// The commonest instructions of each style. Each stands for all that have its effect.
pairs! {
    [LBI LAI LB LQ SB SQ PUSHQ POPQ MOV JE JNE SLT AND XOR SRL SL ADD SUB MULT]
        then [LBI LAI LB LQ SB SQ PUSHQ POPQ MOV JMP JE JNE SLT AND XOR SRL SL ADD SUB MULT];
    [LQ DADD DSUB DMULT] then [DADD DSUB DMULT];
    [DADD DSUB DMULT] then [LQ SQ ADD];
    [S_PUSH S_DUP S_GET S_SET S_ADD S_SUB S_MULT S_XOR S_LT]
        then [S_PUSH S_GET S_SET S_ADD S_SUB S_MULT S_LT S_LOAD S_JZ];
}

/// For each opcode, the first that has the same effect.
static REPRESENTATIVES: std::sync::LazyLock<Vec<Opcode>> = std::sync::LazyLock::new(|| {
    let first_like = |opcode: &Opcode| Opcode::ALL.iter().find(|other| other.effect() == opcode.effect());
    Opcode::ALL.iter().filter_map(first_like).copied().collect()
});

/// Makes the ops of a verified program, with one more for the end of its text.
pub(crate) fn thread(program: &Program) -> Vec<Op> {
    let mut ops: Vec<Op> = Vec::with_capacity(program.end() + 1);
    // The instruction whose address each register was last given, in the order of the text.
    let mut loaded = [None; SLOTS];
    let mut straight = 0;
    // The opcode before, if its op may take this one in.
    let mut before = None;
    for (pc, instruction) in (0..).map_while(|pc| Some((pc, program.instruction(pc)?))) {
        let Instruction { opcode, mut slots, mut immediate } = instruction;
        let mut target = pc;
        if let Some(operand) = opcode.effect().target_operand() {
            target = loaded[usize::from(slots[operand])].unwrap_or(pc);
            immediate = program.address(target);
        } else if instruction.immediate_kind() == Some(Operand::Target) {
            target = program.instruction_at(immediate).unwrap_or(pc);
            immediate = program.address(pc + 1);
        }
        for slot in instruction.written() {
            loaded[usize::from(slot)] =
                program.instruction_at(immediate).filter(|_| opcode.effect() == Effect::Constant);
        }

        let is_careful = straight == STRAIGHT || instruction.named().any(|slot| slot == IP);
        straight = if opcode.effect().always_leaves() {
            0
        } else if is_careful {
            1
        } else {
            straight + 1
        };
        if let (Some(before), Some(op), false) = (before, ops.last_mut(), is_careful) {
            if matches!(opcode.effect(), Effect::Compute(Add | Mul | And | Xor)) && slots[2] == op.slots[0] {
                slots.swap(1, 2);
            }
            op.handler = paired(before, opcode, slots[link(opcode)] == op.slots[0]).unwrap_or(op.handler);
        }
        before = Some(opcode).filter(|_| !is_careful);
        let distance = ((target.cast_signed() - pc.cast_signed()) * UNITS_PER_OP) as i32;
        ops.push(Op {
            handler: if is_careful { careful } else { SINGLES[opcode as usize] },
            immediate,
            slots,
            distance,
        });
    }
    ops.push(Op { handler: stop, immediate: 0, slots: [0; 4], distance: 0 });
    ops
}
