//! JSON text to values.

use jiter::{Jiter, JiterError, Peek};
use tercet_core::MAX_NESTING;

use crate::meter::{self, Held};
use crate::signal::Signal;
use crate::term::nested;
use crate::value::{List, Map, Role, Text, Value};

/// Room for the entries of a document's one outermost object, and of any other.
const ROOMY: usize = 16;
const SNUG: usize = 4;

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
    // The parser copies a string that has escapes.
    let _copy = Held::new(if memchr::memchr(b'\\', text.as_bytes()).is_some() { text.len() } else { 0 })?;
    meter::work_on_text(text.len())?;
    let mut json = Jiter::new(text.as_bytes());
    let first = json.peek()?;
    let document = value(&mut json, first, 0, ROOMY)?;
    json.finish()?;
    Ok(document)
}

/// Reads the value that starts with `first`, inside `depth` brackets. An object gets room for `entries` at
/// once. Each value costs a unit of fuel.
#[inline(always)]
pub fn value(json: &mut Jiter<'_>, first: Peek, depth: usize, entries: usize) -> Result<Value, Failure> {
    meter::work(1)?;
    Ok(match first {
        Peek::String => Text::new(json.known_str()?)?.into(),
        Peek::Null => json.known_null().map(|()| Value::NONE)?,
        Peek::True | Peek::False => json.known_bool(first)?.into(),
        Peek::Array | Peek::Object => container(json, first, depth, entries)?,
        _ => {
            let start = json.current_index();
            number(json.known_number_bytes(first)?)
                .ok_or_else(|| Failure::Malformed(start, "this number is too large for a Float".into()))?
        }
    })
}

#[inline(always)]
fn number(digits: &[u8]) -> Option<Value> {
    let add_digit =
        |sum: i64, &digit: &u8| digit.is_ascii_digit().then(|| sum * 10 + i64::from(digit - b'0'));
    // Most numbers are counts too short to overflow.
    if digits.len() < 19
        && let Some(count) = digits.iter().try_fold(0, add_digit)
    {
        return Some(count.into());
    }
    let digits = str::from_utf8(digits).ok()?;
    match digits.parse::<i64>() {
        Ok(integer) => Some(integer.into()),
        Err(_) => digits.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::from),
    }
}

#[inline(always)]
fn container(json: &mut Jiter<'_>, first: Peek, depth: usize, entries: usize) -> Result<Value, Failure> {
    if depth == MAX_NESTING {
        let problem = "the nesting of brackets is deeper than 1,000";
        return Err(Failure::Malformed(json.current_index(), problem.into()));
    }
    let mut read =
        || if first == Peek::Array { array(json, depth + 1) } else { object(json, depth + 1, entries) };
    // Few documents are deep enough to be worth a look at the host's stack.
    if depth % 16 == 15 { nested(read) } else { read() }
}

fn array(json: &mut Jiter<'_>, depth: usize) -> Result<Value, Failure> {
    let (mut list, mut next, mut entries) = (List::default(), json.known_array()?, SNUG);
    while let Some(first) = next {
        let item = value(json, first, depth, entries)?;
        // The objects of one array tend to be alike.
        entries = item.get::<Map>().map_or(SNUG, |map| map.len().min(ROOMY));
        list.push(item)?;
        next = json.array_step()?;
    }
    Ok(list.into())
}

fn object(json: &mut Jiter<'_>, depth: usize, entries: usize) -> Result<Value, Failure> {
    let (mut map, mut next) = (Map::with_capacity(Role::Plain, entries)?, json.known_object()?);
    while let Some(key) = next {
        let (key, first) = (Text::new(key)?, json.peek()?);
        map.insert(key.into(), value(json, first, depth, SNUG)?)?;
        next = json.next_key()?;
    }
    Ok(map.into())
}
