//! The names whose meaning optimised code relies on, and those that change too often for that.

use foldhash::{HashMap, HashSet};

use crate::meter;

/// A name that has changed twice within so much fuel is not worth compiling code for.
const CALM_FUEL: u64 = 500_000;

/// The most names that are remembered as changed, so that a guest cannot fill memory with them.
const MOST_CHANGED: usize = 1024;

#[derive(Default)]
pub(super) struct Assumptions {
    pub assumed: HashSet<String>,
    /// For each name that has changed while it was assumed, the fuel used at its last two changes, latest first.
    changed: HashMap<String, [Option<u64>; 2]>,
}

impl Assumptions {
    /// Notes that a name has a new meaning, and says whether optimised code relied on the old one.
    pub fn note_change(&mut self, name: &str) -> bool {
        let (is_assumed, now) = (self.assumed.contains(name), Some(meter::used()));
        if let Some(times) = self.changed.get_mut(name) {
            *times = [now, times[0]];
        } else if is_assumed && self.changed.len() < MOST_CHANGED {
            self.changed.insert(name.to_owned(), [now, None]);
        }
        is_assumed
    }

    pub fn keeps_changing(&self, name: &str) -> bool {
        let last_but_one = self.changed.get(name).and_then(|times| times[1]);
        last_but_one.is_some_and(|then| meter::used().saturating_sub(then) < CALM_FUEL)
    }
}
