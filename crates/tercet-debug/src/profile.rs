//! Where a program's fuel goes.
//!
//! Each of the first steps is counted. After those the calls in progress are sampled, at distances that are
//! measured in fuel and grow with the run. So a profile takes little time, and is the same each time.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use tercet::{Engine, Frame, Host, Outcome, Stop, Vm, printable};

/// The distance between samples is at most the fuel used so far, divided by this.
const RESOLUTION: u64 = 5000;

/// The longest distance, which is no more than a machine runs in one slice anyway.
const LONGEST_SLICE: u64 = 1 << 17;

/// The least fuel that a sample stands for, for each call that it has to walk.
const FUEL_PER_FRAME: u64 = 64;

/// A chain of calls that is no longer than this is walked at any time.
const SHALLOW: usize = 64;

const ROWS: usize = 30;

/// Fuel by chain of calls, outermost first.
#[derive(Default)]
pub struct Profile {
    chains: BTreeMap<Vec<String>, u64>,
    is_sampled: bool,
    /// The chain and the fuel at the last sample, and the size of the slice after it.
    here: Vec<String>,
    fuel: u64,
    slice: u64,
}

/// The chain that the machine is in, with direct recursion as one call, and how many calls that really is.
fn chain(vm: &Vm) -> (Vec<String>, usize) {
    let frames = vm.machine().frames();
    // Octopus programs are too small for their subroutines to tell much, and stripped ones have no names.
    let has_addresses = |inner: &&Frame| inner.name.is_none() || matches!(vm.engine(), Engine::Octopus(_));
    let position =
        frames.first().filter(has_addresses).and_then(|inner| inner.address.and(vm.machine().position()));
    let leaf = position.map(|next| format!("{}: {}", next.address.unwrap_or_default(), next.text));
    let (depth, mut names) = (frames.len(), Vec::new());
    for frame in frames.into_iter().rev() {
        names.extend(frame.name.or_else(|| names.is_empty().then(|| "<top>".into())));
    }
    names.extend(leaf);
    names.dedup();
    (names, depth)
}

impl Profile {
    /// Runs the program to its end, and gives its exit status. What ran before a fault is counted too.
    pub fn run(&mut self, vm: &mut Vm, host: &mut dyn Host) -> Result<u8, Stop> {
        loop {
            let outcome = vm.run_in_slices(host, &mut |vm| self.sample(vm));
            self.sample(vm);
            if let Outcome::Finished(status) = outcome? {
                return Ok(status);
            }
        }
    }

    /// Counts the slice that has just ended, and gives the size of the next.
    fn sample(&mut self, vm: &Vm) -> u64 {
        let ((here, depth), fuel) = (chain(vm), vm.machine().usage().fuel);
        let used = fuel - std::mem::replace(&mut self.fuel, fuel);
        // A slice that is far overdrawn has ended in one long word, and that is where its fuel went.
        let is_late = self.slice > 1 && used > 2 * self.slice && !here.is_empty();
        let earlier = std::mem::replace(&mut self.here, here);
        if used > 0 {
            *self.chains.entry(if is_late { self.here.clone() } else { earlier }).or_default() += used;
            self.is_sampled |= self.slice > 1;
        }
        // An uneven distance cannot fall in step with a loop.
        let uneven =
            (fuel.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) % (fuel / RESOLUTION).clamp(1, LONGEST_SLICE);
        self.slice = 1 + uneven + FUEL_PER_FRAME * depth.saturating_sub(SHALLOW) as u64;
        self.slice
    }

    /// The costliest words, procedures or addresses: the fuel used in each, and with all that it calls.
    pub fn table(&self) -> String {
        let mut costs: BTreeMap<&str, (u64, u64)> = BTreeMap::new();
        for (chain, fuel) in &self.chains {
            BTreeSet::from_iter(chain).into_iter().for_each(|name| costs.entry(name).or_default().1 += fuel);
            chain.last().into_iter().for_each(|name| costs.entry(name).or_default().0 += fuel);
        }
        let (all, mut costs) = (self.chains.values().sum::<u64>(), Vec::from_iter(costs));
        costs.sort_by_key(|&(_, cost)| Reverse(cost));
        let cell = |fuel: u64| format!("{fuel:>13} {:>5.1}%", 100.0 * fuel as f64 / all as f64);
        let method = if self.is_sampled { "sampled" } else { "counted exactly" };
        let mut table =
            format!("profile of {all} units of fuel, {method}\n{:>20} {:>20}  where\n", "own", "with calls");
        for (name, (own, total)) in costs.iter().take(ROWS) {
            let _ = writeln!(table, "{} {}  {}", cell(*own), cell(*total), printable(name));
        }
        if costs.len() > ROWS {
            let _ = writeln!(table, "and {} more", costs.len() - ROWS);
        }
        table
    }

    /// A line for each chain, as flame graphs are made of.
    pub fn folded(&self) -> String {
        let name = |name: &String| printable(name).replace(';', "\\u{3b}");
        let line = |(chain, fuel): (&Vec<_>, _)| {
            format!("{} {fuel}\n", Vec::from_iter(chain.iter().map(name)).join(";"))
        };
        self.chains.iter().map(line).collect()
    }
}
