//! Fuel in instalments, and answers that come later.

use std::future::pending;
use std::time::Duration;

use tercet::hec::register::r;
use tercet::{Cause, Config, JitMode, Limit, Program, Result, Sandbox};
use tokio::task::yield_now;

use crate::start;

const BUND: &str = r#"
:fib { :> n  2 n < { n } { 1 n - fib  2 n - fib + } if.else } register
5 fib println
"word " 40 * dup println " " swap string.split sort len println
[ ] dict :fuel 60 set { { true } for } isolate drop :kind get println
[ 1 2 3 ] dict { twice } isolate println drop
{ 0 1 / } try drop :kind get println
[ 1 2 3 ] twice 50 0 list.new + len println
"#;

fn config() -> Config {
    Config::new().word("twice", |list: Vec<i64>| list.repeat(2))
}

/// Adds `instalment` at each pause, and gives the result and how much was added.
fn finish<R: serde::de::DeserializeOwned>(
    sandbox: &mut Sandbox,
    mut result: Result<R>,
    instalment: u64,
) -> (R, u64) {
    let mut added = 0;
    while let Err(error) = &result {
        assert!(error.can_resume() && error.limit() == Some(Limit::Fuel), "{error:?}");
        sandbox.add_fuel(instalment);
        (result, added) = (sandbox.resume(), added + instalment);
    }
    (result.unwrap(), added)
}

#[test]
fn instalments_of_any_size_give_the_same_output_and_total() {
    let programs = [
        Program::bund(BUND),
        Program::open("../../examples/hec/factorial.asm"),
        Program::open("../../examples/octopus/multiply.oct"),
    ];
    for program in programs.map(Result::unwrap) {
        let mut whole = config().start(&program).unwrap();
        whole.run().unwrap();
        let total = whole.usage().fuel;
        for (mode, fuel) in [JitMode::Off, JitMode::Always]
            .into_iter()
            .flat_map(|mode| (0..=total).map(move |fuel| (mode, fuel)))
        {
            let mut sandbox = config().jit(mode).fuel(fuel).start(&program).unwrap();
            let first = sandbox.run();
            assert_eq!(first.is_ok(), fuel == total);
            let (_, added) = finish(&mut sandbox, first, fuel.max(1));
            assert_eq!(
                (sandbox.output(), sandbox.usage().fuel),
                (whole.output(), total),
                "{program:?} {fuel}"
            );
            assert_eq!(sandbox.fuel(), Some(fuel + added - total));
        }
    }
}

#[test]
fn a_call_pauses_anywhere_even_before_its_word_is_defined() {
    let source = ":f { twice { 1 + } map } register";
    let totals = (0..80).map(|fuel| {
        let mut sandbox = start(&config().fuel(fuel), source);
        let first = sandbox.call::<Vec<i64>>("f", ([1, 2, 3],));
        assert_eq!(finish(&mut sandbox, first, 1).0, [2, 3, 4, 2, 3, 4]);
        sandbox.usage().fuel
    });
    assert_eq!(totals.collect::<std::collections::BTreeSet<_>>().len(), 1);

    let mut sandbox = start(&config().fuel(1), source);
    assert!(sandbox.call::<Vec<i64>>("f", ([1],)).unwrap_err().can_resume());
    sandbox.add_fuel(100);
    assert_eq!(sandbox.call("f", ([5],)), Ok([6, 6]));
}

#[test]
fn the_overdraft_bounds_one_word() {
    for (overdraft, can_resume) in [(900, false), (1000, true)] {
        let mut sandbox = start(&Config::new().fuel(10).overdraft(overdraft), "1000 0 list.new");
        assert_eq!(sandbox.run().unwrap_err().can_resume(), can_resume);
        assert!(sandbox.usage().fuel <= 10 + overdraft);
    }
}

/// A program for each machine that prints what the host answers to 21.
fn askers<F: Future<Output = u8> + Send + 'static>(answer: fn(u8) -> F) -> [Sandbox; 3] {
    let config = Config::new().word("ask", answer).input_port(40, move || answer(21)).async_interrupt(
        20,
        move |guest| Ok(answer(guest.register(r(2)) as u8)),
        |guest, byte| {
            guest.set_register(r(2), byte.into());
            Ok(())
        },
    );
    let programs = [
        Program::bund("21 ask print"),
        Program::hec("LBI $R2,21\nINT 20\nLBI $R1,20\nINT 0\nHALT"),
        Program::octopus("in [ 40 ], r0\nout r0, [ 19 ]"),
    ];
    programs.map(|program| config.start(&program.unwrap()).unwrap())
}

async fn double_later(byte: u8) -> u8 {
    yield_now().await;
    byte * 2
}

#[test]
fn a_wait_pauses_and_costs_no_fuel() {
    for (mut late, mut prompt) in askers(double_later).into_iter().zip(askers(|byte| async move { byte * 2 }))
    {
        let error = late.run().unwrap_err();
        assert_eq!((error.cause(), error.can_resume()), (Cause::Waiting, true));
        assert_eq!((late.resume(), prompt.run()), (Ok(0), Ok(0)));
        assert_eq!((&*late.output(), late.usage().fuel), ("42", prompt.usage().fuel));
    }
}

#[tokio::test]
async fn every_machine_awaits_its_host_in_a_task() {
    for mut sandbox in askers(double_later) {
        let task = tokio::spawn(async move { (sandbox.run_async().await, sandbox.take_output()) });
        assert_eq!(task.await.unwrap(), (Ok(0), b"42".into()));
    }
}

#[tokio::test]
async fn a_timeout_or_a_cancel_ends_a_wait_a_sleep_or_a_loop() {
    let others = ["3600 sleep", "{ true } for"].map(crate::sandbox);
    for mut sandbox in askers(|_| pending()).into_iter().chain(others) {
        sandbox.set_timeout(Duration::from_millis(10));
        assert_eq!(sandbox.run_async().await.unwrap_err().limit(), Some(Limit::Timeout));
        sandbox.set_timeout(None);
        // This runtime has one thread, so the task runs only if the guest yields.
        let canceller = sandbox.canceller();
        tokio::spawn(async move { canceller.cancel() });
        assert_eq!(sandbox.run_async().await.unwrap_err().limit(), Some(Limit::Cancelled));
    }
}

#[tokio::test]
async fn a_call_may_fail_sleep_or_be_dropped() {
    let config =
        Config::new().word("never", pending::<()>).word("parse", async |text: String| text.parse::<u8>());
    let mut sandbox = start(&config, ":lenient { 0.001 sleep { parse } try nip } register");
    let dropped = tokio::time::timeout(Duration::from_millis(1), sandbox.call_async::<()>("never", ())).await;
    assert!(dropped.is_err());
    assert_eq!(sandbox.call_async("lenient", ("x",)).await, Ok(false));
    assert_eq!(sandbox.call_async("parse", ("7",)).await, Ok(7));
}
