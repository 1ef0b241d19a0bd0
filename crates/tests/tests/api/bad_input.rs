//! Each mistake gets its code and one sentence, and the objects go on working.

use crate::support::{Event, output, sub_buffer};
use sorrel_tests::cl::{
    CL_INVALID_ARG_INDEX, CL_INVALID_ARG_SIZE, CL_INVALID_ARG_VALUE, CL_INVALID_BUFFER_SIZE,
    CL_INVALID_COMMAND_QUEUE, CL_INVALID_CONTEXT, CL_INVALID_DEVICE, CL_INVALID_EVENT,
    CL_INVALID_EVENT_WAIT_LIST, CL_INVALID_GLOBAL_OFFSET, CL_INVALID_GLOBAL_WORK_SIZE,
    CL_INVALID_HOST_PTR, CL_INVALID_KERNEL, CL_INVALID_KERNEL_ARGS, CL_INVALID_KERNEL_NAME,
    CL_INVALID_MEM_OBJECT, CL_INVALID_OPERATION, CL_INVALID_PROGRAM, CL_INVALID_SAMPLER,
    CL_INVALID_VALUE, CL_INVALID_WORK_DIMENSION, CL_INVALID_WORK_GROUP_SIZE, CL_MEM_COPY_HOST_PTR,
    CL_MEM_COPY_OVERLAP, CL_MEM_HOST_NO_ACCESS, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE,
    CL_MEM_WRITE_ONLY, CL_MISALIGNED_SUB_BUFFER_OFFSET, CL_OUT_OF_RESOURCES, CL_SUCCESS,
    clBuildProgram, clCreateBuffer, clCreateKernel, clEnqueueCopyBuffer, clEnqueueFillBuffer,
    clEnqueueMarkerWithWaitList, clEnqueueReadBuffer, clEnqueueReadBufferRect, clFinish,
    clReleaseContext, clReleaseEvent, clReleaseKernel, clReleaseMemObject, clReleaseProgram,
    clReleaseSampler, clRetainDevice,
};
use sorrel_tests::{Buffer, Child, Local, Range, Session, check, in_child};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

#[track_caller]
fn refused<T>(session: &Session, result: Result<T, i32>, code: i32, words: &str) {
    assert_eq!(result.err(), Some(code));
    let messages = session.take_messages();
    assert!(messages.len() == 1 && messages[0].contains(words), "{messages:?}");
}

fn status(code: i32) -> Result<(), i32> {
    if code == CL_SUCCESS { Ok(()) } else { Err(code) }
}

#[test]
fn bad_buffers_are_refused() {
    let session = Session::new();
    let create =
        |flags, size, pointer| attempt!(clCreateBuffer(session.context, flags, size, pointer));
    refused(&session, create(0, 0, null_mut()), CL_INVALID_BUFFER_SIZE, "a size of 0 bytes");
    refused(
        &session,
        create(0, usize::MAX, null_mut()),
        CL_INVALID_BUFFER_SIZE,
        "18446744073709551615",
    );
    refused(&session, create(1 << 40, 4, null_mut()), CL_INVALID_VALUE, "0x10000000000");
    refused(
        &session,
        create(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()),
        CL_INVALID_VALUE,
        "CL_MEM_READ_ONLY",
    );
    refused(
        &session,
        create(CL_MEM_COPY_HOST_PTR, 4, null_mut()),
        CL_INVALID_HOST_PTR,
        "needs a host pointer",
    );
    refused(
        &session,
        create(0, 4, output(&mut [0u32])),
        CL_INVALID_HOST_PTR,
        "CL_MEM_USE_HOST_PTR",
    );

    let parent = Buffer::<u8>::adopt(create(CL_MEM_READ_ONLY, 256, null_mut()).unwrap(), 256);
    refused(&session, sub_buffer(&parent, 0, 128, 129), CL_INVALID_VALUE, "128..257");
    refused(&session, sub_buffer(&parent, 0, 128, usize::MAX), CL_INVALID_VALUE, "overflow");
    refused(&session, sub_buffer(&parent, 0, 4, 4), CL_MISALIGNED_SUB_BUFFER_OFFSET, "origin 4");
    refused(
        &session,
        sub_buffer(&parent, CL_MEM_READ_WRITE, 0, 4),
        CL_INVALID_VALUE,
        "parent's CL_MEM_READ_ONLY",
    );
}

#[test]
fn bad_transfers_are_refused() {
    let (session, other) = (Session::new(), Session::new());
    let (queue, buffer, mut host) = (session.queue, session.buffer(&[7u8; 16]), [0u8; 16]);
    let host = output(&mut host);
    let read =
        |from, offset, size| try_enqueue!(clEnqueueReadBuffer(queue, from, 1, offset, size, host));
    refused(
        &session,
        read(buffer.raw, 8, 9),
        CL_INVALID_VALUE,
        "8..17 end past the buffer's 16 bytes",
    );
    refused(&session, read(buffer.raw, usize::MAX, 2), CL_INVALID_VALUE, "overflow");
    refused(&session, read(null_mut(), 0, 1), CL_INVALID_MEM_OBJECT, "null");
    refused(&session, read(queue, 0, 1), CL_INVALID_MEM_OBJECT, "not a live memory object");
    refused(&session, read(other.zeros::<u8>(1).raw, 0, 1), CL_INVALID_CONTEXT, "another context");
    let hidden = new!(clCreateBuffer(session.context, CL_MEM_HOST_NO_ACCESS, 4, null_mut()));
    refused(&session, read(hidden, 0, 1), CL_INVALID_OPERATION, "CL_MEM_HOST_NO_ACCESS");

    let overlap = try_enqueue!(clEnqueueCopyBuffer(queue, buffer.raw, buffer.raw, 0, 3, 4));
    refused(&session, overlap, CL_MEM_COPY_OVERLAP, "at byte 3");
    let odd = try_enqueue!(clEnqueueFillBuffer(queue, buffer.raw, host, 3, 0, 12));
    refused(&session, odd, CL_INVALID_VALUE, "size 3");
    let (zero, huge) = ([0; 3], [2, usize::MAX, 2]);
    let (zero, huge) = (zero.as_ptr(), huge.as_ptr());
    let rect = try_enqueue!(clEnqueueReadBufferRect(
        queue, buffer.raw, 1, zero, zero, huge, 0, 0, 0, 0, host
    ));
    refused(&session, rect, CL_INVALID_VALUE, "overflows");
    let foreign = Event::user(&other);
    refused(
        &session,
        try_enqueue!(clEnqueueMarkerWithWaitList(queue), foreign),
        CL_INVALID_CONTEXT,
        "wait list",
    );
    let no_list = status(call!(clEnqueueMarkerWithWaitList(queue, 1, null(), null_mut())));
    refused(&session, no_list, CL_INVALID_EVENT_WAIT_LIST, "null");
    assert_eq!(session.read(&buffer), [7; 16]);
}

