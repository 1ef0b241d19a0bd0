use crate::machine::Machine;
use sorrel_tests::Session;

const SCALE: &str = "\
kernel void scale(global int *x, int by, global const int *order) {
    int i = get_global_id(0);
    x[i] = order[order[i]] / by + EXTRA;
}
";

fn machine() -> Machine {
    let machine = Machine::with_sorrel();
    machine.write("scale.cl", SCALE.replace("EXTRA", "1"));
    machine
}

#[test]
fn binary_runs_through_the_api() {
    let machine = machine();
    machine.write("my kernels/scale.cl", format!("#include \"extra.h\"\n{SCALE}"));
    machine.write("my kernels/extra.h", "#define EXTRA (2 * BASE)\n");
    machine
        .ask(&["build", "my kernels/scale.cl", "--options", "-D BASE=50", "-o", "scale.bin"])
        .succeeded();

    let session = Session::new();
    let binary = std::fs::read(machine.path("scale.bin")).unwrap();
    let program = session.program_from_binary(&binary).unwrap().build("");
    let (x, order) = (session.zeros::<i32>(3), session.buffer(&[1, 2, 0]));
    session.run(&program.kernel("scale"), 3, &[&x, &1i32, &order]);
    assert_eq!(session.read(&x), [102, 100, 101]);
}

#[test]
fn file_as_windows_saves_it_gives_the_same_code() {
    let machine = machine();
    let listing = || machine.ask(&["build", "scale.cl", "--emit=asm", "--explain"]).succeeded();
    let clean = listing();
    let text = machine.read("scale.cl").replace('\n', "\r\n");
    machine.write("scale.cl", [b"\xef\xbb\xbf", text.as_bytes(), b"// caf\xe9\r\n"].concat());
    assert_eq!(listing(), clean);
}

#[test]
fn each_target_has_its_own_code() {
    let machine = machine();
    let listing = |target, emit| {
        machine.ask(&["build", "scale.cl", "--target", target, "--emit", emit]).succeeded()
    };
    assert!(!listing("sse4.2", "asm").contains("ymm"));
    assert!(listing("avx2", "asm").contains("ymm"));
    assert!(listing("avx2", "llvm").contains("target triple = \"x86_64"));
    assert!(listing("neon", "asm").contains(".4s"));
    assert!(listing("host", "ir").contains("store"));
    assert!(listing("sm_90", "asm").contains(".entry scale"));
}

#[test]
fn a_group_s_sequential_fence_is_whole_unless_it_orders_local_memory_alone() {
    let machine = machine();
    for (flags, is_whole) in [("CLK_GLOBAL_MEM_FENCE", true), ("CLK_LOCAL_MEM_FENCE", false)] {
        let fence = format!(
            "atomic_work_item_fence({flags}, memory_order_seq_cst, memory_scope_work_group)"
        );
        machine.write(
            "k.cl",
            format!("kernel void k(global int *a) {{ a[0] = 1; {fence}; a[1] = 2; }}"),
        );
        let asked = ["build", "k.cl", "--options=-cl-std=CL3.0", "--emit", "llvm"];
        assert_eq!(machine.ask(&asked).succeeded().contains("fence seq_cst"), is_whole, "{flags}");
    }
}

#[test]
fn vector_code_keeps_its_reads_volatile() {
    let machine = machine();
    for (index, sign) in [("i", "load volatile"), ("a[i]", "fence syncscope")] {
        let body = format!("size_t i = get_global_id(0); b[i] = a[{index}] * 3;");
        machine.write(
            "k.cl",
            format!("kernel void k(volatile global int *a, global int *b) {{ {body} }}"),
        );
        let listing =
            machine.ask(&["build", "k.cl", "--target", "avx512", "--emit", "llvm"]).succeeded();
        assert!(listing.contains(sign) && listing.contains("x i32>"), "{listing}");
    }
}

#[test]
fn specialised_scalar_code_is_unrolled_unless_it_has_loops_of_its_own() {
    let machine = machine();
    let stores = |work: &str, launch: &[&str]| {
        let source = format!(
            "kernel void k(global const uchar *table, global const uchar *in, global uchar *out) {{
                size_t i = get_global_id(0); uchar x = 0; {work}; out[i] = x;
            }}"
        );
        machine.write("k.cl", source);
        let build = ["build", "k.cl", "--target=avx2", "--emit=llvm"];
        machine.ask(&[&build, launch].concat()).succeeded().matches("store i8").count()
    };
    let straight = "x = table[in[i]]";
    let looped = "for (int j = in[i]; j < in[i + 1]; j++) x ^= table[in[j]]";
    assert_eq!(stores(straight, &[]), 1);
    assert!(stores(straight, &["--global-size=100000"]) >= 4);
    assert_eq!(stores(looped, &["--global-size=100000"]), 1);
}

#[test]
fn a_table_of_triples_keeps_its_padding_in_ptx() {
    let machine = machine();
    let source = "constant uchar3 table[2] = {(uchar3)(1, 2, 3), (uchar3)(4, 5, 6)};
        kernel void k(global int *out) { out[get_global_id(0)] = table[get_global_id(0)].y; }";
    machine.write("k.cl", source);
    let listing = machine.ask(&["build", "k.cl", "--target", "sm_90", "--emit", "asm"]).succeeded();
    assert!(listing.contains("[8] = {1, 2, 3, 0, 4, 5, 6"), "{listing}");
}

