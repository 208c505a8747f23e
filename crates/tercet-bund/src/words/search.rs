//! Searching in Strings, and comparing them.

use foldhash::HashMap;
use memchr::memmem::Finder;

use super::declare::words;
use super::strings::{offset, trimmed};
use crate::meter::{self, Metered};
use crate::signal::{Kind, Result};
use crate::strides;
use crate::value::{Builder, List, Text, Value, characters, pieces};

/// Bytes searched between two looks at the meter.
const WINDOW: usize = 1 << 16;

/// Something to look for.
enum Needle<'a> {
    /// Spares the setting up that a longer one needs.
    Byte(u8),
    Bytes(&'a Finder<'a>),
    /// Longer than a window. Setting up a `Finder` for it could not be interrupted.
    Long(&'a [u8]),
}

/// Where `needle` first occurs, by Karp and Rabin's rolling hash. Its base is random, so no text can slow it.
#[cold]
fn find_long(needle: &[u8], text: &[u8]) -> Result<Option<usize>> {
    const PRIME: u64 = (1 << 61) - 1;
    let times_plus = |left: u64, right: u64, more: u64| {
        let wide = u128::from(left) * u128::from(right) + u128::from(more);
        let folded = (wide as u64 & PRIME) + (wide >> 61) as u64;
        folded.min(folded.wrapping_sub(PRIME))
    };
    let Some(last) = text.len().checked_sub(needle.len()) else { return Ok(None) };
    let (base, mut wanted, mut hash, mut leaving) = (fastrand::u64(256..PRIME), 0, 0, PRIME - 1);
    for (&of_needle, &of_text) in needle.iter().zip(text) {
        meter::tick(1)?;
        (wanted, hash) = (times_plus(wanted, base, of_needle.into()), times_plus(hash, base, of_text.into()));
        leaving = times_plus(leaving, base, 0);
    }
    for start in 0..=last {
        if hash == wanted && strides::same(needle, &text[start..][..needle.len()])? {
            return meter::work_on_text(start % WINDOW + needle.len()).map(|()| Some(start));
        }
        if (start + 1) % WINDOW == 0 {
            meter::work_on_text(WINDOW)?;
        }
        let entering = text.get(start + needle.len()).map_or(0, |&byte| byte.into());
        hash = times_plus(hash, base, times_plus(leaving, text[start].into(), entering));
    }
    meter::work_on_text(last % WINDOW + needle.len()).map(|()| None)
}

impl Needle<'_> {
    /// Lends the needle for `part` to `search`.
    #[inline]
    fn with<T>(part: &str, search: impl FnOnce(Needle<'_>) -> Result<T>) -> Result<T> {
        meter::work_on_text(part.len())?;
        let finder;
        search(match part.as_bytes() {
            &[byte] => Needle::Byte(byte),
            bytes if bytes.len() > WINDOW => Needle::Long(bytes),
            bytes => {
                finder = Finder::new(bytes);
                Needle::Bytes(&finder)
            }
        })
    }

    /// The text before and after the first occurrence. It pays for the bytes that it passes.
    #[inline]
    fn cut<'t>(&self, text: &'t str) -> Result<Option<(&'t str, &'t str)>> {
        let len = match self {
            Self::Byte(_) => 1,
            Self::Bytes(finder) => finder.needle().len(),
            Self::Long(needle) => {
                return Ok(
                    find_long(needle, text.as_bytes())?.map(|at| (&text[..at], &text[at + needle.len()..]))
                );
            }
        };
        let mut start = 0;
        loop {
            let end = text.len().min(start + WINDOW + len);
            let window = &text.as_bytes()[start..end];
            let found = match self {
                Self::Byte(byte) => memchr::memchr(*byte, window),
                Self::Bytes(finder) => finder.find(window),
                Self::Long(_) => unreachable!("it was searched for above"),
            };
            meter::work_on_text(found.map_or(window.len(), |at| at + len))?;
            match found {
                Some(at) => return Ok(Some((&text[..start + at], &text[start + at + len..]))),
                None if end == text.len() => return Ok(None),
                None => start += WINDOW,
            }
        }
    }
}

