//! The host words of a machine, by name.

use std::sync::Arc;

use foldhash::HashMap;

use super::Word;
use crate::plain::Lasting;
use crate::value::Lambda;
use crate::words::{self, hosted};

/// Named [`Word`]s, which any number of machines share.
#[derive(Clone, Default)]
pub struct HostWords {
    words: Vec<Named>,
    indices: HashMap<Box<str>, usize>,
    hides_builtins: bool,
    has_applicatives: bool,
}

#[derive(Clone)]
pub(crate) struct Named {
    pub name: Box<str>,
    pub word: Word,
    /// What the word runs as, which optimised code inlines like any other lambda.
    caller: Lasting,
    is_applicative: bool,
}

impl HostWords {
    /// Adds a word, in place of any earlier or built-in one of that name.
    ///
    /// # Panics
    ///
    /// If the name is that of a control word.
    pub fn insert(&mut self, name: &str, word: Word, is_applicative: bool) {
        let built_in = words::lookup(name);
        assert!(!built_in.is_some_and(|word| word.entry().is_control()), "`{name}` is a control word");
        self.hides_builtins |= built_in.is_some();
        self.has_applicatives |= is_applicative;
        self.indices.insert(name.into(), self.words.len());
        let caller = Lasting::caller(self.words.len(), hosted::caller_of(&word));
        self.words.push(Named { name: name.into(), word, caller, is_applicative });
    }
}

/// A machine's [`HostWords`], if it has any.
#[derive(Clone, Default)]
pub(crate) struct Hosted {
    pub shared: Option<Arc<HostWords>>,
}

impl Hosted {
    #[inline]
    pub fn hides_builtins(&self) -> bool {
        self.shared.as_ref().is_some_and(|shared| shared.hides_builtins)
    }

    /// Whether the built-in word of this name is hidden.
    #[inline]
    pub fn hides(&self, name: &str) -> bool {
        self.hides_builtins() && self.index(name).is_some()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.shared.iter().flat_map(|shared| &shared.words).map(|named| &*named.name)
    }

    #[inline]
    pub fn index(&self, name: &str) -> Option<usize> {
        self.shared.as_ref()?.indices.get(name).copied()
    }

    #[inline]
    pub fn get(&self, index: usize) -> &Named {
        &self.shared.as_ref().expect("only a host word has an index").words[index]
    }

    /// The index of the applicative of this name.
    #[inline]
    pub fn applicative(&self, name: &str) -> Option<usize> {
        self.shared.as_ref().filter(|shared| shared.has_applicatives)?;
        self.index(name).filter(|&index| self.get(index).is_applicative)
    }

    #[inline]
    pub fn lambda(&self, index: usize) -> Lambda {
        self.get(index).caller.lambda()
    }
}
