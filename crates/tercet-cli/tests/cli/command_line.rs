//! Options, sources and formats.

use std::fs::File;

use crate::{
    HELLO_JSON, assert_has, assert_steers_no_terminal, finish, folder_with, run, run_in, stderr, tercet,
};

#[test]
fn a_wrong_command_line_is_status_2_and_names_the_cause() {
    let lines: &[(&[&str], &str)] = &[
        (&[], "Usage"),
        (&["walk"], "walk"),
        (&["run"], "SOURCE"),
        (&["run", "a.bund", "-e", "1"], "cannot be used"),
        (&["run", "a.bund", "extra"], "extra"),
        (&["run", "notes.txt"], "--format"),
        (&["run", "--format", "lisp", "-"], "bund, json"),
        (&["run", "--fuel", "many", "-e", "1"], "--fuel"),
        (&["run", "--memory", "16 bits", "-e", "1"], "16MiB"),
        (&["run", "--max-output=-1", "-e", "1"], "16MiB"),
        (&["run", "--timeout", "5", "-e", "1"], "unit"),
        (&["run", "--jit", "maybe", "-e", "1"], "always"),
        (&["run", "--allow-read", "no/such/folder", "-e", "1"], "no such folder"),
        (&["run", "--allow-net", "localhost", "-e", "1"], "port"),
        (&["run", "--\u{1b}[2J"], "unexpected"),
        (&["check"], "SOURCE"),
        (&["vm", "--stdin", "--none"], "cannot be used"),
        (&["vm", "--none", "--instruction-type", "xml"], "json"),
    ];
    for (arguments, cause) in lines {
        let refused = run(arguments).code(2).stdout("");
        assert_has(stderr(&refused), &[cause]);
        assert_steers_no_terminal(stderr(&refused));
    }
}

#[test]
fn a_command_line_in_the_manner_of_awk_gets_a_tip() {
    let folder = folder_with(&[("a.bund", "1"), ("log", "")]);
    let lines: &[(&[&str], &str)] = &[
        (&["a.bund"], "`tercet run`"),
        (&["-e", "1"], "`tercet run`"),
        (&["run", "a.bund", "log"], "`< log`"),
        (&["run", "-e", "1", "log"], "`< log`"),
        (&["run", "a.bund", "7"], "after `--`"),
    ];
    for (arguments, tip) in lines {
        assert_has(stderr(&run_in(&folder, arguments).code(2)), &[tip]);
    }
}

#[test]
fn the_version_is_a_result() {
    for word in ["version", "--version"] {
        run(&[word]).success().stderr("").stdout(concat!("tercet ", env!("CARGO_PKG_VERSION"), "\n"));
    }
}

#[test]
fn source_text_may_start_with_a_hyphen() {
    run(&["run", "-e", "-1 println"]).success().stdout("-1\n");
    assert_has(stderr(&run(&["check", "-e", "-1 pritnln"]).code(3)), &["`println`"]);
}

#[test]
fn the_extension_picks_the_format_unless_it_is_given() {
    let folder = folder_with(&[("a.JSONL", HELLO_JSON), ("b.bund", HELLO_JSON)]);
    run_in(&folder, &["run", "a.JSONL"]).success().stdout("hello\n");
    run_in(&folder, &["run", "--format", "JSON", "b.bund"]).success().stdout("hello\n");
}

#[test]
#[cfg(unix)]
fn a_file_url_is_a_path() {
    let folder = folder_with(&[("a b.json", HELLO_JSON)]);
    let url = format!("file://{}/a%20b.json", folder.path().display());
    run(&["vm", "--url", &url]).success().stdout("hello\n");
}

#[test]
fn bus_options_are_accepted_on_either_side_of_vm() {
    let bus = ["--bus", "tcp/127.0.0.1:1", "--disable-multicast-scout", "--set-connect-mode", "-n", "2"];
    let vm = ["vm", "--nocolor", "--eval", HELLO_JSON];
    run(&[&bus[..], &vm].concat()).success().stdout("hello\n");
    run(&[&vm[..], &bus].concat()).success().stdout("hello\n");
}

#[test]
fn the_jit_option_outranks_the_environment() {
    let with_bad_default = |arguments| {
        let mut command = tercet(arguments);
        command.env("TERCET_JIT", "maybe");
        finish(command)
    };
    with_bad_default(&["run", "-e", "1"]).code(2);
    with_bad_default(&["run", "--jit", "off", "-e", "1"]).success();
}

#[test]
fn the_largest_limits_are_no_limits() {
    let most = u64::MAX.to_string();
    let time = format!("{most}s");
    run(&[
        "run",
        "--fuel",
        &most,
        "--memory",
        &most,
        "--max-output",
        &most,
        "--timeout",
        &time,
        "-e",
        "1 println",
    ])
    .success()
    .stdout("1\n");
}

#[test]
fn output_is_cut_at_its_cap() {
    let capped =
        run(&["run", "--max-output", "5", "-e", "{ 123 println true } for"]).code(4).stdout("123\n1");
    assert_has(stderr(&capped), &["--max-output"]);
}

#[test]
fn an_oversized_file_is_refused() {
    let folder = folder_with(&[]);
    File::create(folder.path().join("huge.bund")).unwrap().set_len((256 << 20) + 1).unwrap();
    assert_has(stderr(&run_in(&folder, &["run", "huge.bund"]).code(3)), &["huge.bund", "256 MiB"]);
}

#[test]
fn check_reports_every_fault_of_every_file_and_runs_nothing() {
    let bad = "{\"type\": \"NOPE\"}\n".repeat(30);
    let folder = folder_with(&[("good.json", HELLO_JSON), ("bad.json", &bad)]);
    run_in(&folder, &["check", "good.json"]).success().stdout("");
    let checked = run_in(&folder, &["check", "absent.json", "bad.json", "good.json"]).code(3).stdout("");
    assert_has(stderr(&checked), &["absent.json", "bad.json:1:", "bad.json:30:"]);
    assert_has(stderr(&run_in(&folder, &["run", "bad.json"]).code(3)), &["bad.json:20:", "10 more"]);
}
