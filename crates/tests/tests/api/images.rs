use crate::support::{incrementer, input, output};
use sorrel_tests::cl::{
    CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_NONE, CL_BGRA, CL_DEVICE_IMAGE_SUPPORT, CL_FILTER_NEAREST,
    CL_FLOAT, CL_HALF_FLOAT, CL_IMAGE_FORMAT_NOT_SUPPORTED, CL_INVALID_ARG_VALUE,
    CL_INVALID_IMAGE_DESCRIPTOR, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, CL_INVALID_IMAGE_SIZE,
    CL_INVALID_MEM_OBJECT, CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_MAP_READ, CL_MAP_WRITE,
    CL_MEM_COPY_HOST_PTR, CL_MEM_IMMUTABLE_EXT, CL_MEM_OBJECT_ALLOCATION_FAILURE,
    CL_MEM_OBJECT_BUFFER, CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
    CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D, CL_MEM_READ_ONLY,
    CL_R, CL_RA, CL_RG, CL_RGBA, CL_Rx, CL_SIGNED_INT8, CL_SNORM_INT16, CL_SUCCESS, CL_UNORM_INT8,
    CL_UNSIGNED_INT32, CL_sRGBA, cl_image_desc, cl_image_format, clCreateBuffer, clCreateImage,
    clCreateSampler, clEnqueueCopyImage, clEnqueueCopyImageToBuffer, clEnqueueFillImage,
    clEnqueueMapImage, clEnqueueReadImage,
};
use sorrel_tests::{Buffer, Session, device_info};
use std::ptr::{null, null_mut};

const ORIGIN: [usize; 3] = [0; 3];

pub fn format(order: u32, data_type: u32) -> cl_image_format {
    cl_image_format { image_channel_order: order, image_channel_data_type: data_type }
}

/// The size along each coordinate becomes the width, height, depth and array size as they apply.
pub fn description(image_type: u32, [width, second, third]: [usize; 3]) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width: width,
        image_height: second,
        image_depth: third,
        image_array_size: if image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { second } else { third },
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: null_mut(),
    }
}

pub fn create(
    session: &Session,
    format: cl_image_format,
    description: &cl_image_desc,
    pixels: &[u32],
) -> Result<Buffer<u32>, i32> {
    let (flags, pointer) =
        if pixels.is_empty() { (0, null()) } else { (CL_MEM_COPY_HOST_PTR, input(pixels)) };
    let raw = attempt!(clCreateImage(
        session.context,
        flags,
        &raw const format,
        description,
        pointer.cast_mut()
    ));
    raw.map(|raw| Buffer::adopt(raw, 0))
}

/// A session, unless the device has no images. It must then refuse them, and samplers too.
pub fn session_with_images() -> Option<Session> {
    let session = Session::new();
    if device_info::<u32>(CL_DEVICE_IMAGE_SUPPORT) != 0 {
        return Some(session);
    }
    let flat = description(CL_MEM_OBJECT_IMAGE2D, [1; 3]);
    let image = create(&session, format(CL_RGBA, CL_FLOAT), &flat, &[]);
    let sampler = attempt!(clCreateSampler(session.context, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST));
    assert_eq!([image.err(), sampler.err()], [Some(CL_INVALID_OPERATION); 2]);
    None
}

fn read(session: &Session, image: &Buffer<u32>, region: [usize; 3]) -> Vec<u32> {
    let mut pixels = vec![0; region.iter().product()];
    enqueue!(clEnqueueReadImage(
        session.queue,
        image.raw,
        1,
        ORIGIN.as_ptr(),
        region.as_ptr(),
        0,
        0,
        output(&mut pixels)
    ));
    pixels
}

