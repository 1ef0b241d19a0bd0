//! AMD's driver in Mesa, on mocks of its cards. It compiles for them, and runs nothing.

use crate::device::devices;
use crate::{CHECKOUT, on};
use ash::vk;
use sorrel_libvulkan::{Adapter, Freshness, Gpu, survey};
use sorrel_protocol::job::{Goal, Input, Job, SourceFile};
use sorrel_protocol::shader::{LOCAL_UNIT, Shaders, Shape};
use sorrel_protocol::target::Target;
use sorrel_tests::cl::{
    CL_DEVICE_HOST_UNIFIED_MEMORY, CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_NAME,
    CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_TYPE_ALL,
    CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_VENDOR_ID, clGetDeviceInfo,
};
use sorrel_tests::{Child, tree};
use sorrel_toolchain::options::{self, Stage};
use std::fs;
use std::path::{Path, PathBuf};

/// Each card, and whether it fuses a `float`'s `fma`, which no probe can learn from a mock.
const CARDS: [(&str, bool); 7] = [
    ("pitcairn", false),
    ("polaris10", false),
    ("vega10", false),
    ("renoir", false),
    ("navi10", false),
    ("navi21", true),
    ("navi31", true),
];

/// A child in which this process itself surveys and builds.
fn building_on(driver: &str) -> Child {
    on(driver, &[format!("SORREL_COMPILER={}", tree().compiler.display())])
}

fn adapter() -> Adapter {
    let found = survey(Path::new("/"), Freshness::Cached);
    found.adapters.first().unwrap_or_else(|| panic!("{:?}", found.refusals)).clone()
}

fn open_card(fuses: bool) -> Gpu {
    let mut adapter = adapter();
    let facts = &mut adapter.facts;
    for (floats, fuses) in [(&mut facts.single, fuses), (facts.double.as_mut().unwrap(), true)] {
        (floats.fused_fma, floats.keeps_denormals) = (fuses, true);
    }
    Gpu::open_for_statistics(&adapter).unwrap()
}

type Statistics = Vec<(String, u64)>;

fn count(statistics: &Statistics, name: &str) -> u64 {
    statistics.iter().find(|it| it.0 == name).unwrap_or_else(|| panic!("{statistics:?}")).1
}

/// Each kernel's name and statistics, or the log of a build that fails.
fn compile(gpu: &Gpu, source: &str, flags: &str) -> Result<Vec<(String, Statistics)>, String> {
    let text = SourceFile { name: "kernel.cl".into(), bytes: source.into() };
    let options = options::parse(flags, Stage::Build).unwrap().options;
    let input = Input::Source { text, headers: Vec::new() };
    let job = Job::new(vec![input], options, gpu.adapter.target(), Goal::Executable);
    let output = sorrel_toolchain::build(&job);
    let executable = output.product.and_then(|product| product.executable).ok_or(output.log)?;
    let shaders = Shaders::from_bytes(&executable.code).unwrap().kernels;
    let fitting = (executable.kernels.iter().zip(shaders))
        .filter(|(kernel, _)| kernel.local_bytes <= gpu.adapter.local_memory_bytes.into());
    let each = fitting.map(|(kernel, shader)| {
        let local_size =
            kernel.required_local_size.map_or([256, 1, 1], |it| it.map(|it| it as u32));
        let local_units = (kernel.local_bytes as u32).div_ceil(LOCAL_UNIT).max(256);
        let shape = Shape { local_size, items: local_size.iter().product(), local_units };
        let flags = vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR;
        // SAFETY: the compiler made the words for this adapter, which is open for statistics.
        unsafe {
            let made = gpu.pipeline(&shader.words, &shape, vk::PipelineCache::null(), flags);
            let pipeline = made.map_err(|code| format!("{}: {code}", kernel.name))?;
            let statistics = gpu.statistics(pipeline).unwrap();
            gpu.api.destroy_pipeline(pipeline, None);
            Ok((kernel.name.clone(), statistics))
        }
    });
    each.collect()
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    let mut found = match fs::read_dir(&path) {
        Ok(folder) => folder.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|it| it == "cl").then_some(path)),
    };
    found.sort();
    found
}

/// What follows the word on each of a case's lines that starts with it.
fn directives<'a>(case: &'a str, word: &'a str) -> impl Iterator<Item = &'a str> {
    case.lines().filter_map(move |line| line.strip_prefix("//! ")?.strip_prefix(word))
}

/// The other abilities that a case may need matter only when it runs.
fn compiles_with(target: &Target, need: &str) -> bool {
    match need.strip_prefix("sub_groups_of_") {
        Some(size) => size.parse() == Ok(target.sub_groups.default_size),
        None if need.starts_with("cl_") || need.starts_with("__opencl") => {
            target.features.has(need)
        }
        None => need != "large_private_arrays",
    }
}

pub fn the_probe_tells_the_two_lavapipes_apart() {
    for (driver, is_new) in [("lavapipe", true), ("old-lavapipe", false)] {
        building_on(driver).run(|| {
            let single = adapter().facts.single;
            assert_eq!((single.fused_fma, single.keeps_denormals), (is_new, !is_new));
        });
    }
}

