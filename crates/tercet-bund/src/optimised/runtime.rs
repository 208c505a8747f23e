//! What optimised code calls, whether it is interpreted or native.

use std::any::Any;
use std::mem::{ManuallyDrop, MaybeUninit, offset_of};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::exit::{Image, Reason};
use crate::meter::{self, beyond_the_cap};
use crate::plain::routine;
use crate::signal::{Cause, Result, Signal};
use crate::term::At;
use crate::value::{Key, Lambda, List, Map, Role, Tag, Text, Value};
use crate::vm::{Delayed, Run};
use crate::words::{Action, Entry, Slots, glue, near_member};

/// What a call gives in place of its fuel once an exit has begun. The meter then has the true figure.
pub const EXITED: i64 = i64::MIN;

/// Added to the address of a word's entry if the code goes on even when the word asks for a lambda to be run.
pub const FOLLOWED: usize = 1;

/// The most words that a unit's entry or one exit can pass.
pub const SPILL_WORDS: usize = 512;

/// All that one run of optimised code can reach.
#[repr(C)]
pub struct Context {
    pub(super) stack_limit: usize,
    pub(super) slots: [[u64; 2]; 4],
    run: *mut Run<'static>,
    exits: *const [Image],
    pub(super) signal: Option<Signal>,
    pub(super) panic: Option<Box<dyn Any + Send>>,
    pub(super) spill: [MaybeUninit<u64>; SPILL_WORDS],
}

/// A function that takes the context and three words, and gives one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Runtime {
    /// Pushes the value `a b` on the stack, or if `c` on the workbench. Gives 0 if memory is now short.
    Push,
    /// Pops the stack, or if `a` the workbench, and gives the address of the value; 0 if there is none.
    Pull,
    /// Puts the name `a b`, from the place `c`, on the call stack. Gives 0 if memory is now short.
    Delay,
    /// An empty List tagged `a`, with room for `b` items; 0 if memory is short.
    NewList,
    /// An empty Map with room for `b` entries; 0 if memory is short.
    NewMap,
    /// A closure of the same code as the Lambda `a`, with `b` vacant captures; 0 if memory is short.
    NewClosure,
    /// The List `a`, tagged `b`, with room for one more item; 0 if it must be copied or memory is short.
    Grow,
    /// The position of the key `b c` in the Map `a`, or −1.
    Find,
    /// The address of the member `b c` of the object `a`; 0 unless it is one that costs no fuel to find.
    Member,
    /// The Map of the current stack's vars; 0 if there is none, or if it is shared.
    Vars,
    /// The address of the current stack's name.
    StackName,
    /// The number of open contexts.
    Contexts,
    /// The identity of the code that a [`FOLLOWED`] word wants to have run; 0 for none.
    Wanted,
    /// That Lambda, which is then no longer the business of plain form.
    TakeWanted,
    /// Gives up a count of the value `a b`, which is likely to be its last.
    Free,
}

/// # Safety
///
/// The words must be what its [`Runtime`] says. A value among them must be alive, and bring a count if it is kept.
pub type RuntimeFn = unsafe extern "C" fn(&mut Context, u64, u64, u64) -> u64;

impl Runtime {
    pub(super) fn only_reads(self) -> bool {
        matches!(self, Self::Find | Self::Member | Self::Vars | Self::StackName | Self::Contexts)
    }

    #[inline]
    pub fn function(self) -> RuntimeFn {
        match self {
            Self::Push => push,
            Self::Pull => pull,
            Self::Delay => delay,
            Self::NewList => new_list,
            Self::NewMap => new_map,
            Self::NewClosure => new_closure,
            Self::Grow => grow,
            Self::Find => find,
            Self::Member => member,
            Self::Vars => vars,
            Self::StackName => stack_name,
            Self::Contexts => contexts,
            Self::Wanted => wanted,
            Self::TakeWanted => take_wanted,
            Self::Free => free,
        }
    }
}

impl Context {
    /// The offset of the lowest address that the stack pointer may have when a function starts.
    pub const STACK_LIMIT: i32 = offset_of!(Self, stack_limit) as i32;
    /// The offset of a word's operands and results.
    pub const SLOTS: i32 = offset_of!(Self, slots) as i32;
    /// The offset of the entry's parameters and an exit's registers.
    pub const SPILL: i32 = offset_of!(Self, spill) as i32;

    /// How much of the host's stack the calls of optimised code may use, less room for a last large frame.
    const STACK_SHARE: usize = 48 << 10;

    /// How deep they can nest in it, since a frame holds at least a return address and a frame pointer.
    pub(super) const MOST_CALLS: usize = Self::STACK_SHARE / 16;

