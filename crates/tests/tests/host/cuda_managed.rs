//! When SVM and shared USM are managed memory, on the mock of NVIDIA's driver.
//!
//! Each allocation has one byte more than was asked for.

use crate::cuda_guest::{logged, on_mock, variable};
use crate::nvidia::devices;
use sorrel_tests::{Session, check, cl};
use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::atomic::Ordering::SeqCst;

const MIB: usize = 1 << 20;
/// A sixteenth of the mock's memory.
const MARGIN: usize = 64 * MIB;

fn svm(session: &Session, bytes: usize) -> *mut c_void {
    // SAFETY: the context is valid.
    let start = unsafe { cl::clSVMAlloc(session.context, cl::CL_MEM_READ_WRITE, bytes, 0) };
    assert!(!start.is_null());
    start
}

fn map_and_unmap(session: &Session, start: *mut c_void, bytes: usize) {
    let queue = session.queue;
    // SAFETY: the queue is valid, and the driver checks the range.
    unsafe {
        check(cl::clEnqueueSVMMap(queue, 1, cl::CL_MAP_READ, start, bytes, 0, null(), null_mut()));
        assert_eq!(start.cast::<u8>().read(), 0);
        check(cl::clEnqueueSVMUnmap(queue, start, 0, null(), null_mut()));
    }
    session.finish();
}

#[test]
fn an_unmap_sends_its_own_bytes_back() {
    let output = on_mock("map").run(|| {
        let session = Session::new();
        map_and_unmap(&session, svm(&session, 4 * MIB).wrapping_byte_add(MIB), 2 * MIB);
    });
    assert_eq!(logged(&output, "managed: "), ["4194305 made", "4194305 to GPU", "2097152 to GPU"]);
}

#[test]
fn an_allocation_waits_for_no_kernel() {
    let output = on_mock("busy").run(|| {
        let session = Session::new();
        let kernel = session.build("kernel void k() {}", "").kernel("k");
        variable(c"busy").store(1, SeqCst);
        check(session.enqueue(&kernel, 1));
        let start = svm(&session, MIB);
        variable(c"busy").store(0, SeqCst);
        map_and_unmap(&session, start, 4);
    });
    assert_eq!(logged(&output, "managed: "), ["1048577 made", "4 to GPU"]);
}

#[test]
fn managed_memory_always_fits_in_what_is_free() {
    let output = on_mock("room").run(|| {
        let (session, free) = (Session::new(), variable(c"free_bytes"));
        free.store((MARGIN + 6 * MIB) as i64, SeqCst);
        let [large, _, pinned] = [4, 1, 2].map(|size| svm(&session, size * MIB));
        map_and_unmap(&session, pinned, MIB);
        free.store((MARGIN + 2 * MIB + 2) as i64, SeqCst);
        session.buffer(&[1u32]);
        map_and_unmap(&session, large, MIB);
        let last = svm(&session, MIB);
        // SAFETY: no command uses the memory.
        unsafe { cl::clSVMFree(session.context, last) };
        svm(&session, MIB);
    });
    let expected = [
        "4194305 made",
        "4194305 to GPU",
        "1048577 made",
        "1048577 to GPU",
        "4194305 advised 3 for -1",
        "4194305 advised 5 for 0",
        "1048577 made",
        "1048577 to GPU",
        "1048577 made",
        "1048577 to GPU",
    ];
    assert_eq!(logged(&output, "managed: "), expected);
}

#[test]
fn shared_memory_is_pinned_if_it_is_tiny_or_for_a_limited_gpu_or_for_two() {
    let output = on_mock("limited").run(|| {
        let gpus = devices(cl::CL_DEVICE_TYPE_GPU);
        let ([limited], [first, _]) =
            (Session::together([gpus[1]]), Session::together([gpus[0], gpus[1]]));
        svm(&Session::new(), 4095);
        for session in [limited, first] {
            map_and_unmap(&session, svm(&session, MIB), MIB);
        }
    });
    assert_eq!(logged(&output, "managed: "), [""; 0]);
}
