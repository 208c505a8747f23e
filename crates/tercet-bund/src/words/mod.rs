//! The built-in words, a file for each family.

#![expect(unused_parens, reason = "`words!` puts a result type in parentheses, so that none is `()`")]

mod applicatives;
mod arithmetic;
mod classes;
mod code;
mod conditionals;
mod control;
mod convert;
mod csv;
pub mod declare;
mod execute;
mod format;
pub mod glue;
mod host;
pub mod hosted;
mod inline;
mod json;
mod json_path;
mod lists;
mod logic;
mod maps;
mod math;
mod named_stacks;
mod names;
mod objects;
mod patterns;
mod queues;
mod reference;
mod search;
mod sequences;
mod sort;
mod stack;
mod statistics;
mod streams;
mod strings;
mod system;
mod table;
#[cfg(test)]
mod tests;

pub use declare::{Action, Breaks, Slots, Word};
pub use inline::{Arithmetic, Comparison, Inline};
pub use names::check_unprotected;
pub use objects::near_member;
pub use patterns::Patterns;
pub use queues::Queues;
pub use reference::{Article, nearest};
pub use table::{Entry, EntryId, applicative, entries, functor_count, lookup};

static FAMILIES: &[&[Word]] = &[
    applicatives::WORDS,
    arithmetic::WORDS,
    classes::WORDS,
    code::WORDS,
    conditionals::ROUTINES,
    conditionals::WORDS,
    control::ROUTINES,
    convert::WORDS,
    csv::ROUTINES,
    csv::WORDS,
    execute::ROUTINES,
    execute::WORDS,
    format::WORDS,
    glue::WORDS,
    host::WORDS,
    hosted::WORDS,
    json::WORDS,
    json_path::WORDS,
    lists::WORDS,
    logic::WORDS,
    maps::WORDS,
    math::WORDS,
    named_stacks::WORDS,
    names::WORDS,
    objects::ROUTINES,
    objects::WORDS,
    patterns::WORDS,
    queues::WORDS,
    search::WORDS,
    sequences::WORDS,
    sort::WORDS,
    stack::WORDS,
    statistics::WORDS,
    streams::ROUTINES,
    streams::WORDS,
    strings::WORDS,
    system::WORDS,
];
