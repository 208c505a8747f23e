//! Styles, from the terminal's own sixteen colours so that they suit any scheme.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::Paragraph;
use tercet::printable;

pub const FAINT: Style = Style::new().dark_gray();
pub const ACCENT: Style = Style::new().cyan().bold();
pub const NAME: Style = Style::new().blue();
pub const NUMBER: Style = Style::new().magenta();
pub const TEXT: Style = Style::new().green();
pub const ALARM: Style = Style::new().red().bold();
/// What runs next.
pub const NEXT: Style = Style::new().cyan().bold().reversed();
/// What the last step changed.
pub const CHANGED: Style = Style::new().yellow().bold().reversed();

/// Text that may come from the program.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(printable(text.as_ref()).into_owned(), style)
}

/// A rule across `width` cells, with a title in it.
pub fn rule(title: &str, width: u16, style: Style) -> Line<'static> {
    let title = span(format!("{title} "), style);
    let rest = "─".repeat(usize::from(width).saturating_sub(title.width()));
    Line::from(vec![title, span(rest, FAINT)])
}

/// Draws lines under a rule.
pub fn pane(frame: &mut Frame<'_>, area: Rect, title: &str, lines: Vec<Line<'_>>) {
    let lines: Vec<_> = std::iter::once(rule(title, area.width, ACCENT)).chain(lines).collect();
    frame.render_widget(Paragraph::new(lines), area);
}

/// A number with commas between its thousands.
pub fn grouped(number: u64) -> String {
    if number < 1000 {
        number.to_string()
    } else {
        format!("{},{:03}", grouped(number / 1000), number % 1000)
    }
}
