//! What a debugger asks of the machine. A *spot* is the offset of a term in the program.
//!
//! A debugger's machine counts steps. Its optimised code pays one unit of fuel for each, so wherever a budget could
//! tell the difference, plain form runs alone.

use std::cell::OnceCell;

use foldhash::HashSet;
use tercet_core::{Section, Source};

use super::inspect::{shown, vars_section};
use super::{Frame, State, Vm};
use crate::meter::{self, Installed};
use crate::plain::{Catcher, Code, Instruction, Op};
use crate::term::{At, NOWHERE, Origin};
use crate::value::{Lambda, Style, Tag, Text, Value, View};

/// The terms before which a run pauses.
#[derive(Default)]
pub struct Marks {
    origin: Origin,
    /// Sorted.
    spots: Vec<At>,
    /// It also pauses wherever calls are nested no deeper than this.
    floor: usize,
    /// The step count at the last such pause, from which the next run must get away.
    paused_at: u64,
    listing: OnceCell<Source>,
}

impl Marks {
    fn has(&self, code: &Code, at: At) -> bool {
        self.spots.binary_search(&at).is_ok() && code.origin.is(&self.origin)
    }

    #[inline(never)]
    fn stop(&mut self, code: &Code, at: At, depth: usize) -> bool {
        let steps = meter::get().fuel.steps();
        (depth <= self.floor || self.has(code, at)) && std::mem::replace(&mut self.paused_at, steps) != steps
    }
}

impl State {
    #[inline(always)]
    pub(super) fn stops_at_mark(&mut self, code: &Code, at: At) -> bool {
        self.marks.as_mut().is_some_and(|marks| marks.stop(code, at, self.frames.len()))
    }

    /// Whether optimised code must not be entered now.
    #[inline]
    pub fn needs_plain_form(&self) -> bool {
        self.marks.as_ref().is_some_and(|marks| {
            self.frames.len() <= marks.floor
                || !self.isolations.is_empty()
                || meter::get().fuel.budget() != u64::MAX
        })
    }

    /// Whether optimised code must leave this instruction to plain form.
    pub fn keeps_plain(&self, code: &Code, instruction: Instruction) -> bool {
        let catch = code.assembled().and_then(|flat| flat.catch.as_ref());
        let isolates = catch.is_some_and(|catch| matches!(catch.catcher, Catcher::Isolate));
        self.marks
            .as_ref()
            .is_some_and(|marks| isolates || instruction.cost > 0 && marks.has(code, instruction.at))
    }
}

/// How many items are shown of a List or Map that is too long to show whole.
const FIRST_ITEMS: usize = 5;

fn is_abridged(value: &Value, text: &str) -> bool {
    text.strip_suffix(" …") == Some(value.type_of().0)
}

/// A value as briefly as it can be told from others, or its type if that is too long.
fn whole(value: &Value) -> String {
    let json = shown(value, Style::Json);
    let fits = !matches!(value.view(), View::Json(_)) && !is_abridged(value, &json);
    if fits { json } else { shown(value, Style::Plain) }
}

/// The same, but with the size and the start of a long List or Map.
fn brief(value: &Value) -> String {
    let text = whole(value);
    let (size, first): (_, Vec<_>) = match value.view() {
        _ if !is_abridged(value, &text) => return text,
        View::List(list) => (list.len(), list.iter().take(FIRST_ITEMS).map(|item| whole(&item)).collect()),
        View::Map(map) => {
            let entries = map.iter().take(FIRST_ITEMS);
            (map.len(), entries.map(|(key, item)| whole(key.as_ref()) + ":" + &whole(item)).collect())
        }
        _ => return text,
    };
    format!("{} of {size}: {} …", value.type_of().0, first.join(", "))
}

