//! What can be known of the NVIDIA device without a GPU.

use crate::ramp;
use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::{Goal, Input, Job, Listing, Output, SourceFile};
use sorrel_protocol::target::Target;
use sorrel_tests::{
    Buffer, Child, Program, Session, check, cl, create, platform, query_text, tree,
};
use sorrel_toolchain::options::{self, Stage};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::{null, null_mut};

/// A child whose libraries from NVIDIA are made of this C code.
fn with_driver(name: &str, code: &str) -> Child {
    let folder = tree().cache.with_file_name(name);
    if Child::is_parent() && fs::create_dir(&folder).is_ok() {
        std::os::unix::fs::symlink("libcuda.so.1", folder.join("libnvidia-ptxjitcompiler.so.1"))
            .unwrap();
        fs::write(folder.join("driver.c"), code).unwrap();
        let arguments = ["-shared", "-fPIC", "-w", "-o", "libcuda.so.1", "driver.c"];
        assert!(
            Command::new("cc").args(arguments).current_dir(&folder).status().unwrap().success()
        );
    }
    Child::new()
        .env("LD_LIBRARY_PATH", folder)
        .env("SORREL_LOG", "1")
        .env("SORREL_TEST_DEVICE", "cpu")
}

/// `code`, and each function that it lacks as one that fails with status 100.
fn completed(code: &str) -> String {
    let bindings = include_str!("../../../libcuda/src/lib.rs").split("= c\"").skip(1);
    let starts = bindings.map(|rest| format!("int {}(", rest.split('"').next().unwrap()));
    let missing = starts.filter(|start| !code.contains(start));
    missing.fold(code.to_owned(), |all, start| all + "\n" + &start + ") { return 100; }")
}

/// A driver that tells its version, and fails in every other call.
fn failing_driver(version: u32) -> String {
    completed(&format!("int cuDriverGetVersion(int *v) {{ *v = {version}; return 0; }}"))
}

#[test]
fn a_broken_or_old_driver_leaves_the_cpu_and_a_reason() {
    let drivers = [
        ("partial", "int cuInit() { return 0; }".to_owned(), "lacks"),
        ("old", failing_driver(10_020), "too old: it has CUDA 10.2"),
        ("dead", failing_driver(12_000), "CUDA error 100"),
    ];
    for (name, code, reason) in drivers {
        let output = with_driver(name, &code).run(|| {
            let mut count = 0;
            // SAFETY: only the count is asked for.
            unsafe {
                cl::clGetDeviceIDs(platform(), cl::CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count)
            };
            assert_eq!(count, 1);
        });
        assert!(!Child::is_parent() || output.stderr.contains(reason), "{}", output.stderr);
    }
}

#[test]
fn a_program_that_asks_for_the_cpu_never_loads_the_driver() {
    let trap = "__attribute__((constructor)) void loaded(void) { __builtin_trap(); }";
    with_driver("trap", trap).run(|| ramp(3));
}

pub fn with_several_gpus(name: &str) -> Child {
    with_driver(name, &completed(include_str!("mock_cuda.c")))
}

pub fn devices(kind: cl::cl_device_type) -> Vec<cl::cl_device_id> {
    let (mut devices, mut count) = ([null_mut(); 8], 0);
    // SAFETY: there is room for eight devices.
    check(unsafe { cl::clGetDeviceIDs(platform(), kind, 8, devices.as_mut_ptr(), &mut count) });
    devices[..count as usize].to_vec()
}

#[test]
fn several_gpus_come_before_the_cpu_and_an_old_one_is_left_out() {
    let output = with_several_gpus("listed").run(|| {
        let name = |&device: &cl::cl_device_id| {
            // SAFETY: `query_text` passes a buffer of the size that it states.
            query_text(|size, text, used| unsafe {
                cl::clGetDeviceInfo(device, cl::CL_DEVICE_NAME, size, text, used)
            })
        };
        let [gpus, cpus] = [cl::CL_DEVICE_TYPE_GPU, cl::CL_DEVICE_TYPE_CPU].map(devices);
        assert_eq!(gpus.iter().map(name).collect::<Vec<_>>(), ["First Mock", "Last Mock"]);
        assert_eq!(devices(cl::CL_DEVICE_TYPE_ALL), [gpus[0], gpus[1], cpus[0]]);
        assert_eq!(devices(cl::CL_DEVICE_TYPE_DEFAULT), [gpus[0]]);
    });
    assert!(output.stderr.contains("Old Mock is sm_37, and Sorrel needs sm_50"), "{output:?}");
}

