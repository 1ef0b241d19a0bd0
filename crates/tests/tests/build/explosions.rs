//! A build's cost follows the size of its source. The size of the binary stands in for its time.

use crate::{assert_mentions, refusal, results, run};
use sorrel_tests::{Range, Session};

const MAX_BINARY_BYTES: usize = 1 << 20;

#[track_caller]
fn small_build_gives(source: &str, expected: impl Fn(u32) -> u32) {
    let session = Session::new();
    let program = session.build(source, "");
    let bytes = program.binary().len();
    assert!(bytes < MAX_BINARY_BYTES, "the binary has {bytes} bytes");
    let results = run(&session, &program, Range::new(&[4], &[4]), 4);
    assert_eq!(results, (0..4).map(expected).collect::<Vec<_>>());
}

/// Each level calls the one below three times.
fn call_tree(depth: u32, mark: &str, leaf: &str) -> String {
    let mut source = format!("{mark} uint f0(uint a, local uint *l) {{ {leaf} }}\n");
    for level in 1..=depth {
        let below = format!("f{}", level - 1);
        source += &format!(
            "{mark} uint f{level}(uint a, local uint *l) \
             {{ return {below}({below}(a + {level}, l), l) ^ {below}(a, l); }}\n"
        );
    }
    source
        + &format!(
            "kernel void k(global uint *o) \
             {{ local uint l[4]; uint i = get_global_id(0); o[i] = f{depth}(o[i] + i, l); }}"
        )
}

fn tree_value(depth: u32, a: u32) -> u32 {
    match depth.checked_sub(1) {
        None => a.wrapping_mul(a | 3).wrapping_add(1),
        Some(below) => {
            tree_value(below, tree_value(below, a.wrapping_add(depth))) ^ tree_value(below, a)
        }
    }
}

#[test]
fn deep_call_tree_stays_small_however_it_is_marked() {
    for mark in ["", "inline", "static inline __attribute__((always_inline))"] {
        small_build_gives(&call_tree(12, mark, "return a * (a | 3) + 1;"), |i| tree_value(12, i));
    }
}

#[test]
fn deep_call_tree_with_barriers_stays_small() {
    let leaf = "uint me = get_local_id(0); l[3 - me] = a | 3; barrier(CLK_LOCAL_MEM_FENCE); \
        uint b = l[3 - me]; barrier(CLK_LOCAL_MEM_FENCE); return a * b + 1;";
    small_build_gives(&call_tree(10, "", leaf), |i| tree_value(10, i));
}

#[test]
fn unroll_pragmas_are_hints() {
    let loops = ["a", "b", "c", "d"]
        .map(|name| format!("#pragma unroll\nfor (uint {name} = 0; {name} < 32; {name}++)\n"));
    let source = format!(
        "kernel void k(global uint *o) {{ uint i = get_global_id(0), x = o[i] + i;\n\
         {} x = x * (x | 3) + 1;\n\
         #pragma unroll 1000000\nfor (uint e = 0; e < 1000000; e++) x = x * (x | 3) + 1;\n\
         o[i] = x; }}",
        loops.concat()
    );
    small_build_gives(&source, |i| (0..(1 << 20) + 1_000_000).fold(i, |x, _| tree_value(0, x)));
}

#[test]
fn index_that_passes_through_a_chain_of_switches_builds() {
    let case =
        |at| format!("case {at}: atomic_add(sink + {at}, {at}); sink[{at} + 1] *= i; break;\n");
    let cases: String = (1..40).map(case).collect();
    let switch = |level| {
        format!("switch (i + {level}) {{ case 0: k = {level} % 3 + 1; break;\n{cases} }}\n")
    };
    let source = format!(
        "kernel void k(global uint *o) {{ local uint sink[41]; uint i = get_global_id(0), k = 0;\n\
         uint a[4] = {{o[i] + 5, o[i] + 6, o[i] + 7, o[i] + 8}};\n{} o[i] = a[k]; }}",
        (0..6).map(switch).collect::<String>()
    );
    let session = Session::new();
    let program = session.build(source, "");
    assert_eq!(program.log(), "", "the build passes no limit");
    assert_eq!(run(&session, &program, Range::new(&[4], &[4]), 4), [6, 5, 5, 5]);
}

#[test]
fn chain_of_clamps_in_a_loop_builds() {
    let clamp = |k| format!("int c{k} = min(c{} - c{} + c{}, n + {k});\n", k - 1, k - 2, k - 3);
    let source = format!(
        "constant int table[] = {{0, 1, 2, 3, 4}};
        kernel void k(global uint *o) {{
            int x = get_global_id(0), n = get_global_size(0) * 250, sum = 0;
            for (int i = 0; i < n / 500; i++) {{
                int c0 = min(x + i, n), c1 = min(c0 + 1, n + 1), c2 = min(c1 + 2, n + 2);
                {}
                sum += table[c44];
            }}
            o[x] = sum;
        }}",
        (3..45).map(clamp).collect::<String>()
    );
    small_build_gives(&source, |x| 2 * x + 1);
}

