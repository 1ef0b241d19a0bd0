//! What a driver costs apart from running kernels: launches, starting up and transfers.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sorrel_client::{Argument, Context, Kernel, Memory, Queue};
use std::time::Instant;

pub const TRANSFER_BYTES: usize = 32 << 20;
/// About how long one sample of transfers takes, which is as long as a burst of kernels.
const TRANSFER_SECONDS: f64 = 0.006;
const LAUNCHES: u32 = 1000;
const QUEUED_LAUNCHES: u32 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overhead {
    /// Launching an empty kernel and waiting for it.
    Launch,
    /// Each of many launches, with one wait at the end.
    QueuedLaunch,
    /// From starting a process to its first result, with an empty cache.
    ColdStart,
    WarmStart,
    Write,
    Read,
    Copy,
}

impl Overhead {
    pub const ALL: [Self; 7] = [
        Self::Launch,
        Self::QueuedLaunch,
        Self::ColdStart,
        Self::WarmStart,
        Self::Write,
        Self::Read,
        Self::Copy,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Launch => "launch_latency",
            Self::QueuedLaunch => "launch_queued",
            Self::ColdStart => "start_cold",
            Self::WarmStart => "start_warm",
            Self::Write => "transfer_write",
            Self::Read => "transfer_read",
            Self::Copy => "transfer_copy",
        }
    }
}

/// The objects that the measurements keep from round to round.
#[derive(Default)]
pub struct Fixtures {
    empty: Option<Kernel>,
    transfer: Option<(Vec<u8>, [Memory; 2])>,
}

impl Fixtures {
    /// The seconds of one operation. For a start, that is only the worker's share.
    pub fn measure(&mut self, overhead: Overhead, context: &Context, queue: &Queue) -> Result<f64> {
        match overhead {
            Overhead::Launch => {
                let kernel = self.empty(context)?;
                time(LAUNCHES, queue, || {
                    queue.launch(kernel, &[1], &[1]).and_then(|()| queue.finish())
                })
            }
            Overhead::QueuedLaunch => {
                let kernel = self.empty(context)?;
                time(QUEUED_LAUNCHES, queue, || queue.launch(kernel, &[1], &[1]))
            }
            Overhead::ColdStart | Overhead::WarmStart => first_result(context, queue),
            Overhead::Write | Overhead::Read | Overhead::Copy => {
                let (host, [first, second]) = self.transfer(context)?;
                let mut transfer = || match overhead {
                    Overhead::Write => queue.write(first, host),
                    Overhead::Read => queue.read(first, host),
                    _ => queue.copy(first, second),
                };
                // The first finds the device asleep, or with another driver's work in its caches.
                let first_seconds = time(1, queue, &mut transfer)?;
                time(((TRANSFER_SECONDS / first_seconds) as u32).max(2), queue, transfer)
            }
        }
    }

    fn empty(&mut self, context: &Context) -> Result<&Kernel> {
        let kernel = match self.empty.take() {
            Some(kernel) => kernel,
            None => context.source_program("kernel void empty() {}")?.build("")?.kernel("empty")?,
        };
        Ok(self.empty.insert(kernel))
    }

    fn transfer(&mut self, context: &Context) -> Result<&mut (Vec<u8>, [Memory; 2])> {
        let buffer = || context.buffer(TRANSFER_BYTES);
        let transfer = match self.transfer.take() {
            Some(transfer) => transfer,
            None => (vec![1; TRANSFER_BYTES], [buffer()?, buffer()?]),
        };
        Ok(self.transfer.insert(transfer))
    }
}

fn time(
    count: u32,
    queue: &Queue,
    mut step: impl FnMut() -> sorrel_client::Result<()>,
) -> Result<f64> {
    let started = Instant::now();
    (0..count).try_for_each(|_| step())?;
    queue.finish()?;
    Ok(started.elapsed().as_secs_f64() / f64::from(count))
}

fn first_result(context: &Context, queue: &Queue) -> Result<f64> {
    const SOURCE: &str = "kernel void triple(global uint *x) { x[get_global_id(0)] *= 3; }";
    let started = Instant::now();
    let kernel = context.source_program(SOURCE)?.build("")?.kernel("triple")?;
    let mut values: Vec<u32> = (0..1024).collect();
    let buffer = context.buffer(size_of_val(&values[..]))?;
    queue.write(&buffer, bytemuck::cast_slice(&values))?;
    kernel.set(0, Argument::Memory(&buffer))?;
    queue.launch(&kernel, &[values.len()], &[])?;
    queue.read(&buffer, bytemuck::cast_slice_mut(&mut values))?;
    ensure!(values.into_iter().eq((0..1024).map(|i| 3 * i)), "wrong result");
    Ok(started.elapsed().as_secs_f64())
}
