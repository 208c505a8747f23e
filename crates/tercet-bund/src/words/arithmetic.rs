//! Arithmetic. The top of the stack is the left operand.

use super::Arithmetic::{Add, Divide, Multiply, Remainder, Subtract};
use super::Inline::{self, Arithmetic};
use super::declare::{Number, Operand, words};
use super::lists::count;
use crate::meter;
use crate::signal::{Kind, Result, Signal, underflow};
use crate::value::{List, Text, Value, View};
use crate::vm::Run;

#[cold]
pub fn too_large() -> Signal {
    Kind::Overflow.fault("the result does not fit in an Integer")
}

/// Two Integers give an Integer, unless it overflows. With a Float, both are Floats.
#[inline]
fn combine(
    y: Number,
    x: Number,
    integers: impl FnOnce(i64, i64) -> Option<i64>,
    floats: impl FnOnce(f64, f64) -> f64,
) -> Result<Number> {
    match (x, y) {
        (Number::Integer(x), Number::Integer(y)) => integers(x, y).map(Number::Integer).ok_or_else(too_large),
        _ => Ok(Number::Float(floats(x.to_float(), y.to_float()))),
    }
}

#[inline]
fn divisor(y: Number) -> Result<Number> {
    if y.to_float() == 0.0 { Err(Kind::Division.fault("division by zero")) } else { Ok(y) }
}

fn shift_count(count: i64) -> Result<i64> {
    match count {
        0..64 => Ok(count),
        _ => Err(Kind::Value.fault(format!("needs a count from 0 to 63, but got {count}"))),
    }
}

/// As `%` on Floats, whose library routine takes a step for each bit of the quotient.
#[inline]
fn float_remainder(x: f64, y: f64) -> f64 {
    const FRACTION: u64 = f64::MANTISSA_DIGITS as u64 - 1;
    let parts = |number: f64| {
        let bits = number.abs().to_bits();
        (bits >> FRACTION, u128::from(bits & ((1 << FRACTION) - 1) | 1 << FRACTION))
    };
    let ((x_exponent, x_digits), (y_exponent, y_digits)) = (parts(x), parts(y));
    match x_exponent.checked_sub(y_exponent) {
        Some(shift @ ..64) if x.is_finite() && y_exponent > FRACTION => {
            // Both are whole multiples of this, so nothing is rounded.
            let unit = f64::from_bits((y_exponent - FRACTION) << FRACTION);
            (((x_digits << shift) % y_digits) as i64 as f64 * unit).copysign(x)
        }
        _ => x % y,
    }
}

/// `+` on anything but two numbers.
#[inline(always)]
fn join(y: Value, x: Value) -> Result<Value> {
    match (x.cast::<Text>(), y.get::<Text>()) {
        (Ok(text), Some(more)) if let Some(short) = text.joined_if_short(more) => Ok(short.into()),
        (Ok(mut text), Some(more)) => text.push_str(more).map(|()| text.into()),
        (Ok(text), None) => join_others(y, text.into()),
        (Err(x), _) => join_others(y, x),
    }
}

#[inline(never)]
fn join_others(y: Value, x: Value) -> Result<Value> {
    let followed_by = |text: Value, more: &Value| {
        let mut text = Text::accept(text)?;
        text.push_str(&more.printed()?).map(|()| text.into())
    };
    let extended = |list: Value, more: Value| {
        let mut list = List::accept(list)?;
        match more.cast::<List>() {
            Ok(items) => list.extend(&items),
            Err(item) => list.push(item),
        }
        .map(|()| list.into())
    };
    match (x.view(), y.view()) {
        (View::List(_), _) => extended(x, y),
        (View::Text(_), _) => followed_by(x, &y),
        (_, View::List(_)) => extended(y, x),
        (View::Integer(_) | View::Float(_), View::Text(_)) => followed_by(y, &x),
        _ => Err(Kind::Type
            .fault(format!("cannot add {} and {}", x.describe(), y.describe()))
            .help("`+` adds numbers, and extends a String or a List")),
    }
}

