//! Records to terms, which are then assembled as those of a text are.

use super::records::{Group, Record, Records, Role};
use super::{Dialect, File, refusal};
use crate::meter::Metered;
use crate::read::instructions::Sequence;
use crate::read::{Scaffolding, assemble};
use crate::signal::Result;
use crate::term::{Complaints, Form, Origin, Term, Terms, nested, seal};
use crate::value::{Constants, Lambda, List, Name, Text, Value};

struct Loader<'a> {
    records: Records<'a>,
    names: Vec<Text>,
}

/// Reads and assembles the file that `origin` stands for. The result is unfit to run if there are complaints.
pub fn load(
    file: &File,
    origin: &Origin,
    constants: &mut Constants,
    complaints: &mut Complaints,
) -> Result<(Lambda, Scaffolding)> {
    let mut loader = Loader { records: Records::of(file), names: Vec::new() };
    let program = match file.dialect {
        Dialect::Instructions => loader.instructions(Sequence::new(origin, constants, file.room)?)?,
        Dialect::Source => {
            let terms = loader.terms(file.room, constants)?;
            let terms = if loader.records.flaw.is_some() { Terms::default() } else { terms };
            (assemble(terms, origin, constants, complaints)?, Scaffolding::new())
        }
    };
    if let Some(flaw) = loader.records.flaw {
        complaints
            .refuse(*refusal(format!("{} is damaged at byte {}: {flaw}", file.name, loader.records.at)));
    }
    Ok(program)
}

impl Loader<'_> {
    /// The terms up to the end of the open group.
    fn terms(&mut self, room: usize, constants: &mut Constants) -> Result<Terms> {
        let mut terms = Metered::default();
        terms.reserve(room)?;
        while let Some(record) = self.records.next() {
            let at = self.records.at;
            let form = match record {
                Record::Line(_) => continue,
                Record::Close(_) => break,
                Record::Open(group) => {
                    let inner = nested(|| self.terms(0, constants))?;
                    match group {
                        Group::Lambda => Form::Lambda(inner),
                        Group::List => Form::List(inner),
                        Group::Context => Form::Context(inner),
                        Group::Collector => Form::Collector(inner),
                    }
                }
                _ => self.form(record, constants)?,
            };
            terms.push(Term { form, at, end: self.records.offset() })?;
        }
        Ok(seal(terms))
    }

    #[inline(never)]
    fn instructions(&mut self, mut sequence: Sequence<'_>) -> Result<(Lambda, Scaffolding)> {
        while let Some(record) = self.records.next() {
            let (at, constants) = (self.records.at, &mut *sequence.assembler.constants);
            match record {
                Record::Open(Group::Lambda) => sequence.open_lambda(at),
                Record::Close(_) => sequence.close_lambda(at)?,
                Record::Name(Role::Call(binding), number, text) => {
                    let name = self.name(number, text, constants)?;
                    sequence.call(at, name, binding)?;
                }
                _ => {
                    let value = self.value(record, constants)?;
                    sequence.value(at, value)?;
                }
            }
        }
        sequence.finish()
    }

    #[inline(always)]
    fn name(&mut self, number: usize, text: &str, constants: &mut Constants) -> Result<&Text> {
        if number == self.names.len() {
            self.names.push(constants.keep_text(Text::new(text)?));
        }
        Ok(&self.names[number])
    }

    #[inline(always)]
    fn form(&mut self, record: Record<'_>, constants: &mut Constants) -> Result<Form> {
        let Record::Name(role, number, text) = record else {
            return self.value(record, constants).map(Form::Value);
        };
        let name = self.name(number, text, constants)?.clone();
        Ok(match role {
            Role::Call(binding) => Form::Call(name, binding),
            Role::Pointer(_) => Form::Value(self.value(record, constants)?),
            Role::Bind => Form::Bind(name),
            Role::Assign => Form::Assign(name),
            Role::Enter => Form::Enter(name),
        })
    }

    #[inline(always)]
    fn value(&mut self, record: Record<'_>, constants: &mut Constants) -> Result<Value> {
        Ok(match record {
            Record::Integer(number) => number.into(),
            Record::Float(number) => number.into(),
            Record::String(text) => constants.keep_text(Text::new(text)?).into(),
            Record::Bool(truth) => truth.into(),
            Record::Separator => Value::NODATA,
            Record::Name(Role::Pointer(binding), number, text) => {
                let name = self.name(number, text, constants)?.clone();
                constants.keep(Name::pointer(name, binding)?).into()
            }
            Record::Open(Group::List) => self.list(constants)?,
            _ => unreachable!("`Records` lets nothing else stand where a value must"),
        })
    }

    /// The rest of a LIST instruction.
    #[inline(never)]
    fn list(&mut self, constants: &mut Constants) -> Result<Value> {
        let (mut list, at) = (List::default(), self.records.at);
        while let Some(record) = self.records.next().filter(|record| !matches!(record, Record::Close(_))) {
            list.push(nested(|| self.value(record, constants))?)?;
        }
        self.records.at = at;
        Ok(constants.keep(list).into())
    }
}
