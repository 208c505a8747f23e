//! Calls, and the data that goes in and out.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tercet::{Cause, Config, Limit, Program};

use crate::{sandbox, start};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(f32),
    Line(i8, u64),
    Box { wide: bool },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Drawing {
    a_name_too_long_to_lie_inline: String,
    shapes: Vec<Shape>,
    layers: BTreeMap<i32, Option<char>>,
    origin: (i128, ()),
}

#[derive(Debug, Serialize, Deserialize)]
struct Tree(Vec<Tree>);

#[test]
fn data_comes_back_as_it_went_in() {
    let drawing = Drawing {
        a_name_too_long_to_lie_inline: "é".repeat(40),
        shapes: vec![Shape::Point, Shape::Circle(0.1), Shape::Line(-1, 2), Shape::Box { wide: true }],
        layers: (0..40).map(|layer| (layer, (layer > 3).then_some('€'))).collect(),
        origin: (-5, ()),
    };
    let mut sandbox = sandbox(":same { } register");
    assert_eq!(sandbox.call("same", (&drawing,)), Ok(drawing.clone()));
    let held = sandbox.usage().memory;
    assert_eq!(sandbox.call("same", (1, &drawing)), Ok((1, drawing)));
    assert!(sandbox.usage().memory <= held);
    assert_eq!(sandbox.call("same", ()), Ok(()));
    assert_eq!(sandbox.call("-", (2, 10)), Ok(8));
    assert_eq!(sandbox.call("json.from_value", ([1, 2],)), Ok([1, 2]));
}

#[test]
fn data_that_does_not_fit_says_where() {
    let mut sandbox = sandbox(":same { } register :code { { 1 } } register");
    type Sizes = BTreeMap<String, Vec<u8>>;
    let mut message = |result: fn(&mut tercet::Sandbox) -> tercet::Result<Sizes>| {
        result(&mut sandbox).unwrap_err().to_string()
    };
    assert_eq!(
        message(|it| it.call("same", (BTreeMap::from([("sizes", (1, "two"))]),))),
        "type: the result: `sizes`: item 2: needs u8, but got the String \"two\""
    );
    assert_eq!(
        message(|it| it.call("same", (1, 2))),
        "type: the word left 2 values: needs a map, but got a List"
    );
    assert_eq!(message(|it| it.call("code", ())), "type: the result: needs plain data, but got a Lambda");
    assert_eq!(
        message(|it| it.call("same", (1, u64::MAX))),
        "overflow: an argument: 18446744073709551615 does not fit an Integer"
    );
    assert_eq!(message(|it| it.call("sane", ())), "undefined: there is no word `sane`");
    assert_eq!(sandbox.call::<(u8, u8)>("same", (1, 2, 3)).unwrap_err().kind(), "value");
    assert_eq!(sandbox.call("same", (7,)), Ok(7));
}

#[test]
fn a_bad_argument_does_not_keep_the_program_from_running() {
    let mut sandbox = sandbox(":same { } register");
    assert_eq!(sandbox.call::<u8>("same", (1, u64::MAX)).unwrap_err().kind(), "overflow");
    assert_eq!(sandbox.call("same", (7,)), Ok(7));
}

#[test]
fn nesting_is_limited_even_on_a_small_stack() {
    let convert = || {
        let mut sandbox = sandbox(":nest { [ ] swap { drop :> inner [ inner ] } times } register");
        let deepest: Tree = sandbox.call("nest", (999,)).unwrap();
        assert_eq!(sandbox.call("drop", (&deepest,)), Ok(()));
        assert!(sandbox.call::<Tree>("nest", (1000,)).unwrap_err().message().contains("nesting"));
        let deeper = Tree(vec![deepest]);
        assert!(sandbox.call::<u8>("len", (&deeper,)).unwrap_err().message().contains("nesting"));
        deeper
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(convert).unwrap().join().unwrap();
}

#[test]
fn shared_parts_are_not_copied_without_end() {
    let source = ":double { [ ] swap { drop :> half [ half half ] } times } register";
    let mut sandbox = start(&Config::new().memory(1 << 20), source);
    assert_eq!(sandbox.call::<Tree>("double", (60,)).unwrap_err().limit(), Some(Limit::Memory));
    assert_eq!(sandbox.call::<Tree>("double", (3,)).unwrap().0.len(), 2);
}

#[test]
fn a_call_has_a_stack_of_its_own_and_shares_the_rest() {
    let source =
        ":n 0 var  :next { :n var? 1 + dup :n swap var } register  :away { 1 @other 2 } register  41";
    let mut sandbox = sandbox(source);
    assert_eq!([(); 2].map(|()| sandbox.call("next", ())), [Ok(1), Ok(2)]);
    assert_eq!(sandbox.call::<()>("drop", ()).unwrap_err().kind(), "underflow");
    assert_eq!(sandbox.call("away", ()), Ok(1));
    assert_eq!((sandbox.call("next", ()), sandbox.pop()), (Ok(3), Ok(41)));
}

#[test]
fn errors_have_a_cause_a_place_and_a_chain() {
    let mut sandbox = sandbox(":inner { \"\\u001b[2J\" raise } register\n:outer { inner } register");
    let error = sandbox.call::<()>("outer", ()).unwrap_err();
    assert_eq!(error.to_string(), "<source>:1:22: raise: \\u{1b}[2J");
    let chain: Vec<_> = error.call_chain().map(ToString::to_string).collect();
    assert_eq!(chain, ["<source>:2:10: in `inner`, called from here"]);

    let refused = Program::bund("1 := a  2 := b").unwrap_err();
    assert_eq!((refused.cause(), refused.diagnostics().len()), (Cause::Load, 2));
    assert_eq!(Program::open("missing.bund").unwrap_err().kind(), "io");
    assert_eq!(Program::open("Cargo.toml").unwrap_err().kind(), "format");
    let mut hello = Config::new().start(&Program::open("../../examples/hec/hello.asm").unwrap()).unwrap();
    assert_eq!(hello.call::<()>("main", ()).unwrap_err().kind(), "type");
    assert_eq!(hello.run(), Ok(0));
}
