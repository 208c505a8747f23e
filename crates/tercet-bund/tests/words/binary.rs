//! `.bundc`

use fastrand::Rng;
use tercet_bund::bundc::{Dialect, assemble, disassemble};
use tercet_bund::{Options, Program, Vm};
use tercet_core::host::Capture;
use tercet_core::{Diagnostic, Limits, Machine, Source};

use crate::finish;

/// Files that version 1 wrote. They are never made again.
const SOURCE: &[u8] = include_bytes!("../samples/source-v1.bundc");
const INSTRUCTIONS: &[u8] = include_bytes!("../samples/instructions-v1.bundc");

fn binary(text: &str, dialect: Dialect) -> Result<Vec<u8>, Vec<Diagnostic>> {
    assemble(Source::new("test", text), dialect, false)
}

fn open(bytes: &[u8]) -> Result<Program, Vec<Diagnostic>> {
    Program::from_binary("test", bytes.to_vec())
}

/// What a program prints, what stops it and on which line, and its fuel.
fn outcome(program: &Program) -> (String, Option<(&'static str, Option<usize>)>, u64) {
    let limits = Limits { fuel: Some(10_000), ..Limits::default() };
    let (mut vm, mut host) = (Vm::new(program, Options { limits, ..Options::default() }), Capture::default());
    let stop = finish(&mut vm, &mut host).err().map(|stop| {
        let Diagnostic { kind, place, .. } = stop.diagnostic();
        (*kind, place.as_ref().map(|place| place.line))
    });
    (String::from_utf8(host.output).unwrap(), stop, vm.usage().fuel)
}

/// A file with a sound header and checksum around any bytes.
fn sealed(dialect: Dialect, records: &[u8]) -> Vec<u8> {
    let length = (records.len() as u32).to_le_bytes();
    let mut bytes = [&SOURCE[..7], &[dialect as u8, 0, 0, 0, 0], &length, records].concat();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

#[test]
fn files_of_version_1_still_run_and_disassemble() {
    let printed = "747.5\ntwo\nlines, é\n[ -9223372036854775808 ::  `(dup) :: ]\n";
    assert_eq!(outcome(&open(SOURCE).unwrap()).0, printed);
    assert_eq!(disassemble("test", SOURCE).unwrap(), include_str!("../samples/source.bund"));
    let printed = "[ 1.5 ::  [ a ::  false :: ] ::  [] :: ]\ntrue\n4900\n";
    assert_eq!(outcome(&open(INSTRUCTIONS).unwrap()).0, printed);
    assert_eq!(disassemble("test", INSTRUCTIONS).unwrap(), include_str!("../samples/instructions.json"));
}

#[test]
fn every_truncation_and_every_flipped_bit_is_refused() {
    for file in [SOURCE, INSTRUCTIONS] {
        for at in 0..file.len() {
            assert!(open(&file[..at]).err().unwrap()[0].message.contains("truncated"));
            for bit in 0..8 {
                let mut altered = file.to_vec();
                altered[at] ^= 1 << bit;
                assert!(open(&altered).is_err());
            }
        }
        assert!(open(&[file, b"\n"].concat()).is_err());
    }
}

fn source_text(random: &mut Rng, depth: u32) -> String {
    const TERMS: &str =
        r#"0 7 -8 0xFFFFFFFFFF 1e21 -0.0 2.5e-9 :a '' "\u001b\\d\"\r😀" dup + type `λ @9 x #!"#;
    let terms: Vec<_> = TERMS.split(' ').collect();
    let term = |random: &mut Rng| match random.u8(..if depth == 0 { 12 } else { 16 }) {
        0 => "// note\r\n\t ".to_owned(),
        1 => "1 :> x".to_owned(),
        2..6 => random.choice(&terms).unwrap().to_string(),
        6..12 => format!("{} dup println", random.choice(&terms[..10]).unwrap()),
        12 => format!("2 {{ {} }} times", source_text(random, depth - 1)),
        13 => format!("( {}\n)", source_text(random, depth - 1)),
        _ => format!("[ @a 1 {{ {} }} ] : 2 x ; dup len println", source_text(random, depth - 1)),
    };
    (0..random.u8(..8)).map(|_| format!(" {}", term(random))).collect()
}

fn json_text(random: &mut Rng) -> String {
    let mut lines: Vec<_> = include_str!("../samples/instructions.json").lines().collect();
    lines.extend([r#"{"type": "float", "value": 3}"#, r#"{"type": "PTR", "value": "endlambda"}"#]);
    lines.extend([r#"{"type": "CALL", "value": "a \"b\"\u0000"}"#, r#"{"type": "CALL", "value": "print"}"#]);
    (0..random.u8(..12)).map(|_| format!("{}\n", random.choice(&lines).unwrap())).collect()
}

#[test]
fn a_program_does_the_same_in_binary_form_and_comes_back_from_text() {
    for seed in 0..500 {
        let random = &mut Rng::with_seed(seed);
        let (source, json) = (source_text(random, 2), json_text(random));
        for (text, dialect, program) in [
            (&source, Dialect::Source, Program::from_source(Source::new("test", &source))),
            (&json, Dialect::Instructions, Program::from_json(Source::new("test", &json))),
        ] {
            let bytes = binary(text, dialect).unwrap();
            assert_eq!(outcome(&open(&bytes).unwrap()), outcome(&program.unwrap()), "{text}");
            assert_eq!(binary(&disassemble("test", &bytes).unwrap(), dialect).unwrap(), bytes, "{text}");
        }
    }
}

#[test]
fn any_records_under_a_sound_checksum_are_refused_or_do_as_their_text_does() {
    let mut accepted = 0;
    for seed in 0..20_000 {
        let random = &mut Rng::with_seed(seed);
        let (dialect, file) =
            if random.bool() { (Dialect::Source, SOURCE) } else { (Dialect::Instructions, INSTRUCTIONS) };
        let mut records =
            if random.bool() { file[16..file.len() - 4].to_vec() } else { vec![0; random.usize(1..6)] };
        for _ in 0..random.u8(1..4) {
            let at = random.usize(..records.len());
            records[at] = random.u8(..);
        }
        let bytes = sealed(dialect, &records);
        let Ok(program) = open(&bytes) else { continue };
        accepted += 1;
        let text = disassemble("test", &bytes).unwrap();
        let again = open(&binary(&text, dialect).unwrap_or_else(|errors| panic!("{text}: {errors:?}")));
        assert_eq!(outcome(&program), outcome(&again.unwrap()), "{text}");
    }
    assert!((1_000..19_000).contains(&accepted), "{accepted}");
}

#[test]
fn brackets_nest_as_deep_as_in_text() {
    for (dialect, most) in [(Dialect::Source, 1000), (Dialect::Instructions, 999)] {
        let lists = |depth| sealed(dialect, &[vec![0x1C; depth], vec![0x0D; depth]].concat());
        assert!(binary(&disassemble("test", &lists(most)).unwrap(), dialect).is_ok());
        assert!(open(&lists(most + 1)).err().unwrap()[0].message.contains("nesting"));
    }
}

#[test]
fn a_small_file_cannot_stand_for_a_huge_text() {
    let long_name = [&[0x05, 0x80, 0x80, 0x40][..], &vec![b'a'; 1 << 20], &[0x15; 300]].concat();
    let errors = open(&sealed(Dialect::Instructions, &long_name)).err().unwrap();
    assert!(errors[0].message.contains("256 MiB"));
}

#[test]
fn a_fault_shows_its_line_and_term() {
    let program =
        open(&binary("// A comment\n:f {\n  0 1 /\n} register f", Dialect::Source).unwrap()).unwrap();
    let stop = finish(&mut Vm::new(&program, Options::default()), &mut Capture::default()).unwrap_err();
    let place = stop.diagnostic().place.clone().unwrap();
    assert_eq!((place.to_string(), place.excerpt), ("test:3:7".into(), "  0 1 /".into()));
}

/// What ends a program that may hold 1 MiB.
fn ending(program: &Program) -> Diagnostic {
    let limits = Limits { memory: 1 << 20, ..Limits::default() };
    let mut vm = Vm::new(program, Options { limits, ..Options::default() });
    finish(&mut vm, &mut Capture::default()).unwrap_err().diagnostic().clone()
}

#[test]
fn places_are_those_of_the_disassembly() {
    for seed in 0..60 {
        let random = &mut Rng::with_seed(seed);
        let long = ["é", "a", "a\\n"][seed as usize % 3].repeat(random.usize(1..3000));
        let name = "λ".repeat(random.usize(1..900));
        let indent = " ".repeat(random.usize(..2000));
        let mut filler = || (0..random.u8(..40)).map(|_| source_text(random, 2)).collect::<String>();
        let source = format!(
            "{{ {} }} {{ {{ {} }} `{name}\n{indent}\"{long}\" `{name} 1 :> y unknown {name} }} ! {}",
            filler(),
            filler(),
            filler()
        );
        let list = format!(
            "{{\"type\": \"LIST\", \"value\": [[{}\"{long}\"]]}}\n",
            "1, [], ".repeat(seed as usize * 50)
        );
        let json = format!("{list}{{\"type\": \"CALL\", \"value\": \"{name}\"}}\n{list}");
        for (text, dialect) in [(source, Dialect::Source), (json, Dialect::Instructions)] {
            let bytes = assemble(Source::new("test", text), dialect, seed % 2 == 0).unwrap();
            let read = if dialect == Dialect::Source { Program::from_source } else { Program::from_json };
            let listed = read(Source::new("test", disassemble("test", &bytes).unwrap())).unwrap();
            let program = open(&bytes).unwrap();
            assert_eq!(ending(&program), ending(&listed), "{seed}");
            assert_eq!(program.check(), listed.check(), "{seed}");
        }
    }
}

/// A new line, indented by 250 MiB.
const INDENT: &[u8] = &[0xFE, 0x80, 0x80, 0x80, 0x7D];

#[test]
fn a_place_is_found_after_huge_indents_and_names() {
    let place = |records: &[u8]| ending(&open(&sealed(Dialect::Source, records)).unwrap()).place.unwrap();
    let indented = place(&[INDENT, b"\x04\x01x"].concat());
    assert_eq!((indented.line, indented.column), (2, (250 << 20) + 1));
    assert_eq!(indented.excerpt, " ".repeat(200) + "x");
    // A pointer to a name of 64 KiB, 4,000 times.
    let named =
        place(&[&[0x07, 0x80, 0x80, 0x04][..], &vec![b'a'; 1 << 16], &[0x17; 3999], b"\x04\x01x"].concat());
    assert_eq!((named.line, named.column), (1, 4000 * ((1 << 16) + 2) + 1));
    assert_eq!(named.excerpt, "a".repeat(199) + " x");
}

#[test]
fn a_quoted_term_is_written_under_the_memory_cap() {
    // `{ ( ) } println`, with the indent between the round brackets.
    let printing = |inside: &[u8]| {
        open(&sealed(Dialect::Source, &[&b"\x0C\x2C"[..], inside, b"\x0D\x0D\x04\x07println"].concat()))
    };
    assert_eq!(outcome(&printing(&[0x2E]).unwrap()).0, "lambda[ (\n  ) :: ]\n");
    assert_eq!(ending(&printing(INDENT).unwrap()).kind, "memory");
}
