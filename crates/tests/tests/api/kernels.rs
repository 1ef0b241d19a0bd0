use crate::support::{Event, incrementer, input, is_cpu, launch, output};
use sorrel_tests::cl::{
    CL_COMPLETE, CL_INVALID_OPERATION, CL_INVALID_WORK_GROUP_SIZE,
    CL_KERNEL_ARG_INFO_NOT_AVAILABLE, CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME,
    CL_KERNEL_ARG_TYPE_QUALIFIER, CL_KERNEL_ARG_TYPE_RESTRICT, CL_KERNEL_ARG_TYPE_VOLATILE,
    CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE,
    CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE,
    cl_command_queue, cl_kernel, clCloneKernel, clEnqueueBarrierWithWaitList,
    clEnqueueNativeKernel, clEnqueueTask, clGetKernelArgInfo, clGetKernelSubGroupInfo,
    clGetKernelWorkGroupInfo,
};
use sorrel_tests::{Child, Kernel, Local, Range, Session, check, in_child, scratch_folder};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

#[test]
fn a_vector_add_gives_the_sums() {
    let session = Session::new();
    let source =
        "kernel void add(global const float *a, global const float *b, global float *sum) {
                      size_t i = get_global_id(0); sum[i] = a[i] + b[i]; }";
    let ramp = |step: f32| (0..100_003).map(|index| index as f32 * step).collect::<Vec<_>>();
    let (a, b, sum) =
        (session.buffer(&ramp(1.0)), session.buffer(&ramp(2.0)), session.zeros::<f32>(100_003));
    session.run(&session.build(source, "").kernel("add"), 100_003, &[&a, &b, &sum]);
    assert_eq!(session.read(&sum), ramp(3.0));
}

#[test]
fn a_launch_keeps_the_arguments_that_it_was_enqueued_with() {
    let session = Session::new();
    let kernel =
        session.build("kernel void k(global int *out, int i) { out[i] = i; }", "").kernel("k");
    let (out, gate) = (session.zeros::<i32>(4), Event::user(&session));
    enqueue!(clEnqueueBarrierWithWaitList(session.queue), gate);
    check(kernel.set(0, &out));
    for index in 1..3 {
        check(kernel.set(1, &index));
        launch(session.queue, &kernel, 1);
    }
    let clone = Kernel { raw: new!(clCloneKernel(kernel.raw)) };
    drop(kernel);
    check(clone.set(1, &3));
    enqueue!(clEnqueueTask(session.queue, clone.raw));
    gate.set(CL_COMPLETE);
    assert_eq!(session.read(&out), [0, 1, 2, 3]);
}

#[test]
fn null_buffers_empty_local_memory_and_empty_ranges_are_taken() {
    let session = Session::new();
    let source = "kernel void k(global int *out, global int *none, local int *unused) {
                      *out += none ? 1 : 2; }";
    let (kernel, out) = (session.build(source, "").kernel("k"), session.zeros::<i32>(1));
    session.run(&kernel, 1, &[&out, &null_mut::<c_void>(), &Local(0)]);
    session.run(&kernel, Range::new(&[4, 0], &[]), &[]);
    assert_eq!(session.read(&out), [2]);
}

#[test]
fn the_last_group_may_be_ragged_from_opencl_c_3_on() {
    let session = Session::new();
    let source = "kernel void k(global uint *out) { out[get_global_id(0)] = get_local_size(0); }";
    let (out, range) = (session.zeros::<u32>(7), Range::new(&[7], &[4]));
    session.run(&session.build(source, "-cl-std=CL3.0").kernel("k"), range.clone(), &[&out]);
    assert_eq!(session.read(&out), [4, 4, 4, 4, 3, 3, 3]);
    let uniform = session.build(source, "-cl-std=CL3.0 -cl-uniform-work-group-size").kernel("k");
    check(uniform.set(0, &out));
    assert_eq!(session.enqueue(&uniform, range), CL_INVALID_WORK_GROUP_SIZE);
}