/// The last `most` of some values, top first, each with its height.
fn pile<'a>(
    title: String,
    values: impl DoubleEndedIterator<Item = &'a Value> + ExactSizeIterator,
    most: usize,
) -> Section {
    let rows =
        values.enumerate().rev().take(most).map(|(index, value)| ((index + 1).to_string(), brief(value)));
    Section { title, rows: rows.collect() }
}

/// The instructions that are steps.
fn steps_of(code: &Code) -> impl Iterator<Item = Instruction> {
    code.assembled()
        .into_iter()
        .flat_map(|flat| flat.instructions.iter().copied())
        .filter(|step| step.cost > 0)
}

impl Vm {
    fn origin(&self) -> &Origin {
        &self.program.0.main.code().origin
    }

    pub(super) fn live_frames(&self) -> &[Frame] {
        self.state.as_ref().map_or(&[], |state| &state.frames)
    }

    /// For a replica, the text of the program, or the listing of a binary one.
    pub fn source(&self) -> Option<&Source> {
        self.origin().source(&self.state.as_ref()?.marks.as_ref()?.listing)
    }

    /// How many terms have run. Only a [replica](Vm::replica) of a machine at its start counts exactly.
    #[inline]
    pub fn steps(&self) -> u64 {
        self.meter.fuel.steps()
    }

    /// How many calls are in progress.
    pub fn depth(&self) -> usize {
        self.live_frames().len()
    }

    /// The term that runs next, if it is written in the program.
    pub fn spot(&self) -> Option<u64> {
        let frame = self.live_frames().last().filter(|frame| frame.lambda.code().origin.is(self.origin()))?;
        Some(frame.instruction(frame.pc)?.at.into())
    }

    /// Where a spot lies in the [source](Vm::source).
    pub fn place(&self, spot: u64) -> Option<tercet_core::Place> {
        self.origin().place(spot.try_into().ok()?)
    }

    /// Makes each run of a replica pause before these terms and at a [depth](Vm::depth) of `floor` or less, unless
    /// it starts there. If it is `watched`, it also pauses after each term that may have changed a var.
    pub fn set_marks(&mut self, spots: &[u64], floor: usize, watched: bool) {
        let mut spots: Vec<_> = spots.iter().filter_map(|&spot| At::try_from(spot).ok()).collect();
        spots.sort_unstable();
        let (origin, paused_at) = (self.origin().clone(), self.steps());
        let _meter = meter::Lent::new(&mut self.meter.fuel, &mut self.meter.memory, &self.interrupt);
        if let Some(state) = &mut self.state
            && let Some(marks) = &mut state.marks
        {
            (marks.origin, marks.spots, marks.floor, marks.paused_at) = (origin, spots, floor, paused_at);
            state.own_world_mut().is_watched = watched;
            state.discard_optimised_code();
        }
    }

    /// For each lambda, its first term on this line of the [source](Vm::source).
    pub fn spots_on(&self, line: usize) -> Vec<u64> {
        let codes = self.program.0.main.code().with_inner();
        let mut all: Vec<_> = codes.iter().flat_map(|code| steps_of(code)).map(|step| step.at).collect();
        all.sort_unstable();
        let [start, end] = [line, line.saturating_add(1)].map(|line| {
            let is_earlier = |&at: &At| self.origin().place(at).is_some_and(|place| place.line < line);
            all.get(all.partition_point(is_earlier)).copied().unwrap_or(NOWHERE)
        });
        let first = |code| steps_of(code).find(|step| (start..end).contains(&step.at));
        codes.into_iter().filter_map(first).map(|step| step.at.into()).collect()
    }

