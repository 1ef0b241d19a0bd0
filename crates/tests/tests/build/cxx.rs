//! C++ for OpenCL.

use crate::{assert_mentions, refusal, results};
use sorrel_tests::{device_info, has_extension};

#[test]
fn every_spelling_of_the_option_builds_templates() {
    const CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT: u32 = 0x4230;
    assert!(has_extension("cl_ext_cxx_for_opencl"));
    assert_eq!(device_info::<u32>(CL_DEVICE_CXX_FOR_OPENCL_NUMERIC_VERSION_EXT), 1 << 22);
    let source = "template <typename T> T twice(T x) { return x + x; }
        kernel void k(global uint *o) { uint narrowed[] = {get_global_id(0)}; o[*narrowed] = twice(*narrowed) + __OPENCL_CPP_VERSION__; }";
    for (options, version) in
        [("-cl-std=CLC++", 100), ("-cl-std=CLC++2021", 202_100), ("-x clc++", 202_100)]
    {
        assert_eq!(results(source, options), [0, 2, 4, 6].map(|it| it + version), "{options}");
    }
}

#[test]
fn function_that_ends_without_a_return_still_runs() {
    let source =
        "int set(uint *p) { *p = 4; } kernel void k(global uint *o) { set(o + get_global_id(0)); }";
    assert_eq!(results(source, "-cl-std=CLC++2021"), [4; 4]);
}

#[test]
fn constructor_that_must_wait_for_a_launch_is_refused() {
    let source = "struct Id { uint value; Id() : value(get_global_id(0)) {} } id;
        kernel void k(global uint *o) { *o = id.value; }";
    assert_mentions(&refusal(source, "-cl-std=CLC++2021"), "a constructor at program scope");
}
