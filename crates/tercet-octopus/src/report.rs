//! The dumps before and after the trace of `tercet octopus`.

use tercet_core::{Limit, Machine, Stop};

use crate::cpu::Cpu;
use crate::instruction::hex;
use crate::machine::STEPS;
use crate::{Octopus, SIZE};

/// How many bytes a dump shows unless told otherwise.
const SHOWN: usize = 32;

const RULE: &str = "----------------------------------------------------------\n";
const COLUMNS: &str = "            0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15\n";

fn dump(title: &str, bytes: &[u8]) -> String {
    let rows: Vec<_> = bytes.chunks(16).map(hex).collect();
    format!("{title:>8} = {}\n", rows.join("\n           "))
}

pub(crate) fn opening(cpu: &Cpu) -> String {
    dump("Memory", &cpu.memory[..SHOWN]) + RULE
}

impl Octopus {
    /// The rest of the report, for a run that `stop` ended, or else `hlt`. It shows `text` bytes of memory,
    /// where 0 means 32.
    pub fn closing_report(&self, stop: Option<&Stop>, text: usize) -> String {
        let cause = match stop {
            None => "System is halted",
            Some(Stop::Limit(Limit::Cancelled, _)) => "Interrupted",
            Some(Stop::Limit(_, limit)) if limit.kind != STEPS => "Limit reached",
            Some(stop) => &stop.diagnostic().message,
        };
        let cpu = self.cpu();
        [
            &*String::from_utf8_lossy(&self.unsent_report),
            if stop.is_some() { "\n" } else { "" },
            &format!("## {cause}\n"),
            RULE,
            COLUMNS,
            &dump("Memory", &cpu.memory[..if text == 0 { SHOWN } else { text.min(SIZE) }]),
            &dump("Port", &cpu.devices.ports[..SHOWN]),
            &dump("Register", &cpu.registers()),
            &format!("    Flag = {}\n    Step = {}\n", cpu.flag(), self.usage().fuel),
        ]
        .concat()
    }
}
