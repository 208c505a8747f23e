//! Passes over as much as a guest can hold, in strides with a look at the interrupt between them.
//!
//! They cost no fuel, which their callers pay. What fits one stride is never polled.

use std::ops::Range;

use crate::meter;
use crate::signal::Result;

/// Bytes or items in a stride. Even copying so many entries to fresh pages takes only a few milliseconds.
pub const STRIDE: usize = 1 << 18;

/// The positions below `len`, a stride at a time.
#[inline]
pub fn over(len: usize) -> impl DoubleEndedIterator<Item = Result<Range<usize>>> {
    (0..len.div_ceil(STRIDE)).map(move |index| {
        let start = index * STRIDE;
        if start > 0 { meter::poll() } else { Ok(()) }.map(|()| start..len.min(start + STRIDE))
    })
}

/// The strides of a text, which hold whole characters, each with its offset.
#[inline]
fn of_text(text: &str) -> impl DoubleEndedIterator<Item = Result<(usize, &str)>> {
    over(text.len()).map(move |stride| {
        let Range { start, end } = stride?;
        let start = text.floor_char_boundary(start);
        Ok((start, &text[start..text.floor_char_boundary(end)]))
    })
}

/// Where `search` first succeeds, or the length of the text.
#[inline(always)]
pub fn seek(text: &str, search: impl Fn(&str) -> Option<usize>) -> Result<usize> {
    #[cold]
    fn further(text: &str, search: &dyn Fn(&str) -> Option<usize>) -> Result<usize> {
        let found = |stride: Result<_>| stride.map(|(start, part)| Some(start + search(part)?)).transpose();
        of_text(text).skip(1).find_map(found).unwrap_or(Ok(text.len()))
    }
    match search(&text[..text.floor_char_boundary(STRIDE)]) {
        Some(at) => Ok(at),
        None if text.len() <= STRIDE => Ok(text.len()),
        None => further(text, &search),
    }
}

/// Where the run at the end of a text starts whose characters are all `in_run`.
pub fn final_run(text: &str, in_run: impl Fn(char) -> bool) -> Result<usize> {
    for stride in of_text(text).rev() {
        let (start, part) = stride?;
        if let kept @ 1.. = part.trim_end_matches(&in_run).len() {
            return Ok(start + kept);
        }
    }
    Ok(0)
}

/// As [`str::trim_ascii`].
#[inline(always)]
pub fn trim_ascii(text: &str) -> Result<&str> {
    #[cold]
    fn long(text: &str) -> Result<&str> {
        let text = &text[seek(text, |part| part.find(|next: char| !next.is_ascii_whitespace()))?..];
        Ok(&text[..final_run(text, |last| last.is_ascii_whitespace())?])
    }
    if text.len() <= STRIDE { Ok(text.trim_ascii()) } else { long(text) }
}

fn sum(bytes: &[u8], count: impl Fn(&[u8]) -> usize) -> Result<usize> {
    over(bytes.len()).map(|stride| Ok(count(&bytes[stride?]))).sum()
}

pub fn count_characters(text: &str) -> Result<usize> {
    sum(text.as_bytes(), bytecount::num_chars)
}

/// The number, from 1, of the line that the end of a text lies in.
pub fn last_line(text: &str) -> Result<usize> {
    Ok(1 + sum(text.as_bytes(), |part| bytecount::count(part, b'\n'))?)
}

/// The order of two texts.
#[inline(always)]
pub fn order(left: &[u8], right: &[u8]) -> Result<std::cmp::Ordering> {
    #[cold]
    fn long(left: &[u8], right: &[u8]) -> Result<std::cmp::Ordering> {
        for stride in over(left.len().min(right.len())) {
            let stride = stride?;
            let order = left[stride.clone()].cmp(&right[stride]);
            if order.is_ne() {
                return Ok(order);
            }
        }
        Ok(left.len().cmp(&right.len()))
    }
    if left.len() <= STRIDE { Ok(left.cmp(right)) } else { long(left, right) }
}

/// Whether two texts are equal.
#[inline(always)]
pub fn same(left: &[u8], right: &[u8]) -> Result<bool> {
    Ok(left.len() == right.len()
        && if left.len() <= STRIDE { left == right } else { order(left, right)?.is_eq() })
}

#[cfg(test)]
#[test]
fn a_pass_gives_what_one_without_strides_does() {
    for len in [0, 1, STRIDE / 3, STRIDE - 1, STRIDE, STRIDE + 1, 2 * STRIDE] {
        let (blank, filler) = (" \n".repeat(len / 2), "€".repeat(len));
        let text = [&blank, "a", &filler, "b", &blank].concat();
        assert_eq!(seek(&text, |part| part.find('b')).ok(), text.find('b'));
        assert_eq!(seek(&text, |part| part.find('c')).ok(), Some(text.len()));
        assert_eq!(final_run(&text, |last| last != 'a').ok(), Some(blank.len() + 1));
        assert!(trim_ascii(&text).ok() == Some(text.trim_ascii()));
        assert_eq!(trim_ascii(&blank).ok(), Some(""));
        assert_eq!(count_characters(&text).ok(), Some(text.chars().count()));
        assert_eq!(last_line(&text).ok(), Some(text.split('\n').count()));
        for other in [text.clone(), text.replace('b', "c"), text.replace('a', "A"), text.clone() + "!"] {
            assert_eq!(order(text.as_bytes(), other.as_bytes()).ok(), Some(text.cmp(&other)));
            assert_eq!(same(other.as_bytes(), text.as_bytes()).ok(), Some(text == other));
        }
    }
}