#[test]
fn run_of_comparisons_with_one_value_stays_small() {
    let lines: String =
        (0..150).map(|at| format!("if (code == {at}) o[i] += {at} + 5;\n")).collect();
    let source = format!(
        "kernel void k(global uint *o) {{ uint i = get_global_id(0), code = o[i] + 40 * i; {lines} }}"
    );
    small_build_gives(&source, |i| 40 * i + 5);
}

#[test]
fn long_vector_code_beside_a_barrier_stays_small() {
    let rounds = "v = v * v + rotate(v, (uint16)3) ^ w; w += v;".repeat(250);
    let source = format!(
        "kernel void k(global uint *o) {{ uint i = get_global_id(0); uint16 v = o[i] + i, w = o[3 - i];
         v.s3 += 7; barrier(CLK_GLOBAL_MEM_FENCE); {rounds}
         uint8 sum = w.lo + w.hi; uint4 part = sum.lo + sum.hi; o[i] = part.x + part.y + part.z + part.w; }}"
    );
    let round = |(v, w): (u32, u32), _| {
        let v = v.wrapping_mul(v).wrapping_add(v.rotate_left(3)) ^ w;
        (v, w.wrapping_add(v))
    };
    let lane = |start| (0..250).fold((start, 0), round).1;
    small_build_gives(&source, |i| lane(i).wrapping_mul(15).wrapping_add(lane(i + 7)));
}

#[test]
fn huge_private_struct_is_not_taken_apart() {
    let source = "typedef struct { uint words[65536]; } Big;
        Big bump(Big big, uint at) { big.words[at] += at; return big; }
        kernel void k(global uint *o) {
            uint i = get_global_id(0);
            Big big = {{0}};
            o[i] = bump(bump(big, i), i).words[i];
        }";
    small_build_gives(source, |i| 2 * i);
}

#[test]
fn macros_that_double_without_end_are_refused() {
    let objects: String =
        (1..64).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect::<String>();
    let nested = format!("{}1{}", "TWICE(".repeat(60), ")".repeat(60));
    let sources = [
        format!("#define M0\n{objects}kernel void k() {{ M63 }}"),
        format!("#define M0 ;\n{objects}kernel void k() {{ M63 }}"),
        format!("#define TWICE(x) x + x\nkernel void k(global int *o) {{ *o = {nested}; }}"),
    ];
    for source in sources {
        assert_mentions(&refusal(source, ""), "expand to more than");
    }
}

#[test]
fn token_that_doubles_without_end_is_refused() {
    let nested = format!("{}a{}", "TWICE(".repeat(60), ")".repeat(60));
    let source = format!("#define GLUE(x) x##x\n#define TWICE(x) GLUE(x)\nint {nested};");
    assert_mentions(&refusal(source, ""), "expand to more than");
}

#[test]
fn source_that_includes_itself_is_refused() {
    assert_mentions(&refusal("#include __FILE__\n#include __FILE__\n", ""), "nested too deeply");
}

#[test]
fn deep_nesting_is_refused() {
    let count = 200_000;
    let bodies = [
        format!("*o = {}1{};", "(".repeat(count), ")".repeat(count)),
        format!("{}{}", "{".repeat(count), "}".repeat(count)),
    ];
    for body in bodies {
        let log = refusal(format!("kernel void k(global int *o) {{ {body} }}"), "");
        assert_mentions(&log, "nesting level exceeded");
    }
    for body in ["~ ".repeat(count) + "*o;", "if (*o) ".repeat(count) + ";"] {
        let log = refusal(format!("kernel void k(global int *o) {{ {body} }}"), "");
        assert_mentions(&log, "nested too deeply");
    }
}

#[test]
fn long_chains_that_generators_write_are_taken() {
    let sum = vec!["i"; 5000].join(" + ");
    let choices: String = (0..500).map(|n| format!("if (i == {n}) x += {n}; else ")).collect();
    let source = format!(
        "kernel void k(global uint *o) {{ uint i = get_global_id(0), x = {sum}; {choices}; o[i] = x; }}"
    );
    assert_eq!(results(source, ""), [0, 5001, 10002, 15003]);
}

#[test]
fn recursion_that_cannot_become_a_loop_is_refused_with_its_cycle() {
    let source = "int odd(int); int even(int n) { return n ? odd(n - 1) : 1; }
        int odd(int n) { return n ? even(n - 1) / even(n - 2) : 0; }
        kernel void k(global int *o) { *o = even(*o); }";
    assert_mentions(&refusal(source, ""), "a loop: even -> odd -> even");
}

#[test]
fn kernel_with_a_hundred_barriers_builds() {
    let rounds = (0..50).map(|round| {
        format!("l[i] = x; barrier(CLK_LOCAL_MEM_FENCE); x += l[i ^ {}] & 1; barrier(CLK_LOCAL_MEM_FENCE);", round % 4)
    });
    let source = format!(
        "kernel void k(global uint *o) {{ local uint l[4]; uint i = get_local_id(0), x = o[i] + i; {} o[i] = x; }}",
        rounds.collect::<String>()
    );
    let step = |x: [u32; 4], round: usize| [0, 1, 2, 3].map(|i| x[i] + (x[i ^ (round % 4)] & 1));
    assert_eq!(results(source, ""), (0..50).fold([0, 1, 2, 3], step));
}
