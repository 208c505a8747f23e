//! Comparison and logic.

use std::cmp::Ordering;

use super::Comparison;
use super::Inline::{self, Compare};
use super::convert::to_bool;
use super::declare::words;
use crate::signal::Result;
use crate::value::Value;

words! {
    /// The Bool true.
    ["true"] "-- b" .inline(Inline::Constant)
    example "true" => "true";
    fn yes() -> bool {
        true
    }

    /// The Bool false.
    ["false"] "-- b" .inline(Inline::Constant)
    example "false" => "false";
    fn no() -> bool {
        false
    }

    /// Whether two values are equal, part by part. Numbers compare by their exact value.
    ["=="] "y x -- b" .inline(Compare(Comparison::Equal))
    example "1 1.0 ==" => "true";
    fn equal(y: Value, x: Value) -> Result<bool> {
        x.equals(&y)
    }

    /// Whether two values differ.
    ["!=", "≠"] "y x -- b" .inline(Compare(Comparison::Unequal))
    example "1 :a !=" => "true";
    fn unequal(y: Value, x: Value) -> Result<bool> {
        Ok(!x.equals(&y)?)
    }

    /// Whether x, the top, is less than y.
    ["<"] "y x -- b" .inline(Compare(Comparison::Less))
    example "10 2 <" => "true";
    fn less(y: Value, x: Value) -> Result<bool> {
        Ok(x.order(&y)?.is_some_and(Ordering::is_lt))
    }

    /// Whether x, the top, is greater than y.
    [">"] "y x -- b" .inline(Compare(Comparison::Greater))
    example "2 10 >" => "true";
    fn greater(y: Value, x: Value) -> Result<bool> {
        Ok(x.order(&y)?.is_some_and(Ordering::is_gt))
    }

    /// Whether x, the top, is at most y.
    ["<=", "⩽"] "y x -- b" .inline(Compare(Comparison::AtMost))
    example "2 2 <=" => "true";
    fn at_most(y: Value, x: Value) -> Result<bool> {
        Ok(x.order(&y)?.is_some_and(Ordering::is_le))
    }

    /// Whether x, the top, is at least y.
    [">=", "⩾"] "y x -- b" .inline(Compare(Comparison::AtLeast))
    example "3 2 >=" => "false";
    fn at_least(y: Value, x: Value) -> Result<bool> {
        Ok(x.order(&y)?.is_some_and(Ordering::is_ge))
    }

    /// The opposite of x, which is converted to a Bool first.
    ["not"] "x -- b" .inline(Inline::Not)
    example "true not 0 not" => "false true";
    fn not(x: Value) -> Result<bool> {
        Ok(!to_bool(x)?)
    }

    /// Whether both are true. Each is converted to a Bool first.
    ["and"] "y x -- b" .inline(Inline::And)
    example "true :no and" => "false";
    fn and(y: Value, x: Value) -> Result<bool> {
        Ok(to_bool(x)? & to_bool(y)?)
    }

    /// Whether either is true. Each is converted to a Bool first.
    ["or"] "y x -- b" .inline(Inline::Or)
    example "false 1 or" => "true";
    fn or(y: Value, x: Value) -> Result<bool> {
        Ok(to_bool(x)? | to_bool(y)?)
    }

    /// The lesser of two ordered values; x if they are equal or one is NaN.
    ["min"] "y x -- r" .inline(Inline::Minimum)
    example "2 3.5 min 1 1.0 min" => "2 1.0";
    fn minimum(y: Value, x: Value) -> Result<Value> {
        Ok(if x.order(&y)? == Some(Ordering::Greater) { y } else { x })
    }

    /// The greater of two ordered values; x if they are equal or one is NaN.
    ["max"] "y x -- r" .inline(Inline::Maximum)
    example ":pear :apple max" => "pear";
    fn maximum(y: Value, x: Value) -> Result<Value> {
        Ok(if x.order(&y)? == Some(Ordering::Less) { y } else { x })
    }
}
