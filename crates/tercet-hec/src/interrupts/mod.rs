//! The interrupts: a file for each family, and in it a `match` on the function in `$R1`.
//!
//! A function changes no register and no memory until nothing can fail any more, so one that faults or
//! waits for the host can be looked at or repeated.

mod embedder;
mod files;
mod handles;
mod heap;
mod math;
mod net;
mod numerals;
mod paths;
mod processes;
mod streams;
mod system;
mod time;

use std::ffi::OsString;

use tercet_core::host::{Power, print};
use tercet_core::{Host, HostError, Input, Limit, Meter, Reply, Request, Stream};

use self::embedder::Functions;
pub use self::embedder::{CallError, Guest};
use self::handles::Handles;
use crate::fault::Fault;
use crate::register::{Slot, d, r};
use crate::{Cpu, Program};

const R1: Slot = r(1);
const R2: Slot = r(2);
const R3: Slot = r(3);
const R4: Slot = r(4);
const R5: Slot = r(5);
const R6: Slot = r(6);
const R7: Slot = r(7);
const R8: Slot = r(8);
const D1: Slot = d(1);
const D2: Slot = d(2);
const D3: Slot = d(3);

/// The only registers that an interrupt writes.
pub const INTERRUPT_RESULTS: [Slot; 10] = [R2, R3, R4, R5, R6, R7, R8, D1, D2, D3];

/// An interrupt costs a further unit of fuel for so many bytes.
const BYTES_PER_FUEL: u64 = 256;

/// Why an instruction did not complete.
#[derive(Debug)]
pub(crate) enum Trap {
    Fault(Fault),
    Host(HostError),
    /// The error of an embedder's function.
    Embedder(String),
}

impl From<Fault> for Trap {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl From<HostError> for Trap {
    fn from(error: HostError) -> Self {
        Self::Host(error)
    }
}

impl From<Limit> for Trap {
    fn from(limit: Limit) -> Self {
        Self::Host(limit.into())
    }
}

/// What the interrupts remember.
#[derive(Clone, Debug, Default)]
pub(crate) struct Devices {
    input: Input,
    /// Whether a read has looked at the start of the input.
    has_read: bool,
    handles: Handles,
    pub functions: Functions,
    arguments: Option<Vec<String>>,
    heap_is_ready: bool,
    /// How many pieces of a long text went out before the host put the next one off.
    pieces_printed: usize,
    /// The host's time at the first instruction, and the latest that it has told since.
    clock: Option<(i64, i64)>,
}

impl Devices {
    pub fn start_clock(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        if self.clock.is_none() {
            let now = host.call(Request::Now)?.number()?;
            self.clock = Some((now, now));
        }
        Ok(())
    }

    pub fn close_all(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        self.handles.close_all(host)
    }
}

/// One interrupt in progress.
pub(crate) struct Call<'a> {
    pub program: &'a Program,
    pub pc: usize,
    pub cpu: &'a mut Cpu,
    pub meter: &'a mut Meter,
    pub devices: &'a mut Devices,
    pub host: &'a mut dyn Host,
    pub vector: u8,
}

