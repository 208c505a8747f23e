//! Every spelling of every word, by name and by number.

use std::borrow::Cow;
use std::num::NonZeroU16;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::declare::Reach;
use super::{Action, FAMILIES, Slots, Word};
use crate::meter;
use crate::signal::{Cause, Result, Signal};
use crate::value::{Tag, Value};
use crate::vm::Run;

/// The number of an [`Entry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EntryId(NonZeroU16);

/// One spelling of a word.
pub struct Entry {
    pub id: EntryId,
    /// Empty for a part of other words.
    pub name: Cow<'static, str>,
    pub word: &'static Word,
    /// Whether this is the `.` form.
    pub dotted: bool,
    from_bench: u8,
    to_bench: u8,
    blocks: u8,
}

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let mut entries = Vec::with_capacity(512);
    for word in FAMILIES.iter().copied().flatten() {
        let mut add = |name, dotted| {
            let id = EntryId(NonZeroU16::MIN.saturating_add(entries.len() as u16));
            let form = word.bench.filter(|_| dotted);
            let usual = word.takes.len().saturating_sub(word.lambdas() + 1);
            let from_bench = form.map_or(0, |form| form.takes.unwrap_or(1 << usual));
            let top_is_on_bench = from_bench >> word.takes.len().saturating_sub(1) & 1 != 0;
            entries.push(Entry {
                id,
                name,
                word,
                dotted,
                from_bench,
                to_bench: form.map_or(0, |form| form.gives),
                blocks: if top_is_on_bench { 0 } else { word.lambdas() as u8 },
            });
        };
        for &name in if word.names.is_empty() { &[""] } else { word.names } {
            add(name.into(), false);
            if word.bench.is_some() {
                add(
                    name.strip_suffix(',').map_or_else(|| [name, "."], |stem| [stem, ".,"]).concat().into(),
                    true,
                );
            }
        }
        if let Some(name) = word.bench_alias {
            add(name.into(), true);
        }
    }
    entries
});

type Names = LazyLock<HashMap<&'static str, EntryId>>;

fn names_except(reach: Reach) -> HashMap<&'static str, EntryId> {
    let reached = entries().iter().filter(|entry| !entry.name.is_empty() && entry.word.reach != reach);
    reached.map(|entry| (&*entry.name, entry.id)).collect()
}

static LANGUAGE: Names = LazyLock::new(|| names_except(Reach::OnlyApplicative));
static APPLICATIVES: Names = LazyLock::new(|| names_except(Reach::Functor));

#[inline]
pub fn entries() -> &'static [Entry] {
    &ENTRIES
}

/// The built-in word that source text calls by this name.
pub fn lookup(name: &str) -> Option<EntryId> {
    /// No word's name is nearly so long, and a guest's may be too long to hash at once.
    const LONGEST: usize = 256;
    if name.len() > LONGEST { None } else { LANGUAGE.get(name).copied() }
}

/// The built-in word that another is written with.
pub fn built_in(name: &str) -> EntryId {
    lookup(name).expect("words use only words that exist")
}

/// The VM word that a JSON instruction calls at once by this name.
pub fn applicative(name: &str) -> Option<EntryId> {
    APPLICATIVES.get(name).copied()
}

pub fn functor_count() -> usize {
    LANGUAGE.keys().filter(|name| applicative(name).is_none()).count()
}

/// The word that the Rust function of this name declares, looked up once.
macro_rules! part {
    ($function:ident) => {{
        static ID: std::sync::LazyLock<$crate::words::EntryId> = std::sync::LazyLock::new(|| {
            let is_it = |entry: &&$crate::words::Entry| {
                entry.name.is_empty() && entry.word.function == stringify!($function)
            };
            $crate::words::entries()
                .iter()
                .find(is_it)
                .expect(concat!(stringify!($function), " is declared"))
                .id
        });
        *ID
    }};
}
pub(super) use part;

impl EntryId {
    #[inline]
    pub fn entry(self) -> &'static Entry {
        &entries()[self.index()]
    }

    /// Its place in [`entries`].
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0.get()) - 1
    }
}

impl Entry {
    pub fn is_control(&self) -> bool {
        self.word.control
    }

    #[inline]
    pub fn takes_from_bench(&self, operand: usize) -> bool {
        self.from_bench >> operand & 1 != 0
    }

    #[inline]
    pub fn gives_to_bench(&self, result: usize) -> bool {
        self.to_bench >> result & 1 != 0
    }

    /// How many of the deepest `operands` are on the stack, and how many on the workbench.
    #[inline]
    pub fn depths(&self, operands: usize) -> [usize; 2] {
        let on_bench = if self.dotted {
            (0..operands).filter(|&operand| self.takes_from_bench(operand)).count()
        } else {
            0
        };
        [operands - on_bench, on_bench]
    }

    /// How many lambda literals before this control word are its blocks.
    #[inline]
    pub fn blocks(&self) -> usize {
        self.blocks.into()
    }

    /// Turns the operands in `slots` into results. Every tier calls words through this.
    #[inline]
    pub fn call(&self, run: &mut Run<'_>, slots: &mut Slots) -> Result {
        let Action::Call(call) = self.word.action else {
            unreachable!("a routine runs in a frame of its own")
        };
        run.dotted = self.dotted;
        if self.word.waits { self.call_waiting(call, run, slots) } else { call(run, slots) }
            .map_err(|signal| self.blame(signal))
    }

    fn call_waiting(
        &self,
        call: fn(&mut Run<'_>, &mut Slots) -> Result,
        run: &mut Run<'_>,
        slots: &mut Slots,
    ) -> Result {
        let (operands, fuel) = (slots.clone(), meter::get().fuel);
        call(run, slots).map_err(|signal| {
            if !matches!(*signal.0, Cause::Pending) {
                return signal;
            }
            meter::set(tercet_core::Meter { fuel, ..meter::get() });
            Cause::Wait(
                self.id,
                operands.into_iter().filter(|operand: &Value| operand.tag() != Tag::Vacant).collect(),
            )
            .into()
        })
    }

    /// Makes a fault this word's, unless the word is only a part of another.
    #[inline]
    pub fn blame(&self, signal: Signal) -> Signal {
        if self.name.is_empty() { signal } else { signal.within(self.id) }
    }
}
