//! The host words of a machine, by name.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::Word;
use crate::meter;
use crate::plain::Assembler;
use crate::signal::Result;
use crate::term::{Form, NOWHERE, Origin, Term};
use crate::value::{Constants, Lambda};
use crate::words::{self, hosted};

/// Named [`Word`]s, which any number of machines share.
#[derive(Clone, Debug, Default)]
pub struct HostWords {
    words: Vec<Named>,
    indices: HashMap<Box<str>, usize>,
    hides_builtins: bool,
    has_applicatives: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Named {
    pub name: Box<str>,
    pub word: Word,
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
        self.words.push(Named { name: name.into(), word, is_applicative });
    }
}

/// One machine's use of some [`HostWords`]. Each runs as a lambda that pushes its index and calls a hidden word.
#[derive(Default)]
pub(crate) struct Hosted {
    shared: Option<Arc<HostWords>>,
    /// By index, each made at its first use.
    lambdas: RefCell<Vec<Option<Lambda>>>,
}

impl Hosted {
    #[inline]
    pub fn new(shared: Option<Arc<HostWords>>) -> Self {
        Self { shared, lambdas: RefCell::default() }
    }

    /// The same words, for another machine.
    pub fn afresh(&self) -> Self {
        Self::new(self.shared.clone())
    }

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

    pub fn lambda(&self, index: usize) -> Result<Lambda> {
        let mut lambdas = self.lambdas.borrow_mut();
        if let Some(Some(lambda)) = lambdas.get(index) {
            return Ok(lambda.clone());
        }
        // Tiers may need it at different moments, so it must cost no fuel.
        let lambda = meter::for_free(|| self.assemble(index));
        if lambdas.len() <= index {
            lambdas.resize(index + 1, None);
        }
        Ok(lambdas[index].insert(lambda?).clone())
    }

    fn assemble(&self, index: usize) -> Result<Lambda> {
        let (origin, mut constants) = (Origin::default(), Constants::owned());
        let mut assembler = Assembler::new(&origin, &mut constants, None);
        let term = Term { form: Form::Value((index as i64).into()), at: NOWHERE, end: NOWHERE };
        assembler.term_then(&term, hosted::caller_of(&self.get(index).word))?;
        assembler.into_main()
    }
}
