use crate::support::{incrementer, output};
use sorrel_tests::cl::{
    CL_DEVICE_DOUBLE_FP_CONFIG, CL_DEVICE_IL_VERSION, CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED,
    CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_NUM_SUB_GROUPS, CL_DEVICE_NAME, CL_DEVICE_NOT_FOUND,
    CL_DEVICE_NUMERIC_VERSION, CL_DEVICE_PARENT_DEVICE, CL_DEVICE_PARTITION_BY_COUNTS,
    CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_FAILED, CL_DEVICE_PARTITION_MAX_SUB_DEVICES,
    CL_DEVICE_TYPE, CL_DEVICE_TYPE_CPU, CL_DEVICE_UUID_KHR, CL_DEVICE_VERSION, CL_DRIVER_UUID_KHR,
    CL_INVALID_DEVICE_PARTITION_COUNT, CL_INVALID_VALUE, CL_PLATFORM_NAME, CL_PLATFORM_VERSION,
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, CL_QUEUE_PROPERTIES_ARRAY, CL_SUCCESS,
    cl_command_queue, cl_context, cl_device_id, cl_platform_id, clCreateCommandQueueWithProperties,
    clCreateContext, clCreateSubDevices, clGetCommandQueueInfo, clGetDeviceIDs, clGetDeviceInfo,
    clGetPlatformInfo,
};
use sorrel_tests::{
    Child, Session, check, device, device_info, device_text, has_extension, in_child, platform,
    tree,
};
use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

#[test]
fn every_core_query_answers_and_refuses_too_little_room() {
    let unassigned = [0x105F];
    for name in (CL_DEVICE_TYPE..=0x1075).filter(|name| !unassigned.contains(name)) {
        let answer: Vec<u8> = info!(query_list, clGetDeviceInfo(device(), name));
        if let Some(short) = answer.len().checked_sub(1) {
            let status = call!(clGetDeviceInfo(
                device(),
                name,
                short,
                output(&mut answer.clone()),
                null_mut()
            ));
            assert_eq!(status, CL_INVALID_VALUE, "{name:#X}");
        }
    }
}

#[test]
fn the_platform_and_the_device_agree_on_name_and_version() {
    let text = |name| -> String { info!(query_text, clGetPlatformInfo(platform(), name)) };
    assert_eq!(text(CL_PLATFORM_NAME), "Sorrel");
    assert!(text(CL_PLATFORM_VERSION).starts_with("OpenCL 3.1 "));
    assert_eq!(text(CL_PLATFORM_VERSION), device_text(CL_DEVICE_VERSION));
    assert_eq!(device_info::<u32>(CL_DEVICE_NUMERIC_VERSION), 3 << 22 | 1 << 12);
    assert_eq!(device_text(CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED), "v0000-01-01-00");
}

#[test]
fn all_that_opencl_3_1_promotes_is_there() {
    let promoted = "device_uuid extended_bit_ops integer_dot_product spirv_queries \
                    subgroup_extended_types subgroup_rotate subgroup_shuffle \
                    subgroup_shuffle_relative suggested_local_work_size";
    for name in promoted.split(' ') {
        assert!(has_extension(&format!("cl_khr_{name}")), "{name}");
    }
    let versions = device_text(CL_DEVICE_IL_VERSION);
    assert!((0..=4).all(|minor| versions.contains(&format!("SPIR-V_1.{minor}"))));
    assert!(device_info::<u32>(CL_DEVICE_MAX_NUM_SUB_GROUPS) > 0);
    assert_ne!(device_info::<[u8; 16]>(CL_DEVICE_UUID_KHR), [0; 16]);
    assert!(device_info::<[u8; 16]>(CL_DRIVER_UUID_KHR).starts_with(b"Sorrel"));
}

/// The address of a function, as a loader of `cl_khr_icd` 2.0 finds it.
fn find(name: &CStr) -> usize {
    type ByName = unsafe extern "C" fn(*const c_char) -> Option<ForPlatform>;
    type ForPlatform = unsafe extern "C" fn(cl_platform_id, *const c_char) -> usize;
    let platform = platform();
    // A loader keeps this function to itself, so the test asks the library as a loader does.
    // SAFETY: the library is loaded, and these are the types of its functions.
    unsafe {
        let library = libloading::Library::new(&tree().driver).unwrap();
        let by_name = *library.get::<ByName>(b"clGetExtensionFunctionAddress").unwrap();
        by_name(c"clIcdGetFunctionAddressForPlatformKHR".as_ptr()).unwrap()(platform, name.as_ptr())
    }
}

#[test]
fn a_second_loader_finds_its_own_data_in_objects_that_the_first_has_seen() {
    type SetData = unsafe extern "C" fn(cl_platform_id, usize) -> i32;
    type List = unsafe extern "C" fn(cl_platform_id, u64, u32, *mut usize, *mut u32) -> i32;
    in_child(&[], || {
        let (platform, kind) = (platform(), device_info::<u64>(CL_DEVICE_TYPE));
        let (first, mut again) = (device(), 0);
        let [set, list] = [c"clIcdSetPlatformDispatchDataKHR", c"clGetDeviceIDs"].map(find);
        // SAFETY: these are the functions' types, and an object starts with two words.
        let data = unsafe {
            check(std::mem::transmute::<usize, SetData>(set)(platform, 0x1234_5678));
            check(std::mem::transmute::<usize, List>(list)(
                platform,
                kind,
                1,
                &mut again,
                null_mut(),
            ));
            [platform, first].map(|object| object.cast::<usize>().add(1).read())
        };
        assert_eq!((again, data), (first.addr(), [0x1234_5678; 2]));
    });
}

