//! The shell, the prompt, colour and progress behind a real terminal.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, Winsize};
use tempfile::TempDir;

use crate::{PATIENCE, assert_has, assert_steers_no_terminal, folder_with, tercet};

const CTRL_A: &str = "\x01";
const CTRL_C: &str = "\x03";
const CTRL_D: &str = "\x04";
const UP: &str = "\x1b[A";

/// The editor writes this once it reads keys: it turns bracketed paste on.
const READY: &str = "\x1b[?2004h";

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<Vec<u8>>,
    /// What was shown after the last text that was expected.
    unread: Vec<u8>,
}

impl Terminal {
    fn start(home: &TempDir, arguments: &[&str]) -> Self {
        Self::start_with(home, arguments, |command| command.env("NO_COLOR", "1"))
    }

    /// The user may `adjust` the environment, and redirect streams.
    fn start_with(
        home: &TempDir,
        arguments: &[&str],
        adjust: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Self {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        rustix::io::fcntl_setfd(&master, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master)).unwrap();
        termios::tcsetwinsize(&master, Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 })
            .unwrap();
        let path = pty::ptsname(&master, []).unwrap().into_string().unwrap();
        let side = || File::options().read(true).write(true).open(&path).unwrap();
        let mut command = tercet(arguments);
        command.env("HOME", home.path()).env("TERM", "xterm").current_dir(home);
        adjust(command.stdin(side()).stdout(side()).stderr(side()));
        let take_terminal = || {
            rustix::process::setsid()?;
            Ok(rustix::process::ioctl_tiocsctty(std::io::stdin())?)
        };
        // SAFETY: it makes only system calls, on a handle that needs no allocation once it exists.
        let child = unsafe { command.pre_exec(take_terminal) }.spawn().unwrap();
        let (keyboard, (sender, screen)) = (File::from(master), mpsc::channel());
        let (mut output, mut piece) = (keyboard.try_clone().unwrap(), [0; 4096]);
        thread::spawn(move || {
            while let Ok(length @ 1..) = output.read(&mut piece)
                && sender.send(piece[..length].to_vec()).is_ok()
            {}
        });
        Self { child, keyboard, screen, unread: Vec::new() }
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        loop {
            if let Some(at) = self.unread.windows(text.len()).position(|shown| shown == text.as_bytes()) {
                self.unread.drain(..at + text.len());
                return self;
            }
            let Ok(piece) = self.screen.recv_timeout(PATIENCE) else {
                panic!("{text:?} is not in {:?}", String::from_utf8_lossy(&self.unread));
            };
            self.unread.extend(piece);
        }
    }

    fn presses(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits for the prompt, and types.
    #[track_caller]
    fn types(&mut self, keys: &str) -> &mut Self {
        self.sees(READY).presses(keys)
    }

    /// Gives all that was shown after the last text that was expected.
    #[track_caller]
    fn ends_with(&mut self, status: i32) -> String {
        let closed = loop {
            match self.screen.recv_timeout(PATIENCE) {
                Ok(piece) => self.unread.extend(piece),
                Err(error) => break error,
            }
        };
        assert_eq!(closed, RecvTimeoutError::Disconnected);
        assert_eq!(self.child.wait().unwrap().code(), Some(status));
        String::from_utf8_lossy(&self.unread).into()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Runs a command that ends with status 1, with either of its streams in a file and one more `variable`.
/// It gives what the terminal showed. A file must get text alone.
fn shown(arguments: &[&str], [output_to_file, errors_to_file]: [bool; 2], variable: (&str, &str)) -> String {
    let home = folder_with(&[("a.bund", "1 println 0 1 /")]);
    let path = home.path().join("file");
    let file = || File::options().create(true).append(true).open(&path).unwrap();
    drop(file());
    let mut user = Terminal::start_with(&home, arguments, |command| {
        if output_to_file {
            command.stdout(file());
        }
        if errors_to_file {
            command.stderr(file());
        }
        command.envs([variable])
    });
    let shown = user.ends_with(1);
    assert_steers_no_terminal(&fs::read_to_string(&path).unwrap());
    shown
}

#[test]
fn colour_and_progress_go_only_to_a_standard_error_that_is_a_terminal() {
    for files @ [_, errors_to_file] in [[false, false], [true, false], [false, true], [true, true]] {
        for variable in [("NO_COLOR", ""), ("NO_COLOR", "1"), ("TERM", "dumb")] {
            let is_watched = !errors_to_file && variable.0 != "TERM";
            let has_colour = shown(&["run", "a.bund"], files, variable).contains('\x1b');
            let has_progress = shown(&["test", "a.bund"], files, variable).contains("0 of 1 done");
            let expected = (is_watched && variable.1.is_empty(), is_watched);
            assert_eq!((has_colour, has_progress), expected, "{files:?} {variable:?}");
        }
    }
}

#[test]
fn the_editor_stays_on_the_terminal_when_output_goes_to_a_file() {
    let prompts = [
        ("repl", "6 7 * println\r"),
        #[cfg(feature = "shell")]
        ("shell", "(displayln (* 6 7))\r"),
    ];
    for (prompt, entry) in prompts {
        let home = folder_with(&[]);
        let path = home.path().join("file");
        let mut user =
            Terminal::start_with(&home, &[prompt], |command| command.stdout(File::create(&path).unwrap()));
        user.types(entry).types(CTRL_D).ends_with(0);
        let output = fs::read_to_string(path).unwrap();
        assert_has(&output, &["\n42\n"]);
        assert_steers_no_terminal(&output);
    }
}

#[test]
#[cfg(feature = "debug")]
fn the_debugger_s_view_has_colour_unless_that_is_turned_off() {
    for (no_colour, has_colour) in [("", true), ("1", false)] {
        let home = folder_with(&[]);
        let mut user = Terminal::start_with(&home, &["debug", "-e", "1 2"], |command| {
            command.env("NO_COLOR", no_colour)
        });
        let shown = user.sees("source").presses("q").ends_with(0);
        assert_eq!(shown.contains("38;5;"), has_colour, "{shown:?}");
    }
}

#[test]
fn the_prompt_edits_completes_and_continues() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["repl"]);
    user.types(&format!("3 +{CTRL_A}2 \r")).sees("main <1> 5\r\n");
    user.types(":> quantity :quadruple {\r4 * } register\r").sees("main <0>\r\n");
    user.types("quanti\t quadr\t 'a' string.upp\t\r").sees("main <2> 20 \"A\"\r\n");
    user.types(&format!("abandoned{CTRL_C}")).types("drop\r").sees("main <1> 20\r\n");
    user.types("7 exit\r").ends_with(7);
}

