use crate::support::{Event, input};
use sorrel_tests::cl::{
    self, cl_command_queue, cl_event, cl_kernel, cl_mutable_dispatch_arg_khr as Argument,
    cl_mutable_dispatch_config_khr as Config,
};
use sorrel_tests::{Kernel, Session, check, has_extension};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

type Handle = *mut c_void;
type Sizes = *const usize;

/// A finalised buffer of one launch of 4 work-items, in groups of 2.
struct Recorded {
    buffer: Handle,
    command: Handle,
}

impl Recorded {
    fn new(session: &Session, kernel: &Kernel, flags: u64, fields: u64) -> Result<Self, i32> {
        extension!(clCreateCommandBufferKHR: fn(u32, *const cl_command_queue, *const u64, *mut i32) -> Handle);
        extension!(clFinalizeCommandBufferKHR: fn(Handle) -> i32);
        extension!(clCommandNDRangeKernelKHR: fn(
            Handle, Handle, *const u64, cl_kernel, u32, Sizes, Sizes, Sizes, u32, *const u32, *mut u32,
            *mut Handle
        ) -> i32);
        let flags = [cl::CL_COMMAND_BUFFER_FLAGS_KHR, flags, 0];
        let buffer = new!(clCreateCommandBufferKHR(1, &raw const session.queue, flags.as_ptr()));
        let (fields, mut command) =
            ([cl::CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, fields, 0], null_mut());
        let status = call!(clCommandNDRangeKernelKHR(
            buffer,
            null_mut(),
            fields.as_ptr(),
            kernel.raw,
            1,
            null(),
            &4,
            &2,
            0,
            null(),
            null_mut(),
            &raw mut command
        ));
        ok!(clFinalizeCommandBufferKHR(buffer));
        let recorded = Self { buffer, command };
        if status == cl::CL_SUCCESS { Ok(recorded) } else { Err(status) }
    }

    fn config(&self, arguments: &[Argument]) -> Config {
        let arg_list = if arguments.is_empty() { null() } else { arguments.as_ptr() };
        // SAFETY: zeros are a configuration that changes nothing.
        Config {
            command: self.command,
            num_args: arguments.len() as u32,
            arg_list,
            ..unsafe { std::mem::zeroed() }
        }
    }

    fn update(&self, configs: &[Config]) -> i32 {
        extension!(clUpdateMutableCommandsKHR: fn(Handle, u32, *const u32, *const &Config) -> i32);
        let (kinds, configs) = (vec![0; configs.len()], Vec::from_iter(configs));
        call!(clUpdateMutableCommandsKHR(
            self.buffer,
            kinds.len() as u32,
            kinds.as_ptr(),
            configs.as_ptr()
        ))
    }

    fn replay(&self, after: &Event) -> Result<Event, i32> {
        extension!(clEnqueueCommandBufferKHR:
            fn(u32, *const cl_command_queue, Handle, u32, *const cl_event, *mut cl_event) -> i32);
        try_enqueue!(clEnqueueCommandBufferKHR(0, null(), self.buffer), after)
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        extension!(clReleaseCommandBufferKHR: fn(Handle) -> i32);
        ok!(clReleaseCommandBufferKHR(self.buffer));
    }
}

fn argument<T>(arg_index: u32, value: &T) -> Argument {
    Argument { arg_index, arg_size: size_of::<T>(), arg_value: input(std::slice::from_ref(value)) }
}

const ADD: &str = "kernel void add(global uint *a, uint n) { a[get_global_id(0)] += n; }";
const MUTABLE: u64 = cl::CL_COMMAND_BUFFER_MUTABLE_KHR | cl::CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR;
const ALL_FIELDS: u64 = 31;

#[test]
fn an_update_changes_later_replays_alone() {
    extension!(clGetMutableCommandInfoKHR: fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32);
    assert!(has_extension("cl_khr_command_buffer_mutable_dispatch"));
    let session = Session::new();
    let (kernel, gate) = (session.build(ADD, "").kernel("add"), Event::user(&session));
    let (first, second) = (session.zeros::<u32>(8), session.zeros::<u32>(8));
    check(kernel.set(0, &first));
    let recorded = Recorded::new(&session, &kernel, MUTABLE, ALL_FIELDS).unwrap();
    assert_eq!(recorded.replay(&gate).unwrap_err(), cl::CL_INVALID_OPERATION);
    check(recorded.update(&[recorded.config(&[argument(1, &1)])]));
    recorded.replay(&gate).unwrap();

    let moved = Config {
        global_work_offset: &2,
        global_work_size: &6,
        local_work_size: &3,
        ..recorded.config(&[])
    };
    check(
        recorded.update(&[moved, recorded.config(&[argument(0, &second.raw), argument(1, &10)])]),
    );
    (0..3).for_each(|_| drop(recorded.replay(&gate).unwrap()));
    let size: usize = info!(
        query,
        clGetMutableCommandInfoKHR(recorded.command, cl::CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR)
    );
    drop(recorded);
    gate.set(cl::CL_COMPLETE);
    assert_eq!(session.read(&first), [1, 1, 1, 1, 0, 0, 0, 0]);
    assert_eq!((session.read(&second), size), (vec![0, 0, 30, 30, 30, 30, 30, 30], 6));
    assert_eq!(session.enqueue(&kernel, 4), cl::CL_INVALID_KERNEL_ARGS);
}

#[test]
fn an_update_that_is_refused_changes_nothing() {
    let session = Session::new();
    let (kernel, counts) =
        (session.build(ADD, "-cl-std=CL3.0").kernel("add"), session.zeros::<u32>(4));
    let sizes = cl::CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR;
    assert_eq!(
        Recorded::new(&session, &kernel, MUTABLE, sizes).err(),
        Some(cl::CL_INVALID_KERNEL_ARGS)
    );
    session.run(&kernel, 4, &[&counts, &1u32]);
    let [open, narrow, fixed] = [(MUTABLE, ALL_FIELDS), (MUTABLE, sizes), (0, ALL_FIELDS)]
        .map(|(flags, fields)| Recorded::new(&session, &kernel, flags, fields).unwrap());
    let (good, short) = ([argument(1, &100)], [argument(1, &100u8)]);
    let refusals = [
        (open.config(&short), cl::CL_INVALID_ARG_SIZE),
        (narrow.config(&good), cl::CL_INVALID_MUTABLE_COMMAND_KHR),
        (Config { work_dim: 2, ..open.config(&[]) }, cl::CL_INVALID_OPERATION),
        (Config { global_work_size: &3, ..open.config(&[]) }, cl::CL_INVALID_OPERATION),
        (
            Config { local_work_size: &(1 << 20), ..open.config(&[]) },
            cl::CL_INVALID_WORK_GROUP_SIZE,
        ),
        (Config { num_svm_args: 1, ..open.config(&[]) }, cl::CL_INVALID_VALUE),
    ];
    for (config, code) in refusals {
        assert_eq!(open.update(&[open.config(&good), config]), code);
    }
    assert_eq!(
        [&narrow, &fixed].map(|it| it.update(&[it.config(&good)])),
        [cl::CL_INVALID_OPERATION; 2]
    );
    assert!(
        session
            .take_messages()
            .iter()
            .any(|it| it.contains("without CL_MUTABLE_DISPATCH_ARGUMENTS_KHR"))
    );
    let gate = Event::user(&session);
    open.replay(&gate).unwrap();
    gate.set(cl::CL_COMPLETE);
    assert_eq!(session.read(&counts), [2; 4]);
}
