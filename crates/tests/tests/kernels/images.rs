//! Reading, sampling and writing images, against the specification's formulas.

use crate::modes::{Kind, modes, on_gpu};
use sorrel_tests::cl::{
    CL_A, CL_ADDRESS_CLAMP, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_MIRRORED_REPEAT,
    CL_ADDRESS_REPEAT, CL_ARGB, CL_BGRA, CL_FILTER_LINEAR, CL_FILTER_NEAREST, CL_FLOAT,
    CL_HALF_FLOAT, CL_IMAGE_ELEMENT_SIZE, CL_INTENSITY, CL_LUMINANCE, CL_MEM_COPY_HOST_PTR,
    CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY, CL_MEM_OBJECT_IMAGE2D,
    CL_MEM_OBJECT_IMAGE2D_ARRAY, CL_MEM_OBJECT_IMAGE3D, CL_R, CL_RG, CL_RGB, CL_RGBA,
    CL_SIGNED_INT8, CL_SIGNED_INT16, CL_SIGNED_INT32, CL_SNORM_INT8, CL_UNORM_INT_101010,
    CL_UNORM_INT_101010_2, CL_UNORM_INT8, CL_UNORM_INT16, CL_UNORM_SHORT_555, CL_UNORM_SHORT_565,
    CL_UNSIGNED_INT8, CL_UNSIGNED_INT16, CL_UNSIGNED_INT32, CL_sRGBA, cl_image_desc,
    cl_image_format, clCreateImage, clEnqueueReadImage, clGetImageInfo, clReleaseSampler,
};
use sorrel_tests::{Buffer, Session, check, create, query};
use std::ptr::{null, null_mut};

