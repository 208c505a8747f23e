//! The programs that the documents show.

use tercet_bund::{Options, Program, Vm};
use tercet_core::Source;
use tercet_core::host::Capture;

use crate::{check, finish, observe};

macro_rules! document {
    ($path:literal) => {
        include_str!(concat!("../../../../", $path))
    };
}

#[test]
fn each_snippet_prints_what_its_comments_say() {
    let snippets: Vec<_> = document!("docs/bund.md").split("```bund").skip(1).collect();
    assert!(!snippets.is_empty());
    for (source, _) in snippets.into_iter().filter_map(|rest| rest.split_once("```")) {
        let said: Vec<_> = source.lines().filter_map(|line| Some(line.split_once("// ")?.1)).collect();
        check(&[(source, &said.join(" "))]);
    }
}

#[test]
fn the_examples_run() {
    let primes = "There are 78498 primes below 1000000. The first are 2, 3, 5, 7, 11. \
                  The last are 999953, 999959, 999961, 999979, 999983.";
    check(&[
        (document!("examples/bund/hello.bund"), "Hello, world!"),
        (document!("examples/bund/primes.bund"), primes),
    ]);

    let requests = document!("examples/bund/requests.ndjson").as_bytes();
    assert_eq!(
        observe(document!("examples/bund/slow-requests.bund"), requests, Options::default()),
        r#"{"path":"/search","status":200,"user":"zoë"} {"path":"/cart","status":503,"user":"nobody"}"#
    );

    let hello = Program::from_json(Source::new("hello", document!("examples/bund/hello.json"))).unwrap();
    let mut host = Capture::default();
    finish(&mut Vm::new(&hello, Options::default()), &mut host).unwrap();
    assert_eq!(host.output, b"Hello, world!\n");
}
