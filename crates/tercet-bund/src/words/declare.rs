//! How a word is declared. Lookup, the checks of its operands, its `.` form, what the compiler knows of it,
//! its help and its tests all come from that one place.

use crate::plain::Expansion;
use crate::signal::{Result, wrong_type};
use crate::value::{Key, Lambda, List, Map, Subtype, Tag, Tags, Text, Value, View};
use crate::vm::Run;

use super::Inline;

/// A word's operands, deepest first, and then its results in their place. The rest is vacant.
pub type Slots = [Value; 4];

#[derive(Clone, Copy)]
pub enum Action {
    Call(fn(&mut Run<'_>, &mut Slots) -> Result),
    /// The word runs lambdas, and so is written in plain form.
    Expand(fn(&mut Expansion<'_, '_>) -> Result),
}

/// What a `break` in a control word's block does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Breaks {
    PassThrough,
    Caught,
    Refused,
}

/// What a word accepts as one operand.
#[derive(Clone, Copy)]
pub struct Accepts {
    pub tags: Tags,
    pub name: &'static str,
}

/// Which operands and results a `.` form has on the workbench: one bit each, from the deepest.
#[derive(Clone, Copy)]
pub struct BenchForm {
    /// None for the usual one: the topmost that is no lambda, or else the lambda.
    pub takes: Option<u8>,
    pub gives: u8,
}

/// The mark **W**: results go to the workbench.
pub const W: BenchForm = BenchForm { takes: None, gives: u8::MAX };

/// The mark **S**: results go to the stack.
pub const S: BenchForm = BenchForm { takes: None, gives: 0 };

impl BenchForm {
    pub const fn taking(self, operands: u8) -> Self {
        Self { takes: Some(operands), ..self }
    }

    pub const fn giving(self, results: u8) -> Self {
        Self { gives: results, ..self }
    }
}

/// Who can call a word by its names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The language, and JSON as a functor.
    Functor,
    /// The language, and JSON at once.
    Applicative,
    /// JSON alone, since the language has another word of this name.
    OnlyApplicative,
}

#[derive(Clone, Copy)]
pub struct Word {
    /// A word with no name is a part that the assembler or other words use.
    pub names: &'static [&'static str],
    /// The name of the Rust function, by which a word with no name is found.
    pub function: &'static str,
    pub manual: Manual,
    pub action: Action,
    pub takes: &'static [Accepts],
    pub gives: &'static [Tags],
    pub bench: Option<BenchForm>,
    /// A further name of the `.` form.
    pub bench_alias: Option<&'static str>,
    /// Whether it may touch the stacks, the workbench or the call stack beyond `takes` and `gives`.
    pub open: bool,
    pub waits: bool,
    pub control: bool,
    pub breaks: Breaks,
    pub reach: Reach,
    pub inline: Option<Inline>,
}

#[derive(Clone, Copy)]
pub struct Manual {
    /// The path of the Rust module that declares the word, which names its family.
    pub module: &'static str,
    pub effect: &'static str,
    pub meaning: &'static str,
    /// Programs, each with the stack that it leaves, bottom first.
    pub examples: &'static [(&'static str, &'static str)],
}

impl Word {
    pub const fn new(
        names: &'static [&'static str],
        function: &'static str,
        manual: Manual,
        action: Action,
    ) -> Self {
        Self {
            names,
            function,
            manual,
            action,
            takes: &[],
            gives: &[],
            bench: None,
            bench_alias: None,
            open: true,
            waits: false,
            control: false,
            breaks: Breaks::PassThrough,
            reach: Reach::Functor,
            inline: None,
        }
    }

    /// Gives the word a `.` form.
    pub const fn bench(self, form: BenchForm) -> Self {
        Self { bench: Some(form), ..self }
    }

    pub const fn bench_alias(self, name: &'static str) -> Self {
        Self { bench_alias: Some(name), ..self }
    }

    /// Promises that a word with `&mut vm` leaves the stacks, the workbench and the call stack alone, so
    /// that optimised code can keep its values in registers across it.
    pub const fn closed(self) -> Self {
        Self { open: false, ..self }
    }

    /// The word asks the host, before it changes anything. If the answer comes later, it is called again.
    pub const fn waits(self) -> Self {
        Self { waits: true, ..self }
    }

    /// A control word: it cannot be redefined, and a lambda literal before it is a block.
    pub const fn control(self, breaks: Breaks) -> Self {
        Self { control: true, breaks, ..self }
    }

    pub const fn reach(self, reach: Reach) -> Self {
        Self { reach, ..self }
    }

    /// Optimised code does the common cases itself.
    pub const fn inline(self, inline: Inline) -> Self {
        Self { inline: Some(inline), ..self }
    }

    /// How many of the topmost operands are lambdas.
    pub fn lambdas(&self) -> usize {
        self.takes.iter().rev().take_while(|operand| operand.tags == Lambda::ACCEPTS.tags).count()
    }
}

