//! Each kind of object shows OpenGL's bytes to OpenCL, and the other way round.

use crate::canvas::{
    ARRAY_BUFFER, Canvas, RGBA8, System, TEXTURE_2D, bound_values, generate, texture,
};
use crate::support::{incrementer, input, output, sub_buffer};
use sorrel_tests::cl::{
    self, clCreateFromGLBuffer, clCreateFromGLRenderbuffer, clCreateFromGLTexture,
    clEnqueueReadImage, clEnqueueWriteImage, clGetGLObjectInfo, clGetGLTextureInfo, clGetImageInfo,
};
use sorrel_tests::{Buffer, Range, check, device_info};
use std::ptr::null_mut;

const RGBA: u32 = 0x1908;
const UNSIGNED_BYTE: u32 = 0x1401;

pub fn has_images() -> bool {
    device_info::<u32>(cl::CL_DEVICE_IMAGE_SUPPORT) != 0
}

pub fn a_kernel_changes_a_buffer_between_two_calls_of_opengl(canvas: Canvas) {
    let session = &canvas.session;
    let (name, buffer) = canvas.buffer(&[0; 1000]);
    let part = sub_buffer(&buffer, 0, 128, 8).unwrap();
    let (kernel, mut expected) = (incrementer(session, &buffer), vec![0; 1000]);
    for (round, written) in [&buffer, &part, &buffer].into_iter().enumerate() {
        expected[round] = 70;
        gl!(glBufferSubData(ARRAY_BUFFER, 4 * round, 4usize, &70));
        check(kernel.set(0, written));
        canvas.holding(buffer.raw, || check(session.enqueue(&kernel, written.length)));
        expected[round % 2 * 32..][..written.length].iter_mut().for_each(|it| *it += 1);
        assert_eq!(bound_values(1000), expected);
    }
    let (mut kind, mut number) = (0, 0);
    ok!(clGetGLObjectInfo(buffer.raw, &raw mut kind, &raw mut number));
    assert_eq!((kind, number, gl!(glGetError() -> u32)), (cl::CL_GL_OBJECT_BUFFER, name, 0));

    if canvas.system != System::Embedded {
        let name = generate(|name| gl!(glGenBuffers(1, name)));
        gl!(glBindBuffer(ARRAY_BUFFER, name));
        gl!(glBufferStorage(ARRAY_BUFFER, 16usize, &[5; 4], 1));
        let fixed = Buffer::<u32>::adopt(new!(clCreateFromGLBuffer(session.context, 0, name)), 4);
        canvas.holding(fixed.raw, || session.run(&kernel, 4, &[&fixed]));
        assert_eq!(bound_values(4), [6; 4]);
    }
}

/// Bytes that are ordinary numbers in every format, and that none clamps.
pub fn pixels(seed: u64, bytes: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..bytes).map(|_| random.u8(0x30..0x3F)).collect()
}

fn share(canvas: &Canvas, target: u32, level: i32, name: u32) -> Buffer<u8> {
    let image = attempt!(clCreateFromGLTexture(canvas.session.context, 0, target, level, name));
    Buffer::adopt(image.unwrap_or_else(|_| panic!("{:?}", canvas.session.take_messages())), 0)
}

/// Checks that OpenCL finds `first` in a texture, and that what it writes reaches the texture.
fn both_ways(canvas: &Canvas, share: impl Fn() -> Buffer<u8>, region: [usize; 3], first: &[u8]) {
    let (queue, second) = (canvas.session.queue, pixels(2, first.len()));
    let (origin, region) = ([0; 3], region.as_ptr());
    // Each round has an image of its own, so bytes get from one to the next only through OpenGL.
    for expected in [first, &second] {
        let (image, mut found) = (share(), vec![0; first.len()]);
        canvas.holding(image.raw, || {
            enqueue!(clEnqueueReadImage(
                queue,
                image.raw,
                1,
                origin.as_ptr(),
                region,
                0,
                0,
                output(&mut found)
            ));
            enqueue!(clEnqueueWriteImage(
                queue,
                image.raw,
                1,
                origin.as_ptr(),
                region,
                0,
                0,
                input(&second).cast_mut()
            ));
        });
        let format: [u32; 2] = info!(query, clGetImageInfo(image.raw, cl::CL_IMAGE_FORMAT));
        assert_eq!(found, expected, "{format:X?}");
    }
}

