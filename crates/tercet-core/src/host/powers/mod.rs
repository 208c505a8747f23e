//! Files, processes, locks, the network and the time zone. Grants are checked in this module alone.

mod file;
mod folders;
#[cfg(feature = "http")]
pub mod http;
mod net;
mod paths;
mod process;
mod request;
mod transfer;

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::path::Path;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use self::file::OpenFile;
use self::folders::Folders;
use self::paths::Lock;
use self::process::Process;
pub use self::request::{Handle, KILLED, OpenMode, PathChange, PathQuery, Power};
use super::{Grants, HostError, Reply};
use crate::{Interrupt, spelled};

/// The most handles that one guest may have open.
const MOST_HANDLES: usize = 1024;

#[derive(Debug)]
enum Resource {
    File(OpenFile),
    Lock(Lock),
    Process(Process),
    Connection(TcpStream),
    Listener(TcpListener),
}

impl Resource {
    /// Drops it, and tells of a failure.
    fn close(self) -> Result<(), HostError> {
        match self {
            Self::File(mut file) => file.flush(),
            Self::Lock(mut lock) => Ok(lock.release()?),
            Self::Process(_) | Self::Connection(_) | Self::Listener(_) => Ok(()),
        }
    }
}

/// Serves each [`Power`] that is granted. Dropping it flushes the files and releases the locks.
#[derive(Debug, Default)]
pub(super) struct Powers {
    interrupt: Interrupt,
    pub grants: Grants,
    /// Opened at the first use of a path.
    folders: Option<Folders>,
    open: BTreeMap<Handle, Resource>,
    last_handle: i64,
}

/// The resource of one kind that a handle names.
macro_rules! resource {
    ($open:expr, $handle:expr, $kind:ident) => {
        match $open.get_mut(&$handle) {
            Some(Resource::$kind(resource)) => resource,
            _ => return Err(failed("the handle is not open, or of another kind")),
        }
    };
}

impl Powers {
    pub fn new(interrupt: Interrupt, grants: Grants) -> Self {
        Self { interrupt, grants, ..Self::default() }
    }

    pub fn serve(&mut self, power: Power<'_>) -> Result<Reply, HostError> {
        if power.may_see_files() {
            self.catch_up_files()?;
        }
        let Self { interrupt, grants, open, .. } = self;
        let done = |()| Reply::Done;
        match power {
            Power::Open(path, mode) => self.add(|powers| powers.open_file(path, mode).map(Resource::File)),
            Power::Read(handle, count) => resource!(open, handle, File).read(count).map(Reply::Bytes),
            Power::Write(handle, bytes) => resource!(open, handle, File).write(bytes).map(done),
            Power::Flush(handle) => resource!(open, handle, File).flush().map(done),
            Power::Seek(handle, to) => resource!(open, handle, File).seek(to).map(Reply::Number),
            Power::Close(handle) => open.remove(&handle).map_or(Ok(()), Resource::close).map(done),
            Power::ReadFile(path, count) => {
                self.open_file(path, OpenMode::Read)?.read(count).map(Reply::Bytes)
            }
            Power::WriteFile(path, bytes) => {
                let mut file = self.open_file(path, OpenMode::Replace { and_read: false })?;
                file.write(bytes)?;
                file.flush().map(done)
            }

            Power::Query(path, query) => paths::query(self.folders(), path, query),
            Power::Change(path, change) => paths::change(self.folders(), path, change).map(done),
            Power::Lock(path) => {
                let interrupt = interrupt.clone();
                self.add(|powers| Lock::take(powers.folders(), path, &interrupt).map(Resource::Lock))
            }

            Power::Start(command) => self.add(|Self { grants, interrupt, .. }| {
                Process::start(grants, command, false, interrupt.clone()).map(Resource::Process)
            }),
            Power::Wait(handle) => {
                let code = resource!(open, handle, Process).wait();
                open.remove(&handle);
                code.map(Reply::Number)
            }
            Power::Run { command, capture } => {
                let mut process = Process::start(grants, command, capture.is_some(), interrupt.clone())?;
                let output = process.output(capture.unwrap_or(0))?;
                Ok(Reply::Both(process.wait()?, output))
            }

            Power::Connect(address, port) => self.add(|Self { grants, interrupt, .. }| {
                net::connect(grants, interrupt, address, port).map(Resource::Connection)
            }),
            Power::Listen(address, port) => self.add(|Self { grants, interrupt, .. }| {
                net::listen(grants, interrupt, address, port).map(Resource::Listener)
            }),
            Power::Accept(handle) => {
                let (connection, peer) = net::accept(interrupt, resource!(open, handle, Listener))?;
                let handle = self.add(|_| Ok(Resource::Connection(connection)))?.number()?;
                Ok(Reply::Both(handle, peer.into()))
            }
            Power::Send(handle, bytes) => {
                transfer::write(interrupt, resource!(open, handle, Connection), bytes).map(done)
            }
            Power::Receive(handle, count) => {
                transfer::read(interrupt, resource!(open, handle, Connection), count).map(Reply::Bytes)
            }
            Power::AddressesOf(name) => net::addresses_of(grants, interrupt, name).map(Reply::Texts),
            Power::NameOf(address) => Ok(Reply::Bytes(net::name_of(grants, interrupt, address)?.into())),
            #[cfg(feature = "http")]
            Power::Download(address, count) => {
                http::download(grants, interrupt, address, count).map(Reply::Bytes)
            }
            #[cfg(not(feature = "http"))]
            Power::Download(..) if grants.net.is_empty() => Err(denied("a download", "--allow-net")),
            #[cfg(not(feature = "http"))]
            Power::Download(..) => Err(failed("Tercet was built without the `http` feature")),

            Power::Variable(name) if grants.env => {
                let value = std::env::var_os(name).filter(|_| !name.contains('='));
                Ok(Reply::Both(value.is_some().into(), value.unwrap_or_default().into_encoded_bytes()))
            }
            Power::Variable(name) => Err(denied(&format!("reading {}", quoted(name)), "--allow-env")),
            Power::HostName if grants.env => Ok(Reply::Bytes(dns_lookup::get_hostname()?.into())),
            Power::HostName => Err(denied("reading the host's name", "--allow-env")),
            Power::ZoneOffset { seconds, local } if grants.env => {
                Ok(Reply::Number(zone_offset(seconds, local)))
            }
            Power::ZoneOffset { .. } => Ok(Reply::Number(0)),
        }
    }