#[test]
fn a_gpu_answers_as_nvidias_own_driver_does_and_the_cpu_does_not() {
    with_several_gpus("identity").run(|| {
        let words = |device, name| {
            let (mut words, mut bytes) = ([0u32; 4], 0);
            // SAFETY: there is room for 16 bytes.
            let status = unsafe {
                cl::clGetDeviceInfo(device, name, 16, words.as_mut_ptr().cast(), &mut bytes)
            };
            (status == cl::CL_SUCCESS).then(|| words[..bytes / 4].to_vec())
        };
        let text = |device, name| {
            // SAFETY: `query_text` passes a buffer of the size that it states.
            query_text(|size, text, used| unsafe {
                cl::clGetDeviceInfo(device, name, size, text, used)
            })
        };
        let [_, gpu, cpu] = devices(cl::CL_DEVICE_TYPE_ALL)[..] else { panic!("there are three") };
        assert_eq!(text(gpu, cl::CL_DEVICE_VENDOR), "NVIDIA Corporation");
        let queries = cl::CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV..=cl::CL_DEVICE_PCI_SLOT_ID_NV + 1;
        let answers: Vec<u32> =
            queries.clone().flat_map(|name| words(gpu, name).unwrap()).collect();
        assert_eq!(answers, [6, 1, 1024, 32, 1, 0, 0, 3, 0x42, 5 << 3, 2]);
        assert_eq!(words(gpu, cl::CL_DEVICE_LOCAL_MEM_SIZE), Some(vec![1024 - 128, 0]));
        assert_eq!(words(gpu, cl::CL_DEVICE_PCI_BUS_INFO_KHR), Some(vec![2, 0x42, 5, 0]));
        assert!(
            queries.chain([cl::CL_DEVICE_PCI_BUS_INFO_KHR]).all(|name| words(cpu, name).is_none())
        );
        for name in ["cl_nv_device_attribute_query", "cl_khr_pci_bus_info"] {
            let listed = [gpu, cpu].map(|it| text(it, cl::CL_DEVICE_EXTENSIONS).contains(name));
            assert_eq!(listed, [true, false]);
        }
    });
}

#[test]
fn nvidias_build_options_reach_its_compiler() {
    with_several_gpus("options").env("SORREL_TEST_DEVICE", "gpu").run(|| {
        let log = |options| Session::new().build("kernel void k() {}", options).log();
        assert_eq!(log("-cl-nv-maxrregcount=40"), "");
        assert_eq!(log("-cl-nv-verbose"), "--gpu-name=sm_90\n--opt-level=3\n--verbose\n");
        assert_eq!(
            log("-cl-nv-verbose -cl-nv-maxrregcount 40 -cl-nv-opt-level=1"),
            "--gpu-name=sm_90\n--opt-level=1\n--maxrregcount=40\n--verbose\n"
        );
    });
}

