//! The command language, which every face accepts. A reply is a list of lines, and the face makes them printable.

use tercet::{Frame, Section};

use crate::points::parse_number;
use crate::target::Kind;
use crate::{Debugger, Halt, Motion, hecvm};

/// How many calls of a long chain `where` shows at each end.
const CHAIN_END: usize = 50;

const COMMANDS: [(&str, &str); 13] = [
    ("step [N]", "N steps forward"),
    ("back [N]", "N steps back"),
    ("next", "one step, over any call"),
    ("finish", "out of this call"),
    ("continue", "forward to a breakpoint, a watched change, a fault or the end"),
    ("rewind", "back to a breakpoint, a watched change or the start"),
    ("break [PLACE]", "stop at LINE, FILE:LINE, a word, a label or *ADDRESS; or list"),
    ("watch WHAT", "stop when a register, a var or *ADDRESS [BYTES] changes"),
    ("delete [N]", "delete breakpoint or watch N, or all"),
    ("state", "show the step count, the position and the machine"),
    ("where", "show the calls in progress"),
    ("help", "show this list"),
    ("quit", "end the program and the debugger"),
];

/// What a command leaves for the face to do.
pub enum Order {
    Say(Vec<String>),
    Move(Motion),
    /// HEC's `t`: says these lines and makes a step, after which it shows registers.
    Trace(Vec<String>),
    /// HEC's `q`: continues, and at the end leaves the debugger.
    RunOn,
    Quit,
}

pub fn help(debugger: &Debugger) -> Vec<String> {
    let letters = hecvm::COMMANDS.iter().filter(|_| matches!(debugger.target().kind(), Kind::Hec(_)));
    COMMANDS.iter().chain(letters).map(|(usage, meaning)| format!("{usage:15}{meaning}")).collect()
}

/// Does what can be done at once. The error says what is wrong with the command.
pub fn interpret(debugger: &mut Debugger, line: &str) -> Result<Order, String> {
    let line = line.trim_start_matches('\u{feff}').trim();
    let (word, rest) =
        line.split_once(char::is_whitespace).map_or((line, ""), |(word, rest)| (word, rest.trim()));
    let name = word.to_lowercase();
    if let Kind::Hec(machine) = debugger.target().kind()
        && let Some(order) = hecvm::interpret(machine, &name, rest)
    {
        return order;
    }
    let count = || if rest.is_empty() { Ok(1) } else { parse_number(rest) };
    let alone =
        |order| if rest.is_empty() { Ok(order) } else { Err(format!("`{word}` takes nothing after it")) };
    let say = |line| Order::Say(vec![line]);
    match name.as_str() {
        "" => Ok(Order::Say(Vec::new())),
        "step" | "s" => Ok(Order::Move(Motion::Step(count()?))),
        "back" => Ok(Order::Move(Motion::Back(count()?))),
        "next" | "n" => alone(Order::Move(Motion::Next)),
        "finish" => alone(Order::Move(Motion::Finish)),
        "continue" | "c" => alone(Order::Move(Motion::Continue)),
        "rewind" => alone(Order::Move(Motion::Rewind)),
        "break" | "b" | "watch" if rest.is_empty() => Ok(Order::Say(points(debugger))),
        "break" | "b" => {
            debugger.edit(|points, target| points.add_breakpoint(target, rest).map(describe).map(say))
        }
        "watch" => {
            debugger.edit(|points, target| points.add_watch(target, rest).map(describe_watch).map(say))
        }
        "delete" if rest.is_empty() => {
            debugger.edit(|points, _| points.delete(|_| true));
            Ok(say("deleted all breakpoints and watches".into()))
        }
        "delete" => match count()? {
            id if debugger.edit(|points, _| points.delete(|other| other as u64 == id)) => {
                Ok(say(format!("deleted {id}")))
            }
            id => Err(format!("there is no breakpoint or watch {id}")),
        },
        "state" => alone(Order::Say(state(debugger))),
        "where" | "bt" => alone(Order::Say(chain(debugger))),
        "help" | "?" => Ok(Order::Say(help(debugger))),
        "quit" | "q" | "exit" => alone(Order::Quit),
        _ => {
            let names = COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next());
            let near = names
                .map(|known| (likeness(known, &name), known))
                .max()
                .filter(|&(likeness, _)| likeness >= 3);
            let advice =
                near.map_or("`help` lists them".into(), |(_, known)| format!("did you mean `{known}`?"));
            Err(format!("unknown command `{word}`; {advice}"))
        }
    }
}

/// How many letters a mistyped word shares with a command that starts alike.
fn likeness(known: &str, typed: &str) -> usize {
    let shared = known.chars().filter(|&letter| typed.contains(letter)).count();
    if typed.starts_with(&known[..1]) { (2 * shared).saturating_sub(known.len().max(typed.len())) } else { 0 }
}

