//! The status of a BUND machine, drawn as tables.

use comfy_table::presets::UTF8_FULL;
use comfy_table::{ContentArrangement, Table};
use tercet::bund::Status;
use tercet::printable;

/// The widths at which tables wrap.
const WIDE: u16 = 60;
#[cfg(feature = "shell")]
const NARROW: u16 = 40;

/// The counts under `message`, then the stacks, the current stack's values and the pending calls.
pub fn full_status(status: &Status, message: &str) -> String {
    let mut summary = table([
        ["Message", message],
        ["Instruction", status.instruction.as_deref().unwrap_or("N/A")],
        ["Number of stacks", &status.stacks.len().to_string()],
        ["Size of call stack", &status.calls.len().to_string()],
        ["Number of functors", &status.functors.to_string()],
        ["Lambda scaffolding", &status.open_lambdas.to_string()],
        ["Registered lambdas", &status.lambdas.len().to_string()],
        ["Number of elements in current stack", &status.values.len().to_string()],
    ]);
    summary.set_width(WIDE);
    let stacks = list("List of stacks", &status.stacks);
    let values = list("Elements in current stack", &status.values);
    let calls = list("Elements in call stack", &status.calls);
    format!("{summary}\n\n{stacks}\n\n{values}\n\n{calls}\n")
}

#[cfg(feature = "shell")]
pub fn quick_status(status: &Status) -> String {
    let mut summary = table([
        ["Version", env!("CARGO_PKG_VERSION")],
        ["Number of stacks", &status.stacks.len().to_string()],
        ["Number of elements in current stack", &status.values.len().to_string()],
    ]);
    format!("{}\n", summary.set_width(NARROW))
}

/// The text of a value that the shell has pulled, which is its dump text if `raw`.
#[cfg(feature = "shell")]
pub fn pulled(text: &str, raw: bool) -> String {
    let lines: Vec<_> = text.split('\n').map(printable).collect();
    let mut table = table::<2>([]);
    table.add_row(["Returned value", &lines.join("\n")]).set_width(if raw { WIDE } else { NARROW });
    format!("{table}\n")
}

#[cfg(feature = "shell")]
pub fn column(title: &str, rows: &[String]) -> String {
    format!("{}\n", list(title, rows).set_width(WIDE))
}

fn list(title: &str, items: &[String]) -> Table {
    table([title].into_iter().chain(items.iter().map(String::as_str)).map(|text| [text]))
}

fn table<'a, const COLUMNS: usize>(rows: impl IntoIterator<Item = [&'a str; COLUMNS]>) -> Table {
    let mut table = Table::new();
    table
        .load_style(UTF8_FULL.with_rounded_corners())
        .set_content_arrangement(ContentArrangement::Dynamic)
        .add_rows(rows.into_iter().map(|row| row.map(printable)));
    table
}
