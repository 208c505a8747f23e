//! The one- and two-letter commands of the debugger in `hecvm`. Ranges include both ends.

use tercet::Inspect;
use tercet::hec::register::{self, FP, File, IP, TOP};
use tercet::hec::{Hec, Kind, Symbols};

use crate::commands::Order;
use crate::points::parse_number;
use crate::target::Target;

pub const COMMANDS: [(&str, &str); 8] = [
    ("t", "run one instruction, and show it and the first registers"),
    ("q", "run on, until INT 3 or the end"),
    ("ri, rf, rd", "show the integer, float or double registers"),
    ("d FROM TO", "show these bytes of memory, as in `d $SP $TOP`"),
    ("s FROM TO WORD", "show where WORD starts in them"),
    ("p", "show the current procedure"),
    ("l NAME", "show a global, this procedure, or one of its slots or labels"),
    ("f", "show the sizes of the file and of memory"),
];

type Reply = Result<Vec<String>, String>;

/// None if this is no such command.
pub fn interpret(machine: &Hec, name: &str, rest: &str) -> Option<Result<Order, String>> {
    let reply = match (name, rest) {
        ("t", "") => return Some(Ok(Order::Trace(next_instruction(machine)))),
        ("q", "") => return Some(Ok(Order::RunOn)),
        ("ri", "") => Ok(registers(machine, File::Integer.slots())),
        ("rf", "") => Ok(registers(machine, File::Float.slots())),
        ("rd", "") => Ok(registers(machine, File::Double.slots())),
        ("p", "") => procedure(machine),
        ("f", "") => Ok(sizes(machine)),
        ("t" | "q" | "ri" | "rf" | "rd" | "p" | "f", _) => Err(format!("`{name}` takes nothing after it")),
        ("d", _) => dump(machine, rest),
        // With no more than a count, it is short for `step`.
        ("s", _) if rest.contains(char::is_whitespace) => search(machine, rest),
        ("l", _) => look_up(machine, rest),
        _ => return None,
    };
    Some(reply.map(Order::Say))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect::<Vec<_>>().join(" ")
}

/// Bytes as characters, with a dot for each that is none.
pub fn characters(bytes: &[u8]) -> String {
    bytes.iter().map(|&byte| if matches!(byte, b' '..=b'~') { char::from(byte) } else { '.' }).collect()
}

fn next_instruction(machine: &Hec) -> Vec<String> {
    let address = machine.position().and_then(|next| next.address);
    let next = address.into_iter().flat_map(|address| machine.disassemble(address, 0..1)).flatten();
    next.map(|next| format!("{}: {}  [{}]", next.address, next.text, hex(&next.bytes))).collect()
}

pub fn registers(machine: &Hec, slots: std::ops::Range<register::Slot>) -> Vec<String> {
    let cell = |slot| format!("{} = {}", register::name(slot), machine.core().reading(slot));
    let cells: Vec<_> = slots.map(|slot| format!("{:18}", cell(slot))).collect();
    cells.chunks(4).map(|row| row.join(" ").trim_end().to_owned()).collect()
}

/// The first address and the bytes of `FROM TO`, and the words after those.
fn range<'a>(machine: &'a Hec, words: &'a str, usage: &str) -> Result<(usize, &'a [u8], &'a str), String> {
    let split = |words: &'a str| {
        words.split_once(char::is_whitespace).map_or((words, ""), |(first, rest)| (first, rest.trim()))
    };
    let (from, rest) = split(words);
    let (to, rest) = split(rest);
    if to.is_empty() {
        return Err(format!("the command is `{usage}`"));
    }
    let address = |word| match register::parse(word) {
        Some(slot) => Ok(machine.core().register(slot)),
        None => parse_number(word),
    };
    let (from, to, memory) = (address(from)? as usize, address(to)? as usize, machine.memory());
    match memory.get(from..=to) {
        Some(bytes) if from <= to => Ok((from, bytes, rest)),
        _ => Err(format!("{from} to {to} is no range in memory, which goes from 0 to {}", memory.len() - 1)),
    }
}

