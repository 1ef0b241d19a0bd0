//! `cl_intel_unified_shared_memory`, in each kind that the device has.

use crate::support::{Event, incrementer, input, launch, map, output, usm_kinds};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_INVALID_PROPERTY, CL_INVALID_VALUE, CL_MEM_ALLOC_BASE_PTR_INTEL,
    CL_MEM_ALLOC_TYPE_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_UNKNOWN_INTEL,
    CL_MEM_USE_HOST_PTR, CL_RUNNING, cl_command_queue, cl_context, cl_event, cl_kernel,
    clCreateBuffer, clEnqueueReadBuffer, clEnqueueUnmapMemObject, clEnqueueWriteBuffer,
};
use sorrel_tests::{Buffer, Session};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

type List = *const cl_event;

/// Device USM that holds `values`, if the device has any.
fn on_device(session: &Session, values: &[u32]) -> Option<*mut c_void> {
    let kind = usm_kinds(session).into_iter().find(|&kind| kind == CL_MEM_TYPE_DEVICE_INTEL)?;
    let start = session.usm(kind, size_of_val(values), 0).unwrap();
    ok!(session.copy_usm(start, input(values), size_of_val(values)));
    Some(start)
}

#[test]
fn each_kind_is_filled_computed_on_described_and_freed() {
    extension!(clMemFreeINTEL: fn(cl_context, *mut c_void) -> i32);
    extension!(clGetMemAllocInfoINTEL:
        fn(cl_context, *mut c_void, u32, usize, *mut c_void, *mut usize) -> i32);
    extension!(clEnqueueMemFillINTEL: fn(
        cl_command_queue, *mut c_void, *const c_void, usize, usize, u32, List, *mut cl_event
    ) -> i32);
    extension!(clEnqueueMemcpyINTEL: fn(
        cl_command_queue, u32, *mut c_void, *mut c_void, usize, u32, List, *mut cl_event
    ) -> i32);
    extension!(clEnqueueMigrateMemINTEL:
        fn(cl_command_queue, *mut c_void, usize, u64, u32, List, *mut cl_event) -> i32);
    extension!(clEnqueueMemAdviseINTEL:
        fn(cl_command_queue, *mut c_void, usize, u32, u32, List, *mut cl_event) -> i32);
    let session = Session::new();
    let (context, queue) = (session.context, session.queue);
    let kernel = incrementer(&session, &session.zeros(1));
    for kind in usm_kinds(&session) {
        let start = session.usm(kind, 16, 4096).unwrap();
        let inside = start.wrapping_add(8);
        let kind_of = || -> u32 {
            info!(query, clGetMemAllocInfoINTEL(context, inside, CL_MEM_ALLOC_TYPE_INTEL))
        };
        let base: *mut c_void =
            info!(query, clGetMemAllocInfoINTEL(context, inside, CL_MEM_ALLOC_BASE_PTR_INTEL));
        assert_eq!((kind_of(), base, start.addr() % 4096), (kind, start, 0));

        let mut seen = [0u32; 4];
        enqueue!(clEnqueueMemFillINTEL(queue, start, input(&[3u32]), 4, 16));
        enqueue!(clEnqueueMigrateMemINTEL(queue, start, 16, 0));
        enqueue!(clEnqueueMemAdviseINTEL(queue, start, 16, 0));
        ok!(kernel.set_usm(0, inside));
        launch(queue, &kernel, 2);
        let copy = enqueue!(clEnqueueMemcpyINTEL(queue, 0, output(&mut seen), start, 16));
        assert_eq!(call!(clMemFreeINTEL(context, inside)), CL_INVALID_VALUE);
        ok!(session.free_usm(start));
        assert_eq!(
            (copy.status(), seen, kind_of()),
            (CL_COMPLETE, [3, 3, 4, 4], CL_MEM_TYPE_UNKNOWN_INTEL)
        );
        assert_eq!(session.usm(kind, 16, 3), Err(CL_INVALID_VALUE));
    }
}

#[test]
fn no_allocation_starts_where_another_ends() {
    let session = Session::new();
    for kind in usm_kinds(&session) {
        let starts = [(); 8].map(|()| session.usm(kind, 4096, 0).unwrap());
        assert!(starts.iter().all(|start| !starts.contains(&start.wrapping_byte_add(4096))));
        starts.into_iter().for_each(|start| ok!(session.free_usm(start)));
    }
}

#[test]
fn an_unknown_property_is_refused() {
    extension!(clHostMemAllocINTEL:
        fn(cl_context, *const u64, usize, u32, *mut i32) -> *mut c_void);
    let made = attempt!(clHostMemAllocINTEL(Session::new().context, [1, 1, 0].as_ptr(), 16, 0));
    assert_eq!(made, Err(CL_INVALID_PROPERTY));
}

