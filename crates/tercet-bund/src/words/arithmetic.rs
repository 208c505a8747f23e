//! Arithmetic. The top of the stack is the left operand.

use super::Inline;
use super::declare::words;

words! {
    /// Adds modulo 2⁶⁴.
    ["wrapping.add"] "n n -- n" .inline(Inline::WrappingAdd)
    example "1 9223372036854775807 wrapping.add" => "-9223372036854775808";
    fn wrapping_add(y: i64, x: i64) -> i64 {
        x.wrapping_add(y)
    }
}