    /// The first term of each lambda that is registered under this name, or else each term that calls it.
    pub fn spots_named(&self, name: &str) -> Vec<u64> {
        let (mut bodies, mut calls) = (Vec::new(), HashSet::default());
        for flat in self.program.0.main.code().with_inner().into_iter().filter_map(Code::assembled) {
            let constant = |index: u32| &flat.constants[index as usize];
            let is_name = |index| constant(index).get::<Text>().is_some_and(|text| text.as_str() == name);
            let (mut is_named, mut body) = (false, None);
            for instruction in flat.instructions.iter() {
                let is_call = match instruction.op {
                    Op::Word(word) | Op::Builtin(word) | Op::Operands(word, _) => {
                        bodies.extend(body.filter(|_| &*word.entry().name == "register"));
                        &*word.entry().name == name
                    }
                    Op::Call(index) | Op::Delay(index) => is_name(index),
                    _ => false,
                };
                calls.extend((is_call && instruction.cost > 0).then_some(instruction.at));
                (is_named, body) = match instruction.op {
                    Op::Push(index) | Op::Closure(index) => {
                        (is_name(index), constant(index).get::<Lambda>().filter(|_| is_named))
                    }
                    // These read what a closure captures.
                    Op::Local(_) | Op::Move(_) | Op::Captured(_) => (is_named, None),
                    _ => (false, None),
                };
            }
        }
        let entries: Vec<_> =
            bodies.iter().filter_map(|body| Some(steps_of(body.code()).next()?.at)).collect();
        let spots = if entries.is_empty() { calls.into_iter().collect() } else { entries };
        spots.into_iter().map(u64::from).collect()
    }

    /// The var of this name on each stack that has one, with the stack's name.
    fn vars<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a Text, &'a Value)> {
        let stacks = self.state.iter().flat_map(|state| state.own_world().stacks());
        stacks.filter_map(move |(stack, _, vars)| Some((stack, vars?.slot(name)?)))
    }

    /// A number that is quick to get, and changes whenever the var does.
    pub fn var_fingerprint(&self, name: &str) -> u64 {
        let mix = |[head, bits]: [u64; 2]| (head.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ bits).wrapping_add(1);
        self.vars(name).map(|(_, value)| mix(value.words())).fold(0, u64::wrapping_add)
    }

    /// What the var of this name holds, on each stack that has one.
    pub fn var(&self, name: &str) -> Vec<String> {
        let mut vars: Vec<_> = self.vars(name).map(|(stack, value)| (stack.as_str(), brief(value))).collect();
        vars.sort();
        vars.into_iter().map(|(_, value)| value).collect()
    }

    /// The live locals and the captures of a call, counted from the innermost.
    pub fn locals(&self, call: usize) -> Section {
        let mut rows = Vec::new();
        if let Some((state, frame)) = self.state.as_ref().zip(self.live_frames().iter().rev().nth(call))
            && let Some(flat) = frame.lambda.code().assembled()
        {
            let own =
                flat.names.iter().map(|(slot, name)| (name, &state.locals[frame.base + *slot as usize]));
            let all = flat.captures.iter().zip(frame.lambda.captures()).chain(own);
            rows.extend(
                all.filter(|(_, value)| value.tag() != Tag::Vacant)
                    .map(|(name, value)| (name.to_string(), brief(value))),
            );
        }
        Section { title: "locals".into(), rows }
    }

    /// The ring from the current stack on, the workbench, the call stack and the locals: the top `most` of each.
    pub fn overview(&self, most: usize) -> Vec<Section> {
        let Some(State { world, .. }) = self.state.as_deref() else { return Vec::new() };
        let _meter = Installed::new(meter::UNLIMITED, None);
        let mut ring: Vec<_> = world.stacks().collect();
        ring.rotate_right(1);
        let mut sections = Vec::new();
        for (name, values, vars) in ring.into_iter().take(most) {
            sections.push(pile(format!("stack {name}"), values.iter(), most));
            sections.extend(vars_section(name, vars, most, brief));
        }
        let calls = world.calls.iter().enumerate().rev().take(most);
        let calls = calls.map(|(index, call)| ((index + 1).to_string(), call.name.to_string())).collect();
        let bench = pile("workbench".into(), world.bench.iter(), most);
        sections.extend([bench, Section { title: "call stack".into(), rows: calls }, self.locals(0)]);
        sections
    }
}
