//! Downloads.

use std::io;

use crate::origin::read_program;

/// The program at an http or https address. An error status is an error.
pub fn download(url: &str) -> io::Result<Vec<u8>> {
    let body = tercet::host::http_client().get(url).call().map_err(|error| error.into_io())?.into_body();
    let announced = body.content_length().unwrap_or(0);
    read_program(body.into_reader(), announced)
}
