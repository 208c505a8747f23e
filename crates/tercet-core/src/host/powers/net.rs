//! TCP over IPv4, and names.

use std::net::{IpAddr, Ipv4Addr, TcpListener, TcpStream, ToSocketAddrs};

use super::{denied, failed, quoted, transfer};
use crate::host::{Grants, wait};
use crate::{HostError, Interrupt};

pub(super) fn connect(
    grants: &Grants,
    interrupt: &Interrupt,
    address: &str,
    port: u16,
) -> Result<TcpStream, HostError> {
    let address = granted(grants, interrupt, address, Some(port))?;
    prepare(wait::on_thread(interrupt, move || TcpStream::connect((address, port)))??)
}

pub(super) fn listen(
    grants: &Grants,
    interrupt: &Interrupt,
    address: &str,
    port: u16,
) -> Result<TcpListener, HostError> {
    let listener = TcpListener::bind((granted(grants, interrupt, address, Some(port))?, port))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// The next connection, and its peer's address.
pub(super) fn accept(
    interrupt: &Interrupt,
    mut listener: &TcpListener,
) -> Result<(TcpStream, String), HostError> {
    let wait = |listener: &&TcpListener| transfer::readable(interrupt, listener);
    let (connection, peer) = transfer::retry(&mut listener, wait, |listener| listener.accept())?;
    Ok((prepare(connection)?, peer.ip().to_string()))
}

fn prepare(connection: TcpStream) -> Result<TcpStream, HostError> {
    connection.set_nonblocking(true)?;
    connection.set_nodelay(true)?;
    Ok(connection)
}

pub(super) fn addresses_of(
    grants: &Grants,
    interrupt: &Interrupt,
    name: &str,
) -> Result<Vec<String>, HostError> {
    if !grants.net.iter().any(|(host, _)| host.eq_ignore_ascii_case(name)) {
        return Err(denied(&format!("looking up {}", quoted(name)), "--allow-net for that host"));
    }
    Ok(resolve(interrupt, name)?.iter().map(Ipv4Addr::to_string).collect())
}

pub(super) fn name_of(grants: &Grants, interrupt: &Interrupt, address: &str) -> Result<String, HostError> {
    let address = IpAddr::V4(granted(grants, interrupt, address, None)?);
    wait::on_thread(interrupt, move || {
        dns_lookup::lookup_addr(&address).map_err(|error| failed(&error.to_string()))
    })?
}

/// The IPv4 addresses of `name`, each once. There is one at least.
fn resolve(interrupt: &Interrupt, name: &str) -> Result<Vec<Ipv4Addr>, HostError> {
    let (name, mut addresses) = (name.to_owned(), Vec::new());
    for found in wait::on_thread(interrupt, move || (name, 0).to_socket_addrs())?? {
        if let IpAddr::V4(address) = found.ip()
            && !addresses.contains(&address)
        {
            addresses.push(address);
        }
    }
    if addresses.is_empty() { Err(failed("the name has no IPv4 address")) } else { Ok(addresses) }
}

/// The address in `text`, if a grant for `port` (or any, if none) gives it or a name that leads to it.
fn granted(
    grants: &Grants,
    interrupt: &Interrupt,
    text: &str,
    port: Option<u16>,
) -> Result<Ipv4Addr, HostError> {
    let hosts =
        || grants.net.iter().filter(|grant| port.is_none_or(|port| port == grant.1)).map(|grant| &grant.0);
    let refusal = || match port {
        Some(port) => {
            denied(&format!("port {port} of {}", quoted(text)), "--allow-net for that address and port")
        }
        None => denied(&format!("looking up {}", quoted(text)), "--allow-net for that host"),
    };
    hosts().next().ok_or_else(refusal)?;
    let address: Ipv4Addr = text.parse().map_err(|_| failed("the address is not IPv4 in dotted text"))?;
    if hosts().any(|host| host == text) {
        return Ok(address);
    }
    for name in hosts().filter(|host| host.parse::<IpAddr>().is_err()) {
        match resolve(interrupt, name) {
            Ok(addresses) if addresses.contains(&address) => return Ok(address),
            Ok(_) | Err(HostError::Failed(_)) => {}
            Err(stop) => return Err(stop),
        }
    }
    Err(refusal())
}
