//! Kernels that lack a barrier between neighbours, as programs that only ever ran on GPUs do.
//!
//! They are not among the case files, since the scalar reference has no lock step.

use crate::case::Case;
use crate::execute::Results;
use crate::modes::{Kind, modes, on_gpu};
use crate::worker::{Worker, fault};

/// Lanes along the last dimension would make the cheapest accesses in each of these.
const MISSING_BARRIERS: &str = "
//! buffer uint in[4096] = random 5
//! buffer uint wrong[1024]
//! run overwrites(in, wrong) global 8 2 64 local 8 2 1
//! expect wrong = 0
//! run never_waits(in, wrong) global 8 2 64 local 8 2 1
//! expect wrong = 0
//! run counts(in, wrong) global 8 2 64 local 8 2 1
//! expect wrong = 0
#define IDS int x = get_local_id(0), y = get_local_id(1), z = get_global_id(2)
#define IN(row, column) in[((row) * 8 + (column)) * 64 + z]
#define WRONG wrong[(y * 8 + x) * 64 + z]

kernel void overwrites(global const uint *in, global uint *wrong) {
    local uint tile[2][8];
    IDS;
    for (int round = 0; round < get_global_size(0); round++) {
        tile[y][x] = IN(round, x);
        barrier(CLK_LOCAL_MEM_FENCE);
        WRONG += tile[y][7 - x] != IN(round, 7 - x);
    }
}

kernel void never_waits(global const uint *in, global uint *wrong) {
    volatile local uint tile[2][8];
    IDS;
    tile[y][x] = IN(y, x);
    WRONG += tile[y][7 - x] != IN(y, 7 - x);
}

kernel void counts(global const uint *in, global uint *wrong) {
    local uint count[2];
    IDS;
    if (x == 7) count[y] = IN(y, 0);
    atomic_inc(count + y);
    barrier(CLK_LOCAL_MEM_FENCE);
    WRONG += count[y] != IN(y, 0) + 8;
}
";

/// The two loads are of adjacent elements, but the second is of one that the next work-item stores.
const ADJACENT_LOADS: &str = "
//! buffer uint wrong[64]
//! run passes_pairs_on(wrong) global 64 local 8
//! expect wrong = 0
kernel void passes_pairs_on(global uint *wrong) {
    local uint pairs[18];
    size_t x = get_local_id(0);
    pairs[2 * x + 1] = 1, pairs[2 * x + 2] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    uint own = pairs[2 * x + 1];
    pairs[2 * x] = x + own;
    wrong[get_global_id(0)] += (pairs[2 * x + 2] + own) % 9 != (x < 7 ? x + 3 : 1) % 9;
}
";

/// Each work-item stores its word three times, and its neighbours need all three values.
const SUM_WITHOUT_VOLATILE: &str = "
//! buffer uint in[64] = 0..64
//! buffer uint sums[8]
//! run sum(in, sums) global 64 local 8
//! expect sums = 28 92 156 220 284 348 412 476
kernel void sum(global const uint *in, global uint *sums) {
    local uint part[8];
    size_t x = get_local_id(0);
    part[x] = in[get_global_id(0)];
    if (x < 4) {
        part[x] += part[x + 4];
        part[x] += part[x + 2];
        part[x] += part[x + 1];
    }
    if (x == 0) sums[get_group_id(0)] = part[0];
}
";

fn check(text: &str) {
    let kinds = [Kind::Vector, Kind::Default, Kind::Specialised];
    let vectorised = modes().into_iter().filter(|mode| kinds.contains(&mode.kind));
    let case = Case::parse(text).unwrap();
    for mut worker in vectorised.map(Worker::new) {
        let fault = fault(&case, &worker.run(text), &Results::default());
        assert_eq!(fault, None, "{}", worker.mode.name);
    }
}

#[test]
fn neighbours_that_share_local_memory_run_in_lock_step() {
    check(MISSING_BARRIERS);
    // The compilers of GPU drivers join such loads unless they are `volatile`.
    if !on_gpu() {
        check(ADJACENT_LOADS);
        check(SUM_WITHOUT_VOLATILE);
    }
}