pub fn a_card_comes_after_the_cpu_with_its_true_values() {
    let cards = [("navi21", "NAVI21", 32usize, false), ("renoir", "RENOIR", 64, true)];
    for (card, name, sub_group_size, is_integrated) in cards {
        on(card, &["SORREL_DEVICES=all".into(), "CUDA_VISIBLE_DEVICES=".into()]).run(|| {
            let [cpu, gpu] = devices(CL_DEVICE_TYPE_ALL)[..] else { panic!("not two devices") };
            assert_eq!(devices(CL_DEVICE_TYPE_DEFAULT), [cpu]);
            let number = |key| -> u32 { info!(query, clGetDeviceInfo(gpu, key)) };
            let multiple = CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE;
            assert!(info!(query_text, clGetDeviceInfo(gpu, CL_DEVICE_NAME)).contains(name));
            assert_eq!(number(CL_DEVICE_VENDOR_ID), 0x1002);
            assert_eq!(number(CL_DEVICE_HOST_UNIFIED_MEMORY) != 0, is_integrated);
            assert_eq!(number(CL_DEVICE_MAX_COMPUTE_UNITS), if is_integrated { 7 } else { 60 });
            let (svm, size): (u64, usize) = (
                info!(query, clGetDeviceInfo(gpu, CL_DEVICE_SVM_CAPABILITIES)),
                info!(query, clGetDeviceInfo(gpu, multiple)),
            );
            assert_eq!((svm, size), (0, sub_group_size));
        });
    }
}

/// The cards take the cases in turn, and `SORREL_TEST_EVERY_CARD` gives each card all of them.
pub fn every_kernel_compiles_for_every_card_and_no_benchmark_spills() {
    let step = if std::env::var_os("SORREL_TEST_EVERY_CARD").is_some() { 1 } else { CARDS.len() };
    for (turn, (card, fuses)) in CARDS.into_iter().enumerate() {
        building_on(card).run(|| {
            let (gpu, mut faults) = (open_card(fuses), Vec::new());
            let target = gpu.adapter.target();
            let cases = sources(format!("{CHECKOUT}/crates/tests/tests/kernels/cases").into());
            for path in cases.into_iter().skip(turn % step).step_by(step) {
                let case = fs::read_to_string(&path).unwrap();
                let mut needs = directives(&case, "needs ").flat_map(str::split_whitespace);
                let flags = directives(&case, "options ").collect::<Vec<_>>().join(" ");
                if needs.all(|name| compiles_with(&target, name))
                    && let Err(log) = compile(&gpu, &case, &flags)
                {
                    faults.push(format!("{}: {log}", path.display()));
                }
            }
            for path in sources(format!("{CHECKOUT}/crates/bench/kernels").into()) {
                let compiled = compile(&gpu, &fs::read_to_string(&path).unwrap(), "-cl-std=CL3.0");
                let compiled = compiled.unwrap_or_else(|log| panic!("{}: {log}", path.display()));
                for (name, statistics) in compiled {
                    if count(&statistics, "Spilled VGPRs") + count(&statistics, "Scratch size") > 0
                    {
                        faults.push(format!("{name} spills: {statistics:?}"));
                    }
                }
            }
            assert!(faults.is_empty(), "on {card}:\n{}", faults.join("\n"));
        });
    }
}

/// The size of the machine code stands in for the driver's time and memory, which follow it.
pub fn a_tower_of_field_extensions_compiles_within_its_budget() {
    for (card, fuses) in [CARDS[1], CARDS[6]] {
        building_on(card).run(|| {
            let compiled = compile(&open_card(fuses), include_str!("tower.cl"), "").unwrap();
            let bytes = count(&compiled[0].1, "Code size");
            assert!(bytes < 512 << 10, "the code has {bytes} bytes on {card}");
        });
    }
}

/// The register that holds a sub-group's scratch size counts to just under 8 MiB.
pub fn private_arrays_fit_the_hardware_or_are_refused() {
    let source = "kernel void k(global int *out, int last) {
        int own[KIB * 256];
        for (int i = 0; i <= last; i++) own[i] = out[i];
        out[0] = own[out[1]];
    }";
    for ((card, fuses), most) in [(CARDS[1], 120), (CARDS[6], 240)] {
        building_on(card).run(|| {
            let gpu = open_card(fuses);
            let compiled = compile(&gpu, source, &format!("-DKIB={most}")).unwrap();
            assert!((7 << 20..8 << 20).contains(&count(&compiled[0].1, "Scratch size")));
            let log = compile(&gpu, source, &format!("-DKIB={}", most + 16)).unwrap_err();
            assert!(log.contains(&format!("the limit is {}", most << 10)), "{log}");
        });
    }
}

pub fn a_loop_that_waits_with_relaxed_loads_is_kept() {
    let source = "#define RELAXED memory_order_relaxed, memory_scope_work_group
        kernel void alone(global atomic_float *flag, global uint *out) {
            while (sub_group_any(atomic_load_explicit(flag, RELAXED) == 0)) {}
            *out = 1;
        }
        kernel void after_a_load(global atomic_uint *flag, global uint *out) {
            uint first = atomic_load_explicit(flag, RELAXED);
            while (sub_group_any(atomic_load_explicit(flag, RELAXED) == first)) {}
            *out = 1;
        }
        kernel void after_a_store(local atomic_uint *flag, global uint *out) {
            atomic_store_explicit(flag, 0, RELAXED);
            while (sub_group_all(atomic_load_explicit(flag, RELAXED) == 0)) {}
            *out = 1;
        }";
    building_on("navi21").run(|| {
        let compiled = compile(&open_card(true), source, "-cl-std=CL3.0").unwrap();
        let loops = compiled.iter().filter(|(_, statistics)| count(statistics, "Branches") > 0);
        assert_eq!(loops.count(), 3, "{compiled:?}");
    });
}
