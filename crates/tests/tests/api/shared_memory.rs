use crate::support::{has_svm, input, launch, output};
use sorrel_tests::cl::{
    CL_DEVICE_SVM_COARSE_GRAIN_BUFFER, CL_DEVICE_SVM_FINE_GRAIN_SYSTEM, CL_INVALID_OPERATION,
    CL_INVALID_VALUE, CL_KERNEL_EXEC_INFO_SVM_PTRS, CL_MEM_SVM_ATOMICS, CL_MEM_USE_HOST_PTR,
    CL_MEM_USES_SVM_POINTER, clCreateBuffer, clEnqueueSVMFree, clEnqueueSVMMemFill,
    clEnqueueSVMMemcpy, clFlush, clGetMemObjectInfo, clSVMAlloc, clSetKernelArgSVMPointer,
    clSetKernelExecInfo,
};
use sorrel_tests::{Buffer, Session, check};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU32, Ordering};

fn svm(session: &Session, flags: u64, bytes: usize) -> *mut c_void {
    call!(clSVMAlloc(session.context, flags, bytes, 0))
}

#[test]
fn a_kernel_follows_a_pointer_from_one_svm_allocation_into_another() {
    let session = Session::new();
    let (queue, values, link) = (session.queue, svm(&session, 0, 16), svm(&session, 0, 8));
    if !has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
        let fill = try_enqueue!(clEnqueueSVMMemFill(queue, output(&mut [0]), input(&[5]), 4, 4));
        assert_eq!((values, fill.err()), (null_mut(), Some(CL_INVALID_OPERATION)));
        return;
    }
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
    let status = call!(clSetKernelArgSVMPointer(kernel.raw, 0, flag.as_ptr().cast()));
    if !has_svm(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER) {
        assert_eq!(status, CL_INVALID_OPERATION);
        return;
    }
    check(status);
    if !has_svm(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) {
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
fn a_group_that_polls_volatile_flags_sees_the_host_set_them() {
    if !has_svm(CL_DEVICE_SVM_FINE_GRAIN_SYSTEM) {
        return;
    }
    // Each work-item has a flag of its own, so the loads are a gather.
    let source = "__attribute__((reqd_work_group_size(4, 1, 1)))
        kernel void k(volatile global uint *words) {
            local int missing;
            int again;
            words[1] = 1;
            do {
                uint seen = words[get_local_id(0) * 32];
                missing = 0;
                barrier(CLK_LOCAL_MEM_FENCE);
                if (!seen) missing = 1;
                barrier(CLK_LOCAL_MEM_FENCE);
                again = missing;
                barrier(CLK_LOCAL_MEM_FENCE);
            } while (again);
            words[1] = 2;
        }";
    let (session, words) = (Session::new(), [const { AtomicU32::new(0) }; 128]);
    let kernel = session.build(source, "").kernel("k");
    check(call!(clSetKernelArgSVMPointer(kernel.raw, 0, words.as_ptr().cast())));
    check(session.enqueue(&kernel, 4));
    check(call!(clFlush(session.queue)));
    while words[1].load(Ordering::SeqCst) == 0 {
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    words.iter().step_by(32).for_each(|flag| flag.store(1, Ordering::SeqCst));
    session.finish();
    assert_eq!(words[1].load(Ordering::SeqCst), 2);
}
