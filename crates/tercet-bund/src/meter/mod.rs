//! The running machine's meter. It lives in a thread-local, so that allocation and `Drop` can reach it.

mod held;

use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::mem::swap;
use std::thread::LocalKey;

pub use held::{Held, Metered, growth};
use tercet_core::{Fuel, Gauge, Interrupt, Limit, Limits, Meter};

use crate::signal::Result;

/// Bytes of text that one unit of fuel pays for.
const BYTES_PER_UNIT: usize = 16;

/// Units of work between two looks at the interrupt inside a word.
const POLL_INTERVAL: u64 = 1 << 16;

/// More than the frames and values that optimised code can write back at once.
const SLACK: u64 = 256 << 20;

/// Counts while no machine runs, as when a program is loaded.
pub const UNLIMITED: Meter = Meter::new(Limits { fuel: None, memory: u64::MAX / 2, output: None });

thread_local! {
    static METER: UnsafeCell<Meter> = const { UnsafeCell::new(UNLIMITED) };
    static REFUSED: Cell<u64> = const { Cell::new(0) };
    static BEYOND_THE_CAP: Cell<bool> = const { Cell::new(false) };
    static UNPOLLED: Cell<u64> = const { Cell::new(0) };
    static INTERRUPT: Cell<*const Interrupt> = const { Cell::new(std::ptr::null()) };
}

/// Lends the meter to `action`, which must do nothing but arithmetic on it.
#[inline(always)]
fn with<T>(action: impl FnOnce(&mut Meter) -> T) -> T {
    // SAFETY: this borrow must be the only one. The cell belongs to this thread, and every `action` is in
    // this file and calls nothing that comes back here.
    local(&METER, |meter| action(unsafe { &mut *meter.get() }))
}

/// Lends a thread-local that has no destructor. `LocalKey::with` is inlined only by link-time optimisation.
#[inline(always)]
pub fn local<T, R>(key: &'static LocalKey<T>, action: impl FnOnce(&T) -> R) -> R {
    key.try_with(action).expect("only a destructor ends a thread-local")
}

/// Makes a meter and an interrupt the thread's own until this is dropped.
pub struct Installed<'a>(Meter, *const Interrupt, PhantomData<&'a Interrupt>);

impl<'a> Installed<'a> {
    #[inline]
    pub fn new(meter: Meter, interrupt: Option<&'a Interrupt>) -> Self {
        let interrupt = interrupt.map_or(std::ptr::null(), std::ptr::from_ref);
        let outer = local(&INTERRUPT, |current| current.replace(interrupt));
        Self(with(|current| std::mem::replace(current, meter)), outer, PhantomData)
    }
}

impl Drop for Installed<'_> {
    #[inline]
    fn drop(&mut self) {
        set(self.0);
        local(&INTERRUPT, |current| current.set(self.1));
    }
}

/// As [`Installed`], for a machine's own fuel and memory, which are written back when this is dropped, also in a panic.
pub struct Lent<'a>(&'a mut Fuel, &'a mut Gauge, *const Interrupt);

impl<'a> Lent<'a> {
    #[inline]
    pub fn new(fuel: &'a mut Fuel, memory: &'a mut Gauge, interrupt: &'a Interrupt) -> Self {
        let mut lent = Self(fuel, memory, interrupt);
        lent.exchange();
        lent
    }

    /// Field by field, since a copy of the whole gauge would stall on its padding.
    #[inline(always)]
    fn exchange(&mut self) {
        with(|Meter { fuel, memory, .. }| {
            swap(fuel, self.0);
            swap(&mut memory.held, &mut self.1.held);
            swap(&mut memory.peak, &mut self.1.peak);
            swap(&mut memory.cap, &mut self.1.cap);
        });
        self.2 = local(&INTERRUPT, |current| current.replace(self.2));
    }
}

impl Drop for Lent<'_> {
    #[inline]
    fn drop(&mut self) {
        self.exchange();
    }
}

#[inline]
pub fn get() -> Meter {
    with(|meter| *meter)
}

#[inline]
pub fn set(new: Meter) {
    with(|meter| *meter = new);
}

/// The fuel left in this slice.
#[inline]
pub fn slice() -> i64 {
    with(|meter| meter.fuel.slice)
}

#[inline]
pub fn set_slice(slice: i64) {
    with(|meter| meter.fuel.slice = slice);
}

#[inline]
pub fn used() -> u64 {
    with(|meter| meter.fuel.used())
}

#[inline]
pub fn begin_slice(units: u64) {
    with(|meter| meter.fuel.begin_slice(units));
}

