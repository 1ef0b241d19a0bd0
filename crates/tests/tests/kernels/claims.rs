//! Every advertised extension and feature is true: its macro is defined, a case uses it, and each
//! function that Clang's own header declares for it exists, builds and runs.

#![cfg_attr(windows, allow(unused, reason = "the tests that run Clang are left out"))]

use crate::case::Case;
use crate::files::{case_files, cases_folder};
use sorrel_tests::{Range, Session, cl, device, device_text, query_list};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, fs};

/// The device's extensions and OpenCL C features.
pub fn offered() -> Vec<String> {
    // SAFETY: `query_list` passes a buffer of the size that it states.
    let features =
        query_list::<[u8; size_of::<cl::cl_name_version>()]>(|size, list, used| unsafe {
            cl::clGetDeviceInfo(device(), cl::CL_DEVICE_OPENCL_C_FEATURES, size, list, used)
        });
    let features = features.iter().map(|entry| {
        let name = std::ffi::CStr::from_bytes_until_nul(&entry[size_of::<cl::cl_version>()..]);
        name.unwrap().to_string_lossy().into_owned()
    });
    let extensions = device_text(cl::CL_DEVICE_EXTENSIONS);
    extensions.split_whitespace().map(String::from).chain(features).collect()
}

/// Those of [`offered`] that are about kernels, and not about the host's API alone.
fn offered_to_kernels() -> Vec<String> {
    let rows = sorrel_protocol::features::Features::ALL.iter();
    let names: Vec<_> = rows.filter(|row| row.has_macro).map(|row| row.name).collect();
    offered().into_iter().filter(|name| names.contains(&name.as_str())).collect()
}

