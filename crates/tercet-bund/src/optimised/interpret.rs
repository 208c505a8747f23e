//! The interpreter of register form: threaded code, in which each instruction's handler calls the next one's.
//!
//! An optimising build turns those calls into jumps, which a processor predicts far better than one shared
//! `match`. Nothing depends on that: a chain of calls ends after [`CHAIN`] units of fuel.

use std::hint::cold_path;
use std::mem::ManuallyDrop;
use std::ptr::with_exposed_provenance_mut as pointer;

use super::encode::{Detail, Encoded, Instruction, Opcode, Routine};
use super::runtime::{Context, EXITED, Runtime};
use crate::value::{Value, layout};

/// The words that the frames of called functions may take together. Calls nest no deeper here than in
/// native code.
const CALL_WORDS: usize = Context::MOST_CALLS * (LINK_WORDS + FEWEST_SLOTS);

/// The slots that even the smallest frame has.
pub const FEWEST_SLOTS: usize = 6;

/// The words before each frame: the `Call` that made it, or 0, and that one's frame.
const LINK_WORDS: usize = 2;

const CHAIN: i64 = 2048;

/// # Safety
///
/// The instruction must be one that has this handler, and the frame must be one of its function.
pub type Handler = unsafe fn(*const Instruction, *mut u64, i64, &mut Shared<'_>);

/// An instruction, its frame, and the fuel that is left.
type Cursor = (*const Instruction, *mut u64, i64);

/// What all the functions of one run share.
pub struct Shared<'a> {
    routines: &'a [Routine],
    details: &'a [Detail],
    context: &'a mut Context,
    /// The code exits with less fuel than this.
    floor: i64,
    /// The chain ends with less fuel than this, which is no less than `floor`.
    horizon: i64,
    /// No function may start with its frame beyond this.
    last_frame: *mut u64,
    /// Where the next chain starts, unless the code has exited.
    resume: Option<Cursor>,
}

impl Encoded {
    /// Runs the unit until it exits, which it does at the latest when less than `floor` fuel is left.
    ///
    /// # Safety
    ///
    /// As for native code: the spill area must hold the parameters that the unit was compiled for, and all that
    /// the unit points to must be alive.
    pub unsafe fn run(&self, context: &mut Context, fuel: i64, floor: i64) {
        let mut words = std::mem::take(&mut context.run().tiers.registers);
        let largest = LINK_WORDS + self.routines.iter().map(|routine| routine.slots).max().unwrap_or(0);
        let reach =
            LINK_WORDS + self.routines[0].slots + if self.routines.len() > 1 { CALL_WORDS } else { 0 };
        words.reserve(reach + 3 * largest);
        let (routines, details, entry) = (&self.routines[..], &self.details[..], &self.routines[0]);
        // SAFETY: there is room for a frame at `last_frame`, and for the one that fails its check after that.
        unsafe {
            let frame = open_frame(entry, words.as_mut_ptr(), (std::ptr::null(), std::ptr::null_mut()));
            for (&slot, parameter) in entry.parameters.iter().zip(&context.spill) {
                frame.add(slot.into()).write(parameter.assume_init());
            }
            let (last_frame, resume) = (frame.add(reach), Some((entry.code.as_ptr(), frame, fuel)));
            let mut shared = Shared { routines, details, context, floor, horizon: floor, last_frame, resume };
            while let Some((at, frame, fuel)) = shared.resume.take() {
                shared.horizon = floor.max(fuel.saturating_sub(CHAIN));
                ((*at).handler)(at, frame, fuel, &mut shared);
            }
        }
        context.run().tiers.registers = words;
    }
}

/// Writes the link and the constants of a frame that takes the words from `start` on.
///
/// # Safety
///
/// There must be room for the link and all slots.
#[inline(always)]
unsafe fn open_frame(routine: &Routine, start: *mut u64, link: (*const Instruction, *mut u64)) -> *mut u64 {
    // SAFETY: the caller has checked that there is room.
    unsafe {
        start.cast::<(*const Instruction, *mut u64)>().write(link);
        let frame = start.add(LINK_WORDS);
        // Volatile, since for so few words a loop beats the call of `memcpy` that it would become.
        routine.constants.iter().enumerate().for_each(|(slot, &word)| frame.add(slot).write_volatile(word));
        frame
    }
}

/// # Safety
///
/// As for the [`Handler`] at the cursor.
#[inline(always)]
unsafe fn go_on((at, frame, fuel): Cursor, shared: &mut Shared<'_>) {
    if cfg!(debug_assertions) {
        shared.resume = Some((at, frame, fuel));
    } else {
        // SAFETY: the cursor is one that `step` has made.
        unsafe { ((*at).handler)(at, frame, fuel, shared) }
    }
}

