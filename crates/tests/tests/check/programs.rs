//! Checks of the memory objects, and of the kinds of program, that the cases do not have.

use sorrel_tests::{Buffer, Child, Session, check, cl, create, in_child, scratch_folder};

const CHECKED: &[(&str, &str)] = &[("SORREL_CHECK", "1")];
const FILL: &str = "kernel void fill(global int *out) {\n    out[get_global_id(0)] = 7;\n}";

#[track_caller]
fn assert_reports(stderr: &str, expected: &[&str]) {
    assert_eq!(stderr.matches("sorrel: ").count(), expected.len(), "{stderr}");
    assert!(expected.iter().all(|words| stderr.contains(words)), "{stderr}");
}

#[test]
fn a_write_past_a_sub_buffer_is_left_out_and_reported_once() {
    let output = in_child(CHECKED, || {
        let session = Session::new();
        let whole = session.zeros::<i32>(8);
        let (kind, region) =
            (cl::CL_BUFFER_CREATE_TYPE_REGION, cl::cl_buffer_region { origin: 0, size: 16 });
        // SAFETY: a valid buffer, and the region that this kind takes.
        let part = create(|e| unsafe {
            cl::clCreateSubBuffer(whole.raw, 0, kind, (&raw const region).cast(), e)
        });
        let (part, kernel) =
            (Buffer::<i32>::adopt(part, 4), session.build(FILL, "").kernel("fill"));
        for items in [4, 5, 5] {
            session.run(&kernel, items, &[&part]);
        }
        assert_eq!(session.read(&whole), [7, 7, 7, 7, 0, 0, 0, 0]);
    });
    assert_reports(&output.stderr, &["offset 16 of argument 0 'out', which has 16 bytes"]);
    assert!(output.stderr.contains(":2: out[get_global_id(0)] = 7;"), "{}", output.stderr);
}

#[test]
fn shared_memory_is_checked_also_behind_a_pointer() {
    let output = in_child(CHECKED, || {
        let session = Session::new();
        let source = "typedef struct { global int *numbers; } Holder;
            kernel void indirect(Holder holder) { holder.numbers[get_global_id(0)] = 7; }";
        let program = session.build(format!("{FILL}\n{source}"), "-cl-std=CL3.0");
        let (direct, indirect) = (program.kernel("fill"), program.kernel("indirect"));
        let mut own = [0i32; 4];
        // SAFETY: a valid context and kernel, and an address inside the allocation.
        let middle = unsafe {
            let middle = cl::clSVMAlloc(session.context, cl::CL_MEM_READ_WRITE, 40, 0).byte_add(24);
            check(cl::clSetKernelArgSVMPointer(direct.raw, 0, middle));
            middle
        };
        for items in [4, 5] {
            session.run(&direct, items, &[]);
            session.run(&indirect, items, &[&middle]);
        }
        // The driver does not know the application's own memory, and lets it pass.
        session.run(&indirect, 4, &[&own.as_mut_ptr().cast::<std::ffi::c_void>()]);
        assert_eq!(own, [7; 4]);
    });
    let expected = [
        "offset 40 of argument 0 'out'",
        "offset 40 of an SVM or USM allocation, which has 40 bytes",
    ];
    assert_reports(&output.stderr, &expected);
}

#[test]
fn image_accesses_with_no_defined_result_are_reported() {
    let output = in_child(CHECKED, || {
        let source = "
            kernel void copy(read_only image2d_t in, write_only image2d_t out, int shift) {
                const sampler_t clamped = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
                const sampler_t bare = CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
                int x = get_global_id(0);
                float4 sum = read_imagef(in, clamped, (int2)(x + 9, -9));
                sum += read_imagef(in, bare, (float2)(x + 0.5f - shift, 0.5f));
                sum += read_imagef(in, (int2)(3, x == 1 ? 1 + shift : 0));
                write_imagef(out, (int2)(x + shift, 1), sum);
            }";
        let session = Session::new();
        let format = cl::cl_image_format {
            image_channel_order: cl::CL_R,
            image_channel_data_type: cl::CL_FLOAT,
        };
        let [from, to] = [(); 2].map(|()| {
            // SAFETY: zeros are a valid description, and there is no host memory.
            create(|e| unsafe {
                let shape = cl::cl_image_desc {
                    image_type: cl::CL_MEM_OBJECT_IMAGE2D,
                    image_width: 4,
                    image_height: 2,
                    ..std::mem::zeroed()
                };
                cl::clCreateImage(session.context, 0, &format, &shape, std::ptr::null_mut(), e)
            })
        });
        let kernel = session.build(source, "").kernel("copy");
        session.run(&kernel, 4, &[&from, &to, &0]);
        eprintln!("so far so good");
        session.run(&kernel, 4, &[&from, &to, &1]);
    });
    assert!(output.stderr.starts_with("so far so good"), "{}", output.stderr);
    let expected = [
        "(0, 0, 0) reads the pixel at (-1, 0) of argument 0 'in', which has 4 by 2 pixels",
        "(1, 0, 0) reads the pixel at (3, 2)",
        "(3, 0, 0) writes the pixel at (4, 1) of argument 1 'out'",
    ];
    assert_reports(&output.stderr, &expected);
}

