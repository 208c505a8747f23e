//! `tercet repl`: BUND source at a prompt.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow::{self, Break, Continue};

use clap::Args;
use tercet::bund::is_unfinished;
use tercet::{Source, printable};

use crate::console::Console;
use crate::editor::Editor;
use crate::error_log::Stage;
use crate::execute;
use crate::exit::Exit;
use crate::options::Execution;
use crate::origin::Origin;
use crate::session::{self, Session};

const BANNER: &str =
    concat!("Tercet ", env!("CARGO_PKG_VERSION"), ", BUND. Try `2 3 +`. Tab completes, Ctrl-D leaves.\n");

/// How many values of a deep stack are shown, and how many characters of each.
const VALUES_SHOWN: usize = 20;
const CHARACTERS_SHOWN: usize = 200;

const EXAMPLES: &str = "\
Examples:
  tercet repl
  echo '2 3 +' | tercet repl --fuel 1000";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Repl {
    /// Use no colour
    #[arg(long)]
    nocolor: bool,
    #[command(flatten)]
    execution: Execution,
}

impl Repl {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        console.colour &= !self.nocolor;
        session::with_new_machine(console, &self.execution, "<repl>", |console, vm| {
            let mut session = Session::begin(console, vm, &self.execution)?;
            let ended =
                if io::stdin().is_terminal() { self.converse(&mut session) } else { replay(&mut session) };
            Ok(session.end(console, ended.unwrap_or_else(|exit| exit)))
        })
    }

    fn converse(&self, session: &mut Session) -> Result<Exit, Exit> {
        let mut editor = Editor::open(&mut session.console, "repl-history", is_unfinished)?;
        session.console.print(BANNER)?;
        loop {
            editor.offer(session.machine().names());
            let Some(entry) = editor.read(&mut session.console, "bund> ")? else { return Ok(Exit::FINISHED) };
            session.rearm(&self.execution);
            if let Break(exit) = enter(session, entry, &editor.fresh_line())? {
                return Ok(exit);
            }
        }
    }
}

/// Takes the entries from a pipe or a file. The status is that of the first one that fails.
fn replay(session: &mut Session) -> Result<Exit, Exit> {
    let input = session::read(&mut session.console, &Origin::Stdin)?;
    let (mut lines, mut failure) = (input.text().split_inclusive('\n').zip(1..), None);
    while let Some((line, number)) = lines.next() {
        let mut text = line.to_owned();
        while is_unfinished(&text)
            && let Some((line, _)) = lines.next()
        {
            text += line;
        }
        if text.trim().is_empty() {
            continue;
        }
        match enter(session, Source::new(format!("<entry at line {number}>"), text), "")? {
            Continue(Exit::FINISHED) => {}
            Continue(exit @ (Exit::FAULT | Exit::REFUSED)) => failure = failure.or(Some(exit)),
            Continue(exit) | Break(exit) => return Ok(exit),
        }
    }
    Ok(failure.unwrap_or(Exit::FINISHED))
}

/// Runs an entry and shows the stack. It gives the entry's status, as a break if the prompt should end.
fn enter(session: &mut Session, entry: Source, fresh_line: &str) -> Result<ControlFlow<Exit, Exit>, Exit> {
    let result = session.machine().enter(entry).and_then(|verdict| match verdict {
        Ok(warnings) => {
            warnings.into_iter().for_each(|warning| session.console.warn(warning));
            Ok(session.run()?.map_or(Continue(Exit::FINISHED), |status| Break(Exit(status))))
        }
        Err(errors) => Ok(Continue(execute::refuse(&mut session.console, &errors, errors.len()))),
    });
    session.console.print(fresh_line)?;
    let flow = result.unwrap_or_else(|stop| match session.console.stop(Stage::Execution, &stop) {
        Exit::CLOSED_PIPE => Break(Exit::CLOSED_PIPE),
        exit => Continue(exit),
    });
    if flow.is_continue() {
        let line = stack_line(session);
        session.console.print(&line)?;
    }
    Ok(flow)
}

fn stack_line(session: &mut Session) -> String {
    let (name, depth, values) = session.machine().stack_top(VALUES_SHOWN);
    let mut line = format!("{name} <{depth}>{}", if depth > values.len() { " …" } else { "" });
    for value in values {
        line.push(' ');
        let mut characters = value.chars();
        line.extend(characters.by_ref().take(CHARACTERS_SHOWN));
        line.extend(characters.next().map(|_| '…'));
    }
    printable(&line).into_owned() + "\n"
}
