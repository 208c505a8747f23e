//! Where programs come from.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use tercet::host::address::{after, without_credentials};
use tercet::host::{System, wait};
use tercet::{Diagnostic, Format, Host, HostError, Limit, MAX_PROGRAM_BYTES, Request};

/// A place to read a program from.
#[derive(Clone, Debug)]
pub enum Origin {
    File(PathBuf),
    Stdin,
    Url(String),
    /// The program itself.
    Text(String),
    /// The same in binary form.
    Image(Vec<u8>),
}

impl Origin {
    /// What a SOURCE on the command line means.
    pub fn named(source: PathBuf) -> Self {
        match source.to_str() {
            Some("-") => Self::Stdin,
            Some(url)
                if ["http://", "https://", "file://"].iter().any(|scheme| after(scheme, url).is_some()) =>
            {
                Self::url(url)
            }
            _ => Self::File(source),
        }
    }

    /// What a URL leads to. A `file` URL with no other host is a path.
    pub fn url(url: &str) -> Self {
        let path =
            after("file://localhost", url).or(after("file://", url)).filter(|path| path.starts_with('/'));
        match path {
            Some(path) => {
                Self::File(percent_encoding::percent_decode_str(path).decode_utf8_lossy().as_ref().into())
            }
            None => Self::Url(url.to_owned()),
        }
    }

    /// What messages call the program.
    pub fn name(&self) -> String {
        match self {
            Self::File(path) => tercet::spelled(path.as_os_str().as_encoded_bytes()).into(),
            Self::Stdin => "<stdin>".into(),
            Self::Url(url) => without_credentials(url),
            Self::Text(_) => "<eval>".into(),
            Self::Image(_) => "<bytes>".into(),
        }
    }

    /// The error for a `cause` that keeps it from being read.
    pub fn unreadable(&self, cause: impl Display) -> Box<Diagnostic> {
        Diagnostic::error("io", format!("cannot read {}: {cause}", self.name())).into()
    }

    /// The `chosen` format, or else the one that the name stands for.
    pub fn format(&self, chosen: Option<Format>) -> Result<Format, Box<Diagnostic>> {
        let implied = match self {
            Self::File(path) => Format::of(path),
            Self::Url(url) => url.split(['?', '#']).next().and_then(Format::of),
            Self::Stdin | Self::Text(_) => Some(Format::Bund),
            Self::Image(_) => Some(Format::Bin),
        };
        chosen.or(implied).ok_or_else(|| {
            let names = Format::names().collect::<Vec<_>>().join(", ");
            let message = format!("the extension of {} does not say which machine it is for", self.name());
            Box::new(Diagnostic::error("usage", message).help(format!("add --format with one of: {names}")))
        })
    }

    /// The same as [`Origin::read`], but a file that is known to pass `memory` is left unread.
    pub fn read_within(&self, host: &mut System, memory: u64) -> Result<Vec<u8>, HostError> {
        if let Self::File(path) = self
            && path.metadata().is_ok_and(|file| file.len() > memory && file.len() <= MAX_PROGRAM_BYTES)
        {
            return Err(Limit::Memory.into());
        }
        self.read(host)
    }

    /// The program's bytes. The host's interrupt cuts any wait for them short.
    pub fn read(&self, host: &mut System) -> Result<Vec<u8>, HostError> {
        match self.clone() {
            Self::File(path) if is_quick_to_read(&path) => Ok(read_file(&path)?),
            Self::File(path) => Ok(wait::on_thread(host.interrupt(), move || read_file(&path))??),
            Self::Stdin => read_input(host),
            #[cfg(feature = "http")]
            Self::Url(url) => Ok(wait::on_thread(host.interrupt(), move || crate::http::download(&url))??),
            #[cfg(not(feature = "http"))]
            Self::Url(_) => Err(HostError::Failed("this tercet was built without the `http` feature".into())),
            Self::Text(text) => Ok(text.into_bytes()),
            Self::Image(bytes) => Ok(bytes),
        }
    }
}

/// A large file is not, and even opening a named pipe blocks.
fn is_quick_to_read(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.is_file() && file.len() <= 16 << 20)
}

fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let size = file.metadata()?.len();
    read_program(file, size)
}

fn read_input(host: &mut System) -> Result<Vec<u8>, HostError> {
    let mut bytes = Vec::new();
    loop {
        let piece = host.call(Request::Read)?.bytes()?;
        if piece.is_empty() {
            return Ok(bytes);
        }
        check_size((bytes.len() + piece.len()) as u64)?;
        bytes.extend(piece);
    }
}

/// Reads to the end, unless the `announced` size or the real one is more than a program may have.
pub fn read_program(reader: impl Read, announced: u64) -> io::Result<Vec<u8>> {
    check_size(announced)?;
    let mut bytes = Vec::with_capacity(announced as usize);
    reader.take(MAX_PROGRAM_BYTES + 1).read_to_end(&mut bytes)?;
    check_size(bytes.len() as u64)?;
    Ok(bytes)
}

fn check_size(size: u64) -> io::Result<()> {
    if size > MAX_PROGRAM_BYTES {
        return Err(io::Error::other(format!("a program may be at most {} MiB", MAX_PROGRAM_BYTES >> 20)));
    }
    Ok(())
}
