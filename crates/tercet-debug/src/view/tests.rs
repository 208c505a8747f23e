//! Snapshots of screens. Under each row, `^` shows what runs next and `*` what has changed.
//!
//! `TERCET_BLESS=1` rewrites them.

use std::path::Path;

use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Cell;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::{Color, Modifier};
use tercet::host::System;
use tercet::{Format, Program};

use super::layout;
use super::screen::Screen;
use crate::Launch;

const BUND: &str = include_str!("../../samples/bund/primes.bund");
const HEC: &str = include_str!("../../samples/hec/factorial.asm");
const OCTOPUS: &str = include_str!("../../samples/octopus/calls.oct");

fn after(name: &str, program: impl Into<Vec<u8>>, keys: &str) -> Screen {
    let program = Program::load(Format::of(name).unwrap(), name, program.into()).unwrap();
    let system = System::new(Default::default(), Default::default(), Vec::new());
    let launch =
        Launch { name: name.into(), vm: program.start(&Default::default()).unwrap(), system, input: None };
    let mut screen = Screen::new(launch.begin(None, Box::new(|_, _| {})).unwrap(), name.into(), true);
    for key in keys.chars().map(Some).chain([None]) {
        screen.look();
        while screen.debugger.is_moving() || screen.lacks_changes() {
            screen.work();
            screen.look();
        }
        let code = |key| match key {
            '\n' => KeyCode::Enter,
            '←' => KeyCode::Left,
            '↓' => KeyCode::Down,
            key => KeyCode::Char(key),
        };
        key.into_iter().for_each(|key| screen.press(code(key).into()));
    }
    screen
}

fn picture(screen: &Screen, width: u16, height: u16) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    let drawn = terminal.draw(|frame| layout::draw(frame, screen)).unwrap();
    let mark = |cell: &Cell| match (cell.modifier.contains(Modifier::REVERSED), cell.fg) {
        (true, Color::Cyan) => '^',
        (true, Color::Yellow) => '*',
        _ => ' ',
    };
    let rows = drawn.buffer.content.chunks(width.max(1).into()).flat_map(|row| {
        let marks = Some(String::from_iter(row.iter().map(mark))).filter(|marks| !marks.trim().is_empty());
        [Some(row.iter().map(Cell::symbol).collect()), marks]
    });
    rows.flatten().map(|row: String| row.trim_end().to_owned() + "\n").collect()
}

#[track_caller]
fn check(name: &str, screen: &Screen, width: u16, height: u16) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/screens/{name}.txt"));
    let picture = picture(screen, width, height);
    if std::env::var_os("TERCET_BLESS").is_some() {
        std::fs::write(&path, &picture).unwrap();
    }
    assert!(picture == std::fs::read_to_string(path).unwrap(), "{name} has changed to:\n{picture}");
    for (width, height) in [(1, 1), (5, 40), (40, 5), (79, 23), (140, 30)] {
        assert!(!self::picture(screen, width, height).is_empty());
    }
}

#[test]
fn bund_shows_its_stacks_and_locals() {
    let screen = after("primes.bund", BUND, ":break 10\nccccssss←");
    check("bund", &screen, 80, 24);
    check("bund-large", &screen, 200, 50);
    check("help", &after("primes.bund", BUND, "?"), 80, 24);
}

#[test]
fn hec_shows_its_registers_frame_and_memory() {
    check("hec", &after("factorial.asm", HEC, ":break factorial\nccssss"), 80, 24);
    let options = tercet::AssemblyOptions { strip: true, ..Default::default() };
    let stripped = tercet::assemble(Format::Asm, "factorial.asm", HEC.into(), options).unwrap().bytes;
    check("hec-stripped", &after("factorial.RUN", stripped, "↓↓↓bc:break main\n"), 80, 24);
}

#[test]
fn octopus_shows_all_its_bytes() {
    check("octopus", &after("calls.oct", OCTOPUS, ":step 12\n"), 80, 24);
}

#[test]
fn the_screen_is_drawn_before_the_program_waits() {
    let mut screen = after("wait.bund", ":asleep println 0.05 sleep :awake println", "");
    screen.press(KeyCode::Char('c').into());
    while !screen.debugger.history.is_about_to_wait() {
        screen.work();
    }
    screen.look();
    assert!(screen.output == "asleep\n" && picture(&screen, 80, 24).contains("running…"));
    while screen.debugger.is_moving() {
        screen.work();
    }
    screen.look();
    assert_eq!(screen.output, "asleep\nawake\n");
}

#[test]
fn a_fault_is_shown_and_what_the_program_wrote_stays_text() {
    let program = "\"\\u001b[2J\" dup println\n@other 1 return \"\u{1b}\" 0 7 /";
    check("fault", &after("fault.bund", program, "c"), 80, 24);
}
