//! Everything that a word can ask of the interpreter besides going on with the next term.

use tercet_core::{Diagnostic, HostError, Limit, Stop};

use crate::value::{Lambda, Text, Value};
use crate::words::EntryId;

pub type Result<T = ()> = std::result::Result<T, Signal>;

/// One pointer wide, so that the common path stays cheap.
pub struct Signal(pub Box<Cause>);

pub enum Cause {
    Fault(Fault),
    Limit(Limit),
    Exit(u8),
    /// The host answers later. [`Entry::call`](crate::words::Entry::call) turns this into `Wait`.
    Pending,
    /// Call the word again with these operands at the next run.
    Wait(EntryId, Vec<Value>),
    /// Run this lambda next.
    Run(Lambda),
    /// Call this built-in word next.
    Call(EntryId),
    /// A definition changed that optimised code relies on. That code may point into the earlier
    /// definitions, so they live on here until it has exited.
    Redefined(Value),
}

impl From<Cause> for Signal {
    #[inline(always)]
    fn from(cause: Cause) -> Self {
        Self(Box::new(cause))
    }
}

impl From<Limit> for Signal {
    #[cold]
    fn from(limit: Limit) -> Self {
        Cause::Limit(limit).into()
    }
}

impl From<HostError> for Signal {
    #[cold]
    fn from(error: HostError) -> Self {
        match error {
            HostError::Denied(message) => Kind::Denied.fault(message),
            HostError::Failed(message) => Kind::Io.fault(message),
            HostError::Pending => Cause::Pending.into(),
            HostError::Limit(limit) => limit.into(),
        }
    }
}

impl Signal {
    /// A fault or a limit that was met while no word was running.
    #[cold]
    pub fn into_stop(self) -> Stop {
        match *self.0 {
            Cause::Limit(limit) => Stop::Limit(limit, Box::new(limit.diagnostic())),
            Cause::Fault(fault) => Stop::Fault(Box::new(Diagnostic::error(fault.kind.name(), fault.message))),
            _ => unreachable!("only a running word gives other signals"),
        }
    }

    /// Adds what to do to a fault.
    #[must_use]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Cause::Fault(fault) = &mut *self.0 {
            fault.help = Some(help.into());
        }
        self
    }

    /// Starts a fault's message with what it is about.
    #[must_use]
    pub fn about(mut self, subject: &str) -> Self {
        if let Cause::Fault(fault) = &mut *self.0 {
            fault.message = format!("{subject}: {}", fault.message);
        }
        self
    }

    /// Names the word that a fault came from, unless a word that it called is named already.
    #[must_use]
    #[inline]
    pub fn within(mut self, word: EntryId) -> Self {
        if let Cause::Fault(fault) = &mut *self.0 {
            fault.word.get_or_insert(word);
        }
        self
    }
}

/// An error that a program can catch.
pub struct Fault {
    pub kind: Kind,
    pub message: String,
    pub help: Option<String>,
    pub word: Option<EntryId>,
    /// The name that was not defined. Near ones are looked for only if nobody catches the fault.
    pub unknown: Option<String>,
    /// The program's own message, of which `message` holds only the start if it is very long.
    pub context: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Underflow,
    Type,
    Value,
    Overflow,
    Division,
    Index,
    Key,
    Undefined,
    Protected,
    Syntax,
    Denied,
    Io,
    Assert,
    Raise,
    /// The error of an embedder's word.
    Host,
}

impl Kind {
    #[cold]
    pub fn fault(self, message: impl Into<String>) -> Signal {
        self.with_context(message.into(), None)
    }

    /// A fault with the program's own message.
    #[cold]
    pub fn raised(self, context: Text) -> Signal {
        /// The most of it that is shown if nothing catches the fault.
        const SHOWN: usize = 64 << 10;
        let start = &context[..context.floor_char_boundary(SHOWN)];
        let message = [start, if start.len() < context.len() { "…" } else { "" }].concat();
        self.with_context(message, Some(context))
    }

    fn with_context(self, message: String, context: Option<Text>) -> Signal {
        Cause::Fault(Fault { kind: self, message, help: None, word: None, unknown: None, context }).into()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Underflow => "underflow",
            Self::Type => "type",
            Self::Value => "value",
            Self::Overflow => "overflow",
            Self::Division => "division",
            Self::Index => "index",
            Self::Key => "key",
            Self::Undefined => "undefined",
            Self::Protected => "protected",
            Self::Syntax => "syntax",
            Self::Denied => "denied",
            Self::Io => "io",
            Self::Assert => "assert",
            Self::Raise => "raise",
            Self::Host => "host",
        }
    }
}

/// The `type` fault for finding `found` where `wanted`, such as "a List", is needed.
#[cold]
pub fn wrong_type(wanted: &str, found: &Value) -> Signal {
    Kind::Type.fault(format!("needs {wanted}, but got {}", found.describe()))
}

/// The `underflow` fault for needing more values than `pile`, such as "stack", holds.
#[cold]
pub fn underflow(needed: usize, held: usize, pile: &str) -> Signal {
    let values = if needed == 1 { "value" } else { "values" };
    Kind::Underflow.fault(format!("needs {needed} {values} on the {pile}, which holds {held}"))
}

/// A text cut to a length that suits a message.
pub fn abridged(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text.to_owned(),
    }
}
