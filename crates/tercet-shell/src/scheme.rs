//! Steel's engine, and its errors as diagnostics.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, PoisonError};

use steel::parser::parser::{ParseError, Parser};
use steel::parser::span::Span;
use steel::rerrs::ErrorKind;
use steel::steel_vm::ThreadStateController;
use steel::steel_vm::engine::Engine;
use steel::{SteelErr, SteelVal};
use tercet::{Diagnostic, HostError, Limit, Place, Source, Stop};

use crate::commands::{COMMANDS, Command};
use crate::{Driver, Failure};

/// Whether Scheme text ends in the middle of an expression.
pub fn is_unfinished(text: &str) -> bool {
    matches!(Parser::parse_without_lowering(text), Err(ParseError::UnexpectedEOF(..)))
}

pub struct Scheme {
    engine: Engine,
    /// Why a command last failed. Steel's own errors hold only text.
    failure: Arc<Mutex<Option<Failure>>>,
}

impl Scheme {
    pub fn new(driver: &Arc<Mutex<dyn Driver>>) -> Self {
        let mut scheme = Self { engine: Engine::new(), failure: Arc::default() };
        for (name, command) in COMMANDS {
            let function = scheme.function(name, command, driver.clone());
            scheme.engine.register_value(name, function);
        }
        // Steel's own `println` takes one value, and quotes a string.
        if let Ok(displayln) = scheme.engine.extract_value("displayln") {
            scheme.engine.register_value("println", displayln);
        }
        scheme
    }

    fn function(&self, name: &'static str, command: Command, driver: Arc<Mutex<dyn Driver>>) -> SteelVal {
        let (latest, controller) = (self.failure.clone(), self.controller());
        SteelVal::anonymous_boxed_function(Arc::new(move |arguments| {
            // Scheme and the machine each have a buffer.
            io::stdout().flush()?;
            let mut driver = driver.lock().unwrap_or_else(PoisonError::into_inner);
            command.call(name, arguments, &mut *driver)?.map_err(|failure| {
                let message = if let Failure::Stopped(Stop::Fault(fault)) = &failure {
                    format!("{fault:#}")
                } else {
                    // No handler may catch a limit or an exit.
                    controller.interrupt();
                    String::new()
                };
                *latest.lock().unwrap_or_else(PoisonError::into_inner) = Some(failure);
                SteelErr::new(ErrorKind::Generic, message)
            })
        }))
    }

    pub fn controller(&self) -> ThreadStateController {
        self.engine.get_thread_state_controller()
    }

    pub fn names(&self) -> Vec<String> {
        let (globals, macros) = (self.engine.readable_globals(0), self.engine.in_scope_macros());
        globals.iter().chain(macros.keys()).map(|name| name.resolve().to_owned()).collect()
    }

    /// Runs a text, and gives its values other than void.
    pub fn run(&mut self, source: &Source) -> Result<Vec<SteelVal>, Failure> {
        // Steel would keep the CR of a line end inside a string, and run a comment on past a lone one.
        let source = &Source::new(source.name(), source.text().replace("\r\n", "\n").replace('\r', "\n"));
        if let Err(error) = Parser::parse_without_lowering(source.text()) {
            let refusal = Diagnostic::error("syntax", error.to_string());
            return Err(Failure::Refused(Box::new(Diagnostic {
                place: place(source, error.span()),
                ..refusal
            })));
        }
        let program = self.engine.emit_raw_program_no_path(source.text().to_owned()).map_err(|error| {
            match self.explain(&error, None, source) {
                Stop::Fault(error) if error.kind == "syntax" => Failure::Refused(error),
                stop => stop.into(),
            }
        })?;
        let result = self.engine.run_raw_program(program);
        let result = io::stdout().flush().map_err(SteelErr::from).and(result);
        let latest = self.failure.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (result, fault) = match (result, latest) {
            (result, Some(Failure::Stopped(Stop::Fault(fault)))) => (result, Some(fault)),
            (_, Some(failure)) => return Err(failure),
            (result, None) => (result, None),
        };
        let mut values = result.map_err(|error| self.explain(&error, fault, source))?;
        values.retain(|value| !matches!(value, SteelVal::Void));
        Ok(values)
    }

    /// An error as a diagnostic, which is the machine's latest `fault` if no handler caught that.
    fn explain(&self, error: &SteelErr, fault: Option<Box<Diagnostic>>, source: &Source) -> Stop {
        let text = error.to_string();
        let message = text.trim_start_matches(&format!("Error: {:?}: ", error.kind())).trim();
        let kind = match error.kind() {
            ErrorKind::Io if message.starts_with("Broken pipe") => {
                return HostError::Limit(Limit::ClosedPipe).into();
            }
            ErrorKind::Io => "io",
            ErrorKind::FreeIdentifier => "undefined",
            ErrorKind::TypeMismatch | ErrorKind::ConversionError => "type",
            ErrorKind::ArityMismatch => "arity",
            ErrorKind::Parse | ErrorKind::BadSyntax | ErrorKind::UnexpectedToken => "syntax",
            _ => "scheme",
        };
        let fault = fault.filter(|fault| text.ends_with(&format!("{fault:#}")));
        let mut diagnostic = fault.unwrap_or_else(|| Box::new(Diagnostic::error(kind, message)));
        let is_here = |span: &Span| {
            span.source_id
                .and_then(|id| self.engine.get_source(&id))
                .is_some_and(|text| *text == source.text())
        };
        diagnostic.place = diagnostic.place.take().or_else(|| place(source, error.span().filter(is_here)?));
        Stop::Fault(diagnostic)
    }
}

fn place(source: &Source, span: Span) -> Option<Place> {
    let range = span.start as usize..span.end as usize;
    source.text().get(range.clone()).map(|_| source.place(range))
}
