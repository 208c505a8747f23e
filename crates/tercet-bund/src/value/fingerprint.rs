//! The hash that goes with equality, at any depth without recursion. Each part costs one unit of fuel.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;

use super::{List, Value, View, pieces};
use crate::meter::{self, Metered};
use crate::signal::{Result, Signal};

impl Value {
    /// A hash that equal values share; none for a value that holds NaN, and so equals nothing.
    ///
    /// It is the sum of a hash for each part and the way to it, since the order of a Map's entries must not matter.
    pub fn fingerprint(&self, hasher: &RandomState) -> Result<Option<u64>> {
        let of_text = |text: &str| {
            pieces(text).try_fold(0, |sum: u64, piece| Ok::<_, Signal>(hasher.hash_one((sum, piece?))))
        };
        let (mut sum, mut unvisited, mut next) = (0_u64, Metered::default(), Some((0, self.clone())));
        while let Some((path, part)) = next {
            meter::work(1)?;
            let mut visit = |step: (u8, u64), inner: Value| {
                meter::tick(1).and_then(|()| unvisited.push((hasher.hash_one((path, step)), inner)))
            };
            let mut visit_items =
                |list: &List| (0..).zip(list.iter()).try_for_each(|(index, item)| visit((0, index), item));
            let (kind, content) = match part.view() {
                View::Float(number) if number.is_nan() => return Ok(None),
                // A whole Float must hash as the Integer that it equals.
                View::Float(number) if number as i64 as f64 == number => (2, (number as i64).cast_unsigned()),
                view => (
                    part.type_of().1,
                    match view {
                        View::None | View::NoData => 0,
                        View::Bool(truth) => truth.into(),
                        View::Integer(number) => number.cast_unsigned(),
                        View::Float(number) => number.to_bits(),
                        View::Text(text) => of_text(text)?,
                        View::Call(name) | View::Ptr(name) => of_text(name.text())?,
                        View::Context(context) => of_text(&context.code().quoted_text()?.0)?,
                        View::List(list) => visit_items(list).map(|()| 0)?,
                        View::Lambda(lambda) => visit_items(&lambda.terms()?).map(|()| 0)?,
                        View::Json(content) => visit((0, 0), content.clone()).map(|()| 0)?,
                        View::Map(map) => {
                            for (key, entry) in map.iter() {
                                let step = match key.as_ref().view() {
                                    View::Text(text) => (1, of_text(text)?),
                                    _ => (0, key.as_ref().words()[1]),
                                };
                                visit(step, entry.clone())?;
                            }
                            0
                        }
                    },
                ),
            };
            sum = sum.wrapping_add(hasher.hash_one((path, kind, content)));
            next = unvisited.pop();
        }
        Ok(Some(sum))
    }
}
