//! The assembler: one pass over the lines, after which the names that were used get their values.

mod advice;
mod declaration;
mod error;
mod listing;
mod operand;
mod token;

use std::borrow::Cow;
use std::collections::HashMap;

use tercet_core::{Diagnostic, Limit, Source, Span};

use self::declaration::kind_of;
use self::error::{Error, missing, no_more, quote};
use self::operand::Immediate;
use self::token::Token;
pub(crate) use self::token::is_name;
use crate::fault::{MOST_FAULTS, capped};
use crate::opcode::{Opcode, Operand};
use crate::program::no_instructions;
use crate::{Executable, Instruction, Symbol, Symbols};

/// What [`assemble`] makes.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub executable: Executable,
}

/// Assembles `source`, or gives every error in it, in the order of their lines.
pub fn assemble(source: &Source) -> Result<Assembly, Vec<Diagnostic>> {
    assemble_within(source, u64::MAX)
}

/// The same as [`assemble`], unless the work takes more than so many bytes.
pub fn assemble_within(source: &Source, memory: u64) -> Result<Assembly, Vec<Diagnostic>> {
    let text = without_returns(source.text());
    let mut assembler = Assembler::default();
    for_each_statement(&text, |line, tokens| {
        assembler.line = line;
        if assembler.bytes() <= memory
            && let Err(error) = assembler.statement(tokens[0], &tokens[1..])
        {
            assembler.report(error);
        }
    });
    if assembler.bytes() > memory {
        return Err(vec![Limit::Memory.diagnostic()]);
    }
    assembler.resolve();
    let Assembler { bytecode, symbols, mut errors, .. } = assembler;
    // With its line ends dropped, such a file is one wrong statement, or its first comment hides the rest.
    let hides_lines =
        || source.text().split_once('#').is_some_and(|(_, rest)| rest.trim_end().contains('\r'));
    if !text.contains('\n')
        && (!errors.is_empty() || hides_lines())
        && let Some(at) = source.text().trim_end().find('\r')
    {
        let error = Error { span: at..at, message: "the lines end in CR alone".into(), help: None };
        return Err(vec![error.help("save the file with LF or CRLF line ends").diagnostic(source)]);
    }
    if errors.is_empty() && bytecode.is_empty() {
        return Err(vec![no_instructions(source.name()).at(source.place(0..0))]);
    }
    if errors.is_empty() {
        return Ok(Assembly { executable: Executable { symbols: Some(symbols), bytecode } });
    }
    errors.sort_by_key(|error| error.span.start);
    let source = Source::new(source.name(), &*text);
    Err(capped(errors.into_iter().map(|error| error.diagnostic(&source)).collect()))
}

/// The language drops carriage returns wherever they stand.
fn without_returns(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace('\r', "").into() } else { text.into() }
}

/// Calls `visit` with the number and the tokens of each line that has any.
fn for_each_statement<'a>(text: &'a str, mut visit: impl FnMut(u32, &[Token<'a>])) {
    /// More than the longest statement has, so that the first extra one is seen.
    const MOST_TOKENS: usize = 12;
    let (mut start, mut tokens) = (0, Vec::new());
    for (number, line) in (1..).zip(text.split('\n')) {
        tokens.clear();
        tokens.extend(token::split(line, start).take(MOST_TOKENS));
        if !tokens.is_empty() {
            visit(number, &tokens);
        }
        start += line.len() + 1;
    }
}

/// The statement of each instruction of a source that assembles.
pub(crate) fn instruction_spans(source: &Source) -> Vec<Span> {
    let (mut start, mut spans) = (0, Vec::new());
    for line in source.text().split('\n') {
        let mut tokens = token::split(line.trim_end_matches('\r'), start).filter(|token| token.text != "\r");
        if let Some(first) = tokens.next()
            && Opcode::from_mnemonic(&without_returns(first.text)).is_some()
        {
            spans.push(first.start..tokens.last().unwrap_or(first).span().end);
        }
        start += line.len() + 1;
    }
    spans
}

/// A name that stands for an immediate.
struct Use<'a> {
    name: Token<'a>,
    operand: Operand,
    /// Where the immediate ends in the bytecode.
    end: usize,
}

