//! What to do about a fault whose word has no advice of its own.

use super::{Frame, State};
use crate::plain::Op;
use crate::signal::{Fault, Kind};
use crate::value::Map;
use crate::words::{self, Entry};

/// What other languages call some words.
const HABITS: &[(&[&str], &str)] = &[
    (&["#", "--", "/*"], "a comment starts with `//`"),
    (&["=", "let", "set!"], "`==` compares; `5 :> x` makes a local, and `6 := x` changes it"),
    (&["def", "define", "fn", "function"], "define a word as in `:square { dup * } register`"),
    (&["else", "then", "elif"], "write `condition { then } { else } if.else`"),
    (&["each", "foreach", "for.each"], "write `list { … } loop`"),
    (&["mod", "rem"], "the remainder is `%`"),
    (&["pow", "power"], "write `base exponent math.power`"),
    (&["length", "size", "count"], "`len` gives the length"),
    (&["null", "nil", "None"], "the absent value is `none`"),
    (&["echo", "puts", "say", "printf"], "`println` prints a line, and `format` fills in a template"),
    (&["concat", "cat"], "`+` joins Strings and Lists"),
    (&["&&", "||"], "the words are `and` and `or`"),
    (&["str", "int", "float", "bool"], "the conversions are `convert.to_string`, `convert.to_int` and so on"),
];

/// What to do about a name that is no word, given the `nearest` that are.
pub fn advice_on_name(name: &str, nearest: &[String]) -> String {
    if let Some((_, habit)) = HABITS.iter().find(|(names, _)| names.contains(&name)) {
        return (*habit).to_owned();
    } else if name.starts_with('.') && name.parse::<f64>().is_ok() {
        return format!("a number starts with a digit: write 0{name}");
    }
    match nearest {
        [] => {
            format!("define it first, as a word with `:{name} {{ … }} register` or a local with `:> {name}`")
        }
        near => format!("did you mean `{}`?", near.join("`, `")),
    }
}

impl State {
    pub(super) fn advice(&self, fault: &Fault) -> Option<String> {
        let general = match fault.kind {
            Kind::Undefined => return fault.unknown.as_ref().map(|name| self.advice_on_name(name)),
            Kind::Underflow | Kind::Type => return Some(self.advice_on_operands(fault)),
            Kind::Overflow => "Integers have 64 bits; use Floats, or `wrapping.add` and `wrapping.mul`",
            Kind::Division => "the divisor is the value beneath the top: `2 10 /` is 5",
            Kind::Index => "positions count from 1 up to `len`",
            Kind::Value | Kind::Key | Kind::Io => "check the operands, or catch the fault with `try`",
            _ => return None,
        };
        Some(general.to_owned())
    }

    fn advice_on_name(&self, name: &str) -> String {
        let is_var = |vars: &Map| vars.slot(name).is_some();
        if self.world.vars().as_ref().is_some_and(is_var) {
            return format!("read the var with `:{name} var?`");
        }
        advice_on_name(name, &self.dictionary.nearest(name))
    }

    fn advice_on_operands(&self, fault: &Fault) -> String {
        let Some(word) = self.culprit(fault).map(words::EntryId::entry) else {
            return "operands come before their word, and the last is on top".to_owned();
        };
        let Entry { name, word: words::Word { manual, .. }, .. } = word;
        let last = self.frames.last().and_then(Frame::last_instruction);
        let after_lambda =
            last.is_some_and(|last| last.word.is_some() && !matches!(last.op, Op::Operands(..)));
        let rule = if after_lambda && word.word.lambdas() > 0 {
            format!("check what the lambda leaves on the stack for `{name}`")
        } else if word.dotted {
            format!("`{name}` uses the workbench; without the dot the effect is `{}`", manual.effect)
        } else {
            format!("operands come first, and the last is on top: `{name}` is `{}`", manual.effect)
        };
        match manual.examples.first() {
            Some((example, _)) if !word.dotted => format!("{rule}, as in `{example}`"),
            _ => rule,
        }
    }
}
