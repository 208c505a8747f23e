//! The definitions that a program opens with. Loading makes them once, so that a new machine need not.

use super::{Dictionary, Run};
use crate::meter;
use crate::plain::{Flat, Instruction, Op, Pc};
use crate::signal::Result;
use crate::value::{Constants, Lambda, Map, Text};
use crate::words::{self, check_unprotected};

/// Where a machine stands after the leading `:name { … } register`s of its program.
pub(crate) struct Prelude {
    pub(super) words: Map,
    pub(super) hides_builtins: bool,
    /// The next instruction, unless the program is all definitions.
    next: Option<Pc>,
    fuel: i64,
}

/// What three instructions define, if they do nothing else and leave `register` as it is.
fn definition<'a>(flat: &'a Flat, instructions: &[Instruction; 3]) -> Option<(&'a Text, &'a Lambda)> {
    let [Op::Push(name), Op::Push(body), Op::Word(word)] = instructions.map(|instruction| instruction.op)
    else {
        return None;
    };
    let (name, body) = (flat.constants[name as usize].get::<Text>()?, flat.constants[body as usize].get()?);
    let register = words::lookup("register");
    (Some(word) == register && words::lookup(name) != register).then_some((name, body))
}

impl Prelude {
    pub fn of(main: &Lambda, constants: &mut Constants) -> Result<Option<Self>> {
        let (flat, mut dictionary) = (main.code().assemble()?, Dictionary::default());
        let (mut end, mut fuel) = (0, 0);
        for instructions in flat.instructions.as_chunks().0 {
            let before = meter::used();
            let Some((name, body)) = definition(flat, instructions) else { break };
            if check_unprotected(name).is_err() {
                break;
            }
            dictionary.set(name, Some(body.clone().into()))?;
            end += instructions.len() as Pc;
            fuel += instructions.iter().map(|instruction| i64::from(instruction.cost)).sum::<i64>();
            fuel += (meter::used() - before).cast_signed();
        }
        let next = (flat.instructions[end as usize].op != Op::End).then_some(end);
        let hides_builtins = dictionary.hides_builtins;
        Ok(dictionary.into_words().map(|words| Self {
            words: constants.keep(words),
            hides_builtins,
            next,
            fuel,
        }))
    }
}

impl Run<'_> {
    /// Takes a machine that is at its start past the prelude, for the same fuel, unless somebody could tell.
    #[inline(always)]
    pub(super) fn skip_prelude(&mut self) {
        let (loaded, state) = (&self.program.0, &mut *self.state);
        if let ([frame], Some(prelude)) = (&mut *state.frames, &loaded.prelude)
            && frame.pc == 0
            && frame.lambda.as_ref().words() == loaded.main.as_ref().words()
            && state.tiers.is_young()
            && state.marks.is_none()
            && meter::slice() >= prelude.fuel
            && !state.dictionary.hosted.hides("register")
        {
            match prelude.next {
                Some(next) => frame.pc = next,
                None => state.leave_to(0),
            }
            meter::set_slice(meter::slice() - prelude.fuel);
            state.dictionary.start_from(prelude);
        }
    }
}
