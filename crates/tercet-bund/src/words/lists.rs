//! Lists. Positions count from 1.

use super::Inline;
use super::convert::to_list;
use super::declare::words;
use crate::signal::{Kind, Result, Signal, wrong_type};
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

/// A number of items, copies or characters that the program chose.
#[inline]
pub fn count(number: i64) -> Result<usize> {
    usize::try_from(number)
        .map_err(|_| Kind::Value.fault(format!("needs a count of 0 or more, but got {number}")))
}

#[cold]
fn no_items() -> Signal {
    Kind::Index.fault("the List is empty").help("test its `len` first")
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

    /// The empty List.
    ["list"] "-- l" .inline(Inline::Constant)
    example "list" => "[]";
    fn empty() -> List {
        List::default()
    }

    /// A List of n copies of x.
    ["list.new"] "n x -- l"
    example "2 :a list.new" => "[ a ::  a :: ]";
    fn filled(copies: i64, item: Value) -> Result<List> {
        List::filled(&item, count(copies)?)
    }

    /// The Integers from `from` up to but without `to`.
    ["range"] "from to -- l"
    example "1 4 range" => "[ 1 ::  2 ::  3 :: ]" example "4 1 range" => "[]";
    fn range(from: i64, to: i64) -> Result<List> {
        List::of((0..to.max(from).abs_diff(from) as usize).map(|step| from.wrapping_add(step as i64)))
    }

    /// A List of the top and the value beneath it.
    ["pair"] "y x -- l" .inline(Inline::Pair)
    example "1 2 pair" => "[ 2 ::  1 :: ]";
    fn pair(y: Value, x: Value) -> Result<List> {
        List::literal([x, y].into_iter())
    }

    /// The first item.
    ["car"] "l -- x" .bench(W).inline(Inline::First)
    example "[ :a :b ] car" => "a";
    fn first(list: List) -> Result<Value> {
        list.get(0).ok_or_else(no_items)
    }

    /// All items but the first.
    ["cdr"] "l -- l" .bench(W)
    example "[ :a :b ] cdr" => "[ b :: ]";
    fn rest(list: List) -> Result<List> {
        if list.is_empty() { Err(no_items()) } else { list.slice(1..list.len()) }
    }

    /// The first n items, or all there are.
    ["head"] "n l -- l" .bench(W.taking(0b11))
    example "2 [ 1 2 3 ] head" => "[ 1 ::  2 :: ]";
    fn head(items: i64, list: List) -> Result<List> {
        list.slice(0..count(items)?.min(list.len()))
    }

    /// The last n items, or all there are.
    ["tail"] "n l -- l" .bench(W.taking(0b11))
    example "2 [ 1 2 3 ] tail" => "[ 2 ::  3 :: ]";
    fn tail(items: i64, list: List) -> Result<List> {
        list.slice(list.len().saturating_sub(count(items)?)..list.len())
    }

    /// Removes the last item, and pushes it.
    ["pop"] "l -- l x" .inline(Inline::Pop)
    example "[ 1 2 ] pop" => "[ 1 :: ] 2";
    fn pop(list: List) -> Result<(List, Value)> {
        let mut list = list;
        let last = list.pop()?.ok_or_else(no_items)?;
        Ok((list, last))
    }

    /// Converts both as `convert.to_list` does, and makes y one last item of x.
    ["push", "+++"] "y x -- l" .bench(W)
    example "2 [ 1 ] push" => "[ 1 ::  [ 2 :: ] :: ]";
    fn push(y: Value, x: Value) -> Result<List> {
        append(to_list(x)?, to_list(y)?.into())
    }

    /// The items in the opposite order.
    ["reverse"] "l -- l"
    example "[ 1 2 ] reverse" => "[ 2 ::  1 :: ]";
    fn reverse(list: List) -> Result<List> {
        let mut list = list;
        list.reverse()?;
        Ok(list)
    }
}
