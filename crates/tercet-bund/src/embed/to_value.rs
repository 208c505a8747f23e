//! Rust data to values, through serde. Each item of a container costs a unit of fuel.

use serde_core::ser::{self, Serialize, Serializer};
use tercet_core::MAX_NESTING;

use super::WordError;
use crate::meter;
use crate::signal::Kind;
use crate::term::nested;
use crate::value::{Key, List, Map, Role, Text, Value};
use crate::words::declare::Operand;

type Result<T = Value> = std::result::Result<T, WordError>;

#[inline]
pub fn to_value(data: &(impl Serialize + ?Sized)) -> Result {
    data.serialize(Writer { depth: 0 })
}

#[derive(Clone, Copy)]
struct Writer {
    /// How many containers surround the value.
    depth: usize,
}

impl Writer {
    /// The writer of a container's items.
    #[inline]
    fn inner(self) -> Result<Self> {
        if self.depth == MAX_NESTING {
            Err(WordError::too_deep())
        } else {
            Ok(Self { depth: self.depth + 1 })
        }
    }

    #[inline(always)]
    fn item(self, data: &(impl Serialize + ?Sized)) -> Result {
        meter::work(1)?;
        if self.depth < 4 { data.serialize(self) } else { self.deep_item(data) }
    }

    #[inline(never)]
    fn deep_item(self, data: &(impl Serialize + ?Sized)) -> Result {
        nested(|| data.serialize(self))
    }

    #[inline]
    fn list(self, expected: usize, variant: Option<&'static str>) -> Result<ListWriter> {
        Ok(ListWriter { list: List::default(), expected, items: self.inner()?, variant })
    }

    #[inline]
    fn map(self, expected: usize, variant: Option<&'static str>) -> Result<MapWriter> {
        let map = Map::with_capacity(Role::Plain, expected)?;
        Ok(MapWriter { map, key: Value::VACANT, items: self.inner()?, variant })
    }
}

/// The content of an enum's variant goes under its name, in a Map of one entry.
#[inline]
fn tagged(variant: Option<&str>, content: Value) -> Result {
    let Some(variant) = variant else { return Ok(content) };
    let mut map = Map::with_capacity(Role::Plain, 1)?;
    map.set_slot(variant, content)?;
    Ok(map.into())
}

macro_rules! integers {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, number: $type) -> Result {
            let overflow = |_| Kind::Overflow.fault(format!("{number} does not fit an Integer")).into();
            i64::try_from(number).map(Value::from).map_err(overflow)
        }
    )*};
}

impl Serializer for Writer {
    type Ok = Value;
    type Error = WordError;
    type SerializeSeq = ListWriter;
    type SerializeTuple = ListWriter;
    type SerializeTupleStruct = ListWriter;
    type SerializeTupleVariant = ListWriter;
    type SerializeMap = MapWriter;
    type SerializeStruct = MapWriter;
    type SerializeStructVariant = MapWriter;

    integers! {
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    }

    #[inline]
    fn serialize_bool(self, truth: bool) -> Result {
        Ok(truth.into())
    }

    #[inline]
    fn serialize_f32(self, number: f32) -> Result {
        self.serialize_f64(number.into())
    }

    #[inline]
    fn serialize_f64(self, number: f64) -> Result {
        Ok(number.into())
    }

    fn serialize_char(self, character: char) -> Result {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    #[inline]
    fn serialize_str(self, text: &str) -> Result {
        Ok(Text::new(text)?.into())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        Ok(List::of(bytes.iter().map(|&byte| i64::from(byte)))?.into())
    }

    #[inline]
    fn serialize_none(self) -> Result {
        Ok(Value::NONE)
    }

    #[inline]
    fn serialize_some<T: Serialize + ?Sized>(self, data: &T) -> Result {
        data.serialize(self)
    }

    fn serialize_unit(self) -> Result {
        Ok(Value::NONE)
    }

    fn serialize_unit_struct(self, _: &'static str) -> Result {
        Ok(Value::NONE)
    }

    #[inline]
    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &'static str, data: &T) -> Result {
        data.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        data: &T,
    ) -> Result {
        tagged(Some(variant), self.inner()?.item(data)?)
    }

    #[inline]
    fn serialize_seq(self, len: Option<usize>) -> Result<ListWriter> {
        self.list(len.unwrap_or(0), None)
    }

    fn serialize_tuple(self, len: usize) -> Result<ListWriter> {
        self.list(len, None)
    }

    fn serialize_tuple_struct(self, _: &'static str, len: usize) -> Result<ListWriter> {
        self.list(len, None)
    }

    fn serialize_tuple_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<ListWriter> {
        self.inner()?.list(len, Some(variant))
    }

    fn serialize_map(self, len: Option<usize>) -> Result<MapWriter> {
        self.map(len.unwrap_or(0), None)
    }

    #[inline]
    fn serialize_struct(self, _: &'static str, len: usize) -> Result<MapWriter> {
        self.map(len, None)
    }

    fn serialize_struct_variant(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        len: usize,
    ) -> Result<MapWriter> {
        self.inner()?.map(len, Some(variant))
    }
}

struct ListWriter {
    list: List,
    expected: usize,
    items: Writer,
    variant: Option<&'static str>,
}

macro_rules! lists {
    ($($trait:ident $method:ident),*) => {$(
        impl ser::$trait for ListWriter {
            type Ok = Value;
            type Error = WordError;

            #[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, data: &T) -> Result<()> {
                let item = self.items.item(data)?;
                // The first item says how the List stores them all.
                if self.expected > 0 {
                    self.list = List::with_capacity(item.tag().list(), std::mem::take(&mut self.expected))?;
                }
                Ok(self.list.push(item)?)
            }

            #[inline]
            fn end(self) -> Result {
                tagged(self.variant, self.list.into())
            }
        }
    )*};
}

lists! {
    SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field
}

struct MapWriter {
    map: Map,
    /// The key whose value comes next.
    key: Value,
    items: Writer,
    variant: Option<&'static str>,
}

impl ser::SerializeMap for MapWriter {
    type Ok = Value;
    type Error = WordError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<()> {
        self.items.item(key).map(|key| self.key = key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, data: &T) -> Result<()> {
        Ok(self.map.insert(Key::accept(self.key.take())?, self.items.item(data)?).map(drop)?)
    }

    fn end(self) -> Result {
        Ok(self.map.into())
    }
}

macro_rules! structs {
    ($($trait:ident),*) => {$(
        impl ser::$trait for MapWriter {
            type Ok = Value;
            type Error = WordError;

            #[inline(always)]
            fn serialize_field<T: Serialize + ?Sized>(&mut self, name: &'static str, data: &T) -> Result<()> {
                Ok(self.map.insert(Text::new(name)?.into(), self.items.item(data)?).map(drop)?)
            }

            #[inline]
            fn end(self) -> Result {
                tagged(self.variant, self.map.into())
            }
        }
    )*};
}

structs! { SerializeStruct, SerializeStructVariant }
