//! The requests that only look at the machine.
//!
//! A frame's id is its depth from the innermost, plus 1. A scope's reference is twice its place among the machine's
//! sections plus 2, or for the locals of an outer frame twice its id plus 1.

use std::path::Path;

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};
use tercet::{Format, Frame, Section, printable};

use super::{Reply, parse};
use crate::points::parse_number;
use crate::target::Kind;
use crate::{Debugger, commands, hecvm};

/// The most rows of a scope, and the most instructions in one answer.
const MOST: usize = 10_000;

/// Where the client starts counting.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Dialect {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
}

impl Dialect {
    pub fn line(self, line: usize) -> usize {
        line - usize::from(self.lines_start_at1 == Some(false))
    }

    fn column(self, column: usize) -> usize {
        column - usize::from(self.columns_start_at1 == Some(false))
    }
}

pub struct Inspector<'a> {
    pub debugger: &'a Debugger,
    pub program: &'a Path,
    pub dialect: Dialect,
}

/// The numbers that these requests take.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Arguments {
    start_frame: usize,
    levels: usize,
    frame_id: usize,
    variables_reference: usize,
    memory_reference: String,
    offset: i64,
    count: usize,
    instruction_offset: i32,
    instruction_count: usize,
    name: String,
}

/// What answers a request, if it is one of these.
pub fn answer(command: &str) -> Option<impl FnOnce(&Inspector<'_>, &Value) -> Reply> {
    let answer: fn(&Inspector<'_>, Arguments) -> Reply = match command {
        "stackTrace" => stack_trace,
        "scopes" => scopes,
        "variables" => variables,
        "readMemory" => read_memory,
        "disassemble" => disassemble,
        "dataBreakpointInfo" => watchable,
        "source" => |inspector, _| {
            Ok(json!({ "content": inspector.debugger.target().source().ok_or("there is no source")?.text() }))
        },
        _ => return None,
    };
    Some(move |inspector: &Inspector<'_>, arguments: &Value| answer(inspector, parse(arguments)?))
}

pub fn address(reference: &str, offset: i64) -> Result<u64, String> {
    parse_number(reference)?
        .checked_add_signed(offset)
        .ok_or_else(|| "the address lies outside memory".into())
}

fn reference(address: u64) -> String {
    format!("0x{address:X}")
}

impl Inspector<'_> {
    fn source(&self) -> Value {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        match Format::of(self.program) {
            // Its lines are those of a listing, which the client has to ask for.
            Some(Format::Bundc) => json!({ "name": name, "sourceReference": 1 }),
            _ => {
                json!({ "name": name, "path": std::path::absolute(self.program).unwrap_or_default().to_string_lossy() })
            }
        }
    }

    fn memory(&self) -> Result<&[u8], String> {
        Ok(Some(self.debugger.target().memory())
            .filter(|memory| !memory.is_empty())
            .ok_or("BUND has no addresses")?)
    }
}

fn stack_trace(inspector: &Inspector<'_>, Arguments { start_frame, levels, .. }: Arguments) -> Reply {
    let (frames, dialect) = (commands::frames(inspector.debugger), inspector.dialect);
    let file = inspector.debugger.target().source().map(|source| source.name());
    let describe = |(id, Frame { name, place, address }): (usize, &Frame)| {
        let mut frame = json!({ "id": id, "name": printable(name.as_deref().unwrap_or_default()), "line": 0, "column": 0 });
        if let Some(place) = place.as_ref().filter(|place| Some(place.file.as_str()) == file) {
            (frame["line"], frame["column"]) =
                (dialect.line(place.line).into(), dialect.column(place.column).into());
            frame["source"] = inspector.source();
        }
        if let Some(address) = address {
            frame["instructionPointerReference"] = reference(*address).into();
        }
        frame
    };
    let asked = (1..).zip(&frames).skip(start_frame).take(if levels == 0 { usize::MAX } else { levels });
    Ok(json!({ "stackFrames": Vec::from_iter(asked.map(describe)), "totalFrames": frames.len() }))
}

