//! Where a process listens and connects, and the Zenoh configuration that follows from it.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tercet::host::wait;
use tercet::{Diagnostic, Interrupt, Source};
use zenoh::config::EndPoint;
use zenoh::{Config, Session, Wait};

use crate::{Trouble, wire};

/// Where an agent listens and a feed connects if they are told nothing.
const DEFAULT_ADDRESS: &str = "127.0.0.1:7447";

/// Whoever is silent for so long counts as gone.
const LEASE_MS: u64 = 4000;

/// About the time that routers take to agree on their routes.
const SETTLING_MS: u64 = 400;

/// The files of mutual TLS, in PEM form.
#[derive(Clone, Debug)]
pub struct Tls {
    pub authority: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

/// What the user asks for.
#[derive(Clone, Debug, Default)]
pub struct Topology {
    pub listen: Vec<String>,
    pub connect: Vec<String>,
    pub tls: Option<Tls>,
    /// A Zenoh configuration. Endpoints that are given here replace its own.
    pub file: Option<PathBuf>,
}

/// A topology that is safe to open. Making one opens no socket.
#[derive(Clone, Debug)]
pub struct Network {
    config: Config,
    topology: Topology,
}

impl Topology {
    /// The network of an agent, which joins every endpoint that it is given.
    pub fn for_agent(mut self) -> Result<Network, Trouble> {
        self.listen.extend(self.default_endpoint());
        let routes = !self.listen.is_empty() || self.connect.len() > 1;
        self.network(routes)
    }

    /// The network of a feed, which uses the first endpoint that answers.
    pub fn for_feed(mut self) -> Result<Network, Trouble> {
        self.connect.extend(self.default_endpoint());
        let routes = !self.listen.is_empty();
        self.network(routes)
    }

    /// Whether it names no place at all.
    pub fn is_blank(&self) -> bool {
        self.listen.is_empty() && self.connect.is_empty() && self.file.is_none()
    }

    fn default_endpoint(&self) -> Option<String> {
        let protocol = if self.tls.is_some() { "tls" } else { "tcp" };
        self.is_blank().then(|| format!("{protocol}/{DEFAULT_ADDRESS}"))
    }

    fn network(self, routes: bool) -> Result<Network, Trouble> {
        let mut settings =
            vec![("scouting/multicast/enabled", json!(false)), ("scouting/gossip/enabled", json!(false))];
        let mut config = match &self.file {
            Some(path) => Config::from_file(path).map_err(|error| {
                let message = format!("cannot use {}: {}", path.display(), plainly(&error));
                misuse(message, "give a Zenoh configuration in a .json5, .json or .yaml file")
            })?,
            None => {
                self.check_endpoints()?;
                settings.extend(self.tuning(routes));
                settings.extend(self.tls.as_ref().map(Tls::settings).transpose()?);
                Config::default()
            }
        };
        for (key, endpoints) in [("listen/endpoints", &self.listen), ("connect/endpoints", &self.connect)] {
            if self.file.is_none() || !endpoints.is_empty() {
                settings.push((key, json!(endpoints)));
            }
        }
        for (key, value) in settings {
            config.insert_json5(key, &value.to_string()).map_err(|error| {
                misuse(format!("Zenoh refuses {key}: {}", plainly(&error)), ENDPOINT_FORM)
            })?;
        }
        Ok(Network { config, topology: self })
    }