#[test]
fn a_blocking_free_waits_for_a_buffer_to_be_read_into_the_allocation() {
    let session = Session::new();
    for kind in usm_kinds(&session) {
        let (buffer, gate) = (session.zeros::<u32>(4), Event::user(&session));
        let start = session.usm(kind, 16, 0).unwrap();
        let read = enqueue!(clEnqueueReadBuffer(session.queue, buffer.raw, 0, 0, 16, start), gate);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(50));
                gate.set(CL_COMPLETE);
            });
            ok!(session.free_usm(start));
            assert_eq!(read.status(), CL_COMPLETE);
        });
    }
}

#[test]
fn a_blocking_free_does_not_wait_for_commands_on_other_memory() {
    let session = Session::new();
    let (Some(busy), Some(idle)) = (on_device(&session, &[1]), on_device(&session, &[2])) else {
        return;
    };
    let (buffer, gate) = (session.zeros::<u32>(1), Event::user(&session));
    let write = enqueue!(clEnqueueWriteBuffer(session.queue, buffer.raw, 0, 0, 4, busy), gate);
    ok!(session.free_usm(idle));
    assert!(write.status() > CL_RUNNING);
    gate.set(CL_COMPLETE);
    assert_eq!(session.read(&buffer), [1]);
}

#[test]
fn a_blocking_free_waits_for_the_replays_that_use_the_allocation_and_no_others() {
    type Handle = *mut c_void;
    type Sizes = *const usize;
    extension!(clCreateCommandBufferKHR:
        fn(u32, *const cl_command_queue, *const u64, *mut i32) -> Handle);
    extension!(clFinalizeCommandBufferKHR: fn(Handle) -> i32);
    extension!(clEnqueueCommandBufferKHR:
        fn(u32, *const cl_command_queue, Handle, u32, List, *mut cl_event) -> i32);
    extension!(clCommandNDRangeKernelKHR: fn(
        Handle, Handle, Sizes, cl_kernel, u32, Sizes, Sizes, Sizes, u32, Sizes, Handle, Handle
    ) -> i32);
    let session = Session::new();
    let (Some(used), Some(idle)) = (on_device(&session, &[1]), on_device(&session, &[2])) else {
        return;
    };
    let kernel = incrementer(&session, &session.zeros(1));
    ok!(kernel.set_usm(0, used));
    let commands = new!(clCreateCommandBufferKHR(1, &raw const session.queue, null()));
    let (no, none, one) = (null(), null_mut(), [1].as_ptr());
    ok!(clCommandNDRangeKernelKHR(
        commands, none, no, kernel.raw, 1, no, one, no, 0, no, none, none
    ));
    ok!(clFinalizeCommandBufferKHR(commands));
    let gate = Event::user(&session);
    let replay = enqueue!(clEnqueueCommandBufferKHR(0, null(), commands), gate);
    ok!(session.free_usm(idle));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            gate.set(CL_COMPLETE);
        });
        ok!(session.free_usm(used));
        assert_eq!(replay.status(), CL_COMPLETE);
    });
}

#[test]
fn any_value_is_taken_for_a_pointer_that_the_kernel_does_not_follow() {
    let session = Session::new();
    let (Some(live), Some(freed)) = (on_device(&session, &[0]), on_device(&session, &[0])) else {
        return;
    };
    ok!(session.free_usm(freed));
    // Lavapipe would load from an address that all work-items share, though none takes the branch.
    let source = "kernel void k(global int *count, global int *p) {
        *count += *count < 0 ? p[get_global_id(0)] : 1;
    }";
    let (kernel, count) = (session.build(source, "").kernel("k"), session.zeros::<i32>(1));
    let (own, wild) = ([0u32], std::ptr::without_provenance(usize::MAX));
    for pointer in [input(&own), freed, live.wrapping_sub(4), live.wrapping_add(4), wild] {
        ok!(kernel.set_usm(1, pointer));
        session.run(&kernel, 1, &[&count]);
    }
    assert_eq!(session.read(&count), [5]);
}

#[test]
fn a_buffer_over_device_memory_shares_its_bytes_and_is_mapped_where_the_host_reaches() {
    let session = Session::new();
    let Some(start) = on_device(&session, &[1, 2, 3]) else { return };
    let raw = new!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 8, start.wrapping_add(4)));
    let buffer = Buffer::<u32>::adopt(raw, 2);
    session.run(&incrementer(&session, &buffer), 2, &[]);
    let mapped = map(&session, &buffer);
    // SAFETY: two values are mapped.
    assert_eq!(unsafe { mapped.cast::<[u32; 2]>().replace([7, 8]) }, [3, 4]);
    enqueue!(clEnqueueUnmapMemObject(session.queue, buffer.raw, mapped.cast()));
    let mut seen = [0u32; 3];
    ok!(session.copy_usm(output(&mut seen), start, 12));
    assert_eq!(seen, [1, 7, 8]);
}
