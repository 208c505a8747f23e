//! Diagnostics as people read them on a terminal.

use std::borrow::Cow;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::{Diagnostic, Place, Severity};

/// Stands for the place while a message is laid out. No [`printable`] text holds it.
const PLACE: &str = "\u{80}";

/// `text` as one line that cannot steer a terminal: control characters are written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    let steers = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(steers) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// A path or a name as text for a message, with `\xNN` for each byte that is not UTF-8.
pub fn spelled(bytes: &[u8]) -> Cow<'_, str> {
    let spell = |chunk: std::str::Utf8Chunk<'_>| {
        chunk.invalid().iter().fold(chunk.valid().to_owned(), |text, byte| text + &format!("\\x{byte:02X}"))
    };
    str::from_utf8(bytes).map_or_else(|_| bytes.utf8_chunks().map(spell).collect(), Cow::from)
}

impl Diagnostic {
    /// The message with its place, source line, notes and help, ending in a newline.
    pub fn render(&self, colour: bool) -> String {
        let level = if self.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(printable(&self.message)).id(self.kind));
        group = match &self.place {
            // Programs in binary form have places but no lines.
            Some(place) if place.excerpt.is_empty() => group.element(Origin::path(PLACE)),
            Some(place) => group.element(snippet(place)),
            None => group,
        };
        let address = self.address.map(|address| format!("at address {address}"));
        let notes = self.notes.iter().map(ToString::to_string);
        let notes =
            address.into_iter().chain(notes).map(|note| Level::NOTE.message(printable(&note).into_owned()));
        let help = self.help.iter().map(|help| Level::HELP.message(printable(help)));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        let text = renderer.render(&[group.elements(notes).elements(help)]) + "\n";
        // The renderer counts the column in what it shows, which may be escaped or only part of the line.
        match (&self.place, text.split_once(PLACE)) {
            (Some(place), Some((head, tail))) => {
                let rest = &tail[tail.find('\n').unwrap_or(0)..];
                format!("{head}{}{rest}", printable(&place.to_string()))
            }
            _ => text,
        }
    }
}

/// The line of `place`, with its mark moved past whatever had to be escaped.
fn snippet(place: &Place) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let shown = |end: usize| printable(&place.excerpt[..end].replace('\t', "    ")).into_owned();
    let offset = |at: usize| shown(place.excerpt.floor_char_boundary(at)).len();
    let mark = AnnotationKind::Primary.span(offset(place.marked.start)..offset(place.marked.end));
    Snippet::source(shown(place.excerpt.len())).path(PLACE).line_start(place.line).annotation(mark)
}

#[cfg(test)]
mod tests {
    use crate::{Diagnostic, Note, Source};

    #[test]
    fn shows_place_line_notes_and_help() {
        let source = Source::new("a.bund", "1 2 +\n\t\"é\" oops println\n");
        let mut error =
            Diagnostic::error("undefined", "no such word").at(source.place(12..16)).help("define it");
        error.notes.push(Note { text: "called from here".into(), place: Some(source.place(4..5)) });
        let expected = r#"
error[undefined]: no such word
 --> a.bund:2:6
  |
2 |     "é" oops println
  |         ^^^^
  |
  = note: a.bund:1:5: called from here
  = help: define it
"#;
        assert_eq!(error.render(false), expected[1..]);
    }

    #[test]
    fn no_part_can_steer_a_terminal() {
        let hostile = "\u{1b}[2J\u{9b}31m\r\u{7}\u{202e}";
        let source = Source::new(hostile, format!("{hostile} x"));
        for at in 0..=source.text().len() {
            let mut error = Diagnostic::error("value", hostile).at(source.place(at..at + 2)).help(hostile);
            error.notes.push(Note { text: hostile.into(), place: error.place.clone() });
            let text = error.render(false);
            assert!(text.chars().all(|c| c == '\n' || c == ' ' || c.is_ascii_graphic()), "{text:?}");
        }
    }

    #[test]
    fn the_column_counts_from_the_start_of_a_long_line() {
        let source = Source::new("long", "1 ".repeat(5000) + "x");
        let text = Diagnostic::error("syntax", "bad").at(source.place(10_000..10_001)).render(false);
        assert!(text.contains("long:1:10001") && text.len() < 600, "{text}");
    }
}
