//! What can be known of cooperative matrices without a GPU.

#[path = "../gpu/matrices/assembler.rs"]
mod assembler;
#[path = "../gpu/matrices/modules.rs"]
mod modules;

use crate::nvidia::{devices, with_several_gpus};
use crate::ptx::{self, compiling_child};
use assembler::assemble;
use modules::{Product, SATURATING, products};
use sorrel_protocol::job::{Goal, Input, Job, Listing};
use sorrel_protocol::options::Options;
use sorrel_protocol::target::Target;
use sorrel_tests::{Session, cl, query_list, scratch_folder};
use std::process::Command;

/// The PTX, or the log of a build that fails.
fn compile(module: &str, sm: u32) -> Result<String, String> {
    let input = Input::SpirV { bytes: assemble(module), constants: Vec::new() };
    let target = Target::cuda(sm, String::new());
    let job = Job::new(vec![input], Options::default(), target, Goal::Executable);
    let output = sorrel_toolchain::build(&Job { listing: Some(Listing::Assembly), ..job });
    output.product.and(output.listing).ok_or(output.log)
}

#[test]
fn each_product_becomes_an_instruction_for_each_eight_columns() {
    compiling_child().run(|| {
        let products = products().into_iter().map(|it| (it.module(""), it.columns / 8));
        for (module, count) in products.chain([(modules::element_wise(), 0)]) {
            let ptx = compile(&module, 80).unwrap();
            assert_eq!(ptx.matches("mma.sync.aligned").count(), count, "{ptx}");
            assert!(!ptx.contains(".local") && !ptx.contains("call"), "{ptx}");
            ptx::assemble(&ptx, 80, &module);
        }
        ptx::assemble(&compile(modules::EXAMPLE, 90).unwrap(), 90, "the example");
    });
}

#[test]
fn what_the_tensor_cores_lack_is_refused_by_name() {
    compiling_child().run(|| {
        let plain = products()[0];
        let bytes = Product { factor: "i8", sum: "i32", depth: 32, ..plain };
        let changed = |old, new| plain.module("").replace(old, new);
        for (module, sm, words) in [
            (plain.module(""), 75, "kernel test uses cooperative matrices, which the device lacks"),
            (plain.module("OpExecutionMode %test SubgroupSize 16"), 90, "sub-groups of 32, not 16"),
            (Product { columns: 32, ..plain }.module(""), 90, "no MatrixBKHR of 16x32: Sorrel"),
            (Product { factor: "f32", ..plain }.module(""), 90, "no product 16x16 of float and"),
            (Product { depth: 16, ..bytes }.module(""), 90, "no product 16x16 of i8"),
            (Product { flags: SATURATING, ..bytes }.module(""), 90, "SATURATING"),
            (Product { layouts: [2; 4], ..plain }.module(""), 90, "not in the layout 2"),
            (changed("%3 %16 %16 %0", "%2 %16 %16 %0"), 90, "the scope Subgroup"),
            (changed("%left %right", "%right %left"), 90, "not those of A * B + C"),
            (changed("%left %right", "%left %16"), 90, "is not a cooperative matrix"),
        ] {
            let log = compile(&module, sm).unwrap_err();
            assert!(log.contains(words), "{log}");
        }
    });
}

#[test]
fn only_a_gpu_from_ampere_on_lists_the_capability() {
    const CL_DEVICE_SPIRV_CAPABILITIES: cl::cl_device_info = 0x12bb;
    with_several_gpus("matrices").run(|| {
        let lists = |device| {
            // SAFETY: `query_list` passes a buffer of the size that it states.
            let listed: Vec<u32> = query_list(|size, value, used| unsafe {
                cl::clGetDeviceInfo(device, CL_DEVICE_SPIRV_CAPABILITIES, size, value, used)
            });
            listed.contains(&(rspirv::spirv::Capability::CooperativeMatrixKHR as u32))
        };
        let listing: Vec<bool> = devices(cl::CL_DEVICE_TYPE_ALL).into_iter().map(lists).collect();
        assert!(listing[0] && !listing[1..].contains(&true), "{listing:?}");
    });
}

#[test]
fn the_example_says_why_it_cannot_run_on_the_cpu() {
    let (_session, folder) = (Session::new(), scratch_folder());
    std::fs::write(folder.path().join("matrix.spv"), assemble(modules::EXAMPLE)).unwrap();
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/c/matrix.c");
    let mut shell = Command::new("sh");
    shell.args(["-c", "cc -Wall -Werror \"$0\" -o matrix -lOpenCL && ./matrix", source]);
    let output = shell.env("SORREL_DEVICES", "cpu").current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert!(said.contains("need an NVIDIA GPU from sm_80 on"), "{said}");
}
