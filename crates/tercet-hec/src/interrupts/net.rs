//! `INT 10`: locks and TCP.

use tercet_core::host::Power;
use tercet_core::{Reply, Request, spelled};

use super::handles::Kind;
use super::{Call, R2, R3, R4, R5, Trap, charge, outcome, status};
use crate::fault::Fault;

impl Call<'_> {
    pub(super) fn net(&mut self, function: u8) -> Result<(), Trap> {
        match function {
            0 => {
                let path = self.os_string(R2)?;
                let handle = self.open(Kind::Lock, Power::Lock(path.as_ref()))?;
                self.give(R3, R4, handle);
            }
            1 => self.cpu[R3] = status(self.close(Kind::Lock)?),
            2 | 9 => {
                let (address, port) = (self.os_string(R2)?, self.cpu[R3] as u16);
                let address = &spelled(address.as_encoded_bytes());
                let handle = match function {
                    2 => self.open(Kind::Connection, Power::Connect(address, port))?,
                    _ => self.open(Kind::Listener, Power::Listen(address, port))?,
                };
                self.give_socket(handle);
            }
            3 | 11 | 12 => {
                let kind =
                    [Kind::Connection, Kind::Listener].into_iter().find(|&kind| self.opened(kind).is_ok());
                let kind = kind.ok_or(Fault::Handle { handle: self.cpu[R2], wanted: "a socket" })?;
                self.cpu[R3] = status(self.close(kind)?);
            }
            4 => {
                let (handle, count) = (self.opened(Kind::Connection)?.handle, self.cpu[R4]);
                let bytes = self.cpu.memory.slice(self.cpu[R3], count)?;
                charge(self.meter, count)?;
                self.cpu[R5] =
                    status(outcome(self.host.call(Request::Power(Power::Send(handle, bytes))))?.is_some());
            }
            5 => {
                let (handle, count) = (self.opened(Kind::Connection)?.handle, self.cpu[R4]);
                self.check_buffer(R3, count)?;
                let bytes = self.ask(Power::Receive(handle, count), Reply::bytes)?;
                let moved = bytes.map(|bytes| self.put_bytes(R3, &bytes, count)).transpose()?;
                self.cpu[R5] = status(moved == Some(count));
            }
            6 => {
                let room = self.cpu[R3];
                self.check_buffer(R2, room)?;
                let name = self.ask(Power::HostName, Reply::bytes)?.filter(|name| (name.len() as u64) < room);
                self.give_string(R2, name)?;
            }
            7 => {
                let name = self.os_string(R2)?;
                let addresses =
                    self.ask(Power::AddressesOf(&spelled(name.as_encoded_bytes())), Reply::texts)?;
                self.give_string(R3, addresses.map(|addresses| addresses.join(":").into()))?;
            }
            8 => {
                let address = self.os_string(R2)?;
                let name = self.ask(Power::NameOf(&spelled(address.as_encoded_bytes())), Reply::bytes)?;
                self.give_string(R3, name)?;
            }
            10 => {
                let listener = self.opened(Kind::Listener)?.handle;
                let accepted = self.ask(Power::Accept(listener), Reply::both)?;
                if let Some((_, peer)) = &accepted {
                    self.put_string(R3, peer)?;
                }
                let handle = accepted.map(|(handle, _)| self.devices.handles.add(Kind::Connection, handle));
                self.give_socket(handle);
            }
            _ => return self.unknown(),
        }
        Ok(())
    }

    fn give_socket(&mut self, handle: Option<u64>) {
        (self.cpu[R4], self.cpu[R5]) = (handle.unwrap_or(self.cpu[R4]), status(handle.is_some()));
    }

    fn give_string(&mut self, buffer: crate::register::Slot, text: Option<Vec<u8>>) -> Result<(), Trap> {
        if let Some(text) = &text {
            self.put_string(buffer, text)?;
        }
        self.cpu[R4] = status(text.is_some());
        Ok(())
    }
}
