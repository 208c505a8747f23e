//! Reads records, and lets through only those that a text of their dialect could have said.
//!
//! ```text
//!  7       4 3       0
//! ┌─────────┬─────────┐
//! │ operand │  kind   │   an operand of 15 means that the real one follows, as LEB128
//! └─────────┴─────────┘
//! ```
//!
//! The operand of a name is 0 if the name is new: its length as LEB128 and its UTF-8 follow. Otherwise it
//! counts the new names before it, from 1.

use tercet_core::{MAX_NESTING, MAX_PROGRAM_BYTES};

use super::{Dialect, File, HEADER};
use crate::read::token::{is_name, is_name_character};
use crate::term::At;
use crate::value::Binding;
use crate::words::{EntryId, applicative};

pub const LONG_OPERAND: u8 = 15;

/// The names that JSON has always bound to VM words. A name that becomes one later keeps the binding it was
/// written with.
const ALWAYS_APPLICATIVE: &str = "print printall peek dump drop ^ dup swap rotate-left rotate-right new-stack \
    drop-stack stacks-rotate-left stacks-rotate-right execute done endlambda";

/// The kinds of record. Their numbers are part of the format.
pub mod kind {
    /// The operand is the number, zigzag-coded.
    pub const INTEGER: u8 = 0;
    /// Eight bytes follow.
    pub const FLOAT: u8 = 1;
    /// So many bytes of UTF-8 follow.
    pub const STRING: u8 = 2;
    /// 0 is false, 1 true and 2 the separator.
    pub const CONSTANT: u8 = 3;
    pub const CALL_LATE: u8 = 4;
    pub const CALL_DELAYED: u8 = 5;
    pub const CALL_APPLICATIVE: u8 = 6;
    pub const POINTER_LATE: u8 = 7;
    pub const POINTER_APPLICATIVE: u8 = 8;
    pub const BIND: u8 = 9;
    pub const ASSIGN: u8 = 10;
    pub const ENTER: u8 = 11;
    /// The operand is a [`super::Group`].
    pub const OPEN: u8 = 12;
    pub const CLOSE: u8 = 13;
    /// A new line of the source, indented so far.
    pub const LINE: u8 = 14;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Lambda = 0,
    List = 1,
    Context = 2,
    Collector = 3,
}

/// What a record does with its name.
#[derive(Clone, Copy)]
pub enum Role {
    Call(Binding),
    Pointer(Binding),
    Bind,
    Assign,
    Enter,
}

#[derive(Clone, Copy)]
pub enum Record<'a> {
    Integer(i64),
    Float(f64),
    String(&'a str),
    Bool(bool),
    Separator,
    /// With the number of the name, from 0.
    Name(Role, usize, &'a str),
    Open(Group),
    /// Without a group, it is an `endlambda` that closes nothing.
    Close(Option<Group>),
    Line(usize),
}

/// A name, and what was found out about it once.
#[derive(Clone, Copy)]
pub struct Known<T> {
    text: T,
    applicative: Option<EntryId>,
    /// Whether the dialect can leave it to be looked up while running.
    is_free: bool,
}

type Checked<T> = Result<T, &'static str>;

const CUT_SHORT: &str = "the last record is cut short";
const MISPLACED: &str = "no such record can stand here";

pub struct Records<'a> {
    rest: &'a [u8],
    end: usize,
    is_source: bool,
    /// The names before the point where reading began, and those since.
    earlier: &'a [Known<Box<str>>],
    names: Vec<Known<&'a str>>,
    open: Vec<Group>,
    /// How many of the open groups are brackets. The lambdas of JSON are not.
    brackets: usize,
    /// The fewest bytes that the records so far take as text. It bounds what reused names can cost.
    as_text: u64,
    /// Where the latest record starts.
    pub at: At,
    /// What is wrong with it, if reading ended there.
    pub flaw: Option<&'static str>,
}

impl<'a> Records<'a> {
    pub fn of(file: &'a File) -> Self {
        Self {
            rest: &file.bytes[HEADER..],
            end: file.bytes.len(),
            is_source: file.dialect == Dialect::Source,
            earlier: &[],
            names: Vec::new(),
            open: Vec::new(),
            brackets: 0,
            as_text: 0,
            at: 0,
            flaw: None,
        }
    }

    /// Reads from the record at `at`, which stands inside `brackets` and after the `earlier` names.
    pub fn resume(file: &'a File, at: At, brackets: &[Group], earlier: &'a [Known<Box<str>>]) -> Self {
        let rest = &file.bytes[at as usize..];
        Self { rest, earlier, open: brackets.to_vec(), brackets: brackets.len(), ..Self::of(file) }
    }

    /// The brackets that are open, outermost first.
    pub fn brackets(&self) -> &[Group] {
        &self.open[self.open.len() - self.brackets..]
    }

    pub fn into_names(self) -> Vec<Known<Box<str>>> {
        let own =
            |Known::<&str> { text, applicative, is_free }| Known { text: text.into(), applicative, is_free };
        self.names.into_iter().map(own).collect()
    }

    /// Where the next record starts.
    #[inline]
    pub fn offset(&self) -> At {
        (self.end - self.rest.len()) as At
    }

