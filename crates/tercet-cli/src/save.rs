//! The files that commands write.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tercet::Diagnostic;

use crate::console::Console;
use crate::error_log::Stage;
use crate::exit::Exit;

/// Writes a file, or reports why not.
pub fn save(console: &mut Console, path: &Path, bytes: &[u8]) -> Result<(), Exit> {
    write_whole(path, bytes).map_err(|error| unwritten(console, path, &error))
}

/// Reports why `path` could not be written.
pub fn unwritten(console: &mut Console, path: &Path, error: &io::Error) -> Exit {
    let message = format!("cannot write {}: {error}", path.display());
    console.report(Stage::Environment, &Diagnostic::error("io", message));
    Exit::FAULT
}

/// Where `path` leads, as far as that can be told.
pub fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// Makes the file appear whole or not at all.
fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let earlier = path.metadata().ok();
    // A device or a pipe is written to, not replaced.
    if earlier.as_ref().is_some_and(|earlier| !earlier.is_file()) {
        return std::fs::write(path, bytes);
    }
    let path = resolve(path);
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |name| std::fs::File::create_new(name))?;
    if let Some(earlier) = earlier {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.write_all(bytes)?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
