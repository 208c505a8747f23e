//! Terms to records.

use foldhash::HashMap;

use super::records::{Group, LONG_OPERAND, kind};
use super::{Dialect, wrap};
use crate::read::instructions::{Instruction, Objects};
use crate::read::parse;
use crate::signal::Result;
use crate::term::{At, Complaints, Form, Origin, Term, nested};
use crate::value::{Binding, Constants, Text, Value, View};

struct Writer<'a> {
    records: Vec<u8>,
    names: HashMap<Text, u64>,
    /// The text whose lines are kept, and how far into it they have been.
    lines: &'a [u8],
    passed: usize,
}

/// The file for a text that is known to be sound. With `strip`, it keeps no lines.
pub fn write(origin: &Origin, dialect: Dialect, strip: bool) -> Result<Vec<u8>> {
    let (constants, complaints) = (&mut Constants::owned(), &mut Complaints::new(origin));
    let lines = if strip || dialect == Dialect::Instructions { "" } else { origin.text() }.as_bytes();
    let mut writer = Writer { records: Vec::new(), names: HashMap::default(), lines, passed: 0 };
    let mut room = 0;
    if dialect == Dialect::Source {
        let terms = parse(origin, constants, complaints)?;
        room = terms.len();
        terms.iter().for_each(|term| writer.term(term));
    } else {
        let mut objects = Objects::of(origin);
        while let Some((at, instruction)) = objects.instruction(origin, constants, complaints)? {
            room += 1;
            match instruction {
                Instruction::Value(value) => writer.term(&Term { form: Form::Value(value), at, end: at }),
                Instruction::Call(name, binding) => {
                    writer.term(&Term { form: Form::Call(name, binding), at, end: at })
                }
                Instruction::Lambda => writer.record(kind::OPEN, Group::Lambda as u64),
                Instruction::EndLambda => writer.record(kind::CLOSE, 0),
            }
        }
    }
    Ok(wrap(dialect, room, &writer.records))
}

impl Writer<'_> {
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.records.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.records.push(number as u8);
    }

    fn record(&mut self, kind: u8, operand: u64) {
        let short = operand.min(LONG_OPERAND.into()) as u8;
        self.records.push(short << 4 | kind);
        if short == LONG_OPERAND {
            self.number(operand);
        }
    }

    fn name(&mut self, kind: u8, name: &Text) {
        let known = self.names.get(name).copied();
        self.record(kind, known.unwrap_or(0));
        if known.is_none() {
            self.names.insert(name.clone(), self.names.len() as u64 + 1);
            self.number(name.len() as u64);
            self.records.extend(name.as_bytes());
        }
    }

    /// Starts as many lines as the text does before `at`.
    fn reach(&mut self, at: At) {
        let Some(between) = self.lines.get(self.passed..at as usize) else { return };
        for end in memchr::memchr_iter(b'\n', between) {
            let line = &between[end + 1..];
            let holds_only_blanks = line.iter().all(|byte| matches!(byte, b' ' | b'\t'));
            self.record(kind::LINE, if holds_only_blanks { line.len() as u64 } else { 0 });
        }
        self.passed = at as usize;
    }

    fn term(&mut self, term: &Term) {
        self.reach(term.at);
        match &term.form {
            Form::Value(value) => self.value(value),
            Form::Call(name, Binding::Late) => self.name(kind::CALL_LATE, name),
            Form::Call(name, Binding::Delayed) => self.name(kind::CALL_DELAYED, name),
            Form::Call(name, Binding::Fixed(_)) => self.name(kind::CALL_APPLICATIVE, name),
            Form::Bind(name) => self.name(kind::BIND, name),
            Form::Assign(name) => self.name(kind::ASSIGN, name),
            Form::Enter(name) => self.name(kind::ENTER, name),
            Form::Lambda(inner) => self.group(Group::Lambda, inner, term.end),
            Form::List(inner) => self.group(Group::List, inner, term.end),
            Form::Context(inner) => self.group(Group::Context, inner, term.end),
            Form::Collector(inner) => self.group(Group::Collector, inner, term.end),
            Form::Run(_) => unreachable!("only a running program makes this term"),
        }
    }

    fn group(&mut self, group: Group, inner: &[Term], end: At) {
        self.record(kind::OPEN, group as u64);
        nested(|| inner.iter().for_each(|term| self.term(term)));
        self.reach(end - 1);
        self.record(kind::CLOSE, 0);
    }

    fn value(&mut self, value: &Value) {
        match value.view() {
            View::Integer(number) => self.record(kind::INTEGER, (number << 1 ^ number >> 63).cast_unsigned()),
            View::Float(number) => {
                self.record(kind::FLOAT, 0);
                self.records.extend(number.to_le_bytes());
            }
            View::Text(text) => {
                self.record(kind::STRING, text.len() as u64);
                self.records.extend(text.as_bytes());
            }
            View::Bool(truth) => self.record(kind::CONSTANT, truth.into()),
            View::NoData => self.record(kind::CONSTANT, 2),
            View::Ptr(name) if name.binding() == Binding::Late => self.name(kind::POINTER_LATE, name.text()),
            View::Ptr(name) => self.name(kind::POINTER_APPLICATIVE, name.text()),
            View::List(list) => {
                self.record(kind::OPEN, Group::List as u64);
                nested(|| list.iter().for_each(|item| self.value(&item)));
                self.record(kind::CLOSE, 0);
            }
            _ => unreachable!("no reader makes such a constant"),
        }
    }
}