#[test]
fn each_type_of_image_is_filled_copied_and_mapped_by_its_own_coordinates() {
    let Some(session) = session_with_images() else { return };
    let types = [
        (CL_MEM_OBJECT_IMAGE1D, [5, 1, 1]),
        (CL_MEM_OBJECT_IMAGE1D_ARRAY, [5, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D, [5, 4, 1]),
        (CL_MEM_OBJECT_IMAGE2D_ARRAY, [5, 4, 3]),
        (CL_MEM_OBJECT_IMAGE3D, [5, 4, 3]),
    ];
    for (kind, size) in types {
        let mut expected: Vec<u32> = (0..size.iter().product::<usize>() as u32).collect();
        let image =
            create(&session, format(CL_R, CL_UNSIGNED_INT32), &description(kind, size), &expected)
                .unwrap();
        let (queue, last, one) = (session.queue, size.map(|side| side - 1), [1; 3]);
        enqueue!(clEnqueueFillImage(
            queue,
            image.raw,
            input(&[99u32; 4]),
            last.as_ptr(),
            one.as_ptr()
        ));
        enqueue!(clEnqueueCopyImage(
            queue,
            image.raw,
            image.raw,
            last.as_ptr(),
            ORIGIN.as_ptr(),
            one.as_ptr()
        ));
        expected[0] = 99;
        *expected.last_mut().unwrap() = 99;
        assert_eq!(read(&session, &image, size), expected);
        let buffer = session.zeros::<u32>(expected.len());
        enqueue!(clEnqueueCopyImageToBuffer(
            queue,
            image.raw,
            buffer.raw,
            ORIGIN.as_ptr(),
            size.as_ptr(),
            0
        ));
        assert_eq!(session.read(&buffer), expected);

        let (mut row, mut slice) = (0, 0);
        let mapped = new!(clEnqueueMapImage(
            queue,
            image.raw,
            1,
            CL_MAP_READ,
            last.as_ptr(),
            one.as_ptr(),
            &raw mut row,
            &raw mut slice,
            0,
            null(),
            null_mut()
        ));
        // SAFETY: one pixel is mapped.
        assert_eq!((unsafe { *mapped.cast::<u32>() }, row), (99, 20));
        let past = try_enqueue!(clEnqueueFillImage(
            queue,
            image.raw,
            input(&[0u32; 4]),
            size.as_ptr(),
            one.as_ptr()
        ));
        assert_eq!(past.unwrap_err(), CL_INVALID_VALUE);
    }
}

#[test]
fn a_fill_colour_is_converted_to_the_format() {
    let Some(session) = session_with_images() else { return };
    let floats = [1.0f32, 0.5, -2.0, 0.25].map(f32::to_bits);
    let cases = [
        (format(CL_RGBA, CL_UNORM_INT8), floats, 0x4000_80FF),
        (format(CL_BGRA, CL_UNORM_INT8), floats, 0x40FF_8000),
        (format(CL_sRGBA, CL_UNORM_INT8), floats, 0x4000_BCFF),
        (format(sorrel_tests::cl::CL_RGB, sorrel_tests::cl::CL_UNORM_SHORT_565), floats, 0xFC00),
        (format(CL_RGBA, sorrel_tests::cl::CL_UNORM_INT_101010_2), floats, 0xFFE0_0001),
        (format(CL_RA, CL_SNORM_INT16), floats, 0x2000_7FFF),
        (format(CL_RG, CL_HALF_FLOAT), floats, 0x3800_3C00),
        (format(CL_RGBA, CL_SIGNED_INT8), [300, -300i32 as u32, 5, u32::MAX], 0xFF05_807F),
    ];
    for (format, colour, pixel) in cases {
        let image =
            create(&session, format, &description(CL_MEM_OBJECT_IMAGE2D, [1; 3]), &[]).unwrap();
        enqueue!(clEnqueueFillImage(
            session.queue,
            image.raw,
            input(&colour),
            ORIGIN.as_ptr(),
            [1; 3].as_ptr()
        ));
        assert_eq!(read(&session, &image, [1; 3]), [pixel]);
    }
}

#[test]
fn a_kernel_samples_an_image_that_views_a_buffer_with_a_pitch() {
    let Some(session) = session_with_images() else { return };
    let buffer = session.buffer(&[1u32, 2, 0, 3, 4, 0]);
    let view = cl_image_desc {
        image_row_pitch: 12,
        buffer: buffer.raw,
        ..description(CL_MEM_OBJECT_IMAGE2D, [2; 3])
    };
    let image = create(&session, format(CL_R, CL_UNSIGNED_INT32), &view, &[]).unwrap();
    session.run(&incrementer(&session, &buffer), 6, &[]);
    let sampler =
        new!(clCreateSampler(session.context, 0, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST));
    let source = "kernel void k(read_only image2d_t image, sampler_t sampler, global uint *out) {
                      int x = get_global_id(0);
                      out[x] = read_imageui(image, sampler, (int2)(x, 1)).x; }";
    let (kernel, out) = (session.build(source, "").kernel("k"), session.zeros::<u32>(3));
    assert_eq!(kernel.set(0, &buffer), CL_INVALID_MEM_OBJECT);
    session.run(&kernel, 3, &[&image, &sampler, &out]);
    assert_eq!(session.read(&out), [4, 5, 5]);
}

