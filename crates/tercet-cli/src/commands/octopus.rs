//! `tercet octopus`: the command line of `octopus.pl`.

use clap::{Args, value_parser};
use tercet::octopus::SIZE;

use crate::console::Console;
use crate::execute::Job;
use crate::exit::Exit;
use crate::octopus::{Report, Settings, Sound};
use crate::options::Execution;
use crate::origin::Origin;

const EXAMPLES: &str = "\
Examples:
  tercet octopus 32 3 48 1 112 2 248
  tercet octopus --steps 10 0x60 0x00";

#[derive(Args)]
#[command(args_override_self = true, after_help = EXAMPLES)]
pub struct Octopus {
    /// The memory from address 0: up to 256 numbers from 0 to 255, in decimal or with 0x
    #[arg(value_name = "BYTE", value_parser = byte, allow_negative_numbers = true)]
    image: Vec<u8>,
    /// Stop after N steps; 0 means never
    #[arg(long, value_name = "N", default_value_t = 200, help_heading = "Octopus")]
    steps: u64,
    /// The bytes of memory in the closing dump; 0 means 32
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = value_parser!(u16).range(0..=SIZE as i64), help_heading = "Octopus")]
    text: u16,
    #[command(flatten)]
    sound: Sound,
    #[command(flatten)]
    execution: Execution,
}

impl Octopus {
    pub fn execute(self, console: &mut Console) -> Result<Exit, Exit> {
        let report = Report { steps: self.steps, text: self.text.into() };
        let job = Job {
            origin: Origin::Image(self.image),
            format: None,
            arguments: Vec::new(),
            sizes: Default::default(),
            octopus: Settings { sound: self.sound, report: Some(report) },
            execution: &self.execution,
        };
        Ok(job.execute(console)?.exit)
    }
}

fn byte(word: &str) -> Result<u8, &'static str> {
    let (digits, radix) =
        word.strip_prefix("0x").or(word.strip_prefix("0X")).map_or((word, 10), |digits| (digits, 16));
    let byte = u8::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
    byte.ok_or("write a byte as 0 to 255, or 0x00 to 0xFF; `tercet run` takes a file")
}
