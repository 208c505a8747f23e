//! From plain form into optimised code and back.

use std::mem::ManuallyDrop;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

use super::encode::Encoded;
use super::exit::{self, Reason};
use super::runtime::Context;
use super::{Gate, Optimised, Profile, SETUP_OPS, compile};
use crate::meter;
use crate::plain::{Home, Pc, Slot};
use crate::signal::Result;
use crate::value::{Lambda, Tag, Tags};
use crate::vm::{MAX_FRAMES, Run};

/// More frames than one run of optimised code can add, so that it need not count them.
const FRAME_ALLOWANCE: usize = (Context::MOST_CALLS + 2) * compile::MOST_FRAMES;

impl Run<'_> {
    /// Counts that the innermost frame, which runs `lambda`, is at a gate. Says whether that has changed the frames.
    #[inline(always)]
    pub fn pass_gate(&mut self, lambda: &Lambda, pc: Pc) -> Result<bool> {
        if self.tiers.youth > 1 {
            self.tiers.youth -= 1;
            return Ok(false);
        }
        self.pass_watched_gate(lambda, pc)
    }

    #[inline(never)]
    fn pass_watched_gate(&mut self, lambda: &Lambda, pc: Pc) -> Result<bool> {
        self.innermost().pc = pc;
        let Some(profile) = self.innermost().profile.clone() else {
            self.tiers.youth = 0;
            self.innermost().profile = Some(self.tiers.profile(lambda.code()));
            return Ok(true);
        };
        let Some(code) = self.arrive(&profile, pc) else { return Ok(false) };
        if !code.compiled.has_frame {
            let depth = self.frames.len() - 1;
            self.leave_to(depth);
        }
        self.run_optimised(&code, lambda).map(|()| true)
    }

    /// The optimised code that can take over at a gate.
    #[inline]
    fn arrive(&mut self, profile: &Rc<Profile>, pc: Pc) -> Option<Rc<Optimised>> {
        let after = self.tiers.tuning.register_after.filter(|_| !self.needs_plain_form())?;
        if profile.site(pc).is_none() {
            let code = self.frames.last()?.lambda.code();
            // Code that is made while running is often run just once, even where all else is compiled at once.
            let at_first_use = self.tiers.always && matches!(code.home, Home::Program(_));
            if !(profile.ran_before.replace(true) || at_first_use) {
                return None;
            }
            profile.watch(code);
        }
        let gate = profile.site(pc)?.gate();
        let existing = gate.code.borrow().clone();
        let code = existing.or_else(|| {
            let heat = gate.heat.replace(gate.heat.get().saturating_add(1));
            let blind = self.tiers.always && heat == 0 && self.tiers.failures < 8;
            ((blind || heat >= after << (self.tiers.failures / 4).min(16)) && heat != Gate::CLOSED)
                .then(|| self.optimise(profile, gate, pc, blind))?
        })?;
        if !self.has_room_for(&code) {
            return None;
        }
        let locals = &self.locals[self.frames.last()?.base..];
        let fits = |&(slot, tags): &(Slot, Tags)| {
            let tag = locals[slot as usize].tag();
            tags.has(tag) || tag == Tag::Empty && tags.meets(Tags::LISTS)
        };
        if code.compiled.locals.iter().all(fits) {
            return Some(code);
        }
        gate.reset(after.saturating_sub(1).max(1));
        None
    }

    #[cold]
    fn optimise(&mut self, profile: &Rc<Profile>, gate: &Gate, pc: Pc, blind: bool) -> Option<Rc<Optimised>> {
        // A compilation takes time that no fuel pays for.
        meter::poll().ok()?;
        if self.tiers.ops > self.tiers.most_ops {
            self.discard_optimised_code();
        }
        let Some((unit, compiled)) = compile::compile(self, pc, &mut gate.locals.borrow_mut(), blind) else {
            self.tiers.failures += 1;
            gate.reset(if blind { 1 } else { Gate::CLOSED });
            return None;
        };
        gate.compilations.set(gate.compilations.get().saturating_add(1));
        self.tiers.ops += compiled.ops + SETUP_OPS;
        self.tiers.optimised.push(Rc::downgrade(profile));
        let shared = self.program.0.units.find(unit, compiled.ops + SETUP_OPS, self.tiers.most_ops);
        let (has_ordered, native, runs, fuel, misses) = Default::default();
        let code = Optimised {
            compiled,
            margin: shared.unit.margin,
            shared,
            has_ordered,
            native,
            pc,
            blind,
            knowledge: self.tiers.knowledge,
            runs,
            fuel,
            misses,
        };
        Some(gate.code.borrow_mut().insert(Rc::new(code)).clone())
    }

    #[inline]
    pub(super) fn has_room_for(&self, code: &Optimised) -> bool {
        meter::slice() >= code.margin && self.frames.len() <= MAX_FRAMES - FRAME_ALLOWANCE
    }

    #[inline(always)]
    pub(super) fn run_optimised(&mut self, code: &Optimised, lambda: &Lambda) -> Result {
        let warmup = if code.native.get().is_some() { u64::MAX } else { self.tiers.warm_up(code) };
        let (native, shared) = (code.native.get(), &*code.shared);
        // Only an exit leaves anything in it to drop, and `come_back` takes that.
        let mut context = ManuallyDrop::new(Context::new(self, &code.compiled.images));
        context.spill[0].write(lambda.as_ref().words()[1]);
        for (index, &(slot, _)) in code.compiled.locals.iter().enumerate() {
            let run = context.run();
            let local = run.frames.last().map_or(0, |frame| frame.base) + slot as usize;
            let [head, bits] = ManuallyDrop::new(run.locals[local].take()).words();
            context.spill[1 + 2 * index].write(head);
            context.spill[2 + 2 * index].write(bits);
        }
        let (fuel, before) = (meter::slice(), meter::used());
        let floor = || fuel.saturating_sub_unsigned(warmup).max(code.margin);
        // SAFETY: the parameters are in the spill area with the tags that `arrive` checked, there is fuel for the
        // margin, and all that the code reads is alive. It is discarded when a definition changes, and the caller
        // holds `lambda`. The constants of other lambdas that were made while running may have been freed, but
        // are read only behind the test of their identity.
        unsafe {
            if let Some(native) = native {
                native(&raw mut *context, fuel);
            } else {
                shared.encoded.get_or_init(|| Encoded::new(&shared.unit)).run(&mut context, fuel, floor());
            }
        }
        let used = meter::used() - before;
        code.fuel.update(|earlier| earlier.saturating_add(used));
        if native.is_some() {
            self.tiers.native.fuel += used;
        } else if warmup < u64::MAX {
            shared.fuel.fetch_add(used, Relaxed);
        }
        if self.tiers.record.is_empty() && !code.blind {
            #[cfg(feature = "coverage")]
            self.tiers.coverage.exit(&Reason::Returned, native.is_some());
            return Ok(());
        }
        self.come_back(code, lambda, &mut context)
    }

    /// Writes the plain state back, and decides whether the code stays.
    #[inline(never)]
    fn come_back(&mut self, code: &Optimised, lambda: &Lambda, context: &mut Context) -> Result {
        let (images, mut record) = (&code.compiled.images, std::mem::take(&mut self.tiers.record));
        let restored = self.restore(images, &record, code.compiled.has_frame);
        #[cfg(feature = "coverage")]
        exit::reasons(images, &record)
            .for_each(|reason| self.tiers.coverage.exit(reason, code.native.get().is_some()));
        if let Some(site) = self.tiers.profile(lambda.code()).site(code.pc) {
            self.tiers.review(
                site.gate(),
                code,
                exit::reasons(images, &record).last().unwrap_or(&Reason::Returned),
            );
        }
        self.tiers.just_exited = !record.is_empty() && context.signal.is_none();
        record.clear();
        self.tiers.record = record;
        if let Some(panic) = context.panic.take() {
            std::panic::resume_unwind(panic);
        }
        match (restored, context.signal.take()) {
            (Ok(fitted), signal) => signal.map_or(fitted, Err),
            (Err(limit), _) => {
                // No signal can be obeyed with frames missing, and this one may have told of a new definition.
                self.discard_optimised_code();
                Err(limit)
            }
        }
    }
}
