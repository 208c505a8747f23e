//! Conditionals: Maps whose `type` slot says what `!` does with the others.

use tercet_core::{MAX_NESTING, Stream, printable};

use super::declare::{Operand, routines, words};
use super::table::{built_in, part};
use super::{execute, format, names, objects};
use crate::plain::{Expansion, Slot};
use crate::signal::{Kind, Result, Signal, abridged};
use crate::term::nested;
use crate::value::{Binding, Builder, Key, Lambda, List, Map, Name, Role, Text, Value, View, pieces};
use crate::vm::Run;

/// A Conditional of this type, with the constructor's operand if it has one.
#[inline(always)]
pub fn conditional(kind: &str, name: Option<Text>) -> Result<Map> {
    let mut conditional = Map::new(Role::Conditional)?;
    conditional.set_slot("type", Text::new(kind)?)?;
    name.map_or(Ok(()), |name| conditional.set_slot("name", name))?;
    Ok(conditional)
}

/// A slot that may be missing, but must otherwise be a `T`.
#[inline(always)]
pub fn optional<T: Operand>(map: &Map, slot: &str) -> Result<Option<T>> {
    let Some(value) = map.slot(slot) else { return Ok(None) };
    T::convert(value.clone()).map(Some).map_err(|other| misfit(slot, T::ACCEPTS.name, &other))
}

#[cold]
fn misfit(slot: &str, wanted: &str, found: &Value) -> Signal {
    Kind::Type.fault(format!("the slot `{}` needs {wanted}, but holds {}", abridged(slot), found.describe()))
}

pub fn required<T: Operand>(map: &Map, slot: &str) -> Result<T> {
    optional(map, slot)?.ok_or_else(|| Kind::Key.fault(format!("there is no slot `{}`", abridged(slot))))
}

/// The Lambda or Ptr in a slot, unless the slot is missing.
#[inline(always)]
pub fn runnable(map: &Map, slot: &Text) -> Result<Option<Value>> {
    match map.get(slot.as_key()) {
        None => Ok(None),
        Some(code) if matches!(code.view(), View::Lambda(_) | View::Ptr(_)) => Ok(Some(code.clone())),
        Some(other) => Err(misfit(slot, Lambda::ACCEPTS.name, other)),
    }
}

/// Runs a slot of the Map in a local.
pub fn run(code: &mut Expansion<'_, '_>, map: Slot, slot: &str) -> Result {
    code.read(&[map])?;
    code.push(Text::short(slot).expect("the names of slots are short"))?;
    code.call(part!(run_slot))
}

fn suffixed(key: &Text, suffix: &str) -> Result<Text> {
    let mut key = key.clone();
    key.push_str(suffix).map(|()| key)
}

/// A term that calls a built-in word, whatever the program defines.
fn fixed_call(name: &str) -> Result<Value> {
    Name::call(Text::new(name)?, Binding::Fixed(built_in(name))).map(Value::from)
}

fn register_curried(vm: &mut Run<'_>, curry: &Map) -> Result {
    let mut data: List = optional(curry, "data")?.unwrap_or_default();
    data.reverse()?;
    let mut terms = List::literal([data.into(), fixed_call("unfold")?].into_iter())?;
    if let Some(body) = runnable(curry, &Text::new("lambda")?)? {
        terms.push(body)?;
        terms.push(fixed_call("!")?)?;
    }
    names::define(vm, required(curry, "name")?, Lambda::of_terms(&terms)?)
}

fn fill_in(vm: &mut Run<'_>, slots: &Map, template: &str, depth: usize) -> Result<Text> {
    format::expand(template, |key| match slots.slot(key).map(|value| (value, value.view())) {
        Some((_, View::Text(_))) if depth >= slots.len().min(MAX_NESTING) => Err(Kind::Value.fault(format!(
            "the slot `{}` leads back to itself, or its nesting is deeper than {MAX_NESTING}",
            abridged(key)
        ))),
        Some((_, View::Text(inner))) => nested(|| fill_in(vm, slots, inner, depth + 1)).map(Value::from),
        Some((value, _)) => Ok(value.clone()),
        None => format::pop_for(vm, key),
    })
}

