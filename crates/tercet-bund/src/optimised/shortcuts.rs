//! From the name that an embedder calls straight to optimised code, past the dictionary, the profile and the frame.

use std::rc::{Rc, Weak};

use super::{Optimised, Tiers};
use crate::signal::Result;
use crate::value::Lambda;
use crate::vm::Run;

/// The most names that are searched one by one.
const MOST: usize = 16;

/// The dictionary assumes each of these names, so a new meaning discards them along with all optimised code.
#[derive(Default)]
pub(super) struct Shortcuts(Vec<(Box<str>, Lambda, Weak<Optimised>)>);

/// A word, with the optimised code that starts it.
pub struct Shortcut(Lambda, Rc<Optimised>);

impl Tiers {
    #[inline(always)]
    pub fn shortcut(&self, word: &str) -> Option<Shortcut> {
        let (_, lambda, code) = self.shortcuts.0.iter().find(|(name, ..)| **name == *word)?;
        code.upgrade().map(|code| Shortcut(lambda.clone(), code))
    }
}

impl Run<'_> {
    /// Runs the optimised code, which needs no frame unless it exits, or else starts a frame.
    #[inline(never)]
    pub fn start(&mut self, Shortcut(lambda, code): Shortcut) -> Result {
        if self.has_room_for(&code) { self.run_optimised(&code, &lambda) } else { self.enter(lambda) }
    }

    /// Starts a frame for the meaning of `word`, and keeps a shortcut for the next time if it has been optimised.
    #[inline]
    pub fn enter_and_remember(&mut self, word: &str, lambda: Lambda) -> Result {
        self.enter(lambda)?;
        if !self.tiers.optimised.is_empty() {
            self.remember(word);
        }
        Ok(())
    }

    fn remember(&mut self, word: &str) -> Option<()> {
        let frame = self.innermost();
        let code = frame.profile.as_ref()?.site(0)?.gate().code.borrow().clone();
        let (code, lambda) = (code.filter(|code| !code.compiled.has_frame)?, frame.lambda.clone());
        self.tiers.shortcuts.0.retain(|(.., code)| code.strong_count() > 0);
        (self.tiers.shortcuts.0.len() < MOST).then(|| self.dictionary.assume(word))??;
        self.tiers.shortcuts.0.push((word.into(), lambda, Rc::downgrade(&code)));
        Some(())
    }
}