/// A [`Handler`].
pub unsafe fn single<const OPCODE: usize>(
    at: *const Instruction,
    frame: *mut u64,
    fuel: i64,
    shared: &mut Shared<'_>,
) {
    // SAFETY: the encoder gives each instruction the handler of its opcode.
    unsafe { step::<OPCODE>((at, frame, fuel), shared, |next, shared| go_on(next, shared)) }
}

/// A [`Handler`] of two instructions.
unsafe fn pair<const FIRST: usize, const SECOND: usize>(
    at: *const Instruction,
    frame: *mut u64,
    fuel: i64,
    shared: &mut Shared<'_>,
) {
    // SAFETY: the encoder gives this handler only to a `FIRST` that a `SECOND` follows.
    unsafe {
        step::<FIRST>((at, frame, fuel), shared, |next, shared| {
            step::<SECOND>(next, shared, |next, shared| go_on(next, shared))
        })
    }
}

/// The handler that runs two instructions with no dispatch between them, if both are common.
pub fn paired(first: Opcode, second: Opcode) -> Option<Handler> {
    macro_rules! table {
        ($($common:ident)*; $($last:ident)*) => { table!($($common)* => [$($common)* $($last)*]) };
        ($($first:ident)* => $seconds:tt) => {
            match first {
                $(Opcode::$first => table!($first with $seconds),)*
                _ => None,
            }
        };
        ($first:ident with [$($second:ident)*]) => {
            match second {
                $(Opcode::$second => Some(pair::<{ Opcode::$first as usize }, { Opcode::$second as usize }> as Handler),)*
                _ => None,
            }
        };
    }
    table!(
        Move Add CheckedAdd CheckedSubtract CheckedMultiply FloatAdd FloatSubtract FloatMultiply IfUnequal IfLess
        IfNotLess LoadWord StoreWord Read Field GetWord GetValue PutWord;
        Jump Turn TurnIfLess
    )
}

