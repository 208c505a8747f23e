//! The values that hold code, names and wrapped JSON.

use std::sync::Arc;

use foldhash::HashSet;

use super::block::{Block, Shape};
use super::{List, Tag, Tags, Text, Value, subtype};
use crate::meter::{self, Metered};
use crate::plain::Code;
use crate::signal::Result;
use crate::term::{Form, NOWHERE, Term, mentions, seal};
use crate::words::EntryId;

subtype! {
    /// Code, with the values that it captured.
    Lambda: Tags::of(&[Tag::Lambda])
}

#[repr(C)]
pub struct Body {
    /// The address of `code`, which optimised code compares.
    identity: usize,
    code: Arc<Code>,
}

// SAFETY: only this shape claims these tags, and `free` uses it for them.
unsafe impl Shape for Lambda {
    type Extra = Body;
    type Item = Value;

    #[inline]
    fn claims(tag: Tag) -> bool {
        matches!(tag, Tag::Lambda | Tag::Context)
    }
}

impl Lambda {
    pub fn new(code: Arc<Code>, captures: impl ExactSizeIterator<Item = Value>) -> Result<Self> {
        let body = Body { identity: Arc::as_ptr(&code).addr(), code };
        let mut lambda = Block::<Self>::allocate(Tag::Lambda, body, captures.len())?;
        lambda.block_mut::<Self>().extend(captures)?;
        Ok(Self(lambda))
    }

    /// A Lambda whose terms are these values.
    pub fn of_terms(terms: &List) -> Result<Self> {
        Self::new(Code::of_values(terms)?, std::iter::empty())
    }

    /// A new Lambda of `terms`, which are this one's or those of a block in it, and then `more`. It starts by
    /// binding what those terms name of this one's captures and of `locals`.
    pub fn reopen(&self, terms: &[Term], locals: &[Value], more: &List) -> Result<Self> {
        let (mut all, mut named) = (Metered::default(), HashSet::default());
        if let Some(flat) = self.code().assembled().filter(|_| self.captures().len() + locals.len() > 0) {
            mentions(terms, &mut named)?;
            let locals =
                flat.names.iter().filter_map(|(slot, name)| Some((name, locals.get(*slot as usize)?)));
            for (name, value) in flat.captures.iter().zip(self.captures()).chain(locals) {
                meter::work(1)?;
                if value.tag() != Tag::Vacant && named.contains(name) {
                    let forms = [Form::Value(value.clone()), Form::Bind(name.clone())];
                    all.extend(forms.into_iter().map(|form| Term { form, at: NOWHERE, end: NOWHERE }))?;
                }
            }
        }
        all.reserve(terms.len() + more.len())?;
        meter::work(terms.len() + more.len())?;
        let mut added = terms.iter().cloned().chain(more.iter().map(Term::of_value));
        added.try_for_each(|term| meter::tick(1).and_then(|()| all.push(term)))?;
        Self::new(Code::of_terms(seal(all), self.code().origin.clone())?, std::iter::empty())
    }

    /// The same code as a Context value.
    pub fn into_context(mut self) -> Value {
        self.0.head = Tag::Context as u64;
        self.0
    }

    /// A Lambda that runs the same code, even if this is a Context.
    pub fn runnable(&self) -> Self {
        let mut lambda = self.clone();
        lambda.0.head = Tag::Lambda as u64;
        lambda
    }

    #[inline]
    pub fn code(&self) -> &Arc<Code> {
        &self.0.block::<Self>().extra().code
    }

    #[inline]
    pub fn captures(&self) -> &[Value] {
        self.0.block::<Self>().items()
    }

    /// The number of terms.
    pub fn len(&self) -> usize {
        self.code().terms.len()
    }

    /// The terms as data.
    pub fn terms(&self) -> Result<List> {
        List::collect(self.code().terms.iter().map(|term| term.to_value(&self.code().origin)))
    }
}

subtype! {
    /// A Call or a Ptr.
    Name: Tags::of(&[Tag::Call, Tag::Ptr])
}

/// What a name means, as its reader settled it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binding {
    /// Looked up when it is called.
    Late,
    /// The same, but as a term it waits on the call stack.
    Delayed,
    /// An applicative, whatever the program defines.
    Fixed(EntryId),
}

// SAFETY: only this shape claims these tags, and `free` uses it for them.
unsafe impl Shape for Name {
    type Extra = (Text, Binding);
    type Item = u8;

    #[inline]
    fn claims(tag: Tag) -> bool {
        matches!(tag, Tag::Call | Tag::Ptr)
    }
}

impl Name {
    pub fn call(text: Text, binding: Binding) -> Result<Self> {
        Block::<Self>::allocate(Tag::Call, (text, binding), 0).map(Self)
    }

    pub fn pointer(text: Text, binding: Binding) -> Result<Self> {
        Block::<Self>::allocate(Tag::Ptr, (text, binding), 0).map(Self)
    }

    pub fn text(&self) -> &Text {
        &self.0.block::<Self>().extra().0
    }

    pub fn binding(&self) -> Binding {
        self.0.block::<Self>().extra().1
    }
}

subtype! {
    /// A plain value wrapped as JSON.
    Json: Tags::of(&[Tag::Json])
}

// SAFETY: only this shape claims `Json`, and `free` uses it for that tag.
unsafe impl Shape for Json {
    type Extra = Value;
    type Item = u8;

    #[inline]
    fn claims(tag: Tag) -> bool {
        tag == Tag::Json
    }
}

impl Json {
    /// Wraps a value that the caller knows JSON can hold.
    pub fn new(content: Value) -> Result<Self> {
        Block::<Self>::allocate(Tag::Json, content, 0).map(Self)
    }

    pub fn content(&self) -> &Value {
        self.0.block::<Self>().extra()
    }
}

impl Lambda {
    /// A new block, with replicas of the code and the captures.
    pub(super) fn rebuild(&self, replica: &mut super::Replica) -> Result<Value> {
        let code = replica.code(self.code())?;
        replica.block::<Self>(&self.0, Body { identity: Arc::as_ptr(&code).addr(), code })
    }
}
