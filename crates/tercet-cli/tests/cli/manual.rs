//! Follows the README and the tutorials as a reader would, in a folder that holds only `examples`.
//!
//! | block | is |
//! | --- | --- |
//! | with `file=NAME` after its language | saved under that name |
//! | `console` | typed, a `$ ` line at a time. The text under each is its output, and `…` stands for any lines |
//! | `bund` | run. Its comments are its output |
//! | `sh`, `rust` | not run here: `cargo` lines, the commands of the bus (see `bus/map.rs`), and doctests |
//!
//! A command in the prose that names a file must succeed.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::{finish, run, stdout};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

#[test]
fn the_readme() {
    follow("README.md");
}

#[test]
fn the_bund_tutorial() {
    follow("docs/tutorial-bund.md");
}

#[test]
fn the_hec_tutorial() {
    follow("docs/tutorial-hec.md");
}

#[test]
fn the_octopus_tutorial() {
    follow("docs/tutorial-octopus.md");
}

fn follow(page: &str) {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path().join("examples")).unwrap();
    let text = fs::read_to_string(Path::new(ROOT).join(page)).unwrap();
    assert!(text.contains("```console"), "{page} shows no command");
    for (index, block) in text.split("```").enumerate() {
        if index % 2 == 0 {
            let names_a_file = |span: &&str| span.starts_with("tercet ") && span.contains('.');
            for line in block.split('`').skip(1).step_by(2).filter(names_a_file) {
                type_in(&folder, line, "…");
            }
            continue;
        }
        let (kind, body) = block.split_once('\n').unwrap();
        match kind {
            _ if let Some((_, name)) = kind.split_once(" file=") => {
                fs::write(folder.path().join(name), body).unwrap();
            }
            "console" => {
                for entry in body.strip_prefix("$ ").unwrap().split("\n$ ") {
                    let (line, shown) = entry.split_once('\n').unwrap_or((entry, ""));
                    type_in(&folder, line, shown);
                }
            }
            "bund" => {
                let said: Vec<_> = body.lines().filter_map(|line| Some(line.split_once("// ")?.1)).collect();
                assert_eq!(stdout(&run(&["run", "-e", body]).success()).lines().collect::<Vec<_>>(), said);
            }
            "sh" => {
                for line in body.lines() {
                    let is_left = ["cargo ", "tercet agent ", "tercet feed "]
                        .iter()
                        .any(|start| line.starts_with(start));
                    assert!(is_left, "{page}: put `{line}` in a console block, with its output");
                }
            }
            "rust" => {}
            _ => panic!("{page}: nothing checks this block:\n{block}"),
        }
    }
}

/// Runs `line` in a shell. It must print `shown`, and fail just if that has an error.
fn type_in(folder: &TempDir, line: &str, shown: &str) {
    let binaries = Path::new(env!("CARGO_BIN_EXE_tercet")).parent().unwrap();
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("exec 2>&1; {line}")]).current_dir(folder);
    shell.env_clear().env("PATH", format!("{}:/usr/bin:/bin", binaries.display()));
    let run = finish(shell);
    let printed = stdout(&run);
    let [expected, found] = [shown, printed].map(|text| text.lines().map(str::trim_end).collect::<Vec<_>>());
    assert!(fits(&expected, &found), "$ {line}\n{printed}\nbut the page shows:\n{shown}");
    assert_eq!(run.get_output().status.success(), !shown.contains("error["), "the status of `{line}`");
}

fn fits(shown: &[&str], printed: &[&str]) -> bool {
    match shown {
        [] => printed.is_empty(),
        ["…", rest @ ..] => (0..=printed.len()).any(|skipped| fits(rest, &printed[skipped..])),
        [line, rest @ ..] => printed.first() == Some(line) && fits(rest, &printed[1..]),
    }
}
