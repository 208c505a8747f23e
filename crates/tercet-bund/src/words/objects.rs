//! Classes and objects. An object holds an object of each of its parents in the slot `.super`.

use super::conditionals::{self, optional};
use super::declare::{Operand, routines, words};
use super::table::part;
use super::{classes, control, execute};
use crate::meter::{self, Metered};
use crate::plain::Expansion;
use crate::signal::{Kind, Result, Signal, abridged, wrong_type};
use crate::value::{Items, Key, List, Map, Role, Tag, Text, Value, View};
use crate::vm::Run;

const PARENTS: &str = ".super";

const NEAR_ANCESTORS: usize = 8;

fn is_object(map: &Map) -> bool {
    map.role() == Role::Object
}

pub fn expect_object(map: &Map) -> Result {
    if is_object(map) { Ok(()) } else { Err(wrong_type("an OBJECT", map.as_ref())) }
}

/// The program's classes, which start as the built-in ones. Each is stored by [`define`].
#[inline]
pub fn table<'a>(vm: &'a mut Run<'_>) -> Result<&'a mut Map> {
    Ok(match &mut vm.classes {
        Some(table) => table,
        absent => absent.insert(classes::built_in_classes()?),
    })
}

/// Stores a class as a pair with its blank object, which all its objects share until they change.
pub fn define(table: &mut Map, name: Text, class: Map) -> Result {
    let mut blank = class.clone().in_role(Role::Object)?;
    blank.set_slot(".class_name", name.clone())?;
    table.insert(name.into(), List::literal([class.into(), blank.into()].into_iter())?.into()).map(drop)
}

/// The class of that name, and its blank object.
#[inline]
fn defined<'a>(table: &'a Map, name: &Key) -> Option<(&'a Map, &'a Map)> {
    match table.get(name)?.get::<List>()?.items() {
        Items::Values([class, blank]) => class.get().zip(blank.get()),
        _ => None,
    }
}

#[inline]
fn find_class<'a>(vm: &'a mut Run<'_>, name: &Text) -> Result<(&'a Map, &'a Map)> {
    name.as_key().pay()?;
    defined(table(vm)?, name.as_key()).ok_or_else(|| no_class(name))
}

#[cold]
fn no_class(name: &str) -> Signal {
    let name = abridged(name);
    Kind::Undefined
        .fault(format!("there is no class `{name}`"))
        .help(format!("store it first, as in `:{name} class register`"))
}

/// Nothing for a List of bare numbers. Callers stop at the first misfit, so storage makes no difference.
#[inline]
fn parents(map: &Map) -> &[Value] {
    match map.slot(PARENTS).and_then(Value::get).map(List::items) {
        Some(Items::Values(parents)) => parents,
        _ => &[],
    }
}

fn parent_names<'a>(classes: &'a Map, name: &Key) -> impl Iterator<Item = &'a Key> + use<'a> {
    let names = defined(classes, name).map_or(&[][..], |(class, _)| parents(class));
    names.iter().map_while(|name| name.get().map(Text::as_key))
}

/// Whether a walk of all its ancestors ends within so many visits, which proves that they form no cycle.
fn has_few_ancestors(classes: &Map, name: &Key, visits: &mut usize) -> Result<bool> {
    for parent in parent_names(classes, name) {
        let Some(left) = visits.checked_sub(1) else { return Ok(false) };
        *visits = left;
        parent.pay()?;
        if !has_few_ancestors(classes, parent, visits)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Refuses a class that is its own ancestor or descends from such a one, before any constructor runs.
fn check_ancestry(classes: &Map, name: &Key) -> Result {
    if has_few_ancestors(classes, name, &mut { NEAR_ANCESTORS })? {
        return Ok(());
    }
    let parents_of = |name| parent_names(classes, name);
    // For each class that was reached, whether it is still on the path.
    let (mut reached, mut path) = (Map::with_capacity(Role::Plain, 8)?, Metered::default());
    reached.insert(name.clone(), true.into())?;
    path.push((name, parents_of(name)))?;
    while let Some((child, rest)) = path.last_mut() {
        meter::work(1)?;
        let Some(parent) = rest.next() else {
            reached.insert(child.clone(), false.into())?;
            path.pop();
            continue;
        };
        parent.pay()?;
        match reached.get(parent).map(Value::view) {
            Some(View::Bool(true)) => {
                let name = abridged(&parent.as_ref().printed()?);
                return Err(Kind::Value.fault(format!("the class `{name}` is its own ancestor")));
            }
            Some(_) => {}
            None => {
                reached.insert(parent.clone(), true.into())?;
                path.push((parent, parents_of(parent)))?;
            }
        }
    }
    Ok(())
}

/// The objects above one that a search has reached, each with how many of its parents were entered.
type Path<'a> = Metered<(&'a Map, usize)>;

/// Looks in an object, and then in its parents depth first.
fn search<'a>(object: &'a Map, key: &Key, path: &mut Path<'a>) -> Result<Option<&'a Value>> {
    let mut next = Some(object);
    loop {
        if let Some(object) = next {
            key.pay()?;
            if let Some(found) = object.get(key) {
                return Ok(Some(found));
            }
            path.push((object, 0))?;
        }
        let Some((child, entered)) = path.last_mut() else { return Ok(None) };
        meter::work(1)?;
        next = parents(child).get(*entered).and_then(Value::get);
        *entered += 1;
        if next.is_none() {
            path.pop();
        }
    }
}

/// What [`search`] finds first, if that is in the object or in one of the few ancestors that cost no fuel to visit.
#[inline]
pub fn near_member<'a>(object: &'a Map, key: &Key) -> Option<&'a Value> {
    fn inherited<'a>(object: &'a Map, key: &Key, visits: &mut usize) -> Option<&'a Value> {
        for parent in parents(object) {
            *visits = visits.checked_sub(1)?;
            let Some(parent) = parent.get::<Map>() else { break };
            if let Some(found) = parent.get(key).or_else(|| inherited(parent, key, visits)) {
                return Some(found);
            }
        }
        None
    }
    is_object(object).then(|| object.get(key).or_else(|| inherited(object, key, &mut { NEAR_ANCESTORS })))?
}

