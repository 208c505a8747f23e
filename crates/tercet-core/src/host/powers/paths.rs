//! Questions about paths, changes to them, and lock files.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::Duration;

use cap_std::fs::OpenOptions;

use super::folders::{Access, Folders, Located};
use super::{PathChange, PathQuery};
use crate::host::wait;
use crate::{HostError, Interrupt, Reply};

pub(super) fn query(folders: &Folders, path: &Path, query: PathQuery) -> Result<Reply, HostError> {
    let located = folders.locate(path, Access::Read)?;
    let Located { folder, relative, absolute } = &located;
    Ok(match query {
        PathQuery::IsFolder => Reply::Number(folder.metadata(relative)?.is_dir().into()),
        PathQuery::IsFile => Reply::Number(folder.metadata(relative)?.is_file().into()),
        PathQuery::Readable => permits(&located, Access::Read).map(|()| Reply::Done)?,
        PathQuery::Writable => match folders.locate(path, Access::Write) {
            Err(HostError::Denied(why)) => return Err(HostError::Failed(why)),
            located => permits(&located?, Access::Write).map(|()| Reply::Done)?,
        },
        PathQuery::Size => Reply::Number(folder.metadata(relative)?.len().cast_signed()),
        PathQuery::Modified => {
            let modified = jiff::Timestamp::try_from(folder.metadata(relative)?.modified()?.into_std());
            Reply::Number(modified.map_err(io::Error::other)?.as_second())
        }
        PathQuery::Absolute => Reply::Bytes(absolute.as_os_str().as_encoded_bytes().to_vec()),
        PathQuery::List => {
            let names = folder.read_dir(relative)?.map(|entry| Ok(entry?.file_name().into_encoded_bytes()));
            let mut names = names.collect::<io::Result<Vec<_>>>()?;
            names.sort_unstable();
            Reply::Bytes(names.into_iter().flat_map(|name| name.into_iter().chain([0])).collect())
        }
    })
}

/// Whether the system's own permissions allow `access`.
fn permits(Located { folder, relative, .. }: &Located, access: Access) -> io::Result<()> {
    let metadata = folder.metadata(relative)?;
    if access == Access::Write && cfg!(not(unix)) && metadata.permissions().readonly() {
        return Err(ErrorKind::PermissionDenied.into());
    }
    #[cfg(unix)]
    {
        use rustix::fs::{Access as Mode, AtFlags, accessat};
        let mode = if access == Access::Read { Mode::READ_OK } else { Mode::WRITE_OK };
        accessat(&**folder, relative, mode, AtFlags::empty())?;
    }
    Ok(())
}

pub(super) fn change(folders: &Folders, path: &Path, change: PathChange<'_>) -> Result<(), HostError> {
    let Located { folder, relative, .. } = folders.locate_entry(path)?;
    Ok(match change {
        PathChange::Remove if !folder.symlink_metadata(&relative)?.is_dir() => folder.remove_file(relative),
        PathChange::Remove | PathChange::RemoveFolder => folder.remove_dir(relative),
        PathChange::MakeFolder => folder.create_dir(relative),
        PathChange::RenameTo(to) => {
            let to = folders.locate_entry(to)?;
            folder.rename(relative, &to.folder, to.relative)
        }
    }?)
}

/// A file that this run created, and deletes again.
#[derive(Debug)]
pub(super) struct Lock(Option<Located>);

impl Lock {
    pub fn take(folders: &Folders, path: &Path, interrupt: &Interrupt) -> Result<Self, HostError> {
        const RETRY: Duration = Duration::from_millis(5);
        let located = folders.locate_entry(path)?;
        loop {
            match located.folder.open_with(&located.relative, OpenOptions::new().write(true).create_new(true))
            {
                Ok(_) => return Ok(Self(Some(located))),
                Err(error) if error.kind() == ErrorKind::AlreadyExists => wait::sleep(interrupt, RETRY)?,
                Err(error) => return Err(error.into()),
            }
        }
    }

    pub fn release(&mut self) -> io::Result<()> {
        self.0.take().map_or(Ok(()), |Located { folder, relative, .. }| folder.remove_file(relative))
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Nobody is left to tell.
        let _ = self.release();
    }
}
