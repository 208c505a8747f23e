//! Assembler, disassembler and loader, on random programs and random damage.

use std::sync::Arc;

use fastrand::Rng;
use tercet_core::host::Capture;
use tercet_core::{Diagnostic, Limits, Machine, Source};
use tercet_hec::opcode::{self, Opcode};
use tercet_hec::{Executable, Hec, Instruction, Layout, Program, Sizes, assemble, disassemble};

const WITH_SYMBOLS: &str = include_str!("../../../bench/hec/queens.asm");

fn assembled(text: &str) -> Executable {
    assemble(&Source::new("test.asm", text))
        .unwrap_or_else(|errors| panic!("{}\n{text}", errors[0]))
        .executable
}

fn random_bytecode(rng: &mut Rng) -> Vec<u8> {
    let mut bytecode = Vec::new();
    for _ in 0..rng.usize(1..40) {
        let opcode = *rng.choice(Opcode::ALL).unwrap();
        let immediates = [rng.u64(..), rng.u64(..12), rng.u64(..200), u64::MAX, 1 << 63, rng.f64().to_bits()];
        let mut instruction =
            Instruction { opcode, slots: [0; 4], immediate: rng.choice(immediates).unwrap() };
        for (slot, operand) in instruction.slots.iter_mut().zip(opcode.operands()) {
            *slot = operand.file().map_or(0, |file| rng.u8(file.slots()));
        }
        instruction.encode(&mut bytecode);
    }
    bytecode
}

/// Disassembles what can be, and runs what verifies. Tells whether it ran.
fn exercise(executable: Executable) -> bool {
    if let Ok(text) = disassemble("test", &executable) {
        assert_eq!(assembled(&text).bytecode, executable.bytecode, "{text}");
    }
    let layout = Layout::new(&executable, Sizes { heap: 256, stack: 256 }, u64::MAX).unwrap();
    let Ok(program) = Program::verify("test".into(), executable, layout) else { return false };
    let mut machine = Hec::new(Arc::new(program), Limits::default()).unwrap();
    let _any_outcome = machine.run(&mut Capture::default(), 5000);
    assert!(machine.usage().fuel <= 5000);
    true
}

#[test]
fn any_instructions_survive_disassembly_and_run_safely() {
    let mut ran = 0;
    for seed in 0..3000 {
        let executable = Executable { symbols: None, bytecode: random_bytecode(&mut Rng::with_seed(seed)) };
        assert!(disassemble("test", &executable).is_ok());
        ran += usize::from(exercise(executable));
    }
    assert!(ran > 100, "only {ran} ran");
}

#[test]
fn a_damaged_file_is_refused_or_runs_safely() {
    let (sound, mut ran) = (assembled(WITH_SYMBOLS).to_bytes(), 0);
    for seed in 0..3000 {
        let (mut rng, mut bytes) = (Rng::with_seed(seed), sound.clone());
        for _ in 0..rng.usize(1..5) {
            bytes[rng.usize(..sound.len())] = rng.u8(..) >> rng.u8(..8);
        }
        ran += usize::from(Executable::read("test", &bytes).is_ok_and(exercise));
    }
    assert!((300..2700).contains(&ran), "{ran} ran");
    assert!((0..sound.len()).all(|length| Executable::read("test", &sound[..length]).is_err()));
}

#[test]
fn damaged_source_gives_errors_with_places() {
    for seed in 0..1000 {
        let (mut rng, mut text) = (Rng::with_seed(seed), WITH_SYMBOLS.chars().collect::<Vec<_>>());
        for _ in 0..20 {
            let at = rng.usize(..text.len());
            text[at] = rng.choice("'#,$.-0x9e \r\né注".chars().collect::<Vec<_>>()).unwrap();
        }
        let errors = assemble(&Source::new("test.asm", String::from_iter(text))).unwrap_err();
        assert!(errors.iter().all(|error| error.place.is_some()));
    }
}

/// The faults that the verifier finds in `bytecode`.
fn faults_of(bytecode: Vec<u8>) -> Vec<Diagnostic> {
    let executable = Executable { symbols: None, bytecode };
    let layout = Layout::new(&executable, Sizes::default(), u64::MAX).unwrap();
    Program::verify("test".into(), executable, layout).unwrap_err()
}

