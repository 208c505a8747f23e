//! JSON text, and values wrapped as JSON.

use super::declare::words;
use crate::meter;
use crate::read::json::{Failure, document};
use crate::signal::{Kind, Result, Signal, abridged, wrong_type};
use crate::value::{Json, Style, Tag, Text, Value, View};

/// The fault for a text that is not JSON. It may be a line of standard input, with this number.
#[cold]
fn refusal(failure: Failure, text: &str, input_line: Option<u64>) -> Signal {
    let (at, problem) = match failure {
        Failure::Malformed(at, problem) => (at, problem),
        Failure::Limit(signal) => return signal,
    };
    if text.trim_ascii().is_empty() {
        return Kind::Value
            .fault("the text is blank, and so is not JSON")
            .help("to read JSON lines, use `stdin.json`, which skips blank lines");
    }
    let (before, rest) = text.split_at(text.floor_char_boundary(at));
    let column = before[before.rfind('\n').map_or(0, |end| end + 1)..].chars().count() + 1;
    let place = match input_line {
        Some(line) => format!("line {line}, column {column} of standard input"),
        None if !text.contains('\n') => format!("column {column} of the text"),
        None => format!("line {}, column {column} of the text", before.matches('\n').count() + 1),
    };
    let near = abridged(&text[text.floor_char_boundary(before.len().saturating_sub(20))..]);
    Kind::Value.fault(format!("bad JSON at {place}: {problem}, near `{near}`")).help(remedy(before, rest))
}

/// What to do about a mistake between two parts of a text.
fn remedy(before: &str, rest: &str) -> &'static str {
    let is_whole = before.trim_ascii_end().ends_with(['}', ']']);
    match rest.trim_ascii() {
        _ if is_whole && before.ends_with('\r') => {
            "a lone CR ends no line: convert them, as with `tr '\\r' '\\n'`"
        }
        "," if is_whole => "JSON lines have no commas between them; `jq -c '.[]'` makes them from an array",
        "" if before.trim_ascii() == "[" => "`jq -c '.[]'` turns an array into one value a line",
        "" if !before.contains('\n') => "a value may be cut off, or spread over lines, which `jq -c` joins",
        rest if rest.starts_with("```") => "remove the Markdown fence around the JSON",
        rest if rest.starts_with(['#', '/']) => "remove the comment",
        rest if rest.starts_with("NaN") || rest.starts_with("Infinity") => "write `null` or a string instead",
        _ => "correct the JSON, or call `json.parse` inside `try` to go on without it",
    }
}

/// The value on a line of standard input, unless that is blank.
#[inline]
pub(super) fn record(line: &str, number: u64) -> Result<Option<Value>> {
    if line.trim_ascii_start().is_empty() {
        return meter::work_on_text(line.len()).map(|()| None);
    }
    document(line).map(Some).map_err(|failure| refusal(failure, line, Some(number)))
}

words! {
    /// JSON text as plain values. null is None, and an object is a Map in the order of the text.
    ["json.parse"] "s -- x"
    example r#"'{"a": [1, 2.0, null]}' json.parse"# => "{ a=[ 1 ::  2.0 ::  NONE :: ] :: }";
    fn parse(text: Text) -> Result<Value> {
        document(&text).map_err(|failure| refusal(failure, &text, None))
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