fn rows(start: usize, bytes: &[u8]) -> impl Iterator<Item = String> {
    let rows = bytes.chunks(16).zip((start..).step_by(16));
    rows.map(|(row, address)| format!("{address:8}: {:47}  {}", hex(row), characters(row)))
}

fn dump(machine: &Hec, words: &str) -> Reply {
    match range(machine, words, "d FROM TO")? {
        (start, bytes, "") => Ok(rows(start, bytes).collect()),
        _ => Err("the command is `d FROM TO`".into()),
    }
}

fn search(machine: &Hec, words: &str) -> Reply {
    let (start, bytes, word) = range(machine, words, "s FROM TO WORD")?;
    if word.is_empty() {
        return Err("the command is `s FROM TO WORD`".into());
    }
    let found =
        (start..start + bytes.len()).filter(|&at| machine.memory()[at..].starts_with(word.as_bytes()));
    let lines: Vec<_> = found.map(|address| format!("`{word}` starts at address {address}")).collect();
    Ok(if lines.is_empty() { vec![format!("`{word}` starts nowhere in that range")] } else { lines })
}

pub fn symbols(machine: &Hec) -> Result<&Symbols, String> {
    Ok(machine.core().program().symbols().ok_or("the executable is stripped, so it has no names")?)
}

fn procedure(machine: &Hec) -> Reply {
    let (symbols, address) = (symbols(machine)?, machine.core().register(IP));
    let found = machine
        .core()
        .program()
        .procedure(address)
        .ok_or_else(|| format!("address {address} lies in no procedure"))?;
    Ok(vec![format!("procedure {} at address {}, line {}", symbols.name(found), found.value, found.line)])
}

/// The current procedure, followed by its slots and labels.
pub fn members(machine: &Hec) -> Vec<tercet::hec::Symbol> {
    let program = machine.core().program();
    let current = program.procedure(machine.core().register(IP));
    let found = program
        .symbols()
        .and_then(|symbols| symbols.by_procedure().find(|&(procedure, _)| Some(procedure) == current));
    found.map(|(procedure, members)| [&[*procedure], members].concat()).unwrap_or_default()
}

fn look_up(machine: &Hec, name: &str) -> Reply {
    if name.is_empty() {
        return Err("the command is `l NAME`".into());
    }
    let (symbols, members, core) = (symbols(machine)?, members(machine), machine.core());
    let found = members.iter().chain(&symbols.globals).find(|symbol| symbols.name(symbol) == name);
    let symbol =
        found.ok_or_else(|| format!("`{name}` is no global, and nothing of the current procedure"))?;
    let base = match symbol.kind {
        Kind::Global { .. } => core.register(TOP),
        kind if kind.is_slot() => core.register(FP),
        _ => 0,
    };
    let address = base.wrapping_add(symbol.value).cast_signed();
    let mut lines =
        vec![format!("{} {name} at address {address}, line {}", symbol.kind.description(), symbol.line)];
    if let Kind::Global { element_bytes, count } = symbol.kind {
        let size = count.saturating_mul(element_bytes.into());
        lines.push(format!("element size {element_bytes}, count {count}, size {size}"));
        let rest = machine.memory().get(address as usize..).unwrap_or_default();
        lines.extend(rows(address.max(0) as usize, &rest[..rest.len().min(size as usize)]));
    }
    Ok(lines)
}

fn sizes(machine: &Hec) -> Vec<String> {
    let program = machine.core().program();
    let [header, symbols, strings, bytecode] = program.executable().parts().map(|part| part.len());
    let (start, layout) = (header + symbols + strings, program.layout());
    let (heap, stack) = (layout.stack_start() - layout.heap_start(), layout.end() - layout.stack_start());
    vec![
        format!("file {}, {} bytes", program.origin().name(), start + bytecode),
        format!("symbol table {symbols} bytes, string table {strings} bytes, bytecode {bytecode} bytes"),
        format!("the bytecode lies from offset {start} to {}", start + bytecode - 1),
        format!("heap {heap} bytes, stack {stack} bytes, all memory {} bytes", layout.end()),
    ]
}
