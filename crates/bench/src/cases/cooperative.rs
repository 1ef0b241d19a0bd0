//! Kernels whose work-items work together: reductions, scans, sorts and the FFT.

use crate::plan::{EXACT, Plan, Value, arguments, within};
use std::f64::consts::TAU;

pub fn reduce_tree(plan: &mut Plan) {
    let n = plan.extent(3_000_000, 1, 1);
    let x = plan.floats(n, 0.0, 1.0);
    let (input, partial) = (plan.input(&x), plan.output(n.div_ceil(256)));
    plan.launch(&[n], &[256], arguments![input, partial, Value::Local(4 * 256), n]);
    plan.expect(partial, within(1e-5), |group| x[group * 256..].iter().take(256).sum::<f32>());
}

pub fn dot_product(plan: &mut Plan) {
    const GROUP: usize = 128;
    let (n, grid) = (plan.count(1 << 22), plan.count(64 * GROUP));
    let (a, b) = (plan.floats(n, 0.0, 1.0), plan.floats(n, 0.0, 1.0));
    let (left, right, sums) = (plan.input(&a), plan.input(&b), plan.output(grid / GROUP));
    plan.launch(&[grid], &[GROUP], arguments![left, right, sums, n as u64]);
    plan.expect(sums, within(1e-4), |group| {
        let starts = (group * GROUP..n).step_by(grid);
        starts.map(|at| super::dot(&a[at..at + GROUP], &b[at..])).sum::<f32>()
    });
}

/// The sums of the elements before each one in its block.
fn exclusive_sums(values: &[i32], block: usize) -> Vec<i32> {
    let sums = values.chunks(block).flat_map(|block| {
        block.iter().scan(0, |sum, value| Some(std::mem::replace(sum, *sum + value)))
    });
    sums.collect()
}

pub fn scan_doubling(plan: &mut Plan) {
    let n = plan.count(1 << 21);
    let x = plan.random(n, |random| random.i32(-100..100));
    let (input, output) = (plan.input(&x), plan.output(n));
    plan.launch(&[n], &[256], arguments![input, output, Value::Local(4 * 256)]);
    let before = exclusive_sums(&x, 256);
    plan.expect(output, EXACT, |i| before[i] + x[i]);
}

pub fn scan_sweeps(plan: &mut Plan) {
    let n = plan.count(1 << 21);
    let x = plan.random(n, |random| random.i32(0..100));
    let (input, output) = (plan.input(&x), plan.output(n));
    plan.launch(&[n / 2], &[128], arguments![input, output, Value::Local(4 * 256), 256]);
    let before = exclusive_sums(&x, 256);
    plan.expect(output, EXACT, |i| before[i]);
}

pub fn sort_local(plan: &mut Plan) {
    let n = plan.count(1 << 18);
    let mut keys = plan.random(n, |random| random.u32(..));
    let (input, sorted) = (plan.input(&keys), plan.output(n));
    plan.launch(&[n], &[256], arguments![input, sorted, Value::Local(4 * 256)]);
    keys.chunks_mut(256).for_each(<[u32]>::sort_unstable);
    plan.expect(sorted, EXACT, |i| keys[i]);
}

pub fn sort_global(plan: &mut Plan) {
    let n = plan.count(1 << 17).next_power_of_two();
    let mut keys = plan.floats(n, -1.0, 1.0);
    let data = plan.updated(&keys);
    for stage in 1..=n.ilog2() {
        for pass in (0..stage).rev() {
            plan.launch(&[n / 2], &[64], arguments![data, 1u32 << stage, 1u32 << pass]);
        }
    }
    keys.sort_unstable_by(f32::total_cmp);
    plan.expect(data, EXACT, |i| keys[i]);
}

pub fn fft_local(plan: &mut Plan) {
    const POINTS: usize = 256;
    let n = plan.count(1 << 18);
    let signal = plan.floats(2 * n, -1.0, 1.0);
    let (input, spectrum) = (plan.input(&signal), plan.output(2 * n));
    plan.launch(&[n / 2], &[POINTS / 2], arguments![input, spectrum]);
    let roots: Vec<_> = (0..POINTS).map(|k| (-TAU * k as f64 / POINTS as f64).sin_cos()).collect();
    plan.expect_sample(spectrum, within(1e-3), |i| {
        let (points, k) = (&signal[i - i % (2 * POINTS)..][..2 * POINTS], i / 2 % POINTS);
        let terms = points.chunks(2).enumerate().map(|(t, point)| {
            let ((sin, cos), re, im) =
                (roots[t * k % POINTS], f64::from(point[0]), f64::from(point[1]));
            if i % 2 == 0 { re * cos - im * sin } else { re * sin + im * cos }
        });
        terms.sum::<f64>() as f32
    });
}

pub fn softmax(plan: &mut Plan) {
    let (rows, columns) = (plan.extent(2048, 1, 1), 1000usize);
    let logits = plan.floats(rows * columns, -8.0, 8.0);
    let (input, output) = (plan.input(&logits), plan.output(logits.len()));
    plan.launch(&[rows * 64], &[64], arguments![input, output, columns, Value::Local(4 * 64)]);
    plan.expect_sample(output, within(1e-6), |i| {
        let row = &logits[i - i % columns..][..columns];
        logits[i].exp() / row.iter().map(|x| x.exp()).sum::<f32>()
    });
}

pub fn sub_group_sum(plan: &mut Plan) {
    let n = plan.count(1 << 22);
    let x = plan.random(n, |random| random.i32(0..1000));
    let (input, sums) = (plan.input(&x), plan.output(n / 256));
    plan.launch(&[n], &[256], arguments![input, sums]);
    plan.expect(sums, EXACT, |group| x[group * 256..][..256].iter().sum::<i32>());
}
