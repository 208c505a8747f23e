//! The line editor of the shell and the prompt.

use std::fs;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::highlight::Highlighter;
use rustyline::hint::Hinter;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{Behavior, CompletionType, Config, Context, Helper};
use tercet::{Diagnostic, HostError, Source, Stop, printable};

use crate::console::Console;
use crate::error_log::Stage;
use crate::exit::Exit;

/// How many entries the history keeps.
const HISTORY_SIZE: usize = 1000;

/// What the editor knows of the language that is being typed.
struct Language {
    is_unfinished: fn(&str) -> bool,
    names: Vec<String>,
}

impl Completer for Language {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        cursor: usize,
        _: &Context<'_>,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let parts = |next: char| next.is_whitespace() || "()[]{}\"'`:".contains(next);
        let start = line[..cursor].trim_end_matches(|next| !parts(next)).len();
        let fitting = self.names.iter().filter(|name| name.starts_with(&line[start..cursor]));
        let mut names: Vec<_> = fitting.filter(|name| printable(name) == **name).cloned().collect();
        names.sort();
        names.dedup();
        Ok((start, names))
    }
}

impl Validator for Language {
    fn validate(&self, context: &mut ValidationContext<'_>) -> rustyline::Result<ValidationResult> {
        let is_unfinished = (self.is_unfinished)(context.input());
        Ok(if is_unfinished { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl Hinter for Language {
    type Hint = String;
}

impl Highlighter for Language {}

impl Helper for Language {}

pub struct Editor {
    editor: rustyline::Editor<Language, FileHistory>,
    /// Absent if there is nowhere to keep it.
    history: Option<PathBuf>,
    entries: usize,
}

fn fail(console: &mut Console, error: &ReadlineError) -> Exit {
    console
        .stop(Stage::Environment, &Stop::from(HostError::Failed(format!("cannot use the terminal: {error}"))))
}

impl Editor {
    /// An editor whose history is the file of this name in Tercet's data folder.
    pub fn open(console: &mut Console, history: &str, is_unfinished: fn(&str) -> bool) -> Result<Self, Exit> {
        // What moves the cursor must not end up in a pipe or a file.
        let behavior = if io::stdout().is_terminal() { Behavior::Stdio } else { Behavior::PreferTerm };
        let config = Config::builder()
            .behavior(behavior)
            .history_ignore_space(true)
            .completion_type(CompletionType::List);
        let mut editor = config
            .max_history_size(HISTORY_SIZE)
            .and_then(|config| rustyline::Editor::with_config(config.build()))
            .map_err(|error| fail(console, &error))?;
        editor.set_helper(Some(Language { is_unfinished, names: Vec::new() }));
        let history = dirs::data_dir().map(|folder| folder.join("tercet").join(history));
        let mut editor = Self { editor, history, entries: 0 };
        editor.use_history(
            console,
            |editor, path| if path.exists() { editor.load_history(path) } else { Ok(()) },
        );
        Ok(editor)
    }

    /// Text that ends a line of output if one is open, which the prompt would otherwise erase.
    ///
    /// A row of spaces wraps unless it starts in the first column.
    pub fn fresh_line(&mut self) -> String {
        let size = self.editor.dimensions().filter(|_| io::stdout().is_terminal());
        size.map(|(columns, _)| " ".repeat(columns.into()) + "\r").unwrap_or_default()
    }

    /// Sets what Tab completes.
    pub fn offer(&mut self, names: Vec<String>) {
        if let Some(language) = self.editor.helper_mut() {
            language.names = names;
        }
    }

    /// The next entry that is not blank, or none after Ctrl-D.
    pub fn read(&mut self, console: &mut Console, prompt: &str) -> Result<Option<Source>, Exit> {
        let text = loop {
            match self.editor.readline(prompt) {
                Ok(text) if !text.trim().is_empty() => break text,
                Ok(_) | Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(fail(console, &error)),
            }
        };
        if self.editor.add_history_entry(&text).is_ok_and(|added| added) {
            self.use_history(console, |editor, path| {
                path.parent().map(fs::create_dir_all).transpose()?;
                editor.append_history(path)
            });
        }
        self.entries += 1;
        Ok(Some(Source::new(format!("<entry {}>", self.entries), text)))
    }

    /// Reads or writes the history file, and gives it up after a failure.
    fn use_history(
        &mut self,
        console: &mut Console,
        action: impl FnOnce(&mut rustyline::Editor<Language, FileHistory>, &PathBuf) -> rustyline::Result<()>,
    ) {
        if let Some(path) = &self.history
            && let Err(error) = action(&mut self.editor, path)
        {
            console
                .warn(Diagnostic::error("io", format!("cannot keep history in {}: {error}", path.display())));
            self.history = None;
        }
    }
}
