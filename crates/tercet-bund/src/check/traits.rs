//! What the checker knows of each built-in word.

use std::sync::LazyLock;

use super::depth::Effect;
use crate::words::{self, Entry, EntryId, Inline, glue};

#[derive(Clone, Copy)]
pub struct Traits {
    pub name: &'static str,
    pub effect: Effect,
    /// It may run any code, end the run, or change what a name means.
    pub is_opaque: bool,
    /// It gives a lambda a name.
    pub registers: bool,
    /// It defines words in some way.
    pub defines: bool,
    /// It reads text, which may define anything.
    pub loads: bool,
    pub never_returns: bool,
    /// It is a loop that need not end.
    pub is_endless: bool,
    pub is_done: bool,
}

#[inline]
pub fn traits(word: EntryId) -> &'static Traits {
    static ALL: LazyLock<Vec<Traits>> = LazyLock::new(|| words::entries().iter().map(Traits::of).collect());
    &ALL[word.index()]
}

impl Traits {
    fn of(entry: &'static Entry) -> Self {
        let is = |names: &[&str]| entry.word.names.first().is_some_and(|name| names.contains(name));
        let loads = is(&["bund.eval", "bund.eval-file", "use", "compile"]);
        let registers = is(&["register"]) || entry.id == glue::close_lambda();
        let defines = registers || is(&["alias", "curry"]);
        let is_syntax =
            [glue::enter(), glue::open_context(), glue::close_context(), glue::collect()].contains(&entry.id);
        let (takes, gives) = (entry.depths(entry.word.takes.len()), entry.word.gives.len());
        let to_bench = (0..gives).filter(|&result| entry.gives_to_bench(result)).count();
        let (effect, is_open) = match entry.word.inline {
            Some(Inline::ToBench) => (Effect::of([1, 0], [0, 1]), false),
            Some(Inline::FromBench) => (Effect::of([0, 1], [1, 0]), false),
            _ if entry.word.open || loads => {
                (Effect { change: [None; 2], ..Effect::of(takes, [0; 2]) }, true)
            }
            _ => (Effect::of(takes, [gives - to_bench, to_bench]), false),
        };
        Self {
            name: &entry.name,
            effect,
            is_opaque: defines || is_open && !is_syntax,
            registers,
            defines,
            loads,
            never_returns: is(&["raise", "bund.exit"]),
            is_endless: is(&["while", "while.do", "for", "do", "*loop"]),
            is_done: entry.word.inline == Some(Inline::Done),
        }
    }
}
