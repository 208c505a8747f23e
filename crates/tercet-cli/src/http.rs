//! Downloads.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::tls::TlsConfig;

use crate::origin::read_program;

/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

/// The program at an http or https address. An error status is an error.
pub fn download(url: &str) -> io::Result<Vec<u8>> {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far sooner than aws-lc")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    let agent = Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build())
        .user_agent(concat!("tercet/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .build()
        .new_agent();
    let body = agent.get(url).call().map_err(ureq::Error::into_io)?.into_body();
    let announced = body.content_length().unwrap_or(0);
    read_program(body.into_reader(), announced)
}
