//! Where a program came from, for messages.

use std::sync::{Arc, OnceLock};

use tercet_core::{Place, Source, Span};

/// A file's name, or the source that was assembled.
#[derive(Clone, Debug)]
pub struct Origin {
    name: String,
    source: Option<Arc<Source>>,
    /// The statement of each instruction. Only a message or a debugger needs them.
    spans: OnceLock<Vec<Span>>,
}

impl From<&str> for Origin {
    fn from(name: &str) -> Self {
        Self { name: name.into(), source: None, spans: OnceLock::new() }
    }
}

impl From<Arc<Source>> for Origin {
    fn from(source: Arc<Source>) -> Self {
        Self { source: Some(source.clone()), ..source.name().into() }
    }
}

impl Origin {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn source(&self) -> Option<&Arc<Source>> {
        self.source.as_ref()
    }

    /// The statement that made instruction number `pc`.
    pub fn place(&self, pc: usize) -> Option<Place> {
        let source = self.source.as_ref()?;
        Some(source.place(self.spans.get_or_init(|| crate::asm::instruction_spans(source)).get(pc)?.clone()))
    }
}
