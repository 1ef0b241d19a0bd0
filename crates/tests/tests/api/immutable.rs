//! `cl_ext_immutable_memory_objects`.

use crate::support::{input, sub_buffer};
use sorrel_tests::cl::{
    CL_INVALID_ARG_VALUE, CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_MAP_READ, CL_MAP_WRITE,
    CL_MAP_WRITE_INVALIDATE_REGION, CL_MEM_COPY_HOST_PTR, CL_MEM_HOST_WRITE_ONLY,
    CL_MEM_IMMUTABLE_EXT, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_USE_HOST_PTR,
    CL_MEM_WRITE_ONLY, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, CL_MIGRATE_MEM_OBJECT_HOST,
    CL_SUCCESS, clCreateBuffer, clEnqueueCopyBuffer, clEnqueueFillBuffer, clEnqueueMapBuffer,
    clEnqueueMigrateMemObjects, clEnqueueUnmapMemObject, clEnqueueWriteBuffer,
};
use sorrel_tests::{Buffer, Session, has_extension};
use std::ptr::{null, null_mut};

const GIVEN: u64 = CL_MEM_IMMUTABLE_EXT | CL_MEM_COPY_HOST_PTR;
const VALUES: [u32; 2] = [3, 4];
/// It copies one value, but the compiler cannot tell that it leaves `from` alone.
pub const MAY_WRITE_ANYWHERE: &str = "kernel void k(global uint *from, global ulong *to) {
    if (*to) *(global uint *)*to = 0;
    *to = *from;
}";

fn create(session: &Session, flags: u64) -> Result<Buffer<u32>, i32> {
    let start = if flags & CL_MEM_COPY_HOST_PTR == 0 { null() } else { input(&VALUES) };
    attempt!(clCreateBuffer(session.context, flags, 8, start.cast_mut()))
        .map(|raw| Buffer::adopt(raw, 2))
}

#[test]
fn an_immutable_buffer_needs_contents_and_takes_no_flag_that_writes() {
    assert!(has_extension("cl_ext_immutable_memory_objects"));
    let session = Session::new();
    assert_eq!(create(&session, CL_MEM_IMMUTABLE_EXT).err(), Some(CL_INVALID_VALUE));
    let parent = create(&session, GIVEN).unwrap();
    for flag in [CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY, CL_MEM_HOST_WRITE_ONLY] {
        let made = [create(&session, GIVEN | flag), sub_buffer(&parent, flag, 0, 4)];
        assert_eq!(made.map(Result::err), [Some(CL_INVALID_VALUE); 2]);
    }
}

#[test]
fn no_command_changes_an_immutable_buffer_or_a_part_of_it() {
    let session = Session::new();
    let (queue, other) = (session.queue, session.zeros::<u32>(2));
    let parent = create(&session, GIVEN).unwrap();
    let source = "kernel void k(global uint *to, constant uint *from) { to[0] = from[1]; }";
    let kernel = session.build(source, "").kernel("k");
    for buffer in [&parent, &sub_buffer(&parent, CL_MEM_READ_ONLY, 0, 8).unwrap()] {
        let map = |flags| {
            attempt!(clEnqueueMapBuffer(queue, buffer.raw, 1, flags, 0, 8, 0, null(), null_mut()))
        };
        let refusals = [
            try_enqueue!(clEnqueueWriteBuffer(queue, buffer.raw, 1, 0, 4, input(&[0u32]))).err(),
            try_enqueue!(clEnqueueFillBuffer(queue, buffer.raw, input(&[0u32]), 4, 0, 4)).err(),
            try_enqueue!(clEnqueueCopyBuffer(queue, other.raw, buffer.raw, 0, 0, 4)).err(),
            map(CL_MAP_WRITE).err(),
            map(CL_MAP_WRITE_INVALIDATE_REGION).err(),
        ];
        assert_eq!(refusals, [Some(CL_INVALID_OPERATION); 5]);
        let discard = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        enqueue!(clEnqueueMigrateMemObjects(queue, 1, &raw const buffer.raw, discard));
        enqueue!(clEnqueueUnmapMemObject(queue, buffer.raw, map(CL_MAP_READ).unwrap()));
        enqueue!(clEnqueueCopyBuffer(queue, buffer.raw, other.raw, 0, 4, 4));
        session.run(&kernel, 1, &[&other, buffer]);
        assert_eq!([session.read(buffer), session.read(&other)], [VALUES, [4, 3]]);
    }
}

#[test]
fn an_immutable_buffer_goes_to_any_argument_that_is_only_read() {
    let session = Session::new();
    let (buffer, sum) = (create(&session, GIVEN).unwrap(), session.zeros::<u32>(1));
    let source = "kernel void k(global uint *to, global uint *plain, global const uint *marked) {
                      *to = plain[0] + marked[1];
                  }
                  kernel void follows(global uint *from, global ulong *to) {
                      *(global uint *)*to = *from;
                  }";
    let program = session.build(source, "");
    let kernel = program.kernel("k");
    assert_eq!(kernel.set(0, &buffer), CL_INVALID_ARG_VALUE);
    session.run(&kernel, 1, &[&sum, &buffer, &buffer]);
    assert_eq!(session.read(&sum), [7]);
    assert_eq!(program.kernel("follows").set(0, &buffer), CL_SUCCESS);
}

#[test]
fn an_immutable_buffer_may_lie_in_read_only_pages() {
    static CONSTANTS: [u32; 2] = VALUES;
    let session = Session::new();
    let (flags, start) = (CL_MEM_IMMUTABLE_EXT | CL_MEM_USE_HOST_PTR, input(&CONSTANTS).cast_mut());
    let raw = attempt!(clCreateBuffer(session.context, flags, 8, start)).unwrap();
    let (buffer, to) = (Buffer::<u32>::adopt(raw, 2), session.zeros::<u64>(1));
    session.run(&session.build(MAY_WRITE_ANYWHERE, "").kernel("k"), 1, &[&buffer, &to]);
    enqueue!(clEnqueueMigrateMemObjects(
        session.queue,
        1,
        &raw const raw,
        CL_MIGRATE_MEM_OBJECT_HOST
    ));
    assert_eq!(session.read(&to), [3]);
}
