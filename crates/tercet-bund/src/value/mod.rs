//! Values: two words each, immutable, acyclic, counted without atomics and copied on write.

mod block;
mod builder;
mod compare;
mod count;
mod fingerprint;
mod index;
mod lambda;
mod list;
mod map;
mod print;
mod replica;
mod text;

use std::marker::PhantomData;

pub use builder::Builder;

pub use count::Constants;
pub use lambda::{Binding, Json, Lambda, Name};
pub use list::{Items, List};
pub use map::{Entries, Key, Map, Role};
pub use print::Style;
pub(crate) use replica::replicate;
pub use replica::{Replica, Replicate};
pub use text::{Text, characters, pieces};

use crate::signal::abridged;

#[cfg(not(all(target_endian = "little", target_pointer_width = "64")))]
compile_error!("BUND values are laid out for 64-bit little-endian machines");

/// How a value is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Tag {
    /// No value: a local that cannot be read, or a removed entry. Programs never see it.
    Vacant,
    None,
    NoData,
    Bool,
    Integer,
    Float,
    /// A String of up to 14 bytes, inside the value.
    Short,
    // From here on `bits` is the address of a block.
    Long,
    /// The empty List that has not yet chosen how to store its items.
    Empty,
    Bools,
    Integers,
    Floats,
    Values,
    Map,
    Lambda,
    Context,
    Call,
    Ptr,
    Json,
}

/// A set of tags, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Tags(pub u32);

impl Tags {
    pub const ANY: Self = Self(u32::MAX);
    pub const NUMBERS: Self = Self::of(&[Tag::Integer, Tag::Float]);
    pub const TEXTS: Self = Self::of(&[Tag::Short, Tag::Long]);
    pub const KEYS: Self = Self::of(&[Tag::Integer, Tag::Short, Tag::Long]);
    pub const LISTS: Self = Self::of(&[Tag::Empty, Tag::Bools, Tag::Integers, Tag::Floats, Tag::Values]);
    /// The tags whose values hold a count.
    pub const COUNTED: Self = Self(u32::MAX << Tag::Long as u32 & !(1 << Tag::Empty as u32));

