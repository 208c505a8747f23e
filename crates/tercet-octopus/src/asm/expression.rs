//! Expressions, kept in postfix order so that neither reading nor computing one recurses.

use tercet_core::{MAX_NESTING, Span};

use super::Error;
use super::token::{self, Kind, Token};

/// None stands for a result that has no 64-bit value.
type Arithmetic = fn(i64, i64) -> Option<i64>;

/// Each sign with how tightly it binds.
const BINARY: [(&str, u8, Arithmetic); 10] = [
    ("*", 6, i64::checked_mul),
    ("/", 6, i64::checked_div),
    ("%", 6, |left, right| (right != 0).then(|| left.wrapping_rem(right))),
    ("+", 5, i64::checked_add),
    ("-", 5, i64::checked_sub),
    ("<<", 4, |left, right| left.checked_shl(right.try_into().ok()?)),
    (">>", 4, |left, right| left.checked_shr(right.try_into().ok()?)),
    ("&", 3, |left, right| Some(left & right)),
    ("^", 2, |left, right| Some(left ^ right)),
    ("|", 1, |left, right| Some(left | right)),
];
const UNARY: u8 = 7;

#[derive(Clone, Copy)]
enum Term<'a> {
    Number(i64),
    Name(&'a str),
    Operator(Arithmetic),
}

pub(super) struct Expression<'a> {
    terms: Vec<(Term<'a>, Span)>,
    pub span: Span,
}

impl<'a> Expression<'a> {
    /// Reads all of `tokens`, which follow `before`. `here` is the value of `$`.
    pub fn parse(tokens: &[Token<'a>], before: &Span, here: usize) -> Result<Self, Error> {
        let syntax = |span: &Span, message| {
            Error::new("syntax", span.clone(), message, "an expression looks like `(end - text) * 2 + 1`")
        };
        let mut terms = Vec::new();
        // Operators that wait for their right side, and where each open parenthesis found them.
        let mut waiting: Vec<(u8, (Term<'a>, Span))> = Vec::new();
        let mut open: Vec<(usize, &Span)> = Vec::new();
        let mut wants_value = true;
        for Token { kind, span } in tokens {
            let mut unary = |left, arithmetic: Arithmetic| {
                waiting.push((UNARY, (Term::Operator(arithmetic), span.clone())));
                Term::Number(left)
            };
            if wants_value {
                let term = match *kind {
                    Kind::Number(number) => Term::Number(number),
                    Kind::Name(name) => Term::Name(name),
                    Kind::Sign("$") => Term::Number(here as i64),
                    Kind::Sign("-") => unary(0, i64::checked_sub),
                    Kind::Sign("~") => unary(-1, i64::checked_sub),
                    Kind::Sign("(") if open.len() == MAX_NESTING => {
                        let message = format!("the nesting of parentheses is deeper than {MAX_NESTING}");
                        return Err(Error::new(
                            "syntax",
                            span.clone(),
                            message,
                            "name a part: `PART = (1 + 2)`",
                        ));
                    }
                    Kind::Sign("(") => {
                        open.push((waiting.len(), span));
                        continue;
                    }
                    Kind::Register(_) => {
                        let help = "a register stands alone, as `r1` or `[ r1 ]`; compute with `addi 1, r1`";
                        return Err(Error::new(
                            "operand",
                            span.clone(),
                            "a register is no constant value",
                            help,
                        ));
                    }
                    Kind::Text(_) => {
                        let help = "write '*' for one byte, and `.ascii \"text\"` for more";
                        return Err(Error::new("operand", span.clone(), "text is no number", help));
                    }
                    _ => return Err(syntax(span, "a value is missing before this")),
                };
                terms.push((term, span.clone()));
                wants_value = matches!(kind, Kind::Sign("-" | "~"));
            } else if *kind == Kind::Sign(")") {
                let (outside, _) = open.pop().ok_or_else(|| syntax(span, "this `)` has no `(`"))?;
                terms.extend(waiting.drain(outside..).rev().map(|(_, term)| term));
            } else {
                let operator = BINARY.iter().find(|(sign, ..)| *kind == Kind::Sign(sign));
                let &(_, strength, arithmetic) =
                    operator.ok_or_else(|| syntax(span, "a comma or an operator is missing before this"))?;
                while waiting.len() > open.last().map_or(0, |&(outside, _)| outside)
                    && let Some((_, term)) = waiting.pop_if(|(earlier, _)| *earlier >= strength)
                {
                    terms.push(term);
                }
                waiting.push((strength, (Term::Operator(arithmetic), span.clone())));
                wants_value = true;
            }
        }
        let Some(span) = token::span(tokens).filter(|_| !wants_value) else {
            return Err(syntax(
                tokens.last().map_or(before, |last| &last.span),
                "a value is missing after this",
            ));
        };
        if let Some((_, span)) = open.pop() {
            return Err(syntax(span, "this `(` is not closed"));
        }
        terms.extend(waiting.into_iter().rev().map(|(_, term)| term));
        Ok(Self { terms, span })
    }

    /// The names that it uses, last first.
    pub fn names(&self) -> Vec<(&'a str, Span)> {
        let name = |(term, span): &(Term<'a>, Span)| {
            if let Term::Name(name) = *term { Some((name, span.clone())) } else { None }
        };
        self.terms.iter().rev().filter_map(name).collect()
    }

    /// None if one of its names has no value.
    pub fn compute(&self, value_of: impl Fn(&str) -> Option<i64>) -> Result<Option<i64>, Error> {
        let mut stack = Vec::new();
        for (term, span) in &self.terms {
            let value = match *term {
                Term::Number(number) => Some(number),
                Term::Name(name) => value_of(name),
                Term::Operator(arithmetic) => match (stack.pop().flatten(), stack.pop().flatten()) {
                    (Some(right), Some(left)) => {
                        Some(arithmetic(left, right).ok_or_else(|| match right {
                            0 => Error::new(
                                "range",
                                span.clone(),
                                "division by zero",
                                "divide by a value other than 0",
                            ),
                            _ => Error::overflow(span.clone()),
                        })?)
                    }
                    _ => None,
                },
            };
            stack.push(value);
        }
        Ok(stack.pop().flatten())
    }
}
