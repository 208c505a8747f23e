//! `INT 2`: commands for the host's shell.

use tercet_core::Reply;
use tercet_core::host::{KILLED, Power};

use super::handles::Kind;
use super::{Call, R2, R3, R4, R5, R6, Trap};

impl Call<'_> {
    pub(super) fn process(&mut self, function: u8) -> Result<(), Trap> {
        match function {
            0 => {
                let command = self.os_string(R2)?;
                let handle = self.open(Kind::Process, Power::Start(&command))?;
                self.give(R4, R5, handle);
            }
            1 => {
                let handle = self.opened(Kind::Process)?.handle;
                let code = self.ask(Power::Wait(handle), Reply::number)?;
                self.devices.handles.remove(self.cpu[R2]);
                self.give_exit_code(code);
            }
            2 => {
                let command = &self.os_string(R2)?;
                let ended = self.ask(Power::Run { command, capture: None }, Reply::both)?;
                self.give_exit_code(ended.map(|(code, _)| code));
            }
            3 => {
                let (command, count) = (&self.os_string(R2)?, self.cpu[R4]);
                self.check_buffer(R3, count.saturating_add(1))?;
                let ended = self.ask(Power::Run { command, capture: Some(count) }, Reply::both)?;
                let output = ended.as_ref().map(|(_, output)| &output[..output.len().min(count as usize)]);
                self.cpu.memory.write_string(self.cpu[R3], output.unwrap_or_default())?;
                self.give(R5, R6, output.map(|output| output.len() as u64));
            }
            _ => return self.unknown(),
        }
        Ok(())
    }

    fn give_exit_code(&mut self, code: Option<i64>) {
        self.give(R3, R4, code.filter(|&code| code != KILLED).map(i64::cast_unsigned));
    }
}
