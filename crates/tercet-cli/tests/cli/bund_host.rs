//! BUND's words for files and commands, on real ones.

use assert_cmd::assert::Assert;

use crate::{assert_has, folder_with, run_in, stderr};

fn table(text: &str, slots: &str) -> Assert {
    let source = format!("'t.csv' csv {slots} :lambda {{ json.dump print }} set !");
    run_in(&folder_with(&[("t.csv", text)]), &["run", "--allow-read", ".", "-e", &source])
}

#[test]
fn a_table_reads_as_spreadsheets_save_it() {
    table("\u{feff}a,b\r\n\"x\r\n\"\"y\"\"\",\r\n-1,1e3", "")
        .success()
        .stdout(r#"["x\r\n\"y\"",null][-1,1000.0]"#);
    table("a§1\r2§inf\r3", ":separator '§' set :column 1 set").success().stdout(r#"["inf",null]"#);
    table("a;b\n", ":separator ',' set :is_header false set").success().stdout(r#"["a;b"]"#);
    table("sep=;\na; b\n  \n1; \"x;y\" ; 2; z\n ", "").success().stdout(r#"[1,"x;y",2," z"]"#);
    table("a, b\n1, true", ":column :b set").success().stdout("[true]");
    table("note\na;b\nc\n", "").success().stdout(r#"["a;b"]["c"]"#);
    table("", "").success().stdout("");
}

#[test]
fn a_table_in_doubt_is_refused() {
    for text in ["a;b\n1,5;2\n", "a\tb\n1\t2\n", "\"a,b\";\"c\"\n"] {
        assert_has(stderr(&table(text, "").code(1).stdout("")), &["line 1", "separator"]);
    }
    assert_has(stderr(&table("Sales\n\na;b\n1,5;2\n", "").code(1).stdout("")), &["line 3", "separator"]);
    assert_has(stderr(&table("a\n\"1\n2\n", "").code(1)), &["line 2", "never closed"]);
    assert_has(stderr(&table("a,b\n", ":column :c set").code(1)), &["key", "a, b"]);
}

#[test]
fn a_hot_word_uses_files_beside_its_own() {
    let folder =
        folder_with(&[("main.bund", "'lib/a.bund' use 0 300 { drop next } times print"), ("b.bund", "2 +")]);
    std::fs::create_dir(folder.path().join("lib")).unwrap();
    std::fs::write(folder.path().join("lib/a.bund"), ":next { 'b.bund' use } register").unwrap();
    std::fs::write(folder.path().join("lib/b.bund"), "1 +").unwrap();
    run_in(&folder, &["run", "--allow-read", ".", "main.bund"]).success().stdout("300");
}

#[test]
fn a_file_is_never_cut_short_or_misread() {
    let folder = folder_with(&[("large", &"x".repeat(3 << 20))]);
    std::fs::write(folder.path().join("latin"), b"a\ncaf\xe9").unwrap();
    let read = |source| run_in(&folder, &["run", "--allow-read", ".", "--memory", "4MiB", "-e", source]);
    assert_has(stderr(&read(":large file").code(4)), &["memory"]);
    assert_has(stderr(&read(":latin file").code(1)), &["value", "line 2", "UTF-8"]);
    assert_has(stderr(&read(":absent file").code(1)), &["io", "absent"]);
}

#[test]
fn isolate_denies_every_granted_power() {
    let source = "[ { :a file } { :a io.textfile } { :a fs.is_file } { cwd } { :a :a file.write } { :a csv ! }
        { :a url } { :a use } { :a bund.eval-file } { :true sh } { :PATH env.get } ]
        { :> f list dict f isolate drop :context get } map { :isolate swap string.contains } filter len print";
    let grants =
        ["run", "--allow-read", ".", "--allow-write", ".", "--allow-run", "--allow-env", "-e", source];
    run_in(&folder_with(&[("a", "1")]), &grants).success().stdout("11");
}

#[test]
#[cfg(unix)]
fn a_failed_command_is_a_fault() {
    assert_has(
        stderr(&crate::run(&["run", "--allow-run", "-e", "'exit 3' sh"]).code(1)),
        &["io", "status 3"],
    );
}
