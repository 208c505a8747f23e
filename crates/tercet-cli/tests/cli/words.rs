//! `tercet words`

use crate::{assert_has, run, stderr, stdout};

#[test]
fn the_reference_page_is_current() {
    let page = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/words.md")).unwrap();
    assert!(
        page.lines().eq(stdout(&run(&["words", "--markdown"]).success()).lines()),
        "docs/words.md is stale; run `cargo run -p tercet-cli -- words --markdown > docs/words.md`"
    );
}

#[test]
fn a_word_is_found_by_each_of_its_names() {
    let expected = "\
if  ( b λ -- )
  Runs λ if b is true. A control word.
  aliases: ?true
  . form:  if. ?true. if.in_workbench  takes `b` from the workbench
  example: true { 1 } if false { 2 } if  →  1
";
    for name in ["if", "?true", "if.", "if.in_workbench", "$if"] {
        run(&["words", name]).success().stdout(expected);
    }
    assert_has(stdout(&run(&["words", "format."])), &["takes `template` from the workbench"]);
    for name in ["-", "-->", "->", "-."] {
        assert_has(stdout(&run(&["words", name]).success()), &[name, "example"]);
    }
}

#[test]
fn the_list_has_families_and_effects() {
    assert_has(stdout(&run(&["words"]).success()), &["\nnamed stacks\n", "  string.upper ", "x -- x n"]);
}

#[test]
fn a_family_or_a_prefix_lists_its_words() {
    for name in ["statistics", "stat", "stat."] {
        let listed = run(&["words", name]).success();
        assert_has(stdout(&listed), &["statistics\n", "  stat.median "]);
        assert!(!stdout(&listed).contains("println"));
    }
}

#[test]
fn the_editor_colours_every_control_word() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../editors/vscode/syntaxes/bund.json");
    let grammar = std::fs::read_to_string(path).unwrap().replace('\\', "");
    let list = run(&["words"]);
    let rows = stdout(&list).lines().filter(|row| row.contains("A control word."));
    let names: Vec<_> = rows.map(|row| format!("|{}|", row.split_whitespace().next().unwrap())).collect();
    assert!(names.len() > 20);
    assert_has(&grammar, &Vec::from_iter(names.iter().map(String::as_str)));
}

#[test]
fn an_unknown_word_gets_the_nearest_names() {
    for (name, help) in [("pritnln", "`println`"), ("upper", "`string.upper`"), ("zzzzzz", "lists them all")]
    {
        assert_has(stderr(&run(&["words", name]).code(2).stdout("")), &[help]);
    }
}