    /// Nothing else may use `run` until the code has exited.
    #[inline]
    pub(super) fn new(run: &mut Run<'_>, exits: &[Image]) -> Self {
        Self {
            stack_limit: std::ptr::from_ref(&exits).addr().saturating_sub(Self::STACK_SHARE),
            slots: [[0; 2]; 4],
            run: std::ptr::from_mut(run).cast(),
            exits,
            signal: None,
            panic: None,
            spill: [MaybeUninit::uninit(); SPILL_WORDS],
        }
    }

    #[inline]
    pub(super) fn run(&mut self) -> &mut Run<'static> {
        // SAFETY: whoever made this context lent it the machine, and no reference outlives a call.
        unsafe { &mut *self.run }
    }

    /// Records that a function takes an exit, with `fuel` left or [`EXITED`]. It must then return `EXITED`.
    ///
    /// # Safety
    ///
    /// The exit's registers must be in the spill area.
    pub unsafe extern "C" fn leave(&mut self, exit: usize, fuel: i64) {
        // SAFETY: the unit outlives its run.
        let image = unsafe { &(*self.exits)[exit] };
        if fuel != EXITED {
            meter::set_slice(fuel - i64::from(image.owed));
        }
        if !matches!(image.reason, Reason::Returned) {
            // SAFETY: the caller's promise is passed on.
            unsafe { self.record(exit, image.spilled) }
        }
    }

    /// # Safety
    ///
    /// So many `registers` must be in the spill area.
    #[inline(never)]
    unsafe fn record(&mut self, exit: usize, registers: usize) {
        // SAFETY: the caller has written them. The machine is lent as in `run`, which would borrow them too.
        let (registers, run) = unsafe { (self.spill[..registers].assume_init_ref(), &mut *self.run) };
        run.tiers.record.extend_from_slice(registers);
        run.tiers.record.push(exit as u64);
    }

    /// Calls a built-in word, and gives the fuel that is left, or [`EXITED`] if it gave a signal.
    ///
    /// # Safety
    ///
    /// The slots must start with the word's operands, each with a count to give away.
    #[inline]
    pub unsafe extern "C" fn call_word(&mut self, entry: *const (), fuel: i64) -> i64 {
        let is_followed = entry.addr() & FOLLOWED != 0;
        // SAFETY: the compiler took the address from the table of words.
        let entry = unsafe { &*entry.map_addr(|address| address & !FOLLOWED).cast::<Entry>() };
        if entry.word.waits {
            self.slots[entry.word.takes.len()..].fill(Value::VACANT.words());
        }
        meter::set_slice(fuel);
        // SAFETY: a value is two words. A word reads only its operands, unless it waits, and drops no slot.
        let (slots, run) = unsafe { (&mut *(&raw mut self.slots).cast::<Slots>(), &mut *self.run) };
        let call = || {
            entry
                .call(run, slots)
                .or_else(|signal| if is_followed { run.pass_on(signal) } else { Err(signal) })
        };
        match catch_unwind(AssertUnwindSafe(call)) {
            Ok(Ok(())) => return meter::slice(),
            Ok(Err(signal)) => self.signal = Some(signal),
            Err(panic) => self.panic = Some(panic),
        }
        if is_followed && self.wanted().is_some() && self.run().delayed_at.is_none() {
            meter::slice()
        } else {
            EXITED
        }
    }

    fn wanted(&self) -> Option<&Lambda> {
        if let Cause::Run(lambda) = &*self.signal.as_ref()?.0 { Some(lambda) } else { None }
    }
}

impl Run<'_> {
    /// Calls the built-in words that a signal asks for, until one needs a frame.
    #[inline(never)]
    fn pass_on(&mut self, mut signal: Signal) -> Result {
        while let (&Cause::Call(word), None) = (&*signal.0, self.delayed_at) {
            if let Action::Expand(_) = word.entry().word.action {
                *signal.0 = Cause::Run(routine(word));
            } else if word == glue::use_module() {
                // It looks at the frames, which only an exit writes back.
                break;
            } else if let Err(next) = self.invoke(word, None) {
                signal = next;
            } else {
                return Ok(());
            }
        }
        Err(signal)
    }
}

/// A value that optimised code keeps alive, as the subtype that it has checked it to be.
///
/// # Safety
///
/// The words must be those of a live value with one of the tags of `T`.
#[inline]
unsafe fn lent<T: crate::value::Subtype>(head: u64, bits: u64) -> ManuallyDrop<T> {
    // SAFETY: the caller vouches for the words and the tag, and the value is never dropped.
    ManuallyDrop::new(unsafe { Value::from_words(head, bits).cast().unwrap_unchecked() })
}

/// The bits of a new value, whose count goes to optimised code; 0 for none.
#[inline]
fn hand_over(value: Option<impl Into<Value>>) -> u64 {
    value.map_or(0, |value| ManuallyDrop::new(value.into()).words()[1])
}

