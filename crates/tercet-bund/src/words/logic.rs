//! Comparison and logic.

use std::cmp::Ordering;

use super::Comparison;
use super::Inline::{self, Compare};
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
}
