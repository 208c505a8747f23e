//! Values as text, at any depth without recursion. Each item costs one unit of fuel.

use super::{Builder, List, Map, Role, Tag, Text, Value, View, pieces};
use crate::meter::{self, Metered};
use crate::read::json::unescaped_run;
use crate::signal::{Kind, Result, wrong_type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// As `print` shows it.
    Plain,
    /// As `dump` shows it, with the names of types.
    Dump,
    /// Compact JSON. What JSON cannot hold is a fault.
    Json,
}

enum Container {
    List(List),
    Map(Map),
}

/// A container that is being written.
struct Open {
    container: Container,
    next: usize,
    style: Style,
}

impl Value {
    /// The value as `print` shows it.
    #[inline]
    pub fn printed(&self) -> Result<Text> {
        match self.view() {
            View::Text(text) => Ok(text.clone()),
            View::Integer(number) => Text::new(itoa::Buffer::new().format(number)),
            _ => self.styled(Style::Plain),
        }
    }

    pub fn styled(&self, style: Style) -> Result<Text> {
        let mut text = Builder::new();
        text.push_value(self, style)?;
        text.finish()
    }
}

impl Builder {
    /// Appends a value as `print` shows it.
    #[inline]
    pub fn push_printed(&mut self, value: &Value) -> Result {
        match value.view() {
            View::Text(text) => self.push_text(text),
            View::Integer(number) => self.push_str(itoa::Buffer::new().format(number)),
            _ => self.push_value(value, Style::Plain),
        }
    }

    fn push_value(&mut self, value: &Value, style: Style) -> Result {
        let Some(mut innermost) = self.begin(value, style)? else { return Ok(()) };
        let mut outer = Metered::default();
        loop {
            if let Some(item) = self.advance(&mut innermost)? {
                meter::work(1)?;
                if let Some(nested) = self.begin(&item, innermost.style)? {
                    outer.push(std::mem::replace(&mut innermost, nested))?;
                }
            } else if let Some(parent) = outer.pop() {
                innermost = parent;
            } else {
                return Ok(());
            }
        }
    }

    /// Writes what stands before the next item and gives that item, or closes the container.
    fn advance(&mut self, open: &mut Open) -> Result<Option<Value>> {
        let first = open.next == 0;
        let (key, item, close) = match &open.container {
            Container::List(list) => {
                open.next += 1;
                (None, list.get(open.next - 1), "]")
            }
            Container::Map(map) => match map.entry_from(open.next) {
                Some((key, value, next)) => {
                    open.next = next;
                    (Some(key.as_ref()), Some(value.clone()), "}")
                }
                None => (None, None, "}"),
            },
        };
        self.push_str(match (open.style, first, item.is_some()) {
            (Style::Plain, true, true) => " ",
            (Style::Plain, false, true) => " ::  ",
            (Style::Plain, false, false) => " :: ",
            (Style::Dump, false, true) => ", ",
            (Style::Json, false, true) => ",",
            _ => "",
        })?;
        match key {
            Some(key) if open.style == Style::Json => {
                self.push_quoted(&key.printed()?).and_then(|()| self.push_str(":"))
            }
            Some(key) => self.push_printed(key).and_then(|()| self.push_str("=")),
            None if item.is_none() => self.push_str(close),
            None => Ok(()),
        }?;
        Ok(item)
    }

