//! Work whose result is known: a build, a new buffer, some launches, a callback and a read.
//!
//! It takes no lock of its own, so that a forked copy can go on with it.

use sorrel_tests::{Buffer, Kernel, Program, cl, device, try_create};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering};

const GROUP: usize = 32;

const SOURCE: &CStr = c"
kernel void mix_in(global uint *data, uint rounds) {
    uint i = get_global_id(0), x = data[i] * FACTOR + i;
#if SHAPE == 1
    for (uint round = 0; round < rounds; round++) x = (x ^ x >> 9) * FACTOR;
#elif SHAPE == 2
    local uint shared[32];
    shared[i % 32] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = shared[(i ^ 1) % 32];
#endif
    data[i] = x;
}";

/// Counts the sentences that the driver has given.
static SENTENCES: AtomicU64 = AtomicU64::new(0);

/// A call that failed with a sentence.
#[derive(Debug)]
pub struct Refusal;

#[derive(Clone, Copy)]
pub struct Queue {
    context: cl::cl_context,
    raw: cl::cl_command_queue,
}

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    factor: u32,
    shape: u32,
    rounds: u32,
    items: usize,
    launches: u32,
    keeps_events: bool,
}

/// Launches that have been enqueued.
pub struct Started {
    plan: Plan,
    queue: Queue,
    data: Buffer<u32>,
}

extern "C" fn listen(text: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
    // SAFETY: the driver passes a C string.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    assert!(text.split(' ').count() > 3 && !text.contains("internal error"), "{text}");
    SENTENCES.fetch_add(1, Ordering::Relaxed);
}

extern "C" fn release(event: cl::cl_event, _: i32, _: *mut c_void) {
    // SAFETY: the callback was given the event's one reference.
    unsafe { cl::clReleaseEvent(event) };
}

#[track_caller]
fn explained<T>(call: impl FnOnce() -> Result<T, i32>) -> Result<T, Refusal> {
    let before = SENTENCES.load(Ordering::Relaxed);
    let result = call();
    let is_explained = SENTENCES.load(Ordering::Relaxed) > before;
    assert!(result.is_ok() || is_explained, "error {:?} came with no sentence", result.err());
    result.map_err(|_| Refusal)
}

/// Makes a call that returns its status.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the arguments are null, live locals and the driver's handles.
        explained(|| match unsafe { cl::$function($($argument),*) } {
            cl::CL_SUCCESS => Ok(()),
            status => Err(status),
        })
    };
}

/// Makes a call that returns an object.
macro_rules! create {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: as above.
        explained(|| try_create(|status| unsafe { cl::$function($($argument,)* status) }))
    };
}

impl Queue {
    /// It lives as long as the process.
    pub fn new() -> Result<Self, Refusal> {
        let context = create!(clCreateContext(null(), 1, &device(), Some(listen), null_mut()))?;
        let raw = create!(clCreateCommandQueueWithProperties(context, device(), null()))?;
        Ok(Self { context, raw })
    }

    /// Lets what is left of refused work end, and takes its failures.
    pub fn drain(self) {
        let _ = call!(clFinish(self.raw));
    }
}

impl Plan {
    /// Most plans are in the cache already, since a build takes longer than all the rest.
    pub fn random(random: &mut fastrand::Rng) -> Self {
        let groups = match random.u8(..8) {
            0 => random.usize(8000..10_000),
            _ => random.usize(1..200),
        };
        Self {
            factor: if random.u8(..10) == 0 { random.u32(..) | 1 } else { 3 },
            shape: random.u32(..3),
            rounds: random.u32(..if groups > 200 { 2 } else { 20 }),
            items: groups * GROUP,
            launches: random.u32(1..if groups > 200 { 3 } else { 8 }),
            keeps_events: random.bool(),
        }
    }

    pub fn start(self, queue: Queue) -> Result<Started, Refusal> {
        let Self { factor, shape, rounds, items, .. } = self;
        let raw = create!(clCreateProgramWithSource(queue.context, 1, &SOURCE.as_ptr(), null()))?;
        let program = Program { raw, device: device() };
        // Without optimisation, work-items that meet at a barrier run as fibers.
        let more = if shape == 2 && rounds % 4 == 0 { "-g -cl-opt-disable" } else { "" };
        let options = format!("-DFACTOR={factor}u -DSHAPE={shape} {more}\0");
        call!(clBuildProgram(raw, 0, null(), options.as_ptr().cast(), None, null_mut()))
            .inspect_err(|_| assert!(program.log().contains("error"), "{}", program.log()))?;
        let kernel = Kernel { raw: create!(clCreateKernel(raw, c"mix_in".as_ptr()))? };
        let data = create!(clCreateBuffer(queue.context, 0, 4 * items, null_mut()))?;
        let data = Buffer::adopt(data, items);
        assert_eq!([kernel.set(0, &data), kernel.set(1, &rounds)], [cl::CL_SUCCESS; 2]);
        for _ in 0..self.launches {
            let mut event = null_mut();
            let place = if self.keeps_events { &raw mut event } else { null_mut() };
            let (queue, kernel) = (queue.raw, kernel.raw);
            call!(clEnqueueNDRangeKernel(
                queue,
                kernel,
                1,
                null(),
                &items,
                &GROUP,
                0,
                null(),
                place
            ))?;
            if self.keeps_events {
                call!(clSetEventCallback(event, cl::CL_COMPLETE, Some(release), null_mut()))?;
            }
        }
        call!(clFlush(queue.raw))?;
        Ok(Started { plan: self, queue, data })
    }

    fn expected(self, index: u32) -> u32 {
        let mut pair = [(index, 0u32), (index ^ 1, 0)];
        for _ in 0..self.launches {
            for (index, x) in &mut pair {
                *x = x.wrapping_mul(self.factor).wrapping_add(*index);
                for _ in 0..if self.shape == 1 { self.rounds } else { 0 } {
                    *x = (*x ^ *x >> 9).wrapping_mul(self.factor);
                }
            }
            if self.shape == 2 {
                (pair[0].1, pair[1].1) = (pair[1].1, pair[0].1);
            }
        }
        pair[0].1
    }
}

impl Started {
    /// Reads the result, and panics if it is wrong.
    pub fn check(&self) -> Result<(), Refusal> {
        let Self { plan, queue, data } = self;
        let mut values = vec![0u32; plan.items];
        let (bytes, place) = (4 * plan.items, values.as_mut_ptr().cast());
        call!(clEnqueueReadBuffer(queue.raw, data.raw, 1, 0, bytes, place, 0, null(), null_mut()))?;
        // This meets every work-group.
        for index in (0..plan.items).step_by(GROUP - 1) {
            assert_eq!(values[index], plan.expected(index as u32), "item {index} of {plan:?}");
        }
        Ok(())
    }
}
