//! Deep copies for another machine, in which values are shared exactly as the originals are.
//!
//! An ordinary copy would raise the counts of the original, whose next change would then cost a copy.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::block::{Block, Shape};
use super::list::Of;
use super::{Json, Lambda, Map, Name, Tag, Text, Value};
use crate::meter::Metered;
use crate::plain::{Code, Home};
use crate::signal::Result;
use crate::term::{Origin, Term, Terms, nested};

/// How deep copying recurses. Below that it works from a list.
const DEPTH: usize = 64;

/// What can be copied into another machine.
pub trait Replicate: Sized {
    fn replicate(&self, replica: &mut Replica) -> Result<Self>;

    fn replicate_into<S: Shape<Item = Self>>(
        items: &[Self],
        block: &mut Block<S>,
        replica: &mut Replica,
    ) -> Result {
        items.iter().try_for_each(|item| block.push(item.replicate(replica)?))
    }
}

/// Implements [`Replicate`] for a struct, from the fields that hold values `and` those that are only cloned.
macro_rules! replicate {
    ($name:ident { $($deep:ident),* } $(and { $($flat:ident),* })?) => {
        impl $crate::value::Replicate for $name {
            fn replicate(&self, replica: &mut $crate::value::Replica) -> $crate::signal::Result<Self> {
                Ok(Self {
                    $($deep: $crate::value::Replicate::replicate(&self.$deep, replica)?,)*
                    $($($flat: self.$flat.clone(),)*)?
                })
            }
        }
    };
}
pub(crate) use replicate;

macro_rules! bare {
    ($($item:ty),*) => {$(
        impl Replicate for $item {
            fn replicate(&self, _: &mut Replica) -> Result<Self> {
                Ok(*self)
            }

            fn replicate_into<S: Shape<Item = Self>>(items: &[Self], block: &mut Block<S>, _: &mut Replica) -> Result {
                block.extend_from_slice(items)
            }
        }
    )*};
}
bare!(bool, u8, u32, i64, f64, crate::plain::Instruction);

impl<T: Replicate> Replicate for Option<T> {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        self.as_ref().map(|content| content.replicate(replica)).transpose()
    }
}

impl<A: Replicate, B: Replicate> Replicate for (A, B) {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        Ok((self.0.replicate(replica)?, self.1.replicate(replica)?))
    }
}

/// One deep copy in progress, with the copies of all that may be met again.
pub struct Replica {
    /// The program, whose code and text stay shared.
    main: Lambda,
    program_terms: Option<HashSet<*const Metered<Term>>>,
    blocks: HashMap<u64, Value>,
    codes: HashMap<*const Code, Arc<Code>>,
    terms: HashMap<*const Metered<Term>, Terms>,
    origins: HashMap<*const u8, Origin>,
    depth: usize,
    /// Beyond [`DEPTH`], the values still to copy. An attempt that adds to them is thrown away, and made again.
    missing: Vec<Value>,
}

impl Replicate for Value {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        if self.is_uncounted() {
            return Ok(self.clone());
        }
        let (is_shared, is_deep) = (!self.is_unique(), replica.depth == DEPTH);
        if let Some(copy) = (is_shared || is_deep).then(|| replica.known(self)).flatten() {
            return Ok(copy);
        } else if is_deep {
            return replica.without_recursion(self);
        }
        replica.depth += 1;
        let copy = replica.rebuild(self)?;
        replica.depth -= 1;
        replica.blocks.extend(is_shared.then(|| (self.bits, copy.clone())));
        Ok(copy)
    }
}

impl Replicate for Terms {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        let (address, missing) = (Arc::as_ptr(self), replica.missing.len());
        if replica.program_terms.get_or_insert_with(|| replica.main.code().all_terms()).contains(&address) {
            return Ok(self.clone());
        } else if let Some(copy) = replica.terms.get(&address) {
            return Ok(copy.clone());
        }
        let copy = Arc::new(nested(|| Metered::replicate(self, replica))?);
        replica.terms.extend((replica.missing.len() == missing).then(|| (address, copy.clone())));
        Ok(copy)
    }
}

impl Replicate for Origin {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        if !self.is_written() || self.is(&replica.main.code().origin) {
            return Ok(self.clone());
        } else if let Some(copy) = replica.origins.get(&self.text().as_ptr()) {
            return Ok(copy.clone());
        }
        Ok(replica.origins.entry(self.text().as_ptr()).or_insert(self.rebuild()?).clone())
    }
}

impl Replica {
    pub fn new(main: Lambda) -> Self {
        let (blocks, codes, terms, origins, missing) = Default::default();
        Self { main, program_terms: None, blocks, codes, terms, origins, depth: 0, missing }
    }

    fn known(&self, value: &Value) -> Option<Value> {
        let mut copy = self.blocks.get(&value.bits)?.clone();
        // A Lambda and a Context may share a block.
        copy.head = value.head;
        Some(copy)
    }

    fn without_recursion(&mut self, value: &Value) -> Result<Value> {
        self.missing.push(value.clone());
        if self.missing.len() > 1 {
            return Ok(value.clone());
        }
        while let Some(next) = self.missing.last().cloned() {
            let wanted = self.missing.len();
            let copy = self.known(&next).map_or_else(|| self.rebuild(&next), Ok)?;
            if self.missing.len() == wanted {
                self.blocks.insert(next.bits, copy);
                self.missing.pop();
            }
        }
        value.replicate(self)
    }

    fn rebuild(&mut self, value: &Value) -> Result<Value> {
        match value.tag() {
            Tag::Long => self.block::<Text>(value, *value.block::<Text>().extra()),
            Tag::Bools => self.block::<Of<bool>>(value, ()),
            Tag::Integers => self.block::<Of<i64>>(value, ()),
            Tag::Floats => self.block::<Of<f64>>(value, ()),
            Tag::Values => self.block::<Of<Value>>(value, ()),
            Tag::Call | Tag::Ptr => {
                let (text, binding) = value.block::<Name>().extra();
                let extra = (text.replicate(self)?, *binding);
                self.block::<Name>(value, extra)
            }
            Tag::Json => {
                let content = value.block::<Json>().extra().replicate(self)?;
                self.block::<Json>(value, content)
            }
            _ => match value.view() {
                super::View::Map(map) => Map::rebuild(map, self),
                super::View::Lambda(lambda) | super::View::Context(lambda) => lambda.rebuild(self),
                _ => unreachable!("{:?} is not counted", value.tag()),
            },
        }
    }

    /// A new block with the tag and the capacity of `value`, and replicas of its items.
    pub(super) fn block<S: Shape<Item: Replicate>>(
        &mut self,
        value: &Value,
        extra: S::Extra,
    ) -> Result<Value> {
        let block = value.block::<S>();
        let mut copy = Block::<S>::allocate(value.tag(), extra, block.capacity())?;
        Replicate::replicate_into(block.items(), copy.block_mut::<S>(), self).map(|()| copy)
    }

    pub(super) fn code(&mut self, code: &Arc<Code>) -> Result<Arc<Code>> {
        let missing = self.missing.len();
        if let Home::Program(_) | Home::Process(_) = code.home {
            return Ok(code.clone());
        } else if let Some(copy) = self.codes.get(&Arc::as_ptr(code)) {
            return Ok(copy.clone());
        }
        let copy = code.rebuild(self)?;
        self.codes.extend((self.missing.len() == missing).then(|| (Arc::as_ptr(code), copy.clone())));
        Ok(copy)
    }
}