#[test]
fn a_wrong_register_hides_no_other_fault() {
    let (divide, load_address) = (Opcode::DIV as u8, Opcode::LAD as u8);
    let faults = faults_of([&[divide, 0, 8, 99, 98, load_address, 40][..], &[0xFF; 8]].concat());
    let found: Vec<_> = faults.iter().map(|fault| (fault.address.unwrap(), fault.kind)).collect();
    assert_eq!(found, [(0, "register"), (0, "register"), (0, "read-only"), (5, "register"), (5, "address")]);

    let errors =
        assemble(&Source::new("a.asm", "FADD $F0,$F1,$D1\nLAD $R99,nowhere\nLBI ,$R1,1")).unwrap_err();
    let places: Vec<_> = errors.iter().map(|error| error.place.as_ref().unwrap().to_string()).collect();
    assert_eq!(places, ["a.asm:1:6", "a.asm:1:14", "a.asm:2:5", "a.asm:2:10", "a.asm:3:5"]);
}

#[test]
fn a_list_of_faults_is_whole_or_says_that_it_is_cut() {
    const MOST: usize = 100_000;
    for count in [MOST, MOST + 9] {
        let errors = |line: &str| assemble(&Source::new("a.asm", line.repeat(count))).unwrap_err();
        for faults in [faults_of([Opcode::POPQ as u8, 0].repeat(count)), errors("X\n"), errors("S_JMP x\n")] {
            assert_eq!(faults.len(), MOST);
            assert_eq!(faults[MOST - 1].notes.len(), usize::from(count > MOST));
        }
    }
}

#[test]
fn disassembly_uses_the_symbols() {
    let text = disassemble("test", &assembled(WITH_SYMBOLS)).unwrap();
    for piece in
        [".GB columns 12", ".PB place\n.PA row 16", ".PL back", "LAD $R9,try", "$FP,row", "$TOP,rising"]
    {
        assert!(text.contains(piece), "{piece} is not in:\n{text}");
    }
}

#[test]
fn a_procedure_has_at_most_255_locals() {
    let locals = |count| (0..count).fold(".PB p\n".to_owned(), |text, n| text + &format!(".PV v{n} {n}\n"));
    assert_eq!(assembled(&(locals(255) + "HALT")).symbols.unwrap().procedures.len(), 256);
    let errors = assemble(&Source::new("a.asm", locals(256))).unwrap_err();
    assert_eq!(errors[0].to_string(), "a.asm:257:1: syntax: too many locals: a procedure may have 255");
}

#[test]
fn lines_that_end_in_cr_alone_are_named_as_the_cause() {
    for text in ["# a comment\rHALT\r", "NOP\rHALT", "HALT # the end\rNOP\r"] {
        assert_eq!(
            assemble(&Source::new("a.asm", text)).unwrap_err()[0].message,
            "the lines end in CR alone"
        );
    }
    assert_eq!(assembled("HALT\r").bytecode, [42]);
}

#[test]
fn the_habits_of_other_assemblers_are_told_what_to_write() {
    for (line, advice) in [
        ("ADD R1,$R2,$R3", "write $R1"),
        ("ADD $R1,$R2,1", "load it into a register"),
        ("JE $R1,$R2,main", "`LAD $R9,label`"),
        ("LQ $R1,[$R2]", "no brackets"),
        ("LQ $R1,total", "`LAI $R9,$TOP,global`"),
        ("LAD $R1,total", "`LAI $R9,$TOP,name`"),
        ("FADD $F1,$F1,$R1", "CAST_"),
        ("mul $R1,$R2,$R3", "MULT"),
        ("LBI $R1,\"a\"", "single quotes"),
        ("LBI $R1,‘a’", "U+2018"),
        ("LBI $R1,–1", "U+2013"),
        ("\u{A0}NOP", "U+00A0"),
        ("NOP \u{200B}", "U+200B"),
        ("NOP ; wait", "starts with #"),
    ] {
        let errors = assemble(&Source::new("a.asm", format!(".GQ total\n.PB main\n{line}"))).unwrap_err();
        assert!(errors[0].help.as_ref().is_some_and(|help| help.contains(advice)), "{line}: {errors:?}");
    }
}

/// `TERCET_BLESS=1` brings the page up to date.
#[test]
fn the_manual_lists_the_opcode_table() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/hec.md");
    let page = std::fs::read_to_string(path).unwrap();
    let (before, table) = page.split_at(page.find("| opcode |").unwrap());
    let fresh = [before, &opcode::reference(), &table[table.find("\n\n").unwrap() + 1..]].concat();
    if std::env::var_os("TERCET_BLESS").is_some() {
        std::fs::write(path, fresh).unwrap();
    } else {
        assert!(page == fresh, "docs/hec.md is stale: run this test with TERCET_BLESS=1");
    }
}

#[test]
fn a_source_without_instructions_is_refused() {
    for text in ["", "\r\n", "# Nothing yet\n"] {
        let errors = assemble(&Source::new("a.asm", text)).unwrap_err();
        assert_eq!(errors[0].to_string(), "a.asm:1:1: bytecode: a.asm has no instructions, so no bytecode");
    }
}
