//! Memory and semaphores that are shared with a Vulkan application.

use crate::external_memory::{acquire, holding, import_as, is_open, release};
use crate::images::{description, format};
use crate::producer::{Block, Producer};
use crate::semaphores::{OPAQUE_FD, SYNC_FD, Semaphore};
use crate::support::{Event, incrementer, launch, queue_with};
use ash::vk::{BufferCopy, ExternalSemaphoreHandleTypeFlags as Kind};
use sorrel_tests::cl::{
    self, cl_image_desc, clCreateImageWithProperties, clEnqueueMapBuffer, clEnqueueUnmapMemObject,
};
use sorrel_tests::{Buffer, Session, has_extension, in_child};
use std::os::fd::IntoRawFd;
use std::ptr::null_mut;

const OPAQUE: u64 = cl::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR as u64;
const LENGTH: usize = 1 << 16;
const BYTES: u64 = 4 * LENGTH as u64;

/// One block of memory, as both APIs see it.
struct Meeting {
    session: Session,
    producer: Producer,
    shared: Block,
    buffer: Buffer<u32>,
    /// The producer copies `shared` here, to look at it.
    seen: Block,
}

impl Meeting {
    fn new() -> Option<Self> {
        let producer = has_extension("cl_khr_external_memory_opaque_fd").then(Producer::new)??;
        let (session, shared) = (Session::new(), producer.block(BYTES, true));
        let buffer = import_as(&session, OPAQUE, producer.export(&shared), 0, LENGTH).unwrap();
        Some(Self { seen: producer.block(BYTES, false), session, producer, shared, buffer })
    }

    fn fill(&self, value: u32) {
        self.producer.fill(&self.shared, value, None);
        self.producer.read(&self.seen, 0);
    }

    fn look(&self) -> Vec<u32> {
        self.producer.copy(None, [&self.shared, &self.seen], BufferCopy::default().size(BYTES));
        self.producer.read(&self.seen, LENGTH)
    }
}

#[test]
fn kernels_maps_and_images_work_in_vulkans_own_memory() {
    let Some(meeting) = Meeting::new() else { return };
    let Meeting { session, producer, shared, buffer, .. } = &meeting;
    let (kernel, queue) = (incrementer(session, buffer), session.queue);
    for first in [10, 20] {
        meeting.fill(first);
        holding(session, buffer.raw, || drop(launch(queue, &kernel, LENGTH))).unwrap();
        assert!(meeting.look() == [first + 1; LENGTH]);
    }
    for first in [30, 40] {
        meeting.fill(first);
        let work = || {
            let (both, none) = (cl::CL_MAP_READ | cl::CL_MAP_WRITE, null_mut());
            let word = new!(clEnqueueMapBuffer(queue, buffer.raw, 1, both, 4, 4, 0, none, none));
            // SAFETY: one word is mapped.
            unsafe { *word.cast::<u32>() += 2 };
            enqueue!(clEnqueueUnmapMemObject(queue, buffer.raw, word));
        };
        holding(session, buffer.raw, work).unwrap();
        assert_eq!(meeting.look()[..3], [first, first + 2, first]);
    }

    let (properties, format) =
        ([OPAQUE, producer.export(shared) as u64, 0], format(cl::CL_R, cl::CL_UNSIGNED_INT32));
    let (image_row_pitch, plain) = (1024, description(cl::CL_MEM_OBJECT_IMAGE2D, [2; 3]));
    let shape = cl_image_desc { image_row_pitch, image_height: 256, ..plain };
    let (list, format, shape) = (properties.as_ptr(), &raw const format, &raw const shape);
    let image =
        new!(clCreateImageWithProperties(session.context, list, 0, format, shape, null_mut()));
    let image = Buffer::<u32>::adopt(image, 0);
    let source = "kernel void k(write_only image2d_t to) { write_imageui(to, 1, (uint4)7); }";
    let kernel = session.build(source, "").kernel("k");
    holding(session, image.raw, || session.run(&kernel, 1, &[&image])).unwrap();
    assert_eq!(meeting.look()[256..259], [40, 7, 40]);
    assert_eq!(session.take_messages(), [""; 0]);
}

