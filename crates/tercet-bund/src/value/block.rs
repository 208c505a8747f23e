//! The one heap layout of all values: a counted header, with the items right behind it.
//!
//! ```text
//! | count | len | capacity | extra … | item 0 | item 1 | … |
//! ```
//!
//! A count of 0 marks a block that is never counted or changed, which lets threads share it.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::{ptr, slice};

use tercet_core::Limit;

use super::{Tag, Value};
use crate::meter;
use crate::signal::Result;

/// What an allocator is taken to spend on each block besides the block itself.
const OVERHEAD: usize = 8;

/// Items dropped between two looks at the interrupt.
const PIECE: usize = 1024;

/// What the blocks of some tags hold.
///
/// # Safety
///
/// No two shapes may claim one tag, and [`Value::free`] must free each tag with the shape that claims it.
pub unsafe trait Shape {
    type Extra;
    type Item;
    fn claims(tag: Tag) -> bool;
}

#[repr(C)]
pub struct Header<Extra> {
    pub count: usize,
    pub len: usize,
    pub capacity: usize,
    pub extra: Extra,
}

/// The address of a live block. Only a [`Value`] lends one out.
#[repr(transparent)]
pub struct Block<S>(u64, PhantomData<S>);

impl<S: Shape> Block<S> {
    /// Where the items start.
    pub const ITEMS: usize = size_of::<Header<S::Extra>>();

    #[inline]
    fn layout(capacity: usize) -> Result<Layout> {
        const { assert!(align_of::<Header<S::Extra>>() <= 8 && align_of::<S::Item>() <= 8) };
        let size = capacity.saturating_mul(size_of::<S::Item>()).saturating_add(Self::ITEMS);
        // No meter has room for a size that no layout can have, so this says whose budget it breaks.
        Layout::from_size_align(size, 8).or_else(|_| meter::hold(size).and(Err(Limit::Memory.into())))
    }

    /// A value that is the only owner of a new block with no items.
    #[inline(always)]
    pub fn allocate(tag: Tag, extra: S::Extra, capacity: usize) -> Result<Value> {
        assert!(S::claims(tag));
        let layout = Self::layout(capacity)?;
        meter::hold(layout.size() + OVERHEAD)?;
        // SAFETY: the layout is never empty, since it has a header.
        let header = unsafe { alloc::alloc(layout) }.cast::<Header<S::Extra>>();
        if header.is_null() {
            meter::release(layout.size() + OVERHEAD);
            return Err(Limit::Memory.into());
        }
        // SAFETY: the allocation is fresh and fits a header, and the value gets the count of 1 written here.
        unsafe {
            header.write(Header { count: 1, len: 0, capacity, extra });
            Ok(Value::from_words(tag as u64, header.expose_provenance() as u64))
        }
    }

    /// Drops the contents and frees the block.
    ///
    /// # Safety
    ///
    /// `address` must be a block of this shape that nothing refers to any more.
    #[inline]
    pub unsafe fn free(address: u64) {
        let block = Self(address, PhantomData);
        let size = Self::ITEMS + block.capacity() * size_of::<S::Item>();
        meter::release(size + OVERHEAD);
        // SAFETY: the first `len` items are initialised, nobody reads them again, and this is the layout
        // that the block was last allocated with.
        unsafe {
            if std::mem::needs_drop::<S::Item>() && block.len() > PIECE {
                block.drop_in_pieces();
            } else {
                ptr::slice_from_raw_parts_mut(block.first(), block.len()).drop_in_place();
            }
            block.pointer().drop_in_place();
            alloc::dealloc(block.pointer().cast(), Layout::from_size_align_unchecked(size, 8));
        }
    }

    /// Drops the items, or leaks those that are left once the run is abandoned.
    ///
    /// # Safety
    ///
    /// Nobody may read the items again.
    #[inline(never)]
    unsafe fn drop_in_pieces(&self) {
        for start in (0..self.len()).step_by(PIECE).take_while(|_| !meter::is_abandoned()) {
            let len = PIECE.min(self.len() - start);
            // SAFETY: the pieces do not overlap, and lie within the first `len` items, which are initialised.
            unsafe { ptr::slice_from_raw_parts_mut(self.first().add(start), len).drop_in_place() }
        }
    }

