//! What every face starts from.

use std::fs::File;

use tercet::host::System;
use tercet::{Stop, Vm};

use crate::Debugger;
use crate::live::{self, Feed, Live, Screen};

/// A program to debug, and its surroundings.
pub struct Launch {
    /// What messages call the program.
    pub name: String,
    /// A machine that has not run yet.
    pub vm: Vm,
    /// Serves all but the standard streams. Cancelling its interrupt pauses the program.
    pub system: System,
    /// The program's standard input, which is otherwise empty.
    pub input: Option<File>,
}

impl Launch {
    /// The debugger for a face that has a `screen`, and may `feed` the program itself.
    pub(crate) fn begin(self, feed: Option<Feed>, screen: Screen) -> Result<Debugger, Stop> {
        let feed = self.input.map(live::feed).or(feed).unwrap_or_else(|| live::feed(std::io::empty()));
        let interrupt = self.system.interrupt().clone();
        Debugger::new(self.vm.engine(), Box::new(Live::new(self.system, feed, screen)), interrupt)
    }
}
