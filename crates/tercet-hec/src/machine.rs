//! A running program.

use std::sync::Arc;

use tercet_core::{Diagnostic, Host, HostError, Limit, Limits, Machine, Meter, Note, Progress, Stop, Usage};

use crate::cpu::{Cpu, Flow};
use crate::fault::Fault;
use crate::interrupts::{Call, CallError, Devices, Guest, Trap};
use crate::opcode::Opcode;
use crate::register::{self, File, IP, MASKED};
use crate::{Memory, Program, threaded};

/// Runs a [`Core`] faster than its interpreter would, to exactly the same states.
pub trait NativeTier: Send {
    /// Runs `core` until its slice of fuel is used up.
    fn run(&mut self, core: &mut Core, host: &mut dyn Host) -> Result<(), Break>;

    /// Adds what only this tier knows.
    fn report(&self, usage: &mut Usage);
}

/// Why a [`Core`] cannot go on with its slice.
#[derive(Debug)]
pub struct Break(Box<Cause>);

#[derive(Debug)]
enum Cause {
    Halt,
    Trap(Trap),
}

impl<T: Into<Trap>> From<T> for Break {
    #[cold]
    fn from(trap: T) -> Self {
        Self(Box::new(Cause::Trap(trap.into())))
    }
}

/// All the state of a machine, and its interpreter.
///
/// An instruction costs one unit of fuel, and an interrupt more if it moves much. One that faults or waits
/// costs nothing, and stays the next to run.
#[derive(Clone, Debug)]
pub struct Core {
    program: Arc<Program>,
    pub cpu: Cpu,
    /// The number of the next instruction.
    pub pc: usize,
    pub meter: Meter,
    devices: Devices,
    pub(crate) halted: bool,
}

impl Core {
    pub fn program(&self) -> &Arc<Program> {
        &self.program
    }

    /// Runs one instruction. The slice must have fuel for it.
    pub fn step(&mut self, host: &mut dyn Host) -> Result<(), Break> {
        let opcode = self.program.opcode(self.pc).ok_or(Fault::End)?;
        let op = &self.program.ops[self.pc];
        self.cpu[IP] = self.program.address(self.pc);
        self.pc = match self.cpu.execute(opcode.effect(), op, &self.program)? {
            Flow::Next => self.pc + 1,
            Flow::Expected => op.target(self.pc),
            Flow::To(pc) => pc,
            Flow::Interrupt => return self.interrupt(op.immediate as u8, host),
            Flow::Halt => {
                self.devices.close_all(host)?;
                self.meter.fuel.slice -= 1;
                self.halted = true;
                return Err(Break(Box::new(Cause::Halt)));
            }
        };
        self.meter.fuel.slice -= 1;
        Ok(())
    }

    /// [`Core::step`] for an instruction that is known to be `INT vector`.
    #[inline]
    pub fn interrupt(&mut self, vector: u8, host: &mut dyn Host) -> Result<(), Break> {
        let fuel = self.meter.fuel;
        self.meter.fuel.slice -= 1;
        if self.cpu[MASKED] == 0 {
            let mut call = Call {
                program: &self.program,
                pc: self.pc,
                cpu: &mut self.cpu,
                meter: &mut self.meter,
                devices: &mut self.devices,
                host,
                vector,
            };
            call.dispatch().inspect_err(|_| self.meter.fuel = fuel)?;
        }
        self.pc += 1;
        Ok(())
    }

    /// Runs a few thousand instructions, or what is left of the slice. Mostly it stops right after a jump.
    pub fn interpret(&mut self, host: &mut dyn Host) -> Result<(), Break> {
        let until = (self.meter.fuel.slice - threaded::CHAIN).max(0);
        while self.meter.fuel.slice > until {
            if threaded::run(&self.program, &mut self.cpu, &mut self.pc, &mut self.meter.fuel.slice) {
                break;
            }
            self.step(host)?;
        }
        Ok(())
    }

    /// The value of a register as a guest would read it.
    pub fn register(&self, slot: register::Slot) -> u64 {
        if slot == IP { self.program.address(self.pc) } else { self.cpu.bits(slot) }
    }

    /// What a register holds, as a signed integer or a real.
    pub fn reading(&self, slot: register::Slot) -> String {
        let bits = self.register(slot);
        match File::of(slot) {
            File::Integer => bits.cast_signed().to_string(),
            File::Float => format!("{:?}", f32::from_bits(bits as u32)),
            File::Double => format!("{:?}", f64::from_bits(bits)),
        }
    }

    /// The function that the next instruction calls, if it is an interrupt.
    pub(crate) fn next_call(&self) -> Option<String> {
        let next = self.program.instruction(self.pc)?;
        (next.opcode == Opcode::INT && self.cpu[MASKED] == 0)
            .then(|| format!("interrupt {} function {}", next.immediate, self.cpu[register::r(1)] as u8))
    }

