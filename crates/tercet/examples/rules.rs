//! Prices orders by a rule that somebody else wrote: `cargo run -p tercet --example rules`.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tercet::{Config, Program};

const RULE: &str = r#"
:price { :> order
  0.0 order :prices get { + } loop :> net
  order :country get tax.rate net * :> tax
  dict :net net set :tax tax set
} register
"#;

#[derive(Serialize)]
struct Order {
    country: &'static str,
    prices: Vec<f64>,
}

#[derive(Deserialize)]
struct Bill {
    net: f64,
    tax: f64,
}

fn tax_rate(country: String) -> Result<f64, String> {
    match country.as_str() {
        "DK" => Ok(0.25),
        "FR" => Ok(0.2),
        _ => Err(format!("no rate is known for {country}")),
    }
}

fn main() -> tercet::Result {
    let config = Config::new().memory(1 << 20).timeout(Duration::from_secs(1)).word("tax.rate", tax_rate);
    let mut sandbox = config.start(&Program::bund(RULE)?)?;
    for country in ["DK", "Atlantis", "FR"] {
        sandbox.set_fuel(10_000);
        match sandbox.call("price", (Order { country, prices: vec![40.0, 60.0] },)) {
            Ok(Bill { net, tax }) => println!("{country}: {net} + {tax}"),
            Err(error) => println!("{country}: {error}"),
        }
    }
    Ok(())
}
