//! The machine's position and state as text.

use tercet_core::{Inspect, Limits, Meter, Position, Section};

use super::{Callee, State, Vm};
use crate::meter::Installed;
use crate::plain::Op;
use crate::value::{Lambda, Map, Style, Tag, Value};
use crate::words::{self, declare::Reach};

/// What the status tables show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// The instruction that failed, after a fault.
    pub instruction: Option<String>,
    /// The names of the stacks, ending with the current one.
    pub stacks: Vec<String>,
    /// The current stack, bottom first, as `dump` shows it.
    pub values: Vec<String>,
    /// The call stack, oldest first, likewise.
    pub calls: Vec<String>,
    /// The names of the registered lambdas, sorted.
    pub lambdas: Vec<String>,
    /// How many built-in functors there are.
    pub functors: usize,
    /// How many lambdas are being built.
    pub open_lambdas: usize,
}

/// A value's text, or its type if that is too long to show. It costs the machine nothing.
pub(super) fn shown(value: &Value, style: Style) -> String {
    let _meter =
        Installed::new(Meter::new(Limits { fuel: Some(100_000), memory: 4 << 20, output: None }), None);
    value.styled(style).map_or_else(|_| format!("{} …", value.type_of().0), |text| text.to_string())
}

fn numbered<'a>(title: String, values: impl Iterator<Item = &'a Value>) -> Section {
    let rows = values.enumerate().filter(|(_, value)| value.tag() != Tag::Vacant);
    Section {
        title,
        rows: rows.map(|(index, value)| ((index + 1).to_string(), shown(value, Style::Dump))).collect(),
    }
}

/// The first `most` vars of a stack, if it has any.
pub(super) fn vars_section(
    stack: &str,
    vars: Option<&Map>,
    most: usize,
    show: impl Fn(&Value) -> String,
) -> Option<Section> {
    let rows: Vec<_> = vars?
        .iter()
        .take(most)
        .map(|(name, value)| (shown(name.as_ref(), Style::Plain), show(value)))
        .collect();
    (!rows.is_empty()).then(|| Section { title: format!("vars of {stack}"), rows })
}

impl State {
    fn calls(&self) -> impl Iterator<Item = String> {
        self.world.calls.iter().map(|call| format!("CALL {}", call.name))
    }

    /// What kind of thing a name would call now.
    fn describe_call(&self, name: &str) -> String {
        let _meter = Installed::new(crate::meter::UNLIMITED, None);
        let kind = match self.dictionary.resolve(name) {
            Ok(Callee::Lambda(_)) => "lambda",
            Ok(Callee::Builtin(word)) if word.entry().word.reach != Reach::Functor => "applicative",
            Ok(Callee::Builtin(_)) => "functor",
            Err(_) => "undefined",
        };
        format!("{kind} {name}")
    }
}

impl Vm {
    /// The current stack as the examples of words show it.
    #[cfg(test)]
    pub(crate) fn printed_stack(&self) -> String {
        let values = self.state.iter().flat_map(|state| state.world.stack.iter());
        values.map(|value| shown(value, Style::Plain)).collect::<Vec<_>>().join(" ")
    }

    /// What the status tables show now.
    pub fn status(&self) -> Status {
        let Some(state) = &self.state else { return Status::default() };
        let lambdas = state.dictionary.definitions().filter(|(_, meaning)| meaning.get::<Lambda>().is_some());
        let mut lambdas: Vec<_> = lambdas.map(|(name, _)| name.to_string()).collect();
        lambdas.sort();
        Status {
            instruction: state.failed.clone().map(String::from),
            stacks: state.world.stacks().map(|(name, ..)| name.to_string()).collect(),
            values: state.world.stack.iter().map(|value| shown(value, Style::Dump)).collect(),
            calls: state.calls().collect(),
            lambdas,
            functors: words::functor_count(),
            open_lambdas: match &state.session {
                Some(session) => session.open.len(),
                None if state.frames.is_empty() => self.program.0.unfinished.len(),
                None => 0,
            },
        }
    }
}

impl Inspect for Vm {
    fn position(&self) -> Option<Position> {
        let state = self.state.as_ref().filter(|_| self.outcome.is_none())?;
        let frame = state.frames.last()?;
        let instruction = frame.instruction(frame.pc).filter(|instruction| instruction.op != Op::End)?;
        let call = frame.word_of(instruction).and_then(|name| match instruction.op {
            Op::Builtin(word) if word.entry().word.reach != Reach::Functor => {
                match state.world.calls.last() {
                    Some(call) if name == "done" => Some(state.describe_call(&call.name)),
                    _ => Some(format!("applicative {name}")),
                }
            }
            Op::Builtin(_) | Op::Operands(..) => Some(format!("functor {name}")),
            Op::Word(_) | Op::Call(_) => Some(state.describe_call(&name)),
            _ => None,
        });
        Some(Position {
            place: frame.place_of(instruction),
            address: None,
            text: frame.text_of(instruction),
            call,
        })
    }

    fn frames(&self) -> Vec<tercet_core::Frame> {
        let frames = self.live_frames();
        let describe = |(depth, frame): (usize, &super::Frame)| {
            let is_next = depth + 1 == frames.len() && self.outcome.is_none();
            let instruction = if is_next { frame.instruction(frame.pc) } else { frame.last_instruction() };
            let name = frames[..depth].last().and_then(|caller| caller.word_of(caller.last_instruction()?));
            tercet_core::Frame {
                name,
                place: instruction.and_then(|instruction| frame.place_of(instruction)),
                address: None,
            }
        };
        frames.iter().enumerate().rev().map(describe).collect()
    }

    fn state(&self) -> Vec<Section> {
        let Some(state) = &self.state else { return Vec::new() };
        let mut sections = Vec::new();
        for (name, values, vars) in state.world.stacks() {
            sections.push(numbered(format!("stack {name}"), values.iter()));
            sections.extend(vars_section(name, vars, usize::MAX, |value| shown(value, Style::Dump)));
        }
        sections.push(numbered("workbench".into(), state.world.bench.iter()));
        sections.push(Section {
            title: "call stack".into(),
            rows: (1..).map(|index: usize| index.to_string()).zip(state.calls()).collect(),
        });
        sections.push(numbered(
            "locals".into(),
            state.locals[state.frames.last().map_or(0, |frame| frame.base)..].iter(),
        ));
        sections
    }
}
