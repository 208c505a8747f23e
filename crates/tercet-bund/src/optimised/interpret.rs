//! The interpreter of register form.

use std::mem::ManuallyDrop;
use std::ptr::with_exposed_provenance_mut as pointer;

use super::encode::{Encoded, Instruction, Opcode, Routine};
use super::runtime::{Context, EXITED, Runtime};
use crate::value::{Value, layout};

/// The words that the frames of called functions may take together.
const CALL_WORDS: usize = 1 << 14;

/// What all the functions of one run share.
struct Shared<'a> {
    routines: &'a [Routine],
    context: &'a mut Context,
    /// The code exits with less fuel than this.
    floor: i64,
    /// No function may start with its frame beyond this.
    last_frame: *mut u64,
}

impl Encoded {
    /// Runs the unit until it exits, which it does at the latest when less than `floor` fuel is left.
    ///
    /// # Safety
    ///
    /// As for native code: the spill area must hold the parameters that the unit was compiled for, and all that
    /// the unit points to must be alive.
    pub unsafe fn run(&self, context: &mut Context, words: &mut Vec<u64>, fuel: i64, floor: i64) {
        let largest = self.routines.iter().map(|routine| routine.slots).max().unwrap_or(0);
        let reach = largest + if self.routines.len() > 1 { CALL_WORDS } else { 0 };
        words.reserve(reach + 2 * largest);
        let (frame, entry) = (words.as_mut_ptr(), &self.routines[0]);
        // SAFETY: there is room for a frame at `last_frame` and for the one that fails its check after that.
        unsafe {
            for (&slot, parameter) in entry.parameters.iter().zip(&context.spill) {
                frame.add(slot.into()).write(parameter.assume_init());
            }
            Shared { routines: &self.routines, context, floor, last_frame: frame.add(reach) }
                .call(entry, frame, fuel);
        }
    }
}

impl Shared<'_> {
    /// Runs a function whose parameters are in `frame`. Its results are then in the spill area.
    unsafe fn call(&mut self, routine: &Routine, frame: *mut u64, mut fuel: i64) -> i64 {
        // SAFETY: the encoder keeps slots inside the frame, writes each before it is read, and ends every path
        // with a jump or an exit. The compiler guards the tag, the bounds and the count of each block that is used.
        unsafe {
            frame.copy_from_nonoverlapping(routine.constants.as_ptr(), routine.constants.len());
            let word = |slot: u16| frame.add(slot.into()).read();
            let int = |slot| word(slot).cast_signed();
            let float = |slot| f64::from_bits(word(slot));
            let set = |slot: u16, word: u64| frame.add(slot.into()).write(word);
            let field = |address: u64, offset: i32| {
                pointer::<u64>(address.wrapping_add_signed(offset.into()) as usize)
            };
            let item = |list: u16, position: u16, shift: i32| {
                let index = word(position).wrapping_sub(1);
                (index < *field(word(list), layout::LEN))
                    .then(|| field(word(list) + (index << shift), layout::ITEMS))
            };
            let floor = self.floor;
            let mut next = routine.code.as_ptr();
            loop {
                let at = next;
                let &Instruction { opcode, ref d, ref a, ref b, ref c, ref to } = &*at;
                next = at.add(1);
                #[cfg(feature = "coverage")]
                self.context.run().tiers.coverage.opcode(opcode);
                macro_rules! jump_if {
                    ($condition:expr) => {
                        if $condition {
                            next = at.offset(*to as isize);
                            // Keeps this a branch, which is predicted, where a select would stall the next fetch.
                            std::arch::asm!("", options(nomem, nostack, preserves_flags));
                            continue;
                        }
                    };
                }
                macro_rules! or_jump {
                    ($option:expr) => {{
                        let Some(value) = $option else {
                            next = at.offset(*to as isize);
                            continue;
                        };
                        value
                    }};
                }
                let set_int = |number: i64| set(*d, number.cast_unsigned());
                let set_float = |number: f64| set(*d, number.to_bits());
                let set_bool = |truth: bool| set(*d, u64::from(truth) ^ *c as u64);
                let detail = || routine.details.get_unchecked(*c as usize);
                let divisor = || Some(int(*b)).filter(|divisor| !(-1..=0).contains(divisor));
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
                            list = Runtime::Grow.function()(self.context, list, word(*b), 0);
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
                    Opcode::Retain => std::mem::forget(Value::clone(&ManuallyDrop::new(Value::from_words(
                        word(*a),
                        word(*b),
                    )))),
                    Opcode::Release => drop(Value::from_words(word(*a), word(*b))),
                    Opcode::Runtime => {
                        let (function, third) =
                            (detail().runtime.unwrap_unchecked().function(), detail().inputs[2]);
                        set(*d, function(self.context, word(*a), word(*b), word(third)));
                    }
                    Opcode::Word | Opcode::Call => {
                        let call = detail();
                        let results = if opcode == Opcode::Word {
                            let slots = (&raw mut self.context.slots).cast::<u64>();
                            call.inputs
                                .iter()
                                .skip(1)
                                .enumerate()
                                .for_each(|(index, &input)| slots.add(index).write(word(input)));
                            fuel = self.context.call_word(pointer(word(*a) as usize), fuel - call.cost);
                            self.context.slots.as_ptr().cast::<u64>()
                        } else {
                            let (callee, inner) =
                                (self.routines.get_unchecked(call.index), frame.add(routine.slots));
                            callee
                                .parameters
                                .iter()
                                .zip(&call.inputs)
                                .for_each(|(&slot, &input)| inner.add(slot.into()).write(word(input)));
                            fuel = self.call(callee, inner, fuel - call.cost);
                            self.context.spill.as_ptr().cast()
                        };
                        jump_if!(fuel == EXITED);
                        call.outputs
                            .iter()
                            .enumerate()
                            .for_each(|(index, &output)| set(output, results.add(index).read_volatile()));
                        if fuel < floor {
                            next = at.offset(*to as isize + 1);
                        }
                    }
                    Opcode::Jump => {
                        fuel -= i64::from(*c);
                        next = at.offset(*to as isize);
                    }
                    Opcode::Turn => {
                        fuel -= i64::from(*c);
                        jump_if!(fuel < floor);
                        next = at.offset(*to as isize + 1);
                    }
                    Opcode::TurnIfLess => {
                        fuel -= i64::from(*c);
                        jump_if!(fuel < floor || int(*a) >= int(*b));
                        next = at.offset(*to as isize + 2);
                    }
                    Opcode::Spend => fuel -= i64::from(*c),
                    Opcode::CheckFuel => jump_if!(fuel < floor),
                    Opcode::CheckDepth => {
                        let marker = 0u8;
                        jump_if!(
                            frame > self.last_frame || (&raw const marker).addr() < self.context.stack_limit
                        );
                    }
                    Opcode::Exit | Opcode::Return => {
                        for (spilled, &input) in self.context.spill.iter_mut().zip(&detail().inputs) {
                            spilled.write(word(input));
                        }
                        if opcode == Opcode::Return {
                            return fuel;
                        }
                        self.context.leave(detail().index, fuel);
                        return EXITED;
                    }
                }
            }
        }
    }
}