fn cut<'t>(part: &str, text: &'t str) -> Result<Option<(&'t str, &'t str)>> {
    /// A text so short is searched sooner than a `Finder` is set up.
    const SHORT: usize = 63;
    if part.len() > text.len() {
        Ok(None)
    } else if text.len() <= SHORT {
        meter::work_on_text(text.len())?;
        let found = memchr::memmem::find(text.as_bytes(), part.as_bytes());
        Ok(found.map(|at| (&text[..at], &text[at + part.len()..])))
    } else {
        Needle::with(part, |needle| needle.cut(text))
    }
}

/// Hands over each piece that a separator ends, at a unit of fuel each, and gives the one that is left.
#[inline]
fn each_piece<'t>(
    separator: &str,
    mut rest: &'t str,
    mut take: impl FnMut(&str) -> Result,
) -> Result<&'t str> {
    Needle::with(separator, |needle| {
        while let Some((piece, after)) = needle.cut(rest)? {
            meter::work(1)?;
            take(piece)?;
            rest = after;
        }
        Ok(rest)
    })
}

/// What follows a match, at the start of `text`, of a pattern with no `*`.
fn after_match<'t>(pattern: &str, text: &'t str) -> Result<Option<&'t str>> {
    let mut rest = text.chars();
    for wanted in characters(pattern) {
        let wanted = wanted?;
        if rest.next().is_none_or(|found| found != wanted && wanted != '?') {
            return Ok(None);
        }
    }
    Ok(Some(rest.as_str()))
}

/// What follows the first match, anywhere in `text`, of a pattern with no `*`.
fn after_first_match<'t>(pattern: &str, text: &'t str) -> Result<Option<&'t str>> {
    let has_wildcards = cut("?", pattern)?.is_some();
    if !has_wildcards {
        return Ok(cut(pattern, text)?.map(|(_, after)| after));
    }
    let mut starts = text.char_indices().take_while(|&(start, _)| text.len() - start >= pattern.len());
    starts.find_map(|(start, _)| after_match(pattern, &text[start..]).transpose()).transpose()
}

/// The edit distance by Myers's bit-vector method, which does 64 rows of the usual table at once.
fn edit_distance(rows: &Text, columns: &Text) -> Result<usize> {
    // For each column, how much its cell exceeds the one to its left, in the last row done.
    let mut rises = Metered::default();
    rises.reserve(columns.char_count())?;
    for stride in strides::over(columns.char_count()) {
        rises.extend(stride?.map(|_| 1_i8))?;
    }
    let mut unseen = rows.chars();
    while !unseen.as_str().is_empty() {
        meter::work(64)?;
        let (mut ascii, mut others, mut last) = ([0_u64; 128], HashMap::default(), 0);
        for (row, character) in unseen.by_ref().take(64).enumerate() {
            last = 1 << row;
            *ascii.get_mut(character as usize).unwrap_or_else(|| others.entry(character).or_default()) |=
                last;
        }
        let (mut up, mut down) = (u64::MAX, 0);
        for (character, rise) in characters(columns).zip(rises.iter_mut()) {
            let character = character?;
            let same = *ascii.get(character as usize).or_else(|| others.get(&character)).unwrap_or(&0);
            let (vertical, same) = (same | down, same | u64::from(*rise < 0));
            let horizontal = ((same & up).wrapping_add(up) ^ up) | same;
            let (right_up, right_down) = (down | !(horizontal | up), up & horizontal);
            let above =
                std::mem::replace(rise, i8::from(right_up & last != 0) - i8::from(right_down & last != 0));
            let (right_up, right_down) =
                (right_up << 1 | u64::from(above > 0), right_down << 1 | u64::from(above < 0));
            (up, down) = (right_down | !(vertical | right_up), right_up & vertical);
        }
    }
    Ok(rows.char_count().saturating_add_signed(rises.iter().map(|&rise| isize::from(rise)).sum()))
}

