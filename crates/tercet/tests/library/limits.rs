//! Limits, cancels and grants, and the sandbox after them.

use std::sync::{Arc, OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use tercet::host::Grants;
use tercet::{Canceller, Config, Limit, Program};

use crate::{sandbox, start};

const WORDS: &str = r#"
:spin { { true } for } register
:nap { 3600 sleep } register
:hoard { { 1 true } for } register
:dive { dive 1 } register
:chatter { { "0123456789" 1000 * println true } for } register
:huge { 3000000 0 list.new } register
:boxed { [ ] dict { spin } isolate } register
:answer { 42 } register
"#;

const SOON: Duration = Duration::from_millis(20);

#[test]
fn each_limit_leaves_the_sandbox_usable_and_names_no_option() {
    for (config, word, limit) in [
        (Config::new().fuel(1000), "spin", Limit::Fuel),
        (Config::new().fuel(1000), "huge", Limit::Fuel),
        (Config::new().fuel(1000), "boxed", Limit::Fuel),
        (Config::new().memory(1 << 20), "hoard", Limit::Memory),
        (Config::new(), "dive", Limit::Depth),
        (Config::new(), "chatter", Limit::Output),
        (Config::new().timeout(SOON), "spin", Limit::Timeout),
        (Config::new().timeout(SOON), "nap", Limit::Timeout),
    ] {
        let mut sandbox = start(&config, WORDS);
        let error = sandbox.call::<()>(word, ()).unwrap_err();
        assert_eq!(error.limit(), Some(limit), "{word}");
        assert_eq!(error.can_resume(), limit == Limit::Fuel && word != "huge");
        assert!(
            error.place().is_some() && !error.diagnostic().help.as_ref().unwrap().contains("--"),
            "{error:?}"
        );
        sandbox.set_fuel(10);
        sandbox.set_timeout(None);
        assert_eq!(sandbox.call("answer", ()), Ok(42), "{word}");
        assert!(sandbox.usage().memory < 64 << 10, "{word}");
    }
}

#[test]
fn taking_output_makes_room_for_more() {
    let mut sandbox = start(&Config::new().max_output(4), "");
    assert_eq!(sandbox.call::<()>("print", ("abcde",)).unwrap_err().limit(), Some(Limit::Output));
    assert_eq!(sandbox.take_output(), b"abcd");
    assert_eq!((sandbox.call("print", ("fghi",)), &*sandbox.output()), (Ok(()), "fghi"));
}

#[test]
fn a_cancel_ends_one_call() {
    let (starting, started) = mpsc::channel();
    let source = format!("{WORDS} :after {{ starting ! }} register");
    let mut sandbox = start(&Config::new().word("starting", move || starting.send(())), &source);
    let canceller = sandbox.canceller();
    canceller.cancel();
    assert_eq!(sandbox.call::<u8>("answer", ()).unwrap_err().limit(), Some(Limit::Cancelled));
    thread::spawn(move || started.iter().for_each(|()| canceller.cancel()));
    for word in ["spin", "nap", "spin"] {
        assert_eq!(sandbox.call::<()>("after", (word,)).unwrap_err().limit(), Some(Limit::Cancelled));
        assert_eq!(sandbox.call("answer", ()), Ok(42));
    }
}

#[test]
#[cfg(unix)]
fn a_canceller_that_is_made_during_a_pause_ends_a_later_wait() {
    let config = Config::new().fuel(50).grants(Grants { run: true, ..Grants::default() });
    let (starting, started) = mpsc::channel();
    let source = r#""true" sh  100 { drop } times  starting  "exec sleep 3600" sh"#;
    let mut sandbox = start(&config.word("starting", move || starting.send(())), source);
    assert!(sandbox.run().unwrap_err().can_resume());
    let canceller = sandbox.canceller();
    thread::spawn(move || {
        started.recv().unwrap();
        thread::sleep(SOON);
        canceller.cancel();
    });
    sandbox.add_fuel(1000);
    assert_eq!(sandbox.run().unwrap_err().limit(), Some(Limit::Cancelled));
}

#[test]
fn a_timeout_does_not_wait_for_a_slice_of_slow_host_functions() {
    let slow = || thread::sleep(SOON);
    let config = Config::new().timeout(SOON).word("slow", slow).output_port(40, move |_| slow());
    let config = config.interrupt(20, move |_| {
        slow();
        Ok(())
    });
    for program in [
        Program::bund("slow slow slow"),
        Program::hec("INT 20\nINT 20\nINT 20\nHALT"),
        Program::octopus(&"out r0, [ 40 ]\n".repeat(3)),
    ] {
        assert_eq!(config.start(&program.unwrap()).unwrap().run().unwrap_err().limit(), Some(Limit::Timeout));
    }
}

#[test]
fn a_file_needs_a_grant() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("note");
    std::fs::write(&path, "text").unwrap();
    let denied = sandbox("").call::<String>("file", (&path,)).unwrap_err();
    assert!(denied.message().ends_with("needs `Grants::read` for its folder"), "{denied}");
    let config = Config::new().grants(Grants { read: vec![folder.path().into()], ..Grants::default() });
    assert_eq!(start(&config, "").call("file", (&path,)), Ok("text".to_owned()));
}

