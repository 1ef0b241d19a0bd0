//! Kernels that read each element's neighbours.

use super::{clamped, window};
use crate::plan::{EXACT, Plan, Tolerance, Value, arguments, within};

fn inside(at: usize, extent: usize) -> bool {
    at > 0 && at < extent - 1
}

pub fn jacobi2d(plan: &mut Plan) {
    let n = plan.extent(2000, 2, 4);
    let a = plan.floats(n * n, 0.0, 1.0);
    let (input, output) = (plan.input(&a), plan.zeroed_output(n * n));
    plan.launch(&[n, n], &[32, 8], arguments![input, output, n]);
    plan.expect(output, within(1e-6), |i| match inside(i % n, n) && inside(i / n, n) {
        true => 0.2 * (a[i] + a[i - 1] + a[i + 1] + a[i + n] + a[i - n]),
        false => 0.0,
    });
}

pub fn stencil3d(plan: &mut Plan) {
    let (n, depth) = (plan.extent(256, 2, 4), 64usize);
    let (u, plane) = (plan.floats(n * n * depth, 0.0, 1.0), n * n);
    let (input, next) = (plan.input(&u), plan.zeroed_output(u.len()));
    plan.launch(&[n - 2, n - 2], &[64, 4], arguments![0.4f32, 0.1f32, input, next, n, n, depth]);
    plan.expect(next, within(1e-5), |i| {
        if !(inside(i % n, n) && inside(i / n % n, n) && inside(i / plane, depth)) {
            return 0.0;
        }
        0.4 * u[i] + 0.1 * (u[i - 1] + u[i + 1] + u[i - n] + u[i + n] + u[i - plane] + u[i + plane])
    });
}

pub fn heat_tiled(plan: &mut Plan) {
    let n = plan.extent(1536, 2, 16);
    let (heat, power) = (plan.floats(n * n, 300.0, 340.0), plan.floats(n * n, 0.0, 1.0));
    let (heats, powers, result) = (plan.input(&heat), plan.input(&power), plan.output(n * n));
    plan.launch(&[n, n], &[16, 16], arguments![heats, powers, result, n, n, 0.1f32, 290f32]);
    plan.expect(result, within(1e-5), |i| {
        let at = |dx, dy| heat[clamped(i, n, dx, dy)];
        let flow = at(0, -1) + at(0, 1) + at(-1, 0) + at(1, 0) - 4.0 * heat[i];
        heat[i] + 0.1 * (power[i] + flow + 0.01 * (290.0 - heat[i]))
    });
}

pub fn convolution(plan: &mut Plan) {
    let n = plan.extent(1000, 2, 1);
    let (picture, filter) = (plan.floats(n * n, 0.0, 1.0), plan.floats(25, -0.2, 0.3));
    let (input, filters, output) = (plan.input(&picture), plan.input(&filter), plan.output(n * n));
    plan.launch(&[n, n], &[8, 8], arguments![input, output, filters, n, n, 2]);
    plan.expect_sample(output, within(1e-5), |i| {
        let taps = window(2).zip(&filter);
        taps.map(|((dx, dy), weight)| picture[clamped(i, n, dx, dy)] * weight).sum::<f32>()
    });
}

pub fn sobel(plan: &mut Plan) {
    let (width, height) = (plan.extent(2560, 2, 16), plan.extent(1440, 2, 16));
    let picture = plan.bytes(width * height);
    let (input, output) = (plan.input(&picture), plan.output::<u8>(picture.len()));
    plan.launch(&[width, height], &[], arguments![input, output]);
    // A square root that is an ulp low turns an exact integer into the one below.
    let tolerance = Tolerance { error: 0.0, outliers: 0.01 };
    plan.expect(output, tolerance, |i| {
        if !(inside(i % width, width) && inside(i / width, height)) {
            return 0;
        }
        let at = |j: usize| f32::from(picture[j]);
        let line =
            |middle: usize, step: usize| at(middle - step) + 2.0 * at(middle) + at(middle + step);
        let gx = line(i + 1, width) - line(i - 1, width);
        let gy = line(i + width, 1) - line(i - width, 1);
        ((gx * gx + gy * gy).sqrt() * 0.25) as u8
    });
}

pub fn median_filter(plan: &mut Plan) {
    let n = plan.extent(512, 2, 16);
    let picture = plan.bytes(n * n);
    let (input, output) = (plan.input(&picture), plan.output(n * n));
    plan.launch(&[n, n], &[16, 16], arguments![input, output, n, n]);
    plan.expect(output, EXACT, |i| {
        let mut around: [u8; 9] =
            std::array::from_fn(|k| picture[clamped(i, n, k as isize % 3 - 1, k as isize / 3 - 1)]);
        around.sort_unstable();
        around[4]
    });
}

pub fn cheapest_path(plan: &mut Plan) {
    const STRIP: usize = 256;
    let (columns, rows) = (plan.count(40_000), 100usize);
    let cost = plan.random(columns * rows, |random| random.i32(0..10));
    let (costs, best) = (plan.input(&cost), plan.output(columns));
    let previous = Value::Local(4 * STRIP);
    plan.launch(&[columns], &[STRIP], arguments![costs, best, columns, rows, previous]);
    let mut totals = cost[..columns].to_vec();
    for row in cost.chunks(columns).skip(1) {
        let step = |(i, cost): (usize, &i32)| {
            let (left, right) = (usize::from(i % STRIP > 0), usize::from(i % STRIP < STRIP - 1));
            totals[i - left].min(totals[i]).min(totals[i + right]) + cost
        };
        totals = row.iter().enumerate().map(step).collect();
    }
    plan.expect(best, EXACT, |i| totals[i]);
}
