//! Types and conversion.

use super::Inline::{self, Constant};
use super::declare::words;
use crate::meter;
use crate::read;
use crate::signal::{Kind, Result, Signal, abridged, wrong_type};
use crate::value::{List, Map, Role, Text, Value, View, pieces};

const TRUE: [&str; 5] = ["true", "t", "yes", "y", "1"];
const FALSE: [&str; 5] = ["false", "f", "no", "n", "0"];

/// What a value that is neither a Float nor a String counts as.
#[inline]
fn whole_number(value: &Value, wanted: &str) -> Result<i64> {
    Ok(match value.view() {
        View::Integer(number) => number,
        View::Bool(truth) => truth.into(),
        View::List(list) => list.len() as i64,
        View::Map(map) => map.len() as i64,
        View::Lambda(lambda) => lambda.len() as i64,
        _ => return Err(wrong_type(wanted, value)),
    })
}

/// Reads a numeral. Rust would also take `inf` and `NaN`, so only the characters of decimals get through.
pub fn numeral<T: std::str::FromStr>(text: &str) -> Result<Option<T>> {
    for piece in pieces(text) {
        if !piece?.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E')) {
            return Ok(None);
        }
    }
    read::numeral::parse(text)
}

#[cold]
fn unreadable(text: &str, wanted: &str, help: &str) -> Signal {
    Kind::Value.fault(format!("cannot read {:?} as {wanted}", abridged(text))).help(help)
}

words! {
    /// The name of x's type. It keeps x.
    ["type"] "x -- x s"
    example "2.5 type" => "2.5 Float";
    fn type_name(value: Value) -> Result<(Value, Text)> {
        Text::new(value.type_of().0).map(|name| (value, name))
    }

    /// The number of x's type. It keeps x.
    ["type.of"] "x -- x n"
    example "2.5 type.of" => "2.5 3";
    fn type_number(value: Value) -> (Value, i64) {
        let number = value.type_of().1;
        (value, number)
    }

    /// Whether x's type has this name. It keeps x.
    ["?type"] "x name -- x b"
    example "7 :Integer ?type" => "7 true";
    fn has_type(value: Value, name: Text) -> (Value, bool) {
        let matches = value.type_of().0 == name.as_str();
        (value, matches)
    }

    /// The marker at which words that take `…` stop.
    ["nodata", "|", "∅"] "-- marker" .inline(Constant)
    example "nodata" => "NODATA";
    fn nodata() -> Value {
        Value::NODATA
    }

    /// The absent value, which JSON calls null.
    ["none"] "-- None" .inline(Constant)
    example "none" => "NONE";
    fn none() -> Value {
        Value::NONE
    }

    /// x as printed.
    ["convert.to_string", "convert.to_textbuffer"] "x -- s" .bench(W)
    example "2.0 convert.to_string len" => "2.0 3";
    fn to_text(value: Value) -> Result<Text> {
        value.printed()
    }

    /// A Float truncated, a Bool as 0 or 1, a String of decimal digits read, or the length of a List, Map or
    /// Lambda.
    ["convert.to_int"] "x -- n" .bench(W).inline(Inline::ToInteger)
    example "-2.9 convert.to_int \"+42\" convert.to_int [ 1 ] convert.to_int" => "-2 42 1";
    fn to_integer(value: Value) -> Result<i64> {
        const LOWEST: f64 = i64::MIN as f64;
        match value.view() {
            View::Float(number) if (LOWEST..-LOWEST).contains(&number) => Ok(number as i64),
            View::Float(_) => Err(Kind::Overflow
                .fault(format!("{} does not fit in an Integer", value.describe()))
                .help("`math.floor` and `math.round` give a whole Float")),
            View::Text(text) => numeral(text)?.ok_or_else(|| {
                unreadable(text, "an Integer", "write only a sign and digits, or use `convert.to_float`")
            }),
            _ => whole_number(&value, "something that converts to an Integer"),
        }
    }

    /// As `convert.to_int`, but to a Float. A String may have a fraction and an exponent.
    ["convert.to_float"] "x -- f" .bench(W).inline(Inline::ToFloat)
    example "2 convert.to_float \".5e1\" convert.to_float" => "2.0 5.0";
    fn to_float(value: Value) -> Result<f64> {
        match value.view() {
            View::Float(number) => Ok(number),
            View::Text(text) => numeral(text)?.filter(|number: &f64| number.is_finite()).ok_or_else(|| {
                unreadable(text, "a Float", "write a finite number such as 2.5 or 1e3, with no spaces")
            }),
            _ => whole_number(&value, "something that converts to a Float").map(|number| number as f64),
        }
    }

    /// False for zero, None, NODATA, an empty List, Map or Lambda, and the Strings `false f no n 0`. True for
    /// other numbers and containers, and the Strings `true t yes y 1`. Letter case is ignored.
    ["convert.to_bool"] "x -- b" .bench(W)
    example ":Yes convert.to_bool list convert.to_bool" => "true false";
    fn to_bool(value: Value) -> Result<bool> {
        let among = |spellings: [&str; 5], text: &str| spellings.iter().any(|one| one.eq_ignore_ascii_case(text));
        match value.view() {
            View::Bool(truth) => Ok(truth),
            View::None | View::NoData => Ok(false),
            View::Float(number) => Ok(number != 0.0),
            View::Text(text) if among(TRUE, text) => Ok(true),
            View::Text(text) if among(FALSE, text) => Ok(false),
            View::Text(text) => {
                Err(unreadable(text, "a Bool", "true are `true t yes y 1`, and false are `false f no n 0`"))
            }
            _ => whole_number(&value, "something that converts to a Bool").map(|number| number != 0),
        }
    }

    /// A List as it is, a Map's `[ key value ]` Lists, a Lambda's terms, or else a List of just x.
    ["convert.to_list"] "x -- l" .bench(W)
    example "dict :a 1 set convert.to_list" => "[ [ a ::  1 :: ] :: ]" example "7 convert.to_list" => "[ 7 :: ]";
    fn to_list(value: Value) -> Result<List> {
        match value.view() {
            View::List(list) => Ok(list.clone()),
            View::Map(map) => List::collect(map.iter().map(|(key, value)| {
                List::literal([key.clone().into(), value.clone()].into_iter()).map(Value::from)
            })),
            View::Lambda(lambda) => lambda.terms(),
            _ => List::literal(std::iter::once(value)),
        }
    }

    /// A Map as it is, or a List's items under the String keys `0`, `1` and so on.
    ["convert.to_dict"] "x -- m" .bench(W)
    example "[ :a :b ] convert.to_dict :1 get" => "b";
    fn to_dict(value: Value) -> Result<Map> {
        let Some(list) = value.get::<List>() else {
            return value.cast().map_err(|other| wrong_type("a Map or a List", &other));
        };
        let mut map = Map::with_capacity(Role::Plain, list.len())?;
        for (index, item) in list.iter().enumerate() {
            meter::work(1)?;
            map.set_slot(itoa::Buffer::new().format(index), item)?;
        }
        Ok(map)
    }

    /// Discards the annotation y.
    ["attribute"] "x y -- x" .inline(Inline::Shuffle(&[0]))
    example "1 :note attribute" => "1";
    fn attribute(value: Value, _annotation: Value) -> Value {
        value
    }

    /// Discards the two Strings that annotate x.
    ["tag"] "x s s -- x"
    example "1 :unit :metre tag" => "1";
    fn tag(value: Value, _name: Text, _annotation: Text) -> Value {
        value
    }
}
