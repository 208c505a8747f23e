//! Words that are written in Rust.

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;

use serde_core::Serialize;
use serde_core::de::DeserializeOwned;

use super::to_value::to_value;
use super::{Results, WordError, from_value};
use crate::meter;
use crate::signal::underflow;
use crate::value::{List, Value};
use crate::vm::Ring;

type Result<T = ()> = std::result::Result<T, WordError>;

/// The results of a host word, deepest first. The rest is vacant.
pub struct Products(pub(crate) [Value; 3]);

impl Products {
    pub(crate) const NONE: Self = Self([const { Value::VACANT }; 3]);
}

/// Pushes the results of an async word.
type Delivery = Box<dyn FnOnce(&mut Stack<'_>) -> Result>;

/// An async word in progress. It holds no value.
pub struct Answer(pub(crate) Pin<Box<dyn Future<Output = Delivery> + Send>>);

impl Answer {
    pub fn new(future: impl Future<Output: Results + 'static> + Send + 'static) -> Self {
        Self(Box::pin(async {
            let results = future.await;
            Box::new(|stack: &mut Stack<'_>| stack.give(results)) as Delivery
        }))
    }
}

type Typed = dyn Fn(&[Value], &mut Products) -> Result + Send + Sync;
type Start = dyn Fn(&[Value]) -> Result<Answer> + Send + Sync;
type Open = dyn Fn(&mut Stack<'_>) -> Result + Send + Sync;

/// Operands stand deepest first.
pub(crate) enum Body {
    Typed { takes: usize, gives: usize, run: Box<Typed> },
    Async { takes: usize, start: Box<Start> },
    Open(Box<Open>),
}

/// A word written in Rust, with one of the VM's four signatures. In these, the first operand is the top.
#[derive(Clone)]
pub struct Word(pub(crate) Arc<Body>);

impl Word {
    pub(super) fn new(body: Body) -> Self {
        Self(Arc::new(body))
    }

    pub(super) fn typed<R: Results>(
        takes: usize,
        function: impl Fn(&[Value]) -> Result<R> + Send + Sync + 'static,
    ) -> Self {
        let run = move |operands: &[Value], products: &mut Products| function(operands)?.store(products);
        Self::new(Body::Typed { takes, gives: R::COUNT, run: Box::new(run) })
    }

    /// NOEXTRA: the word takes nothing, and works on the stack itself.
    pub fn no_extra(function: impl Fn(&mut Stack<'_>) -> Result + Send + Sync + 'static) -> Self {
        Self::new(Body::Open(Box::new(function)))
    }

    /// JUSTONE: the word takes the top.
    pub fn just_one<A: DeserializeOwned, R: Results>(
        function: impl Fn(A) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::typed(1, move |operands| Ok(function(from_value(&operands[0])?)))
    }

    /// JUSTTWO: the word takes the top, and then the value beneath it.
    pub fn just_two<A: DeserializeOwned, B: DeserializeOwned, R: Results>(
        function: impl Fn(A, B) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::typed(2, move |operands| Ok(function(from_value(&operands[1])?, from_value(&operands[0])?)))
    }

    /// TAKEALL: the word takes the values down to the first separator, which goes too, or else to the bottom.
    pub fn take_all<A: DeserializeOwned, R: Results>(
        function: impl Fn(Vec<A>) -> R + Send + Sync + 'static,
    ) -> Self {
        Self::no_extra(move |stack| {
            stack.top()?;
            let values: List = stack.0.fold()?;
            stack.give(function(from_value(values.as_ref())?))
        })
    }
}

impl fmt::Debug for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Word").finish_non_exhaustive()
    }
}

/// The current stack, as a [`Word::no_extra`] sees it.
pub struct Stack<'a>(pub(crate) &'a mut Ring);

impl Stack<'_> {
    /// How many values it holds.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Pushes a copy of `data`.
    #[inline]
    pub fn push(&mut self, data: impl Serialize) -> Result {
        Ok(self.0.push(to_value(&data)?)?)
    }

    /// A copy of the top.
    pub fn peek<T: DeserializeOwned>(&self) -> Result<T> {
        from_value(self.top()?)
    }

    /// Removes the top, if it is a `T`.
    pub fn pop<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.peek().inspect(|_| drop(self.0.pop()))
    }

    /// Makes the program pay fuel for work that the word is about to do.
    pub fn charge(&mut self, fuel: usize) -> Result {
        Ok(meter::work(fuel)?)
    }

    fn top(&self) -> Result<&Value> {
        self.0.top().ok_or_else(|| underflow(1, 0, "stack").into())
    }

    fn give<R: Results>(&mut self, results: R) -> Result {
        let mut products = Products::NONE;
        results.store(&mut products)?;
        self.put(products, R::COUNT)
    }

    pub(crate) fn put(&mut self, products: Products, count: usize) -> Result {
        Ok(products.0.into_iter().take(count).try_for_each(|value| self.0.push(value))?)
    }
}
