//! Lays register form out for the interpreter: flat instructions on a frame of words.

use super::interpret::{FEWEST_SLOTS, Handler, paired, single};
use super::ir::{
    Arithmetic, Block, End, Exit, ExitId, Function, IntegerOp, Kind, Op, Reg, Register, Relation, Test,
    UnaryOp, Unit, Width,
};
use super::runtime::Runtime;

macro_rules! opcodes {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// `d`, `a` and `b` are slots of the frame, `c` is a number, and `to` is where a jump or a failure goes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Opcode {
            $($(#[$doc])* $name,)*
        }

        impl Opcode {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// What runs one such instruction.
            fn handler(self) -> Handler {
                match self {
                    $(Self::$name => single::<{ Self::$name as usize }>,)*
                }
            }
        }
    };
}

opcodes! {
    Move,
    Add, Subtract, Multiply, Divide, Remainder, And, Or, Xor, ShiftLeft, ShiftRight, Minimum, Maximum,
    CheckedAdd, CheckedSubtract, CheckedMultiply, CheckedDivide, CheckedRemainder,
    FloatAdd, FloatSubtract, FloatMultiply, FloatDivide,
    Negate, Absolute, SquareRoot, Floor, Ceiling, ToFloat, Truncate,
    /// `d = (a ∘ b) xor c`, as are the next four.
    Equal,
    Less, FloatEqual, FloatLess, FloatAtMost,
    /// `d = if slot c { a } else { b }`
    Select,
    IfEqual, IfUnequal, IfLess, IfNotLess,
    /// Jumps if `a ∘ b` differs from `c`, as do the next three.
    IfFloatEqual,
    IfFloatLess, IfFloatAtMost, IfTagIn,
    LoadByte, LoadWord, StoreByte, StoreWord, Read, Item, Field, Append,
    /// `Item` and the load or the store that follows it, as are the next four.
    GetByte,
    GetWord, GetValue, PutByte, PutWord,
    Retain, Release, Runtime, Word, Call,
    /// Spends `c` and jumps.
    Jump,
    /// Spends `c`, and goes on after the `CheckFuel` at `to` unless that would fail.
    Turn,
    /// A `Turn` and the `IfNotLess` that follows that check.
    TurnIfLess,
    Spend, CheckFuel, CheckDepth, Exit, Return,
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    /// Runs this instruction, perhaps the next too, and goes on.
    pub handler: Handler,
    pub opcode: Opcode,
    pub d: u16,
    pub a: u16,
    pub b: u16,
    pub c: i32,
    /// In bytes from this instruction, once the code is finished.
    pub to: i32,
}

/// What does not fit an instruction. Its `c` is the index of this.
#[derive(Default)]
pub struct Detail {
    pub inputs: Vec<u16>,
    pub outputs: Vec<u16>,
    pub cost: i64,
    /// A function's index, or an exit's.
    pub index: usize,
    pub runtime: Option<Runtime>,
}

#[derive(Default)]
pub struct Routine {
    pub code: Vec<Instruction>,
    /// The first slots of the frame.
    pub constants: Vec<u64>,
    pub parameters: Vec<u16>,
    pub slots: usize,
}

pub struct Encoded {
    pub routines: Vec<Routine>,
    pub details: Vec<Detail>,
}

impl Encoded {
    pub fn new(unit: &Unit) -> Self {
        let mut details = Vec::new();
        let routines = unit
            .functions
            .iter()
            .map(|function| Encoder::new(function, &unit.exits, &mut details).finish())
            .collect();
        Self { routines, details }
    }
}

/// Where an instruction goes, until all positions are known.
#[derive(Clone, Copy)]
enum Target {
    Block(usize),
    /// An exit, and the one that a call has besides.
    Exit(ExitId, Option<ExitId>),
}

struct Encoder<'a> {
    function: &'a Function,
    exits: &'a [Exit],
    routine: Routine,
    details: &'a mut Vec<Detail>,
    /// How often each register is read.
    reads: Vec<u32>,
    /// The register whose slot each shares, and the slot of each that has one of its own.
    leader: Vec<Reg>,
    slots: Vec<Option<u16>>,
    targets: Vec<(usize, Target)>,
}

