//! Mathematical functions and constants.

use std::f64::consts;

use super::Inline::{self, Constant};
use super::arithmetic::too_large;
use super::declare::{Number, words};
use crate::signal::Result;

/// Rounds a Float, and leaves an Integer as it is.
#[inline]
fn rounded(x: Number, round: fn(f64) -> f64) -> Number {
    if let Number::Float(x) = x { Number::Float(round(x)) } else { x }
}

words! {
    /// The number without its sign.
    ["math.abs"] "x -- r" .inline(Inline::Absolute)
    example "-3 math.abs -2.5 math.abs" => "3 2.5";
    fn absolute(x: Number) -> Result<Number> {
        match x {
            Number::Integer(x) => x.checked_abs().map(Number::Integer).ok_or_else(too_large),
            Number::Float(x) => Ok(Number::Float(x.abs())),
        }
    }

    /// −1, 0 or 1, by the sign of x and of its type.
    ["math.signum"] "x -- r"
    example "-3 math.signum 0.0 math.signum" => "-1 0.0";
    fn signum(x: Number) -> Number {
        match x {
            Number::Integer(x) => Number::Integer(x.signum()),
            Number::Float(x) => Number::Float(if x == 0.0 { x } else { x.signum() }),
        }
    }

    /// Rounds down. A Float stays a Float.
    ["math.floor"] "x -- r" .inline(Inline::Floor)
    example "-2.5 math.floor 7 math.floor" => "-3.0 7";
    fn floor(x: Number) -> Number {
        rounded(x, f64::floor)
    }

    /// Rounds up. A Float stays a Float.
    ["math.ceil"] "x -- r" .inline(Inline::Ceiling)
    example "2.1 math.ceil 7 math.ceil" => "3.0 7";
    fn ceiling(x: Number) -> Number {
        rounded(x, f64::ceil)
    }

    /// Rounds to the nearest whole number, and halves away from zero. A Float stays a Float.
    ["math.round"] "x -- r"
    example "-2.5 math.round 7 math.round" => "-3.0 7";
    fn round(x: Number) -> Number {
        rounded(x, f64::round)
    }

    /// The part after the decimal point, with the sign of x.
    ["math.fract"] "x -- f"
    example "-2.25 math.fract" => "-0.25";
    fn fract(x: f64) -> f64 {
        x.fract()
    }

    /// The square root; NaN below zero.
    ["math.sqrt"] "x -- f" .inline(Inline::SquareRoot)
    example "9 math.sqrt" => "3.0";
    fn sqrt(x: f64) -> f64 {
        x.sqrt()
    }

    /// The cube root.
    ["math.cbrt"] "x -- f"
    example "-8 math.cbrt" => "-2.0";
    fn cbrt(x: f64) -> f64 {
        x.cbrt()
    }

    /// e to the power x.
    ["math.exp"] "x -- f"
    example "0 math.exp" => "1.0";
    fn exp(x: f64) -> f64 {
        x.exp()
    }

    /// The natural logarithm; NaN below zero.
    ["math.ln"] "x -- f"
    example "1 math.ln" => "0.0";
    fn ln(x: f64) -> f64 {
        x.ln()
    }

    /// The logarithm to base 10; NaN below zero.
    ["math.log10"] "x -- f"
    example "1000 math.log10" => "3.0";
    fn log10(x: f64) -> f64 {
        x.log10()
    }

    /// The sine of x radians.
    ["math.sin"] "x -- f"
    example "2 π / math.sin" => "1.0";
    fn sin(x: f64) -> f64 {
        x.sin()
    }

    /// The cosine of x radians.
    ["math.cos"] "x -- f"
    example "π math.cos" => "-1.0";
    fn cos(x: f64) -> f64 {
        x.cos()
    }

    /// The tangent of x radians.
    ["math.tan"] "x -- f"
    example "0 math.tan" => "0.0";
    fn tan(x: f64) -> f64 {
        x.tan()
    }

    /// The arc sine in radians; NaN outside −1 to 1.
    ["math.asin"] "x -- f"
    example "2 math.asin" => "NaN";
    fn asin(x: f64) -> f64 {
        x.asin()
    }

    /// The arc cosine in radians; NaN outside −1 to 1.
    ["math.acos"] "x -- f"
    example "-1 math.acos" => "3.141592653589793";
    fn acos(x: f64) -> f64 {
        x.acos()
    }

    /// The arc tangent in radians.
    ["math.atan"] "x -- f"
    example "1 math.atan" => "0.7853981633974483";
    fn atan(x: f64) -> f64 {
        x.atan()
    }

    /// The hyperbolic sine.
    ["math.sinh"] "x -- f"
    example "0 math.sinh" => "0.0";
    fn sinh(x: f64) -> f64 {
        x.sinh()
    }

    /// The hyperbolic cosine.
    ["math.cosh"] "x -- f"
    example "0 math.cosh" => "1.0";
    fn cosh(x: f64) -> f64 {
        x.cosh()
    }

    /// The hyperbolic tangent.
    ["math.tanh"] "x -- f"
    example "100 math.tanh" => "1.0";
    fn tanh(x: f64) -> f64 {
        x.tanh()
    }

    /// The base raised to the exponent, which is on top.
    ["math.power"] "base exponent -- f"
    example "2 10 math.power" => "1024.0";
    fn power(base: f64, exponent: f64) -> f64 {
        base.powf(exponent)
    }

    /// x to the power 1/degree.
    ["math.nroot"] "degree x -- f"
    example "4 16 math.nroot" => "2.0";
    fn root(degree: f64, x: f64) -> f64 {
        x.powf(degree.recip())
    }

    /// The number π.
    ["float.Pi", "Pi", "π"] "-- f" .inline(Constant)
    example "float.Pi" => "3.141592653589793";
    fn pi() -> f64 {
        consts::PI
    }

    /// The number e.
    ["float.E"] "-- f" .inline(Constant)
    example "float.E" => "2.718281828459045";
    fn euler() -> f64 {
        consts::E
    }

    /// The Float that is not a number, and equals nothing.
    ["float.NaN"] "-- f" .inline(Constant)
    example "float.NaN" => "NaN";
    fn not_a_number() -> f64 {
        f64::NAN
    }

    /// Infinity.
    ["float.+Inf"] "-- f" .inline(Constant)
    example "float.+Inf" => "inf";
    fn infinity() -> f64 {
        f64::INFINITY
    }

    /// Minus infinity.
    ["float.-Inf"] "-- f" .inline(Constant)
    example "float.-Inf" => "-inf";
    fn minus_infinity() -> f64 {
        f64::NEG_INFINITY
    }
}
