//! `INT 9` and `INT 11` to `INT 255`: the functions of an embedder.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::task::Waker;

use tercet_core::HostError;

use super::{Call, INTERRUPT_RESULTS, Trap};
use crate::Cpu;
use crate::fault::Fault;
use crate::register::{self, IP, Slot};

type Function = dyn Fn(&mut Guest<'_>) -> Result<(), CallError> + Send + Sync;

/// The host functions of one machine, by vector.
#[derive(Clone, Default)]
pub(crate) struct Functions(BTreeMap<u8, Arc<Function>>);

impl Functions {
    pub fn insert(&mut self, vector: u8, function: Arc<Function>) {
        assert!(matches!(vector, 9 | 11..), "vector {vector} is the machine's own");
        self.0.insert(vector, function);
    }
}

impl fmt::Debug for Functions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// Why a host function did not complete: a bad access of the guest's, or a [`HostError`].
#[derive(Debug)]
pub struct CallError(Trap);

impl CallError {
    /// A fault of the kind `host`, with this message.
    pub fn new(message: impl fmt::Display) -> Self {
        Self(Trap::Embedder(message.to_string()))
    }
}

impl From<HostError> for CallError {
    fn from(error: HostError) -> Self {
        Self(error.into())
    }
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        Self(fault.into())
    }
}

/// What a host function sees of the guest that called it. Memory is checked as it is for an instruction.
#[derive(Debug)]
pub struct Guest<'a> {
    cpu: &'a mut Cpu,
    waker: &'a Waker,
}

impl Guest<'_> {
    /// The bits of a register, such as [`register::r`]`(2)`.
    pub fn register(&self, slot: Slot) -> u64 {
        self.cpu.bits(slot)
    }

    /// Gives a result.
    ///
    /// # Panics
    ///
    /// Unless `slot` is one of `$R2` to `$R8` and `$D1` to `$D3`, which are all that any interrupt writes.
    pub fn set_register(&mut self, slot: Slot, bits: u64) {
        assert!(INTERRUPT_RESULTS.contains(&slot), "an interrupt cannot write {}", register::name(slot));
        self.cpu[slot] = bits;
    }

    /// What to wake once a function that gave [`HostError::Pending`] can answer.
    pub fn waker(&self) -> &Waker {
        self.waker
    }

    /// The `count` bytes at `address`.
    pub fn read(&self, address: u64, count: u64) -> Result<&[u8], CallError> {
        Ok(self.cpu.memory.slice(address, count)?)
    }

    /// The bytes from `address` up to a 0.
    pub fn string(&self, address: u64) -> Result<&[u8], CallError> {
        Ok(self.cpu.memory.string(address)?)
    }

    /// Writes all of `bytes` at `address`, or none.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), CallError> {
        Ok(self.cpu.memory.write(address, bytes)?)
    }
}

impl Call<'_> {
    pub(super) fn embedder(&mut self) -> Result<(), Trap> {
        let Some(function) = self.devices.functions.0.get(&self.vector) else {
            return if self.vector == 9 { Err(Fault::Native.into()) } else { Ok(()) };
        };
        self.cpu[IP] = self.program.address(self.pc);
        let before = INTERRUPT_RESULTS.map(|slot| (slot, self.cpu[slot]));
        function(&mut Guest { cpu: self.cpu, waker: self.host.admit_function()? }).map_err(
            |CallError(trap)| {
                before.into_iter().for_each(|(slot, bits)| self.cpu[slot] = bits);
                trap
            },
        )
    }
}
