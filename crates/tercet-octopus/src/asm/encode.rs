//! From a mnemonic and its operands to a row of the opcode table.

use tercet_core::Span;

use super::expression::Expression;
use super::token::{Kind, Token};
use super::{Byte, Error, advice};
use crate::opcode::{Form, Mode, Operand};

/// An operand as it was written.
pub(super) struct Argument<'a> {
    bracketed: bool,
    inner: Inner<'a>,
}

enum Inner<'a> {
    Register(u8),
    Value(Expression<'a>),
}

impl<'a> Argument<'a> {
    /// Reads all of `tokens`, which follow `before`.
    pub fn parse(tokens: &[Token<'a>], before: &Span, here: usize) -> Result<Self, Error> {
        let (bracketed, tokens, before) = match tokens {
            [Token { kind: Kind::Sign("["), span }, inner @ .., Token { kind: Kind::Sign("]"), .. }] => {
                (true, inner, span)
            }
            [Token { kind: Kind::Sign("["), span }, ..] => {
                let (message, help) = (
                    "this operand does not end in `]`",
                    "brackets go around all of it: `mov [ text + 1 ], r0`",
                );
                return Err(Error::new("syntax", span.clone(), message, help));
            }
            _ => (false, tokens, before),
        };
        let inner = match tokens {
            [Token { kind: Kind::Register(register), .. }] => Inner::Register(*register as u8),
            [Token { kind: Kind::Register(_), .. }, Token { kind, span }, ..] if !matches!(kind, Kind::Sign(sign) if *sign != "[") =>
            {
                let help = "operands are written like `mov r1, r2`";
                return Err(Error::new("syntax", span.clone(), "a comma is missing before this", help));
            }
            _ => Inner::Value(Expression::parse(tokens, before, here)?),
        };
        Ok(Self { bracketed, inner })
    }

    fn fits(&self, operand: Operand, mode: Mode) -> bool {
        use Operand::*;
        self.bracketed == matches!(operand, AtN | AtDecimalN | AtS | AtD)
            && match (&self.inner, operand) {
                (Inner::Value(_), N | AtN | AtDecimalN) => true,
                (Inner::Register(_), S | D | AtS | AtD) | (Inner::Register(0), R0) => true,
                (Inner::Register(number), M) => mode.range().contains(number),
                _ => false,
            }
    }
}

/// The forms of a mnemonic, of which there is at least one.
pub(super) fn forms(mnemonic: &str, span: &Span) -> Result<Vec<Form>, Error> {
    let forms = Vec::from_iter(
        Form::ALL.into_iter().filter(|form| form.row().mnemonic.eq_ignore_ascii_case(mnemonic)),
    );
    if forms.is_empty() {
        let message = format!("there is no instruction `{mnemonic}`");
        return Err(Error::new("unknown", span.clone(), message, advice::on_mnemonic(mnemonic)));
    }
    Ok(forms)
}

/// The bytes of the one of `forms` that takes these `arguments`.
pub(super) fn encode<'a>(
    forms: &[Form],
    arguments: Vec<Argument<'a>>,
    span: Span,
) -> Result<Vec<Byte<'a>>, Error> {
    let fitting = forms.iter().find(|form| {
        let row = form.row();
        row.operands.len() == arguments.len()
            && arguments.iter().zip(row.operands).all(|(argument, &operand)| argument.fits(operand, row.mode))
    });
    let form = fitting.ok_or_else(|| misfit(forms, &arguments, span))?;
    let row = form.row();
    let (mut mode, mut pair, mut value) = (*row.mode.range().start(), 0, None);
    for (argument, operand) in arguments.into_iter().zip(row.operands) {
        match (argument.inner, operand) {
            (Inner::Value(expression), _) => value = Some(Byte::Computed(expression)),
            (Inner::Register(number), Operand::M) => mode = number,
            (Inner::Register(number), _) => pair = pair << 4 | number,
        }
    }
    let second = value.or(form.has_register_pair().then_some(Byte::Fixed(pair)));
    Ok([Byte::Fixed(row.code * 8 + mode)].into_iter().chain(second).collect())
}

fn misfit(forms: &[Form], arguments: &[Argument<'_>], span: Span) -> Error {
    let (mnemonic, wanted, given) = (forms[0].row().mnemonic, forms[0].row().operands.len(), arguments.len());
    let message = match given == wanted {
        true => format!("`{mnemonic}` has no form with such operands"),
        false => format!(
            "`{mnemonic}` takes {}, not {given}",
            ["no operands", "one operand", "two operands"][wanted]
        ),
    };
    let bare: Option<Vec<_>> =
        arguments.iter().map(|argument| (!argument.bracketed).then_some(&argument.inner)).collect();
    let help = match (forms[0], bare.as_deref()) {
        (Form::Movi, Some(&[Inner::Register(source), Inner::Register(destination)])) => {
            format!("`mov r{source}, r{destination}` copies a register")
        }
        // The way round goes through r0, which thus cannot be the destination.
        (form, Some(&[&Inner::Register(source), &Inner::Register(destination @ 1..=7)]))
            if form.sets_flag() =>
        {
            advice::on_two_registers(mnemonic, source, destination)
        }
        (Form::Set, Some(&[Inner::Value(_), Inner::Register(destination @ 1..=7)])) => {
            format!(
                "`mov` takes a constant only to r0; write `movi 0xNN, r{destination}`, which also sets the flag"
            )
        }
        _ => {
            let order = if wanted == 2 { "; the source comes first" } else { "" };
            format!("write {}{order}", patterns(forms))
        }
    };
    Error::new("operand", span, message, help)
}

fn patterns(forms: &[Form]) -> String {
    let patterns = forms.iter().map(|form| match form.row().mode {
        Mode::RegisterFrom(lowest) => format!("`{}` with r{lowest} to r7", form.pattern()),
        _ => format!("`{}`", form.pattern()),
    });
    patterns.collect::<Vec<_>>().join(" or ")
}
