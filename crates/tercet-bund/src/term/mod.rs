//! Terms as they were written, before names are resolved.

mod complaints;
mod origin;

use std::sync::Arc;

pub use complaints::Complaints;
use foldhash::HashSet;
pub use origin::Origin;

use crate::meter::{self, Metered};
use crate::plain::Code;
use crate::signal::Result;
use crate::value::{Binding, Lambda, List, Name, Text, Value, View};

/// A byte offset in a source, or in a binary file.
pub type At = u32;

/// The offset of a term that was made while running.
pub const NOWHERE: At = At::MAX;

/// A sequence that a lambda shares with the terms around it.
pub type Terms = Arc<Metered<Term>>;

#[derive(Clone)]
pub struct Term {
    pub form: Form,
    pub at: At,
    pub end: At,
}

#[derive(Clone)]
pub enum Form {
    Value(Value),
    /// A word or a local.
    Call(Text, Binding),
    /// A Context value that became a term again.
    Run(Lambda),
    Bind(Text),
    Assign(Text),
    /// `@name`
    Enter(Text),
    Lambda(Terms),
    List(Terms),
    Context(Terms),
    Collector(Terms),
}

/// Runs one level of a recursion that only the nesting limit bounds.
pub fn nested<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(64 << 10, 1 << 20, level)
}

/// Seals a sequence of terms.
pub fn seal(mut terms: Metered<Term>) -> Terms {
    terms.shrink_to(0);
    Arc::new(terms)
}

/// Adds the names that terms read or assign, at any depth.
pub fn mentions<'a>(terms: &'a [Term], names: &mut HashSet<&'a Text>) -> Result {
    meter::work(terms.len())?;
    terms.iter().try_for_each(|term| match &term.form {
        Form::Call(name, _) | Form::Assign(name) => name.as_key().pay().map(|()| names.extend([name])),
        Form::Lambda(inner) | Form::List(inner) | Form::Context(inner) | Form::Collector(inner) => {
            nested(|| mentions(inner, names))
        }
        _ => Ok(()),
    })
}

impl Drop for Term {
    /// In an unoptimised build, the deepest nesting takes more than a small thread's stack.
    #[inline]
    fn drop(&mut self) {
        if matches!(self.form, Form::Lambda(_) | Form::List(_) | Form::Context(_) | Form::Collector(_)) {
            nested(|| self.form = Form::Value(Value::NONE));
        }
    }
}

impl Term {
    /// A value as a term: a Call is called, a Context entered or run, and anything else pushed.
    pub fn of_value(value: Value) -> Self {
        let form = match value.view() {
            View::Call(name) => Form::Call(name.text().clone(), name.binding()),
            View::Context(context) => Form::Run(context.runnable()),
            _ => Form::Value(value),
        };
        Self { form, at: NOWHERE, end: NOWHERE }
    }

    /// The term as data.
    pub fn to_value(&self, origin: &Origin) -> Result<Value> {
        let quote = |terms| Lambda::new(Code::of_terms(terms, origin.clone())?, std::iter::empty());
        Ok(match &self.form {
            Form::Value(value) => value.clone(),
            Form::Call(name, binding) => Name::call(name.clone(), *binding)?.into(),
            Form::Run(context) => context.clone().into_context(),
            Form::Lambda(terms) => quote(terms.clone())?.into(),
            Form::List(items) => {
                nested(|| List::collect(items.iter().map(|item| item.to_item(origin))))?.into()
            }
            _ => {
                let mut alone = Metered::default();
                alone.push(self.clone())?;
                meter::work(1)?;
                quote(seal(alone))?.into_context()
            }
        })
    }

    /// The term as an item of a list literal, where `true` and `false` are Bools.
    pub fn to_item(&self, origin: &Origin) -> Result<Value> {
        match &self.form {
            Form::Call(name, _) if let Ok(truth) = name.parse::<bool>() => Ok(truth.into()),
            _ => self.to_value(origin),
        }
    }
}
