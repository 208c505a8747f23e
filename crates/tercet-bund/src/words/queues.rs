//! First-in-first-out queues inside one machine.

use super::declare::{Operand, words};
use crate::signal::Result;
use crate::value::{List, Map, Role, Text, Value};

/// Each queue as two Lists under its name, neither of which is kept empty.
#[derive(Clone)]
pub struct Queues {
    /// Oldest first.
    arriving: Map,
    /// Older than all of those, and oldest last.
    leaving: Map,
}

/// Appends to the List under a name, which may be new.
pub fn append(lists: &mut Map, name: Text, item: Value) -> Result {
    name.as_key().pay()?;
    let mut list = take(lists, &name)?.unwrap_or_default();
    let pushed = list.push(item);
    lists.insert(name.into(), list.into()).and(pushed)
}

/// Takes the List out from under a name, which must then be set or removed.
fn take(lists: &mut Map, name: &Text) -> Result<Option<List>> {
    lists.position(name.as_key()).map(|position| List::accept(lists.value_mut(position)?.take())).transpose()
}

impl Queues {
    fn oldest(&mut self, name: Text) -> Result<Option<Value>> {
        let mut list = match take(&mut self.leaving, &name)? {
            Some(list) => list,
            None => {
                let Some(arrived) = self.arriving.remove(name.as_key())? else { return Ok(None) };
                let mut list = List::accept(arrived)?;
                list.reverse().map(|()| list)?
            }
        };
        let oldest = list.pop();
        if list.is_empty() {
            self.leaving.remove(name.as_key())?;
        } else {
            self.leaving.insert(name.into(), list.into())?;
        }
        oldest
    }
}

words! {
    /// Adds x to the queue of that name.
    ["send.quick"] "name x --" .bench(S).closed()
    example ":jobs 1 send.quick :jobs recv" => "1";
    fn enqueue(&mut vm, name: Text, value: Value) -> Result {
        let queues = match &mut vm.world.queues {
            Some(queues) => queues,
            absent => absent.insert(Queues { arriving: Map::new(Role::Plain)?, leaving: Map::new(Role::Plain)? }),
        };
        append(&mut queues.arriving, name, value)
    }

    /// Adds x to the queue of that name, and leaves `true`.
    ["send"] "name x -- true" .bench(S).closed()
    example ":jobs 1 send" => "true";
    fn send(&mut vm, name: Text, value: Value) -> Result<bool> {
        enqueue(vm, name, value).map(|()| true)
    }

    /// Takes the oldest value from the queue of that name, or gives NODATA.
    ["recv"] "name -- x" .bench(S).closed()
    example ":jobs 1 send.quick :jobs 2 send.quick :jobs recv :jobs recv :jobs recv" => "1 2 NODATA";
    fn receive(&mut vm, name: Text) -> Result<Value> {
        name.as_key().pay()?;
        Ok(vm.world.queues.as_mut().map_or(Ok(None), |queues| queues.oldest(name))?.unwrap_or(Value::NODATA))
    }

    /// Whether the queue of that name holds something.
    ["bus.data"] "name -- b" .closed()
    example ":jobs bus.data :jobs 1 send.quick :jobs bus.data" => "false true";
    fn has_data(&mut vm, name: Text) -> Result<bool> {
        let name = name.as_key();
        name.pay()?;
        Ok(vm.world.queues.as_ref().is_some_and(|queues| queues.arriving.get(name).or(queues.leaving.get(name)).is_some()))
    }
}

crate::value::replicate!(Queues { arriving, leaving });
