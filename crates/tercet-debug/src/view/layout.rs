//! Where each pane goes, and the lines above and below them.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Padding, Paragraph};

use super::machine::Painter;
use super::screen::Screen;
use super::theme::{ACCENT, ALARM, FAINT, NAME, NEXT, TEXT, grouped, pane, span};
use crate::target::Kind;
use crate::{Halt, commands};

/// Each key with its meaning, and the width of screen from which it is shown.
const KEYS: [(&str, &str, u16); 11] = [
    ("→", "step", 0),
    ("←", "back", 0),
    ("n", "next", 0),
    ("f", "finish", 100),
    ("c", "continue", 0),
    ("r", "rewind", 90),
    ("p", "play", 0),
    ("b", "break", 0),
    (":", "command", 0),
    ("?", "help", 0),
    ("q", "quit", 0),
];

pub fn draw(frame: &mut Frame<'_>, screen: &Screen) {
    let area = frame.area().inner(Margin::new(u16::from(frame.area().width > 90), 0));
    let [header, body, status, keys] =
        Layout::vertical([Length(1), Fill(1), Length(1), Length(1)]).areas(area);
    let target = screen.debugger.target();
    let state_width = match (target.kind(), area.width) {
        (Kind::Octopus(_), ..140) => 50,
        (Kind::Hec(_), ..140) => 42,
        (Kind::Octopus(_) | Kind::Hec(_), _) => 74,
        (Kind::Bund(_), width) => width / 3,
    };
    let [left, state] = Layout::horizontal([Fill(1), Length(state_width)]).spacing(2).areas(body);
    // A narrow column has no room for two panes side by side.
    let [code, output, calls] = if left.width < 50 {
        Layout::vertical([Fill(1), Length(body.height / 5), Length(body.height / 5)]).areas(left)
    } else {
        let [code, below] = Layout::vertical([Fill(1), Length(body.height / 4)]).areas(left);
        let [output, calls] = Layout::horizontal([Fill(3), Fill(2)]).spacing(2).areas(below);
        [code, output, calls]
    };
    draw_header(frame, header, screen);
    pane(
        frame,
        code,
        screen.code.title(),
        screen.code.rows(&screen.debugger, code.width, code.height.saturating_sub(1)),
    );
    pane(frame, output, "output", last_output(&screen.output, output));
    pane(frame, calls, "calls", chain(screen, calls.height));
    let painter = Painter {
        now: &screen.now,
        before: screen.before.as_ref(),
        width: state.width,
        height: state.height.into(),
    };
    frame.render_widget(Paragraph::new(painter.paint(target)), state);
    draw_status(frame, status, screen);
    let is_running = screen.debugger.is_moving() || screen.playing().is_some();
    let shown: &[_] =
        if is_running { &[("Space", "pause", 0), ("+ -", "speed", 0), ("q", "quit", 0)] } else { &KEYS };
    let shown =
        shown.iter().filter(|key| key.2 <= area.width && (key.1 != "speed" || screen.playing().is_some()));
    frame.render_widget(
        Line::from_iter(
            shown.flat_map(|(key, meaning, _)| [span(key, ACCENT), Span::raw(format!(" {meaning}  "))]),
        ),
        keys,
    );
    if let Some(lines) = screen.reply.as_ref().ok().filter(|lines| lines.len() > 1) {
        draw_reply(frame, &lines[screen.scrolled..]);
    }
    if !screen.colour {
        frame.buffer_mut().content.iter_mut().for_each(|cell| cell.fg = Color::Reset);
    }
}

/// The program, and how far along its known history the machine stands.
fn draw_header(frame: &mut Frame<'_>, area: Rect, screen: &Screen) {
    let (step, furthest) = (screen.now.step, screen.debugger.history.furthest().max(screen.now.step));
    let file = std::path::Path::new(&screen.name).file_name().unwrap_or_default().to_string_lossy();
    let title = Line::from(vec![span(" tercet ", NEXT), span(format!(" {file}"), Style::new().bold())]);
    let count = Line::from(vec![
        span("step ", FAINT),
        span(grouped(step), ACCENT),
        span(format!(" of {}", grouped(furthest)), FAINT),
    ]);
    let widths = [Length((title.width() as u16).min(area.width / 2)), Fill(1), Length(count.width() as u16)];
    let [left, bar, right] = Layout::horizontal(widths).spacing(2).areas(area);
    let cells = usize::from(bar.width.saturating_sub(1));
    let past = (cells as u128 * u128::from(step)).checked_div(furthest.into()).unwrap_or(0) as usize;
    let timeline = [span("━".repeat(past) + "●", Style::new().cyan()), span("─".repeat(cells - past), FAINT)];
    frame.render_widget(title, left);
    frame.render_widget(Line::from_iter(timeline), bar);
    frame.render_widget(count, right);
}

