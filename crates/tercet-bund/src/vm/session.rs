//! A machine that outlives its program, and takes more code piece by piece from a shell or a prompt.
//!
//! Each piece is made the machine's next run. Whoever ran it then calls [`Vm::conclude`].

use tercet_core::{Diagnostic, Interrupt, MAX_NESTING, Progress, Source, Stop};

use super::dictionary::undefined;
use super::inspect::shown;
use super::{Dictionary, State, Vm, World};
use crate::Program;
use crate::meter::{self, Held, Lent, Metered};
use crate::plain::Assembler;
use crate::read;
use crate::signal::{Cause, Kind, Result, Signal, abridged};
use crate::term::{Complaints, Form, NOWHERE, Origin, Term, nested, seal};
use crate::value::{Binding, Constants, Lambda, List, Name, Style, Text, Value, View};
use crate::words::declare::Operand;
use crate::words::{self, applicative, glue};

/// One step that a shell asks for. While a lambda is open it is recorded instead.
#[derive(Clone, Debug, PartialEq)]
pub enum Order {
    /// Pushes an Integer.
    Integer(i64),
    /// Pushes a Float.
    Float(f64),
    /// Pushes a String.
    Text(String),
    /// Pushes a Bool.
    Bool(bool),
    /// Pushes an empty List.
    EmptyList,
    /// Pushes a separator.
    Separator,
    /// Pushes a Ptr to this name.
    Ptr(String),
    /// Opens a lambda, which a call of `endlambda` closes.
    Lambda,
    /// Puts a name on the call stack, even an applicative's.
    Delay(String),
    /// Calls a name now.
    Call(String),
    /// Runs the newest pending call.
    CallPending,
}

/// A copy of a value that owes nothing to its machine.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    /// An Integer.
    Integer(i64),
    /// A Float.
    Float(f64),
    /// A String.
    Text(String),
    /// A Bool.
    Bool(bool),
    /// A List.
    List(Vec<Datum>),
    /// Any other value, as `dump` shows it.
    Other(String),
}

/// What a machine keeps between pieces.
#[derive(Default)]
pub(super) struct Session {
    /// The lambdas being built, innermost last.
    pub open: Vec<Metered<Term>>,
    locals: Vec<(Text, Value)>,
    entry: Option<Entry>,
    /// Whether the program that the machine started with is over.
    past_program: bool,
    reached_end: bool,
}

/// Source text that is running.
struct Entry {
    /// The locals whose values it leaves on the stack, in a List, as its last act.
    locals: Vec<Text>,
    before: World,
    /// The memory cap without the allowance for `before`.
    cap: u64,
}

pub(super) type Stopped<T> = std::result::Result<T, Stop>;

/// Whether source text lacks only its closing brackets or quote.
pub fn is_unfinished(text: &str) -> bool {
    let errors = Program::from_source(Source::new("", text)).err();
    errors.is_some_and(|errors| errors.iter().all(|error| error.message.ends_with("is never closed")))
}

fn term(form: Form) -> Term {
    Term { form, at: NOWHERE, end: NOWHERE }
}

fn call(name: &str, otherwise: Binding) -> Result<Form> {
    Ok(Form::Call(Text::new(name)?, read::binding(name, otherwise)))
}

pub(super) fn stop(signal: Signal) -> Stop {
    match *signal.0 {
        Cause::Limit(limit) => Stop::Limit(limit, Box::new(limit.diagnostic())),
        Cause::Fault(fault) => Stop::Fault(Box::new(Diagnostic::error(fault.kind.name(), fault.message))),
        _ => unreachable!("only a running word gives other signals"),
    }
}

/// Adds the locals that outlast `terms`.
fn add_bound(terms: &[Term], names: &mut Vec<Text>) {
    for term in terms {
        match &term.form {
            Form::Bind(name) if !names.contains(name) => names.push(name.clone()),
            Form::Context(inner) => nested(|| add_bound(inner, names)),
            _ => {}
        }
    }
}

