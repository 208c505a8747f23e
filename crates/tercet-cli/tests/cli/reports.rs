//! The error log, the debug log, traces, statistics and status tables.

use std::fs;

use tempfile::TempDir;

use crate::{
    HELLO_JSON, assert_has, assert_steers_no_terminal, finish, folder_with, run, run_in, stderr, tercet,
};

/// The stage and content of each message of `log.xml`, as an XML parser reads them.
fn logged(folder: &TempDir) -> Vec<(String, String)> {
    let text = fs::read_to_string(folder.path().join("log.xml")).unwrap();
    let document = roxmltree::Document::parse(&text).unwrap();
    assert!(document.root_element().has_tag_name("ERRORS"));
    let messages = document.root_element().children().filter(|node| node.has_tag_name("Message"));
    let field = |message: roxmltree::Node, tag| {
        message.children().find(|node| node.has_tag_name(tag)).unwrap().text().unwrap().to_owned()
    };
    messages.map(|message| (field(message, "stage"), field(message, "content"))).collect()
}

#[test]
fn a_clean_run_replaces_the_log_with_an_empty_one() {
    let folder = folder_with(&[("log.xml", &"stale".repeat(100))]);
    run_in(&folder, &["run", "--error-log", "log.xml", "-e", "1"]).success();
    assert_eq!(logged(&folder), []);
}

#[test]
fn the_log_names_the_stage_of_an_error() {
    let runs: &[(&[&str], &str, &str)] = &[
        (&["--fast"], "command line", "--fast"),
        (&["notes.txt"], "command line", "notes.txt"),
        (&["absent.bund"], "environment", "absent.bund"),
        (&["-e", "1 {"], "verification", "<eval>:1:"),
        (&["-e", "drop"], "execution", "underflow"),
        (&["--fuel", "9", "-e", "{ true } for"], "execution", "fuel"),
    ];
    for (arguments, stage, content) in runs {
        let folder = folder_with(&[]);
        run_in(&folder, &[&["run", "--error-log", "log.xml"], *arguments].concat()).failure();
        let [message] = &logged(&folder)[..] else { panic!("{arguments:?} must log one message") };
        assert_eq!(message.0, *stage);
        assert_has(&message.1, &[content]);
    }
}

#[test]
fn hostile_text_stays_text() {
    let folder = folder_with(&[]);
    let name = "</content>&]]>\u{1b}[2J\u{1}\u{ffff}\u{202e}.bund";
    let refused = run_in(&folder, &["-d", "run", "--error-log", "log.xml", name]).code(3);
    assert_steers_no_terminal(stderr(&refused));
    assert_has(&logged(&folder)[0].1, &[r"</content>&]]>\x1B[2J\x01\xEF\xBF\xBF\xE2\x80\xAE.bund"]);
}

#[test]
fn each_log_level_adds_messages() {
    let stages = |level| {
        let folder = folder_with(&[]);
        run_in(&folder, &["vm", "--error-log=log.xml", "--log-level", level, "--eval", HELLO_JSON]).success();
        logged(&folder).into_iter().map(|(stage, _)| stage).collect::<Vec<_>>()
    };
    assert_eq!(stages("info"), ["command line", "environment", "verification", "execution"]);
    assert_eq!(stages("debug").len(), 4 + 1);
    assert_eq!(stages("trace").len(), 4 + 1 + 2);
}

#[test]
#[cfg(unix)]
fn the_log_is_well_formed_while_the_run_goes_on() {
    use rustix::process::Signal;
    let folder = folder_with(&[]);
    let source = "5000 { drop } times \"ready\" println { true } for";
    let mut command = tercet(&["run", "--error-log", "log.xml", "--log-level", "trace", "-e", source]);
    let mut process = crate::streams::Process::start(command.current_dir(&folder));
    process.expect_line("ready");
    process.signal(Signal::STOP);
    process.await_stop();
    assert!(logged(&folder).len() > 1000);
}

#[test]
fn a_log_that_cannot_be_made_is_a_warning() {
    let folder = folder_with(&[("main.bund", "1 println")]);
    for log in ["no/folder/log.xml", "main.bund"] {
        let warned = run_in(&folder, &["run", "--error-log", log, "main.bund"]).success().stdout("1\n");
        assert_has(stderr(&warned), &["warning", log]);
    }
}

#[test]
fn each_d_adds_a_level_and_the_environment_overrides_them() {
    let levels = |option, variable| {
        let mut command = tercet(&[option, "vm", "--eval", HELLO_JSON]);
        command.env("BUND_LOG_LEVEL", variable);
        let logged = finish(command).success().stdout("hello\n");
        ["INFO", "DEBUG", "TRACE"].map(|level| stderr(&logged).contains(level))
    };
    assert_eq!(levels("-d", ""), [true, false, false]);
    assert_eq!(levels("-dd", ""), [true, true, false]);
    assert_eq!(levels("-ddd", ""), [true, true, true]);
    assert_eq!(levels("-ddd", "error"), [false, false, false]);
    assert_eq!(levels("-d", "trace"), [true, true, true]);
}

#[test]
fn a_trace_has_a_line_for_each_instruction() {
    let traced = run(&["run", "--trace", "-e", "1 2 swap\nprintln"]).success().stdout("1\n");
    let places: Vec<_> = stderr(&traced).lines().map(|line| line.split_once(' ').unwrap().0).collect();
    assert_eq!(places, ["<eval>:1:1:", "<eval>:1:3:", "<eval>:1:5:", "<eval>:2:1:"]);
}

#[test]
fn statistics_follow_a_limit_too() {
    let stopped = run(&["run", "--stats", "--jit", "off", "--fuel", "1000", "-e", "{ true } for"]).code(4);
    assert_has(stderr(&stopped), &["fuel         1000\n", " 0.0% of the fuel", "peak memory", "nothing"]);
}

#[test]
fn the_status_tables_show_the_machine_as_a_fault_left_it() {
    let program = r#"{"type": "STRING", "value": "\u009b2J"} {"type": "CALL", "value": "later"}
        {"type": "CALL", "value": "swap"}"#;
    let faulted = run(&["vm", "--vmstatus-at-exit", "--eval", program]).code(1);
    let tables = str::from_utf8(&faulted.get_output().stdout).unwrap();
    assert_steers_no_terminal(tables);
    assert_has(tables, &["│ Message                             ┆ VM exiting │", "┆ CALL swap ", "│ main "]);
    let last = "
╭────────────────────────╮
│ Elements in call stack │
├╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌┤
│ CALL later             │
╰────────────────────────╯
";
    assert!(tables.ends_with(last), "{tables}");
}
