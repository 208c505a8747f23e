//! mlua on a vendored Lua 5.4. Functions are looked up once, and a new machine opens no library and loads bytecode.

use mlua::{Function, Lua, LuaOptions, LuaSerdeExt, StdLib};

use crate::{Bill, Library, Order, Result, mix};

const FEE: &str = "local amount = ...; if amount > 1000 then return amount // 50 else return 25 end";

const FUNCTIONS: &str = r#"
local mix = ...
local function add(a, b) return a + b end
local function fold(turns)
  local state = 0
  for number = 0, turns - 1 do state = mix(state, number) end
  return state
end
local function bill(order)
  local cents, items = 0, order.items
  for i = 1, #items do local item = items[i]; cents = cents + item.cents * item.quantity end
  if order.member then cents = cents * 9 // 10 end
  return { cents = cents, ships_free = cents > 5000 and order.country == "DK" }
end
return add, fold, bill
"#;

pub struct Mlua {
    fee: Vec<u8>,
    lua: Lua,
    add: Function,
    fold: Function,
    bill: Function,
}

impl Mlua {
    pub fn new() -> Result<Self> {
        let lua = Lua::new();
        let mix = lua.create_function(|_, (state, number)| Ok(mix(state, number)))?;
        let (add, fold, bill) = lua.load(FUNCTIONS).call(mix)?;
        Ok(Self { fee: lua.load(FEE).into_function()?.dump(true), lua, add, fold, bill })
    }
}

impl Library for Mlua {
    fn fee_on_new_machine(&mut self, amount: i64) -> Result<i64> {
        let lua = Lua::new_with(StdLib::NONE, LuaOptions::default())?;
        Ok(lua.load(&self.fee).call(amount)?)
    }

    fn add(&mut self, a: i64, b: i64) -> Result<i64> {
        Ok(self.add.call((a, b))?)
    }

    fn fold(&mut self, turns: i64) -> Result<i64> {
        Ok(self.fold.call(turns)?)
    }

    fn bill(&mut self, order: &Order) -> Result<Bill> {
        Ok(self.lua.from_value(self.bill.call(self.lua.to_value(order)?)?)?)
    }
}