    /// Writes a value that has no items, or opens one that has.
    #[inline]
    fn begin(&mut self, value: &Value, mut style: Style) -> Result<Option<Open>> {
        let mut view = value.view();
        if style == Style::Dump {
            let (name, nested) = match view {
                View::NoData => return self.push_str("SEPARATOR").map(|()| None),
                View::Integer(_) => ("INTEGER", Style::Plain),
                View::Float(_) => ("FLOAT", Style::Plain),
                View::Bool(_) => ("BOOLEAN", Style::Plain),
                View::Text(_) => ("STRING", Style::Json),
                View::List(_) => ("LIST", Style::Dump),
                View::Lambda(_) => ("LAMBDA", Style::Dump),
                View::Call(_) => ("CALL", Style::Dump),
                View::Ptr(_) => ("PTR", Style::Dump),
                _ => (value.type_of().0, Style::Plain),
            };
            self.push_all(&[name, " "])?;
            style = nested;
        }
        if let View::Json(content) = view {
            (view, style) = (content.view(), Style::Json);
        }
        let json = style == Style::Json;
        let mut open =
            |bracket, container| self.push_str(bracket).map(|()| Some(Open { container, next: 0, style }));
        match view {
            View::List(list) => return open("[", Container::List(list.clone())),
            View::Map(map) if !json || map.role() == Role::Plain => {
                return open("{", Container::Map(map.clone()));
            }
            View::Lambda(lambda) if !json => {
                return open(
                    if style == Style::Dump { "[" } else { "lambda[" },
                    Container::List(lambda.terms()?),
                );
            }
            View::Bool(truth) => self.push_str(if truth { "true" } else { "false" }),
            View::Integer(number) => self.push_str(itoa::Buffer::new().format(number)),
            View::Float(number) if json && !number.is_finite() => {
                Err(Kind::Value.fault(format!("JSON has no number {number}")))
            }
            View::Float(number) => self.push_float(number),
            View::Text(text) if json => self.push_quoted(text),
            View::Text(text) => self.push_text(text),
            View::None => self.push_str(if json { "null" } else { "NONE" }),
            _ if json => Err(wrong_type("a value that JSON can hold", value)),
            View::Call(name) | View::Ptr(name) if style == Style::Dump => self.push_str(name.text()),
            View::Call(name) => self.push_all(&["F(", name.text(), ")"]),
            View::Ptr(name) => self.push_all(&["`(", name.text(), ")"]),
            View::Context(context) => self.push_str(&context.code().quoted_text()?.0),
            _ => self.push_str("NODATA"),
        }?;
        Ok(None)
    }

    fn push_all(&mut self, parts: &[&str]) -> Result {
        parts.iter().try_for_each(|part| self.push_str(part))
    }

    /// The fewest digits that read back, with an exponent only below 1e-6 and from 1e21.
    fn push_float(&mut self, number: f64) -> Result {
        let mut buffer = ryu::Buffer::new();
        let shortest = buffer.format(number);
        // `ryu` turns to exponents sooner than BUND does.
        if !shortest.contains('e') || !(1e-6..1e21).contains(&number.abs()) {
            return self.push_str(shortest);
        }
        self.push_all(&[&number.to_string(), if number.abs() < 1.0 { "" } else { ".0" }])
    }

    #[inline]
    fn push_quoted(&mut self, text: &Text) -> Result {
        self.push_str("\"")?;
        if text.as_ref().tag() == Tag::Short && unescaped_run(&text.packed().to_le_bytes()) == text.len() {
            self.push_text(text)?;
        } else {
            pieces(text).try_for_each(|piece| self.push_escaped(piece?))?;
        }
        self.push_str("\"")
    }

    fn push_escaped(&mut self, mut rest: &str) -> Result {
        while let at = unescaped_run(rest.as_bytes())
            && at < rest.len()
        {
            meter::work(1)?;
            self.push_str(&rest[..at])?;
            match rest.as_bytes()[at] {
                b'"' => self.push_str("\\\""),
                b'\\' => self.push_str("\\\\"),
                8 => self.push_str("\\b"),
                12 => self.push_str("\\f"),
                b'\n' => self.push_str("\\n"),
                b'\r' => self.push_str("\\r"),
                b'\t' => self.push_str("\\t"),
                other => self.push_str(&format!("\\u{other:04x}")),
            }?;
            rest = &rest[at + 1..];
        }
        self.push_str(rest)
    }
}
