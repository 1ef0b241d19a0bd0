//! OpenCL C that Clang compiled to SPIR-V behaves as it does from source.

use crate::tools::compile_to_spirv;
use sorrel_tests::{Buffer, Local, Program, Range, Session, cl, create, in_child, query};
use std::ptr::null;

/// Runs `use_program` on the source itself, and on its SPIR-V with and without optimisation.
fn assert_same<T: PartialEq + std::fmt::Debug>(
    source: &str,
    use_program: impl Fn(&Session, &Program) -> T,
) -> T {
    let session = Session::new();
    let expected = use_program(&session, &session.build(source, "-cl-std=CL3.0"));
    for level in ["-O0", "-O2"] {
        let program =
            session.program_from_il(&compile_to_spirv(source, &[level])).unwrap().build("");
        assert_eq!(use_program(&session, &program), expected, "with {level}");
    }
    expected
}

#[test]
fn kernels_give_the_same_bits() {
    const ITEMS: usize = 64;
    let source = include_str!("same.cl");
    let results = assert_same(source, |session, program| {
        let mut random = fastrand::Rng::with_seed(1);
        let input: Vec<f32> = (0..ITEMS * 4).map(|_| random.f32() * 8.0 - 4.0).collect();
        let run = |rest: &str| {
            let (input, out) = (session.buffer(&input), session.zeros::<u32>(ITEMS * 4));
            let kernel = program.kernel(rest.split(')').next().unwrap());
            session.run(&kernel, Range::new(&[ITEMS], &[16]), &[&input, &out, &Local(256)]);
            session.read(&out)
        };
        source.split("\nKERNEL(").skip(1).map(run).collect::<Vec<_>>()
    });
    assert!(results.len() > 4 && results.iter().all(|out| out.iter().any(|&bits| bits != 0)));
}

#[test]
fn structures_and_vectors_pass_by_value() {
    let source = "
        typedef struct { char tag; long wide; } Pair;
        kernel void test(global long *out, Pair pair, short3 vector, char small) {
            *out = pair.tag + pair.wide + vector.z + small;
        }";
    let sum = assert_same(source, |session, program| {
        let out = session.zeros::<i64>(1);
        session.run(&program.kernel("test"), 1, &[&out, &[1i64, 20], &[0i16, 0, 300, 0], &-4i8]);
        session.read(&out)
    });
    assert_eq!(sum, [317]);
}

#[test]
fn a_required_group_size_is_kept() {
    let source = "__attribute__((reqd_work_group_size(4, 2, 1))) kernel void test(void) {}";
    let size = assert_same(source, |session, program| {
        let kernel = program.kernel("test");
        // SAFETY: `query` passes a buffer of the size that it states.
        query::<[usize; 3]>(|size, value, used| unsafe {
            cl::clGetKernelWorkGroupInfo(
                kernel.raw,
                session.device,
                cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                size,
                value,
                used,
            )
        })
    });
    assert_eq!(size, [4, 2, 1]);
}

/// A 2 by 2 image of four channels.
pub fn image<T: bytemuck::Pod>(
    session: &Session,
    channel_type: cl::cl_channel_type,
    pixels: &[T; 16],
) -> Buffer<T> {
    let format = cl::cl_image_format {
        image_channel_order: cl::CL_RGBA,
        image_channel_data_type: channel_type,
    };
    // SAFETY: zeros are a valid description, and `pixels` has the size that the rest describes.
    let raw = create(|e| unsafe {
        let shape = cl::cl_image_desc {
            image_type: cl::CL_MEM_OBJECT_IMAGE2D,
            image_width: 2,
            image_height: 2,
            ..std::mem::zeroed()
        };
        cl::clCreateImage(
            session.context,
            cl::CL_MEM_COPY_HOST_PTR,
            &format,
            &shape,
            pixels.as_ptr().cast_mut().cast(),
            e,
        )
    });
    Buffer::adopt(raw, 0)
}

