//! JSON text, and values wrapped as JSON.

use super::declare::words;
use crate::meter;
use crate::read::json::{Failure, document};
use crate::signal::{Kind, Result, Signal, abridged, wrong_type};
use crate::strides;
use crate::value::{Json, Style, Tag, Text, Value, View};

/// The fault for a text that is not JSON. It may be a line of standard input, with this number.
#[cold]
fn refusal(failure: Failure, text: &str, input_line: Option<u64>) -> Signal {
    match failure {
        Failure::Malformed(at, problem) => {
            explain(text, at, problem, input_line).unwrap_or_else(|limit| limit)
        }
        Failure::Limit(signal) => signal,
    }
}

fn explain(text: &str, at: usize, problem: &str, input_line: Option<u64>) -> Result<Signal> {
    if strides::trim_ascii(text)?.is_empty() {
        return Ok(Kind::Value
            .fault("the text is blank, and so is not JSON")
            .help("if it is a line of input, use `stdin.json`, which skips blank lines"));
    }
    let (before, rest) = text.split_at(text.floor_char_boundary(at));
    let line = strides::last_line(before)?;
    let column = 1 + strides::count_characters(&before[strides::final_run(before, |last| last != '\n')?..])?;
    let place = match input_line {
        Some(line) => format!("line {line}, column {column} of standard input"),
        None if strides::last_line(text)? == 1 => format!("column {column} of the text"),
        None => format!("line {line}, column {column} of the text"),
    };
    let near = abridged(&text[text.floor_char_boundary(before.len().saturating_sub(20))..]);
    let fault = Kind::Value.fault(format!("bad JSON at {place}: {problem}, near `{near}`"));
    Ok(fault.help(remedy(before, rest, line)?))
}

/// What to do about a mistake that lies in this line, between two parts of a text.
fn remedy(before: &str, rest: &str, line: usize) -> Result<&'static str> {
    let read = strides::trim_ascii(before)?;
    let is_whole = read.ends_with(['}', ']']);
    Ok(match strides::trim_ascii(rest)? {
        _ if is_whole && before.ends_with('\r') => {
            "a lone CR ends no line: convert them, as with `tr '\\r' '\\n'`"
        }
        "," if is_whole => "JSON lines have no commas between them; `jq -c '.[]'` makes them from an array",
        "" if read == "[" => "`jq -c '.[]'` turns an array into one value a line",
        "" if line == 1 => "a value may be cut off, or spread over lines, which `jq -c` joins",
        rest if rest.starts_with("```") => "remove the Markdown fence around the JSON",
        rest if rest.starts_with(['#', '/']) => "remove the comment",
        rest if rest.starts_with("NaN") || rest.starts_with("Infinity") => "write `null` or a string instead",
        _ => "correct the JSON, or call `json.parse` inside `try` to go on without it",
    })
}

/// The value on a line of standard input, unless that is blank.
#[inline]
pub(super) fn record(line: &str, number: u64) -> Result<Option<Value>> {
    if strides::trim_ascii(line)?.is_empty() {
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