fn list_tag(head: u64) -> Tag {
    [Tag::Integers, Tag::Floats, Tag::Bools]
        .into_iter()
        .find(|&tag| tag as u64 == head)
        .unwrap_or(Tag::Values)
}

unsafe extern "C" fn push(context: &mut Context, head: u64, bits: u64, bench: u64) -> u64 {
    let pile = context.run().world.pile(bench != 0);
    // SAFETY: the caller gives up a count.
    let value = unsafe { Value::from_words(head, bits) };
    if pile.reserve(1).is_ok() { pile.push(value) } else { beyond_the_cap(|| pile.push(value)) }
        .is_ok()
        .into()
}

unsafe extern "C" fn pull(context: &mut Context, bench: u64, _: u64, _: u64) -> u64 {
    let Some(value) = context.run().world.pile(bench != 0).pop() else { return 0 };
    context.slots[0] = ManuallyDrop::new(value).words();
    (&raw mut context.slots).expose_provenance() as u64
}

unsafe extern "C" fn delay(context: &mut Context, head: u64, bits: u64, at: u64) -> u64 {
    // SAFETY: the caller gives up a count of a String.
    let name = ManuallyDrop::into_inner(unsafe { lent::<Text>(head, bits) });
    beyond_the_cap(|| context.run().world.calls.push(Delayed { name, at: at as At })).is_ok().into()
}

unsafe extern "C" fn new_list(_: &mut Context, head: u64, capacity: u64, _: u64) -> u64 {
    hand_over(List::with_capacity(list_tag(head), capacity as usize).ok())
}

unsafe extern "C" fn new_map(_: &mut Context, _: u64, capacity: u64, _: u64) -> u64 {
    hand_over(Map::with_capacity(Role::Plain, capacity as usize).ok())
}

unsafe extern "C" fn new_closure(_: &mut Context, lambda: u64, captures: u64, _: u64) -> u64 {
    // SAFETY: it is a constant of the running code.
    let lambda = unsafe { lent::<Lambda>(Tag::Lambda as u64, lambda) };
    hand_over(Lambda::new(lambda.code().clone(), (0..captures as usize).map(|_| Value::VACANT)).ok())
}

unsafe extern "C" fn grow(_: &mut Context, list: u64, head: u64, _: u64) -> u64 {
    // SAFETY: the caller holds a count, which moves to the result if there is one.
    let mut list = unsafe { lent::<List>(head, list) };
    let grown = (list.as_ref().is_unique() || list.is_empty()) && list.make_room(list_tag(head)).is_ok();
    hand_over(grown.then(|| ManuallyDrop::into_inner(list)))
}

unsafe extern "C" fn find(_: &mut Context, map: u64, head: u64, bits: u64) -> u64 {
    // SAFETY: the caller has checked both tags, and keeps both values alive.
    let (map, key) = unsafe { (lent::<Map>(Tag::Map as u64, map), lent::<Key>(head, bits)) };
    map.position(&key).map_or(u64::MAX, |position| position as u64)
}

unsafe extern "C" fn member(_: &mut Context, object: u64, head: u64, bits: u64) -> u64 {
    // SAFETY: as in `find`.
    let (object, key) = unsafe { (lent::<Map>(Tag::Map as u64, object), lent::<Key>(head, bits)) };
    near_member(&object, &key).map_or(0, |member| std::ptr::from_ref(member).expose_provenance() as u64)
}

unsafe extern "C" fn stack_name(context: &mut Context, _: u64, _: u64, _: u64) -> u64 {
    std::ptr::from_ref::<Value>(context.run().world.name().as_ref()).expose_provenance() as u64
}

unsafe extern "C" fn contexts(context: &mut Context, _: u64, _: u64, _: u64) -> u64 {
    context.run().world.open_contexts() as u64
}

unsafe extern "C" fn wanted(context: &mut Context, _: u64, _: u64, _: u64) -> u64 {
    context.wanted().map_or(0, |lambda| Arc::as_ptr(lambda.code()).addr() as u64)
}

unsafe extern "C" fn take_wanted(context: &mut Context, _: u64, _: u64, _: u64) -> u64 {
    let lambda = context.wanted().cloned();
    context.signal = None;
    hand_over(lambda)
}

unsafe extern "C" fn vars(context: &mut Context, _: u64, _: u64, _: u64) -> u64 {
    let vars = context.run().world.vars().as_ref().map(Map::as_ref);
    vars.filter(|vars| vars.is_unique()).map_or(0, |vars| vars.words()[1])
}

unsafe extern "C" fn free(_: &mut Context, head: u64, bits: u64, _: u64) -> u64 {
    // SAFETY: the caller gives up a count.
    drop(unsafe { Value::from_words(head, bits) });
    0
}
