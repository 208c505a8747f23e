//! The index of a large Map: open addressing over 32-bit slots, at most half of them in use.
//!
//! A slot holds a position together with some bits of the key's hash, so a lookup touches one line of the index and
//! one entry. A general hash table keeps those apart, which costs a third cache miss and twice the memory.
//!
//! ```text
//! | bits of the hash | 1 | position |    the last two fill the bits that number the slots
//! ```

use foldhash::quality::RandomState;
use tercet_core::Limit;

use crate::meter::Held;
use crate::signal::Result;
use crate::strides;

const EMPTY: u32 = 0;

/// A search goes on past it, and a new key may take it.
const REMOVED: u32 = 1;

pub struct Index {
    /// A power of two of them.
    slots: Box<[u32]>,
    pub hasher: RandomState,
    _held: Held,
}

impl Index {
    /// An empty index for the positions below `capacity`, each of which may be added once.
    pub fn new(capacity: usize) -> Result<Self> {
        let len = (2 * capacity).next_power_of_two();
        let _held = Self::hold(len)?;
        u32::try_from(len - 1).or(Err(Limit::Memory))?;
        Ok(Self { slots: vec![EMPTY; len].into(), hasher: RandomState::default(), _held })
    }

    pub fn copy(&self) -> Result<Self> {
        let _held = Self::hold(self.slots.len())?;
        let mut slots = Vec::with_capacity(self.slots.len());
        for stride in strides::over(self.slots.len()) {
            slots.extend_from_slice(&self.slots[stride?]);
        }
        Ok(Self { slots: slots.into(), hasher: self.hasher.clone(), _held })
    }

    fn hold(slots: usize) -> Result<Held> {
        Held::new(slots * size_of::<u32>() + size_of::<Self>())
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        self.slots.len() / 2
    }

    /// The slot of position 0 under this hash.
    #[inline(always)]
    fn label(&self, hash: u64) -> u32 {
        (hash >> 32) as u32 & !(self.capacity() - 1) as u32 | self.capacity() as u32
    }

    /// The first slot, from the place of this hash on, that ends a search.
    #[inline(always)]
    fn seek(&self, hash: u64, ends: impl Fn(u32) -> bool) -> usize {
        let mut at = hash as usize;
        loop {
            at &= self.slots.len() - 1;
            if ends(self.slots[at]) {
                return at;
            }
            at += 1;
        }
    }

    /// The position under this hash that `is_it` accepts.
    #[inline(always)]
    pub fn find(&self, hash: u64, is_it: impl Fn(usize) -> bool) -> Option<usize> {
        let label = self.label(hash);
        let position = |slot: u32| Some((slot ^ label) as usize).filter(|&at| at < self.capacity());
        position(self.slots[self.seek(hash, |slot| slot == EMPTY || position(slot).is_some_and(&is_it))])
    }

    #[inline(always)]
    pub fn add(&mut self, hash: u64, position: usize) {
        self.slots[self.seek(hash, |slot| slot <= REMOVED)] = self.label(hash) | position as u32;
    }

    /// Removes a position that was added under this hash.
    #[inline]
    pub fn remove(&mut self, hash: u64, position: usize) {
        let wanted = self.label(hash) | position as u32;
        self.slots[self.seek(hash, |slot| slot == wanted)] = REMOVED;
    }
}