impl<'a> Encoder<'a> {
    fn new(function: &'a Function, exits: &'a [Exit], details: &'a mut Vec<Detail>) -> Self {
        let count = function.registers.len();
        let (mut reads, mut slots, mut routine) = (vec![0; count], vec![None; count], Routine::default());
        for block in &function.blocks {
            Self::reads_from(block, 0, exits).for_each(|register| reads[register] += 1);
        }
        for (index, register) in function.registers.iter().enumerate() {
            if let (&Register::Constant(word), 1..) = (register, reads[index]) {
                slots[index] = Some(routine.constants.len() as u16);
                routine.constants.push(word);
            }
        }
        routine.slots = routine.constants.len();
        Self {
            function,
            exits,
            routine,
            details,
            reads,
            leader: function.each_register(),
            slots,
            targets: Vec::new(),
        }
    }

    /// The registers that a block reads from its operation `start` on.
    fn reads_from(block: &'a Block, start: usize, exits: &'a [Exit]) -> impl Iterator<Item = Reg> + 'a {
        let arguments = if let End::Jump(_, arguments) = &block.end { &arguments[..] } else { &[] };
        block.ops[start..]
            .iter()
            .flat_map(|op| op.reads(exits))
            .chain(block.end.inputs(exits).iter().chain(arguments).copied())
    }

    /// Lets an argument be computed straight into its parameter, where the old value is not needed after that.
    fn share_slots(&mut self) {
        for &id in self.function.order.iter().rev() {
            let block = &self.function.blocks[id];
            let End::Jump(target, arguments) = &block.end else { continue };
            for (&argument, &parameter) in arguments.iter().zip(&self.function.blocks[*target].parameters) {
                let written_by =
                    block.ops.iter().position(|op| op.outputs == [argument] && op.exits.len() < 2);
                let is_parameter = id != 0 && block.parameters.contains(&argument);
                let Some(start) = written_by.map(|op| op + 1).or(is_parameter.then_some(0)) else { continue };
                let (shared, later) = (self.leader[parameter], || Self::reads_from(block, start, self.exits));
                let stays_here =
                    later().filter(|&read| read == argument).count() == self.reads[argument] as usize;
                if stays_here
                    && self.leader[argument] == argument
                    && later().all(|read| self.leader[read] != shared)
                {
                    self.leader[argument] = shared;
                }
            }
        }
    }

    fn slot(&mut self, register: Reg) -> u16 {
        *self.slots[self.leader[register]].get_or_insert_with(|| Self::new_slot(&mut self.routine))
    }

    fn new_slot(routine: &mut Routine) -> u16 {
        routine.slots += 1;
        u16::try_from(routine.slots - 1).expect("a unit is far smaller than this")
    }

    fn slots(&mut self, registers: &[Reg]) -> Vec<u16> {
        registers.iter().map(|&register| self.slot(register)).collect()
    }

    fn emit(&mut self, opcode: Opcode, [d, a, b]: [u16; 3], c: i32, target: Option<Target>) {
        self.targets.extend(target.map(|target| (self.routine.code.len(), target)));
        self.routine.code.push(Instruction { handler: opcode.handler(), opcode, d, a, b, c, to: 0 });
    }

    fn detail(&mut self, detail: Detail) -> i32 {
        self.details.push(detail);
        self.details.len() as i32 - 1
    }

    fn finish(mut self) -> Routine {
        self.share_slots();
        let function = self.function;
        self.routine.parameters = self.slots(&function.blocks[0].parameters);
        let (warm, cold): (Vec<_>, Vec<_>) =
            function.order.iter().partition(|&&block| block == 0 || !function.blocks[block].cold);
        let order: Vec<usize> = warm.into_iter().chain(cold).collect();
        let mut starts = vec![0; function.blocks.len()];
        for (index, &id) in order.iter().enumerate() {
            starts[id] = self.routine.code.len();
            self.block(&function.blocks[id], order.get(index + 1).copied());
        }
        for (from, target) in std::mem::take(&mut self.targets) {
            let to = match target {
                Target::Block(block) => starts[block],
                Target::Exit(first, second) => {
                    let stub = self.routine.code.len();
                    [Some(first), second].into_iter().flatten().for_each(|exit| self.exit(exit));
                    stub
                }
            };
            self.routine.code[from].to = to as i32 - from as i32;
        }
        self.routine.slots = self.routine.slots.max(FEWEST_SLOTS);
        let code = &mut self.routine.code;
        fuse_turns(code);
        for at in 0..code.len() {
            let pair = code.get(at + 1).and_then(|next| paired(code[at].opcode, next.opcode));
            code[at].handler = pair.unwrap_or(code[at].opcode.handler());
            if code[at].opcode == Opcode::Call {
                // The callee's frame starts after this one.
                code[at].d = self.routine.slots as u16;
            }
            code[at].to *= size_of::<Instruction>() as i32;
        }
        self.routine
    }

    fn exit(&mut self, exit: ExitId) {
        let inputs = self.slots(&self.exits[exit].registers);
        let detail = self.detail(Detail { inputs, index: exit, ..Detail::default() });
        self.emit(Opcode::Exit, [0; 3], detail, None);
    }

    fn block(&mut self, block: &Block, next: Option<usize>) {
        let (mut ops, mut cost) = (&block.ops[..], 0);
        if let ([rest @ .., Op { kind: Kind::Spend(last), .. }], End::Jump(..)) = (ops, &block.end) {
            (ops, cost) = (rest, *last as i32);
        }
        while let [first, rest @ ..] = ops {
            ops = if rest.first().is_some_and(|second| self.fuse(first, second)) {
                &rest[1..]
            } else {
                self.op(first);
                rest
            };
        }
        match &block.end {
            End::Jump(target, arguments) => {
                let parameters = &self.function.blocks[*target].parameters;
                let moves = parameters
                    .iter()
                    .zip(arguments)
                    .map(|(&to, &from)| (self.slot(to), self.slot(from)))
                    .collect();
                self.moves(moves);
                if next != Some(*target) {
                    self.emit(Opcode::Jump, [0; 3], cost, Some(Target::Block(*target)));
                } else if cost > 0 {
                    self.emit(Opcode::Spend, [0; 3], cost, None);
                }
            }
            &End::Branch(test, [then, otherwise]) => {
                self.jump_unless(test, Target::Block(otherwise));
                if next != Some(then) {
                    self.emit(Opcode::Jump, [0; 3], 0, Some(Target::Block(then)));
                }
            }
            End::Exit(exit) => self.exit(*exit),
            End::Return(results) => {
                let inputs = self.slots(results);
                let detail = self.detail(Detail { inputs, ..Detail::default() });
                self.emit(Opcode::Return, [0; 3], detail, None);
            }
        }
    }

    /// Makes moves, each `(to, from)`, as if all at once.
    fn moves(&mut self, mut moves: Vec<(u16, u16)>) {
        moves.retain(|(to, from)| to != from);
        while let Some(&(_, stuck)) = moves.first() {
            let (to, from) = match moves.iter().position(|&(to, _)| moves.iter().all(|&(_, from)| from != to))
            {
                Some(free) => moves.remove(free),
                None => {
                    let aside = Self::new_slot(&mut self.routine);
                    moves.iter_mut().filter(|(_, from)| *from == stuck).for_each(|(_, from)| *from = aside);
                    (aside, stuck)
                }
            };
            self.emit(Opcode::Move, [to, from, 0], 0, None);
        }
    }

    fn jump_unless(&mut self, test: Test, target: Target) {
        let opcode = match (test.relation, test.negated) {
            (Relation::Equal, true) => Opcode::IfEqual,
            (Relation::Equal, false) => Opcode::IfUnequal,
            (Relation::Less, true) => Opcode::IfLess,
            (Relation::Less, false) => Opcode::IfNotLess,
            (Relation::FloatEqual, _) => Opcode::IfFloatEqual,
            (Relation::FloatLess, _) => Opcode::IfFloatLess,
            (Relation::FloatAtMost, _) => Opcode::IfFloatAtMost,
            (Relation::TagIn, _) => Opcode::IfTagIn,
        };
        let [a, b] = test.operands.map(|operand| self.slot(operand));
        self.emit(opcode, [0, a, b], (!test.negated).into(), Some(target));
    }

    /// Emits one instruction for finding an item and using it, if that is what these two do.
    fn fuse(&mut self, item: &Op, access: &Op) -> bool {
        let (Kind::Item { shift }, &[address]) = (item.kind, &item.outputs[..]) else { return false };
        if access.inputs.first() != Some(&address) || self.reads[address] != 1 {
            return false;
        }
        let (opcode, data, head) = match (access.kind, shift) {
            (Kind::Load(Width::Byte, _, 0), 0) => (Opcode::GetByte, access.outputs[0], None),
            (Kind::Load(Width::Word, _, 0), 3) => (Opcode::GetWord, access.outputs[0], None),
            (Kind::Read(0), 4) => (Opcode::GetValue, access.outputs[0], Some(access.inputs[1])),
            (Kind::Store(Width::Byte, _, 0), 0) => (Opcode::PutByte, access.inputs[1], None),
            (Kind::Store(Width::Word, _, 0), 3) => (Opcode::PutWord, access.inputs[1], None),
            _ => return false,
        };
        let (slots, head) = (
            [data, item.inputs[0], item.inputs[1]].map(|register| self.slot(register)),
            head.map_or(0, |head| self.slot(head)),
        );
        // A `Read` may fail where its `Item` cannot, and nothing has changed between the two.
        let exit = item.exits.first().or(access.exits.first());
        self.emit(opcode, slots, head.into(), exit.map(|&exit| Target::Exit(exit, None)));
        true
    }

    fn op(&mut self, op: &Op) {
        use Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
        let target = op.exits.first().map(|&exit| Target::Exit(exit, op.exits.get(1).copied()));
        let (inputs, outputs) = (self.slots(&op.inputs), self.slots(&op.outputs));
        let at = |slots: &[u16], index: usize| slots.get(index).copied().unwrap_or(0);
        let mut slots = [at(&outputs, 0), at(&inputs, 0), at(&inputs, 1)];
        let (opcode, c) = match op.kind {
            Kind::Integer(op) => (integer_opcode(op), 0),
            Kind::Reciprocal => return,
            Kind::Checked(Add) => (Opcode::CheckedAdd, 0),
            Kind::Checked(Subtract) => (Opcode::CheckedSubtract, 0),
            Kind::Checked(Multiply) => (Opcode::CheckedMultiply, 0),
            Kind::Checked(Divide) => (Opcode::CheckedDivide, 0),
            Kind::Checked(Remainder) => (Opcode::CheckedRemainder, 0),
            Kind::Float(Add) => (Opcode::FloatAdd, 0),
            Kind::Float(Subtract) => (Opcode::FloatSubtract, 0),
            Kind::Float(Multiply) => (Opcode::FloatMultiply, 0),
            Kind::Float(Divide | Remainder) => (Opcode::FloatDivide, 0),
            Kind::Unary(UnaryOp::Negate) => (Opcode::Negate, 0),
            Kind::Unary(UnaryOp::Absolute) => (Opcode::Absolute, 0),
            Kind::Unary(UnaryOp::SquareRoot) => (Opcode::SquareRoot, 0),
            Kind::Unary(UnaryOp::Floor) => (Opcode::Floor, 0),
            Kind::Unary(UnaryOp::Ceiling) => (Opcode::Ceiling, 0),
            Kind::Unary(UnaryOp::ToFloat) => (Opcode::ToFloat, 0),
            Kind::Unary(UnaryOp::Truncate) => (Opcode::Truncate, 0),
            Kind::Test(Relation::Equal, negated) => (Opcode::Equal, negated.into()),
            Kind::Test(Relation::Less, negated) => (Opcode::Less, negated.into()),
            Kind::Test(Relation::FloatEqual, negated) => (Opcode::FloatEqual, negated.into()),
            Kind::Test(Relation::FloatLess, negated) => (Opcode::FloatLess, negated.into()),
            Kind::Test(Relation::FloatAtMost, negated) => (Opcode::FloatAtMost, negated.into()),
            Kind::Test(Relation::TagIn, _) => unreachable!("tags are only guarded"),
            Kind::Guard(relation, negated) => {
                let test = Test { relation, operands: [op.inputs[0], op.inputs[1]], negated };
                return self.jump_unless(test, Target::Exit(op.exits[0], None));
            }
            Kind::Select => {
                slots = [outputs[0], inputs[1], inputs[2]];
                (Opcode::Select, inputs[0].into())
            }
            Kind::Load(Width::Byte, _, offset) => (Opcode::LoadByte, offset),
            Kind::Load(Width::Word, _, offset) => (Opcode::LoadWord, offset),
            Kind::Store(Width::Byte, _, offset) => (Opcode::StoreByte, offset),
            Kind::Store(Width::Word, _, offset) => (Opcode::StoreWord, offset),
            Kind::Read(offset) => (Opcode::Read, offset),
            Kind::Item { shift } => (Opcode::Item, shift.into()),
            Kind::Field { position, .. } => {
                slots[0] = inputs[2];
                (Opcode::Field, position as i32)
            }
            Kind::Append { shift } => (Opcode::Append, i32::from(outputs[1]) << 8 | i32::from(shift)),
            Kind::Retain(_) => (Opcode::Retain, 0),
            Kind::Release(_) => (Opcode::Release, 0),
            Kind::Runtime(function) => (
                Opcode::Runtime,
                self.detail(Detail { inputs, runtime: Some(function), ..Detail::default() }),
            ),
            Kind::Word { cost } => (
                Opcode::Word,
                self.detail(Detail { inputs, outputs, cost: cost.into(), ..Detail::default() }),
            ),
            Kind::Call { function, cost } => (
                Opcode::Call,
                self.detail(Detail { inputs, outputs, cost: cost.into(), index: function, runtime: None }),
            ),
            Kind::Spend(fuel) => (Opcode::Spend, fuel as i32),
            Kind::CheckFuel => (Opcode::CheckFuel, 0),
            Kind::CheckDepth => (Opcode::CheckDepth, 0),
        };
        self.emit(opcode, slots, c, target);
    }
}