pub fn every_format_keeps_its_bytes_both_ways(canvas: Canvas) {
    let (plain, integer) = ([0x1903, 0x8227, RGBA], [0x8D94, 0x8228, 0x8D99]);
    let colours = [
        (cl::CL_UNORM_INT8, 0x1401, 1, plain, [0x8229, 0x822B, RGBA8]),
        (cl::CL_UNORM_INT16, 0x1403, 2, plain, [0x822A, 0x822C, 0x805B]),
        (cl::CL_SNORM_INT8, 0x1400, 1, plain, [0x8F94, 0x8F95, 0x8F97]),
        (cl::CL_SNORM_INT16, 0x1402, 2, plain, [0x8F98, 0x8F99, 0x8F9B]),
        (cl::CL_HALF_FLOAT, 0x140B, 2, plain, [0x822D, 0x822F, 0x881A]),
        (cl::CL_FLOAT, 0x1406, 4, plain, [0x822E, 0x8230, 0x8814]),
        (cl::CL_SIGNED_INT8, 0x1400, 1, integer, [0x8231, 0x8237, 0x8D8E]),
        (cl::CL_SIGNED_INT16, 0x1402, 2, integer, [0x8233, 0x8239, 0x8D88]),
        (cl::CL_SIGNED_INT32, 0x1404, 4, integer, [0x8235, 0x823B, 0x8D82]),
        (cl::CL_UNSIGNED_INT8, 0x1401, 1, integer, [0x8232, 0x8238, 0x8D7C]),
        (cl::CL_UNSIGNED_INT16, 0x1403, 2, integer, [0x8234, 0x823A, 0x8D76]),
        (cl::CL_UNSIGNED_INT32, 0x1405, 4, integer, [0x8236, 0x823C, 0x8D70]),
    ];
    let mut formats = vec![([cl::CL_sRGBA, cl::CL_UNORM_INT8], [0x8C43, RGBA, UNSIGNED_BYTE], 4)];
    for (data_type, element, bytes, layouts, internals) in colours {
        for (index, order) in [cl::CL_R, cl::CL_RG, cl::CL_RGBA].into_iter().enumerate() {
            formats.push((
                [order, data_type],
                [internals[index], layouts[index], element],
                bytes << index,
            ));
        }
    }
    if canvas.system != System::Embedded {
        formats.push(([cl::CL_DEPTH, cl::CL_UNORM_INT16], [0x81A5, 0x1902, 0x1403], 2));
        formats.push(([cl::CL_DEPTH, cl::CL_FLOAT], [0x8CAC, 0x1902, 0x1406], 4));
    }
    for (format, [internal, layout, element], bytes) in formats {
        let (name, first) = (texture(TEXTURE_2D), pixels(1, 15 * bytes));
        gl!(glTexImage2D(TEXTURE_2D, 0, internal, 5, 3, 0, layout, element, input(&first)));
        if !has_images() {
            let image =
                attempt!(clCreateFromGLTexture(canvas.session.context, 0, TEXTURE_2D, 0, name));
            return assert_eq!(image, Err(cl::CL_INVALID_OPERATION));
        }
        let image = share(&canvas, TEXTURE_2D, 0, name);
        let shown: [u32; 2] = info!(query, clGetImageInfo(image.raw, cl::CL_IMAGE_FORMAT));
        assert_eq!(shown, format);
        both_ways(&canvas, || share(&canvas, TEXTURE_2D, 0, name), [5, 3, 1], &first);
    }
}

pub fn every_target_keeps_its_bytes_both_ways(canvas: Canvas) {
    const CUBE: u32 = 0x8513;
    const BUFFER: u32 = 0x8C2A;
    // The first four are those of OpenGL ES too.
    let targets = [
        (TEXTURE_2D, 1, [3, 2, 1], cl::CL_GL_OBJECT_TEXTURE2D),
        (0x8518, 0, [3, 3, 1], cl::CL_GL_OBJECT_TEXTURE2D),
        (0x8C1A, 0, [3, 2, 4], cl::CL_GL_OBJECT_TEXTURE2D_ARRAY),
        (0x806F, 1, [3, 2, 4], cl::CL_GL_OBJECT_TEXTURE3D),
        (BUFFER, 0, [7, 1, 1], cl::CL_GL_OBJECT_TEXTURE_BUFFER),
        (0x0DE0, 0, [7, 1, 1], cl::CL_GL_OBJECT_TEXTURE1D),
        (0x8C18, 0, [7, 3, 1], cl::CL_GL_OBJECT_TEXTURE1D_ARRAY),
        (0x84F5, 0, [7, 3, 1], cl::CL_GL_OBJECT_TEXTURE2D),
    ];
    let count = if canvas.system == System::Embedded { 5 } else { targets.len() };
    for (target, level, region, kind) in targets.into_iter().take(count).filter(|_| has_images()) {
        let binding = if target == 0x8518 { CUBE } else { target };
        let (name, first) = (texture(binding), pixels(1, 4 * region.iter().product::<usize>()));
        let ([x, y, z], from) = (region.map(|it| it as i32), input(&first));
        match kind {
            cl::CL_GL_OBJECT_TEXTURE_BUFFER => {
                let padded = [vec![0; 256], first.clone()].concat();
                let (store, _) = canvas.buffer(&bytemuck::pod_collect_to_vec(&padded));
                gl!(glTexBufferRange(BUFFER, RGBA8, store, 256usize, first.len()));
            }
            cl::CL_GL_OBJECT_TEXTURE1D => {
                gl!(glTexImage1D(target, 0, RGBA8, x, 0, RGBA, UNSIGNED_BYTE, from))
            }
            _ if z > 1 => {
                gl!(glTexStorage3D(target, level + 1, RGBA8, x << level, y << level, z << level));
                gl!(glTexSubImage3D(target, level, 0, 0, 0, x, y, z, RGBA, UNSIGNED_BYTE, from));
            }
            _ => {
                gl!(glTexStorage2D(binding, level + 1, RGBA8, x << level, y << level));
                gl!(glTexSubImage2D(target, level, 0, 0, x, y, RGBA, UNSIGNED_BYTE, from));
            }
        }
        let (image, mut found) = (share(&canvas, target, level, name), 0);
        ok!(clGetGLObjectInfo(image.raw, &raw mut found, null_mut()));
        let ask = |what| -> u32 { info!(query, clGetGLTextureInfo(image.raw, what)) };
        assert_eq!(
            [found, ask(cl::CL_GL_TEXTURE_TARGET), ask(cl::CL_GL_MIPMAP_LEVEL)],
            [kind, target, level as u32]
        );
        both_ways(&canvas, || share(&canvas, target, level, name), region, &first);
    }
}

