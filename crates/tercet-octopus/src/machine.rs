//! A running program.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use tercet_core::{
    Diagnostic, Host, HostError, Limit, Limits, Machine, Meter, Note, Progress, Request, Stop, Stream, Usage,
    host,
};

use crate::cpu::{Cpu, Stall};
use crate::instruction::Register::{Pc, R0};
use crate::instruction::{Instruction, hex};
use crate::opcode::Form;
use crate::sound::Recording;
use crate::threaded::Threaded;
use crate::{Program, SIZE, fault, report};

/// The kind of the diagnostic for [`Setup::steps`].
pub(crate) const STEPS: &str = "steps";

/// How a machine is watched and heard. By default it just runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Setup {
    /// The run ends once it has made this many steps. Unlike fuel, that does not leave room for a `hlt`.
    pub steps: Option<u64>,
    /// How long each `nop` lasts.
    pub wait: Duration,
    /// Whether a `nop` adds to [`Octopus::wav`] instead of sleeping.
    pub record: bool,
    /// Whether standard output carries the report, in place of the console. See [`Octopus::closing_report`].
    pub report: bool,
    /// Whether each instruction and event is shown on standard error.
    pub trace: bool,
}

/// An embedder's device. It is given `r0`, and for a read gives the byte.
type Device = dyn Fn(&Waker, u8) -> Poll<Result<u8, String>> + Send + Sync;

/// The Octopus machine.
#[derive(Clone)]
pub struct Octopus {
    pub(crate) program: Arc<Program>,
    setup: Setup,
    core: Threaded,
    meter: Meter,
    /// By port, and by whether they take writes.
    attached: BTreeMap<(u8, bool), Arc<Device>>,
    recording: Option<Recording>,
    /// Lines that the host has yet to take.
    pub(crate) unsent_report: Vec<u8>,
    unsent_trace: Vec<u8>,
    /// Whether the next instruction has had its line, before it waited for the host.
    announced: bool,
    /// How the program ended itself.
    pub(crate) end: Option<Result<Progress, Stop>>,
}

impl Octopus {
    /// A machine before the first instruction of `program`.
    pub fn new(program: Arc<Program>, limits: Limits, setup: Setup) -> Self {
        let cpu = Cpu::new(program.image(), !setup.wait.is_zero());
        let mut meter = Meter::new(limits);
        meter.memory.force(SIZE as u64);
        Self {
            unsent_report: if setup.report { report::opening(&cpu).into() } else { Vec::new() },
            unsent_trace: Vec::new(),
            core: Threaded::new(cpu),
            recording: setup.record.then(Recording::new),
            attached: BTreeMap::new(),
            announced: false,
            end: None,
            program,
            setup,
            meter,
        }
    }

    /// Makes `in` from `port` ask `device`. Its error is a fault, and while it is pending the machine waits.
    pub fn attach_input(
        &mut self,
        port: u8,
        device: impl Fn(&Waker) -> Poll<Result<u8, String>> + Send + Sync + 'static,
    ) {
        self.attach(port, false, Arc::new(move |waker, _| device(waker)));
    }

    /// Makes `out` to `port` hand its byte to `device`, as [`Octopus::attach_input`] does for reads.
    pub fn attach_output(
        &mut self,
        port: u8,
        device: impl Fn(&Waker, u8) -> Poll<Result<(), String>> + Send + Sync + 'static,
    ) {
        self.attach(port, true, Arc::new(move |waker, byte| device(waker, byte).map_ok(|()| byte)));
    }

    fn attach(&mut self, port: u8, writes: bool, device: Arc<Device>) {
        self.core.cpu.devices.attached[usize::from(port)][usize::from(writes)] = true;
        self.attached.insert((port, writes), device);
    }

    /// Changes the most fuel that the machine may ever use.
    pub fn set_budget(&mut self, budget: u64) {
        self.meter.fuel.set_budget(budget);
    }

    /// The sound so far as a WAV file, if it is being recorded.
    pub fn wav(&self) -> Option<&[u8]> {
        self.recording.as_ref().map(Recording::file)
    }

    pub(crate) fn cpu(&self) -> &Cpu {
        &self.core.cpu
    }

    fn is_shown(&self) -> bool {
        self.setup.report || self.setup.trace
    }

    fn steps_left(&self) -> u64 {
        self.setup.steps.map_or(u64::MAX, |cap| cap.saturating_sub(self.meter.fuel.used()))
    }

    fn run_slice(&mut self, host: &mut dyn Host) -> Result<Result<Progress, Stop>, HostError> {
        let only_what_is_free = self.meter.fuel.slice == 0;
        if self.meter.memory.held > self.meter.memory.cap {
            return Err(Limit::Memory.into());
        }
        loop {
            self.send(host)?;
            if let Some(end) = &self.end {
                return Ok(end.clone());
            }
            if self.steps_left() == 0 {
                let error =
                    Diagnostic::error(STEPS, "Too many steps").help("raise --steps, or lift the cap with 0");
                return Ok(Err(self.locate(Stop::Limit(Limit::Fuel, Box::new(error)))));
            }
            // With no fuel left at all, or none asked for, the program may still end, which is free.
            if self.meter.fuel.slice == 0
                && self.meter.fuel.left() > 0
                && !(only_what_is_free && self.ends_next())
            {
                return Ok(Ok(Progress::Paused));
            }
            if self.is_shown() || !self.hurry() {
                self.step(host)?;
            }
        }
    }

    fn ends_next(&self) -> bool {
        let instruction = self.cpu().fetch(self.cpu().get(Pc));
        instruction.form() == Some(Form::Hlt) || fault::of(instruction).is_some()
    }

