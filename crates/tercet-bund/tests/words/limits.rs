use tercet_bund::{Options, Vm};
use tercet_core::host::Capture;
use tercet_core::{Interrupt, Limit, Limits, Machine, Progress, Usage, Watch};

use crate::{check, finish, load, observe};

/// Words that walk a String or List of 2 million, after what makes their operands.
const LONG_WORDS: &[(&str, &str)] = &[
    ("0 2000000", "range"),
    (":ab 1000000", "*"),
    ("1 2000000", "dup_many"),
    ("0 2000000 range", "sort"),
    ("0 2000000 range", "unique"),
    ("0 2000000 range", "unfold"),
    ("0 2000000 range", "lambda!"),
    ("0 2000000 range", "json.dump"),
    (":, 0 2000000 range", "string.join"),
    (":ab 1000000 *", "string.upper"),
    (":É 1000000 *", "string.lower"),
    (":ab 1000000 *", "string.snake"),
    (":ab 1000000 *", "encode.base64"),
    (":ab 1000000 *", "string.codepoints"),
    (":ab 1000000 *", "format"),
    ("' ' 2000000 *", "string.trim"),
    ("'1 ' 1000000 *", "compile"),
    (":b :ab 1000000 *", "string.split"),
    (":c :ab 1000000 *", "string.contains"),
    (":b :c :ab 1000000 *", "string.replace"),
    ("'*a?c*' :ab 1000000 *", "string.wildcard"),
    (":a :ab 1000000 *", "string.distance"),
    (":ab 100000 * :c + :ab 1000000 *", "string.find"),
    ("0 2000000 range", "stat.median"),
    ("'[cd]' :ab 1000000 *", "string.regex"),
    (r"'\b[cd]' :éb 1000000 *", "string.regex"),
    ("'(a|b)*' :ab 1000000 *", "string.regex.captures"),
    // Each search reads to the end before it settles for one letter.
    ("'.*[^A-Z]|[A-Z]' :A 5000 *", "string.regex.matches"),
    ("' ' 2000000 *", "bund.eval"),
    ("999999 1 :é 1000000 *", "string.slice"),
    (":a 2000000 * :a 2000000 *", "string.prefix"),
    ("'1' '0' 2000000 * +", "convert.to_int"),
];

fn usage(source: &str) -> Usage {
    let mut vm = Vm::new(&load(source), Options::default());
    assert_eq!(finish(&mut vm, &mut Capture::default()), Ok(Progress::Finished(0)), "{source}");
    vm.usage()
}

#[test]
fn long_words_pay_fuel() {
    for (operands, word) in LONG_WORDS {
        let limits = Limits { fuel: Some(usage(operands).fuel + 10_000), ..Limits::default() };
        assert_eq!(
            observe(&format!("{operands} {word}"), b"", Options { limits, ..Options::default() }),
            "<fuel>",
            "{word}"
        );
    }
}

/// How a word ends, if something is done to the interrupt just before it.
fn stop_within(operands: &str, word: &str, disturb: fn(&Interrupt)) -> Result<Progress, &'static str> {
    let interrupt = Interrupt::default();
    let options = Options { interrupt: interrupt.clone(), ..Options::default() };
    let (mut vm, mut host) = (Vm::new(&load(&format!("{operands} nl {word}")), options), Capture::default());
    while host.output.is_empty() {
        assert_eq!(vm.run(&mut host, 1), Ok(Progress::Paused));
    }
    disturb(&interrupt);
    finish(&mut vm, &mut host).map_err(|stop| stop.diagnostic().kind)
}

#[test]
fn long_words_notice_an_interrupt() {
    for (operands, word) in LONG_WORDS {
        assert_eq!(stop_within(operands, word, Interrupt::cancel), Err("interrupted"), "{word}");
    }
}

/// Raises the interrupt at the look that comes after so many others.
#[derive(Debug)]
struct After(u32);

