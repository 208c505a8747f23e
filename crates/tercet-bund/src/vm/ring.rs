//! One stack: a ring whose top is the back of a queue.

use std::collections::VecDeque;

use crate::meter::{self, Held};
use crate::signal::Result;
use crate::value::{List, Replica, Replicate, Value};

#[derive(Default)]
pub struct Ring {
    values: VecDeque<Value>,
    held: Held,
}

impl Ring {
    #[inline]
    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let held = Held::new(capacity.saturating_mul(size_of::<Value>()))?;
        Ok(Self { values: VecDeque::with_capacity(capacity), held })
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) -> Result {
        if self.values.capacity() - self.len() < more {
            self.values.reserve_exact(self.held.grow::<Value>(self.len(), self.values.capacity(), more)?);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) -> Result {
        if self.len() == self.values.capacity() {
            return self.grow_and_push(value);
        }
        self.values.push_back_mut(Value::VACANT).fill(value);
        Ok(())
    }

    #[cold]
    fn grow_and_push(&mut self, value: Value) -> Result {
        self.reserve(1).map(|()| self.values.push_back(value))
    }

    /// Pushes values, and pays for each. The memory is asked for first.
    #[inline]
    pub fn extend(&mut self, mut values: impl ExactSizeIterator<Item = Value>) -> Result {
        self.reserve(values.len())?;
        meter::work(values.len())?;
        values.try_for_each(|value| self.push(value).and_then(|()| meter::tick(1)))
    }

    /// A ring with the same values, for no fuel.
    pub fn copy(&self) -> Result<Self> {
        let mut copy = Self::default();
        copy.reserve(self.len())?;
        copy.values.extend(self.values.iter().cloned());
        Ok(copy)
    }

    /// Takes `…` out, top first.
    pub fn fold(&mut self) -> Result<List> {
        let count = self.values.iter().rev().take_while(|value| !value.is_marker()).count();
        List::collect_about(count, std::iter::from_fn(|| self.pop_to_marker().map(Ok)))
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Value> {
        // `take` reads word by word, which a value that was just pushed needs in order not to stall.
        let top = self.values.back_mut()?.take();
        std::mem::forget(self.values.pop_back());
        Some(top)
    }

    /// Drops all values, and keeps their room only if it is small.
    #[inline]
    pub fn reset(&mut self) {
        if self.values.capacity() > 8 { *self = Self::default() } else { self.values.clear() }
    }

    /// Removes the top if it is a marker, and says whether it was.
    pub fn pop_marker(&mut self) -> bool {
        self.values.pop_back_if(|top| top.is_marker()).is_some()
    }

    /// The next value of `…`: none at the bottom, or at a marker, which is removed.
    #[inline]
    pub fn pop_to_marker(&mut self) -> Option<Value> {
        self.pop().filter(|value| !value.is_marker())
    }

    #[inline]
    pub fn top(&self) -> Option<&Value> {
        self.values.back()
    }

    /// The value with `depth` others above it.
    #[inline]
    pub fn peek(&self, depth: usize) -> Option<&Value> {
        self.values.get(self.len().wrapping_sub(depth + 1))
    }

    /// Bottom first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Value> + ExactSizeIterator {
        self.values.iter()
    }

    /// Takes all values out, bottom first.
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = Value> {
        self.drain_top(self.len())
    }

    /// Takes the top `count` values out, deepest first.
    pub fn drain_top(&mut self, count: usize) -> impl ExactSizeIterator<Item = Value> {
        self.values.drain(self.len() - count..)
    }

    /// Exchanges the top with the value that has `depth` others above it, which must exist.
    pub fn exchange_top(&mut self, depth: usize) {
        self.values.swap(self.len() - 1, self.len() - 1 - depth);
    }

    /// Brings the bottom value to the top.
    pub fn rotate_left(&mut self) {
        self.values.rotate_left(self.len().min(1));
    }

    /// Sends the top value to the bottom.
    pub fn rotate_right(&mut self) {
        self.values.rotate_right(self.len().min(1));
    }
}

impl Replicate for Ring {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        let mut values = VecDeque::with_capacity(self.values.capacity());
        self.iter().try_for_each(|value| value.replicate(replica).map(|value| values.push_back(value)))?;
        Ok(Self { values, held: self.held.again()? })
    }
}
