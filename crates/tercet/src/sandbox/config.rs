//! The settings that any number of sandboxes share.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tercet_bund::embed::HostWords;

use super::devices::Attachment;
use crate::host::Grants;
use crate::{Diagnostic, IntoWord, JitMode, Program, Result, Sandbox};

/// The limits, grants and host functions of a [`Sandbox`]. Make one, and start any number of sandboxes from it.
///
/// By default a guest has no grants, 256 MiB of memory and 16 MiB of captured output. Its fuel and time have no
/// limit: set one of the two for a program that you do not trust. Clones are cheap, and threads may share them.
///
/// ```
/// use std::time::Duration;
/// use tercet::{Config, Limit, Program};
///
/// let config = Config::new().fuel(10_000).memory(1 << 20).timeout(Duration::from_secs(1));
/// let error = config.start(&Program::bund("{ true } for")?)?.run().unwrap_err();
/// assert_eq!(error.limit(), Some(Limit::Fuel));
/// # Ok::<(), tercet::Error>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Config(pub(super) Arc<Settings>);

#[derive(Clone)]
pub(super) struct Settings {
    /// `u64::MAX` for no limit.
    pub fuel: u64,
    pub overdraft: u64,
    pub memory: u64,
    pub max_output: usize,
    pub timeout: Option<Duration>,
    pub jit: JitMode,
    pub grants: Grants,
    pub arguments: Vec<String>,
    pub inherits_streams: bool,
    pub words: Option<Arc<HostWords>>,
    pub attachments: Vec<Arc<Attachment>>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fuel: u64::MAX,
            overdraft: 1_000_000,
            memory: 256 << 20,
            max_output: 16 << 20,
            timeout: None,
            jit: JitMode::Auto,
            grants: Grants::default(),
            arguments: Vec::new(),
            inherits_streams: false,
            words: None,
            attachments: Vec::new(),
        }
    }
}

impl Config {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// A new sandbox that has not yet run `program`. It fails if the program alone passes the memory limit.
    pub fn start(&self, program: &Program) -> Result<Sandbox> {
        Sandbox::with(self.clone(), program)
    }

