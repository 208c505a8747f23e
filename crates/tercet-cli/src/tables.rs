//! The status of a BUND machine, drawn as tables.

use comfy_table::presets::UTF8_FULL;
use comfy_table::{ContentArrangement, Table};
use tercet::bund::Status;
use tercet::printable;

/// The width at which the table of counts wraps.
const SUMMARY_WIDTH: u16 = 60;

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
    summary.set_width(SUMMARY_WIDTH);
    let stacks = list("List of stacks", &status.stacks);
    let values = list("Elements in current stack", &status.values);
    let calls = list("Elements in call stack", &status.calls);
    format!("{summary}\n\n{stacks}\n\n{values}\n\n{calls}\n")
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
