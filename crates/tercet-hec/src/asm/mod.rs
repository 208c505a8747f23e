//! The assembler: one pass over the lines, after which the names that were used get their values.

mod listing;
mod operand;
mod token;

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;

use tercet_core::{Diagnostic, Limit, Source, Span};

use self::operand::Immediate;
use self::token::Token;
pub(crate) use self::token::is_name;
use crate::fault::{MOST_FAULTS, capped};
use crate::opcode::{Opcode, Operand};
use crate::program::no_instructions;
use crate::symbols::MEMBERS;
use crate::{Executable, Instruction, Kind, Symbol, Symbols};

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
    // With its line ends dropped, such a file is one wrong statement or one comment.
    if (bytecode.is_empty() || !errors.is_empty())
        && !text.contains('\n')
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

struct Error {
    span: Span,
    message: String,
    help: Option<String>,
}

impl Error {
    fn at(token: Token<'_>, message: impl Into<String>) -> Self {
        Self { span: token.span(), message: message.into(), help: None }
    }

    fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    fn diagnostic(self, source: &Source) -> Diagnostic {
        Diagnostic { help: self.help, ..Diagnostic::error("syntax", self.message) }
            .at(source.place(self.span))
    }
}

/// A token in quotes, cut short if it is very long.
fn quote(token: Token<'_>) -> String {
    let shown = &token.text[..token.text.floor_char_boundary(60)];
    format!("`{shown}{}`", if shown.len() < token.text.len() { "…" } else { "" })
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
    /// How many of each of [`MEMBERS`] the latest procedure has; none before the first.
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
        let error = Error::at(head, format!("unknown {what} {}", quote(head)));
        let upper = head.text.to_ascii_uppercase();
        Err(if Opcode::from_mnemonic(&upper).is_some() || kind_of(&upper).is_some() || upper == ".PE" {
            error.help(format!("write it in upper case: {upper}"))
        } else if head.text.ends_with(':') {
            error.help("a label is declared with `.PL name`")
        } else if head.text.starts_with([';', '/']) {
            error.help("a comment starts with #")
        } else {
            error
        })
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
                            self.report(error);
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

    /// Declares the name even if the rest of its line is wrong, so that its uses add no further errors.
    fn declaration(&mut self, kind: Kind, head: Token<'a>, rest: &[Token<'a>]) -> Result<(), Error> {
        let tail = match kind {
            Kind::Global { .. } => " [count]",
            _ if kind.is_slot() => " offset",
            _ => "",
        };
        let form = || format!("{} name{tail}", kind.directive());
        let placed = self.count(kind, head);
        let (&name, mut rest) = rest.split_first().ok_or_else(|| missing(head, "a name", &form()))?;
        if !is_name(name.text) {
            return Err(Error::at(name, format!("{} is not a name", quote(name)))
                .help("a name has letters, digits and @ _ ? . and does not start with a digit"));
        }
        let number = if tail.is_empty() { None } else { rest.split_off_first().copied() };
        let mut symbol = Symbol {
            kind,
            name: self.symbols.strings.len(),
            value: self.bytecode.len() as u64,
            line: self.line,
        };
        let valued = match kind {
            Kind::Global { element_bytes, .. } => self.place_global(&mut symbol, element_bytes, name, number),
            _ if kind.is_slot() => number
                .ok_or_else(|| missing(name, "an offset", &form()))
                .and_then(|offset| operand::integer(offset, i32::MIN.into()..=i32::MAX.into()))
                .map(|offset| symbol.value = offset),
            _ => Ok(()),
        };
        match self.declared.entry(name.text) {
            Entry::Vacant(entry) => entry.insert(symbol),
            Entry::Occupied(first) => {
                let message =
                    format!("{} is declared twice, first on line {}", quote(name), first.get().line);
                return Err(Error::at(name, message).help("all names share one scope, the whole file"));
            }
        };
        self.symbols.strings.extend(name.text.bytes().chain([0]));
        let is_global = matches!(kind, Kind::Global { .. });
        if is_global { &mut self.symbols.globals } else { &mut self.symbols.procedures }.push(symbol);
        placed.and(valued)?;
        if rest.is_empty() { Ok(()) } else { no_more(rest, &form()) }
    }

    /// Checks that a `kind` may stand here, and counts it.
    fn count(&mut self, kind: Kind, head: Token<'a>) -> Result<(), Error> {
        if kind == Kind::Procedure {
            self.members = Some([0; 4]);
            if std::mem::replace(&mut self.in_procedure, true) {
                return Err(Error::at(head, "procedures do not nest").help("end the one before with .PE"));
            }
        }
        let Some(index) = MEMBERS.iter().position(|member| member.0 == kind) else { return Ok(()) };
        let Some(counts) = &mut self.members else {
            let message = format!("{} stands before the first procedure", head.text);
            return Err(Error::at(head, message).help("begin one with `.PB name`"));
        };
        counts[index] += 1;
        match MEMBERS[index].1 {
            most if counts[index] <= most => Ok(()),
            most => {
                Err(Error::at(head, format!("too many {}s: a procedure may have {most}", kind.description())))
            }
        }
    }

    /// Puts a global beneath all earlier ones.
    fn place_global(
        &self,
        symbol: &mut Symbol,
        element_bytes: u8,
        name: Token<'a>,
        count: Option<Token<'a>>,
    ) -> Result<(), Error> {
        let above = self.symbols.globals.last().map_or(0, |global| global.value.cast_signed());
        symbol.value = above.cast_unsigned();
        let count = count.map_or(Ok(1), |count| operand::integer(count, 0..=i64::MAX.into()))?;
        let offset =
            count.checked_mul(element_bytes.into()).and_then(|size| above.checked_sub_unsigned(size));
        let offset = offset.ok_or_else(|| Error::at(name, "the size of the globals is out of range"))?;
        (symbol.kind, symbol.value) = (Kind::Global { element_bytes, count }, offset.cast_unsigned());
        Ok(())
    }

    fn resolve(&mut self) {
        // These may stand before any of the errors so far, so they are counted apart.
        let most = self.errors.len() + MOST_FAULTS;
        for &Use { name, operand, end } in &self.uses {
            if self.errors.len() > most {
                break;
            }
            let message = match self.declared.get(name.text) {
                Some(symbol) if operand::takes(operand, symbol.kind) => {
                    let bytes = operand.bytes();
                    self.bytecode[end - bytes..end].copy_from_slice(&symbol.value.to_be_bytes()[8 - bytes..]);
                    continue;
                }
                Some(Symbol { kind, .. }) => {
                    format!(
                        "expected {}, found the {} {}",
                        operand::description(operand),
                        kind.description(),
                        quote(name)
                    )
                }
                None => format!("{} is not declared", quote(name)),
            };
            self.errors.push(Error::at(name, message));
        }
    }
}

/// What `directive` declares.
fn kind_of(directive: &str) -> Option<Kind> {
    let globals = [1, 2, 4, 8].map(|element_bytes| Kind::Global { element_bytes, count: 1 });
    let mut kinds = MEMBERS.into_iter().map(|member| member.0).chain([Kind::Procedure]).chain(globals);
    kinds.find(|kind| kind.directive() == directive)
}

fn missing(after: Token<'_>, what: &str, form: &str) -> Error {
    Error::at(after, format!("missing operand: {what} must follow {}", quote(after)))
        .help(format!("the form is `{form}`"))
}

fn no_more(rest: &[Token<'_>], form: &str) -> Result<(), Error> {
    let Some(&extra) = rest.iter().find(|token| token.text != ",").or(rest.first()) else { return Ok(()) };
    let help = if extra.text.starts_with([';', '/']) {
        "a comment starts with #".into()
    } else {
        format!("the form is `{form}`")
    };
    Err(Error::at(extra, format!("extra operand {}", quote(extra))).help(help))
}
