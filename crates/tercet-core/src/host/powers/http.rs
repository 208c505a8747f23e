//! Downloads over http and https.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use ureq::Agent;
use ureq::http::{Uri, header};
use ureq::tls::TlsConfig;

use super::{denied, failed, quoted};
use crate::host::{Grants, address, wait};
use crate::{HostError, Interrupt};

/// How long a server may stay silent.
const PATIENCE: Duration = Duration::from_secs(60);

const MOST_REDIRECTS: usize = 10;

/// The client of every download. It checks no grant.
pub fn client() -> Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far sooner than aws-lc")]
    let ring = Arc::new(rustls::crypto::ring::default_provider());
    Agent::config_builder()
        .tls_config(TlsConfig::builder().unversioned_rustls_crypto_provider(ring).build())
        .user_agent(concat!("tercet/", env!("CARGO_PKG_VERSION")))
        .timeout_connect(Some(PATIENCE))
        .timeout_per_read(Some(PATIENCE))
        .build()
        .new_agent()
}

enum Answer {
    Body(Vec<u8>),
    Moved(String),
}

/// Up to `count` bytes of a body. Each redirect needs a grant of its own.
pub(super) fn download(
    grants: &Grants,
    interrupt: &Interrupt,
    url: &str,
    count: u64,
) -> Result<Vec<u8>, HostError> {
    let mut url = url.to_owned();
    for _ in 0..=MOST_REDIRECTS {
        let (uri, stop) = (granted(grants, &url)?, interrupt.clone());
        match wait::on_thread(interrupt, move || get(uri, count, &stop))?? {
            Answer::Body(body) => return Ok(body),
            Answer::Moved(location) => url = address::resolve(&url, &location),
        }
    }
    Err(failed("there are too many redirects"))
}

fn granted(grants: &Grants, url: &str) -> Result<Uri, HostError> {
    let Some(uri) = url.parse::<Uri>().ok().filter(|_| address::is_http(url)) else {
        return Err(if grants.net.is_empty() {
            denied("a download", "--allow-net HOST:PORT")
        } else {
            failed(&format!("{} is no http or https address", quoted(address::without_credentials(url))))
        });
    };
    let host = uri.host().unwrap_or_default();
    let port = uri.port_u16().unwrap_or(if address::after("https", url).is_some() { 443 } else { 80 });
    let bare = host.trim_matches(['[', ']']);
    if grants.net.iter().any(|grant| grant.0.eq_ignore_ascii_case(bare) && grant.1 == port) {
        return Ok(uri);
    }
    let doing = format!("downloading {}", quoted(address::without_credentials(url)));
    Err(denied(&doing, &format!("--allow-net {host}:{port}")))
}

fn get(uri: Uri, count: u64, interrupt: &Interrupt) -> Result<Answer, HostError> {
    /// The most that is read between two looks at the interrupt.
    const PIECE: u64 = 64 << 10;
    // A proxy is a host that was not granted.
    let request = client().get(uri).config().proxy(None).max_redirects(0).http_status_as_error(false).build();
    let response = request.call().map_err(ureq::Error::into_io)?;
    let (status, location) = (response.status(), response.headers().get(header::LOCATION));
    if let Some(location) = location.filter(|_| status.is_redirection()) {
        return Ok(Answer::Moved(location.to_str().map_err(io::Error::other)?.to_owned()));
    } else if !status.is_success() {
        return Err(failed(&format!("the server answered {status}")));
    }
    let (mut reader, mut body) = (response.into_body().into_reader().take(count), Vec::new());
    while reader.by_ref().take(PIECE).read_to_end(&mut body)? > 0 {
        interrupt.check()?;
    }
    Ok(Answer::Body(body))
}
