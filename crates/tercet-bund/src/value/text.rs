//! Strings. A short one lies inside its value, so equal short Strings have equal words.
//!
//! ```text
//! | tag | length | 14 bytes, padded with zeros |
//! ```

use std::ops::Deref;

use super::block::{Block, Shape};
use super::{Tag, Tags, Value, subtype};
use crate::meter;
use crate::signal::Result;
use crate::strides;

const SHORT: usize = 14;

/// Bytes walked between two looks at the meter.
const PIECE: usize = 1 << 16;

/// A text in pieces that are quick to walk, each paid for as it is reached.
#[inline]
pub fn pieces(mut text: &str) -> impl Iterator<Item = Result<&str>> {
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let piece;
            (piece, text) =
                if text.len() <= PIECE { (text, "") } else { text.split_at(text.floor_char_boundary(PIECE)) };
            (!piece.is_empty()).then(|| meter::work_on_text(piece.len()).map(|()| piece))
        },
    )
}

/// The characters of a text, at a unit of fuel each.
pub fn characters(text: &str) -> impl Iterator<Item = Result<char>> {
    text.chars().map(|character| meter::work(1).map(|()| character))
}

subtype! {
    /// A String. Making or extending one pays for the bytes that are copied.
    Text: Tags::TEXTS
}

// SAFETY: only this shape claims `Long`, and `free` uses it for that tag.
unsafe impl Shape for Text {
    /// The number of characters.
    type Extra = usize;
    type Item = u8;

    #[inline]
    fn claims(tag: Tag) -> bool {
        tag == Tag::Long
    }
}

/// Up to 16 bytes as a little-endian number. Overlapping loads are several times faster than a copy.
#[inline(always)]
fn pack(bytes: &[u8]) -> u128 {
    let len = bytes.len();
    if let Some((low, high)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        u128::from(u64::from_le_bytes(*low)) | u128::from(u64::from_le_bytes(*high)) << (8 * (len - 8))
    } else if let Some((low, high)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        (u64::from(u32::from_le_bytes(*low)) | u64::from(u32::from_le_bytes(*high)) << (8 * (len - 4))).into()
    } else if len > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        (byte(0) | byte(len / 2) | byte(len - 1)).into()
    } else {
        0
    }
}

#[inline(always)]
fn count_characters(text: &str) -> usize {
    if text.is_ascii() { text.len() } else { bytecount::num_chars(text.as_bytes()) }
}

impl Text {
    pub const EMPTY: Self = Self(Value::scalar(Tag::Short, 0));

    #[inline(always)]
    pub fn new(text: &str) -> Result<Self> {
        match Self::short(text) {
            Some(short) => Ok(short),
            None => Self::copy_of(text),
        }
    }

    fn copy_of(text: &str) -> Result<Self> {
        if text.len() > PIECE {
            return Self::long([text, ""], 0);
        }
        let mut copy = Block::<Self>::allocate(Tag::Long, count_characters(text), text.len())?;
        meter::work_on_text(text.len())?;
        copy.block_mut::<Self>().extend_from_slice(text.as_bytes())?;
        Ok(Self(copy))
    }

    /// The String, if it needs no allocation.
    #[inline(always)]
    pub fn short(text: &str) -> Option<Self> {
        if text.len() <= SHORT { Some(Self::from_packed(pack(text.as_bytes()), text.len())) } else { None }
    }

    /// The String of the first `len` bytes, if it needs no allocation. It takes no branch on the length.
    ///
    /// # Safety
    ///
    /// Those bytes must be UTF-8.
    #[inline(always)]
    pub unsafe fn short_prefix(bytes: &[u8; 16], len: usize) -> Option<Self> {
        const MASKS: [u128; SHORT + 1] = {
            let (mut masks, mut len) = ([0; SHORT + 1], 0);
            while len <= SHORT {
                masks[len] = (1 << (8 * len)) - 1;
                len += 1;
            }
            masks
        };
        MASKS.get(len).map(|mask| Self::from_packed(u128::from_le_bytes(*bytes) & mask, len))
    }

    #[inline]
    fn from_packed(bytes: u128, len: usize) -> Self {
        let whole = bytes << 16 | (len as u128) << 8 | Tag::Short as u128;
        // SAFETY: a short String holds no count.
        Self(unsafe { Value::from_words(whole as u64, (whole >> 64) as u64) })
    }

    #[inline]
    pub(super) fn packed(&self) -> u128 {
        (u128::from(self.0.bits) << 64 | u128::from(self.0.head)) >> 16
    }

    fn long(parts: [&str; 2], spare: usize) -> Result<Self> {
        let capacity = (parts[0].len() + parts[1].len()).saturating_add(spare);
        let mut text = Self(Block::<Self>::allocate(Tag::Long, 0, capacity)?);
        parts.into_iter().try_for_each(|part| text.append(part))?;
        Ok(text)
    }

