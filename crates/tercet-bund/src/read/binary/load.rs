//! Records to terms, which are then assembled as those of a text are.

use super::records::{Group, Record, Records, Role};
use super::{Dialect, File, refusal};
use crate::meter::Metered;
use crate::read::instructions::{Instruction, build};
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
        Dialect::Instructions => build(origin, constants, file.room, |constants| {
            Ok(loader.instruction(constants)?.map(|instruction| (loader.records.at, instruction)))
        })?,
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

    #[inline(always)]
    fn instruction(&mut self, constants: &mut Constants) -> Result<Option<Instruction>> {
        Ok(Some(match self.records.next() {
            None => return Ok(None),
            Some(Record::Open(Group::Lambda)) => Instruction::Lambda,
            Some(Record::Close(_)) => Instruction::EndLambda,
            Some(record) => Instruction::Term(self.form(record, constants)?),
        }))
    }

    #[inline(always)]
    fn form(&mut self, record: Record<'_>, constants: &mut Constants) -> Result<Form> {
        let Record::Name(role, number, text) = record else {
            return self.value(record, constants).map(Form::Value);
        };
        if number == self.names.len() {
            self.names.push(constants.keep_text(Text::new(text)?));
        }
        let name = self.names[number].clone();
        Ok(match role {
            Role::Call(binding) => Form::Call(name, binding),
            Role::Pointer(binding) => Form::Value(constants.keep(Name::pointer(name, binding)?).into()),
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
