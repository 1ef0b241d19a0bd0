//! What a driver costs apart from running kernels: launches, starting up, transfers and SVM.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sorrel_client::{Argument, Context, Device, Kernel, Memory, Query, Queue, cl};
use std::time::Instant;

pub const TRANSFER_BYTES: usize = 32 << 20;
/// About how long one sample of transfers takes, which is as long as a burst of kernels.
const TRANSFER_SECONDS: f64 = 0.006;
const LAUNCHES: u32 = 1000;
const QUEUED_LAUNCHES: u32 = 10_000;

const SEQUENCE_KERNELS: u32 = 10;
const SEQUENCE_ITEMS: usize = 16 << 10;
const SEQUENCES: u32 = 200;
/// More than a GPU's cache holds.
pub const STREAM_BYTES: usize = 128 << 20;
const STREAM_PASSES: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Overhead {
    /// Launching an empty kernel and waiting for it.
    Launch,
    /// Each of many launches, with one wait at the end.
    QueuedLaunch,
    /// Launching ten different short kernels and waiting for them, again and again.
    Sequence,
    /// From starting a process to its first result, with an empty cache.
    ColdStart,
    WarmStart,
    Write,
    Read,
    Copy,
    /// A kernel that reads and writes each word of a buffer.
    BufferStream,
    /// The same on coarse-grained SVM.
    SvmStream,
}

impl Overhead {
    pub const ALL: [Self; 10] = [
        Self::Launch,
        Self::QueuedLaunch,
        Self::Sequence,
        Self::ColdStart,
        Self::WarmStart,
        Self::Write,
        Self::Read,
        Self::Copy,
        Self::BufferStream,
        Self::SvmStream,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Launch => "launch_latency",
            Self::QueuedLaunch => "launch_queued",
            Self::Sequence => "launch_sequence",
            Self::ColdStart => "start_cold",
            Self::WarmStart => "start_warm",
            Self::Write => "transfer_write",
            Self::Read => "transfer_read",
            Self::Copy => "transfer_copy",
            Self::BufferStream => "stream_buffer",
            Self::SvmStream => "stream_svm",
        }
    }

    pub fn suits(self, device: Device) -> bool {
        self != Self::SvmStream
            || device.value::<u64>(cl::DEVICE_SVM_CAPABILITIES).is_ok_and(|kinds| kinds != 0)
    }
}

/// The objects that the measurements keep from round to round.
#[derive(Default)]
pub struct Fixtures {
    empty: Option<Kernel>,
    steps: Vec<Kernel>,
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
            Overhead::Sequence => sequence(self.steps(context)?, context, queue),
            Overhead::BufferStream => buffer_stream(&self.steps(context)?[0], context, queue),
            Overhead::SvmStream => svm_stream(&self.steps(context)?[0], context, queue),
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

    /// Kernel `n` does [`step`] `n` to four words for each work-item.
    fn steps(&mut self, context: &Context) -> Result<&[Kernel]> {
        if self.steps.is_empty() {
            let source = (0..SEQUENCE_KERNELS).map(|n| {
                format!(
                    "kernel void step{n}(global uint4 *x, uint term) {{
                        x[get_global_id(0)] = x[get_global_id(0)] * {} + term;
                    }}",
                    step(n, 1, 0)
                )
            });
            let program = context.source_program(&source.collect::<String>())?.build("")?;
            let kernels = (0..SEQUENCE_KERNELS).map(|n| program.kernel(&format!("step{n}")));
            self.steps = kernels.collect::<Result<_, _>>()?;
        }
        Ok(&self.steps)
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

fn step(n: u32, word: u32, term: u32) -> u32 {
    word.wrapping_mul(2 * n + 3).wrapping_add(term)
}

fn require_words(bytes: &[u8], expected: u32) -> Result<()> {
    ensure!(bytes.as_chunks().0.iter().all(|&it| it == expected.to_ne_bytes()), "wrong result");
    Ok(())
}

/// The first kernel's term counts the sequences, as a simulation's time does.
fn sequence(kernels: &[Kernel], context: &Context, queue: &Queue) -> Result<f64> {
    let mut bytes = vec![0; 16 * SEQUENCE_ITEMS];
    let buffer = context.buffer(bytes.len())?;
    queue.write(&buffer, &bytes)?;
    for kernel in kernels {
        kernel.set(0, Argument::Memory(&buffer))?;
        kernel.set(1, Argument::Value(&1u32.to_ne_bytes()))?;
    }
    let mut count = 0u32;
    let seconds = time(SEQUENCES, queue, || {
        count += 1;
        kernels[0].set(1, Argument::Value(&count.to_ne_bytes()))?;
        kernels.iter().try_for_each(|kernel| queue.launch(kernel, &[SEQUENCE_ITEMS], &[]))?;
        queue.finish()
    })?;
    let all_steps =
        |word, count| (1..SEQUENCE_KERNELS).fold(step(0, word, count), |it, n| step(n, it, 1));
    queue.read(&buffer, &mut bytes)?;
    require_words(&bytes, (1..=SEQUENCES).fold(0, all_steps)).map(|()| seconds)
}

/// The seconds of one pass after the first, and what each word then holds if it began as zero.
fn stream(kernel: &Kernel, memory: Argument, queue: &Queue) -> Result<(f64, u32)> {
    kernel.set(0, memory)?;
    kernel.set(1, Argument::Value(&1u32.to_ne_bytes()))?;
    let pass = || queue.launch(kernel, &[STREAM_BYTES / 16], &[]);
    time(1, queue, pass)?;
    Ok((time(STREAM_PASSES, queue, pass)?, (0..=STREAM_PASSES).fold(0, |word, _| step(0, word, 1))))
}

fn buffer_stream(kernel: &Kernel, context: &Context, queue: &Queue) -> Result<f64> {
    let (buffer, mut bytes) = (context.buffer(STREAM_BYTES)?, vec![0; STREAM_BYTES]);
    queue.write(&buffer, &bytes)?;
    let (seconds, expected) = stream(kernel, Argument::Memory(&buffer), queue)?;
    queue.read(&buffer, &mut bytes)?;
    require_words(&bytes, expected).map(|()| seconds)
}

fn svm_stream(kernel: &Kernel, context: &Context, queue: &Queue) -> Result<f64> {
    let mut svm = context.svm(STREAM_BYTES)?;
    queue.map(&mut svm, |bytes| bytes.fill(0))?;
    let (seconds, expected) = stream(kernel, Argument::Svm(&svm), queue)?;
    queue.map(&mut svm, |bytes| require_words(bytes, expected))?.map(|()| seconds)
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
