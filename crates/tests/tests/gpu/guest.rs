//! Sorrel beside the application's own use of CUDA.

use crate::{RAMP, gpu};
use sorrel_tests::{Child, check, cl};
use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::time::Duration;

const STACK_LIMIT: usize = 0;

/// Calls a function of the driver API, which must succeed.
fn cuda(name: &CStr, arguments: &[usize]) {
    type Function = unsafe extern "C" fn(usize, usize, usize, usize) -> i32;
    let [a, b, c, d] = std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    // SAFETY: the tests pass integers and the addresses of their own locals, as `cuda.h` says. All
    // go in registers, so a function ignores those that it does not take.
    let status = unsafe {
        let library = libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_NOW);
        let function: Option<Function> = std::mem::transmute(libc::dlsym(library, name.as_ptr()));
        function.unwrap()(a, b, c, d)
    };
    assert_eq!(status, 0, "{name:?}");
}

/// As [`cuda`], for a function that returns a word through its first parameter.
fn fetch(name: &CStr, arguments: &[usize]) -> usize {
    let mut result = 0usize;
    cuda(name, &[&[(&raw mut result).expose_provenance()], arguments].concat());
    result
}

/// What CUDA's runtime does on its first call.
fn start_cuda() {
    cuda(c"cuInit", &[0]);
    cuda(c"cuCtxSetCurrent", &[fetch(c"cuDevicePrimaryCtxRetain", &[0])]);
}

pub fn a_build_gives_a_cubin_and_its_compiler_opens_no_gpu() {
    Child::new().env("SORREL_CACHE_SIZE", "0").run(|| {
        let binary = gpu().build(RAMP, "").binary();
        let has_cubin = binary.windows(4).any(|bytes| bytes == b"\x7fELF");
        assert!(has_cubin, "the compiler has not found the PTX compiler of this driver");
        let processes = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let parent = format!("PPid:\t{}\n", std::process::id());
        for process in processes {
            let read = |name| std::fs::read_to_string(process.join(name)).unwrap_or_default();
            assert!(!read("status").contains(&parent) || !read("maps").contains("/dev/nvidia"));
        }
    });
}

pub fn a_graph_is_captured_while_we_wait_for_a_kernel() {
    let source = "kernel void k(global uint *x) {
        for (uint i = 0; i < 20000000; i++) *x = *x * *x + i;
    }";
    Child::new().run(|| {
        let session = gpu();
        let (kernel, word) = (session.build(source, "").kernel("k"), session.zeros::<u32>(1));
        check(kernel.set(0, &word));
        start_cuda();
        let (non_blocking, global_mode, mut graph) = (1, 0, 0usize);
        let stream = fetch(c"cuStreamCreate", &[non_blocking]);
        let memory = fetch(c"cuMemAlloc_v2", &[4]);
        cuda(c"cuStreamBeginCapture_v2", &[stream, global_mode]);
        cuda(c"cuMemsetD8Async", &[memory, 0, 4, stream]);
        let (queue, mut event) = (session.queue, null_mut());
        // SAFETY: the handles are valid, and the range has one dimension.
        unsafe {
            let raw = kernel.raw;
            check(cl::clEnqueueNDRangeKernel(
                queue,
                raw,
                1,
                null(),
                &1,
                null(),
                0,
                null(),
                &mut event,
            ));
            // One of Sorrel's threads waits first, and then this one.
            std::thread::sleep(Duration::from_millis(10));
            check(cl::clWaitForEvents(1, &event));
        }
        cuda(c"cuStreamEndCapture", &[stream, (&raw mut graph).expose_provenance()]);
        assert_ne!(graph, 0);
    });
}

pub fn the_stack_limit_ends_as_the_application_set_it() {
    let source = "kernel void k(global uint *x) {
        uint table[3000];
        for (uint i = 0; i < 3000; i++) table[(i * 7 + x[1]) % 3000] = i;
        *x = table[x[2] + 7];
    }";
    Child::new().run(|| {
        let session = gpu();
        start_cuda();
        let limit = || fetch(c"cuCtxGetLimit", &[STACK_LIMIT]);
        for wanted in [None, Some(16384)] {
            let (before, words) = (limit(), session.zeros::<u32>(3));
            let kernel = session.build(source, "").kernel("k");
            session.run(&kernel, 1, &[&words]);
            assert_eq!(session.read(&words)[0], 1);
            if let Some(bytes) = wanted {
                cuda(c"cuCtxSetLimit", &[STACK_LIMIT, bytes]);
            }
            drop(kernel);
            assert_eq!(limit(), wanted.unwrap_or(before));
        }
    });
}
