//! Work-items that wait for each other, in the scalar lowering that the options for a debugger select.

use crate::{results, run};
use sorrel_tests::{Range, Session};

const MODES: [&str; 2] = ["-cl-std=CL3.0", "-cl-std=CL3.0 -g -cl-opt-disable"];

#[test]
fn work_item_may_spin_until_a_later_one_has_run() {
    let source = "kernel void k(global uint *o) {
        local uint turn;
        uint me = get_local_id(0);
        if (me == 0) turn = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_add(&turn, 0) != me) {}
        o[me] = me == 3 ? 1 : o[me + 1] * 2;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_dec(&turn);
    }";
    for options in MODES {
        assert_eq!(results(source, options), [8, 4, 2, 1], "{options}");
    }
}

#[test]
fn sub_group_meets_again_after_a_branch_in_a_loop() {
    let source = "uint count(void) { return sub_group_non_uniform_reduce_add(1u); }
        kernel void k(global uint *o) {
            uint me = get_local_id(0), seen = 0;
            for (uint round = 0; round < 3 + o[me]; round++) {
                seen = seen * 10 + count();
                if (me <= round) seen = seen * 10 + count();
            }
            o[me] = seen * 10 + count();
        }";
    for options in MODES {
        assert_eq!(results(source, options), [4142434, 442434, 44434, 4444], "{options}");
    }
}

#[test]
fn barrier_holds_in_ragged_groups() {
    let source = "kernel void k(global uint *o) {
        local uint tile[4];
        tile[get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        o[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
    }";
    let session = Session::new();
    for options in MODES {
        let results = run(&session, &session.build(source, options), Range::new(&[7], &[4]), 7);
        assert_eq!(results, [3, 2, 1, 0, 6, 5, 4], "{options}");
    }
}
