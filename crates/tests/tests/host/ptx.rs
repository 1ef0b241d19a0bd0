//! The code for NVIDIA's GPUs, which is read and assembled without one.

use sorrel_protocol::assumption::Assumption;
use sorrel_protocol::job::{Goal, Input, Job, Listing, Output, SourceFile};
use sorrel_protocol::target::Target;
use sorrel_tests::{Child, tree};
use sorrel_toolchain::options::{self, Stage};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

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
    compile_to(Listing::Assembly, source, sm)
}

fn compile_to(listing: Listing, source: &str, sm: u32) -> Option<Output> {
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
    Some(sorrel_toolchain::build(&Job { listing: Some(listing), ..job }))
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
fn products_are_shared_but_not_sought_in_a_hash() {
    let products = |rounds: usize| {
        let mixing = "h = (h ^ h >> 7) + n;".repeat(rounds);
        let source = format!(
            "kernel void k(global uint *out, uint h, uint n, uint step) {{
                out[0] = n * step, out[1] = (n + 1) * step, out[2] = (n + 2) * step;
                {mixing} out[3] = h;
            }}"
        );
        let ptx = ptx(&source, 90).unwrap();
        ptx.matches("mul.lo.s32").count() + ptx.matches("mad.lo.s32").count()
    };
    compiling_child().run(|| assert!(products(1) < products(200)));
}

#[test]
fn rows_that_are_over_two_gibibytes_apart_keep_their_distance() {
    let source = "kernel void k(global char *p, global int *o, long centre, int x, int y) {
        const int up = y - 20000, down = y + 20000;
        vstore4((int4)((p + centre)[up * 65536 + x], (p + centre)[down * 65536 + x], up, down), 0, o);
    }";
    compiling_child().run(|| assert!(!ptx(source, 90).unwrap().contains("+-1673527296]")));
}

#[test]
fn an_atomic_maximum_of_halves_is_worked_out_in_each_try() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half *most) { __atomic_fetch_max(most, most[get_global_id(0) + 2], 0); }";
    compiling_child().run(|| {
        let code = ptx(source, 90).unwrap();
        let (_, retry) = code.split_once("\n$L__BB").unwrap();
        assert!(retry.split_once(".cas.").unwrap().0.contains("max.f16"), "{code}");
    });
}

#[test]
fn an_index_that_may_wrap_gets_an_address_of_its_own() {
    let source = "kernel void k(global int *t, char x) { t += 200; *t = t[x] - t[(char)(x + 1)]; }";
    compiling_child().run(|| assert!(!ptx(source, 90).unwrap().contains("+804]")));
}

#[test]
fn two_loops_with_branches_over_one_table_stay_loops() {
    let source = "kernel void k(constant float *table, global float *out) {
            float x = out[get_global_id(0)];
            for (int i = 0; i < 100; i++) if (x < table[i]) out[i + 100] = x;
            for (int i = 0; i < 100; i++) if (x * table[i] > 9) out[i] = x;
        }";
    compiling_child().run(|| {
        let stores = |source: &str| ptx(source, 90).unwrap().matches("st.global").count();
        assert!(stores(source) < 100);
        assert!(stores(&source.replace("x * table[i]", "x * i")) >= 100);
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
fn no_instruction_loses_bits_that_the_source_keeps() {
    let masked = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global half *p, global ushort *bits) {
            half x = *p; *p = x + x; *bits = as_ushort(x) & 0x7fff;
        }";
    let signs = include_str!("../kernels/cases/language/signs_of_floats.cl");
    let halves = include_str!("../kernels/cases/language/denormals_of_half.cl");
    compiling_child().run(|| {
        for (source, sm, lossy) in [
            (signs, 90, &["min.f32", "neg.f32", "abs.f32"][..]),
            (halves, 90, &["ftz.f16"]),
            (masked, 50, &["abs.", "0x7fffffff"]),
        ] {
            let ptx = ptx(source, sm).unwrap();
            assert!(!lossy.iter().any(|it| ptx.contains(it)), "{ptx}");
        }
    });
}

#[test]
fn a_cycle_with_two_entries_becomes_a_loop() {
    let source = include_str!("../kernels/cases/control/counter_around_two_entries.cl");
    compiling_child().run(|| {
        let has_guard = |source: &str| {
            compile_to(Listing::Llvm, source, 90).unwrap().listing.unwrap().contains("irr.guard")
        };
        assert!(has_guard(source));
        assert!(!has_guard(&source.replace("goto second", "continue")));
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
