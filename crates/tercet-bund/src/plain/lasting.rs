//! Code that is the same in every program: routines, and the lambdas that call host words. The process assembles
//! each once and keeps it for good, so a new machine finds it ready, and native code that inlines it suits them all.

use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::Assembler;
use crate::meter::{self, Installed};
use crate::signal::Result;
use crate::term::{Form, NOWHERE, Origin, Term};
use crate::value::{Constants, Lambda};
use crate::words::{self, EntryId};

/// A lambda that no machine counts or changes.
#[derive(Clone)]
pub struct Lasting(Lambda);

// SAFETY: its lambda was kept by the shared `Constants` of the `Store`. As for a `Program`, its code is assembled
// already, and keeps its profiles in each machine.
unsafe impl Send for Lasting {}
// SAFETY: as for `Send`.
unsafe impl Sync for Lasting {}

struct Store {
    constants: Constants,
    /// By the index of the host word and the hidden word that calls it, so there are few however many are asked for.
    callers: HashMap<(usize, EntryId), Lasting>,
}

// SAFETY: shared `Constants` hold only values that are not counted.
unsafe impl Send for Store {}

fn with_store<T>(action: impl FnOnce(&mut Store) -> T) -> T {
    static STORE: LazyLock<Mutex<Store>> = LazyLock::new(|| {
        // SAFETY: a static is never dropped, so it outlives every copy.
        Mutex::new(Store { constants: unsafe { Constants::shared() }, callers: HashMap::default() })
    });
    action(&mut STORE.lock().unwrap_or_else(PoisonError::into_inner))
}

impl Lasting {
    fn assemble(constants: &mut Constants, body: impl FnOnce(&mut Assembler<'_>) -> Result) -> Self {
        // Whichever machine needs it first pays neither fuel nor memory for it.
        let (_meter, origin) = (Installed::new(meter::UNLIMITED, None), Origin::default());
        let mut assembler = Assembler::new(&origin, constants, None);
        let lambda = body(&mut assembler).and_then(|()| assembler.into_main());
        Self(lambda.ok().expect("nothing limits the assembler"))
    }

    /// Pushes the index of a host word, and calls the hidden word that runs it.
    pub fn caller(index: usize, hidden: EntryId) -> Self {
        let term = Term { form: Form::Value((index as i64).into()), at: NOWHERE, end: NOWHERE };
        with_store(|Store { constants, callers }| {
            let assemble = || Self::assemble(constants, |assembler| assembler.term_then(&term, hidden));
            callers.entry((index, hidden)).or_insert_with(assemble).clone()
        })
    }

    #[inline]
    pub fn lambda(&self) -> Lambda {
        self.0.clone()
    }
}

/// The lambda that does what a word written in plain form does with operands on the stack.
pub fn routine(word: EntryId) -> Lambda {
    static ROUTINES: LazyLock<Vec<OnceLock<Lasting>>> =
        LazyLock::new(|| words::entries().iter().map(|_| OnceLock::new()).collect());
    let assemble =
        |store: &mut Store| Lasting::assemble(&mut store.constants, |assembler| assembler.control(word, &[]));
    ROUTINES[word.index()].get_or_init(|| with_store(assemble)).lambda()
}