fn push_message(vm: &mut Run<'_>, messages: &Map) -> Result {
    let key = Text::accept(vm.pop()?)?;
    let template: Value = match optional(messages, &suffixed(&key, ".en-US")?)? {
        Some(template) => template,
        None => required(messages, &key)?,
    };
    let message = fill_in(vm, messages, &template.printed()?, 0)?;
    vm.push(message)
}

fn type_of(conditional: &Map) -> &str {
    conditional.slot("type").and_then(Value::get).map_or("", Text::as_str)
}

/// `!` on a Conditional.
pub fn execute(vm: &mut Run<'_>, conditional: Map) -> Result {
    let routine = match type_of(&conditional) {
        "through" => return run_slot(vm, conditional, Text::new("run")?),
        "curry" => return register_curried(vm, &conditional),
        "fmt" => return push_message(vm, &conditional),
        "ifthenelse" => part!(choose_slot),
        "tryexcept" => part!(try_slot),
        "error" => part!(run_error),
        "context" => part!(run_in_context),
        "csv" => part!(run_table),
        other => {
            return Err(Kind::Value
                .fault(format!("no Conditional has the type {:?}", abridged(other)))
                .help("the types are through, ifthenelse, tryexcept, error, curry, context, fmt and csv"));
        }
    };
    vm.then_call([conditional.into()], routine)
}

