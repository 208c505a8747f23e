//! Statistics. A word's *data* is the List on top, or otherwise `…`.

use super::convert;
use super::declare::{Operand, words};

use crate::meter::{self, Metered};
use crate::signal::{Kind, Result, Signal, underflow, wrong_type};
use crate::strides;
use crate::value::{List, Value, View};
use crate::vm::Run;

/// What becomes of a List that is a word's data.
#[derive(Clone, Copy, PartialEq)]
enum Data {
    Taken,
    Kept,
}

#[cold]
fn in_item(fault: Signal, index: usize) -> Signal {
    fault.about(&format!("item {} of the data", index + 1))
}

fn summarise<T>(vm: &mut Run<'_>, data: Data, summary: impl FnOnce(&mut [f64]) -> Result<T>) -> Result<T> {
    let bench = vm.dotted;
    let pile = vm.world.pile(bench);
    let listed = bench || pile.top().is_some_and(|top| top.get::<List>().is_some());
    let list = if listed {
        List::accept(pile.pop().ok_or_else(|| underflow(1, 0, "workbench"))?)
    } else {
        pile.fold()
    }?;
    let mut numbers = Metered::default();
    numbers.reserve(list.len())?;
    for (index, item) in (0..).map_while(|index| list.view(index)).enumerate() {
        meter::work(1)?;
        numbers.push(match item {
            View::Integer(number) => number as f64,
            View::Float(number) => number,
            View::Text(text) => {
                convert::to_float(text.clone().into()).map_err(|fault| in_item(fault, index))?
            }
            _ => {
                let fault =
                    wrong_type("a number or a numeric String", &list.get(index).unwrap_or(Value::NONE));
                return Err(in_item(fault, index).help("take the other items out first, with `filter`"));
            }
        })?;
    }
    let result = summary(&mut numbers)?;
    if listed && data == Data::Kept {
        pile.push(list.into())?;
    }
    Ok(result)
}

/// How many numbers there are, which must be `least` or more.
fn at_least(least: usize, numbers: &[f64]) -> Result<f64> {
    if numbers.len() < least {
        return Err(Kind::Value.fault(format!("needs {least} or more numbers, but got {}", numbers.len())));
    }
    Ok(numbers.len() as f64)
}

