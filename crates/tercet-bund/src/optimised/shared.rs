//! Native code belongs to the program, so that its machines compile each unit once between them.
//!
//! Each machine makes its own register form, which is quick. Native code depends on nothing else, so machines
//! whose forms are equal can run the same code, and their work adds up to make it hot. One thread compiles for
//! the whole process while the machines interpret on, so none is ever the slower for it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError, Weak};
use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::encode::Encoded;
use super::native::{Code, Compiler, Unit};

/// How many units may wait for the compiling thread.
const QUEUE: usize = 64;

/// What the machines that have made one unit have in common.
pub struct Shared {
    pub unit: Arc<Unit>,
    pub encoded: OnceLock<Encoded>,
    /// The fuel that they have used to interpret it.
    pub fuel: AtomicU64,
    is_ordered: AtomicBool,
    /// Holds none if the system allows no native code.
    pub native: OnceLock<Option<Native>>,
}

pub struct Native {
    pub code: Box<dyn Code>,
    pub compile_time: Duration,
}

type Order = (Weak<Shared>, &'static dyn Compiler);

/// The way to the compiling thread, unless the system allows none.
static ORDERS: LazyLock<Option<SyncSender<Order>>> = LazyLock::new(|| {
    let (sender, orders) = sync_channel::<Order>(QUEUE);
    let work = move || {
        for (shared, compiler) in orders {
            shared.upgrade().inspect(|shared| shared.compile(compiler));
        }
    };
    std::thread::Builder::new().name("tercet-jit".into()).spawn(work).ok().map(|_| sender)
});

impl Shared {
    fn compile(&self, compiler: &dyn Compiler) {
        self.native.get_or_init(|| {
            let started = Instant::now();
            compiler.compile(&self.unit).map(|code| Native { code, compile_time: started.elapsed() })
        });
    }

    /// Has native code made, now or `in_background`, and says whether this call was the one to order it.
    pub fn order(self: &Arc<Self>, compiler: &'static dyn Compiler, in_background: bool) -> bool {
        let is_first = !self.is_ordered.swap(true, Relaxed);
        match in_background.then(|| ORDERS.as_ref()).flatten() {
            None => self.compile(compiler),
            Some(orders) if is_first && orders.try_send((Arc::downgrade(self), compiler)).is_err() => {
                self.is_ordered.store(false, Relaxed);
                return false;
            }
            Some(_) => {}
        }
        is_first
    }
}

/// The units of one program.
#[derive(Default)]
pub struct Units(Mutex<Table>);

#[derive(Default)]
struct Table {
    by_form: HashMap<Arc<Unit>, Arc<Shared>>,
    ops: usize,
}

impl Units {
    /// The entry for a unit of so many operations. A full table starts again; machines keep what they use.
    pub fn find(&self, unit: Unit, ops: usize, most_ops: usize) -> Arc<Shared> {
        let mut table = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(shared) = table.by_form.get(&unit) {
            return shared.clone();
        } else if table.ops > most_ops {
            *table = Table::default();
        }
        table.ops += ops;
        let (unit, (encoded, fuel, is_ordered, native)) = (Arc::new(unit), Default::default());
        table
            .by_form
            .entry(unit.clone())
            .or_insert(Arc::new(Shared { unit, encoded, fuel, is_ordered, native }))
            .clone()
    }
}
