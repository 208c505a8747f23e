//! Memory that the meter counts for as long as its owner lives.

use super::{hold, release, room};
use crate::signal::Result;
use crate::value::{Replica, Replicate};

/// Memory that is counted for as long as this lives.
#[derive(Debug, Default)]
pub struct Held(usize);

impl Held {
    #[inline]
    pub fn new(bytes: usize) -> Result<Self> {
        hold(bytes).map(|()| Self(bytes))
    }

    /// Counts as much once more.
    pub fn again(&self) -> Result<Self> {
        Self::new(self.0)
    }

    pub fn add(&mut self, bytes: usize) -> Result {
        hold(bytes).map(|()| self.0 += bytes)
    }

    /// Pays for the room that a collection of `T` needs in order to take `more` items, and says how many to
    /// reserve. `Vec` and `VecDeque` share no trait for this.
    #[cold]
    pub fn grow<T>(&mut self, len: usize, capacity: usize, more: usize) -> Result<usize> {
        let extra = growth(capacity, len.saturating_add(more), size_of::<T>()) - capacity;
        self.add(extra.saturating_mul(size_of::<T>()))?;
        Ok(capacity + extra - len)
    }
}

impl Drop for Held {
    #[inline]
    fn drop(&mut self) {
        if self.0 > 0 {
            release(self.0);
        }
    }
}

/// The capacity to grow to. It doubles while memory is plentiful, so that appending is cheap, and takes at
/// most half of the room that is left, so that spare capacity is not what breaks the cap.
#[inline]
pub fn growth(capacity: usize, needed: usize, item_size: usize) -> usize {
    needed.max(capacity + capacity.max(4).min(room() / 2 / item_size))
}

/// A `Vec` whose capacity is counted.
#[derive(Debug)]
pub struct Metered<T> {
    items: Vec<T>,
    held: Held,
}

impl<T> Default for Metered<T> {
    fn default() -> Self {
        Self { items: Vec::new(), held: Held::default() }
    }
}

impl<T> Metered<T> {
    /// Much quicker than to [`reserve`](Metered::reserve) in a new one.
    #[inline]
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        Held::new(capacity.saturating_mul(size_of::<T>()))
            .map(|held| Self { items: Vec::with_capacity(capacity), held })
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result {
        if self.items.capacity() - self.items.len() < more {
            self.items.reserve_exact(self.held.grow::<T>(self.items.len(), self.items.capacity(), more)?);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, item: T) -> Result {
        if self.items.len() == self.items.capacity() {
            std::hint::cold_path();
            self.reserve(1)?;
        }
        self.items.push(item);
        Ok(())
    }

    /// Appends what the iterator says it holds. The memory is asked for first.
    pub fn extend(&mut self, items: impl ExactSizeIterator<Item = T>) -> Result {
        self.reserve(items.len())?;
        self.items.extend(items);
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.items.pop()
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.items.truncate(len);
    }

    pub fn capacity(&self) -> usize {
        self.items.capacity()
    }

    /// Stops counting the spare capacity of what will never grow again. A large buffer keeps it, since pages
    /// that are never written take no memory, and moving the rest would.
    pub fn settle(&mut self) {
        let bytes = size_of_val(self.items.as_slice());
        if bytes < 1 << 20 {
            self.items.shrink_to_fit();
        }
        release(self.held.0 - bytes);
        self.held.0 = bytes;
    }

    /// Gives back spare capacity beyond `capacity`.
    pub fn shrink_to(&mut self, capacity: usize) {
        self.items.shrink_to(capacity);
        let bytes = self.items.capacity() * size_of::<T>();
        release(self.held.0 - bytes);
        self.held.0 = bytes;
    }
}

impl<T> std::ops::Deref for Metered<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T> std::ops::DerefMut for Metered<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items
    }
}

impl<T> IntoIterator for Metered<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.items.into_iter()
    }
}

impl<T: Replicate> Replicate for Metered<T> {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        let mut copy = Self { items: Vec::with_capacity(self.capacity()), held: self.held.again()? };
        self.iter().try_for_each(|item| item.replicate(replica).map(|item| copy.items.push(item)))?;
        Ok(copy)
    }
}
