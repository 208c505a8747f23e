//! Deep and large programs of every machine, on a thread with little stack.

use std::thread;

use tercet::host::Capture;
use tercet::{AssemblyOptions, Environment, Format, Host, HostError, JitMode, Options, Outcome};
use tercet::{Program, Reply, Request, Stop};

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    thread::Builder::new().stack_size(256 << 10).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inside, &close.repeat(depth)].concat()
}

/// The kind of whatever refuses or stops a program, which must be the same under every `JitMode`.
fn ending(format: Format, bytes: &[u8]) -> &'static str {
    let program = match Program::load(format, "test", bytes.into()) {
        Ok(program) => program,
        Err(error) if error.diagnostic().render(false).contains("nesting") => return "nesting",
        Err(error) => return error.kind(),
    };
    program.check();
    let [off, auto, always] = [JitMode::Off, JitMode::Auto, JitMode::Always].map(|jit| {
        let mut vm = program.start(&Options { jit, ..Options::default() }).unwrap();
        let stop = vm.run(&mut Capture::default()).err();
        stop.as_ref().map_or("finished", |stop: &Stop| stop.diagnostic().kind)
    });
    assert_eq!([off, off], [auto, always]);
    off
}

#[test]
fn text_nests_a_thousand_deep_and_no_deeper() {
    on_a_small_stack(|| {
        for (depth, expected) in [(998, "finished"), (1001, "nesting"), (100_000, "nesting")] {
            let json = nest("[", "1", "]", depth);
            for (format, text) in [
                (Format::Bund, nest("[ ", "1", " ]", depth) + " dup println dup == drop"),
                (Format::Bund, format!("1 :> a {}", nest("{ ", "a", " } !", depth))),
                (Format::Bund, nest("( ", "1", " )", depth)),
                (Format::Bund, format!("99 {{ {} }} times", nest("true { ", "drop", " } if", depth))),
                (Format::Bund, nest("0 { ", "", " } times", depth)),
                (Format::Json, format!(r#"{{"type": "LIST", "value": {json}}}"#)),
                (Format::Oct, format!("mov {}, r0\nhlt", nest("(", "1", ")", depth))),
            ] {
                let start = &text[..20];
                assert_eq!(ending(format, text.as_bytes()), expected, "{start} at {depth}");
                if format != Format::Oct
                    && let Ok(binary) =
                        tercet::assemble(format, "test", text.clone().into(), AssemblyOptions::default())
                {
                    assert_eq!(ending(Format::Bundc, &binary.bytes), expected, "{start} at {depth}");
                    tercet::disassemble(Format::Bundc, "test", &binary.bytes).unwrap();
                }
            }
        }
    });
}

#[test]
fn running_programs_go_as_deep_as_they_like() {
    on_a_small_stack(|| {
        let deep = "list 50000 { drop list swap append } times";
        for (text, expected) in [
            (":f { 1 f + } register f".into(), "depth"),
            (":f { [ 1 ] { drop { f } try } map } register f".into(), "depth"),
            (
                format!("{deep} dup println dup json.dump drop dup dup == drop dup pair sort unique"),
                "finished",
            ),
            (format!("'$..*' {deep} json.path"), "value"),
            (format!("'{}' compile dup println lambda! !", nest("{ ", "1", " }", 1000)), "finished"),
            (format!("'$..*' '{}' json json.path println", nest("[", "1", "]", 300)), "finished"),
            (format!("'{}' :a string.regex.captures", nest("(", "a", ")?", 120)), "finished"),
            (format!("'{}' :a string.regex", nest("[", "a", "]", 5000)), "value"),
            (format!("'$[?{}]' list json.path", nest("(", "@", ")", 2000)), "value"),
        ] {
            assert_eq!(ending(Format::Bund, text.as_bytes()), expected, "{}", &text[..20]);
        }
        assert_eq!(ending(Format::Asm, b".PB main\nLAD $R2,main\nPUSHQ $R2\nJMP $R2\n.PE"), "overflow");
        let chain: String = (0..50_000).map(|index| format!("n{index} = n{}\n", index + 1)).collect();
        assert_eq!(ending(Format::Oct, format!("{chain}n50000 = 1\nmov n0, r0\nhlt").as_bytes()), "finished");
    });
}

#[test]
fn a_program_is_refused_as_soon_as_reading_it_passes_the_cap() {
    let environment = Environment { memory: 1 << 20, ..Environment::default() };
    let numbered = |line: fn(u32) -> String| (0..200_000).map(line).collect::<String>();
    for (format, text) in [
        (Format::Bund, " ".repeat(12 << 20)),
        // The syntax error is never reached.
        (Format::Bund, "{ } ".repeat(500_000) + "}"),
        (Format::Json, format!(r#"{{"type": "LIST", "value": [{}1]}}"#, "[1],".repeat(500_000))),
        (Format::Asm, format!(".PB main\n{}", numbered(|index| format!(".PL l{index}\n")))),
        (Format::Oct, numbered(|index| format!("l{index}:\n"))),
        (Format::Oct, format!(".byte 1{}", ",1".repeat(500_000))),
    ] {
        let errors = Program::load_for(environment, format, "test", text.into()).err().unwrap();
        assert_eq!(errors.kind(), "memory", "{format:?}");
    }
    let errors = Program::load(Format::Oct, "test", "?\n".repeat(100_000).into()).err().unwrap();
    assert_eq!(errors.diagnostics().len(), 1000);
}

#[test]
fn hec_prints_a_long_text_once_however_often_the_host_puts_it_off() {
    #[derive(Default)]
    struct Reluctant(Capture, bool);
    impl Host for Reluctant {
        fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
            self.1 ^= matches!(request, Request::Write(..));
            if self.1 { Err(HostError::Pending) } else { self.0.call(request) }
        }
    }
    let source = "LWI $R3,233; MOV $R4,$HS; LQI $R5,60000; ADD $R5,$R5,$R4; LBI $R6,2; LAD $R7,fill; .PL fill; \
        SW $R3,$R4; ADD $R4,$R4,$R6; JNE $R4,$R5,$R7; MOV $R2,$HS; LBI $R1,19; INT 0; INT 0; HALT";
    let source = format!(".PB main\n{}\n.PE", source.replace("; ", "\n"));
    let mut vm =
        Program::load(Format::Asm, "test", source.into()).unwrap().start(&Options::default()).unwrap();
    let mut host = Reluctant::default();
    while vm.run(&mut host).unwrap() == Outcome::Waiting {}
    assert!(host.0.output == "é".repeat(60_000).as_bytes());
}

#[test]
fn hec_reads_a_long_wide_word_whole() {
    let source = ".PB main\nMOV $R2,$HS\nLBI $R1,23\nINT 0\nLBI $R1,19\nINT 0\nHALT\n.PE";
    let mut environment = Environment::default();
    environment.hec.heap = 4 << 20;
    let program = Program::load_for(environment, Format::Asm, "test", source.into()).unwrap();
    let word = "a".to_owned() + &"€😀".repeat(400_000);
    let mut host = Capture { input: word.clone().into(), ..Capture::default() };
    program.start(&Options::default()).unwrap().run(&mut host).unwrap();
    assert!(host.output == word.as_bytes());
}
