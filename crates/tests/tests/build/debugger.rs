//! A real gdb, driven through a kernel with a barrier.

use crate::{assert_mentions, run};
use sorrel_tests::{Child, Range, Session};

const SOURCE: &str = "uint twice(uint x) {
    return 2 * x;
}
kernel void k(global uint *out) {
    local uint tile[4];
    constant uint base[2] = {100, 200};
    uint me = get_local_id(0);
    float2 pair = (float2)(me, 0.5f);
    tile[me] = twice(me) + base[get_group_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[3 - me];
}";

/// Each command, and what its answer must hold.
const SESSION: [(&str, &str); 14] = [
    ("set breakpoint pending on", ""),
    ("tbreak k", ""),
    ("run", "uint me = get_local_id(0);"),
    ("next", "float2 pair"),
    ("next", "tile[me] = twice(me)"),
    ("step", "twice (x=0) at"),
    ("backtrace 2", "in k (out=0x"),
    ("break program.cl:11 if work_item.global_id[0] == 6", ""),
    ("continue", "out[get_global_id(0)] = tile[3 - me];"),
    ("print tile", "= {200, 202, 204, 206}"),
    ("print pair", "= {2, 0.5}"),
    ("print base", "= {100, 200}"),
    ("print out[0]", "= 106"),
    ("print work_item", "local_id = {2, 0, 0}, group_id = {1, 0, 0}, local_size = {4, 1, 1}"),
];

fn follow(options: &str, session: &[(&str, &str)]) {
    let mut launcher = vec!["gdb", "-batch", "-nx"];
    launcher.extend(session.iter().flat_map(|(command, _)| ["-ex", command]));
    launcher.push("--args");
    let output = Child::under(&launcher)
        .env("SORREL_BUILD_OPTIONS", options)
        .env("SORREL_CPU_THREADS", "1")
        .env("SORREL_TEST_DEVICE", "cpu")
        .output(|| {
            let session = Session::new();
            run(&session, &session.build(SOURCE, ""), Range::new(&[8], &[4]), 8);
        });
    let transcript = output.stdout + &output.stderr;
    for (_, answer) in session {
        assert_mentions(&transcript, answer);
    }
}

#[test]
fn gdb_breaks_steps_and_prints_true_values() {
    follow("-g -cl-opt-disable", &SESSION);
}

#[test]
fn vectorised_code_has_line_tables() {
    let session = [
        ("set breakpoint pending on", ""),
        ("break program.cl:11", ""),
        ("run", "() at program.cl:11"),
    ];
    follow("-g", &session);
}
