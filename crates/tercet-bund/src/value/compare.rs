//! Equality and order, at any depth without recursion. Each pair of items costs one unit of fuel.

use std::cmp::Ordering;

use super::{List, Map, Value, View};
use crate::meter::{self, Metered};
use crate::signal::{Kind, Result, Signal};
use crate::strides;

/// Two containers that are being compared, and how far that has come.
enum Open {
    Lists(List, List, usize),
    Maps(Map, Map, usize),
}

/// The exact order of an Integer and a Float.
fn order_mixed(integer: i64, float: f64) -> Option<Ordering> {
    // Rounding keeps order, so only a tie needs a second look; a Float that ties is whole.
    let rounded = (integer as f64).partial_cmp(&float)?;
    Some(rounded.then_with(|| i128::from(integer).cmp(&(float as i128))))
}

/// The order of two numbers, or of two Strings; nothing for other pairs.
#[inline(always)]
fn order_flat(left: View<'_>, right: View<'_>) -> Result<Option<Option<Ordering>>> {
    Ok(Some(match (left, right) {
        (View::Integer(left), View::Integer(right)) => Some(left.cmp(&right)),
        (View::Float(left), View::Float(right)) => left.partial_cmp(&right),
        (View::Integer(left), View::Float(right)) => order_mixed(left, right),
        (View::Float(left), View::Integer(right)) => order_mixed(right, left).map(Ordering::reverse),
        (View::Text(left), View::Text(right)) => {
            meter::work_on_text(left.len().min(right.len()))?;
            Some(strides::order(left.as_bytes(), right.as_bytes())?)
        }
        _ => return Ok(None),
    }))
}

impl Value {
    /// Structural equality. Only a limit can make it fail.
    #[inline]
    pub fn equals(&self, other: &Self) -> Result<bool> {
        match (self.view(), other.view()) {
            (View::Integer(left), View::Integer(right)) => Ok(left == right),
            (View::Text(left), View::Text(right)) => {
                meter::work_on_text(left.len().min(right.len()))?;
                left.is_same(right)
            }
            _ => self.equals_in_depth(other),
        }
    }

    fn equals_in_depth(&self, other: &Self) -> Result<bool> {
        let mut open = Metered::default();
        let mut same = Self::equal_so_far(self, other, &mut open)?;
        while same && let Some(innermost) = open.last_mut() {
            let pair = match innermost {
                Open::Lists(left, right, next) => {
                    *next += 1;
                    left.get(*next - 1).map(|item| (item, right.get(*next - 1)))
                }
                Open::Maps(left, right, next) => match left.entry_from(*next) {
                    Some((key, value, following)) => {
                        key.pay()?;
                        *next = following;
                        Some((value.clone(), right.get(key).cloned()))
                    }
                    None => None,
                },
            };
            match pair {
                Some((left, Some(right))) => {
                    meter::work(1)?;
                    same = Self::equal_so_far(&left, &right, &mut open)?;
                }
                Some((_, None)) => same = false,
                None => drop(open.pop()),
            }
        }
        Ok(same)
    }

    /// Compares all but the items, which it leaves in `open`.
    fn equal_so_far(left: &Self, right: &Self, open: &mut Metered<Open>) -> Result<bool> {
        let items = match (left.view(), right.view()) {
            (View::None, View::None) | (View::NoData, View::NoData) => return Ok(true),
            (View::Bool(left), View::Bool(right)) => return Ok(left == right),
            (View::Call(left), View::Call(right)) | (View::Ptr(left), View::Ptr(right)) => {
                return Self::equal_so_far(left.text().as_ref(), right.text().as_ref(), open);
            }
            (View::Json(left), View::Json(right)) => return Self::equal_so_far(left, right, open),
            (View::Context(left), View::Context(right)) => {
                return Ok(left.code().quoted_text()?.0 == right.code().quoted_text()?.0);
            }
            (View::List(left), View::List(right)) if left.len() == right.len() => {
                Open::Lists(left.clone(), right.clone(), 0)
            }
            (View::Lambda(left), View::Lambda(right)) if left.len() == right.len() => {
                Open::Lists(left.terms()?, right.terms()?, 0)
            }
            (View::Map(left), View::Map(right))
                if left.len() == right.len() && left.role() == right.role() =>
            {
                Open::Maps(left.clone(), right.clone(), 0)
            }
            (left, right) => return Ok(order_flat(left, right)? == Some(Some(Ordering::Equal))),
        };
        open.push(items).map(|()| true)
    }

    /// The order of numbers, Strings or Lists: none if NaN decides it, a `type` fault for other pairs.
    #[inline]
    pub fn order(&self, other: &Self) -> Result<Option<Ordering>> {
        match (order_flat(self.view(), other.view())?, self.get().zip(other.get())) {
            (Some(decided), _) => Ok(decided),
            (None, Some((left, right))) => order_lists(left, right),
            (None, None) => Err(no_order(self, other)),
        }
    }
}

fn order_lists(left: &List, right: &List) -> Result<Option<Ordering>> {
    // The innermost pair stays out of `outer`, so that flat Lists allocate nothing.
    let (mut outer, mut innermost) = (Metered::default(), (left, right, 0));
    loop {
        let (left, right, index) = innermost;
        innermost.2 += 1;
        match (left.view(index), right.view(index)) {
            (Some(View::List(left)), Some(View::List(right))) => {
                meter::work(1)?;
                outer.push(std::mem::replace(&mut innermost, (left, right, 0)))?;
            }
            (Some(left_item), Some(right_item)) => {
                meter::work(1)?;
                let item = |list: &List| list.get(index).unwrap_or(Value::NONE);
                match order_flat(left_item, right_item)?.ok_or_else(|| no_order(&item(left), &item(right)))? {
                    Some(Ordering::Equal) => {}
                    decided => return Ok(decided),
                }
            }
            (None, None) if let Some(parent) = outer.pop() => innermost = parent,
            (left, right) => return Ok(Some(left.is_some().cmp(&right.is_some()))),
        }
    }
}

#[cold]
fn no_order(left: &Value, right: &Value) -> Signal {
    Kind::Type
        .fault(format!("{} and {} have no order", left.describe(), right.describe()))
        .help("numbers compare with numbers, Strings with Strings, and Lists with Lists")
}
