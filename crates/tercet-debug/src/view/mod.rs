//! The face that fills a terminal.

mod code;
mod layout;
mod machine;
mod screen;
#[cfg(test)]
mod tests;
mod theme;

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event};
use screen::Screen;
use tercet::{HostError, Interrupt, Stop};

use crate::Launch;

/// The time between two pictures while the program runs.
const FRAME: Duration = Duration::from_millis(60);

/// The longest wait for a key, after which a signal is noticed.
const PATIENCE: Duration = Duration::from_millis(100);

/// Shows the program until the user quits or `must_end` is set. The terminal is restored, after a panic too.
pub fn run(launch: Launch, colour: bool, must_end: Arc<AtomicBool>) -> Result<(), Stop> {
    let (name, interrupt) = (launch.name.clone(), launch.system.interrupt().clone());
    let mut screen = Screen::new(launch.begin(None, Box::new(|_, _| {}))?, name, colour);
    let shown = ratatui::try_init().and_then(|mut terminal| {
        let events = listen(interrupt, must_end);
        show(&mut terminal, &mut screen, &events)
    });
    ratatui::restore();
    Ok(shown.map_err(HostError::from)?)
}

/// Reads the terminal on a thread, so that a key can end a wait of the program's.
fn listen(interrupt: Interrupt, must_end: Arc<AtomicBool>) -> Receiver<Event> {
    let (sender, events) = mpsc::channel();
    std::thread::spawn(move || -> io::Result<()> {
        while !must_end.load(Relaxed) {
            if event::poll(PATIENCE)? {
                let event = event::read()?;
                if event.as_key_press_event().is_some_and(screen::pauses) {
                    interrupt.cancel();
                }
                sender.send(event).map_err(io::Error::other)?;
            }
        }
        interrupt.cancel();
        Ok(())
    });
    events
}

fn show(terminal: &mut DefaultTerminal, screen: &mut Screen, events: &Receiver<Event>) -> io::Result<()> {
    let mut drawn = Instant::now();
    while !screen.has_quit {
        let is_moving = screen.debugger.is_moving();
        if !is_moving || drawn.elapsed() > FRAME || screen.debugger.history.is_about_to_wait() {
            screen.look();
            terminal.draw(|frame| layout::draw(frame, screen))?;
            drawn = Instant::now();
        }
        let is_busy = is_moving || screen.lacks_changes();
        let wait = if is_busy { Duration::ZERO } else { screen.next_beat().unwrap_or(Duration::MAX) };
        match events.recv_timeout(wait) {
            Ok(event) => event.as_key_press_event().into_iter().for_each(|key| screen.press(key)),
            Err(RecvTimeoutError::Timeout) => screen.work(),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    Ok(())
}