#[test]
fn images_are_sampled_written_and_queried() {
    let source = "
        kernel void write(write_only image2d_t whole) { write_imagei(whole, (int2)(1, 1), (int4)(-7)); }
        kernel void read(read_only image2d_t real, read_only image2d_t whole, global float *out) {
            const sampler_t linear = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
            out[0] = read_imagef(real, linear, (float2)(0.5f, 0.25f)).y;
            out[1] = read_imagei(whole, (int2)(1, 1)).x;
            out[2] = get_image_width(real) + get_image_height(whole);
        }";
    let out = assert_same(source, |session, program| {
        let real = image(session, cl::CL_FLOAT, &std::array::from_fn(|index| index as f32));
        let (whole, out) =
            (image(session, cl::CL_SIGNED_INT8, &[0i8; 16]), session.zeros::<f32>(3));
        session.run(&program.kernel("write"), 1, &[&whole]);
        session.run(&program.kernel("read"), 1, &[&real, &whole, &out]);
        session.read(&out)
    });
    assert_eq!(out, [3.0, -7.0, 4.0]);
}

#[test]
fn levels_of_detail_are_read_written_and_queried() {
    let session = Session::new();
    let module = crate::tools::assemble(include_str!("levels.spvasm"), "1.0");
    let program = session.program_from_il(&module).unwrap().build("");
    let format = cl::cl_image_format {
        image_channel_order: cl::CL_R,
        image_channel_data_type: cl::CL_FLOAT,
    };
    // SAFETY: zeros are a valid description, and there is no host memory.
    let image = create(|e| unsafe {
        let shape = cl::cl_image_desc {
            image_type: cl::CL_MEM_OBJECT_IMAGE2D,
            image_width: 4,
            image_height: 1,
            num_mip_levels: 3,
            ..std::mem::zeroed()
        };
        cl::clCreateImage(session.context, 0, &format, &shape, std::ptr::null_mut(), e)
    });
    (0..3).for_each(|level: u32| session.run(&program.kernel("paint"), 1, &[&image, &level]));
    let out = session.zeros::<f32>(8);
    session.run(&program.kernel("look"), 1, &[&image, &out]);
    assert_eq!(session.read(&out), [6.0, 6.0, 6.0, 6.0, 2.0, 1.0, 3.0, 3.0]);
}

#[test]
fn pipes_carry_packets() {
    let session = Session::new();
    let program = session
        .program_from_il(&crate::tools::assemble(include_str!("pipes.spvasm"), "1.0"))
        .unwrap()
        .build("");
    // SAFETY: a valid context, and no properties.
    let pipe = Buffer::<u32>::adopt(
        create(|e| unsafe { cl::clCreatePipe(session.context, 0, 4, 8, null(), e) }),
        0,
    );
    let numbers = session.buffer(&[42u32, 0, 0]);
    session.run(&program.kernel("send"), 3, &[&pipe, &numbers]);
    session.run(&program.kernel("receive"), 1, &[&pipe, &numbers]);
    assert_eq!(session.read(&numbers), [42, 42, 2]);
}

#[test]
fn kernels_enqueue_blocks() {
    if !sorrel_tests::has_device_queues() {
        return;
    }
    let (session, text) = (Session::new(), include_str!("enqueue.spvasm"));
    let load = |text: &str| session.program_from_il(&crate::tools::assemble(text, "1.1")).unwrap();
    let (_default, other) = (session.device_queue(4096, true), session.device_queue(4096, false));
    let (out, answers, times) =
        (session.zeros::<u32>(3), session.zeros::<u32>(7), session.zeros::<u64>(2));
    session.run(&load(text).build("").kernel("test"), 1, &[&other, &out, &answers, &times]);
    assert_eq!(session.read(&out), [0o1, 0o12, 0o12]);
    let [status, count, size, for_two, most, items, multiple] = session.read(&answers)[..] else {
        unreachable!()
    };
    assert_eq!((status, count, for_two, most * size), (0, 1, 2 * size, items));
    assert!((1..=items).contains(&multiple) && !session.read(&times).contains(&0));

    let log = load(&text.replace("%16 %8 %4", "%16 %8")).try_build("").unwrap_err().log;
    assert!(log.contains("it gives 0 local sizes to a function with 1"), "{log}");
}

#[test]
fn printf_prints() {
    let output = in_child(&[], || {
        let source = r#"kernel void test(void) { printf("<%d %s %.1f %v2hd>", 4, "five", 6.0f, (short2)(7, 8)); }"#;
        let session = Session::new();
        let program =
            session.program_from_il(&compile_to_spirv(source, &["-O1"])).unwrap().build("");
        session.run(&program.kernel("test"), 1, &[]);
    });
    assert!(output.stdout.contains("<4 five 6.0 7,8>"), "{}", output.stdout);
}
