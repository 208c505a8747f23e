//! Which programs run, on what input, and against what.

use std::path::{Path, PathBuf};

use tercet::{Diagnostic, Format};
use walkdir::{DirEntry, WalkDir};

use crate::origin::Origin;

/// One run of one program.
#[derive(Clone)]
pub struct Case {
    pub program: PathBuf,
    /// Or why the path cannot be read.
    pub format: Result<Format, String>,
    pub input: Option<PathBuf>,
    /// Without it, the program is a BUND test file.
    pub expected: Option<PathBuf>,
}

/// The cases of each path in turn, those of a folder in sorted order. `format` is for paths that are files.
pub fn find_cases(
    paths: &[PathBuf],
    format: Option<Format>,
    expect: Option<&Path>,
    mut warn: impl FnMut(Diagnostic),
) -> Result<Vec<Case>, Box<Diagnostic>> {
    let shared = expect.map(expected_outputs).transpose()?;
    let mut cases = Vec::new();
    for root in paths {
        for entry in walk(root) {
            let (program, format) = match entry {
                Err(error) => (error.path().unwrap_or(root).to_owned(), Err(cause(&error))),
                Ok(entry) if entry.path().is_dir() => continue,
                Ok(entry) if entry.depth() == 0 => {
                    (entry.into_path(), Ok(Origin::File(root.clone()).format(format)?))
                }
                Ok(entry) => match Format::of(entry.path()) {
                    Some(format)
                        if format == Format::Bund
                            || shared.is_some()
                            || beside(entry.path(), "out").is_some() =>
                    {
                        (entry.into_path(), Ok(format))
                    }
                    // Else a student who gave a file the wrong name would just be missing.
                    None if shared.is_some() && might_be_a_program(&entry, root) => {
                        let message =
                            format!("{} is not graded: no machine has its extension", name(entry.path()));
                        warn(Diagnostic::error("test", message).help("if it is a program, rename it"));
                        continue;
                    }
                    _ => continue,
                },
            };
            let case =
                Case { input: beside(&program, "in"), expected: beside(&program, "out"), program, format };
            match &shared {
                None => cases.push(case),
                Some(outputs) => cases.extend(outputs.iter().map(|output| Case {
                    input: beside(output, "in"),
                    expected: Some(output.clone()),
                    ..case.clone()
                })),
            }
        }
    }
    Ok(cases)
}

/// All under `root` in sorted order, but for the `._NAME` in which macOS keeps the attributes of a file.
fn walk(root: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
    let is_attributes = |entry: &DirEntry| entry.file_name().as_encoded_bytes().starts_with(b"._");
    WalkDir::new(root)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| entry.depth() == 0 || !is_attributes(entry))
}

/// Whether `entry` is neither hidden nor part of a case.
fn might_be_a_program(entry: &DirEntry, root: &Path) -> bool {
    let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
    let is_hidden = path.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden && !has_extension(path, "in") && !has_extension(path, "out")
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Every `.out` under the folder of `--expect`.
fn expected_outputs(folder: &Path) -> Result<Vec<PathBuf>, Box<Diagnostic>> {
    let misuse = |message: String| {
        let help = "give --expect a folder with NAME.out, and NAME.in if there is input, for each case";
        Box::new(Diagnostic::error("usage", message).help(help))
    };
    let mut outputs = Vec::new();
    for entry in walk(folder) {
        let path = entry.map_err(|error| misuse(error.to_string()))?.into_path();
        let is = |extension| !path.is_dir() && has_extension(&path, extension);
        if is("in") && beside(&path, "out").is_none() {
            return Err(misuse(format!("{} has no .out file beside it", name(&path))));
        } else if is("out") {
            outputs.push(path);
        }
    }
    if outputs.is_empty() { Err(misuse(format!("{} holds no .out file", name(folder)))) } else { Ok(outputs) }
}

/// The file of the same stem with this extension, in small letters or capitals.
fn beside(path: &Path, extension: &str) -> Option<PathBuf> {
    [extension, &extension.to_uppercase()]
        .map(|extension| path.with_extension(extension))
        .into_iter()
        .find(|path| path.is_file())
}

fn cause(error: &walkdir::Error) -> String {
    error.io_error().map_or_else(|| error.to_string(), ToString::to_string)
}

/// What reports call a file.
pub fn name(path: &Path) -> String {
    Origin::File(path.into()).name()
}