/// Does something that costs no fuel.
pub fn for_free<T>(action: impl FnOnce() -> T) -> T {
    let fuel = with(|meter| meter.fuel);
    let done = action();
    with(|meter| meter.fuel = fuel);
    done
}

/// Makes the machine pause after this term.
#[cold]
pub fn end_slice() {
    with(|meter| meter.fuel.begin_slice(0));
}

/// Pays for walking `items` values, and ends the run if it was interrupted. A long word pays piece by piece.
#[inline]
pub fn work(items: usize) -> Result {
    let units = items as u64;
    if with(|meter| meter.fuel.charge(units)).is_err() {
        return refuse(Limit::Fuel, used().saturating_add(units));
    }
    tick(items)
}

/// Pays for an instruction that costs more than one unit, or more than the slice has left.
pub fn work_on_term(cost: u16) -> Result {
    work(cost.into()).map(|()| {
        if cost > 0 {
            with(|meter| meter.fuel.count_step())
        }
    })
}

/// Ends the run if it was interrupted, as [`work`] does, for work that is paid for already.
#[inline]
pub fn tick(items: usize) -> Result {
    let unpolled = local(&UNPOLLED, |unpolled| {
        unpolled.update(|earlier| earlier + items as u64);
        unpolled.get()
    });
    if unpolled > POLL_INTERVAL { poll() } else { Ok(()) }
}

/// Pays for walking `bytes` of text.
#[inline]
pub fn work_on_text(bytes: usize) -> Result {
    if text_cost(bytes) == 0 { Ok(()) } else { work(text_cost(bytes)) }
}

/// The fuel for walking `bytes` of text.
#[inline]
pub fn text_cost(bytes: usize) -> usize {
    bytes / BYTES_PER_UNIT
}

/// Lends the running machine's interrupt, if one is running.
fn with_interrupt<T>(action: impl FnOnce(&Interrupt) -> T) -> Option<T> {
    // SAFETY: the pointer is null, or borrowed by an `Installed` or a `Lent`. Those are locals that are never
    // forgotten, so each takes its pointer back before its borrow ends.
    unsafe { INTERRUPT.get().as_ref() }.map(action)
}

/// Fails if the run was cancelled or its time is up.
#[cold]
pub fn poll() -> Result {
    UNPOLLED.set(0);
    // What ends the run from outside breaks no isolation's budget.
    with_interrupt(Interrupt::check).unwrap_or(Ok(())).or_else(|limit| refuse(limit, 0))
}

/// Whether the run is over and the process with it, so that freeing memory would only keep its user waiting.
#[cold]
pub fn is_abandoned() -> bool {
    let is_over = |interrupt: &Interrupt| {
        interrupt.ends_process && matches!(interrupt.check(), Err(Limit::Timeout | Limit::Cancelled))
    };
    with_interrupt(is_over).unwrap_or(false)
}

/// Counts `bytes` that are about to be allocated.
#[inline]
pub fn hold(bytes: usize) -> Result {
    if with(|meter| meter.memory.charge(bytes as u64)).is_err() {
        return refuse(Limit::Memory, get().memory.held.saturating_add(bytes as u64));
    }
    Ok(())
}

#[inline]
pub fn release(bytes: usize) {
    with(|meter| meter.memory.release(bytes as u64));
}

/// Changes the most bytes that may be held, and gives what that was.
pub fn replace_cap(cap: u64) -> u64 {
    with(|meter| std::mem::replace(&mut meter.memory.cap, cap))
}

/// Bytes that still fit.
#[inline]
pub fn room() -> usize {
    let room = with(|meter| meter.memory.room());
    // Beyond the cap, buffers grow in small steps, since the slack is not theirs to keep.
    let room = if BEYOND_THE_CAP.get() { room.saturating_sub(SLACK).max(128 << 10) } else { room };
    usize::try_from(room).unwrap_or(usize::MAX)
}

/// Does what must not be left half done, and only then fails if it has passed the memory cap.
pub fn beyond_the_cap(action: impl FnOnce() -> Result) -> Result {
    let cap = replace_cap(get().memory.cap.saturating_add(SLACK));
    BEYOND_THE_CAP.set(true);
    let done = action();
    BEYOND_THE_CAP.set(false);
    replace_cap(cap);
    done.and_then(|()| if get().memory.held > cap { hold(1) } else { Ok(()) })
}

#[cold]
fn refuse(limit: Limit, total: u64) -> Result {
    REFUSED.set(total);
    Err(limit.into())
}

/// The total that the last refused charge would have reached. It tells whose budget that charge broke.
pub fn refused_total() -> u64 {
    REFUSED.get()
}