impl Call<'_> {
    #[inline]
    pub fn dispatch(&mut self) -> Result<(), Trap> {
        let function = self.cpu[R1] as u8;
        match self.vector {
            0 if matches!(function, 0..=2 | 6..=12) => self.file(function),
            0 => self.stream(function),
            1 => self.path(function),
            2 => self.process(function),
            4 => self.time(function),
            5 => self.argument(function),
            6 => self.sizes(function),
            7 => self.heap(function),
            8 => self.math(function),
            9 | 11.. => self.embedder(),
            10 => self.net(function),
            // A debugger sees a breakpoint coming, and stops before it.
            3 => Ok(()),
        }
    }

    fn unknown(&self) -> Result<(), Trap> {
        Err(Fault::Function { vector: self.vector, function: self.cpu[R1] as u8 }.into())
    }

    /// The length of the string that `slot` points at, paid for.
    fn measure(&mut self, slot: Slot) -> Result<u64, Trap> {
        let length = self.cpu.memory.string(self.cpu[slot])?.len() as u64;
        charge(self.meter, length)?;
        Ok(length)
    }

    /// The string that `slot` points at, as a path or a command. One longer than any system takes is cut
    /// to a length that is still too long.
    fn os_string(&mut self, slot: Slot) -> Result<OsString, Trap> {
        let length = self.measure(slot)?.min(4 << 20);
        let bytes = self.cpu.memory.slice(self.cpu[slot], length)?;
        #[cfg(unix)]
        return Ok(std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec()));
        #[cfg(not(unix))]
        return Ok(String::from_utf8_lossy(bytes).into_owned().into());
    }

    /// Checks that `count` bytes can be written where `slot` points, and pays for them.
    fn check_buffer(&mut self, slot: Slot, count: u64) -> Result<(), Trap> {
        let address = self.cpu[slot];
        self.cpu.memory.slice_mut(address, count)?;
        Ok(charge(self.meter, count)?)
    }

    /// Writes `bytes` and a 0 where `slot` points.
    fn put_string(&mut self, slot: Slot, bytes: &[u8]) -> Result<(), Trap> {
        charge(self.meter, bytes.len() as u64)?;
        Ok(self.cpu.memory.write_string(self.cpu[slot], bytes)?)
    }

    /// Writes up to `count` of `bytes` where `slot` points, and gives their number.
    fn put_bytes(&mut self, slot: Slot, bytes: &[u8], count: u64) -> Result<u64, Trap> {
        let count = count.min(bytes.len() as u64);
        self.cpu.memory.write(self.cpu[slot], &bytes[..count as usize])?;
        Ok(count)
    }

    /// The host's reply, as `read` takes it; none if the host tried and failed.
    fn ask<T>(
        &mut self,
        power: Power<'_>,
        read: fn(Reply) -> Result<T, HostError>,
    ) -> Result<Option<T>, Trap> {
        outcome(self.host.call(Request::Power(power)).and_then(read))
    }

    /// Whether the host could do it.
    fn attempt(&mut self, power: Power<'_>) -> Result<bool, Trap> {
        Ok(self.ask(power, Ok)?.is_some())
    }

    /// Gives a value and status 0, or 0 and status 1.
    fn give(&mut self, value: Slot, status_slot: Slot, result: Option<u64>) {
        (self.cpu[value], self.cpu[status_slot]) = (result.unwrap_or(0), status(result.is_some()));
    }
}

/// Pays for work on `bytes`.
#[inline]
fn charge(meter: &mut Meter, bytes: u64) -> Result<(), Limit> {
    meter.fuel.charge(bytes / BYTES_PER_FUEL)
}

/// Asks the host for something harmless amid long work, which lets it end a run whose time is up.
#[cold]
fn heed(host: &mut dyn Host) -> Result<(), Limit> {
    match host.call(Request::Flush(Stream::Output)) {
        Err(HostError::Limit(limit)) => Err(limit),
        _ => Ok(()),
    }
}

/// Prints a long text, of which only one piece exists at a time. A repeated call skips what was `printed`.
fn print_pieces(
    host: &mut dyn Host,
    meter: &mut Meter,
    printed: &mut usize,
    pieces: impl Iterator<Item = String>,
) -> Result<Option<()>, Trap> {
    let mut rest = pieces.skip(*printed);
    let sent = rest.try_for_each(|piece| {
        print(host, &mut meter.output, Stream::Output, piece.as_bytes()).map(|()| *printed += 1)
    });
    if sent != Err(HostError::Pending) {
        *printed = 0;
    }
    outcome(sent)
}

/// Gathers the parts of a text into pieces for [`print_pieces`].
fn gathered<T>(parts: impl Iterator<Item = T>) -> impl Iterator<Item = String>
where
    String: FromIterator<T>,
{
    let mut parts = parts.peekable();
    std::iter::from_fn(move || parts.peek().is_some().then(|| parts.by_ref().take(1 << 14).collect()))
}

/// A failure of the host is a result for the guest; its other errors end the instruction.
#[inline]
fn outcome<T>(answer: Result<T, HostError>) -> Result<Option<T>, Trap> {
    match answer {
        Ok(value) => Ok(Some(value)),
        Err(HostError::Failed(_)) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// 0 for success, 1 for failure.
fn status(succeeded: bool) -> u64 {
    (!succeeded).into()
}

/// 0 for success, −1 for failure.
fn c_status(succeeded: bool) -> u64 {
    status(succeeded).wrapping_neg()
}
