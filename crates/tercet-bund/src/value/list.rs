//! Lists. One that holds only Bools, Integers or Floats stores them bare.
//!
//! How a List is stored may differ between tiers, so fuel never depends on it.

use std::marker::PhantomData;
use std::ops::Range;

use super::block::{Block, Header, Shape};
use super::{Tag, Tags, Value, View, subtype};
use crate::meter;
use crate::signal::Result;
use crate::strides;

subtype! {
    /// A List. A change copies it first, and pays for that, if it is shared. Positions count from 0.
    List: Tags::LISTS
}

/// A type in which a List can store its items.
pub trait Item: Clone + Into<Value> {
    const LIST: Tag;
}

impl Item for bool {
    const LIST: Tag = Tag::Bools;
}

impl Item for i64 {
    const LIST: Tag = Tag::Integers;
}

impl Item for f64 {
    const LIST: Tag = Tag::Floats;
}

impl Item for Value {
    const LIST: Tag = Tag::Values;
}

pub struct Of<T>(PhantomData<T>);

// SAFETY: each item type claims a tag of its own, and `free` uses it for that tag.
unsafe impl<T: Item> Shape for Of<T> {
    type Extra = ();
    type Item = T;

    #[inline]
    fn claims(tag: Tag) -> bool {
        tag == T::LIST
    }
}

/// The block of every List that never had an item, whatever its tag. Its count of 0 keeps it from being written.
static NO_ITEMS: Header<()> = Header { count: 0, len: 0, capacity: 0, extra: () };

