//! `INT 0`, the functions on open files.

use std::io::SeekFrom;

use tercet_core::host::{OpenMode, Power};
use tercet_core::{Reply, Request};

use super::handles::Kind;
use super::{Call, R2, R3, R4, R5, R6, Trap, c_status, charge, outcome};

const MODES: [OpenMode; 5] = [
    OpenMode::Read,
    OpenMode::Replace { and_read: false },
    OpenMode::Append { and_read: false },
    OpenMode::Replace { and_read: true },
    OpenMode::Append { and_read: true },
];

impl Call<'_> {
    pub(super) fn file(&mut self, function: u8) -> Result<(), Trap> {
        if function == 0 {
            let path = self.os_string(R2)?;
            self.cpu[R4] = match usize::try_from(self.cpu[R3]).ok().and_then(|mode| MODES.get(mode)) {
                Some(&mode) => self.open(Kind::File, Power::Open(path.as_ref(), mode))?.unwrap_or(0),
                None => 0,
            };
            return Ok(());
        }
        let mut file = *self.opened(Kind::File)?;
        match function {
            1 => return self.close(Kind::File).map(|closed| self.cpu[R3] = c_status(closed)),
            2 => {
                let flushed = self.attempt(Power::Flush(file.handle))?;
                file.failed |= !flushed;
                self.cpu[R3] = c_status(flushed);
            }
            6 => {
                self.attempt(Power::Seek(file.handle, SeekFrom::Start(0)))?;
                (file.ended, file.failed) = (false, false);
            }
            7 => {
                let position = self.ask(Power::Seek(file.handle, SeekFrom::Current(0)), Reply::number)?;
                self.give(R3, R4, position.map(i64::cast_unsigned));
            }
            8 => {
                let offset = self.cpu[R3].cast_signed();
                let to = match self.cpu[R4] {
                    1 => SeekFrom::End(offset),
                    2 => SeekFrom::Current(offset),
                    _ => SeekFrom::Start(self.cpu[R3]),
                };
                let moved = self.attempt(Power::Seek(file.handle, to))?;
                file.ended &= !moved;
                self.cpu[R5] = c_status(moved);
            }
            9 => self.cpu[R3] = file.ended.into(),
            10 => self.cpu[R3] = file.failed.into(),
            11 => {
                let count = self.cpu[R3];
                self.check_buffer(R4, count)?;
                let bytes = self.ask(Power::Read(file.handle, count), Reply::bytes)?;
                let moved = bytes.map(|bytes| self.put_bytes(R4, &bytes, count)).transpose()?;
                file.ended |= moved.is_some_and(|moved| moved < count);
                file.failed |= moved.is_none();
                self.give(R5, R6, moved);
            }
            12 => {
                let count = self.cpu[R3];
                let bytes = self.cpu.memory.slice(self.cpu[R4], count)?;
                charge(self.meter, count)?;
                let written = outcome(self.host.call(Request::Power(Power::Write(file.handle, bytes))))?;
                file.failed |= written.is_none();
                self.give(R5, R6, written.map(|_| count));
            }
            _ => return self.unknown(),
        }
        *self.opened(Kind::File)? = file;
        Ok(())
    }
}