fn scopes(inspector: &Inspector<'_>, Arguments { frame_id, .. }: Arguments) -> Reply {
    let scope = |(index, Section { title, .. }): (usize, &Section)| {
        let reference = if title == "locals" { frame_id.max(1).saturating_mul(2) | 1 } else { 2 * index + 2 };
        json!({ "name": printable(title), "variablesReference": reference, "expensive": false })
    };
    Ok(
        json!({ "scopes": Vec::from_iter(inspector.debugger.target().sections(MOST).iter().enumerate().map(scope)) }),
    )
}

fn variables(inspector: &Inspector<'_>, Arguments { variables_reference: scope, .. }: Arguments) -> Reply {
    let target = inspector.debugger.target();
    let section = (scope / 2).checked_sub(1).and_then(|index| match target.kind() {
        Kind::Bund(machine) if scope % 2 == 1 => Some(machine.locals(index)),
        _ => target.sections(MOST).into_iter().nth(index),
    });
    let Section { title, rows } = section.ok_or_else(|| format!("there is no scope {scope}"))?;
    let variable = |(name, value): (String, String)| {
        let mut variable =
            json!({ "name": printable(&name), "value": printable(&value), "variablesReference": 0 });
        let probe = target.probe(&name).ok().filter(|_| title == "registers");
        if let Some(address) = probe
            .map(|probe| target.fingerprint(&probe))
            .filter(|&address| address < target.memory().len() as u64)
        {
            variable["memoryReference"] = reference(address).into();
        }
        variable
    };
    Ok(json!({ "variables": Vec::from_iter(rows.into_iter().map(variable)) }))
}

fn watchable(inspector: &Inspector<'_>, Arguments { name, .. }: Arguments) -> Reply {
    let target = inspector.debugger.target();
    let exists = if let Kind::Bund(machine) = target.kind() {
        !machine.var(&name).is_empty()
    } else {
        target.probe(&name).is_ok()
    };
    let description =
        if exists { printable(&name) } else { "only a register or a var can be watched".into() };
    Ok(json!({ "dataId": exists.then_some(&name), "description": description, "accessTypes": ["write"] }))
}

fn read_memory(
    inspector: &Inspector<'_>,
    Arguments { memory_reference, offset, count, .. }: Arguments,
) -> Reply {
    let (memory, start) = (inspector.memory()?, address(&memory_reference, offset)?);
    let rest = memory.get(start as usize..).unwrap_or_default();
    let bytes = &rest[..count.min(rest.len())];
    let data = base64::engine::general_purpose::STANDARD.encode(bytes);
    Ok(json!({ "address": reference(start), "data": data, "unreadableBytes": count - bytes.len() }))
}

fn disassemble(inspector: &Inspector<'_>, arguments: Arguments) -> Reply {
    let (size, start) =
        (inspector.memory()?.len() as i64, address(&arguments.memory_reference, arguments.offset)?);
    let first = i64::from(arguments.instruction_offset);
    let distances = first..first + arguments.instruction_count.min(MOST) as i64;
    let found = inspector.debugger.target().disassemble(start, distances.clone());
    let describe = |(distance, found): (i64, Option<crate::target::Instruction>)| {
        // The protocol wants as many as were asked for, each with an address of its own.
        let Some(found) = found else {
            let address =
                if distance < 0 { distance.to_string() } else { reference((size + distance) as u64) };
            return json!({ "address": address, "instruction": "", "presentationHint": "invalid" });
        };
        let mut line = json!({ "address": reference(found.address), "instruction": found.text, "instructionBytes": hecvm::hex(&found.bytes) });
        if let Some(label) = found.label {
            line["symbol"] = printable(&label).into();
        }
        if let Some(number) = found.line {
            (line["line"], line["location"]) = (inspector.dialect.line(number).into(), inspector.source());
        }
        line
    };
    Ok(json!({ "instructions": Vec::from_iter(distances.zip(found).map(describe)) }))
}
