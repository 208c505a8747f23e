//! The library, as an embedder uses it.

mod bare;
mod data;
mod definitions;
mod devices;
mod limits;
mod pausing;
mod words;

use tercet::{Config, JitMode, Program, Sandbox};

#[track_caller]
fn start(config: &Config, source: &str) -> Sandbox {
    config.start(&Program::bund(source).unwrap()).unwrap()
}

#[track_caller]
fn sandbox(source: &str) -> Sandbox {
    start(&Config::new(), source)
}

/// What a run prints, and then its error. Every tier must agree on that, and on the fuel.
#[track_caller]
fn observe(config: &Config, program: &Program) -> String {
    let [off, auto, always] = [JitMode::Off, JitMode::Auto, JitMode::Always].map(|mode| {
        let mut sandbox = config.clone().jit(mode).start(program).unwrap();
        let error = sandbox.run().err().map(|error| format!("<{}: {}>", error.kind(), error.message()));
        (sandbox.output().replace('\n', " ") + &error.unwrap_or_default(), sandbox.usage().fuel)
    });
    assert_eq!([&auto, &always], [&off; 2]);
    off.0.trim_end().to_owned()
}

#[test]
fn the_types_cross_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    fn sent<T: Send + 'static>() {}
    shared::<(Program, Config, tercet::Error, tercet::Canceller, tercet::Word)>();
    sent::<Sandbox>();
}
