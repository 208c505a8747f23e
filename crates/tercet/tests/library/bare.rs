//! A bare machine, with a host of the embedder's own.

use std::thread;

use tercet::host::Capture;
use tercet::{Format, Host, HostError, Limit, Options, Outcome, Program, Reply, Request, Stop};

fn bund(source: &str) -> Program {
    Program::load(Format::Bund, "test", source.into()).unwrap()
}

#[test]
fn threads_share_a_program_and_take_over_machines() {
    let program = bund("3 { println } times");
    let run = |mut vm: tercet::Vm| {
        let mut host = Capture::default();
        assert_eq!(vm.run(&mut host), Ok(Outcome::Finished(0)));
        assert_eq!(host.output, b"0\n1\n2\n");
    };
    let made_here = program.start(&Options::default()).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| run(made_here));
        scope.spawn(|| run(program.start(&Options::default()).unwrap()));
    });
}

#[test]
fn another_thread_cancels_a_run() {
    let options = Options::default();
    let mut vm = bund("{ true } for").start(&options).unwrap();
    let runner = thread::spawn(move || vm.run(&mut Capture::default()));
    options.interrupt.cancel();
    assert!(matches!(runner.join().unwrap(), Err(Stop::Limit(Limit::Cancelled, _))));
}

#[test]
fn a_run_goes_on_after_the_host_has_put_it_off() {
    /// Puts off every other request.
    #[derive(Default)]
    struct Reluctant(Capture, bool);
    impl Host for Reluctant {
        fn call(&mut self, request: Request<'_>) -> Result<Reply, HostError> {
            self.1 = !self.1;
            if self.1 { Err(HostError::Pending) } else { self.0.call(request) }
        }
    }
    let mut host = Reluctant::default();
    let mut vm = bund("1 print 2 print").start(&Options::default()).unwrap();
    let outcomes = [(); 3].map(|()| vm.run(&mut host).unwrap());
    assert_eq!(outcomes, [Outcome::Waiting, Outcome::Waiting, Outcome::Finished(0)]);
    assert_eq!(host.0.output, b"12");
}