impl Watch for After {
    fn check(&mut self) -> Result<(), Limit> {
        self.0 = self.0.checked_sub(1).ok_or(Limit::Cancelled)?;
        Ok(())
    }
}

#[test]
fn a_pass_that_is_paid_for_in_advance_still_notices_an_interrupt() {
    for (operands, word) in [
        ("'1' ' ' 4000000 * +", "json.parse"),
        ("' ' 4000000 * 'x' +", "json.parse"),
        (":a 4000000 * :a 4000000 *", "string.suffix"),
        (":a 4000000 * :a 4000000 *", "=="),
        ("1 '}' ' ' 4000000 * + '{a' +", "format"),
    ] {
        assert_eq!(
            stop_within(operands, word, |interrupt| interrupt.set_watch(Some(Box::new(After(8))))),
            Err("interrupted"),
            "{word}"
        );
    }
}

#[test]
fn an_operand_that_the_host_would_copy_is_bounded() {
    for word in ["file", "use", "sh", "env.get", "url", ":s swap file.write"] {
        check(&[(&format!(":a 600000 * {word}"), "<io>")]);
    }
}

#[test]
fn sizes_that_the_program_chooses_meet_the_memory_limit_first() {
    let most = i64::MAX;
    for source in [
        format!("{} {most} range", i64::MIN),
        format!("{most} 0 list.new"),
        format!("0 {most} dup_many"),
        format!("0 {most} :main dup_many_in"),
        format!(":abc {most} *"),
        format!("{} :a string.pad", i64::MIN),
    ] {
        let limits = Limits { fuel: Some(100), ..Limits::default() };
        assert_eq!(observe(&source, b"", Options { limits, ..Options::default() }), "<memory>", "{source}");
    }
}

#[test]
fn fuel_does_not_depend_on_how_a_list_is_stored() {
    // Both make the same List, but one that has held a String stores its items boxed.
    let [bare, boxed] = ["0", ":s"].map(|passing| format!("0 99 range reverse {passing} append pop drop"));
    for words in [
        "sort",
        "unique",
        "{ neg } sort.by",
        "cdr",
        "dup +",
        "dup ==",
        "dup 1 0.5 put",
        "json.dump",
        "unfold",
    ] {
        assert_eq!(
            usage(&format!("{bare} {words}")).fuel,
            usage(&format!("{boxed} {words}")).fuel,
            "{words}"
        );
    }
}

#[test]
fn changes_to_a_local_take_constant_fuel() {
    for (start, turn) in [
        ("list", "c i append := c"),
        ("4000 0 list.new", "c i 1 + i put pop append := c"),
        ("dict", "c i i set i 2 * i set i remove := c"),
        ("dict", "c :k list { i append } update.or := c"),
        ("text", ":piece c + i sp := c"),
    ] {
        let fuel = |turns| usage(&format!("{start} :> c {turns} {{ :> i {turn} }} times c")).fuel;
        assert!(fuel(4000) <= 4 * fuel(1000) + 100, "{turn}");
    }
}

#[test]
fn scratch_space_is_given_back() {
    let turn =
        "[ :b :a :b ] unique sort { string.title } map :, swap string.join 9 * encode.base64 decode.base64
                dup :x string.distance drop json.dump json.parse compile lambda! drop";
    let held = |turns| usage(&format!("{turns} {{ drop {turn} }} $times")).memory;
    assert_eq!(held(2), held(5));
}

#[test]
fn an_isolate_that_recurses_too_far_leaves_its_callers_memory_as_it_was() {
    let source = ":f { f } register
        6 { drop [ ] dict :memory 3000000 set { f } isolate drop :kind get println } times 0 400000 range";
    let limits = Limits { memory: 4 << 20, ..Default::default() };
    assert_eq!(observe(source, b"", Options { limits, ..Default::default() }), ["memory"; 6].join(" "));
}

