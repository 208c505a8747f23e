//! A machine's state, and what words can do with it.

use std::cell::LazyCell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use tercet_core::{Gauge, Host, Input, Limit, Stream};

use super::call::Call;
use super::debug::Marks;
use super::session::Session;
use super::unwind::Isolation;
use super::{Callee, Dictionary, Options, Ring, World};
use crate::embed::table::Hosted;
use crate::embed::word::Answer;
use crate::meter::{self, Held, Metered};
use crate::optimised::{Profile, Tiers};
use crate::plain::Pc;
use crate::program::Program;
use crate::signal::{Cause, Kind, Result, underflow};
use crate::term::{At, NOWHERE};
use crate::value::{Lambda, Map, Text, Value};
use crate::words::{EntryId, Patterns};

/// How deep calls may nest. A call through a control word's routine takes up to three frames.
pub const MAX_FRAMES: usize = 500_000;

/// The frames, locals and values that a new machine has room for.
const FIRST_ROOM: usize = 8;

/// A lambda that is being run.
pub struct Frame {
    pub lambda: Lambda,
    /// A frame that starts while the machine [is young](Tiers::is_young) has none, until it passes a later gate.
    pub profile: Option<Rc<Profile>>,
    /// The next instruction.
    pub pc: Pc,
    /// Where its locals start in [`State::locals`].
    pub base: usize,
    /// The place of the `CALL` that its latest `done` ran.
    pub delayed_at: At,
}

/// All that a machine holds, besides its meter.
pub struct State {
    pub world: World,
    pub dictionary: Dictionary,
    /// The classes by name, once a word has needed them.
    pub classes: Option<Map>,
    pub patterns: LazyCell<Box<Patterns>>,
    pub frames: Metered<Frame>,
    pub locals: Metered<Value>,
    pub input: Input,
    /// How many lines of standard input the program has taken.
    pub lines_read: u64,
    /// For `math.random.int`, once the host has given a seed.
    pub generator: Option<fastrand::Rng>,
    /// Whether the running word was called in its `.` form.
    pub dotted: bool,
    /// What the `done` that has just given a signal leaves for its [`Frame::delayed_at`]. It cannot write that
    /// itself, since its frame may have been inlined.
    pub delayed_at: Option<At>,
    pub tiers: Tiers,
    pub(super) isolations: Metered<Isolation>,
    /// The word that waits for the host, with its operands.
    pub(super) waiting: Option<(EntryId, Vec<Value>)>,
    /// The async host word that is being waited for.
    pub answer: Option<Answer>,
    /// Whether the waiting word has printed its text, but not its line end.
    pub(super) half_written: bool,
    /// The instruction that ended the run with a fault or at a limit.
    pub(super) failed: Option<Box<str>>,
    /// Present once more code may follow the program.
    pub(super) session: Option<Box<Session>>,
    pub(super) call: Call,
    /// Present in a debugger's machine.
    pub marks: Option<Box<Marks>>,
    pub(super) _program: Held,
}

impl State {
    pub(super) fn new(program: &Program, options: &Options, hosted: Hosted) -> Result<Box<Self>> {
        let _program = Held::new(program.0.bytes)?;
        let (frames, locals) = (Metered::with_capacity(FIRST_ROOM)?, Metered::with_capacity(FIRST_ROOM)?);
        let stack = Ring::with_capacity(FIRST_ROOM)?;
        let room = Box::new_uninit();
        // With its room made first, the state is written in place.
        let mut state = Box::write(
            room,
            Self {
                world: World::new(stack),
                dictionary: Dictionary::new(hosted),
                classes: None,
                patterns: LazyCell::default(),
                frames,
                locals,
                input: Input::default(),
                lines_read: 0,
                generator: None,
                dotted: false,
                delayed_at: None,
                tiers: Tiers::new(options),
                isolations: Metered::default(),
                waiting: None,
                answer: None,
                half_written: false,
                failed: None,
                session: None,
                call: Call::default(),
                marks: None,
                _program,
            },
        );
        state.enter(program.0.main.clone())?;
        Ok(state)
    }

