//! Launching kernels, native ones too.

use super::Events;
use crate::abi::{Bytes, Handle, List};
use opencl_sys as cl;
use sorrel_runtime::command::Command;
use sorrel_runtime::device::NdRange;
use sorrel_runtime::{Kernel, Memory, Queue, Result, bail, ensure};
use sorrel_sys::sync::Mutex;

/// The number of dimensions, and the global offset, global size and local size.
pub struct WorkSize {
    dimensions: u32,
    lists: [*const u64; 3],
}

impl WorkSize {
    /// # Safety
    ///
    /// Each list is null, or has `dimensions` sizes for as long as the value lives.
    pub unsafe fn new(
        dimensions: u32,
        offset: *const u64,
        global: *const u64,
        local: *const u64,
    ) -> Self {
        Self { dimensions, lists: [offset, global, local] }
    }

    /// A null global size is an empty range.
    pub fn get(&self) -> Result<NdRange> {
        let work_dim = self.dimensions;
        ensure!(
            (1..=3).contains(&work_dim),
            InvalidWorkDimension,
            "a launch has 1 to 3 dimensions, not {work_dim}"
        );
        let read = |list: *const u64, unused: u64| {
            let size = |axis: usize| match axis < work_dim as usize {
                // SAFETY: by `new`.
                true => unsafe { list.add(axis).read_unaligned() },
                false => unused,
            };
            (!list.is_null()).then(|| [size(0), size(1), size(2)])
        };
        let [offset, global, local] = self.lists;
        let (offset, global) =
            (read(offset, 0).unwrap_or_default(), read(global, 1).unwrap_or_default());
        Ok(NdRange { work_dim, offset, global, local: read(local, 1) })
    }
}

/// A copy of a native kernel's arguments, aligned as `malloc` would.
fn native_arguments(bytes: &[u8], patches: impl Iterator<Item = (usize, u64)>) -> Vec<u128> {
    let mut bytes = bytes.to_vec();
    for (offset, address) in patches {
        bytes[offset..][..size_of::<u64>()].copy_from_slice(&address.to_ne_bytes());
    }
    bytes.resize(bytes.len().next_multiple_of(size_of::<u128>()), 0);
    bytes.as_chunks().0.iter().copied().map(u128::from_ne_bytes).collect()
}

fn native(
    queue: &Queue,
    function: Option<extern "C" fn(*mut u128)>,
    arguments: Bytes,
    buffers: List<Handle<Memory>>,
    places: List<usize>,
) -> Result<Command> {
    let Some(function) = function else { bail!(InvalidValue, "the function is null") };
    let is_consistent = arguments.is_null() == (arguments.size == 0);
    ensure!(is_consistent, InvalidValue, "the arguments must be null exactly when their size is 0");
    let bytes = arguments.get("the arguments").unwrap_or_default();
    let offset = |place: &usize| {
        let offset = place.checked_sub(bytes.as_ptr().addr());
        offset.filter(|offset| offset.saturating_add(size_of::<u64>()) <= bytes.len())
    };
    let Some(offsets) = places.get("places")?.iter().map(offset).collect::<Option<Vec<_>>>() else {
        bail!(InvalidValue, "the place of a buffer lies outside the arguments")
    };
    let buffers = buffers.get("buffers")?.iter().map(|buffer| buffer.get_optional());
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    Command::native(queue, &buffers.iter().map(Option::as_deref).collect::<Vec<_>>(), |addresses| {
        let block =
            Mutex::new(native_arguments(bytes, offsets.into_iter().zip(addresses.iter().copied())));
        move || {
            // No lock may be held while the application's code runs. The command runs only once.
            let mut block = std::mem::take(&mut *block.lock());
            function(if block.is_empty() { std::ptr::null_mut() } else { block.as_mut_ptr() });
        }
    })
}

entry_points!(
    fn clEnqueueNDRangeKernel(
        queue: Handle<Queue>,
        kernel: Handle<Kernel>,
        size: WorkSize,
        events: Events,
    ) -> Status {
        events.enqueue(queue, cl::CL_COMMAND_NDRANGE_KERNEL, |queue| {
            kernel.get()?.launch(queue, size.get()?)
        })
    }

    fn clEnqueueTask(queue: Handle<Queue>, kernel: Handle<Kernel>, events: Events) -> Status {
        let range = NdRange { work_dim: 1, offset: [0; 3], global: [1; 3], local: Some([1; 3]) };
        events.enqueue(queue, cl::CL_COMMAND_TASK, |queue| kernel.get()?.launch(queue, range))
    }

    fn clEnqueueNativeKernel(
        queue: Handle<Queue>,
        function: Option<extern "C" fn(*mut u128)>,
        arguments: Bytes,
        buffers: List<Handle<Memory>>,
        places: *const usize,
        events: Events,
    ) -> Status {
        // SAFETY: the application's `places` is null, or has one address for each buffer.
        let places = unsafe { List::new(buffers.count, places) };
        events.enqueue(queue, cl::CL_COMMAND_NATIVE_KERNEL, |queue| {
            native(queue, function, arguments, buffers, places)
        })
    }
);
