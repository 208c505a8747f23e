//! Counting references, and freeing values of any depth without deep recursion.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::block::Block;
use super::list::Of;
use super::{Json, Lambda, Map, Name, Tag, Text, Value};
use crate::meter;

/// How deep freeing recurses before it puts blocks aside for later.
const FREE_DEPTH: u32 = 24;

/// A block put aside keeps the link to the next one in its count, with that one's tag in the top byte.
const TAG_SHIFT: u32 = 56;

/// How many Strings a reader remembers, so that a text that repeats itself stores them once.
const RECENT: usize = 256;

/// Blocks freed, or left unfreed, between two looks at whether the run is abandoned.
const FREE_STRIDE: i32 = 1 << 14;

/// A thread's progress in freeing.
struct Freeing {
    depth: Cell<u32>,
    /// The newest block put aside.
    aside: Cell<u64>,
    /// Blocks to free before the next look. Below 0, it counts those that an abandoned run has left unfreed.
    unwatched: Cell<i32>,
}

thread_local! {
    static FREEING: Freeing =
        const { Freeing { depth: Cell::new(0), aside: Cell::new(0), unwatched: Cell::new(FREE_STRIDE) } };
}

impl Freeing {
    /// Counts a block, and says whether it is still worth freeing.
    #[inline]
    fn goes_on(&self) -> bool {
        self.unwatched.update(|left| left - 1);
        self.unwatched.get() > 0 || self.look()
    }

    #[cold]
    fn look(&self) -> bool {
        if self.unwatched.get() % FREE_STRIDE == 0 {
            self.unwatched.set(if meter::is_abandoned() { 0 } else { FREE_STRIDE });
        }
        self.unwatched.get() > 0
    }
}

impl Value {
    #[inline]
    fn count(&self) -> Option<*mut u64> {
        (self.tag() as u8 >= Tag::Long as u8)
            .then(|| std::ptr::with_exposed_provenance_mut(self.bits as usize))
    }

    /// Whether copies of this value need no count.
    #[inline]
    pub fn is_uncounted(&self) -> bool {
        // SAFETY: a live block starts with its count.
        self.count().is_none_or(|count| unsafe { *count } == 0)
    }

    /// Whether this is the only reference to a block, so that a change needs no copy.
    #[inline]
    pub fn is_unique(&self) -> bool {
        // SAFETY: a live block starts with its count.
        self.count().is_some_and(|count| unsafe { *count } == 1)
    }

    /// Takes a value out of its container for a moment. One that has no block can stay there too.
    #[inline]
    pub fn lift(&mut self) -> Self {
        if self.count().is_some() { self.take() } else { self.clone() }
    }

    /// Takes the place of a vacant value. It goes word by word: a processor stalls on a wider copy of a value
    /// that has just been made, which costs as much as a small word's work.
    #[inline(always)]
    pub fn fill(&mut self, value: Self) {
        let [head, bits] = std::mem::ManuallyDrop::new(value).words();
        // SAFETY: the fields are ours to write, and they take over the count of `value`.
        unsafe {
            (&raw mut self.head).write_volatile(head);
            (&raw mut self.bits).write_volatile(bits);
        }
    }

    /// Frees a block whose last reference is gone, or leaks it once the run is abandoned.
    ///
    /// # Safety
    ///
    /// The tag and address must be those of such a block.
    #[inline(never)]
    pub unsafe fn free(tag: Tag, address: u64) {
        // SAFETY: the caller's promise is passed on.
        meter::local(&FREEING, |freeing| unsafe { Self::free_within(tag, address, freeing) });
    }

    /// # Safety
    ///
    /// As for [`Value::free`], and `freeing` must be this thread's.
    #[inline]
    unsafe fn free_within(tag: Tag, address: u64, freeing: &Freeing) {
        if !freeing.goes_on() {
            return;
        }
        let Freeing { depth: level, aside, .. } = freeing;
        let depth = level.get();
        let link = |address: u64| std::ptr::with_exposed_provenance_mut::<u64>(address as usize);
        // SAFETY: nothing refers to these blocks, so their counts are free to hold links. Addresses leave
        // the top byte clear, and the tag that comes back out of it is the one that went in.
        unsafe {
            if depth == FREE_DEPTH {
                link(address).write(aside.replace(address | (tag as u64) << TAG_SHIFT));
                return;
            }
            level.set(depth + 1);
            Self::free_now(tag, address);
            while depth == 0 && aside.get() != 0 {
                let (tag, address) = (aside.get() >> TAG_SHIFT, aside.get() & ((1 << TAG_SHIFT) - 1));
                aside.set(link(address).read());
                Self::free_now(std::mem::transmute::<u8, Tag>(tag as u8), address);
            }
        }
        level.set(depth);
    }

