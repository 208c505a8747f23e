//! The JSON instruction format.

use std::borrow::Cow;

use super::json::{Failure, Reader};
use crate::meter::Metered;
use crate::plain::Assembler;
use crate::signal::{Result, abridged};
use crate::term::{At, Complaints, Form, Origin, Term, nested, seal};
use crate::value::{Binding, Constants, Lambda, List, Name, Text, Value, View};
use crate::words::{self, applicative};

const SHAPE: &str =
    r#"an instruction looks like {"type": "INTEGER", "value": 42}; a program reads data with `stdin.json`"#;

/// The lambdas being built, innermost last, each with the place that opened it.
pub type Scaffolding = Vec<(At, Metered<Term>)>;

pub(super) enum Instruction {
    Value(Value),
    Call(Text, Binding),
    Lambda,
    EndLambda,
}

/// Reads a whole program.
pub fn instructions(
    origin: &Origin,
    constants: &mut Constants,
    complaints: &mut Complaints,
) -> Result<(Lambda, Scaffolding)> {
    let mut objects = Objects::of(origin);
    let room = memchr::memchr_iter(b'{', origin.text().as_bytes()).count();
    let mut sequence = Sequence::new(origin, constants, room)?;
    while let Some((at, instruction)) =
        objects.instruction(origin, sequence.assembler.constants, complaints)?
    {
        match instruction {
            Instruction::Value(value) => sequence.value(at, value)?,
            Instruction::Call(name, binding) => sequence.call(at, &name, binding)?,
            Instruction::Lambda => sequence.open_lambda(at),
            Instruction::EndLambda => sequence.close_lambda(at)?,
        }
    }
    sequence.finish()
}

/// Assembles instructions. Lambdas are built here, since nothing that runs can open or close one.
///
/// A reader hands each instruction straight to its method, so that a long program's are never made into terms.
pub(super) struct Sequence<'a> {
    pub assembler: Assembler<'a>,
    open: Scaffolding,
}

impl<'a> Sequence<'a> {
    /// With room for so many instructions.
    pub fn new(origin: &'a Origin, constants: &'a mut Constants, room: usize) -> Result<Self> {
        let mut assembler = Assembler::new(origin, constants, None);
        assembler.reserve(room)?;
        Ok(Self { assembler, open: Scaffolding::new() })
    }

    #[inline(always)]
    pub fn value(&mut self, at: At, value: Value) -> Result {
        match self.open.last_mut() {
            Some((_, body)) => body.push(Term { form: Form::Value(value), at, end: at }),
            None => self.assembler.value(at, value),
        }
    }

    #[inline(always)]
    pub fn call(&mut self, at: At, name: &Text, binding: Binding) -> Result {
        match self.open.last_mut() {
            Some((_, body)) => body.push(Term { form: Form::Call(name.clone(), binding), at, end: at }),
            None => self.assembler.call(at, name, binding),
        }
    }

    pub fn open_lambda(&mut self, at: At) {
        self.open.push((at, Metered::default()));
    }

    pub fn close_lambda(&mut self, at: At) -> Result {
        let Some((_, body)) = self.open.pop() else {
            return self.call(at, &Text::new("endlambda")?, binding("endlambda", Binding::Late));
        };
        let lambda = self.assembler.lambda(&seal(body))?.into();
        if !self.open.is_empty() {
            return self.value(at, lambda);
        }
        self.assembler
            .term_then(&Term { form: Form::Value(lambda), at, end: at }, words::glue::close_lambda())
    }

    pub fn finish(self) -> Result<(Lambda, Scaffolding)> {
        Ok((self.assembler.into_main()?, self.open))
    }
}

pub fn binding(name: &str, otherwise: Binding) -> Binding {
    applicative(name).map_or(otherwise, Binding::Fixed)
}

