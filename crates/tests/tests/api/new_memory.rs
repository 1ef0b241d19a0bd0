//! New memory reads as zeros, whatever was there before and however it is first used.

use crate::support::{incrementer, input, map, output, sub_buffer, usm_kinds};
use sorrel_tests::cl::{
    CL_MEM_ALLOC_HOST_PTR, clCreateBuffer, clEnqueueFillBuffer, clEnqueueUnmapMemObject,
    clEnqueueWriteBuffer,
};
use sorrel_tests::{Buffer, Session};
use std::ptr::null_mut;

/// A few words, more than the least that gets pages of its own, and several huge pages.
const LENGTHS: [usize; 3] = [96, 300_000, 2_100_001];

/// A buffer with no contents given, where a used one has just been released.
fn recycled(session: &Session, flags: u64, length: usize) -> Buffer<u32> {
    let make = || {
        Buffer::<u32>::adopt(
            new!(clCreateBuffer(session.context, flags, 4 * length, null_mut())),
            length,
        )
    };
    let used = make();
    enqueue!(clEnqueueFillBuffer(session.queue, used.raw, input(&[!0u32]), 4, 0, 4 * length));
    enqueue!(clEnqueueUnmapMemObject(session.queue, used.raw, map(session, &used).cast()));
    session.finish();
    drop(used);
    make()
}

#[test]
fn a_new_buffer_is_zero_to_a_read_a_kernel_and_a_mapping() {
    let session = Session::new();
    let kernel = incrementer(&session, &session.zeros(1));
    for (flags, length) in
        [0, CL_MEM_ALLOC_HOST_PTR].into_iter().flat_map(|it| LENGTHS.map(|n| (it, n)))
    {
        let new = || recycled(&session, flags, length);
        assert!(session.read(&new()) == vec![0; length]);

        let counted = new();
        session.run(&kernel, length, &[&counted]);
        assert!(session.read(&counted) == vec![1; length]);

        let mapped = new();
        // SAFETY: the whole buffer is mapped.
        let seen = unsafe { std::slice::from_raw_parts(map(&session, &mapped), length) };
        assert!(seen == vec![0; length]);
    }
}

#[test]
fn what_a_first_write_leaves_out_is_zero() {
    let session = Session::new();
    let buffer = recycled(&session, 0, 96);
    enqueue!(clEnqueueWriteBuffer(session.queue, buffer.raw, 1, 8, 4, input(&[5u32])));
    let part = sub_buffer(&buffer, 0, 128, 8).unwrap();
    session.run(&incrementer(&session, &part), 1, &[]);
    let mut expected = [0; 96];
    (expected[2], expected[32]) = (5, 1);
    assert_eq!(session.read(&buffer), expected);
}

#[test]
fn new_usm_is_zero() {
    let session = Session::new();
    for (kind, length) in usm_kinds(&session).into_iter().flat_map(|it| LENGTHS.map(|n| (it, n))) {
        for _ in 0..2 {
            let (start, mut seen) = (session.usm(kind, 4 * length, 0).unwrap(), vec![1u32; length]);
            ok!(session.copy_usm(output(&mut seen), start, 4 * length));
            assert!(seen == vec![0; length]);
            ok!(session.copy_usm(start, input(&vec![!0u32; length]), 4 * length));
            ok!(session.free_usm(start));
        }
    }
}
