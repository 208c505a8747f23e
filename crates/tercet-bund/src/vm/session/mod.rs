//! A machine that outlives its program, and takes more code piece by piece from a shell or a prompt.
//!
//! Each piece is made the machine's next run. Whoever ran it then calls [`Vm::conclude`].

mod orders;
mod views;

pub use orders::Order;
use tercet_core::{Diagnostic, Interrupt, Progress, Source};
pub use views::Datum;

use super::{Dictionary, State, Stopped, Vm, World};
use crate::meter::{self, Held, Metered};
use crate::plain::Assembler;
use crate::signal::{Cause, Result, abridged};
use crate::term::{Complaints, Form, NOWHERE, Origin, Term, nested, seal};
use crate::value::{Binding, Constants, List, Text, Value};
use crate::words::applicative;
use crate::words::declare::Operand;
use crate::{Program, read};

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

/// Whether source text lacks only its closing brackets or quote.
pub fn is_unfinished(text: &str) -> bool {
    let errors = Program::from_source(Source::new("", text)).err();
    errors.is_some_and(|errors| errors.iter().all(|error| error.message.ends_with("is never closed")))
}

fn term(form: Form) -> Term {
    Term { form, at: NOWHERE, end: NOWHERE }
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
            meter::replace_cap(cap);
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
        meter::replace_cap(meter::UNLIMITED.memory.cap);
        let before = self.world.copy();
        meter::replace_cap(memory.cap.saturating_add(meter::get().memory.held - memory.held));
        self.session().entry = Some(Entry { locals, before: before?, cap: memory.cap });
        Ok(())
    }
}

impl Vm {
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