#[test]
fn the_prompt_keeps_its_history() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["repl"]);
    user.types("6 7 *\r").types(&format!("{UP}\r")).sees("main <2> 42 42");
    user.types(" 'secret'\r").types(CTRL_D).ends_with(0);
    Terminal::start(&home, &["repl"]).types(&format!("{UP}\r")).sees("main <1> 42");
}

#[test]
fn the_prompt_outlives_an_endless_loop() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["repl"]);
    user.types("1 2\r");
    for endless in ["{ true } for", "[ ] dict { { true } for } isolate"] {
        user.types(&format!("+ 111 * println {endless}\r")).sees("333\r\n").presses(CTRL_C);
        user.sees("interrupted").sees("main <2> 1 2\r\n");
    }
    user.types("+\r").sees("main <1> 3\r\n").types(CTRL_D).ends_with(0);
}

#[test]
fn the_prompt_does_not_erase_output_that_lacks_a_line_end() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["repl"]);
    let size = Winsize { ws_row: 24, ws_col: 60, ws_xpixel: 0, ws_ypixel: 0 };
    user.sees(READY);
    termios::tcsetwinsize(&user.keyboard, size).unwrap();
    // A whole row of spaces carries the cursor to the next line before anything returns to the first column.
    user.presses("111 3 * print\r").sees(&format!("333{}\r", " ".repeat(60))).sees("main <0>");
}

#[test]
fn input_can_be_read_again_after_its_end() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["repl"]);
    user.types("6 7 * println '' input drop\r").sees("42\r\n").presses(CTRL_D);
    user.types("6 7 * println '' input\r").sees("42\r\n").presses("text\r").sees("main <1> \"text\"");
}

#[test]
fn a_history_that_cannot_be_written_is_a_warning() {
    let home = folder_with(&[]);
    fs::write(home.path().join(if cfg!(target_os = "macos") { "Library" } else { ".local" }), "").unwrap();
    Terminal::start(&home, &["repl"]).types("1\r").sees("cannot keep history").sees("main <1> 1");
}

#[test]
#[cfg(feature = "shell")]
fn the_shell_edits_completes_and_remembers() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["shell"]);
    user.types("(define (quadruple n)\r(* n 4))\r").sees("[BUND > ");
    user.types(&format!("quadr\t (answ\t)){CTRL_A}(\r")).sees("=> 168\r\n");
    user.types("(vm-exec \"swap\")\r").sees("underflow");
    user.types("(+ 600 66)\r").types(" (+ 1 1)\r").types(CTRL_D).ends_with(0);
    Terminal::start(&home, &["shell"]).types(&format!("{UP}\r")).sees("=> 666\r\n");
}

#[test]
#[cfg(feature = "shell")]
fn ctrl_c_stops_the_shell_s_code_and_keeps_the_machine() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["shell", "--eval", "(push-integer 77) (car 1)"]);
    user.sees("error");
    for endless in ["(let spin () (spin))", r#"(push-string "{ true } for") (vm-exec "bund.eval")"#] {
        user.types(&format!("(displayln (* 111 3)) {endless}\r")).sees("333\r\n").presses(CTRL_C);
        user.sees("interrupted");
        if endless.contains("spin") {
            user.types("(peek)\r").sees("=> 77\r\n");
        }
    }
    user.types("(vm-exec \"rotate-left\") (peek)\r").sees("=> 77\r\n").types(CTRL_D).ends_with(1);
}

#[test]
#[cfg(feature = "shell")]
fn each_entry_has_the_whole_timeout() {
    let home = folder_with(&[]);
    let mut user = Terminal::start(&home, &["shell", "--timeout", "2s"]);
    user.types("(push-integer 5) (let spin () (spin))\r").sees("timeout");
    user.types("(peek)\r").sees("=> 5\r\n").types(CTRL_D).ends_with(0);
}
