use tercet_bund::{Options, Vm};
use tercet_core::host::Capture;
use tercet_core::{Host, HostError, Machine, Progress, Reply, Request};

use crate::{finish, load};

#[test]
fn two_threads_share_one_program() {
    let program = load(
        "[ 'a String too long to lie in its value' [ 1 2 ] `a_pointer_with_a_long_name ] :> constant
         :a_word_with_a_long_name { :> n { n + } } register
         args car :> own
         0 20000 { :> i
           constant own append 1 { own swap + } update 2 { i append } update drop
           i a_word_with_a_long_name !
           { 'another String too long for a value' } convert.to_list lambda! ! drop
         } times
         println own println constant println",
    );
    let constant =
        "[ a String too long to lie in its value ::  [ 1 ::  2 :: ] ::  `(a_pointer_with_a_long_name) :: ]";
    let machines = ["left", "right"].map(|name| (name, Vm::new(&program, Options::default())));
    drop(program);
    std::thread::scope(|scope| {
        for (name, mut vm) in machines {
            scope.spawn(move || {
                let mut host = Capture { arguments: vec![name.into()], ..Capture::default() };
                assert_eq!(finish(&mut vm, &mut host), Ok(Progress::Finished(0)));
                assert_eq!(
                    String::from_utf8(host.output).unwrap(),
                    format!("199990000\n{name}\n{constant}\n")
                );
            });
        }
    });
}

/// Hands over input a byte at a time and, if `slow`, puts off each request that would change something once.
struct Hesitant {
    world: Capture,
    slow: bool,
    has_hesitated: bool,
}

impl Host for Hesitant {
    fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
        if self.slow && !matches!(request, Request::Verbosity | Request::Interactive) {
            self.has_hesitated = !self.has_hesitated;
            if self.has_hesitated {
                return Err(HostError::Pending);
            }
        }
        match request {
            Request::Read => {
                Ok(Reply::Bytes(self.world.input.drain(..self.world.input.len().min(1)).collect()))
            }
            _ => self.world.call(request),
        }
    }
}

#[test]
fn a_host_that_answers_later_changes_neither_output_nor_fuel() {
    let program = load(
        "text input println 0 sleep args . println. time.now math.random.int drop drop
         | 1 2 printall 'a String that costs some fuel' dup dump eprintln space nl
         { print } stdin.lines",
    );
    let outcome = |slow| {
        let world = Capture { input: "\u{feff} é \nb\r\nc".into(), ..Capture::default() };
        let (mut vm, mut host) =
            (Vm::new(&program, Options::default()), Hesitant { world, slow, has_hesitated: false });
        let waits = (0..).take_while(|_| finish(&mut vm, &mut host).unwrap() == Progress::Waiting).count();
        assert_eq!(waits > 0, slow);
        (String::from_utf8(host.world.output).unwrap(), host.world.errors, vm.usage().fuel)
    };
    let patient = outcome(true);
    assert_eq!(patient.0, "é\n[]\n2\n1\nSTRING \"a String that costs some fuel\"\n \nbc");
    assert_eq!(patient, outcome(false));
}
