//! Verdicts as lines or as JSON, and the count of finished cases on a terminal.

use std::io;

use serde_json::{Value, json};
use tercet::{Diagnostic, HostError, printable, spelled};

use super::cases::{Case, name};
use super::judge::Verdict;
use crate::console::{Console, obeys_escapes};
use crate::error_log::Stage;
use crate::exit::Exit;

pub struct Report<'a> {
    console: &'a mut Console,
    total: usize,
    failed: usize,
    /// The results so far, if they are wanted as JSON.
    json: Option<Vec<Value>>,
    /// Whether someone watches standard error.
    watched: bool,
    /// How many columns the progress line covers now.
    progress: usize,
}

impl<'a> Report<'a> {
    pub fn new(console: &'a mut Console, total: usize, json: bool) -> Self {
        let watched = obeys_escapes(io::stderr());
        Self { console, total, failed: 0, json: json.then(Vec::new), watched, progress: 0 }
    }

    pub(super) fn show_progress(&mut self, finished: usize) {
        if self.watched {
            let text = format!("{finished} of {} done", self.total);
            self.progress = text.len();
            self.console.remark(&format!("\r{text}"));
        }
    }

    fn clear_progress(&mut self) {
        let width = std::mem::take(&mut self.progress);
        if width > 0 {
            self.console.remark(&format!("\r{:width$}\r", ""));
        }
    }

    pub(super) fn add(&mut self, case: &Case, verdict: &Verdict) -> Result<(), Exit> {
        self.clear_progress();
        let program = name(&case.program);
        if let Some(log) = &mut self.console.log {
            log.program.clone_from(&program);
        }
        self.console.info(Stage::Execution, format_args!("tested {program}"));
        if let Some(failure) = &verdict.failure {
            self.failed += 1;
            self.console.record(Stage::Execution, failure);
        }
        if let Some(results) = &mut self.json {
            results.push(as_json(case, verdict));
            return Ok(());
        }
        self.console.print(&as_text(&verdict.output))?;
        self.console.remark(&as_text(&verdict.errors));
        if let Some(warning) = &verdict.warning {
            self.console.warn(Diagnostic::error("test", format!("{program}: {warning}")));
        }
        self.console.print(&as_lines(case, verdict))
    }

    /// Ends the report early.
    pub(super) fn abandon(&mut self, error: HostError) -> Exit {
        self.clear_progress();
        self.console.stop(Stage::Execution, &error.into())
    }

    pub(super) fn finish(mut self) -> Result<Exit, Exit> {
        self.clear_progress();
        let (passed, failed) = (self.total - self.failed, self.failed);
        let summary = match self.json {
            Some(results) => inert(&json!({ "passed": passed, "failed": failed, "results": results })),
            None => format!("{passed} passed, {failed} failed"),
        };
        self.console.print(&(summary + "\n"))?;
        Ok(if failed == 0 { Exit::FINISHED } else { Exit::FAULT })
    }
}

/// The line of a case, and under it any difference.
fn as_lines(case: &Case, verdict: &Verdict) -> String {
    let mut line =
        format!("{} {}", if verdict.failure.is_none() { "PASS" } else { "FAIL" }, name(&case.program));
    line.extend(case.expected.as_ref().map(|path| format!(" against {}", name(path))));
    line.extend(verdict.description.as_ref().map(|description| format!(": {description}")));
    if let Some(failure) = &verdict.failure {
        line += &format!(": {failure}");
        line.extend(failure.help.as_ref().map(|help| format!(" ({help})")));
    }
    let rows = verdict.difference.iter().flat_map(|difference| difference.lines());
    rows.fold(printable(&line).into_owned() + "\n", |text, row| text + "  " + row + "\n")
}

fn as_json(case: &Case, verdict: &Verdict) -> Value {
    let failure = verdict.failure.as_ref().map(|failure| {
        let place = failure.place.as_ref().map(ToString::to_string);
        json!({ "kind": failure.kind, "message": failure.message, "place": place, "help": failure.help })
    });
    json!({
        "program": name(&case.program),
        "expected": case.expected.as_deref().map(name),
        "passed": failure.is_none(),
        "description": verdict.description,
        "warning": verdict.warning,
        "failure": failure,
        "difference": verdict.difference,
        "stdout": case.expected.is_none().then(|| spelled(&verdict.output)),
        "stderr": spelled(&verdict.errors),
    })
}

/// What a guest printed, as whole lines that cannot steer a terminal.
fn as_text(bytes: &[u8]) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t") + "\n";
    spelled(bytes).lines().map(line).collect()
}

/// JSON text that cannot steer a terminal. JSON itself only escapes the controls below the space.
fn inert(value: &Value) -> String {
    let mut text = String::new();
    for character in value.to_string().chars() {
        if printable(character.encode_utf8(&mut [0; 4])).len() == character.len_utf8() {
            text.push(character);
        } else {
            text += &format!("\\u{:04x}", u32::from(character));
        }
    }
    text
}
