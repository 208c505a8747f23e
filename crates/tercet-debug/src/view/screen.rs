//! What the view shows, and what each key does.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use tercet::{Frame, Position};

use super::code::Code;
use super::machine::Snapshot;
use crate::commands::{self, Order};
use crate::live::harmless;
use crate::{Debugger, Halt, Motion};

/// How much of the end of the output is kept ready to show.
const OUTPUT: u64 = 16 << 10;

/// The steps in a second at which the play key may run.
const SPEEDS: [u32; 8] = [1, 2, 4, 8, 15, 30, 60, 120];

const KEYS: [&str; 7] = [
    "→ s  step          ←  back          n  next          f  finish",
    "c  continue        r  rewind        Home End  first and furthest step",
    "p  play            + -  its speed   Space Esc Ctrl-C  pause",
    "↑ ↓  choose a line                  b  set or clear a breakpoint there",
    "PgUp PgDn  scroll HEC's memory      q  quit",
    ":  type a command",
    "",
];

pub struct Screen {
    pub debugger: Debugger,
    pub name: String,
    pub colour: bool,
    pub has_quit: bool,
    pub code: Code,
    pub position: Option<Position>,
    pub frames: Vec<Frame>,
    pub output: String,
    pub now: Snapshot,
    /// The state a step earlier, if that has been found.
    pub before: Option<Snapshot>,
    has_sought_before: bool,
    /// Why the last motion ended.
    pub halt: Halt,
    /// The reply to a command: one line, or an error, or many lines in a window of their own.
    pub reply: Result<Vec<String>, String>,
    pub scrolled: usize,
    /// The command that is being typed, and the one before it.
    pub typed: Option<String>,
    last_typed: String,
    /// When the play key makes its next step.
    beat: Option<Instant>,
    speed: usize,
    /// Keys that came during a motion.
    waiting: VecDeque<KeyEvent>,
}

/// Whether a key pauses the program.
pub fn pauses(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Esc | KeyCode::Char(' ' | 'q')) || is_ctrl_c(key)
}

fn is_ctrl_c(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL)
}

impl Screen {
    pub fn new(mut debugger: Debugger, name: String, colour: bool) -> Self {
        debugger.history.announce_waits();
        let (code, now) = (Code::new(debugger.target()), Snapshot::first(debugger.target()));
        let (frames, output, last_typed, waiting) = Default::default();
        Self {
            debugger,
            name,
            colour,
            has_quit: false,
            code,
            position: None,
            frames,
            output,
            now,
            before: None,
            has_sought_before: true,
            halt: Halt::Start,
            reply: Ok(Vec::new()),
            scrolled: 0,
            typed: None,
            last_typed,
            beat: None,
            speed: 2,
            waiting,
        }
    }

    /// Reads from the machine all that a picture needs.
    pub fn look(&mut self) {
        let now = self.now.again(self.debugger.target());
        let earlier = std::mem::replace(&mut self.now, now);
        if earlier.step != self.now.step {
            self.before = Some(earlier).filter(|earlier| earlier.step + 1 == self.now.step);
            self.has_sought_before = self.before.is_some() || self.now.step == 0;
        }
        (self.position, self.frames) =
            (self.debugger.target().machine().position(), commands::frames(&self.debugger));
        self.output = harmless(self.debugger.history.printed(OUTPUT));
        self.code.follow(self.position.as_ref(), &self.frames);
    }

    /// Whether [`Screen::work`] has yet to find what the last step changed.
    pub fn lacks_changes(&self) -> bool {
        !self.has_sought_before || !self.waiting.is_empty()
    }

    /// The steps in a second, while the play key runs.
    pub fn playing(&self) -> Option<u32> {
        self.beat.map(|_| SPEEDS[self.speed])
    }

    pub fn next_beat(&self) -> Option<Duration> {
        self.beat.map(|beat| beat.saturating_duration_since(Instant::now()))
    }

    /// Does a little of whatever is due.
    pub fn work(&mut self) {
        if self.debugger.is_moving() {
            self.poll();
        } else if let Some(key) = self.waiting.pop_front() {
            self.obey(key);
        } else if !std::mem::replace(&mut self.has_sought_before, true) {
            let earlier = self.debugger.history.revisit(self.now.step - 1);
            self.before = earlier.map(|(machine, _)| self.now.again(&*machine));
        } else if self.next_beat().is_some_and(|wait| wait.is_zero()) {
            self.beat = Some(Instant::now() + Duration::from_secs(1) / SPEEDS[self.speed]);
            self.start(Motion::Beat);
        }
    }

