//! Files, processes, locks, the network and the time zone. Grants are checked here and nowhere else.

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
    ($found:expr, $kind:ident) => {
        match $found {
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
        if power.yields()
            || matches!(
                power,
                Power::Open(..) | Power::Query(..) | Power::ReadFile(..) | Power::WriteFile(..)
            )
        {
            for resource in self.open.values_mut() {
                if let Resource::File(file) = resource {
                    file.catch_up()?;
                }
            }
        }
        let Self { interrupt, grants, open, .. } = self;
        match power {
            Power::Read(handle, count) => {
                return resource!(open.get_mut(&handle), File).read(count).map(Reply::Bytes);
            }
            Power::Write(handle, bytes) => resource!(open.get_mut(&handle), File).write(bytes)?,
            Power::Flush(handle) => resource!(open.get_mut(&handle), File).flush()?,
            Power::Seek(handle, to) => {
                return resource!(open.get_mut(&handle), File).seek(to).map(Reply::Number);
            }
            Power::Close(handle) => match open.remove(&handle) {
                Some(Resource::File(mut file)) => file.flush()?,
                Some(Resource::Lock(mut lock)) => lock.release()?,
                _ => {}
            },
            Power::Open(path, mode) => {
                return self.add(|powers, interrupt| {
                    OpenFile::open(powers.folders(), path, mode, interrupt).map(Resource::File)
                });
            }
            Power::ReadFile(path, count) => {
                return self.open_once(path, OpenMode::Read)?.read(count).map(Reply::Bytes);
            }
            Power::WriteFile(path, bytes) => {
                let mut file = self.open_once(path, OpenMode::Replace { and_read: false })?;
                file.write(bytes).and_then(|()| file.flush())?;
            }
            Power::Query(path, query) => return paths::query(self.folders(), path, query),
            Power::Change(path, change) => paths::change(self.folders(), path, change)?,
            Power::Lock(path) => {
                return self.add(|powers, interrupt| {
                    Lock::take(powers.folders(), path, &interrupt).map(Resource::Lock)
                });
            }
            Power::Start(command) => {
                return self.add(|powers, interrupt| {
                    Process::start(&powers.grants, command, false, interrupt).map(Resource::Process)
                });
            }
            Power::Wait(handle) => {
                return resource!(&mut open.remove(&handle), Process).wait().map(Reply::Number);
            }
            Power::Run { command, capture } => {
                let mut process = Process::start(grants, command, capture.is_some(), interrupt.clone())?;
                let output = process.output(capture.unwrap_or(0))?;
                return Ok(Reply::Both(process.wait()?, output));
            }
            Power::Connect(address, port) => {
                return self.add(|powers, interrupt| {
                    net::connect(&powers.grants, &interrupt, address, port).map(Resource::Connection)
                });
            }
            Power::Listen(address, port) => {
                return self.add(|powers, interrupt| {
                    net::listen(&powers.grants, &interrupt, address, port).map(Resource::Listener)
                });
            }
            Power::Accept(handle) => {
                let (connection, peer) = net::accept(interrupt, resource!(open.get(&handle), Listener))?;
                return Ok(Reply::Both(
                    self.add(|_, _| Ok(Resource::Connection(connection)))?.number()?,
                    peer.into(),
                ));
            }
            Power::Send(handle, bytes) => {
                transfer::write(interrupt, resource!(open.get_mut(&handle), Connection), bytes)?
            }
            Power::Receive(handle, count) => {
                return transfer::read(interrupt, resource!(open.get_mut(&handle), Connection), count)
                    .map(Reply::Bytes);
            }
            Power::AddressesOf(name) => return net::addresses_of(grants, interrupt, name).map(Reply::Texts),
            Power::NameOf(address) => {
                return Ok(Reply::Bytes(net::name_of(grants, interrupt, address)?.into()));
            }
            #[cfg(feature = "http")]
            Power::Download(address, count) => {
                return http::download(grants, interrupt, address, count).map(Reply::Bytes);
            }
            #[cfg(not(feature = "http"))]
            Power::Download(..) if grants.net.is_empty() => return Err(denied("a download", "--allow-net")),
            #[cfg(not(feature = "http"))]
            Power::Download(..) => return Err(failed("Tercet was built without the `http` feature")),
            Power::Variable(name) if grants.env => {
                let value = std::env::var_os(name).filter(|_| !name.contains('='));
                return Ok(Reply::Both(
                    value.is_some().into(),
                    value.unwrap_or_default().into_encoded_bytes(),
                ));
            }
            Power::Variable(name) => return Err(denied(&format!("reading {}", quoted(name)), "--allow-env")),
            Power::HostName if grants.env => return Ok(Reply::Bytes(dns_lookup::get_hostname()?.into())),
            Power::HostName => return Err(denied("reading the host's name", "--allow-env")),
            Power::ZoneOffset { seconds, local } => {
                return Ok(Reply::Number(if grants.env { zone_offset(seconds, local) } else { 0 }));
            }
        }
        Ok(Reply::Done)
    }

    fn folders(&mut self) -> &Folders {
        self.folders.get_or_insert_with(|| Folders::open(&self.grants))
    }

    /// Opens a file that gets no handle.
    fn open_once(&mut self, path: &Path, mode: OpenMode) -> Result<OpenFile, HostError> {
        let interrupt = self.interrupt.clone();
        OpenFile::open(self.folders(), path, mode, interrupt)
    }

    /// Gives a handle to what `make` opens.
    fn add(
        &mut self,
        make: impl FnOnce(&mut Self, Interrupt) -> Result<Resource, HostError>,
    ) -> Result<Reply, HostError> {
        if self.open.len() >= MOST_HANDLES {
            return Err(failed("too many handles are open"));
        }
        let resource = make(self, self.interrupt.clone())?;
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
