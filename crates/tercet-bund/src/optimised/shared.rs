//! Native code belongs to the program, so that its machines compile each unit once between them.
//!
//! Each machine makes its own register form, which is quick. Native code depends on nothing else, so machines
//! whose forms are equal can run the same code, and their work adds up to make it hot.

use std::hash::{Hash, Hasher};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use foldhash::HashMap;

use super::ir::Unit;
use super::native::Code;

/// What the machines that have made one unit have in common.
#[derive(Default)]
pub struct Shared {
    /// The fuel that they have used to interpret it.
    pub fuel: AtomicU64,
    /// Holds none if the system allows no native code.
    pub native: OnceLock<Option<Box<dyn Code>>>,
}

/// The units of one program.
#[derive(Default)]
pub struct Units(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_form: HashMap<Vec<u8>, Arc<Shared>>,
    ops: usize,
}

/// Keeps all that is hashed, so that equal bytes prove equal forms.
struct Transcript(Vec<u8>);

impl Hasher for Transcript {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("only its bytes are used")
    }
}

impl Units {
    /// The entry for a unit of so many operations. A full table starts again; machines keep what they use.
    pub fn find(&self, unit: &Unit, ops: usize, most_ops: usize) -> Arc<Shared> {
        let mut form = Transcript(Vec::new());
        (&unit.functions, unit.margin).hash(&mut form);
        unit.exits.iter().for_each(|exit| (exit.registers(), exit.earliest()).hash(&mut form));
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !table.by_form.contains_key(&form.0) {
            if table.ops > most_ops {
                *table = Table::default();
            }
            table.ops += ops;
        }
        table.by_form.entry(form.0).or_default().clone()
    }
}
