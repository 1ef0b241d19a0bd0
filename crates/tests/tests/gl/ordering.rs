//! Which API's commands come first.

use crate::canvas::{ARRAY_BUFFER, Canvas, bound_values};
use crate::support::{Event, incrementer};
use sorrel_tests::check;
use sorrel_tests::cl::{
    self, cl_context, cl_event, clEnqueueAcquireGLObjects, clEnqueueMarkerWithWaitList,
    clEnqueueReleaseGLObjects, clGetEventInfo, clSetUserEventStatus,
};

pub fn a_fence_orders_a_thread_that_has_no_context(canvas: Canvas) {
    extension!(clCreateEventFromGLsyncKHR: fn(cl_context, usize, *mut i32) -> cl_event);
    let session = &canvas.session;
    let (_, buffer) = canvas.buffer(&[0; 64]);
    let kernel = incrementer(session, &buffer);
    gl!(glBufferSubData(ARRAY_BUFFER, 0usize, 256usize, &[8; 64]));
    let sync = gl!(glFenceSync(0x9117, 0) -> usize);
    let fence = Event(new!(clCreateEventFromGLsyncKHR(session.context, sync)));
    gl!(glDeleteSync(sync));
    let kind: u32 = info!(query, clGetEventInfo(fence.0, cl::CL_EVENT_COMMAND_TYPE));
    assert_eq!(kind, cl::CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    assert_eq!(call!(clSetUserEventStatus(fence.0, 0)), cl::CL_INVALID_EVENT);
    assert_eq!(
        try_enqueue!(clEnqueueMarkerWithWaitList(session.queue), fence).unwrap_err(),
        cl::CL_INVALID_EVENT
    );
    assert_eq!(
        attempt!(clCreateEventFromGLsyncKHR(session.context, 0)),
        Err(cl::CL_INVALID_GL_OBJECT)
    );
    std::thread::scope(|scope| {
        let (buffer, fence) = (&buffer, &fence);
        scope.spawn(move || {
            enqueue!(clEnqueueAcquireGLObjects(session.queue, 1, &raw const buffer.raw), fence);
            check(session.enqueue(&kernel, 64));
            check(
                enqueue!(clEnqueueReleaseGLObjects(session.queue, 1, &raw const buffer.raw)).wait(),
            );
        });
    });
    assert_eq!((fence.status(), bound_values(64)), (cl::CL_COMPLETE, vec![9; 64]));
}

pub fn a_release_behind_a_user_event_returns(canvas: Canvas) {
    let session = &canvas.session;
    let ((_, buffer), gate) = (canvas.buffer(&[0; 4]), Event::user(session));
    let kernel = incrementer(session, &buffer);
    enqueue!(clEnqueueMarkerWithWaitList(session.queue), gate);
    canvas.holding(buffer.raw, || check(session.enqueue(&kernel, 4)));
    // The acquire has not run yet, so it must see this.
    gl!(glBufferSubData(ARRAY_BUFFER, 0usize, 16usize, &[3; 4]));
    gl!(glFinish());
    gate.set(cl::CL_COMPLETE);
    session.finish();
    assert_eq!(bound_values(4), [4; 4]);
}

pub fn what_no_command_wrote_is_not_copied_back(canvas: Canvas) {
    let (_, buffer) = canvas.buffer(&[1; 4]);
    canvas.holding(buffer.raw, || {
        assert_eq!(canvas.session.read(&buffer), [1; 4]);
        gl!(glBufferSubData(ARRAY_BUFFER, 0usize, 16usize, &[2; 4]));
        gl!(glFinish());
    });
    assert_eq!(bound_values(4), [2; 4]);
}
