//! What the whole program says about names.

use foldhash::{HashMap, HashSet};

use crate::plain::{Flat, Instruction, Op};
use crate::value::{Lambda, Text, Value, View};
use crate::words::{self, Entry, EntryId, Inline, glue};

/// The words that run text, which may define anything.
const LOADERS: &[&str] = &["bund.eval", "bund.eval-file", "use", "compile"];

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
    /// Every String and Ptr that is written out.
    spelled: HashSet<Text>,
    /// Whether words are defined in another way too.
    defines_freely: bool,
    loads_text: bool,
    /// Whether some lambda does what [`is_opaque`] means.
    pub has_opaque_lambda: bool,
}

/// The call that an instruction makes.
pub enum Call<'a> {
    Builtin(&'static Entry),
    /// A name, and the built-in word that it means unless the program defines it.
    Named(&'a str, Option<&'static Entry>),
}

impl<'a> Call<'a> {
    /// A `done` straight after a delayed call makes that call, and the delayed call itself none.
    pub fn at(flat: &'a Flat, pc: usize) -> Option<Self> {
        let named = |index: u32| {
            let name = flat.constants[index as usize].get::<Text>()?;
            Some(match name.strip_prefix('$').and_then(words::lookup) {
                Some(word) => Self::Builtin(word.entry()),
                None => Self::Named(name, words::lookup(name).map(EntryId::entry)),
            })
        };
        match flat.instructions[pc].op {
            Op::Builtin(word) => match flat.instructions[pc.saturating_sub(1)].op {
                Op::Delay(name) if word.entry().word.inline == Some(Inline::Done) => named(name),
                _ => Some(Self::Builtin(word.entry())),
            },
            Op::Word(word) => Some(Self::Named(&word.entry().name, Some(word.entry()))),
            Op::Call(name) => named(name),
            _ => None,
        }
    }

    fn builtin(&self) -> Option<&'static Entry> {
        match *self {
            Self::Builtin(entry) => Some(entry),
            Self::Named(_, entry) => entry,
        }
    }
}

pub fn is_named(entry: &Entry, names: &[&str]) -> bool {
    entry.word.names.first().is_some_and(|name| names.contains(name))
}

/// Whether a word may do more to the stacks than it declares, by itself or through the text that it runs.
pub fn is_open(entry: &Entry) -> bool {
    entry.word.open || is_named(entry, LOADERS)
}

fn registers(entry: &Entry) -> bool {
    is_named(entry, &["register"]) || entry.id == glue::close_lambda()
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
pub fn is_opaque(entry: &Entry, flat: &Flat, pc: usize) -> bool {
    if registers(entry) {
        return literal_operands(flat, pc).is_none();
    }
    let is_syntax =
        || [glue::enter(), glue::open_context(), glue::close_context(), glue::collect()].contains(&entry.id);
    let moves = matches!(entry.word.inline, Some(Inline::ToBench | Inline::FromBench));
    is_named(entry, &["alias"]) || is_open(entry) && !moves && !is_syntax()
}

/// Whether an instruction that calls no word may run any code, or never let the run go on.
pub fn may_not_return(instruction: &Instruction) -> bool {
    match instruction.op {
        Op::Run => true,
        Op::Loop(_) => instruction
            .word
            .is_none_or(|word| is_named(word.entry(), &["while", "while.do", "for", "do", "*loop"])),
        _ => false,
    }
}

impl Survey {
    pub fn of(main: &Lambda) -> Self {
        let mut survey = Self::default();
        let mut names = HashMap::default();
        let mut unseen: Vec<Value> = vec![main.clone().into()];
        while let Some(value) = unseen.pop() {
            match value.view() {
                View::Lambda(lambda) if let Some(flat) = lambda.code().assembled() => {
                    let is_main = value.words() == main.as_ref().words();
                    survey.calls(flat, is_main, &mut names);
                    survey.lambdas.extend((!is_main).then(|| (lambda.clone(), names.remove(&value.words()))));
                    // Plain form keeps the names that it calls as constants too.
                    unseen.extend(flat.instructions.iter().rev().filter_map(|next| match next.op {
                        Op::Push(index) | Op::Closure(index) => Some(flat.constants[index as usize].clone()),
                        _ => None,
                    }));
                }
                View::List(items) => unseen.extend(items.iter().rev()),
                View::Text(name) => survey.spelled.extend([name.clone()]),
                View::Ptr(name) | View::Call(name) => survey.spelled.extend([name.text().clone()]),
                _ => {}
            }
        }
        survey
    }

    /// Notes what some code calls, and the `names` that it gives to lambdas.
    fn calls(&mut self, flat: &Flat, is_main: bool, names: &mut HashMap<[u64; 2], Text>) {
        for (pc, instruction) in flat.instructions.iter().enumerate() {
            let entry = match instruction.op {
                Op::Delay(name) => flat.constants[name as usize]
                    .get::<Text>()
                    .and_then(|name| words::lookup(name))
                    .map(EntryId::entry),
                _ => Call::at(flat, pc).and_then(|call| call.builtin()),
            };
            let opaque = entry.is_some_and(|entry| is_opaque(entry, flat, pc));
            self.has_opaque_lambda |= !is_main && (opaque || may_not_return(instruction));
            let Some(entry) = entry else { continue };
            self.loads_text |= is_named(entry, LOADERS);
            self.defines_freely |= opaque && (registers(entry) || is_named(entry, &["alias", "curry"]));
            if let Some((name, lambda)) = registers(entry).then(|| literal_operands(flat, pc)).flatten() {
                let from = if is_main { pc } else { 0 };
                let definition =
                    self.definitions.entry(name.clone()).or_insert(Definition { count: 0, from });
                *definition = Definition { count: definition.count + 1, from: definition.from.min(from) };
                names.insert(lambda.as_ref().words(), name.clone());
            }
        }
    }

    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.definitions.get(&Text::new(name).ok()?)
    }

    /// Whether it is likely that the program defines a name in a way that cannot be followed.
    pub fn may_define(&self, name: &str) -> bool {
        self.loads_text
            || self.defines_freely && Text::new(name).is_ok_and(|name| self.spelled.contains(&name))
    }
}
