//! What the program has defined, and what each name means now.

use foldhash::{HashMap, HashSet};

use crate::embed::table::Hosted;
use crate::meter;
use crate::signal::{Cause, Kind, Result, Signal, abridged};
use crate::value::{Lambda, Map, Role, Tag, Text, Value, View};
use crate::words::{self, EntryId};

/// How many aliases a name may pass through before following them costs fuel.
const FREE_HOPS: usize = 8;

/// A name that has changed twice within so much fuel is not worth compiling code for.
const CALM_FUEL: u64 = 500_000;

pub enum Callee {
    Lambda(Lambda),
    Builtin(EntryId),
}

pub struct Dictionary {
    /// A Lambda for each word, and the String of its target for each alias.
    words: Map,
    /// The embedder's words, which come after those and before the built-in ones.
    pub(crate) hosted: Hosted,
    /// Whether a built-in word was ever hidden. Until then, calling one needs no lookup.
    pub hides_builtins: bool,
    /// The names whose meaning optimised code relies on.
    assumed: HashSet<String>,
    /// For each name that has changed while it was assumed, the fuel used at its last two changes, latest first.
    changed: HashMap<String, [Option<u64>; 2]>,
}

impl Dictionary {
    /// The most names that are remembered as changed, so that a guest cannot fill memory with them.
    const MOST_CHANGED: usize = 1024;

    /// The longest name that is remembered at all, for the same reason. Looking up a longer one costs fuel.
    const LONGEST_ASSUMED: usize = 256;

    pub(crate) fn new(hosted: Hosted) -> Result<Self> {
        let (assumed, changed) = Default::default();
        let words = Map::new(Role::Plain)?;
        Ok(Self { words, hides_builtins: hosted.hides_builtins(), hosted, assumed, changed })
    }

    /// Each name with its Lambda, or with the String that it is an alias of.
    pub fn definitions(&self) -> &Map {
        &self.words
    }

    /// Defines a name or, with no meaning, removes it.
    pub fn set(&mut self, name: &Text, meaning: Option<Value>) -> Result {
        name.as_key().pay()?;
        let earlier = self.words.get(name.as_key()).cloned();
        if earlier.as_ref().map(Value::words) == meaning.as_ref().map(Value::words) {
            return Ok(());
        }
        match meaning {
            Some(meaning) => self.words.insert(name.clone().into(), meaning).map(drop),
            None => self.words.remove(name.as_key()).map(drop),
        }?;
        self.hides_builtins |= words::lookup(name).is_some();
        let is_assumed = self.assumed.contains(name.as_str());
        if is_assumed || self.changed.contains_key(name.as_str()) {
            self.note_change(name);
        }
        if is_assumed { Err(Cause::Redefined(earlier.unwrap_or(Value::NONE)).into()) } else { Ok(()) }
    }

    /// Goes back to earlier [`Dictionary::definitions`].
    pub fn restore(&mut self, earlier: Map) -> Result {
        let later = std::mem::replace(&mut self.words, earlier);
        if later.as_ref().words() == self.words.as_ref().words() {
            return Ok(());
        }
        let meaning = |words: &Map, name: &str| words.slot(name).map(Value::words);
        let differs = |name: &&String| meaning(&later, name) != meaning(&self.words, name);
        let changed: Vec<_> = self.assumed.iter().filter(differs).cloned().collect();
        changed.iter().for_each(|name| self.note_change(name));
        if changed.is_empty() { Ok(()) } else { Err(Cause::Redefined(later.into()).into()) }
    }

    fn note_change(&mut self, name: &str) {
        let now = Some(meter::get().fuel.used());
        if let Some(times) = self.changed.get_mut(name) {
            *times = [now, times[0]];
        } else if self.changed.len() < Self::MOST_CHANGED {
            self.changed.insert(name.to_owned(), [now, None]);
        }
    }

    fn keeps_changing(&self, name: &str) -> bool {
        let last_but_one = self.changed.get(name).and_then(|times| times[1]);
        last_but_one.is_some_and(|then| meter::get().fuel.used().saturating_sub(then) < CALM_FUEL)
    }

    /// What a name means, one step at a time: a callee, or the name that it is an alias of.
    #[inline]
    fn step(&self, name: &str) -> Result<Option<std::result::Result<Callee, &Text>>> {
        if let Some(word) = name.strip_prefix('$').and_then(words::lookup) {
            return Ok(Some(Ok(Callee::Builtin(word))));
        }
        Ok(match self.words.slot(name).map(Value::view) {
            Some(View::Lambda(lambda)) => Some(Ok(Callee::Lambda(lambda.clone()))),
            Some(View::Text(target)) => Some(Err(target)),
            _ if let Some(index) = self.hosted.index(name) => {
                Some(Ok(Callee::Lambda(self.hosted.lambda(index)?)))
            }
            _ => words::lookup(name).map(|word| Ok(Callee::Builtin(word))),
        })
    }

    /// What a name means in the common case, which is a short one that the program has given to a lambda.
    #[inline(always)]
    pub fn defined(&self, name: &Text) -> Option<&Lambda> {
        let is_plain = name.as_ref().tag() == Tag::Short && !name.starts_with('$');
        is_plain.then(|| self.words.get(name.as_key())?.get())?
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
            match self.step(name)? {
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
            if name.len() > Self::LONGEST_ASSUMED || self.keeps_changing(&name) {
                return None;
            }
            self.assumed.insert(name.clone());
            match self.step(&name).ok()?? {
                Ok(callee) => return Some(callee),
                Err(target) => name = target.to_string(),
            }
        }
        None
    }

    /// For when all optimised code is gone.
    pub fn forget_assumptions(&mut self) {
        self.assumed.clear();
    }

    /// The known names that are nearest to an unknown one.
    pub fn nearest(&self, unknown: &str) -> Vec<String> {
        let defined = self.words.iter().filter_map(|(name, _)| name.as_ref().get::<Text>()).map(Text::as_str);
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
        Ok(Self { words, hides_builtins: self.hides_builtins, ..Self::new(self.hosted.afresh())? })
    }
}
