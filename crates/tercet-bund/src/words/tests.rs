//! What must hold of the whole word table.

use tercet_core::host::Capture;
use tercet_core::{Machine, Progress, Source};

use super::declare::Reach;
use super::{FAMILIES, entries};
use crate::{Options, Program, Vm};

#[test]
fn every_example_leaves_the_stack_that_it_shows() {
    let examples = FAMILIES.iter().copied().flatten().flat_map(|word| word.manual.examples);
    let wrong = examples.filter_map(|&(source, expected)| {
        let program = Program::from_source(Source::new("example", source)).expect(source);
        let mut vm = Vm::new(&program, Options::default());
        let mut slices = std::iter::repeat_with(|| vm.run(&mut Capture::default(), 1000));
        let (outcome, stack) = (slices.find(|outcome| *outcome != Ok(Progress::Paused)), vm.printed_stack());
        (outcome != Some(Ok(Progress::Finished(0))) || stack != expected)
            .then(|| format!("{source}\n  leaves {stack}\n  not    {expected}\n  {outcome:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn every_named_word_is_explained_and_shown() {
    for word in FAMILIES.iter().copied().flatten().filter(|word| !word.names.is_empty()) {
        assert!(word.manual.meaning.ends_with('.') && word.manual.effect.contains("--"), "{}", word.function);
        // Source text cannot call the one, nor make the other succeed.
        let only_for_json = word.reach == Reach::OnlyApplicative || word.names == ["endlambda"];
        assert!(word.waits || only_for_json || !word.manual.examples.is_empty(), "{}", word.function);
    }
}

#[test]
fn no_name_is_declared_twice() {
    for hidden in [Reach::Functor, Reach::OnlyApplicative] {
        let mut seen = std::collections::HashSet::new();
        for entry in entries().iter().filter(|entry| entry.word.reach != hidden) {
            let name = if entry.name.is_empty() { entry.word.function } else { &entry.name };
            assert!(seen.insert((entry.name.is_empty(), name)), "{name}");
        }
    }
}