#[test]
fn double_compiles_only_where_it_is_advertised() {
    let source = "kernel void k(global double *out) { *out = 1; }";
    let advertised = has_extension("cl_khr_fp64");
    assert_eq!(Session::new().try_build(source, "").is_ok(), advertised);
    assert_eq!(device_info::<u64>(CL_DEVICE_DOUBLE_FP_CONFIG) != 0, advertised);
}

#[test]
fn a_loader_of_icd_2_finds_core_functions_by_name() {
    assert_ne!(find(c"clGetKernelSuggestedLocalWorkSize"), 0);
    assert_eq!(
        find(c"clGetKernelSuggestedLocalWorkSize"),
        find(c"clGetKernelSuggestedLocalWorkSizeKHR")
    );
    assert_eq!([find(c"clCreateFromEGLImageKHR"), find(c"")], [0, 0]);
}

#[test]
fn a_queue_can_be_made_through_the_extension() {
    extension!(clCreateCommandQueueWithPropertiesKHR:
        fn(cl_context, cl_device_id, *const u64, *mut i32) -> cl_command_queue);
    let session = Session::new();
    let given = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
    let queue = new!(clCreateCommandQueueWithPropertiesKHR(
        session.context,
        session.device,
        given.as_ptr()
    ));
    let kept: Vec<u64> = info!(query_list, clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY));
    assert_eq!(kept, given);
}

#[test]
#[cfg(unix)]
fn the_library_exports_only_opencl_and_links_no_compiler() {
    let run = |program: &str, flags: &[&str]| {
        let output = std::process::Command::new(program).args(flags).arg(&tree().driver).output();
        String::from_utf8(output.unwrap().stdout).unwrap()
    };
    let symbols = run("nm", &["--dynamic", "--defined-only", "--just-symbols"]);
    assert_eq!(
        symbols.lines().collect::<Vec<_>>(),
        ["clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR"]
    );
    let libraries = run("ldd", &[]);
    assert!(libraries.contains("libc.so"));
    assert!(
        ["LLVM", "stdc++", "OpenCL", "GL", "X11"].iter().all(|name| !libraries.contains(name)),
        "{libraries}"
    );
}

#[test]
fn a_variable_hides_a_kind_of_device() {
    in_child(&[("SORREL_DEVICES", "gpu")], || {
        let mut count = 9;
        let status =
            call!(clGetDeviceIDs(platform(), CL_DEVICE_TYPE_CPU, 0, null_mut(), &raw mut count));
        assert_eq!((status, count), (CL_DEVICE_NOT_FOUND, 0));
    });
}

fn partition(properties: &[isize]) -> Result<Vec<cl_device_id>, i32> {
    let (mut parts, mut count) = (vec![null_mut(); 4096], 0);
    match call!(clCreateSubDevices(
        device(),
        properties.as_ptr(),
        4096,
        parts.as_mut_ptr(),
        &raw mut count
    )) {
        CL_SUCCESS => Ok(parts[..count as usize].to_vec()),
        status => Err(status),
    }
}

#[test]
fn sub_devices_run_what_was_built_for_their_parent() {
    let units = device_info::<u32>(CL_DEVICE_PARTITION_MAX_SUB_DEVICES) as isize;
    if units == 0 {
        assert_eq!(partition(&[CL_DEVICE_PARTITION_EQUALLY, 1, 0]), Err(CL_INVALID_VALUE));
        return;
    }
    assert_eq!(
        partition(&[CL_DEVICE_PARTITION_EQUALLY, units, 0]),
        Err(CL_DEVICE_PARTITION_FAILED)
    );
    let too_many = [CL_DEVICE_PARTITION_BY_COUNTS, units, 1, 0, 0];
    assert_eq!(partition(&too_many), Err(CL_INVALID_DEVICE_PARTITION_COUNT));

    let mut devices = partition(&[CL_DEVICE_PARTITION_BY_COUNTS, 1, units - 1, 0, 0]).unwrap();
    let parent: cl_device_id = info!(query, clGetDeviceInfo(devices[0], CL_DEVICE_PARENT_DEVICE));
    let share: u32 = info!(query, clGetDeviceInfo(devices[0], CL_DEVICE_MAX_COMPUTE_UNITS));
    assert_eq!((devices.len(), parent, share), (2, device(), 1));
    devices.push(parent);
    let mut session = Session::new();
    session.context = new!(clCreateContext(null(), 3, devices.as_ptr(), None, null_mut()));
    let buffer = session.zeros::<u32>(1000);
    let kernel = incrementer(&session, &buffer);
    for part in devices {
        session.queue = new!(clCreateCommandQueueWithProperties(session.context, part, null()));
        session.run(&kernel, 1000, &[]);
    }
    assert_eq!(session.read(&buffer), [3; 1000]);
}

#[test]
fn listing_devices_starts_no_thread_and_loads_no_opengl() {
    Child::new().env("SORREL_DEVICES", "cpu").env("SORREL_TEST_DEVICE", "cpu").run(|| {
        tree();
        let threads = || sorrel_tests::system::thread_names().len();
        let before = threads();
        assert!(!device_text(CL_DEVICE_NAME).is_empty());
        drop(Session::new());
        assert_eq!(threads(), before);
        let mapped = format!("{:?}", sorrel_sys::graphics::loaded_libraries());
        assert_eq!(["cl_khr_gl_sharing", "cl_khr_gl_event"].map(has_extension), [cfg!(unix); 2]);
        assert!(["libGL", "libEGL", "libX11"].iter().all(|name| !mapped.contains(name)));
    });
}