    /// As [`Program::check`], but it knows the host words and their stack effects.
    ///
    /// ```
    /// use tercet::{Config, Program};
    ///
    /// let config = Config::new().word("double", |number: i64| 2 * number);
    /// assert!(config.check(&Program::bund("21 double")?).is_empty());
    /// assert_eq!(config.check(&Program::bund("double")?)[0].kind, "underflow");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn check(&self, program: &Program) -> Vec<Diagnostic> {
        match program {
            Program::Bund(program) => program.check_with(self.0.words.clone()),
            other => other.check(),
        }
    }

    /// The units of work that a sandbox starts with, for all its runs and calls. It pauses when they are gone.
    pub fn fuel(self, units: u64) -> Self {
        self.with(|settings| settings.fuel = units)
    }

    /// How far one instruction may go beyond the fuel that is left: at least 1 unit, and by default 1,000,000.
    ///
    /// A program pauses only between instructions, so one that has begun, such as a sort, runs on credit. The
    /// debt is paid from the next fuel that is added, before anything else runs or a result is given. An
    /// instruction that needs more is stopped, and its run cannot be resumed. The copy of a result may overdraw
    /// too, and is given at once.
    ///
    /// ```
    /// # use tercet::{Config, Program};
    /// let mut sandbox = Config::new().fuel(10).overdraft(100).start(&Program::bund("5000 0 list.new")?)?;
    /// assert!(!sandbox.run().unwrap_err().can_resume());
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn overdraft(self, units: u64) -> Self {
        self.with(|settings| settings.overdraft = units.max(1))
    }

    /// The most bytes that the guest may hold. A copy of a value for the host may be as large again.
    ///
    /// ```
    /// # use tercet::{Config, Limit, Program};
    /// let mut sandbox = Config::new().memory(1 << 20).start(&Program::bund("{ 1 true } for")?)?;
    /// assert_eq!(sandbox.run().unwrap_err().limit(), Some(Limit::Memory));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn memory(self, bytes: u64) -> Self {
        self.with(|settings| settings.memory = bytes)
    }

    /// The most bytes of captured output that a sandbox holds. [`Sandbox::take_output`] makes room again.
    ///
    /// ```
    /// # use tercet::{Config, Limit, Program};
    /// let mut sandbox = Config::new().max_output(3).start(&Program::bund("12345 print")?)?;
    /// assert_eq!((sandbox.run().unwrap_err().limit(), &*sandbox.output()), (Some(Limit::Output), "123"));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn max_output(self, bytes: usize) -> Self {
        self.with(|settings| settings.max_output = bytes)
    }

    /// The wall-clock time that each run or call may take from its start, with its waits and pauses.
    pub fn timeout(self, time: Duration) -> Self {
        self.with(|settings| settings.timeout = Some(time))
    }

    /// When to compile to native code. Without the `jit` feature it has no effect.
    pub fn jit(self, mode: JitMode) -> Self {
        self.with(|settings| settings.jit = mode)
    }

    /// The files, addresses and other powers that the guest may use. Their use blocks the thread, also in an
    /// async run, and whatever is open is closed when the run or call ends.
    ///
    /// ```
    /// # use tercet::{Config, Program, host::Grants};
    /// let program = Program::bund(":NO_SUCH_VARIABLE env.get")?;
    /// assert_eq!(Config::new().start(&program)?.run().unwrap_err().kind(), "denied");
    /// Config::new().grants(Grants { env: true, ..Grants::default() }).start(&program)?.run()?;
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn grants(self, grants: Grants) -> Self {
        self.with(|settings| settings.grants = grants)
    }

    /// What the guest sees as its command line.
    ///
    /// ```
    /// # use tercet::{Config, Program};
    /// let mut sandbox = Config::new().arguments(["north", "south"]).start(&Program::bund("")?)?;
    /// assert_eq!(sandbox.call("args", ()), Ok(["north", "south"].map(String::from)));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn arguments(self, arguments: impl IntoIterator<Item: Into<String>>) -> Self {
        self.with(|settings| settings.arguments = arguments.into_iter().map(Into::into).collect())
    }

    /// Gives the guest this process's standard input, output and error, with no limit on output.
    pub fn inherit_streams(self) -> Self {
        self.with(|settings| settings.inherits_streams = true)
    }

    /// Adds a BUND word: a closure, whose types say its stack effect, or a [`Word`](crate::Word).
    ///
    /// The closure's last parameter is the top of the stack. See [`Results`](crate::Results) for what it may
    /// return. An async closure is awaited by [`Sandbox::run_async`] and [`Sandbox::call_async`].
    ///
    /// The word hides a built-in one of its name, and the program's own definitions hide it. Like every power, it
    /// is denied inside `isolate`. To JSON instructions it is a functor: its `CALL` waits for a `done`.
    ///
    /// ```
    /// use tercet::{Config, Program};
    ///
    /// let config = Config::new()
    ///     .word("divide", |a: i64, b: i64| (a / b, a % b))
    ///     .word("parse", |text: String| text.parse::<i64>());
    /// let mut sandbox = config.start(&Program::bund(r#":half { parse 2 divide } register"#)?)?;
    /// assert_eq!(sandbox.call("half", ("7",)), Ok((3, 1)));
    /// assert_eq!(sandbox.call::<(i64, i64)>("half", ("seven",)).unwrap_err().kind(), "host");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If `name` is that of a control word, such as `if`.
    pub fn word<Types>(self, name: &str, word: impl IntoWord<Types>) -> Self {
        self.with_word(name, word.into_word(), false)
    }

    /// As [`Config::word`], but a JSON `CALL` runs the word at once.
    ///
    /// ```
    /// use tercet::{Config, Format, Program, Word};
    ///
    /// let config = Config::new().applicative("sum", Word::take_all(|all: Vec<i64>| all.iter().sum::<i64>()));
    /// let json = r#"{"type": "INTEGER", "value": 2} {"type": "INTEGER", "value": 3}
    ///               {"type": "CALL", "value": "sum"}"#;
    /// let mut sandbox = config.start(&Program::load(Format::Json, "sum.json", json.into())?)?;
    /// sandbox.run()?;
    /// assert_eq!(sandbox.pop(), Ok(5));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn applicative<Types>(self, name: &str, word: impl IntoWord<Types>) -> Self {
        self.with_word(name, word.into_word(), true)
    }

    fn with_word(self, name: &str, word: crate::Word, is_applicative: bool) -> Self {
        self.with(|settings| {
            Arc::make_mut(settings.words.get_or_insert_default()).insert(name, word, is_applicative)
        })
    }
}

impl fmt::Debug for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { fuel, memory, timeout, grants, .. } = &*self.0;
        let mut config = f.debug_struct("Config");
        config.field("fuel", fuel).field("memory", memory).field("timeout", timeout).field("grants", grants);
        config.finish_non_exhaustive()
    }
}