/// A List may share its parts, so `held` bounds the copy.
fn datum(value: &Value, depth: usize, held: &mut Held) -> Result<Datum> {
    meter::tick(1)?;
    held.add(size_of::<Datum>())?;
    let mut copy = |text: &Text| held.add(text.len()).map(|()| text.to_string());
    Ok(match value.view() {
        View::Integer(number) => Datum::Integer(number),
        View::Float(number) => Datum::Float(number),
        View::Bool(truth) => Datum::Bool(truth),
        View::Text(text) => Datum::Text(copy(text)?),
        View::List(_) if depth == MAX_NESTING => {
            return Err(Kind::Value.fault("a List that is nested deeper than 1,000 cannot be handed over"));
        }
        View::List(list) => Datum::List(nested(|| {
            list.iter().map(|item| datum(&item, depth + 1, held)).collect::<Result<_>>()
        })?),
        _ if value.is_marker() => Datum::Other(shown(value, Style::Dump)),
        _ => Datum::Other(copy(&value.styled(Style::Dump)?)?),
    })
}

impl Session {
    /// Records an order, or assembles what it does now.
    fn take(&mut self, order: &Order, pending: usize, assembler: &mut Assembler<'_>) -> Result {
        let form = match order {
            &Order::Integer(number) => Form::Value(number.into()),
            &Order::Float(number) => Form::Value(number.into()),
            &Order::Bool(truth) => Form::Value(truth.into()),
            Order::Text(text) => Form::Value(Text::new(text)?.into()),
            Order::EmptyList => Form::Value(List::default().into()),
            Order::Separator => Form::Value(Value::NODATA),
            Order::Ptr(name) => {
                Form::Value(Name::pointer(Text::new(name)?, read::binding(name, Binding::Late))?.into())
            }
            Order::Lambda => {
                self.open.push(Metered::default());
                return Ok(());
            }
            Order::Delay(name) => Form::Call(Text::new(name)?, Binding::Delayed),
            Order::Call(name)
                if name == "endlambda"
                    && let Some(body) = self.open.pop() =>
            {
                let lambda = Form::Value(assembler.lambda(&seal(body))?.into());
                if self.open.is_empty() {
                    return assembler.term_then(&term(lambda), glue::close_lambda());
                }
                lambda
            }
            Order::Call(name) => match self.open.last_mut() {
                Some(body) if applicative(name).is_none() => {
                    body.push(term(call(name, Binding::Delayed)?))?;
                    call("done", Binding::Late)?
                }
                _ => call(name, Binding::Late)?,
            },
            Order::CallPending if pending == 0 && self.open.is_empty() => {
                return Err(Kind::Underflow.fault("no call is pending"));
            }
            Order::CallPending => call("done", Binding::Late)?,
        };
        match self.open.last_mut() {
            Some(body) => body.push(term(form)),
            None => assembler.sequence(&[term(form)]),
        }
    }
}

impl State {
    fn session(&mut self) -> &mut Session {
        self.session.get_or_insert_default()
    }

    /// Calls a name from the call stack. Only a shell can put an applicative's there.
    pub fn call_delayed(&self, name: &Text) -> Result {
        match self.session.as_ref().and_then(|_| applicative(name)) {
            Some(word) => Err(Cause::Call(word).into()),
            None => self.call(name),
        }
    }

    /// Notes that a piece has run to its end, and says whether more may follow.
    #[inline]
    pub(super) fn end_piece(&mut self) -> bool {
        self.session.as_mut().map(|session| session.reached_end = true).is_some()
    }

    /// Ends every frame, isolation and wait.
    pub(super) fn leave_all(&mut self) {
        self.leave_to(0);
        while !self.isolations.is_empty() {
            if self.rejoin().is_err() {
                self.discard_optimised_code();
            }
        }
        (self.waiting, self.answer, self.half_written, self.delayed_at) = (None, None, false, None);
    }

