//! A machine together with its host, limits and host functions.

mod cancel;
mod config;
mod devices;
mod drive;
mod surroundings;

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

pub use cancel::Canceller;
pub use config::Config;
pub use devices::PortReply;
use drive::Phase;
use serde_core::de::DeserializeOwned;
use surroundings::Surroundings;

use crate::{Arguments, Inspect, Interrupt, Program, Result, Usage, Vm};

/// A machine with all that it needs to run a program safely. It may move between threads.
///
/// After any error it is ready for the next [`run`](Sandbox::run) or [`call`](Sandbox::call).
///
/// ```
/// use tercet::{Program, Sandbox};
///
/// let mut sandbox = Sandbox::new(&Program::bund("6 7 * println")?)?;
/// sandbox.run()?;
/// assert_eq!(sandbox.output(), "42\n");
/// # Ok::<(), tercet::Error>(())
/// ```
pub struct Sandbox {
    vm: Vm,
    /// What a second run starts from. A BUND machine, which is quick enough to make for it to matter, has its own.
    program: Option<Program>,
    host: Surroundings,
    phase: Phase,
    /// The total of fuel at which the machine pauses; `u64::MAX` for none.
    allowance: u64,
    timeout: Option<Duration>,
    canceller: OnceCell<Canceller>,
    /// Whether the host and the machine have the canceller's interrupt. Until there is one, they need no flag.
    heeds_canceller: bool,
}

impl Sandbox {
    /// A sandbox with the default [`Config`] that has not yet run `program`.
    pub fn new(program: &Program) -> Result<Self> {
        static DEFAULT: LazyLock<Config> = LazyLock::new(Config::new);
        DEFAULT.start(program)
    }

    #[inline]
    fn with(config: Config, program: &Program) -> Result<Self> {
        let (interrupt, allowance) = (Interrupt::NO_FLAG, config.0.fuel);
        Ok(Self {
            vm: drive::start(program, &config, &interrupt, allowance)?,
            program: (!matches!(program, Program::Bund(_))).then(|| program.clone()),
            phase: Phase::Fresh,
            allowance,
            timeout: config.0.timeout,
            canceller: OnceCell::new(),
            heeds_canceller: false,
            host: Surroundings::new(config, interrupt),
        })
    }

    /// Runs the program, and gives its exit status.
    ///
    /// A run that is paused goes on. After anything else, the program starts again on a new machine, with the
    /// fuel that is left.
    pub fn run(&mut self) -> Result<u8> {
        self.begin_run()?;
        self.resume()
    }

    /// Calls a BUND word. If the program has not yet run, that comes first, so that it can define the word.
    ///
    /// The word finds only the `arguments` on its stack, the last on top, and what it leaves there is the result:
    /// `()` for nothing, and a tuple for several values. Definitions, vars and other stacks last from call to
    /// call. An earlier call that is paused is given up.
    ///
    /// ```
    /// use tercet::{Program, Sandbox};
    ///
    /// let mut sandbox = Sandbox::new(&Program::bund(":squares { { dup * } map } register")?)?;
    /// let squares: Vec<u32> = sandbox.call("squares", ([1, 2, 3],))?;
    /// assert_eq!(squares, [1, 4, 9]);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    #[inline]
    pub fn call<R: DeserializeOwned>(&mut self, word: &str, arguments: impl Arguments) -> Result<R> {
        self.host.waker = None;
        self.begin_call(word, arguments)?.map_or_else(|| self.resume(), Ok)
    }

    /// Goes on after an error that [can be resumed](crate::Error::can_resume), and gives what the run or call
    /// would have given.
    ///
    /// ```
    /// use tercet::{Config, Program};
    ///
    /// let program = Program::bund(":sum { 0 swap { + } times } register")?;
    /// let mut sandbox = Config::new().fuel(100).start(&program)?;
    /// let mut sum = sandbox.call::<i64>("sum", (1000,));
    /// while sum.as_ref().is_err_and(|error| error.can_resume()) {
    ///     sandbox.add_fuel(100);
    ///     sum = sandbox.resume();
    /// }
    /// assert_eq!(sum?, 499_500);
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn resume<R: DeserializeOwned>(&mut self) -> Result<R> {
        let status = self.drive()?;
        self.deliver(status)
    }

    /// As [`Sandbox::run`], on any executor. It awaits async host functions and sleeps, and yields between slices
    /// of work. If the future is dropped, the run is paused.
    pub async fn run_async(&mut self) -> Result<u8> {
        self.begin_run()?;
        self.resume_async().await
    }

