//! Lists. Positions count from 1.

use super::Inline;
use super::declare::words;
use crate::signal::{Kind, Result, wrong_type};
use crate::value::{List, Value, View};

/// The index of the item at `position`.
#[inline]
pub fn index(position: i64, list: &List) -> Result<usize> {
    let index = (position as usize).wrapping_sub(1);
    if index < list.len() {
        return Ok(index);
    }
    let fault = Kind::Index.fault(format!("there is no item {position} in a List of {}", list.len()));
    Err(if position == 0 { fault.help("the first item is 1") } else { fault })
}

words! {
    /// The number of items, entries, terms or code points. It keeps x.
    ["len"] "x -- x n" .inline(Inline::Length)
    example ":héllo len" => "héllo 5";
    fn len(value: Value) -> Result<(Value, i64)> {
        let content = if let View::Json(content) = value.view() { content } else { &value };
        let length = match content.view() {
            View::List(list) => list.len(),
            View::Map(map) => map.len(),
            View::Text(text) => text.char_count(),
            View::Lambda(lambda) => lambda.len(),
            View::NoData => 0,
            _ => return Err(wrong_type("a List, Map, String or Lambda", content)),
        };
        Ok((value, length as i64))
    }

    /// Item i of the List. The first is 1.
    ["at"] "i l -- x" .bench(W.taking(0b11)).inline(Inline::At)
    example "2 [ :a :b ] at" => "b";
    fn at(position: i64, list: List) -> Result<Value> {
        Ok(list.get(index(position, &list)?).unwrap_or(Value::NONE))
    }

    /// Replaces item i.
    ["put"] "l i x -- l" .inline(Inline::Put)
    example "[ 1 2 ] 1 :a put" => "[ a ::  2 :: ]";
    fn put(list: List, position: i64, item: Value) -> Result<List> {
        let mut list = list;
        list.set(index(position, &list)?, item)?;
        Ok(list)
    }

    /// Makes x the last item, even if it is a List.
    ["append"] "l x -- l" .inline(Inline::Append)
    example "[ 1 ] 2 append" => "[ 1 ::  2 :: ]";
    fn append(list: List, item: Value) -> Result<List> {
        let mut list = list;
        list.push(item)?;
        Ok(list)
    }
}