#[derive(Default)]
struct Assembler<'a> {
    line: u32,
    bytecode: Vec<u8>,
    symbols: Symbols,
    declared: HashMap<&'a str, Symbol>,
    uses: Vec<Use<'a>>,
    /// Whether a `.PB` still waits for its `.PE`.
    in_procedure: bool,
    /// How many of each of [`MEMBERS`](crate::symbols::MEMBERS) the latest procedure has; none before the first.
    members: Option<[u64; 4]>,
    errors: Vec<Error>,
}

impl<'a> Assembler<'a> {
    /// About the memory that it holds.
    fn bytes(&self) -> u64 {
        let symbols = self.declared.len() * 3 * size_of::<Symbol>() + self.symbols.strings.len();
        (self.bytecode.len() + size_of_val(&*self.uses) + symbols) as u64
    }

    /// Keeps one error more than is listed, which tells that the list was cut.
    fn report(&mut self, error: Error) {
        if self.errors.len() <= MOST_FAULTS {
            self.errors.push(error);
        }
    }

    fn statement(&mut self, head: Token<'a>, rest: &[Token<'a>]) -> Result<(), Error> {
        if let Some(opcode) = Opcode::from_mnemonic(head.text) {
            return self.instruction(opcode, head, rest);
        }
        if head.text == ".PE" {
            self.in_procedure = false;
            return no_more(rest, ".PE");
        }
        if let Some(kind) = kind_of(head.text) {
            return self.declaration(kind, head, rest);
        }
        let what = if head.text.starts_with('.') { "directive" } else { "mnemonic" };
        Err(Error::at(head, format!("unknown {what} {}", quote(head))).or_help(advice::on_head(head.text)))
    }

    fn instruction(&mut self, opcode: Opcode, head: Token<'a>, mut rest: &[Token<'a>]) -> Result<(), Error> {
        let mut instruction = Instruction { opcode, slots: [0; 4], immediate: 0 };
        let form = || format!("{} {}", opcode.mnemonic(), opcode.notation());
        let mut last = head;
        for (index, &operand) in opcode.operands().iter().enumerate() {
            if index > 0
                && let Some(&separator) = rest.split_off_first()
                && separator.text != ","
            {
                return Err(Error::at(separator, format!("expected a comma before {}", quote(separator))));
            }
            last = *rest
                .split_off_first()
                .ok_or_else(|| missing(last, operand::description(operand), &form()))?;
            match operand.file() {
                Some(file) => {
                    instruction.slots[index] = match operand::register(last, file) {
                        Ok(slot) => slot,
                        // Past a stray comma nobody can tell which operand is which.
                        Err(error) if last.text == "," => return Err(error),
                        Err(error) => {
                            let is_target = opcode.effect().target_operand() == Some(index);
                            self.report(error.or_help(advice::on_register(last, file, is_target)));
                            file.slots().start
                        }
                    }
                }
                None => match operand::immediate(last, operand)? {
                    Immediate::Bits(bits) => instruction.immediate = bits,
                    Immediate::Name => {
                        self.uses.push(Use {
                            name: last,
                            operand,
                            end: self.bytecode.len() + opcode.bytes(),
                        });
                    }
                },
            }
        }
        instruction.encode(&mut self.bytecode);
        if rest.is_empty() { Ok(()) } else { no_more(rest, form().trim_end()) }
    }

    fn resolve(&mut self) {
        // These may stand before any of the errors so far, so they are counted apart.
        let most = self.errors.len() + MOST_FAULTS;
        for &Use { name, operand, end } in &self.uses {
            if self.errors.len() > most {
                break;
            }
            match self.declared.get(name.text) {
                Some(symbol) if operand::takes(operand, symbol.kind) => {
                    let bytes = operand.bytes();
                    self.bytecode[end - bytes..end].copy_from_slice(&symbol.value.to_be_bytes()[8 - bytes..]);
                }
                Some(&Symbol { kind, .. }) => {
                    let (wanted, found) = (operand::description(operand), kind.description());
                    let message = format!("expected {wanted}, found the {found} {}", quote(name));
                    self.errors.push(Error::at(name, message).help(advice::on_name(kind)));
                }
                None => {
                    let help = "declare a label with `.PL name`, or a global with `.GQ name`; case matters";
                    self.errors.push(Error::at(name, format!("{} is not declared", quote(name))).help(help));
                }
            }
        }
    }
}