    /// As [`Sandbox::call`], in the manner of [`Sandbox::run_async`].
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> tercet::Result {
    /// use tercet::{Config, Program};
    ///
    /// let config = Config::new().word("lookup", async |key: String| key.len());
    /// let mut sandbox = config.start(&Program::bund(":twice { lookup 2 * } register")?)?;
    /// assert_eq!(sandbox.call_async("twice", ("key",)).await, Ok(6));
    /// # Ok(()) }
    /// ```
    pub async fn call_async<R: DeserializeOwned>(
        &mut self,
        word: &str,
        arguments: impl Arguments,
    ) -> Result<R> {
        self.host.waker = Some(std::future::poll_fn(|task| task.waker().clone().into()).await);
        if let Some(result) = self.begin_call(word, arguments)? {
            return Ok(result);
        }
        self.resume_async().await
    }

    /// As [`Sandbox::resume`], in the manner of [`Sandbox::run_async`].
    pub async fn resume_async<R: DeserializeOwned>(&mut self) -> Result<R> {
        let status = self.drive_async().await?;
        self.deliver(status)
    }

    /// Removes the top of the stack that a BUND program has left, if it is a `T`.
    ///
    /// ```
    /// # use tercet::{Program, Sandbox};
    /// let mut sandbox = Sandbox::new(&Program::bund("2 10 -")?)?;
    /// sandbox.run()?;
    /// assert_eq!(sandbox.pop(), Ok(8));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn pop<T: DeserializeOwned>(&mut self) -> Result<T> {
        Ok(self.vm.bund()?.pop()?)
    }

    /// The fuel that is left; none if it has no limit.
    pub fn fuel(&self) -> Option<u64> {
        (self.allowance < u64::MAX).then(|| self.allowance.saturating_sub(self.vm.fuel_used()))
    }

    /// Adds to the fuel, if that has a limit. A debt from the [overdraft](Config::overdraft) is paid first.
    pub fn add_fuel(&mut self, units: u64) {
        self.allow(self.allowance.saturating_add(units));
    }

    /// Leaves exactly so much fuel, whatever was left or owed. Before each call, this gives each the same.
    ///
    /// ```
    /// # use tercet::{Program, Sandbox};
    /// let mut sandbox = Sandbox::new(&Program::bund(":next { 1 + } register")?)?;
    /// sandbox.run()?;
    /// for number in 0..3 {
    ///     sandbox.set_fuel(10);
    ///     assert_eq!(sandbox.call("next", (number,)), Ok(number + 1));
    ///     assert_eq!(sandbox.fuel(), Some(8));
    /// }
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn set_fuel(&mut self, units: u64) {
        self.allow(self.vm.fuel_used().saturating_add(units));
    }

    fn allow(&mut self, total: u64) {
        self.allowance = total;
        self.vm.set_budget(total.saturating_add(self.host.config.0.overdraft));
    }

    /// Changes the [timeout](Config::timeout) of the runs and calls that start from now on.
    ///
    /// ```
    /// # use tercet::{Limit, Program, Sandbox};
    /// let mut sandbox = Sandbox::new(&Program::bund("3600 sleep")?)?;
    /// sandbox.set_timeout(std::time::Duration::from_millis(1));
    /// assert_eq!(sandbox.run().unwrap_err().limit(), Some(Limit::Timeout));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn set_timeout(&mut self, time: impl Into<Option<Duration>>) {
        self.timeout = time.into();
    }

    /// What cancels this sandbox's runs from another thread.
    pub fn canceller(&self) -> Canceller {
        self.canceller.get_or_init(|| Canceller::new(self.host.interrupt.with_flag())).clone()
    }

    /// What the machine has used, since the program last started.
    ///
    /// ```
    /// # use tercet::{Program, Sandbox};
    /// let mut sandbox = Sandbox::new(&Program::bund("1 2 + print")?)?;
    /// sandbox.run()?;
    /// assert_eq!((sandbox.usage().fuel, sandbox.usage().output), (4, 1));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn usage(&self) -> Usage {
        self.vm.machine().usage()
    }

    /// The machine's position, frames, registers and stacks.
    ///
    /// ```
    /// # use tercet::{Config, Program};
    /// let mut sandbox = Config::new().fuel(2).start(&Program::bund("1 2 +")?)?;
    /// assert!(sandbox.run().is_err());
    /// assert_eq!(sandbox.inspect().position().map(|next| next.text), Some("CALL +".into()));
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn inspect(&self) -> &dyn Inspect {
        self.vm.machine()
    }

    /// Adds to the guest's standard input, which ends when the guest has read all that it was given.
    ///
    /// ```
    /// # use tercet::{Program, Sandbox};
    /// let mut sandbox = Sandbox::new(&Program::bund("{ :id get println } stdin.json")?)?;
    /// sandbox.feed(r#"{"id": 7}"#);
    /// sandbox.run()?;
    /// assert_eq!(sandbox.take_output(), b"7\n");
    /// # Ok::<(), tercet::Error>(())
    /// ```
    pub fn feed(&mut self, input: impl AsRef<[u8]>) {
        self.host.capture.input.extend_from_slice(input.as_ref());
    }

    /// What the guest has printed, with U+FFFD for bytes that are not UTF-8.
    pub fn output(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.host.capture.output)
    }

    /// Takes out what the guest has written to standard output.
    pub fn take_output(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.host.capture.output)
    }

    /// Takes out what the guest has written to standard error.
    pub fn take_errors(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.host.capture.errors)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sandbox")
            .field("phase", &self.phase)
            .field("usage", &self.usage())
            .finish_non_exhaustive()
    }
}
