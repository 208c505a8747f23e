//! The current stack and the workbench.

use super::Inline::{self, Shuffle};
use super::declare::Reach::Applicative;
use super::declare::words;
use super::lists::count;
use crate::signal::{Result, underflow};
use crate::value::{List, Value};
use crate::vm::Ring;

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

    /// Another name of `dup`, which JSON calls as a functor.
    ["dup_one"] "x -- x x" .inline(Shuffle(&[0, 0]))
    example "1 dup_one" => "1 1";
    fn dup_one(x: Value) -> (Value, Value) {
        dup(x)
    }

    /// Another name of `swap`, which JSON calls as a functor.
    ["swap_one"] "x y -- y x" .inline(Shuffle(&[1, 0]))
    example "1 2 swap_one" => "2 1";
    fn swap_one(x: Value, y: Value) -> (Value, Value) {
        swap(x, y)
    }

    /// Makes n more copies of x.
    ["dup_many"] "x n -- x x…"
    example ":a 2 dup_many" => "a a a";
    fn dup_many(&mut vm, x: Value, copies: i64) -> Result {
        vm.world.stack.extend(std::iter::repeat_n(x, count(copies)? + 1))
    }

    /// Empties the stack, markers too.
    ["clear"] "--"
    example "1 | 2 clear 3" => "3";
    fn clear(&mut vm) {
        vm.world.stack = Ring::default();
    }

    /// Brings the bottom value to the top.
    ["rotate_current_left", "<--"] "--"
    example "1 2 3 <--" => "2 3 1";
    fn rotate_current_left(&mut vm) {
        vm.world.stack.rotate_left();
    }

    /// Sends the top value to the bottom.
    ["rotate_current_right", "-->"] "--"
    example "1 2 3 -->" => "3 1 2";
    fn rotate_current_right(&mut vm) {
        vm.world.stack.rotate_right();
    }

    /// Gathers the values down to the nearest marker, top first.
    ["fold"] "… -- l"
    example "0 | 1 2 fold" => "0 [ 2 ::  1 :: ]";
    fn fold(&mut vm) -> Result<List> {
        vm.world.stack.fold()
    }

    /// Pushes the items, so that the last ends on top.
    ["unfold"] "l -- items" .bench(W).inline(Inline::Unfold)
    example "[ 1 2 ] unfold" => "1 2";
    fn unfold(&mut vm, list: List) -> Result {
        let to_bench = vm.dotted;
        vm.world.pile(to_bench).extend(list.iter())
    }
}
