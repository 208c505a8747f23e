//! Values, layout and errors.

use super::*;

/// Each error as `line:column kind`.
fn errors(source: &str) -> String {
    let errors = assemble(Source::new("test.oct", source)).unwrap_err();
    let brief = |error: &tercet_core::Diagnostic| {
        let place = error.place.as_ref().unwrap();
        format!("{}:{} {}", place.line, place.column, error.kind)
    };
    errors.iter().map(brief).collect::<Vec<_>>().join(", ")
}

#[test]
fn values_and_layout() {
    for (source, image) in [
        (".byte 8 - 2 - 1, 64 / 4 / 2, -7 % 3, --3, -~1, 2 * -3", &[5, 8, 255, 3, 2, 250][..]),
        (".byte 1 + 1 << 2, 6 & 1 << 1, 1 | 3 ^ 3 & 2, -(1 + 2) * (3), -128 >> 1", &[8, 2, 1, 247, 192]),
        (".byte 0X1f, 0B11, 010, '#', '\\'', '\"', '\\xfF', '\\0'", &[31, 3, 10, 35, 39, 34, 255, 0]),
        (".ASCII \"é#\\xE9\" # comment", &[0xC3, 0xA9, b'#', 0xE9]),
        ("nop\nHERE = $\n.byte $, $, HERE", &[0, 1, 1, 1]),
        ("a: b: .org 2\nc: .byte a, b, c\n.org 9\n.ascii \"\"", &[0, 0, 0, 0, 2]),
        ("A = B + 1\nB = 1\n.org A\nhlt", &[0, 0, 0xF8]),
        ("nop: jmp nop\nr16 = 3\npush r16", &[0x60, 0, 0x80, 3]),
        ("mov r0,[r1]\nmov[r1],r0\nmov r0,r0", &[0x0F, 0x01, 0x0E, 0x10, 0x0B, 0]),
        ("", &[]),
    ] {
        assert_eq!(program(source).image(), image, "{source}");
    }
}

#[test]
fn every_error_has_its_place_and_word() {
    for (source, expected) in [
        (".word 1\n  xor", "1:1 unknown, 2:3 unknown"),
        (
            "pop r0\nmov 1, r2\nret 1\njmp\n.byte\n.org 1, 2",
            "1:1 operand, 2:1 operand, 3:1 operand, 4:1 operand, 5:1 operand, 6:1 operand",
        ),
        ("mov [ r1 + 1 ], r0\n.byte \"a\"\n.ascii 1", "1:7 operand, 2:7 operand, 3:1 operand"),
        ("A = B\nB = A\n.byte A, B", "2:5 undefined"),
        ("UNUSED = x + y\nx: jmp X", "1:14 undefined, 2:8 undefined"),
        ("A = end\n.org A\nend: .byte A", "1:5 undefined"),
        ("a = 1\n a: nop", "2:2 duplicate"),
        (".byte 256, -129, 1 / 0, 1 % 0", "1:7 range, 1:12 range, 1:20 range, 1:27 range"),
        (
            ".byte 1 << 64, 0x7FFFFFFFFFFFFFFF + 1\n.byte 99999999999999999999",
            "1:9 range, 1:35 range, 2:7 range",
        ),
        ("nop\n.org 0\n.org -1\n.org 257", "2:6 range, 3:6 range, 4:6 range"),
        (".org 256\nnop\nnop", "2:1 size"),
        ("sp: nop\nR1 = 2\n1: nop", "1:1 syntax, 2:1 syntax, 3:1 syntax"),
        (
            "mov r1 r2\naddi 1 r2\n.byte 1,\n.byte (1\n.byte 1)",
            "1:8 syntax, 2:8 syntax, 3:8 syntax, 4:7 syntax, 5:8 syntax",
        ),
        (
            "a: .ascii \"x\n.byte '\\q', a\n.byte 'ab'\njmp a\nmov ???",
            "1:11 syntax, 2:8 syntax, 3:7 syntax, 5:5 syntax",
        ),
        ("; title\rnop\r", "1:8 syntax"),
    ] {
        assert_eq!(errors(source), expected, "{source}");
    }
}

#[test]
fn only_parentheses_are_limited_in_depth() {
    let nested = |depth| format!(".byte {}1{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!(program(&nested(1000)).image(), [1]);
    assert!(assemble(Source::new("deep", nested(1001))).unwrap_err()[0].message.contains("nesting"));

    assert_eq!(program(&format!(".byte {}1", "-".repeat(50_000))).image(), [1]);
    let chain: String = (0..50_000).map(|link| format!("c{link} = c{}\n", link + 1)).collect();
    assert_eq!(program(&format!(".byte c0\n{chain}c50000 = 7")).image(), [7]);
}

#[test]
fn a_listing_puts_bytes_beside_lines() {
    let expected =
        "                 ; hi\n00: 21 02        movi 2, r1\n02: 48 65 6C 6C  .ascii \"Hello\"\n06: 6F\n";
    assert_eq!(program("; hi\r\nmovi 2, r1\n.ascii \"Hello\"").listing().unwrap(), expected);
}

fn help(source: &str) -> String {
    assemble(Source::new("test.oct", source)).unwrap_err()[0].help.clone().unwrap()
}

#[test]
fn the_habits_of_other_assemblers_are_told_what_to_write() {
    for (source, advice) in [
        ("INC r1", "`addi 1, r1`"),
        ("halt", "`hlt`"),
        ("mov 5, r3", "`movi 0xNN, r3`"),
        ("movi r1, r3", "`mov r1, r3`"),
        ("movi #5, r1", "`#` starts a comment"),
        ("nop // wait", "`;`"),
        ("movi $1F, r1", "0x2A"),
        ("movi –1, r1", "minus"),
        ("mov (r1), r2", "`[ r1 ]`"),
    ] {
        assert!(help(source).contains(advice), "{source}: {}", help(source));
    }
}

#[test]
fn the_advice_on_two_registers_works() {
    for (mistake, r2) in [("add r1, r2", 10), ("subi r1, r2", 4), ("muli r0, r2", 35)] {
        let advice = help(mistake);
        let lines: Vec<_> = advice.split_once(':').unwrap().1.split('`').skip(1).step_by(2).collect();
        let source = format!("movi 5, r0\nmovi 3, r1\nmovi 7, r2\n{}", lines.join("\n"));
        assert_eq!(run(&source, Limits::default(), Setup::default(), b"").1.register(2), r2, "{source}");
    }
}
