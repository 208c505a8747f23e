//! The smallest steps: operations, constants, and values in new registers.

use std::mem::ManuallyDrop;

use super::Compiler;
use super::state::{Fact, Hold, Val};
use crate::optimised::exit::Reason;
use crate::optimised::ir::{BlockId, ExitId, Kind, Op, Reg, Region, Register, Relation, Test, Width};
use crate::optimised::runtime::Runtime;
use crate::value::{Tag, Tags, Value, View};

impl Compiler<'_> {
    pub(super) fn constant(&mut self, word: u64) -> Reg {
        if let Some(&known) = self.constants.get(&word) {
            return known;
        }
        let register = self.register(Register::Constant(word));
        self.constants.insert(word, register);
        register
    }

    pub(super) fn known_word(&self, register: Reg) -> Option<u64> {
        self.function.constant(register)
    }

    pub(super) fn push_op(&mut self, kind: Kind, inputs: &[Reg], outputs: &[Reg], exits: &[ExitId]) {
        if !kind.is_pure() {
            self.state.checkpoint = None;
            self.state.effects += 1;
        }
        let op = Op { kind, inputs: inputs.to_vec(), outputs: outputs.to_vec(), exits: exits.to_vec() };
        self.function.blocks[self.block].ops.push(op);
    }

    /// Emits an operation with one output.
    pub(super) fn compute(&mut self, kind: Kind, inputs: &[Reg], output: Register) -> Reg {
        let output = self.register(output);
        self.push_op(kind, inputs, &[output], &[]);
        output
    }

    /// Emits an operation with one output, which may leave the current instruction to plain form.
    pub(super) fn attempt(&mut self, kind: Kind, inputs: &[Reg], output: Register) -> Reg {
        let (output, exit) = (self.register(output), self.snapshot(Reason::Guard));
        self.push_op(kind, inputs, &[output], &[exit]);
        output
    }

    pub(super) fn runtime(&mut self, function: Runtime, inputs: &[Reg]) -> Reg {
        let inputs = [0, 1, 2].map(|index| inputs.get(index).copied().unwrap_or(Val::NONE.bits));
        self.compute(Kind::Runtime(function), &inputs, Register::Word)
    }

    pub(super) fn load(&mut self, region: Region, address: Reg, offset: i32) -> Reg {
        self.compute(Kind::Load(Width::Word, region, offset), &[address], Register::Word)
    }

    pub(super) fn equals(&mut self, register: Reg, word: u64) -> Test {
        Test::new(Relation::Equal, register, self.constant(word))
    }

    pub(super) fn nonzero(&mut self, register: Reg) -> Test {
        self.equals(register, 0).not()
    }

    /// The test that a value has one of these tags.
    pub(super) fn has_tag(&mut self, value: Val, tags: Tags) -> Test {
        match tags.single().filter(|&tag| tag != Tag::Short) {
            Some(tag) => self.equals(value.head, tag as u64),
            None => Test::new(Relation::TagIn, value.head, self.constant(tags.0.into())),
        }
    }

    /// A value in the given registers, which is owned if it may need a count.
    pub(super) fn value(&mut self, head: Option<Reg>, bits: Reg, fact: Fact) -> Val {
        self.next_id += 1;
        let head = head.unwrap_or_else(|| self.constant(fact.tag().map_or(0, |tag| tag as u64)));
        Val {
            id: self.next_id,
            head,
            bits,
            fact,
            hold: if fact.tags.meets(Tags::COUNTED) { Hold::Owned } else { Hold::Free },
        }
    }

    /// A value in new registers: the bits, and the head if `whole` or if the fact lacks it.
    pub(super) fn fresh(&mut self, fact: Fact, whole: bool) -> (Val, Vec<Reg>) {
        let head = (whole || fact.tag().is_none()).then(|| self.register(Register::Word));
        let bits = self.register(if fact.is(Tag::Float) { Register::Float } else { Register::Word });
        (self.value(head, bits, fact), head.into_iter().chain([bits]).collect())
    }

    pub(super) fn parameter(&mut self, block: BlockId, fact: Fact, whole: bool) -> Val {
        let (value, registers) = self.fresh(fact, whole);
        self.function.blocks[block].parameters.extend(registers);
        value
    }

    /// A value that is known now, and is kept alive as `hold` says.
    pub(super) fn constant_of(&mut self, value: &Value, hold: Hold) -> Val {
        let [head, bits] = value.words().map(|word| self.constant(word));
        let fact = match value.view() {
            View::Integer(number) => Fact::integer((number, number)),
            View::Lambda(lambda) => Fact { code: self.know(lambda.code()), ..Fact::of(Tag::Lambda) },
            _ => Fact::of(value.tag()),
        };
        Val {
            hold: if value.is_uncounted() { Hold::Free } else { hold },
            ..self.value(Some(head), bits, fact)
        }
    }

    /// A constant of the innermost frame's code, or a capture of its lambda if that is a constant.
    pub(super) fn constant_in(&mut self, lambda: Val, value: &Value) -> Val {
        let constant = self.constant_of(value, lambda.lend());
        let (is_outermost, is_constant) =
            (self.state.frames.len() == 1, self.known_word(lambda.bits).is_some());
        let mortal = &mut self.notes[self.unit.functions.len()].mortal;
        let lambda_lives = is_outermost || is_constant && !mortal.contains(&lambda.bits);
        // The hold says nothing here: a part of a constant is tested against code that was made while running too.
        if !value.is_uncounted() && !lambda_lives {
            mortal.push(constant.bits);
        }
        constant
    }

    /// The value itself, if it is a constant.
    pub(super) fn known_value(&mut self, value: Val) -> Option<ManuallyDrop<Value>> {
        let [head, bits] = self.words(Some(value).filter(|value| value.hold != Hold::Draft)?);
        let (head, bits) = (self.known_word(head)?, self.known_word(bits)?);
        // SAFETY: constants come from definitions and known code, which outlive the compilation.
        Some(ManuallyDrop::new(unsafe { Value::from_words(head, bits) }))
    }

    /// The head and the bits.
    pub(super) fn words(&mut self, value: Val) -> [Reg; 2] {
        [value.fact.tag().map_or(value.head, |tag| self.constant(tag as u64)), value.bits]
    }
}
