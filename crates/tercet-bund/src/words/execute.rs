//! Running values, and catching what goes wrong.

use super::declare::Breaks::PassThrough;
use super::declare::{Operand, routines, words};
use super::table::part;
use super::{Inline, conditionals, control, maps, objects};
use crate::meter;
use crate::plain::Catcher;
use crate::signal::{Cause, Kind, Result, wrong_type};
use crate::value::{Binding, Key, Lambda, List, Map, Name, Role, Text, Value, View};
use crate::vm::Run;

/// Has the interpreter call what a Call or Ptr names.
pub fn call(vm: &mut Run<'_>, name: &Name) -> Result {
    match name.binding() {
        Binding::Fixed(word) => Err(Cause::Call(word).into()),
        Binding::Late | Binding::Delayed => vm.call(name.text()),
    }
}

fn fail(kind: Kind, message: Text) -> Result {
    meter::work_on_text(message.len())?;
    Err(kind.raised(message))
}

words! {
    /// Runs a Lambda, calls the word that a String, Ptr or Call names, executes each item of a List, or pops a
    /// key and executes a Map's entry. It also runs a Conditional, and pops a key and calls an OBJECT's method.
    ["execute", "!"] "x --" .bench(S).inline(Inline::Execute)
    example "2 { 3 * } !" => "6" example "2 3 :+ !" => "5" example "3 [ { 1 + } dup * ] !" => "16";
    fn execute(&mut vm, value: Value) -> Result {
        match value.view() {
            View::Lambda(lambda) => Err(Cause::Run(lambda.clone()).into()),
            View::Text(name) => vm.call(name),
            View::Call(name) | View::Ptr(name) => call(vm, name),
            View::List(_) => vm.then_call([value], part!(execute_each)),
            View::Map(map) if map.role() == Role::Conditional => conditionals::execute(vm, Map::accept(value)?),
            View::Map(map) if map.role() == Role::Object => {
                let key = Key::accept(vm.pop()?)?;
                objects::send(vm, &key, Map::accept(value)?)
            }
            View::Map(map) => {
                let entry = maps::get(map.clone(), Key::accept(vm.pop()?)?)?;
                vm.then_call([entry], part!(execute_next))
            }
            _ => Err(wrong_type("something to execute", &value)),
        }
    }

    /// `!` again, without recursion.
    [] "x --";
    fn execute_next(&mut vm, value: Value) -> Result {
        execute(vm, value)
    }

    /// Leaves the innermost loop. It must be a term of that loop's block.
    ["break"] "--" .control(PassThrough)
    example "9 { dup 2 == { break } if } times" => "0 1 2";
    fn misplaced_break() -> Result {
        Err(Kind::Syntax.fault("`break` works only as a term in the block of a loop"))
    }

    /// Faults with the kind `raise`, and x as printed for the message.
    ["raise"] "x --"
    example "{ :oops raise } try swap :context get" => "false oops";
    fn raise(value: Value) -> Result {
        fail(Kind::Raise, value.printed()?)
    }

    /// Faults with the kind `assert` and the message s, unless b is true.
    ["assert"] "b s --"
    example "true :fine assert { false :broken assert } try swap :context get" => "false broken";
    fn assert(holds: bool, message: Text) -> Result {
        if holds { Ok(()) } else { fail(Kind::Assert, message) }
    }

    /// What `try` returns to after a fault.
    [] "-- stack contexts" .closed().inline(Inline::Mark);
    fn mark(&mut vm) -> Result<(Text, i64)> {
        vm.world.name().as_key().pay()?;
        Ok((vm.world.name().clone(), vm.world.open_contexts() as i64))
    }

    /// The start of `isolate`.
    [] "args limits --";
    fn begin_isolation(&mut vm, arguments: List, limits: Map) -> Result {
        vm.isolate(&arguments, &limits)
    }

    /// The results of `isolate`.
    [] "all -- l";
    fn take_stack(&mut vm) -> Result<List> {
        List::collect(vm.world.stack.drain().map(Ok))
    }

    /// The end of `isolate`.
    [] "--";
    fn end_isolation(&mut vm) -> Result {
        vm.rejoin()
    }
}

routines! {
    /// `!` on a List.
    [] "l --";
    fn execute_each(code, List) {
        let list = code.bind()?;
        control::each(code, list, |code| code.word("!"))
    }

    /// Runs λ and leaves `true`, or after a fault the error and `false`. Nothing is rolled back.
    ["try"] "λ -- true, or λ -- error false"
    example "{ 1 } try" => "1 true" example "{ 0 1 / } try swap :kind get" => "false division";
    fn attempt(code, Lambda) {
        code.call(part!(mark))?;
        let (contexts, stack) = (code.bind()?, code.bind()?);
        code.catch(Catcher::Try([stack, contexts]), |code| code.run(0))?;
        // The mark must be read once more, or its locals would be emptied before a fault can use them.
        code.read(&[stack, contexts])?;
        code.bind().and(code.bind())?;
        code.push(true)
    }

    /// Runs λ on a new ring that holds only the items of args, within the `fuel` and `memory` of limits, and
    /// without the host's powers. It leaves the stack that λ ends with and `true`, or the error and `false`.
    ["isolate"] "args limits λ -- r b"
    example "[ 3 4 ] dict { + } isolate" => "[ 7 :: ] true"
    example "[ ] dict :fuel 99 set { { true } for } isolate swap :kind get" => "false fuel";
    fn isolate(code, List, Map, Lambda) {
        code.call(part!(begin_isolation))?;
        let mut results = 0;
        code.catch(Catcher::Isolate, |code| {
            code.run(0)?;
            code.call(part!(take_stack))?;
            code.bind().map(|slot| results = slot)
        })?;
        code.call(part!(end_isolation))?;
        code.read(&[results])?;
        code.push(true)
    }
}
