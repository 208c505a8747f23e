//! Maps: entries in insertion order, searched one by one while they are few and through an index after that.

use std::hash::BuildHasher;
use std::mem::MaybeUninit;

use super::block::{Block, Shape};
use super::index::Index;
use super::{Tag, Tags, Text, Value, bucket, subtype};
use crate::meter;
use crate::signal::Result;
use crate::strides;

/// The most entries that are searched without an index.
const FEW: usize = 16;

/// The same for a Map that is made in one go. Most such are records, of which few entries are ever looked up.
const GATHERED: usize = 64;

subtype! {
    /// A Map, Conditional, CLASS or OBJECT. A change copies it first, and pays for that, if it is shared.
    Map: Tags::of(&[Tag::Map])
}

subtype! {
    /// A String or an Integer.
    Key: Tags::KEYS
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Role {
    Plain,
    Conditional,
    Class,
    Object,
}

/// In a Map with an index, a removed entry stays behind with a vacant key, until half of all are such.
#[derive(Clone)]
#[repr(C)]
pub struct Entry {
    key: Key,
    value: Value,
}

#[repr(C)]
pub struct Bookkeeping {
    live: usize,
    index: Option<Box<Index>>,
    pub(super) role: Role,
}

// SAFETY: only this shape claims `Map`, and `free` uses it for that tag.
unsafe impl Shape for Map {
    type Extra = Bookkeeping;
    type Item = Entry;

    #[inline]
    fn claims(tag: Tag) -> bool {
        tag == Tag::Map
    }
}

impl From<Text> for Key {
    #[inline]
    fn from(text: Text) -> Self {
        Self(text.into())
    }
}

impl From<i64> for Key {
    #[inline]
    fn from(number: i64) -> Self {
        Self(number.into())
    }
}

impl Text {
    #[inline]
    pub fn as_key(&self) -> &Key {
        self.as_ref().get().expect("a String is a key")
    }
}

/// A key as it is compared: most keys by their two words.
#[derive(Clone, Copy, PartialEq)]
enum Probe<'a> {
    Words([u64; 2]),
    Long(&'a str),
}

impl Value {
    /// Compares word by word, which keeps both sides in registers.
    #[inline(always)]
    pub(super) fn is(&self, [head, bits]: [u64; 2]) -> bool {
        self.head == head && self.bits == bits
    }
}

impl Probe<'_> {
    #[inline]
    fn matches(self, key: &Key) -> bool {
        match self {
            Self::Words(words) => key.0.is(words),
            Self::Long(_) => key.probe() == self,
        }
    }

    #[inline(always)]
    fn hash(self, index: &Index) -> u64 {
        match self {
            Self::Words([head, bits]) => index.hasher.hash_one(u128::from(head) << 64 | u128::from(bits)),
            Self::Long(text) => index.hasher.hash_one(text),
        }
    }
}

impl Key {
    #[inline(always)]
    fn probe(&self) -> Probe<'_> {
        match self.0.get::<Text>() {
            Some(text) if self.0.tag() == Tag::Long => Probe::Long(text),
            _ => Probe::Words(self.0.words()),
        }
    }

    /// Pays for looking this key up. Only a long String costs anything.
    #[inline]
    pub fn pay(&self) -> Result {
        if let Probe::Long(text) = self.probe() { meter::work_on_text(text.len()) } else { Ok(()) }
    }

    #[inline]
    fn is_removed(&self) -> bool {
        self.0.tag() == Tag::Vacant
    }
}

impl Map {
    #[inline(always)]
    pub fn new(role: Role) -> Result<Self> {
        Self::with_capacity(role, 4)
    }

    #[inline(always)]
    pub fn with_capacity(role: Role, capacity: usize) -> Result<Self> {
        Block::<Self>::allocate(Tag::Map, Bookkeeping { live: 0, index: None, role }, capacity).map(Self)
    }

    #[inline]
    fn block(&self) -> &Block<Self> {
        self.0.block()
    }

    pub fn role(&self) -> Role {
        self.block().extra().role
    }

    /// The same entries in another role.
    pub fn in_role(mut self, role: Role) -> Result<Self> {
        self.unshare()?;
        self.0.block_mut::<Self>().parts_mut().0.role = role;
        Ok(self)
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.block().extra().live
    }