words! {
    /// The pieces between the separators, empty ones too. An empty separator gives the characters.
    ["string.split"] "sep s -- l"
    example r#""," "a,,b" string.split"# => "[ a ::   ::  b :: ]" example r#""" "né" string.split"# => "[ n ::  é :: ]";
    fn split(separator: Text, text: Text) -> Result<List> {
        if separator.is_empty() {
            return List::collect(text.chars().map(|one| Text::new(one.encode_utf8(&mut [0; 4])).map(Value::from)));
        }
        let mut list = List::default();
        let mut keep = |piece: &str| list.push(Text::new(piece)?.into());
        each_piece(&separator, &text, &mut keep).and_then(keep)?;
        Ok(list)
    }

    /// The lines, each trimmed. A final line end adds none.
    ["string.tokenize.lines", "lines"] "s -- l" .bench(S)
    example r#"" a \r\nb\n" lines"# => "[ a ::  b :: ]";
    fn lines(text: Text) -> Result<List> {
        let mut list = List::default();
        let mut keep = |line: &str| list.push(Text::new(trimmed(line)?)?.into());
        let last = each_piece("\n", &text, &mut keep)?;
        if !last.is_empty() {
            keep(last)?;
        }
        Ok(list)
    }

    /// Replaces every occurrence of old, from left to right.
    ["string.replace"] "old new s -- s"
    example ":aa :b :aaaaa string.replace" => "bba";
    fn replace(old: Text, new: Text, text: Text) -> Result<Text> {
        if old.is_empty() {
            return Err(Kind::Value.fault("the text to replace is empty").help("write `old new s string.replace`"));
        }
        let mut result = Builder::new();
        let last = each_piece(&old, &text, |piece| result.push_str(piece).and_then(|()| result.push_text(&new)))?;
        if last.len() == text.len() {
            return Ok(text);
        }
        result.push_str(last)?;
        result.finish()
    }

    /// The position of the first occurrence, or 0 if there is none.
    ["string.find"] "part s -- n"
    example ":l :héllo string.find :z :héllo string.find" => "3 0";
    fn find(part: Text, text: Text) -> Result<i64> {
        let Some((before, _)) = cut(&part, &text)? else { return Ok(0) };
        pieces(before).try_fold(1, |position, piece| Ok(position + piece?.chars().count() as i64))
    }

    /// Whether part occurs in s.
    ["string.contains"] "part s -- b"
    example ":ell :hello string.contains" => "true";
    fn contains(part: Text, text: Text) -> Result<bool> {
        Ok(cut(&part, &text)?.is_some())
    }

    /// Whether s starts with part.
    ["string.prefix"] "part s -- b" .bench(S)
    example ":he :hello string.prefix" => "true";
    fn has_prefix(part: Text, text: Text) -> Result<bool> {
        let len = part.len().min(text.len());
        meter::work_on_text(len)?;
        strides::same(part.as_bytes(), &text.as_bytes()[..len])
    }

    /// Whether s ends with part.
    ["string.suffix"] "part s -- b" .bench(S)
    example ":he :hello string.suffix" => "false";
    fn has_suffix(part: Text, text: Text) -> Result<bool> {
        let len = part.len().min(text.len());
        meter::work_on_text(len)?;
        strides::same(part.as_bytes(), &text.as_bytes()[text.len() - len..])
    }

    /// Whether the pattern matches the whole of s. `*` is any run of characters, and `?` any one.
    ["string.wildcard"] "pattern s -- b" .bench(S)
    example r#""*.b?nd" "main.bund" string.wildcard"# => "true";
    fn wildcard(pattern: Text, text: Text) -> Result<bool> {
        let Some((first, others)) = cut("*", &pattern)? else {
            return Ok(after_match(&pattern, &text)? == Some(""));
        };
        // Taking the first match of each part leaves the most room for those after it.
        let mut rest = after_match(first, &text)?;
        let last = each_piece("*", others, |part| {
            rest = rest.map_or(Ok(None), |rest| after_first_match(part, rest))?;
            Ok(())
        })?;
        let Some(rest) = rest else { return Ok(false) };
        let (held, wanted) = (strides::count_characters(rest)?, strides::count_characters(last)?);
        Ok(after_match(last, &rest[offset(rest, held.saturating_sub(wanted))?..])?.is_some())
    }

    /// How many characters must be inserted, removed or replaced to turn one String into the other.
    ["string.distance.levenshtein", "string.distance"] "s s -- n" .bench(W)
    example ":kitten :sitting string.distance" => "3";
    fn distance(first: Text, second: Text) -> Result<i64> {
        let (longer, shorter) = if first.len() < second.len() { (second, first) } else { (first, second) };
        edit_distance(&longer, &shorter).map(|distance| distance as i64)
    }
}
