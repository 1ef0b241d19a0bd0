use crate::support::{Event, incrementer, launch, queue_with};
use sorrel_tests::cl::{
    self, cl_command_queue, cl_context, cl_device_id, cl_event, clFinish, clGetDeviceInfo,
};
use sorrel_tests::{Session, device, has_extension, in_child};
use std::ffi::c_void;
use std::ptr::{null, null_mut};

type Handle = *mut c_void;

const BINARY: [u64; 2] =
    [cl::CL_SEMAPHORE_TYPE_KHR as u64, cl::CL_SEMAPHORE_TYPE_BINARY_KHR as u64];
pub const OPAQUE_FD: u64 = cl::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR as u64;
pub const SYNC_FD: u64 = cl::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR as u64;

#[derive(Debug)]
pub struct Semaphore(Handle);

impl Semaphore {
    fn with(session: &Session, properties: &[u64]) -> Result<Self, i32> {
        extension!(clCreateSemaphoreWithPropertiesKHR: fn(cl_context, *const u64, *mut i32) -> Handle);
        let list = [properties, &[0]].concat();
        attempt!(clCreateSemaphoreWithPropertiesKHR(session.context, list.as_ptr())).map(Self)
    }

    pub fn imported(session: &Session, kind: u64, number: i32) -> Result<Self, i32> {
        Self::with(session, &[BINARY, [kind, number as u64]].concat())
    }

    pub fn exported(session: &Session, kind: u64) -> Result<Self, i32> {
        Self::with(
            session,
            &[&BINARY[..], &[cl::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, kind, 0]].concat(),
        )
    }

    pub fn export(&self, session: &Session, kind: u64) -> Result<i32, i32> {
        extension!(clGetSemaphoreHandleForTypeKHR:
            fn(Handle, cl_device_id, u32, usize, *mut i32, *mut usize) -> i32);
        let (mut number, mut bytes) = (0, 0);
        let mut ask = |place| {
            let (device, bytes) = (session.device, &raw mut bytes);
            call!(clGetSemaphoreHandleForTypeKHR(self.0, device, kind as u32, 4, place, bytes))
        };
        // The first call asks for the size alone, and must leave the signal.
        match [ask(null_mut()), ask(&raw mut number)] {
            [cl::CL_SUCCESS, cl::CL_SUCCESS] if bytes == 4 => Ok(number),
            [_, status] => Err(status),
        }
    }

    pub fn signal(&self, queue: cl_command_queue, after: &Event) -> Result<Event, i32> {
        extension!(clEnqueueSignalSemaphoresKHR:
            fn(cl_command_queue, u32, *const Handle, *const u64, u32, *const cl_event, *mut cl_event) -> i32);
        try_enqueue!(clEnqueueSignalSemaphoresKHR(queue, 1, &raw const self.0, null()), after)
    }

    pub fn wait(&self, queue: cl_command_queue) -> Result<Event, i32> {
        extension!(clEnqueueWaitSemaphoresKHR:
            fn(cl_command_queue, u32, *const Handle, *const u64, u32, *const cl_event, *mut cl_event) -> i32);
        try_enqueue!(clEnqueueWaitSemaphoresKHR(queue, 1, &raw const self.0, null()))
    }

    fn payload(&self) -> u64 {
        extension!(clGetSemaphoreInfoKHR: fn(Handle, u32, usize, *mut c_void, *mut usize) -> i32);
        info!(query, clGetSemaphoreInfoKHR(self.0, cl::CL_SEMAPHORE_PAYLOAD_KHR))
    }
}

impl Drop for Semaphore {
    fn drop(&mut self) {
        extension!(clReleaseSemaphoreKHR: fn(Handle) -> i32);
        ok!(clReleaseSemaphoreKHR(self.0));
    }
}

#[test]
fn a_semaphore_orders_two_queues_whichever_command_is_enqueued_first() {
    assert!(has_extension("cl_khr_semaphore"));
    let session = Session::new();
    let (semaphore, other) = (Semaphore::with(&session, &BINARY).unwrap(), queue_with(&session, 0));
    let counts = session.zeros::<u32>(64);
    let kernel = incrementer(&session, &counts);
    for (round, waits_first) in (1..).zip([false, true, false]) {
        let gate = Event::user(&session);
        let early = waits_first.then(|| semaphore.wait(session.queue).unwrap());
        launch(other, &kernel, 64);
        semaphore.signal(other, &gate).unwrap();
        let wait = early.unwrap_or_else(|| semaphore.wait(session.queue).unwrap());
        assert!(wait.status() > cl::CL_COMPLETE && semaphore.payload() == 0);
        gate.set(cl::CL_COMPLETE);
        assert_eq!((session.read(&counts), semaphore.payload()), (vec![round; 64], 0));
    }
    semaphore.signal(other, &launch(other, &kernel, 1)).unwrap().wait();
    assert_eq!(semaphore.payload(), 1);
}