    fn conclude(&mut self) -> Result<bool> {
        self.leave_all();
        let reached_end = std::mem::take(&mut self.session().reached_end);
        if let Some(Entry { locals, before, cap }) = self.session().entry.take() {
            set_cap(cap);
            if reached_end {
                let values = List::accept(self.pop()?)?;
                self.session().locals = locals.into_iter().zip(values.iter()).collect();
            } else {
                self.world = before;
            }
        }
        Ok(reached_end)
    }

    /// Starts source text between terms that bind the kept locals and a term that gathers them again.
    fn begin_entry(&mut self, origin: &Origin, complaints: &mut Complaints) -> Result {
        // At a terminal, the end of input lasts no longer than the entry that met it.
        (self.input, self.lines_read) = Default::default();
        let mut constants = Constants::owned();
        let terms = read::parse(origin, &mut constants, complaints)?;
        let mut assembler = Assembler::new(origin, &mut constants, Some(complaints));
        let mut locals = Vec::new();
        for (name, value) in &self.session().locals {
            assembler.sequence(&[Form::Value(value.clone()), Form::Bind(name.clone())].map(term))?;
            locals.push(name.clone());
        }
        assembler.sequence(&terms)?;
        add_bound(&terms, &mut locals);
        let mut reads = Metered::default();
        reads.extend(locals.iter().map(|name| term(Form::Call(name.clone(), Binding::Late))))?;
        assembler.sequence(&[term(Form::List(seal(reads)))])?;
        self.enter(assembler.into_main()?)?;

        // The copy is not the program's doing, and must not keep it from emptying a full stack.
        let memory = meter::get().memory;
        set_cap(meter::UNLIMITED.memory.cap);
        let before = self.world.copy();
        set_cap(memory.cap.saturating_add(meter::get().memory.held - memory.held));
        self.session().entry = Some(Entry { locals, before: before?, cap: memory.cap });
        Ok(())
    }
}

fn set_cap(cap: u64) {
    let mut totals = meter::get();
    totals.memory.cap = cap;
    meter::set(totals);
}

impl Vm {
    /// Does something to the state with the machine's meter installed.
    pub(super) fn metered<T>(&mut self, action: impl FnOnce(&mut State) -> Result<T>) -> Stopped<T> {
        let state = self.state.as_mut().ok_or_else(|| stop(tercet_core::Limit::Memory.into()))?;
        let _meter = Lent::new(&mut self.meter.fuel, &mut self.meter.memory, &self.interrupt);
        action(state).map_err(stop)
    }

    /// Lets more code follow, under a new interrupt. To end with calls pending or lambdas open is then no fault.
    pub fn keep_open(&mut self, interrupt: Interrupt) {
        self.set_interrupt(interrupt);
        if let Some(state) = &mut self.state {
            state.session();
        }
    }

    /// How the last run ended, unless it was interrupted from outside.
    pub fn outcome(&self) -> Option<&Stopped<Progress>> {
        self.outcome.as_ref()
    }

    /// Gives up what is left of the last run, and says whether that had reached its end: `exit` does not.
    pub fn conclude(&mut self) -> Stopped<bool> {
        let (program, exited) = (self.program.clone(), matches!(self.outcome, Some(Ok(_))));
        self.outcome = None;
        self.metered(|state| {
            let read_through = state.frames.is_empty() && (!exited || state.session().reached_end);
            if !std::mem::replace(&mut state.session().past_program, true) && read_through {
                for (_, terms) in &program.0.unfinished {
                    let mut body = Metered::default();
                    body.extend(terms.iter().cloned())?;
                    state.session().open.push(body);
                }
            }
            state.conclude()
        })
    }

    /// Makes an order the next run.
    pub fn order(&mut self, order: &Order) -> Stopped<()> {
        self.conclude()?;
        self.metered(|state| {
            let (origin, mut constants) = (Origin::default(), Constants::owned());
            let (mut assembler, pending) =
                (Assembler::new(&origin, &mut constants, None), state.world.calls.len());
            state.session().take(order, pending, &mut assembler)?;
            state.enter(assembler.into_main()?)
        })
    }

