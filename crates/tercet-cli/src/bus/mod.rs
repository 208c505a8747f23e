//! What `agent` and `feed` share, what an agent needs of its process, and how a feed shows what its jobs print.

pub mod output;
pub mod process;

use std::path::PathBuf;

use clap::{Arg, Args};
use tercet_bus::{Tls, Topology};

use crate::options::Bus;

/// How to reach the bus.
#[derive(Args)]
#[group(skip)]
pub struct Connection {
    #[command(flatten)]
    pub bus: Bus,
    /// For mutual TLS: the certificate of the authority that signs all others
    #[arg(long, value_name = "FILE", requires_all = ["tls_cert", "tls_key"], help_heading = "Bus")]
    tls_ca: Option<PathBuf>,
    /// This process's certificate
    #[arg(long, value_name = "FILE", requires = "tls_ca", help_heading = "Bus")]
    tls_cert: Option<PathBuf>,
    /// Its private key
    #[arg(long, value_name = "FILE", requires = "tls_ca", help_heading = "Bus")]
    tls_key: Option<PathBuf>,
    /// Use this Zenoh configuration, with no scouting
    #[arg(long, value_name = "FILE", conflicts_with = "tls_ca", help_heading = "Bus")]
    zenoh_config: Option<PathBuf>,
}

impl Connection {
    /// What these options say, with those that stood `before` the command.
    pub fn topology(&self, before: Bus) -> Topology {
        let tls = self.tls_ca.clone().zip(self.tls_cert.clone()).zip(self.tls_key.clone());
        let mut topology = Topology {
            listen: [before.listen, self.bus.listen.clone()].concat(),
            connect: [before.bus, self.bus.bus.clone()].concat(),
            tls: tls.map(|((authority, certificate), key)| Tls { authority, certificate, key }),
            file: self.zenoh_config.clone(),
        };
        if topology.is_blank() {
            topology
                .connect
                .extend(std::env::var("ZENOH_ADDRESS").ok().filter(|address| !address.is_empty()));
        }
        topology
    }
}

/// Shows an option of [`Bus`] that takes an endpoint.
pub fn endpoint(help: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |option| option.hide(false).value_name("ENDPOINT").help_heading("Bus").help(help)
}