/// A type that a word can take.
pub trait Operand: Sized {
    const ACCEPTS: Accepts;

    fn convert(value: Value) -> std::result::Result<Self, Value>;

    #[inline]
    fn accept(value: Value) -> Result<Self> {
        Self::convert(value).map_err(|value| wrong_type(Self::ACCEPTS.name, &value))
    }
}

/// A type that a word can give.
pub trait Product: Into<Value> {
    const TAGS: Tags;
}

/// An Integer or a Float.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn of(value: &Value) -> Option<Self> {
        match value.view() {
            View::Integer(number) => Some(Self::Integer(number)),
            View::Float(number) => Some(Self::Float(number)),
            _ => None,
        }
    }

    #[inline]
    pub fn to_float(self) -> f64 {
        match self {
            Self::Integer(number) => number as f64,
            Self::Float(number) => number,
        }
    }
}

impl From<Number> for Value {
    #[inline]
    fn from(number: Number) -> Self {
        match number {
            Number::Integer(number) => number.into(),
            Number::Float(number) => number.into(),
        }
    }
}

macro_rules! types {
    ($($type:ty, $name:literal, takes $takes:expr, gives $gives:expr, |$value:ident| $convert:expr;)*) => {$(
        impl Operand for $type {
            const ACCEPTS: Accepts = Accepts { tags: $takes, name: $name };

            #[inline]
            fn convert($value: Value) -> std::result::Result<Self, Value> {
                $convert
            }
        }

        impl Product for $type {
            const TAGS: Tags = $gives;
        }
    )*};
}

const BOOL: Tags = Tags::of(&[Tag::Bool]);
const INTEGER: Tags = Tags::of(&[Tag::Integer]);

types! {
    Value, "a value", takes Tags::ANY, gives Tags::ANY, |value| Ok(value);
    bool, "a Bool", takes BOOL, gives BOOL, |value| if let View::Bool(truth) = value.view() { Ok(truth) } else { Err(value) };
    i64, "an Integer", takes INTEGER, gives INTEGER, |value| if let View::Integer(number) = value.view() { Ok(number) } else { Err(value) };
    f64, "a number", takes Tags::NUMBERS, gives Tags::of(&[Tag::Float]), |value| Number::of(&value).map(Number::to_float).ok_or(value);
    Number, "a number", takes Tags::NUMBERS, gives Tags::NUMBERS, |value| Number::of(&value).ok_or(value);
    Text, "a String", takes Tags::TEXTS, gives Tags::TEXTS, |value| value.cast();
    Key, "a String or Integer key", takes Tags::KEYS, gives Tags::KEYS, |value| value.cast();
    List, "a List", takes Tags::LISTS, gives Tags::LISTS, |value| value.cast();
    Map, "a Map", takes <Map as Subtype>::TAGS, gives <Map as Subtype>::TAGS, |value| value.cast();
    Lambda, "a Lambda", takes <Lambda as Subtype>::TAGS, gives <Lambda as Subtype>::TAGS, |value| value.cast();
}

/// What a word's function returns: nothing, one [`Product`] or a tuple of them, perhaps in a `Result`.
pub trait Results {
    const GIVES: &'static [Tags];

    fn store(self, slots: &mut Slots) -> Result;
}

impl<T: Product> Results for T {
    const GIVES: &'static [Tags] = &[T::TAGS];

