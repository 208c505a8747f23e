//! Moving values between registers and the real stacks, on top of which they lie.

use super::state::{Hold, Val};
use super::{Compiler, Step};
use crate::optimised::exit::Reason;
use crate::optimised::runtime::Runtime;

impl Compiler<'_> {
    /// Has the top `count` values of the stack or the workbench in registers.
    pub(super) fn need(&mut self, bench: bool, count: usize) -> Step {
        self.fetch(bench, count, &Reason::Guard)
    }

    pub(super) fn fetch(&mut self, bench: bool, count: usize, reason: &Reason) -> Step {
        let pile = usize::from(bench);
        while self.state.piles[pile].values.len() < count {
            let which = self.constant(pile as u64);
            let address = self.runtime(Runtime::Pull, &[which]);
            let found = self.nonzero(address);
            self.guard_for(found, reason.clone())?;
            // The exit of that guard lacks the value, which has left the real stack by now.
            self.state.checkpoint = None;
            let value = self.load_value(address, 0, Hold::Owned);
            self.state.piles[pile].values.insert(0, value);
            self.state.piles[pile].base -= 1;
            self.note_real_stacks();
        }
        (0..count).try_for_each(|depth| self.speculate(bench, depth))
    }

    /// Moves all but the top `kept` values to the real stack or workbench.
    pub(super) fn flush(&mut self, bench: bool, kept: usize) -> Step {
        let pile = usize::from(bench);
        while self.state.piles[pile].values.len() > kept {
            self.realise(self.state.piles[pile].values[0])?;
            let value = self.state.piles[pile].values.remove(0);
            self.state.piles[pile].base += 1;
            self.hand_to(Runtime::Push, value, pile as u64)?;
        }
        Ok(())
    }

    /// Moves the delayed calls to the real call stack, but for one that is being run.
    pub(super) fn flush_delayed(&mut self) -> Step {
        while self.state.delayed.len() > usize::from(self.state.runs_delayed) {
            let (name, at) = self.state.delayed.remove(0);
            self.hand_to(Runtime::Delay, name, at.into())?;
        }
        Ok(())
    }

    /// Prepares for code that uses the real stacks, to which all but so many operands go.
    pub(super) fn flush_all(&mut self, operands: [usize; 2]) -> Step {
        self.flush(false, operands[0])?;
        self.flush(true, operands[1])?;
        self.flush_delayed()?;
        self.note_real_stacks();
        self.begin_epoch();
        Ok(())
    }

    fn hand_to(&mut self, function: Runtime, value: Val, detail: u64) -> Step {
        let ([head, bits], detail) = (self.give(value), self.constant(detail));
        let fitted = self.runtime(function, &[head, bits, detail]);
        self.note_real_stacks();
        let fitted = self.nonzero(fitted);
        self.guard(fitted)
    }

    pub(super) fn pop(&mut self, bench: bool) -> Val {
        self.state.piles[usize::from(bench)].values.pop().expect("`need` comes first")
    }

    pub(super) fn drop_top(&mut self, bench: bool) {
        let value = self.pop(bench);
        self.discard(value);
    }

    /// Notes that the real stacks have changed by an unknown amount.
    pub(super) fn begin_epoch(&mut self) {
        self.next_id += 1;
        self.state.epoch = self.next_id;
    }
}
