//! Maps. A key is a String or an Integer.

use super::convert::to_dict;
use super::declare::{Operand, words};
use super::{Inline, arithmetic};
use crate::meter;
use crate::signal::{Kind, Result, Signal, underflow};
use crate::value::{Key, List, Map, Role, Value};
use crate::vm::Ring;

#[cold]
pub fn missing(key: &Key) -> Signal {
    Kind::Key
        .fault(format!("the Map has no entry for {}", key.as_ref().describe()))
        .help("`get.or` takes a default")
}

fn name_values(names: &List, values: &mut Ring, pile: &str) -> Result<Map> {
    let held = values.len();
    names.iter().try_fold(Map::with_capacity(Role::Plain, names.len())?, |map, name| {
        meter::work(1)?;
        set(map, Key::accept(name)?, values.pop().ok_or_else(|| underflow(names.len(), held, pile))?)
    })
}

words! {
    /// The entry under a key.
    ["get"] "m key -- x" .inline(Inline::Get)
    example "dict :a 1 set :a get" => "1";
    fn get(map: Map, key: Key) -> Result<Value> {
        key.pay()?;
        map.get(&key).cloned().ok_or_else(|| missing(&key))
    }

    /// The empty Map.
    ["dict", "config", "valuemap", "match"] "-- m" .inline(Inline::NewMap)
    example "dict" => "{}";
    fn dict() -> Result<Map> {
        Map::new(Role::Plain)
    }

    /// Sets an entry. An existing key keeps its place.
    ["set", ",", "∈"] "m key x -- m" .inline(Inline::Set)
    example "dict :a 1 set 2 :b set :a 3 set" => "{ a=3 ::  2=b :: }";
    fn set(map: Map, key: Key, value: Value) -> Result<Map> {
        let mut map = map;
        key.pay()?;
        map.insert(key, value)?;
        Ok(map)
    }

    /// The entry under a key, or the default if there is none.
    ["get.or"] "m key default -- x" .inline(Inline::GetOr)
    example "dict :a 0 get.or" => "0";
    fn get_or(map: Map, key: Key, default: Value) -> Result<Value> {
        key.pay()?;
        Ok(map.get(&key).cloned().unwrap_or(default))
    }

    /// Whether m is a Map that has the key. It keeps m.
    ["?key"] "m key -- m b" .inline(Inline::HasKey)
    example "dict :a ?key" => "{} false" example "7 :a ?key" => "7 false";
    fn has_key(map: Value, key: Key) -> Result<(Value, bool)> {
        key.pay()?;
        let found = map.get::<Map>().is_some_and(|map| map.position(&key).is_some());
        Ok((map, found))
    }

    /// As `get`, with the Map on top. It keeps the Map.
    ["get,"] "key m -- m x" .bench(S.giving(0b01))
    example ":a dict :a 1 set get," => "{ a=1 :: } 1" example "dict :a 1 set . :a get., take" => "1 { a=1 :: }";
    fn get_keeping(key: Key, map: Map) -> Result<(Map, Value)> {
        get(map.clone(), key).map(|value| (map, value))
    }

    /// As `set`, with the Map on top.
    ["set,"] "key x m -- m" .bench(W)
    example ":a 1 dict set," => "{ a=1 :: }" example "dict . :a 1 set., take" => "{ a=1 :: }";
    fn set_on_top(key: Key, value: Value, map: Map) -> Result<Map> {
        set(map, key, value)
    }

    /// Removes an entry, if it is there. The others keep their order.
    ["remove"] "m key -- m"
    example "dict :a 1 set :b 2 set :a remove" => "{ b=2 :: }";
    fn remove(map: Map, key: Key) -> Result<Map> {
        let mut map = map;
        key.pay()?;
        map.remove(&key)?;
        Ok(map)
    }

    /// The keys, in order.
    ["keys"] "m -- l"
    example "dict :a 1 set :b 2 set keys" => "[ a ::  b :: ]";
    fn keys(map: Map) -> Result<List> {
        List::collect_about(map.len(), map.iter().map(|(key, _)| Ok(key.clone().into())))
    }

    /// The values, in the order of their keys.
    ["values"] "m -- l"
    example "dict :a 1 set :b 2 set values" => "[ 1 ::  2 :: ]";
    fn values(map: Map) -> Result<List> {
        List::collect_about(map.len(), map.iter().map(|(_, value)| Ok(value.clone())))
    }

    /// Sets each entry of y in m, so y wins. A List y goes through `convert.to_dict`. If the top is no Map,
    /// this is `+`.
    ["merge", "++"] "y m -- m" .bench(W)
    example "dict :a 1 set dict :a 2 set :b 3 set merge" => "{ a=1 ::  b=3 :: }" example "1 2 ++" => "3";
    fn merge(y: Value, top: Value) -> Result<Value> {
        match top.cast::<Map>() {
            Ok(map) => to_dict(y)?.iter().try_fold(map, |map, (key, value)| {
                meter::work(1)?;
                set(map, key.clone(), value.clone())
            }).map(Value::from),
            Err(x) => arithmetic::add(y, x),
        }
    }

    /// Pops a value for each name in the List, and makes a Map of them. The first name gets the top.
    ["pull"] "values names -- m" .bench(W)
    example "1 2 [ :y :x ] pull" => "{ y=2 ::  x=1 :: }";
    fn pull(&mut vm, names: List) -> Result<Map> {
        name_values(&names, &mut vm.world.stack, "stack")
    }

    /// As `pull`, but the values come from the workbench.
    ["pull.workbench"] "names -- m" .bench(W)
    example "1 . [ :x ] pull.workbench" => "{ x=1 :: }";
    fn pull_workbench(&mut vm, names: List) -> Result<Map> {
        name_values(&names, &mut vm.world.bench, "workbench")
    }
}
