//! Maps. A key is a String or an Integer.

use super::Inline;
use super::declare::words;
use crate::signal::{Kind, Result, Signal};
use crate::value::{Key, Map, Value};

#[cold]
pub fn missing(key: &Key) -> Signal {
    Kind::Key
        .fault(format!("the Map has no entry for {}", key.as_ref().describe()))
        .help("`get.or` takes a default")
}

words! {
    /// The entry under a key.
    ["get"] "m key -- x" .inline(Inline::Get)
    example "dict :a 1 set :a get" => "1";
    fn get(map: Map, key: Key) -> Result<Value> {
        key.pay()?;
        map.get(&key).cloned().ok_or_else(|| missing(&key))
    }
}
