//! The built-in words, a file for each family.

#![expect(unused_parens, reason = "`words!` puts a result type in parentheses, so that none is `()`")]

mod applicatives;
mod arithmetic;
mod code;
mod control;
mod convert;
pub mod declare;
mod execute;
mod format;
pub mod glue;
mod inline;
mod json;
mod lists;
mod logic;
mod maps;
mod math;
mod named_stacks;
mod names;
mod reference;
mod search;
mod sort;
mod stack;
mod streams;
mod strings;
mod system;
mod table;
#[cfg(test)]
mod tests;

pub use declare::{Action, Breaks, Slots, Word};
pub use inline::{Arithmetic, Comparison, Inline};
pub use reference::{Article, nearest};
pub use table::{Entry, EntryId, applicative, entries, functor_count, lookup};

static FAMILIES: &[&[Word]] = &[
    applicatives::WORDS,
    arithmetic::WORDS,
    code::WORDS,
    control::ROUTINES,
    convert::WORDS,
    execute::ROUTINES,
    execute::WORDS,
    format::WORDS,
    glue::WORDS,
    json::WORDS,
    lists::WORDS,
    logic::WORDS,
    maps::WORDS,
    math::WORDS,
    named_stacks::WORDS,
    names::WORDS,
    search::WORDS,
    sort::WORDS,
    stack::WORDS,
    streams::ROUTINES,
    streams::WORDS,
    strings::WORDS,
    system::WORDS,
];
