use crate::support::*;
use std::sync::atomic::{AtomicU32, Ordering};

type List = *const cl_event;

fn svm(session: &Session, flags: u64, bytes: usize) -> *mut c_void {
    call!(clSVMAlloc(session.context, flags, bytes, 0))
}

fn has_system_svm() -> bool {
    device_info::<u64>(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM != 0
}

#[test]
fn a_kernel_follows_a_pointer_from_one_svm_allocation_into_another() {
    let session = Session::new();
    let (queue, values, link) = (session.queue, svm(&session, 0, 16), svm(&session, 0, 8));
    enqueue!(clEnqueueSVMMemFill(queue, values, input(&[5u32]), 4, 16));
    enqueue!(clEnqueueSVMMemcpy(queue, 1, link, input(&[values.wrapping_add(4)]), 8));
    let source =
        "kernel void k(global ulong *link) { ((global uint *)*link)[get_global_id(0)]++; }";
    let kernel = session.build(source, "").kernel("k");
    ok!(clSetKernelArgSVMPointer(kernel.raw, 0, link));
    ok!(clSetKernelExecInfo(kernel.raw, CL_KERNEL_EXEC_INFO_SVM_PTRS, 8, input(&[values])));
    launch(queue, &kernel, 2);

    let view = Buffer::<u32>::adopt(
        new!(clCreateBuffer(session.context, CL_MEM_USE_HOST_PTR, 16, values)),
        4,
    );
    let uses_svm: u32 = info!(query, clGetMemObjectInfo(view.raw, CL_MEM_USES_SVM_POINTER));
    assert_eq!((session.read(&view), uses_svm), (vec![5, 6, 6, 5], 1));
    assert_eq!(
        try_enqueue!(clEnqueueSVMMemFill(queue, values, input(&[0u32]), 4, 20)).unwrap_err(),
        CL_INVALID_VALUE
    );
    check(
        enqueue!(clEnqueueSVMFree(queue, 2, [values, link].as_mut_ptr().cast(), None, null_mut()))
            .wait(),
    );
    assert!(svm(&session, 0, 0).is_null() && svm(&session, CL_MEM_SVM_ATOMICS, 4).is_null());
}

#[test]
fn a_running_kernel_and_the_host_talk_through_a_system_pointer() {
    let (session, flag) = (Session::new(), AtomicU32::new(1));
    let source = "kernel void k(global atomic_uint *flag) {
                      while (atomic_load(flag) != 1); atomic_store(flag, 2); }";
    let kernel = session.build(source, "-cl-std=CL3.0").kernel("k");
    ok!(clSetKernelArgSVMPointer(kernel.raw, 0, flag.as_ptr().cast()));
    if !has_system_svm() {
        assert_eq!(session.enqueue(&kernel, 1), CL_INVALID_OPERATION);
        return;
    }
    // The first launches are quick, which must not tempt the driver to run the last in its enqueue.
    for before in [1, 1, 1, 0] {
        flag.store(before, Ordering::SeqCst);
        check(session.enqueue(&kernel, 1));
        _ = flag.compare_exchange(0, 1, Ordering::SeqCst, Ordering::SeqCst);
        session.finish();
        assert_eq!(flag.load(Ordering::SeqCst), 2);
    }
}

#[test]
fn each_kind_of_usm_is_filled_computed_on_described_and_freed() {
    extension!(clHostMemAllocINTEL:
        fn(cl_context, *const u64, usize, u32, *mut i32) -> *mut c_void);
    extension!(clDeviceMemAllocINTEL:
        fn(cl_context, cl_device_id, *const u64, usize, u32, *mut i32) -> *mut c_void);
    extension!(clSharedMemAllocINTEL:
        fn(cl_context, cl_device_id, *const u64, usize, u32, *mut i32) -> *mut c_void);
    extension!(clMemFreeINTEL: fn(cl_context, *mut c_void) -> i32);
    extension!(clMemBlockingFreeINTEL: fn(cl_context, *mut c_void) -> i32);
    extension!(clGetMemAllocInfoINTEL:
        fn(cl_context, *mut c_void, u32, usize, *mut c_void, *mut usize) -> i32);
    extension!(clSetKernelArgMemPointerINTEL: fn(cl_kernel, u32, *mut c_void) -> i32);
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
    let (context, device, queue) = (session.context, session.device, session.queue);
    let kernel = incrementer(&session, &session.zeros(1));
    let allocations = [
        (new!(clHostMemAllocINTEL(context, null(), 16, 4096)), CL_MEM_TYPE_HOST_INTEL),
        (new!(clDeviceMemAllocINTEL(context, device, null(), 16, 4096)), CL_MEM_TYPE_DEVICE_INTEL),
        (new!(clSharedMemAllocINTEL(context, device, null(), 16, 4096)), CL_MEM_TYPE_SHARED_INTEL),
    ];
    for (start, kind) in allocations {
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
        ok!(clSetKernelArgMemPointerINTEL(kernel.raw, 0, inside));
        launch(queue, &kernel, 2);
        let copy = enqueue!(clEnqueueMemcpyINTEL(queue, 0, output(&mut seen), start, 16));
        assert_eq!(call!(clMemFreeINTEL(context, inside)), CL_INVALID_VALUE);
        ok!(clMemBlockingFreeINTEL(context, start));
        assert_eq!(
            (copy.status(), seen, kind_of()),
            (CL_COMPLETE, [3, 3, 4, 4], CL_MEM_TYPE_UNKNOWN_INTEL)
        );
    }
    assert_eq!(attempt!(clHostMemAllocINTEL(context, null(), 16, 3)), Err(CL_INVALID_VALUE));
    assert_eq!(
        attempt!(clHostMemAllocINTEL(context, [1, 1, 0].as_ptr(), 16, 0)),
        Err(CL_INVALID_PROPERTY)
    );
}

#[test]
fn a_blocking_free_waits_for_a_buffer_to_be_read_into_the_allocation() {
    extension!(clHostMemAllocINTEL:
        fn(cl_context, *const u64, usize, u32, *mut i32) -> *mut c_void);
    extension!(clMemBlockingFreeINTEL: fn(cl_context, *mut c_void) -> i32);
    let session = Session::new();
    let (buffer, gate) = (session.zeros::<u32>(4), Event::user(&session));
    let start = new!(clHostMemAllocINTEL(session.context, null(), 16, 0));
    let read = enqueue!(clEnqueueReadBuffer(session.queue, buffer.raw, 0, 0, 16, start), gate);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(std::time::Duration::from_millis(50));
            gate.set(CL_COMPLETE);
        });
        ok!(clMemBlockingFreeINTEL(session.context, start));
        assert_eq!(read.status(), CL_COMPLETE);
    });
}
