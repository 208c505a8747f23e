//! An open file, buffered so that a guest may move a byte at a time.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use cap_std::fs::OpenOptions;

use super::folders::{Access, Folders};
use super::{OpenMode, failed, quoted, transfer};
use crate::{HostError, Interrupt};

const BUFFER: usize = 16 << 10;

#[derive(Debug)]
pub(super) struct OpenFile {
    file: File,
    path: PathBuf,
    mode: OpenMode,
    interrupt: Interrupt,
    /// False for a pipe or a device.
    is_regular: bool,
    /// Bytes read ahead, of which the guest has `taken` some.
    ahead: Vec<u8>,
    taken: usize,
    unwritten: Vec<u8>,
    /// Why a flush that the guest did not ask for lost bytes. Its next one reports it.
    lost: Option<HostError>,
}

impl OpenFile {
    pub fn open(
        folders: &Folders,
        path: &Path,
        mode: OpenMode,
        interrupt: Interrupt,
    ) -> Result<Self, HostError> {
        let located = match (mode.reads(), mode.writes()) {
            (true, true) => folders.locate_for_both(path),
            (_, true) => folders.locate(path, Access::Write),
            (_, false) => folders.locate(path, Access::Read),
        }?;
        let appends = matches!(mode, OpenMode::Append { .. });
        let mut options = OpenOptions::new();
        options.read(mode.reads()).write(mode.writes()).create(mode.writes());
        options.append(appends).truncate(mode.writes() && !appends);
        // Otherwise even opening a named pipe would block.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::custom_flags(
            &mut options,
            rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
        );
        let mut file = located.folder.open_with(located.relative, &options)?.into_std();
        let kind = file.metadata()?.file_type();
        if kind.is_dir() {
            return Err(io::Error::from(io::ErrorKind::IsADirectory).into());
        }
        if appends && !mode.reads() && kind.is_file() {
            file.seek(SeekFrom::End(0))?;
        }
        let (path, is_regular) = (path.to_owned(), kind.is_file());
        Ok(Self {
            file,
            path,
            mode,
            interrupt,
            is_regular,
            ahead: Vec::new(),
            taken: 0,
            unwritten: Vec::new(),
            lost: None,
        })
    }

    pub fn read(&mut self, count: u64) -> Result<Vec<u8>, HostError> {
        if !self.mode.reads() {
            return Err(failed("the file is open for writing only"));
        }
        self.flush()?;
        let mut bytes = Vec::new();
        loop {
            let missing = count - bytes.len() as u64;
            let ready = &self.ahead[self.taken..];
            let piece = &ready[..missing.min(ready.len() as u64) as usize];
            bytes.extend(piece);
            self.taken += piece.len();
            if bytes.len() as u64 == count {
                return Ok(bytes);
            }
            self.interrupt.check()?;
            // A pipe that has had no writer yet is not at its end.
            if !self.is_regular {
                transfer::readable(&self.interrupt, &self.file)?;
            }
            self.drop_ahead();
            if transfer::read_some(&self.interrupt, &mut self.file, &mut self.ahead, BUFFER as u64)? == 0 {
                return Ok(bytes);
            }
        }
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), HostError> {
        if !self.mode.writes() {
            return Err(failed("the file is open for reading only"));
        }
        if self.taken < self.ahead.len() && self.is_regular {
            self.seek(SeekFrom::Current(0))?;
        }
        if self.unwritten.len() + bytes.len() > BUFFER {
            self.flush()?;
        }
        if bytes.len() > BUFFER {
            return transfer::write(&self.interrupt, &mut self.file, bytes);
        }
        self.unwritten.extend(bytes);
        Ok(())
    }

    pub fn seek(&mut self, to: SeekFrom) -> Result<i64, HostError> {
        self.flush()?;
        let unread = (self.ahead.len() - self.taken) as i64;
        let position = self.file.seek(match to {
            SeekFrom::Current(offset) => SeekFrom::Current(offset.saturating_sub(unread)),
            absolute => absolute,
        })?;
        self.drop_ahead();
        Ok(position.cast_signed())
    }

    pub fn flush(&mut self) -> Result<(), HostError> {
        self.catch_up()?;
        self.lost.take().map_or(Ok(()), Err)
    }

    /// Writes what is buffered, and keeps a failure for [`OpenFile::flush`].
    pub fn catch_up(&mut self) -> Result<(), HostError> {
        let written = transfer::write(&self.interrupt, &mut self.file, &self.unwritten);
        self.unwritten.clear();
        if let Err(HostError::Failed(cause)) = written {
            self.lost = Some(HostError::Failed(format!("cannot write {}: {cause}", quoted(&self.path))));
            return Ok(());
        }
        written
    }

    fn drop_ahead(&mut self) {
        self.ahead.clear();
        self.taken = 0;
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        // A guest that ends by itself closes its files and hears of failures; this one was stopped.
        self.interrupt = Interrupt::after(std::time::Duration::ZERO);
        let _ = self.catch_up();
    }
}
