//! The command language, which every face accepts. A reply is a list of lines, and the face makes them printable.

use tercet::{Frame, Section};

use crate::points::{Breakpoint, Watch, parse_number};
use crate::target::Kind;
use crate::{Debugger, Halt, Motion, hecvm};

/// How many calls of a long chain `where` shows at each end.
const CHAIN_END: usize = 50;

const COMMANDS: [(&str, &str); 14] = [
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
    ("print NAME", "show a local, a var, a register or a global"),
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
        _ if name.is_empty() || name.starts_with('#') => Ok(Order::Say(Vec::new())),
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
        "print" if rest.is_empty() => Err("`print` needs a name; `state` shows all".into()),
        "print" => match value_of(debugger, rest, 0) {
            Some(value) => Ok(say(format!("{rest} = {value}"))),
            None => Err(format!("`{rest}` has no value here")),
        },
        "where" | "bt" => alone(Order::Say(chain(debugger))),
        "help" | "?" => Ok(Order::Say(help(debugger))),
        "quit" | "q" | "exit" => alone(Order::Quit),
        _ => Err(unknown(word, &name)),
    }
}

fn unknown(word: &str, name: &str) -> String {
    let known = COMMANDS.iter().filter_map(|(usage, _)| usage.split(' ').next());
    let nearest =
        known.map(|known| (strsim::jaro(known, name), known)).max_by(|one, other| one.0.total_cmp(&other.0));
    match nearest {
        Some((0.8.., known)) => format!("unknown command `{word}`; did you mean `{known}`?"),
        _ => format!("unknown command `{word}`; `help` lists them"),
    }
}

/// The value of a local of some `call`, counted from the innermost, or of a var, a register or a global.
pub fn value_of(debugger: &Debugger, name: &str, call: usize) -> Option<String> {
    let target = debugger.target();
    let Kind::Bund(machine) = target.kind() else {
        return target.probe(name).ok().map(|probe| target.reading(&probe));
    };
    let local = machine.locals(call).rows.into_iter().rfind(|(local, _)| local == name);
    local.map(|(_, value)| value).or_else(|| machine.var(name).pop())
}

fn describe(breakpoint: &Breakpoint) -> String {
    let place = match breakpoint.line {
        Some(line) if breakpoint.place == line.to_string() => format!("line {line}"),
        Some(line) => format!("{}, line {line}", breakpoint.place),
        None => breakpoint.place.clone(),
    };
    format!("breakpoint {} at {place}", breakpoint.id)
}

fn describe_watch(watch: &Watch) -> String {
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
                located(debugger, &Frame { name: None, place, address: next.address }),
                next.text
            )
        }
        None => format!("step {steps} at the end"),
    }
}

fn located(debugger: &Debugger, frame: &Frame) -> String {
    // As each machine's own listings and registers show it.
    let address = frame.address.map(|address| match debugger.target().kind() {
        Kind::Octopus(_) => format!("0x{address:02X}"),
        _ => address.to_string(),
    });
    match (&frame.place, address) {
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
        false => Some(format!(
            "#{depth} {} at {}",
            frame.name.as_deref().unwrap_or_default(),
            located(debugger, frame)
        )),
    };
    if frames.is_empty() {
        vec!["the program has ended".into()]
    } else {
        frames.iter().enumerate().filter_map(line).collect()
    }
}

fn state(debugger: &Debugger) -> Vec<String> {
    let (mut lines, mut empty) = (vec![position(debugger)], Vec::new());
    for Section { title, rows } in debugger.target().sections(usize::MAX) {
        if rows.is_empty() {
            empty.push(title);
            continue;
        }
        lines.push(format!("{title}:"));
        match title.as_str() {
            "registers" | "floats" | "doubles" => lines.extend(rows.chunks(4).map(side_by_side)),
            "memory" | "ports" => lines.extend(rows.chunk_by(|one, next| one.1 == next.1).map(merged)),
            _ => lines.extend(rows.chunks(1).map(side_by_side)),
        }
    }
    lines.extend((!empty.is_empty()).then(|| format!("empty: {}", empty.join(", "))));
    lines
}

fn side_by_side(rows: &[(String, String)]) -> String {
    let cells = rows.iter().map(|(name, value)| format!("  {:16}", format!("{name} = {value}")));
    String::from_iter(cells).trim_end().into()
}

/// One line for rows of memory that are all alike.
fn merged(rows: &[(String, String)]) -> String {
    match rows {
        [(first, bytes), .., (last, _)] => format!("  {first} = {bytes}  (each row to {last})"),
        _ => side_by_side(rows),
    }
}