/// A value starts on one GPU, is copied on the other, grows on the CPU, and is read on the first.
fn pass_a_buffer_around() -> [u32; 4] {
    let all = devices(cl::CL_DEVICE_TYPE_ALL);
    let source =
        c"kernel void grow(global uint *all) { all[get_global_id(0)] += get_global_id(0); }";
    let (mut seen, mut copied) = ([0u32; 4], null_mut());
    // SAFETY: each pointer is null or to a local of the size stated, and the read blocks.
    unsafe {
        let context = create(|e| cl::clCreateContext(null(), 3, all.as_ptr(), None, null_mut(), e));
        let [first, last, cpu] = [0, 1, 2].map(|index| {
            create(|e| cl::clCreateCommandQueueWithProperties(context, all[index], null(), e))
        });
        let raw = create(|e| cl::clCreateBuffer(context, 0, 16, null_mut(), e));
        let buffer = Buffer::<u32>::adopt(raw, 4);
        let program =
            create(|e| cl::clCreateProgramWithSource(context, 1, &source.as_ptr(), null(), e));
        let kernel = Program { raw: program, device: all[2] }.build("").kernel("grow");
        check(kernel.set(0, &buffer));

        for (offset, value) in [(0, 10u32), (4, 20)] {
            let value = (&raw const value).cast();
            check(cl::clEnqueueFillBuffer(first, raw, value, 4, offset, 4, 0, null(), null_mut()));
        }
        check(cl::clFinish(first));
        check(cl::clEnqueueCopyBuffer(last, raw, raw, 0, 8, 8, 0, null(), &mut copied));
        let (k, mut grown) = (kernel.raw, null_mut());
        check(cl::clEnqueueNDRangeKernel(cpu, k, 1, null(), &4, null(), 1, &copied, &mut grown));
        let place = seen.as_mut_ptr().cast();
        check(cl::clEnqueueReadBuffer(first, raw, 1, 0, 16, place, 1, &grown, null_mut()));

        [copied, grown].into_iter().for_each(|event| check(cl::clReleaseEvent(event)));
        [first, last, cpu].into_iter().for_each(|queue| check(cl::clReleaseCommandQueue(queue)));
        check(cl::clReleaseContext(context));
    }
    seen
}

#[test]
fn a_buffer_moves_between_two_gpus_and_the_cpu_under_their_own_contexts() {
    let output =
        with_several_gpus("moved").run(|| assert_eq!(pass_a_buffer_around(), [10, 21, 12, 23]));
    let copies = output.stderr.lines().filter_map(|line| line.strip_prefix("copy: "));
    let expected = [
        "First Mock > host",
        "host > Last Mock",
        "Last Mock > Last Mock",
        "Last Mock > host",
        "host > First Mock",
        "First Mock > host",
    ];
    assert_eq!(copies.collect::<Vec<_>>(), expected);
}

fn kernel_cases(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| kernel_cases(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().is_some_and(|it| it == "cl").then(|| path.into()))
        }
    }
}

pub fn ptx(source: &str, sm: u32) -> Option<String> {
    let output = compile(source, sm)?;
    assert!(output.product.is_some(), "{}\n{source}", output.log);
    output.listing
}

/// `None` if the source needs what the GPU lacks.
fn compile(source: &str, sm: u32) -> Option<Output> {
    let setting =
        |name: &str| source.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("");
    let target = Target::cuda(sm, String::new());
    if !setting("//! needs ").split_whitespace().all(|name| target.features.has(name)) {
        return None;
    }
    let options = options::parse(setting("//! options "), Stage::Build).unwrap().options;
    let text = SourceFile { name: "case.cl".into(), bytes: source.into() };
    let job = Job::new(
        vec![Input::Source { text, headers: Vec::new() }],
        options,
        target,
        Goal::Executable,
    );
    Some(sorrel_toolchain::build(&Job { listing: Some(Listing::Assembly), ..job }))
}

pub fn assemble(ptx: &str, sm: u32, name: &str) {
    let file = tree().cache.with_file_name(format!("{}.ptx", std::process::id()));
    fs::write(&file, ptx).unwrap();
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["-O0", "-w", &format!("-arch=sm_{sm}"), "-o"]).arg(file.with_extension("cubin"));
    let output = ptxas.arg(&file).output().expect("ptxas is on PATH: `./dev test` puts it there");
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
}

pub fn compiling_child() -> Child {
    Child::new().env("SORREL_COMPILER", &tree().compiler).env("SORREL_CACHE_SIZE", "0")
}