#[test]
fn only_armv82_has_dot_products_half_arithmetic_and_lse_atomics() {
    let machine = machine();
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(global uint *words, global half *halves, global uint *counts) {
            int i = get_global_id(0);
            halves[i] = fma(halves[i], halves[i], (half)3);
            atomic_inc(counts + dot_4x8packed_uu_uint(words[i], words[i]));
        }";
    machine.write("k.cl", source);
    for (target, is_newer) in [("neon", false), ("armv8.2", true)] {
        let build = ["build", "k.cl", "--emit=asm", "--options=-cl-std=CL3.0", "--target", target];
        let listing = machine.ask(&build).succeeded();
        let has = |name, form| listing.lines().any(|it| it.contains(name) && it.contains(form));
        let newer = [has("udot", ".4s"), has("fmla", ".4h"), has("ldaddal", "")];
        assert_eq!((newer, has("ldaxr", "")), ([is_newer; 3], !is_newer), "{listing}");
    }
}

#[test]
fn vulkan_shaders_need_no_gpu() {
    let machine = machine();
    let build = ["build", "scale.cl", "--target=vulkan"];
    let listing = machine.ask(&[&build[..], &["--emit=asm"]].concat()).succeeded();
    assert!(listing.contains("OpEntryPoint GLCompute"), "{listing}");
    machine.ask(&[&build[..], &["--emit=spirv", "-o", "my shaders"]].concat()).succeeded();
    let shader = std::fs::read(machine.path("my shaders/scale.spv")).unwrap();
    assert_eq!(shader[..8], [3, 2, 0x23, 7, 0, 5, 1, 0], "it is SPIR-V 1.5");
}

#[test]
fn a_deep_nest_of_loops_is_left_scalar_only_if_its_vectors_are_wide() {
    let machine = machine();
    machine.write("nest.cl", include_str!("deep_nest.cl"));
    let explain = |lanes: u32, launch: &[&str]| {
        let options = format!("--options=-cl-std=CL3.0 -DLANES={lanes}");
        let build = ["build", "nest.cl", &options, "--explain", "--target=avx2"];
        machine.ask(&[&build, launch].concat()).succeeded()
    };
    let (wide, awaited, narrow) =
        (explain(64, &[]), explain(8, &[]), explain(8, &["--local-size=8"]));
    assert!(wide.contains("vector code would take too long to build"), "{wide}");
    assert!(awaited.contains("vectorised only in the background"), "{awaited}");
    assert!(narrow.starts_with("kernel test: vectorised, "), "{narrow}");
}

#[test]
fn explanation_quotes_the_line_of_a_gather() {
    let explanation =
        machine().ask(&["build", "scale.cl", "--explain", "--target=avx2"]).succeeded();
    assert!(explanation.starts_with("kernel scale: vectorised, "), "{explanation}");
    let (_, remarks) = explanation
        .split_once("scale.cl:3: x[i] = order[order[i]] / by + 1;\n")
        .expect(&explanation);
    assert!(remarks.contains("gather"), "{explanation}");
}

#[test]
fn argument_value_reaches_the_listing() {
    let machine = machine();
    let listing = |argument| {
        machine
            .ask(&["build", "scale.cl", "--emit=asm", "--local-size=64", "--arg", argument])
            .succeeded()
    };
    assert_ne!(listing("by=1"), listing("by=-7"));
    assert_eq!(listing("by=1"), listing("1=1"));
}

#[test]
fn failed_build_keeps_the_old_output() {
    let machine = machine();
    machine.write("broken.cl", SCALE);
    machine.write("out.bin", "precious");
    machine.ask(&["build", "broken.cl", "-o", "out.bin"]).snapshot("build_error");
    assert_eq!(machine.read("out.bin"), "precious");
    let json = machine.ask(&["build", "broken.cl", "--json"]).json();
    assert!(json["ok"] == false && json["log"].as_str().unwrap().starts_with("broken.cl:3:"));
}

#[test]
fn bad_input_gets_one_line() {
    let machine = machine();
    let mut messages = String::new();
    for arguments in [
        "missing.cl",
        ".",
        "/dev/zero",
        "scale.cl --target=z80",
        "scale.cl --target=sm_999",
        "scale.cl --options=-cl-fast",
        "scale.cl -o ./scale.cl",
        "scale.cl -o missing/out.bin",
        "scale.cl --kernel=other",
        "scale.cl --arg=x=1",
        "scale.cl --arg=by=5000000000",
        "scale.cl --local-size=64,65",
        "scale.cl --local-size=64 --global-size=100",
        "scale.cl --local-size=64 -o out.bin",
        "scale.cl --target=sm_90 --emit=ir",
    ] {
        let ran = machine.run(machine.sorrel(&["build"]).args(arguments.split(' ')));
        assert_eq!((ran.status, ran.stderr.lines().count()), (2, 1), "{arguments}: {}", ran.stderr);
        messages += &format!("{arguments}\n  {}", ran.stderr);
    }
    expect_test::expect_file!["snapshots/build_bad_input.txt"].assert_eq(&messages);
}