words! {
    /// A Conditional on which `!` runs the slot `run`.
    ["conditional", "?"] "-- m"
    example "? :run { 1 } set !" => "1";
    fn through() -> Result<Map> {
        conditional("through", None)
    }

    /// A Conditional on which `!` runs the slot `if`, pops a Bool, and runs `then` or `else`.
    ["?ifthenelse"] "-- m"
    example "?ifthenelse :if { false } set :then { 1 } set :else { 2 } set !" => "2";
    fn if_then_else() -> Result<Map> {
        conditional("ifthenelse", None)
    }

    /// A Conditional on which `!` runs the slot `try`. After a fault it pushes the error, and runs `except` and
    /// then `recovery`.
    ["?try"] "-- m"
    example "?try :try { 0 1 / } set :except { :kind get } set !" => "division";
    fn try_except() -> Result<Map> {
        conditional("tryexcept", None)
    }

    /// A Conditional on which `!` reports the slot `context` on standard error, and runs `associated`.
    ["?error"] "-- m"
    example "?error :context :oops set :associated { 1 } set !" => "1";
    fn error() -> Result<Map> {
        conditional("error", None)
    }

    /// A Conditional on which `!` registers a word. That pushes the List in the slot `data`, first item on top,
    /// and runs `lambda`.
    ["curry"] "name -- m"
    example ":double curry :data [ 2 ] set :lambda { * } set ! 21 double" => "42";
    fn curry(name: Text) -> Result<Map> {
        conditional("curry", Some(name))
    }

    /// A Conditional on which `!` pops a key K, and runs the slots `K.pre`, `K` and `K.post` on the named stack.
    ["context"] "name -- m"
    example ":job :other context :job { current . } set ! take current" => "other main";
    fn context(name: Text) -> Result<Map> {
        conditional("context", Some(name))
    }

    /// A Conditional on which `!` pops a key K, and expands the slot `K.en-US` or `K` as `format` does. A
    /// placeholder that names a slot takes that slot.
    ["fmt"] "-- m"
    example r#"3 :line fmt :line "{who} has {n}" set :who :Ann set !"# => "Ann has 3";
    fn messages() -> Result<Map> {
        conditional("fmt", None)
    }

    /// Calls the `display` of an OBJECT, prints what a `fmt` Conditional gives, and otherwise is `println`.
    ["display"] "x --"
    example "1 :line fmt :line :hello set display" => "1";
    fn display(&mut vm, value: Value) -> Result {
        match value.cast::<Map>() {
            Ok(object) if object.role() == Role::Object => objects::send(vm, Text::new("display")?.as_key(), object),
            Ok(messages) if messages.role() == Role::Conditional && type_of(&messages) == "fmt" => {
                push_message(vm, &messages)?;
                vm.then_call([], built_in("println"))
            }
            Ok(map) => vm.then_call([map.into()], built_in("println")),
            Err(other) => vm.then_call([other], built_in("println")),
        }
    }

    /// Runs a slot, unless it is missing.
    [] "m slot --";
    fn run_slot(&mut vm, map: Map, slot: Text) -> Result {
        runnable(&map, &slot)?.map_or(Ok(()), |code| execute::execute(vm, code))
    }

    /// The slot `try` as the operand of the word `try`.
    [] "m -- λ";
    fn tried(conditional: Map) -> Result<Lambda> {
        match runnable(&conditional, &Text::new("try")?)?.map(Value::cast) {
            Some(Ok(lambda)) => Ok(lambda),
            Some(Err(pointer)) => Lambda::of_terms(&List::literal([pointer, fixed_call("!")?].into_iter())?),
            None => Lambda::of_terms(&List::default()),
        }
    }

    /// Gives a caught error the `associated` of its `?try`.
    [] "error m -- error";
    fn associate(error: Map, conditional: Map) -> Result<Map> {
        let mut error = error;
        conditional.slot("associated").map_or(Ok(()), |code| error.set_slot("associated", code.clone()))?;
        Ok(error)
    }

    /// Writes an error's `context`, if it has one, to standard error.
    [] "error --" .closed().waits();
    fn report_error(&mut vm, error: Map) -> Result {
        let Some(context) = error.slot("context") else { return Ok(()) };
        let mut line = Builder::after(Text::new("error: ")?);
        pieces(&context.printed()?).try_for_each(|piece| line.push_str(&printable(piece?)))?;
        vm.write(Stream::Error, &line.finish()?, "\n")
    }

    /// Enters the stack of a `context`, and gives the one that was current and what to run.
    [] "key m -- name l";
    fn begin_job(&mut vm, key: Key, context: Map) -> Result<(Text, List)> {
        let (key, outer) = (key.as_ref().printed()?, vm.world.name().clone());
        let mut steps = List::default();
        for suffix in [".pre", "", ".post"] {
            runnable(&context, &suffixed(&key, suffix)?)?.map_or(Ok(()), |step| steps.push(step))?;
        }
        vm.world.enter(&required(&context, "name")?)?;
        Ok((outer, steps))
    }

    /// Goes back to a stack, if it still exists.
    [] "name --";
    fn end_job(&mut vm, outer: Text) -> Result {
        outer.as_key().pay().map(|()| vm.world.return_to(&outer))
    }
}

routines! {
    /// `!` on `?ifthenelse`.
    [] "m --";
    fn choose_slot(code, Map) {
        let slots = code.bind()?;
        run(code, slots, "if")?;
        code.either(true, |code| run(code, slots, "then"), |code| run(code, slots, "else"))
    }

    /// `!` on `?try`.
    [] "m --";
    fn try_slot(code, Map) {
        let slots = code.bind()?;
        code.read(&[slots])?;
        code.call(part!(tried))?;
        code.word("try")?;
        code.only_if(false, |code| {
            code.read(&[slots])?;
            code.call(part!(associate))?;
            run(code, slots, "except")?;
            run(code, slots, "recovery")
        })
    }

    /// `!` on `?error`.
    [] "m --";
    fn run_error(code, Map) {
        let slots = code.bind()?;
        code.read(&[slots])?;
        code.call(part!(report_error))?;
        run(code, slots, "associated")
    }

    /// `!` on `context`.
    [] "key m --";
    fn run_in_context(code, Key, Map) {
        code.call(part!(begin_job))?;
        let (steps, outer) = (code.bind()?, code.bind()?);
        code.read(&[steps])?;
        code.word("!")?;
        code.read(&[outer])?;
        code.call(part!(end_job))
    }
}
