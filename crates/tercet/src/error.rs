//! The one error of the library.

use std::any::Any;
use std::fmt;

use crate::{Diagnostic, Limit, Note, Place, Stop};

/// What most of the library's functions return.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// Why there is no program, or no result. It displays as one line, and `{:?}` adds the source and the calls.
///
/// ```
/// use tercet::{Cause, Program, Sandbox};
///
/// let program = Program::bund(":inverse { 1 / } register")?;
/// let error = Sandbox::new(&program)?.call::<i64>("inverse", (0,)).unwrap_err();
/// assert_eq!((error.cause(), error.kind()), (Cause::Fault, "division"));
/// assert_eq!(error.place().map(|place| place.column), Some(14));
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct Error(Box<Details>);

#[derive(Clone, PartialEq)]
struct Details {
    cause: Cause,
    /// Never empty.
    diagnostics: Vec<Diagnostic>,
    can_resume: bool,
}

/// The class of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The program was refused before it ran.
    Load,
    /// The program did something that its machine forbids, or data did not fit its type.
    Fault,
    /// A limit or a cancel stopped the program.
    Limit(Limit),
    /// The program waits for a host function that answers later.
    Waiting,
    /// A host function panicked.
    Panic,
}

/// What the machines' messages call a setting, after the command line, and what the library calls it.
const SETTINGS: &[(&str, &str)] = &[
    ("raise --fuel", "add fuel"),
    ("--memory", "`Config::memory`"),
    ("--timeout", "`Config::timeout`"),
    ("--max-output", "`Config::max_output`"),
    ("--allow-read", "`Grants::read`"),
    ("--allow-write", "`Grants::write`"),
    ("--allow-run", "`Grants::run`"),
    ("--allow-env", "`Grants::env`"),
    ("--allow-net", "`Grants::net`"),
    ("--steps", "`Setup::steps`"),
    ("--stack, or -s= of `tercet hec`", "`Environment::hec`"),
];

/// Advice as an embedder can follow it.
pub(crate) fn in_library_terms(advice: String) -> String {
    SETTINGS.iter().fold(advice, |mut advice, (option, setting)| {
        if let Some(at) = advice.rfind(option) {
            advice.replace_range(at..at + option.len(), setting);
        }
        advice
    })
}

impl Error {
    pub(crate) fn new(cause: Cause, diagnostic: Diagnostic) -> Self {
        Self(Box::new(Details { cause, diagnostics: vec![diagnostic], can_resume: false }))
    }

    pub(crate) fn of_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        let message = format!("a host function panicked: {}", text.unwrap_or("it gave no message"));
        Self::new(Cause::Panic, Diagnostic::error("panic", message))
    }

    pub(crate) fn resumable(mut self) -> Self {
        self.0.can_resume = true;
        self
    }

    pub(crate) fn diagnostic_mut(&mut self) -> &mut Diagnostic {
        &mut self.0.diagnostics[0]
    }

    /// Whether it is a load error, a fault, a limit, a wait or a panic.
    pub fn cause(&self) -> Cause {
        self.0.cause
    }

    /// The limit that stopped the program, if one did.
    pub fn limit(&self) -> Option<Limit> {
        if let Cause::Limit(limit) = self.cause() { Some(limit) } else { None }
    }

    /// Whether the program is only paused, so that [`Sandbox::resume`](crate::Sandbox::resume) goes on with it.
    pub fn can_resume(&self) -> bool {
        self.0.can_resume
    }

    /// One word for what went wrong, such as `syntax`, `underflow`, `host` or `fuel`.
    pub fn kind(&self) -> &'static str {
        self.diagnostic().kind
    }

    /// What went wrong. It may hold any text that the guest wrote, which `Display` escapes and this does not.
    pub fn message(&self) -> &str {
        &self.diagnostic().message
    }

    /// Where in the source it happened.
    pub fn place(&self) -> Option<&Place> {
        self.diagnostic().place.as_ref()
    }

    /// The calls that led there, innermost first. Of a long chain, only both ends are kept.
    ///
    /// ```
    /// # use tercet::{Program, Sandbox};
    /// let program = Program::bund(":inner { 0 1 / } register  :outer { inner } register  outer")?;
    /// let error = Sandbox::new(&program)?.run().unwrap_err();
    /// let calls: Vec<_> = error.call_chain().map(|call| &call.text).collect();
    /// assert_eq!(calls, ["in `inner`, called from here", "in `outer`, called from here"]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn call_chain(&self) -> impl Iterator<Item = &Note> {
        self.diagnostic().notes.iter().filter(|note| note.place.is_some())
    }

    /// All that is known of the error, or of the first of a load.
    pub fn diagnostic(&self) -> &Diagnostic {
        &self.0.diagnostics[0]
    }

    /// Every error that a load found, in the order of the text. A run has one.
    ///
    /// ```
    /// # use tercet::{Program};
    /// assert_eq!(Program::hec("FETCH\nSTORE\nHALT").unwrap_err().diagnostics().len(), 2);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.diagnostics
    }
}

impl From<Stop> for Error {
    #[cold]
    fn from(stop: Stop) -> Self {
        let (cause, mut diagnostic) = match stop {
            Stop::Fault(diagnostic) => (Cause::Fault, *diagnostic),
            Stop::Limit(limit, diagnostic) => (Cause::Limit(limit), *diagnostic),
        };
        diagnostic.help = diagnostic.help.map(in_library_terms);
        if diagnostic.kind == "denied" {
            diagnostic.message = in_library_terms(diagnostic.message);
        }
        Self::new(cause, diagnostic)
    }
}

/// The errors that refuse a program.
pub(crate) fn refusal(mut diagnostics: Vec<Diagnostic>) -> Error {
    // The command line shows these too, so the advice must suit both.
    for help in diagnostics
        .iter_mut()
        .filter(|error| error.kind == Limit::Memory.name())
        .flat_map(|error| &mut error.help)
    {
        *help = help.replace("--memory", "the memory limit");
    }
    assert!(!diagnostics.is_empty(), "a reader says why it refuses");
    Error(Box::new(Details { cause: Cause::Load, diagnostics, can_resume: false }))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.diagnostic())?;
        match self.diagnostics().len() - 1 {
            0 => Ok(()),
            more => write!(f, " (and {more} more)"),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostics().iter().try_for_each(|diagnostic| f.write_str(&diagnostic.render(false)))
    }
}

impl std::error::Error for Error {}