#[test]
fn bad_arguments_and_launches_are_refused() {
    let session = Session::new();
    let program = session.build(
        "kernel void k(global int *out, int n, local int *scratch) { *out = *scratch = n; }",
        "",
    );
    let (kernel, out) = (program.kernel("k"), session.zeros::<i32>(1));
    let launch = |range: Range| status(session.enqueue(&kernel, range));
    refused(
        &session,
        attempt!(clCreateKernel(program.raw, c"j".as_ptr())),
        CL_INVALID_KERNEL_NAME,
        "only: k",
    );
    refused(&session, status(kernel.set(3, &0)), CL_INVALID_ARG_INDEX, "index 3");
    refused(
        &session,
        status(kernel.set(1, &0i64)),
        CL_INVALID_ARG_SIZE,
        "(int n) of the kernel k has 4 bytes, not 8",
    );
    refused(
        &session,
        status(kernel.set(0, &5u64)),
        CL_INVALID_MEM_OBJECT,
        "0x5 is not a live memory object",
    );
    refused(&session, status(kernel.set(2, &0)), CL_INVALID_ARG_VALUE, "is local");
    refused(&session, launch(1.into()), CL_INVALID_KERNEL_ARGS, "argument 0");

    [kernel.set(0, &session.zeros::<i32>(1)), kernel.set(1, &9), kernel.set(2, &Local(usize::MAX))]
        .into_iter()
        .for_each(check);
    refused(&session, launch(1.into()), CL_INVALID_KERNEL_ARGS, "has been released");
    check(kernel.set(0, &out));
    refused(&session, launch(1.into()), CL_OUT_OF_RESOURCES, "bytes of local memory");
    check(kernel.set(2, &Local(4)));
    refused(&session, launch(Range::new(&[1; 4], &[])), CL_INVALID_WORK_DIMENSION, "not 4");
    refused(
        &session,
        launch(Range::new(&[10], &[3])),
        CL_INVALID_WORK_GROUP_SIZE,
        "does not divide",
    );
    refused(&session, launch(Range::new(&[10], &[0])), CL_INVALID_WORK_GROUP_SIZE, "0 work-items");
    refused(
        &session,
        launch(Range::new(&[512, 512], &[512, 512])),
        CL_INVALID_WORK_GROUP_SIZE,
        "262144",
    );
    refused(&session, launch(Range::new(&[1 << 40; 2], &[])), CL_INVALID_GLOBAL_WORK_SIZE, "2^64");
    refused(
        &session,
        launch(Range { offset: vec![usize::MAX], ..2.into() }),
        CL_INVALID_GLOBAL_OFFSET,
        "overflows",
    );
    let rebuild = status(call!(clBuildProgram(program.raw, 0, null(), null(), None, null_mut())));
    refused(&session, rebuild, CL_INVALID_OPERATION, "still alive");
    session.run(&kernel, 1, &[]);
    assert_eq!(session.read(&out), [9]);
}

#[test]
fn a_handle_of_another_type_is_refused() {
    let session = Session::new();
    let wrong = session.context;
    let calls: [(unsafe extern "system" fn(*mut c_void) -> i32, i32); 7] = [
        (clRetainDevice, CL_INVALID_DEVICE),
        (clFinish, CL_INVALID_COMMAND_QUEUE),
        (clReleaseMemObject, CL_INVALID_MEM_OBJECT),
        (clReleaseSampler, CL_INVALID_SAMPLER),
        (clReleaseProgram, CL_INVALID_PROGRAM),
        (clReleaseKernel, CL_INVALID_KERNEL),
        (clReleaseEvent, CL_INVALID_EVENT),
    ];
    for (function, code) in calls {
        assert_eq!(call!(function(wrong)), code);
    }
    assert_eq!(call!(clReleaseContext(session.queue)), CL_INVALID_CONTEXT);
    assert_eq!(session.read(&session.buffer(&[1u8])), [1]);
}

#[test]
fn the_sentence_reaches_standard_error_only_when_asked_for() {
    let mistake =
        || assert!(attempt!(clCreateBuffer(Session::new().context, 0, 0, null_mut())).is_err());
    let (logged, quiet) =
        (in_child(&[("SORREL_LOG", "1")], mistake), in_child(&[("SORREL_LOG", "")], mistake));
    if Child::is_parent() {
        assert!(logged.stderr.contains("sorrel: clCreateBuffer: a size of 0 bytes"), "{logged:?}");
        assert!(!quiet.stderr.contains("sorrel:"), "{quiet:?}");
    }
}
