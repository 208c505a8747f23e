//! Test files and graded programs: finding them, running them side by side, and reporting in order.

mod cases;
mod compare;
mod judge;
mod report;

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use cases::Case;
pub use cases::find_cases;
pub use compare::Comparison;
pub use judge::Judge;
use judge::Verdict;
pub use report::Report;

use crate::exit::Exit;

/// As much as a main thread has, so that a program runs here as it does under `tercet run`.
const STACK: usize = 8 << 20;

/// Judges up to `jobs` cases at a time.
pub fn run_all(cases: &[Case], judge: &Judge<'_>, jobs: usize, mut report: Report<'_>) -> Result<Exit, Exit> {
    let next = &AtomicUsize::new(0);
    thread::scope(|scope| {
        let (sender, verdicts) = mpsc::sync_channel(jobs.min(cases.len()));
        for worker in 0..jobs.min(cases.len()) {
            let sender = sender.clone();
            let work = move || {
                loop {
                    let index = next.fetch_add(1, Ordering::Relaxed);
                    if cases.get(index).is_none_or(|case| sender.send((index, judge.judge(case))).is_err()) {
                        break;
                    }
                }
            };
            match thread::Builder::new().stack_size(STACK).spawn_scoped(scope, work) {
                Ok(_) => {}
                Err(error) if worker == 0 => return Err(report.abandon(error.into())),
                Err(_) => break,
            }
        }
        drop(sender);
        report_in_order(cases, judge, verdicts, &mut report).inspect_err(|_| judge.cancel.cancel())
    })?;
    report.finish()
}

fn report_in_order(
    cases: &[Case],
    judge: &Judge<'_>,
    verdicts: Receiver<(usize, Verdict)>,
    report: &mut Report<'_>,
) -> Result<(), Exit> {
    let (mut early, mut due) = (HashMap::new(), 0);
    report.show_progress(0);
    for (index, verdict) in verdicts {
        judge.cancel.check().map_err(|limit| report.abandon(limit.into()))?;
        early.insert(index, verdict);
        while let Some(verdict) = early.remove(&due) {
            report.add(&cases[due], &verdict)?;
            due += 1;
        }
        report.show_progress(due + early.len());
    }
    Ok(())
}