    pub const fn of(tags: &[Tag]) -> Self {
        match tags {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    #[inline]
    pub const fn has(self, tag: Tag) -> bool {
        self.0 >> tag as u32 & 1 != 0
    }

    pub const fn within(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// The tag, if there is just one.
    pub fn single(self) -> Option<Tag> {
        let index = self.0.trailing_zeros();
        // SAFETY: the tags are numbered from 0 to `Json` without gaps.
        (self.0.is_power_of_two() && index <= Tag::Json as u32)
            .then(|| unsafe { std::mem::transmute(index as u8) })
    }
}

impl From<Tag> for Tags {
    #[inline]
    fn from(tag: Tag) -> Self {
        Self(1 << tag as u32)
    }
}

/// Any BUND value. The low byte of `head` is the [`Tag`]; only a short String uses the rest of it.
#[repr(C)]
pub struct Value {
    head: u64,
    bits: u64,
    /// Counts are not atomic.
    thread_bound: PhantomData<*const ()>,
}

/// A value taken apart for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    None,
    NoData,
    Bool(bool),
    Integer(i64),
    Float(f64),
    Text(&'a Text),
    List(&'a List),
    Map(&'a Map),
    Lambda(&'a Lambda),
    /// A quoted term that is no plain value, as a lambda of that one term.
    Context(&'a Lambda),
    Call(&'a Name),
    Ptr(&'a Name),
    Json(&'a Value),
}

/// A type that is a [`Value`] known to have certain tags.
///
/// # Safety
///
/// The type must be a transparent wrapper of a `Value`.
pub unsafe trait Subtype: Sized {
    const TAGS: Tags;
}

/// Declares a [`Subtype`].
macro_rules! subtype {
    ($(#[$doc:meta])* $name:ident: $tags:expr) => {
        $(#[$doc])*
        #[derive(Clone)]
        #[repr(transparent)]
        pub struct $name(Value);

        // SAFETY: it is declared transparent just above.
        unsafe impl super::Subtype for $name {
            const TAGS: super::Tags = $tags;
        }

        impl From<$name> for Value {
            #[inline]
            fn from(value: $name) -> Self {
                value.0
            }
        }

        impl super::Replicate for $name {
            fn replicate(&self, replica: &mut super::Replica) -> crate::signal::Result<Self> {
                super::Replicate::replicate(&self.0, replica).map(Self)
            }
        }

        impl AsRef<Value> for $name {
            #[inline]
            fn as_ref(&self) -> &Value {
                &self.0
            }
        }
    };
}
use subtype;

impl Value {
    pub const VACANT: Self = Self::scalar(Tag::Vacant, 0);
    pub const NONE: Self = Self::scalar(Tag::None, 0);
    pub const NODATA: Self = Self::scalar(Tag::NoData, 0);

    #[inline]
    const fn scalar(tag: Tag, bits: u64) -> Self {
        Self { head: tag as u64, bits, thread_bound: PhantomData }
    }

    /// # Safety
    ///
    /// The words must be those of a live value, and the result takes over one of its counts.
    #[inline]
    pub const unsafe fn from_words(head: u64, bits: u64) -> Self {
        Self { head, bits, thread_bound: PhantomData }
    }

    /// The head and the bits, with no count.
    #[inline]
    pub const fn words(&self) -> [u64; 2] {
        [self.head, self.bits]
    }

    #[inline]
    pub const fn tag(&self) -> Tag {
        // SAFETY: every constructor puts a tag in the low byte.
        unsafe { std::mem::transmute(self.head as u8) }
    }

    /// Moves the value out, and leaves a vacancy.
    #[inline]
    pub fn take(&mut self) -> Self {
        // A value that was just stored word by word stalls one wide load, so this keeps the loads apart.
        // SAFETY: both words are read from a live value, whose count moves out as it is overwritten undropped.
        unsafe {
            let taken = Self::from_words(
                (&raw const self.head).read_volatile(),
                (&raw const self.bits).read_volatile(),
            );
            std::ptr::from_mut(self).write(Self::VACANT);
            taken
        }
    }

    #[inline]
    pub fn is_marker(&self) -> bool {
        self.tag() == Tag::NoData
    }

    #[inline]
    pub fn get<T: Subtype>(&self) -> Option<&T> {
        // SAFETY: a subtype is transparent, and the tag fits.
        T::TAGS.has(self.tag()).then(|| unsafe { self.assume() })
    }

    #[inline]
    pub fn cast<T: Subtype>(self) -> Result<T, Self> {
        if !T::TAGS.has(self.tag()) {
            return Err(self);
        }
        // SAFETY: a subtype is transparent, the tag fits, and the count moves with the copy.
        Ok(unsafe { std::mem::transmute_copy(&std::mem::ManuallyDrop::new(self)) })
    }

    /// # Safety
    ///
    /// The value must have the shape of block, or of short String, that `T` expects.
    #[inline]
    unsafe fn assume<T: Subtype>(&self) -> &T {
        // SAFETY: a subtype is transparent.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    #[inline]
    pub fn view(&self) -> View<'_> {
        // SAFETY: each arm assumes the subtype of its tags.
        unsafe {
            match self.tag() {
                Tag::Vacant | Tag::None => View::None,
                Tag::NoData => View::NoData,
                Tag::Bool => View::Bool(self.bits != 0),
                Tag::Integer => View::Integer(self.bits.cast_signed()),
                Tag::Float => View::Float(f64::from_bits(self.bits)),
                Tag::Short | Tag::Long => View::Text(self.assume()),
                Tag::Empty | Tag::Bools | Tag::Integers | Tag::Floats | Tag::Values => {
                    View::List(self.assume())
                }
                Tag::Map => View::Map(self.assume()),
                Tag::Lambda => View::Lambda(self.assume()),
                Tag::Context => View::Context(self.assume()),
                Tag::Call => View::Call(self.assume()),
                Tag::Ptr => View::Ptr(self.assume()),
                Tag::Json => View::Json(self.assume::<Json>().content()),
            }
        }
    }

    /// The name and the number that `type` and `type.of` give.
    pub fn type_of(&self) -> (&'static str, i64) {
        match self.view() {
            View::None => ("None", 0),
            View::Bool(_) => ("Bool", 1),
            View::Integer(_) => ("Integer", 2),
            View::Float(_) => ("Float", 3),
            View::Text(_) => ("String", 4),
            View::Call(_) => ("Call", 6),
            View::Ptr(_) => ("Ptr", 7),
            View::List(_) => ("List", 9),
            View::Lambda(_) => ("Lambda", 17),
            View::Context(_) => ("Context", 21),
            View::Json(_) => ("JSON", 24),
            View::NoData => ("NODATA", 97),
            View::Map(map) => match map.role() {
                Role::Plain => ("Map", 11),
                Role::Conditional => ("Conditional", 29),
                Role::Class => ("CLASS", 31),
                Role::Object => ("OBJECT", 32),
            },
        }
    }

    /// A few words for a message, such as `the Integer 7`. It costs no fuel, whatever the size.
    pub fn describe(&self) -> String {
        let name = self.type_of().0;
        match self.view() {
            View::None => "None".to_owned(),
            View::NoData => "a separator (NODATA)".to_owned(),
            View::Bool(truth) => format!("the Bool {truth}"),
            View::Integer(number) => format!("the Integer {number}"),
            View::Float(number) => format!("the Float {number:?}"),
            View::Text(text) => format!("the String {:?}", abridged(text)),
            _ if name == "OBJECT" => "an OBJECT".to_owned(),
            _ => format!("a {name}"),
        }
    }
}

impl From<bool> for Value {
    #[inline]
    fn from(truth: bool) -> Self {
        Self::scalar(Tag::Bool, truth.into())
    }
}

impl From<i64> for Value {
    #[inline]
    fn from(number: i64) -> Self {
        Self::scalar(Tag::Integer, number.cast_unsigned())
    }
}

impl From<f64> for Value {
    #[inline]
    fn from(number: f64) -> Self {
        Self::scalar(Tag::Float, number.to_bits())
    }
}

/// A quick hash below 256, for small tables in which a collision costs only time or room.
#[inline(always)]
pub fn bucket([head, bits]: [u64; 2]) -> usize {
    ((head ^ bits).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize
}

/// Where optimised code finds the parts of a block, in bytes from its address.
pub mod layout {
    use std::mem::offset_of;

    use super::block::{Block, Header};

    pub const COUNT: i32 = offset_of!(Header<()>, count) as i32;
    pub const LEN: i32 = offset_of!(Header<()>, len) as i32;
    pub const CAPACITY: i32 = offset_of!(Header<()>, capacity) as i32;
    /// A long String's number of characters, a Map's number of entries, or the identity of a Lambda's code.
    pub const EXTRA: i32 = offset_of!(Header<usize>, extra) as i32;
    /// One byte.
    pub const ROLE: i32 = EXTRA + offset_of!(super::map::Bookkeeping, role) as i32;
    pub const ITEMS: i32 = Block::<super::list::Of<super::Value>>::ITEMS as i32;
    /// A key and then its value, again and again.
    pub const ENTRIES: i32 = Block::<super::Map>::ITEMS as i32;
    pub const CAPTURES: i32 = Block::<super::Lambda>::ITEMS as i32;
    /// The size of a value, whose bits follow its head.
    pub const VALUE: i32 = size_of::<super::Value>() as i32;
    pub const BITS: i32 = offset_of!(super::Value, bits) as i32;
}