fn fold(numbers: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> Result<f64> {
    strides::over(numbers.len())
        .try_fold(start, |so_far, stride| Ok(numbers[stride?].iter().copied().fold(so_far, &step)))
}

fn sum(numbers: &[f64], term: impl Fn(f64) -> f64) -> Result<f64> {
    fold(numbers, -0.0, |sum, number| sum + term(number))
}

fn all_positive(numbers: &[f64]) -> Result {
    match fold(numbers, 1.0, |first, number| if first <= 0.0 { first } else { number })? {
        number @ ..=0.0 => Err(Kind::Value.fault(format!("needs numbers above zero, but got {number}"))),
        _ => Ok(()),
    }
}

fn how_many(numbers: &mut [f64]) -> Result<i64> {
    Ok(numbers.len() as i64)
}

fn extreme(numbers: &[f64], pick: impl Fn(f64, f64) -> f64) -> Result<f64> {
    at_least(1, numbers)?;
    let pick =
        |best: f64, next: f64| if best.is_nan() || next.is_nan() { f64::NAN } else { pick(best, next) };
    fold(numbers, numbers[0], pick)
}

fn least(numbers: &mut [f64]) -> Result<f64> {
    extreme(numbers, f64::min)
}

fn greatest(numbers: &mut [f64]) -> Result<f64> {
    extreme(numbers, f64::max)
}

fn arithmetic(numbers: &mut [f64]) -> Result<f64> {
    let (count, total) = (at_least(1, numbers)?, sum(numbers, |number| number)?);
    // A mean may fit where the sum does not.
    if total.is_finite() { Ok(total / count) } else { sum(numbers, |number| number / count) }
}

fn geometric(numbers: &mut [f64]) -> Result<f64> {
    all_positive(numbers)?;
    numbers.iter_mut().try_for_each(|number| meter::tick(1).map(|()| *number = number.log2()))?;
    arithmetic(numbers).map(f64::exp2)
}

fn harmonic(numbers: &mut [f64]) -> Result<f64> {
    all_positive(numbers)?;
    Ok(at_least(1, numbers)? / sum(numbers, f64::recip)?)
}

fn middle(numbers: &mut [f64]) -> Result<f64> {
    if greatest(numbers)?.is_nan() {
        return Ok(f64::NAN);
    }
    let count = numbers.len();
    select(numbers, count / 2)?;
    let upper = numbers[count / 2];
    Ok(if count % 2 == 1 { upper } else { greatest(&mut numbers[..count / 2])?.midpoint(upper) })
}

/// The number that lies so many `percent` of the way through the sorted ones.
fn quantile(numbers: &mut [f64], percent: f64) -> Result<f64> {
    if greatest(numbers)?.is_nan() {
        return Ok(f64::NAN);
    }
    // In hundredths of an item, which a whole percentage gives exactly.
    let position = percent * (numbers.len() - 1) as f64;
    let past = position % 100.0;
    let rank = ((position - past) / 100.0) as usize + usize::from(past > 0.0);
    select(numbers, rank)?;
    let upper = numbers[rank];
    let lower = if past == 0.0 { upper } else { greatest(&mut numbers[..rank])? };
    Ok(match (upper - lower) * past / 100.0 {
        _ if lower == upper => upper,
        rise if rise.is_finite() => lower + rise,
        _ => lower / 100.0 * (100.0 - past) + upper / 100.0 * past,
    })
}

/// Puts at `rank` the number that a sort would, with none greater before it.
fn select(mut numbers: &mut [f64], mut rank: usize) -> Result {
    // The library's selection cannot be interrupted, so it gets only the last stride.
    while numbers.len() > strides::STRIDE {
        let pivot = numbers[fastrand::usize(..numbers.len())];
        let less = to_front(numbers, |number| number.total_cmp(&pivot).is_lt())?;
        if rank < less {
            numbers = &mut numbers[..less];
            continue;
        }
        let passed = less + to_front(&mut numbers[less..], |number| number.total_cmp(&pivot).is_eq())?;
        let Some(further) = rank.checked_sub(passed) else { return Ok(()) };
        (numbers, rank) = (&mut numbers[passed..], further);
    }
    numbers.select_nth_unstable_by(rank, f64::total_cmp);
    Ok(())
}

/// Moves the wanted numbers before the others, and counts them.
fn to_front(numbers: &mut [f64], wanted: impl Fn(f64) -> bool) -> Result<usize> {
    let mut count = 0;
    for stride in strides::over(numbers.len()) {
        for index in stride? {
            let is_wanted = wanted(numbers[index]);
            numbers.swap(count, index);
            count += usize::from(is_wanted);
        }
    }
    Ok(count)
}

fn deviation(numbers: &mut [f64]) -> Result<f64> {
    let (count, mean) = (at_least(2, numbers)?, arithmetic(numbers)?);
    Ok((sum(numbers, |number| (number - mean).powi(2))? / (count - 1.0)).sqrt())
}

words! {
    /// The number of items. The data is a List, or else `…`, of numbers or numeric Strings.
    ["stat.count"] "data -- n" .bench(W)
    example "[ 4 1 9 ] stat.count" => "3";
    fn count_items(&mut vm) -> Result<i64> {
        summarise(vm, Data::Taken, how_many)
    }

    /// As `stat.count`, but it keeps a List.
    ["stat.count,"] "data -- l n" .bench(W)
    example "[ 4 ] stat.count," => "[ 4 :: ] 1";
    fn count_keeping(&mut vm) -> Result<i64> {
        summarise(vm, Data::Kept, how_many)
    }

    /// The least of a List or of `…`, or NaN if any is. For two values there is `min`.
    ["math.min"] "data -- f" .bench(W)
    example "4 1 9 math.min" => "1.0";
    fn minimum(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, least)
    }

    /// As `math.min`, but it keeps a List.
    ["math.min,"] "data -- l f" .bench(W)
    example "[ 4 1 ] math.min," => "[ 4 ::  1 :: ] 1.0";
    fn minimum_keeping(&mut vm) -> Result<f64> {
        summarise(vm, Data::Kept, least)
    }

    /// The greatest of a List or of `…`, or NaN if any is. For two values there is `max`.
    ["math.max"] "data -- f" .bench(W)
    example "4 9 1 math.max" => "9.0" example "1 float.NaN 2 math.max" => "NaN";
    fn maximum(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, greatest)
    }

    /// As `math.max`, but it keeps a List.
    ["math.max,"] "data -- l f" .bench(W)
    example "[ 4 1 ] math.max," => "[ 4 ::  1 :: ] 4.0";
    fn maximum_keeping(&mut vm) -> Result<f64> {
        summarise(vm, Data::Kept, greatest)
    }

    /// The mean of a List or of `…`.
    ["stat.mean.arithmetic", "stat.mean"] "data -- f" .bench(W)
    example "[ 1 2 :6 ] stat.mean" => "3.0";
    fn mean(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, arithmetic)
    }

    /// As `stat.mean.arithmetic`, but it keeps a List.
    ["stat.mean.arithmetic,"] "data -- l f" .bench(W)
    example "[ 2 8 ] stat.mean.arithmetic," => "[ 2 ::  8 :: ] 5.0";
    fn mean_keeping(&mut vm) -> Result<f64> {
        summarise(vm, Data::Kept, arithmetic)
    }

    /// The geometric mean of a List or of `…`, all above zero.
    ["stat.mean.geometric"] "data -- f" .bench(W)
    example "[ 2 8 ] stat.mean.geometric" => "4.0";
    fn geometric_mean(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, geometric)
    }

    /// As `stat.mean.geometric`, but it keeps a List.
    ["stat.mean.geometric,"] "data -- l f" .bench(W)
    example "[ 2 8 ] stat.mean.geometric," => "[ 2 ::  8 :: ] 4.0";
    fn geometric_mean_keeping(&mut vm) -> Result<f64> {
        summarise(vm, Data::Kept, geometric)
    }

    /// The harmonic mean of a List or of `…`, all above zero.
    ["stat.mean.harmonic"] "data -- f" .bench(W)
    example "[ 2 8 ] stat.mean.harmonic" => "3.2";
    fn harmonic_mean(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, harmonic)
    }

    /// As `stat.mean.harmonic`, but it keeps a List.
    ["stat.mean.harmonic,"] "data -- l f" .bench(W)
    example "[ 2 8 ] stat.mean.harmonic," => "[ 2 ::  8 :: ] 3.2";
    fn harmonic_mean_keeping(&mut vm) -> Result<f64> {
        summarise(vm, Data::Kept, harmonic)
    }

    /// The middle of a List or of `…`, or the mean of the middle two.
    ["stat.median"] "data -- f"
    example "[ 9 1 4 2 ] stat.median" => "3.0";
    fn median(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, middle)
    }

    /// The percentile, from 0 to 100, of a List or of `…`. Between two items it lies on the line that joins them.
    ["stat.percentile"] "data percent -- f"
    example "[ 40 10 50 20 30 ] 90 stat.percentile" => "46.0" example "7 9 100 stat.percentile" => "9.0";
    fn percentile(&mut vm, percent: f64) -> Result<f64> {
        if !(0.0..=100.0).contains(&percent) {
            return Err(Kind::Value.fault(format!("needs a percentage from 0 to 100, but got {percent}")));
        }
        summarise(vm, Data::Taken, |numbers| quantile(numbers, percent))
    }

    /// The sample standard deviation of a List or of `…`, which divides by n−1.
    ["stat.stddev"] "data -- f"
    example "[ 2 4 6 ] stat.stddev" => "2.0";
    fn standard_deviation(&mut vm) -> Result<f64> {
        summarise(vm, Data::Taken, deviation)
    }
}
