//! Evenly spaced Floats.

use super::conditionals::optional;
use super::declare::words;
use super::lists::count;
use crate::signal::{Kind, Result, abridged};
use crate::value::{List, Map, Text, Value};

/// A number to 15 significant digits, which hides the error of a binary step such as 0.1.
fn rounded(number: f64) -> f64 {
    if number.fract() == 0.0 && number.abs() < 1e15 {
        return number;
    }
    // The powers of ten that a Float holds exactly. Dividing by one rounds as reading a numeral does.
    const SCALES: [f64; 23] = {
        let (mut scales, mut power) = ([1.0; 23], 1);
        while power < scales.len() {
            scales[power] = scales[power - 1] * 10.0;
            power += 1;
        }
        scales
    };
    if let Some(scale) = SCALES.into_iter().find(|scale| number.abs() * scale > 1e14)
        && let scaled @ ..1e15 = number.abs() * scale
        && let digits = (scaled + 0.5) as i64 as f64
        && (scaled - digits).abs() < 0.5
    {
        return (digits / scale).copysign(number);
    }
    format!("{number:.14e}").parse().unwrap_or(number)
}

words! {
    /// `N` (128) Floats from `X` (0.0) by `Step` (1.0). The `type` is `seq.ascending`, `seq.descending` or `single`.
    ["seq"] "m -- l"
    example "config :N 3 set :Step 0.1 set :X 0.1 set seq" => "[ 0.1 ::  0.2 ::  0.3 :: ]";
    fn sequence(settings: Map) -> Result<List> {
        let (items, start) = (optional(&settings, "N")?.unwrap_or(128), optional(&settings, "X")?.unwrap_or(0.0));
        let step = optional(&settings, "Step")?.unwrap_or(1.0);
        match optional::<Text>(&settings, "type")?.as_deref() {
            None | Some("seq.ascending") => ascending(items, step, start),
            Some("seq.descending") => descending(items, step, start),
            Some("single") => List::filled(&Value::from(rounded(start)), count(items)?),
            Some(other) => Err(Kind::Value
                .fault(format!("no sequence has the type {:?}", abridged(other)))
                .help("the types are seq.ascending, seq.descending and single")),
        }
    }

    /// n Floats up from x, each rounded to 15 significant digits.
    ["seq.asc"] "n step x -- l"
    example "3 0.5 1 seq.asc" => "[ 1.0 ::  1.5 ::  2.0 :: ]";
    fn ascending(items: i64, step: f64, start: f64) -> Result<List> {
        List::collect((0..count(items)?).map(|index| Ok(rounded(start + index as f64 * step).into())))
    }

    /// n Floats down from x, each rounded to 15 significant digits.
    ["seq.desc"] "n step x -- l"
    example "3 2 1 seq.desc" => "[ 1.0 ::  -1.0 ::  -3.0 :: ]";
    fn descending(items: i64, step: f64, start: f64) -> Result<List> {
        ascending(items, -step, start)
    }
}

#[cfg(test)]
#[test]
fn rounding_agrees_with_printing_15_digits() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50_000 {
        let digits = if random.bool() { random.f64() - 0.5 } else { f64::from(random.i32(-999..999)) * 0.1 };
        let number = digits * 10_f64.powi(random.i32(-12..18));
        assert_eq!(Ok(rounded(number)), format!("{number:.14e}").parse(), "{number:e}");
    }
}
