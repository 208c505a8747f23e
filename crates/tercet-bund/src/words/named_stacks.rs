//! The ring of named stacks, and their vars.

use super::Inline;
use super::declare::words;
use super::lists::count;
use crate::signal::{Kind, Result, Signal, abridged, underflow};
use crate::value::{Map, Role, Text, Value};
use crate::vm::{Ring, Run};

#[cold]
fn empty(name: &Text) -> Signal {
    underflow(1, 0, &format!("stack `{}`", abridged(name)))
}

#[cold]
fn no_var(name: Text, stack: &Text) -> Signal {
    let (name, stack) = (abridged(&name), abridged(stack));
    Kind::Undefined
        .fault(format!("the stack `{stack}` has no var `{name}`"))
        .help(format!("set it first, as in `:{name} 0 var`; each stack has its own vars"))
}

fn pop_from(vm: &mut Run<'_>, name: &Text) -> Result<Value> {
    vm.world.stack_named(name)?.pop().ok_or_else(|| empty(name))
}

words! {
    /// The name of the current stack.
    ["current"] "-- name" .closed()
    example "current" => "main";
    fn current(&mut vm) -> Text {
        vm.world.name().clone()
    }

    /// Makes that stack current, and creates it if need be, as `@name` does.
    ["to_stack"] "name --"
    example "1 :other to_stack current" => "other";
    fn to_stack(&mut vm, name: Text) -> Result {
        vm.world.enter(&name)
    }

    /// Makes an existing stack current.
    ["to_current"] "name --"
    example "1 @other :main to_current" => "1";
    fn to_current(&mut vm, name: Text) -> Result {
        vm.world.stack_named(&name)?;
        vm.world.enter(&name)
    }

    /// Creates and enters the stack if it is missing. Otherwise it does nothing.
    ["ensure_stack", "stack"] "name --"
    example ":other stack :main stack current" => "other";
    fn ensure_stack(&mut vm, name: Text) -> Result {
        if stack_exists(vm, name.clone())? { Ok(()) } else { vm.world.enter(&name) }
    }

    /// Whether there is a stack of that name.
    ["stack_exists"] "name -- b" .closed()
    example ":main stack_exists :other stack_exists" => "true false";
    fn stack_exists(&mut vm, name: Text) -> Result<bool> {
        name.as_key().pay()?;
        Ok(vm.world.has_stack(&name))
    }

    /// Enters the next stack.
    ["stacks_left", "<-", "←"] "--"
    example "@a @b <- current" => "main";
    fn next_stack(&mut vm) {
        vm.world.enter_next();
    }

    /// Enters the previous stack.
    ["stacks_right", "->", "→"] "--"
    example "@a @b -> current" => "a";
    fn previous_stack(&mut vm) {
        vm.world.enter_previous();
    }

    /// Drops the current stack and its vars, and enters the previous one.
    ["drop_stack"] "--"
    example "1 @other 2 drop_stack" => "1";
    fn drop_stack(&mut vm) {
        vm.world.drop_current();
    }

    /// Moves the values to another stack one at a time, so that their order reverses.
    ["move"] "… name --"
    example "0 | 1 2 :other move @other" => "2 1";
    fn move_to(&mut vm, to: Text) -> Result {
        let from = current(vm);
        move_from(vm, to, from)
    }

    /// As `move`, between two named stacks.
    ["move_from"] "to from --"
    example "@other 1 2 @main :main :other move_from" => "2 1";
    fn move_from(&mut vm, to: Text, from: Text) -> Result {
        let source = vm.world.stack_named(&from)?;
        if to == from {
            let message = format!("cannot move values from the stack `{}` to itself", abridged(&to));
            return Err(Kind::Value.fault(message).help("name another stack"));
        }
        let values = source.fold()?;
        vm.world.stack_or_new(&to)?.extend(values.iter())
    }

    /// Moves the top of that stack to the workbench.
    ["return_from"] "name --"
    example "@other 1 @main :other return_from take" => "1";
    fn return_from(&mut vm, name: Text) -> Result {
        let top = pop_from(vm, &name)?;
        vm.world.bench.push(top)
    }

    /// Moves the top of the workbench to that stack.
    ["return_to"] "name --"
    example "1 . :other return_to @other" => "1";
    fn return_to(&mut vm, name: Text) -> Result {
        let top = super::stack::from_bench(vm)?;
        vm.world.stack_or_new(&name)?.push(top)
    }

    /// `drop` on that stack.
    ["drop_in"] "name --"
    example "1 2 @other :main drop_in @main" => "1";
    fn drop_in(&mut vm, name: Text) -> Result {
        pop_from(vm, &name).map(drop)
    }

    /// `clear` on that stack.
    ["clear_in"] "name --"
    example "1 2 @other :main clear_in @main 3" => "3";
    fn clear_in(&mut vm, name: Text) -> Result {
        vm.world.stack_named(&name).map(|stack| *stack = Ring::default())
    }

    /// `dup` on that stack.
    ["dup_one_in"] "name --"
    example "1 @other :main dup_one_in @main" => "1 1";
    fn dup_one_in(&mut vm, name: Text) -> Result {
        dup_many_in(vm, 1, name)
    }

    /// `dup_many` on that stack.
    ["dup_many_in"] "n name --"
    example "1 @other 2 :main dup_many_in @main" => "1 1 1";
    fn dup_many_in(&mut vm, copies: i64, name: Text) -> Result {
        let stack = vm.world.stack_named(&name)?;
        let top = stack.top().ok_or_else(|| empty(&name))?.clone();
        stack.extend(std::iter::repeat_n(top, count(copies)?))
    }

    /// `fold` on that stack.
    ["fold_stack"] "name --"
    example "1 2 @other :main fold_stack @main" => "[ 2 ::  1 :: ]";
    fn fold_stack(&mut vm, name: Text) -> Result {
        let stack = vm.world.stack_named(&name)?;
        stack.fold().and_then(|list| stack.push(list.into()))
    }

    /// `<--` on that stack.
    ["rotate_stack_left"] "name --"
    example "1 2 3 @other :main rotate_stack_left @main" => "2 3 1";
    fn rotate_stack_left(&mut vm, name: Text) -> Result {
        vm.world.stack_named(&name).map(Ring::rotate_left)
    }

    /// `-->` on that stack.
    ["rotate_stack_right"] "name --"
    example "1 2 3 @other :main rotate_stack_right @main" => "3 1 2";
    fn rotate_stack_right(&mut vm, name: Text) -> Result {
        vm.world.stack_named(&name).map(Ring::rotate_right)
    }

    /// Exchanges the top of that stack with the value n below it, counting round the ring.
    ["swap_in"] "n name --"
    example "1 2 3 @other 2 :main swap_in @main" => "3 2 1" example "1 2 3 4 :main swap_in" => "1 3 2";
    fn swap_in(&mut vm, depth: i64, name: Text) -> Result {
        let stack = vm.world.stack_named(&name)?;
        let depth = depth.checked_rem_euclid(stack.len() as i64).ok_or_else(|| empty(&name))?;
        stack.exchange_top(depth as usize);
        Ok(())
    }

    /// Does nothing. It is there for programs written for the original.
    ["clear_stacks", "drop_stacks"] "--" .inline(Inline::Shuffle(&[]))
    example "1 clear_stacks" => "1";
    fn clear_stacks() {}

    /// Sets a var of the current stack.
    ["var"] "name x --" .closed().inline(Inline::SetVar)
    example ":x 1 var :x var?" => "1";
    fn set_var(&mut vm, name: Text, value: Value) -> Result {
        name.as_key().pay()?;
        let vars = match vm.world.vars_to_change() {
            Some(vars) => vars,
            absent => absent.insert(Map::new(Role::Plain)?),
        };
        vars.insert(name.into(), value).map(drop)
    }

    /// The value of a var of the current stack. The var keeps its reference, so follow with `var-` to change a
    /// container in place.
    ["var?"] "name -- x" .closed().inline(Inline::GetVar)
    example ":x 1 var @other :x 2 var @main :x var?" => "1";
    fn get_var(&mut vm, name: Text) -> Result<Value> {
        name.as_key().pay()?;
        match vm.world.vars().as_ref().and_then(|vars| vars.get(name.as_key())) {
            Some(value) => Ok(value.clone()),
            None => Err(no_var(name, vm.world.name())),
        }
    }

    /// Removes a var of the current stack, if it is there.
    ["var-"] "name --" .closed()
    example ":x 1 var :x var- { :x var? } try nip" => "false";
    fn remove_var(&mut vm, name: Text) -> Result {
        name.as_key().pay()?;
        vm.world.vars_to_change().as_mut().map_or(Ok(()), |vars| vars.remove(name.as_key()).map(drop))
    }
}
