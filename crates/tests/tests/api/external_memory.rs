//! Only a device's driver can make a dma-buf. A plain file is mapped just like one.

use crate::images::{description, format, session_with_images};
use crate::immutable::MAY_WRITE_ANYWHERE;
use crate::support::{Event, incrementer, input, sub_buffer};
use sorrel_tests::cl::{
    self, cl_command_queue, cl_event, cl_image_desc, cl_mem, clCreateBufferWithProperties,
    clCreateImageWithProperties, clEnqueueFillBuffer, clEnqueueFillImage, clGetMemObjectInfo,
};
use sorrel_tests::{Buffer, Session, check, has_extension, in_child};
use std::fs::File;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::ptr::null_mut;

const DMA_BUF: u64 = cl::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR as u64;

fn file_of(values: &[u32]) -> File {
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(bytemuck::cast_slice(values), 0).unwrap();
    file
}

fn values_in<const N: usize>(file: &File) -> [u32; N] {
    let mut values = [0; N];
    file.read_exact_at(bytemuck::cast_slice_mut(&mut values), 0).unwrap();
    values
}

pub fn is_open(number: i32) -> bool {
    // SAFETY: any number may be asked for its flags.
    unsafe { libc::fcntl(number, libc::F_GETFD) != -1 }
}

fn import(session: &Session, number: i32, flags: u64, length: usize) -> Result<Buffer<u32>, i32> {
    import_as(session, DMA_BUF, number, flags, length)
}

pub fn import_as(
    session: &Session,
    kind: u64,
    number: i32,
    flags: u64,
    length: usize,
) -> Result<Buffer<u32>, i32> {
    let properties =
        [kind, number as u64, cl::CL_MEM_DEVICE_HANDLE_LIST_KHR, session.device as u64, 0, 0];
    attempt!(clCreateBufferWithProperties(
        session.context,
        properties.as_ptr(),
        flags,
        4 * length,
        null_mut()
    ))
    .map(|raw| Buffer::adopt(raw, length))
}

pub fn acquire(session: &Session, memory: cl_mem) -> Result<Event, i32> {
    extension!(clEnqueueAcquireExternalMemObjectsKHR:
        fn(cl_command_queue, u32, *const cl_mem, u32, *const cl_event, *mut cl_event) -> i32);
    try_enqueue!(clEnqueueAcquireExternalMemObjectsKHR(session.queue, 1, &raw const memory))
}

pub fn release(session: &Session, memory: cl_mem) -> Event {
    extension!(clEnqueueReleaseExternalMemObjectsKHR:
        fn(cl_command_queue, u32, *const cl_mem, u32, *const cl_event, *mut cl_event) -> i32);
    enqueue!(clEnqueueReleaseExternalMemObjectsKHR(session.queue, 1, &raw const memory))
}

/// Does `work` between an acquire and a release, and waits for that.
pub fn holding(session: &Session, memory: cl_mem, work: impl FnOnce()) -> Result<(), i32> {
    acquire(session, memory)?;
    work();
    check(release(session, memory).wait());
    Ok(())
}

#[test]
fn a_kernel_and_the_exporter_take_turns_with_an_imported_buffer() {
    assert!(
        has_extension("cl_khr_external_memory") && has_extension("cl_khr_external_memory_dma_buf")
    );
    let (session, file) = (Session::new(), file_of(&[0; 64]));
    let buffer = import(&session, file.try_clone().unwrap().into_raw_fd(), 0, 64).unwrap();
    let ask = |name| -> u64 { info!(query, clGetMemObjectInfo(buffer.raw, name)) };
    assert_eq!([cl::CL_MEM_FLAGS, cl::CL_MEM_HOST_PTR].map(ask), [cl::CL_MEM_READ_WRITE, 0]);
    let kernel = incrementer(&session, &buffer);
    for first in [10u32, 20] {
        file.write_all_at(bytemuck::cast_slice(&[first; 64]), 0).unwrap();
        holding(&session, buffer.raw, || check(session.enqueue(&kernel, 64))).unwrap();
        assert_eq!(values_in(&file), [first + 1; 64]);
    }
    assert_eq!(session.take_messages(), [""; 0]);
    for other in [session.zeros(1), sub_buffer(&buffer, 0, 0, 4).unwrap()] {
        assert_eq!(holding(&session, other.raw, || ()), Err(cl::CL_INVALID_MEM_OBJECT));
    }
    assert_eq!(holding(&Session::new(), buffer.raw, || ()), Err(cl::CL_INVALID_COMMAND_QUEUE));
}

