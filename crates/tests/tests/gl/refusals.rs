//! Wrong use gets the specification's code and a sentence, and harms nothing.

use crate::canvas::{ARRAY_BUFFER, Canvas, RGBA8, TEXTURE_2D, bound_values, generate, texture};
use sorrel_tests::cl::{
    self, cl_device_id, clCreateFromGLBuffer, clCreateFromGLRenderbuffer, clCreateFromGLTexture,
    clEnqueueAcquireGLObjects, clGetGLContextInfoKHR, clGetGLObjectInfo, clGetGLTextureInfo,
};
use sorrel_tests::{Session, device};
use std::ptr::{null, null_mut};

#[track_caller]
fn refused<T: std::fmt::Debug>(session: &Session, result: Result<T, i32>, code: i32, words: &str) {
    let messages = session.take_messages();
    assert_eq!(result.unwrap_err(), code, "{messages:?}");
    assert!(messages.iter().any(|message| message.contains(words)), "{messages:?}");
}

pub fn wrong_objects_get_a_code_and_a_sentence(canvas: Canvas) {
    let (session, context) = (&canvas.session, canvas.session.context);
    let (name, buffer) = canvas.buffer(&[1]);
    let empty = generate(|name| gl!(glGenBuffers(1, name)));
    gl!(glBindBuffer(ARRAY_BUFFER, empty));
    let [undefined, plain, packed] = [0, RGBA8, 0x8C3A].map(|format| {
        let name = texture(TEXTURE_2D);
        (format != 0).then(|| gl!(glTexStorage2D(TEXTURE_2D, 1, format, 4, 4)));
        name
    });
    let from_buffer = |flags, name| attempt!(clCreateFromGLBuffer(context, flags, name));
    let from_texture =
        |target, level, name| attempt!(clCreateFromGLTexture(context, 0, target, level, name));
    let object = cl::CL_INVALID_GL_OBJECT;
    refused(session, from_buffer(0, 9999), object, "buffer 9999 does not exist");
    refused(session, from_buffer(0, empty), object, "has no data store");
    refused(session, from_buffer(cl::CL_MEM_ALLOC_HOST_PTR, name), cl::CL_INVALID_VALUE, "flags");
    refused(
        session,
        attempt!(clCreateFromGLRenderbuffer(context, 0, 9999)),
        object,
        "does not exist",
    );
    refused(session, from_texture(0x8513, 0, plain), cl::CL_INVALID_VALUE, "target 0x8513");
    refused(session, from_texture(0x806F, 0, plain), object, "not of the target");
    refused(session, from_texture(TEXTURE_2D, 0, undefined), object, "no image at level 0");
    refused(session, from_texture(TEXTURE_2D, 1, plain), object, "no image at level 1");
    refused(session, from_texture(TEXTURE_2D, 3, plain), cl::CL_INVALID_MIP_LEVEL, "levels 0 to 2");
    refused(
        session,
        from_texture(TEXTURE_2D, 0, packed),
        cl::CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "0x8C3A",
    );

    let own = session.zeros::<u32>(1);
    let acquire = |count, list| try_enqueue!(clEnqueueAcquireGLObjects(session.queue, count, list));
    refused(session, acquire(1, &raw const own.raw), object, "not made from an OpenGL object");
    refused(session, acquire(0, &raw const buffer.raw), cl::CL_INVALID_VALUE, "count is 0");
    assert_eq!(acquire(0, null()).unwrap().wait(), cl::CL_SUCCESS);
    assert_eq!(call!(clGetGLObjectInfo(own.raw, null_mut(), null_mut())), object);
    assert_eq!(
        call!(clGetGLTextureInfo(buffer.raw, cl::CL_GL_TEXTURE_TARGET, 0, null_mut(), null_mut())),
        object
    );
    assert_eq!(gl!(glGetError() -> u32), 0);
}

pub fn wrong_contexts_get_a_code(canvas: Canvas) {
    let mut good = canvas.properties;
    let devices: Vec<cl_device_id> = info!(
        query_list,
        clGetGLContextInfoKHR(good.as_ptr().cast_mut(), cl::CL_DEVICES_FOR_GL_CONTEXT_KHR)
    );
    assert!(devices.contains(&device()));
    let with = |more: &[isize]| Session::with_properties(&[&good[..4], more].concat()).err();
    let group = Some(cl::CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    assert_eq!(with(&[0]), group);
    assert_eq!(with(&[cl::CL_EGL_DISPLAY_KHR, 8, 0]), group);
    assert_eq!(with(&[cl::CL_WGL_HDC_KHR, 8, 0]), Some(cl::CL_INVALID_OPERATION));
    assert_eq!(
        with(&[cl::CL_EGL_DISPLAY_KHR, 8, cl::CL_GLX_DISPLAY_KHR, 8, 0]),
        Some(cl::CL_INVALID_OPERATION)
    );
    good[3] = (&raw const good).addr() as isize;
    assert_eq!(Session::with_properties(&good).err(), group);

    let (plain, (name, _)) = (Session::new(), canvas.buffer(&[1]));
    let buffer = attempt!(clCreateFromGLBuffer(plain.context, 0, name));
    refused(&plain, buffer, cl::CL_INVALID_CONTEXT, "without CL_GL_CONTEXT_KHR");
}

pub fn an_object_that_changed_fails_its_acquire(canvas: Canvas) {
    let (session, (name, buffer)) = (&canvas.session, canvas.buffer(&[1; 4]));
    let acquire =
        || try_enqueue!(clEnqueueAcquireGLObjects(session.queue, 1, &raw const buffer.raw));
    gl!(glBufferData(ARRAY_BUFFER, 32usize, &[2; 8], 0x88E8));
    refused(session, acquire(), cl::CL_INVALID_GL_OBJECT, "another size or format");
    assert_eq!(bound_values(8), [2; 8]);
    gl!(glDeleteBuffers(1, &name));
    refused(session, acquire(), cl::CL_INVALID_GL_OBJECT, "does not exist");
    session.finish();
}

pub fn a_use_without_an_acquire_is_reported_once(canvas: Canvas) {
    let (session, (_, buffer)) = (&canvas.session, canvas.buffer(&[1; 4]));
    canvas.holding(buffer.raw, || session.read(&buffer));
    assert_eq!(session.take_messages(), [""; 0]);
    (0..2).for_each(|_| drop(session.read(&buffer)));
    let messages = session.take_messages();
    assert!(
        matches!(&messages[..], [only] if only.contains("has not been acquired")),
        "{messages:?}"
    );
}

pub fn a_context_outlives_its_display(mut canvas: Canvas) {
    let (_, buffer) = canvas.buffer(&[1; 4]);
    canvas.unbind();
    gl!(XCloseDisplay(std::mem::take(&mut canvas.properties[5])));
    let acquired =
        try_enqueue!(clEnqueueAcquireGLObjects(canvas.session.queue, 1, &raw const buffer.raw));
    refused(&canvas.session, acquired, cl::CL_OUT_OF_RESOURCES, "display may be closed");
}