fn draw_status(frame: &mut Frame<'_>, area: Rect, screen: &Screen) {
    let next = screen
        .position
        .iter()
        .flat_map(|next| [span(" next ", FAINT.reversed()), span(format!(" {}", next.text), Style::new())]);
    let line = match (&screen.typed, &screen.reply, &screen.halt) {
        (Some(typed), ..) => {
            let line = Line::from(vec![span(":", ACCENT), span(typed, Style::new())]);
            frame.set_cursor_position((area.x + (line.width() as u16).min(area.width), area.y));
            line
        }
        (_, Err(error), _) => span(error, ALARM).into(),
        (_, Ok(lines), _) if let [line] = &lines[..] => span(line, TEXT).into(),
        _ if screen.debugger.is_moving() => span("running…", TEXT).into(),
        _ if let Some(speed) = screen.playing() => {
            Line::from_iter([span(format!("playing at {speed}/s  "), TEXT)].into_iter().chain(next))
        }
        (.., halt) => {
            let style = if matches!(halt, Halt::Fault(_)) { ALARM } else { Style::new().yellow() };
            Line::from_iter(
                commands::reason(halt).map(|reason| span(reason + "  ", style)).into_iter().chain(next),
            )
        }
    };
    frame.render_widget(line, area);
}

/// The end of the output, with long lines broken.
fn last_output(output: &str, area: Rect) -> Vec<Line<'static>> {
    let pieces = |line: &str| {
        let characters = Vec::from_iter(line.replace('\t', "    ").chars());
        let pieces = Vec::from_iter(characters.chunks(area.width.max(1).into()).map(String::from_iter));
        if pieces.is_empty() { vec![String::new()] } else { pieces }
    };
    let last = output
        .lines()
        .rev()
        .flat_map(|line| pieces(line).into_iter().rev())
        .take(area.height.saturating_sub(1).into());
    Vec::from_iter(last).into_iter().rev().map(Line::from).collect()
}

fn chain(screen: &Screen, height: u16) -> Vec<Line<'static>> {
    let call = |frame: &tercet::Frame| {
        let place = frame.place.as_ref().map(|place| format!(" line {}", place.line));
        let place = place.or(frame.address.map(|address| format!(" at {address}"))).unwrap_or_default();
        Line::from(vec![span(frame.name.as_deref().unwrap_or_default(), NAME), span(place, FAINT)])
    };
    let (frames, room) = (&screen.frames, usize::from(height.saturating_sub(1)));
    let shown = if frames.len() > room { room.saturating_sub(1) } else { frames.len() };
    let rest = (shown < frames.len())
        .then(|| span(format!("… {} more", grouped((frames.len() - shown) as u64)), FAINT).into());
    frames[..shown].iter().map(call).chain(rest).collect()
}

fn draw_reply(frame: &mut Frame<'_>, lines: &[String]) {
    let lines: Vec<_> = lines
        .iter()
        .take(frame.area().height.into())
        .map(|line| Line::from(span(line, Style::new())))
        .collect();
    let hint = Line::from(span(" ↑↓ scroll, any other key closes ", ACCENT)).centered();
    let width = lines.iter().chain([&hint]).map(Line::width).max().unwrap_or(0).min(1000) as u16;
    let area = frame.area().centered(Length(width + 4), Length(lines.len() as u16 + 2));
    let border = Block::bordered().border_type(BorderType::Rounded).border_style(Style::new().cyan());
    frame.render_widget(Clear, area);
    frame.render_widget(
        Paragraph::new(lines).block(border.title_bottom(hint).padding(Padding::horizontal(1))),
        area,
    );
}
