//! Jobs over Zenoh: agents that run programs, and feeds that hand programs to them.
//!
//! Zenoh does the transport, routing, presence and authentication. `docs/bus.md` describes what [`wire`] adds.

#![forbid(unsafe_code)]

pub mod agent;
pub mod feed;
mod network;
pub mod wire;

pub use network::{Network, Tls, Topology};

/// What went wrong with the bus itself, and not with a program.
pub type Trouble = Box<tercet::Diagnostic>;

fn trouble(message: impl Into<String>, help: impl Into<String>) -> Trouble {
    Box::new(tercet::Diagnostic::error("bus", message).help(help))
}
