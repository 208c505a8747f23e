//! Loads and stores: one bounds check for all the addresses on a node, and a cache of cells that spares
//! most traffic with the stack.

use std::ops::{Range, RangeInclusive};

use tercet_hec::register::{File, SP};

use super::super::trace::{Expr, Node, Step, Store, Test, Value, ZERO};
use super::{End, Tracer};

/// More cells would only crowd the host's registers.
const MOST_CELLS: usize = 14;

/// Some bytes of guest memory whose contents are known.
#[derive(Clone, Debug)]
pub(super) struct Cell {
    pub store: Store,
    /// The addresses that it is known to lie in.
    pub zone: Range<u64>,
    /// Whether memory has yet to be written.
    pub is_pending: bool,
}

impl Cell {
    pub fn is_at(&self, address: Value, width: u8) -> bool {
        self.store.address == address && self.store.width == width
    }

    fn may_overlap(&self, address: Value, width: u8, zone: &Range<u64>) -> bool {
        if self.store.address.node == address.node {
            let distance = address.offset.wrapping_sub(self.store.address.offset).cast_signed();
            return -i64::from(width) < distance && distance < self.store.width.into();
        }
        self.zone.start < zone.end && zone.start < self.zone.end
    }
}

/// A bounds check, which later accesses may still tighten.
#[derive(Clone, Debug)]
pub(super) struct Check {
    node: Node,
    /// What the node may be, modulo 2⁶⁴.
    allowed: RangeInclusive<i128>,
    /// Its index in the steps.
    step: usize,
    /// It covers only accesses that come after no more than this many branches.
    reach: u32,
}

fn intersection(x: Range<u64>, y: Range<u64>) -> Range<u64> {
    x.start.max(y.start)..x.end.min(y.end)
}

