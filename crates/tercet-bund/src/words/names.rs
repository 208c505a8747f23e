//! Defining words and aliases, and asking about them.

use super::declare::{Operand, words};
use super::{code, lookup, objects};
use crate::meter;
use crate::signal::{Kind, Result, Signal, abridged, wrong_type};
use crate::value::{Lambda, Map, Role, Subtype, Text, Value};
use crate::vm::Run;

pub fn check_unprotected(name: &Text) -> Result {
    name.as_key().pay()?;
    if lookup(name).is_some_and(|word| word.entry().is_control()) {
        let message = format!("`{}` is a control word, and cannot be redefined", abridged(name));
        return Err(Kind::Protected.fault(message).help("choose another name"));
    }
    Ok(())
}

/// Makes a Lambda the word of that name.
pub fn define(vm: &mut Run<'_>, name: Text, lambda: Lambda) -> Result {
    check_unprotected(&name)?;
    vm.dictionary.set(&name, Some(lambda.into()))
}

/// The program's Lambda of that name or, as a String, the target of its alias.
fn meaning<T: Subtype + Clone>(vm: &Run<'_>, name: &Text) -> Result<Option<T>> {
    name.as_key().pay()?;
    Ok(vm.dictionary.meaning(name).and_then(Value::get).cloned())
}

/// Follows aliases from `name` until one is `wanted` or no alias.
fn follow(vm: &Run<'_>, mut name: Text, wanted: Option<&Text>) -> Result<Text> {
    while !wanted.map_or(Ok(false), |wanted| wanted.is_same(&name))?
        && let Some(target) = meaning(vm, &name)?
    {
        meter::work(1)?;
        name = target;
    }
    Ok(name)
}

fn forget<T: Subtype + Clone>(vm: &mut Run<'_>, name: &Text) -> Result {
    if meaning::<T>(vm, name)?.is_some() { vm.dictionary.set(name, None) } else { Ok(()) }
}

#[cold]
fn not_defined(kind: &str, name: &Text) -> Signal {
    Kind::Undefined.fault(format!("the program has no {kind} `{}`", abridged(name)))
}

words! {
    /// Defines a word, or a class if it is given a CLASS. It replaces an earlier definition of that name.
    ["register"] "name λ --" .closed()
    example ":square { dup * } register 9 square" => "81";
    fn register(&mut vm, name: Text, body: Value) -> Result {
        if !body.get::<Map>().is_some_and(|class| class.role() == Role::Class) {
            return define(vm, name, body.cast().map_err(|other| wrong_type("a Lambda or a CLASS", &other))?);
        }
        check_unprotected(&name)?;
        objects::define(objects::table(vm)?, name, Map::accept(body)?)
    }

    /// Removes the program's lambda and the class of that name, if there are any.
    ["unregister"] "name --" .closed()
    example ":dup { 0 } register :dup unregister 1 dup" => "1 1";
    fn unregister(&mut vm, name: Text) -> Result {
        objects::table(vm)?.remove(name.as_key())?;
        forget::<Lambda>(vm, &name)
    }

    /// Gives a word a second name. It replaces an earlier definition of that name.
    ["alias"] "old new --" .closed()
    example ":+ :plus alias 1 2 plus" => "3";
    fn alias(&mut vm, old: Text, new: Text) -> Result {
        check_unprotected(&new)?;
        if follow(vm, old.clone(), Some(&new))?.is_same(&new)? {
            let message = format!("`{}` would become an alias of itself", abridged(&new));
            return Err(Kind::Value.fault(message).help("the existing name comes first: `:old :new alias`"));
        }
        vm.dictionary.set(&new, Some(old.into()))
    }

    /// Removes the program's alias of that name, if there is one.
    ["unalias"] "name --" .closed()
    example ":+ :plus alias :plus unalias :plus ?word" => "false";
    fn unalias(&mut vm, name: Text) -> Result {
        forget::<Text>(vm, &name)
    }

    /// Whether the program has registered a lambda under that name.
    ["?lambda"] "name -- b" .closed()
    example ":f { } register :f ?lambda :dup ?lambda" => "true false";
    fn is_lambda(&mut vm, name: Text) -> Result<bool> {
        Ok(meaning::<Lambda>(vm, &name)?.is_some())
    }

    /// Whether the program has made that name an alias.
    ["?alias"] "name -- b" .closed()
    example ":+ :plus alias :plus ?alias" => "true";
    fn is_alias(&mut vm, name: Text) -> Result<bool> {
        Ok(meaning::<Text>(vm, &name)?.is_some())
    }

    /// Whether a built-in word has that name.
    ["?stdlib"] "name -- b"
    example ":dup ?stdlib" => "true";
    fn is_built_in(name: Text) -> Result<bool> {
        name.as_key().pay().map(|()| lookup(&name).is_some())
    }

    /// Whether the name is a lambda, an alias or a built-in word.
    ["?word"] "name -- b" .closed()
    example ":dup ?word :nothing ?word" => "true false";
    fn is_word(&mut vm, name: Text) -> Result<bool> {
        let is_hosted = vm.dictionary.hosted.index(&name).is_some();
        Ok(is_built_in(name.clone())? || is_hosted || vm.dictionary.meaning(&name).is_some())
    }

    /// The body of the program's lambda.
    ["lambda="] "name -- λ" .closed()
    example ":f { 1 } register :f lambda=" => "lambda[ 1 :: ]";
    fn body(&mut vm, name: Text) -> Result<Lambda> {
        meaning(vm, &name)?.ok_or_else(|| not_defined("lambda", &name))
    }

    /// The target of the program's alias.
    ["alias="] "name -- name" .closed()
    example ":+ :plus alias :plus alias=" => "+";
    fn target(&mut vm, name: Text) -> Result<Text> {
        meaning(vm, &name)?.ok_or_else(|| not_defined("alias", &name))
    }

    /// A Ptr to the word at the end of the program's aliases, which must exist.
    ["resolve"] "name -- Ptr" .closed()
    example ":+ :plus alias :plus resolve" => "`(+)";
    fn resolve(&mut vm, name: Text) -> Result<Value> {
        let name = follow(vm, name, None)?;
        vm.dictionary.resolve(&name)?;
        code::pointer(name)
    }
}
