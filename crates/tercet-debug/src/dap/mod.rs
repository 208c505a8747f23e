//! The face that speaks the Debug Adapter Protocol on the standard streams. It has one thread, numbered 1.

mod breakpoints;
mod inspect;
mod wire;

use std::io;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::mpsc::{self, Receiver, TryRecvError};

use breakpoints::Wanted;
use inspect::Dialect;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tercet::{Interrupt, Stream, printable, status};
use wire::{Outbox, Request};

use crate::commands::{self, Order};
use crate::{Debugger, Halt, Launch, Motion};

/// The arguments of `launch`.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Configuration {
    pub program: PathBuf,
    #[serde(default)]
    pub args: Vec<String>,
    /// The file that is the program's standard input.
    pub input: Option<PathBuf>,
    #[serde(default)]
    stop_on_entry: bool,
    #[serde(default)]
    no_debug: bool,
}

/// Readies a program, whose host must wait under the interrupt, or says why not.
pub type Launcher<'a> = &'a dyn Fn(&Configuration, Interrupt) -> Result<Launch, String>;

type Reply = Result<Value, String>;

/// What follows the response to a request.
enum Then {
    Nothing,
    Initialized,
    Begin,
    Move(Motion),
    Terminated,
    Leave,
}

struct Server<'a> {
    launcher: Launcher<'a>,
    interrupt: Interrupt,
    outbox: Rc<Outbox>,
    dialect: Dialect,
    wanted: Wanted,
    session: Option<(Configuration, Debugger)>,
    is_configured: bool,
    /// Whether the client has been shown the fault that lies ahead, and now asks to go on all the same.
    is_giving_up: bool,
}

/// Serves one client, until it disconnects.
pub fn serve(launcher: Launcher<'_>) -> io::Result<()> {
    let (input, outbox) = wire::take_streams()?;
    let mut server = Server {
        launcher,
        interrupt: Interrupt::default(),
        outbox: Rc::new(outbox),
        dialect: Dialect::default(),
        wanted: Wanted::default(),
        session: None,
        is_configured: false,
        is_giving_up: false,
    };
    let requests = listen(io::BufReader::new(input), server.interrupt.clone())?;
    while !server.outbox.is_closed.get() {
        let is_moving = server.debugger().is_ok_and(|debugger| debugger.is_moving());
        let next = if is_moving { requests.try_recv() } else { requests.recv().map_err(TryRecvError::from) };
        match next {
            Ok(Ok(request)) if server.serve(&request) => {}
            Ok(Err(error)) => server.outbox.output("important", &(printable(&error) + "\n")),
            Err(TryRecvError::Empty) => server.poll(),
            Ok(Ok(_)) | Err(TryRecvError::Disconnected) => break,
        }
    }
    Ok(())
}

/// Reads requests on a thread, so that one can end a wait of the program's.
fn listen(
    mut input: impl io::BufRead + Send + 'static,
    interrupt: Interrupt,
) -> io::Result<Receiver<Result<Request, String>>> {
    let (sender, requests) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        while let Some(request) = wire::read(&mut input) {
            if request.as_ref().is_ok_and(|request| {
                matches!(&*request.command, "pause" | "restart" | "terminate" | "disconnect")
            }) {
                interrupt.cancel();
            }
            drop(sender.send(request));
        }
        interrupt.cancel();
    })?;
    Ok(requests)
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    let arguments = if arguments.is_null() { &json!({}) } else { arguments };
    T::deserialize(arguments).map_err(|error| format!("bad arguments: {error}"))
}