/// A List's items as they are stored.
#[derive(Clone, Copy)]
pub enum Items<'a> {
    Bools(&'a [bool]),
    Integers(&'a [i64]),
    Floats(&'a [f64]),
    Values(&'a [Value]),
}

/// Evaluates `$body` with `$items` as a slice of whichever type the List stores.
macro_rules! with_items {
    ($list:expr, |$items:ident| $body:expr) => {
        match $list.items() {
            Items::Bools($items) => $body,
            Items::Integers($items) => $body,
            Items::Floats($items) => $body,
            Items::Values($items) => $body,
        }
    };
}

/// Evaluates `$body` with `$block` as the block of a List that has one owner.
macro_rules! with_block {
    ($list:expr, |$block:ident| $body:expr) => {
        match $list.0.tag() {
            Tag::Bools => (|$block: &mut Block<Of<bool>>| $body)($list.0.block_mut()),
            Tag::Integers => (|$block: &mut Block<Of<i64>>| $body)($list.0.block_mut()),
            Tag::Floats => (|$block: &mut Block<Of<f64>>| $body)($list.0.block_mut()),
            _ => (|$block: &mut Block<Of<Value>>| $body)($list.0.block_mut()),
        }
    };
}

#[inline]
fn boxed(item: &impl Item) -> Value {
    item.clone().into()
}

impl Tag {
    /// The List that stores values of this tag most tightly.
    #[inline]
    pub fn list(self) -> Self {
        match self {
            Self::Bool => Self::Bools,
            Self::Integer => Self::Integers,
            Self::Float => Self::Floats,
            _ => Self::Values,
        }
    }

    /// The one tag that the items of such a List have, if it stores them bare.
    pub fn item(self) -> Option<Self> {
        [Self::Bool, Self::Integer, Self::Float].into_iter().find(|item| item.list() == self)
    }
}

impl Default for List {
    #[inline]
    fn default() -> Self {
        Self(Value::scalar(Tag::Empty, std::ptr::from_ref(&NO_ITEMS).expose_provenance() as u64))
    }
}

impl List {
    /// An empty List with room for `capacity` items stored as `tag` says.
    #[inline]
    pub fn with_capacity(tag: Tag, capacity: usize) -> Result<Self> {
        Ok(Self(match tag {
            Tag::Bools => Block::<Of<bool>>::allocate(tag, (), capacity)?,
            Tag::Integers => Block::<Of<i64>>::allocate(tag, (), capacity)?,
            Tag::Floats => Block::<Of<f64>>::allocate(tag, (), capacity)?,
            _ => Block::<Of<Value>>::allocate(Tag::Values, (), capacity)?,
        }))
    }

    /// A List of items of one type. It asks for the memory first, and pays for each item.
    pub fn of<T: Item>(items: impl ExactSizeIterator<Item = T>) -> Result<Self> {
        let mut list = Self::with_capacity(T::LIST, items.len())?;
        list.append_all(items)?;
        Ok(list)
    }

    fn append_all<T: Item>(&mut self, mut items: impl ExactSizeIterator<Item = T>) -> Result {
        let block = self.0.block_mut::<Of<T>>();
        block.reserve(items.len())?;
        meter::work(items.len())?;
        if items.len() <= strides::STRIDE {
            return block.extend(items);
        }
        strides::over(items.len()).try_for_each(|stride| block.extend(items.by_ref().take(stride?.len())))
    }

    /// A List of any values, stored as tightly as they allow. It pays for each item.
    #[inline]
    pub fn collect(items: impl IntoIterator<Item = Result<Value>>) -> Result<Self> {
        let items = items.into_iter();
        Self::collect_about(items.size_hint().0, items)
    }

    /// As [`List::collect`], for items whose iterator does not know how many they are.
    pub fn collect_about(expected: usize, items: impl Iterator<Item = Result<Value>>) -> Result<Self> {
        let mut list = Self::default();
        for item in items {
            let item = item?;
            if list.0.tag() == Tag::Empty {
                list = Self::with_capacity(item.tag().list(), expected)?;
            }
            list.push(item)?;
            meter::work(1)?;
        }
        Ok(list)
    }

    /// The List of a literal's items, which the term has paid for.
    pub fn literal(mut items: impl ExactSizeIterator<Item = Value>) -> Result<Self> {
        let Some(first) = items.next() else { return Ok(Self::default()) };
        let mut list = Self::with_capacity(first.tag().list(), items.len() + 1)?;
        std::iter::once(first).chain(items).try_for_each(|item| list.push(item))?;
        Ok(list)
    }

    /// A List of `count` copies of a value.
    pub fn filled(value: &Value, count: usize) -> Result<Self> {
        match value.view() {
            _ if count == 0 => Ok(Self::default()),
            View::Bool(item) => Self::of(std::iter::repeat_n(item, count)),
            View::Integer(item) => Self::of(std::iter::repeat_n(item, count)),
            View::Float(item) => Self::of(std::iter::repeat_n(item, count)),
            _ => Self::of(std::iter::repeat_n(value, count).cloned()),
        }
    }

    #[inline]
    pub fn items(&self) -> Items<'_> {
        match self.0.tag() {
            Tag::Bools => Items::Bools(self.0.block::<Of<_>>().items()),
            Tag::Integers => Items::Integers(self.0.block::<Of<_>>().items()),
            Tag::Floats => Items::Floats(self.0.block::<Of<_>>().items()),
            Tag::Values => Items::Values(self.0.block::<Of<_>>().items()),
            _ => Items::Values(&[]),
        }
    }

    /// The items to change in place, if they are stored as `T`. The caller has paid with [`List::unshare`].
    pub fn items_mut<T: Item>(&mut self) -> Option<&mut [T]> {
        (self.0.tag() == T::LIST && self.0.is_unique()).then(|| self.0.block_mut::<Of<T>>().parts_mut().1)
    }

    #[inline]
    pub fn len(&self) -> usize {
        with_items!(self, |items| items.len())
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<Value> {
        with_items!(self, |items| items.get(index).map(boxed))
    }

    /// An item, without counting it.
    #[inline]
    pub fn view(&self, index: usize) -> Option<View<'_>> {
        match self.items() {
            Items::Bools(items) => items.get(index).copied().map(View::Bool),
            Items::Integers(items) => items.get(index).copied().map(View::Integer),
            Items::Floats(items) => items.get(index).copied().map(View::Float),
            Items::Values(items) => items.get(index).map(Value::view),
        }
    }

    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator {
        (0..self.len()).map(|index| with_items!(self, |items| boxed(&items[index])))
    }

    /// The items at these indices, which must exist.
    pub fn pick(&self, indices: impl ExactSizeIterator<Item = usize>) -> Result<Self> {
        with_items!(self, |items| Self::of(indices.map(|index| Clone::clone(&items[index]))))
    }

    /// A copy of some of the items.
    pub fn slice(&self, range: Range<usize>) -> Result<Self> {
        with_items!(self, |items| Self::of(items[range].iter().cloned()))
    }

    /// Makes this the only reference to its items.
    #[inline]
    pub fn unshare(&mut self) -> Result {
        if !self.0.is_unique() {
            *self = self.slice(0..self.len())?;
        }
        Ok(())
    }

    /// Makes this the only reference to a block that can store the items of a List tagged `tag`.
    #[inline(always)]
    fn admit(&mut self, tag: Tag) -> Result {
        let fits = self.0.tag() == tag || self.0.tag() == Tag::Values && !self.is_empty();
        if fits && self.0.is_unique() { Ok(()) } else { self.restore_as(tag) }
    }

    #[inline(never)]
    fn restore_as(&mut self, tag: Tag) -> Result {
        if self.is_empty() {
            *self = Self::with_capacity(tag, 4)?;
            return Ok(());
        }
        self.unshare()?;
        // Free of fuel: it happens at most once to a block, whose items were paid for.
        if self.0.tag() != tag && self.0.tag() != Tag::Values {
            let mut values = Self::with_capacity(Tag::Values, self.len())?;
            let block = values.0.block_mut::<Of<Value>>();
            self.iter().try_for_each(|item| block.push(item).and_then(|()| meter::tick(1)))?;
            *self = values;
        }
        Ok(())
    }

    /// Makes room for one more item in a List that has one owner or no items, stored as `tag` says.
    pub fn make_room(&mut self, tag: Tag) -> Result {
        self.admit(tag)?;
        with_block!(self, |block| block.reserve(1))
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value) -> Result {
        self.admit(value.tag().list())?;
        match self.0.tag() {
            Tag::Bools => self.0.block_mut::<Of<_>>().push(value.bits != 0),
            Tag::Integers => self.0.block_mut::<Of<_>>().push(value.bits.cast_signed()),
            Tag::Floats => self.0.block_mut::<Of<_>>().push(f64::from_bits(value.bits)),
            _ => self.0.block_mut::<Of<_>>().push(value),
        }
    }

    /// Appends the items of `other`, and pays for each.
    pub fn extend(&mut self, other: &Self) -> Result {
        if other.is_empty() {
            return Ok(());
        }
        self.admit(other.0.tag())?;
        if self.0.tag() == other.0.tag() {
            with_items!(other, |items| self.append_all(items.iter().cloned()))
        } else {
            self.append_all(other.iter())
        }
    }

    /// Replaces the item at `index`, which must exist.
    #[inline]
    pub fn set(&mut self, index: usize, value: Value) -> Result {
        self.admit(value.tag().list())?;
        match self.0.tag() {
            Tag::Bools => self.0.block_mut::<Of<_>>().parts_mut().1[index] = value.bits != 0,
            Tag::Integers => self.0.block_mut::<Of<_>>().parts_mut().1[index] = value.bits.cast_signed(),
            Tag::Floats => self.0.block_mut::<Of<_>>().parts_mut().1[index] = f64::from_bits(value.bits),
            _ => self.0.block_mut::<Of<_>>().parts_mut().1[index] = value,
        }
        Ok(())
    }

    /// The item at `index`, which must exist. The List no longer refers to it, until it is `set` again.
    pub fn lift(&mut self, index: usize) -> Result<Value> {
        self.unshare()?;
        Ok(match self.items_mut::<Value>() {
            Some(values) => values[index].lift(),
            None => with_items!(self, |items| boxed(&items[index])),
        })
    }

    pub fn pop(&mut self) -> Result<Option<Value>> {
        self.unshare()?;
        Ok(with_block!(self, |block| block.pop().as_ref().map(boxed)))
    }

    pub fn reverse(&mut self) -> Result {
        self.unshare()?;
        meter::work(self.len())?;
        with_block!(self, |block| block.parts_mut().1.reverse());
        Ok(())
    }
}
