//! Every word on awkward values, and small programs under every small cap on memory.

use std::thread;

use fastrand::Rng;
use tercet_bund::{Article, Options, Tuning, Vm};
use tercet_core::host::Capture;
use tercet_core::{Host, HostError, Limits, Machine, Progress, Reply, Request};

use crate::{finish, load, observe};

/// Each leaves one value.
const VALUES: &[&str] = &[
    "0",
    "-1",
    "2",
    "9223372036854775807",
    "-9223372036854775808",
    "-0.0",
    "1e308",
    "float.NaN",
    "float.-Inf",
    "true",
    "none",
    "nodata",
    "text",
    ":main",
    ":List",
    r#""é\u0000{😀}(\\""#,
    "'1 ' 35000 *",
    "'[' 1500 *",
    "list",
    "[ 1 2.5 :a [ 0 1 ] dup ]",
    "0 3000 range",
    "list 3000 { drop list swap append } times",
    "[ 1 ] 60 { drop dup pair } times",
    "dict",
    "dict :a 1 set 2 { 3 } set",
    "dict 3000 { drop dict swap :k swap set } times",
    "{ }",
    "{ true }",
    "1 3000 { drop :> inner { inner } } times",
    "lambda 3000 { drop list swap append lambda! } times",
    "`dup",
    ":dup make.call",
    "'( 1 )' compile car",
    "'[1, {}]' json",
    "?try",
    "class",
    "List",
];

/// Throws output away, and pauses the machine each time that it asks for its arguments.
#[derive(Default)]
struct Pausing {
    has_paused: bool,
}

impl Host for Pausing {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        if matches!(request, Request::Arguments) && !std::mem::take(&mut self.has_paused) {
            self.has_paused = true;
            return Err(HostError::Pending);
        }
        Capture::default().call(request)
    }
}

/// Runs a word twice on each value, with others beneath it, and gives the memory held after each round.
fn levels(word: &str, random: &mut Rng) -> [u64; 2] {
    let mut operands = String::new();
    for top in (0..VALUES.len()).cycle().take(4 * VALUES.len()) {
        let [first, second, third] = [(); 3].map(|()| random.usize(..VALUES.len()));
        operands += &format!("[ v{first} v{second} v{third} v{top} ] ");
    }
    let values: String = (0..).zip(VALUES).map(|(index, value)| format!("{value} :> v{index} ")).collect();
    let source = format!(
        "{values} [ {operands} ] :> all  dict :fuel 20000 set :memory 1000000 set :> limits
        3 {{ drop all {{ limits {{ over . dup . '{word}' ! }} isolate drop drop }} loop args drop }} times"
    );
    let tuning = Tuning { youth: 0, register_after: None, ..Tuning::default() };
    let (mut vm, mut host) =
        (Vm::new(&load(&source), Options { tuning, ..Options::default() }), Pausing::default());
    [(); 2].map(|()| {
        assert_eq!(finish(&mut vm, &mut host), Ok(Progress::Waiting), "{word}");
        vm.usage().memory
    })
}

#[test]
fn every_word_survives_awkward_values_on_a_small_stack_and_keeps_no_memory() {
    let sweep = || {
        let random = &mut Rng::with_seed(1);
        for article in Article::all() {
            for word in [article.names.first(), article.dotted_names.first()].into_iter().flatten() {
                let [first, second] = levels(word, random);
                assert_eq!(first, second, "{word}");
            }
        }
    };
    thread::Builder::new().stack_size(256 << 10).spawn(sweep).unwrap().join().unwrap();
}

#[test]
fn under_every_cap_a_program_gives_its_result_or_meets_the_limit() {
    for source in [
        "0 20 range { :> i :a-long-enough-text i * } map reverse sort unique json.dump print",
        "dict 20 { dup convert.to_string set } times 3 remove dup keys print json.dump json.parse print",
        ":f { :> n n 0 == { 0 } { -1 n + f n + } if.else } register 30 f print",
        "@other 1 2 :v 3 var ( 4 :q 5 send.quick ) take print :q recv print :main move",
        "'{ :> a { a 1 + } }' bund.eval 6 swap ! ! print '1 2' compile lambda! print",
        "{ :a-long-enough-text raise } try drop :kind get print 7 :Integer object unwrap print",
        r"'(\w+) (\d*)' 'some-long-enough-words 42' string.regex.captures print",
        "list 100 { dup pair append } times len print",
    ] {
        let whole = observe(source, b"", Options::default());
        assert!(!whole.contains('<'), "{source} gave {whole}");
        let mut caps = (0..1 << 20).step_by(8);
        let fits = caps.any(|memory| {
            let limits = Limits { memory, ..Limits::default() };
            let found = observe(source, b"", Options { limits, ..Options::default() });
            let is_start = found.strip_suffix("<memory>").is_some_and(|printed| whole.starts_with(printed));
            assert!(is_start || found == whole, "{source} under {memory} gave {found}");
            !is_start
        });
        assert!(fits, "{source}");
    }
}
