//! JSON text to values.

use jiter::{Jiter, JiterError, Peek};
use tercet_core::MAX_NESTING;

use crate::meter;
use crate::signal::Signal;
use crate::term::nested;
use crate::value::{List, Map, Role, Text, Value};

/// Why there is no value.
pub enum Failure {
    /// The offset of a mistake in the text, and what it is.
    Malformed(usize, String),
    Limit(Signal),
}

impl From<JiterError> for Failure {
    #[cold]
    fn from(error: JiterError) -> Self {
        Self::Malformed(error.index, error.error_type.to_string())
    }
}

impl From<Signal> for Failure {
    fn from(signal: Signal) -> Self {
        Self::Limit(signal)
    }
}

/// Reads a text that holds one value.
pub fn document(text: &str) -> Result<Value, Failure> {
    let mut json = Jiter::new(text.as_bytes());
    let first = json.peek()?;
    let document = value(&mut json, first, 0)?;
    json.finish()?;
    Ok(document)
}

/// Reads the value that starts with `first`, inside `depth` brackets. Each value costs a unit of fuel.
#[inline]
pub fn value(json: &mut Jiter<'_>, first: Peek, depth: usize) -> Result<Value, Failure> {
    meter::work(1)?;
    let start = json.current_index();
    Ok(match first {
        Peek::String => Text::new(json.known_str()?)?.into(),
        Peek::Null => json.known_null().map(|()| Value::NONE)?,
        Peek::True | Peek::False => json.known_bool(first)?.into(),
        Peek::Array | Peek::Object if depth == MAX_NESTING => {
            return Err(Failure::Malformed(start, "the nesting of brackets is deeper than 1,000".into()));
        }
        // Few documents are deep enough to be worth a look at the host's stack.
        Peek::Array | Peek::Object if depth % 16 == 15 => nested(|| container(json, first, depth + 1))?,
        Peek::Array | Peek::Object => container(json, first, depth + 1)?,
        _ => number(json.known_number_bytes(first)?)
            .ok_or_else(|| Failure::Malformed(start, "this number is too large for a Float".into()))?,
    })
}

fn number(digits: &[u8]) -> Option<Value> {
    let digits = str::from_utf8(digits).ok()?;
    match digits.parse::<i64>() {
        Ok(integer) => Some(integer.into()),
        Err(_) => digits.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from),
    }
}

fn container(json: &mut Jiter<'_>, first: Peek, depth: usize) -> Result<Value, Failure> {
    if first == Peek::Array {
        let (mut list, mut next) = (List::default(), json.known_array()?);
        while let Some(first) = next {
            list.push(value(json, first, depth)?)?;
            next = json.array_step()?;
        }
        return Ok(list.into());
    }
    let (mut map, mut next) = (Map::new(Role::Plain)?, json.known_object()?.map(Text::new));
    while let Some(key) = next {
        let first = json.peek()?;
        map.insert(key?.into(), value(json, first, depth)?)?;
        next = json.next_key()?.map(Text::new);
    }
    Ok(map.into())
}