fn integer_opcode(op: IntegerOp) -> Opcode {
    match op {
        IntegerOp::Arithmetic(op) | IntegerOp::Unsigned(op) => match op {
            Arithmetic::Add => Opcode::Add,
            Arithmetic::Subtract => Opcode::Subtract,
            Arithmetic::Multiply => Opcode::Multiply,
            Arithmetic::Divide => Opcode::Divide,
            Arithmetic::Remainder => Opcode::Remainder,
        },
        IntegerOp::And => Opcode::And,
        IntegerOp::Or => Opcode::Or,
        IntegerOp::Xor => Opcode::Xor,
        IntegerOp::ShiftLeft => Opcode::ShiftLeft,
        IntegerOp::ShiftRight => Opcode::ShiftRight,
        IntegerOp::Minimum => Opcode::Minimum,
        IntegerOp::Maximum => Opcode::Maximum,
    }
}

/// Lets each jump to the head of a loop do what stands there.
fn fuse_turns(code: &mut [Instruction]) {
    for at in (0..code.len()).filter(|&at| code[at].opcode == Opcode::Jump).collect::<Vec<_>>() {
        match code[at.wrapping_add_signed(code[at].to as isize)..] {
            [
                Instruction { opcode: Opcode::CheckFuel, .. },
                Instruction { opcode: Opcode::IfNotLess, a, b, .. },
                ..,
            ] => {
                code[at] = Instruction { opcode: Opcode::TurnIfLess, a, b, ..code[at] };
            }
            [Instruction { opcode: Opcode::CheckFuel, .. }, ..] => code[at].opcode = Opcode::Turn,
            _ => {}
        }
    }
}
