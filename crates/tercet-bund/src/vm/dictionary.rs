//! What the program has defined, and what each name means now.

use super::Prelude;
use super::assumptions::Assumptions;
use crate::embed::table::Hosted;
use crate::meter;
use crate::signal::{Cause, Kind, Result, Signal, abridged};
use crate::value::{Lambda, Map, Role, Tag, Text, Value, View};
use crate::words::{self, EntryId};

/// How many aliases a name may pass through before following them costs fuel.
const FREE_HOPS: usize = 8;

pub enum Callee {
    Lambda(Lambda),
    Builtin(EntryId),
}

#[derive(Default)]
pub struct Dictionary {
    /// A Lambda for each word, and the String of its target for each alias. It may be the [`Prelude`]'s.
    words: Option<Map>,
    /// The embedder's words, which come after those and before the built-in ones.
    pub(crate) hosted: Hosted,
    /// Whether a built-in word was ever hidden. Until then, calling one needs no lookup.
    pub hides_builtins: bool,
    /// Present once code has been optimised.
    assumptions: Option<Box<Assumptions>>,
}

impl Dictionary {
    /// The longest name that is assumed, so that a guest cannot fill memory with them. A longer one costs fuel.
    const LONGEST_ASSUMED: usize = 256;

    #[inline]
    pub(crate) fn new(hosted: Hosted) -> Self {
        Self { words: None, hides_builtins: hosted.hides_builtins(), hosted, assumptions: None }
    }

    #[inline]
    pub(super) fn start_from(&mut self, prelude: &Prelude) {
        self.words = Some(prelude.words.clone());
        self.hides_builtins |= prelude.hides_builtins;
    }

    pub(super) fn into_words(self) -> Option<Map> {
        self.words
    }

    /// The program's Lambda of this name, or the String that it is an alias of.
    #[inline]
    pub fn meaning(&self, name: &str) -> Option<&Value> {
        self.words.as_ref()?.slot(name)
    }

    /// Each name that has a [meaning](Dictionary::meaning).
    pub fn definitions(&self) -> impl Iterator<Item = (&Text, &Value)> {
        let entries = self.words.iter().flat_map(Map::iter);
        entries.filter_map(|(name, meaning)| Some((name.as_ref().get()?, meaning)))
    }

    /// The words as the machine's own Map. It would have had one but for the prelude, so that costs no fuel.
    pub(super) fn own_words(&mut self) -> Result<&mut Map> {
        if self.words.as_ref().is_none_or(|words| words.as_ref().is_uncounted()) {
            let mut own = Map::new(Role::Plain)?;
            self.definitions()
                .try_for_each(|(name, meaning)| own.insert(name.clone().into(), meaning.clone()).map(drop))?;
            self.words = Some(own);
        }
        Ok(self.words.as_mut().expect("they were made above"))
    }

    /// Defines a name or, with no meaning, removes it.
    pub fn set(&mut self, name: &Text, meaning: Option<Value>) -> Result {
        name.as_key().pay()?;
        let earlier = self.meaning(name).cloned();
        if earlier.as_ref().map(Value::words) == meaning.as_ref().map(Value::words) {
            return Ok(());
        }
        let changed = match meaning {
            Some(meaning) => self.own_words()?.insert(name.clone().into(), meaning).map(drop),
            None => self.own_words()?.remove(name.as_key()).map(drop),
        };
        // A removal can fail after the name is gone, as the Map tidies up. Optimised code must still hear of it.
        if changed.is_err() && self.meaning(name).is_some() == earlier.is_some() {
            return changed;
        }
        self.hides_builtins |= words::lookup(name).is_some();
        let was_assumed = self.assumptions.as_mut().is_some_and(|assumptions| assumptions.note_change(name));
        if was_assumed { Err(Cause::Redefined(earlier.unwrap_or(Value::NONE)).into()) } else { changed }
    }

