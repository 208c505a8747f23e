//! `json.path`.

use crate::{check, run};

#[test]
fn each_selector_finds_its_nodes() {
    let document = r#"{"l":[0,1,2,3,4],"o":[{"n":1,"s":"ab"},{"n":2.5,"s":"b","z":null},{"t":[{"n":3}]}]}"#;
    for (path, expected) in [
        ("$.l[-1,0,9]", "[4,0]"),
        ("$.l[1:-1]", "[1,2,3]"),
        ("$.l[::-2]", "[4,2,0]"),
        ("$.l[9:2:-1]", "[4,3]"),
        ("$.l[::0]", "[]"),
        ("$..n", "[1,2.5,3]"),
        ("$.o[0].*", r#"[1,"ab"]"#),
        ("$.o[?@.z].n", "[2.5]"),
        ("$.o[?@.z == null].n", "[2.5]"),
        ("$.o[?@.n >= 1.0 && !(@.n > $.l[2])].n", "[1]"),
        ("$.o[?@.s < 1 || @.n == @.none].t[0].n", "[3]"),
        (r#"$.o[?match(@.s, "b")].n"#, "[2.5]"),
        (r#"$.o[?search(@.s, "b")].n"#, "[1,2.5]"),
        (r#"$.o[?search(@.s, "[")]"#, "[]"),
        ("$.o[?length(@.s) == 2 && count(@.*) == 2].n", "[1]"),
        ("$.o[?value(@..n) == 3].t", r#"[[{"n":3}]]"#),
        ("l", "<value>"),
        ("$.none[?length(@)]", "<value>"),
        ("$.none[?length(@.*) == 1]", "<value>"),
    ] {
        assert_eq!(run(&format!("'{path}' '{document}' json json.path print")), expected, "{path}");
    }
}

#[test]
fn a_query_stays_within_the_limits() {
    let nest = |times| format!("list {times} {{ drop list swap append }} times");
    let doubling =
        format!("[ ] dict :memory 99999 set {{ '${}' {} json.path }} isolate", "[0,0]".repeat(60), nest(60));
    check(&[
        (&format!("'$..*' {} json.path len print", nest(999)), "999"),
        (&format!("'$' {} json.path", nest(1000)), "<value>"),
        (&format!("{doubling} drop :kind get print"), "memory"),
        (&format!("'$[?{}' list json.path", "length(@[?".repeat(40)), "<value>"),
        (&format!("'${}{}' list json.path print", "[?@".repeat(128), "]".repeat(128)), "[]"),
    ]);
}
