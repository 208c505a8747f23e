//! What only a run of Octopus has: a report, and sound.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use tercet::octopus::{Octopus, SIZE, Setup};
use tercet::{Diagnostic, Format, Stop, Stream};

use crate::console::Console;
use crate::exit::Exit;
use crate::origin::Origin;

#[derive(Args, Default)]
#[group(skip)]
pub struct Sound {
    /// The microseconds that each nop lasts; `run` uses them only for --wav
    #[arg(long, value_name = "USEC", default_value_t = 200_000, help_heading = "Octopus")]
    wait: u64,
    /// Write the speaker's sound to this file, and do not sleep
    #[arg(long, value_name = "FILE", help_heading = "Octopus")]
    wav: Option<PathBuf>,
}

/// The options that go with the report.
#[derive(Clone, Copy)]
pub struct Report {
    pub steps: u64,
    pub text: usize,
}

#[derive(Default)]
pub struct Settings {
    pub sound: Sound,
    pub report: Option<Report>,
}

impl Settings {
    /// The machine's setup, unless the command line makes no sense for this program.
    pub fn setup(&self, origin: &Origin, format: Format, trace: bool) -> Result<Setup, Box<Diagnostic>> {
        let misuse = |message: String, help| Err(Box::new(Diagnostic::error("usage", message).help(help)));
        match (&self.sound.wav, origin) {
            (_, Origin::Image(image)) if image.len() > SIZE => {
                return misuse(
                    format!("there are {} bytes, but the memory holds {SIZE}", image.len()),
                    "give fewer",
                );
            }
            (Some(_), _) if !matches!(format, Format::Oct | Format::Bin) => {
                return misuse(
                    format!("{} is no Octopus program, so it has no sound", origin.name()),
                    "leave out --wav",
                );
            }
            // `--wav main.oct`, with the sound's own name forgotten, must not destroy the program.
            (Some(path), _) if Format::of(path).is_some() && path.exists() => {
                return misuse(format!("the sound would replace {}", path.display()), "write --wav FILE.wav");
            }
            _ => {}
        }
        let (record, report) = (self.sound.wav.is_some(), self.report.is_some());
        let wait = Duration::from_micros(if record || report { self.sound.wait } else { 0 });
        let steps = self.report.map(|report| report.steps).filter(|&steps| steps > 0);
        Ok(Setup { steps, wait, record, report, trace })
    }

    /// Completes the report, for a run that came to `result`.
    pub fn close_report(
        &self,
        console: &mut Console,
        machine: &Octopus,
        result: Result<u8, Stop>,
    ) -> Result<u8, Stop> {
        let Some(report) = self.report else { return result };
        let delivered =
            console.host.deliver(Stream::Output, &machine.closing_report(result.as_ref().err(), report.text));
        result.and_then(|status| Ok(delivered.map(|()| status)?))
    }

    pub fn save_sound(&self, console: &mut Console, machine: &Octopus) -> Result<(), Exit> {
        self.sound
            .wav
            .as_ref()
            .zip(machine.wav())
            .map_or(Ok(()), |(path, wav)| crate::save::save(console, path, wav))
    }
}