/// The instruction, or what is wrong with it.
fn instruction(
    kind: Option<Value>,
    value: Option<Value>,
    constants: &mut Constants,
) -> Result<std::result::Result<Instruction, String>> {
    const KINDS: [(&str, &str); 9] = [
        ("CALL", "a name"),
        ("INTEGER", "a whole number of 64 bits, with no fraction or exponent"),
        ("STRING", "a string"),
        ("FLOAT", "a number"),
        ("BOOLEAN", "true or false"),
        ("PTR", "a name"),
        ("LIST", ""),
        ("SEPARATOR", ""),
        ("LAMBDA", ""),
    ];
    let Some(spelled) = kind.as_ref().and_then(Value::get::<Text>) else {
        return Ok(Err("this instruction needs a `type` that is a string".into()));
    };
    let Some((kind, wanted)) = KINDS.into_iter().find(|(kind, _)| kind.eq_ignore_ascii_case(spelled)) else {
        let known = KINDS.map(|(kind, _)| kind).join(", ");
        return Ok(Err(format!("unknown type `{}`; the types are {known}", abridged(spelled))));
    };
    let constant = match (kind, value.as_ref().map(Value::view)) {
        ("CALL", Some(View::Text(name))) if name.as_str() == "endlambda" => {
            return Ok(Ok(Instruction::EndLambda));
        }
        ("CALL", Some(View::Text(name))) => {
            return Ok(Ok(Instruction::Call(
                constants.keep_text(name.clone()),
                binding(name, Binding::Delayed),
            )));
        }
        ("LAMBDA", _) => return Ok(Ok(Instruction::Lambda)),
        ("INTEGER", Some(View::Integer(number))) => number.into(),
        ("FLOAT", Some(View::Integer(number))) => (number as f64).into(),
        ("FLOAT", Some(View::Float(number))) => number.into(),
        ("BOOLEAN", Some(View::Bool(truth))) => truth.into(),
        ("STRING", Some(View::Text(text))) => constants.keep_text(text.clone()).into(),
        ("PTR", Some(View::Text(name))) => {
            Name::pointer(constants.keep_text(name.clone()), binding(name, Binding::Late))?.into()
        }
        ("LIST", Some(View::List(list))) if keep_items(list, constants) => list.clone().into(),
        ("LIST", _) => List::default().into(),
        ("SEPARATOR", _) => Value::NODATA,
        _ => {
            let found = value.map_or("missing".to_owned(), |value| value.describe());
            return Ok(Err(format!("the `value` of {kind} must be {wanted}, but is {found}")));
        }
    };
    Ok(Ok(Instruction::Value(constants.keep(constant))))
}

/// Keeps the parts of a List, and says whether all are numbers, Strings, Bools and such Lists.
fn keep_items(list: &List, constants: &mut Constants) -> bool {
    list.iter().all(|item| {
        let fits = match item.view() {
            View::List(inner) => nested(|| keep_items(inner, constants)),
            View::None | View::Map(_) => false,
            _ => true,
        };
        if fits {
            constants.keep(item);
        }
        fits
    })
}

/// Where the reader stands in an array of instructions.
#[derive(Clone, Copy, PartialEq)]
enum Array {
    Outside,
    Opened,
    AfterObject,
    AfterComma,
}

/// The objects of a file, which stand alone or in arrays, between comment lines.
pub(super) struct Objects<'a> {
    text: Cow<'a, str>,
    next: usize,
    array: Array,
}

/// An object's offset, `type` and `value`.
type Object = (At, Option<Value>, Option<Value>);

/// An object's `type` and `value`, and its length.
type Fields = ([Option<Value>; 2], usize);

/// What follows `prefix` and perhaps a space.
#[inline(always)]
fn after<'a, const N: usize>(prefix: &[u8; N], bytes: &'a [u8]) -> Option<&'a [u8]> {
    bytes.strip_prefix(prefix).map(|rest| rest.strip_prefix(b" ").unwrap_or(rest))
}

impl<'a> Objects<'a> {
    pub fn of(origin: &'a Origin) -> Self {
        Self { text: origin.text().into(), next: 0, array: Array::Outside }
    }

    /// The next instruction that is sound. It complains of the others.
    #[inline(always)]
    pub fn instruction(
        &mut self,
        origin: &Origin,
        constants: &mut Constants,
        complaints: &mut Complaints,
    ) -> Result<Option<(At, Instruction)>> {
        while !complaints.is_full() {
            match self.next() {
                Ok(Some((at, kind, value))) => match instruction(kind, value, constants)? {
                    Ok(instruction) => return Ok(Some((at, instruction))),
                    Err(problem) => complaints.add(at, problem, SHAPE),
                },
                Ok(None) => break,
                Err(Failure::Limit(signal)) => return Err(signal),
                Err(Failure::Malformed(at, problem)) => {
                    let place = origin.text().floor_char_boundary(at) as At;
                    complaints.add(place, format!("bad JSON: {problem}"), SHAPE);
                    self.recover(at);
                }
            }
        }
        Ok(None)
    }

    #[inline]
    fn bytes(&self) -> &[u8] {
        self.text.as_bytes()
    }