#[test]
fn every_kernel_case_becomes_ptx_that_assembles() {
    compiling_child().run(|| {
        let mut cases =
            kernel_cases(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/cases"));
        cases.sort();
        assert!(!cases.is_empty());
        for (case, sm) in cases.iter().zip([50, 70, 90, 61].into_iter().cycle()) {
            let Some(ptx) = ptx(&fs::read_to_string(case).unwrap(), sm) else { continue };
            assemble(&ptx, sm, &case.to_string_lossy());
        }
    });
}

#[test]
fn code_that_stands_in_for_the_general_code_takes_its_largest_group() {
    let child = with_several_gpus("stand-in").env("SORREL_TEST_DEVICE", "gpu");
    let output = child.env("MOCK_DRIVER", "13").run(|| {
        let session = Session::new();
        let source =
            "kernel void k(image1d_t in, global float4 *out) { *out = read_imagef(in, 0); }";
        let format = cl::cl_image_format {
            image_channel_order: cl::CL_RGB,
            image_channel_data_type: cl::CL_UNORM_SHORT_565,
        };
        // SAFETY: zeros are a valid description, and both structures are locals.
        let image = unsafe {
            let (image_type, image_width) = (cl::CL_MEM_OBJECT_IMAGE1D, 4);
            let shape = cl::cl_image_desc { image_type, image_width, ..std::mem::zeroed() };
            create(|e| cl::clCreateImage(session.context, 0, &format, &shape, null_mut(), e))
        };
        let (image, out) = (Buffer::<u16>::adopt(image, 4), session.buffer(&[0f32; 4]));
        session.run(&session.build(source, "").kernel("k"), 1, &[&image, &out]);
    });
    assert!(!Child::is_parent() || output.stderr.contains("bounds: .maxntid 1024"), "{output:?}");
}

/// A second module could not tell which copy of such a variable the first one uses.
#[test]
fn a_program_with_an_over_aligned_variable_needs_no_other_code() {
    compiling_child().run(|| {
        let usual = [Assumption::SmallIds, Assumption::AlignedPointers, Assumption::NoUnusualImages];
        for (alignment, assumed) in [(512, &[][..]), (256, &usual)] {
            let source = format!(
                "//! options -cl-std=CL2.0
                global int place __attribute__((aligned({alignment}))) = 1;
                kernel void k(image1d_t in, global float4 *out) {{ *out = read_imagef(in, place); }}"
            );
            let output = compile(&source, 90).unwrap();
            let executable = output.product.as_ref().unwrap().executable.as_ref().unwrap();
            assert_eq!(executable.kernels[0].assumptions, assumed);
            // The step of a channel of ten bits.
            let step = (1.0f32 / 1023.0).to_bits().to_string();
            assert_eq!(output.listing.unwrap().contains(&step), assumed.is_empty(), "{alignment}");
        }
    });
}

#[test]
fn the_ptx_uses_what_the_hardware_has() {
    let source = "//! options -cl-std=CL3.0
        float first(const float *any) { return *any; }
        kernel __attribute__((reqd_work_group_size(64, 2, 1)))
        void k(global const float4 *restrict in, global float *out, volatile global int *count) {
            local float tile[64];
            size_t i = get_local_id(0);
            tile[i] = dot(in[i], 1.0f) / native_exp(out[i]);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = sub_group_reduce_add(first(tile + 63 - i));
            atomic_inc(count);
            global ulong *limbs = (global ulong *)out + 2 * i;
            ulong low = limbs[0] + i;
            limbs[0] = low;
            limbs[1] = mul_hi(limbs[1], low) + (low < i);
        }";
    compiling_child().run(|| {
        let ptx = ptx(source, 90).unwrap();
        for wanted in [
            "ld.global.nc.v",
            "ld.shared",
            "shfl.sync",
            ".maxntid 128",
            "div.full",
            "ex2.approx",
            "red.global.add",
            "mul.hi.u64",
            "add.cc",
        ] {
            assert!(ptx.contains(wanted), "no {wanted} in\n{ptx}");
        }
        assert!(!ptx.contains(".local"), "{ptx}");
    });
}

#[test]
fn only_a_loop_that_loads_behind_its_stores_assumes_disjoint_buffers() {
    compiling_child().run(|| {
        for (body, assumes) in [
            ("for (int i = 0; i < n; i++) *out += in[i];", true),
            ("*out += in[n];", false),
            ("for (int i = 1; i < n; i++) out[i] += out[i / 2];", false),
            ("for (int i = 0; i < n; i++) *out += *(global long *)in[i];", false),
        ] {
            let source =
                format!("kernel void k(global long *in, global long *out, int n) {{ {body} }}");
            let output = compile(&source, 90).unwrap();
            let kernels = output.product.unwrap().executable.unwrap().kernels;
            assert_eq!(
                kernels[0].assumptions.contains(&Assumption::DisjointBuffers),
                assumes,
                "{body}"
            );
            assert_eq!(output.listing.unwrap().contains("ld.global.nc"), assumes, "{body}");
        }
    });
}

#[test]
fn halves_and_bytes_use_the_packed_instructions() {
    let source = "//! options -cl-std=CL3.0
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half2 *pairs, global half *single, global int *sum) {
            pairs[0] = mad(pairs[1], pairs[2], pairs[3] * pairs[4] + pairs[5]);
            single[0] = mad(single[1], single[2], single[3]);
            *sum = dot(as_char4(sum[1]), as_uchar4(sum[2]));
        }";
    compiling_child().run(|| {
        let ptx = ptx(source, 90).unwrap();
        let counts =
            ["fma.rn.f16x2", "fma.rn.f16 ", "dp4a.s32.u32"].map(|it| ptx.matches(it).count());
        assert_eq!(counts, [2, 1, 1], "{ptx}");
    });
}