/// A slot of an object or of one of its parents.
pub fn member<'a>(object: &'a Map, slot: &str) -> Result<Option<&'a Value>> {
    expect_object(object)?;
    search(object, Text::new(slot)?.as_key(), &mut Path::default())
}

#[cold]
pub fn no_member(slot: &str) -> Signal {
    Kind::Key.fault(format!("neither the object nor its parents have the slot `{slot}`"))
}

/// Replaces `.data` where it is found, in place if nothing else refers to the object.
pub fn change_data(mut object: Map, change: impl FnOnce(Value) -> Result<Value>) -> Result<Map> {
    expect_object(&object)?;
    let (data, mut path, mut route) = (Text::new(".data")?, Path::default(), Metered::default());
    search(&object, data.as_key(), &mut path)?.ok_or_else(|| no_member(&data))?;
    route.extend(path.into_iter().map(|(_, entered)| entered - 1))?;
    let mut children = Metered::default();
    for index in route.iter().copied() {
        let mut parents = List::accept(lift(&mut object, PARENTS)?)?;
        let parent = Map::accept(parents.lift(index)?)?;
        children.push((std::mem::replace(&mut object, parent), parents, index))?;
    }
    let changed = change(lift(&mut object, &data)?)?;
    object.set_slot(&data, changed)?;
    while let Some((mut child, mut parents, index)) = children.pop() {
        parents.set(index, object.into())?;
        child.set_slot(PARENTS, parents)?;
        object = child;
    }
    Ok(object)
}

/// Takes the value out of a slot, which must be set again.
fn lift(object: &mut Map, slot: &str) -> Result<Value> {
    let position = object.position(Text::new(slot)?.as_key()).ok_or_else(|| no_member(slot))?;
    Ok(object.value_mut(position)?.take())
}

/// `key object !`
pub fn send(vm: &mut Run<'_>, key: &Key, object: Map) -> Result {
    let near = (key.as_ref().tag() == Tag::Short).then(|| near_member(&object, key)).flatten();
    let found = if near.is_some() { near } else { search(&object, key, &mut Path::default())? };
    let Some(member) = found.cloned() else {
        let message = format!("the object has no method or field `{}`", abridged(&key.as_ref().printed()?));
        return Err(Kind::Undefined.fault(message).help("the name comes first: `:name object !`"));
    };
    vm.push(object)?;
    match member.view() {
        View::Lambda(_) | View::Ptr(_) => execute::execute(vm, member),
        _ => vm.push(member),
    }
}

/// Takes a blank object and the names of its parents, builds those, and runs its constructor.
fn initialise(code: &mut Expansion<'_, '_>) -> Result {
    let (names, object) = (code.bind()?, code.bind()?);
    control::transform(code, names, |code| code.call(part!(construct)))?;
    code.read(&[object])?;
    code.call(part!(adopt))?;
    code.assign(object)?;
    code.read(&[object])?;
    conditionals::run(code, object, ".init")?;
    code.read(&[object])?;
    code.call(part!(settle))
}

/// Builds an object of a built-in class around a value.
fn around(code: &mut Expansion<'_, '_>, value: impl Into<Value>, class: &str) -> Result {
    code.push(value)?;
    code.push(Text::short(class).expect("the names of built-in classes are short"))?;
    code.word("object")
}