#[test]
fn a_wait_fails_if_its_signal_fails_or_can_never_come() {
    let (session, stranger) = (Session::new(), Session::new());
    let (semaphore, gate) = (Semaphore::with(&session, &BINARY).unwrap(), Event::user(&session));
    semaphore.signal(queue_with(&session, 0), &gate).unwrap();
    let wait = semaphore.wait(session.queue).unwrap();
    gate.set(-7);
    let failure = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(
        (wait.wait(), semaphore.signal(session.queue, &gate).unwrap_err()),
        (failure, failure)
    );
    assert_eq!(semaphore.wait(stranger.queue).unwrap_err(), cl::CL_INVALID_CONTEXT);

    semaphore.wait(session.queue).unwrap();
    drop(semaphore);
    assert_eq!(call!(clFinish(session.queue)), cl::CL_OUT_OF_RESOURCES);
    assert!(
        session.take_messages().iter().any(|it| it.contains("released before it was signalled"))
    );
}

#[test]
fn wrong_properties_of_a_semaphore_are_refused() {
    let session = Session::new();
    let (devices, device) = (cl::CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into(), session.device as u64);
    let with = |more: &[u64]| Semaphore::with(&session, &[&BINARY, more].concat()).err();
    assert_eq!(Semaphore::with(&session, &[]).err(), Some(cl::CL_INVALID_VALUE));
    assert_eq!([with(&BINARY), with(&[SYNC_FD, 99_999])], [Some(cl::CL_INVALID_PROPERTY); 2]);
    assert_eq!(
        with(&[cl::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, 7, 0]),
        Some(cl::CL_INVALID_PROPERTY)
    );
    assert_eq!(
        [with(&[devices, device, 0]), with(&[devices, device, device, 0])],
        [None, Some(cl::CL_INVALID_DEVICE)]
    );
}

#[test]
#[cfg(unix)]
fn an_exported_sync_file_takes_one_signal_to_another_context() {
    let (session, other) = (Session::new(), Session::new());
    let (semaphore, counts) =
        (Semaphore::exported(&session, SYNC_FD).unwrap(), session.zeros::<u32>(64));
    let kernel = incrementer(&session, &counts);
    assert_eq!(semaphore.export(&session, OPAQUE_FD), Err(cl::CL_INVALID_VALUE));
    for _ in 0..2 {
        assert_eq!(semaphore.export(&session, SYNC_FD), Err(cl::CL_INVALID_OPERATION));
        let gate = Event::user(&session);
        semaphore.signal(session.queue, &gate).unwrap();
        assert_eq!(semaphore.export(&session, SYNC_FD), Err(cl::CL_INVALID_OPERATION));
        gate.set(cl::CL_COMPLETE);
        let file = semaphore.export(&session, SYNC_FD).unwrap();
        let copy = Semaphore::imported(&other, SYNC_FD, file).unwrap();
        assert_eq!((copy.wait(other.queue).unwrap().wait(), semaphore.payload()), (0, 0));
    }
    semaphore.signal(session.queue, &launch(session.queue, &kernel, 64)).unwrap();
    assert_eq!(semaphore.wait(session.queue).unwrap().wait(), cl::CL_SUCCESS);

    let gate = Event::user(&session);
    semaphore.signal(session.queue, &gate).unwrap();
    gate.set(-7);
    let failure = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(semaphore.wait(queue_with(&session, 0)).unwrap().wait(), failure);
}

/// Only a GPU's driver can make a sync file. The reading end of a pipe is polled just like one.
#[cfg(unix)]
fn pipe() -> [i32; 2] {
    let mut ends = [0; 2];
    // SAFETY: there is room for two.
    assert_eq!(unsafe { libc::pipe(ends.as_mut_ptr()) }, 0);
    ends
}

#[test]
#[cfg(unix)]
fn an_imported_sync_file_leaves_the_table_of_descriptors_and_signals_once() {
    extension!(clReImportSemaphoreSyncFdKHR: fn(Handle, *const u64, i32) -> i32);
    assert!(
        has_extension("cl_khr_external_semaphore")
            && has_extension("cl_khr_external_semaphore_sync_fd")
    );
    let kinds: Vec<u32> = info!(
        query_list,
        clGetDeviceInfo(device(), cl::CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR)
    );
    assert!(kinds.contains(&(SYNC_FD as u32)));
    in_child(&[], || {
        let session = Session::new();
        let semaphore = Semaphore::imported(&session, SYNC_FD, -1).unwrap();
        assert_eq!((semaphore.payload(), semaphore.wait(session.queue).unwrap().wait()), (1, 0));
        let [file, signaller] = pipe();
        ok!(clReImportSemaphoreSyncFdKHR(semaphore.0, null(), file));
        let wait = semaphore.wait(session.queue).unwrap();
        assert!(wait.status() > cl::CL_COMPLETE);
        // SAFETY: the child only waits and exits, and one byte is written to our own pipe.
        unsafe {
            assert_eq!(libc::fcntl(file, libc::F_GETFD), -1);
            let (child, mut status) = (libc::fork(), 0);
            if child == 0 {
                libc::_exit((wait.wait() == cl::CL_SUCCESS).into());
            }
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
            libc::write(signaller, c"!".as_ptr().cast(), 1);
        }
        assert_eq!((wait.wait(), semaphore.payload()), (cl::CL_SUCCESS, 0));
        let plain = Semaphore::with(&session, &BINARY).unwrap();
        assert_eq!(
            call!(clReImportSemaphoreSyncFdKHR(plain.0, null(), -1)),
            cl::CL_INVALID_SEMAPHORE_KHR
        );
    });
}
