//! Listing, and drivers that are missing or that fail.

use crate::device::{devices, fill};
use crate::support::{incrementer, launch, output};
use crate::{on, prefix};
use sorrel_libvulkan::{Freshness, Gpu, MemoryClass, survey};
use sorrel_tests::cl::{
    CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_NAME, CL_DEVICE_TYPE, CL_DEVICE_TYPE_ALL,
    CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
    CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES,
    cl_device_type, clCreateBuffer, clEnqueueMapBuffer, clEnqueueReadBuffer, clGetDeviceInfo,
};
use sorrel_tests::{Buffer, Child, Session, check, device_info, scratch_folder, tree};
use std::ffi::CStr;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

fn kinds() -> Vec<cl_device_type> {
    let kind = |device| info!(query, clGetDeviceInfo(device, CL_DEVICE_TYPE));
    devices(CL_DEVICE_TYPE_ALL).into_iter().map(kind).collect()
}

fn has_loaded(library: &str) -> bool {
    fs::read_to_string("/proc/self/maps").unwrap().contains(library)
}

fn shared_library(folder: &Path, name: &str, source: &str) {
    fs::write(folder.join("source.c"), source).unwrap();
    let arguments = ["-shared", "-fPIC", "source.c", "-ldl", "-o", name];
    assert!(Command::new("cc").current_dir(folder).args(arguments).status().unwrap().success());
}

/// Runs `body` on a card that `loader.c` watches.
fn with_own_loader(body: impl FnOnce()) {
    let (folder, libraries) =
        (Child::is_parent().then(scratch_folder), prefix().unwrap().join("lib"));
    let mut variables = vec!["SORREL_VULKAN_HIDE=unified-memory".to_owned()];
    if let Some(folder) = folder.as_ref().map(|it| it.path()) {
        let real = libraries.join("libvulkan.so.1");
        let source = format!("#define REAL_LOADER {real:?}\n{}", include_str!("loader.c"));
        shared_library(folder, "libvulkan.so.1", &source);
        variables.push(format!("LD_LIBRARY_PATH={}:{}", folder.display(), libraries.display()));
    }
    on("lavapipe", &variables).run(body);
}

fn loader_variable(name: &CStr) -> &'static AtomicI32 {
    // SAFETY: `loader.c` defines the name as an `int`, and the library is never closed.
    unsafe {
        let address =
            libc::dlsym(libc::dlopen(c"libvulkan.so.1".as_ptr(), libc::RTLD_NOW), name.as_ptr());
        address.cast::<AtomicI32>().as_ref().expect("the loader is the test's own")
    }
}

/// Nothing else would tell if the layer had failed to load.
pub fn the_validation_layer_stops_a_faulty_program() {
    let compiler = format!("SORREL_COMPILER={}", tree().compiler.display());
    let output = on("lavapipe", &[compiler]).output(|| {
        let gpu = Gpu::open(&survey(Path::new("/"), Freshness::Cached).adapters[0]).unwrap();
        drop(gpu.allocate(MemoryClass::Device, 0));
    });
    assert!(output.status.code().is_none(), "{output:?}");
    assert!((output.stdout + &output.stderr).contains("VUID-VkBufferCreateInfo-size-00912"));
}

pub fn a_software_device_is_listed_only_on_request() {
    let (cpu, gpu) = (CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU);
    let lists: [(_, &[_]); 3] = [("cpu", &[cpu]), ("vulkan", &[gpu]), ("Vulkan, cpu", &[cpu, gpu])];
    for (list, listed) in lists {
        on("lavapipe", &[format!("SORREL_DEVICES={list}")]).run(|| assert_eq!(kinds(), listed));
    }
    on("lavapipe", &["SORREL_DEVICES=all".into()]).run(|| {
        for device in devices(gpu) {
            assert!(
                !info!(query_text, clGetDeviceInfo(device, CL_DEVICE_NAME)).contains("llvmpipe")
            );
        }
    });
}

pub fn listing_loads_no_driver_and_is_cached() {
    let cache = Child::is_parent().then(scratch_folder);
    let variables = cache.iter().map(|it| format!("SORREL_CACHE_DIR={}", it.path().display()));
    let variables: Vec<_> = variables.chain(["SORREL_LOG=1".into()]).collect();
    let cpu_alone =
        on("lavapipe", &variables).run(|| assert_eq!(devices(CL_DEVICE_TYPE_CPU).len(), 1));
    let list = || assert!(devices(CL_DEVICE_TYPE_GPU).len() == 1 && !has_loaded("libvulkan"));
    let [first, second] = [(); 2].map(|()| on("lavapipe", &variables).run(list));
    let has_probed = [cpu_alone, first, second].map(|output| output.stderr.contains("probing"));
    assert_eq!(has_probed, [false, true, false]);
}

pub fn a_crashing_driver_leaves_the_others_listed() {
    let folder = Child::is_parent().then(scratch_folder);
    let mut variables = vec!["SORREL_LOG=1".to_owned()];
    if let Some(folder) = folder.as_ref().map(|it| it.path()) {
        let source = "__attribute__((constructor)) static void start(void) { __builtin_trap(); }";
        shared_library(folder, "crash.so", source);
        let manifest = r#"{"file_format_version": "1.0.0",
            "ICD": {"library_path": "./crash.so", "api_version": "1.3.0"}}"#;
        fs::write(folder.join("crash.json"), manifest).unwrap();
        let sound = prefix().unwrap().join("conda/share/vulkan/icd.d");
        variables.push(format!("VK_DRIVER_FILES={}:{}", folder.display(), sound.display()));
    }
    let output = on("lavapipe", &variables).run(|| {
        assert_eq!(kinds(), [CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU]);
        let session = Session::new();
        let buffer = session.zeros::<u8>(3);
        check(fill(&session, buffer.raw, &[5], 1, 2));
        assert_eq!(session.read(&buffer), [0, 5, 5]);
    });
    assert!(output.stderr.contains("crash.json: the driver could not be probed"), "{output:?}");
    assert!(output.stderr.contains("SIGILL"), "{output:?}");
}

