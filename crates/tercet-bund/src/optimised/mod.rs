//! Optimised code: register form, and the way from there to a native tier.

use std::rc::Rc;

use tercet_core::Usage;

use crate::plain::{Code, Pc};
use crate::signal::Result;
use crate::value::Lambda;
use crate::vm::{Options, Run, State};
use crate::words::{Inline, Slots};

pub mod native {
    pub trait Compiler: Send + Sync {}
}
#[derive(Clone, Default)]
pub struct Tuning;
pub struct Site;
pub struct Profile;
impl Profile {
    pub fn site(&self, _: Pc) -> Option<&Site> {
        None
    }
}
pub struct Tiers(Rc<Profile>);
impl Tiers {
    pub fn new(_: &Options) -> Self {
        Self(Rc::new(Profile))
    }
    pub fn complete(&self, usage: Usage) -> Usage {
        usage
    }
    pub fn profile(&mut self, _: &Code) -> Rc<Profile> {
        self.0.clone()
    }
}
impl State {
    pub fn discard_optimised_code(&mut self) {}
    pub fn observe(&mut self, _: &Site) {}
    pub fn observe_callee(&mut self, _: &Lambda) {}
    pub fn observe_container(&mut self, _: &Site, _: Inline, _: &Slots) {}
    pub fn arrive(&mut self, _: &Profile, _: Pc) -> Option<()> {
        None
    }
}
impl Run<'_> {
    pub fn run_optimised(&mut self, _: &(), _: &Profile) -> Result {
        Ok(())
    }
}
