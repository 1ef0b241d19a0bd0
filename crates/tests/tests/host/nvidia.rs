//! What can be known of the NVIDIA device without a GPU.

use crate::ramp;
use sorrel_build::job::{Goal, Input, Job, Listing, SourceFile, Target};
use sorrel_build::options::{Options, Stage};
use sorrel_tests::{Child, cl, platform, tree};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A child whose `libcuda.so.1` is made of this C code.
fn with_driver(name: &str, code: &str) -> Child {
    let folder = tree().cache.with_file_name(name);
    if Child::is_parent() {
        fs::create_dir(&folder).unwrap();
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

/// A driver of this version that has every function, each of which fails with status 100.
fn failing_driver(version: u32) -> String {
    let bindings = include_str!("../../../libcuda/src/lib.rs").split("= c\"").skip(1);
    let define = |rest: &str| match rest.split('"').next().unwrap() {
        "cuDriverGetVersion" => {
            format!("int cuDriverGetVersion(int *v) {{ *v = {version}; return 0; }}\n")
        }
        name => format!("int {name}() {{ return 100; }}\n"),
    };
    bindings.map(define).collect()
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
                cl::clGetDeviceIDs(
                    platform(),
                    cl::CL_DEVICE_TYPE_ALL,
                    0,
                    std::ptr::null_mut(),
                    &mut count,
                )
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

fn kernel_cases(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| kernel_cases(&entry.unwrap().path())).collect(),
        Err(_) => {
            Vec::from_iter(path.extension().is_some_and(|it| it == "cl").then(|| path.into()))
        }
    }
}

fn ptx(source: &str, sm: u32) -> Option<String> {
    let setting =
        |name: &str| source.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("");
    let target = Target::Cuda { sm };
    if !setting("//! needs ")
        .split_whitespace()
        .all(|name| sorrel_build::features::has(&target, name))
    {
        return None;
    }
    let options = Options::parse(setting("//! options "), Stage::Build).unwrap().options;
    let text = SourceFile { name: "case.cl".into(), bytes: source.into() };
    let job = Job::new(
        vec![Input::Source { text, headers: Vec::new() }],
        options,
        target,
        Goal::Executable,
    );
    let output = sorrel_build::build(&Job { listing: Some(Listing::Assembly), ..job });
    assert!(output.product.is_some(), "{}\n{source}", output.log);
    output.listing
}

fn compiling_child() -> Child {
    Child::new().env("SORREL_COMPILER", &tree().compiler).env("SORREL_CACHE_SIZE", "0")
}

#[test]
fn every_kernel_case_becomes_ptx_that_assembles() {
    compiling_child().run(|| {
        let file = tree().cache.with_file_name("case.ptx");
        let mut cases =
            kernel_cases(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernels/cases"));
        cases.sort();
        assert!(!cases.is_empty());
        for (case, sm) in cases.iter().zip([70, 90].into_iter().cycle()) {
            let Some(ptx) = ptx(&fs::read_to_string(case).unwrap(), sm) else { continue };
            fs::write(&file, ptx).unwrap();
            let mut ptxas = Command::new("ptxas");
            ptxas
                .args(["-O0", "-w", &format!("-arch=sm_{sm}"), "-o"])
                .arg(file.with_extension("cubin"));
            let output =
                ptxas.arg(&file).output().expect("ptxas is on PATH: `./dev test` puts it there");
            assert!(
                output.status.success(),
                "{case:?}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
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
            "atom.",
        ] {
            assert!(ptx.contains(wanted), "no {wanted} in\n{ptx}");
        }
        assert!(!ptx.contains(".local"), "{ptx}");
    });
}
