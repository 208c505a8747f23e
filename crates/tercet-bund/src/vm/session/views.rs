//! What a shell or a prompt reads of a machine.

use tercet_core::MAX_NESTING;

use crate::meter::{self, Held};
use crate::signal::{Kind, Result};
use crate::term::nested;
use crate::value::{Lambda, Style, Text, Value, View};
use crate::vm::dictionary::undefined;
use crate::vm::inspect::shown;
use crate::vm::{State, Stopped, Vm};
use crate::words;

/// A copy of a value that owes nothing to its machine.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    /// An Integer.
    Integer(i64),
    /// A Float.
    Float(f64),
    /// A String.
    Text(String),
    /// A Bool.
    Bool(bool),
    /// A List.
    List(Vec<Datum>),
    /// Any other value, as `dump` shows it.
    Other(String),
}

/// A List may share its parts, so `held` bounds the copy.
fn datum(value: &Value, depth: usize, held: &mut Held) -> Result<Datum> {
    meter::tick(1)?;
    held.add(size_of::<Datum>())?;
    let mut copy = |text: &Text| held.add(text.len()).map(|()| text.to_string());
    Ok(match value.view() {
        View::Integer(number) => Datum::Integer(number),
        View::Float(number) => Datum::Float(number),
        View::Bool(truth) => Datum::Bool(truth),
        View::Text(text) => Datum::Text(copy(text)?),
        View::List(_) if depth == MAX_NESTING => {
            return Err(Kind::Value.fault("a List that is nested deeper than 1,000 cannot be handed over"));
        }
        View::List(list) => Datum::List(nested(|| {
            list.iter().map(|item| datum(&item, depth + 1, held)).collect::<Result<_>>()
        })?),
        _ if value.is_marker() => Datum::Other(shown(value, Style::Dump)),
        _ => Datum::Other(copy(&value.styled(Style::Dump)?)?),
    })
}

impl Vm {
    /// A copy of the top of the current stack.
    pub fn top(&mut self) -> Stopped<Option<Datum>> {
        self.metered(|state| {
            state.world.stack.top().map(|top| datum(top, 0, &mut Held::default())).transpose()
        })
    }

    /// Removes the top of the current stack, and gives its text as `dump` shows it, or else as `print` does.
    pub fn pull(&mut self, dump: bool) -> Stopped<Option<String>> {
        self.metered(|state| {
            let Some(top) = state.world.stack.top() else { return Ok(None) };
            let text = top.styled(if dump || top.is_marker() { Style::Dump } else { Style::Plain })?;
            state.world.stack.pop();
            Ok(Some(text.to_string()))
        })
    }

    /// The dump text of each element of a registered lambda.
    pub fn lambda_content(&mut self, name: &str) -> Stopped<Vec<String>> {
        self.metered(|state| {
            let lambda = state.dictionary.meaning(name).and_then(Value::get::<Lambda>);
            let terms = lambda.ok_or_else(|| undefined(name))?.terms()?;
            Ok(terms.iter().map(|term| shown(&term, Style::Dump)).collect())
        })
    }

    /// The name of the current stack, its depth, and at most `count` values from its top, deepest first.
    pub fn stack_top(&self, count: usize) -> (String, usize, Vec<String>) {
        let Some(State { world, .. }) = self.state.as_deref() else { return Default::default() };
        let literal = |value: &Value| match value.view() {
            View::Text(_) => shown(value, Style::Json),
            _ => shown(value, Style::Plain),
        };
        let top = world.stack.iter().skip(world.stack.len().saturating_sub(count));
        (world.name().to_string(), world.stack.len(), top.map(literal).collect())
    }

    /// Every name that source text can call or read now.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = words::entries().iter().map(|entry| entry.name.to_string()).collect();
        names.retain(|name| !name.is_empty());
        if let Some(state) = &self.state {
            let defined = state.dictionary.definitions().map(|(name, _)| name);
            let locals = state.session.iter().flat_map(|session| &session.locals).map(|(name, _)| name);
            names.extend(defined.chain(locals).map(Text::to_string));
        }
        names
    }
}
