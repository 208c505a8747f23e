//! Words with no name: the parts of syntax and of control words.

use super::declare::{Operand, words};
use super::table::part;
use super::{EntryId, Inline, lists, maps, names};
use crate::meter;
use crate::signal::{Kind, Result, wrong_type};
use crate::term::NOWHERE;
use crate::value::{Builder, Key, Lambda, List, Map, Tag, Text, Value, View};
use crate::vm::Delayed;

/// Gives the assembler and the optimiser each of these parts, by a function named for its use.
macro_rules! parts {
    ($($getter:ident => $function:ident),* $(,)?) => {$(
        pub fn $getter() -> EntryId {
            part!($function)
        }
    )*};
}

parts! {
    enter => enter_stack,
    open_context => begin_context,
    close_context => end_context,
    collect => append_terms,
    close_lambda => name_lambda,
    delay => delay_applicative,
    misplaced => raise_syntax,
    use_module => load_module,
}

words! {
    /// `@name`
    [] "name --";
    fn enter_stack(&mut vm, name: Text) -> Result {
        vm.world.enter(&name)
    }

    /// `(`
    [] "--";
    fn begin_context(&mut vm) -> Result {
        vm.world.open_context()
    }

    /// `)`
    [] "--";
    fn end_context(&mut vm) -> Result {
        vm.world.close_context().map_or(Ok(()), |top| vm.world.bench.push(top))
    }

    /// `: terms ;`
    [] "target terms -- target";
    fn append_terms(&mut vm, terms: List) -> Result<Value> {
        let target = vm.pop()?;
        Ok(match target.tag() {
            Tag::Lambda => {
                let lambda = Lambda::accept(target)?;
                lambda.reopen(&lambda.code().terms, &[], &terms)?.into()
            }
            Tag::Short | Tag::Long => {
                let mut text = Builder::after(Text::accept(target)?);
                terms.iter().try_for_each(|term| meter::work(1).and_then(|()| text.push_printed(&term)))?;
                text.finish()?.into()
            }
            _ => {
                let mut list: List = target.cast().map_err(|other| wrong_type("a List, Lambda or String to collect into", &other))?;
                list.extend(&terms)?;
                list.into()
            }
        })
    }

    /// `endlambda` of the outermost lambda, which the reader has built.
    [] "name λ --";
    fn name_lambda(&mut vm, lambda: Lambda) -> Result {
        let name = vm.world.stack.pop().unwrap_or(Value::NONE);
        match name.view() {
            View::NoData => vm.push(lambda),
            View::Text(name) => names::define(vm, name.clone(), lambda),
            View::Ptr(name) => names::define(vm, name.text().clone(), lambda),
            _ => Err(Kind::Value
                .fault("`endlambda` finds no name for the lambda")
                .help("push a STRING, a PTR or a SEPARATOR before LAMBDA")),
        }
    }

    /// The shell's `push-call` of an applicative.
    [] "name --";
    fn delay_applicative(&mut vm, name: Text) -> Result {
        vm.world.calls.push(Delayed { name, at: NOWHERE })
    }

    /// A mistake in terms that were put together while running.
    [] "message --";
    fn raise_syntax(message: Text) -> Result {
        Err(Kind::Syntax.fault(message.as_str()))
    }

    /// The test of `do`.
    [] "-- b";
    fn is_empty(&mut vm) -> bool {
        vm.world.stack.is_empty()
    }

    /// The test of `*loop`.
    [] "-- b";
    fn reaches_marker(&mut vm) -> bool {
        vm.world.stack.is_empty() || vm.world.stack.pop_marker()
    }

    /// The end of `?move`.
    [] "x name --";
    fn push_to(&mut vm, value: Value, name: Text) -> Result {
        vm.world.stack_or_new(&name)?.push(value)
    }

    /// The start of `update`.
    [] "c key -- c position entry" .inline(Inline::Lift);
    fn lift(container: Value, key: Key) -> Result<(Value, i64, Value)> {
        match container.cast::<List>() {
            Ok(mut list) => {
                let position = i64::accept(key.into())?;
                let entry = list.lift(lists::index(position, &list)?)?;
                Ok((list.into(), position, entry))
            }
            Err(other) => {
                let mut map: Map = other.cast().map_err(|other| wrong_type("a List or a Map", &other))?;
                key.pay()?;
                let position = map.position(&key).ok_or_else(|| maps::missing(&key))?;
                let entry = map.value_mut(position)?.lift();
                Ok((map.into(), position as i64, entry))
            }
        }
    }

    /// The start of `update.or`.
    [] "m key default -- m position entry" .inline(Inline::LiftOr);
    fn lift_or(map: Map, key: Key, default: Value) -> Result<(Map, i64, Value)> {
        let mut map = map;
        key.pay()?;
        let (position, entry) = match map.position(&key) {
            Some(position) => (position, map.value_mut(position)?.lift()),
            None => (map.insert(key, Value::VACANT)?, default),
        };
        Ok((map, position as i64, entry))
    }

    /// The end of `update`, with the container and position that `lift` gave.
    [] "c position entry -- c" .inline(Inline::Restore);
    fn restore(container: Value, position: i64, entry: Value) -> Result<Value> {
        match container.cast::<Map>() {
            Ok(mut map) => {
                *map.value_mut(position as usize)? = entry;
                Ok(map.into())
            }
            Err(list) => lists::put(List::accept(list)?, position, entry).map(Value::from),
        }
    }
}