pub enum Pixels<'a> {
    Copied(&'a [u8]),
    Shared(&'a Buffer<u8>),
}

pub fn image(
    session: &Session,
    kind: u32,
    format: (u32, u32),
    size: [usize; 3],
    pixels: Pixels,
) -> Buffer<u8> {
    let format =
        cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
    let layers = size[if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { 1 } else { 2 }];
    let (flags, data, buffer) = match pixels {
        Pixels::Copied(data) => (CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut().cast(), null_mut()),
        Pixels::Shared(buffer) => (0, null_mut(), buffer.raw),
    };
    let description = cl_image_desc {
        image_type: kind,
        image_width: size[0],
        image_height: size[1],
        image_depth: size[2],
        image_array_size: layers,
        image_row_pitch: 0,
        image_slice_pitch: 0,
        num_mip_levels: 0,
        num_samples: 0,
        buffer,
    };
    // SAFETY: every caller passes at least as many bytes as the image holds.
    let raw = create(|e| unsafe {
        clCreateImage(session.context, flags, &format, &description, data, e)
    });
    Buffer::adopt(raw, 0)
}

/// The bytes of a 2D image's first row.
fn row(session: &Session, image: &Buffer<u8>, width: usize) -> Vec<u8> {
    let (origin, region) = ([0; 3], [width, 1, 1]);
    // SAFETY: the query gets a buffer of the size stated, and the blocking read one of a whole row.
    unsafe {
        let pixel: usize = query(|size, value, used| {
            clGetImageInfo(image.raw, CL_IMAGE_ELEMENT_SIZE, size, value, used)
        });
        let mut bytes = vec![0u8; width * pixel];
        let (origin, region, data) = (origin.as_ptr(), region.as_ptr(), bytes.as_mut_ptr().cast());
        check(clEnqueueReadImage(
            session.queue,
            image.raw,
            1,
            origin,
            region,
            0,
            0,
            data,
            0,
            null(),
            null_mut(),
        ));
        bytes
    }
}

const COPY: &str = "
#define COPY(name, T) kernel void name(read_only image2d_t in, write_only image2d_t out, global float4 *seen) { \
    int2 at = (int2)(get_global_id(0), 0); \
    T colour = read_image##name(in, at); \
    seen[at.x] = convert_float4(colour); \
    write_image##name(out, at, colour); }
COPY(f, float4)
COPY(i, int4)
COPY(ui, uint4)";

/// An order, a type, the bytes of one pixel, and its colour.
#[rustfmt::skip]
const PIXELS: &[(u32, u32, &[u8], [f32; 4])] = &[
    (CL_RGBA, CL_UNORM_INT8, &[0, 51, 102, 255], [0.0, 0.2, 0.4, 1.0]),
    (CL_BGRA, CL_UNORM_INT8, &[0, 51, 102, 204], [0.4, 0.2, 0.0, 0.8]),
    (CL_ARGB, CL_UNORM_INT8, &[0, 51, 102, 204], [0.2, 0.4, 0.8, 0.0]),
    (CL_R, CL_UNORM_INT8, &[51], [0.2, 0.0, 0.0, 1.0]),
    (CL_A, CL_UNORM_INT8, &[51], [0.0, 0.0, 0.0, 0.2]),
    (CL_LUMINANCE, CL_UNORM_INT16, &[0x33, 0x33], [0.2, 0.2, 0.2, 1.0]),
    (CL_INTENSITY, CL_FLOAT, &[0, 0, 0x20, 0xc0], [-2.5; 4]),
    (CL_RG, CL_SNORM_INT8, &[0x81, 0x7f], [-1.0, 1.0, 0.0, 1.0]),
    (CL_RG, CL_FLOAT, &[0, 0, 0x80, 0x3f, 0, 0, 0, 0x40], [1.0, 2.0, 0.0, 1.0]),
    (CL_RGBA, CL_HALF_FLOAT, &[0, 0x3c, 0, 0xc0, 0, 0x38, 0xff, 0x7b], [1.0, -2.0, 0.5, 65504.0]),
    (CL_RGBA, CL_SIGNED_INT8, &[0x80, 0xff, 1, 0x7f], [-128.0, -1.0, 1.0, 127.0]),
    (CL_RG, CL_SIGNED_INT16, &[0, 0x80, 5, 0], [-32768.0, 5.0, 0.0, 1.0]),
    (CL_RGBA, CL_UNSIGNED_INT16, &[1, 0, 2, 0, 3, 0, 0xff, 0xff], [1.0, 2.0, 3.0, 65535.0]),
    (CL_RGBA, CL_UNSIGNED_INT32, &[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0x80], [1.0, 2.0, 3.0, 2147483648.0]),
    (CL_RGB, CL_UNORM_SHORT_565, &[0xa0, 0xfa], [1.0, 1.0 / 3.0, 0.0, 1.0]),
    (CL_RGB, CL_UNORM_SHORT_555, &[0xe1, 0x03], [0.0, 1.0, 1.0 / 31.0, 1.0]),
    (CL_RGB, CL_UNORM_INT_101010, &[0xff, 0x03, 0x50, 0x15], [1.0 / 3.0, 0.0, 1.0, 1.0]),
    (CL_RGBA, CL_UNORM_INT_101010_2, &[0x56, 0x05, 0xc0, 0xff], [1.0, 0.0, 1.0 / 3.0, 2.0 / 3.0]),
    (CL_sRGBA, CL_UNORM_INT8, &[5, 128, 255, 51], [0.001_517_6, 0.215_860_5, 1.0, 0.2]),
];

#[test]
fn pixels_of_each_format_are_read_and_written_back() {
    const WIDTH: usize = 19;
    for mode in modes().iter().take(3) {
        mode.run(|| {
            let session = Session::new();
            let program = session.build(COPY, "");
            for &(order, kind, pixel, colour) in PIXELS {
                let kernel = program.kernel(match kind {
                    CL_SIGNED_INT8..=CL_SIGNED_INT32 => "i",
                    CL_UNSIGNED_INT8..=CL_UNSIGNED_INT32 => "ui",
                    _ => "f",
                });
                let bytes = pixel.repeat(WIDTH);
                let make = |data| {
                    image(
                        &session,
                        CL_MEM_OBJECT_IMAGE2D,
                        (order, kind),
                        [WIDTH, 1, 1],
                        Pixels::Copied(data),
                    )
                };
                let (input, output) = (make(&bytes), make(&[0; 16 * WIDTH]));
                // The last work-items read the edge, and their writes are dropped.
                let seen = session.zeros::<[f32; 4]>(WIDTH + 5);
                session.run(&kernel, WIDTH + 5, &[&input, &output, &seen]);
                for actual in session.read(&seen) {
                    let close = actual.iter().zip(colour).all(|(a, e)| (a - e).abs() < 1e-5);
                    assert!(close, "{order:#x} {kind:#x} reads as {actual:?}, not {colour:?}");
                }
                assert_eq!(row(&session, &output, WIDTH), bytes, "{order:#x} {kind:#x}");
            }
        });
    }
}

/// The pixels, with their weights, that a coordinate draws on. `None` is the border.
fn taps(
    s: f32,
    size: usize,
    normalised: bool,
    addressing: u32,
    filter: u32,
) -> Vec<(Option<usize>, f32)> {
    let folded = match addressing {
        CL_ADDRESS_REPEAT => s - s.floor(),
        CL_ADDRESS_MIRRORED_REPEAT => (s - 2.0 * (s / 2.0).round_ties_even()).abs(),
        _ => s,
    };
    let u = if normalised { folded * size as f32 } else { folded };
    let place = |index: f32| match addressing {
        CL_ADDRESS_REPEAT => Some(index.rem_euclid(size as f32) as usize),
        CL_ADDRESS_CLAMP => (0.0..size as f32).contains(&index).then_some(index as usize),
        _ => Some((index as usize).min(size - 1)),
    };
    if filter == CL_FILTER_NEAREST {
        return vec![(place(u.floor()), 1.0)];
    }
    let first = (u - 0.5).floor();
    vec![(place(first), 1.5 - u + first), (place(first + 1.0), u - 0.5 - first)]
}

const SAMPLE: &str = "
kernel void test(read_only IMAGE in, sampler_t sampler, global float4 *at, global float *out) {
    size_t i = get_global_id(0);
    out[i] = read_imagef(in, sampler, at[i].AXES).x;
}";

/// A GPU's texture units filter an image with such rows. Their weights have eight bits.
const ALIGNED: [usize; 3] = [8, 5, 1];

/// An image type, its name, its coordinates, its size, and how many axes are filtered.
const SHAPES: [(u32, &str, &str, [usize; 3], usize); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", [7, 1, 1], 1),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xy", [7, 3, 1], 1),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", [7, 5, 1], 2),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", [7, 5, 3], 2),
    (CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", [7, 5, 3], 3),
    (CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", ALIGNED, 2),
];

fn sample(
    session: &Session,
    (kind, name, axes, size, filtered): (u32, &str, &str, [usize; 3], usize),
) {
    let mut random = fastrand::Rng::with_seed(1);
    let kernel = session.build(SAMPLE, &format!("-DIMAGE={name} -DAXES={axes}")).kernel("test");
    let limit = if size == ALIGNED && on_gpu() { 1.0 / 128.0 } else { 1e-5 };
    let pixels: Vec<f32> = (0..size.iter().product()).map(|_| random.f32()).collect();
    let input =
        image(session, kind, (CL_R, CL_FLOAT), size, Pixels::Copied(bytemuck::cast_slice(&pixels)));
    for (normalised, addressing) in [
        (false, CL_ADDRESS_CLAMP_TO_EDGE),
        (false, CL_ADDRESS_CLAMP),
        (true, CL_ADDRESS_REPEAT),
        (true, CL_ADDRESS_MIRRORED_REPEAT),
    ] {
        for filter in [CL_FILTER_NEAREST, CL_FILTER_LINEAR] {
            let scale = if normalised { 64.0 } else { 16.0 };
            let points: Vec<_> = (0..200)
                .map(|_| [(); 4].map(|()| f32::from(random.i16(-40..140)) / scale))
                .collect();
            // SAFETY: a valid context and valid modes.
            let sampler = create(|e| unsafe {
                #[allow(deprecated)]
                sorrel_tests::cl::clCreateSampler(
                    session.context,
                    normalised.into(),
                    addressing,
                    filter,
                    e,
                )
            });
            let out = session.zeros::<f32>(points.len());
            session.run(&kernel, points.len(), &[&input, &sampler, &session.buffer(&points), &out]);
            // SAFETY: this holds the one reference.
            check(unsafe { clReleaseSampler(sampler) });

            for (point, actual) in points.iter().zip(session.read(&out)) {
                let [xs, ys, zs] = [0, 1, 2].map(|axis| match axis < filtered {
                    true => taps(point[axis], size[axis], normalised, addressing, filter),
                    false => vec![(
                        Some((point[axis].round_ties_even() as usize).min(size[axis] - 1)),
                        1.0,
                    )],
                });
                let mut expected = 0.0;
                for (x, y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                    for z in &zs {
                        if let (Some(i), Some(j), Some(k)) = (x.0, y.0, z.0) {
                            expected += x.1 * y.1 * z.1 * pixels[(k * size[1] + j) * size[0] + i];
                        }
                    }
                }
                let what = format!("{name} {addressing:#x} {filter:#x} at {point:?}");
                assert!((actual - expected).abs() < limit, "{what} gives {actual}, not {expected}");
            }
        }
    }
}

#[test]
fn samplers_address_and_filter_each_type_of_image() {
    for mode in modes().iter().take(3) {
        mode.run(|| {
            let session = Session::new();
            // Each sampler costs a build when specialised.
            let shapes = if mode.kind == Kind::Specialised { &SHAPES[5..] } else { &SHAPES };
            shapes.iter().for_each(|&shape| sample(&session, shape));
        });
    }
}
