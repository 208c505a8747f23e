//! The machine as a trace or a debugger sees it.

use tercet_core::{Frame, Inspect, Position, Section};

use crate::instruction::Register::Pc;
use crate::instruction::hex;
use crate::opcode::Form;
use crate::{Octopus, SIZE};

impl Inspect for Octopus {
    fn position(&self) -> Option<Position> {
        let address = self.cpu().get(Pc);
        let instruction = self.cpu().fetch(address);
        let (text, place) = (instruction.to_string(), self.program.place(address));
        let call = instruction.form().is_some_and(Form::is_call).then(|| text.clone());
        self.end.is_none().then_some(Position { place, address: Some(address.into()), text, call })
    }

    fn frames(&self) -> Vec<Frame> {
        let calls = self.calls();
        let addresses = std::iter::once(self.cpu().get(Pc)).chain(calls.iter().copied());
        let frame = |(depth, address): (usize, u8)| Frame {
            name: calls.get(depth).map(|&call| self.callee(call, address)),
            place: self.program.place(address),
            address: Some(address.into()),
        };
        addresses.enumerate().map(frame).filter(|_| self.end.is_none()).collect()
    }

    fn state(&self) -> Vec<Section> {
        let (cpu, section) = (self.cpu(), |title: &str, rows| Section { title: title.into(), rows });
        let dump = |bytes: &[u8]| {
            (0..).zip(bytes.chunks(16)).map(|(row, bytes)| (format!("{row:X}0"), hex(bytes))).collect()
        };
        let registers =
            (0..).zip(cpu.registers()).map(|(number, value)| (format!("r{number}"), hex(&[value])));
        let signals = cpu.devices.signals();
        vec![
            section("registers", registers.chain([("flag".into(), cpu.flag().into())]).collect()),
            section("devices", vec![("tone".into(), signals.tone()), ("led".into(), signals.lights())]),
            section("memory", dump(&cpu.memory[..SIZE])),
            section("ports", dump(&cpu.devices.ports)),
        ]
    }
}