    fn tuning(&self, routes: bool) -> [(&'static str, Value); 7] {
        // A router gives up on a stalled neighbour before those who wait behind it give up on the router.
        let stalled_ms = if routes { LEASE_MS } else { 3 * LEASE_MS };
        [
            ("mode", json!(if routes { "router" } else { "client" })),
            ("scouting/delay", json!(if self.connect.is_empty() { 0 } else { SETTLING_MS })),
            (
                "connect/retry",
                json!({"period_init_ms": 100, "period_max_ms": 1000, "period_increase_factor": 2}),
            ),
            ("transport/unicast/open_timeout", json!(LEASE_MS * 3 / 4)),
            ("transport/link/tx/lease", json!(LEASE_MS)),
            ("transport/link/tx/queue/congestion_control/block/wait_before_close", json!(stalled_ms * 1000)),
            // Room to spare, since a request that Zenoh drops gets no answer.
            ("transport/link/rx/max_message_size", json!(2 * wire::MOST_REQUEST_BYTES)),
        ]
    }

    fn check_endpoints(&self) -> Result<(), Trouble> {
        let is_secure = |endpoint: &String| endpoint.starts_with("tls/");
        let mut endpoints = self.listen.iter().chain(&self.connect);
        for endpoint in endpoints.clone() {
            let address = address_of(endpoint)?;
            let is_local = address.parse().is_ok_and(|at: SocketAddr| at.ip().is_loopback())
                || address.rsplit_once(':').is_some_and(|(host, _)| host == "localhost");
            let (message, help) = match (is_secure(endpoint), &self.tls) {
                (false, _) if !is_local && self.listen.contains(endpoint) => (
                    format!("listening on {endpoint} would let anyone who reaches it run programs"),
                    format!("use mutual TLS, with tls/{address}, {TLS_OPTIONS}; or use --zenoh-config"),
                ),
                (false, Some(_)) if !is_local => {
                    (format!("{endpoint} would not use TLS"), format!("write tls/{address}"))
                }
                (true, None) => {
                    (format!("{endpoint} needs the files of mutual TLS"), format!("add {TLS_OPTIONS}"))
                }
                _ => continue,
            };
            return Err(misuse(message, help));
        }
        if self.tls.is_some() && !endpoints.any(is_secure) {
            return Err(misuse("no endpoint would use TLS", "write tls/HOST:PORT in place of tcp/HOST:PORT"));
        }
        Ok(())
    }
}

const TLS_OPTIONS: &str = "--tls-ca, --tls-cert and --tls-key";
const ENDPOINT_FORM: &str = "write tcp/HOST:PORT or tls/HOST:PORT";

/// The host and port of an endpoint. Zenoh's suffixes are refused, since they can turn authentication off.
fn address_of(endpoint: &str) -> Result<&str, Trouble> {
    let has_port = |address: &&str| {
        address.rsplit_once(':').is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
    };
    let address = endpoint.strip_prefix("tcp/").or(endpoint.strip_prefix("tls/")).filter(has_port);
    address
        .filter(|_| !endpoint.contains(['#', '?']) && endpoint.parse::<EndPoint>().is_ok())
        .ok_or_else(|| misuse(format!("`{endpoint}` is no endpoint"), ENDPOINT_FORM))
}

impl Tls {
    fn settings(&self) -> Result<(&'static str, Value), Trouble> {
        let (certificate, key) = (pem(&self.certificate, "CERTIFICATE")?, pem(&self.key, "PRIVATE KEY")?);
        let settings = json!({
            "enable_mtls": true,
            "close_link_on_expiration": true,
            "root_ca_certificate_base64": pem(&self.authority, "CERTIFICATE")?,
            "listen_certificate_base64": certificate,
            "listen_private_key_base64": key,
            "connect_certificate_base64": certificate,
            "connect_private_key_base64": key,
        });
        Ok(("transport/link/tls", settings))
    }
}

/// The text, in base64, of a file that holds a `label`. Zenoh would say no more than that it cannot connect.
fn pem(path: &Path, label: &str) -> Result<String, Trouble> {
    let cause = match std::fs::read(path).map(|bytes| Source::decode("", bytes)) {
        Ok(Ok(file)) if file.text().contains(&format!("{label}-----")) => {
            return Ok(BASE64_STANDARD.encode(file.text()));
        }
        Ok(_) => format!("it holds no {} in PEM form", label.to_lowercase()),
        Err(error) => error.to_string(),
    };
    Err(misuse(format!("cannot use {}: {cause}", path.display()), format!("check {TLS_OPTIONS}")))
}

impl Network {
    /// Opens the session, and waits until it can be reached. None if it is interrupted first.
    pub(crate) fn open(&self, interrupt: &Interrupt) -> Result<Option<Session>, Trouble> {
        let is_client = self.config.get_json("mode").is_ok_and(|mode| mode == r#""client""#);
        let pause = |milliseconds| wait::sleep(interrupt, Duration::from_millis(milliseconds)).is_ok();
        let session = loop {
            match zenoh::open(self.config.clone()).wait() {
                Ok(session) => break session,
                Err(error) if is_client && error.to_string().contains("Unable to connect") => {
                    if !pause(100) {
                        return Ok(None);
                    }
                }
                Err(error) => {
                    let message = format!("cannot open the bus at {self}: {}", plainly(&error));
                    let help = match message.contains("in use") {
                        true => "to join an agent that listens there, use --bus",
                        false => "check the endpoints, and that a TLS key belongs to its certificate",
                    };
                    return Err(crate::trouble(message, help));
                }
            }
        };
        // A router connects in the background.
        let only_joins = !is_client && self.topology.file.is_none() && self.topology.listen.is_empty();
        let is_alone = || session.info().routers_zid().wait().next().is_none();
        if !only_joins || !is_alone() {
            return Ok(Some(session));
        }
        while is_alone() {
            if !pause(SETTLING_MS) {
                return Ok(None);
            }
        }
        // Its routes need a moment more.
        Ok(pause(SETTLING_MS).then_some(session))
    }

    /// Whether it needs somebody else to be listening.
    pub fn joins(&self) -> bool {
        !self.topology.connect.is_empty()
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.topology.tls.is_some()
    }
}

impl std::fmt::Display for Network {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Topology { listen, connect, file, .. } = &self.topology;
        let file = file.iter().map(|path| format!("the endpoints of {}", path.display()));
        f.write_str(&listen.iter().chain(connect).cloned().chain(file).collect::<Vec<_>>().join(", "))
    }
}

fn misuse(message: impl Into<String>, help: impl Into<String>) -> Trouble {
    Box::new(Diagnostic::error("usage", message).help(help))
}

/// An error of Zenoh, without the places in its source, and the settings of endpoints, which hold the private key.
pub(crate) fn plainly(error: &zenoh::Error) -> String {
    let text = error.to_string();
    let mut words = Vec::new();
    for word in text.split_whitespace() {
        if word.contains(".rs:") && words.last() == Some(&"at") {
            words.pop();
        } else if word != "already" {
            // Scripts wait for "ready", which "address already in use" must not seem to say.
            words.extend(word.split('#').next());
        }
    }
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use tempfile::TempPath;

    use super::*;

    fn settings(network: &Network) -> [String; 5] {
        [
            "mode",
            "listen/endpoints",
            "connect/endpoints",
            "scouting/multicast/enabled",
            "scouting/gossip/enabled",
        ]
        .map(|key| network.config.get_json(key).unwrap().replace('"', ""))
    }

    fn listening_on(endpoint: &str) -> Result<Network, Trouble> {
        Topology { listen: vec![endpoint.into()], ..Topology::default() }.for_agent()
    }

    fn file_with(text: &str) -> TempPath {
        let path = tempfile::Builder::new().suffix(".json5").tempfile().unwrap().into_temp_path();
        std::fs::write(&path, text).unwrap();
        path
    }

    #[test]
    fn the_defaults_are_loopback_alone_with_no_scouting() {
        let (agent, feed) =
            (Topology::default().for_agent().unwrap(), Topology::default().for_feed().unwrap());
        assert_eq!(settings(&agent), ["router", "[tcp/127.0.0.1:7447]", "[]", "false", "false"]);
        assert_eq!(settings(&feed), ["client", "[]", "[tcp/127.0.0.1:7447]", "false", "false"]);
    }

    #[test]
    fn an_agent_that_joins_listens_nowhere() {
        for count in 1..3 {
            let topology = Topology { connect: vec!["tcp/127.0.0.1:1".into(); count], ..Topology::default() };
            assert_eq!(settings(&topology.for_agent().unwrap())[1], "[]");
        }
    }

    #[test]
    fn only_loopback_may_go_without_tls() {
        for host in ["127.0.0.1", "127.8.9.1", "[::1]", "localhost"] {
            assert!(listening_on(&format!("tcp/{host}:1")).is_ok(), "{host}");
        }
        for host in ["0.0.0.0", "[::]", "192.0.2.1", "localhost.invalid", "127.0.0.1.invalid"] {
            let error = listening_on(&format!("tcp/{host}:1")).unwrap_err();
            assert!(error.kind == "usage" && error.help.unwrap().contains("--tls-ca"), "{host}");
            assert!(listening_on(&format!("tls/{host}:1")).is_err(), "{host}");
        }
    }

    #[test]
    fn tls_files_do_not_excuse_an_endpoint_that_ignores_them() {
        let pem = file_with("-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----\n");
        let tls =
            Tls { authority: pem.to_path_buf(), certificate: pem.to_path_buf(), key: pem.to_path_buf() };
        let is_taken = |listen: &[&str]| {
            let listen = listen.iter().map(ToString::to_string).collect();
            Topology { listen, tls: Some(tls.clone()), ..Topology::default() }.for_agent().is_ok()
        };
        assert!(is_taken(&["tls/0.0.0.0:1"]) && is_taken(&["tls/0.0.0.0:1", "tcp/127.0.0.1:2"]));
        assert!(!is_taken(&["tls/0.0.0.0:1", "tcp/0.0.0.0:2"]) && !is_taken(&["tcp/127.0.0.1:1"]));
        assert!(!is_taken(&["tls/0.0.0.0:1#enable_mtls=false;a=b:1"]));
    }

    #[test]
    fn a_file_keeps_its_endpoints_but_does_not_scout() {
        let file =
            file_with("{mode: 'client', connect: {endpoints: ['tcp/127.0.0.1:1']}, listen: {endpoints: []}}");
        let network = Topology { file: Some(file.to_path_buf()), ..Topology::default() }.for_agent().unwrap();
        assert_eq!(settings(&network), ["client", "[]", "[tcp/127.0.0.1:1]", "false", "false"]);
    }
}