impl Server<'_> {
    fn debugger(&mut self) -> Result<&mut Debugger, String> {
        self.session
            .as_mut()
            .map(|(_, debugger)| debugger)
            .ok_or_else(|| "no program has been launched".into())
    }

    /// False once the client has left.
    fn serve(&mut self, request: &Request) -> bool {
        let mut then = Then::Nothing;
        let reply = self.answer(&request.command, &request.arguments, &mut then);
        self.outbox.respond(request, reply);
        match then {
            Then::Nothing => {}
            Then::Initialized => self.outbox.event("initialized", json!({})),
            Then::Begin => self.begin(),
            Then::Move(motion) => self.start(motion),
            Then::Terminated => self.outbox.event("terminated", json!({})),
            Then::Leave => return false,
        }
        true
    }

    fn answer(&mut self, command: &str, arguments: &Value, then: &mut Then) -> Reply {
        let mut moving = |motion| self.debugger().map(|_| Then::Move(motion));
        *then = match command {
            "stepIn" => moving(Motion::Step(1))?,
            "next" => moving(Motion::Next)?,
            "stepOut" => moving(Motion::Finish)?,
            "stepBack" => moving(Motion::Back(1))?,
            "continue" => moving(Motion::Continue)?,
            "reverseContinue" => moving(Motion::Rewind)?,
            "initialize" => {
                (self.dialect, *then) = (parse(arguments)?, Then::Initialized);
                return Ok(capabilities());
            }
            "launch" => self.launch(parse(arguments)?)?,
            "restart" => {
                let earlier = self.session.as_ref().map(|(configuration, _)| configuration.clone());
                let newer = arguments.get("arguments").map(parse).transpose()?;
                self.launch(newer.or(earlier).ok_or("no program has been launched")?)?
            }
            "configurationDone" if !std::mem::replace(&mut self.is_configured, true) => Then::Begin,
            "configurationDone" | "setExceptionBreakpoints" => Then::Nothing,
            "pause" => {
                // The start of a motion may have taken back the cancel that came with this request.
                self.debugger()?.history.interrupt().cancel();
                Then::Nothing
            }
            "terminate" => {
                self.session = None;
                Then::Terminated
            }
            "disconnect" => Then::Leave,
            "threads" => return Ok(json!({ "threads": [{ "id": 1, "name": "main" }] })),
            "evaluate" => return self.evaluate(arguments, then),
            "setBreakpoints"
            | "setFunctionBreakpoints"
            | "setInstructionBreakpoints"
            | "setDataBreakpoints" => {
                let session = self.session.as_mut().map(|(_, debugger)| debugger);
                return self.wanted.replace(command, arguments, session, self.dialect);
            }
            _ => {
                let answer =
                    inspect::answer(command).ok_or_else(|| format!("unknown request `{command}`"))?;
                let (configuration, debugger) =
                    self.session.as_ref().ok_or("no program has been launched")?;
                return answer(
                    &inspect::Inspector { debugger, program: &configuration.program, dialect: self.dialect },
                    arguments,
                );
            }
        };
        Ok(if command == "continue" { json!({ "allThreadsContinued": true }) } else { json!({}) })
    }

    fn launch(&mut self, configuration: Configuration) -> Result<Then, String> {
        self.interrupt.resume();
        let (launch, outbox) =
            ((self.launcher)(&configuration, self.interrupt.clone())?, self.outbox.clone());
        let screen = move |stream, text: String| {
            outbox.output(if stream == Stream::Output { "stdout" } else { "stderr" }, &text)
        };
        let mut debugger = launch.begin(None, Box::new(screen)).map_err(|stop| stop.to_string())?;
        for breakpoint in self.wanted.set_all(&mut debugger, self.dialect) {
            self.outbox.event("breakpoint", json!({ "reason": "changed", "breakpoint": breakpoint }));
        }
        self.session = Some((configuration, debugger));
        Ok(Then::Begin)
    }

    /// Starts the program, once it is both launched and configured.
    fn begin(&mut self) {
        let Some((configuration, debugger)) = self.session.as_ref().filter(|_| self.is_configured) else {
            return;
        };
        if configuration.no_debug {
            self.start(Motion::Step(u64::MAX));
        } else if configuration.stop_on_entry {
            self.halted(&Halt::Start);
        } else if let Some(halt) = debugger.points().hit(debugger.target()) {
            self.halted(&halt);
        } else {
            self.start(Motion::Continue);
        }
    }

    fn start(&mut self, motion: Motion) {
        if let Some((configuration, debugger)) = &mut self.session {
            self.is_giving_up =
                configuration.no_debug || motion == Motion::Continue && debugger.history.ending().is_some();
            debugger.start(motion);
        }
        // A step is over before the next request is looked at.
        self.poll();
    }

    fn poll(&mut self) {
        if let Some(halt) = self.debugger().ok().and_then(Debugger::poll) {
            self.halted(&halt);
        }
    }

    fn halted(&mut self, halt: &Halt) {
        if let Halt::Fault(stop) = halt {
            self.outbox.output("stderr", &stop.diagnostic().render(false));
        }
        let (reason, point) = match *halt {
            Halt::Finished(status) => return self.exited(status),
            Halt::Fault(ref stop) if self.is_giving_up => return self.exited(status::of_stop(stop)),
            Halt::Fault(_) => ("exception", None),
            Halt::Arrived => ("step", None),
            Halt::Start => ("entry", None),
            Halt::Breakpoint(id) => ("breakpoint", Some(id)),
            Halt::Trap => ("breakpoint", None),
            Halt::Change(id, _) => ("data breakpoint", Some(id)),
            Halt::Paused => ("pause", None),
        };
        let mut body = json!({ "reason": reason, "threadId": 1, "allThreadsStopped": true });
        if let Some(text) = commands::reason(halt) {
            body["text"] = printable(&text).into();
        }
        if let Some(id) = point.and_then(|point| self.wanted.id_of(point)) {
            body["hitBreakpointIds"] = json!([id]);
        }
        self.outbox.event("stopped", body);
    }

    fn exited(&self, status: u8) {
        self.outbox.event("exited", json!({ "exitCode": status }));
        self.outbox.event("terminated", json!({}));
    }

    /// Gives the value of a name, or in the editor's console obeys a command.
    fn evaluate(&mut self, arguments: &Value, then: &mut Then) -> Reply {
        let (debugger, text) =
            (self.debugger()?, arguments["expression"].as_str().ok_or("the expression is missing")?);
        let call = arguments["frameId"].as_u64().unwrap_or(1).saturating_sub(1) as usize;
        let lines = match commands::value_of(debugger, text.trim(), call) {
            Some(value) => vec![value],
            None if arguments["context"] != "repl" => return Err(format!("`{text}` has no value here")),
            None => {
                let (lines, next) = match commands::interpret(debugger, text)? {
                    Order::Say(lines) => (lines, Then::Nothing),
                    Order::Move(motion) => (Vec::new(), Then::Move(motion)),
                    Order::Trace(lines) => (lines, Then::Move(Motion::Step(1))),
                    Order::RunOn => (Vec::new(), Then::Move(Motion::Continue)),
                    Order::Quit => (Vec::new(), Then::Terminated),
                };
                if matches!(next, Then::Move(_)) {
                    self.outbox.event("continued", json!({ "threadId": 1 }));
                }
                *then = next;
                lines
            }
        };
        Ok(
            json!({ "result": Vec::from_iter(lines.iter().map(|line| printable(line))).join("\n"), "variablesReference": 0 }),
        )
    }
}

fn capabilities() -> Value {
    json!({
        "supportsConfigurationDoneRequest": true,
        "supportsStepBack": true,
        "supportsRestartRequest": true,
        "supportsTerminateRequest": true,
        "supportsFunctionBreakpoints": true,
        "supportsInstructionBreakpoints": true,
        "supportsDataBreakpoints": true,
        "supportsReadMemoryRequest": true,
        "supportsDisassembleRequest": true,
        "supportsEvaluateForHovers": true,
    })
}
