//! Conditionals, classes, queues and patterns at their edges.

use tercet_bund::{Options, Vm};
use tercet_core::host::Capture;

use crate::{check, finish, load};

#[test]
fn conditionals_refuse_what_they_cannot_run() {
    check(&[
        ("? :type :other set !", "<value>"),
        ("? :run 7 set !", "<type>"),
        (
            "?try ! 1 ? :run `println set ! ?try :try `drop set :except { :kind get println } set !",
            "1 underflow",
        ),
        ("?ifthenelse :if { 1 } set !", "<type>"),
        (":if curry !", "<protected>"),
        (":f curry :data [ dup ] set ! f println", "F(dup)"),
        (":a fmt !", "<key>"),
        (r#":a fmt :a "{b}" set :b "{a}" set !"#, "<value>"),
        (r#"7 :a fmt :a "{b}!" set :b "<{c}>" set ! println"#, "<7>!"),
    ]);
}

#[test]
fn classes_may_share_an_ancestor_but_not_be_their_own() {
    check(&[
        (
            ":A class :.super [ :Value :B ] set register :B class :.super [ :A ] set register :A object",
            "<value>",
        ),
        (":A class :.super [ :Value :Value ] set register 1 2 :A object unwrap println", "2"),
        (":A class :.super [ :Missing ] set register :A object", "<undefined>"),
        (":A class :.init { drop 5 } set register :A object type println drop println", "OBJECT 5"),
        ("[ [ 1 ] ] :Intervals object", "<value>"),
        ("3 :overlap [ [ 2 4 ] [ 0 9 ] [ 0 3 ] ] :Intervals object ! println", "0..9"),
        (":Object object unwrap", "<key>"),
    ]);
}

#[test]
fn ancestry_may_be_deep() {
    let chain = ":name { convert.to_string } register :0 class :.super [ :Value ] set register
        20000 { :> i i name :> parent i 1 + name class :.super [ parent ] set register } times";
    check(&[(&format!("{chain} 2 1 :20000 object wrap unwrap println"), "2")]);
}

#[test]
fn isolate_hides_queues_and_undoes_classes() {
    check(&[
        (
            ":q 1 send.quick list dict { :q recv :q 2 send.quick } isolate drop println :q recv println :q recv println",
            "[ NODATA :: ] 1 NODATA",
        ),
        (
            ":A class register list dict { :A ?class :A unregister :B class register } isolate drop println :A ?class println :B ?class println",
            "[ true :: ] true false",
        ),
        ("list dict { args.parse } isolate drop :kind get println", "denied"),
    ]);
}

#[test]
fn a_queue_keeps_its_order_while_it_is_read() {
    check(&[(
        ":q 1 send.quick :q 2 send.quick :q recv print :q 3 send.quick 3 { drop :q recv print } times",
        "123NODATA",
    )]);
}

#[test]
fn patterns_have_limits_and_long_texts_match_alike() {
    check(&[
        (r"'\w{1000}{1000}' :a string.regex", "<value>"),
        ("40000 :a * :a string.regex", "<value>"),
        (r"'\w+' 50000 'é b ' * string.regex.matches len println", "100000"),
        ("'' :aé string.regex.split json.dump println", r#"["","a","é",""]"#),
        (":x :a string.regex.captures println :a :a string.regex.captures println", "NONE []"),
    ]);
}

#[test]
fn statistics_check_their_data() {
    check(&[
        ("stat.count println", "0"),
        ("[ 1 true ] stat.mean", "<type>"),
        ("[ 1 :x ] stat.mean", "<value>"),
        ("[ 1 0 ] stat.mean.geometric", "<value>"),
        ("[ 1 ] stat.stddev", "<value>"),
        ("1 . stat.mean.", "<type>"),
        ("[ 1e308 1e308 ] stat.mean println", "1e308"),
        ("-1 1 0 seq.asc", "<value>"),
        ("0x7fffffffffffffff 1 0 seq.asc", "<memory>"),
    ]);
}

#[test]
fn options_gather_their_values() {
    let arguments = "-ab 1 x --n -5 --e= - --a=2=3 --last -- -c".split(' ').map(String::from).collect();
    let mut host = Capture { arguments, ..Capture::default() };
    finish(&mut Vm::new(&load("args.parse json.dump print"), Options::default()), &mut host).unwrap();
    let expected = r#"{"a":["2=3"],"b":["1"],"n":["-5"],"e":[""],"last":[],"args":["x","-","-c"]}"#;
    assert_eq!(String::from_utf8(host.output).unwrap(), expected);
}
