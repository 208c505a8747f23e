//! The VM words, which a JSON instruction calls at once. `dup`, `drop` and `swap` are the language's own.

use super::declare::Reach::{Applicative, OnlyApplicative};
use super::declare::words;
use super::{Inline, execute, streams};
use crate::meter;
use crate::signal::{Cause, Kind, Result, underflow, wrong_type};
use crate::term::NOWHERE;
use crate::value::{Builder, List, Style, Value, View};
use crate::vm::Run;

/// The signature JUSTONE: any value but a separator.
fn just_one(value: Value) -> Result<Value> {
    if value.is_marker() { Err(wrong_type("a value", &value)) } else { Ok(value) }
}

fn needs_a_value(vm: &Run<'_>) -> Result {
    if vm.world.stack.is_empty() { Err(underflow(1, 0, "stack")) } else { Ok(()) }
}

fn needs_two_stacks(vm: &Run<'_>) -> Result {
    if vm.world.stack_count() < 2 {
        Err(Kind::Underflow.fault("needs two stacks, but there is only one"))
    } else {
        Ok(())
    }
}

/// What `done` does with no call pending.
fn gather(vm: &mut Run<'_>) -> Result {
    let is_target = |value: &Value| value.is_marker() || value.get::<List>().is_some();
    let above = vm.world.stack.iter().rev().position(is_target);
    meter::work(above.unwrap_or(vm.world.stack.len()))?;
    let above = above.ok_or_else(|| {
        Kind::Underflow.fault("finds no pending call, and no List or separator as a target")
    })?;
    let values = List::collect((0..above).map(|_| vm.pop()))?;
    if let Ok(mut list) = vm.pop()?.cast::<List>() {
        list.extend(&values)?;
        return vm.push(list);
    }
    vm.world.enter_anonymous()?;
    values.iter().try_for_each(|value| vm.push(value))
}

words! {
    /// Writes the value and a line end.
    ["print"] "x --" .reach(OnlyApplicative).closed().waits();
    fn print_line(&mut vm, value: Value) -> Result {
        streams::println(vm, just_one(value)?)
    }

    /// Writes each value on its own line, top first.
    ["printall"] "… --" .reach(Applicative).waits();
    fn print_all(&mut vm) -> Result {
        needs_a_value(vm)?;
        let mut lines = Builder::new();
        for value in vm.world.stack.iter().rev().take_while(|value| !value.is_marker()) {
            meter::work(1)?;
            lines.push_printed(value)?;
            lines.push('\n')?;
        }
        streams::print(vm, lines.finish()?.into())?;
        while vm.world.stack.pop_to_marker().is_some() {
            meter::tick(1)?;
        }
        Ok(())
    }

    /// Writes the top value and a line end, and keeps the value.
    ["peek"] "x -- x" .reach(Applicative).waits();
    fn peek(&mut vm) -> Result {
        let top = vm.world.stack.top().ok_or_else(|| underflow(1, 0, "stack"))?.clone();
        print_line(vm, top)
    }

    /// Writes the value with its type, and a line end.
    ["dump"] "x --" .reach(Applicative).closed().waits();
    fn dump(&mut vm, value: Value) -> Result {
        streams::println(vm, just_one(value)?.styled(Style::Dump)?.into())
    }

    /// Removes the top, as `drop` does.
    ["^"] "x --" .reach(Applicative).inline(Inline::Shuffle(&[]))
    example "1 2 ^" => "1";
    fn caret(_value: Value) {}

    /// Brings the bottom value to the top.
    ["rotate-left"] "--" .reach(Applicative)
    example "1 2 3 rotate-left" => "2 3 1";
    fn rotate_left(&mut vm) -> Result {
        needs_a_value(vm).map(|()| vm.world.stack.rotate_left())
    }

    /// Sends the top value to the bottom.
    ["rotate-right"] "--" .reach(Applicative)
    example "1 2 3 rotate-right" => "3 1 2";
    fn rotate_right(&mut vm) -> Result {
        needs_a_value(vm).map(|()| vm.world.stack.rotate_right())
    }

    /// Makes an empty stack with a generated name current.
    ["new-stack"] "--" .reach(Applicative)
    example "1 new-stack 2" => "2";
    fn new_stack(&mut vm) -> Result {
        vm.world.enter_anonymous()
    }

    /// Removes the current stack. An empty `main` replaces the only one.
    ["drop-stack"] "--" .reach(Applicative)
    example "1 new-stack 2 drop-stack" => "1";
    fn drop_stack(&mut vm) {
        vm.world.drop_current();
    }

    /// Makes the bottom stack of the stack of stacks current.
    ["stacks-rotate-left"] "--" .reach(Applicative)
    example "1 @b 2 @c stacks-rotate-left" => "1";
    fn stacks_rotate_left(&mut vm) -> Result {
        needs_two_stacks(vm).map(|()| vm.world.enter_next())
    }

    /// Sends the current stack to the bottom of the stack of stacks.
    ["stacks-rotate-right"] "--" .reach(Applicative)
    example "1 @b 2 @c stacks-rotate-right" => "2";
    fn stacks_rotate_right(&mut vm) -> Result {
        needs_two_stacks(vm).map(|()| vm.world.enter_previous())
    }

    /// Calls what a PTR names or runs a LAMBDA. Any other value is wrapped in a List.
    ["execute"] "x --" .reach(OnlyApplicative).inline(Inline::Execute);
    fn execute_or_wrap(&mut vm, value: Value) -> Result {
        match value.view() {
            View::Ptr(name) => execute::call(vm, name),
            View::Lambda(lambda) => Err(Cause::Run(lambda.clone()).into()),
            _ => vm.push(List::collect([just_one(value)])?),
        }
    }

    /// Runs the newest delayed call. With none, it moves values, top first, into the nearest List, or from above
    /// the nearest separator to a new stack.
    ["done"] "--" .reach(Applicative).inline(Inline::Done)
    example "list 1 2 done" => "[ 2 ::  1 :: ]" example "9 | 1 2 done" => "2 1";
    fn done(&mut vm) -> Result {
        let call = vm.world.calls.pop();
        let result = match &call {
            Some(call) => vm.call_delayed(&call.name),
            None => gather(vm),
        };
        result.inspect_err(|_| vm.delayed_at = Some(call.map_or(NOWHERE, |call| call.at)))
    }

    /// Closes the innermost lambda that a LAMBDA instruction opened.
    ["endlambda"] "--" .reach(Applicative);
    fn end_lambda() -> Result {
        Err(Kind::Value.fault("no lambda is open for `endlambda` to close").help("start one with a LAMBDA instruction"))
    }
}