    /// The entries in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Key, &Value)> {
        self.block()
            .items()
            .iter()
            .filter(|entry| !entry.key.is_removed())
            .map(|entry| (&entry.key, &entry.value))
    }

    /// The first entry at `position` or after it, with the position that follows.
    pub fn entry_from(&self, position: usize) -> Option<(&Key, &Value, usize)> {
        let mut rest = self.block().items().get(position..)?.iter().zip(position + 1..);
        rest.find(|(entry, _)| !entry.key.is_removed()).map(|(entry, next)| (&entry.key, &entry.value, next))
    }

    #[inline(always)]
    fn search(&self, probe: Probe<'_>) -> Option<usize> {
        let entries = self.block().items();
        match (&self.block().extra().index, probe) {
            (None, Probe::Words(words)) => entries.iter().position(|entry| entry.key.0.is(words)),
            (Some(index), Probe::Words([head, bits])) => Self::search_index(entries, index, head, bits),
            (index, Probe::Long(text)) => Self::search_for_long(entries, index.as_deref(), text),
        }
    }

    /// The words come one by one, so that they stay in registers.
    #[inline(never)]
    fn search_index(entries: &[Entry], index: &Index, head: u64, bits: u64) -> Option<usize> {
        index.find(Probe::Words([head, bits]).hash(index), |at| entries[at].key.0.is([head, bits]))
    }

    #[inline(never)]
    fn search_for_long(entries: &[Entry], index: Option<&Index>, text: &str) -> Option<usize> {
        let is_it = |at: usize| Probe::Long(text).matches(&entries[at].key);
        match index {
            None => (0..entries.len()).find(|&at| is_it(at)),
            Some(index) => index.find(Probe::Long(text).hash(index), is_it),
        }
    }

    /// Where the entry lies. The position holds until an entry is removed.
    #[inline(always)]
    pub fn position(&self, key: &Key) -> Option<usize> {
        self.search(key.probe())
    }

    #[inline(always)]
    pub fn get(&self, key: &Key) -> Option<&Value> {
        self.position(key).map(|at| &self.block().items()[at].value)
    }

    /// The entry under a String key.
    #[inline(always)]
    pub fn slot(&self, name: &str) -> Option<&Value> {
        let probe = Text::short(name).map_or(Probe::Long(name), |short| Probe::Words(short.as_ref().words()));
        self.search(probe).map(|at| &self.block().items()[at].value)
    }

    /// The value at a [`Map::position`], to change in place.
    #[inline(always)]
    pub fn value_mut(&mut self, position: usize) -> Result<&mut Value> {
        self.unshare()?;
        Ok(&mut self.0.block_mut::<Self>().parts_mut().1[position].value)
    }

    /// Sets an entry, and gives its position. An existing key keeps its place.
    #[inline(always)]
    pub fn insert(&mut self, key: Key, value: Value) -> Result<usize> {
        let Some(position) = self.position(&key) else { return self.append(key, value) };
        *self.value_mut(position)? = value;
        Ok(position)
    }

    #[inline(always)]
    pub fn set_slot(&mut self, name: &str, value: impl Into<Value>) -> Result {
        self.insert(Text::new(name)?.into(), value.into()).map(drop)
    }

    /// Adds an entry whose key is new.
    #[inline(always)]
    fn append(&mut self, key: Key, value: Value) -> Result<usize> {
        self.unshare()?;
        let block = self.0.block_mut::<Self>();
        let position = block.len();
        if position >= FEW && block.extra().index.as_ref().is_none_or(|index| index.capacity() <= position) {
            block.reserve(1)?;
            Self::reindex(block)?;
        }
        block.push(Entry { key: Key(Value::VACANT), value: Value::VACANT })?;
        let (book, entries) = block.parts_mut();
        entries[position].key.0.fill(key.0);
        entries[position].value.fill(value);
        book.live += 1;
        if let Some(index) = &mut book.index {
            index.add(entries[position].key.probe().hash(index), position);
        }
        Ok(position)
    }

    /// Builds an index that is large enough for the block's capacity.
    #[inline(never)]
    fn reindex(block: &mut Block<Self>) -> Result {
        let mut index = Index::new(block.capacity())?;
        let (book, entries) = block.parts_mut();
        for (position, entry) in entries.iter().enumerate().filter(|(_, entry)| !entry.key.is_removed()) {
            index.add(entry.key.probe().hash(&index), position);
            // Each may be the first to touch a page of the table, which takes microseconds.
            meter::tick(16 + entry.key.0.get::<Text>().map_or(0, |text| meter::text_cost(text.len())))?;
        }
        book.index = Some(Box::new(index));
        Ok(())
    }

    /// Removes an entry. The others keep their order.
    pub fn remove(&mut self, key: &Key) -> Result<Option<Value>> {
        let Some(position) = self.position(key) else { return Ok(None) };
        self.unshare()?;
        let block = self.0.block_mut::<Self>();
        let (book, entries) = block.parts_mut();
        entries[position].key.0.take();
        let value = entries[position].value.take();
        book.live -= 1;
        if let Some(index) = &mut book.index {
            index.remove(key.probe().hash(index), position);
            if book.live < entries.len() / 2 {
                self.compact()?;
            }
        } else {
            (position + 1..entries.len()).for_each(|later| entries.swap(later - 1, later));
            block.pop();
        }
        Ok(Some(value))
    }

    #[inline(never)]
    fn compact(&mut self) -> Result {
        let mut compact = Self::with_capacity(self.role(), self.len() + 1)?;
        let block = compact.0.block_mut::<Self>();
        for (key, value) in self.iter() {
            block.push(Entry { key: key.clone(), value: value.clone() })?;
            meter::tick(1)?;
        }
        block.parts_mut().0.live = self.len();
        if self.len() > FEW {
            Self::reindex(block)?;
        }
        *self = compact;
        Ok(())
    }

    /// Makes this the only reference to its entries. Positions stay as they are.
    #[inline(always)]
    pub fn unshare(&mut self) -> Result {
        if self.0.is_unique() { Ok(()) } else { self.copy_on_write() }
    }

    #[inline(never)]
    fn copy_on_write(&mut self) -> Result {
        let (Bookkeeping { live, index, role }, entries) = (self.block().extra(), self.block().items());
        // A constructor's first change copies its object, and more fields tend to follow.
        let spare = if *role == Role::Object { 4 } else { 1 };
        let index = index.as_ref().map(|index| index.copy().map(Box::new)).transpose()?;
        let book = Bookkeeping { live: *live, index, role: *role };
        let mut copy = Block::<Self>::allocate(Tag::Map, book, entries.len() + spare)?;
        for stride in strides::over(entries.len()) {
            copy.block_mut::<Self>().extend(entries[stride?].iter().cloned())?;
        }
        meter::work(*live)?;
        self.0 = copy;
        Ok(())
    }
}

