use crate::support::{Event, incrementer, queue_with};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_INVALID_OPERATION, CL_SUCCESS, cl_command_queue, cl_event, cl_kernel, cl_mem,
};
use sorrel_tests::{Session, check};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
type Sizes = *const usize;

const INVALID_SYNC_POINT_WAIT_LIST: i32 = -1139;

#[test]
fn a_command_buffer_replays_what_was_recorded() {
    extension!(clCreateCommandBufferKHR:
        fn(u32, *const cl_command_queue, *const u64, *mut i32) -> Handle);
    extension!(clFinalizeCommandBufferKHR: fn(Handle) -> i32);
    extension!(clReleaseCommandBufferKHR: fn(Handle) -> i32);
    extension!(clEnqueueCommandBufferKHR:
        fn(u32, *const cl_command_queue, Handle, u32, *const cl_event, *mut cl_event) -> i32);
    extension!(clCommandNDRangeKernelKHR: fn(
        Handle, Handle, *const u64, cl_kernel, u32, Sizes, Sizes, Sizes, u32, *const u32, *mut u32,
        Handle
    ) -> i32);
    extension!(clCommandCopyBufferKHR: fn(
        Handle, Handle, *const u64, cl_mem, cl_mem, usize, usize, usize, u32, *const u32, *mut u32,
        Handle
    ) -> i32);
    let session = Session::new();
    let (counts, copy) = (session.zeros::<u32>(64), session.zeros::<u32>(64));
    let kernel = incrementer(&session, &counts);
    let commands = new!(clCreateCommandBufferKHR(1, &raw const session.queue, null()));
    let (items, mut point, none) = (64, 0, null_mut());
    ok!(clCommandNDRangeKernelKHR(
        commands,
        none,
        null(),
        kernel.raw,
        1,
        null(),
        &raw const items,
        null(),
        0,
        null(),
        &raw mut point,
        none
    ));
    let record_copy = |after: u32| {
        call!(clCommandCopyBufferKHR(
            commands,
            none,
            null(),
            counts.raw,
            copy.raw,
            0,
            0,
            256,
            1,
            &raw const after,
            null_mut(),
            none
        ))
    };
    assert_eq!(
        [record_copy(point + 1), record_copy(point)],
        [INVALID_SYNC_POINT_WAIT_LIST, CL_SUCCESS]
    );
    assert_eq!(
        try_enqueue!(clEnqueueCommandBufferKHR(0, null(), commands)).unwrap_err(),
        CL_INVALID_OPERATION
    );
    ok!(clFinalizeCommandBufferKHR(commands));
    assert_eq!(record_copy(point), CL_INVALID_OPERATION);

    check(kernel.set(0, &copy));
    drop((kernel, counts));
    let (gate, other) = (Event::user(&session), queue_with(&session, 0));
    let first = enqueue!(clEnqueueCommandBufferKHR(1, &raw const other, commands), gate);
    for _ in 0..2 {
        enqueue!(clEnqueueCommandBufferKHR(0, null(), commands), first);
    }
    ok!(clReleaseCommandBufferKHR(commands));
    gate.set(CL_COMPLETE);
    assert_eq!(session.read(&copy), [3; 64]);
}
