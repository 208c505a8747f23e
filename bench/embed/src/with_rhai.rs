//! Rhai. A new machine is a raw engine that shares the standard package and a compiled script.

use rhai::packages::{Package, StandardPackage};
use rhai::serde::{from_dynamic, to_dynamic};
use rhai::{AST, CallFnOptions, Dynamic, Engine, FuncArgs, Scope};

use crate::{Bill, Library, Order, Result, mix};

const FEE: &str = "fn fee(amount) { if amount > 1000 { amount / 50 } else { 25 } }";

const FUNCTIONS: &str = r#"
fn add(a, b) { a + b }
fn fold(turns) {
    let state = 0;
    for number in 0..turns { state = mix(state, number); }
    state
}
fn bill(order) {
    let cents = 0;
    for item in order.items { cents += item.cents * item.quantity; }
    if order.member { cents = cents * 9 / 10; }
    #{ cents: cents, ships_free: cents > 5000 && order.country == "DK" }
}
"#;

pub struct Rhai {
    package: StandardPackage,
    fee: AST,
    engine: Engine,
    functions: AST,
    scope: Scope<'static>,
}

/// Calls a function without running the script's statements first.
fn call<R: Clone + 'static>(
    engine: &Engine,
    scope: &mut Scope,
    script: &AST,
    name: &str,
    arguments: impl FuncArgs,
) -> Result<R> {
    Ok(engine.call_fn_with_options(CallFnOptions::new().eval_ast(false), scope, script, name, arguments)?)
}

impl Rhai {
    pub fn new() -> Result<Self> {
        let mut engine = Engine::new();
        engine.register_fn("mix", mix);
        let (fee, functions) = (engine.compile(FEE)?, engine.compile(FUNCTIONS)?);
        Ok(Self { package: StandardPackage::new(), fee, engine, functions, scope: Scope::new() })
    }

    fn call<R: Clone + 'static>(&mut self, name: &str, arguments: impl FuncArgs) -> Result<R> {
        call(&self.engine, &mut self.scope, &self.functions, name, arguments)
    }
}

impl Library for Rhai {
    fn fee_on_new_machine(&mut self, amount: i64) -> Result<i64> {
        let mut engine = Engine::new_raw();
        self.package.register_into_engine(&mut engine);
        call(&engine, &mut Scope::new(), &self.fee, "fee", (amount,))
    }

    fn add(&mut self, a: i64, b: i64) -> Result<i64> {
        self.call("add", (a, b))
    }

    fn fold(&mut self, turns: i64) -> Result<i64> {
        self.call("fold", (turns,))
    }

    fn bill(&mut self, order: &Order) -> Result<Bill> {
        Ok(from_dynamic(&self.call::<Dynamic>("bill", (to_dynamic(order)?,))?)?)
    }
}