/// Gathers entries on the host's stack, so that most Maps are allocated once, at their final size.
pub struct Entries {
    /// The first `len` are initialised.
    gathered: [MaybeUninit<Entry>; GATHERED],
    len: usize,
    /// A bit for each key, so that few new keys have to be compared with the others. All are set once the
    /// entries have moved to `map`.
    seen: [u64; 4],
    map: Option<Map>,
}

impl Entries {
    #[inline(always)]
    pub fn new() -> Self {
        Self { gathered: [const { MaybeUninit::uninit() }; GATHERED], len: 0, seen: [0; 4], map: None }
    }

    /// As [`Map::insert`], for a unit of fuel.
    #[inline(always)]
    pub fn add(&mut self, key: Key, value: Value) -> Result {
        let bucket = bucket(match key.probe() {
            Probe::Words(words) => words,
            Probe::Long(text) => {
                [text.len() as u64, text.as_bytes().last_chunk().copied().map_or(0, u64::from_le_bytes)]
            }
        });
        let (seen, bit) = (&mut self.seen[bucket / 64], 1 << (bucket % 64));
        if *seen & bit != 0 || self.len >= GATHERED {
            return self.add_with_care(key, value);
        }
        *seen |= bit;
        self.push(key, value);
        Ok(())
    }

    #[inline(always)]
    fn push(&mut self, key: Key, value: Value) {
        self.gathered[self.len].write(Entry { key, value });
        self.len += 1;
    }

    #[inline(always)]
    fn add_with_care(&mut self, key: Key, value: Value) -> Result {
        let probe = key.probe();
        if self.map.is_none()
            && self.len < GATHERED
            && !self.gathered().iter().any(|old| probe.matches(&old.key))
        {
            self.push(key, value);
            return Ok(());
        }
        self.insert(key, value)
    }

    #[inline(never)]
    fn insert(&mut self, key: Key, value: Value) -> Result {
        meter::work(1)?;
        let mut map = self.finish()?;
        map.insert(key, value)?;
        (self.map, self.seen) = (Some(map), [u64::MAX; 4]);
        Ok(())
    }

    #[inline(always)]
    fn gathered(&mut self) -> &mut [Entry] {
        // SAFETY: `push` wrote these.
        unsafe { self.gathered[..self.len].assume_init_mut() }
    }

    /// Takes the Map out. By reference, since moving this would copy its buffer.
    #[inline(always)]
    pub fn finish(&mut self) -> Result<Map> {
        if let Some(map) = self.map.take() {
            return Ok(map);
        }
        let book = Bookkeeping { live: self.len, index: None, role: Role::Plain };
        let mut map = Block::<Map>::allocate(Tag::Map, book, self.len)?;
        meter::work(self.len)?;
        let gathered = self.gathered[..std::mem::take(&mut self.len)].iter_mut();
        map.block_mut::<Map>().extend(gathered.map(|entry| {
            // SAFETY: `push` wrote it.
            let Entry { key, value } = unsafe { entry.assume_init_mut() };
            Entry { key: Key(key.0.take()), value: value.take() }
        }))?;
        Ok(Map(map))
    }
}

impl Drop for Entries {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: nothing reads them again.
        unsafe { std::ptr::from_mut(self.gathered()).drop_in_place() }
    }
}

super::replicate!(Entry { key, value });

impl Map {
    /// A new block with the same layout, and replicas of the entries.
    pub(super) fn rebuild(&self, replica: &mut super::Replica) -> Result<Value> {
        let Bookkeeping { live, ref index, role } = *self.block().extra();
        let index = index.as_ref().map(|index| index.copy().map(Box::new)).transpose()?;
        replica.block::<Self>(&self.0, Bookkeeping { live, index, role })
    }
}
