//! What a shell tells a machine to do, one step at a time.

use super::{Session, term};
use crate::meter::Metered;
use crate::plain::Assembler;
use crate::read;
use crate::signal::{Kind, Result};
use crate::term::{Form, Origin, seal};
use crate::value::{Binding, Constants, List, Name, Text, Value};
use crate::vm::{Stopped, Vm};
use crate::words::{applicative, glue};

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

fn call(name: &str, otherwise: Binding) -> Result<Form> {
    Ok(Form::Call(Text::new(name)?, read::binding(name, otherwise)))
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

impl Vm {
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
}
