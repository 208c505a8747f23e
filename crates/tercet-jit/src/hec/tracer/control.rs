//! Jumps and branches: which way the trace goes on, and where the other ways lead.

use super::super::trace::{Edge, Route, Step, Test, Value};
use super::{End, State, Tracer};

/// A jump compares its register with this many targets, and searches for the others.
const COMPARED_TARGETS: usize = 3;

/// A branch whose rarer way has this share is taken to be hard for a processor to predict.
const UNPREDICTABLE: f32 = 0.2;

impl Tracer<'_> {
    pub(super) fn branch(&mut self, taken: Test, target: Value) -> Result<(), End> {
        if let Some(is_taken) = self.decide(taken) {
            return if is_taken { self.jump(target) } else { Ok(()) };
        }
        let (pc, program) = (self.before.pc, self.guide.program);
        let destination = target.known().and_then(|address| program.instruction_at(address));
        let (jumped, fell) = match self.guide.profile.outcomes(pc) {
            (jumped, fell) if !self.guide.eager => (jumped, fell),
            (jumped, fell) if destination.is_some_and(|to| to <= pc) => (jumped + 9.0, fell + 1.0),
            (jumped, fell) => (jumped + 1.0, fell + 2.0),
        };
        if jumped + fell == 0.0 {
            return Err(self.give_up());
        }
        self.branches += 1;
        let share = jumped / (jumped + fell);
        if share.min(1.0 - share) >= UNPREDICTABLE && destination.is_some_and(|to| self.select(taken, to)) {
            return Ok(());
        }
        match destination {
            _ if jumped == 0.0 => self.give_up_if(taken),
            _ if fell == 0.0 => self.give_up_if(!taken).and_then(|()| self.jump(target)),
            Some(to) if share < 0.5 => {
                self.fork(taken, to, share);
                Ok(())
            }
            // Finding an unknown target takes further tests, so the trace must go that way.
            _ => {
                self.fork(!taken, pc + 1, 1.0 - share);
                self.jump(target)
            }
        }
    }

    /// The edge to `pc` for when `test` holds, which it does for a `share` of the runs that get here.
    fn side(&self, test: Test, pc: usize, share: f32) -> Edge {
        self.edge(&State { pc, ..self.assuming(test) }, Route::Native, self.probability * share)
    }

    fn fork(&mut self, test: Test, pc: usize, share: f32) {
        self.steps.push(Step::Leave(test, self.side(test, pc, share)));
        self.probability *= 1.0 - share;
        self.state = self.assuming(!test);
    }

    pub(super) fn jump(&mut self, target: Value) -> Result<(), End> {
        let (pc, program) = (self.before.pc, self.guide.program);
        if let Some(address) = target.known() {
            self.state.pc = program.instruction_at(address).ok_or_else(|| self.give_up())?;
            return Ok(());
        }
        let mut targets = self.guide.profile.targets(pc);
        if targets.is_empty() {
            targets.extend(program.expected_target(pc).filter(|_| self.guide.eager).map(|to| (to, 1)));
        }
        let is = |to| Test::Equal(true, target, Value::constant(program.address(to)));
        let mut total: f32 = targets.iter().map(|target| target.1 as f32).sum();
        self.branches += 1;
        // The commonest target is tested last if the trace goes on there, which it does when they are few.
        let goes_on = (1..=COMPARED_TARGETS).contains(&targets.len());
        let (compared, searched) = targets.split_at(targets.len().min(COMPARED_TARGETS));
        for &(to, count) in &compared[usize::from(goes_on)..] {
            self.fork(is(to), to, count as f32 / total);
            total = (total - count as f32).max(1.0);
        }
        if goes_on {
            self.give_up_if(!is(compared[0].0))?;
            self.state.pc = compared[0].0;
            return Ok(());
        }
        let case =
            |&(to, count): &(usize, u32)| (program.address(to), self.side(is(to), to, count as f32 / total));
        self.steps.push(Step::Switch(target, searched.iter().map(case).collect()));
        Err(self.give_up())
    }
}
