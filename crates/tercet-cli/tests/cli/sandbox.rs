//! What SECURITY.md promises of real memory and real folders.

use std::fs;
use std::os::unix::fs::symlink;

use crate::{assert_has, folder_with, run, run_in, stderr, stdout};

/// Prints the most KiB that the process has held. A debug build maps far more of its own file than a release does,
/// so there those pages count as 12 MiB.
const PRINT_PEAK: &str = if cfg!(debug_assertions) {
    r#""awk '/VmHWM/ { n += $2 } /RssFile/ { n -= $2 } END { print n + 12288 }' /proc/$PPID/status | tr -dc 0-9" sh println"#
} else {
    r#""grep VmHWM /proc/$PPID/status | tr -dc 0-9" sh println"#
};

fn peaks(printed: &str) -> Vec<u64> {
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn values_that_pin_the_allocators_pages_meet_the_memory_limit() {
    // Of each size it keeps one String in 64, so the meter never counts more than half the cap.
    let source = format!(
        "list :> kept 16 :> size 30 {{
            drop list :> dropped
            size 48 + 10000000 / {{
                :> i :x size * 64 i % 0 == {{ kept swap append := kept }} {{ dropped swap append := dropped }} if.else
            }} times
            4 size / size + := size  {PRINT_PEAK}
        }} times kept"
    );
    let ended = run(&["run", "--allow-run", "--memory", "32MiB", "-e", &source]).code(4);
    assert_has(stderr(&ended), &["memory"]);
    assert!(peaks(stdout(&ended)).last().unwrap() < &((48 + 40) << 10));
}

#[test]
fn a_huge_value_grows_in_place() {
    let source = format!(":y :x 120000000 * + {PRINT_PEAK}");
    let ended = run(&["run", "--allow-run", "--memory", "128MiB", "-e", &source]).success();
    assert!(peaks(stdout(&ended))[0] < (192 + 40) << 10);
}

#[test]
fn memory_levels_off_over_many_redefinitions() {
    let source = format!(
        "2 {{ drop 20000 {{ :> i
            '+ }} register' i ':f {{ ' + '  ' swap + + bund.eval
            0 100 i % 0 == {{ 300 {{ drop f }} times }} if f drop
        }} times {PRINT_PEAK} }} times"
    );
    let ended = run(&["run", "--allow-run", "--memory", "1MiB", "-e", &source]).success();
    let [first, second] = peaks(stdout(&ended))[..] else { panic!("{ended}") };
    assert!(second < first + 2048, "{first} KiB, and then {second}");
}

#[test]
fn no_word_leaves_a_granted_folder() {
    let folder = folder_with(&[("secret", "1"), ("box/own", "1"), ("box2/secret", "1")]);
    let path = |name: &str| folder.path().join(name);
    for (target, link) in [("../secret", "box/out"), ("../new", "box/dangling"), ("..", "box/up")] {
        symlink(target, path(link)).unwrap();
    }
    let absolute = path("secret").display().to_string();
    let outside = ["box/../secret", "box2/secret", "box/out", "box/dangling", "box/up/secret", &absolute];
    for word in ["file", "io.textfile", "fs.is_file", "csv !", "use", "bund.eval-file", ":2 swap file.write"]
    {
        let source = format!(
            "args {{ :> path {{ path {word} }} try {{ :done }} {{ :kind get }} if.else println }} loop"
        );
        let grants =
            ["run", "--allow-read", "box", "--allow-write", "box", "-e", &source, "--", "box/up/box/own"];
        run_in(&folder, &[&grants[..], &outside].concat())
            .success()
            .stdout(format!("done\n{}", "denied\n".repeat(outside.len())));
    }
    assert_eq!(["secret", "box2/secret"].map(|name| fs::read_to_string(path(name)).unwrap()), ["1", "1"]);
    assert!(!path("new").exists());
}