#[test]
fn a_filter_loads_its_weights_in_fours_and_a_fence_stays_local() {
    let source =
        "kernel void k(global const float *in, constant float *weights, global float *out) {
            uint x = get_global_id(0);
            float sum = 0;
            for (uint i = 0; i < 100; i++) sum += in[x + i] * weights[i];
            mem_fence(CLK_LOCAL_MEM_FENCE);
            out[x] = sum;
        }";
    compiling_child().run(|| {
        let ptx = ptx(source, 90).unwrap();
        assert_eq!(ptx.matches("ld.global.nc.v4").count(), 25, "{ptx}");
        assert!(ptx.contains("+396]") && !ptx.contains("\tfence"), "{ptx}");
        let rolled = self::ptx(&source.replace("for", "_Pragma(\"nounroll\") for"), 90).unwrap();
        assert_eq!(rolled.matches("fma.rn").count(), 1, "{rolled}");
    });
}

#[test]
fn kernels_in_nvidias_dialect_become_the_ptx_that_they_count_on() {
    compiling_child().run(|| {
        let source =
            format!("//! options -cl-std=CL3.0 -Werror\n{}", include_str!("../gpu/dialect.cl"));
        let ptx = ptx(&source, 90).unwrap();
        assemble(&ptx, 90, "dialect.cl");
        let kernel = |name: &str| ptx.split(".entry ").find(|it| it.starts_with(name)).unwrap();
        let (before, after) = kernel("carry").split_once("add.cc.u32").unwrap();
        assert!(!before.contains("addc") && after.contains("addc.u32"), "{ptx}");
        let (_, after) = kernel("memory_and_lanes").split_once("bar.sync 0;").unwrap();
        assert!(after.contains("ld.global"), "{ptx}");
        // The first store, and one for each of the three steps.
        assert_eq!(kernel("lock_step").matches("st.shared").count(), 4, "{ptx}");
        let helper = ptx.split("\n}\n").find(|it| it.contains(".func _sum_eight")).unwrap();
        assert_eq!(helper.matches("\tst.").count(), 3, "{ptx}");
        // Three in the loop, and those for the remainder.
        assert!(matches!(kernel("by_three").matches("sad.u32").count(), 4 | 5), "{ptx}");
    });
}