#[test]
fn a_second_run_starts_afresh_with_the_fuel_that_is_left() {
    let mut sandbox =
        start(&Config::new().fuel(100).arguments(["x"]), "1 args at print :prompt { print } input* 3 exit");
    sandbox.feed("a\n");
    assert_eq!(sandbox.run(), Ok(3));
    let left = sandbox.fuel().unwrap();
    sandbox.feed("b\n");
    assert_eq!((sandbox.run(), &*sandbox.output()), (Ok(3), "xaxb"));
    assert_eq!(sandbox.fuel(), Some(left - (100 - left)));
    assert_eq!(sandbox.resume::<u8>().unwrap_err().message(), "no run or call is paused");
}

#[test]
fn a_cancel_in_the_last_steps_of_a_call_spares_the_next() {
    let canceller = Arc::new(OnceLock::<Canceller>::new());
    let shared = canceller.clone();
    let config = Config::new().word("cancel", move || shared.get().unwrap().cancel());
    let source = ":short { cancel 1 } register  :long { 200000 { drop } times short } register
                  :misfit { cancel :text } register  :answer { 42 } register";
    let mut sandbox = start(&config, source);
    canceller.set(sandbox.canceller()).unwrap();
    for (word, kind) in [("short", "interrupted"), ("long", "interrupted"), ("misfit", "type")] {
        assert_eq!(sandbox.call::<i64>(word, ()).unwrap_err().kind(), kind);
        assert_eq!(sandbox.call("answer", ()), Ok(42), "{word}");
    }
}

#[test]
fn a_cancel_ends_a_paused_call_whatever_comes_next() {
    let mut sandbox = start(&Config::new().fuel(100), WORDS);
    assert!(sandbox.call::<()>("spin", ()).unwrap_err().can_resume());
    sandbox.canceller().cancel();
    sandbox.add_fuel(100);
    assert_eq!(sandbox.call::<u8>("answer", ()).unwrap_err().limit(), Some(Limit::Cancelled));
    assert_eq!(sandbox.resume::<()>().unwrap_err().message(), "no run or call is paused");
    assert_eq!(sandbox.call("answer", ()), Ok(42));
}

#[test]
fn a_result_can_be_taken_after_the_time_of_its_run() {
    let time = 25 * SOON;
    let mut sandbox = start(&Config::new().timeout(time), "0 100000 range");
    let canceller = sandbox.canceller();
    sandbox.run().unwrap();
    thread::sleep(time);
    canceller.cancel();
    assert_eq!(sandbox.pop::<Vec<i64>>().map(|numbers| numbers.len()), Ok(100_000));
    assert_eq!(sandbox.run().unwrap_err().limit(), Some(Limit::Cancelled));
}

#[test]
fn a_program_that_alone_passes_the_memory_limit_does_not_start() {
    let program = Program::bund(&"1 drop ".repeat(10_000)).unwrap();
    assert_eq!(Config::new().memory(10_000).start(&program).unwrap_err().limit(), Some(Limit::Memory));
}

#[test]
fn a_programs_text_is_escaped_wherever_an_error_is_displayed() {
    let error = sandbox("").call::<()>("raise", ("\x1b[2J\n",)).unwrap_err();
    for shown in [error.to_string(), error.diagnostic().to_string()] {
        assert_eq!(shown, r"raise: \u{1b}[2J\n");
    }
}
