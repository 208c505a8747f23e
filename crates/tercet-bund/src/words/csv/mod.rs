//! Tables in the format of RFC 4180.

mod layout;
mod rows;

use self::rows::Rows;
use super::conditionals::{self, conditional, required};
use super::declare::{routines, words};
use super::host;
use super::streams::{Level, log};
use super::table::part;
use crate::signal::Result;
use crate::value::{List, Map, Text};

words! {
    /// A Conditional on which `!` reads a CSV file, and runs the slot `lambda` on each row as a List; or once, on
    /// the column whose header is in `column`. It also reads the slots `separator`, `is_header`, `raw`, `skip`
    /// and `footer`, and needs `--allow-read`.
    ["csv"] "path -- m"
    example r#""sales.csv" csv :separator ";" set"# => "{ type=csv ::  name=sales.csv ::  separator=; :: }";
    fn table(path: Text) -> Result<Map> {
        conditional("csv", Some(path))
    }

    /// The text of a table's file, without its footer.
    [] "m -- s" .closed().waits();
    fn read_table(&mut vm, table: Map) -> Result<Text> {
        layout::without_footer(&table, host::read_file(vm, &required::<Text>(&table, "name")?)?)
    }

    /// Refuses a table that has another separator, and warns of lines around it that seem to be no part of it.
    [] "m s --" .closed().waits();
    fn check_layout(&mut vm, table: Map, text: Text) -> Result {
        let rows = Rows::first(&table, &text)?;
        layout::check_separator(&rows)?;
        let doubts: Vec<_> = [layout::title(&rows)?, layout::footer(&rows)?].into_iter().flatten().collect();
        if doubts.is_empty() { Ok(()) } else { log(vm, Level::Warn, &Text::new(&doubts.join("; "))?) }
    }

    /// The next List for the lambda, the offset after it, and whether there was one. It starts from −1.
    [] "m s offset -- l offset b";
    fn next_list(table: Map, text: Text, offset: i64) -> Result<(List, i64, bool)> {
        let mut rows =
            if offset < 0 { Rows::first(&table, &text) } else { Rows::new(&table, &text, offset as usize) }?;
        if offset < 0 {
            if let Some(name) = table.slot("column") {
                return Ok((rows.column(name)?, text.len() as i64, true));
            }
            rows.headers()?;
        }
        let row = rows.row()?;
        let found = !row.is_empty();
        Ok((row, rows.offset() as i64, found))
    }
}

routines! {
    /// `!` on `csv`.
    [] "m --";
    fn run_table(code, Map) {
        let table = code.bind()?;
        code.read(&[table])?;
        code.call(part!(read_table))?;
        code.push(-1)?;
        let (offset, text) = (code.bind()?, code.bind()?);
        code.read(&[table, text])?;
        code.call(part!(check_layout))?;
        code.repeat(|code, end| {
            code.read(&[table, text, offset])?;
            code.call(part!(next_list))?;
            let found = code.bind()?;
            code.assign(offset)?;
            code.read(&[found])?;
            code.branch(false, end)?;
            conditionals::run(code, table, "lambda")
        })?;
        code.word("drop")
    }
}
