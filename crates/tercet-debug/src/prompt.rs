//! The face that reads commands from standard input, a line each.

use std::cell::{Cell, RefCell};
use std::io::{self, IsTerminal, Write};
use std::rc::Rc;

use tercet::hec::register::{IP, TOP};
use tercet::host::{Grants, Input, System};
use tercet::{HostError, Interrupt, Limit, Stop, Stream, printable};

use crate::commands::{self, Order};
use crate::live::Feed;
use crate::target::Kind;
use crate::{Debugger, Halt, Launch, Motion, hecvm};

/// The longest command, and the most of a line that the program gets at one time.
const LONGEST_LINE: usize = 1 << 20;

/// Whose manners the prompt has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// The end of the commands is the end of the program.
    Tercet,
    /// The program reads the lines after the command that runs it, and runs on at their end.
    Hecvm,
}

/// Standard input, by lines.
struct Keyboard {
    system: System,
    input: Input,
}

impl Keyboard {
    /// With its line end. Empty at the end of input.
    fn line(&mut self) -> Result<Vec<u8>, HostError> {
        let end = |input: &Input| input.buffered().iter().position(|&byte| byte == b'\n').map(|at| at + 1);
        while end(&self.input).is_none()
            && self.input.buffered().len() < LONGEST_LINE
            && self.input.fill(&mut self.system, u64::MAX)?
        {}
        let line = self.input.buffered()[..end(&self.input).unwrap_or(self.input.buffered().len())].to_vec();
        self.input.consume(line.len());
        Ok(line)
    }
}

/// Standard output and error, which replies share with the program.
#[derive(Default)]
struct Printer {
    is_within_line: Cell<bool>,
    is_closed: Cell<bool>,
}

impl Printer {
    fn write(&self, stream: Stream, text: &str) {
        let sink: &mut dyn Write =
            if stream == Stream::Output { &mut io::stdout() } else { &mut io::stderr() };
        let failed = sink.write_all(text.as_bytes()).and_then(|()| sink.flush()).is_err();
        if stream == Stream::Output {
            self.is_within_line.set(!text.ends_with('\n'));
            self.is_closed.set(failed);
        }
    }

    fn say(&self, lines: &[String]) {
        if !lines.is_empty() {
            let start = String::from(if self.is_within_line.get() { "\n" } else { "" });
            self.write(
                Stream::Output,
                &lines.iter().fold(start, |text, line| text + &printable(line) + "\n"),
            );
        }
    }
}

struct Prompt {
    debugger: Debugger,
    printer: Rc<Printer>,
}

/// Obeys commands until they end. The result is the program's own if it ran on to its end, and otherwise 0.
pub fn run(launch: Launch, manner: Manner) -> Result<u8, Stop> {
    let interrupt = launch.system.interrupt().clone();
    let mut patient = interrupt.clone();
    patient.deadline = None;
    let system = System::new(patient, Grants::default(), Vec::new());
    let keyboard = Rc::new(RefCell::new(Keyboard { system, input: Input::default() }));
    let (printer, shared) = (Rc::new(Printer::default()), keyboard.clone());
    let feed = (manner == Manner::Hecvm).then(|| Box::new(move || shared.borrow_mut().line()) as Feed);
    let screen = printer.clone();
    let debugger = launch.begin(feed, Box::new(move |stream, text| screen.write(stream, &text)))?;
    Prompt { debugger, printer }.converse(&keyboard, &interrupt, manner)
}

impl Prompt {
    fn converse(
        &mut self,
        keyboard: &RefCell<Keyboard>,
        interrupt: &Interrupt,
        manner: Manner,
    ) -> Result<u8, Stop> {
        let is_typed = io::stdin().is_terminal();
        self.printer.say(&[commands::position(&self.debugger)]);
        while !self.printer.is_closed.get() {
            interrupt.resume();
            if is_typed {
                self.printer.write(Stream::Output, "debug> ");
            }
            let line = match keyboard.borrow_mut().line() {
                Err(HostError::Limit(Limit::Cancelled)) if is_typed => b"\n".into(),
                line => line?,
            };
            self.printer.is_within_line.update(|is_within| is_within && !is_typed);
            let order = match manner {
                Manner::Hecvm if line.is_empty() => return self.run_out(),
                Manner::Tercet if line.is_empty() => Order::Quit,
                _ => self.interpret(&line),
            };
            let halt = match &order {
                Order::Say(lines) => {
                    self.printer.say(lines);
                    continue;
                }
                Order::Move(motion) => self.travel(*motion)?,
                Order::Trace(lines) => {
                    self.printer.say(lines);
                    self.travel(Motion::Step(1))?
                }
                Order::RunOn => self.travel(Motion::Continue)?,
                Order::Quit => return self.outcome(manner),
            };
            match (order, self.debugger.target().kind(), &halt) {
                (Order::RunOn, _, &Halt::Finished(status)) if manner == Manner::Hecvm => return Ok(status),
                (Order::Trace(_), Kind::Hec(machine), _) => {
                    self.printer.say(&hecvm::registers(machine, IP..TOP + 1))
                }
                _ => {}
            }
            self.printer.say(&commands::report(&self.debugger, &halt));
        }
        Err(HostError::from(Limit::ClosedPipe).into())
    }

    fn interpret(&mut self, line: &[u8]) -> Order {
        let order = match str::from_utf8(line) {
            Ok(line) if line.starts_with(['{', '[']) => {
                Err("standard input is for commands; give the program its data with --input FILE".into())
            }
            Ok(line) => commands::interpret(&mut self.debugger, line),
            Err(_) => Err("this command is not UTF-8".into()),
        };
        order.unwrap_or_else(|error| Order::Say(vec![format!("error: {error}")]))
    }

    fn travel(&mut self, motion: Motion) -> Result<Halt, Stop> {
        self.debugger.start(motion);
        while !self.printer.is_closed.get() {
            if let Some(halt) = self.debugger.poll() {
                return Ok(halt);
            }
        }
        Err(HostError::from(Limit::ClosedPipe).into())
    }

    /// `hecvm` answers for the program, if that has ended.
    fn outcome(&self, manner: Manner) -> Result<u8, Stop> {
        match self.debugger.history.ending().filter(|_| manner == Manner::Hecvm) {
            Some(Halt::Finished(status)) => Ok(status),
            Some(Halt::Fault(stop)) => Err(stop),
            _ => Ok(0),
        }
    }

    fn run_out(&mut self) -> Result<u8, Stop> {
        match self.travel(Motion::Step(u64::MAX))? {
            Halt::Paused => Err(HostError::from(Limit::Cancelled).into()),
            _ => self.outcome(Manner::Hecvm),
        }
    }
}
