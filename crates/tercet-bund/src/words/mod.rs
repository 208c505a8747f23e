//! The built-in words, a file for each family.

#![expect(unused_parens, reason = "`words!` puts a result type in parentheses, so that none is `()`")]

mod applicatives;
mod arithmetic;
mod control;
pub mod declare;
mod execute;
pub mod glue;
mod inline;
mod lists;
mod logic;
mod maps;
mod print;
mod stack;
mod table;

pub use declare::{Action, Breaks, Slots, Word};
pub use inline::{Arithmetic, Comparison, Inline};
pub use table::{Entry, EntryId, applicative, entries, functor_count, lookup};

static FAMILIES: &[&[Word]] = &[
    applicatives::WORDS,
    arithmetic::WORDS,
    control::ROUTINES,
    execute::ROUTINES,
    execute::WORDS,
    glue::WORDS,
    lists::WORDS,
    logic::WORDS,
    maps::WORDS,
    print::WORDS,
    stack::WORDS,
];
