//! `INT 5` and `INT 6`: the guest's arguments and the sizes of its memory.

use tercet_core::Request;

use super::{Call, R2, R3, R4, R5, Trap};

/// An argument is cut to this many bytes.
const LONGEST_ARGUMENT: usize = 256;

impl Call<'_> {
    pub(super) fn argument(&mut self, function: u8) -> Result<(), Trap> {
        if function > 1 {
            return self.unknown();
        }
        let arguments = match &self.devices.arguments {
            Some(arguments) => arguments,
            None => self.devices.arguments.insert(self.host.call(Request::Arguments)?.texts()?),
        };
        if function == 0 {
            self.cpu[R2] = arguments.len() as u64;
            return Ok(());
        }
        let argument = usize::try_from(self.cpu[R2]).ok().and_then(|index| arguments.get(index));
        let bytes = argument.map(|argument| &argument.as_bytes()[..argument.len().min(LONGEST_ARGUMENT)]);
        if let Some(bytes) = bytes {
            self.cpu.memory.write_string(self.cpu[R3], bytes)?;
        }
        let length = bytes.map(|bytes| bytes.len() as u64 + 1);
        self.give(R5, R4, length);
        Ok(())
    }

    pub(super) fn sizes(&mut self, function: u8) -> Result<(), Trap> {
        let layout = self.cpu.memory.layout();
        let (heap, stack, end) = (layout.heap_start(), layout.stack_start(), layout.end());
        [self.cpu[R2], self.cpu[R3], self.cpu[R4], self.cpu[R5]] = match function {
            0 => [heap, stack - heap, end - stack, end],
            1 => [0; 4],
            _ => return self.unknown(),
        };
        Ok(())
    }
}