/// Only semaphores order the two APIs. `is_exported` says who makes the one that OpenCL signals.
fn take_turns(meeting: &Meeting, kind: Kind, is_exported: bool) {
    let Meeting { session, producer, shared, buffer, seen } = meeting;
    let (kernel, queue) = (incrementer(session, buffer), session.queue);
    let name = if kind == Kind::SYNC_FD { SYNC_FD } else { OPAQUE_FD };
    let import =
        |it| Semaphore::imported(session, name, producer.export_semaphore(it, kind)).unwrap();
    let (filled, mut counted) = (producer.semaphore(kind), producer.semaphore(kind));
    let ours =
        if is_exported { Semaphore::exported(session, name).unwrap() } else { import(counted) };
    let mut theirs = None;
    for round in 0..8 {
        producer.fill(shared, 100 * round, Some(filled));
        let is_new = round == 0 || kind == Kind::SYNC_FD;
        if is_new {
            theirs = Some(import(filled));
        }
        theirs.as_ref().unwrap().wait(queue).unwrap();
        acquire(session, buffer.raw).unwrap();
        (0..20).for_each(|_| drop(launch(queue, &kernel, LENGTH)));
        ours.signal(queue, &release(session, buffer.raw)).unwrap();
        if is_exported && is_new {
            counted = producer.import_semaphore(kind, ours.export(session, name).unwrap());
        }
        let last = BufferCopy { src_offset: BYTES - 4, dst_offset: 4 * u64::from(round), size: 4 };
        producer.copy(Some(counted), [shared, seen], last);
    }
    assert_eq!(producer.read(seen, 8), [20, 120, 220, 320, 420, 520, 620, 720]);
    session.finish();
}

#[test]
fn semaphores_alone_let_the_two_apis_take_turns() {
    let Some(meeting) = Meeting::new() else { return };
    let has_opaque = has_extension("cl_khr_external_semaphore_opaque_fd");
    assert_eq!(has_opaque, meeting.producer.shares(Kind::OPAQUE_FD));
    if has_opaque {
        take_turns(&meeting, Kind::OPAQUE_FD, false);
        take_turns(&meeting, Kind::OPAQUE_FD, true);
    }
    if meeting.producer.shares(Kind::SYNC_FD) {
        take_turns(&meeting, Kind::SYNC_FD, true);
    }
}

#[test]
fn a_wait_for_an_opaque_semaphore_stays_behind_a_signal_that_is_held_back() {
    let session = Session::new();
    let Ok(semaphore) = Semaphore::exported(&session, OPAQUE_FD) else { return };
    let gate = Event::user(&session);
    semaphore.signal(queue_with(&session, 0), &gate).unwrap();
    let wait = semaphore.wait(session.queue).unwrap();
    assert!(wait.status() > cl::CL_COMPLETE);
    gate.set(cl::CL_COMPLETE);
    assert_eq!(wait.wait(), cl::CL_SUCCESS);
}

#[test]
fn a_strangers_descriptor_is_refused_and_stays_open() {
    in_child(&[], || {
        let (session, file) = (Session::new(), tempfile::tempfile().unwrap());
        file.set_len(4096).unwrap();
        let number = file.into_raw_fd();
        let refusal = |name| match has_extension(name) {
            true => cl::CL_INVALID_PROPERTY,
            false => cl::CL_INVALID_DEVICE,
        };
        assert_eq!(
            import_as(&session, OPAQUE, number, 0, 4).err(),
            Some(refusal("cl_khr_external_memory_opaque_fd"))
        );
        assert_eq!(
            Semaphore::imported(&session, OPAQUE_FD, number).err(),
            Some(refusal("cl_khr_external_semaphore_opaque_fd"))
        );
        assert!(is_open(number));
        assert_eq!(session.take_messages().len(), 2);
        if let Some(Meeting { session, producer, shared, .. }) = Meeting::new() {
            let number = producer.export(&shared);
            let import = |number, length| import_as(&session, OPAQUE, number, 0, length);
            assert_eq!(import(-64, LENGTH).err(), Some(cl::CL_INVALID_VALUE));
            assert_eq!(import(number, 0).err(), Some(cl::CL_INVALID_BUFFER_SIZE));
            let _buffer = import(number, LENGTH).unwrap();
            assert!(!is_open(number));
        }
    });
}
