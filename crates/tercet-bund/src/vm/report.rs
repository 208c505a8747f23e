//! Saying what went wrong, with its place and the calls that led there.

use tercet_core::{Diagnostic, Note, Place, Progress, Stop};

use super::inspect::shown;
use super::{Frame, Run, State};
use crate::plain::{Instruction, Op, Pc};
use crate::signal::{Fault, Kind, abridged};
use crate::term::NOWHERE;
use crate::value::{Style, Text};
use crate::words::{EntryId, Inline};

/// How many calls of a long chain are shown at each end.
const CHAIN_END: usize = 8;

impl Frame {
    pub(super) fn instruction(&self, pc: Pc) -> Option<Instruction> {
        self.lambda.code().assembled()?.instructions.get(pc as usize).copied()
    }

    /// The instruction that is running, or that called the next frame.
    pub(super) fn last_instruction(&self) -> Option<Instruction> {
        self.instruction(self.pc.saturating_sub(1))
    }

    pub(super) fn place_of(&self, instruction: Instruction) -> Option<Place> {
        self.lambda.code().origin.place(instruction.at)
    }

    /// The name of the word that an instruction calls or is part of.
    pub(super) fn word_of(&self, instruction: Instruction) -> Option<String> {
        let name = match (instruction.word, instruction.op) {
            (Some(word), _) | (None, Op::Word(word) | Op::Builtin(word)) => &*word.entry().name,
            (None, Op::Call(name) | Op::Delay(name)) => {
                self.lambda.code().assembled()?.constants[name as usize].get::<Text>()?
            }
            _ => "",
        };
        (!name.is_empty()).then(|| abridged(name))
    }

    /// An instruction as its reader would write it.
    pub(super) fn text_of(&self, instruction: Instruction) -> String {
        let constant =
            |index: u32| self.lambda.code().assembled().map(|flat| &flat.constants[index as usize]);
        match (instruction.op, self.word_of(instruction)) {
            (Op::Push(index), _) if let Some(value) = constant(index) => abridged(&shown(value, Style::Dump)),
            (Op::Integer(number), _) => shown(&i64::from(number).into(), Style::Dump),
            (Op::Loop(_), Some(word)) => format!("TURN {word}"),
            (_, Some(word)) => format!("CALL {word}"),
            (op, None) => {
                let source = self.lambda.code().origin.text_from(instruction.at);
                let tokens = if matches!(op, Op::Bind(_) | Op::Discard) { 2 } else { 1 };
                abridged(&source.split_whitespace().take(tokens).collect::<Vec<_>>().join(" "))
            }
        }
    }

    /// The place of the `CALL` that the last instruction ran, if that is a `done`.
    fn delayed_call(&self) -> Option<Place> {
        let Op::Builtin(word) = self.last_instruction()?.op else { return None };
        let is_done = word.entry().word.inline == Some(Inline::Done) && self.delayed_at != NOWHERE;
        is_done.then(|| self.lambda.code().origin.place(self.delayed_at))?
    }
}

impl State {
    /// The word that a fault came from. The parts of a control word do not count.
    pub(super) fn culprit(&self, fault: &Fault) -> Option<EntryId> {
        let last = self.frames.last().and_then(Frame::last_instruction);
        last.and_then(|last| last.word).filter(|word| !word.entry().name.is_empty()).or(fault.word)
    }

    /// A fault's message, with the word that it came from.
    pub(super) fn wording(&self, fault: &Fault) -> String {
        let names_no_word = matches!(fault.kind, Kind::Raise | Kind::Assert) || fault.unknown.is_some();
        match self.culprit(fault).filter(|_| !names_no_word) {
            Some(word) => ["`", &word.entry().name, "`: ", &fault.message].concat(),
            None => fault.message.clone(),
        }
    }

    pub(super) fn report_fault(&mut self, fault: Fault) -> Box<Diagnostic> {
        let help = fault.help.clone().or_else(|| self.advice(&fault));
        let mut diagnostic =
            self.report(Diagnostic { help, ..Diagnostic::error(fault.kind.name(), self.wording(&fault)) });
        if self.lines_read > 0 {
            let text = format!("standard input had been read up to line {}", self.lines_read);
            diagnostic.notes.push(Note { text, place: None });
        }
        diagnostic
    }

    /// Adds the place and the call chain to what ends the run.
    pub(super) fn report(&mut self, mut diagnostic: Diagnostic) -> Box<Diagnostic> {
        let has_place =
            |frame: &&Frame| frame.last_instruction().is_some_and(|instruction| instruction.at != NOWHERE);
        let chain: Vec<_> = self.frames.iter().rev().filter(has_place).collect();
        for (depth, frame) in chain.iter().enumerate() {
            let hidden = CHAIN_END..chain.len().saturating_sub(CHAIN_END);
            if depth == hidden.start && !hidden.is_empty() {
                diagnostic.notes.push(Note { text: format!("and {} more calls", hidden.len()), place: None });
            }
            let Some(instruction) = frame.last_instruction().filter(|_| !hidden.contains(&depth)) else {
                continue;
            };
            let place = frame.place_of(instruction);
            if depth == 0 {
                diagnostic.place = place;
            } else {
                let text = frame
                    .word_of(instruction)
                    .map_or("run".to_owned(), |word| format!("in `{word}`, called"));
                diagnostic.notes.push(Note { text: text + " from here", place });
            }
            if let Some(place) = frame.delayed_call() {
                diagnostic
                    .notes
                    .push(Note { text: "that `done` ran the call made here".into(), place: Some(place) });
            }
        }
        self.failed =
            self.frames.last().and_then(|frame| Some(frame.text_of(frame.last_instruction()?).into()));
        Box::new(diagnostic)
    }
}

impl Run<'_> {
    /// Ends a program that has run its last instruction.
    pub(super) fn finish(&mut self) -> Result<Progress, Stop> {
        if self.end_piece() || !self.has_loose_ends() {
            Ok(Progress::Finished(0))
        } else {
            Err(self.report_loose_end())
        }
    }

    #[inline(always)]
    pub(super) fn has_loose_ends(&self) -> bool {
        !self.program.0.unfinished.is_empty() || !self.world.calls.is_empty()
    }

    #[cold]
    fn report_loose_end(&self) -> Stop {
        let origin = &self.program.0.main.code().origin;
        let (message, help, at) = if let Some(&(at, _)) = self.program.0.unfinished.last() {
            (
                "the program ends with an unfinished lambda".to_owned(),
                "close it with a CALL of `endlambda`",
                at,
            )
        } else {
            let names: Vec<_> = self.world.calls.iter().take(100).map(|call| abridged(&call.name)).collect();
            let message = format!("the program ends with calls pending: `{}`", names.join("`, `"));
            (
                message,
                "each call of a functor or lambda needs a CALL of `done`",
                self.world.calls.last().map_or(NOWHERE, |newest| newest.at),
            )
        };
        Stop::Fault(Box::new(Diagnostic {
            place: origin.place(at),
            ..Diagnostic::error("value", message).help(help)
        }))
    }
}