#[test]
fn the_suggested_local_size_and_the_sub_group_queries_match_a_launch() {
    extension!(clGetKernelSuggestedLocalWorkSizeKHR:
        fn(cl_command_queue, cl_kernel, u32, *const usize, *const usize, *mut usize) -> i32);
    let session = Session::new();
    let source = "kernel void k(global ulong *out) { if (get_global_linear_id() == 0) {
                      out[0] = get_local_size(0); out[1] = get_local_size(1);
                      out[2] = get_max_sub_group_size(); out[3] = get_num_sub_groups(); } }";
    let (kernel, out) =
        (session.build(source, "-cl-std=CL3.0").kernel("k"), session.zeros::<usize>(4));
    let (global, mut local) = ([360, 50], [0usize; 2]);
    session.run(&kernel, Range::new(&global, &[]), &[&out]);
    ok!(clGetKernelSuggestedLocalWorkSizeKHR(
        session.queue,
        kernel.raw,
        2,
        null(),
        global.as_ptr(),
        local.as_mut_ptr()
    ));
    let names = [CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE];
    let sub_groups = names.map(|name| {
        info!(query, clGetKernelSubGroupInfo(kernel.raw, session.device, name, 16, input(&local)))
    });
    assert_eq!(session.read(&out), [local, sub_groups].concat());
}

#[test]
fn argument_and_group_queries_describe_the_source() {
    let session = Session::new();
    let source = "kernel __attribute__((reqd_work_group_size(2, 3, 1)))
                  void k(local volatile float *restrict tile) {}";
    let plain = session.build(source, "").kernel("k");
    let status =
        call!(clGetKernelArgInfo(plain.raw, 0, CL_KERNEL_ARG_NAME, 0, null_mut(), null_mut()));
    assert_eq!(status, CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
    let kernel = session.build(source, "-cl-kernel-arg-info").kernel("k");
    let texts = [CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME]
        .map(|name| info!(query_text, clGetKernelArgInfo(kernel.raw, 0, name)));
    assert_eq!(texts, ["tile", "float*"]);
    let qualifiers: u64 =
        info!(query, clGetKernelArgInfo(kernel.raw, 0, CL_KERNEL_ARG_TYPE_QUALIFIER));
    assert_eq!(qualifiers, (CL_KERNEL_ARG_TYPE_VOLATILE | CL_KERNEL_ARG_TYPE_RESTRICT).into());
    check(kernel.set(0, &Local(100)));
    let group = |name| -> Vec<u64> {
        info!(query_list, clGetKernelWorkGroupInfo(kernel.raw, null_mut(), name))
    };
    assert_eq!(
        [CL_KERNEL_COMPILE_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE].map(group).concat(),
        [2, 3, 1, 100]
    );
    assert_eq!(session.enqueue(&kernel, Range::new(&[6, 6], &[3, 2])), CL_INVALID_WORK_GROUP_SIZE);
}

#[test]
fn a_native_kernel_gets_its_buffer_s_address() {
    extern "C" fn store(arguments: *mut c_void) {
        // SAFETY: the arguments are a value, and then the address of a buffer with room for it.
        unsafe {
            let [value, address] = *arguments.cast::<[usize; 2]>();
            *(address as *mut usize) = value;
        }
    }
    let session = Session::new();
    let (out, mut arguments) = (session.zeros::<usize>(1), [6usize, 0]);
    let (block, mut place) = (output(&mut arguments), input(&arguments[1..]));
    let result = try_enqueue!(clEnqueueNativeKernel(
        session.queue,
        Some(store),
        block,
        16,
        1,
        &raw const out.raw,
        &raw mut place
    ));
    assert_eq!(
        result.map(|_| session.read(&out)),
        if is_cpu() { Ok(vec![6]) } else { Err(CL_INVALID_OPERATION) }
    );
}

#[test]
fn the_profile_has_a_line_for_each_build_kernel_and_transfer() {
    let folder = scratch_folder();
    let path = folder.path().join("profile.jsonl");
    in_child(&[("SORREL_PROFILE", path.to_str().unwrap())], || {
        let session = Session::new();
        let buffer = session.zeros(8);
        session.run(&incrementer(&session, &buffer), Range::new(&[8], &[4]), &[]);
        session.read(&buffer);
    });
    if Child::is_parent() {
        let text = std::fs::read_to_string(path).unwrap();
        let starts: Vec<_> =
            text.lines().map(|line| line.split(",\"device\":").next().unwrap()).collect();
        let expected = [
            r#"{"kind":"build","name":"increment","ok":true,"options":"""#,
            r#"{"kind":"kernel","name":"increment","global":[8,1,1],"local":[4,1,1]"#,
            r#"{"kind":"transfer","name":"read","bytes":32"#,
        ];
        assert_eq!(starts, expected);
    }
}
