//! The latest kernels on a GPU, which does not say which of them faulted.

use smallvec::SmallVec;
use std::fmt;
use std::sync::Arc;

/// An error names this many kernels at most.
const NAMED_KERNELS: usize = 4;

/// It shows as the subject of a sentence. The newest name comes first.
#[derive(Clone, Default)]
pub struct RecentKernels(SmallVec<[Arc<str>; NAMED_KERNELS]>);

impl RecentKernels {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, name: &Arc<str>) {
        if !self.0.contains(name) {
            self.0.truncate(NAMED_KERNELS - 1);
            self.0.insert(0, name.clone());
        }
    }

    pub fn add_all(&mut self, later: &Self) {
        later.0.iter().rev().for_each(|name| self.add(name));
    }
}

impl fmt::Display for RecentKernels {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.len() {
            0 => write!(formatter, "a command"),
            NAMED_KERNELS => {
                write!(formatter, "kernel '{}' or an earlier one", self.0.join("', '"))
            }
            _ => write!(formatter, "kernel '{}'", self.0.join("' or '")),
        }
    }
}
