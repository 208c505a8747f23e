//! Tercet, with fuel and memory limited. Its peers run with no limits.

use tercet::{Config, Program, Sandbox};

use crate::{Bill, Library, Order, Result, heap, mix};

const FEE: &str = ":fee { :> amount  1000 amount > { 50 amount / } { 25 } if.else } register";

const WORDS: &str = r#"
:add { + } register
:fold.all { 0 swap { mix } times } register
:bill { :> order
  0 order :items get { :> item  item :cents get item :quantity get * + } loop :> cents
  order :member get { 10 cents 9 * / := cents } if
  dict :cents cents set :ships_free  5000 cents >  order :country get "DK" == and  set
} register
"#;

pub struct Tercet {
    config: Config,
    fee: Program,
    sandbox: Sandbox,
}

fn config() -> Config {
    Config::new().fuel(1 << 50).memory(1 << 20).word("mix", mix)
}

impl Tercet {
    pub fn new() -> Result<Self> {
        Ok(Self {
            config: config(),
            fee: Program::bund(FEE)?,
            sandbox: config().start(&Program::bund(WORDS)?)?,
        })
    }
}

impl Library for Tercet {
    fn fee_on_new_machine(&mut self, amount: i64) -> Result<i64> {
        Ok(self.config.start(&self.fee)?.call("fee", (amount,))?)
    }

    fn add(&mut self, a: i64, b: i64) -> Result<i64> {
        Ok(self.sandbox.call("add", (a, b))?)
    }

    fn fold(&mut self, turns: i64) -> Result<i64> {
        Ok(self.sandbox.call("fold.all", (turns,))?)
    }

    fn bill(&mut self, order: &Order) -> Result<Bill> {
        Ok(self.sandbox.call("bill", (order,))?)
    }
}

/// Reports what an idle machine holds, and what stays behind as machines come and go.
pub fn weigh() -> Result<()> {
    let (config, program) = (config(), Program::bund(WORDS)?);
    let used = |turns: i64| -> Result<Box<Sandbox>> {
        let mut sandbox = Box::new(config.start(&program)?);
        sandbox.call::<i64>("fold.all", (turns,))?;
        Ok(sandbox)
    };
    // The program keeps its native code, so that is made before anything is weighed.
    const HOT: i64 = 500_000;
    used(HOT)?;
    for (state, turns) in [("after a short call", 3), ("after a call that ran natively", HOT)] {
        let before = heap::held();
        let _idle = used(turns)?;
        println!("heap bytes of an idle machine, {state}: {}", heap::held() - before);
    }
    let before = heap::held();
    for machines in 1..=100_000 {
        used(if machines % 1000 == 0 { HOT } else { 3 })?;
        if machines % 25_000 == 0 {
            let growth = heap::held() - before;
            println!("after {machines:>6} machines: heap {growth:+} bytes, resident {}", heap::resident());
        }
    }
    Ok(())
}