    #[inline]
    fn store(self, slots: &mut Slots) -> Result {
        (self,).store(slots)
    }
}

impl<T: Results> Results for Result<T> {
    const GIVES: &'static [Tags] = T::GIVES;

    #[inline]
    fn store(self, slots: &mut Slots) -> Result {
        self?.store(slots)
    }
}

macro_rules! tuples {
    ($(($($index:tt $type:ident)*))*) => {$(
        impl<$($type: Product),*> Results for ($($type,)*) {
            const GIVES: &'static [Tags] = &[$($type::TAGS),*];

            #[inline]
            fn store(self, _slots: &mut Slots) -> Result {
                $(_slots[$index].fill(self.$index.into());)*
                Ok(())
            }
        }
    )*};
}

tuples! { () (0 A) (0 A 1 B) (0 A 1 B 2 C) }

/// Declares the words of one family as its `WORDS`, and each as an ordinary function.
///
/// ```text
/// /// Subtracts the value beneath the top from the top.
/// ["-"] "y x -- r" .bench(W) example "2 10 -" => "8";
/// fn subtract(y: Number, x: Number) -> Result<Number> { … }
/// ```
///
/// Operands stand deepest first, and their types are checked. A function that starts with `&mut vm` also gets
/// the machine. The dotted calls are those of [`Word`].
macro_rules! words {
    ($(
        $(#[doc = $meaning:literal])+
        [$($name:literal),*] $effect:literal $(.$option:ident($($argument:expr),*))*
        $(example $example:literal => $stack:literal)*;
        fn $function:ident($(&mut $vm:ident $(,)?)? $($operand:ident: $type:ty),*) $(-> $results:ty)? $body:block
    )*) => {
        $(
            $(#[doc = $meaning])+
            #[inline(always)]
            pub fn $function($($vm: &mut $crate::vm::Run<'_>,)? $($operand: $type),*) $(-> $results)? $body
        )*

        pub static WORDS: &[$crate::words::Word] = &[$({
            use $crate::words::declare::*;

            #[allow(unused_variables, unused_mut)]
            fn call(run: &mut $crate::vm::Run<'_>, slots: &mut Slots) -> $crate::signal::Result {
                let [$($operand,)* ..] = slots;
                $(let $operand = $operand.take();)*
                $(let $operand = <$type as Operand>::accept($operand)?;)*
                $(let $vm = run;)?
                Results::store(self::$function($($vm,)? $($operand),*), slots)
            }

            let manual = Manual { module: module_path!(), effect: $effect, meaning: concat!($($meaning),+), examples: &[$(($example, $stack)),*] };
            Word {
                takes: &[$(<$type as Operand>::ACCEPTS),*],
                gives: <($($results)?) as Results>::GIVES,
                open: !concat!($(stringify!($vm))?).is_empty(),
                ..Word::new(&[$($name),*], stringify!($function), manual, Action::Call(call))
            }$(.$option($($argument),*))*
        }),*];
    };
}
pub(super) use words;

/// Declares words that run lambdas, as [`words`] does. The function writes the word out through an
/// [`Expansion`], and its parameters only say which operands are checked.
macro_rules! routines {
    ($(
        $(#[doc = $meaning:literal])+
        [$($name:literal),*] $effect:literal $(.$option:ident($($argument:expr),*))*
        $(example $example:literal => $stack:literal)*;
        fn $function:ident($code:ident $(, $type:ty)*) $body:block
    )*) => {
        pub static ROUTINES: &[$crate::words::Word] = &[$({
            use $crate::words::declare::*;

            fn expand($code: &mut $crate::plain::Expansion<'_, '_>) -> $crate::signal::Result $body

            let manual = Manual { module: module_path!(), effect: $effect, meaning: concat!($($meaning),+), examples: &[$(($example, $stack)),*] };
            Word {
                takes: &[$(<$type as Operand>::ACCEPTS),*],
                ..Word::new(&[$($name),*], stringify!($function), manual, Action::Expand(expand))
            }$(.$option($($argument),*))*
        }),*];
    };
}
pub(super) use routines;
