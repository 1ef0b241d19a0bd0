//! Commands on buffers.

use super::transfer::require_pattern;
use super::{Command, Direction, Layout, Rect, Work};
use crate::memory::{Effect, Memory, Site};
use crate::{HostPointer, Queue, Result, ensure};
use std::sync::Arc;

impl Queue {
    pub(super) fn require_buffer(&self, buffer: &Memory) -> Result<()> {
        buffer.require_buffer()?;
        self.context.require_own(&buffer.context, "the buffer")
    }
}

impl Command {
    pub fn transfer_buffer(
        queue: &Queue,
        direction: Direction,
        buffer: &Arc<Memory>,
        offset: u64,
        bytes: u64,
        pointer: HostPointer,
    ) -> Result<Self> {
        queue.require_buffer(buffer)?;
        if bytes == 0 {
            return Self::empty(queue, buffer, offset);
        }
        let part = (buffer, Layout::linear(offset, bytes)?);
        Self::host_transfer(queue, direction, part, (pointer, Layout::linear(0, bytes)?))
    }

    /// A transfer of no bytes, which programs that handle empty arrays make.
    fn empty(queue: &Queue, buffer: &Memory, offset: u64) -> Result<Self> {
        buffer.require_range(offset..offset)?;
        Ok(Self::nothing(queue))
    }

    pub fn transfer_buffer_rect(
        queue: &Queue,
        direction: Direction,
        (buffer, rect): (&Arc<Memory>, Rect),
        (pointer, host_rect): (HostPointer, Rect),
        region: [u64; 3],
    ) -> Result<Self> {
        queue.require_buffer(buffer)?;
        let host = (pointer, host_rect.layout(region)?);
        Self::host_transfer(queue, direction, (buffer, rect.layout(region)?), host)
    }

    pub fn copy_buffer(
        queue: &Queue,
        (source, source_offset): (&Arc<Memory>, u64),
        (destination, destination_offset): (&Arc<Memory>, u64),
        bytes: u64,
    ) -> Result<Self> {
        queue.require_buffer(source)?;
        queue.require_buffer(destination)?;
        if bytes == 0 {
            source.require_range(source_offset..source_offset)?;
            return Self::empty(queue, destination, destination_offset);
        }
        let from = (source, Layout::linear(source_offset, bytes)?);
        Self::object_copy(queue, from, (destination, Layout::linear(destination_offset, bytes)?))
    }

    pub fn copy_buffer_rect(
        queue: &Queue,
        (source, source_rect): (&Arc<Memory>, Rect),
        (destination, destination_rect): (&Arc<Memory>, Rect),
        region: [u64; 3],
    ) -> Result<Self> {
        queue.require_buffer(source)?;
        queue.require_buffer(destination)?;
        let (from, to) = (source_rect.layout(region)?, destination_rect.layout(region)?);
        ensure!(
            !Arc::ptr_eq(source, destination)
                || from.row_pitch == to.row_pitch
                || from.slice_pitch == to.slice_pitch,
            InvalidValue,
            "a copy within one buffer needs the same pitches on both sides"
        );
        Self::object_copy(queue, (source, from), (destination, to))
    }

    pub fn fill_buffer(
        queue: &Queue,
        buffer: &Arc<Memory>,
        pattern: &[u8],
        offset: u64,
        bytes: u64,
    ) -> Result<Self> {
        queue.require_buffer(buffer)?;
        require_pattern(pattern, offset, bytes)?;
        if bytes == 0 {
            return Self::empty(queue, buffer, offset);
        }
        Self::object_fill(queue, (buffer, Layout::linear(offset, bytes)?), pattern.into())
    }

    /// Moves memory objects to the queue's device or to the host, with or without their contents.
    pub fn migrate(
        queue: &Queue,
        objects: &[&Arc<Memory>],
        to_host: bool,
        keeps_contents: bool,
    ) -> Result<Self> {
        ensure!(!objects.is_empty(), InvalidValue, "the list has no memory object");
        let mut command = Self::new(if to_host { Site::HOST } else { queue.site }, Work::Nothing);
        for &memory in objects {
            let keeps_contents = keeps_contents || memory.flags.is_immutable();
            let effect = if keeps_contents { Effect::Read } else { Effect::Overwrite };
            queue.context.require_own(&memory.context, "a memory object of the list")?;
            command.place_use(memory, 0..memory.size, effect)?;
        }
        command.0.transfer = Some(("migrate", objects.iter().map(|memory| memory.size).sum()));
        Ok(command)
    }
}
