//! JSON text, and values wrapped as JSON.

use super::declare::words;
use crate::read::json::{Failure, document};
use crate::signal::{Kind, Result, Signal, abridged, wrong_type};
use crate::value::{Json, Style, Tag, Text, Value, View};

#[cold]
fn malformed(text: &str, at: usize, problem: &str) -> Signal {
    let (before, rest) = text.split_at(text.floor_char_boundary(at));
    if rest.is_empty() && before.trim_ascii().is_empty() {
        return Kind::Value.fault("the text is empty, and so is not JSON").help("skip blank lines first");
    }
    let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
    let column = before[before.rfind('\n').map_or(0, |end| end + 1)..].chars().count() + 1;
    let near = abridged(&text[text.floor_char_boundary(before.len().saturating_sub(20))..]);
    Kind::Value
        .fault(format!("bad JSON at line {line}, column {column} of the text: {problem}, near `{near}`"))
}

words! {
    /// JSON text as plain values. null is None, and an object is a Map in the order of the text.
    ["json.parse"] "s -- x"
    example r#"'{"a": [1, 2.0, null]}' json.parse"# => "{ a=[ 1 ::  2.0 ::  NONE :: ] :: }";
    fn parse(text: Text) -> Result<Value> {
        document(&text).map_err(|failure| match failure {
            Failure::Malformed(at, problem) => malformed(&text, at, &problem),
            Failure::Limit(signal) => signal,
        })
    }

    /// Plain values, or JSON, as compact text.
    ["json.dump"] "x -- s"
    example "dict 1 [ :a true ] set json.dump" => r#"{"1":["a",true]}"#;
    fn dump(value: Value) -> Result<Text> {
        value.styled(Style::Json)
    }

    /// JSON text as a wrapped value.
    ["json"] "s -- JSON"
    example "'[1, 2]' json type" => "[1,2] JSON";
    fn json(text: Text) -> Result<Value> {
        Json::new(parse(text)?).map(Value::from)
    }

    /// The plain value that JSON wraps.
    ["json.to_value"] "JSON -- x"
    example "'[1]' json json.to_value" => "[ 1 :: ]";
    fn unwrap(json: Value) -> Result<Value> {
        let View::Json(content) = json.view() else { return Err(wrong_type("JSON", &json)) };
        Ok(content.clone())
    }

    /// Wraps a value that JSON can hold.
    ["json.from_value"] "x -- JSON"
    example "[ :a ] json.from_value" => r#"["a"]"#;
    fn wrap(value: Value) -> Result<Value> {
        if value.tag() == Tag::Json {
            return Ok(value);
        }
        // Writing it out is the one definition of what JSON can hold.
        value.styled(Style::Json)?;
        Json::new(value).map(Value::from)
    }
}