    /// Adds to a long String that has one owner.
    #[inline]
    fn append(&mut self, text: &str) -> Result {
        let block = self.0.block_mut::<Self>();
        if let &[byte] = text.as_bytes() {
            return block.push(byte).map(|()| *block.parts_mut().0 += 1);
        }
        block.reserve(text.len())?;
        for piece in pieces(text) {
            let piece = piece?;
            block.extend_from_slice(piece.as_bytes())?;
            *block.parts_mut().0 += count_characters(piece);
        }
        Ok(())
    }

    /// Appends in place, or to a copy if the String is shared.
    #[inline]
    pub fn push_str(&mut self, text: &str) -> Result {
        let len = self.len();
        if text.is_empty() {
            return Ok(());
        } else if self.0.is_unique() {
            return self.append(text);
        } else if len + text.len() <= SHORT {
            *self = Self::from_packed(self.packed() | pack(text.as_bytes()) << (8 * len), len + text.len());
        } else {
            *self = Self::long([self, text], if len <= SHORT { SHORT } else { 0 })?;
        }
        Ok(())
    }

    /// This String followed by the other, if that needs no allocation.
    #[inline(always)]
    pub fn joined_if_short(&self, other: &Self) -> Option<Self> {
        let (len, both_short) = (self.short_len(), self.0.tag() == Tag::Short && other.0.tag() == Tag::Short);
        if both_short && len + other.short_len() <= SHORT {
            return Some(Self::from_packed(
                self.packed() | other.packed() << (8 * len),
                len + other.short_len(),
            ));
        }
        None
    }

    /// As `==`, with looks at the interrupt.
    #[inline(always)]
    pub fn is_same(&self, other: &Self) -> Result<bool> {
        Ok(self.0.is(other.0.words())
            || self.0.tag() == Tag::Long && strides::same(self.as_bytes(), other.as_bytes())?)
    }

    /// Makes room for so many more bytes, if the String has a block of its own.
    pub fn reserve(&mut self, more: usize) -> Result {
        if self.0.is_unique() { self.0.block_mut::<Self>().reserve(more) } else { Ok(()) }
    }

    /// The String with its letters in upper or lower case, if it is all ASCII.
    #[inline]
    pub fn to_ascii_case(&self, upper: bool) -> Option<Result<Self>> {
        let first = if upper { b'a' } else { b'A' };
        let change = |byte: u8| if byte.wrapping_sub(first) < 26 { byte ^ 0x20 } else { byte };
        if self.char_count() != self.len() {
            return None;
        }
        if self.0.tag() == Tag::Short {
            let mut bytes = self.packed().to_le_bytes();
            bytes.iter_mut().for_each(|byte| *byte = change(*byte));
            return Some(Ok(Self::from_packed(u128::from_le_bytes(bytes), self.len())));
        }
        Some(Block::<Self>::allocate(Tag::Long, self.len(), self.len()).and_then(|mut changed| {
            for piece in pieces(self) {
                changed.block_mut::<Self>().extend(piece?.bytes().map(change))?;
            }
            Ok(Self(changed))
        }))
    }

    pub fn push(&mut self, character: char) -> Result {
        self.push_str(character.encode_utf8(&mut [0; 4]))
    }

    /// The String `times` over. Its memory is asked for before any work is done.
    pub fn repeat(&self, times: usize) -> Result<Self> {
        let total = self.len().saturating_mul(times);
        if total <= SHORT {
            return Self::new(&self.as_str().repeat(if total == 0 { 0 } else { times }));
        }
        let mut result = Self::long(["", ""], total)?;
        // Whole runs of copies, so that a tiny String is not copied, and paid for, one at a time.
        let run = self.as_str().repeat((4096 / self.len()).min(times));
        let run = if run.is_empty() { self.as_str() } else { &run };
        while result.len() < total {
            result.append(&run[..run.len().min(total - result.len())])?;
        }
        Ok(result)
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        let bytes = if self.0.tag() == Tag::Short {
            // SAFETY: a value is 16 plain bytes, and the length is at most `SHORT`.
            unsafe {
                std::slice::from_raw_parts(std::ptr::from_ref(self).cast::<u8>().add(2), self.short_len())
            }
        } else {
            self.0.block::<Self>().items()
        };
        // SAFETY: only whole characters are ever stored.
        unsafe { str::from_utf8_unchecked(bytes) }
    }

    #[inline]
    fn short_len(&self) -> usize {
        usize::from((self.0.head >> 8) as u8)
    }

    /// The number of code points, in constant time.
    #[inline]
    pub fn char_count(&self) -> usize {
        if self.0.tag() == Tag::Long {
            return *self.0.block::<Self>().extra();
        }
        let (bytes, top_bits) = (self.packed(), u128::from_le_bytes([0x80; 16]));
        let continuations = bytes & !(bytes << 1) & top_bits;
        self.short_len() - if continuations == 0 { 0 } else { continuations.count_ones() as usize }
    }
}

impl Deref for Text {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl std::fmt::Display for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self)
    }
}

impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0.is(other.0.words()) || self.0.tag() == Tag::Long && self.as_str() == other.as_str()
    }
}

impl Eq for Text {}

impl std::hash::Hash for Text {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.as_str().hash(state);
    }
}
