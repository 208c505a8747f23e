//! `INT 1`: files and folders by their paths.

use std::path::Path;

use tercet_core::Reply;
use tercet_core::host::{PathChange, PathQuery, Power};

use super::{Call, R2, R3, R4, R5, R6, Trap, status};

/// What guests are told to leave room for.
const LONGEST_PATH: u64 = 256;

impl Call<'_> {
    pub(super) fn path(&mut self, function: u8) -> Result<(), Trap> {
        let path = match function {
            0..=9 | 11 | 12 => self.os_string(R2)?,
            10 => {
                self.cpu[R2] = LONGEST_PATH;
                return Ok(());
            }
            _ => return self.unknown(),
        };
        let query = |query| Power::Query(path.as_ref(), query);
        let change = |change| Power::Change(path.as_ref(), change);
        match function {
            0 => self.cpu[R3] = self.attempt(query(PathQuery::IsFolder))?.into(),
            1 => {
                self.cpu[R3] =
                    self.ask(query(PathQuery::IsFolder), Reply::number)?.map_or(2, i64::cast_unsigned)
            }
            2 => self.cpu[R3] = self.attempt(query(PathQuery::Readable))?.into(),
            3 => self.cpu[R3] = self.attempt(query(PathQuery::Writable))?.into(),
            4 | 5 => {
                let asked = query(if function == 4 { PathQuery::Size } else { PathQuery::Modified });
                let value = self.ask(asked, Reply::number)?;
                self.give(R3, R4, value.map(i64::cast_unsigned));
            }
            6 => self.cpu[R3] = status(self.attempt(change(PathChange::Remove))?),
            7 => self.cpu[R3] = status(self.attempt(change(PathChange::MakeFolder))?),
            8 => self.cpu[R3] = status(self.attempt(change(PathChange::RemoveFolder))?),
            9 => {
                let absolute = self.ask(query(PathQuery::Absolute), Reply::bytes)?;
                if let Some(absolute) = &absolute {
                    self.put_string(R3, absolute)?;
                }
                self.give(R5, R4, absolute.map(|absolute| absolute.len() as u64 + 1));
            }
            11 => {
                let listing =
                    self.ask(query(PathQuery::List), Reply::bytes)?.map(|names| visible_lines(&names));
                if let Some(listing) = listing.as_ref().filter(|_| self.cpu[R3] != 1) {
                    self.put_string(R4, listing)?;
                }
                self.give(R5, R6, listing.map(|listing| listing.len() as u64));
            }
            _ => {
                let to = self.os_string(R3)?;
                self.cpu[R4] = status(self.attempt(change(PathChange::RenameTo(Path::new(&to))))?);
            }
        }
        Ok(())
    }
}

/// A line for each of the host's `names` that does not start with a dot.
fn visible_lines(names: &[u8]) -> Vec<u8> {
    let visible =
        names.split(|&byte| byte == 0).filter(|name| name.first().is_some_and(|&first| first != b'.'));
    visible.flat_map(|name| name.iter().chain(b"\n")).copied().collect()
}