    fn catch_up_files(&mut self) -> Result<(), HostError> {
        for resource in self.open.values_mut() {
            if let Resource::File(file) = resource {
                file.catch_up()?;
            }
        }
        Ok(())
    }

    fn folders(&mut self) -> &Folders {
        self.folders.get_or_insert_with(|| Folders::open(&self.grants))
    }

    fn open_file(&mut self, path: &Path, mode: OpenMode) -> Result<OpenFile, HostError> {
        let interrupt = self.interrupt.clone();
        OpenFile::open(self.folders(), path, mode, interrupt)
    }

    /// Gives a handle to what `make` opens.
    fn add(
        &mut self,
        make: impl FnOnce(&mut Self) -> Result<Resource, HostError>,
    ) -> Result<Reply, HostError> {
        if self.open.len() >= MOST_HANDLES {
            return Err(failed("too many handles are open"));
        }
        let resource = make(self)?;
        self.last_handle += 1;
        self.open.insert(Handle(self.last_handle), resource);
        Ok(Reply::Number(self.last_handle))
    }
}

fn zone_offset(seconds: i64, local: bool) -> i64 {
    let (zone, nearest) =
        (TimeZone::system(), seconds.clamp(Timestamp::MIN.as_second(), Timestamp::MAX.as_second()));
    let moment = Timestamp::from_second(nearest).unwrap_or_default();
    match zone.to_timestamp(TimeZone::UTC.to_datetime(moment)) {
        Ok(meant) if local => nearest - meant.as_second(),
        _ => zone.to_offset(moment).seconds().into(),
    }
}

fn denied(doing: &str, option: &str) -> HostError {
    HostError::Denied(format!("{doing} needs {option}"))
}

fn failed(cause: &str) -> HostError {
    HostError::Failed(cause.into())
}

/// A guest's text in quotes, cut short if it is very long.
fn quoted(text: impl AsRef<std::ffi::OsStr>) -> String {
    const SHOWN: usize = 500;
    let bytes = text.as_ref().as_encoded_bytes();
    let text = spelled(&bytes[..bytes.len().min(2 * SHOWN)]);
    format!("`{}{}`", &text[..text.floor_char_boundary(SHOWN)], if text.len() > SHOWN { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_for_another_kind_leaves_the_handle_open() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let grants = Grants { read: vec![folder.clone()], ..Grants::default() };
        let mut powers = Powers::new(Interrupt::default(), grants);
        let opened = powers.serve(Power::Open(&folder.join("lib.rs"), OpenMode::Read));
        let file = Handle(opened.and_then(Reply::number).unwrap());
        for misfit in [Power::Wait(file), Power::Accept(file), Power::Receive(file, 1)] {
            assert!(powers.serve(misfit).is_err());
        }
        assert_eq!(powers.serve(Power::Read(file, 3)), Ok(Reply::Bytes(b"//!".into())));
    }
}