    #[inline]
    pub fn push(&mut self, value: impl Into<Value>) -> Result {
        self.world.stack.push(value.into())
    }

    #[inline]
    pub fn pop(&mut self) -> Result<Value> {
        self.world.stack.pop().ok_or_else(|| underflow(1, 0, "stack"))
    }

    /// The frame of the code that is running.
    #[inline(always)]
    pub fn innermost(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("code runs in a frame")
    }

    /// Starts a frame for a lambda.
    #[inline]
    pub fn enter(&mut self, lambda: Lambda) -> Result {
        if self.frames.len() >= MAX_FRAMES {
            return Err(Limit::Depth.into());
        }
        let (base, locals) = (self.locals.len(), lambda.code().assemble()?.locals as usize);
        self.frames.reserve(1)?;
        self.locals.reserve(locals)?;
        (0..locals).try_for_each(|_| self.locals.push(Value::VACANT))?;
        let profile = (!self.tiers.is_young()).then(|| self.tiers.profile(lambda.code()));
        self.frames.push(Frame { lambda, profile, pc: 0, base, delayed_at: NOWHERE })
    }

    /// Ends all frames but the outermost `depth`.
    #[inline]
    pub fn leave_to(&mut self, depth: usize) {
        if let Some(frame) = self.frames.get(depth) {
            self.locals.truncate(frame.base);
        }
        self.frames.truncate(depth);
    }

    /// Has the interpreter call the word of this name, once the running word has returned this.
    pub fn call(&self, name: &Text) -> Result {
        name.as_key().pay()?;
        Err(match self.dictionary.resolve_text(name)? {
            Callee::Lambda(lambda) => Cause::Run(lambda).into(),
            Callee::Builtin(word) => Cause::Call(word).into(),
        })
    }

    /// Pushes operands and has the interpreter call a word, once the running word has returned this.
    pub fn then_call(&mut self, operands: impl IntoIterator<Item = Value>, word: EntryId) -> Result {
        operands.into_iter().try_for_each(|operand| self.push(operand))?;
        Err(Cause::Call(word).into())
    }

    /// Refuses `power`, such as "standard input", to code inside `isolate`.
    #[inline]
    pub fn needs_the_host(&self, power: &str) -> Result {
        if self.isolations.is_empty() {
            Ok(())
        } else {
            Err(Kind::Denied.fault(format!("{power} is denied inside `isolate`")))
        }
    }
}

/// A machine during one slice.
pub struct Run<'a> {
    pub(super) state: &'a mut State,
    pub(super) output: &'a mut Gauge,
    pub host: &'a mut dyn Host,
    pub program: &'a Program,
}

impl Deref for Run<'_> {
    type Target = State;

    #[inline]
    fn deref(&self) -> &State {
        self.state
    }
}

impl DerefMut for Run<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut State {
        self.state
    }
}

impl Run<'_> {
    pub fn reborrow(&mut self) -> Run<'_> {
        Run { state: self.state, output: self.output, host: self.host, program: self.program }
    }

    /// Prints `text` and then `end`. If the host answers later, the word is called again and each goes out once.
    pub fn write(&mut self, stream: Stream, text: &str, end: &str) -> Result {
        meter::work_on_text(text.len())?;
        if !std::mem::take(&mut self.half_written) {
            self.send(stream, text)?;
        }
        let ended = if end.is_empty() { Ok(()) } else { self.send(stream, end) };
        self.half_written = ended.as_ref().is_err_and(|signal| matches!(*signal.0, Cause::Pending));
        ended
    }

    fn send(&mut self, stream: Stream, text: &str) -> Result {
        Ok(tercet_core::host::print(self.host, self.output, stream, text.as_bytes())?)
    }

    /// Buffers more of standard input; false at its end.
    pub fn fill_input(&mut self) -> Result<bool> {
        Ok(self.state.input.fill(self.host, meter::room() as u64)?)
    }
}
