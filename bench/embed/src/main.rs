//! Times Tercet's library beside Rhai and mlua, and weighs its machines. See `../README.md`.

mod heap;
mod with_lua;
mod with_rhai;
mod with_tercet;

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// How many times the guest's loop calls the host.
const TURNS: i64 = 1000;

#[derive(Serialize)]
struct Order {
    id: u64,
    country: String,
    member: bool,
    items: Vec<Item>,
}

#[derive(Serialize)]
struct Item {
    name: String,
    cents: i64,
    quantity: i64,
}

#[derive(Deserialize)]
struct Bill {
    cents: i64,
    ships_free: bool,
}

/// One library, with its program compiled and one machine ready.
trait Library {
    /// Makes a machine, has it work out a fee, and drops it.
    fn fee_on_new_machine(&mut self, amount: i64) -> Result<i64>;
    fn add(&mut self, a: i64, b: i64) -> Result<i64>;
    /// Folds the numbers below `turns` with [`mix`], in a loop of the guest's.
    fn fold(&mut self, turns: i64) -> Result<i64>;
    fn bill(&mut self, order: &Order) -> Result<Bill>;
}

/// The host's function.
fn mix(state: i64, number: i64) -> i64 {
    (state * 31 + number) & 0xFFFF
}

struct Task<'a> {
    name: &'static str,
    /// The operations in one run.
    operations: i64,
    expected: i64,
    run: &'a dyn Fn(&mut dyn Library) -> Result<i64>,
}

impl Task<'_> {
    /// Nanoseconds for each operation, over 20 ms.
    fn sample(&self, library: &mut dyn Library) -> Result<f64> {
        const BATCH: i64 = 64;
        let (started, mut runs) = (Instant::now(), 0);
        while started.elapsed() < Duration::from_millis(20) {
            for _ in 0..BATCH {
                assert_eq!((self.run)(library)?, self.expected, "{}", self.name);
            }
            runs += BATCH;
        }
        Ok(started.elapsed().as_nanos() as f64 / (runs * self.operations) as f64)
    }

    /// Each library's median. They take turns, so that a busy moment slows them all.
    fn time(&self, libraries: &mut [Box<dyn Library>; 3]) -> Result<[f64; 3]> {
        let mut samples: [Vec<f64>; 3] = Default::default();
        for _ in 0..21 {
            for (library, samples) in libraries.iter_mut().zip(&mut samples) {
                samples.push(self.sample(&mut **library)?);
            }
        }
        Ok(samples.map(|mut samples| {
            samples.sort_by(f64::total_cmp);
            samples[samples.len() / 2]
        }))
    }
}

fn main() -> Result<()> {
    let item = |(name, cents, quantity): (&str, _, _)| Item { name: name.into(), cents, quantity };
    let items = [("tea", 450, 2), ("a kettle of stainless steel", 3900, 1), ("cup", 700, 4)].map(item).into();
    let order = Order { id: 7, country: "DK".into(), member: true, items };
    let bill =
        |library: &mut dyn Library| library.bill(&order).map(|bill| bill.cents + i64::from(bill.ships_free));
    let tasks = [
        Task {
            name: "new machine, small rule",
            operations: 1,
            expected: 30,
            run: &|it| it.fee_on_new_machine(black_box(1500)),
        },
        Task { name: "host to word", operations: 1, expected: 42, run: &|it| it.add(black_box(40), 2) },
        Task {
            name: "word to host",
            operations: TURNS,
            expected: (0..TURNS).fold(0, mix),
            run: &|it| it.fold(TURNS),
        },
        Task { name: "rule over a struct", operations: 1, expected: 6841, run: &bill },
    ];
    let mut libraries: [Box<dyn Library>; 3] = [
        Box::new(with_tercet::Tercet::new()?),
        Box::new(with_rhai::Rhai::new()?),
        Box::new(with_lua::Mlua::new()?),
    ];

    println!("{:<24} {:>9} {:>9} {:>14} {:>7}", "nanoseconds", "Tercet", "Rhai", "mlua, Lua 5.4", "lead");
    let mut product = 1.0;
    for task in &tasks {
        let [tercet, rhai, lua] = task.time(&mut libraries)?;
        let lead = rhai.min(lua) / tercet;
        println!("{:<24} {tercet:>9.1} {rhai:>9.1} {lua:>14.1} {lead:>6.2}x", task.name);
        product *= lead;
    }
    println!(
        "geometric mean of the lead over the faster peer: {:.2}x\n",
        product.powf(1.0 / tasks.len() as f64)
    );
    with_tercet::weigh()
}