impl Tracer<'_> {
    /// Makes sure that `width` bytes at `address` lie in `bounds`.
    pub(super) fn check(&mut self, address: Value, width: u8, bounds: Range<u64>) -> Result<(), End> {
        let offset = i128::from(address.offset.cast_signed());
        let (low, high) =
            (i128::from(bounds.start) - offset, i128::from(bounds.end) - i128::from(width) - offset);
        if address.node == ZERO || low > high {
            return if (low..=high).contains(&0) { Ok(()) } else { Err(self.give_up()) };
        }
        for check in self.checks.iter_mut().rev().filter(|check| check.node == address.node) {
            let tighter = low.max(*check.allowed.start())..=high.min(*check.allowed.end());
            if tighter == check.allowed || !tighter.is_empty() && self.branches <= check.reach {
                check.allowed = tighter;
                return Ok(());
            }
        }
        // Past a branch the access may never happen, so that checking for it could fail for nothing.
        let reach = if self.guide.profile.may_guess(self.before.pc) { u32::MAX } else { self.branches };
        self.checks.push(Check { node: address.node, allowed: low..=high, step: self.steps.len(), reach });
        self.steps.push(Step::Leave(Test::AtMost(address, u64::MAX), self.give_up().0));
        Ok(())
    }

    /// Gives each check its final test.
    pub(super) fn settle_checks(&mut self) {
        for Check { node, allowed, step, .. } in std::mem::take(&mut self.checks) {
            let test = Test::Above(
                Value::of(node).minus(*allowed.start() as u64),
                (allowed.end() - allowed.start()) as u64,
            );
            if self.decide(test) == Some(false) {
                self.steps[step] = Step::Nothing;
            } else if let Step::Leave(provisional, _) = &mut self.steps[step] {
                *provisional = test;
            }
        }
    }

    /// Checks an access that must lie in `legal` and is expected in `usual`. Gives its address and zone.
    fn access(
        &mut self,
        address: Value,
        width: u8,
        legal: Range<u64>,
        usual: Range<u64>,
    ) -> Result<(Value, Range<u64>), End> {
        let address = self.unify_frame(address);
        let zone = match address.known() {
            Some(start) => intersection(legal, start..start.saturating_add(width.into())),
            None => intersection(legal, usual),
        };
        self.check(address, width, zone.clone())?;
        Ok((address, zone))
    }

    /// Once `$SP` and `$FP` are both used, tests that they are their usual distance apart. One node then
    /// serves for both, so that it is plain which of their cells overlap.
    fn unify_frame(&mut self, address: Value) -> Value {
        let Some((sp, fp)) = self.frame_hint.filter(|(sp, fp)| sp.node != fp.node) else { return address };
        let (used, other) = if address.node == sp.node { (sp, fp) } else { (fp, sp) };
        let is_worth_it = address.node == used.node
            && self.state.cells.iter().any(|cell| cell.store.address.node == other.node);
        if !is_worth_it || !self.guide.profile.may_guess(self.before.pc) {
            return address;
        }
        self.frame_hint = None;
        self.steps.push(Step::Leave(Test::Equal(false, sp, fp), self.give_up().0));
        let (old, new) = if used.node == ZERO { (other, used) } else { (used, other) };
        let replacement = new.minus(old.offset);
        let mut state = self.state.clone();
        self.substitute(&mut state, old.node, replacement);
        self.state = state;
        if address.node == old.node { replacement.plus(address.offset) } else { address }
    }

    pub(super) fn read_cell(&mut self, (address, zone): (Value, Range<u64>), width: u8, file: File) -> Value {
        let mut cells = self.state.cells.iter();
        if let Some(cell) = cells.find(|cell| cell.is_at(address, width)) {
            let value = cell.store.value;
            return if file == File::Integer { self.extend(value, width) } else { value };
        }
        for cell in self.state.cells.iter_mut().filter(|cell| cell.may_overlap(address, width, &zone)) {
            self.steps.extend(std::mem::take(&mut cell.is_pending).then_some(Step::Store(cell.store)));
        }
        let value = self.pinned(Expr::Load { address, width, file });
        self.state.cells.push(Cell { store: Store { address, width, value }, zone, is_pending: false });
        value
    }

    fn write_cell(&mut self, (address, zone): (Value, Range<u64>), width: u8, value: Value, defer: bool) {
        for Cell { store, is_pending, .. } in
            self.state.cells.extract_if(.., |cell| cell.may_overlap(address, width, &zone))
        {
            let is_overwritten = store.address == address && store.width <= width;
            self.steps.extend((is_pending && !is_overwritten).then_some(Step::Store(store)));
        }
        let store = Store { address, width, value };
        self.steps.extend((!defer).then_some(Step::Store(store)));
        self.state.cells.push(Cell { store, zone, is_pending: defer });
    }

    pub(super) fn forget_old_cells(&mut self) {
        let surplus = self.state.cells.len().saturating_sub(MOST_CELLS);
        let pending = self.state.cells.drain(..surplus).filter(|cell| cell.is_pending);
        self.steps.extend(pending.map(|cell| Step::Store(cell.store)));
    }

    pub(super) fn load(&mut self, address: Value, width: u8, file: File) -> Result<Value, End> {
        let (legal, usual) =
            (0..self.guide.program.layout().end(), self.guide.profile.data_zone(self.before.pc));
        let place = self.access(address, width, legal, usual)?;
        Ok(self.read_cell(place, width, file))
    }

    /// It may write at once, so nothing may fail after it in the same instruction.
    pub(super) fn store(&mut self, address: Value, width: u8, value: Value) -> Result<(), End> {
        let (layout, usual) = (self.guide.program.layout(), self.guide.profile.data_zone(self.before.pc));
        let place = self.access(address, width, layout.heap_start()..layout.end(), usual)?;
        // Only a variable is likely to be written again soon.
        let is_variable = [ZERO, self.state.registers[usize::from(SP)].node].contains(&place.0.node);
        self.write_cell(place, width, value, is_variable);
        Ok(())
    }

    /// Pushes what `value` gives once `$SP` is lowered.
    pub(super) fn push_with(&mut self, width: u8, value: impl FnOnce(&mut Self) -> Value) -> Result<(), End> {
        let (layout, usual) = (self.guide.program.layout(), self.guide.profile.stack_zone(self.before.pc));
        let sp = self.read(SP).minus(width.into());
        let place = self.access(sp, width, layout.stack_start()..layout.end(), usual)?;
        self.write(SP, place.0);
        let value = value(self);
        self.write_cell(place, width, value, true);
        Ok(())
    }

    pub(super) fn pop(&mut self, width: u8, file: File) -> Result<Value, End> {
        let (layout, usual) = (self.guide.program.layout(), self.guide.profile.stack_zone(self.before.pc));
        let sp = self.read(SP);
        let place = self.access(sp, width, layout.stack_start()..layout.top(), usual)?;
        self.write(SP, place.0.plus(width.into()));
        Ok(self.read_cell(place, width, file))
    }

    /// Sets `$SP` to what a pop may leave in it.
    pub(super) fn pop_to(&mut self, sp: Value) -> Result<(), End> {
        let layout = self.guide.program.layout();
        self.check(sp, 1, layout.stack_start()..layout.end())?;
        self.write(SP, sp);
        Ok(())
    }
}