#[test]
fn an_imported_image_has_the_pitch_that_it_is_given() {
    let Some(session) = session_with_images() else { return };
    let (file, format) = (file_of(&[1; 6]), format(cl::CL_R, cl::CL_UNSIGNED_INT32));
    let properties = [DMA_BUF, file.try_clone().unwrap().into_raw_fd() as u64, 0];
    let make = |image_row_pitch| {
        let shape =
            cl_image_desc { image_row_pitch, ..description(cl::CL_MEM_OBJECT_IMAGE2D, [2; 3]) };
        attempt!(clCreateImageWithProperties(
            session.context,
            properties.as_ptr(),
            0,
            &raw const format,
            &raw const shape,
            null_mut()
        ))
    };
    assert_eq!(make(16), Err(cl::CL_INVALID_IMAGE_SIZE));
    let image = Buffer::<u32>::adopt(make(12).unwrap(), 0);
    let fill = || {
        _ = enqueue!(clEnqueueFillImage(
            session.queue,
            image.raw,
            input(&[7; 4]),
            [0; 3].as_ptr(),
            [2, 2, 1].as_ptr()
        ))
    };
    holding(&session, image.raw, fill).unwrap();
    assert_eq!(values_in(&file), [7, 7, 1, 7, 7, 1]);
}

#[test]
fn nothing_writes_to_pages_that_are_open_for_reading_alone() {
    let (session, file) = (Session::new(), file_of(&[5; 4]));
    let number = File::open(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap().into_raw_fd();
    let flags = cl::CL_MEM_READ_ONLY | cl::CL_MEM_HOST_READ_ONLY;
    let (buffer, to) = (import(&session, number, flags, 4).unwrap(), session.zeros::<u64>(1));
    let kernel = session.build(MAY_WRITE_ANYWHERE, "").kernel("k");
    let work = || {
        let fill =
            try_enqueue!(clEnqueueFillBuffer(session.queue, buffer.raw, input(&[0u32]), 4, 0, 4));
        assert_eq!(fill.err(), Some(cl::CL_INVALID_OPERATION));
        session.run(&kernel, 1, &[&buffer, &to]);
    };
    holding(&session, buffer.raw, work).unwrap();
    assert_eq!(session.read(&to), [5]);
}

#[test]
fn only_an_import_that_succeeds_takes_the_descriptor_and_none_closes_a_strangers() {
    in_child(&[], || {
        let (session, file, other) = (Session::new(), file_of(&[5; 4]), file_of(&[6]));
        let number =
            File::open(format!("/proc/self/fd/{}", file.as_raw_fd())).unwrap().into_raw_fd();
        let constant = cl::CL_MEM_READ_ONLY | cl::CL_MEM_HOST_READ_ONLY;
        let refusals = [
            (number, 0, 4),
            (99_999, constant, 4),
            (number, constant, 5),
            (number, cl::CL_MEM_ALLOC_HOST_PTR, 4),
        ];
        assert_eq!(
            refusals.map(|(number, flags, length)| import(&session, number, flags, length).unwrap_err()),
            [cl::CL_INVALID_PROPERTY, cl::CL_INVALID_PROPERTY, cl::CL_INVALID_BUFFER_SIZE, cl::CL_INVALID_VALUE]
        );
        assert!(is_open(number));
        drop(import(&session, number, constant, 4).unwrap());
        assert!(!is_open(number));

        let number = file.try_clone().unwrap().into_raw_fd();
        let buffer = import(&session, number, 0, 4).unwrap();
        // SAFETY: a daemon that closes everything and opens its own files does the same.
        unsafe { libc::dup2(other.as_raw_fd(), number) };
        holding(&session, buffer.raw, || assert_eq!(session.read(&buffer), [5; 4])).unwrap();
        drop(buffer);
        assert!(is_open(number));
    });
}
