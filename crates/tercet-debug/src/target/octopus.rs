//! Octopus as a target.

use std::ops::Range;

use tercet::octopus::{Octopus, SIZE};
use tercet::{Host, Machine, Progress, Source, Stop};

use super::{Instruction, Kind, Marks, Probe, Target, number};

const PC: u8 = 7;

/// The flag is watched as one more register.
const FLAG: u8 = 16;

pub struct Marked {
    machine: Octopus,
    marks: Option<[bool; SIZE]>,
}

impl Marked {
    pub fn new(machine: Octopus) -> Self {
        Self { machine, marks: None }
    }
}

impl Target for Marked {
    fn kind(&self) -> Kind<'_> {
        Kind::Octopus(&self.machine)
    }

    fn replica(&self) -> Option<Box<dyn Target>> {
        Some(Box::new(Self::new(self.machine.clone())))
    }

    fn advance(&mut self, host: &mut dyn Host, most: u64) -> Result<Progress, Stop> {
        let Some(marks) = &self.marks else { return self.machine.run(host, most) };
        for _ in 0..most {
            let progress = self.machine.run(host, 1)?;
            if progress != Progress::Paused || marks[usize::from(self.machine.register(PC))] {
                return Ok(progress);
            }
        }
        Ok(Progress::Paused)
    }

    fn set_marks(&mut self, Marks { spots, .. }: &Marks) {
        self.marks =
            (!spots.is_empty()).then(|| std::array::from_fn(|address| spots.contains(&(address as u64))));
    }

    fn set_budget(&mut self, budget: u64) {
        self.machine.set_budget(budget);
    }

    /// A `hlt` takes no fuel, but it is a step.
    fn steps(&self) -> u64 {
        self.machine.usage().fuel + u64::from(self.machine.has_ended())
    }

    fn spot(&self) -> Option<u64> {
        Some(self.machine.register(PC).into())
    }

    fn transfer(&self) -> i64 {
        self.machine.transfer().into()
    }

    fn source(&self) -> Option<&Source> {
        self.machine.program().source()
    }

    fn spots_on(&self, line: usize) -> Vec<u64> {
        let is_on_it =
            |&address: &u8| self.machine.program().place(address).is_some_and(|place| place.line == line);
        Vec::from_iter((0..=u8::MAX).find(is_on_it).map(u64::from))
    }

    fn spots_named(&self, name: &str) -> Result<Vec<u64>, String> {
        match self.machine.program().labels().iter().find(|(label, _)| label == name) {
            Some(&(_, address)) => Ok(vec![address.into()]),
            None if self.source().is_none() => Err("an image has no labels".into()),
            None => Err(format!("there is no label `{name}`")),
        }
    }

    fn memory(&self) -> &[u8] {
        self.machine.memory()
    }

    fn disassemble(&self, address: u64, distances: Range<i64>) -> Vec<Option<Instruction>> {
        let Ok(address) = u8::try_from(address) else { return distances.map(|_| None).collect() };
        // Any byte may start an instruction, so reading starts afresh at `address`.
        let from =
            |start| std::iter::successors(Some(start), |&at: &u8| at.checked_add(self.machine.decode(at).1));
        let mut starts: Vec<_> = from(0).take_while(|&at| at < address).collect();
        let (here, program) = (starts.len(), self.machine.program());
        starts.extend(from(address));
        let instruction = |distance| {
            let &at = starts.get(here.checked_add_signed(distance as isize)?)?;
            let (text, length) = self.machine.decode(at);
            Some(Instruction {
                address: at.into(),
                bytes: (0..length).map(|byte| self.memory()[usize::from(at.wrapping_add(byte))]).collect(),
                text,
                label: program.labels().iter().find(|label| label.1 == at).map(|(name, _)| name.clone()),
                line: program.place(at).map(|place| place.line),
            })
        };
        distances.map(instruction).collect()
    }

    fn probe(&self, name: &str) -> Result<Probe, String> {
        if let Ok(&[address]) = self.spots_named(name).as_deref() {
            return Ok(Probe::Memory(address as usize..address as usize + 1));
        }
        let number = Octopus::register_number(name).or(name.eq_ignore_ascii_case("flag").then_some(FLAG));
        number
            .map(Probe::Register)
            .ok_or_else(|| format!("`{name}` is none of r0 to r15, `flag` and the labels"))
    }

    fn fingerprint(&self, probe: &Probe) -> u64 {
        match probe {
            Probe::Register(FLAG) => self.machine.flag().into(),
            Probe::Register(register) => self.machine.register(*register).into(),
            Probe::Memory(range) => number(&self.memory()[range.clone()]),
            Probe::Var(_) => 0,
        }
    }

    fn reading(&self, probe: &Probe) -> String {
        match probe {
            Probe::Register(FLAG) => if self.machine.flag() { "Z" } else { "NZ" }.into(),
            _ => format!("0x{:02X}", self.fingerprint(probe)),
        }
    }
}