    /// The end of the comment line that starts at `at`, if one does.
    fn comment(&self, at: usize) -> Option<usize> {
        let mut before = self.bytes()[..at].iter().rev().skip_while(|byte| matches!(byte, b' ' | b'\t'));
        (self.bytes().get(at) == Some(&b'#')
            && before.next().is_none_or(|byte| matches!(byte, b'\n' | b'\r')))
        .then(|| at + super::line_end(&self.bytes()[at..]))
    }

    fn next(&mut self) -> std::result::Result<Option<Object>, Failure> {
        loop {
            let malformed = |problem| Err(Failure::Malformed(self.next, problem));
            self.array = match (self.bytes().get(self.next), self.array) {
                (None, Array::Outside) => return Ok(None),
                (None, _) => return malformed("the array is never closed"),
                (Some(byte), array) if byte.is_ascii_whitespace() => array,
                (Some(b'#'), _) if let Some(end) = self.comment(self.next) => {
                    self.next = end;
                    continue;
                }
                (Some(b'['), Array::Outside) => Array::Opened,
                (Some(b']'), Array::Opened | Array::AfterObject) => Array::Outside,
                (Some(b','), Array::AfterObject) => Array::AfterComma,
                (_, Array::AfterObject) => return malformed("expected `,` or `]`"),
                (Some(b'{'), _) => return self.object().map(Some),
                (Some(b','), Array::Outside) => {
                    return malformed("a comma can separate instructions only inside `[ ]`");
                }
                (Some(b'/'), _) => return malformed("a comment is a line that starts with `#`"),
                (Some(b']'), Array::AfterComma) => return malformed("trailing comma"),
                _ => return malformed("expected an instruction, which starts with `{`"),
            };
            self.next += 1;
        }
    }

    fn object(&mut self) -> std::result::Result<Object, Failure> {
        let start = self.next;
        let rest = &self.text[start..];
        match Self::usual_fields(rest).map_or_else(|| Self::fields(rest), Ok) {
            Ok(([kind, value], length)) => {
                self.next += length;
                if self.array != Array::Outside {
                    self.array = Array::AfterObject;
                }
                Ok((start as At, kind, value))
            }
            // A comment inside an object is so rare that only then is the text copied, to blank them all.
            Err(Failure::Malformed(offset, _))
                if self.comment((start + offset).min(self.bytes().len())).is_some() =>
            {
                for at in start..self.bytes().len() {
                    if let Some(end) = (self.bytes()[at] == b'#').then(|| self.comment(at)).flatten() {
                        self.text.to_mut().replace_range(at..end, &" ".repeat(end - at));
                    }
                }
                self.object()
            }
            Err(Failure::Malformed(offset, problem)) => Err(Failure::Malformed(start + offset, problem)),
            Err(limit) => Err(limit),
        }
    }

    /// Reads an object spelled `{"type": "NAME", "value": …}`, as nearly all are, in half the time of `fields`.
    #[inline(always)]
    fn usual_fields(object: &str) -> Option<Fields> {
        let rest = after(br#"{"type":"#, object.as_bytes())?.strip_prefix(b"\"")?;
        let (kind, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_alphabetic())?);
        let rest = after(b"\",", rest)?.strip_prefix(br#""value":"#)?;
        let mut json = Reader::new(object, object.len() - rest.len());
        let value = json.value(1).ok().filter(|_| object.as_bytes().get(json.at) == Some(&b'}'))?;
        let kind = Text::short(str::from_utf8(kind).ok()?)?;
        Some(([Some(kind.into()), Some(value)], json.at + 1))
    }

    #[inline(never)]
    fn fields(object: &str) -> std::result::Result<Fields, Failure> {
        let (mut fields, mut json) = ([None, None], Reader::new(object, 0));
        let mut has_more = json.open_object()?;
        while has_more {
            let (key, value) = (json.key()?, json.value(1)?);
            if let Some(field) = ["type", "value"].iter().position(|&known| known == key.as_str()) {
                fields[field] = Some(value);
            }
            has_more = json.has_more_members()?;
        }
        Ok((fields, json.at))
    }

    /// Goes on at the next line that starts an object. Inside an array, no place is safe to go on from.
    fn recover(&mut self, mistake: usize) {
        let from = mistake.saturating_sub(1).clamp(self.next, self.bytes().len());
        let line =
            memchr::memmem::find(&self.bytes()[from..], b"\n{").filter(|_| self.array == Array::Outside);
        (self.next, self.array) = (line.map_or(self.bytes().len(), |line| from + line + 1), Array::Outside);
    }
}
