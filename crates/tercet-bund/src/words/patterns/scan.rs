//! The quick search: a lazy DFA, stepped here so that it pays and polls as it goes.
//!
//! Fuel depends on the bytes that are passed, never on which states the cache holds already.

use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::NFA;
use regex_automata::util::start;
use regex_automata::{Anchored, MatchKind};

use crate::meter;
use crate::signal::Result;

/// What a scanner may keep, besides the size of its automaton, in order to be quicker the next time.
const SCRATCH: usize = 1 << 20;

/// Bytes passed between two payments.
const PIECE: usize = 1 << 12;

/// Places in a pattern that double the price of a byte, which may have to be tried at them all.
const PLACES_PER_PRICE: usize = 32;

/// What a scan found.
pub enum Scan {
    /// How many bytes were passed up to the far edge of the match.
    Found(usize),
    Nothing,
    /// A DFA cannot tell whether a word ends beside a character that is not ASCII.
    Unsure,
}

pub struct Scanner {
    dfa: DFA,
    cache: Cache,
    places: usize,
}

impl Scanner {
    pub fn new(nfa: NFA, places: usize) -> Option<Self> {
        let kind = if nfa.is_reverse() { MatchKind::All } else { MatchKind::LeftmostFirst };
        let config = DFA::config()
            .match_kind(kind)
            .unicode_word_boundary(true)
            .cache_capacity(SCRATCH + nfa.memory_usage());
        let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok()?;
        Some(Self { cache: dfa.create_cache(), dfa, places })
    }

    pub fn bytes(&self) -> usize {
        self.dfa.get_nfa().memory_usage() + self.cache.memory_usage()
    }

    /// Finds where the leftmost match in `text[from..]` ends, or with `any` where some match does.
    pub fn forward(&mut self, text: &str, from: usize, any: bool) -> Result<Scan> {
        let (before, rest) = text.as_bytes().split_at(from);
        let start = start::Config::new().look_behind(before.last().copied());
        let pieces = rest.chunks(PIECE).map(|piece| piece.iter().copied());
        self.walk(&start, pieces, None, |passed| any && text.is_char_boundary(from + passed))
    }

    /// Finds the length of the longest match in `text[from..end]` that reaches to `end`.
    pub fn backward(&mut self, text: &str, from: usize, end: usize) -> Result<Scan> {
        let text = text.as_bytes();
        let start = start::Config::new().look_behind(text.get(end).copied()).anchored(Anchored::Yes);
        let pieces = text[from..end].rchunks(PIECE).map(|piece| piece.iter().rev().copied());
        self.walk(&start, pieces, text[..from].last().copied(), |_| false)
    }

    /// A DFA reports each match one byte late, so it is also shown the byte `beyond` the pieces.
    #[inline]
    fn walk(
        &mut self,
        start: &start::Config,
        pieces: impl Iterator<Item = impl Iterator<Item = u8>>,
        beyond: Option<u8>,
        suffices: impl Fn(usize) -> bool,
    ) -> Result<Scan> {
        let Ok(mut state) = self.dfa.start_state(&mut self.cache, start) else { return Ok(Scan::Unsure) };
        let (mut found, mut passed, price) = (Scan::Nothing, 0, 1 + self.places / PLACES_PER_PRICE);
        for piece in pieces {
            let paid = passed;
            for byte in piece {
                state = self.step(state, byte)?;
                if state.is_tagged() {
                    if state.is_match() {
                        found = Scan::Found(passed);
                    }
                    if !state.is_match() || suffices(passed) {
                        meter::work_on_text((passed - paid).saturating_mul(price))?;
                        return Ok(if state.is_quit() { Scan::Unsure } else { found });
                    }
                }
                passed += 1;
            }
            meter::work_on_text((passed - paid).saturating_mul(price))?;
        }
        let last = match beyond {
            Some(byte) => self.step(state, byte)?,
            None => self.dfa.next_eoi_state(&mut self.cache, state).expect(NEVER_GIVES_UP),
        };
        Ok(match last {
            _ if last.is_quit() => Scan::Unsure,
            _ if last.is_match() => Scan::Found(passed),
            _ => found,
        })
    }

    #[inline(always)]
    fn step(&mut self, state: LazyStateID, byte: u8) -> Result<LazyStateID> {
        if !state.is_tagged()
            && let next = self.dfa.next_state_untagged(&self.cache, state, byte)
            && !next.is_unknown()
        {
            return Ok(next);
        }
        meter::tick(self.places)?;
        Ok(self.dfa.next_state(&mut self.cache, state, byte).expect(NEVER_GIVES_UP))
    }
}

const NEVER_GIVES_UP: &str = "a DFA gives up only if it is told how often it may clear its cache";
