//! One compiled pattern, and which search answers what.

use std::ops::Range;

use regex_automata::nfa::thompson::backtrack::{self, BoundedBacktracker};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::prefilter::Prefilter;
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, MatchKind, Span};
use regex_syntax::hir::Hir;

use super::scan::{Scan, Scanner};
use super::simulate::{Simulator, UNSET};
use super::syntax::{self, bad_pattern};
use crate::meter;
use crate::signal::Result;

const LARGEST_AUTOMATON: usize = 10 << 20;

/// A larger automaton is only simulated.
const LARGEST_SCANNED: usize = 2 << 20;

/// Bytes searched for a literal between two looks at the meter.
const WINDOW: usize = 1 << 16;

/// The most steps that the backtracker may take, which it does in one go.
const MOST_BACKTRACKING: usize = 1 << 18;

pub struct Pattern {
    /// The fuel for compiling it, beyond that for its text.
    pub price: usize,
    /// Finds the literals with which every match starts.
    starts: Option<Prefilter>,
    forward: Option<Scanner>,
    backward: Option<Scanner>,
    simulator: Simulator,
    /// Finds the groups of a short match several times sooner.
    backtracker: Option<(BoundedBacktracker, backtrack::Cache)>,
    places: usize,
}

fn automaton(hir: &Hir, config: thompson::Config, most: usize) -> Result<Option<NFA>> {
    meter::poll()?;
    Ok(NFA::compiler().configure(config.nfa_size_limit(Some(most))).build_from_hir(hir).ok())
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self> {
        // The library recurses on up to 250 levels of groups.
        stacker::maybe_grow(1 << 20, 2 << 20, || Self::compile(source))
    }

    fn compile(source: &str) -> Result<Self> {
        let (hir, price) = syntax::parse(source)?;
        let Some(nfa) = automaton(&hir, NFA::config(), LARGEST_AUTOMATON)? else {
            meter::work(price + (LARGEST_AUTOMATON >> 10))?;
            return Err(bad_pattern(
                source,
                format!("it compiles to more than {} MiB", LARGEST_AUTOMATON >> 20),
            ));
        };
        let (size, places) = (nfa.memory_usage(), syntax::places(&hir).min(nfa.states().len()));
        let (mut forward, mut backward, mut starts) = (None, None, None);
        if size <= LARGEST_SCANNED {
            let reversed = NFA::config().reverse(true).which_captures(WhichCaptures::None);
            forward = Scanner::new(nfa.clone(), places);
            backward =
                automaton(&hir, reversed, 2 * LARGEST_SCANNED)?.and_then(|nfa| Scanner::new(nfa, places));
            if !nfa.is_always_start_anchored() {
                starts = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &hir);
            }
        }
        let bound = BoundedBacktracker::config().visited_capacity(MOST_BACKTRACKING / 8);
        let backtracker = BoundedBacktracker::builder().configure(bound).build_from_nfa(nfa.clone()).ok();
        let backtracker = backtracker.map(|engine| (engine.clone(), engine.create_cache()));
        let (price, simulator) = (price + (size >> 10), Simulator::new(nfa));
        Ok(Self { price, starts, forward, backward, simulator, backtracker, places })
    }

    /// The memory that it takes, which grows as it is used.
    pub fn bytes(&self) -> usize {
        let scanners = [&self.forward, &self.backward].into_iter().flatten().map(Scanner::bytes);
        size_of::<Self>()
            + self.simulator.bytes()
            + self.backtracker.as_ref().map_or(0, |(_, cache)| cache.memory_usage())
            + scanners.sum::<usize>()
            + self.starts.as_ref().map_or(0, Prefilter::memory_usage)
    }

    /// The first offset from `from` on at which a match might start.
    fn candidate(&self, text: &str, mut from: usize) -> Result<Option<usize>> {
        let Some(starts) = &self.starts else { return Ok(Some(from)) };
        while from < text.len() {
            let next = text.len().min(from + WINDOW);
            let window = Span::from(from..text.len().min(next + starts.max_needle_len()));
            let found = starts.find(text.as_bytes(), window).map(|found| found.start).filter(|&at| at < next);
            meter::work_on_text(found.unwrap_or(next) - from)?;
            if found.is_some() {
                return Ok(found);
            }
            from = next;
        }
        Ok(None)
    }

    /// Moves `from` on as far as is quickly done, and finds where a match ends, counted from there.
    fn scan(&mut self, text: &str, from: &mut usize, any: bool) -> Result<Scan> {
        let Some(candidate) = self.candidate(text, *from)? else { return Ok(Scan::Nothing) };
        *from = candidate;
        let Some(forward) = &mut self.forward else { return Ok(Scan::Unsure) };
        Ok(match forward.forward(text, candidate, any)? {
            // An empty match inside a character is none.
            Scan::Found(passed) if !text.is_char_boundary(candidate + passed) => Scan::Unsure,
            scan => scan,
        })
    }

    pub fn is_match(&mut self, text: &str) -> Result<bool> {
        let mut from = 0;
        match self.scan(text, &mut from, true)? {
            Scan::Found(_) => Ok(true),
            Scan::Nothing => Ok(false),
            Scan::Unsure => self.simulator.search(text, from, &mut [UNSET; 2]),
        }
    }

    /// The leftmost match that starts at `from` or later.
    fn find(&mut self, text: &str, mut from: usize) -> Result<Option<Range<usize>>> {
        match self.scan(text, &mut from, false)? {
            Scan::Nothing => return Ok(None),
            Scan::Found(passed) => {
                let end = from + passed;
                if let Some(backward) = &mut self.backward
                    && let Scan::Found(length) = backward.backward(text, from, end)?
                {
                    return Ok(Some(end - length..end));
                }
            }
            Scan::Unsure => {}
        }
        let mut edges = [UNSET; 2];
        Ok(self.simulator.search(text, from, &mut edges)?.then_some(edges[0]..edges[1]))
    }

    /// Hands over every match, but no empty one that touches the match before it.
    pub fn each_match(&mut self, text: &str, mut take: impl FnMut(Range<usize>) -> Result) -> Result {
        let (mut from, mut last_end) = (0, None);
        while let Some(found) = self.find(text, from)? {
            meter::work(1)?;
            let (end, is_empty) = (found.end, found.is_empty());
            if last_end.replace(end) != Some(end) {
                take(found)?;
            }
            if is_empty && end == text.len() {
                break;
            }
            from = text.ceil_char_boundary(end + usize::from(is_empty));
        }
        Ok(())
    }

    /// The groups of the first match, without the whole.
    pub fn groups(&mut self, text: &str) -> Result<Option<Vec<Option<Range<usize>>>>> {
        let Some(found) = self.find(text, 0)? else { return Ok(None) };
        let edges = self.edges(text, found)?;
        let groups = edges.as_chunks().0[1..].iter();
        Ok(Some(groups.map(|&[start, end]| (end != UNSET).then_some(start..end)).collect()))
    }

    fn edges(&mut self, text: &str, found: Range<usize>) -> Result<Vec<usize>> {
        let count = self.simulator.nfa().group_info().slot_len();
        let (mut slots, input) =
            (vec![None; count], Input::new(text).range(found.clone()).anchored(Anchored::Yes));
        if let Some((engine, cache)) = &mut self.backtracker
            && let Ok(Some(_)) = engine.try_search_slots(cache, &input, &mut slots)
        {
            meter::work((1 + found.len()) * (1 + self.places / 8))?;
            return Ok(slots
                .into_iter()
                .map(|edge: Option<NonMaxUsize>| edge.map_or(UNSET, NonMaxUsize::get))
                .collect());
        }
        let mut edges = vec![UNSET; count];
        self.simulator.search(text, found.start, &mut edges).map(|_| edges)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use regex_automata::nfa::thompson::pikevm::PikeVM;

    use super::*;

    fn pattern(random: &mut Rng, depth: u32) -> String {
        const LEAVES: &[&str] = &[
            "a", "b", "ab", "é", ".", "[^a]", "", " ", "^", "$", "(?m:^)", "(?m:$)", r"\b", r"\B", "(?i:É)",
        ];
        let inner = |random: &mut Rng| pattern(random, depth - 1);
        match random.u32(..if depth == 0 { 1 } else { 7 }) {
            0 => random.choice(LEAVES).unwrap().to_string(),
            1..=3 => inner(random) + &inner(random),
            4 => format!("({}|{})", inner(random), inner(random)),
            _ => format!(
                "({}){}",
                inner(random),
                random.choice(["*", "+", "?", "*?", "+?", "{2}", ""]).unwrap()
            ),
        }
    }

    #[test]
    fn every_search_agrees_with_the_librarys() {
        for seed in 0..3000 {
            let random = &mut Rng::with_seed(seed);
            let source = pattern(random, 3);
            let (mut ours, theirs) = (Pattern::new(&source).ok().unwrap(), PikeVM::new(&source).unwrap());
            ours.backtracker.take_if(|_| seed % 2 == 0);
            let (cache, mut groups) = (&mut theirs.create_cache(), theirs.create_captures());
            for length in 0..8 {
                let text: String =
                    (0..length).filter_map(|_| random.choice(['a', 'a', 'b', 'é', ' ', '\n'])).collect();
                let expected: Vec<_> = theirs.find_iter(cache, &text).map(|found| found.range()).collect();
                let mut found = Vec::new();
                let searched = ours.each_match(&text, |range| {
                    found.push(range);
                    Ok(())
                });
                assert_eq!((searched.is_ok(), &found), (true, &expected), "{source} in {text:?}");
                assert_eq!(ours.is_match(&text).ok(), Some(!expected.is_empty()), "{source} in {text:?}");
                theirs.captures(cache, &text, &mut groups);
                let spans = groups.iter().skip(1).map(|span| span.map(|span| span.range()));
                let expected = groups.is_match().then(|| spans.collect());
                assert_eq!(ours.groups(&text).ok(), Some(expected), "{source} in {text:?}");
            }
        }
    }

    #[test]
    fn a_match_may_lie_across_any_window() {
        let mut pattern = Pattern::new("(needle|need)x*").ok().unwrap();
        for start in WINDOW - 8..WINDOW + 2 {
            let text = format!("{}needle{} ", " ".repeat(start), "x".repeat(9000));
            assert_eq!(pattern.find(&text, 0).ok(), Some(Some(start..text.len() - 1)));
        }
    }
}
