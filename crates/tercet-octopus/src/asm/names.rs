//! Labels and constants.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use tercet_core::Span;

use super::Error;
use super::expression::Expression;

pub(super) enum Meaning<'a> {
    Known(i64),
    Unsolved(Expression<'a>),
    /// Its expression is being computed.
    Solving,
    /// A `.org` asked for it too early, which has been reported.
    Deferred(Expression<'a>),
    /// Its error has been reported.
    Broken,
}

#[derive(Default)]
pub(super) struct Names<'a> {
    meanings: HashMap<&'a str, (Meaning<'a>, Span)>,
    /// In the order of the source.
    constants: Vec<&'a str>,
    /// Whether every line has been read.
    complete: bool,
}

impl<'a> Names<'a> {
    pub fn define(&mut self, name: &'a str, span: Span, meaning: Meaning<'a>) -> Result<(), Error> {
        match self.meanings.entry(name) {
            Entry::Occupied(first) => {
                let error =
                    Error::new("duplicate", span, format!("`{name}` is defined twice"), "rename one of them");
                Err(Error { first_definition: Some(first.get().1.start), ..error })
            }
            Entry::Vacant(entry) => {
                self.constants.extend(matches!(meaning, Meaning::Unsolved(_)).then_some(name));
                entry.insert((meaning, span));
                Ok(())
            }
        }
    }

    /// Computes every constant, now that no more names will come.
    pub fn complete(&mut self, errors: &mut Vec<Error>) {
        self.complete = true;
        for name in std::mem::take(&mut self.constants) {
            self.solve(vec![(name, 0..0)], errors);
        }
    }

    /// None if there is an error, here or in a constant.
    pub fn value(&mut self, expression: &Expression<'a>, errors: &mut Vec<Error>) -> Option<i64> {
        self.solve(expression.names(), errors);
        self.compute(expression, errors)
    }

    fn compute(&self, expression: &Expression<'a>, errors: &mut Vec<Error>) -> Option<i64> {
        let known = |name: &str| {
            if let (Meaning::Known(value), _) = self.meanings.get(name)? { Some(*value) } else { None }
        };
        expression.compute(known).map_err(|error| errors.push(error)).ok()?
    }

    /// Computes the constants among `wanted`, and those that they use. A chain of them may be of any length.
    fn solve(&mut self, mut wanted: Vec<(&'a str, Span)>, errors: &mut Vec<Error>) {
        // Each constant under way, with how many names were wanted before its own.
        let mut solving: Vec<(&'a str, Expression<'a>, usize)> = Vec::new();
        loop {
            if let Some((name, expression, _)) = solving.pop_if(|(.., earlier)| *earlier == wanted.len()) {
                let meaning = match self.compute(&expression, errors) {
                    Some(value) => Meaning::Known(value),
                    None if self.complete => Meaning::Broken,
                    None => Meaning::Deferred(expression),
                };
                self.meanings.entry(name).and_modify(|(old, _)| *old = meaning);
                continue;
            }
            let Some((name, span)) = wanted.pop() else { return };
            let Some((meaning, _)) = self.meanings.get_mut(name) else {
                errors.push(self.undefined(name, span));
                continue;
            };
            let expression = match std::mem::replace(meaning, Meaning::Solving) {
                Meaning::Unsolved(expression) => expression,
                Meaning::Deferred(expression) if self.complete => expression,
                Meaning::Solving => {
                    let message = format!("`{name}` is defined through itself");
                    errors.push(Error::new(
                        "undefined",
                        span,
                        message,
                        format!("give it a value: `{name} = 1`"),
                    ));
                    continue;
                }
                settled => {
                    *meaning = settled;
                    continue;
                }
            };
            let earlier = wanted.len();
            wanted.extend(expression.names());
            solving.push((name, expression, earlier));
        }
    }

    fn undefined(&self, name: &str, span: Span) -> Error {
        if !self.complete {
            let help = "the syntax of `.org` allows only names whose value is known by its line";
            return Error::new(
                "undefined",
                span,
                format!("`{name}` has no value yet where `.org` needs it"),
                help,
            );
        }
        let help = match name.strip_prefix(['r', 'R']).map(str::parse::<u32>) {
            Some(Ok(_)) => "the registers are r0 to r15".into(),
            _ => format!("write a label `{name}:` or a constant `{name} = 1`; names are case-sensitive"),
        };
        Error::new("undefined", span, format!("`{name}` is never defined"), help)
    }
}
