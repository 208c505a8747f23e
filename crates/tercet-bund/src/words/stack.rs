//! The current stack and the workbench.

use super::Inline::{self, Shuffle};
use super::declare::Reach::Applicative;
use super::declare::words;
use crate::signal::{Result, underflow};
use crate::value::{Text, Value};

words! {
    /// Copies the top.
    ["dup"] "x -- x x" .reach(Applicative).inline(Shuffle(&[0, 0]))
    example "1 dup" => "1 1";
    fn dup(x: Value) -> (Value, Value) {
        (x.clone(), x)
    }

    /// Removes the top.
    ["drop"] "x --" .reach(Applicative).inline(Shuffle(&[]))
    example "1 2 drop" => "1";
    fn discard(_x: Value) {}

    /// Exchanges the top two.
    ["swap"] "x y -- y x" .reach(Applicative).inline(Shuffle(&[1, 0]))
    example "1 2 swap" => "2 1";
    fn swap(x: Value, y: Value) -> (Value, Value) {
        (y, x)
    }

    /// Copies the value beneath the top.
    ["over"] "x y -- x y x" .inline(Shuffle(&[0, 1, 0]))
    example "1 2 over" => "1 2 1";
    fn over(x: Value, y: Value) -> (Value, Value, Value) {
        (x.clone(), y, x)
    }

    /// Brings the third value to the top.
    ["rot"] "x y z -- y z x" .inline(Shuffle(&[1, 2, 0]))
    example "1 2 3 rot" => "2 3 1";
    fn rot(x: Value, y: Value, z: Value) -> (Value, Value, Value) {
        (y, z, x)
    }

    /// Removes the value beneath the top.
    ["nip"] "x y -- y" .inline(Shuffle(&[1]))
    example "1 2 nip" => "2";
    fn nip(_x: Value, y: Value) -> Value {
        y
    }

    /// Moves the top to the workbench.
    ["return", "."] "x --" .inline(Inline::ToBench)
    example "1 2 ." => "1";
    fn to_bench(&mut vm, x: Value) -> Result {
        vm.world.bench.push(x)
    }

    /// Brings back the top of the workbench.
    ["take", "$"] "-- x" .inline(Inline::FromBench)
    example "1 . 2 take" => "2 1";
    fn from_bench(&mut vm) -> Result<Value> {
        vm.world.bench.pop().ok_or_else(|| underflow(1, 0, "workbench"))
    }

    /// The name of the current stack.
    ["current"] "-- name" .closed()
    example "current" => "main";
    fn current(&mut vm) -> Text {
        vm.world.name().clone()
    }
}
