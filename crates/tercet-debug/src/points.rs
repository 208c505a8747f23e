//! Breakpoints and watches, and the words by which users name places and values.

use std::path::Path;

use crate::Halt;
use crate::target::{Probe, Target};

pub struct Breakpoint {
    pub id: usize,
    /// As the user wrote it.
    pub place: String,
    pub spots: Vec<u64>,
    /// In the source, where that is known.
    pub line: Option<usize>,
}

pub struct Watch {
    pub id: usize,
    pub name: String,
    probe: Probe,
    fingerprint: u64,
    pub reading: String,
}

/// Both kinds share one row of numbers.
#[derive(Default)]
pub struct Points {
    pub breakpoints: Vec<Breakpoint>,
    pub watches: Vec<Watch>,
    last_id: usize,
}

/// A number in decimal, or in hexadecimal after `0x`.
pub fn parse_number(text: &str) -> Result<u64, String> {
    let digits = text.replace('_', "");
    let number = match digits.strip_prefix("0x").or(digits.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    number.map_err(|_| format!("`{text}` is not a whole number"))
}

/// What follows the `*` of an address. A BUND word may start with one too.
fn address_in<'a>(target: &dyn Target, text: &'a str) -> Result<Option<&'a str>, String> {
    match text.strip_prefix('*') {
        Some(rest) if !target.memory().is_empty() => Ok(Some(rest.trim())),
        Some(rest) if parse_number(rest).is_ok() => Err("BUND has no addresses".into()),
        _ => Ok(None),
    }
}

fn spots_on(target: &dyn Target, file: Option<&str>, line: usize) -> Result<Vec<u64>, String> {
    let source = target.source().ok_or("a binary program has no lines: give a label or *ADDRESS")?;
    if let Some(file) =
        file.filter(|&file| Path::new(file).file_name() != Path::new(source.name()).file_name())
    {
        return Err(format!("the program is {}, not {file}", source.name()));
    }
    if !(1..=source.text().lines().count()).contains(&line) {
        return Err(format!("{} has no line {line}", source.name()));
    }
    let spots = target.spots_on(line);
    if spots.is_empty() { Err(format!("there is no code on line {line}")) } else { Ok(spots) }
}

impl Points {
    /// Sets a breakpoint at a line, `FILE:LINE`, a word or label, or `*ADDRESS`.
    pub fn add_breakpoint(&mut self, target: &dyn Target, place: &str) -> Result<&Breakpoint, String> {
        let (file, digits) = place.rsplit_once(':').map_or((None, place), |(file, line)| (Some(file), line));
        let instruction = |address| target.disassemble(address, 0..1).pop().flatten();
        let (spots, line) = if let Some(address) = address_in(target, place)? {
            let address = parse_number(address)?;
            instruction(address).ok_or_else(|| format!("no instruction starts at address {address}"))?;
            (vec![address], None)
        } else if let Ok(line) = digits.parse() {
            (spots_on(target, file, line)?, Some(line))
        } else {
            (target.spots_named(place)?, None)
        };
        let line = line.or_else(|| target.line_of(*spots.iter().min()?));
        self.last_id += 1;
        Ok(self.breakpoints.push_mut(Breakpoint { id: self.last_id, place: place.into(), spots, line }))
    }

    /// Watches a register, a global, a var, or `*ADDRESS` with perhaps a number of bytes.
    pub fn add_watch(&mut self, target: &dyn Target, name: &str) -> Result<&Watch, String> {
        let probe = match address_in(target, name)? {
            Some(words) => {
                let (address, bytes) = words.split_once(' ').unwrap_or((words, "1"));
                let (start, size) = (parse_number(address)? as usize, target.memory().len());
                match parse_number(bytes.trim())? as usize {
                    bytes @ 1..=8 if start <= size - bytes.min(size) && bytes <= size => {
                        Probe::Memory(start..start + bytes)
                    }
                    1..=8 => return Err(format!("memory ends at address {}", size - 1)),
                    _ => return Err("a watch covers 1 to 8 bytes".into()),
                }
            }
            None => target.probe(name)?,
        };
        self.last_id += 1;
        let (fingerprint, reading) = (target.fingerprint(&probe), target.reading(&probe));
        Ok(self.watches.push_mut(Watch { id: self.last_id, name: name.into(), probe, fingerprint, reading }))
    }

    /// Deletes those whose number is `doomed`, and says whether there were any.
    pub fn delete(&mut self, doomed: impl Fn(usize) -> bool) -> bool {
        let before = self.breakpoints.len() + self.watches.len();
        self.breakpoints.retain(|breakpoint| !doomed(breakpoint.id));
        self.watches.retain(|watch| !doomed(watch.id));
        self.breakpoints.len() + self.watches.len() < before
    }

    pub fn spots(&self) -> impl Iterator<Item = u64> {
        self.breakpoints.iter().flat_map(|breakpoint| &breakpoint.spots).copied()
    }

    /// Why the machine should not make its next step.
    #[inline]
    pub fn hit(&self, target: &dyn Target) -> Option<Halt> {
        let spot = target.spot()?;
        let breakpoint = self.breakpoints.iter().find(|breakpoint| breakpoint.spots.contains(&spot));
        breakpoint
            .map(|found| Halt::Breakpoint(found.id))
            .or_else(|| target.is_trapped().then_some(Halt::Trap))
    }

    /// Takes note of every watched value, and tells of the first that has changed.
    #[inline]
    pub fn change(&mut self, target: &dyn Target) -> Option<Halt> {
        let mut first = None;
        for watch in &mut self.watches {
            let fingerprint = target.fingerprint(&watch.probe);
            if std::mem::replace(&mut watch.fingerprint, fingerprint) != fingerprint {
                let from = std::mem::replace(&mut watch.reading, target.reading(&watch.probe));
                // A value that is too long to show is taken to have changed.
                if first.is_none() && (from != watch.reading || from.ends_with('…')) {
                    first =
                        Some(Halt::Change(watch.id, format!("{}: {from} → {}", watch.name, watch.reading)));
                }
            }
        }
        first
    }
}
