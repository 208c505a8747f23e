//! A second machine in the same state, which a debugger keeps as a checkpoint.

use tercet_core::Meter;

use super::debug::Marks;
use super::{Frame, State, Vm};
use crate::meter::{self, Installed};
use crate::signal::Result;
use crate::value::{Replica, Replicate};

impl Vm {
    /// A machine that goes on as this one would, and counts its [steps](Vm::steps). The two share only the program.
    ///
    /// There is none once the machine has ended, while it waits or is open to more code, or if memory runs out.
    pub fn replica(&self) -> Option<Self> {
        let is_plain = |state: &&State| state.waiting.is_none() && state.session.is_none();
        let original = self.state.as_deref().filter(is_plain).filter(|_| self.outcome.is_none())?;
        let _meter = Installed::new(meter::UNLIMITED, None);
        let mut state = original.replicate(&mut Replica::new(self.program.0.main.clone())).ok()?;
        state.own_world_mut().is_watched = false;
        // The profiles stay behind, and so does their memory.
        let mut memory = self.meter.memory;
        memory.held = meter::get().memory.held;
        memory.cap = state.forgive(self.meter.memory.held.saturating_sub(memory.held), memory.cap);
        Some(Self {
            state: Some(Box::new(state)),
            meter: Meter { memory, ..self.meter },
            interrupt: Default::default(),
            outcome: None,
            program: self.program.clone(),
        })
    }
}

impl Replicate for Frame {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        Ok(Self { lambda: self.lambda.replicate(replica)?, profile: None, ..*self })
    }
}

impl Replicate for State {
    fn replicate(&self, replica: &mut Replica) -> Result<Self> {
        Ok(Self {
            world: self.world.replicate(replica)?,
            dictionary: self.dictionary.replicate(replica)?,
            classes: self.classes.replicate(replica)?,
            locals: self.locals.replicate(replica)?,
            isolations: self.isolations.replicate(replica)?,
            frames: self.frames.replicate(replica)?,
            tiers: self.tiers.afresh(),
            input: self.input.clone(),
            generator: self.generator.clone(),
            marks: Some(Box::new(Marks::default())),
            patterns: Default::default(),
            call: Default::default(),
            waiting: None,
            answer: None,
            failed: None,
            session: None,
            _program: self._program.again()?,
            ..*self
        })
    }
}
