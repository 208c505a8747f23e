//! Completions and manual pages.

use std::fs;

use crate::{assert_has, folder_with, run, run_in, stderr, stdout};

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_has(stdout(&run(&["completions", shell]).success()), &["disasm", "max-output"]);
    }
    assert_has(stderr(&run(&["completions", "csh"]).code(2)), &["bash"]);
}

#[test]
#[cfg(target_os = "linux")]
fn bash_loads_the_completions_and_completes_an_option() {
    let folder = folder_with(&[("script", stdout(&run(&["completions", "bash"])))]);
    let typed = r#"source ./script; COMP_WORDS=(tercet run --max); COMP_CWORD=2
        _tercet tercet --max run; echo "${COMPREPLY[@]}""#;
    let mut bash = std::process::Command::new("bash");
    bash.args(["--norc", "-c", typed]).current_dir(&folder);
    crate::finish(bash).success().stdout("--max-output\n");
}

#[test]
fn there_is_a_manual_page_for_each_command() {
    let folder = folder_with(&[("file", "")]);
    run_in(&folder, &["man", "man/man1"]).success();
    let page = |name| fs::read_to_string(folder.path().join("man/man1").join(name)).unwrap();
    assert_has(&page("tercet.1"), &[".TH tercet 1", r"tercet\-run(1)"]);
    assert_has(&page("tercet-run.1"), &[r"\-\-fuel", ".nf\nExamples:\n  tercet run hello.bund"]);
    assert_has(stderr(&run_in(&folder, &["man", "file"]).code(1)), &["cannot write file"]);
}