    fn start(&mut self, motion: Motion) {
        self.debugger.start(motion);
        self.code.cursor = 0;
        self.poll();
    }

    fn poll(&mut self) {
        if let Some(halt) = self.debugger.poll() {
            self.beat.take_if(|_| halt != Halt::Arrived);
            self.halt = halt;
        }
    }

    pub fn press(&mut self, key: KeyEvent) {
        match self.debugger.is_moving() {
            true if pauses(key) => {
                self.has_quit = key.code == KeyCode::Char('q');
                self.debugger.history.interrupt().cancel();
                self.waiting.clear();
            }
            false if self.waiting.is_empty() => self.obey(key),
            _ => self.waiting.push_back(key),
        }
    }

    fn obey(&mut self, key: KeyEvent) {
        if self.typed.is_some() {
            return self.edit(key);
        }
        if let Some(lines) = self.reply.as_ref().ok().map(Vec::len).filter(|&lines| lines > 1) {
            return match key.code {
                KeyCode::Up => self.scrolled = self.scrolled.saturating_sub(1),
                KeyCode::Down => self.scrolled = (self.scrolled + 1).min(lines - 1),
                _ => (self.reply, self.scrolled) = (Ok(Vec::new()), 0),
            };
        }
        self.reply = Ok(Vec::new());
        let was_playing =
            self.beat.take_if(|_| !matches!(key.code, KeyCode::Char('+' | '=' | '-'))).is_some();
        match key.code {
            _ if is_ctrl_c(key) && !was_playing => {
                self.reply = Ok(vec!["nothing is running; q quits".into()])
            }
            _ if is_ctrl_c(key) => {}
            KeyCode::Right | KeyCode::Char('s') => self.start(Motion::Step(1)),
            KeyCode::Left | KeyCode::Backspace => self.start(Motion::Back(1)),
            KeyCode::Char('n') => self.start(Motion::Next),
            KeyCode::Char('f') => self.start(Motion::Finish),
            KeyCode::Char('c') => self.start(Motion::Continue),
            KeyCode::Char('r') => self.start(Motion::Rewind),
            KeyCode::Home => self.start(Motion::Back(u64::MAX)),
            KeyCode::End => {
                self.start(Motion::Step(self.debugger.history.furthest() - self.debugger.steps()))
            }
            KeyCode::Char('p') if !was_playing => self.beat = Some(Instant::now()),
            KeyCode::Char('+' | '=') => self.speed = (self.speed + 1).min(SPEEDS.len() - 1),
            KeyCode::Char('-') => self.speed = self.speed.saturating_sub(1),
            KeyCode::Up => self.code.move_cursor(self.debugger.target(), -1),
            KeyCode::Down => self.code.move_cursor(self.debugger.target(), 1),
            KeyCode::PageUp | KeyCode::PageDown => {
                self.now.scroll(self.debugger.target(), key.code == KeyCode::PageDown);
                (self.before, self.has_sought_before) = (None, self.now.step == 0);
            }
            KeyCode::Char('b') => self.command(&self.code.toggle(&self.debugger)),
            KeyCode::Char(':') => self.typed = Some(String::new()),
            KeyCode::Char('?' | 'h') => {
                self.reply =
                    Ok(KEYS.into_iter().map(String::from).chain(commands::help(&self.debugger)).collect());
            }
            KeyCode::Char('q') => self.has_quit = true,
            _ => {}
        }
    }

    fn edit(&mut self, key: KeyEvent) {
        let Some(mut typed) = self.typed.take().filter(|_| !is_ctrl_c(key)) else { return };
        match key.code {
            KeyCode::Enter => {
                self.command(&typed);
                return self.last_typed = typed;
            }
            KeyCode::Esc => return,
            KeyCode::Backspace if typed.pop().is_none() => return,
            KeyCode::Up => typed.clone_from(&self.last_typed),
            KeyCode::Char(character) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                typed.push(character)
            }
            _ => {}
        }
        self.typed = Some(typed);
    }

    fn command(&mut self, line: &str) {
        match commands::interpret(&mut self.debugger, line) {
            Ok(Order::Say(lines)) => self.reply = Ok(lines),
            Ok(Order::Move(motion)) => self.start(motion),
            Ok(Order::Trace(_)) => self.start(Motion::Step(1)),
            Ok(Order::RunOn) => self.start(Motion::Continue),
            Ok(Order::Quit) => self.has_quit = true,
            Err(error) => self.reply = Err(error),
        }
    }
}