fn describe(breakpoint: &crate::points::Breakpoint) -> String {
    let place = match breakpoint.line {
        Some(line) if breakpoint.place == line.to_string() => format!("line {line}"),
        Some(line) => format!("{}, line {line}", breakpoint.place),
        None => breakpoint.place.clone(),
    };
    format!("breakpoint {} at {place}", breakpoint.id)
}

fn describe_watch(watch: &crate::points::Watch) -> String {
    format!("watch {} on {}, which is {}", watch.id, watch.name, watch.reading)
}

fn points(debugger: &Debugger) -> Vec<String> {
    let points = debugger.points();
    let lines: Vec<_> =
        points.breakpoints.iter().map(describe).chain(points.watches.iter().map(describe_watch)).collect();
    if lines.is_empty() { vec!["there are no breakpoints or watches".into()] } else { lines }
}

/// Why a motion ended, if that is worth a word.
pub fn reason(halt: &Halt) -> Option<String> {
    Some(match halt {
        Halt::Arrived => return None,
        Halt::Start => "at the start".into(),
        Halt::Breakpoint(id) => format!("breakpoint {id}"),
        Halt::Trap => "breakpoint: INT 3".into(),
        Halt::Change(id, change) => format!("watch {id}, {change}"),
        Halt::Paused => "paused".into(),
        Halt::Finished(status) => format!("the program has finished with status {status}"),
        Halt::Fault(stop) => format!("fault: {}: {}", stop.diagnostic().kind, stop.diagnostic().message),
    })
}

/// What to say after a motion.
pub fn report(debugger: &Debugger, halt: &Halt) -> Vec<String> {
    let mut lines = Vec::from_iter(reason(halt));
    if let Halt::Fault(stop) = halt {
        lines.extend(stop.diagnostic().help.iter().map(|help| format!("help: {help}")));
    }
    lines.push(position(debugger));
    lines
}

/// The step count, and the next instruction with its place.
pub fn position(debugger: &Debugger) -> String {
    let steps = debugger.steps();
    match debugger.target().machine().position() {
        Some(next) => {
            let place = next
                .place
                .or_else(|| debugger.target().machine().frames().into_iter().find_map(|frame| frame.place));
            format!(
                "step {steps} at {}: {}",
                located(&Frame { name: None, place, address: next.address }),
                next.text
            )
        }
        None => format!("step {steps} at the end"),
    }
}

fn located(frame: &Frame) -> String {
    match (&frame.place, frame.address) {
        (Some(place), Some(address)) => format!("{place}, address {address}"),
        (Some(place), None) => place.to_string(),
        (None, Some(address)) => format!("address {address}"),
        (None, None) => "code made while running".into(),
    }
}

/// The calls in progress, innermost first, each with a name.
pub fn frames(debugger: &Debugger) -> Vec<Frame> {
    let mut frames = debugger.target().machine().frames();
    let outermost = frames.len().saturating_sub(1);
    for (depth, frame) in frames.iter_mut().enumerate() {
        frame.name.get_or_insert_with(|| if depth == outermost { "<top>" } else { "<unnamed>" }.into());
    }
    frames
}

fn chain(debugger: &Debugger) -> Vec<String> {
    let frames = frames(debugger);
    let hidden = CHAIN_END..frames.len().saturating_sub(CHAIN_END);
    let line = |(depth, frame): (usize, &Frame)| match hidden.contains(&depth) {
        true => (depth == hidden.start).then(|| format!("… and {} more calls", hidden.len())),
        false => {
            Some(format!("#{depth} {} at {}", frame.name.as_deref().unwrap_or_default(), located(frame)))
        }
    };
    if frames.is_empty() {
        vec!["the program has ended".into()]
    } else {
        frames.iter().enumerate().filter_map(line).collect()
    }
}

fn state(debugger: &Debugger) -> Vec<String> {
    let mut lines = vec![position(debugger)];
    let is_bund = matches!(debugger.target().kind(), Kind::Bund(_));
    for Section { title, rows } in debugger.target().sections(usize::MAX) {
        lines.push(format!("{title}:{}", if rows.is_empty() { " empty" } else { "" }));
        let in_a_line =
            if !is_bund && matches!(title.as_str(), "registers" | "floats" | "doubles") { 4 } else { 1 };
        let cells = |rows: &[(String, String)]| {
            rows.iter()
                .map(|(name, value)| format!("  {:16}", format!("{name} = {value}")))
                .collect::<String>()
        };
        lines.extend(rows.chunks(in_a_line).map(|rows| cells(rows).trim_end().to_owned()));
    }
    lines
}
