use tercet_bund::{Options, Program, Vm};
use tercet_core::Source;
use tercet_core::host::Capture;

use crate::{check, finish, observe};

#[test]
fn terms() {
    check(&[
        (
            "+7 1_000 0xFFFFFFFFFFFFFFFF 0b101 2. 1e9 fold println",
            "[ 1000000000.0 ::  2.0 ::  5 ::  -1 ::  1000 ::  7 :: ]",
        ),
        (r#""\ud83d\ude00\d" len println println"#, r"3 😀\d"),
        (r#""\ud83d""#, "<refused syntax>"),
        ("9223372036854775808", "<refused syntax>"),
        (".5", "<undefined>"),
        ("// one\r1 println\r", "1"),
        ("#!/usr/bin/env tercet\n1 println// done", "1"),
        (":a : 1 [ 2 ] x ; println", "a1[ 2 :: ]F(x)"),
        ("[ ( 1 ) ]", "<refused syntax>"),
        ("1 :> if", "<refused syntax>"),
        ("[ 1 ] { break } map", "<refused syntax>"),
        ("3 { ( 7 break ) } times current println take println", "main 7"),
        ("1 { break } $times", "<refused syntax>"),
        (":break !", "<syntax>"),
    ]);
}

#[test]
fn numbers() {
    check(&[
        ("-1 -9223372036854775808 /", "<overflow>"),
        ("-9223372036854775808 neg", "<overflow>"),
        ("-9223372036854775808 math.abs", "<overflow>"),
        ("-0.0 1.5 %", "<division>"),
        ("64 1 bit.shl", "<value>"),
        ("-1 1 bit.shr", "<value>"),
        ("9007199254740993 9007199254740992.0 < println", "true"),
        ("1 float.NaN min println float.NaN 1 max println", "NaN 1"),
        ("1 :a min", "<type>"),
        ("true :a + println", "atrue"),
        (":a true +", "<type>"),
        ("[ 1 ] true + println", "[ 1 ::  true :: ]"),
        (":a -1 *", "<value>"),
        (":a 1.0 *", "<type>"),
        ("| *+", "<underflow>"),
        (":a *- println", "a"),
        ("9223372036854775807.0 convert.to_int", "<overflow>"),
        ("-9223372036854775808.0 convert.to_int println", "-9223372036854775808"),
        ("float.NaN convert.to_int", "<overflow>"),
        (r#""1e3" convert.to_int"#, "<value>"),
        (":inf convert.to_float", "<value>"),
        (r#""1e999" convert.to_float"#, "<value>"),
        ("none convert.to_int", "<type>"),
        ("text not", "<value>"),
        ("`dup not", "<type>"),
        ("2 -0.001 format.fixed println 2 float.-Inf format.fixed println", "-0.00 -inf"),
        ("1 9007199254740993 format.fixed println", "9007199254740993.0"),
        ("101 1 format.fixed", "<value>"),
        ("0 math.random.int >= 0 math.securerandom.int >= and println", "true"),
        ("math.random.int math.random.int == println", "false"),
    ]);
}

#[test]
fn stacks() {
    check(&[
        ("1 -1 dup_many", "<value>"),
        ("<-- --> fold println", "[]"),
        ("[ 1 2 ] . unfold. take take println println", "1 2"),
        ("1 :main move", "<value>"),
        (":nowhere to_current", "<undefined>"),
        (":main :nowhere move_from", "<undefined>"),
        ("@empty @main 1 :empty swap_in", "<underflow>"),
        (":x 1 var drop_stack current println :x var?", "main <undefined>"),
        ("1 { + } try drop drop println", "1"),
        ("1 :a { - } try drop drop fold println", "[]"),
    ]);
}

#[test]
fn containers() {
    check(&[
        ("list pop", "<index>"),
        ("list cdr", "<index>"),
        ("-1 [ 1 ] head", "<value>"),
        ("9 [ 1 ] tail println", "[ 1 :: ]"),
        ("9223372036854775806 9223372036854775807 range println", "[ 9223372036854775806 :: ]"),
        ("[ 1 2 ] dup 2 :a put println println", "[ 1 ::  a :: ] [ 1 ::  2 :: ]"),
        ("[ 1 2 ] dup reverse drop dup pop drop drop println", "[ 1 ::  2 :: ]"),
        ("1 float.NaN list.new sort", "<value>"),
        ("float.NaN :> n [ [ 1 n ] [ 1 2 ] ] sort", "<value>"),
        ("[ true false ] sort", "<type>"),
        ("[ 0.0 0 -0.0 -1 ] sort println", "[ -1 ::  0.0 ::  0 ::  -0.0 :: ]"),
        ("2 float.NaN list.new unique len println", "2"),
        ("dict :a 1 , :b 2 , dict :b 2.0 , :a 1 , pair unique len println", "1"),
        ("dict 1.0 1 set", "<type>"),
        ("[ :x ] dict merge :0 get println", "x"),
        ("1 dict merge", "<type>"),
        ("1 [ :a :b ] pull", "<underflow>"),
        ("dict 40 { dup set } times 39 { remove } times 0 0 set keys println", "[ 39 ::  0 :: ]"),
    ]);
}

#[test]
fn strings() {
    check(&[
        (r#"1 2 3 4 5 6 "{a}{b}{c}{d}{e}{f}{e}{a}" format println"#, "65432126"),
        (r"1 '\\{a}\n\}' format println", r"\1\n}"),
        ("1 '{a' format", "<value>"),
        ("1 '{a{b}' format", "<value>"),
        ("'a}' format", "<value>"),
        ("1 '{ }' format", "<value>"),
        ("0 1 :a string.slice", "<index>"),
        ("9 1 :é string.slice len println", "0"),
        ("text :a :a string.replace", "<value>"),
        ("text :abc string.find println", "1"),
        (":, text string.split len println text lines len println", "1 0"),
        ("[ 0xD800 ] string.from_codepoints", "<value>"),
        (":aGk decode.base64", "<value>"),
        ("'/w==' decode.base64", "<value>"),
        ("[ :a ] string.upper println", "[ A :: ]"),
        ("'__aB--cD1e' string.snake println", "a_b_c_d_1_e"),
        (":abcdefghijklmn :o swap + dict over 1 set :abcdefghijklmno get println", "1"),
    ]);
}

/// Long words work in pieces of 12 KiB or 64 KiB, whose edges must not show.
#[test]
fn long_strings() {
    check(&[
        (":xyz :a 65535 * + :xyz swap string.find println", "65536"),
        (":xyz :é 40000 * + :> s :z s string.find println 40001 9 s string.slice println", "40003 xyz"),
        (":Σ :Α 32768 * + string.lower :> s 32768 2 s string.slice println", "ας"),
        ("' ' 30000 * :> pad pad :x + pad swap + string.trim println", "x"),
        (":aé😀 9000 * dup encode.base64 decode.base64 == println", "true"),
        (":QUJD 'QQ==' :QUJD 3071 * + + decode.base64", "<value>"),
        (r#""é\n" 30000 * dup json.dump json.parse == println"#, "true"),
    ]);
}

#[test]
fn json() {
    check(&[
        (r#"'{"a":1,"b":2,"a":3}' json.parse json.dump println"#, r#"{"a":3,"b":2}"#),
        (
            "'[9223372036854775807,9223372036854775808,-0,1E2]' json.parse json.dump println",
            "[9223372036854775807,9223372036854776000.0,0,100.0]",
        ),
        (r#"'"\u0001\u007f\b/"' json.parse json.dump println"#, "\"\\u0001\u{7f}\\b/\""),
        ("'1e999' json.parse", "<value>"),
        ("'NaN' json.parse", "<value>"),
        ("'1 2' json.parse", "<value>"),
        ("text json.parse", "<value>"),
        ("float.NaN json.from_value", "<value>"),
        ("[ { } ] json.dump", "<type>"),
        ("1 json.to_value", "<type>"),
        ("'[1]' json 2 pair json.dump println", "[2,[1]]"),
    ]);
}

#[test]
fn names_and_code() {
    check(&[
        (":a :b alias :b :a alias", "<value>"),
        (":dup :dup alias", "<value>"),
        (":dup :if. alias", "<protected>"),
        (":+ :f alias :f unregister :f ?alias println :f { } register :f ?alias println", "true false"),
        (":f { } register :f unalias :f ?lambda println", "true"),
        (":nothing :f alias :f resolve", "<undefined>"),
        (":dup lambda=", "<undefined>"),
        (":+ { :mine } register 1 2 $+ println", "3"),
        ("':> x' compile", "<syntax>"),
        ("'( :> x )' compile", "<syntax>"),
        ("'3 { :> x x x * } ! println' compile lambda! !", "9"),
        ("'list : 1 ; ( 2 ) @a' compile len println { apply } loop take println current println", "4 2 a"),
        ("1 :> x 'x' bund.eval", "<undefined>"),
        ("'1 println )' bund.eval", "<syntax>"),
        ("256 exit", "<value>"),
        ("-1 sleep", "<value>"),
    ]);
}

#[test]
fn isolation_denies_the_host() {
    for word in ["args", "0 sleep", "0 exit", "text input", "text { } input*", "{ } stdin.lines"] {
        check(&[(&format!("list dict {{ {word} }} isolate drop :kind get println"), "denied")]);
    }
    check(&[("list dict { time.now drop :hi println } isolate println", "hi true")]);
}

#[test]
fn standard_input() {
    let lines = |input: &[u8]| observe("{ len println drop } stdin.lines", input, Options::default());
    assert_eq!(lines("\u{feff}a\r\n\u{feff}\n\nb".as_bytes()), "1 1 0 1");
    assert_eq!(lines("\u{feff}".as_bytes()), "");
    assert_eq!(lines(b"a\n\xff\n"), "1 <value>");
}

#[test]
fn json_instructions_in_any_spelling() {
    let text = concat!(
        "# one\r",
        r#"{"type":"integer","value":1} {"type": "INTEGER", "value": 2, "value": 3, "note": [] }"#,
        r#"[{"value": "printall", "typ\u0065": "CALL"}]"#
    );
    let (program, mut host) = (Program::from_json(Source::new("test", text)).unwrap(), Capture::default());
    finish(&mut Vm::new(&program, Options::default()), &mut host).unwrap();
    assert_eq!(host.output, b"3\n1\n");
}

#[test]
fn a_lambda_that_is_opened_again_keeps_its_blocks_and_locals() {
    check(&[
        ("{ 9 :> x { x } if } try drop drop ! println", "9"),
        ("5 :> x { 9 :> y { [ x y ] } if } try drop drop ! println", "[ 5 ::  9 :: ]"),
        ("{ 9 :> x { 1 } if x } try drop drop println", "lambda[ 1 :: ]"),
        ("{ 3 { break } times } : 1 + ; ! println", "1"),
        ("5 :> x { x } : 1 + ; ! println", "6"),
    ]);
}
