//! A kernel's code is made when it is first needed, and the application cannot tell.

use crate::{compiler_starts, logging_child};
use sorrel_tests::{Buffer, Child, Kernel, Session, cl, create, tree};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::ptr::null_mut;

/// A child with a cache of the test's own.
fn child(deferral: &str) -> Child {
    let cache = tree().cache.with_file_name(std::thread::current().name().unwrap());
    let child = logging_child().env("SORREL_CACHE_DIR", cache).env("SORREL_DEFER", deferral);
    child.env("SORREL_TEST_DEVICE", "cpu")
}

/// Asserts which bundles a child has compiled, in any order.
#[track_caller]
fn assert_made(log: &str, expected: &[&str]) {
    let mut made: Vec<_> =
        log.lines().filter_map(|it| it.strip_prefix("sorrel: making the code of ")).collect();
    made.sort_unstable();
    let expected: Vec<_> = expected.iter().map(|name| format!("'{name}'")).collect();
    assert!(!Child::is_parent() || made == expected, "not {expected:?}:\n{log}");
}

fn run(session: &Session, kernel: &Kernel) -> u32 {
    let out = session.zeros::<u32>(1);
    session.run(kernel, 1, &[&out]);
    session.read(&out)[0]
}

fn group_info(kernel: &Kernel, name: u32) -> [u64; 3] {
    let mut value = [0u64; 3];
    // SAFETY: the answer goes to a local of the size that is given.
    let status = unsafe {
        cl::clGetKernelWorkGroupInfo(
            kernel.raw,
            null_mut(),
            name,
            24,
            (&raw mut value).cast(),
            null_mut(),
        )
    };
    assert_eq!(status, cl::CL_SUCCESS);
    value
}

const COUNTER: &str = r#"global uint count = 5;
    kernel void add(global uint *out) { *out = ++count; }
    kernel void say(global uint *out) { if (count == 0) printf("none\n"); *out = count; }
    kernel void twice(global uint *out) { add(out); add(out); }
    kernel __attribute__((reqd_work_group_size(1, 1, 1))) void idle(global uint *out) { *out = 1; }
    kernel void shares(global uint *out) { local uint l[100]; l[*out] = 1; *out = l[count]; }"#;

fn count(session: &Session, program: &sorrel_tests::Program) {
    let results = ["add", "twice", "say", "add"].map(|name| run(session, &program.kernel(name)));
    assert_eq!(results, [6, 8, 8, 9]);
}

#[test]
fn only_the_kernels_in_use_get_code_and_they_share_variables() {
    let body = || {
        let session = Session::new();
        let program = session.build(COUNTER, "-cl-std=CL3.0");
        count(&session, &program);
        assert_eq!(group_info(&program.kernel("shares"), cl::CL_KERNEL_LOCAL_MEM_SIZE)[0], 400);
        let idle = program.kernel("idle");
        assert_eq!(group_info(&idle, cl::CL_KERNEL_COMPILE_WORK_GROUP_SIZE), [1; 3]);
    };
    assert_made(&child("always").run(body).stderr, &["add", "shares", "twice"]);
    assert_eq!(compiler_starts(&child("always").run(body).stderr), 0);
    assert_made(&child("large").run(body).stderr, &[]);
}

#[test]
fn a_constant_has_one_address_in_all_kernels() {
    let source = |answer| {
        format!(
            "constant uint table[] = {{5, 6, 7}};
            constant uint *global cursor;
            kernel void keep(global uint *out) {{ cursor = table + 1; }}
            kernel void ask(global uint *out) {{ *out = {answer}; }}"
        )
    };
    let ask = |answer| {
        let session = Session::new();
        let program = session.build(source(answer), "-cl-std=CL3.0");
        run(&session, &program.kernel("keep"));
        assert_eq!(run(&session, &program.kernel("ask")), 1, "{answer}");
    };
    let child = || child("always").env("SORREL_SPECIALISE", "always");
    child().run(|| ["cursor - table", "cursor == table + 1"].into_iter().for_each(ask));
    let child = || child().env("SORREL_SPECIALISE", "off");
    assert_made(&child().run(|| ask("cursor != 0 && *cursor == 6")).stderr, &["ask", "keep"]);
}

#[test]
fn a_large_program_is_deferred_unless_that_is_turned_off() {
    let steps = "x = x * x + 1;".repeat(400);
    let kernel =
        |at| format!("kernel void k{at}(global uint *o) {{ uint x = *o; {steps} *o = x; }}");
    let source: String = (0..4).map(kernel).collect();
    let body = || {
        let session = Session::new();
        let expected = (0..400).fold(0u32, |x, _| x.wrapping_mul(x).wrapping_add(1));
        assert_eq!(run(&session, &session.build(&source, "").kernel("k2")), expected);
    };
    assert_made(&child("large").run(body).stderr, &["k2"]);
    assert_made(&child("off").run(body).stderr, &[]);
}

