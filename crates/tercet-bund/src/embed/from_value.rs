//! Values to Rust data, through serde. Each item of a container costs a unit of fuel.

use std::cell::Cell;

use serde_core::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};
use tercet_core::{Limit, MAX_NESTING};

use super::WordError;
use crate::meter;
use crate::signal::{Signal, abridged, wrong_type};
use crate::term::nested;
use crate::value::{List, Map, Tag, Text, Value, View};

type Result<T> = std::result::Result<T, WordError>;

/// About what an item of a List and an entry of a Map take up in Rust's collections.
const ITEM_BYTES: usize = 16;
const ENTRY_BYTES: usize = 96;

#[inline]
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T> {
    T::deserialize(Reader { value, depth: 0, copied: &Cell::new(0) })
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    value: &'a Value,
    /// How many containers surround the value.
    depth: usize,
    /// The bytes of the copy so far. Values share their parts, so a small one can stand for a vast tree.
    copied: &'a Cell<usize>,
}

impl<'a> Reader<'a> {
    /// Pays for a part of the copy, all of which may be as large as the machine's memory.
    #[inline]
    fn pay(self, fuel: usize, bytes: usize) -> Result<()> {
        self.copied.set(self.copied.get().saturating_add(bytes));
        if self.copied.get() as u64 > meter::get().memory.cap {
            return Err(Signal::from(Limit::Memory).into());
        }
        Ok(meter::work(fuel)?)
    }

    /// Reads one item of the container that this reader is at.
    #[inline]
    fn item<T>(self, value: &Value, read: impl FnOnce(Reader<'_>) -> Result<T>) -> Result<T> {
        let reader = Reader { value, depth: self.depth + 1, copied: self.copied };
        if self.depth < 4 { read(reader) } else { nested(|| read(reader)) }
    }

    fn open(self, items: usize, bytes_each: usize) -> Result<()> {
        if self.depth == MAX_NESTING {
            return Err(WordError::too_deep());
        }
        self.pay(items, (items + 1) * bytes_each)
    }

    fn list<'de, V: Visitor<'de>>(self, list: &List, visitor: V) -> Result<V::Value> {
        self.open(list.len(), ITEM_BYTES)?;
        let mut items = Items { outer: self, list, next: 0 };
        let data = visitor.visit_seq(&mut items)?;
        if items.next < list.len() {
            let message = format_args!("needs {} items, but got {}", items.next, list.len());
            return Err(de::Error::custom(message));
        }
        Ok(data)
    }

    fn map<'de, V: Visitor<'de>>(self, map: &Map, visitor: V) -> Result<V::Value> {
        self.open(map.len(), ENTRY_BYTES)?;
        visitor.visit_map(Entries { outer: self, map, next: 0, entry: None })
    }

    #[inline(never)]
    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.plain().view() {
            View::None => visitor.visit_unit(),
            View::Bool(truth) => visitor.visit_bool(truth),
            View::Integer(number) => visitor.visit_i64(number),
            View::Float(number) => visitor.visit_f64(number),
            View::Text(text) => {
                self.pay(meter::text_cost(text.len()), text.len())?;
                visitor.visit_str(text)
            }
            View::List(list) => self.list(list, visitor),
            View::Map(map) => self.map(map, visitor),
            _ => Err(wrong_type("plain data", self.value).into()),
        }
    }

    /// The value, without the wrapping of a JSON value.
    #[inline]
    fn plain(self) -> &'a Value {
        let mut value = self.value;
        while let View::Json(content) = value.view() {
            value = content;
        }
        value
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = WordError;

    serde_core::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct seq
        tuple tuple_struct map struct identifier
    }

    /// Numbers go first, in code so small that it is inlined wherever one is read.
    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.words() {
            [head, bits] if head == Tag::Integer as u64 => visitor.visit_i64(bits.cast_signed()),
            [head, bits] if head == Tag::Float as u64 => visitor.visit_f64(f64::from_bits(bits)),
            _ => self.visit(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if matches!(self.plain().view(), View::None) {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        match self.plain().view() {
            View::Text(name) => visitor.visit_enum(de::value::StrDeserializer::new(name)),
            View::Map(map) if map.len() == 1 => {
                self.open(1, ENTRY_BYTES)?;
                let entries = Entries { outer: self, map, next: 0, entry: None };
                visitor.visit_enum(de::value::MapAccessDeserializer::new(entries))
            }
            _ => Err(wrong_type("the name of a variant, or a Map of that one key", self.value).into()),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }
}

struct Items<'a> {
    outer: Reader<'a>,
    list: &'a List,
    next: usize,
}

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = WordError;

    #[inline]
    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some(item) = self.list.get(self.next) else { return Ok(None) };
        self.next += 1;
        meter::tick(1)?;
        let data = self.outer.item(&item, |reader| seed.deserialize(reader));
        data.map(Some).map_err(|error| error.inside(self.outer.depth, || format!("item {}", self.next)))
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.list.len() - self.next)
    }
}

struct Entries<'a> {
    outer: Reader<'a>,
    map: &'a Map,
    next: usize,
    /// The key that was just read, and its value.
    entry: Option<(&'a Value, &'a Value)>,
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = WordError;

    #[inline]
    fn next_key_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        let Some((key, value, next)) = self.map.entry_from(self.next) else { return Ok(None) };
        (self.entry, self.next) = (Some((key.as_ref(), value)), next);
        meter::tick(1)?;
        seed.deserialize(Reader { value: key.as_ref(), ..self.outer }).map(Some)
    }

    #[inline]
    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        let (key, value) = self.entry.take().expect("serde asks for the key first");
        let name =
            || key.get::<Text>().map_or_else(|| key.describe(), |name| format!("`{}`", abridged(name)));
        let data = self.outer.item(value, |reader| seed.deserialize(reader));
        data.map_err(|error| error.inside(self.outer.depth, name))
    }
}