    /// Adds the next instruction, its place and the registers to the message of `stop`.
    pub fn locate(&self, stop: &mut Stop) {
        if let (Stop::Fault(fault), Some(call)) = (&mut *stop, self.next_call()) {
            fault.notes.push(Note { text: format!("$R1 asks for {call}"), place: None });
        }
        let (Stop::Fault(diagnostic) | Stop::Limit(_, diagnostic)) = stop;
        let show = |slot| format!("{}={}", register::name(slot), self.reading(slot));
        let registers = Some(File::Integer.slots().map(show).collect::<Vec<_>>().join(" "));
        **diagnostic = Diagnostic { registers, ..self.program.locate(std::mem::take(diagnostic), self.pc) };
    }
}

/// The HEC machine.
pub struct Hec {
    core: Core,
    tier: Option<Box<dyn NativeTier>>,
}

impl Hec {
    /// A machine before the first instruction of `program`, unless there is no memory for it.
    pub fn new(program: Arc<Program>, limits: Limits) -> Result<Self, Stop> {
        let mut meter = Meter::new(limits);
        let layout = *program.layout();
        let memory =
            meter.memory.charge(layout.footprint()).ok().and_then(|()| Memory::new(layout, &program.text));
        let Some(memory) = memory else {
            let (name, bytes) = (program.origin().name(), layout.footprint());
            let message =
                format!("cannot get {bytes} bytes of memory for the text, heap and stack of {name}");
            let diagnostic = Diagnostic { message, ..Limit::Memory.diagnostic() };
            return Err(Stop::Limit(
                Limit::Memory,
                Box::new(diagnostic.help("ask for a smaller heap or stack")),
            ));
        };
        let core =
            Core { program, cpu: Cpu::new(memory), pc: 0, meter, devices: Devices::default(), halted: false };
        Ok(Self { core, tier: None })
    }

    /// Lets `tier` run the program from now on.
    #[must_use]
    pub fn with_native_tier(self, tier: Box<dyn NativeTier>) -> Self {
        Self { tier: Some(tier), ..self }
    }

    /// A machine in the same state, with no native tier.
    #[must_use]
    pub fn replica(&self) -> Self {
        Self { core: self.core.clone(), tier: None }
    }

    /// Makes each run pause before the instructions that are marked, unless it starts there.
    pub fn set_marks(&mut self, marks: Option<crate::Marks>) {
        self.tier = marks.map(|marks| Box::new(marks) as _);
    }

    /// Makes `INT vector` call `function`, for one unit of fuel. After an error the registers are as they
    /// were, and after [`HostError::Pending`] the next run calls it again.
    ///
    /// # Panics
    ///
    /// Unless `vector` is 9 or above 10.
    pub fn register_function(
        &mut self,
        vector: u8,
        function: impl Fn(&mut Guest<'_>) -> Result<(), CallError> + Send + Sync + 'static,
    ) {
        self.core.devices.functions.insert(vector, Arc::new(function));
    }

    /// Changes the most fuel that the machine may ever use.
    pub fn set_budget(&mut self, budget: u64) {
        self.core.meter.fuel.set_budget(budget);
    }

    /// The registers, the memory and the meter.
    pub fn core(&self) -> &Core {
        &self.core
    }

    fn run_slice(&mut self, host: &mut dyn Host) -> Result<(), Break> {
        let core = &mut self.core;
        if core.program.reads_clock {
            core.devices.start_clock(host)?;
        }
        if let Some(tier) = &mut self.tier {
            tier.run(core, host)?;
        }
        while core.meter.fuel.slice > 0 {
            core.interpret(host)?;
        }
        // The end of the text is no instruction, so finding it takes no fuel.
        if core.pc == core.program.end() { Err(Fault::End.into()) } else { Ok(()) }
    }
}

impl Machine for Hec {
    fn run(&mut self, host: &mut dyn Host, slice: u64) -> Result<Progress, Stop> {
        if self.core.halted {
            return Ok(Progress::Finished(0));
        }
        self.core.meter.fuel.begin_slice(slice);
        let outcome = self.run_slice(host).map_err(|Break(cause)| *cause);
        let core = &mut self.core;
        let mut stop = match outcome {
            Ok(()) if core.meter.fuel.left() == 0 => HostError::Limit(Limit::Fuel).into(),
            Ok(()) => return Ok(Progress::Paused),
            Err(Cause::Halt) => return Ok(Progress::Finished(0)),
            Err(Cause::Trap(Trap::Host(HostError::Pending))) => return Ok(Progress::Waiting),
            Err(Cause::Trap(Trap::Host(error))) => error.into(),
            Err(Cause::Trap(Trap::Embedder(message))) => {
                Stop::Fault(Box::new(Diagnostic::error("host", message)))
            }
            Err(Cause::Trap(Trap::Fault(fault))) => {
                Stop::Fault(Box::new(fault.diagnostic(core.program.layout())))
            }
        };
        core.locate(&mut stop);
        Err(stop)
    }

    fn usage(&self) -> Usage {
        let mut usage = self.core.meter.usage();
        if let Some(tier) = &self.tier {
            tier.report(&mut usage);
        }
        usage
    }
}
