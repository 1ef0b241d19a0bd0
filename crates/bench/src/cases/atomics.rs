//! Kernels that count with atomic operations.

use crate::plan::{EXACT, Plan, arguments};

fn counts(bins: usize, values: impl Iterator<Item = usize>) -> Vec<u32> {
    let mut counts = vec![0; bins];
    values.for_each(|bin| counts[bin] += 1);
    counts
}

pub fn histogram_local(plan: &mut Plan) {
    let n = plan.extent(3_000_000, 1, 1);
    let data = plan.bytes(n);
    let (input, histogram) = (plan.input(&data), plan.updated(&[0u32; 256]));
    plan.launch(&[plan.count(64 * 256)], &[256], arguments![input, n, histogram]);
    let expected = counts(256, data.iter().map(|&byte| byte.into()));
    plan.expect(histogram, EXACT, |bin| expected[bin]);
}

pub fn histogram_global(plan: &mut Plan) {
    const BINS: usize = 4096;
    let n = plan.extent(500_000, 1, 1);
    // Each value lies in the middle of its bin, where rounding cannot move it.
    let values = plan.random(n, |random| random.usize(..BINS) as f32 + 0.5);
    let (input, histogram) = (plan.input(&values), plan.updated(&[0u32; BINS]));
    plan.launch(&[n], &[128], arguments![input, histogram, 0f32, BINS as f32, BINS, n]);
    let expected = counts(BINS, values.iter().map(|&value| value as usize));
    plan.expect(histogram, EXACT, |bin| expected[bin]);
}

pub fn count_matches(plan: &mut Plan) {
    let n = plan.count(1 << 20);
    let points = plan.random(2 * n, |random| random.i32(-1000..1000));
    let (input, count) = (plan.input(&points), plan.updated(&[0u32]));
    plan.launch(&[n], &[], arguments![input, 800, count]);
    let inside = points.chunks(2).filter(|p| p[0] * p[0] + p[1] * p[1] <= 800 * 800).count();
    plan.expect(count, EXACT, |_| inside as u32);
}
