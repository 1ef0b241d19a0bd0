//! Tests, before a launch, the checks that were hoisted out of its code.

use sorrel_protocol::metadata::Kernel;
use sorrel_protocol::ranges::{Known, Premises};
use sorrel_runtime::device::Launch;
use sorrel_runtime::specialise::Facts;
use sorrel_sys::process::lock;
use std::collections::HashMap;
use std::sync::Mutex;

/// Programs come back to the same sizes and arguments, so this many verdicts are kept.
const MAX_VERDICTS: usize = 512;

pub struct Hoisted {
    premises: Premises,
    verdicts: Mutex<HashMap<Known, bool>>,
}

impl Hoisted {
    pub fn new(kernel: &Kernel) -> Option<Self> {
        let new = || Self { premises: kernel.premises.clone(), verdicts: Mutex::default() };
        (!kernel.premises.is_empty()).then(new)
    }

    pub fn pass(&self, kernel: &Kernel, launch: &Launch, local: [u64; 3]) -> bool {
        let arguments = Facts::of(kernel, launch, None, |_| true).specialisation("");
        let known = Known {
            local_size: Some(local),
            global_size: Some(launch.range.global),
            global_offset: Some(launch.range.offset),
            sub_group_size: Some(kernel.sub_group_size.into()),
            scalars: arguments.scalars,
            bounds: arguments.bounds,
        };
        let mut verdicts = lock(&self.verdicts);
        if verdicts.len() == MAX_VERDICTS {
            verdicts.clear();
        }
        *verdicts.entry(known).or_insert_with_key(|known| self.premises.hold(known))
    }
}
