//! Runs the cases under `conformance/` against the binary. That folder's README gives their format.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use libtest_mimic::{Arguments, Failed, Trial};
use serde::Deserialize;

/// Only a case that hangs takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Deserialize)]
struct Topic {
    case: Vec<Case>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    origin: String,
    args: Vec<String>,
    files: BTreeMap<String, String>,
    hex: BTreeMap<String, String>,
    stdin: String,
    exit: i32,
    stdout: Option<String>,
    stdout_has: Vec<String>,
    stderr_has: Vec<String>,
    file_hex: BTreeMap<String, String>,
    file_has: BTreeMap<String, Vec<String>>,
}

impl Case {
    fn check(&self) -> Result<(), Failed> {
        for jit in ["off", "always"] {
            let faults = self.faults_in(self.folder()?.path(), &self.args, jit)?.join("\n");
            if !faults.is_empty() {
                return Err(format!("{} case, --jit {jit}:\n{faults}", self.origin).into());
            }
        }
        self.check_tools()
    }

    /// A BUND program that runs well passes `check`, and does the same from its binary form.
    fn check_tools(&self) -> Result<(), Failed> {
        let is_bund = |name: &&String| name.ends_with(".bund") || name.ends_with(".json");
        let runs_well = self.exit == 0 && self.args.first().is_some_and(|command| command == "run");
        let Some(file) = self.args.get(1).filter(is_bund).filter(|_| runs_well) else { return Ok(()) };
        let (folder, binary) =
            (self.folder()?, Path::new(file).with_extension("bundc").display().to_string());
        for command in ["check", "asm"] {
            let done = assert_cmd::Command::new(env!("CARGO_BIN_EXE_tercet"))
                .args([command, file])
                .current_dir(&folder)
                .timeout(PATIENCE)
                .ok();
            done.map_err(|refusal| format!("`{command}` refuses it: {refusal}"))?;
        }
        let faults =
            self.faults_in(folder.path(), &[&["run".to_owned(), binary], &self.args[2..]].concat(), "auto")?;
        if faults.is_empty() { Ok(()) } else { Err(format!("as .bundc:\n{}", faults.join("\n")).into()) }
    }

    /// A new folder with the files of the case.
    fn folder(&self) -> Result<tempfile::TempDir, Failed> {
        let folder = tempfile::tempdir()?;
        let texts = self.files.iter().map(|(name, text)| (name, text.clone().into_bytes()));
        for (name, content) in texts.chain(self.hex.iter().map(|(name, hex)| (name, bytes(hex)))) {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().ok_or("a file needs a name")?)?;
            fs::write(path, content)?;
        }
        Ok(folder)
    }

    /// Every way in which one run differs from the case.
    fn faults_in(&self, folder: &Path, args: &[String], jit: &str) -> Result<Vec<String>, Failed> {
        let run = assert_cmd::Command::new(env!("CARGO_BIN_EXE_tercet"))
            .args(args)
            .current_dir(folder)
            .env("TERCET_JIT", jit)
            .env("NO_COLOR", "1")
            .env_remove("BUND_LOG_LEVEL")
            .write_stdin(self.stdin.clone())
            .timeout(PATIENCE)
            .output()?;
        let (stdout, stderr) = (String::from_utf8_lossy(&run.stdout), String::from_utf8_lossy(&run.stderr));

        let mut faults = Vec::new();
        if run.status.code() != Some(self.exit) {
            faults.push(format!("{}, wanted {}:\n{stderr:.2000}", run.status, self.exit));
        }
        if let Some(wanted) = self.stdout.as_ref().filter(|wanted| !lines(wanted).eq(lines(&stdout))) {
            faults.push(format!("printed:\n{stdout:.2000}\nwanted:\n{wanted:.2000}"));
        }
        faults.extend(missing("stdout", &stdout, &self.stdout_has));
        faults.extend(missing("stderr", &stderr, &self.stderr_has));
        let written = |name: &str| fs::read(folder.join(name)).map_err(|error| format!("{name}: {error}"));
        for (name, hex) in &self.file_hex {
            if written(name)? != bytes(hex) {
                faults.push(format!("{name} has other bytes"));
            }
        }
        for (name, pieces) in &self.file_has {
            faults.extend(missing(name, &String::from_utf8_lossy(&written(name)?), pieces));
        }
        Ok(faults)
    }
}

fn bytes(hex: &str) -> Vec<u8> {
    let digits: String = hex.split_whitespace().collect();
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).expect("hexadecimal digits");
    (0..digits.len()).step_by(2).map(byte).collect()
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.trim_end().split('\n').map(str::trim_end)
}

fn missing(what: &str, text: &str, pieces: &[String]) -> Vec<String> {
    let lower = text.to_lowercase();
    let absent = pieces.iter().filter(|piece| !lower.contains(&piece.to_lowercase()));
    absent.map(|piece| format!("{what} lacks {piece:?}:\n{text:.2000}")).collect()
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Every case, labelled `folder/file/name`.
fn cases(root: &Path) -> Vec<(String, Case)> {
    let stem = |path: &Path| path.file_stem().unwrap().display().to_string();
    let mut cases = Vec::new();
    for folder in entries(root).into_iter().filter(|path| path.is_dir()) {
        for file in entries(&folder) {
            let topic: Topic = toml::from_str(&fs::read_to_string(&file).unwrap())
                .unwrap_or_else(|error| panic!("{}: {error}", file.display()));
            let label = |case: &Case| format!("{}/{}/{}", stem(&folder), stem(&file), case.name);
            cases.extend(topic.case.into_iter().map(|case| (label(&case), case)));
        }
    }
    cases
}

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../conformance");
    let trials = cases(&root).into_iter().map(|(label, case)| Trial::test(label, move || case.check()));
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
