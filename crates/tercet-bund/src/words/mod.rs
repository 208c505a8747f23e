//! The built-in words, a file for each family.

#![expect(unused_parens, reason = "`words!` puts a result type in parentheses, so that none is `()`")]

mod applicatives;
mod arithmetic;
mod control;
mod convert;
pub mod declare;
mod execute;
mod format;
pub mod glue;
mod inline;
mod lists;
mod logic;
mod maps;
mod math;
mod named_stacks;
mod print;
mod search;
mod sort;
mod stack;
mod strings;
mod table;

pub use declare::{Action, Breaks, Slots, Word};
pub use inline::{Arithmetic, Comparison, Inline};
pub use table::{Entry, EntryId, applicative, entries, functor_count, lookup};

static FAMILIES: &[&[Word]] = &[
    applicatives::WORDS,
    arithmetic::WORDS,
    control::ROUTINES,
    convert::WORDS,
    execute::ROUTINES,
    execute::WORDS,
    format::WORDS,
    glue::WORDS,
    lists::WORDS,
    logic::WORDS,
    maps::WORDS,
    math::WORDS,
    named_stacks::WORDS,
    print::WORDS,
    search::WORDS,
    sort::WORDS,
    stack::WORDS,
    strings::WORDS,
];
