//! Copies of the code that a machine has made while running, and a walk over that of a program.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::{Code, Flat};
use crate::meter::Metered;
use crate::signal::Result;
use crate::term::{Form, Term};
use crate::value::{Items, Replica, Replicate, Value, View, replicate};

replicate!(Term { form } and { at, end });
replicate!(Flat { instructions, constants, blocks, dying, captures, names } and { locals, catch });

impl<T: Replicate> Replicate for Vec<T> {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        self.iter().map(|item| item.replicate(replica)).collect()
    }
}

impl Replicate for Form {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        match self {
            Self::Value(value) => value.replicate(replica).map(Self::Value),
            Self::Call(name, binding) => name.replicate(replica).map(|name| Self::Call(name, *binding)),
            Self::Run(context) => context.replicate(replica).map(Self::Run),
            Self::Bind(name) => name.replicate(replica).map(Self::Bind),
            Self::Assign(name) => name.replicate(replica).map(Self::Assign),
            Self::Enter(name) => name.replicate(replica).map(Self::Enter),
            Self::Lambda(terms) => terms.replicate(replica).map(Self::Lambda),
            Self::List(terms) => terms.replicate(replica).map(Self::List),
            Self::Context(terms) => terms.replicate(replica).map(Self::Context),
            Self::Collector(terms) => terms.replicate(replica).map(Self::Collector),
        }
    }
}

impl Code {
    /// The same code for another machine, which knows nothing of it yet.
    pub fn rebuild(&self, replica: &mut Replica) -> Result<Arc<Self>> {
        let flat = self.assembled().map(|flat| flat.replicate(replica)).transpose()?;
        let flat = flat.map_or_else(OnceLock::new, OnceLock::from);
        Self::new(self.terms.replicate(replica)?, self.origin.replicate(replica)?, flat, None)
    }

    /// This code and that of every lambda written in it.
    pub fn with_inner(&self) -> Vec<&Self> {
        let (mut codes, mut seen) = (vec![self], HashSet::default());
        let mut unseen: Vec<&Value> = self.constants().iter().collect();
        while let Some(value) = unseen.pop() {
            match value.view() {
                View::Lambda(lambda) | View::Context(lambda) if seen.insert(Arc::as_ptr(lambda.code())) => {
                    codes.push(lambda.code());
                    unseen.extend(lambda.code().constants());
                }
                View::List(list) if let Items::Values(items) = list.items() => unseen.extend(items),
                _ => {}
            }
        }
        codes
    }

    fn constants(&self) -> &[Value] {
        self.assembled().map_or(&[], |flat| &flat.constants)
    }

    /// The address of every sequence of terms that is written in this code.
    pub fn all_terms(&self) -> HashSet<*const Metered<Term>> {
        let codes = self.with_inner();
        let blocks = codes.iter().filter_map(|code| code.assembled()).flat_map(|flat| flat.blocks.iter());
        let mut unseen: Vec<_> = blocks.chain(codes.iter().map(|code| &code.terms)).collect();
        let mut all = HashSet::default();
        while let Some(terms) = unseen.pop() {
            if all.insert(Arc::as_ptr(terms)) {
                unseen.extend(terms.iter().filter_map(|term| match &term.form {
                    Form::Lambda(inner)
                    | Form::List(inner)
                    | Form::Context(inner)
                    | Form::Collector(inner) => Some(inner),
                    _ => None,
                }));
            }
        }
        all
    }
}
