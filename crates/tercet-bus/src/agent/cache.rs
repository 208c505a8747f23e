//! Verified programs, with their native code, for the jobs that come next.

use std::sync::{Mutex, MutexGuard, PoisonError};

use lru::LruCache;
use tercet::Program;

const MOST_PROGRAMS: usize = 256;
pub const MOST_BYTES: u64 = 128 << 20;

/// All that a loaded program depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub sha256: String,
    pub format: &'static str,
    pub name: String,
    pub heap: u64,
    pub stack: u64,
    pub memory: u64,
}

/// The programs that were used last, each with the bytes that it holds.
pub struct Cache(Mutex<LruCache<Key, (Program, u64)>>);

impl Cache {
    pub fn new() -> Self {
        Self(Mutex::new(LruCache::unbounded()))
    }

    fn entries(&self) -> MutexGuard<'_, LruCache<Key, (Program, u64)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn get(&self, key: &Key) -> Option<Program> {
        self.entries().get(key).map(|(program, _)| program.clone())
    }

    pub fn insert(&self, key: &Key, program: &Program, bytes: u64) {
        self.entries().put(key.clone(), (program.clone(), 0));
        self.charge(key, bytes);
    }

    /// Counts more bytes against a program, and drops what no longer fits.
    pub fn charge(&self, key: &Key, bytes: u64) {
        let mut dropped = Vec::new();
        let mut entries = self.entries();
        let Some((_, held)) = entries.get_mut(key) else { return };
        *held = held.saturating_add(bytes);
        if *held > MOST_BYTES {
            dropped.extend(entries.pop(key));
        }
        while entries.len() > MOST_PROGRAMS
            || entries.iter().map(|(_, (_, held))| held).sum::<u64>() > MOST_BYTES
        {
            dropped.extend(entries.pop_lru().map(|(_, entry)| entry));
        }
        // Freeing a large program takes long, so `dropped` outlives the lock.
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: usize) -> Key {
        Key { sha256: number.to_string(), format: "bund", name: String::new(), heap: 0, stack: 0, memory: 0 }
    }

    #[test]
    fn the_program_unused_for_longest_goes_first() {
        let (cache, program) = (Cache::new(), Program::bund("1").unwrap());
        let holds = |number| cache.get(&key(number)).is_some();
        for number in 0..=MOST_PROGRAMS {
            cache.insert(&key(number), &program, 1);
            assert!(holds(0));
        }
        assert!(!holds(1) && holds(2));
        cache.charge(&key(3), MOST_BYTES);
        assert!(!holds(3) && holds(4), "one that can never fit takes no others with it");
        cache.charge(&key(2), MOST_BYTES - 2);
        assert!(holds(2) && holds(4) && !holds(0));
    }
}
