//! The powers that a guest is given.

use std::path::PathBuf;

/// What a guest may use beyond its arguments, the standard streams and the clock. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grants {
    /// Folders to read in: `--allow-read`.
    pub read: Vec<PathBuf>,
    /// Folders to write in: `--allow-write`.
    pub write: Vec<PathBuf>,
    /// Starting other programs: `--allow-run`.
    pub run: bool,
    /// The environment, the host's name and its time zone: `--allow-env`.
    pub env: bool,
    /// Host names or addresses, each with a port: `--allow-net`. An IPv6 address has no brackets.
    pub net: Vec<(String, u16)>,
}