#[test]
fn bad_formats_and_sizes_are_refused() {
    let Some(session) = session_with_images() else { return };
    let refusal =
        |format, kind, size| create(&session, format, &description(kind, size), &[]).unwrap_err();
    let (plain, flat) = (|| format(CL_RGBA, CL_FLOAT), CL_MEM_OBJECT_IMAGE2D);
    assert_eq!(
        refusal(format(CL_BGRA, CL_FLOAT), flat, [1; 3]),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR
    );
    assert_eq!(refusal(format(CL_Rx, CL_FLOAT), flat, [1; 3]), CL_IMAGE_FORMAT_NOT_SUPPORTED);
    assert_eq!(refusal(plain(), flat, [usize::MAX, 1, 1]), CL_INVALID_IMAGE_SIZE);
    assert_eq!(refusal(plain(), flat, [1, 0, 1]), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(refusal(plain(), CL_MEM_OBJECT_BUFFER, [1; 3]), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(
        refusal(plain(), CL_MEM_OBJECT_IMAGE3D, [4096; 3]),
        CL_MEM_OBJECT_ALLOCATION_FAILURE
    );
}

#[test]
fn an_immutable_image_is_only_read() {
    let Some(session) = session_with_images() else { return };
    let (context, given) = (session.context, CL_MEM_IMMUTABLE_EXT | CL_MEM_COPY_HOST_PTR);
    let buffer =
        Buffer::<u32>::adopt(new!(clCreateBuffer(context, given, 4, output(&mut [7u32]))), 1);
    let format = format(CL_R, CL_UNSIGNED_INT32);
    let view = cl_image_desc { buffer: buffer.raw, ..description(CL_MEM_OBJECT_IMAGE2D, [1; 3]) };
    let make = |flags| {
        attempt!(clCreateImage(context, flags, &raw const format, &raw const view, null_mut()))
    };
    assert_eq!(make(CL_MEM_READ_ONLY), Err(CL_INVALID_VALUE));
    let image = Buffer::<u32>::adopt(make(CL_MEM_IMMUTABLE_EXT).unwrap(), 0);
    let (colour, one) = (input(&[0u32; 4]), [1; 3].as_ptr());
    let fill =
        try_enqueue!(clEnqueueFillImage(session.queue, image.raw, colour, ORIGIN.as_ptr(), one));
    assert_eq!(fill.err(), Some(CL_INVALID_OPERATION));
    let (queue, raw, origin, none) = (session.queue, image.raw, ORIGIN.as_ptr(), null_mut());
    let map = |flags| {
        attempt!(clEnqueueMapImage(
            queue,
            raw,
            1,
            flags,
            origin,
            one,
            none,
            none,
            0,
            null(),
            null_mut()
        ))
    };
    assert_eq!(
        [CL_MAP_WRITE, CL_MAP_READ].map(map),
        [Err(CL_INVALID_OPERATION), Err(CL_INVALID_VALUE)]
    );
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {}";
    let kernel = session.build(source, "").kernel("k");
    assert_eq!([0, 1].map(|index| kernel.set(index, &image)), [CL_SUCCESS, CL_INVALID_ARG_VALUE]);
    assert_eq!(read(&session, &image, [1; 3]), [7]);
}