words! {
    /// A class with no parents. `.super` lists their names, `.init` is the constructor, and `register` stores it.
    ["class"] "-- CLASS"
    example "class type" => "{ .super=[] :: } CLASS";
    fn class() -> Result<Map> {
        let mut class = Map::new(Role::Class)?;
        class.set_slot(PARENTS, List::default()).map(|()| class)
    }

    /// Whether there is a class of that name.
    ["?class"] "name -- b" .closed()
    example ":Object ?class :Dog ?class" => "true false";
    fn is_class(&mut vm, name: Text) -> Result<bool> {
        name.as_key().pay()?;
        Ok(table(vm)?.get(name.as_key()).is_some())
    }

    /// The class of that name.
    ["resolve.class"] "name -- CLASS" .closed()
    example ":Object resolve.class :.super get" => "[ Printable :: ]";
    fn resolve_class(&mut vm, name: Text) -> Result<Map> {
        find_class(vm, &name).map(|(class, _)| class.clone())
    }

    /// Whether x is an object. It keeps x.
    ["?object"] "x -- x b"
    example "True ?object nip 1 ?object" => "true 1 false";
    fn holds_object(value: Value) -> (Value, bool) {
        let found = value.get().is_some_and(is_object);
        (value, found)
    }

    /// The slot `.data` of an object, or of its parents.
    ["unwrap"] "o -- x"
    example ":12 :Integer object unwrap" => "12";
    fn unwrap(object: Map) -> Result<Value> {
        member(&object, ".data")?.cloned().ok_or_else(|| no_member(".data"))
    }

    /// As `unwrap`, but it keeps the object.
    ["is"] "o -- o x"
    example "True is nip" => "true";
    fn unwrap_keeping(object: Map) -> Result<(Map, Value)> {
        unwrap(object.clone()).map(|data| (object, data))
    }

    /// Replaces the slot `.data` where it is found.
    ["wrap"] "x o -- o"
    example "2 1 :Value object wrap unwrap" => "2";
    fn wrap(data: Value, object: Map) -> Result<Map> {
        change_data(object, |_| Ok(data))
    }

    /// Unwraps an object, and runs a Lambda or Ptr.
    ["#"] "o λ --" .bench(S.taking(0b01))
    example "21 :Value object { 2 * } #" => "42";
    fn with_data(&mut vm, object: Map, code: Value) -> Result {
        if !matches!(code.view(), View::Lambda(_) | View::Ptr(_)) {
            return Err(wrong_type("a Lambda or a Ptr", &code));
        }
        vm.push(unwrap(object)?)?;
        execute::execute(vm, code)
    }

    /// As `instantiate`, if no ancestor of the class is its own.
    [] "name -- o names" .closed();
    fn instantiate_with_care(&mut vm, name: Text) -> Result<(Map, List)> {
        let (object, names) = instantiate(vm, name.clone())?;
        if !names.is_empty() {
            check_ancestry(table(vm)?, name.as_key())?;
        }
        Ok((object, names))
    }

    /// A class as an object whose parents are still names.
    [] "name -- o names" .closed();
    fn instantiate(&mut vm, name: Text) -> Result<(Map, List)> {
        let (_, blank) = find_class(vm, &name)?;
        Ok((blank.clone(), optional(blank, PARENTS)?.unwrap_or_default()))
    }

    /// Puts the objects of its parents in the place of their names.
    [] "parents o -- o";
    fn adopt(parents: List, object: Map) -> Result<Map> {
        let mut object = object;
        if !parents.is_empty() || object.slot(PARENTS).is_none() {
            object.set_slot(PARENTS, parents)?;
        }
        Ok(object)
    }

    /// What a constructor has left on top if that is of the object's class, and otherwise the object.
    [] "o -- o";
    fn settle(&mut vm, before: Map) -> Result<Value> {
        let after = vm.world.stack.top().and_then(Value::get::<Map>).filter(|top| is_object(top));
        match after.and_then(|after| after.slot(".class_name").zip(before.slot(".class_name"))) {
            Some((class, expected)) if class.equals(expected)? => vm.pop(),
            _ => Ok(before.into()),
        }
    }
}

routines! {
    /// An object of that class. The constructors of its parents run first, and each may pop more.
    ["object"] "name -- OBJECT"
    example ":Dog class :sound :woof set register :sound :Dog object ! nip" => "woof";
    fn object(code, Text) {
        code.call(part!(instantiate_with_care))?;
        initialise(code)
    }

    /// `object`, for a class whose ancestry is sound.
    [] "name -- o";
    fn construct(code, Text) {
        code.call(part!(instantiate))?;
        initialise(code)
    }

    /// An object of the class Bool that holds true.
    ["True"] "-- o"
    example "True unwrap" => "true";
    fn true_object(code) {
        around(code, true, "Bool")
    }

    /// An object of the class Bool that holds false.
    ["False"] "-- o"
    example "False unwrap" => "false";
    fn false_object(code) {
        around(code, false, "Bool")
    }

    /// An empty object of the class List, whose method `push` appends.
    ["List"] "-- o"
    example "7 :push List ! unwrap" => "[ 7 :: ]";
    fn list_object(code) {
        around(code, List::default(), "List")
    }

    /// An empty object of the class Intervals. `push` adds `[ low high ]`, and `overlap` finds a number's interval.
    ["Intervals"] "-- o"
    example "2 :overlap [ 1 2.5 ] :push Intervals ! !" => "1..2.5";
    fn intervals_object(code) {
        around(code, List::default(), "Intervals")
    }
}
