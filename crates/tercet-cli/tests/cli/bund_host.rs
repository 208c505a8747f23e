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
fn lines_around_a_table_earn_a_warning_until_a_slot_settles_them() {
    let text = "Sales,,\r\n\r\n,,\r\nname,qty,price\r\npen,2,1.5\r\nTotal,2,\r\n,,\r\n\r\n";
    let advice = ["line 4", "`:skip 2 set`", "line 6", "`:footer 2 set`"];
    assert_has(stderr(&table(text, "").success()), &advice);
    table(text, ":skip 2 set :footer 2 set").success().stdout(r#"["pen",2,1.5]"#).stderr("");
    table(text, ":skip 2 set :footer 0 set :column :QTY set").success().stdout("[2,2,null]").stderr("");
    table(text, ":skip 99 set :footer 99 set").success().stdout("").stderr("");
    assert_has(stderr(&table(text, ":skip -1 set").code(1)), &["skip", "-1"]);
    for plain in ["name\n\"Lee, A\"\n", ",a,b\nx,y,z\n", "a\n1,2\n", "total,b\n", "kind\ntotal\n"] {
        table(plain, "").success().stderr("");
    }
}

#[test]
fn a_header_may_differ_in_case_if_no_other_does() {
    table("a,A\n1,2", ":column :A set").success().stdout("[2]");
    assert_has(stderr(&table("Ab,aB\n1,2", ":column :ab set").code(1)), &["key", "Ab, aB"]);
}

#[test]
fn a_text_file_reads_alike_however_it_was_saved() {
    let (folder, long) = (folder_with(&[]), "é語😀".repeat(30_000));
    let read = |bytes: Vec<u8>| {
        std::fs::write(folder.path().join("t"), bytes).unwrap();
        run_in(&folder, &["run", "--allow-read", ".", "-e", ":t io.textfile json.dump print"])
    };
    for (first, end) in [("a", "\n"), ("a", "\r"), (&long, "\r\n")] {
        let text = format!("\u{feff}{first}{end}{end} b {end}");
        for bytes in [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()] {
            read(bytes).success().stdout(format!(r#"["{first}",""," b "]"#));
        }
    }
    read(b"a\rb\nc\r".into()).success().stdout(r#"["a\rb","c\r"]"#);
    let damaged = [format!("\u{fffd}\n{long}\n").as_bytes(), b"caf\xe9"].concat();
    assert_has(stderr(&read(damaged).code(1)), &["line 3", "UTF-8"]);
}

#[test]
fn a_fault_names_the_file_at_the_end_of_a_long_path() {
    let source = format!("'{}missing.txt' file", "./".repeat(40));
    let failed = run_in(&folder_with(&[]), &["run", "--allow-read", ".", "-e", &source]).code(1);
    assert_has(stderr(&failed).lines().next().unwrap(), &["missing.txt"]);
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
