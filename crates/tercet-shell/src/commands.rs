//! The commands that Scheme code drives the machine with.

use steel::rerrs::ErrorKind;
use steel::rvals::IntoSteelVal;
use steel::{SteelErr, SteelVal};
use tercet::bund::{Datum, Order};

use crate::{Driver, Failure, Table};
use Command::{Integer, NameOrNothing, Nothing, Number, Text};

type Outcome = Result<SteelVal, Failure>;

/// A command, by what it takes.
#[derive(Clone, Copy)]
pub enum Command {
    Nothing(fn(&mut dyn Driver) -> Outcome),
    Integer(fn(&mut dyn Driver, i64) -> Outcome),
    Number(fn(&mut dyn Driver, f64) -> Outcome),
    Text(fn(&mut dyn Driver, String) -> Outcome),
    NameOrNothing(fn(&mut dyn Driver, Option<String>) -> Outcome),
}

pub const COMMANDS: [(&str, Command); 21] = [
    ("push-integer", Integer(|driver, number| obey(driver, Order::Integer(number)))),
    ("push-float", Number(|driver, number| obey(driver, Order::Float(number)))),
    ("push-string", Text(|driver, text| obey(driver, Order::Text(text)))),
    ("push-ptr", Text(|driver, name| obey(driver, Order::Ptr(name)))),
    ("push-true", Nothing(|driver| obey(driver, Order::Bool(true)))),
    ("push-false", Nothing(|driver| obey(driver, Order::Bool(false)))),
    ("push-list", Nothing(|driver| obey(driver, Order::EmptyList))),
    ("push-separator", Nothing(|driver| obey(driver, Order::Separator))),
    ("push-lambda", Nothing(|driver| obey(driver, Order::Lambda))),
    ("push-call", Text(|driver, name| obey(driver, Order::Delay(name)))),
    ("vm-exec", Text(|driver, name| obey(driver, Order::Call(name)))),
    ("vm-call", NameOrNothing(|driver, name| obey(driver, name.map_or(Order::CallPending, Order::Call)))),
    ("pull", Nothing(|driver| pull(driver, false))),
    ("pull-raw", Nothing(|driver| pull(driver, true))),
    ("peek", Nothing(peek)),
    ("vm-clear", Nothing(|driver| Ok(driver.machine().clear().map(|()| SteelVal::Void)?))),
    ("quick-status", Nothing(quick_status)),
    ("full-status", Nothing(full_status)),
    ("display-vm-lambdas", Nothing(lambdas)),
    ("display-vm-lambda", Text(lambda)),
    ("answer", Nothing(|_| Ok(SteelVal::IntV(42)))),
];

impl Command {
    /// Calls the command. The outer error says that the arguments do not fit.
    pub fn call(
        self,
        name: &str,
        arguments: &[SteelVal],
        driver: &mut dyn Driver,
    ) -> Result<Outcome, SteelErr> {
        let outcome = match (self, arguments) {
            (Nothing(action), []) => Some(action(driver)),
            (Integer(action), [SteelVal::IntV(number)]) => Some(action(driver, *number as i64)),
            (Number(action), [value]) => number(value).map(|number| action(driver, number)),
            (Text(action), [value]) => text(value).map(|text| action(driver, text)),
            (NameOrNothing(action), []) => Some(action(driver, None)),
            (NameOrNothing(action), [value]) => text(value).map(|name| action(driver, Some(name))),
            _ => None,
        };
        outcome.ok_or_else(|| {
            let wanted = match self {
                Nothing(_) => "no argument",
                Integer(_) => "one integer of 64 bits",
                Number(_) => "one number",
                Text(_) => "one string",
                NameOrNothing(_) => "one string or nothing",
            };
            let given: Vec<_> = arguments.iter().map(ToString::to_string).collect();
            let given = if given.is_empty() { "nothing".to_owned() } else { given.join(" ") };
            SteelErr::new(ErrorKind::TypeMismatch, format!("`{name}` takes {wanted}, but was given {given}"))
        })
    }
}

fn number(value: &SteelVal) -> Option<f64> {
    match value {
        SteelVal::NumV(number) => Some(*number),
        SteelVal::IntV(number) => Some(*number as f64),
        SteelVal::Rational(ratio) => Some(f64::from(*ratio.numer()) / f64::from(*ratio.denom())),
        SteelVal::BigNum(_) => value.to_string().parse().ok(),
        _ => None,
    }
}

fn text(value: &SteelVal) -> Option<String> {
    match value {
        SteelVal::StringV(text) | SteelVal::SymbolV(text) => Some(text.to_string()),
        _ => None,
    }
}

fn value(datum: Datum) -> SteelVal {
    match datum {
        Datum::Integer(number) => number.into_steelval().unwrap_or(SteelVal::Void),
        Datum::Float(number) => SteelVal::NumV(number),
        Datum::Bool(truth) => SteelVal::BoolV(truth),
        Datum::Text(text) | Datum::Other(text) => SteelVal::StringV(text.into()),
        Datum::List(items) => SteelVal::ListV(items.into_iter().map(value).collect()),
    }
}

fn obey(driver: &mut dyn Driver, order: Order) -> Outcome {
    driver.machine().order(&order)?;
    driver.run()?.map_or(Ok(SteelVal::Void), |status| Err(Failure::Exited(status)))
}

fn show(driver: &mut dyn Driver, table: Table<'_>) -> Outcome {
    driver.show(table)?;
    Ok(SteelVal::Void)
}

fn peek(driver: &mut dyn Driver) -> Outcome {
    Ok(driver.machine().top()?.map_or(SteelVal::Void, value))
}

fn pull(driver: &mut dyn Driver, raw: bool) -> Outcome {
    let top = peek(driver)?;
    if let Some(text) = driver.machine().pull(raw)? {
        driver.show(Table::Pulled { text: &text, raw })?;
    }
    Ok(top)
}

fn quick_status(driver: &mut dyn Driver) -> Outcome {
    let status = driver.machine().status();
    show(driver, Table::QuickStatus(&status))
}

fn full_status(driver: &mut dyn Driver) -> Outcome {
    let status = driver.machine().status();
    show(driver, Table::FullStatus(&status))
}

fn lambdas(driver: &mut dyn Driver) -> Outcome {
    let rows = driver.machine().status().lambdas;
    show(driver, Table::Column { title: "List of registered lambdas", rows: &rows })
}

fn lambda(driver: &mut dyn Driver, name: String) -> Outcome {
    let rows = driver.machine().lambda_content(&name)?;
    show(driver, Table::Column { title: &format!("Content of lambda {name}"), rows: &rows })
}
