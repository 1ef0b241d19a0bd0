use crate::images::{create, description, format, session_with_images};
use crate::support::{input, output};
use sorrel_tests::cl::{
    self, cl_image_desc, clCreateSamplerWithProperties, clEnqueueCopyImage, clEnqueueFillImage,
    clEnqueueMapImage, clEnqueueReadImage, clGetImageInfo, clGetSamplerInfo,
};
use sorrel_tests::{Buffer, Range, Session};
use std::ptr::{null, null_mut};

const LEVELS: usize = 4;

/// An image type, its name, its coordinates, its size, and how many of those axes shrink.
const SHAPES: [(u32, &str, &str, [usize; 3], usize); 7] = [
    (cl::CL_MEM_OBJECT_IMAGE1D, "image1d_t", "x", [9, 1, 1], 1),
    (cl::CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "xy", [9, 3, 1], 1),
    (cl::CL_MEM_OBJECT_IMAGE2D, "image2d_t", "xy", [5, 9, 1], 2),
    (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "xyzw", [9, 5, 3], 2),
    (cl::CL_MEM_OBJECT_IMAGE3D, "image3d_t", "xyzw", [3, 5, 9], 3),
    (cl::CL_MEM_OBJECT_IMAGE2D, "image2d_depth_t", "xy", [5, 9, 1], 2),
    (cl::CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_depth_t", "xyzw", [9, 5, 3], 2),
];

fn mipmapped(
    session: &Session,
    kind: u32,
    size: [usize; 3],
    levels: usize,
) -> Result<Buffer<u32>, i32> {
    let shape = cl_image_desc { num_mip_levels: levels as u32, ..description(kind, size) };
    create(session, format(cl::CL_R, cl::CL_FLOAT), &shape, &[])
}

fn read(
    session: &Session,
    image: &Buffer<u32>,
    origin: [usize; 4],
    region: [usize; 3],
) -> Result<Vec<f32>, i32> {
    let mut pixels = vec![0.0; region.iter().product()];
    let (queue, origin, region) = (session.queue, origin.as_ptr(), region.as_ptr());
    try_enqueue!(clEnqueueReadImage(queue, image.raw, 1, origin, region, 0, 0, output(&mut pixels)))
        .map(|_| pixels)
}

const PAINT_AND_LOOK: &str = "
    #define AT (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)
    kernel void paint(write_only IMAGE image, int level) {
        write_imagef(image, (AT).AXES, level, (float)(1000 * level + get_global_linear_id()));
    }
    kernel void look(read_only IMAGE image, int level, float4 size, global float *out) {
        const sampler_t sampler = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
        float4 at = (convert_float4(AT) + 0.25f) / size;
        out[get_global_linear_id()] = ((float4)read_imagef(image, sampler, at.AXES, level + 0.4f)).x;
    }";

#[test]
fn kernels_and_the_host_agree_on_each_level_of_each_type() {
    let Some(session) = session_with_images() else { return };
    for (kind, name, axes, size, shrinking) in SHAPES {
        let program =
            session.build(PAINT_AND_LOOK, &format!("-cl-std=CL3.0 -DIMAGE={name} -DAXES={axes}"));
        let order = if name.contains("depth") { cl::CL_DEPTH } else { cl::CL_R };
        let shape = cl_image_desc { num_mip_levels: LEVELS as u32, ..description(kind, size) };
        let image = create(&session, format(order, cl::CL_FLOAT), &shape, &[]).unwrap();
        let levels: u32 = info!(query, clGetImageInfo(image.raw, cl::CL_IMAGE_NUM_MIP_LEVELS));
        assert_eq!(levels, LEVELS as u32);
        let region = |level| {
            [0, 1, 2].map(|axis| (size[axis] >> if axis < shrinking { level } else { 0 }).max(1))
        };
        let origin =
            |level| std::array::from_fn(|axis| if axis == axes.len().min(3) { level } else { 0 });
        for level in 0..=LEVELS {
            session.run(
                &program.kernel("paint"),
                Range::new(&region(level), &[]),
                &[&image, &(level as i32)],
            );
        }
        for level in 0..LEVELS {
            let count = region(level).iter().product();
            let expected: Vec<_> = (0..count).map(|index| (1000 * level + index) as f32).collect();
            assert_eq!(
                read(&session, &image, origin(level), region(level)).unwrap(),
                expected,
                "{name}"
            );
            let scale = [0, 1, 2, 3]
                .map(|axis| if axis < shrinking { region(level)[axis] as f32 } else { 1.0 });
            let (out, range) = (session.zeros::<f32>(count), Range::new(&region(level), &[]));
            session.run(&program.kernel("look"), range, &[&image, &(level as i32), &scale, &out]);
            assert_eq!(session.read(&out), expected, "{name}");
        }

        let (queue, one) = (session.queue, [1; 3]);
        let [second, third]: [[usize; 4]; 2] = [1, 2].map(origin);
        enqueue!(clEnqueueCopyImage(
            queue,
            image.raw,
            image.raw,
            third.as_ptr(),
            second.as_ptr(),
            one.as_ptr()
        ));
        let (mut row, mut slice) = (0, 0);
        let mapped = new!(clEnqueueMapImage(
            queue,
            image.raw,
            1,
            cl::CL_MAP_READ,
            second.as_ptr(),
            one.as_ptr(),
            &raw mut row,
            &raw mut slice,
            0,
            null(),
            null_mut()
        ));
        // SAFETY: one pixel is mapped.
        assert_eq!((unsafe { *mapped.cast::<f32>() }, row), (2000.0, 4 * region(1)[0]));
        assert_eq!(read(&session, &image, origin(LEVELS), one), Err(cl::CL_INVALID_MIP_LEVEL));
        assert_eq!(read(&session, &image, second, region(0)), Err(cl::CL_INVALID_VALUE));
        assert_eq!(
            mipmapped(&session, kind, size, 17).err(),
            Some(cl::CL_INVALID_IMAGE_DESCRIPTOR)
        );
    }
    let with_pixels =
        cl_image_desc { num_mip_levels: 2, ..description(cl::CL_MEM_OBJECT_IMAGE1D, [2; 3]) };
    let refusal = create(&session, format(cl::CL_R, cl::CL_FLOAT), &with_pixels, &[0; 3]);
    assert_eq!(refusal.err(), Some(cl::CL_INVALID_HOST_PTR));
}

#[test]
fn a_sampler_clamps_and_blends_levels_and_gradients_choose_them() {
    let Some(session) = session_with_images() else { return };
    let image = mipmapped(&session, cl::CL_MEM_OBJECT_IMAGE2D, [8, 4, 1], LEVELS).unwrap();
    for level in 0..LEVELS {
        let (colour, region) = ([level as f32; 4], [8 >> level, (4usize >> level).max(1), 1]);
        enqueue!(clEnqueueFillImage(
            session.queue,
            image.raw,
            input(&colour),
            [0, 0, level].as_ptr(),
            region.as_ptr()
        ));
    }
    let source = "kernel void k(image2d_t image, sampler_t sampler, global float *lods, global float2 *out) {
        float lod = lods[get_global_id(0)];
        float2 at = 0.5f, across = (float2)(0.6f / 8, 0.8f / 4) * exp2(lod);
        out[get_global_id(0)] = (float2)(read_imagef(image, sampler, at, lod).x,
                                         read_imagef(image, sampler, at, across / 4, across).x);
    }";
    let kernel = session.build(source, "-cl-std=CL3.0").kernel("k");
    let (lods, out) =
        (session.buffer(&[-1f32, 0.25, 1.75, 9.0, f32::NAN]), session.zeros::<[f32; 2]>(5));
    let [filter, lowest, highest] =
        [cl::CL_SAMPLER_MIP_FILTER_MODE, cl::CL_SAMPLER_LOD_MIN, cl::CL_SAMPLER_LOD_MAX]
            .map(u64::from);
    let linear = cl::CL_FILTER_LINEAR.into();
    let cases: [(&[u64], _, _); 3] = [
        (&[0], f32::MAX, [0.0, 0.0, 2.0, 3.0, 0.0]),
        (&[filter, linear, 0], f32::MAX, [0.0, 0.25, 1.75, 3.0, 0.0]),
        (
            &[filter, linear, lowest, 0.5f32.to_bits().into(), highest, 2, 0],
            2.0,
            [0.5, 0.5, 1.75, 2.0, 0.5],
        ),
    ];
    for (properties, most, expected) in cases {
        let sampler = new!(clCreateSamplerWithProperties(session.context, properties.as_ptr()));
        let answer: f32 = info!(query, clGetSamplerInfo(sampler, cl::CL_SAMPLER_LOD_MAX));
        session.run(&kernel, 5, &[&image, &sampler, &lods, &out]);
        let found = session.read(&out);
        let is_right =
            |(both, wanted): (&[f32; 2], f32)| both.iter().all(|it| (it - wanted).abs() < 1e-4);
        assert!(answer == most && found.iter().zip(expected).all(is_right), "{found:?}");
    }
}
