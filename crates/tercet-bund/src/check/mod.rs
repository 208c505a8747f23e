//! What can be known of a program before it runs. It reads plain form, where locals are settled and control
//! words are jumps, so one pass serves every format and every word.
//!
//! A finding is an error only if every run would reach it and fault there. Any other is a warning.

mod depth;
mod survey;
mod traits;
mod walk;

use foldhash::{HashMap, HashSet};
use tercet_core::{Diagnostic, Severity};

use self::depth::Effect;
use self::survey::Survey;
use crate::embed::table::Hosted;
use crate::embed::word::Body;
use crate::plain::{Code, Op};
use crate::signal::abridged;
use crate::term::{At, Origin};
use crate::value::{Lambda, Text};
use crate::vm::advice_on_name;
use crate::words::nearest;

/// The most warnings that are reported.
const MOST: usize = 100;

struct Checker<'a> {
    origin: &'a Origin,
    survey: &'a Survey,
    hosted: &'a Hosted,
    /// The effects of the words that have been walked, of those that have a single definition.
    effects: HashMap<&'a str, Effect>,
    found: Vec<Diagnostic>,
}

/// The findings in a whole program, which may call the `hosted` words. A meter must be installed.
pub(crate) fn check(main: &Lambda, hosted: &Hosted) -> Vec<Diagnostic> {
    let survey = Survey::of(main);
    let origin = &main.code().origin;
    let mut checker =
        Checker { origin, survey: &survey, hosted, effects: HashMap::default(), found: Vec::new() };
    for (lambda, name) in &survey.lambdas {
        let effect = checker.walk(lambda.code(), false);
        if let Some(name) = name.as_ref().filter(|name| survey.definitions[*name].count == 1) {
            checker.effects.insert(name, effect);
        }
        checker.unused_locals(lambda.code());
    }
    checker.walk(main.code(), true);
    checker.unused_locals(main.code());
    checker.found
}

impl Checker<'_> {
    /// Reports a finding, which is only put into words if there is room for it.
    fn report(&mut self, at: At, certain: bool, finding: impl FnOnce(&Self) -> Diagnostic) {
        if certain || self.found.len() < MOST {
            let severity = if certain { Severity::Error } else { Severity::Warning };
            self.found.push(Diagnostic { severity, place: self.origin.place(at), ..finding(self) });
        }
    }

    /// The effect of the host word of this name, as far as its types tell.
    fn host_effect(&self, name: &str) -> Option<Effect> {
        Some(match *self.hosted.get(self.hosted.index(name)?).word.0 {
            Body::Typed { takes, gives, .. } => Effect::of([takes, 0], [gives, 0]),
            Body::Async { takes, .. } => Effect { needs: [takes as i64, 0], change: [None, Some(0)] },
            Body::Open(_) => Effect::default(),
        })
    }

    fn unknown_word(&mut self, at: At, name: &str, certain: bool) {
        self.report(at, certain, |this| {
            let shown = abridged(name);
            if this.survey.definition(name).is_some() {
                let message = format!("`{shown}` is called before it is defined");
                return Diagnostic::error("undefined", message).help("move its definition above this call");
            }
            let near =
                nearest(&shown, this.survey.definitions.keys().map(Text::as_str).chain(this.hosted.names()));
            Diagnostic::error("undefined", format!("there is no word `{shown}`"))
                .help(advice_on_name(&shown, &near))
        });
    }

    fn unused_locals(&mut self, code: &Code) {
        let Some(flat) = code.assembled().filter(|flat| !flat.names.is_empty()) else { return };
        let slot_read = |op| if let Op::Local(slot) | Op::Move(slot) = op { Some(slot) } else { None };
        let read: HashSet<_> = flat.instructions.iter().filter_map(|next| slot_read(next.op)).collect();
        // Names are listed in the order of their binders, which only the text tells from assignments.
        let origin = self.origin;
        let binders = flat
            .instructions
            .iter()
            .filter(|next| matches!(next.op, Op::Bind(_) | Op::Discard) && origin.binds_at(next.at));
        for (binder, (slot, name)) in binders.zip(flat.names.iter()) {
            if !read.contains(slot) && !name.starts_with('_') {
                self.report(binder.at, false, |_| {
                    Diagnostic::error("unused", format!("the local `{}` is never read", abridged(name)))
                        .help("`drop` the value instead, or start the name with `_`")
                });
            }
        }
    }
}
