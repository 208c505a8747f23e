//! Which opcodes and exits a machine has reached, so that tests can show that they reach all.

use std::collections::BTreeSet;

use super::encode::Opcode;
use super::exit::Reason;

const REASONS: [&str; 11] = [
    "Guard",
    "Unreached",
    "Prefetch",
    "Fuel",
    "Depth",
    "Signal",
    "Unwind",
    "Unsupported",
    "Finished",
    "Hoisted",
    "Returned",
];

#[derive(Default)]
pub struct Coverage {
    opcodes: u128,
    exits: BTreeSet<(usize, bool)>,
}

impl Coverage {
    pub fn opcode(&mut self, opcode: Opcode) {
        self.opcodes |= 1 << opcode as u32;
    }

    pub fn exit(&mut self, reason: &Reason, native: bool) {
        let index = match reason {
            Reason::Guard => 0,
            Reason::Unreached => 1,
            Reason::Prefetch(_) => 2,
            Reason::Fuel => 3,
            Reason::Depth => 4,
            Reason::Signal => 5,
            Reason::Unwind => 6,
            Reason::Unsupported => 7,
            Reason::Finished => 8,
            Reason::Hoisted(..) => 9,
            Reason::Returned => 10,
        };
        self.exits.insert((index, native));
    }

    pub fn unreached(&self) -> Vec<String> {
        let opcodes = Opcode::ALL.iter().filter(|&&opcode| self.opcodes >> opcode as u32 & 1 == 0);
        let exits = (0..REASONS.len())
            .flat_map(|index| [(index, false), (index, true)])
            .filter(|exit| !self.exits.contains(exit));
        let exits = exits.map(|(index, native)| {
            format!("{} exit {}", if native { "native" } else { "interpreted" }, REASONS[index])
        });
        opcodes.map(|opcode| format!("opcode {opcode:?}")).chain(exits).collect()
    }
}