#[test]
fn an_operand_of_inline_ptx_must_fit_its_register() {
    compiling_child().run(|| {
        for (ty, operands, fits) in [
            ("uchar4", r#": "+r"(*p)"#, true),
            ("ulong", r#": "=&l"(*p) : "r"(p[1])"#, true),
            ("ulong", r#": "=r"(*p)"#, false),
            ("uint", r#": "=r"(*p), "=h"(p[1])"#, false),
            ("uint2", r#": "=l"(*p)"#, false),
            ("float2", r#":: "l"(*p)"#, false),
        ] {
            let source = format!(r#"kernel void k(global {ty} *p) {{ asm("// %0" {operands}); }}"#);
            let output = compile(&source, 90).unwrap();
            let is_refused = output.log.contains("case.cl:1: an operand of inline PTX");
            assert_eq!((output.product.is_some(), is_refused), (fits, !fits), "{source}");
        }
    });
}

#[test]
fn null_is_never_converted_to_local_or_private_memory() {
    let source = "//! options -cl-std=CL3.0
        kernel void k(global ulong *out, local int *tile, int has_tile, int has_row, int which) {
            int row[2] = {out[2], out[3]};
            int *shared = has_tile ? tile : 0, *own = has_row ? row : 0;
            int *any = which == 0 ? shared : which == 1 ? own : (int *)out;
            out[0] = any ? any[out[4]] : 9;
            out[1] = (ulong)any;
        }";
    compiling_child().run(|| {
        let ptx = ptx(source, 90).unwrap();
        assemble(&ptx, 90, "null");
        assert!(ptx.contains("cvta.shared") && !ptx.contains("cvta.to."), "{ptx}");
    });
}

#[test]
fn lanes_vote_only_where_they_may_part_before_a_collective() {
    let kernel = |body: &str| {
        let head =
            "kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(global int *p, int n)";
        let ptx = ptx(
            &format!("{head} {{ int x = p[get_global_id(0)]; {body}; p[get_global_id(0)] = x; }}"),
            90,
        )
        .unwrap();
        assert!(ptx.contains("shfl.sync") && !ptx.contains("activemask"), "{ptx}");
        ptx
    };
    compiling_child().run(|| {
        for body in [
            "while (atomic_xchg(p, 1)) {} x = sub_group_reduce_add(x)",
            "for (int i = get_sub_group_id(); i < n; i++) x = sub_group_reduce_add(x)",
        ] {
            let ptx = kernel(body);
            let mut shuffles = ptx.lines().filter(|line| line.contains("shfl.sync"));
            assert!(shuffles.all(|line| line.ends_with("-1;")) && !ptx.contains("vote."), "{ptx}");
        }
        assert!(kernel("if (x) x = sub_group_broadcast_first(x)").contains("vote.sync.ballot"));
    });
}

#[test]
fn before_volta_each_ordering_becomes_fences() {
    // What stands before and after the access.
    let accesses = [
        ("*x = atomic_load_explicit(p, memory_order_acquire)", "ld.volatile", [false, true]),
        ("atomic_store_explicit(p, 1, memory_order_release)", "st.volatile", [true, false]),
        ("*x = atomic_load_explicit(p, memory_order_relaxed)", "ld.volatile", [false, false]),
        ("*x = atomic_load(p)", "ld.volatile", [true, true]),
        ("*x = atomic_exchange(p, 1)", "atom.", [true, true]),
        ("atomic_compare_exchange_strong(p, x, 1)", "atom.", [true, true]),
    ];
    compiling_child().run(|| {
        for (body, access, fenced) in accesses {
            let head =
                "//! options -cl-std=CL3.0\nkernel void k(global atomic_int *p, global int *x)";
            let ptx = ptx(&format!("{head} {{ {body}; }}"), 50).unwrap();
            assemble(&ptx, 50, body);
            let sides = <[_; 2]>::from(ptx.split_once(access).unwrap());
            assert_eq!(sides.map(|side| side.contains("membar.gl")), fenced, "{ptx}");
        }
    });
}

#[test]
fn local_memory_starts_past_address_zero_before_sm_90() {
    let source = "kernel void k(global ulong *p) { local int first; *p = (ulong)&first; }";
    compiling_child().run(|| {
        let offsets = [89, 90].map(|sm| ptx(source, sm).unwrap().contains(", 128;"));
        assert_eq!(offsets, [true, false]);
    });
}

#[test]
fn odd_kernels_assemble() {
    let source = r#"typedef struct {} Empty;
        __attribute__((noinline)) void helper(global int *p) __asm__("2 odd");
        void helper(global int *p) { *p += 1; }
        kernel void only_empty(Empty nothing) {}
        kernel void digit(global int *p) __asm__("1st");
        kernel void digit(global int *p) { helper(p); }"#;
    compiling_child().run(|| assemble(&ptx(source, 90).unwrap(), 90, "odd kernels"));
}
