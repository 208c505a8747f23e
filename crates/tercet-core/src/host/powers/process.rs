//! Commands given to the host's shell.

use std::ffi::OsStr;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use super::{KILLED, denied, quoted, transfer};
use crate::host::{Grants, wait};
use crate::{HostError, Interrupt};

/// A running shell. It is killed if it is dropped after an interrupt.
#[derive(Debug)]
pub(super) struct Process {
    /// None once it has ended.
    child: Option<Child>,
    interrupt: Interrupt,
}

impl Process {
    pub fn start(
        grants: &Grants,
        command: &OsStr,
        captured: bool,
        interrupt: Interrupt,
    ) -> Result<Self, HostError> {
        if !grants.run {
            return Err(denied(&format!("running {}", quoted(command)), "--allow-run"));
        }
        interrupt.check()?;
        let (shell, option) = if cfg!(windows) { ("cmd", "/C") } else { ("/bin/sh", "-c") };
        let mut shell = Command::new(shell);
        shell.arg(option).arg(command);
        if !grants.env {
            shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        }
        if captured {
            shell.stdout(Stdio::piped());
        }
        // A group of its own lets an interrupt kill all that it started, but could not read a terminal.
        #[cfg(unix)]
        if !std::io::IsTerminal::is_terminal(&std::io::stdin()) {
            std::os::unix::process::CommandExt::process_group(&mut shell, 0);
        }
        Ok(Self { child: Some(shell.spawn()?), interrupt })
    }

    /// The first `count` bytes of captured output.
    pub fn output(&mut self, count: u64) -> Result<Vec<u8>, HostError> {
        /// So much more is read and dropped, which lets most commands finish. Then the pipe is closed.
        const SURPLUS: u64 = 1 << 20;
        let Some(mut pipe) = self.child.as_mut().and_then(|child| child.stdout.take()) else {
            return Ok(Vec::new());
        };
        #[cfg(unix)]
        rustix::io::ioctl_fionbio(&pipe, true).map_err(std::io::Error::from)?;
        let output = transfer::read(&self.interrupt, &mut pipe, count)?;
        transfer::read(&self.interrupt, &mut pipe, SURPLUS)?;
        Ok(output)
    }

    pub fn wait(&mut self) -> Result<i64, HostError> {
        let mut pause = Duration::from_micros(50);
        while let Some(child) = &mut self.child {
            if let Some(status) = child.try_wait()? {
                self.child = None;
                return Ok(status.code().map_or(KILLED, i64::from));
            }
            wait::sleep(&self.interrupt, pause)?;
            pause = (pause + pause / 4).min(Duration::from_millis(10));
        }
        Ok(KILLED)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else { return };
        // Each of these fails only if its work is done already, or cannot be.
        if self.interrupt.check().is_err() {
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process_group};
                let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            }
            let _ = child.kill();
        }
        if let Ok(None) = child.try_wait() {
            // Someone must collect its status, or it stays in the process table.
            let _ = std::thread::Builder::new().spawn(move || child.wait());
        }
    }
}
