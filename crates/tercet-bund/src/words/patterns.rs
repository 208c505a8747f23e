//! Regular expressions, on the engine of the `regex` crate.

use std::sync::Arc;

use foldhash::HashMap;
use regex_automata::Span;
use regex_automata::meta::{BuildError, Regex};
use tercet_core::Interrupt;
use tercet_core::host::wait;

use super::declare::words;
use crate::meter::{self, Held};
use crate::signal::{Kind, Result, Signal, abridged};
use crate::value::{List, Text, Value};

const LONGEST_PATTERN: usize = 32 << 10;
const LARGEST_AUTOMATON: usize = 10 << 20;

/// What searching with one pattern may keep in order to be quicker the next time.
const SCRATCH: usize = 1 << 20;

/// What a machine's patterns may take in all. Like native code, they lie outside the guest's memory.
const CACHE: usize = 48 << 20;

/// A search takes at worst the size of the pattern times that of the text. Beyond this it may be slow.
const QUICK: usize = 1 << 28;

/// The patterns that a machine has compiled lately.
#[derive(Default)]
pub struct Patterns {
    compiled: HashMap<Box<str>, Pattern>,
    bytes: usize,
}

#[derive(Clone)]
struct Pattern {
    regex: Arc<Regex>,
    size: usize,
}

#[derive(Clone, Copy)]
enum Wanted {
    /// Any one span, if there is a match.
    Verdict,
    /// The first match and then its groups.
    Groups,
    All,
}

#[cold]
fn bad_pattern(pattern: &str, problem: &str) -> Signal {
    Kind::Value.fault(format!("bad pattern `{}`: {problem}", abridged(pattern)))
}

fn explain(error: &BuildError) -> String {
    let Some(syntax) = error.syntax_error().map(ToString::to_string) else {
        return format!("it compiles to more than {} MiB", LARGEST_AUTOMATON >> 20);
    };
    syntax.rsplit("error: ").next().unwrap_or_default().to_owned()
}

/// Stops after more than `most` spans, or at an interrupt.
fn spans(regex: &Regex, text: &str, wanted: Wanted, most: usize, interrupt: &Interrupt) -> Vec<Option<Span>> {
    match wanted {
        Wanted::Verdict => Vec::from_iter(regex.is_match(text).then_some(None)),
        Wanted::Groups => {
            let mut groups = regex.create_captures();
            regex.captures(text, &mut groups);
            groups.iter().collect()
        }
        Wanted::All => {
            let found = regex.find_iter(text).take(most + 1).take_while(|_| interrupt.check().is_ok());
            found.map(|found| Some(found.span())).collect()
        }
    }
}

impl Patterns {
    /// The price is the same whether or not the pattern was compiled already.
    fn compile(&mut self, source: &str) -> Result<Pattern> {
        if source.len() > LONGEST_PATTERN {
            return Err(bad_pattern(source, &format!("it is longer than {} KiB", LONGEST_PATTERN >> 10)));
        }
        meter::work(source.len())?;
        let pattern = match self.compiled.get(source) {
            Some(pattern) => pattern.clone(),
            None => self.add(source)?,
        };
        meter::work(pattern.size >> 10).map(|()| pattern)
    }

    fn add(&mut self, source: &str) -> Result<Pattern> {
        meter::poll()?;
        let limits =
            Regex::config().nfa_size_limit(Some(LARGEST_AUTOMATON)).hybrid_cache_capacity(SCRATCH / 2);
        let regex = Regex::builder().configure(limits).build(source).or_else(|error| {
            meter::work(error.size_limit().unwrap_or(0) >> 10)?;
            Err(bad_pattern(source, &explain(&error)))
        })?;
        // Matching keeps the place of every group for each state.
        let size = regex.memory_usage();
        if size.saturating_mul(regex.captures_len()) > CACHE {
            return Err(bad_pattern(source, "it has too many groups for its size"));
        }
        if self.bytes + size + SCRATCH > CACHE {
            *self = Self::default();
        }
        self.bytes += size + SCRATCH;
        let pattern = Pattern { regex: Arc::new(regex), size };
        self.compiled.insert(source.into(), pattern.clone());
        Ok(pattern)
    }

    fn search(&mut self, pattern: &str, text: &str, wanted: Wanted) -> Result<(Vec<Option<Span>>, Held)> {
        let Pattern { regex, size } = self.compile(pattern)?;
        meter::work_on_text(text.len().saturating_mul(1 + (size >> 18)))?;
        let (interrupt, most) = (meter::interrupt(), meter::room() / size_of::<Option<Span>>());
        let found = if text.len().saturating_mul(size) <= QUICK {
            spans(&regex, text, wanted, most, &interrupt)
        } else {
            // The engine cannot be interrupted, but a thread can be left behind.
            let _copy = Held::new(text.len())?;
            let (text, stop) = (text.to_owned(), interrupt.clone());
            wait::on_thread(&interrupt, move || spans(&regex, &text, wanted, most, &stop))?
        };
        meter::poll()?;
        Held::new(size_of_val(&*found)).map(|held| (found, held))
    }

    /// Whether the pattern matches anywhere in the text.
    pub fn finds(&mut self, pattern: &str, text: &str) -> Result<bool> {
        Ok(!self.search(pattern, text, Wanted::Verdict)?.0.is_empty())
    }
}

fn parts(text: &str, spans: impl Iterator<Item = Option<Span>>) -> Result<List> {
    List::collect(
        spans.map(|span| span.map_or(Ok(Value::NONE), |span| Text::new(&text[span]).map(Value::from))),
    )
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
        let (found, _held) = vm.patterns.search(&pattern, &text, Wanted::All)?;
        parts(&text, found.into_iter())
    }

    /// The pieces between the matches of the regular expression, with empty ones and both ends.
    ["string.regex.split"] "pattern s -- l" .bench(S).closed()
    example r"'\d+' :a1b22 string.regex.split json.dump" => r#"["a","b",""]"#;
    fn split(&mut vm, pattern: Text, text: Text) -> Result<List> {
        let (found, _held) = vm.patterns.search(&pattern, &text, Wanted::All)?;
        let cuts = found.into_iter().flatten().chain([Span::from(text.len()..text.len())]);
        let mut start = 0;
        parts(&text, cuts.map(|cut| Some(Span::from(std::mem::replace(&mut start, cut.end)..cut.start))))
    }

    /// The groups of the first match, with None for one that took no part; or None if nothing matches.
    ["string.regex.captures"] "pattern s -- l" .closed()
    example r"'(\d+)(x)?' :a42 string.regex.captures" => "[ 42 ::  NONE :: ]";
    fn captures(&mut vm, pattern: Text, text: Text) -> Result<Value> {
        let (found, _held) = vm.patterns.search(&pattern, &text, Wanted::Groups)?;
        if found.is_empty() { Ok(Value::NONE) } else { parts(&text, found.into_iter().skip(1)).map(Value::from) }
    }
}
