//! Code as data.

use super::declare::words;
use super::execute;
use crate::plain::Assembler;
use crate::read;
use crate::signal::{Cause, Result};
use crate::term::{Complaints, Form, Term, nested};
use crate::value::{Binding, Lambda, List, Name, Text, Value, View};

/// A List of terms has no frame that a local could live in.
fn refuse_binders(terms: &[Term], complaints: &mut Complaints) {
    for term in terms {
        match &term.form {
            Form::Bind(_) | Form::Assign(_) => {
                complaints.add(term.at, "a binder must stand inside a lambda here", "put the text in `{ }`");
            }
            Form::Context(inner) => nested(|| refuse_binders(inner, complaints)),
            _ => {}
        }
    }
}

words! {
    /// A Ptr to the word of that name, whether or not there is one.
    ["ptr"] "name -- Ptr"
    example ":dup ptr" => "`(dup)";
    fn pointer(name: Text) -> Result<Value> {
        Name::pointer(name, Binding::Late).map(Value::from)
    }

    /// A Call of the word of that name.
    ["make.call"] "name -- Call" .bench(W)
    example ":dup make.call" => "F(dup)";
    fn make_call(name: Text) -> Result<Value> {
        Name::call(name, Binding::Late).map(Value::from)
    }

    /// Another name of `make.call`, without a `.` form.
    ["call,"] "name -- Call"
    example ":dup call," => "F(dup)";
    fn call_comma(name: Text) -> Result<Value> {
        make_call(name)
    }

    /// Runs x as a term: a Call is called, a Context entered or run, and anything else pushed.
    ["apply"] "x --"
    example "[ 2 3 + { 1 } ] { apply } loop" => "5 lambda[ 1 :: ]";
    fn apply(&mut vm, term: Value) -> Result {
        match term.view() {
            View::Call(name) => execute::call(vm, name),
            View::Context(context) => Err(Cause::Run(context.runnable()).into()),
            _ => vm.push(term),
        }
    }

    /// The empty Lambda.
    ["lambda", "λ", "Λ"] "-- λ"
    example "λ : 1 + ;" => "lambda[ 1 ::  F(+) :: ]";
    fn empty() -> Result<Lambda> {
        of_list(List::default())
    }

    /// A Lambda whose terms are the items.
    ["lambda!"] "l -- λ"
    example "[ 6 7 * ] lambda! !" => "42";
    fn of_list(terms: List) -> Result<Lambda> {
        Lambda::of_terms(&terms)
    }

    /// A Lambda whose terms are the whole stack, bottom first.
    ["lambda*"] "all -- λ"
    example "6 7 :* make.call lambda* !" => "42";
    fn of_stack(&mut vm) -> Result<Lambda> {
        of_list(execute::take_stack(vm)?)
    }

    /// The terms of a source text.
    ["compile"] "s -- l"
    example r#""1 dup" compile"# => "[ 1 ::  F(dup) :: ]";
    fn compile(text: Text) -> Result<List> {
        read::at_run_time("<compile>", &text, |origin, constants, complaints| {
            let terms = read::parse(origin, constants, complaints)?;
            refuse_binders(&terms, complaints);
            // Only the assembler knows a misplaced `break` or `:=`.
            Assembler::new(origin, constants, Some(complaints)).sequence(&terms)?;
            List::collect(terms.iter().map(|term| term.to_value(origin)))
        })
    }

    /// Runs a source text. If it has a syntax fault, none of it runs.
    ["bund.eval", "!!"] "s --" .bench(S)
    example r#"6 "7 *" bund.eval"# => "42";
    fn evaluate(text: Text) -> Result {
        Err(Cause::Run(read::at_run_time("<eval>", &text, read::source)?).into())
    }
}
