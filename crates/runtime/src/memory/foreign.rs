//! Memory objects whose bytes belong to another API, except between an acquire and a release.

use super::{Memory, Shape};
use crate::{Context, Result, error};
use sorrel_libgl::Object;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// What an object and all its views know of the other API.
pub(crate) struct Foreign {
    pub object: Object,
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
            let name = self.object.name;
            let warning = error!(
                InvalidOperation,
                "{name} has not been acquired, so OpenCL and OpenGL do not see each other's bytes"
            );
            context.report(&subject(), &warning);
        }
    }
}

impl Memory {
    pub(crate) fn standing_for(mut self, object: Object) -> Arc<Self> {
        let [is_acquired, is_changed, has_warned] = Default::default();
        self.foreign = Some(Arc::new(Foreign { object, is_acquired, is_changed, has_warned }));
        Arc::new(self)
    }

    /// The OpenGL object that this one was made from.
    pub fn gl_object(&self) -> Result<&Object> {
        let foreign = self.foreign.as_ref().filter(|_| self.parent.is_none());
        let what = if matches!(self.shape, Shape::Image(_)) { "image" } else { "memory object" };
        foreign
            .map(|foreign| &foreign.object)
            .ok_or_else(|| error!(InvalidGlObject, "the {what} was not made from an OpenGL object"))
    }
}
