//! A machine's position, frames and state as data, for traces and debuggers.

use crate::Place;

/// Looks at a machine between slices.
pub trait Inspect {
    /// The instruction that runs next; none once the program has ended.
    fn position(&self) -> Option<Position>;

    /// The calls in progress, innermost first.
    fn frames(&self) -> Vec<Frame>;

    /// Registers, stacks and the like. Equal states give equal sections.
    fn state(&self) -> Vec<Section>;
}

/// One instruction of a running program.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Where it stands in the source.
    pub place: Option<Place>,
    /// Its address, on machines that have addresses.
    pub address: Option<u64>,
    /// The instruction as its machine writes it.
    pub text: String,
    /// What it calls, if anything, such as `functor +`.
    pub call: Option<String>,
}

/// One call in progress.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame {
    /// The word or procedure, where it has a name.
    pub name: Option<String>,
    /// Where the call has got to in the source.
    pub place: Option<Place>,
    /// The address that it has got to.
    pub address: Option<u64>,
}

/// A titled list of names and values.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Section {
    /// What the rows are of, such as `workbench`.
    pub title: String,
    /// Each name with its value.
    pub rows: Vec<(String, String)>,
}
