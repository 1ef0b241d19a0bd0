//! Commands that run the application's own code.

use super::{Command, Work};
use crate::device::HostAddress;
use crate::memory::{Effect, Memory, Site};
use crate::{Queue, Result, ensure, error};
use std::sync::Arc;

impl Command {
    pub fn call(call: impl Fn() + Send + Sync + 'static) -> Self {
        Self::new(Site::HOST, Work::Call(Box::new(call)))
    }

    /// A native kernel. `bind` gets the buffers' addresses, and returns what to run.
    pub fn native<Call: Fn() + Send + Sync + 'static>(
        queue: &Queue,
        buffers: &[Option<&Arc<Memory>>],
        bind: impl FnOnce(&[u64]) -> Call,
    ) -> Result<Self> {
        ensure!(
            queue.device.properties().uses_host_cores,
            InvalidOperation,
            "{} cannot run native kernels",
            queue.device.properties().name
        );
        let mut command = Self::new(Site::HOST, Work::Nothing);
        let mut address = |buffer: &Arc<Memory>| {
            queue.require_buffer(buffer)?;
            let place = command.place_use(buffer, 0..buffer.size, Effect::Modify)?;
            let unmapped = || error!(InvalidMemObject, "the host cannot reach the buffer's USM");
            place.host_address().map(HostAddress::bits).ok_or_else(unmapped)
        };
        let addresses = buffers.iter().map(|buffer| buffer.map_or(Ok(0), &mut address));
        let addresses = addresses.collect::<Result<Vec<_>>>()?;
        command.0.work = Work::Call(Box::new(bind(&addresses)));
        Ok(command)
    }
}
