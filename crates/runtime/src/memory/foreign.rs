//! Memory objects whose bytes belong to another API, except between an acquire and a release.

use super::Memory;
use super::external::External;
use crate::{Context, Result, bail, error};
use sorrel_libgl::Object;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(crate) enum Owner {
    Gl(Object),
    External(External),
}

/// What an object and all its views know of the other API.
pub(crate) struct Foreign {
    owner: Owner,
    /// As of the latest enqueue.
    pub is_acquired: AtomicBool,
    /// Whether a command may have written since the bytes were last exchanged.
    pub is_changed: AtomicBool,
    has_warned: AtomicBool,
}

impl Foreign {
    /// Says once that a command uses the object while the other API has it. Such programs work by
    /// luck where a driver shares the memory, and would get old bytes here without a word.
    pub fn warn_unless_acquired(&self, context: &Context, subject: impl FnOnce() -> String) {
        if !self.is_acquired.load(Relaxed) && !self.has_warned.swap(true, Relaxed) {
            let name = match &self.owner {
                Owner::Gl(object) => object.name.to_string(),
                Owner::External(_) => "an imported memory object".into(),
            };
            let warning = error!(
                InvalidOperation,
                "{name} has not been acquired, so the two APIs may not see each other's bytes"
            );
            context.report(&subject(), &warning);
        }
    }
}

impl Memory {
    pub(crate) fn standing_for(mut self, owner: Owner) -> Self {
        let [is_acquired, is_changed, has_warned] = Default::default();
        self.foreign = Some(Arc::new(Foreign { owner, is_acquired, is_changed, has_warned }));
        self.context.has_foreign_memory.store(true, Relaxed);
        self
    }

    /// A view has none: it changes hands with its parent.
    pub(super) fn owner(&self) -> Option<&Owner> {
        self.foreign.as_ref().filter(|_| self.parent.is_none()).map(|foreign| &foreign.owner)
    }

    /// The OpenGL object that this one was made from.
    pub fn gl_object(&self) -> Result<&Object> {
        match self.owner() {
            Some(Owner::Gl(object)) => Ok(object),
            _ => bail!(InvalidGlObject, "the memory object was not made from an OpenGL object"),
        }
    }
}