/// Runs Clang on `source`, with the base of its OpenCL C header and nothing else.
fn clang(source: &str, arguments: &[&str]) -> String {
    let mut clang = Command::new(env::var("CLANG").unwrap_or("clang-22".into()))
        .args(["-xcl", "--target=spir64", "-cl-std=CL3.0", "-cl-no-stdinc", "-w", "-"])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .expect("Clang 22 starts");
    write!(clang.stdin.take().unwrap(), "#include <opencl-c-base.h>\n{source}").unwrap();
    let output = clang.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// The macros of every extension and feature that Clang knows.
fn known_macros() -> Vec<String> {
    let definitions = clang("", &["-E", "-dM"]);
    let names = definitions.lines().filter_map(|line| line.strip_suffix(" 1")?.split(' ').nth(1));
    names
        .filter(|name| name.starts_with("cl_") || name.starts_with("__opencl_c_"))
        .map(String::from)
        .collect()
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Declaration {
    name: String,
    /// Such as `int (__private int, __global int *__private)`.
    signature: String,
}

impl Declaration {
    fn result_and_parameters(&self) -> (&str, Vec<&str>) {
        let (result, rest) = self.signature.split_once(" (").unwrap();
        let parameters = rest.split_once(')').unwrap().0.split(", ");
        (result, parameters.filter(|&kind| kind != "void" && !kind.is_empty()).collect())
    }
}

/// The built-ins of a device that offers these names.
fn declarations(offered: &[String]) -> BTreeSet<Declaration> {
    let absent = known_macros().into_iter().filter(|name| !offered.contains(name));
    let mut source: String = absent.map(|name| format!("#undef {name}\n")).collect();
    if !offered.iter().any(|name| name == "__opencl_c_generic_address_space") {
        source += "#define __opencl_c_named_address_space_builtins 1\n";
    }
    source += "#include <opencl-c.h>\n";
    let tree = clang(&source, &["-fsyntax-only", "-Xclang", "-ast-dump"]);
    // Such a line ends with `name 'signature'`.
    let functions = tree.lines().filter(|line| line.contains("-FunctionDecl ")).map(|line| {
        let mut parts = line.split('\'');
        let name = parts.next().unwrap().split_whitespace().last().unwrap().into();
        Declaration { name, signature: parts.next().unwrap().into() }
    });
    functions.filter(|function| function.name != "printf").collect()
}

/// A call with harmless arguments. Images, pipes, queues and events need objects, which the cases supply.
fn call(function: &Declaration) -> Option<String> {
    let Declaration { name, signature } = function;
    if ["image", "event_t", "reserve_id_t", "queue_t", "ndrange_t"]
        .iter()
        .any(|opaque| signature.contains(opaque))
    {
        return None;
    }
    let (result, parameters) = function.result_and_parameters();
    let arguments: Vec<_> = parameters
        .iter()
        .map(|kind| match kind.replace("*__private", "*").trim_start_matches("__private ") {
            "memory_order" => "memory_order_relaxed".into(),
            "memory_scope" => "memory_scope_work_group".into(),
            kind if kind.contains("__constant") => format!("({kind})fixed"),
            kind if kind.contains("__local") => format!("({kind})shared"),
            kind if kind.contains("__global") || kind.contains("__generic") => {
                format!("({kind})memory")
            }
            kind if kind.ends_with('*') => {
                format!("(__private {})own", kind.replace("__private", ""))
            }
            kind => format!("({kind})1"),
        })
        .collect();
    let call = format!("{name}({});\n", arguments.join(", "));
    Some(if result == "void" {
        call
    } else {
        format!("*(volatile global {result} *)result = {call}")
    })
}

#[test]
#[cfg(unix)]
fn kernels_see_a_macro_for_each_claim_and_for_nothing_else() {
    let offered = offered_to_kernels();
    // Clang needs this one to declare the built-ins' overloads for named address spaces.
    let known = known_macros().into_iter().filter(|name| !name.contains("named_address_space"));
    let checks = known.chain(offered.clone()).map(|name| {
        let test = if offered.contains(&name) { "ifndef" } else { "ifdef" };
        format!("#{test} {name}\n#error {name} disagrees with the device\n#endif\n")
    });
    Session::new().build(checks.collect::<String>() + "kernel void test() {}", "-cl-std=CL3.0");
}

/// For each extension, an expression that uses its functions or types. Those of some are the core's.
const USES: &[(&str, &str)] = &[
    ("cl_amd_media_ops", "amd_bitalign(*g, 1u, 2u)"),
    ("cl_amd_media_ops2", "amd_bfe(*g, 1u, 2u)"),
    (
        "cl_ext_float_atomics",
        "atomic_fetch_add_explicit((global atomic_float *)g, 1.0f, memory_order_relaxed)",
    ),
    ("cl_intel_required_subgroup_size", "get_max_sub_group_size()"),
    ("cl_intel_subgroups", "intel_sub_group_shuffle(intel_sub_group_block_read(g), 1)"),
    ("cl_khr_3d_image_writes", "(write_imagef(volume, (int4)0, (float4)0), 0)"),
    ("cl_khr_async_work_group_copy_fence", "(async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE), 0)"),
    ("cl_khr_byte_addressable_store", "*(global char *)g = 1"),
    ("cl_khr_depth_images", "read_imagef(depth, (int2)0)"),
    ("cl_khr_expect_assume", "__builtin_expect(*g, 1)"),
    (
        "cl_khr_extended_async_copies",
        "(async_work_group_copy_2D2D(l, 0, g, 0, 4, 1, 1, 1, 1, 0), 0)",
    ),
    ("cl_khr_extended_bit_ops", "bit_reverse(*g)"),
    ("cl_khr_fp16", "fabs((half2)*g).x"),
    ("cl_khr_fp64", "fabs((double2)*g).x"),
    ("cl_khr_global_int32_base_atomics", "atom_add(g, 1)"),
    ("cl_khr_global_int32_extended_atomics", "atom_max(g, 1)"),
    ("cl_khr_image2d_from_buffer", "get_image_width(picture)"),
    ("cl_khr_int64_base_atomics", "atom_add((global long *)g, 1)"),
    ("cl_khr_int64_extended_atomics", "atom_max((global long *)g, 1)"),
    ("cl_khr_integer_dot_product", "dot((uchar4)*g, (uchar4)2) + dot_4x8packed_uu_uint(*g, 2u)"),
    ("cl_khr_kernel_clock", "clock_read_device() + clock_read_hilo_sub_group().lo"),
    ("cl_khr_local_int32_base_atomics", "atom_add(l, 1)"),
    ("cl_khr_local_int32_extended_atomics", "atom_max(l, 1)"),
    ("cl_khr_mipmap_image", "get_image_num_mip_levels(picture)"),
    ("cl_khr_mipmap_image_writes", "(write_imagef(picture, (int2)0, 1, (float4)0), 0)"),
    ("cl_khr_srgb_image_writes", "(write_imagef(picture, (int2)0, (float4)0), 0)"),
    ("cl_khr_subgroup_ballot", "sub_group_ballot(*g).x"),
    ("cl_khr_subgroup_clustered_reduce", "sub_group_clustered_reduce_add(*g, 2)"),
    ("cl_khr_subgroup_extended_types", "sub_group_broadcast((char2)*g, 0).y"),
    ("cl_khr_subgroup_non_uniform_arithmetic", "sub_group_non_uniform_reduce_mul(*g)"),
    ("cl_khr_subgroup_non_uniform_vote", "sub_group_elect()"),
    ("cl_khr_subgroup_rotate", "sub_group_rotate(*g, 1)"),
    ("cl_khr_subgroup_shuffle", "sub_group_shuffle(*g, 1)"),
    ("cl_khr_subgroup_shuffle_relative", "sub_group_shuffle_up(*g, 1)"),
    ("cl_khr_subgroups", "(sub_group_barrier(CLK_LOCAL_MEM_FENCE), sub_group_reduce_add(*g))"),
    ("cl_khr_work_group_uniform_arithmetic", "work_group_reduce_mul(*g)"),
];

#[test]
fn an_extension_can_be_used_in_every_version_that_has_its_macro() {
    let (mut source, mut missing) = (String::new(), String::new());
    for name in offered_to_kernels().iter().filter(|name| name.starts_with("cl_")) {
        let found = USES.iter().find(|row| row.0 == name);
        let (_, usage) = found.unwrap_or_else(|| panic!("nothing uses {name}"));
        let images = [
            ("volume", "write_only image3d_t"),
            ("depth", "image2d_depth_t"),
            ("picture", "write_only image2d_t"),
        ];
        let images = images.iter().filter(|(image, _)| usage.contains(image));
        let images: String = images.map(|(image, ty)| format!(", {ty} {image}")).collect();
        source += &format!(
            "#ifdef {name}\n#pragma OPENCL EXTENSION {name} : enable
            kernel void use_{name}(global uint *g, local uint *l{images}) {{ g[2] = {usage}; }}\n#endif\n"
        );
        let later = [
            "cl_ext_float_atomics",
            "cl_khr_depth_images",
            "cl_khr_mipmap_image",
            "cl_khr_work_group_uniform_arithmetic",
        ];
        if !later.iter().any(|start| name.starts_with(start)) {
            missing += &format!("#ifndef {name}\n#error {name} needs no later version\n#endif\n");
        }
    }
    let session = Session::new();
    for version in ["1.0", "1.1", "1.2", "2.0", "3.0", "C++2021"] {
        let built = session
            .try_build(format!("{source}{missing}"), &format!("-Werror -cl-std=CL{version}"));
        built.unwrap_or_else(|failure| panic!("in {version}:\n{}", failure.log));
    }
}

#[test]
fn each_claim_is_needed_by_a_case() {
    let cases =
        case_files(&cases_folder()).into_iter().map(|path| fs::read_to_string(path).unwrap());
    let needed: Vec<_> = cases.flat_map(|text| Case::parse(&text).unwrap().needs).collect();
    let unused: Vec<_> =
        offered_to_kernels().into_iter().filter(|name| !needed.contains(name)).collect();
    assert!(unused.is_empty(), "no case needs {unused:?}");
}

/// Kernels are compiled with Clang's built-in table of declarations, which departs from its header
/// here and there, so this looks up the names that calls really get.
#[test]
#[cfg(unix)]
fn each_claimed_function_is_in_the_library() {
    let with_generic =
        ["__opencl_c_generic_address_space", "__opencl_c_pipes", "__opencl_c_device_enqueue"];
    for without in [&[][..], &with_generic] {
        let mut offered = offered_to_kernels();
        offered.retain(|name| !without.contains(&name.as_str()));
        let mut source =
            String::from(include_str!("../../../compiler/src/front/intel_sub_groups.h"));
        source += "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";
        for (index, function) in declarations(&offered).iter().enumerate() {
            // The header declares the float atomics on generic pointers in any case.
            if !without.is_empty() && function.signature.contains("__generic") {
                continue;
            }
            let (result, kinds) = function.result_and_parameters();
            // It also gives read-write images a level of detail, which OpenCL C does not.
            if function.signature.contains("__read_write") && kinds.len() > 3 {
                continue;
            }
            let arguments: Vec<_> = (0..kinds.len()).map(|index| format!("a{index}")).collect();
            let parameters: Vec<_> =
                kinds.iter().zip(&arguments).map(|(kind, name)| format!("{kind} {name}")).collect();
            let call = format!("{}({})", function.name, arguments.join(","));
            source +=
                &format!("{result} f{index}({}) {{ return {call}; }}\n", parameters.join(","));
        }
        let removed: String = without.iter().map(|name| format!(",-{name}")).collect();
        let features = format!("-cl-ext=+all{removed}");
        let table = ["-Xclang", "-fdeclare-opencl-builtins", "-Xclang", &features];
        let code = clang(&source, &[&table[..], &["-O0", "-S", "-emit-llvm", "-o-"]].concat());
        let declared = code.lines().filter(|line| line.starts_with("declare"));
        let called: Vec<_> =
            declared.filter_map(|line| line.split_once("@_Z")?.1.split('(').next()).collect();
        let absent = |name: &&&str| sorrel_builtins::find(format!("_Z{name}").as_bytes()).is_none();
        let missing: Vec<_> = called.iter().filter(absent).collect();
        assert!(called.len() > 10_000 && missing.is_empty(), "the library lacks {missing:?}");
    }
}

#[test]
#[cfg(unix)]
fn each_claimed_function_builds_and_runs() {
    let all = declarations(&offered_to_kernels());
    // The overloads of a name come from one macro, so one of them runs: each in turn, by name.
    let mut overloads = BTreeMap::<_, Vec<_>>::new();
    for function in &all {
        let narrow = !["8", "16"].iter().any(|width| function.signature.contains(width));
        if let Some(call) = call(function).filter(|_| narrow || function.name.contains("load")) {
            overloads.entry(&function.name).or_default().push(call);
        }
    }
    let calls = overloads.values().enumerate().map(|(turn, calls)| &*calls[turn % calls.len()]);
    let session = Session::new();
    for calls in calls.collect::<Vec<_>>().chunks(32) {
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
            kernel void test(global long16 *memory, constant long16 *fixed, global int *finished) {{
                local long16 shared[2];
                long16 own[2] = {{0}};
                global long16 *result = memory + 2 + get_local_linear_id();
                {}
                atomic_inc(finished);
            }}",
            calls.concat()
        );
        let program = session.try_build(&source, "-cl-std=CL3.0");
        let kernel = program.unwrap_or_else(|failure| panic!("{}", failure.log)).kernel("test");
        let [memory, fixed, finished] = [32 * 10, 64, 1].map(|length| session.zeros::<i32>(length));
        session.run(&kernel, Range::new(&[2; 3], &[2; 3]), &[&memory, &fixed, &finished]);
        assert_eq!(session.read(&finished), [8], "{source}");
    }
}
