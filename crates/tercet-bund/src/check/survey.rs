//! What the whole program says about names.

use foldhash::{HashMap, HashSet};

use super::traits::{Traits, traits};
use crate::plain::{Flat, Instruction, Op};
use crate::term::nested;
use crate::value::{Lambda, Tag, Tags, Text, Value, View};
use crate::words;

pub struct Definition {
    pub count: usize,
    /// The first instruction of the main code that it may be in force after.
    pub from: usize,
}

#[derive(Default)]
pub struct Survey {
    /// Every lambda literal in the order written, with the name that it is registered under.
    pub lambdas: Vec<(Lambda, Option<Text>)>,
    /// The words that are defined as in `:name { … } register`.
    pub definitions: HashMap<Text, Definition>,
    /// Every String and Ptr that is written out, if words are defined freely.
    spelled: HashSet<Text>,
    /// Whether words are defined in another way too.
    defines_freely: bool,
    loads_text: bool,
    /// Whether some lambda does what [`is_opaque`] means.
    pub has_opaque_lambda: bool,
}

/// The call that an instruction makes.
pub enum Call<'a> {
    Builtin(&'static Traits),
    /// A name, and the built-in word that it means unless the program defines it.
    Named(&'a str, Option<&'static Traits>),
}

impl<'a> Call<'a> {
    /// The call of the name in a constant.
    #[inline]
    pub fn named(flat: &'a Flat, constant: u32) -> Option<Self> {
        let name = flat.constants[constant as usize].get::<Text>()?;
        let forced = if let [b'$', ..] = name.as_bytes() { words::lookup(&name[1..]) } else { None };
        Some(match forced {
            Some(word) => Self::Builtin(traits(word)),
            None => Self::Named(name, words::lookup(name).map(traits)),
        })
    }

    /// A `done` straight after a delayed call makes that call, and the delayed call itself none.
    #[inline(always)]
    pub fn at(flat: &'a Flat, pc: usize) -> Option<Self> {
        match flat.instructions[pc].op {
            Op::Builtin(word) => match flat.instructions[pc.saturating_sub(1)].op {
                Op::Delay(name) if traits(word).is_done => Self::named(flat, name),
                _ => Some(Self::Builtin(traits(word))),
            },
            Op::Word(word) => Some(Self::Named(traits(word).name, Some(traits(word)))),
            Op::Call(name) => Self::named(flat, name),
            _ => None,
        }
    }

    /// The call that an instruction leaves waiting for a later `done` than the next instruction.
    #[inline(always)]
    pub fn delayed(flat: &'a Flat, pc: usize) -> Option<Self> {
        let Op::Delay(name) = flat.instructions[pc].op else { return None };
        let runs_now = matches!(flat.instructions[pc + 1].op, Op::Builtin(word) if traits(word).is_done);
        if runs_now { None } else { Self::named(flat, name) }
    }
}

/// Visits the `wanted` values that some code pushes, and in place of a List its items.
fn literals(flat: &Flat, wanted: Tags, visit: &mut impl FnMut(View<'_>)) {
    fn part(value: &Value, visit: &mut impl FnMut(View<'_>)) {
        match value.view() {
            View::List(items) => nested(|| items.iter().for_each(|item| part(&item, visit))),
            other => visit(other),
        }
    }
    for instruction in flat.instructions.iter() {
        if let Op::Push(index) | Op::Closure(index) = instruction.op
            && let value = &flat.constants[index as usize]
            && wanted.has(value.tag())
        {
            part(value, visit);
        }
    }
}

/// The name and the lambda that are written out before the instruction at `pc`.
fn literal_operands(flat: &Flat, pc: usize) -> Option<(&Text, &Lambda)> {
    let [before @ .., last] = &flat.instructions[..pc] else { return None };
    let (Op::Push(lambda) | Op::Closure(lambda)) = last.op else { return None };
    let is_capture = |part: &&Instruction| {
        matches!(part.op, Op::Local(_) | Op::Move(_) | Op::Captured(_)) && part.at == last.at
    };
    let Op::Push(name) = before.iter().rev().find(|part| !is_capture(part))?.op else { return None };
    flat.constants[name as usize].get().zip(flat.constants[lambda as usize].get())
}

/// Whether the word at `pc` may run any code, end the run, or change what a name means unnoticed.
#[inline]
pub fn is_opaque(word: &Traits, flat: &Flat, pc: usize) -> bool {
    word.is_opaque && !(word.registers && literal_operands(flat, pc).is_some())
}

/// Whether an instruction that calls no word may run any code, or never let the run go on.
#[inline]
pub fn may_not_return(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Run => true,
        Op::Loop(_) => instruction.word.is_none_or(|word| traits(word).is_endless),
        _ => false,
    }
}

impl Survey {
    pub fn of(main: &Lambda) -> Self {
        let (mut survey, mut names, mut unseen) = (Self::default(), HashMap::default(), vec![main.clone()]);
        while let Some(lambda) = unseen.pop() {
            let Some(flat) = lambda.code().assembled() else { continue };
            let (identity, known) = (lambda.as_ref().words(), unseen.len());
            let is_main = identity == main.as_ref().words();
            survey.calls(flat, is_main, &mut names);
            literals(flat, Tags::of(&[Tag::Lambda, Tag::Values]), &mut |literal| {
                if let View::Lambda(inner) = literal {
                    unseen.push(inner.clone());
                }
            });
            unseen[known..].reverse();
            survey.lambdas.extend((!is_main).then(|| (lambda, names.remove(&identity))));
        }
        if survey.defines_freely {
            let all = survey.lambdas.iter().map(|(lambda, _)| lambda).chain([main]);
            for flat in all.filter_map(|lambda| lambda.code().assembled()) {
                literals(flat, Tags::ANY, &mut |literal| match literal {
                    View::Text(name) => survey.spelled.extend([name.clone()]),
                    View::Ptr(name) | View::Call(name) => survey.spelled.extend([name.text().clone()]),
                    _ => {}
                });
            }
        }
        survey
    }

    /// Notes what some code calls, and the `names` that it gives to lambdas.
    fn calls(&mut self, flat: &Flat, is_main: bool, names: &mut HashMap<[u64; 2], Text>) {
        for (pc, instruction) in flat.instructions.iter().enumerate() {
            self.has_opaque_lambda |= !is_main && may_not_return(instruction);
            let call =
                if let Op::Delay(_) = instruction.op { Call::delayed(flat, pc) } else { Call::at(flat, pc) };
            let Some(Call::Builtin(word) | Call::Named(_, Some(word))) = call else { continue };
            let opaque = is_opaque(word, flat, pc);
            self.has_opaque_lambda |= !is_main && opaque;
            self.loads_text |= word.loads;
            self.defines_freely |= opaque && word.defines;
            if word.registers
                && let Some((name, lambda)) = literal_operands(flat, pc)
            {
                let from = if is_main { pc } else { 0 };
                let definition =
                    self.definitions.entry(name.clone()).or_insert(Definition { count: 0, from });
                *definition = Definition { count: definition.count + 1, from: definition.from.min(from) };
                names.insert(lambda.as_ref().words(), name.clone());
            }
        }
    }

    #[inline]
    pub fn definition(&self, name: &str) -> Option<&Definition> {
        if self.definitions.is_empty() { None } else { self.definitions.get(&Text::new(name).ok()?) }
    }

    /// Whether it is likely that the program defines a name in a way that cannot be followed.
    pub fn may_define(&self, name: &str) -> bool {
        self.loads_text
            || self.defines_freely && Text::new(name).is_ok_and(|name| self.spelled.contains(&name))
    }
}
