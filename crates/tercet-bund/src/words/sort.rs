//! Sorting, and removing duplicates.
//!
//! Keys are first put in order by a 64-bit summary, which is quick and cannot fail. Only those whose summaries
//! tie are then compared in full.

use std::cmp::Ordering;

use foldhash::quality::RandomState;

use super::declare::words;
use crate::meter::{self, Metered};
use crate::signal::{Kind, Result, Signal};
use crate::strides;
use crate::value::{Items, Key, List, Map, Role, Tag, Value, View};

/// The most items that the standard library sorts between two looks at the interrupt.
const RUN: usize = 1 << 19;

#[cold]
fn unordered() -> Signal {
    Kind::Value.fault("NaN has no place in an order").help("take it out first, as with `{ dup == } filter`")
}

/// The fuel for sorting, apart from what comparing Strings and Lists costs.
fn pay(len: usize) -> Result {
    meter::work(len * len.max(2).ilog2() as usize)
}

/// Merges sorted runs of `run` items until one is left. It is stable, and ends whatever `less` answers.
fn merge_runs<T: Copy>(items: &mut [T], mut run: usize, less: impl Fn(T, T) -> Result<bool>) -> Result {
    let mut left = Metered::default();
    while run < items.len() {
        for pair in items.chunks_mut(2 * run).filter(|pair| pair.len() > run) {
            meter::tick(1)?;
            if !less(pair[run], pair[run - 1])? {
                continue;
            }
            left.truncate(0);
            left.reserve(run)?;
            strides::over(run).try_for_each(|stride| left.extend(pair[stride?].iter().copied()))?;
            let (mut from_left, mut from_right) = (0, run);
            while from_left < run {
                meter::tick(1)?;
                let right_first = from_right < pair.len() && less(pair[from_right], left[from_left])?;
                pair[from_left + from_right - run] =
                    if right_first { pair[from_right] } else { left[from_left] };
                from_left += usize::from(!right_first);
                from_right += usize::from(right_first);
            }
        }
        run *= 2;
    }
    Ok(())
}

fn sort_plainly<T: Copy + Ord>(items: &mut [T]) -> Result {
    for run in items.chunks_mut(RUN) {
        meter::tick(run.len())?;
        run.sort_unstable();
    }
    merge_runs(items, RUN, |left, right| Ok(left < right))
}

/// Summaries are comparable only within one of these.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Number,
    Text,
    ListFromNumber,
    ListFromText,
}

/// How many bytes all keys start with, if they are Strings. Paths and addresses often share more than a summary.
fn shared_prefix(keys: &List) -> Result<usize> {
    /// Longer prefixes are rare, and would have to be paid for.
    const MOST: usize = 256;
    let Some(View::Text(first)) = keys.view(0) else { return Ok(0) };
    let mut shared = first.len().min(MOST);
    for index in 1..keys.len() {
        meter::tick(1)?;
        let Some(View::Text(key)) = keys.view(index) else { return Ok(0) };
        if shared > 0 && !key.as_bytes().starts_with(&first.as_bytes()[..shared]) {
            shared = first.bytes().zip(key.bytes()).take_while(|(left, right)| left == right).count();
        }
    }
    Ok(shared)
}

/// A number that is less for one key than for another of its class only if that key is less. That of a String
/// starts after `skipped` bytes.
#[inline(always)]
fn summary(key: View<'_>, skipped: usize) -> Result<Option<(Class, u64)>> {
    let of_float = |number: f64| {
        // Adding zero makes -0.0 the same as 0.0.
        let bits = (number + 0.0).to_bits();
        if number.is_nan() { Err(unordered()) } else { Ok(if number < 0.0 { !bits } else { bits | 1 << 63 }) }
    };
    let of_text = |text: &str| {
        let rest = &text.as_bytes()[skipped..];
        rest.first_chunk().map_or_else(
            || rest.iter().rfold(0, |sum, &byte| sum >> 8 | u64::from(byte) << 56),
            |&bytes| u64::from_be_bytes(bytes),
        )
    };
    let (first, [number, text]) = match key {
        View::List(list) => (list.view(0), [Class::ListFromNumber, Class::ListFromText]),
        _ => (Some(key), [Class::Number, Class::Text]),
    };
    Ok(match first {
        Some(View::Integer(first)) => Some((number, of_float(first as f64)?)),
        Some(View::Float(first)) => Some((number, of_float(first)?)),
        Some(View::Text(first)) => Some((text, of_text(first))),
        _ => None,
    })
}

/// The summary of a key, and its index.
type Rank = (u64, usize);