/// Runs one instruction. If the next one follows, `then` goes on from there.
///
/// # Safety
///
/// The cursor must be at an instruction with this opcode, in the frame of its function.
#[inline(always)]
unsafe fn step<const OPCODE: usize>(
    (at, frame, mut fuel): Cursor,
    shared: &mut Shared<'_>,
    then: impl FnOnce(Cursor, &mut Shared<'_>),
) {
    // SAFETY: the encoder keeps slots inside the frame, writes each before it is read, and ends every path with
    // a jump or an exit. The compiler guards the tag, the bounds and the count of each block that is used.
    unsafe {
        let (Instruction { d, a, b, c, .. }, opcode) = (&*at, const { Opcode::ALL[OPCODE] });
        #[cfg(feature = "coverage")]
        shared.context.run().tiers.coverage.opcode(opcode);
        let word = |slot: u16| frame.add(slot.into()).read();
        let int = |slot| word(slot).cast_signed();
        let float = |slot| f64::from_bits(word(slot));
        let set = |slot: u16, word: u64| frame.add(slot.into()).write(word);
        let set_int = |number: i64| set(*d, number.cast_unsigned());
        let set_float = |number: f64| set(*d, number.to_bits());
        let set_bool = |truth: bool| set(*d, u64::from(truth) ^ *c as u64);
        let divisor = || Some(int(*b)).filter(|divisor| !(-1..=0).contains(divisor));
        let field =
            |address: u64, offset: i32| pointer::<u64>(address.wrapping_add_signed(offset.into()) as usize);
        let item = |list: u16, position: u16, shift: i32| {
            let index = word(position).wrapping_sub(1);
            (index < *field(word(list), layout::LEN))
                .then(|| field(word(list) + (index << shift), layout::ITEMS))
        };
        let details = shared.details;
        let detail = || details.get_unchecked(*c as usize);
        let target = |from: *const Instruction| from.byte_offset((*from).to as isize);
        macro_rules! jump_if {
            ($condition:expr) => {
                if $condition {
                    return go_on((target(at), frame, fuel), shared);
                }
            };
        }
        macro_rules! or_jump {
            ($option:expr) => {{
                let Some(value) = $option else {
                    cold_path();
                    return go_on((target(at), frame, fuel), shared);
                };
                value
            }};
        }
        // Goes on after a call, at the second of its exits if fuel is short. Returning ends the chain too.
        let after_call = |call: *const Instruction, frame, fuel, shared: &mut Shared<'_>| {
            if fuel >= shared.horizon {
                return go_on((call.add(1), frame, fuel), shared);
            }
            shared.resume =
                Some((if fuel < shared.floor { target(call).add(1) } else { call.add(1) }, frame, fuel));
        };
        match opcode {
            Opcode::Move => set(*d, word(*a)),
            Opcode::Add => set_int(int(*a).wrapping_add(int(*b))),
            Opcode::Subtract => set_int(int(*a).wrapping_sub(int(*b))),
            Opcode::Multiply => set_int(int(*a).wrapping_mul(int(*b))),
            Opcode::Divide => set_int(int(*a).checked_div(int(*b)).unwrap_unchecked()),
            Opcode::Remainder => set_int(int(*a).checked_rem(int(*b)).unwrap_unchecked()),
            Opcode::And => set(*d, word(*a) & word(*b)),
            Opcode::Or => set(*d, word(*a) | word(*b)),
            Opcode::Xor => set(*d, word(*a) ^ word(*b)),
            Opcode::ShiftLeft => set(*d, word(*a).wrapping_shl(word(*b) as u32)),
            Opcode::ShiftRight => set(*d, word(*a).wrapping_shr(word(*b) as u32)),
            Opcode::Minimum => set_int(int(*a).min(int(*b))),
            Opcode::Maximum => set_int(int(*a).max(int(*b))),
            Opcode::CheckedAdd => set_int(or_jump!(int(*a).checked_add(int(*b)))),
            Opcode::CheckedSubtract => set_int(or_jump!(int(*a).checked_sub(int(*b)))),
            Opcode::CheckedMultiply => set_int(or_jump!(int(*a).checked_mul(int(*b)))),
            Opcode::CheckedDivide => set_int(int(*a) / or_jump!(divisor())),
            Opcode::CheckedRemainder => set_int(int(*a) % or_jump!(divisor())),
            Opcode::FloatAdd => set_float(float(*a) + float(*b)),
            Opcode::FloatSubtract => set_float(float(*a) - float(*b)),
            Opcode::FloatMultiply => set_float(float(*a) * float(*b)),
            Opcode::FloatDivide => set_float(float(*a) / float(*b)),
            Opcode::Negate => set_float(-float(*a)),
            Opcode::Absolute => set_float(float(*a).abs()),
            Opcode::SquareRoot => set_float(float(*a).sqrt()),
            Opcode::Floor => set_float(float(*a).floor()),
            Opcode::Ceiling => set_float(float(*a).ceil()),
            Opcode::ToFloat => set_float(int(*a) as f64),
            Opcode::Truncate => set_int(float(*a) as i64),
            Opcode::Equal => set_bool(word(*a) == word(*b)),
            Opcode::Less => set_bool(int(*a) < int(*b)),
            Opcode::FloatEqual => set_bool(float(*a) == float(*b)),
            Opcode::FloatLess => set_bool(float(*a) < float(*b)),
            Opcode::FloatAtMost => set_bool(float(*a) <= float(*b)),
            Opcode::Select => set(*d, word(if word(*c as u16) == 0 { *b } else { *a })),
            Opcode::IfEqual => jump_if!(word(*a) == word(*b)),
            Opcode::IfUnequal => jump_if!(word(*a) != word(*b)),
            Opcode::IfLess => jump_if!(int(*a) < int(*b)),
            Opcode::IfNotLess => jump_if!(int(*a) >= int(*b)),
            Opcode::IfFloatEqual => jump_if!(i32::from(float(*a) == float(*b)) != *c),
            Opcode::IfFloatLess => jump_if!(i32::from(float(*a) < float(*b)) != *c),
            Opcode::IfFloatAtMost => jump_if!(i32::from(float(*a) <= float(*b)) != *c),
            Opcode::IfTagIn => jump_if!(word(*b).wrapping_shr(word(*a) as u32) & 1 != *c as u64),
            Opcode::LoadByte => set(*d, field(word(*a), *c).cast::<u8>().read().into()),
            Opcode::LoadWord => set(*d, *field(word(*a), *c)),
            Opcode::StoreByte => field(word(*a), *c).cast::<u8>().write(word(*b) as u8),
            Opcode::StoreWord => *field(word(*a), *c) = word(*b),
            Opcode::Read => {
                jump_if!(*field(word(*a), *c) != word(*b));
                set(*d, *field(word(*a), *c + layout::BITS));
            }
            Opcode::Item => set(*d, or_jump!(item(*a, *b, *c)).expose_provenance() as u64),
            Opcode::Field => {
                jump_if!(*field(word(*a), layout::LEN) <= *c as u64);
                let key = field(word(*a), layout::ENTRIES + *c * 2 * layout::VALUE);
                jump_if!(*key != word(*b) || *key.add(1) != word(*d));
            }
            Opcode::Append => {
                let mut list = word(*a);
                if *field(list, layout::COUNT) != 1
                    || *field(list, layout::LEN) == *field(list, layout::CAPACITY)
                {
                    list = Runtime::Grow.function()(shared.context, list, word(*b), 0);
                    jump_if!(list == 0);
                }
                let index = field(list, layout::LEN).replace(*field(list, layout::LEN) + 1);
                set((*c >> 8) as u16, list + layout::ITEMS as u64 + (index << (*c as u8)));
                set(*d, list);
            }
            Opcode::GetByte => set(*d, or_jump!(item(*a, *b, 0)).cast::<u8>().read().into()),
            Opcode::GetWord => set(*d, *or_jump!(item(*a, *b, 3))),
            Opcode::GetValue => {
                set(*d, *or_jump!(item(*a, *b, 4).filter(|&value| *value == word(*c as u16))).add(1))
            }
            Opcode::PutByte => or_jump!(item(*a, *b, 0)).cast::<u8>().write(word(*d) as u8),
            Opcode::PutWord => *or_jump!(item(*a, *b, 3)) = word(*d),
            Opcode::Retain => {
                std::mem::forget(Value::clone(&ManuallyDrop::new(Value::from_words(word(*a), word(*b)))))
            }
            Opcode::Release => drop(Value::from_words(word(*a), word(*b))),
            Opcode::Runtime => {
                let (function, third) = (detail().runtime.unwrap_unchecked().function(), detail().inputs[2]);
                set(*d, function(shared.context, word(*a), word(*b), word(third)));
            }

            Opcode::Word => {
                let slots = (&raw mut shared.context.slots).cast::<u64>();
                detail()
                    .inputs
                    .iter()
                    .skip(1)
                    .enumerate()
                    .for_each(|(index, &input)| slots.add(index).write_volatile(word(input)));
                fuel = shared.context.call_word(pointer(word(*a) as usize), fuel - detail().cost);
                jump_if!(fuel == EXITED);
                let slots = shared.context.slots.as_ptr().cast::<u64>();
                detail()
                    .outputs
                    .iter()
                    .enumerate()
                    .for_each(|(index, &output)| set(output, slots.add(index).read_volatile()));
                return after_call(at, frame, fuel, shared);
            }
            Opcode::Call => {
                let callee = shared.routines.get_unchecked(detail().index);
                let inner = open_frame(callee, frame.add((*d).into()), (at, frame));
                callee
                    .parameters
                    .iter()
                    .zip(&detail().inputs)
                    .for_each(|(&slot, &input)| inner.add(slot.into()).write_volatile(word(input)));
                return go_on((callee.code.as_ptr(), inner, fuel - detail().cost), shared);
            }
            Opcode::Return => {
                let (call, outer) = frame.sub(LINK_WORDS).cast::<(*const Instruction, *mut u64)>().read();
                let outputs = &details.get_unchecked((*call).c as usize).outputs;
                outputs
                    .iter()
                    .zip(&detail().inputs)
                    .for_each(|(&slot, &result)| outer.add(slot.into()).write_volatile(word(result)));
                return after_call(call, outer, fuel, shared);
            }
            Opcode::Exit => {
                for (spilled, &input) in shared.context.spill.iter_mut().zip(&detail().inputs) {
                    spilled.write(word(input));
                }
                shared.context.leave(detail().index, fuel);
                let (call, outer) = frame.sub(LINK_WORDS).cast::<(*const Instruction, *mut u64)>().read();
                shared.resume = (!call.is_null()).then(|| (target(call), outer, EXITED));
                return;
            }
            Opcode::Jump => return go_on((target(at), frame, fuel - i64::from(*c)), shared),
            Opcode::Turn | Opcode::TurnIfLess => {
                fuel -= i64::from(*c);
                jump_if!(fuel < shared.horizon || opcode == Opcode::TurnIfLess && int(*a) >= int(*b));
                return go_on(
                    (target(at).add(if opcode == Opcode::Turn { 1 } else { 2 }), frame, fuel),
                    shared,
                );
            }
            Opcode::Spend => fuel -= i64::from(*c),
            Opcode::CheckFuel if fuel < shared.horizon => {
                cold_path();
                shared.resume = Some((if fuel < shared.floor { target(at) } else { at.add(1) }, frame, fuel));
                return;
            }
            Opcode::CheckFuel => {}
            Opcode::CheckDepth => jump_if!(frame > shared.last_frame),
        }
        then((at.add(1), frame, fuel), shared);
    }
}
