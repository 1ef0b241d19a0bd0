//! `cl_ext_buffer_device_address`.

use crate::support::{input, output, sub_buffer};
use sorrel_tests::cl::{
    CL_DEVICE_TYPE_CPU, CL_INVALID_ARG_INDEX, CL_INVALID_OPERATION,
    CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT, CL_MEM_COPY_HOST_PTR, CL_MEM_DEVICE_ADDRESS_EXT,
    CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, cl_kernel, clCreateBufferWithProperties, clGetDeviceIDs,
    clGetMemObjectInfo, clSetKernelExecInfo,
};
use sorrel_tests::{Buffer, Kernel, Session, check, device, has_extension, in_child, platform};
use std::ptr::null_mut;

const PROPERTIES: [u64; 3] = [CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0];

fn try_addressed(session: &Session, values: &[u64]) -> Result<Buffer<u64>, i32> {
    let (flags, bytes, start) =
        (CL_MEM_COPY_HOST_PTR, size_of_val(values), input(values).cast_mut());
    attempt!(clCreateBufferWithProperties(
        session.context,
        PROPERTIES.as_ptr(),
        flags,
        bytes,
        start
    ))
    .map(|raw| Buffer::adopt(raw, values.len()))
}

fn addressed(session: &Session, values: &[u64]) -> Buffer<u64> {
    try_addressed(session, values).unwrap()
}

fn addresses(buffer: &Buffer<u64>) -> Vec<u64> {
    info!(query_list, clGetMemObjectInfo(buffer.raw, CL_MEM_DEVICE_ADDRESS_EXT))
}

fn set_address(kernel: &Kernel, index: u32, address: u64) -> i32 {
    extension!(clSetKernelArgDevicePointerEXT: fn(cl_kernel, u32, u64) -> i32);
    call!(clSetKernelArgDevicePointerEXT(kernel.raw, index, address))
}

/// A session, unless the device lacks the extension. It must then refuse such buffers.
fn session_with_addresses() -> Option<Session> {
    let session = Session::new();
    let is_offered = has_extension("cl_ext_buffer_device_address");
    assert_eq!(try_addressed(&session, &[0]).err(), (!is_offered).then_some(CL_INVALID_OPERATION));
    is_offered.then_some(session)
}

#[test]
fn a_kernel_sees_the_address_that_is_reported_and_takes_one_from_the_middle() {
    let Some(session) = session_with_addresses() else { return };
    let source =
        "kernel void k(global ulong *at, global ulong *unused, int n) { *at = (ulong)at; }";
    let (kernel, buffer) = (session.build(source, "").kernel("k"), addressed(&session, &[0; 32]));
    let [start] = addresses(&buffer)[..] else { panic!("the context has one device") };
    assert_eq!(addresses(&sub_buffer(&buffer, 0, 128, 8).unwrap()), [start + 128]);
    assert_eq!([2, 3].map(|index| set_address(&kernel, index, start)), [CL_INVALID_ARG_INDEX; 2]);
    check(kernel.set(2, &0));
    for (index, unused) in [(0, 0), (1, 8), (2, u64::MAX)] {
        check(set_address(&kernel, 0, start + 8 * index));
        check(set_address(&kernel, 1, unused));
        session.run(&kernel, 1, &[]);
    }
    assert_eq!(session.read(&buffer)[..4], [start, start + 8, start + 16, 0]);
}

#[test]
fn a_buffer_that_is_reached_by_a_loaded_pointer_follows_its_kernels_between_devices() {
    if session_with_addresses().is_none() {
        return;
    }
    let source = "kernel void k(global ulong *link) { ++*(global ulong *)*link; }";
    let mut cpu = null_mut();
    ok!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 1, &raw mut cpu, null_mut()));
    let sessions = Session::together([device(), cpu]);
    let counter = addressed(&sessions[0], &[10]);
    // A device that is listed twice counts once.
    let pairs: Vec<_> = sessions.iter().zip(addresses(&counter).into_iter().cycle()).collect();
    for &(session, address) in pairs.iter().chain(&pairs) {
        let kernel = session.build(source, "").kernel("k");
        ok!(clSetKernelExecInfo(
            kernel.raw,
            CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT,
            8,
            input(&[address])
        ));
        session.run(&kernel, 1, &[&session.buffer(&[address])]);
    }
    assert_eq!(sessions[0].read(&counter), [14]);
}

#[test]
fn specialised_code_knows_that_a_loaded_pointer_may_point_into_an_argument() {
    let source = "kernel void k(global ulong *link, global ulong *value) {
                      ulong before = *value;
                      *(global ulong *)link[0] = before + 1;
                      link[1] = *value; }";
    in_child(&[("SORREL_SPECIALISE", "always")], || {
        let Some(session) = session_with_addresses() else { return };
        let value = addressed(&session, &[5]);
        let link = session.buffer(&[addresses(&value)[0], 0]);
        session.run(&session.build(source, "").kernel("k"), 1, &[&link, &value]);
        assert_eq!([session.read(&link)[1], session.read(&value)[0]], [6, 6]);
    });
}

#[test]
fn a_plain_buffer_has_no_address() {
    let (session, name) = (Session::new(), CL_MEM_DEVICE_ADDRESS_EXT);
    let buffer = session.zeros::<u64>(1);
    let status = call!(clGetMemObjectInfo(buffer.raw, name, 8, output(&mut [0u64]), null_mut()));
    assert_eq!(status, CL_INVALID_OPERATION);
}