    /// The next record; none at the end, and from a flaw on.
    #[inline(always)]
    pub fn next(&mut self) -> Option<Record<'a>> {
        self.at = self.offset();
        let flaw = match self.rest.split_off_first() {
            Some(&tag) => match self.record(tag) {
                Ok(record) if self.as_text <= MAX_PROGRAM_BYTES => return Some(record),
                Ok(_) => "as text, the program is larger than 256 MiB",
                Err(flaw) => flaw,
            },
            None if self.brackets > 0 => "a bracket is never closed",
            None => return None,
        };
        (self.end, self.rest, self.brackets, self.flaw) = (self.at as usize, &[], 0, Some(flaw));
        None
    }

    #[inline(always)]
    fn number(&mut self) -> Checked<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let &byte = self.rest.split_off_first().ok_or(CUT_SHORT)?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 && (shift < 63 || byte < 2) {
                return Ok(number);
            }
        }
        Err("a number has more than 64 bits")
    }

    #[inline(always)]
    fn text(&mut self, length: u64) -> Checked<&'a str> {
        let bytes = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        let bytes = bytes.ok_or(CUT_SHORT)?;
        if bytes.is_ascii() {
            // SAFETY: ASCII is UTF-8. Most texts are short, and the full test is slow to start.
            return Ok(unsafe { str::from_utf8_unchecked(bytes) });
        }
        str::from_utf8(bytes).or(Err("a text is not UTF-8"))
    }

    #[inline(always)]
    fn record(&mut self, tag: u8) -> Checked<Record<'a>> {
        let operand = if tag >> 4 == LONG_OPERAND { self.number()? } else { u64::from(tag >> 4) };
        let is_instruction = !self.is_source && self.brackets == 0;
        self.as_text += if is_instruction { r#"{"type":"LIST"}"#.len() as u64 } else { 1 };
        Ok(match (tag & 0xF, operand) {
            (kind::INTEGER, _) => {
                Record::Integer((operand >> 1).cast_signed() ^ -(operand & 1).cast_signed())
            }
            (kind::FLOAT, 0) => {
                let (&bytes, rest) = self.rest.split_first_chunk().ok_or(CUT_SHORT)?;
                self.rest = rest;
                let number = Some(f64::from_le_bytes(bytes)).filter(|number| number.is_finite());
                Record::Float(number.ok_or("a Float is not finite")?)
            }
            (kind::STRING, _) => Record::String(self.text(operand)?),
            (kind::CONSTANT, 0 | 1) if !self.is_source => Record::Bool(operand == 1),
            (kind::CONSTANT, 2) if is_instruction => Record::Separator,
            (kind @ kind::CALL_LATE..=kind::ENTER, _) if self.is_source || is_instruction => {
                self.name(kind, operand)?
            }
            (kind::OPEN, 0) if self.is_source || is_instruction => self.open(Group::Lambda)?,
            (kind::OPEN, 1) => self.open(Group::List)?,
            (kind::OPEN, 2) if self.is_source_code() => self.open(Group::Context)?,
            (kind::OPEN, 3) if self.is_source_code() => self.open(Group::Collector)?,
            (kind::CLOSE, 0) if self.brackets > 0 || is_instruction => {
                self.brackets = self.brackets.saturating_sub(1);
                Record::Close(self.open.pop())
            }
            (kind::LINE, ..=MAX_PROGRAM_BYTES) if self.is_source => {
                self.as_text += operand;
                Record::Line(operand as usize)
            }
            _ => return Err(MISPLACED),
        })
    }

    /// Whether a group or binder may stand here.
    fn is_source_code(&self) -> bool {
        self.is_source && !matches!(self.open.last(), Some(Group::List | Group::Collector))
    }

    fn open(&mut self, group: Group) -> Checked<Record<'a>> {
        self.brackets += usize::from(self.is_source || group == Group::List);
        // An instruction has a bracket of its own.
        if self.brackets + usize::from(!self.is_source) > MAX_NESTING {
            return Err("the nesting of brackets is deeper than 1,000");
        }
        self.open.push(group);
        Ok(Record::Open(group))
    }

    /// Reads a new name, and gives its number.
    #[inline(never)]
    fn learn(&mut self) -> Checked<usize> {
        let text = self.number().and_then(|length| self.text(length))?;
        if self.is_source && (text.is_empty() || text.contains("//") || !text.chars().all(is_name_character))
        {
            return Err("a name is none that source text can spell");
        }
        let applicative = applicative(text);
        let is_bound = || applicative.is_some() && ALWAYS_APPLICATIVE.split(' ').any(|name| name == text);
        let is_free = if self.is_source { is_name(text) } else { !is_bound() };
        self.names.push(Known { text, applicative, is_free });
        Ok(self.earlier.len() + self.names.len() - 1)
    }

    #[inline(always)]
    fn name(&mut self, kind: u8, operand: u64) -> Checked<Record<'a>> {
        let number =
            if operand == 0 { self.learn()? } else { (operand - 1).try_into().unwrap_or(usize::MAX) };
        let Known { text, applicative, is_free } = match self.earlier.get(number) {
            Some(&Known { ref text, applicative, is_free }) => Known { text: &**text, applicative, is_free },
            None => {
                *self.names.get(number - self.earlier.len()).ok_or("a name is used before it is spelled")?
            }
        };
        let fixed = || applicative.map(Binding::Fixed).ok_or("there is no applicative of this name");
        self.as_text += text.len().saturating_sub(1) as u64;
        let role = match (kind, self.is_source, is_free) {
            (kind::CALL_LATE, true, true) => Role::Call(Binding::Late),
            (kind::CALL_DELAYED, false, true) => Role::Call(Binding::Delayed),
            (kind::CALL_APPLICATIVE, false, _) if text != "endlambda" => Role::Call(fixed()?),
            (kind::POINTER_LATE, _, true) => Role::Pointer(Binding::Late),
            (kind::POINTER_APPLICATIVE, false, _) => Role::Pointer(fixed()?),
            (kind::BIND, _, true) if self.is_source_code() => Role::Bind,
            (kind::ASSIGN, _, true) if self.is_source_code() => Role::Assign,
            (kind::ENTER, true, _) => Role::Enter,
            _ => return Err(MISPLACED),
        };
        Ok(Record::Name(role, number, text))
    }
}