#[test]
fn a_write_outside_its_mipmap_level_is_reported() {
    let output = in_child(&[("SORREL_CHECK", "1")], || {
        let source = "kernel void paint(write_only image2d_t out, int x, int level) {
            write_imagef(out, (int2)(x, 0), level, (float4)1);
            write_imagef(out, (int2)0, x + level, (float4)1);
        }";
        let session = Session::new();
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
        let kernel = session.build(source, "-cl-std=CL3.0").kernel("paint");
        session.run(&kernel, 1, &[&image, &1, &1]);
        eprintln!("so far so good");
        session.run(&kernel, 1, &[&image, &2, &1]);
    });
    assert!(output.stderr.starts_with("so far so good"), "{}", output.stderr);
    let expected = [
        "writes the pixel at (2, 0) of level 1 of argument 0 'out', which has 2 by 1 pixels",
        "writes level 3 of argument 0 'out', whose last is 2",
    ];
    assert_reports(&output.stderr, &expected);
}

#[test]
fn a_binary_from_a_plain_run_is_checked() {
    let session = Session::new();
    let (folder, variable) = (scratch_folder(), "SORREL_TEST_BINARY");
    let path = std::env::var_os(variable).map_or(folder.path().join("fill.bin"), Into::into);
    if Child::is_parent() {
        std::fs::write(&path, session.build(FILL, "-g -cl-opt-disable").binary()).unwrap();
    }
    let output = Child::new().env("SORREL_CHECK", "1").env(variable, &path).run(|| {
        let program =
            session.program_from_binary(&std::fs::read(&path).unwrap()).unwrap().build("");
        session.run(&program.kernel("fill"), 3, &[&session.zeros::<i32>(2)]);
    });
    assert_reports(&output.stderr, &[":2: out[get_global_id(0)] = 7;"]);
}

/// Sums every other number in 8 rows of each length, out of 64 numbers, and returns the log.
fn sum_rows(lengths: &[i32]) -> String {
    let source = "kernel void sum(global const int *in, global int *out, int n) {
        int row = get_global_id(0), total = 0;
        if (row < 8) {
            for (int tile = 0; tile < n; tile += 2) total += in[row * n + tile + 1];
            out[row] = total;
        }
    }";
    let variables = [CHECKED[0], ("SORREL_LOG", "1"), ("SORREL_SPECIALISE", "off")];
    let output = in_child(&variables, || {
        let session = Session::new();
        let (ones, sums) = (session.buffer(&[1; 64]), session.zeros::<i32>(8));
        let kernel = session.build(source, "").kernel("sum");
        for n in lengths {
            session.run(&kernel, 12, &[&ones, &sums, n]);
            assert_eq!(session.read(&sums)[7], (64 - 7 * n).clamp(0, *n) / 2);
        }
    });
    output.stderr
}

#[test]
fn launches_that_stay_in_bounds_need_no_checks_in_their_loops() {
    let log = sum_rows(&[0, 2, 6, 8]);
    assert!(!log.contains("keeps_checks: true") && !log.contains("out of bounds"), "{log}");
}

#[test]
fn a_launch_that_fails_a_hoisted_check_is_checked_in_full() {
    let log = sum_rows(&[8, 10, 8]);
    assert_eq!(log.matches("keeps_checks: true").count(), 1, "{log}");
    assert!(log.contains("of argument 0 'in', which has 256 bytes"), "{log}");
}

#[test]
fn a_block_is_checked_against_the_buffers_of_its_ancestor() {
    let source = "kernel void parent(global int *out, global int *flag, int count) {
        clk_event_t gate = create_user_event();
        enqueue_kernel(get_default_queue(), 0, ndrange_1D(count, count), 1, &gate, NULL, ^(local void *tile) {
            ((local int *)tile)[get_local_id(0) * (count == 5)] = 0;
            out[get_global_id(0)] = *flag;
        }, 16u);
        set_user_event_status(gate, CL_COMPLETE);
        release_event(gate);
        *flag = 7;
    }";
    let output = in_child(CHECKED, || {
        let session = Session::new();
        let _queue = session.device_queue(4096, true);
        let kernel = session.build(source, "-cl-std=CL2.0").kernel("parent");
        let (out, flag) = (session.zeros::<i32>(4), session.zeros::<i32>(1));
        session.run(&kernel, 1, &[&out, &flag, &4]);
        eprintln!("so far so good");
        session.run(&kernel, 1, &[&out, &flag, &5]);
        assert_eq!(session.read(&out), [7; 4]);
    });
    assert!(output.stderr.starts_with("so far so good"), "{}", output.stderr);
    let expected = [
        "offset 16 of argument 0 'out' of the kernel 'parent', which has 16 bytes\n    at program.cl:5:",
        "offset 16 of argument 1, which has 16 bytes\n    at program.cl:4:",
    ];
    assert_reports(&output.stderr, &expected);
}

#[test]
fn work_items_that_enqueue_at_once_have_no_race() {
    let output = in_child(&[("SORREL_CHECK", "races")], || {
        let source = "kernel void parent(global int *out) {
            global int *own = out + get_global_id(0);
            clk_event_t event;
            enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), 0, NULL, &event, ^{ ++*own; });
            release_event(event);
            *own = 6;
        }";
        let session = Session::new();
        let (_queue, out) = (session.device_queue(4096, true), session.zeros::<i32>(8));
        session.run(&session.build(source, "-cl-std=CL2.0").kernel("parent"), 8, &[&out]);
        assert_eq!(session.read(&out), [7; 8]);
    });
    assert_reports(&output.stderr, &[]);
}