#[test]
fn optimised_code_stays_near_the_memory_cap() {
    for source in ["{ 1 true } for", ":f { f } register f"] {
        let limits = Limits { memory: 10 << 20, ..Default::default() };
        let mut vm = Vm::new(&load(source), Options { limits, ..Default::default() });
        let stop = finish(&mut vm, &mut Capture::default()).unwrap_err();
        assert_eq!(stop.diagnostic().kind, "memory");
        assert!(vm.usage().peak_memory < 11 << 20, "{source}");
    }
}

#[test]
fn a_long_name_costs_fuel_at_each_lookup() {
    for setup in [
        "to_stack 100 { ( ) } times",
        "to_stack 100 { { } try } times",
        "dup { } register :f alias 100 { f } times",
    ] {
        let limits = Limits { fuel: Some(100_000), ..Default::default() };
        let options = Options { limits, ..Default::default() };
        assert_eq!(observe(&format!(":a 100000 * {setup}"), b"", options), "<fuel>", "{setup}");
    }
}

#[test]
fn words_that_work_in_pieces_give_the_same_results() {
    check(&[
        (":ab 40000 * :c + :> part part part :ab 99999 * + :x + string.find print", "200000"),
        (":ab 40000 * :c + :> part part part :é + part + string.split json.dump print", r#"["","é",""]"#),
        (":ab 40000 * :c + :ab 99999 * string.contains print", "false"),
        (":a 9000000 * :> a :b a + :c a + > print :b a + :b a + == print", "truetrue"),
        ("0 2200000 range reverse stat.median print", "1099999.5"),
        ("0 1100001 range { 3 swap % } map stat.median print", "1.0"),
        (r#"'1' "\n" 3000000 * + bund.eval print"#, "1"),
        ("{ :x 100000 * raise } try drop :context get len print", "100000"),
        ("'42' '0' 900000 * + '-' + convert.to_int print", "-42"),
        ("'1' '0' 900000 * + '.' + convert.to_float print", "0.0"),
        ("'$[?search(@, $[0])]' :a :a 40000 * pair json.path print", "[]"),
        (":a 1048577 * compile", "<syntax>"),
        (r"'\pL' 501 * :a string.regex", "<value>"),
        (r"'[\s\S]' 13 * '(?i)' + :a string.regex", "<value>"),
    ]);
}

#[test]
fn compiled_text_keeps_its_loops() {
    check(&[
        ("'9 { dup print 2 == { break } if } times' compile lambda! !", "012"),
        ("'{ true } { 1 print break } while.do' compile lambda! !", "1"),
        ("'true { break } if' compile", "<syntax>"),
    ]);
}

#[test]
fn only_a_process_that_is_ending_leaves_a_dropped_value_unfreed() {
    let held = |value: &str, ends_process, is_cancelled| {
        let mut interrupt = Interrupt::default();
        interrupt.ends_process = ends_process;
        let program = load(&format!("{value} nl clear"));
        let mut vm = Vm::new(&program, Options { interrupt: interrupt.clone(), ..Options::default() });
        let mut host = Capture::default();
        while host.output.is_empty() {
            assert_eq!(vm.run(&mut host, 1), Ok(Progress::Paused));
        }
        if is_cancelled {
            interrupt.cancel();
        }
        assert_eq!(finish(&mut vm, &mut host), Ok(Progress::Finished(0)));
        vm.usage().memory
    };
    for value in ["0 5000 range { dup pair } map", "list 30000 { pair } times", "30000 { dup pair } times"] {
        // A thread that has been abandoned goes on leaking for a while.
        let check = || {
            let level = held(value, false, false);
            assert_eq!([held(value, true, false), held(value, false, true)], [level; 2], "{value}");
            assert!(held(value, true, true) > level + 5000 * 16, "{value}");
        };
        std::thread::scope(|scope| scope.spawn(check).join().unwrap());
    }
}
