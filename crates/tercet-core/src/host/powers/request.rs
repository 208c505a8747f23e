//! The requests that need a grant, or a handle that was got with one.

use std::ffi::OsStr;
use std::io::SeekFrom;
use std::path::Path;

/// Names something that a host holds open for a guest. Its number is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Handle(pub i64);

/// A use of the computer beyond the standard streams. Each comment names the [`Reply`](crate::Reply).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power<'a> {
    /// `Number`: the handle of a file.
    Open(&'a Path, OpenMode),
    /// `Bytes`: this many from a file; fewer only at its end.
    Read(Handle, u64),
    /// `Done`.
    Write(Handle, &'a [u8]),
    /// `Done`.
    Flush(Handle),
    /// `Number`: the new position.
    Seek(Handle, SeekFrom),
    /// `Done`. Flushes a file, deletes a lock, closes a socket, or leaves a process to itself.
    Close(Handle),
    /// `Bytes`: the whole of a file, or this many of its first bytes.
    ReadFile(&'a Path, u64),
    /// `Done`, once a file has been created or replaced.
    WriteFile(&'a Path, &'a [u8]),
    /// See [`PathQuery`].
    Query(&'a Path, PathQuery),
    /// `Done`.
    Change(&'a Path, PathChange<'a>),
    /// `Number`: the handle of a lock, which is a file that did not exist. Waits while it does.
    Lock(&'a Path),
    /// `Number`: the handle of a shell that runs this command.
    Start(&'a OsStr),
    /// `Number`: the exit code of a process, or [`KILLED`]. Closes the handle.
    Wait(Handle),
    /// `Both`: as `Start` and `Wait`, with up to `capture` bytes of the output if that is given.
    Run {
        /// What the shell runs.
        command: &'a OsStr,
        /// The most bytes of its output to give.
        capture: Option<u64>,
    },
    /// `Number`: the handle of a connection to this IPv4 address and port.
    Connect(&'a str, u16),
    /// `Number`: the handle of a listener.
    Listen(&'a str, u16),
    /// `Both`: the handle of the next connection to a listener, and the peer's address as text.
    Accept(Handle),
    /// `Done`.
    Send(Handle, &'a [u8]),
    /// `Bytes`: this many from a connection; fewer only if the peer has closed it.
    Receive(Handle, u64),
    /// `Texts`: the IPv4 addresses of a name.
    AddressesOf(&'a str),
    /// `Bytes`: the name of an IPv4 address.
    NameOf(&'a str),
    /// `Bytes`: the body of an http or https GET, or this many of its first bytes.
    Download(&'a str, u64),
    /// `Both`: 1 and the value of an environment variable, or 0 if it is not set.
    Variable(&'a str),
    /// `Bytes`: the name of this computer.
    HostName,
    /// `Number`: the seconds by which local time is ahead of UTC, 0 without the `env` grant.
    ZoneOffset {
        /// The moment, after the start of 1970.
        seconds: i64,
        /// Whether that is read from a local clock.
        local: bool,
    },
}

/// The exit code of a process that a signal ended.
pub const KILLED: i64 = i64::MIN;

impl Power<'_> {
    /// Whether another process gets a turn, before which the guest's output and files must be up to date.
    pub(in crate::host) fn yields(self) -> bool {
        use Power::{Accept, Connect, Download, Lock, Receive, Run, Start, Wait};
        matches!(
            self,
            Lock(_) | Start(_) | Wait(_) | Run { .. } | Connect(..) | Accept(_) | Receive(..) | Download(..)
        )
    }

    /// Whether it could notice that an open file still has bytes in its buffer.
    pub(super) fn may_see_files(self) -> bool {
        self.yields()
            || matches!(self, Self::Open(..) | Self::Query(..) | Self::ReadFile(..) | Self::WriteFile(..))
    }
}

/// What may be done with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpenMode {
    /// Reads a file that exists.
    Read,
    /// Creates or empties it.
    Replace {
        /// Whether it may be read too.
        and_read: bool,
    },
    /// Creates it if need be. Every write goes to its end.
    Append {
        /// Whether it may be read too.
        and_read: bool,
    },
}

impl OpenMode {
    /// Whether the file may be read.
    pub fn reads(self) -> bool {
        matches!(self, Self::Read | Self::Replace { and_read: true } | Self::Append { and_read: true })
    }

    /// Whether the file may be written.
    pub fn writes(self) -> bool {
        self != Self::Read
    }
}

/// A question about a path. All need the `read` grant, and all but `Absolute` fail if nothing is there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathQuery {
    /// `Number`: 1 or 0.
    IsFolder,
    /// `Number`: 1 for a regular file, else 0.
    IsFile,
    /// `Done` if it can be read.
    Readable,
    /// `Done` if it can be written, and the guest may.
    Writable,
    /// `Number`: bytes.
    Size,
    /// `Number`: seconds since 1970 UTC.
    Modified,
    /// `Bytes`: the path from the root, without links or `..`. Its last part need not exist.
    Absolute,
    /// `Bytes`: the names in a folder, in byte order, each followed by a 0.
    List,
}

/// A change to a path. All need the `write` grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathChange<'a> {
    /// A file or an empty folder.
    Remove,
    /// Makes a folder.
    MakeFolder,
    /// Removes an empty folder.
    RemoveFolder,
    /// Moves it to this path.
    RenameTo(&'a Path),
}