    /// # Safety
    ///
    /// As for [`Value::free`].
    #[inline]
    unsafe fn free_now(tag: Tag, address: u64) {
        // SAFETY: each tag is freed with the shape that claims it.
        unsafe {
            match tag {
                Tag::Long => Block::<Text>::free(address),
                Tag::Bools => Block::<Of<bool>>::free(address),
                Tag::Integers => Block::<Of<i64>>::free(address),
                Tag::Floats => Block::<Of<f64>>::free(address),
                Tag::Values => Block::<Of<Self>>::free(address),
                Tag::Map => Block::<Map>::free(address),
                Tag::Lambda | Tag::Context => Block::<Lambda>::free(address),
                Tag::Call | Tag::Ptr => Block::<Name>::free(address),
                Tag::Json => Block::<Json>::free(address),
                _ => unreachable!("{tag:?} is not counted"),
            }
        }
    }
}

impl Clone for Value {
    #[inline]
    fn clone(&self) -> Self {
        // SAFETY: a block that is counted belongs to this thread, and the copy gets the new count.
        unsafe {
            if let Some(count) = self.count().filter(|&count| *count != 0) {
                *count += 1;
            }
            Self::from_words(self.head, self.bits)
        }
    }
}

impl Drop for Value {
    #[inline]
    fn drop(&mut self) {
        let Some(count) = self.count() else { return };
        // SAFETY: a block that is counted belongs to this thread, and we hold one of its counts.
        unsafe {
            match *count {
                0 => {}
                1 => Self::free(self.tag(), self.bits),
                _ => *count -= 1,
            }
        }
    }
}

/// Where a reader puts its constants: those of a shared program stop being counted, and die with this.
pub struct Constants {
    shared: Option<Vec<Value>>,
    indices: usize,
    /// Some long Strings that are kept for sharing, by their hash.
    recent: Vec<Text>,
}

impl Constants {
    /// For code that belongs to one machine, whose constants are ordinary values.
    pub fn owned() -> Self {
        Self { shared: None, indices: 0, recent: Vec::new() }
    }

    /// # Safety
    ///
    /// This must outlive every copy of what it keeps. Before a constant reaches another thread, all its parts
    /// must have been kept too, since a count is not atomic.
    pub unsafe fn shared() -> Self {
        Self { shared: Some(Vec::new()), indices: 0, recent: vec![Text::EMPTY; RECENT] }
    }

    /// For shared constants, a small number that is different each time.
    pub fn next_shared_index(&mut self) -> Option<usize> {
        self.indices += 1;
        self.shared.is_some().then_some(self.indices - 1)
    }

    /// Keeps a String, or gives the equal one that was kept lately.
    #[inline(always)]
    pub fn keep_text(&mut self, text: Text) -> Text {
        if self.shared.is_none() || text.as_ref().is_uncounted() { text } else { self.keep_long_text(text) }
    }

    fn keep_long_text(&mut self, text: Text) -> Text {
        let index = FixedState::default().hash_one(&text) as usize % RECENT;
        if self.recent[index] != text {
            self.recent[index] = self.keep(text);
        }
        self.recent[index].clone()
    }

    /// Keeps a new value, all of whose parts were kept before.
    pub fn keep<T: AsRef<Value>>(&mut self, constant: T) -> T {
        let value = constant.as_ref();
        if let Some((kept, count)) = self.shared.as_mut().zip(value.count()).filter(|_| !value.is_uncounted())
        {
            // SAFETY: the block is live and ours. Its copies are harmless until we free it.
            unsafe { *count = 0 };
            kept.push(value.clone());
        }
        constant
    }
}

impl Drop for Constants {
    fn drop(&mut self) {
        self.recent.clear();
        // Containers go first, since dropping one looks at the counts of its parts.
        for value in self.shared.take().into_iter().flatten().rev() {
            // SAFETY: only blocks are kept, and whoever made us shared promised that no copy is left.
            unsafe { value.count().unwrap_unchecked().write(1) };
        }
    }
}

impl AsRef<Self> for Value {
    fn as_ref(&self) -> &Self {
        self
    }
}
