//! The NVIDIA device on drivers that are broken, old or mocked.

use crate::ramp;
use sorrel_tests::{
    Buffer, Child, Program, Session, check, cl, create, platform, query_text, tree,
};
use std::fs;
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
