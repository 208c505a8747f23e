//! `tercet octopus`, and the files that a run of Octopus writes.

use super::*;

#[test]
fn a_wrong_command_line_gives_no_report() {
    let too_many = ["0"; 257];
    for words in [&too_many[..], &["-1"], &["+1"], &["0x"], &["0x100"], &["--text", "257"]] {
        run(&[&["octopus"], words].concat()).code(2).stdout("");
    }
    run(&[&["octopus", "--wait", "0"], &too_many[1..]].concat()).code(4);
}

#[test]
fn the_sound_is_written_after_a_fault() {
    let folder = folder_with(&[("main.oct", "nop\ndivi 0, r1")]);
    let run = run_in(&folder, &["run", "--wav", "out.wav", "main.oct"]).code(1);
    assert_has(stderr(&run), &["Division by zero", "main.oct:2:1", "0x01"]);
    assert_eq!(fs::read(folder.path().join("out.wav")).unwrap().len(), 44 + 2 * 8820);
}

#[test]
fn a_sound_that_cannot_be_written_is_an_error() {
    let folder = folder_with(&[("main.oct", "nop")]);
    assert_has(
        stderr(&run_in(&folder, &["run", "--wav", "no/out.wav", "main.oct"]).code(1)),
        &["no/out.wav"],
    );
    run_in(&folder, &["run", "--wav", "out.wav", "-e", "1"]).code(2);
    run_in(&folder, &["octopus", "--wav", "main.oct"]).code(2);
    assert_eq!(fs::read(folder.path().join("main.oct")).unwrap(), b"nop");
}

#[test]
fn the_trace_has_each_instruction_and_event_once() {
    let folder = folder_with(&[("main.oct", "out r0, [19]")]);
    let trace = "00: out r0, [ 19 ]\n    * print \"0\"\n02: hlt\n";
    run_in(&folder, &["run", "--trace", "main.oct"]).success().stdout("0").stderr(trace);
}

#[cfg(unix)]
#[test]
fn a_trace_or_an_error_starts_its_own_line_where_the_streams_meet() {
    let folder = folder_with(&[("main.oct", "out r0, [19]\ndivi 0, r0")]);
    let merged = |arguments: &[&str]| {
        let (path, mut command) = (folder.path().join("merged"), tercet(arguments));
        let file = fs::File::create(&path).unwrap();
        command.current_dir(&folder).stdout(file.try_clone().unwrap()).stderr(file).status().unwrap();
        fs::read_to_string(path).unwrap()
    };
    assert_has(&merged(&["run", "--trace", "main.oct"]), &["[ 19 ]\n0\n    * print \"0\"\n02: divi"]);
    assert!(merged(&["run", "main.oct"]).starts_with("0\nerror[division]"));
    assert!(stderr(&run_in(&folder, &["run", "main.oct"]).stdout("0")).starts_with("error[division]"));
}
