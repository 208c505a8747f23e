//! What a guest has open. Its handles count from 1, and stand for those of the host.

use std::collections::BTreeMap;

use tercet_core::host::{Handle, Power};
use tercet_core::{Host, HostError, Reply, Request};

use super::{Call, R2, Trap};
use crate::fault::Fault;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    File,
    Process,
    Lock,
    Connection,
    Listener,
}

impl Kind {
    fn description(self) -> &'static str {
        match self {
            Self::File => "an open file",
            Self::Process => "a process",
            Self::Lock => "a lock",
            Self::Connection => "a connected socket",
            Self::Listener => "a listening socket",
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Open {
    kind: Kind,
    pub handle: Handle,
    /// Whether a read of a file has met its end.
    pub ended: bool,
    /// Whether a read or write of a file has failed.
    pub failed: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Handles {
    open: BTreeMap<u64, Open>,
    last: u64,
}

impl Handles {
    pub fn add(&mut self, kind: Kind, handle: i64) -> u64 {
        self.last += 1;
        self.open.insert(self.last, Open { kind, handle: Handle(handle), ended: false, failed: false });
        self.last
    }

    pub fn remove(&mut self, handle: u64) {
        self.open.remove(&handle);
    }

    /// Of the failures only a file's is an error, since what the guest wrote is lost.
    pub fn close_all(&mut self, host: &mut dyn Host) -> Result<(), HostError> {
        while let Some(entry) = self.open.first_entry() {
            match host.call(Request::Power(Power::Close(entry.get().handle))) {
                Err(HostError::Failed(_)) if entry.get().kind != Kind::File => {}
                closed => drop(closed?),
            }
            entry.remove();
        }
        Ok(())
    }
}

impl Call<'_> {
    /// What the handle in `$R2` stands for.
    pub(super) fn opened(&mut self, kind: Kind) -> Result<&mut Open, Fault> {
        let handle = self.cpu[R2];
        let open = self.devices.handles.open.get_mut(&handle).filter(|open| open.kind == kind);
        open.ok_or(Fault::Handle { handle, wanted: kind.description() })
    }

    /// Asks the host to open something, and gives the guest's handle.
    pub(super) fn open(&mut self, kind: Kind, power: Power<'_>) -> Result<Option<u64>, Trap> {
        Ok(self.ask(power, Reply::number)?.map(|handle| self.devices.handles.add(kind, handle)))
    }

    /// Closes the handle in `$R2`, and tells whether that went well.
    pub(super) fn close(&mut self, kind: Kind) -> Result<bool, Trap> {
        let handle = self.opened(kind)?.handle;
        let closed = self.attempt(Power::Close(handle))?;
        self.devices.handles.remove(self.cpu[R2]);
        Ok(closed)
    }
}