pub fn a_kernel_reads_and_writes_a_renderbuffer(canvas: Canvas) {
    const RENDERBUFFER: u32 = 0x8D41;
    const FRAMEBUFFER: u32 = 0x8D40;
    let session = &canvas.session;
    let name = generate(|name| gl!(glGenRenderbuffers(1, name)));
    gl!(glBindRenderbuffer(RENDERBUFFER, name));
    gl!(glRenderbufferStorage(RENDERBUFFER, RGBA8, 3, 2));
    gl!(glBindFramebuffer(FRAMEBUFFER, generate(|name| gl!(glGenFramebuffers(1, name)))));
    gl!(glFramebufferRenderbuffer(FRAMEBUFFER, 0x8CE0, RENDERBUFFER, name));
    let image = attempt!(clCreateFromGLRenderbuffer(session.context, 0, name));
    if !has_images() {
        return assert_eq!(image, Err(cl::CL_INVALID_OPERATION));
    }
    let image = Buffer::<u8>::adopt(image.unwrap(), 0);
    let source = "kernel void mark(read_write image2d_t image) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(image, at, read_imagef(image, at) + (float4)(at.x, at.y, 0, 0) / 255);
    }";
    let kernel = session.build(source, "-cl-std=CL3.0").kernel("mark");
    check(kernel.set(0, &image));
    gl!(glClearColor(0.2f32, 0.4f32, 0.6f32, 1f32));
    gl!(glClear(0x4000));
    canvas.holding(image.raw, || check(session.enqueue(&kernel, Range::new(&[3, 2], &[]))));
    let mut drawn = [[0u8; 4]; 6];
    gl!(glReadPixels(0, 0, 3, 2, RGBA, UNSIGNED_BYTE, output(&mut drawn)));
    assert_eq!(drawn, [0, 1, 2, 3, 4, 5].map(|it| [51 + it % 3, 102 + it / 3, 153, 255]));
}

pub fn a_negative_level_shares_the_whole_mipmap(canvas: Canvas) {
    if !has_images() {
        return;
    }
    let (name, queue) = (texture(TEXTURE_2D), canvas.session.queue);
    gl!(glTexStorage2D(TEXTURE_2D, 3, RGBA8, 9, 4));
    let (first, second, mut found) = (pixels(1, 32), pixels(2, 8), vec![0; 32]);
    gl!(glTexSubImage2D(TEXTURE_2D, 1, 0, 0, 4, 2, RGBA, UNSIGNED_BYTE, input(&first)));
    let image = share(&canvas, TEXTURE_2D, -1, name);
    let levels: u32 = info!(query, clGetImageInfo(image.raw, cl::CL_IMAGE_NUM_MIP_LEVELS));
    canvas.holding(image.raw, || {
        enqueue!(clEnqueueReadImage(
            queue,
            image.raw,
            1,
            [0, 0, 1].as_ptr(),
            [4, 2, 1].as_ptr(),
            0,
            0,
            output(&mut found)
        ));
        enqueue!(clEnqueueWriteImage(
            queue,
            image.raw,
            1,
            [0, 0, 2].as_ptr(),
            [2, 1, 1].as_ptr(),
            0,
            0,
            input(&second).cast_mut()
        ));
    });
    assert_eq!((levels, found), (3, first));
    both_ways(&canvas, || share(&canvas, TEXTURE_2D, 2, name), [2, 1, 1], &second);
}
