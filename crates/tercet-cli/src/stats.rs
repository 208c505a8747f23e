//! The report of `--stats`.

use std::time::Duration;

use bytesize::ByteSize;
use tercet::Usage;

/// What a run used, a line for each figure.
pub fn report(usage: &Usage, loading: Duration, running: Duration) -> String {
    let milliseconds = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
    let native = usage.native_fuel as f64 * 100.0 / usage.fuel.max(1) as f64;
    let units = if usage.compiled_units == 1 { "unit" } else { "units" };
    let compiled = match usage.compiled_units {
        0 => "nothing".to_owned(),
        count => format!(
            "{count} {units}, {}, in {}",
            ByteSize(usage.compiled_bytes),
            milliseconds(usage.compile_time)
        ),
    };
    [
        ("fuel", usage.fuel.to_string()),
        ("native", format!("{native:.1}% of the fuel")),
        ("peak memory", ByteSize(usage.peak_memory).to_string()),
        ("load time", milliseconds(loading)),
        ("run time", milliseconds(running)),
        ("compiled", compiled),
    ]
    .map(|(name, figure)| format!("{name:<12} {figure}\n"))
    .concat()
}
