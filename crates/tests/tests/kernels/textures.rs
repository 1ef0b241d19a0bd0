//! A GPU reads a read-only image through its texture units, and a read-write one by code. Both must
//! give the same bits, since specialised code may take either way.

use crate::images::{Pixels, image};
use crate::modes::{Kind, Mode, modes, on_gpu};
use crate::objects::sub_buffer;
use sorrel_tests::{Range, Session, check, cl, has_extension, query};
use std::ptr::null_mut;

const SIZE: [usize; 3] = [32, 3, 1];

/// Each work-item gives the bits of five colours: the pixel by code and by texture, its centre
/// filtered, and the border by each filter.
const READS: &str = "
constant sampler_t nearest = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t linear = CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
#define READ(name, filter) \
    kernel void name(read_only image2d_t texture, read_write image2d_t plain, global uint4 *out) { \
        int2 at = (int2)(get_global_id(0), get_global_id(1)); \
        float2 centre = convert_float2(at) + 0.5f; \
        out += 5 * get_global_linear_id(); \
        out[0] = as_uint4(read_image##name(plain, at)); \
        out[1] = as_uint4(read_image##name(texture, at)); \
        out[2] = as_uint4(read_image##name(texture, filter, centre)); \
        out[3] = as_uint4(read_image##name(texture, nearest, (int2)(at.x, -1))); \
        out[4] = as_uint4(read_image##name(texture, filter, (float2)(34, centre.y))); \
    }
READ(f, linear)
READ(ui, nearest)";

/// Other devices read all images by the same code, and the reference stands for them.
fn chosen_modes() -> Vec<Mode> {
    let has_textures = on_gpu() && has_extension("cl_nv_device_attribute_query");
    modes().into_iter().take(if has_textures { 3 } else { 1 }).collect()
}

fn formats(session: &Session) -> Vec<(u32, u32)> {
    let (mut formats, mut count) = (vec![[0u32; 2]; 256], 0);
    let (flags, kind) = (cl::CL_MEM_KERNEL_READ_AND_WRITE, cl::CL_MEM_OBJECT_IMAGE2D);
    let place = formats.as_mut_ptr().cast();
    // SAFETY: there is room for 256 formats, of two words each.
    check(unsafe {
        cl::clGetSupportedImageFormats(session.context, flags, kind, 256, place, &mut count)
    });
    formats[..count as usize].iter().map(|&[order, kind]| (order, kind)).collect()
}

/// The alpha of the border is 1 only in a format that stores none.
fn border(order: u32, one: u32) -> [u32; 4] {
    let is_opaque = [cl::CL_R, cl::CL_RG, cl::CL_RGB, cl::CL_LUMINANCE].contains(&order);
    [0, 0, 0, if is_opaque { one } else { 0 }]
}

fn compare(session: &Session, formats: &[(u32, u32)]) {
    let program = session.build(READS, "-cl-std=CL3.0");
    let mut random = fastrand::Rng::with_seed(1);
    // With this bit clear no number is infinite, and none is a NaN.
    let bytes: Vec<u8> = (0..4096).map(|_| random.u8(..) & !0x40).collect();
    let whole = session.buffer(&bytes);
    // This one starts where no texture can.
    let part = sub_buffer(&whole, 128 * 3, 2048);
    for (&format, buffer) in formats.iter().flat_map(|it| [(it, &whole), (it, &part)]) {
        let is_integer = (cl::CL_SIGNED_INT8..=cl::CL_UNSIGNED_INT32).contains(&format.1);
        let (name, one) = if is_integer { ("ui", 1) } else { ("f", 1f32.to_bits()) };
        let image = image(session, cl::CL_MEM_OBJECT_IMAGE2D, format, SIZE, Pixels::Shared(buffer));
        let out = session.zeros::<[[u32; 4]; 5]>(SIZE[0] * SIZE[1]);
        session.run(
            &program.kernel(name),
            Range::new(&SIZE[..2], &[32, 1]),
            &[&image, &image, &out],
        );
        for [plain, fetched, filtered, outside @ ..] in session.read(&out) {
            let [left, right] = [filtered, plain].map(|it| it.map(f32::from_bits));
            let is_near = !is_integer && (0..4).all(|i| (left[i] - right[i]).abs() < 1e-4);
            let what =
                format!("{format:x?}: {plain:x?}, {fetched:x?}, {filtered:x?}, {outside:x?}");
            assert!(fetched == plain && (filtered == plain || is_near), "{what}");
            assert_eq!(outside, [border(format.0, one); 2], "{what}");
        }
    }
}

#[test]
fn a_read_only_image_gives_the_colours_of_a_read_write_one() {
    for mode in chosen_modes() {
        mode.run(|| {
            let session = Session::new();
            let mut formats = formats(&session);
            formats.retain(|format| format.0 != cl::CL_DEPTH);
            // Each format costs a build when specialised.
            let step = if mode.kind == Kind::Specialised { 13 } else { 1 };
            compare(&session, &formats.into_iter().step_by(step).collect::<Vec<_>>());
        });
    }
}

fn run_largest_group() {
    let source = "constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    kernel void k(image3d_t in, global float4 *out) {
        out += get_global_id(0);
        *out = read_imagef(in, linear, *out) + read_imagef(in, linear, *out + 1);
    }";
    let session = Session::new();
    let kernel = session.build(source, "").kernel("k");
    // SAFETY: `query` passes a buffer of the size that it states.
    let items: usize = query(|size, value, used| unsafe {
        let name = cl::CL_KERNEL_WORK_GROUP_SIZE;
        cl::clGetKernelWorkGroupInfo(kernel.raw, null_mut(), name, size, value, used)
    });
    let (format, pixels) = ((cl::CL_INTENSITY, cl::CL_UNORM_INT8), Pixels::Copied(&[255; 8]));
    let image = image(&session, cl::CL_MEM_OBJECT_IMAGE3D, format, [2; 3], pixels);
    let out = session.zeros::<[f32; 4]>(items);
    session.run(&kernel, Range::new(&[items], &[items]), &[&image, &out]);
    assert_eq!(session.read(&out), vec![[2.0; 4]; items]);
}

#[test]
fn an_image_without_a_texture_runs_in_the_largest_group() {
    chosen_modes().iter().for_each(|mode| mode.run(run_largest_group));
}