    /// Runs threaded code as far as no limit can strike. Returns whether it got anywhere.
    fn hurry(&mut self) -> bool {
        let most = self.meter.fuel.slice.unsigned_abs().min(self.steps_left());
        let steps = self.core.run(most, self.meter.output.room());
        self.meter.fuel.slice -= steps.cast_signed();
        steps > 0
    }

    /// Runs one instruction, whatever it needs.
    fn step(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        let address = self.cpu().get(Pc);
        let instruction = self.cpu().fetch(address);
        if self.meter.fuel.left() == 0 && !self.ends_next() {
            return Err(Limit::Fuel.into());
        }
        if self.is_shown() && !self.announced && Form::mnemonic_of(instruction.first).is_some() {
            self.announced = true;
            self.show(&format!("{address:02X}: {instruction}\n"));
            self.send(host)?;
        }
        let signals = self.cpu().devices.signals();
        while let Err(stall) = self.core.cpu.step() {
            match stall {
                Stall::Watched(address) => self.core.release(address),
                Stall::Input | Stall::Output
                    if let Some(device) =
                        self.attached.get(&(instruction.n, matches!(stall, Stall::Output))) =>
                {
                    match device(host.admit_function()?, self.cpu().get(R0)) {
                        Poll::Ready(Ok(byte)) => self.core.cpu.devices.exchanged = Some(byte),
                        Poll::Ready(Err(message)) => {
                            let fault = Stop::Fault(Box::new(Diagnostic::error("host", message)));
                            self.end = Some(Err(self.locate(fault)));
                            return Ok(());
                        }
                        Poll::Pending => return Err(HostError::Pending),
                    }
                }
                Stall::Input => self.core.cpu.devices.await_input(host)?,
                Stall::Output => self.send(host)?,
                Stall::Time => {
                    self.pass_time(host)?;
                    self.core.cpu.set(Pc, address.wrapping_add(instruction.length()));
                    break;
                }
                Stall::Halt | Stall::Fault => {
                    self.finish(address, instruction);
                    return Ok(());
                }
            }
        }
        self.announced = false;
        self.meter.fuel.slice -= 1;
        if instruction.form() == Some(Form::Nop) && self.recording.is_some() {
            // Sound is much work for little fuel, so the caller gets to look at its clock.
            self.meter.fuel.begin_slice(0);
        }
        if self.is_shown()
            && let Some(event) = self.cpu().devices.event(signals)
        {
            self.show(&format!("    * {event}\n"));
        }
        Ok(())
    }

    fn pass_time(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        let divisor = self.cpu().devices.signals().divisor;
        match &mut self.recording {
            Some(recording) => Ok(recording.record(self.setup.wait, divisor, &mut self.meter.memory)?),
            None => host.call(Request::Sleep(self.setup.wait)).map(drop),
        }
    }

    /// Ends the program at a `hlt` or a fault, with r7 just past it.
    fn finish(&mut self, address: u8, instruction: Instruction) {
        let stop = fault::of(instruction).map(|fault| self.locate(Stop::Fault(Box::new(fault))));
        self.end = Some(stop.map_or(Ok(Progress::Finished(0)), Err));
        self.core.cpu.set(Pc, address.wrapping_add(instruction.length()));
    }

    fn show(&mut self, line: &str) {
        if self.setup.report {
            self.unsent_report.extend(line.bytes());
        }
        if self.setup.trace {
            self.unsent_trace.extend(line.bytes());
        }
    }

    /// Hands the host what was printed and shown.
    fn send(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        let (printed, gauge) = (&mut self.core.cpu.devices.printed, &mut self.meter.output);
        if !printed.is_empty() {
            let sent = match self.setup.report {
                true => gauge.charge(printed.len() as u64).map_err(HostError::from),
                false => host::print(host, gauge, Stream::Output, printed),
            };
            if sent != Err(HostError::Pending) {
                printed.clear();
            }
            sent?;
        }
        for (stream, lines) in
            [(Stream::Output, &mut self.unsent_report), (Stream::Error, &mut self.unsent_trace)]
        {
            if !lines.is_empty() {
                host.call(Request::Write(stream, lines))?;
                lines.clear();
            }
        }
        Ok(())
    }

    /// Adds the next instruction, its place and the registers to the message of `stop`.
    pub fn locate(&self, mut stop: Stop) -> Stop {
        let (Stop::Fault(diagnostic) | Stop::Limit(_, diagnostic)) = &mut stop;
        let (cpu, address) = (self.cpu(), self.cpu().get(Pc));
        let instruction = cpu.fetch(address);
        let loaded = Cpu::new(self.program.image(), false).fetch(address);
        let mut text = format!("the instruction at 0x{address:02X} is `{instruction}`");
        if loaded.to_string() != instruction.to_string() {
            text += &format!("; it was `{loaded}` until the program wrote there");
        } else if usize::from(address) > self.program.image().len() {
            text += ", past the end of the program; look for a stray jump or `ret`";
        }
        diagnostic.notes.push(Note { text, place: None });
        diagnostic.place = self.program.place(address);
        diagnostic.address = Some(address.into());
        diagnostic.registers = Some(format!("{} {}", hex(&cpu.registers()), cpu.flag()));
        stop
    }
}

impl Machine for Octopus {
    fn run(&mut self, host: &mut dyn Host, slice: u64) -> Result<Progress, Stop> {
        self.meter.fuel.begin_slice(slice);
        self.run_slice(host).unwrap_or_else(|error| match error {
            HostError::Pending => Ok(Progress::Waiting),
            error => Err(self.locate(error.into())),
        })
    }

    fn usage(&self) -> Usage {
        self.meter.usage()
    }
}
