//! The XML record of a run's errors.

use std::ffi::OsString;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::SystemTime;

use tercet::{Diagnostic, Format};

use crate::console::Level;

const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<ERRORS>\n";
const CLOSING: &str = "</ERRORS>\n";
/// Messages wait in memory until they are this many bytes.
const BATCH: usize = 64 << 10;

/// The part of a program's way in which something happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    CommandLine,
    Environment,
    Verification,
    Execution,
}

impl Stage {
    fn name(self) -> &'static str {
        match self {
            Self::CommandLine => "command line",
            Self::Environment => "environment",
            Self::Verification => "verification",
            Self::Execution => "execution",
        }
    }
}

/// A log that is well-formed after every write, so that even a killed process leaves it readable.
pub struct ErrorLog {
    pub level: Level,
    /// The name of the program, once it is known.
    pub program: String,
    file: File,
    /// Whether the closing tag can be written over, which a pipe does not allow.
    rewinds: bool,
    unwritten: String,
    /// After the first failure nothing more is written.
    state: io::Result<()>,
}

/// The file that `--error-log` names in a command line that may not parse.
pub fn named_in(words: &[OsString]) -> Option<&Path> {
    let mut words = words.iter().take_while(|word| *word != "--");
    let mut path = None;
    while let Some(word) = words.next() {
        if word == "--error-log" {
            path = words.next().filter(|next| !next.as_encoded_bytes().starts_with(b"-")).map(Path::new);
        } else if let Some(name) = word.to_str().and_then(|word| word.strip_prefix("--error-log=")) {
            path = Some(Path::new(name));
        }
    }
    path
}

impl ErrorLog {
    pub fn create(path: &Path, level: Level) -> io::Result<Self> {
        // `--error-log main.bund`, with the log's own name forgotten, must not destroy the program.
        if Format::of(path).is_some()
            && std::fs::read(path).is_ok_and(|old| !old.starts_with(OPENING.as_bytes()))
        {
            return Err(io::Error::other("it would replace a program"));
        }
        let file = File::create(path)?;
        let rewinds = file.metadata()?.is_file();
        let mut log =
            Self { level, program: String::new(), file, rewinds, unwritten: OPENING.into(), state: Ok(()) };
        log.write()?;
        Ok(log)
    }

    /// Records something that is no error.
    pub fn note(&mut self, stage: Stage, address: Option<u64>, content: &str) {
        self.message(stage, address, content, None);
    }

    pub fn error(&mut self, stage: Stage, error: &Diagnostic) {
        let mut content = format!("{error:#}");
        content.extend(error.notes.iter().map(|note| format!("; {note:#}")));
        if !content.contains(&self.program) {
            content = format!("{content} ({})", self.program);
        }
        content.extend(error.help.iter().map(|help| format!("; {help}")));
        self.message(stage, error.address, &content, error.registers.as_deref());
    }

    fn message(&mut self, stage: Stage, address: Option<u64>, content: &str, registers: Option<&str>) {
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let address = address.map(|address| address.to_string());
        self.unwritten.push_str("<Message>\n");
        for (tag, text) in [
            ("time", Some(time.as_str())),
            ("stage", Some(stage.name())),
            ("address", address.as_deref()),
            ("content", Some(content)),
            ("registers", registers),
        ] {
            if let Some(text) = text {
                self.unwritten.extend(["  <", tag, ">"]);
                escape(text, &mut self.unwritten);
                self.unwritten.extend(["</", tag, ">\n"]);
            }
        }
        self.unwritten.push_str("</Message>\n");
        if self.unwritten.len() >= BATCH {
            if self.state.is_ok() {
                self.state = self.write();
            }
            self.unwritten.clear();
        }
    }

    fn write(&mut self) -> io::Result<()> {
        let mut batch = std::mem::take(&mut self.unwritten);
        if self.rewinds {
            batch.push_str(CLOSING);
        }
        self.file.write_all(batch.as_bytes())?;
        if self.rewinds {
            self.file.seek(SeekFrom::Current(-(CLOSING.len() as i64)))?;
        }
        Ok(())
    }

    pub fn close(mut self) -> io::Result<()> {
        self.state?;
        self.file.write_all((self.unwritten + CLOSING).as_bytes())
    }
}

/// Appends `text` as XML character data. Control characters, most of which XML cannot hold, become `\xNN`.
fn escape(text: &str, xml: &mut String) {
    for c in text.chars() {
        match c {
            '&' => xml.push_str("&amp;"),
            '<' => xml.push_str("&lt;"),
            '>' => xml.push_str("&gt;"),
            '\t' | '\n' => xml.push(c),
            '\0'..='\u{1f}'
            | '\u{7f}'..='\u{9f}'
            | '\u{202a}'..='\u{202e}'
            | '\u{2066}'..='\u{2069}'
            | '\u{fffe}'
            | '\u{ffff}' => {
                for byte in c.encode_utf8(&mut [0; 4]).bytes() {
                    write!(xml, "\\x{byte:02X}").expect("a string takes any text");
                }
            }
            _ => xml.push(c),
        }
    }
}
