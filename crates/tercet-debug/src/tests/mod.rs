//! What the tests share: a host that counts its effects, and ways to start and drive the debugger.
//!
//! `TERCET_SEEDS` widens the search.

mod checkpoints;
mod commands;
mod generate;
mod walks;

use std::cell::RefCell;
use std::rc::Rc;

use tercet::{Format, Host, HostError, Interrupt, Limit, Limits, Options, Program, Reply, Request, Vm};

use crate::commands::{Order, interpret, report};
use crate::{Debugger, Halt, Motion};

/// All that has reached a host.
#[derive(Debug, Default, PartialEq)]
struct Effects {
    requests: i64,
    printed: Vec<u8>,
}

/// A host that never gives the same answer twice. It may be interrupted once, in the request of some number.
#[derive(Clone, Default)]
struct World(Rc<RefCell<Effects>>, Option<i64>);

impl Host for World {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        let mut effects = self.0.borrow_mut();
        match request {
            Request::Write(_, bytes) => effects.printed.extend(bytes),
            Request::Flush(_) => {}
            _ if self.1.take_if(|number| *number == effects.requests).is_some() => {
                return Err(Limit::Cancelled.into());
            }
            _ => effects.requests += 1,
        }
        Ok(match request {
            Request::Read | Request::Power(_) => Reply::Bytes(format!("{0}\n{0}", effects.requests).into()),
            Request::Now | Request::Random { .. } => Reply::Number(effects.requests * 1_234_567_891),
            Request::Interactive | Request::Verbosity => Reply::Number(0),
            _ => Reply::Done,
        })
    }
}

fn start(format: Format, text: &str, fuel: Option<u64>) -> Vm {
    let options = Options {
        limits: Limits { fuel, ..Limits::default() },
        jit: tercet::JitMode::Off,
        ..Options::default()
    };
    Program::load(format, "test", text.into())
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .start(&options)
        .unwrap()
}

fn debug(format: Format, text: &str, world: &World) -> Debugger {
    Debugger::new(start(format, text, None).engine(), Box::new(world.clone()), Interrupt::default()).unwrap()
}

impl Debugger {
    /// Makes a whole motion.
    fn travel(&mut self, motion: Motion) -> Halt {
        self.start(motion);
        std::iter::repeat_with(|| self.poll()).flatten().next().unwrap()
    }
}

/// The reply to a command, or the error.
fn say(debugger: &mut Debugger, command: &str) -> String {
    match interpret(debugger, command).unwrap_or_else(|error| Order::Say(vec![error])) {
        Order::Move(motion) => {
            let halt = debugger.travel(motion);
            report(debugger, &halt).join("\n")
        }
        Order::Say(lines) => lines.join("\n"),
        _ => unreachable!(),
    }
}

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("TERCET_SEEDS").map_or(16, |count| count.parse().unwrap())
}