#[test]
fn kernels_that_were_created_first_may_be_made_ahead() {
    let kernel = |at| format!("kernel void k{at}(global uint *o) {{ *o = {at}; }}");
    let source: String = (0..7).map(kernel).collect();
    let output = child("always").run(|| {
        let session = Session::new();
        let program = session.build(&source, "");
        let kernels: Vec<_> = (0..6).map(|at| program.kernel(&format!("k{at}"))).collect();
        (0..).zip(&kernels).for_each(|(at, kernel)| assert_eq!(run(&session, kernel), at));
    });
    assert!(!output.stderr.contains("'k6'"), "{}", output.stderr);
}

#[test]
fn errors_in_unused_kernels_come_from_the_build() {
    let faults = [
        ("int missing(void); kernel void bad(global int *o) { *o = missing(); }", "never defined"),
        (
            "int f(int n) { return n ? f(n - 1) / f(n - 2) : 1; } kernel void bad(global int *o) { *o = f(*o); }",
            "recursion",
        ),
        (
            r#"kernel void bad(global int *o) { __asm__ volatile("mov.u32 %0, 1;" : "=r"(*o)); }"#,
            "PTX",
        ),
        (r#"kernel void bad(global int *o) { __asm__ volatile("nonsense"); }"#, "nonsense"),
        (
            "kernel void bad(constant char *format, global char *s) { printf(format, s); }",
            "literal",
        ),
    ];
    child("always").run(|| {
        for (fault, words) in faults {
            let source = format!("kernel void good(global int *o) {{ *o = 1; }} {fault}");
            let failure = Session::new().try_build(source, "").expect_err("the build must fail");
            assert!(failure.log.contains(words), "{}", failure.log);
        }
    });
}

#[test]
fn a_binary_with_deferred_kernels_runs_under_any_setting() {
    let file = tree().cache.with_file_name("deferred.bin");
    child("always").run(|| {
        fs::write(&file, Session::new().build(COUNTER, "-cl-std=CL3.0").binary()).unwrap();
    });
    let load = || {
        let session = Session::new();
        count(&session, &session.program_from_binary(&fs::read(&file).unwrap()).unwrap().build(""));
    };
    assert_made(&child("off").run(load).stderr, &[]);
    assert_made(&child("large").run(load).stderr, &["add", "twice"]);
}

#[test]
fn a_binary_finds_the_code_that_its_source_left_in_the_cache() {
    let file = tree().cache.with_file_name("shared.bin");
    child("always").run(|| {
        let session = Session::new();
        let program = session.build(COUNTER, "-cl-std=CL3.0 -w -DUNUSED -I . -cl-mad-enable");
        count(&session, &program);
        fs::write(&file, program.binary()).unwrap();
    });
    let loaded = child("always").run(|| {
        let session = Session::new();
        count(&session, &session.program_from_binary(&fs::read(&file).unwrap()).unwrap().build(""));
    });
    assert_made(&loaded.stderr, &[]);
}

#[test]
fn a_compiler_that_crashes_fails_one_launch_with_the_reason() {
    let [script, trigger] = ["crashing", "crashing.now"].map(|it| tree().cache.with_file_name(it));
    if Child::is_parent() {
        let text = "#!/bin/sh\nif rm \"$0.now\" 2>/dev/null; then exit 1; fi\nexec \"$REAL\"\n";
        fs::write(&script, text).unwrap();
        fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    }
    let child = || child("always").env("SORREL_COMPILER", &script).env("REAL", &tree().compiler);
    // The second child finds the program in the cache, and so has no compiler yet.
    child().run(|| _ = Session::new().build(COUNTER, "-cl-std=CL3.0"));
    child().run(|| {
        let session = Session::new();
        let kernel = session.build(COUNTER, "-cl-std=CL3.0").kernel("add");
        let out = session.zeros::<u32>(1);
        kernel.set(0, &out);
        fs::write(&trigger, "").unwrap();
        assert_eq!(session.enqueue(&kernel, 1), cl::CL_OUT_OF_RESOURCES);
        assert!(session.take_messages().concat().contains("'add' could not be compiled"));
        assert_eq!(run(&session, &kernel), 6);
    });
}

#[test]
fn a_cached_bundle_that_does_not_load_is_built_again() {
    let body = || {
        let session = Session::new();
        assert_eq!(run(&session, &session.build(COUNTER, "-cl-std=CL3.0").kernel("add")), 6);
    };
    child("always").run(body);
    if Child::is_parent() {
        let folder = tree().cache.with_file_name(std::thread::current().name().unwrap());
        let files = fs::read_dir(folder).unwrap().map(|file| file.unwrap().path());
        assert_eq!(files.filter(|file| spoil_code(file, b"add.entry").is_some()).count(), 1);
    }
    for starts in [1, 0] {
        let log = child("always").run(body).stderr;
        assert!(!Child::is_parent() || compiler_starts(&log) == starts, "{log}");
    }
}

/// If an entry of the cache has this symbol, damages its object file and mends its checksum.
fn spoil_code(entry: &Path, symbol: &[u8]) -> Option<()> {
    let key = blake3::Hash::from_hex(entry.file_stem()?.as_encoded_bytes()).ok()?;
    let mut bytes = fs::read(entry).unwrap().split_off(blake3::OUT_LEN);
    let find = |part: &[u8]| bytes.windows(part.len()).position(|it| it == part);
    let start = find(symbol).and(find(b"\x7fELF"))?;
    bytes[start] = 0;
    let checksum = blake3::keyed_hash(key.as_bytes(), &bytes);
    fs::write(entry, [&checksum.as_bytes()[..], &bytes].concat()).ok()
}

#[test]
fn the_largest_group_needs_no_code_unless_private_memory_may_limit_it() {
    let source =
        "uint sum(global uint *o) { uint a[1 << 18]; a[*o] = 1; barrier(0); return a[o[1]]; }
        kernel void heavy(global uint *o) { *o = sum(o); }
        kernel void light(global uint *o) { barrier(0); atomic_inc(o); }";
    let largest = |kernel: &Kernel| group_info(kernel, cl::CL_KERNEL_WORK_GROUP_SIZE)[0];
    let ask = || {
        let program = Session::new().build(source, "");
        assert!(largest(&program.kernel("heavy")) <= 1024);
        assert_eq!(largest(&program.kernel("light")), 4096);
    };
    assert_made(&child("always").run(ask).stderr, &["heavy"]);
    child("off").run(ask);
}

/// An image of 32 pixels in which every byte is 1.
pub fn image_of_ones(
    session: &Session,
    image_channel_order: u32,
    image_channel_data_type: u32,
) -> Buffer<u8> {
    let format = cl::cl_image_format { image_channel_order, image_channel_data_type };
    let mut pixels = [1u8; 32 * 16];
    // SAFETY: zeros are a valid description, and there are enough pixels for any format.
    let image = create(|e| unsafe {
        let shape = cl::cl_image_desc {
            image_type: cl::CL_MEM_OBJECT_IMAGE1D,
            image_width: 32,
            ..std::mem::zeroed()
        };
        let (flags, data) = (cl::CL_MEM_COPY_HOST_PTR, pixels.as_mut_ptr().cast());
        cl::clCreateImage(session.context, flags, &format, &shape, data, e)
    });
    Buffer::adopt(image, 0)
}

/// Code for one format never writes to `out`, and that must not be taken to hold for the others.
#[test]
fn a_kernel_with_images_gets_code_for_a_few_formats_and_then_for_all() {
    let source = "kernel void k(read_only image1d_t image, global uint *out) {
        uint4 pixel = read_imageui(image, 0);
        if (get_image_channel_data_type(image) != CLK_UNSIGNED_INT8) *out = pixel.x + pixel.y;
    }";
    let formats = [
        (cl::CL_R, cl::CL_UNSIGNED_INT8, 0),
        (cl::CL_R, cl::CL_UNSIGNED_INT16, 0x101),
        (cl::CL_R, cl::CL_UNSIGNED_INT8, 0),
        (cl::CL_RGBA, cl::CL_UNSIGNED_INT16, 0x202),
        (cl::CL_R, cl::CL_UNSIGNED_INT32, 0x0101_0101),
        (cl::CL_RGBA, cl::CL_UNSIGNED_INT32, 0x0202_0202),
    ];
    let output = child("always").run(|| {
        let session = Session::new();
        let kernel = session.build(source, "").kernel("k");
        for (order, ty, expected) in formats {
            let out = session.zeros::<u32>(1);
            session.run(&kernel, 1, &[&image_of_ones(&session, order, ty), &out]);
            assert_eq!(session.read(&out), [expected]);
        }
    });
    assert_made(&output.stderr, &["k"; 4]);
}

#[test]
fn a_query_before_the_images_are_set_guesses_their_formats() {
    let kernel = |name| {
        format!(
            "kernel void {name}(read_only image1d_t image, global uint *out) {{
                *out = read_imageui(image, 0).x;
            }}"
        )
    };
    let source = ["first", "same", "other"].map(kernel).concat();
    let output = child("large").run(|| {
        let session = Session::new();
        let program = session.build(&source, "");
        let (byte, short) = ((cl::CL_UNSIGNED_INT8, 1), (cl::CL_UNSIGNED_INT16, 0x101));
        for (name, (ty, expected)) in [("first", byte), ("same", byte), ("other", short)] {
            let (kernel, out) = (program.kernel(name), session.zeros::<u32>(1));
            let multiple = || group_info(&kernel, cl::CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
            let early = (name != "first").then(multiple);
            session.run(&kernel, 1, &[&image_of_ones(&session, cl::CL_R, ty), &out]);
            assert_eq!(session.read(&out), [expected]);
            assert!(early.is_none_or(|early| early == multiple()));
        }
    });
    assert_made(&output.stderr, &["first", "other", "other", "same"]);
}