/// Applies an operator to `…` until one value is left. The `.` form starts from the top of the workbench.
fn reduce_stack<T: Operand + Into<Value>>(
    vm: &mut Run<'_>,
    operator: impl Fn(T, T) -> Result<T>,
) -> Result<Value> {
    let first = if vm.dotted {
        vm.world.bench.pop().ok_or_else(|| underflow(1, 0, "workbench"))
    } else {
        vm.world.stack.pop_to_marker().ok_or_else(|| underflow(1, 0, "stack above the marker"))
    };
    let mut rest = std::iter::from_fn(|| vm.world.stack.pop_to_marker());
    rest.try_fold(first?, |x, y| {
        meter::work(1)?;
        operator(T::accept(y)?, T::accept(x)?).map(T::into)
    })
}

words! {
    /// Adds numbers. A List or String x is followed by y: a List by its items or by y itself, a String by y as
    /// printed. Failing that, x is appended to a List y or, if it is a number, to a String y.
    ["+"] "y x -- r" .bench(W).inline(Arithmetic(Add))
    example "1 2.5 +" => "3.5" example ":b :a + 1 :n + :n 2 +" => "ab n1 n2"
    example "[ 2 ] [ 1 ] + 3 +" => "[ 1 ::  2 ::  3 :: ]";
    fn add(y: Value, x: Value) -> Result<Value> {
        match Number::of(&y).zip(Number::of(&x)) {
            Some((y, x)) => combine(y, x, i64::checked_add, |x, y| x + y).map(Value::from),
            None => join(y, x),
        }
    }

    /// Subtracts the value beneath the top from the top.
    ["-"] "y x -- r" .bench(W).inline(Arithmetic(Subtract))
    example "2 10 -" => "8";
    fn subtract(y: Number, x: Number) -> Result<Number> {
        combine(y, x, i64::checked_sub, |x, y| x - y)
    }

    /// Multiplies numbers. A String and an Integer, in either order, repeat the String.
    ["*"] "y x -- r" .bench(W).inline(Arithmetic(Multiply))
    example "6 7 *" => "42" example ":ab 3 *" => "ababab";
    fn multiply(y: Value, x: Value) -> Result<Value> {
        match (x.view(), y.view()) {
            (View::Text(text), View::Integer(times)) | (View::Integer(times), View::Text(text)) => {
                text.repeat(count(times)?).map(Value::from)
            }
            _ => combine(Number::accept(y)?, Number::accept(x)?, i64::checked_mul, |x, y| x * y).map(Value::from),
        }
    }

    /// Divides the top by the value beneath it. For two Integers it truncates towards zero.
    ["/"] "y x -- r" .bench(W).inline(Arithmetic(Divide))
    example "2 -7 / 2 7.0 /" => "-3 3.5";
    fn divide(y: Number, x: Number) -> Result<Number> {
        combine(divisor(y)?, x, i64::checked_div, |x, y| x / y)
    }

    /// The remainder of x ÷ y, with the sign of x.
    ["%"] "y x -- r" .inline(Arithmetic(Remainder))
    example "3 -7 % 2 5.5 %" => "-1 1.5" example "-1 -9223372036854775808 %" => "0";
    fn remainder(y: Number, x: Number) -> Result<Number> {
        combine(divisor(y)?, x, |x, y| Some(x.wrapping_rem(y)), float_remainder)
    }

    /// Repeats `+` until one value is left.
    ["*+", "Σ"] "… -- r" .bench(W.taking(0))
    example "9 | 1 2 3 *+" => "9 6" example "10 . 1 2 *+. take" => "13";
    fn add_all(&mut vm) -> Result<Value> {
        reduce_stack(vm, add)
    }

    /// Repeats `-` until one value is left.
    ["*-"] "… -- r" .bench(W.taking(0))
    example "1 2 10 *-" => "7";
    fn subtract_all(&mut vm) -> Result<Value> {
        reduce_stack(vm, subtract)
    }

    /// Repeats `*` until one value is left.
    ["**"] "… -- r" .bench(W.taking(0))
    example "2 3 4 **" => "24";
    fn multiply_all(&mut vm) -> Result<Value> {
        reduce_stack(vm, multiply)
    }

    /// Repeats `/` until one value is left.
    ["*/"] "… -- r" .bench(W.taking(0))
    example "2 5 100 */" => "10";
    fn divide_all(&mut vm) -> Result<Value> {
        reduce_stack(vm, divide)
    }

    /// Changes the sign.
    ["neg"] "x -- r" .inline(Inline::Negate)
    example "3 neg 0.0 neg" => "-3 -0.0";
    fn negate(x: Number) -> Result<Number> {
        match x {
            Number::Integer(x) => x.checked_neg().map(Number::Integer).ok_or_else(too_large),
            Number::Float(x) => Ok(Number::Float(-x)),
        }
    }

    /// The bits that are set in both.
    ["bit.and"] "n n -- n" .inline(Inline::BitAnd)
    example "0b110 0b011 bit.and" => "2";
    fn bit_and(y: i64, x: i64) -> i64 {
        x & y
    }

    /// The bits that are set in either.
    ["bit.or"] "n n -- n" .inline(Inline::BitOr)
    example "0b110 0b011 bit.or" => "7";
    fn bit_or(y: i64, x: i64) -> i64 {
        x | y
    }

    /// The bits that are set in just one.
    ["bit.xor"] "n n -- n" .inline(Inline::BitXor)
    example "0b110 0b011 bit.xor" => "5";
    fn bit_xor(y: i64, x: i64) -> i64 {
        x ^ y
    }

    /// Flips every bit.
    ["bit.not"] "n -- n" .inline(Inline::BitNot)
    example "0 bit.not" => "-1";
    fn bit_not(x: i64) -> i64 {
        !x
    }

    /// Shifts left by 0 to 63 places. Zeros come in, and bits fall out.
    ["bit.shl"] "count n -- n" .inline(Inline::ShiftLeft)
    example "4 1 bit.shl" => "16";
    fn shift_left(count: i64, x: i64) -> Result<i64> {
        Ok(x << shift_count(count)?)
    }

    /// Shifts right by 0 to 63 places. Zeros come in, and bits fall out.
    ["bit.shr"] "count n -- n" .inline(Inline::ShiftRight)
    example "60 -1 bit.shr" => "15";
    fn shift_right(count: i64, x: i64) -> Result<i64> {
        Ok((x.cast_unsigned() >> shift_count(count)?).cast_signed())
    }

    /// Adds modulo 2⁶⁴.
    ["wrapping.add"] "n n -- n" .inline(Inline::WrappingAdd)
    example "1 9223372036854775807 wrapping.add" => "-9223372036854775808";
    fn wrapping_add(y: i64, x: i64) -> i64 {
        x.wrapping_add(y)
    }

    /// Multiplies modulo 2⁶⁴.
    ["wrapping.mul"] "n n -- n" .inline(Inline::WrappingMultiply)
    example "2 9223372036854775807 wrapping.mul" => "-2";
    fn wrapping_multiply(y: i64, x: i64) -> i64 {
        x.wrapping_mul(y)
    }
}

#[cfg(test)]
#[test]
fn float_remainders_are_exact() {
    let mut random = fastrand::Rng::with_seed(1);
    let special = [0.0, -0.0, 1.0, -3.5, 7.0, 5e-324, f64::MIN_POSITIVE, f64::MAX, f64::INFINITY, f64::NAN];
    let near = (0..50_000).map(|_| {
        let y = random.u64(..);
        (f64::from_bits(y.wrapping_add(random.u64(..70 << 52))), f64::from_bits(y))
    });
    for (x, y) in special.into_iter().flat_map(|x| special.map(|y| (x, y))).chain(near) {
        let (found, wanted) = (float_remainder(x, y), x % y);
        assert!(found.to_bits() == wanted.to_bits() || found.is_nan() && wanted.is_nan(), "{x:e} % {y:e}");
    }
}