/// Sorts ranks by new summaries, which are 0 for all unless the keys are of one class.
fn rank_by<'a>(ranks: &mut [Rank], skipped: usize, key: impl Fn(usize) -> Option<View<'a>>) -> Result {
    let (mut common, mut uniform) = (None, true);
    for rank in ranks.iter_mut() {
        meter::tick(1)?;
        let (class, summary) = key(rank.1).map_or(Ok(None), |key| summary(key, skipped))?.unzip();
        uniform &= class.is_some_and(|class| *common.get_or_insert(class) == class);
        rank.0 = summary.unwrap_or(0);
    }
    if !uniform {
        ranks.iter_mut().for_each(|rank| rank.0 = 0);
    }
    sort_plainly(ranks)
}

/// Ranks tied keys by their second items, if they are Lists that start with the same Integer or String.
fn break_ties(tied: &mut [Rank], keys: &List) -> Result {
    let item =
        |index, column| if let Some(View::List(key)) = keys.view(index) { key.view(column) } else { None };
    for pair in tied.windows(2) {
        meter::tick(1)?;
        match (item(pair[0].1, 0), item(pair[1].1, 0)) {
            _ if pair.iter().any(|rank| item(rank.1, 1).is_none()) => return Ok(()),
            (Some(View::Integer(left)), Some(View::Integer(right))) if left == right => {}
            (Some(View::Text(left)), Some(View::Text(right))) if left.as_ref().equals(right.as_ref())? => {}
            _ => return Ok(()),
        }
    }
    rank_by(tied, 0, |index| item(index, 1))
}

/// The key of a Map that stands for just the values that equal this one, if there is such a key.
#[inline]
fn as_key(value: &Value) -> Option<Key> {
    match value.view() {
        View::Float(number) if number as i64 as f64 == number && number < i64::MAX as f64 => {
            Some((number as i64).into())
        }
        _ => value.get().cloned(),
    }
}

words! {
    /// Puts numbers, Strings or Lists in ascending order. Equal items keep their order.
    ["sort"] "l -- l" .bench(W)
    example "[ 3 1.5 2 ] sort" => "[ 1.5 ::  2 ::  3 :: ]" example "[ :b :B :a ] sort" => "[ B ::  a ::  b :: ]";
    fn sort(list: List) -> Result<List> {
        let Items::Integers(integers) = list.items() else { return sort_by_keys(list.clone(), list) };
        // Fuel is charged in the same steps as in the general way, which also makes one copy.
        let mut sorted = List::with_capacity(Tag::Integers, integers.len())?;
        pay(integers.len())?;
        sorted.extend(&list)?;
        sorted.items_mut::<i64>().map_or(Ok(()), sort_plainly)?;
        Ok(sorted)
    }

    /// The end of `sort.by`, with one key for each item.
    [] "keys l -- l";
    fn sort_by_keys(keys: List, list: List) -> Result<List> {
        let mut ranks = Metered::default();
        ranks.reserve(keys.len())?;
        pay(keys.len())?;
        (0..keys.len()).try_for_each(|index| meter::tick(1).and_then(|()| ranks.push((0, index))))?;
        rank_by(&mut ranks, shared_prefix(&keys)?, |index| keys.view(index))?;
        let less = |(_, left): Rank, (_, right): Rank| {
            let order = match keys.items() {
                Items::Values(keys) => keys[left].order(&keys[right]),
                _ => keys.get(left).zip(keys.get(right)).map_or(Ok(None), |(left, right)| left.order(&right)),
            };
            order?.map(Ordering::is_lt).ok_or_else(unordered)
        };
        let ties = |left: &Rank, right: &Rank| left.0 == right.0;
        for tied in ranks.chunk_by_mut(ties).filter(|tied| tied.len() > 1) {
            break_ties(tied, &keys)?;
            tied.chunk_by_mut(ties).try_for_each(|tied| merge_runs(tied, 1, less))?;
        }
        list.pick(ranks.iter().map(|&(_, index)| index))
    }

    /// Keeps the first of equal items.
    ["unique"] "l -- l" .bench(W)
    example "[ 1 :a 1.0 [ 2 ] :a [ 2 ] ] unique" => "[ 1 ::  a ::  [ 2 :: ] :: ]";
    fn unique(list: List) -> Result<List> {
        let (hasher, mut seen, mut kept) = (RandomState::default(), Map::new(Role::Plain)?, List::default());
        let mut seen_keys = Map::new(Role::Plain)?;
        'items: for item in list.iter() {
            if let Some(key) = as_key(&item) {
                meter::work(1).and_then(|()| key.pay())?;
                let known = seen_keys.len();
                if seen_keys.insert(key, Value::NONE)? < known {
                    continue;
                }
            } else if let Some(hash) = item.fingerprint(&hasher)? {
                // Unequal items with one fingerprint take the keys that follow it.
                let mut key = hash.cast_signed();
                while let Some(earlier) = seen.get(&Key::from(key)) {
                    if earlier.equals(&item)? {
                        continue 'items;
                    }
                    key = key.wrapping_add(1);
                }
                seen.insert(key.into(), item.clone())?;
            }
            kept.push(item)?;
        }
        Ok(kept)
    }
}