    #[inline]
    fn pointer(&self) -> *mut Header<S::Extra> {
        ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    #[inline]
    fn first(&self) -> *mut S::Item {
        self.pointer().wrapping_add(1).cast()
    }

    #[inline]
    pub fn len(&self) -> usize {
        // SAFETY: the block is live. The count may change behind a reference, so none is made to the header.
        unsafe { (*self.pointer()).len }
    }

    #[inline]
    pub fn capacity(&self) -> usize {
        // SAFETY: as in `len`.
        unsafe { (*self.pointer()).capacity }
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        // SAFETY: as in `len`.
        unsafe { (*self.pointer()).count == 1 }
    }

    #[inline]
    pub fn extra(&self) -> &S::Extra {
        // SAFETY: the block is live, and changes only through the `&mut` of its one owner.
        unsafe { &(*self.pointer()).extra }
    }

    #[inline]
    pub fn items(&self) -> &[S::Item] {
        // SAFETY: as in `extra`, and the first `len` items are initialised.
        unsafe { slice::from_raw_parts(self.first(), self.len()) }
    }

    /// The contents of a block that has one owner.
    #[inline]
    pub fn parts_mut(&mut self) -> (&mut S::Extra, &mut [S::Item]) {
        assert!(self.is_unique());
        // SAFETY: we hold the only reference, and the two parts do not overlap.
        unsafe { (&mut (*self.pointer()).extra, slice::from_raw_parts_mut(self.first(), self.len())) }
    }

    /// Makes room for `more` items in a block that has one owner. The block may move.
    #[inline(always)]
    pub fn reserve(&mut self, more: usize) -> Result {
        assert!(self.is_unique());
        if self.capacity() - self.len() < more { self.grow(more) } else { Ok(()) }
    }

    #[inline(never)]
    fn grow(&mut self, more: usize) -> Result {
        let capacity = meter::growth(self.capacity(), self.len().saturating_add(more), size_of::<S::Item>());
        let (old, new) = (Self::layout(self.capacity())?, Self::layout(capacity)?);
        meter::hold(new.size() - old.size())?;
        // SAFETY: the block has the layout `old`, and its one owner, who alone knows the address, is `self`.
        unsafe {
            let moved = alloc::realloc(self.pointer().cast(), old, new.size());
            if moved.is_null() {
                meter::release(new.size() - old.size());
                return Err(Limit::Memory.into());
            }
            self.0 = moved.expose_provenance() as u64;
            (*self.pointer()).capacity = capacity;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, item: S::Item) -> Result {
        self.reserve(1)?;
        // SAFETY: `reserve` saw that we are the only owner, and made room.
        unsafe {
            self.first().add(self.len()).write(item);
            (*self.pointer()).len += 1;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn extend(&mut self, items: impl ExactSizeIterator<Item = S::Item>) -> Result {
        let (start, most) = (self.len(), items.len());
        self.reserve(most)?;
        let first = self.first();
        // SAFETY: `reserve` saw that we are the only owner, and made room for all that `take` lets through.
        unsafe {
            let end = items.take(most).fold(start, |end, item| {
                first.add(end).write(item);
                end + 1
            });
            (*self.pointer()).len = end;
        }
        Ok(())
    }

    #[inline]
    pub fn extend_from_slice(&mut self, items: &[S::Item]) -> Result
    where
        S::Item: Copy,
    {
        self.reserve(items.len())?;
        // SAFETY: `reserve` made room, and saw that we are the only owner, so `items` lies elsewhere.
        unsafe {
            self.first().add(self.len()).copy_from_nonoverlapping(items.as_ptr(), items.len());
            (*self.pointer()).len += items.len();
        }
        Ok(())
    }

    #[inline]
    pub fn pop(&mut self) -> Option<S::Item> {
        let last = self.parts_mut().1.len().checked_sub(1)?;
        // SAFETY: we are the only owner, and the item leaves the initialised part as it is read.
        unsafe {
            (*self.pointer()).len = last;
            Some(self.first().add(last).read())
        }
    }
}

impl Value {
    /// The block of a value whose tag `S` claims.
    #[inline]
    pub(super) fn block<S: Shape>(&self) -> &Block<S> {
        assert!(S::claims(self.tag()));
        // SAFETY: `Block` is transparent, and the tag says that `bits` is the address of such a block.
        unsafe { &*ptr::from_ref(&self.bits).cast() }
    }

    #[inline]
    pub(super) fn block_mut<S: Shape>(&mut self) -> &mut Block<S> {
        assert!(S::claims(self.tag()));
        // SAFETY: as in `block`.
        unsafe { &mut *ptr::from_mut(&mut self.bits).cast() }
    }
}
