//! The error of a conversion or a host word.

use std::fmt::{self, Debug, Display};

use serde_core::{de, ser};

use crate::signal::{Cause, Kind, Signal};

/// Why a host word that works on the [`Stack`](super::Stack) failed: a fault, which `try` catches, or a limit.
pub struct WordError(pub(crate) Signal);

impl WordError {
    /// A fault of the kind `host`, with this message.
    #[cold]
    pub fn new(message: impl Display) -> Self {
        Self(Kind::Host.fault(message.to_string()))
    }

    /// Says in which part of a container the fault lies. Of a deep path, only the outer parts are named.
    #[cold]
    pub(super) fn inside(self, depth: usize, part: impl FnOnce() -> String) -> Self {
        if depth <= 8 { Self(self.0.about(&part())) } else { self }
    }

    #[cold]
    pub(super) fn too_deep() -> Self {
        Self(Kind::Value.fault("the nesting of this value is deeper than 1,000"))
    }
}

impl From<Signal> for WordError {
    fn from(signal: Signal) -> Self {
        Self(signal)
    }
}

impl From<WordError> for Signal {
    fn from(error: WordError) -> Self {
        error.0
    }
}

impl Display for WordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.0.0 {
            Cause::Fault(fault) => f.write_str(&fault.message),
            Cause::Limit(limit) => f.write_str(&limit.diagnostic().message),
            _ => unreachable!("only a running word gives other signals"),
        }
    }
}

impl Debug for WordError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for WordError {}

impl ser::Error for WordError {
    fn custom<T: Display>(message: T) -> Self {
        Self(Kind::Value.fault(message.to_string()))
    }
}

impl de::Error for WordError {
    /// Serde quotes the guest's text whole, so the message is cut.
    fn custom<T: Display>(message: T) -> Self {
        Self(Kind::Value.fault(format!("{:.400}", message.to_string())))
    }

    fn invalid_type(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Self {
        let found = match found {
            de::Unexpected::Bool(truth) => format!("the Bool {truth}"),
            de::Unexpected::Signed(number) => format!("the Integer {number}"),
            de::Unexpected::Float(number) => format!("the Float {number:?}"),
            de::Unexpected::Str(text) => format!("the String {:?}", crate::signal::abridged(text)),
            de::Unexpected::Unit => "None".into(),
            de::Unexpected::Seq => "a List".into(),
            de::Unexpected::Map => "a Map".into(),
            other => other.to_string(),
        };
        Self(Kind::Type.fault(format!("needs {wanted}, but got {found}")))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(Kind::Key.fault(format!("the Map has no key `{field}`")))
    }
}
