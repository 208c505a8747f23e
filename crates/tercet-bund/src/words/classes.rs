//! The built-in classes. Each method is a Ptr to a word that has no name of its own.

use super::declare::{Operand, words};
use super::objects::{self, change_data, member, no_member};
use super::table::{built_in, part};
use super::{EntryId, convert, format, lists};
use crate::meter;
use crate::signal::{Kind, Result};
use crate::value::{Binding, Builder, List, Map, Name, Role, Text, Value};

/// The table of classes that a program starts with.
pub fn built_in_classes() -> Result<Map> {
    let mut table = Map::new(Role::Plain)?;
    let mut add = |name, parent: Option<&str>, methods: &[(&str, EntryId)]| {
        let mut class = objects::class()?;
        if let Some(parent) = parent {
            class.set_slot(".super", List::literal([Text::new(parent)?.into()].into_iter())?)?;
        }
        for &(slot, word) in methods {
            class.set_slot(slot, Name::pointer(Text::new(slot)?, Binding::Fixed(word))?)?;
        }
        objects::define(&mut table, Text::new(name)?, class)
    };
    add("Display", None, &[("format", part!(format_object)), ("display", part!(display_object))])?;
    let printing =
        [("str", part!(describe_object)), ("print", part!(print_object)), ("println", part!(println_object))];
    add("Printable", Some("Display"), &printing)?;
    add("Object", Some("Printable"), &[])?;
    add("Value", Some("Object"), &[(".init", part!(init_value))])?;
    add("Integer", Some("Value"), &[(".init", part!(init_integer))])?;
    add("Float", Some("Value"), &[(".init", part!(init_float))])?;
    add("Bool", Some("Value"), &[(".init", part!(init_bool))])?;
    add("List", Some("Value"), &[(".init", part!(init_list)), ("push", part!(push_item))])?;
    let intervals =
        [(".init", part!(init_intervals)), ("push", part!(push_interval)), ("overlap", part!(overlap))];
    add("Intervals", Some("List"), &intervals)?;
    Ok(table)
}

fn bounds(interval: &Value) -> Result<[f64; 2]> {
    let pair = interval.get::<List>().filter(|pair| pair.len() == 2);
    let bound = |index| f64::convert(pair?.get(index)?).ok();
    bound(0).zip(bound(1)).map(<[f64; 2]>::from).ok_or_else(|| {
        Kind::Value.fault(format!("an interval is two numbers, `[ low high ]`, not {}", interval.describe()))
    })
}

fn as_floats(interval: Value) -> Result<Value> {
    List::of(bounds(&interval)?.into_iter()).map(Value::from)
}

words! {
    /// `format` of Display.
    [] "o -- o s";
    fn format_object(&mut vm, object: Map) -> Result<(Map, Text)> {
        let template = member(&object, ".template")?.ok_or_else(|| no_member(".template"))?.printed()?;
        let text = format::expand(&template, |key| object.slot(key).cloned().map_or_else(|| format::pop_for(vm, key), Ok))?;
        Ok((object, text))
    }

    /// `display` of Display.
    [] "o -- o";
    fn display_object(&mut vm, object: Map) -> Result {
        let (object, text) = format_object(vm, object)?;
        vm.then_call([object.into(), text.into()], built_in("println"))
    }

    /// `str` of Printable.
    [] "o -- o s";
    fn describe_object(object: Map) -> Result<(Map, Text)> {
        let mut text = Builder::new();
        if let Some(data) = member(&object, ".data")? {
            text.push_printed(data)?;
        } else {
            text.push_str("Object(")?;
            object.slot(".class_name").map_or(Ok(()), |name| text.push_printed(name))?;
            text.push_str(")")?;
        }
        Ok((object, text.finish()?))
    }

    /// `print` of Printable.
    [] "o -- o";
    fn print_object(&mut vm, object: Map) -> Result {
        let (object, text) = describe_object(object)?;
        vm.then_call([object.into(), text.into()], built_in("print"))
    }

    /// `println` of Printable.
    [] "o -- o";
    fn println_object(&mut vm, object: Map) -> Result {
        let (object, text) = describe_object(object)?;
        vm.then_call([object.into(), text.into()], built_in("println"))
    }

    /// The constructor of Value.
    [] "x o -- o";
    fn init_value(data: Value, object: Map) -> Result<Map> {
        let mut object = object;
        object.set_slot(".data", data).map(|()| object)
    }

    /// The constructor of Integer.
    [] "o -- o";
    fn init_integer(object: Map) -> Result<Map> {
        change_data(object, |data| convert::to_integer(data).map(Value::from))
    }

    /// The constructor of Float.
    [] "o -- o";
    fn init_float(object: Map) -> Result<Map> {
        change_data(object, |data| convert::to_float(data).map(Value::from))
    }

    /// The constructor of Bool.
    [] "o -- o";
    fn init_bool(object: Map) -> Result<Map> {
        change_data(object, |data| convert::to_bool(data).map(Value::from))
    }

    /// The constructor of List.
    [] "o -- o";
    fn init_list(object: Map) -> Result<Map> {
        change_data(object, |data| convert::to_list(data).map(Value::from))
    }

    /// `push` of List.
    [] "x o -- o";
    fn push_item(item: Value, object: Map) -> Result<Map> {
        change_data(object, |data| lists::append(List::accept(data)?, item).map(Value::from))
    }

    /// The constructor of Intervals.
    [] "o -- o";
    fn init_intervals(object: Map) -> Result<Map> {
        change_data(object, |data| List::collect(List::accept(data)?.iter().map(as_floats)).map(Value::from))
    }

    /// `push` of Intervals.
    [] "interval o -- o";
    fn push_interval(interval: Value, object: Map) -> Result<Map> {
        push_item(as_floats(interval)?, object)
    }

    /// `overlap` of Intervals.
    [] "x o -- s";
    fn overlap(point: Value, object: Map) -> Result<Text> {
        let (point, mut least) = (convert::to_float(point)?, None);
        for interval in List::accept(objects::unwrap(object)?)?.iter() {
            meter::work(1)?;
            let found @ [low, high] = bounds(&interval)?;
            if (low..high).contains(&point) && least.is_none_or(|least| found < least) {
                least = Some(found);
            }
        }
        let least = least.ok_or_else(|| Kind::Value.fault(format!("no interval holds {point}")))?;
        let [low, high] = least.map(|bound| Value::from(bound).printed());
        Text::new(&[low?, high?].each_ref().map(|bound| bound.strip_suffix(".0").unwrap_or(bound)).join(".."))
    }
}
