//! Regular expressions, on the automata of the `regex` crate.

mod pattern;
mod scan;
mod simulate;
mod syntax;

use std::ops::Range;

use foldhash::HashMap;

use self::pattern::Pattern;
pub(super) use self::syntax::LONGEST_PATTERN;
use super::declare::words;
use super::json_path::Paths;
use crate::meter;
use crate::signal::Result;
use crate::value::{List, Text, Value};

/// The patterns that a machine has compiled lately. Like native code, they lie outside the guest's memory.
#[derive(Default)]
pub struct Patterns {
    compiled: HashMap<Box<str>, Box<Pattern>>,
    bytes: usize,
    pub(super) paths: Paths,
}

/// What a machine's patterns may take in all between two searches.
fn allowance() -> usize {
    (meter::get().memory.cap / 16).clamp(4 << 20, 48 << 20) as usize
}

impl Patterns {
    /// Lends a pattern to `search`. The price is the same whether or not it was compiled already.
    fn with<T>(&mut self, source: &str, search: impl FnOnce(&mut Pattern) -> Result<T>) -> Result<T> {
        meter::work(source.len())?;
        if source.len() > LONGEST_PATTERN {
            return Err(syntax::bad_pattern(
                source,
                format!("it is longer than {} KiB", LONGEST_PATTERN >> 10),
            ));
        }
        let (pattern, before) = match self.compiled.get_mut(source) {
            Some(pattern) => {
                let before = pattern.bytes();
                (pattern, before)
            }
            None => {
                let pattern = Box::new(Pattern::new(source)?);
                self.bytes += source.len();
                (self.compiled.entry(source.into()).or_insert(pattern), 0)
            }
        };
        let found = meter::work(pattern.price).and_then(|()| search(pattern));
        self.bytes = self.bytes + pattern.bytes() - before;
        if self.bytes > allowance() {
            *self = Self::default();
        }
        found
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn finds(&mut self, pattern: &str, text: &str) -> Result<bool> {
        self.with(pattern, |pattern| pattern.is_match(text))
    }
}

words! {
    /// Whether the regular expression matches anywhere in s. The syntax is that of Rust's `regex` crate.
    ["string.regex"] "pattern s -- b" .bench(S).closed()
    example r"'\d+' :a42 string.regex" => "true";
    fn is_match(&mut vm, pattern: Text, text: Text) -> Result<bool> {
        vm.patterns.finds(&pattern, &text)
    }

    /// Every match of the regular expression, not overlapping.
    ["string.regex.matches"] "pattern s -- l" .bench(S).closed()
    example r"'\d+' :a1b22 string.regex.matches" => "[ 1 ::  22 :: ]";
    fn matches(&mut vm, pattern: Text, text: Text) -> Result<List> {
        let mut list = List::default();
        let keep = |found: Range<usize>| list.push(Text::new(&text[found])?.into());
        vm.patterns.with(&pattern, |pattern| pattern.each_match(&text, keep))?;
        Ok(list)
    }

    /// The pieces between the matches of the regular expression, with empty ones and both ends.
    ["string.regex.split"] "pattern s -- l" .bench(S).closed()
    example r"'\d+' :a1b22 string.regex.split json.dump" => r#"["a","b",""]"#;
    fn split(&mut vm, pattern: Text, text: Text) -> Result<List> {
        let (mut list, mut start) = (List::default(), 0);
        let mut cut = |found: Range<usize>| {
            list.push(Text::new(&text[std::mem::replace(&mut start, found.end)..found.start])?.into())
        };
        vm.patterns.with(&pattern, |pattern| pattern.each_match(&text, &mut cut))?;
        cut(text.len()..text.len())?;
        Ok(list)
    }

    /// The groups of the first match, with None for one that took no part; or None if nothing matches.
    ["string.regex.captures"] "pattern s -- l" .closed()
    example r"'(\d+)(x)?' :a42 string.regex.captures" => "[ 42 ::  NONE :: ]";
    fn captures(&mut vm, pattern: Text, text: Text) -> Result<Value> {
        let Some(groups) = vm.patterns.with(&pattern, |pattern| pattern.groups(&text))? else {
            return Ok(Value::NONE);
        };
        let part = |group: Range<usize>| Text::new(&text[group]).map(Value::from);
        List::collect(groups.into_iter().map(|group| group.map_or(Ok(Value::NONE), part))).map(Value::from)
    }
}
