//! Guests that wait for their host, and one that never ends, share one thread: `cargo run -p tercet --example tokio`.

use std::time::Duration;

use tercet::{Config, Program};

const SOURCE: &str = "
:basket { 0 swap { price + } loop } register
:spin { drop { true } for } register
";

/// Stands for a query to a database.
async fn price(item: String) -> usize {
    tokio::time::sleep(Duration::from_millis(20)).await;
    item.len()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::bund(SOURCE)?;
    let config = Config::new().timeout(Duration::from_millis(500)).word("price", price);
    let mut tasks = tokio::task::JoinSet::new();
    for (word, items) in [("spin", vec![]), ("basket", vec!["tea", "milk"]), ("basket", vec!["bread"])] {
        let mut sandbox = config.start(&program)?;
        tasks.spawn(async move { (word, sandbox.call_async::<u32>(word, (items,)).await) });
    }
    while let Some(task) = tasks.join_next().await {
        match task? {
            (word, Ok(total)) => println!("{word}: {total}"),
            (word, Err(error)) => println!("{word}: {error}"),
        }
    }
    Ok(())
}
