//! Stack effects, read from Rust's types.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::fmt::Display;

use serde_core::de::DeserializeOwned;
use serde_core::{Serialize, Serializer};

use super::to_value::to_value;
use super::word::{Answer, Body, Products};
use super::{Stack, Word, WordError, from_value};
use crate::value::Value;

type Result<T = ()> = std::result::Result<T, WordError>;

/// The arguments of a call: a tuple of up to eight serde values, the last of which ends on top of the stack.
#[diagnostic::on_unimplemented(note = "arguments are a tuple of `Serialize` values: `()`, `(a,)`, `(a, b)`")]
pub trait Arguments {
    #[doc(hidden)]
    fn push_on(self, stack: &mut Stack<'_>) -> Result;
}

/// What a host word may return.
///
/// - `()` leaves nothing on the stack.
/// - Any [`Data`] leaves one value.
/// - A tuple of two or three serde values leaves each, the last on top.
/// - A `Result` of one of these turns its error into a fault of the kind `host`, which `try` catches.
#[diagnostic::on_unimplemented(note = "to return any other `Serialize` type, wrap it in `tercet::Serde`")]
pub trait Results {
    #[doc(hidden)]
    const COUNT: usize;

    #[doc(hidden)]
    fn store(self, products: &mut Products) -> Result;
}

/// A type that a host word returns as one value. Implement it for a type of your own, or use [`Serde`].
pub trait Data: Serialize {}

/// Makes [`Data`] of any type that serde can write.
#[derive(Clone, Copy, Debug)]
pub struct Serde<T>(pub T);

impl<T: Serialize> Serialize for Serde<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

macro_rules! data {
    ($($type:ty),*; $($generic:ty),*) => {
        $(impl Data for $type {})*
        $(impl<T> Data for $generic where Self: Serialize {})*
    };
}

data! {
    bool, i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize, f32, f64, char, String, &str,
    Cow<'_, str>; Serde<T>, Option<T>, Vec<T>, &[T], VecDeque<T>, BTreeSet<T>
}
impl<T, const N: usize> Data for [T; N] where Self: Serialize {}
impl<T, S> Data for HashSet<T, S> where Self: Serialize {}
impl<K, V> Data for BTreeMap<K, V> where Self: Serialize {}
impl<K, V, S> Data for HashMap<K, V, S> where Self: Serialize {}

impl<T: Data> Results for T {
    const COUNT: usize = 1;

    #[inline]
    fn store(self, products: &mut Products) -> Result {
        to_value(&self).map(|value| products.0[0].fill(value))
    }
}

impl<T: Results, E: Display> Results for std::result::Result<T, E> {
    const COUNT: usize = T::COUNT;

    #[inline]
    fn store(self, products: &mut Products) -> Result {
        self.map_err(WordError::new)?.store(products)
    }
}

macro_rules! results {
    ($($count:literal ($($index:tt $type:ident)*))*) => {$(
        impl<$($type: Serialize),*> Results for ($($type,)*) {
            const COUNT: usize = $count;

            #[inline]
            fn store(self, _products: &mut Products) -> Result {
                $(_products.0[$index].fill(to_value(&self.$index)?);)*
                Ok(())
            }
        }
    )*};
}

results! { 0 () 2 (0 A 1 B) 3 (0 A 1 B 2 C) }

/// A [`Word`], or a closure that can be one.
///
/// The closure takes up to eight serde values, the last from the top of the stack. It returns [`Results`], or
/// a future of them. `Types` tells these cases apart, and is always inferred.
#[diagnostic::on_unimplemented(
    note = "a word is a `Fn + Send + Sync + 'static` whose parameters are `DeserializeOwned`",
    note = "to return a `Serialize` type of your own, wrap it in `tercet::Serde`"
)]
pub trait IntoWord<Types> {
    /// The word, which is not yet named.
    fn into_word(self) -> Word;
}

impl IntoWord<Word> for Word {
    fn into_word(self) -> Word {
        self
    }
}

/// Marks the closures that return a future.
pub struct Async;

macro_rules! arities {
    ($($count:literal ($($index:tt $type:ident)*))*) => {$(
        impl<$($type: Serialize),*> Arguments for ($($type,)*) {
            #[inline]
            fn push_on(self, _stack: &mut Stack<'_>) -> Result {
                $(_stack.push(&self.$index)?;)*
                Ok(())
            }
        }

        impl<Closure, R: Results, $($type: DeserializeOwned),*> IntoWord<fn($($type),*) -> R> for Closure
        where
            Closure: Fn($($type),*) -> R + Send + Sync + 'static,
        {
            fn into_word(self) -> Word {
                Word::typed($count, move |_operands| Ok(self($(from_value(&_operands[$index])?),*)))
            }
        }

        impl<Closure, R, $($type: DeserializeOwned),*> IntoWord<(Async, fn($($type),*) -> R)> for Closure
        where
            Closure: Fn($($type),*) -> R + Send + Sync + 'static,
            R: Future<Output: Results + 'static> + Send + 'static,
        {
            fn into_word(self) -> Word {
                let start = move |_operands: &[Value]| {
                    let future = self($(from_value(&_operands[$index])?),*);
                    Ok(Answer::new(future))
                };
                Word::new(Body::Async { takes: $count, start: Box::new(start) })
            }
        }
    )*};
}

arities! {
    0 () 1 (0 A) 2 (0 A 1 B) 3 (0 A 1 B 2 C) 4 (0 A 1 B 2 C 3 D) 5 (0 A 1 B 2 C 3 D 4 E)
    6 (0 A 1 B 2 C 3 D 4 E 5 F) 7 (0 A 1 B 2 C 3 D 4 E 5 F 6 G) 8 (0 A 1 B 2 C 3 D 4 E 5 F 6 G 7 H)
}