    /// Makes source text the next run, and gives its warnings or else the errors that refuse it.
    ///
    /// It sees the locals of earlier texts. Unless it reaches its end, stacks and locals go back to how they were.
    pub fn enter(
        &mut self,
        source: Source,
    ) -> Stopped<std::result::Result<Vec<Diagnostic>, Vec<Diagnostic>>> {
        self.conclude()?;
        self.metered(|state| {
            let held = Held::new(source.text().len())?;
            let origin = Origin::new(source, held);
            let mut complaints = Complaints::new(&origin);
            state.begin_entry(&origin, &mut complaints)?;
            let verdict = complaints.verdict();
            if verdict.is_err() {
                state.conclude()?;
            }
            Ok(verdict)
        })
    }

    /// A copy of the top of the current stack.
    pub fn top(&mut self) -> Stopped<Option<Datum>> {
        self.metered(|state| {
            state.world.stack.top().map(|top| datum(top, 0, &mut Held::default())).transpose()
        })
    }

    /// Removes the top of the current stack, and gives its text as `dump` shows it, or else as `print` does.
    pub fn pull(&mut self, dump: bool) -> Stopped<Option<String>> {
        self.metered(|state| {
            let Some(top) = state.world.stack.top() else { return Ok(None) };
            let text = top.styled(if dump || top.is_marker() { Style::Dump } else { Style::Plain })?;
            state.world.stack.pop();
            Ok(Some(text.to_string()))
        })
    }

    /// The dump text of each element of a registered lambda.
    pub fn lambda_content(&mut self, name: &str) -> Stopped<Vec<String>> {
        self.metered(|state| {
            let lambda = state.dictionary.meaning(name).and_then(Value::get::<Lambda>);
            let terms = lambda.ok_or_else(|| undefined(name))?.terms()?;
            Ok(terms.iter().map(|term| shown(&term, Style::Dump)).collect())
        })
    }

    /// Goes back to one empty stack and no definitions. What was used of the limits stays used.
    pub fn clear(&mut self) -> Stopped<()> {
        self.conclude()?;
        self.metered(|state| {
            state.discard_optimised_code();
            *state.session() = Session { past_program: true, ..Session::default() };
            (state.failed, state.classes) = (None, None);
            let hosted = std::mem::take(&mut state.dictionary.hosted);
            (state.world, state.dictionary) = (World::new(Default::default()), Dictionary::new(hosted));
            Ok(())
        })
    }

    /// The name of the current stack, its depth, and at most `count` values from its top, deepest first.
    pub fn stack_top(&self, count: usize) -> (String, usize, Vec<String>) {
        let Some(State { world, .. }) = self.state.as_deref() else { return Default::default() };
        let literal = |value: &Value| match value.view() {
            View::Text(_) => shown(value, Style::Json),
            _ => shown(value, Style::Plain),
        };
        let top = world.stack.iter().skip(world.stack.len().saturating_sub(count));
        (world.name().to_string(), world.stack.len(), top.map(literal).collect())
    }

    /// Every name that source text can call or read now.
    pub fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = words::entries().iter().map(|entry| entry.name.to_string()).collect();
        names.retain(|name| !name.is_empty());
        if let Some(state) = &self.state {
            let defined = state.dictionary.definitions().map(|(name, _)| name);
            let locals = state.session.iter().flat_map(|session| &session.locals).map(|(name, _)| name);
            names.extend(defined.chain(locals).map(Text::to_string));
        }
        names
    }

    /// What a session that ends now would leave undone.
    pub fn loose_ends(&self) -> Vec<Diagnostic> {
        let Some(state) = &self.state else { return Vec::new() };
        let names: Vec<_> = state.world.calls.iter().take(100).map(|call| abridged(&call.name)).collect();
        let pending = (!names.is_empty()).then(|| format!("calls pending: `{}`", names.join("`, `")));
        let open = state.session.as_ref().filter(|session| !session.open.is_empty());
        let ends = pending.into_iter().chain(open.map(|_| "an unfinished lambda".to_owned()));
        ends.map(|end| Diagnostic::error("value", format!("the shell ends with {end}"))).collect()
    }
}