pub fn a_missing_driver_leaves_the_cpu_listed() {
    let variables = ["SORREL_LOG=1", "VK_DRIVER_FILES=/nowhere.json"].map(String::from);
    let output = on("lavapipe", &variables).run(|| assert_eq!(kinds(), [CL_DEVICE_TYPE_CPU]));
    assert!(output.stderr.contains("no Vulkan driver is installed"), "{output:?}");
}

pub fn an_unknown_kernel_starts_with_a_small_slice() {
    with_own_loader(|| {
        let session = Session::new();
        let items = device_info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS) as usize * 256 * 20;
        let buffer = session.zeros(items);
        check(fill(&session, buffer.raw, &[0], 0, 4 * items));
        let kernel = incrementer(&session, &buffer);
        session.finish();
        loader_variable(c"submissions").store(0, SeqCst);
        check(launch(session.queue, &kernel, items).wait());
        assert!(loader_variable(c"submissions").load(SeqCst) >= 3);
        assert!(session.read(&buffer) == vec![1; items]);
    });
}

/// A long pattern is spread by copies, which no shader makes at this alignment.
pub fn a_long_fill_or_copy_is_cut_for_the_watchdog() {
    with_own_loader(|| {
        let (session, bytes) = (Session::new(), 300 << 20);
        let raw = new!(clCreateBuffer(session.context, 0, bytes, null_mut()));
        let _buffer = Buffer::<u8>::adopt(raw, bytes);
        check(fill(&session, raw, &[0], 0, 4));
        for pattern in [&[1, 2, 3, 4][..], &[5, 6, 7, 8, 9, 10, 11, 12]] {
            session.finish();
            loader_variable(c"submissions").store(0, SeqCst);
            check(fill(&session, raw, pattern, 8, bytes - 8));
            session.finish();
            assert!(loader_variable(c"submissions").load(SeqCst) >= 2);
            for start in [(128 << 20) - 8, (256 << 20) - 8, bytes - 16] {
                let mut got = [0u8; 16];
                enqueue!(clEnqueueReadBuffer(session.queue, raw, 1, start, 16, output(&mut got)));
                assert_eq!(got[..], pattern.repeat(16 / pattern.len()));
            }
        }
    });
}

pub fn a_lost_device_fails_its_commands_with_a_sentence() {
    with_own_loader(|| {
        let session = Session::new();
        let buffer = session.zeros(4);
        let kernel = incrementer(&session, &buffer);
        check(launch(session.queue, &kernel, 4).wait());
        loader_variable(c"is_lost").store(1, SeqCst);
        let status = launch(session.queue, &kernel, 4).wait();
        assert_eq!(status, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        let told = session.take_messages().concat();
        assert!(
            told.contains("kernel 'increment' failed") && told.contains("DEVICE_LOST"),
            "{told}"
        );
        assert_eq!(session.enqueue(&kernel, 4), CL_OUT_OF_RESOURCES);
        assert!(session.take_messages().concat().contains("the GPU is lost to this process"));
    });
}

pub fn a_reset_that_no_wait_reports_fails_the_command_that_it_ended() {
    with_own_loader(|| {
        let session = Session::new();
        let buffer = session.zeros(4);
        let kernel = incrementer(&session, &buffer);
        check(launch(session.queue, &kernel, 4).wait());
        loader_variable(c"hangs").store(1, SeqCst);
        let status = launch(session.queue, &kernel, 4).wait();
        assert_eq!(status, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        assert!(session.take_messages().concat().contains("watchdog"));
    });
}

pub fn running_out_of_memory_is_survived() {
    with_own_loader(|| {
        let (session, bytes) = (Session::new(), 20 << 20);
        let raw = new!(clCreateBuffer(session.context, 0, bytes, null_mut()));
        let buffer = Buffer::<u8>::adopt(raw, bytes);
        loader_variable(c"is_full").store(1, SeqCst);
        assert_eq!(fill(&session, raw, &[1], 0, bytes), CL_MEM_OBJECT_ALLOCATION_FAILURE);
        assert!(session.take_messages().concat().contains("no room for 20971520 more bytes"));
        loader_variable(c"is_full").store(0, SeqCst);
        check(fill(&session, raw, &[1], 0, bytes));
        assert!(session.read(&buffer) == vec![1; bytes]);
    });
}

pub fn mapped_buffers_leave_room_for_staging() {
    with_own_loader(|| {
        loader_variable(c"heap_bytes").store(32 << 20, SeqCst);
        let (session, values) = (Session::new(), vec![7u8; 1 << 20]);
        let (queue, buffer, bytes) = (session.queue, session.zeros::<u8>(values.len()), 64 << 10);
        check(fill(&session, buffer.raw, &[7], 0, values.len()));
        session.finish();
        let mapped = |_| {
            let raw =
                new!(clCreateBuffer(session.context, CL_MEM_ALLOC_HOST_PTR, bytes, null_mut()));
            new!(clEnqueueMapBuffer(queue, raw, 1, CL_MAP_WRITE, 0, bytes, 0, null(), null_mut()));
            Buffer::<u8>::adopt(raw, bytes)
        };
        let _more_than_the_heap: Vec<_> = (0..600).map(mapped).collect();
        assert!(session.read(&buffer) == values);
    });
}