    /// Goes back to a copy of earlier [`Dictionary::own_words`].
    pub fn restore(&mut self, earlier: Map) -> Result {
        let later = self.words.replace(earlier.clone());
        let later = later.filter(|later| later.as_ref().words() != earlier.as_ref().words());
        let Some((later, assumptions)) = later.zip(self.assumptions.as_mut()) else { return Ok(()) };
        let meaning = |words: &Map, name: &str| words.slot(name).map(Value::words);
        let differs = |name: &&String| meaning(&later, name) != meaning(&earlier, name);
        let changed: Vec<_> = assumptions.assumed.iter().filter(differs).cloned().collect();
        for name in &changed {
            assumptions.note_change(name);
        }
        if changed.is_empty() { Ok(()) } else { Err(Cause::Redefined(later.into()).into()) }
    }

    /// What a name means, one step at a time: a callee, or the name that it is an alias of.
    #[inline]
    fn step(&self, name: &str) -> Option<std::result::Result<Callee, &Text>> {
        if let Some(word) = name.strip_prefix('$').and_then(words::lookup) {
            return Some(Ok(Callee::Builtin(word)));
        }
        match self.meaning(name).map(Value::view) {
            Some(View::Lambda(lambda)) => Some(Ok(Callee::Lambda(lambda.clone()))),
            Some(View::Text(target)) => Some(Err(target)),
            _ if let Some(index) = self.hosted.index(name) => {
                Some(Ok(Callee::Lambda(self.hosted.lambda(index))))
            }
            _ => words::lookup(name).map(|word| Ok(Callee::Builtin(word))),
        }
    }

    /// What a name means in the common case, which is a short one that the program has given to a lambda.
    #[inline(always)]
    fn defined(&self, name: &Text) -> Option<&Lambda> {
        let is_plain = name.as_ref().tag() == Tag::Short && !name.starts_with('$');
        self.words.as_ref().filter(|_| is_plain)?.get(name.as_key())?.get()
    }

    /// As [`Dictionary::resolve`], but quicker in that case.
    #[inline(always)]
    pub fn resolve_text(&self, name: &Text) -> Result<Callee> {
        self.defined(name).map_or_else(|| self.resolve(name), |lambda| Ok(Callee::Lambda(lambda.clone())))
    }

    pub fn resolve<'a>(&'a self, mut name: &'a str) -> Result<Callee> {
        for hops in 0.. {
            if name.len() > Self::LONGEST_ASSUMED {
                meter::work_on_text(name.len())?;
            }
            match self.step(name) {
                Some(Ok(callee)) => return Ok(callee),
                Some(Err(target)) => name = target,
                None => break,
            }
            meter::work(usize::from(hops >= FREE_HOPS))?;
        }
        Err(undefined(name))
    }

    /// What a name means, for optimised code that is thrown away when that changes. Nothing if it keeps changing.
    pub fn assume(&mut self, name: &str) -> Option<Callee> {
        let mut name = name.to_owned();
        for _ in 0..=FREE_HOPS {
            let assumptions = self.assumptions.get_or_insert_default();
            if name.len() > Self::LONGEST_ASSUMED || assumptions.keeps_changing(&name) {
                return None;
            }
            assumptions.assumed.insert(name.clone());
            match self.step(&name)? {
                Ok(callee) => return Some(callee),
                Err(target) => name = target.to_string(),
            }
        }
        None
    }

    /// For when all optimised code is gone.
    pub fn forget_assumptions(&mut self) {
        if let Some(assumptions) = &mut self.assumptions {
            assumptions.assumed.clear();
        }
    }

    /// The known names that are nearest to an unknown one.
    pub fn nearest(&self, unknown: &str) -> Vec<String> {
        let defined = self.definitions().map(|(name, _)| name.as_str());
        words::nearest(unknown, defined.chain(self.hosted.names()))
    }
}

#[cold]
pub fn undefined(name: &str) -> Signal {
    let name = abridged(name);
    let mut signal = Kind::Undefined.fault(format!("there is no word `{name}`"));
    if let Cause::Fault(fault) = &mut *signal.0 {
        fault.unknown = Some(name);
    }
    signal
}

impl crate::value::Replicate for Dictionary {
    /// What is assumed stays behind with the optimised code.
    fn replicate(&self, replica: &mut crate::value::Replica) -> Result<Self> {
        let words = self.words.replicate(replica)?;
        Ok(Self { words, hides_builtins: self.hides_builtins, ..Self::new(self.hosted.clone()) })
    }
}
